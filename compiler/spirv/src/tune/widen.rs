//! Runs several cells in one thread, side by side: each instruction is written for every cell before the next.
//!
//! The builder then shares what the cells have in common, such as the loads of overlapping windows, and their stores
//! come out next to each other, to be merged, as are their atomics on one word. A construct that all the cells go
//! through alike is written once, with every cell inside. One in which they may part ways is written for each column or
//! row whose cells do not, or else for each cell in turn.

use super::rounds::{is_closed, within};
use rsc_ir::analysis::{UnreadAtomics, Varying};
use rsc_ir::{
    AtomicOp, BinaryOp, BlockId, Builder, Effect, ExitKind, Function, GpuOp, Inst, LocalId, Op, Type, Value, Values,
};

/// A branch round fewer instructions is no rare case, and is not worth a test for the whole tile.
const LEAST_SKIPPED: usize = 16;

/// Some cells of a tile that run side by side, and what differs among them.
#[derive(Clone, Copy)]
struct Cells<'c> {
    numbers: &'c [usize],
    varying: &'c Varying,
}

/// The cells of a tile in groups, and what differs within any group.
struct Partition {
    groups: Vec<Vec<usize>>,
    varying: Varying,
}

impl Partition {
    /// Groups the cells whose arguments give the same key.
    fn by<K: PartialEq>(source: &Function, arguments: &[Vec<Value>], key: impl Fn(&[Value]) -> K) -> Self {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (cell, own) in arguments.iter().enumerate() {
            match groups.iter_mut().find(|group| key(&arguments[group[0]]) == key(own)) {
                Some(group) => group.push(cell),
                None => groups.push(vec![cell]),
            }
        }
        let differs = |&(i, _): &(usize, &Value)| {
            groups.iter().any(|group| group.iter().any(|&cell| arguments[cell][i] != arguments[group[0]][i]))
        };
        let varying = Varying::across_cells(source, source.params().iter().enumerate().filter(differs).map(|it| *it.1));
        Self { groups, varying }
    }

    fn each(&self) -> impl Iterator<Item = Cells<'_>> {
        self.groups.iter().map(|numbers| Cells { numbers, varying: &self.varying })
    }
}

/// Writes a function once for each list of arguments. They are the cells of a tile, row by row.
pub(crate) fn widen(b: &mut Builder<'_>, source: &Function, arguments: &[Vec<Value>]) {
    let count = arguments.len();
    let tile = Partition::by(source, arguments, |_| ());
    let lines = [0, 1].map(|axis| Partition::by(source, arguments, |it| it.get(axis).copied()));
    let mut values = vec![Value(0); source.value_count() * count];
    for index in 0..source.value_count() {
        if let Some(constant) = source.constant(Value(index as u32)) {
            values[index * count..][..count].fill(b.constant(constant));
        }
    }
    let first_local = b.function().locals.len() as u32;
    for (cell, arguments) in arguments.iter().enumerate() {
        source.params().iter().zip(arguments).for_each(|(param, &arg)| values[param.index() * count + cell] = arg);
        for local in &source.locals {
            let id = b.add_local(local.clone());
            if b.in_loop() {
                let pointer = b.local_pointer(id);
                b.clear(pointer, local.bytes);
            }
        }
    }
    let labels = vec![(Function::BODY, &[][..]); source.block_count()];
    let (unread, stores) = (UnreadAtomics::of(source), Vec::new());
    let mut widener = Widener { b, source, lines: &lines, count, values, labels, first_local, unread, stores };
    tile.each().for_each(|cells| _ = widener.block(Function::BODY, cells, &[]));
}

struct Widener<'w, 'b, 'f> {
    b: &'w mut Builder<'b>,
    source: &'f Function,
    /// The tile's columns, and its rows.
    lines: &'f [Partition; 2],
    /// The cells in the tile.
    count: usize,
    /// By value of the source, then by cell.
    values: Vec<Value>,
    /// By the body of a loop or a scope: its new label, and its results.
    labels: Vec<(BlockId, &'f [Value])>,
    first_local: u32,
    unread: UnreadAtomics,
    /// Stores in a row, not yet written.
    stores: Vec<&'f Inst>,
}

impl<'f> Widener<'_, '_, 'f> {
    fn value(&self, old: Value, cell: usize) -> Value {
        self.values[old.index() * self.count + cell]
    }

    /// The cells that each have their own copy of a value: all, or the first on behalf of all.
    fn holders<'c>(value: Value, cells: Cells<'c>) -> impl ExactSizeIterator<Item = usize> + 'c {
        cells.numbers[..if cells.varying.value(value) { cells.numbers.len() } else { 1 }].iter().copied()
    }

    /// What to pass for `receivers` of the source, given the `values` that it passes.
    fn spread(&self, receivers: &[Value], values: &[Value], cells: Cells<'_>) -> Values {
        let copies = |(&receiver, &value)| Self::holders(receiver, cells).map(move |cell| self.value(value, cell));
        receivers.iter().zip(values).flat_map(copies).collect()
    }

    /// The inverse of [`spread`](Self::spread).
    fn receive(&mut self, receivers: &[Value], values: &[Value], cells: Cells<'_>) {
        let mut values = values;
        for &receiver in receivers {
            let (own, rest) = values.split_at(Self::holders(receiver, cells).len());
            for (position, cell) in cells.numbers.iter().enumerate() {
                self.values[receiver.index() * self.count + cell] = own[position % own.len()];
            }
            values = rest;
        }
    }

    /// Writes a block for some cells, and takes its exit or gives what it yields to `results`.
    fn block(&mut self, block: BlockId, cells: Cells<'_>, results: &[Value]) -> Values {
        let source = self.source;
        for inst in source.insts(block) {
            if self.b.is_dead() {
                return Values::new();
            }
            let is_pure = inst.op.effect() == Effect::Pure && !inst.op.is_construct()
                || inst.op == Op::Load && self.b.is_unchanging(self.value(inst.args[0], cells.numbers[0]));
            if inst.op == Op::Store {
                self.stores.push(inst);
                continue;
            } else if !is_pure {
                self.write_stores(cells);
            }
            if let Some(vote) = self.vote(inst) {
                self.join_votes(inst, vote, cells);
            } else if !inst.op.is_construct() {
                let is_shared = inst.op == Op::Gpu(GpuOp::Barrier)
                    || inst.op.effect() <= Effect::Reads && !cells.varying.value(inst.results[0]);
                let writers = if is_shared { &cells.numbers[..1] } else { cells.numbers };
                let new: Vec<_> = writers.iter().flat_map(|&cell| self.instruction(inst, cell)).collect();
                self.receive(&inst.results, &new, cells);
            } else if cells.varying.diverges(inst) && cells.numbers.len() > 1 {
                self.apart(inst, cells);
            } else {
                self.construct(inst, cells);
            }
        }
        self.write_stores(cells);
        let exit = &source[block].exit;
        let receivers = match exit.kind {
            ExitKind::Yield => return self.spread(results, &exit.args, cells),
            // Only the function's own block ends so: the simplifier turns other returns into breaks.
            ExitKind::Return => return Values::new(),
            ExitKind::Break(label) => self.labels[label.index()].1,
            ExitKind::Continue(label) => &source[label].params[..],
            ExitKind::Unreachable => &[],
        };
        let values = self.spread(receivers, &exit.args, cells);
        self.b.exit(exit.kind.relabelled(|label| self.labels[label.index()].0), &values);
        Values::new()
    }

    /// Writes a construct in which the cells may part ways.
    fn apart(&mut self, inst: &'f Inst, cells: Cells<'_>) {
        let lines = self.lines.iter().find(|it| cells.numbers.len() == self.count && !it.varying.diverges(inst));
        let alone = cells.numbers.chunks(1).map(|numbers| Cells { numbers, ..cells });
        let groups: Vec<_> = lines.map_or_else(|| alone.collect(), |lines| lines.each().collect());
        let in_turn = |it: &mut Self| groups.iter().for_each(|&group| it.construct(inst, group));
        let Some(usual) = usual_arm(self.source, inst) else { return in_turn(self) };
        let mut is_rare = self.b.bool(false);
        for group in &groups {
            let condition = self.value(inst.args[0], group.numbers[0]);
            let condition = if usual == inst.blocks[0] { self.b.not(condition) } else { condition };
            is_rare = self.b.or(is_rare, condition);
        }
        let passed = |it: &Self, values| -> Values {
            groups.iter().flat_map(|&group| it.spread(&inst.results, values, group)).collect()
        };
        let unchanged = passed(self, &self.source[usual].exit.args);
        let types: Vec<_> = unchanged.iter().map(|&it| self.b.ty(it)).collect();
        let rare = |it: &mut Self| {
            in_turn(it);
            passed(it, &inst.results)
        };
        let results = Builder::choose_for(self, |it| it.b, is_rare, &types, rare, |_| unchanged);
        for (&group, own) in groups.iter().zip(results.chunks((results.len() / groups.len()).max(1))) {
            self.receive(&inst.results, own, group);
        }
    }

    /// Those to one base follow each other, so that they can merge. Each cell's own keep their order.
    fn write_stores(&mut self, cells: Cells<'_>) {
        let (source, stores) = (self.source, std::mem::take(&mut self.stores));
        let target = |store: &Inst| (store.args[0], source.linear_parts(store.args[1]).0);
        for run in stores.chunk_by(|a, b| target(a) == target(b)) {
            let mut cells = cells.numbers.to_vec();
            cells.sort_by_key(|&cell| self.b.function().linear_parts(self.value(run[0].args[1], cell)).0);
            for cell in cells {
                run.iter().for_each(|store| _ = self.instruction(store, cell));
            }
        }
    }

    /// An atomic whose result is unused, with what joins its operands: the instruction, or all that a short `if` does.
    fn vote(&self, inst: &'f Inst) -> Option<(&'f Inst, AtomicOp, BinaryOp)> {
        let source = self.source;
        let atomic = match inst.blocks[..] {
            [] => inst,
            [then, otherwise] if inst.op == Op::If && inst.results.is_empty() && is_closed(source, inst) => {
                let mut insts = source.insts(then).rev();
                let is_short = source[otherwise].insts.is_empty() && source[then].insts.len() <= LEAST_SKIPPED;
                let last = insts.next().filter(|_| is_short)?;
                insts.all(|it| it.op.effect() == Effect::Pure && !it.op.is_construct()).then_some(last)?
            }
            _ => return None,
        };
        let op = self.unread.op(atomic)?;
        Some((atomic, op, op.binary()?))
    }

    /// Writes a [vote](Self::vote) once for each word that the cells reach.
    fn join_votes(&mut self, inst: &Inst, (atomic, op, join): (&Inst, AtomicOp, BinaryOp), cells: Cells<'_>) {
        let (source, nothing) = (self.source, self.b.i32(op.identity().unwrap_or(0)));
        let mut votes: Vec<([Value; 3], Value)> = Vec::new();
        for &cell in cells.numbers {
            let arm = inst.blocks.first().into_iter().flat_map(|&arm| source.insts(arm));
            for inner in arm.filter(|it| it.op != atomic.op) {
                let results = self.instruction(inner, cell);
                self.receive(&inner.results, &results, Cells { numbers: &[cell], ..cells });
            }
            let is_cast = if inst.op == Op::If { self.value(inst.args[0], cell) } else { self.b.bool(true) };
            let own @ [.., operand] = [0, 1, 2].map(|position| self.value(atomic.args[position], cell));
            let Some(([.., total], any)) = votes.iter_mut().find(|it| it.0[..2] == own[..2]) else {
                votes.push((own, is_cast));
                continue;
            };
            let terms = [self.b.select(*any, *total, nothing), self.b.select(is_cast, operand, nothing)];
            (*total, *any) = (self.b.binary(join, terms[0], terms[1]), self.b.or(*any, is_cast));
        }
        self.b.set_span(atomic.span);
        votes.iter().for_each(|(args, any)| self.b.when(*any, |b| _ = b.emit(atomic.op, args, Type::I32)));
    }

    fn instruction(&mut self, inst: &Inst, cell: usize) -> Values {
        let args: Values = inst.args.iter().map(|&arg| self.value(arg, cell)).collect();
        let types = self.source.types_of(&inst.results);
        let op = match inst.op {
            Op::Local(local) => {
                Op::Local(LocalId(self.first_local + (cell * self.source.locals.len()) as u32 + local.0))
            }
            op => op,
        };
        self.b.set_span(inst.span);
        let results = self.b.emit_many(op, &args, &types);
        for (&old, &new) in inst.results.iter().zip(&results) {
            self.b.inherit_bounds(op, new, self.source.bounds(old));
        }
        results
    }

    fn construct(&mut self, inst: &'f Inst, cells: Cells<'_>) {
        let (source, body, results) = (self.source, inst.blocks[0], &inst.results[..]);
        let types: Vec<Type> =
            results.iter().flat_map(|&it| Self::holders(it, cells).map(move |_| source.ty(it))).collect();
        let new = match inst.op {
            Op::Scope => {
                self.labels[body.index()] = (self.b.open_block(), results);
                let values = self.block(body, cells, results);
                self.b.close_scope(&values, &types)
            }
            Op::Loop => {
                let old_params = &source[body].params;
                let (label, params) =
                    self.b.open_loop(&self.spread(old_params, &inst.args, cells), source.may_write(body));
                self.labels[body.index()] = (label, results);
                self.receive(old_params, &params, cells);
                for (&old, cell) in old_params.iter().flat_map(|old| cells.numbers.iter().map(move |&cell| (old, cell)))
                {
                    self.b.assume(self.value(old, cell), source.bounds(old));
                }
                let values = self.block(body, cells, results);
                self.b.exit(ExitKind::Yield, &values);
                self.b.close_loop(&types)
            }
            _ => self.branch(inst, cells, &types),
        };
        if !self.b.is_dead() {
            self.receive(results, &new, cells);
        }
    }

    fn branch(&mut self, inst: &'f Inst, cells: Cells<'_>, types: &[Type]) -> Values {
        let (source, selector) = (self.source, self.value(inst.args[0], cells.numbers[0]));
        if let Some(known) = self.b.function().constant_bits(selector) {
            return self.block(source.arm_taken(inst, known), cells, &inst.results);
        }
        let mut copy = |&arm: &BlockId| {
            self.b.open_block();
            let values = self.block(arm, cells, &inst.results);
            self.b.close_block(&values)
        };
        let arms: Vec<_> = inst.blocks.iter().map(&mut copy).collect();
        self.b.branch_like(source, inst, selector, &arms, types)
    }
}

/// The empty arm of a branch whose other is long arithmetic, as the built-in library's are for rare operands.
fn usual_arm(function: &Function, inst: &Inst) -> Option<BlockId> {
    let is_empty = |&&arm: &&BlockId| function[arm].insts.is_empty() && function[arm].exit.kind == ExitKind::Yield;
    let usual = inst.blocks.iter().find(is_empty).filter(|_| inst.op == Op::If && is_closed(function, inst))?;
    let all = within(function, inst);
    (all.len() > LEAST_SKIPPED && all.iter().all(|it| it.op.effect() == Effect::Pure)).then_some(*usual)
}
