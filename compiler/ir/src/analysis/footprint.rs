//! What one cell of a kernel touches, which decides whether kernels may be fused.

use crate::interface::{DataType, Input, Kernel};
use crate::passes::{Inlining, Prepared};
use crate::{BinaryOp, Function, GlobalId, Inst, KnownRegion, Module, Op, Query, Service, Value};

/// The memory that a kernel may touch. In doubt, it says more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// By input: whether each cell reads only its own.
    pub own_inputs: Vec<bool>,
    /// Whether each cell touches only its own of the output, if there is one.
    pub own_output: bool,
    /// The first thing that it may change besides its output.
    pub side_effect: Option<SideEffect>,
}

/// What a kernel may change besides its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideEffect {
    /// This global.
    Global(GlobalId),
    /// An allocation, or whatever a pointer leads to.
    OtherMemory,
    /// Whatever a request to the runtime, or a call that cannot be inlined, changes.
    Unseen,
}

impl Footprint {
    /// Needs the stack of [`with_deep_stack`](crate::with_deep_stack).
    pub fn of(module: &Module, kernel: &Kernel) -> Self {
        let prepared = Prepared::new(module, false);
        let function = prepared.optimize(&module[kernel.function], Inlining::Everything, prepared.assumptions());
        // The coordinates come first.
        let pointers = &function.params()[3..];
        let output =
            kernel.output.as_ref().map(|ty| Cell { function: &function, pointer: pointers[kernel.inputs.len()], ty });
        let input = |(input, &pointer): (&Input, _)| Cell { function: &function, pointer, ty: &input.ty }.is_own();
        let mut side_effect = None;
        function.find(Function::BODY, &mut |inst| {
            side_effect = effect_of(&function, inst, output.as_ref());
            side_effect.is_some()
        });
        Self {
            own_inputs: kernel.inputs.iter().zip(pointers).map(input).collect(),
            own_output: output.is_none_or(|cell| cell.is_own()),
            side_effect,
        }
    }
}

fn effect_of(function: &Function, inst: &Inst, output: Option<&Cell<'_>>) -> Option<SideEffect> {
    match (inst.op, inst.op.accesses().first()) {
        (Op::Service(Service::Debug | Service::Random), _) => None,
        (Op::Service(_) | Op::Call(_) | Op::CallIndirect, _) => Some(SideEffect::Unseen),
        (_, Some(&(region, true))) => match function.region_of(inst.args[region]) {
            KnownRegion::Local(_) | KnownRegion::Null => None,
            KnownRegion::Global(global) => Some(SideEffect::Global(global)),
            _ if output.is_some_and(|cell| cell.is_lane(inst.args[region], REGION)) => None,
            _ => Some(SideEffect::OtherMemory),
        },
        _ => None,
    }
}

/// The lanes of a pointer.
const OFFSET: u8 = 0;
const REGION: u8 = 1;

/// The parameter that points at a kernel's cell of an input or its output.
struct Cell<'a> {
    function: &'a Function,
    pointer: Value,
    ty: &'a DataType,
}

impl Cell<'_> {
    fn is_lane(&self, value: Value, lane: u8) -> bool {
        self.function.op_of(value) == Some((Op::Extract(lane), &[self.pointer]))
    }

    /// Whether its region goes nowhere but into accesses that stay within the cell.
    fn is_own(&self) -> bool {
        let leaks = |&value: &Value| value == self.pointer || self.is_lane(value, REGION);
        let is_harmless = |inst: &Inst, position: usize| match inst.op {
            Op::Extract(_) | Op::Compare(_) | Op::Query(Query::Bytes) => true,
            op => {
                op.accesses().iter().any(|it| it.0 == position)
                    && self.holds(inst.args[position + 1], self.function.access_bytes(inst))
            }
        };
        let mut own = true;
        self.function.walk_blocks(Function::BODY, &mut |block| {
            own &= !self.function[block].exit.args.iter().any(leaks);
            for inst in self.function.insts(block) {
                own &= inst.args.iter().enumerate().all(|(position, arg)| !leaks(arg) || is_harmless(inst, position));
            }
        });
        own
    }

    /// Whether so many bytes at an offset lie within the cell.
    fn holds(&self, offset: Value, bytes: u32) -> bool {
        self.distance(offset, 0).is_some_and(|(low, high)| low >= 0 && high + i64::from(bytes) <= self.ty.size().into())
    }

    /// The least and the greatest distance of an offset from the cell's.
    fn distance(&self, offset: Value, depth: u32) -> Option<(i64, i64)> {
        const MAX_DEPTH: u32 = 6;
        match self.function.op_of(offset)? {
            _ if self.is_lane(offset, OFFSET) => Some((0, 0)),
            (Op::Binary(BinaryOp::Add), &[a, b]) if depth < MAX_DEPTH => {
                [(a, b), (b, a)].into_iter().find_map(|(base, step)| {
                    let ((low, high), step) = (self.distance(base, depth + 1)?, self.function.bounds(step).int());
                    Some((low + step.min, high + step.max))
                })
            }
            _ => None,
        }
    }
}
