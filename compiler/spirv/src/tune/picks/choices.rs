//! Values that are a choice between constants, at any depth.

use rsc_ir::{Builder, Def, ExitKind, Function, Inst, Op, Value};

/// The most constants to choose from.
const MOST_OUTCOMES: u32 = 64;
/// The most instructions that lead to them.
const MOST_STEPS: u32 = 8 * MOST_OUTCOMES;

/// The position of the one operand that is not constant, of an operation that may as well be done to each outcome.
fn open_operand(function: &Function, inst: &Inst) -> Option<usize> {
    let mut open = (0..inst.args.len()).filter(|&it| function.constant(inst.args[it]).is_none());
    let suits = matches!(inst.op, Op::Binary(_) | Op::Convert(_)) && function.ty(inst.args[0]).lanes == 1;
    open.next().filter(|_| open.next().is_none() && suits)
}

/// How many outcomes a value has, if all are constant. Calls `through` for each `if` on the way, which must allow it.
pub(super) fn outcomes(function: &Function, value: Value, through: &mut dyn FnMut(&Inst) -> bool) -> Option<u32> {
    let (mut pending, mut count) = (vec![value], 0);
    for _ in 0..MOST_STEPS {
        let Some(value) = pending.pop() else { return (count <= MOST_OUTCOMES).then_some(count) };
        match (function.def(value), function.inst_of(value)) {
            (Def::Constant(_), _) => count += 1,
            (_, Some(inst)) if inst.op == Op::Select => pending.extend(&inst.args[1..]),
            (Def::Result(_, position), Some(inst)) if inst.op == Op::If && through(inst) => {
                let ends = inst.blocks.iter().map(|&arm| &function[arm].exit).filter(|it| it.kind == ExitKind::Yield);
                pending.extend(ends.map(|end| end.args[position as usize]));
            }
            (_, inst) => pending.push(inst?.args[open_operand(function, inst?)?]),
        }
    }
    None
}

/// Whether a value is made by selections alone.
pub(super) fn is_choice(function: &Function, value: Value) -> bool {
    outcomes(function, value, &mut |_| false).is_some()
}

/// The condition that [such a value](is_choice) depends on first, and what it is either way. A constant has none.
pub(super) fn fork(b: &mut Builder<'_>, value: Value) -> Option<[Value; 3]> {
    let inst = b.function().inst_of(value)?.clone();
    if let (Op::Select, &[condition, if_true, if_false]) = (inst.op, &inst.args[..]) {
        return Some([condition, if_true, if_false]);
    }
    let open = open_operand(b.function(), &inst)?;
    let [condition, if_true, if_false] = fork(b, inst.args[open])?;
    let [if_true, if_false] = [if_true, if_false].map(|outcome| {
        let mut args = inst.args.clone();
        args[open] = outcome;
        b.emit(inst.op, &args, b.ty(value))
    });
    Some([condition, if_true, if_false])
}

/// The same choice, between what `each` makes of the outcomes.
pub(super) fn map(b: &mut Builder<'_>, value: Value, each: &impl Fn(&mut Builder<'_>, Value) -> Value) -> Value {
    let Some([condition, if_true, if_false]) = fork(b, value) else { return each(b, value) };
    let (if_true, if_false) = (map(b, if_true, each), map(b, if_false, each));
    b.select(condition, if_true, if_false)
}
