//! Copies a function through the builder while inlining calls, unrolling counted loops, turning early exits into
//! `else` arms, and splitting the pointers that cross constructs into region and offset.

mod unroll;

pub use unroll::AtOnce;

use crate::rewrite::Parts;
use crate::{
    Assumptions, BlockId, Builder, ExitKind, Function, FunctionId, Inst, LocalId, Op, Span, Type, Value, Values,
};
use smallvec::SmallVec;

/// The most early exits in a row that become nested arms.
const MAX_TAIL_DEPTH: u32 = 48;
/// The largest run-time-sized array that becomes an ordinary local when its size is known.
const MAX_FIXED_BYTES: u64 = 1 << 16;
/// Past this depth of blocks nothing is inlined. SPIR-V allows 1,023.
const MAX_INLINE_DEPTH: usize = 700;
/// Past this many instructions a function takes in no more calls, and unrolls no more loops.
const MAX_GROWTH: usize = 150_000;

/// Gives the body to inline for a call, if it should be.
pub(super) type Callees<'c, 'f> = &'c mut dyn FnMut(FunctionId) -> Option<&'f Function>;

/// Gives the simplified function, and whether another round would find more.
pub(crate) fn simplify<'f>(
    source: &'f Function,
    assumptions: &Assumptions<'_>,
    callees: Callees<'_, 'f>,
) -> (Function, bool) {
    run(source, assumptions, callees, None)
}

/// Makes each short counted loop that waits for memory do several rounds at a time, so that their loads overlap.
pub fn unroll_partly(source: &Function, assumptions: &Assumptions<'_>, at_once: AtOnce) -> Option<Function> {
    source.find(Function::BODY, &mut |inst| inst.op == Op::Loop && at_once.rounds_of(source, inst).is_some())?;
    let (mut function, _) = run(source, assumptions, &mut |_| None, Some(at_once));
    super::sweep(&mut function);
    Some(function)
}

fn run<'f>(
    source: &'f Function,
    assumptions: &Assumptions<'_>,
    callees: Callees<'_, 'f>,
    at_once: Option<AtOnce>,
) -> (Function, bool) {
    let mut b = Builder::like(source).assuming(assumptions);
    let args = b.params();
    let unroll_budget = assumptions.unroll_budget;
    let size_limit = MAX_GROWTH + source.inst_count();
    let mut pass = Simplifier {
        b: &mut b,
        callees,
        active: Vec::new(),
        unroll_budget,
        window_budget: assumptions.window_budget,
        at_once,
        stops_endless_loops: assumptions.stops_endless_loops,
        size_limit,
        copied: 0,
        progress: false,
    };
    let results = pass.body(source, &args);
    let progress = pass.progress;
    b.exit(ExitKind::Return, &results);
    (b.finish(), progress)
}

/// Writes the body of a function where the builder stands, and gives what it returns.
pub fn inline_into(b: &mut Builder<'_>, function: &Function, args: &[Value]) -> Values {
    let callees = &mut |_| None;
    Simplifier {
        b,
        callees,
        active: Vec::new(),
        unroll_budget: 0,
        window_budget: 0,
        at_once: None,
        stops_endless_loops: false,
        size_limit: 0,
        copied: 0,
        progress: false,
    }
    .body(function, args)
}

struct Simplifier<'s, 'b, 'f> {
    b: &'s mut Builder<'b>,
    callees: Callees<'s, 'f>,
    /// The calls being inlined, to leave recursion alone.
    active: Vec<FunctionId>,
    unroll_budget: usize,
    window_budget: usize,
    at_once: Option<AtOnce>,
    stops_endless_loops: bool,
    size_limit: usize,
    /// The instructions of the calls inlined so far.
    copied: usize,
    progress: bool,
}

/// One function being copied.
struct Frame<'f> {
    source: &'f Function,
    values: Vec<Option<Value>>,
    /// By block, for the bodies of the function, its scopes and its loops.
    targets: Vec<Option<Target>>,
    first_local: u32,
    call_span: Span,
    /// Whether a loop is being peeled, so that one instruction may be copied several times.
    repeats: bool,
    /// A loop's condition, while it is known to have this value.
    passed: Option<(Value, bool)>,
}

/// What the exits that name a block become.
#[derive(Clone)]
struct Target {
    leave: BlockId,
    repeat: ExitKind,
    /// By parameter of a loop, whether it is still one.
    kept: SmallVec<[bool; 16]>,
}

impl Target {
    fn scope(label: BlockId) -> Self {
        Self { leave: label, repeat: ExitKind::Unreachable, kept: SmallVec::new() }
    }
}

/// Says that the end of what is being written leads where an exit of the source does, so that exit can be a yield.
#[derive(Clone, Copy)]
struct Tail<'t> {
    exit: ExitKind,
    types: &'t [Type],
    depth: u32,
}

fn split_types(source: &Function, values: &[Value]) -> Parts {
    split(values.iter().map(|&value| source.ty(value)))
}

fn split(types: impl Iterator<Item = Type>) -> Parts {
    types.flat_map(|ty| if ty == Type::POINTER { [Some(Type::I32); 2] } else { [Some(ty), None] }).flatten().collect()
}

impl<'f> Simplifier<'_, '_, 'f> {
    fn body(&mut self, source: &'f Function, args: &[Value]) -> Values {
        let mut frame = Frame {
            source,
            values: vec![None; source.value_count()],
            targets: vec![None; source.block_count()],
            first_local: self.b.function().locals.len() as u32,
            call_span: self.b.span(),
            repeats: false,
            passed: None,
        };
        source.params().iter().zip(args).for_each(|(param, &arg)| frame.values[param.index()] = Some(arg));
        if let Some(span) = source.spells_double.filter(|_| source.span != Span::NONE) {
            self.b.function_mut().spells_double.get_or_insert(span);
        }
        for local in &source.locals {
            let id = self.b.add_local(local.clone());
            if self.b.in_loop() && local.bytes > 0 {
                let pointer = self.b.local_pointer(id);
                self.b.clear(pointer, local.bytes);
            }
        }
        let types = split(source.results.iter().copied());
        frame.targets[Function::BODY.index()] = Some(Target::scope(self.b.open_block()));
        let values =
            self.block(&mut frame, Function::BODY, 0, Some(Tail { exit: ExitKind::Return, types: &types, depth: 0 }));
        let results = self.b.close_scope(&values, &types);
        self.b.set_span(frame.call_span);
        self.join(source.results.iter().copied(), &results)
    }

    fn value(&mut self, frame: &mut Frame<'f>, old: Value) -> Value {
        let source = frame.source;
        *frame.values[old.index()]
            .get_or_insert_with(|| self.b.constant(source.constant(old).expect("a value is defined before its use")))
    }

    /// The new values for old ones, a pointer as its two halves.
    fn halves(&mut self, frame: &mut Frame<'f>, old: impl IntoIterator<Item = Value>) -> Values {
        let mut halves = Values::new();
        for old in old {
            let new = self.value(frame, old);
            if self.b.ty(new) == Type::POINTER { halves.extend(self.b.lanes(new)) } else { halves.push(new) }
        }
        halves
    }

    /// The inverse of [`halves`](Self::halves).
    fn join(&mut self, types: impl Iterator<Item = Type>, mut halves: &[Value]) -> Values {
        let mut next = |ty| {
            let (own, rest) = halves.split_at(if ty == Type::POINTER { 2 } else { 1 });
            halves = rest;
            self.b.construct(own)
        };
        types.map(&mut next).collect()
    }

    fn define(&mut self, frame: &mut Frame<'f>, old: &[Value], halves: &[Value]) {
        if !self.b.is_dead() {
            let source = frame.source;
            let new = self.join(old.iter().map(|&value| source.ty(value)), halves);
            old.iter().zip(new).for_each(|(old, new)| frame.values[old.index()] = Some(new));
        }
    }

    /// Copies a block from its `start`th instruction, and takes its exit or gives what it yields.
    fn block(&mut self, frame: &mut Frame<'f>, block: BlockId, start: usize, tail: Option<Tail<'_>>) -> Values {
        let source = frame.source;
        for (position, inst) in source.insts(block).enumerate().skip(start) {
            if self.b.is_dead() {
                break;
            }
            self.b.set_span(inst.span.or(frame.call_span));
            match (inst.op, tail) {
                (Op::If | Op::Switch, Some(tail)) if ends_in_tail(source, inst, tail) => {
                    let tail = Some(Tail { depth: tail.depth + 1, ..tail });
                    return self.branch(frame, inst, tail.map_or(&[], |it| it.types), |this, frame, arm| {
                        if source[arm].exit.kind != ExitKind::Yield {
                            return this.block(frame, arm, 0, tail);
                        }
                        let values = this.block(frame, arm, 0, None);
                        this.define(frame, &inst.results, &values);
                        this.block(frame, block, position + 1, tail)
                    });
                }
                _ => self.instruction(frame, inst),
            }
        }
        if self.b.is_dead() { Values::new() } else { self.exit(frame, block, tail) }
    }

    fn exit(&mut self, frame: &mut Frame<'f>, block: BlockId, tail: Option<Tail<'_>>) -> Values {
        let exit = &frame.source[block].exit;
        let is_labelled = frame.targets[block.index()].is_some();
        let kind = if exit.kind == ExitKind::Yield && is_labelled { ExitKind::Break(block) } else { exit.kind };
        let target = |label: BlockId| frame.targets[label.index()].clone().expect("an exit names an open block");
        let (new_kind, kept) = match kind {
            ExitKind::Break(label) => (ExitKind::Break(target(label).leave), None),
            ExitKind::Return => (ExitKind::Break(target(Function::BODY).leave), None),
            ExitKind::Continue(label) => (target(label).repeat, Some(target(label).kept)),
            ExitKind::Yield | ExitKind::Unreachable => (kind, None),
        };
        let passed = exit.args.iter().enumerate().filter(|&(i, _)| kept.as_ref().is_none_or(|kept| kept[i]));
        let values = self.halves(frame, passed.map(|(_, &arg)| arg));
        if kind != ExitKind::Yield && tail.is_none_or(|tail| tail.exit != kind) {
            self.b.exit(new_kind, &values);
        }
        values
    }

    fn instruction(&mut self, frame: &mut Frame<'f>, inst: &'f Inst) {
        let source = frame.source;
        if inst.op.is_construct() {
            let (body, types) = (inst.blocks[0], split_types(source, &inst.results));
            let results = match inst.op {
                Op::Loop => self.any_loop(frame, inst, &types),
                Op::Scope => {
                    frame.targets[body.index()] = Some(Target::scope(self.b.open_block()));
                    let values =
                        self.block(frame, body, 0, Some(Tail { exit: ExitKind::Break(body), types: &types, depth: 0 }));
                    self.b.close_scope(&values, &types)
                }
                _ => self.branch(frame, inst, &types, |this, frame, arm| this.block(frame, arm, 0, None)),
            };
            return self.define(frame, &inst.results, &results);
        }
        if let Some((condition, outcome)) = frame.passed.filter(|it| inst.results.first() == Some(&it.0)) {
            frame.values[condition.index()] = Some(self.b.bool(outcome));
            return;
        }
        let args: Values = inst.args.iter().map(|&arg| self.value(frame, arg)).collect();
        let op = match inst.op {
            Op::Local(local) => Op::Local(LocalId(frame.first_local + local.0)),
            Op::Reserve(local) => Op::Reserve(LocalId(frame.first_local + local.0)),
            op => op,
        };
        if let (Op::Reserve(local), Some(bytes @ 1..=MAX_FIXED_BYTES)) =
            (op, args.first().and_then(|&it| self.b.function().constant_bits(it)))
            && !frame.repeats
        {
            // The size of a run-time-sized array has turned out to be constant.
            self.b.function_mut().locals[local.index()].bytes = bytes as u32;
            let pointer = self.b.local_pointer(local);
            return self.b.clear(pointer, bytes as u32);
        }
        let results = self.inlined(op, &args).unwrap_or_else(|| {
            let types = source.types_of(&inst.results);
            self.b.emit_many(op, &args, &types)
        });
        for (old, new) in inst.results.iter().zip(results) {
            frame.values[old.index()] = Some(new);
            self.b.inherit_bounds(op, new, source.bounds(*old));
        }
    }

    fn inlined(&mut self, op: Op, args: &[Value]) -> Option<Values> {
        let Op::Call(id) = op else { return None };
        let has_room = self.b.function().inst_count() < self.size_limit && self.b.depth() < MAX_INLINE_DEPTH;
        let callee = (self.callees)(id)
            .filter(|_| has_room && self.copied < 4 * self.size_limit && !self.active.contains(&id))?;
        // What folds away takes no room, but it does take time.
        self.copied += callee.inst_count() + 1;
        self.active.push(id);
        let results = self.body(callee, args);
        self.active.pop();
        Some(results)
    }

    /// Copies an `if` or a `switch`, or only the arm that it is known to take.
    fn branch(
        &mut self,
        frame: &mut Frame<'f>,
        inst: &'f Inst,
        types: &[Type],
        mut copy_arm: impl FnMut(&mut Self, &mut Frame<'f>, BlockId) -> Values,
    ) -> Values {
        let (source, selector, span) = (frame.source, self.value(frame, inst.args[0]), self.b.span());
        if let Some(known) = self.b.function().constant_bits(selector) {
            return copy_arm(self, frame, source.arm_taken(inst, known));
        }
        let mut copy = |&arm: &BlockId| {
            self.b.open_block();
            let values = copy_arm(self, frame, arm);
            self.b.close_block(&values)
        };
        let arms: Vec<_> = inst.blocks.iter().map(&mut copy).collect();
        self.b.set_span(span);
        self.b.branch_like(source, inst, selector, &arms, types)
    }
}

/// Whether some arms take the tail's exit and at most one goes on, so that what follows can move into that one.
fn ends_in_tail(source: &Function, inst: &Inst, tail: Tail<'_>) -> bool {
    let exits = || inst.blocks.iter().map(|&arm| source[arm].exit.kind);
    tail.depth < MAX_TAIL_DEPTH
        && exits().filter(|&exit| exit == ExitKind::Yield).count() <= 1
        && exits().any(|exit| exit == tail.exit || exit == ExitKind::Unreachable)
}
