//! Integer minima and maxima, written so that NVIDIA's driver gets them right.
//!
//! On an H100 it joins `max(a, max(b, -c))` into one instruction and can lose the negation. It finds negations in other
//! arithmetic, makes maxima of branches, and nests them by unrolling. So every negation, and every operand that could
//! turn into one, has a zero added that is known only at run time. That addition mostly joins the one before it.

use super::module::Id;
use super::writer::ShaderWriter;
use rsc_ir::{BinaryOp, Function, IntBounds, Op, Scalar, Value};
use rustc_hash::FxHashSet;
use spirv::{GlslStd450Op as Glsl, Op as Spv};

/// How deep an operand is searched for something that subtracts.
const MAX_DEPTH: u32 = 5;

/// Whether a value is `0 - a`, or `a` times a negative power of two, which is a negated shift.
fn is_negation(function: &Function, value: Value) -> bool {
    match function.op_of(value) {
        Some((Op::Binary(BinaryOp::Sub), &[zero, _])) => function.constant_bits(zero) == Some(0),
        Some((Op::Binary(BinaryOp::Mul), &[_, by])) => {
            function.constant_bits(by).is_some_and(|by| (by as u32).wrapping_neg().is_power_of_two())
        }
        _ => false,
    }
}

/// The negations to disguise: all but those that are only ever added to something, and so are subtractions.
pub(super) fn bare_negations(function: &Function) -> FxHashSet<Value> {
    let mut bare = FxHashSet::default();
    function.walk_blocks(Function::BODY, &mut |block| {
        let takers = function.insts(block).filter(|inst| inst.op != Op::Binary(BinaryOp::Add));
        let taken = takers.flat_map(|inst| &inst.args).chain(&function[block].exit.args);
        bare.extend(taken.filter(|&&value| is_negation(function, value)));
    });
    bare
}

impl ShaderWriter<'_> {
    pub(super) fn integer_extreme(&mut self, op: BinaryOp, scalar: Scalar, [a, b]: [Value; 2]) -> Id {
        let is_opposite = |of, value| match self.function.op_of(value) {
            Some((Op::Binary(BinaryOp::Sub), &[_, operand])) => operand == of && is_negation(self.function, value),
            _ => false,
        };
        let absolute = [(a, b), (b, a)].into_iter().find(|&(of, value)| op == BinaryOp::SMax && is_opposite(of, value));
        // The driver takes `SAbs` never to be negative, but that of the least integer is.
        let least = IntBounds::full(scalar).min;
        if let Some((operand, _)) = absolute.filter(|&(of, _)| !self.function.bounds(of).int().contains(least)) {
            let operand = self.value(operand);
            return self.glsl(Glsl::SAbs, scalar, &[operand]);
        }
        let operands = [a, b].map(|operand| {
            let id = self.value(operand);
            if self.may_become_negation(operand, MAX_DEPTH) { self.disguise(scalar, id) } else { id }
        });
        let op = match op {
            BinaryOp::SMin => Glsl::SMin,
            BinaryOp::SMax => Glsl::SMax,
            BinaryOp::UMin => Glsl::UMin,
            _ => Glsl::UMax,
        };
        self.glsl(op, scalar, &operands)
    }

    fn may_become_negation(&self, value: Value, depth: u32) -> bool {
        use BinaryOp::*;
        let function = self.function;
        let may = |&operand: &Value| depth == 0 || self.may_become_negation(operand, depth - 1);
        match function.op_of(value) {
            _ if function.constant(value).is_some() || self.bare_negations.contains(&value) => false,
            Some((Op::Binary(And | LShr | AShr | SMin | SMax | UMin | UMax) | Op::Gpu(_) | Op::Convert(_), _)) => false,
            Some((Op::Binary(Add), terms)) => terms.iter().any(may),
            Some((Op::Binary(Shl), [term, _])) => may(term),
            Some((Op::Binary(Mul), [term, by])) if function.bounds(*by).int().non_negative() => may(term),
            _ => true,
        }
    }

    /// The same number, in a form that the driver cannot see through.
    pub(super) fn disguise(&mut self, scalar: Scalar, id: Id) -> Id {
        if scalar != Scalar::I32 || self.device.vendor.is_some() && !self.on_nvidia() {
            return id;
        }
        let zero = self.hidden_constant(scalar, 0);
        self.op(Spv::IAdd, scalar, &[id, zero])
    }
}
