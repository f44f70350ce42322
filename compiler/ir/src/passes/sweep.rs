//! Drops, in place, the instructions, results, loop parameters and locals that nothing observable depends on.

use crate::{BlockId, Def, Effect, ExitKind, Function, InstId, LocalId, Op, Value, Values};

/// Drops dead code. A loop that has no effect goes too, even one that would never end, as C allows.
pub fn sweep(function: &mut Function) {
    let mut marker = Marker {
        function,
        essential: vec![false; function.inst_count()],
        depths: vec![0; function.block_count()],
        owners: vec![None; function.block_count()],
        departures: Vec::new(),
        live_insts: vec![false; function.inst_count()],
        live_values: vec![false; function.value_count()],
        pending: Vec::new(),
    };
    marker.survey(Function::BODY, 0);
    marker.departures.sort_unstable();
    marker.mark_block(Function::BODY);
    while let Some(value) = marker.pending.pop() {
        marker.mark_definition(value);
    }
    let Marker { live_insts, live_values, owners, departures, .. } = marker;

    let keep = |values: &mut Values, those_of: &[Value]| {
        let mut live = those_of.iter().map(|value| live_values[value.index()]);
        values.retain(|_| live.next() == Some(true));
    };
    for (construct, continues, block) in departures {
        let inst = &function.insts[construct.index()];
        let receivers = if continues { function[inst.blocks[0]].params.clone() } else { inst.results.clone() };
        keep(&mut function.blocks[block.index()].exit.args, &receivers);
    }
    for (index, block) in function.blocks.iter_mut().enumerate() {
        block.insts.retain(|inst| live_insts[inst.index()]);
        let Some(id) = owners[index].filter(|id| live_insts[id.index()]) else { continue };
        let inst = &mut function.insts[id.index()];
        if inst.op == Op::Loop {
            keep(&mut inst.args, &block.params);
        }
        block.params.retain(|param| live_values[param.index()]);
        inst.results.retain(|result| live_values[result.index()]);
        for (position, param) in block.params.iter().enumerate() {
            function.values[param.index()].1 = Def::Parameter(BlockId(index as u32), position as u32);
        }
        for (position, result) in inst.results.iter().enumerate() {
            function.values[result.index()].1 = Def::Result(id, position as u32);
        }
    }
    drop_unused_locals(function, &live_insts);
}

fn drop_unused_locals(function: &mut Function, live_insts: &[bool]) {
    if function.locals.is_empty() {
        return;
    }
    let mut renumbered = vec![None; function.locals.len()];
    let mut locals = Vec::new();
    for (inst, _) in function.insts.iter_mut().zip(live_insts).filter(|&(_, &live)| live) {
        if let Op::Local(local) | Op::Reserve(local) = &mut inst.op {
            *local = *renumbered[local.index()].get_or_insert_with(|| {
                locals.push(function.locals[local.index()].clone());
                LocalId(locals.len() as u32 - 1)
            });
        }
    }
    function.locals = locals;
}

struct Marker<'f> {
    function: &'f Function,
    /// By instruction: whether it has an effect, or holds an exit that leaves more than itself.
    essential: Vec<bool>,
    depths: Vec<u32>,
    /// By block, the construct that holds it.
    owners: Vec<Option<InstId>>,
    /// Each exit that passes values to a construct: that construct, whether it is a `Continue`, and its own block.
    departures: Vec<(InstId, bool, BlockId)>,
    live_insts: Vec<bool>,
    live_values: Vec<bool>,
    pending: Vec<Value>,
}

impl Marker<'_> {
    /// Gives the depth of the outermost block that control leaves from within this one; 0 if it has an effect.
    fn survey(&mut self, block: BlockId, depth: u32) -> u32 {
        let function = self.function;
        self.depths[block.index()] = depth;
        let mut reach = depth;
        for &id in &function[block].insts {
            let mut own_reach = if function[id].op.effect() > Effect::Reads { 0 } else { u32::MAX };
            for &nested in &function[id].blocks {
                self.owners[nested.index()] = Some(id);
                own_reach = own_reach.min(self.survey(nested, depth + 1));
            }
            self.essential[id.index()] = own_reach <= depth;
            reach = reach.min(own_reach);
        }
        let exit = &function[block].exit;
        let target = match exit.kind {
            ExitKind::Break(label) | ExitKind::Continue(label) => label,
            ExitKind::Return => Function::BODY,
            ExitKind::Yield => block,
            ExitKind::Unreachable => {
                // The construct before it must stay, if only as a loop with no end.
                function[block].insts.last().into_iter().for_each(|id| self.essential[id.index()] = true);
                block
            }
        };
        if let Some(construct) = self.owners[target.index()].filter(|_| !exit.args.is_empty()) {
            self.departures.push((construct, matches!(exit.kind, ExitKind::Continue(_)), block));
        }
        reach.min(self.depths[target.index()])
    }

    fn mark_value(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live_values[value.index()], true) {
            self.pending.push(value);
        }
    }

    fn mark_block(&mut self, block: BlockId) {
        let block = &self.function[block];
        for &id in &block.insts {
            if self.essential[id.index()] {
                self.mark_inst(id);
            }
        }
        if block.exit.kind == ExitKind::Return {
            block.exit.args.iter().for_each(|&value| self.mark_value(value));
        }
    }

    fn mark_inst(&mut self, id: InstId) {
        if std::mem::replace(&mut self.live_insts[id.index()], true) {
            return;
        }
        let inst = &self.function[id];
        if inst.op != Op::Loop {
            inst.args.iter().for_each(|&value| self.mark_value(value));
        }
        inst.blocks.iter().for_each(|&block| self.mark_block(block));
    }

    fn mark_definition(&mut self, value: Value) {
        let function = self.function;
        let (construct, continues, position) = match function.def(value) {
            Def::Constant(_) => return,
            Def::Result(id, position) => {
                self.mark_inst(id);
                if !function[id].op.is_construct() {
                    return;
                }
                (id, false, position as usize)
            }
            Def::Parameter(block, position) => {
                let Some(id) = self.owners[block.index()] else { return };
                self.mark_value(function[id].args[position as usize]);
                (id, true, position as usize)
            }
        };
        let mut next = self.departures.partition_point(|&(id, kind, _)| (id, kind) < (construct, continues));
        while let Some(&(_, _, block)) = self.departures.get(next).filter(|it| (it.0, it.1) == (construct, continues)) {
            self.mark_value(function[block].exit.args[position]);
            next += 1;
        }
    }
}
