//! Calls: of the script's functions, of the runtime's services, and of Rust.

use super::unit::candidates;
use super::{Translator, signature};
use crate::callbacks;
use crate::fault::Stop;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use cranelift_frontend::Switch;
use cranelift_module::{FuncId, Module as _};
use rsc_ir::{FunctionId, Inst, Op, Scalar, Service, region};

impl Translator<'_> {
    pub(super) fn call(&mut self, callee: FunctionId, inst: &Inst) {
        let arguments = self.flatten(&inst.args);
        let results = self.call_declared(self.unit.callees[&callee].1, &arguments);
        self.bind(&inst.results, &results);
        self.after_call(inst.op);
    }

    /// Chooses among the functions of the right type, so no other can be reached.
    pub(super) fn call_indirect(&mut self, inst: &Inst) {
        let function = self.function;
        let [pointer_region, index] = [0, 1].map(|position| self.scalar(inst.args[position]));
        let arguments = self.flatten(&inst.args[2..]);
        self.require(pointer_region, Stop::Null);
        let is_function = self.ins().icmp_imm_u(IntCC::Equal, pointer_region, i64::from(region::FUNCTION));
        self.require(is_function, Stop::NotAFunction);

        let callees = candidates(self.unit.engine, function, inst);
        let cases: Vec<_> = callees.into_iter().map(|callee| (callee, self.builder.create_block())).collect();
        let mut switch = Switch::new();
        cases.iter().for_each(|&(callee, block)| switch.set_entry(callee.0.into(), block));
        let none = self.cold_block();
        switch.emit(&mut self.builder, index, none);
        self.builder.switch_to_block(none);
        self.fail(Stop::NotAFunction);
        let after = self.block_taking(inst.results.iter().map(|&result| function.ty(result)));
        for (callee, block) in cases {
            self.builder.switch_to_block(block);
            let results = self.call_declared(self.unit.callees[&callee].1, &arguments);
            self.jump(after, &results);
        }
        self.enter(after, &inst.results);
        self.after_call(inst.op);
    }

    pub(super) fn service(&mut self, service: Service, inst: &Inst) {
        let words = self.flatten(&inst.args);
        let arguments = self.stack_bytes(4 * words.len() as u32);
        for (offset, &word) in (0..).step_by(4).zip(&words) {
            self.ins().store(super::TRUSTED, word, arguments, offset);
        }
        let [index, count] = [self.services.len(), words.len()].map(|number| self.uniform(I32, number as u64));
        self.services.push(service);
        let arguments = [self.context, index, arguments, count];
        let wide = self.call_rust(callbacks::service as _, &arguments, &[I64])[0];
        if let Some(&result) = inst.results.first() {
            let word = self.ins().ireduce(I32, wide);
            let value = match self.function.ty(result).scalar {
                Scalar::I64 => wide,
                Scalar::F32 => self.reinterpret(F32, word),
                _ => word,
            };
            self.bind(&[result], &[value]);
        }
        self.after_call(inst.op);
    }

    fn after_call(&mut self, op: Op) {
        let next = self.builder.create_block();
        self.propagate_failure(next);
        if self.unit.unsettles(op) {
            self.known.forget_all();
        }
    }

    /// Calls generated code, with the context before `arguments`.
    pub(super) fn call_declared(&mut self, callee: FuncId, arguments: &[ir::Value]) -> Vec<ir::Value> {
        let import = || {
            let callee = self.jit.declare_func_in_func(callee, self.builder.func);
            // Code is allocated piece by piece, perhaps beyond the reach of a relative call.
            self.builder.func.dfg.ext_funcs[callee].colocated = false;
            callee
        };
        let callee = *self.imported.entry(callee).or_insert_with(import);
        let call = self.builder.ins().call(callee, &[&[self.context], arguments].concat());
        self.builder.inst_results(call).to_vec()
    }

    /// Calls one of the [`callbacks`].
    pub(super) fn call_rust(
        &mut self,
        callee: *const (),
        arguments: &[ir::Value],
        returns: &[ir::Type],
    ) -> Vec<ir::Value> {
        let params: Vec<_> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let signature = self.builder.import_signature(signature(self.isa().default_call_conv(), &params, returns));
        let address = self.uniform(I64, callee.expose_provenance() as u64);
        let call = self.ins().call_indirect(signature, address, arguments);
        self.builder.inst_results(call).to_vec()
    }
}
