//! Translates the IR to Cranelift's, one function at a time.
//!
//! Nothing that comes out can trap. A function that fails writes why in the [`Context`] and returns, and so does each
//! caller in turn. This file has the frames of functions and entry points; the rest is split by family of operation.

mod arithmetic;
mod binning;
mod calls;
mod control;
mod convert;
mod doubles;
mod half;
mod locals;
mod memory;
mod pressure;
mod regions;
mod registers;
mod transcendental;
mod unit;
mod values;

pub(super) use unit::Unit;

use super::callbacks;
use super::code::{EntrySignature, Pointer};
use super::context::{Context, Cursor};
use super::executable::Symbol;
use super::fault::Stop;
use cranelift_codegen::cursor::{Cursor as _, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlagsData, Signature};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use rsc_ir::{Effect, Fault, Function, Inst, Op, Service, Span, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use std::mem::offset_of;
use values::Parts;

/// For the engine's own structures.
const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// A function that others call.
pub(super) fn callee(
    unit: &Unit<'_>,
    function: &Function,
    services: &mut Vec<Service>,
    scratch: &mut FunctionBuilderContext,
) -> ir::Function {
    let mut output = ir::Function::new();
    output.signature = unit::signature(unit.isa.default_call_conv(), function);
    let mut t = Translator::new(unit, function, FunctionBuilder::new(&mut output, scratch), services, 0);
    let start = t.builder.current_block().expect("a translator starts in a block");
    let arguments = t.builder.block_params(start)[1..].to_vec();
    t.bind(function.params(), &arguments);
    t.check_stack();
    t.open_locals();
    t.look_up_constants();
    let end = t.body();
    t.builder.switch_to_block(end);
    t.close_locals();
    let results = t.builder.block_params(end).to_vec();
    t.ins().return_(&results);
    t.finish();
    output
}

/// `extern "C" fn(*mut Context) -> u32`: runs a function once, or for each cell from the context's up to its row's end.
/// It gives 0.
pub(super) fn entry(
    unit: &Unit<'_>,
    function: &Function,
    shape: &EntrySignature,
    services: &mut Vec<Service>,
    scratch: &mut FunctionBuilderContext,
) -> ir::Function {
    let mut output = ir::Function::new();
    output.signature = signature(unit.isa.default_call_conv(), &[I64], &[I32]);
    let builder = FunctionBuilder::new(&mut output, scratch);
    let mut t = Translator::new(unit, function, builder, services, shape.for_cells.into());
    t.open_locals();
    t.look_up_constants();
    let cursor = |index, field| offset_of!(Context, cursors) + index * size_of::<Cursor>() + field;
    let (coordinates, pointers) = function.params().split_at(if shape.for_cells { 3 } else { 0 });
    let mut first = vec![t.field(I32, offset_of!(Context, cell))];
    if shape.for_cells {
        let row = [1, 2].map(|axis| t.fixed(I32, offset_of!(Context, cell) + 4 * axis));
        t.bind(&coordinates[1..], &row);
        t.hoist_invariants();
    }
    for (index, &pointer) in shape.pointers.iter().enumerate() {
        let base = t.fixed(I64, cursor(index, offset_of!(Cursor, base)));
        let offset = t.field(I64, cursor(index, offset_of!(Cursor, offset)));
        let address = t.ins().iadd(base, offset);
        t.own.push((pointer, address));
        first.extend(pointer.steps.then_some(address));
    }

    // The loop carries x and the address of each cell.
    let head = t.builder.create_block();
    let carried: Vec<_> = first.iter().map(|&value| t.append_param_like(head, value)).collect();
    t.jump(head, &first);
    t.builder.switch_to_block(head);
    if shape.for_cells {
        t.loop_depth += 1;
        t.bind(&coordinates[..1], &carried[..1]);
        t.set_field(offset_of!(Context, cell), carried[0]);
    }
    let stepping: Vec<_> = (0..t.own.len()).filter(|&index| t.own[index].0.steps).collect();
    stepping.iter().zip(&carried[1..]).for_each(|(&index, &address)| t.own[index].1 = address);
    for (index, &pointer) in pointers.iter().enumerate() {
        let (address, base) = (t.own[index].1, t.fixed(I64, cursor(index, offset_of!(Cursor, base))));
        let offset = t.ins().isub(address, base);
        let parts = [t.ins().ireduce(I32, offset), t.fixed(I32, cursor(index, offset_of!(Cursor, region)))];
        t.bind(&[pointer], &parts);
    }
    let end = t.body();
    t.builder.switch_to_block(end);

    if shape.for_cells {
        // These are loaded afresh, as operands, to leave the registers to the kernel.
        let mut next = vec![t.ins().iadd_imm_u(carried[0], 1)];
        for (&index, &address) in stepping.iter().zip(&carried[1..]) {
            let step = t.field(I64, cursor(index, offset_of!(Cursor, step)));
            next.push(t.ins().iadd(address, step));
        }
        let row_end = t.field(I32, offset_of!(Context, row_end));
        let more = t.ins().icmp(IntCC::UnsignedLessThan, next[0], row_end);
        let done = t.builder.create_block();
        t.branch(more, head, &next, done, &[]);
        t.builder.switch_to_block(done);
    }
    t.close_locals();
    let zero = t.uniform(I32, 0);
    t.ins().return_(&[zero]);
    t.finish();
    if shape.for_cells {
        pressure::relieve(&mut output, unit.isa);
    }
    output
}

/// `extern "C" fn(*mut Context) -> u32`: runs a function of [`simd`](crate::simd) from the context's cell.
pub(super) fn groups(unit: &Unit<'_>, function: &Function, scratch: &mut FunctionBuilderContext) -> ir::Function {
    let (mut output, mut services) = (ir::Function::new(), Vec::new());
    output.signature = signature(unit.isa.default_call_conv(), &[I64], &[I32]);
    let mut t = Translator::new(unit, function, FunctionBuilder::new(&mut output, scratch), &mut services, 0);
    let cell = offset_of!(Context, cell);
    let cursors = (0..).map(|index| offset_of!(Context, cursors) + index * size_of::<Cursor>()).flat_map(|cursor| {
        [offset_of!(Cursor, offset), offset_of!(Cursor, region), offset_of!(Cursor, step)].map(|field| cursor + field)
    });
    let fields = [cell, offset_of!(Context, row_end), cell + 4, cell + 8].into_iter().chain(cursors);
    for (&param, field) in function.params().iter().zip(fields) {
        let word = t.field(I32, field);
        t.bind(&[param], &[word]);
    }
    t.open_locals();
    let end = t.body();
    t.builder.switch_to_block(end);
    t.close_locals();
    let reached = t.builder.block_params(end).to_vec();
    t.ins().return_(&reached);
    t.finish();
    pressure::relieve(&mut output, unit.isa);
    output
}

/// Calls [`callbacks::miss`] and keeps every register, so that a path which is hardly ever taken spills nothing.
pub(super) fn miss_stub(isa: &dyn TargetIsa, scratch: &mut FunctionBuilderContext) -> ir::Function {
    let mut output = ir::Function::new();
    output.signature = miss_signature();
    let mut builder = FunctionBuilder::new(&mut output, scratch);
    let start = builder.create_block();
    builder.append_block_params_for_function_params(start);
    builder.switch_to_block(start);
    let arguments = builder.block_params(start).to_vec();
    let native = builder.import_signature(Signature { call_conv: isa.default_call_conv(), ..miss_signature() });
    let address = builder.ins().iconst(I64, (callbacks::miss as *const ()).expose_provenance() as i64);
    builder.ins().call_indirect(native, address, &arguments);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    output
}

fn miss_signature() -> Signature {
    signature(CallConv::PreserveAll, &[I64, I32, I32], &[])
}

fn signature(call_conv: CallConv, params: &[ir::Type], returns: &[ir::Type]) -> Signature {
    let lower = |types: &[ir::Type]| types.iter().copied().map(AbiParam::new).collect();
    Signature { params: lower(params), returns: lower(returns), call_conv }
}

/// Where to put what every block may use.
fn at_start<'f>(builder: &'f mut FunctionBuilder<'_>) -> FuncCursor<'f> {
    let start = builder.func.layout.entry_block().expect("a translator starts in a block");
    FuncCursor::new(builder.func).at_first_insertion_point(start)
}

/// The state of one function's translation.
struct Translator<'a> {
    unit: &'a Unit<'a>,
    function: &'a Function,
    builder: FunctionBuilder<'a>,
    services: &'a mut Vec<Service>,
    imported: FxHashMap<Symbol, ir::FuncRef>,
    context: ir::Value,
    /// Of the instruction in hand.
    span: Span,
    /// By value; empty until it is translated, and for a constant.
    values: Vec<Parts>,
    uses: Vec<u32>,
    tells_least_from_zero: Vec<bool>,
    /// See [`memory::carried_types`].
    carried_types: FxHashMap<Value, Type>,
    /// By value, the loops around it.
    depths: Vec<u32>,
    /// What stands at the function's start: wide constants, by their bits, and fields of the context, by offset.
    constants: FxHashMap<(ir::Type, u128), ir::Value>,
    fixed_fields: FxHashMap<usize, ir::Value>,
    /// The loops around the instruction in hand, that over cells included.
    loop_depth: u32,
    /// In an entry point, each pointer parameter and its address.
    own: Vec<(Pointer, ir::Value)>,
    targets: control::Targets<'a>,
    frame: locals::Frame,
    known: regions::Known,
    /// Takes a [`Stop`] and a span, notes them and returns.
    failure: ir::Block,
}

impl<'a> Translator<'a> {
    fn new(
        unit: &'a Unit<'a>,
        function: &'a Function,
        mut builder: FunctionBuilder<'a>,
        services: &'a mut Vec<Service>,
        loops_around: u32,
    ) -> Self {
        let [start, failure] = [(); 2].map(|()| builder.create_block());
        builder.append_block_params_for_function_params(start);
        builder.switch_to_block(start);
        builder.ensure_inserted_block();
        builder.set_cold_block(failure);
        builder.append_block_param(failure, I32);
        builder.append_block_param(failure, I32);
        let uses = rsc_ir::analysis::use_counts(function);
        Self {
            unit,
            function,
            context: builder.block_params(start)[0],
            builder,
            services,
            imported: FxHashMap::default(),
            span: Span::NONE,
            values: vec![Parts::new(); function.value_count()],
            tells_least_from_zero: convert::tells_least_from_zero(function, uses.clone()),
            carried_types: memory::carried_types(function, uses.clone()),
            uses,
            depths: vec![0; function.value_count()],
            constants: FxHashMap::default(),
            fixed_fields: FxHashMap::default(),
            loop_depth: 0,
            own: Vec::new(),
            targets: control::Targets::default(),
            frame: locals::Frame::default(),
            known: regions::Known::new(unit, function, loops_around),
            failure,
        }
    }

    fn finish(mut self) {
        self.builder.switch_to_block(self.failure);
        let [stop, span] = [0, 1].map(|index| self.builder.block_params(self.failure)[index]);
        self.set_field(offset_of!(Context, stop), stop);
        // The built-in library has no lines: its caller supplies one.
        let inner = self.field(I32, offset_of!(Context, span));
        let unknown = self.ins().icmp_imm_u(IntCC::Equal, inner, i64::from(Span::NONE.0));
        let span = self.ins().select(unknown, span, inner);
        self.set_field(offset_of!(Context, span), span);
        let returns: Vec<_> = self.builder.func.signature.returns.iter().map(|result| result.value_type).collect();
        let zeros: Vec<_> = returns.into_iter().map(|ty| self.uniform(ty, 0)).collect();
        self.ins().return_(&zeros);
        self.builder.seal_all_blocks();
        self.builder.finalize(self.unit.isa.frontend_config());
    }

    fn instruction(&mut self, inst: &'a Inst) {
        if inst.results.first().is_some_and(|result| !self.values[result.index()].is_empty()) {
            // It was hoisted.
            return;
        }
        self.span = inst.span;
        let parts = match inst.op {
            Op::Unary(_) | Op::Binary(_) | Op::Float(..) | Op::Clamp | Op::Compare(_) | Op::Select => {
                self.arithmetic(inst)
            }
            Op::Convert(conversion) => self.convert(conversion, inst.args[0], inst.results[0]),
            Op::Construct => self.construct(&inst.args, self.function.ty(inst.results[0])),
            Op::Extract(lane) => smallvec![self.lane(inst.args[0], lane)],
            Op::Local(local) => smallvec![self.local_region(local)],
            Op::Global(global) => smallvec![self.uniform(I32, global.region().into())],
            Op::Load => self.load(inst),
            Op::Atomic(op) if let Some(&table) = self.unit.binning.sites.get(&inst.results[0]) => {
                return self.binned_atomic(op, &inst.args, table);
            }
            Op::Atomic(op) => smallvec![self.atomic(op, &inst.args)],
            Op::Query(query) => smallvec![self.query(inst.args[0], query)],
            Op::Launch(axis) => smallvec![self.fixed(I32, offset_of!(Context, dimensions) + 4 * axis as usize)],
            Op::Reserve(local) => return self.reserve(local, inst.args[0]),
            Op::Store => return self.store(&inst.args),
            Op::Copy(bytes) => return self.copy(&inst.args, bytes),
            Op::Zero(bytes) => return self.zero(&inst.args, bytes),
            Op::Check(fault) => return self.check(fault, inst.args[0]),
            Op::Service(service) => return self.service(service, inst),
            Op::Call(callee) => return self.call(callee, inst),
            Op::CallIndirect => return self.call_indirect(inst),
            Op::If | Op::Switch | Op::Loop | Op::Scope => return self.construct_blocks(inst),
            Op::Host(op) => self.host_op(op, inst),
            Op::Gpu(_) => unreachable!("only the SPIR-V back end makes these"),
        };
        self.bind(&inst.results, &parts);
    }

    /// Computes, before the loop over cells, all that is the same for a whole row. Nothing pure can fail.
    fn hoist_invariants(&mut self) {
        let function = self.function;
        function.walk(Function::BODY, &mut |inst| {
            let is_ready = |&arg: &Value| function.constant(arg).is_some() || !self.values[arg.index()].is_empty();
            let may_move = match inst.op {
                Op::Load => self.is_fixed_load(inst),
                op => op.effect() == Effect::Pure && !op.is_construct(),
            };
            if may_move && inst.args.iter().all(is_ready) {
                self.instruction(inst);
            }
        });
    }

    fn check(&mut self, fault: Fault, condition: Value) {
        let stop = match fault {
            Fault::OutOfRange if self.unit.checked => Stop::OutOfRange,
            Fault::Null => Stop::Null,
            Fault::EndlessLoop => Stop::EndlessLoop,
            Fault::OutOfRange => return,
        };
        let holds = self.scalar(condition);
        self.require(holds, stop);
    }

    /// The span stays unknown, so that the failure is the call's.
    fn check_stack(&mut self) {
        let limit = self.field(I64, offset_of!(Context, stack_limit));
        let stack = self.ins().get_stack_pointer(I64);
        let fits = self.ins().icmp(IntCC::UnsignedGreaterThan, stack, limit);
        self.require(fits, Stop::TooDeep);
    }

    /// Fails unless `condition` holds.
    fn require(&mut self, condition: ir::Value, stop: Stop) {
        let [holds, fails] = [self.builder.create_block(), self.cold_block()];
        self.branch(condition, holds, &[], fails, &[]);
        self.builder.switch_to_block(fails);
        self.fail(stop);
        self.builder.switch_to_block(holds);
    }

    /// Ends the block in hand with a failure.
    fn fail(&mut self, stop: Stop) {
        let arguments = [stop as u32, self.span.0].map(|word| self.uniform(I32, word.into()));
        self.jump(self.failure, &arguments);
    }

    /// After a call: goes on to `next`, unless the callee failed.
    fn propagate_failure(&mut self, next: ir::Block) {
        let stop = self.field(I32, offset_of!(Context, stop));
        let fails = self.cold_block();
        self.branch(stop, fails, &[], next, &[]);
        self.builder.switch_to_block(fails);
        let span = self.uniform(I32, self.span.0.into());
        self.jump(self.failure, &[stop, span]);
        self.builder.switch_to_block(next);
    }

    fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    fn isa(&self) -> &dyn TargetIsa {
        self.unit.isa
    }

    fn field(&mut self, ty: ir::Type, offset: usize) -> ir::Value {
        self.builder.ins().load(ty, TRUSTED, self.context, offset as i32)
    }

    /// A field that does not change while an entry point runs.
    fn fixed(&mut self, ty: ir::Type, offset: usize) -> ir::Value {
        let load = || at_start(&mut self.builder).ins().load(ty, TRUSTED, self.context, offset as i32);
        *self.fixed_fields.entry(offset).or_insert_with(load)
    }

    fn set_field(&mut self, offset: usize, value: ir::Value) {
        self.builder.ins().store(TRUSTED, value, self.context, offset as i32);
    }
}
