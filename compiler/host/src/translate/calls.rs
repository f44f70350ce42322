//! Calls: of the script's functions, of the runtime's services, and of Rust.

use super::unit::{self, Unit};
use super::{Translator, signature};
use crate::callbacks;
use crate::devirtualize::candidates;
use crate::fault::Stop;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use cranelift_frontend::Switch;
use rsc_ir::{FunctionId, Inst, Op, Scalar, Service, region};

impl Translator<'_> {
    pub(super) fn call(&mut self, callee: FunctionId, inst: &Inst) {
        let arguments = self.flatten(&inst.args);
        let results = self.call_declared(Some(callee), &arguments);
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

        let callees = candidates(&self.unit.engine.module, function, inst);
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
            let results = self.call_declared(Some(callee), &arguments);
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

    /// Calls a function of the script, or else the [`miss_stub`](super::miss_stub), with the context before
    /// `arguments`.
    pub(super) fn call_declared(&mut self, callee: Option<FunctionId>, arguments: &[ir::Value]) -> Vec<ir::Value> {
        let symbol = callee.map_or(Unit::MISS, Unit::callee_symbol);
        let import = || {
            let function = |id: FunctionId| self.unit.callees[id.index()].expect("the unit has every callee");
            let of_callee = |id| unit::signature(self.unit.isa.default_call_conv(), function(id));
            let signature = self.builder.import_signature(callee.map_or_else(super::miss_signature, of_callee));
            let name = self.builder.func.declare_imported_user_function(ir::UserExternalName::new(0, symbol.0));
            let name = ir::ExternalName::user(name);
            self.builder.import_function(ir::ExtFuncData { name, signature, colocated: false, patchable: false })
        };
        let callee = *self.imported.entry(symbol).or_insert_with(import);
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
