//! Checks the IR's invariants:
//!
//! - every operand is visible where it is used, and has the type that its operation takes;
//! - every exit names an enclosing construct of the right kind, and passes values of the types that it takes;
//! - locals, globals and functions exist, and calls match their callees.

use crate::{
    AtomicOp, BinaryOp, BlockId, Comparison, Conversion, ExitKind, Function, Inst, Module, Op, Scalar, Type, UnaryOp,
    Value,
};
use std::fmt;

/// A broken invariant: a fault of the compiler, never of the script.
#[derive(Clone, Debug)]
pub struct VerifyError(String);

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "malformed IR: {}", self.0)
    }
}

impl std::error::Error for VerifyError {}

/// Checks a module.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    module.functions.iter().try_for_each(|function| check(function, Some(module)))
}

/// Checks a function, but for what it says of its module.
pub fn verify_function(function: &Function) -> Result<(), VerifyError> {
    check(function, None)
}

fn check(function: &Function, module: Option<&Module>) -> Result<(), VerifyError> {
    let mut verifier = Verifier { function, module, visible: vec![false; function.value_count()], around: Vec::new() };
    verifier.block(Function::BODY).map_err(|problem| VerifyError(format!("{problem} in\n{function}")))
}

struct Verifier<'f> {
    function: &'f Function,
    module: Option<&'f Module>,
    visible: Vec<bool>,
    /// The enclosing constructs, outermost first.
    around: Vec<&'f Inst>,
}

impl<'f> Verifier<'f> {
    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn sees(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| self.visible[value.index()] || self.function.constant(value).is_some())
    }

    fn show(&mut self, values: &[Value], visible: bool) {
        values.iter().for_each(|value| self.visible[value.index()] = visible);
    }

    fn block(&mut self, id: BlockId) -> Result<(), String> {
        let function = self.function;
        self.show(&function[id].params, true);
        for inst in function.insts(id) {
            if !self.sees(&inst.args) {
                return Err(format!("`{}` uses a value that is out of sight", inst.op));
            }
            let (args, results) = (self.types(&inst.args), self.types(&inst.results));
            if !self.well_typed(inst, &args, &results) {
                return Err(format!("`{}` cannot take {args:?} to {results:?}", inst.op));
            }
            self.around.push(inst);
            inst.blocks.iter().try_for_each(|&nested| self.block(nested))?;
            self.around.pop();
            self.show(&inst.results, true);
        }
        let exit = &function[id].exit;
        let labelled =
            |label| self.around.iter().find(|inst| matches!(inst.op, Op::Loop | Op::Scope) && inst.blocks[0] == label);
        let expected = match exit.kind {
            ExitKind::Yield => self.around.last().map(|inst| self.types(&inst.results)),
            ExitKind::Break(label) => labelled(label).map(|inst| self.types(&inst.results)),
            ExitKind::Continue(label) => {
                labelled(label).filter(|inst| inst.op == Op::Loop).map(|inst| self.types(&inst.args))
            }
            ExitKind::Return => Some(function.results.clone()),
            ExitKind::Unreachable => {
                function.insts(id).last().filter(|inst| inst.op.is_construct()).map(|_| Vec::new())
            }
        };
        if !self.sees(&exit.args) || expected != Some(self.types(&exit.args)) {
            return Err(format!("{:?} passes {:?} for {expected:?}", exit.kind, self.types(&exit.args)));
        }
        self.show(&function[id].params, false);
        function.insts(id).for_each(|inst| self.show(&inst.results, false));
        Ok(())
    }

    fn well_typed(&self, inst: &Inst, args: &[Type], results: &[Type]) -> bool {
        let words = |types: &[Type], count: usize| types.len() == count && types.iter().all(|&ty| ty == Type::I32);
        let is_local = |local: crate::LocalId| local.index() < self.function.locals.len();
        match (inst.op, args, results) {
            (Op::Local(local), [], [Type::I32]) | (Op::Reserve(local), [Type::I32], []) => is_local(local),
            (Op::Global(global), [], [Type::I32]) => self.module.is_none_or(|it| global.index() < it.globals.len()),
            (Op::Load, [Type::I32, Type::I32], [ty]) | (Op::Store, [Type::I32, Type::I32, ty], []) => {
                ty.scalar != Scalar::Bool
            }
            (Op::Copy(_), _, []) => words(args, 4),
            (Op::Zero(_), _, []) => words(args, 2),
            (Op::Atomic(op), _, [Type::I32]) => words(args, 3 + usize::from(op == AtomicOp::CompareSwap)),
            (Op::Query(_), [Type::I32], [Type::I32]) | (Op::Launch(_), [], [Type::I32]) => true,
            (Op::Check(_), [Type::BOOL], []) | (Op::CallIndirect, [Type::I32, Type::I32, ..], _) => true,
            (Op::Service(_), ..) => words(args, args.len()),
            (Op::Gpu(_), ..) => words(args, args.len()) && words(results, results.len()),
            (Op::Call(callee), ..) => self.module.is_none_or(|module| {
                module.functions.get(callee.index()).is_some_and(|it| it.param_types() == args && it.results == results)
            }),
            (Op::If, [Type::BOOL], _) => inst.blocks.len() == 2,
            (Op::Switch, [Type::I32], _) => !inst.blocks.is_empty(),
            (Op::Scope | Op::Loop, ..) => {
                matches!(inst.blocks[..], [body] if self.types(&self.function[body].params) == args)
            }
            (op, [_, ..], &[ty]) => arithmetic_is_well_typed(op, args, ty),
            _ => false,
        }
    }
}

fn arithmetic_is_well_typed(op: Op, args: &[Type], ty: Type) -> bool {
    use crate::FloatOp::{MulAdd, Sqrt};
    let alike = |count: usize| args.len() == count && args.iter().all(|&arg| arg == ty);
    let (from, float) = (args[0], ty.scalar.is_float());
    match op {
        Op::Unary(UnaryOp::Not) => alike(1) && !float,
        Op::Unary(UnaryOp::LeadingZeros) => alike(1) && ty.scalar.is_int(),
        Op::Unary(_) | Op::Float(Sqrt, _) => alike(1) && float,
        Op::Clamp | Op::Float(MulAdd, _) => alike(3) && float,
        Op::Binary(BinaryOp::FMin | BinaryOp::FMax) | Op::Float(..) => alike(2) && float,
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => alike(2) && !float,
        Op::Binary(BinaryOp::MulHigh) => alike(2) && ty.scalar == Scalar::I32,
        Op::Binary(_) => alike(2) && ty.scalar.is_int(),
        Op::Compare(op) => {
            let of_floats = matches!(op, Comparison::FEq | Comparison::FNe | Comparison::FLt | Comparison::FLe);
            let operands_fit = if of_floats { from.scalar.is_float() } else { from.scalar.is_int() };
            args == [from, from] && ty == from.with_scalar(Scalar::Bool) && operands_fit
        }
        Op::Select => args[1..] == [ty, ty] && (from == Type::BOOL || from == ty.with_scalar(Scalar::Bool)),
        Op::Construct => ty.lanes > 1 && args.len() == ty.lanes.into() && args.iter().all(|&arg| arg == ty.lane()),
        Op::Extract(lane) => args.len() == 1 && lane < from.lanes && ty == from.lane(),
        Op::Convert(Conversion::Bitcast) => args.len() == 1 && from.bytes() == ty.bytes() && ty.bytes() > 0,
        Op::Convert(op) => {
            let (source, target) = (from.scalar, ty.scalar);
            let ints = source.is_int() && target.is_int();
            (args.len() == 1 && from.lanes == ty.lanes)
                && match op {
                    Conversion::ZeroExtend | Conversion::SignExtend => ints && source.bits() < target.bits(),
                    Conversion::Truncate => ints && source.bits() > target.bits(),
                    Conversion::FloatResize => source.is_float() && float,
                    Conversion::SignedToFloat | Conversion::UnsignedToFloat => source.is_int() && float,
                    _ => source.is_float() && matches!(target, Scalar::I32 | Scalar::I64),
                }
        }
        _ => false,
    }
}
