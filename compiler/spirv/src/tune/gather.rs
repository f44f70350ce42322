//! Gathers atomics whose results are unused in workgroup memory, and passes them on once for each workgroup.

use crate::lower::cell::{Access, CellFunction, accesses};
use crate::lower::{Lowering, Space, barrier, built_in, pointer, region};
use rsc_ir::passes::sweep;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    Assumptions, AtomicOp, BinaryOp, Builder, Comparison, Function, GpuOp, Inst, KnownRegion, Op, Type, Value, Values,
};

/// The workgroup memory that every Vulkan device has.
const WORKGROUP_BYTES: u32 = 16 << 10;

/// How much of a table of unknown size is gathered; atomics past that go straight to it.
const UNKNOWN_BYTES: u32 = 4 << 10;

/// A region whose first bytes are gathered.
struct Bins {
    target: KnownRegion,
    op: AtomicOp,
    bytes: u32,
    /// Where they are gathered.
    space: u32,
}

pub(crate) struct Gathering {
    bins: Vec<Bins>,
}

/// The operand that changes nothing.
fn identity(op: AtomicOp) -> Option<i32> {
    match op {
        AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax => Some(0),
        AtomicOp::And | AtomicOp::UMin => Some(-1),
        AtomicOp::SMin => Some(i32::MAX),
        AtomicOp::SMax => Some(i32::MIN),
        AtomicOp::CompareSwap => None,
    }
}

/// By value, how many times it is used.
pub(super) fn use_counts(function: &Function) -> Vec<u32> {
    let mut counts = vec![0; function.value_count()];
    function.walk_blocks(Function::BODY, &mut |block| {
        let operands = function.insts(block).flat_map(|inst| &inst.args).chain(&function[block].exit.args);
        operands.for_each(|value| counts[value.index()] += 1);
    });
    counts
}

impl Gathering {
    /// Redirects the atomics of a cell function, if any can be gathered.
    pub(crate) fn plan(
        lowering: &mut Lowering<'_>,
        cell: &mut CellFunction,
        assumptions: &Assumptions<'_>,
    ) -> Option<Self> {
        let source = &cell.function;
        source.find(Function::BODY, &mut |inst| matches!(inst.op, Op::Atomic(_))).filter(|_| !cell.is_opaque())?;
        let (all, uses) = (accesses(source), use_counts(source));
        let blind_op = |access: &Access<'_>| match access.inst.op {
            Op::Atomic(op) if uses[access.inst.results[0].index()] == 0 && identity(op).is_some() => Some(op),
            _ => None,
        };
        let (mut bins, mut room, mut seen) = (Vec::<Bins>::new(), WORKGROUP_BYTES, Vec::new());
        for first in &all {
            let (Some(op), target) = (blind_op(first).filter(|_| !seen.contains(&first.region)), first.region) else {
                continue;
            };
            seen.push(target);
            // Atomics of the same kind commute with these. Anything else must not expect to see them.
            let mut observers = all.iter().filter(|it| blind_op(it) != Some(op) && it.may_follow(first));
            if observers.clone().any(|it| it.region == target) {
                continue;
            }
            if observers.any(|it| it.space().zip(first.space()).is_some_and(|(a, b)| lowering.may_alias(a, b))) {
                lowering.wish_for_aliases();
                continue;
            }
            let size = match target {
                KnownRegion::Global(id) => lowering.module.globals.get(id.index()).map(|global| global.ty.size()),
                KnownRegion::Bound(space) => lowering.counter_bytes(space),
                _ => None,
            };
            let Some(size) = size else { continue };
            let highest = |it: &Access<'_>| source.bounds(it.offset).int().unsigned(rsc_ir::Scalar::I32).1;
            let reach = all.iter().filter(|it| it.region == target).map(highest).max().unwrap_or(0) + 1;
            let bytes = match reach.min(size.into()).next_multiple_of(4) {
                bytes if bytes <= room.into() => bytes as u32,
                _ => UNKNOWN_BYTES.min(room),
            };
            if bytes > 0 {
                room -= bytes;
                bins.push(Bins {
                    target,
                    op,
                    bytes,
                    space: lowering.space(Space::Workgroup(bins.len() as u32, bytes)),
                });
            }
        }
        if bins.is_empty() {
            return None;
        }
        let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
            let is_blind = |it: &&Bins| inst.op == Op::Atomic(it.op) && uses[inst.results[0].index()] == 0;
            let Some(bins) = bins.iter().filter(is_blind).find(|it| it.target == source.region_of(inst.args[0])) else {
                return to.copy(inst);
            };
            let args = to.values(&inst.args);
            let gathered = to.b.compare_int(Comparison::ULt, args[1], bins.bytes.into());
            let update = |b: &mut Builder<'_>, region| {
                b.emit(inst.op, &[region, args[1], args[2]], Type::I32);
                Values::new()
            };
            let nearby = region(&mut to.b, bins.space);
            to.b.choose(gathered, &[], |b| update(b, nearby), |b| update(b, args[0]));
        };
        cell.function = Rewriter::new(source, Builder::like(source).assuming(assumptions)).run(pass);
        sweep(&mut cell.function);
        Some(Self { bins })
    }

    /// What comes before the workgroup's cells.
    pub(crate) fn start(&self, b: &mut Builder<'_>, threads: u32) {
        self.for_each_bin(b, threads, |b, bins, offset, identity| {
            let bin = pointer(b, bins.space, offset);
            b.store(bin, identity);
        });
        barrier(b);
    }

    /// What comes after them.
    pub(crate) fn finish(&self, b: &mut Builder<'_>, threads: u32) {
        barrier(b);
        self.for_each_bin(b, threads, |b, bins, offset, identity| {
            let bin = pointer(b, bins.space, offset);
            let gathered = b.load(bin, Type::I32);
            let matters = b.compare(Comparison::Ne, gathered, identity);
            let target = match bins.target {
                KnownRegion::Bound(space) => region(b, space),
                KnownRegion::Global(global) => b.u32(global.region()),
                _ => unreachable!("only objects and globals are gathered"),
            };
            b.when(matters, |b| _ = b.emit(Op::Atomic(bins.op), &[target, offset, gathered], Type::I32));
        });
    }

    fn for_each_bin(&self, b: &mut Builder<'_>, threads: u32, body: impl Fn(&mut Builder<'_>, &Bins, Value, Value)) {
        for bins in &self.bins {
            let words = [built_in(b, GpuOp::LocalIndex), b.u32(bins.bytes / 4), b.u32(threads)];
            b.count(words, &[], |b, word, _| {
                let (offset, identity) = (b.binary_int(BinaryOp::Mul, word, 4), b.i32(identity(bins.op).unwrap_or(0)));
                body(b, bins, offset, identity);
                Values::new()
            });
        }
    }
}
