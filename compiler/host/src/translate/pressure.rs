//! Makes a loop's values fit the registers before Cranelift's allocator sees them.
//!
//! Cranelift keeps instructions in the order that it gets them, and when it runs out of registers it stores even a
//! loop's constants afresh in every round. So this moves instructions to where they hold fewest registers,
//! and gives the least used invariants a place on the stack, from which x86-64 takes them as operands.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{
    Block, Function, Inst, InstBuilder, InstructionData, MemFlagsData, Opcode, StackSlotData, StackSlotKind, Value,
    ValueDef, types,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::loop_analysis::LoopAnalysis;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// However crowded the loop, its most used invariants deserve a register more than some of its own values.
const ALWAYS_KEPT: usize = 3;

/// Does nothing unless the function has one outermost loop.
pub(super) fn relieve(function: &mut Function, isa: &dyn TargetIsa) {
    function.dfg.resolve_all_aliases();
    let cfg = ControlFlowGraph::with_function(function);
    let mut loops = LoopAnalysis::new();
    loops.compute(function, &cfg, &DominatorTree::with_function(function, &cfg));
    if loops.loops().filter(|&it| loops.loop_parent(it).is_none()).count() != 1 {
        return;
    }
    let mut levels = SecondaryMap::new();
    function.layout.blocks().for_each(|block| levels[block] = loops.loop_level(block).level());
    let blocks = function.layout.blocks().filter(|&block| levels[block] > 0).collect();
    let mut it = Loop { function, cfg, levels, blocks, uses: SecondaryMap::new() };
    it.drop_unused();
    it.retype_loads();
    // For integers and for vectors, less one that an instruction's expansion may need.
    let registers = if isa.name() == "x64" { [13, 15] } else { [24, 31] };
    let invariants = it.invariants();
    it.delay();
    it.sink_loads();
    if it.peak()[1] + invariants[1].len() > registers[1] {
        it.schedule(Order::AsGiven);
    }
    let excess = |[integers, vectors]: [usize; 2]| {
        integers.saturating_sub(registers[0]) + (vectors + ALWAYS_KEPT).saturating_sub(registers[1])
    };
    let mut least = excess(it.peak());
    for order in [Order::ByLoads, Order::DepthFirst] {
        if least > 0 {
            let before = it.insts();
            it.schedule(order);
            match excess(it.peak()) {
                less if less < least => least = less,
                _ => it.restore(&before),
            }
        }
    }
    let peak = it.peak();
    let (mut kept, mut evicted) = (Vec::new(), Vec::new());
    for (class, values) in invariants.iter().enumerate() {
        // The allocator would spill a condition anyway, and load it twice for each test.
        let (conditions, values): (Vec<Value>, Vec<Value>) =
            values.iter().partition(|&&value| it.function.dfg.value_type(value) == types::I8);
        evicted.extend(conditions);
        let (fit, rest) =
            values.split_at(registers[class].saturating_sub(peak[class]).max(ALWAYS_KEPT).min(values.len()));
        kept.extend(fit);
        evicted.extend(rest);
    }
    it.sink_loads();
    it.order_factors();
    it.settle(&kept, &evicted);
}

#[derive(Clone, Copy)]
enum Order {
    AsGiven,
    /// All that can be done with one load comes before the next, which suits a window that slides over pixels.
    ByLoads,
    /// Each result is finished before the next is begun.
    DepthFirst,
}

struct Loop<'f> {
    function: &'f mut Function,
    cfg: ControlFlowGraph,
    /// How many loops are around each block.
    levels: SecondaryMap<Block, usize>,
    blocks: Vec<Block>,
    uses: SecondaryMap<Value, usize>,
}

impl Loop<'_> {
    /// Which kind of register a value takes.
    fn class(&self, value: Value) -> usize {
        usize::from(!self.function.dfg.value_type(value).is_int())
    }

    fn is_movable(&self, inst: Inst) -> bool {
        let op = self.function.dfg.insts[inst].opcode();
        !(op.can_store() || op.is_call() || op.is_terminator() || op.other_side_effects())
    }

    fn definition(&self, value: Value) -> Option<InstructionData> {
        self.function.dfg.value_def(value).inst().map(|inst| self.function.dfg.insts[inst])
    }

    /// The value whose register this one shares.
    fn root(&self, value: Value) -> Value {
        match self.definition(value) {
            Some(InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. })
                if self.class(arg) == self.class(value) =>
            {
                self.root(arg)
            }
            _ => value,
        }
    }

    fn is_invariant(&self, value: Value) -> bool {
        let block = match self.function.dfg.value_def(value) {
            ValueDef::Param(block, _) => Some(block),
            definition => definition.inst().and_then(|inst| self.function.layout.inst_block(inst)),
        };
        block.is_none_or(|block| self.levels[block] == 0)
    }

    fn insts(&self) -> Vec<(Block, Inst)> {
        self.blocks
            .iter()
            .flat_map(|&block| self.function.layout.block_insts(block).map(move |inst| (block, inst)))
            .collect()
    }

    fn drop_unused(&mut self) {
        let layout = &self.function.layout;
        let all: Vec<_> = layout.blocks().flat_map(|block| layout.block_insts(block)).collect();
        all.iter().flat_map(|&inst| self.function.dfg.inst_values(inst)).for_each(|value| self.uses[value] += 1);
        for inst in all.into_iter().rev() {
            if self.is_movable(inst) && self.function.dfg.inst_results(inst).iter().all(|&it| self.uses[it] == 0) {
                self.function.dfg.inst_values(inst).for_each(|value| self.uses[value] -= 1);
                self.function.layout.remove_inst(inst);
            }
        }
    }

    /// Loads a vector as the type that its one use casts it to, so that the load can become an operand.
    fn retype_loads(&mut self) {
        for (_, cast) in self.insts() {
            let dfg = &mut self.function.dfg;
            if let InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. } = dfg.insts[cast]
                && let Some(load) = dfg.value_def(arg).inst().filter(|&it| dfg.insts[it].opcode() == Opcode::Load)
                && dfg.value_type(arg).is_vector()
                && self.uses[arg] == 1
            {
                let result = dfg.first_result(cast);
                dfg.clear_results(cast);
                dfg.clear_results(load);
                dfg.make_inst_results_reusing(load, dfg.value_type(result), std::iter::once(Some(result)));
                self.function.layout.remove_inst(cast);
            }
        }
    }

    /// By class, the most used first.
    fn invariants(&self) -> [Vec<Value>; 2] {
        let mut weights = FxHashMap::<Value, usize>::default();
        for (block, inst) in self.insts() {
            for value in self.function.dfg.inst_values(inst).map(|value| self.root(value)) {
                let is_immediate =
                    self.definition(value).is_some_and(|it| matches!(it.opcode(), Opcode::Iconst | Opcode::StackAddr));
                if self.is_invariant(value) && !is_immediate {
                    *weights.entry(value).or_default() += 1 << (3 * self.levels[block].min(8));
                }
            }
        }
        [0, 1].map(|class| {
            let mut values: Vec<_> = weights.keys().copied().filter(|&value| self.class(value) == class).collect();
            values.sort_unstable_by_key(|value| (Reverse(weights[value]), *value));
            values
        })
    }

    /// By class, about the most values that are live at once, invariants aside.
    fn peak(&self) -> [usize; 2] {
        let (insts, dfg) = (self.insts(), &self.function.dfg);
        let mut spans = FxHashMap::<Value, [usize; 2]>::default();
        for (at, &(block, inst)) in insts.iter().enumerate() {
            if self.function.layout.first_inst(block) == Some(inst) {
                spans.extend(dfg.block_params(block).iter().map(|&param| (param, [at; 2])));
            }
            for value in dfg.inst_values(inst) {
                spans.entry(self.root(value)).and_modify(|span| span[1] = at);
            }
            spans.extend(dfg.inst_results(inst).iter().map(|&result| (result, [at; 2])));
        }
        let mut changes = vec![[0; 2]; insts.len()];
        for (value, [start, end]) in spans {
            changes[start][self.class(value)] += 1;
            changes[end][self.class(value)] -= 1;
        }
        [0, 1].map(|class| {
            let live = changes.iter().scan(0isize, |live, change| {
                *live += change[class];
                Some(*live)
            });
            live.max().unwrap_or(0) as usize
        })
    }

    /// Moves what is computed from one register down to its first use, which cannot take more registers.
    fn delay(&mut self) {
        let mut users = FxHashMap::<(Block, Value), Vec<Inst>>::default();
        for (block, inst) in self.insts().into_iter().rev() {
            let (dfg, layout) = (&self.function.dfg, &self.function.layout);
            let is_constant = |&arg: &Value| self.definition(arg).is_some_and(|it| it.opcode() == Opcode::Iconst);
            let operands = dfg.inst_args(inst).iter().filter(|&arg| !self.is_invariant(*arg) && !is_constant(arg));
            let may_move = self.is_movable(inst) && !dfg.insts[inst].opcode().can_load() && operands.count() <= 1;
            let of_results = dfg.inst_results(inst).iter().filter_map(|&result| users.get(&(block, result)));
            let first = of_results.flatten().copied().min_by(|&a, &b| layout.pp_cmp(a, b));
            dfg.inst_values(inst).for_each(|value| users.entry((block, value)).or_default().push(inst));
            if let Some(first) = first.filter(|_| may_move) {
                self.function.layout.remove_inst(inst);
                self.function.layout.insert_inst(inst, first);
            }
        }
    }

    fn restore(&mut self, insts: &[(Block, Inst)]) {
        for &(block, inst) in insts {
            self.function.layout.remove_inst(inst);
            self.function.layout.append_inst(inst, block);
        }
    }

    fn schedule(&mut self, order: Order) {
        let (mut run, uses) = (Vec::new(), self.uses.clone());
        for (_, inst) in self.insts() {
            if self.is_movable(inst) {
                run.push(inst);
            } else {
                let run = std::mem::take(&mut run);
                let run = match order {
                    Order::AsGiven => run,
                    Order::ByLoads => self.by_loads(run),
                    Order::DepthFirst => self.depth_first(&run),
                };
                self.schedule_before(&run, inst);
                self.function.dfg.inst_values(inst).for_each(|value| self.uses[value] -= 1);
            }
        }
        self.uses = uses;
    }

    /// Orders instructions by the last load that each depends on, in the order in which the loads were written.
    fn by_loads(&self, mut run: Vec<Inst>) -> Vec<Inst> {
        let (dfg, mut last_loads) = (&self.function.dfg, FxHashMap::<Inst, Option<Inst>>::default());
        for &inst in &run {
            let operands =
                dfg.inst_args(inst).iter().filter_map(|&arg| *last_loads.get(&dfg.value_def(arg).inst()?)?);
            let last = operands.chain(dfg.insts[inst].opcode().can_load().then_some(inst)).max();
            last_loads.insert(inst, last);
        }
        run.sort_by_key(|inst| last_loads[inst]);
        run
    }

    /// Orders instructions as Sethi and Ullman (1970) do a tree: the operand that needs most registers comes first.
    fn depth_first(&self, run: &[Inst]) -> Vec<Inst> {
        let dfg = &self.function.dfg;
        // By instruction, the registers that it needs and its operands, the neediest first.
        let mut trees = FxHashMap::<Inst, (usize, Vec<Inst>)>::default();
        for &inst in run {
            let definitions = dfg.inst_args(inst).iter().filter_map(|&arg| dfg.value_def(arg).inst());
            let mut operands: Vec<_> = definitions.filter(|operand| trees.contains_key(operand)).collect();
            operands.sort_by_key(|operand| Reverse(trees[operand].0));
            let need = operands.iter().enumerate().map(|(held, operand)| held + trees[operand].0).max();
            trees.insert(inst, (need.unwrap_or(1), operands));
        }
        let inner: FxHashSet<_> = trees.values().flat_map(|tree| &tree.1).copied().collect();
        let mut pending: Vec<_> = run.iter().rev().filter(|it| !inner.contains(it)).map(|&it| (it, false)).collect();
        let mut order = Vec::new();
        while let Some((inst, is_ready)) = pending.pop() {
            if is_ready {
                order.push(inst);
            } else if let Some((_, operands)) = trees.remove(&inst) {
                pending.push((inst, true));
                pending.extend(operands.into_iter().rev().map(|operand| (operand, false)));
            }
        }
        order
    }

    /// Takes instructions in their order, but after each one any that can follow and needs no further register.
    fn schedule_before(&mut self, run: &[Inst], end: Inst) {
        let mut users = FxHashMap::<Value, Vec<Inst>>::default();
        for &inst in run.iter().rev() {
            let operands = self.function.dfg.inst_args(inst).iter().filter(|&&value| !self.is_invariant(value));
            operands.for_each(|&value| users.entry(value).or_default().push(inst));
        }
        run.iter().for_each(|&inst| self.function.layout.remove_inst(inst));
        for &first in run {
            let mut candidates = vec![first];
            while let Some(inst) = candidates.pop() {
                let (dfg, layout) = (&self.function.dfg, &self.function.layout);
                let (args, results) = (dfg.inst_args(inst), dfg.inst_results(inst));
                let is_placed = |inst| layout.inst_block(inst).is_some();
                let is_ready = args.iter().all(|&arg| dfg.value_def(arg).inst().is_none_or(is_placed));
                let is_freed = |arg: &Value| {
                    let is_last_use = self.uses[*arg] == args.iter().filter(|&other| other == arg).count();
                    is_last_use
                        && users.contains_key(arg)
                        && results.iter().all(|&it| self.class(it) == self.class(*arg))
                };
                if is_placed(inst) || inst != first && !(is_ready && args.iter().any(is_freed)) {
                    continue;
                }
                args.iter().for_each(|&arg| self.uses[arg] -= 1);
                let nearly_done = args.iter().filter(|&&arg| self.uses[arg] <= 2);
                candidates.extend(nearly_done.chain(results).filter_map(|value| users.get(value)).flatten());
                self.function.layout.insert_inst(inst, end);
            }
        }
    }

    /// Moves each load down to its first use, where it holds no register in vain and may become an operand.
    fn sink_loads(&mut self) {
        let mut waiting = FxHashMap::default();
        for (block, inst) in self.insts() {
            let loads: Vec<_> = self.function.dfg.inst_values(inst).filter_map(|it| waiting.remove(&it)).collect();
            for load in loads {
                self.function.layout.remove_inst(load);
                self.function.layout.insert_inst(load, inst);
            }
            if self.may_give_up(block, inst) {
                waiting.retain(|&value, _| self.function.dfg.value_type(value).is_vector());
            } else if !self.is_movable(inst) {
                waiting.clear();
            } else if self.function.dfg.insts[inst].opcode().can_load() {
                waiting.insert(self.function.dfg.first_result(inst), inst);
            }
        }
    }

    /// Whether a block ends by leaving the function, which takes no vector, or else by the only way into the next.
    fn may_give_up(&self, block: Block, inst: Inst) -> bool {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        let InstructionData::Brif { blocks, .. } = dfg.insts[inst] else { return false };
        let [yes, no] = blocks.map(|call| call.block(&dfg.value_lists));
        let next = self.blocks.iter().skip_while(|&&it| it != block).nth(1);
        [(yes, no), (no, yes)].into_iter().any(|(on, off)| {
            next == Some(&on) && self.cfg.pred_iter(on).count() == 1 && layout.is_cold(off) && self.levels[off] == 0
        })
    }

    /// x86-64 overwrites the first factor of a fused product, so that should be one that is not needed again.
    fn order_factors(&mut self) {
        let mut seen = SecondaryMap::<Value, bool>::new();
        for (_, inst) in self.insts().into_iter().rev() {
            if let InstructionData::Ternary { opcode: Opcode::Fma, args: [a, ..] } = self.function.dfg.insts[inst]
                && (seen[a] || self.is_invariant(a))
            {
                self.function.dfg.inst_args_mut(inst).swap(0, 1);
            }
            self.function.dfg.inst_values(inst).for_each(|value| seen[value] = true);
        }
    }

    /// Stores the `evicted` invariants before the loop, and loads one at each use. The others are copied there, so that
    /// the allocator does not hold against them the crowd that they were computed in.
    fn settle(&mut self, kept: &[Value], evicted: &[Value]) {
        let Some(&head) = self.blocks.first() else { return };
        let layout = &self.function.layout;
        let enters = |&inst: &Inst| {
            let dfg = &self.function.dfg;
            dfg.insts[inst]
                .branch_destination(&dfg.jump_tables, &dfg.exception_tables)
                .iter()
                .any(|it| it.block(&dfg.value_lists) == head)
        };
        let Some(entry) = layout.blocks().filter_map(|block| layout.last_inst(block)).find(enters) else { return };
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 16 * evicted.len() as u32, 4);
        let slot = self.function.create_sized_stack_slot(slot);
        let mut cursor = FuncCursor::new(self.function).at_inst(entry);
        let (address, mut places) = (cursor.ins().stack_addr(types::I64, slot, 0), FxHashMap::default());
        for (&value, offset) in evicted.iter().zip((0..).step_by(16)) {
            cursor.ins().store(MemFlagsData::trusted(), value, address, offset);
            places.insert(value, offset);
        }
        let copies: FxHashMap<_, _> = kept.iter().map(|&value| (value, cursor.ins().bor(value, value))).collect();
        // Cranelift knows a minimum by a comparison and a selection of the very same values.
        let mut compared = FxHashMap::default();
        for (_, inst) in self.insts() {
            let opcode = self.function.dfg.insts[inst].opcode();
            let mut operands: Vec<_> = self.function.dfg.inst_values(inst).collect();
            let mask = (opcode == Opcode::Bitselect).then(|| self.root(operands[0]));
            for operand in &mut operands {
                let root = self.root(*operand);
                if let Some(&copy) = copies.get(operand) {
                    *operand = copy;
                }
                let Some(&offset) = places.get(&root) else { continue };
                if opcode == Opcode::Bitcast && self.root(self.function.dfg.first_result(inst)) == root {
                    continue;
                }
                let ty = self.function.dfg.value_type(*operand);
                let load = || {
                    FuncCursor::new(self.function).at_inst(inst).ins().load(
                        ty,
                        MemFlagsData::trusted(),
                        address,
                        offset,
                    )
                };
                *operand = mask.and_then(|mask| compared.get(&(mask, root)).copied()).unwrap_or_else(load);
                if opcode == Opcode::Fcmp {
                    compared.insert((self.function.dfg.first_result(inst), root), *operand);
                }
            }
            self.function.dfg.overwrite_inst_values(inst, operands.into_iter());
        }
    }
}
