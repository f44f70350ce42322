//! The IR's constructs as SPIR-V's structured control flow.
//!
//! SPIR-V lets a branch leave only the innermost selection, the innermost switch or the innermost loop, while the IR
//! leaves any number of constructs at once. A jump therefore goes as far as it may, to a merge block, which takes it
//! on from there. A merge block needs a flag only when jumps with different targets meet in it.
//!
//! A scope is a switch with only a default, never a loop, unless [`scopes`](super::scopes) can do without it.

use super::Limit;
use super::module::{Id, TypeKey};
use super::scopes::selections_that_dissolve;
use super::writer::{Ids, ShaderWriter};
use crate::abi::Device;
use rsc_ir::analysis::Varying;
use rsc_ir::{BlockId, ExitKind, Function, InstId, Op, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{LoopControl, Op as Spv, SelectionControl};

/// Where a jump is bound.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    /// The code after a construct.
    After(InstId),
    /// The next round of a loop.
    Again(InstId),
}

/// A branch to a block that is not yet written.
struct Edge {
    from: Id,
    target: Target,
    /// `None` for a [spare exit](ShaderWriter::spare_exit).
    values: Option<Ids>,
}

/// A block that is not yet written, with the branches to it.
struct Join {
    label: Id,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Selection,
    Switch,
    Loop,
}

/// An open construct of SPIR-V.
struct Frame {
    kind: Kind,
    /// The construct of the IR that it stands for.
    construct: InstId,
    merge: Join,
    /// A loop's continue target, and a loop's only.
    latch: Option<Join>,
    /// Whether a loop's exit test is written.
    tested: bool,
}

/// A dissolved scope that is open.
struct Dissolved {
    construct: InstId,
    /// How many frames lie outside it.
    depth: usize,
}

/// The state of control flow at the point being written.
pub(super) struct Flow {
    /// The block being written, unless control cannot get here.
    current: Option<Id>,
    frames: Vec<Frame>,
    dissolved: Vec<Dissolved>,
    /// By [`BlockId`], the construct that holds it.
    owners: Vec<InstId>,
    /// The selections of dissolved scopes that take in the code after them.
    absorbing: FxHashSet<InstId>,
    /// For a construct whose `Yield` runs straight on, where: a block, and a position in it.
    sequels: FxHashMap<InstId, (BlockId, usize)>,
    /// Whether a jump out of a loop stops at each switch on its way. naga turns it into a `break`, which does.
    stops_at_switches: bool,
    /// Known only if loops that threads leave apart need a [spare exit](ShaderWriter::spare_exit).
    varying: Option<Varying>,
}

impl Flow {
    pub fn new(function: &Function, entry: Id, device: &Device) -> Self {
        Self {
            current: Some(entry),
            frames: Vec::new(),
            dissolved: Vec::new(),
            owners: vec![InstId(u32::MAX); function.block_count()],
            absorbing: FxHashSet::default(),
            sequels: FxHashMap::default(),
            stops_at_switches: device.translated,
            varying: device.may_be_lavapipe().then(|| Varying::across_threads(function)),
        }
    }

    /// The block being written.
    pub fn label(&self) -> Id {
        self.current.expect("code is written only where control can reach")
    }

    fn target(&self, block: BlockId, exit: ExitKind) -> Option<Target> {
        match exit {
            ExitKind::Yield if block != Function::BODY => Some(Target::After(self.owners[block.index()])),
            ExitKind::Break(body) => Some(Target::After(self.owners[body.index()])),
            ExitKind::Continue(body) => Some(Target::Again(self.owners[body.index()])),
            ExitKind::Yield | ExitKind::Return | ExitKind::Unreachable => None,
        }
    }

    /// The furthest block that a branch from here to `target` may reach; `None` if control is already there.
    fn route(&mut self, target: Target) -> Option<&mut Join> {
        let (Target::After(construct) | Target::Again(construct)) = target;
        if let Some(scope) = self.dissolved.iter().rfind(|scope| scope.construct == construct) {
            return self.frames[scope.depth..].last_mut().map(|frame| &mut frame.merge);
        }
        let depth = self.frames.iter().rposition(|frame| frame.construct == construct);
        let crossed = &mut self.frames[depth.expect("a jump's target encloses it")..];
        let innermost = |kind| crossed.iter().rposition(|frame| frame.kind == kind);
        let (in_loop, in_switch) = (innermost(Kind::Loop), innermost(Kind::Switch));
        let reached = if self.stops_at_switches { in_loop.max(in_switch) } else { in_loop.or(in_switch) }.unwrap_or(0);
        let frame = &mut crossed[reached];
        if reached == 0 && matches!(target, Target::Again(_)) { frame.latch.as_mut() } else { Some(&mut frame.merge) }
    }

    /// Notes a branch from the current block towards `target`, and gives the label to branch to.
    fn edge(&mut self, target: Target, values: Ids) -> Option<Id> {
        let from = self.label();
        let join = self.route(target)?;
        join.edges.push(Edge { from, target, values: Some(values) });
        Some(join.label)
    }
}

impl<'a> ShaderWriter<'a> {
    pub(super) fn body(&mut self) -> Result<(), Limit> {
        self.block(Function::BODY)
    }

    /// Writes a block and its sequels. Control is left in an open block only at the end of a dissolved scope.
    fn block(&mut self, block: BlockId) -> Result<(), Limit> {
        let function = self.function;
        let (mut block, mut position) = (block, 0);
        loop {
            let Some(&id) = function[block].insts.get(position) else {
                let exit = &function[block].exit;
                let values = self.values(&exit.args);
                match self.flow.target(block, exit.kind) {
                    Some(Target::After(construct)) if self.flow.sequels.contains_key(&construct) => {
                        self.bind(&function[construct].results, &values);
                        (block, position) = self.flow.sequels[&construct];
                        continue;
                    }
                    Some(target) => self.jump(target, values),
                    None if exit.kind == ExitKind::Unreachable => self.terminate(Spv::Unreachable, &[]),
                    None => self.terminate(Spv::Return, &[]),
                }
                return Ok(());
            };
            position += 1;
            let inst = &function[id];
            if !inst.op.is_construct() {
                self.instruction(inst);
                continue;
            }

            for nested in &inst.blocks {
                self.flow.owners[nested.index()] = id;
            }
            if let Some(arm) = self.loop_test(id) {
                self.flow.sequels.insert(id, (block, position));
                (block, position) = (arm, 0);
                continue;
            }
            let absorbs = self.flow.absorbing.contains(&id);
            if absorbs {
                self.flow.sequels.insert(id, (block, position));
            }
            match inst.op {
                Op::If => self.selection(id)?,
                Op::Switch => self.switch(id)?,
                Op::Loop => self.repeat(id)?,
                _ => self.scope(id)?,
            }
            if absorbs || self.flow.current.is_none() {
                return Ok(());
            }
        }
    }

    /// Writes a loop's first `if (...) break;` as a bare conditional branch, which is the form in which drivers look
    /// for a counted loop. Gives the arm that stays in the loop.
    fn loop_test(&mut self, id: InstId) -> Option<BlockId> {
        let (function, inst) = (self.function, &self.function[id]);
        let frame =
            self.flow.frames.last().filter(|frame| inst.op == Op::If && frame.kind == Kind::Loop && !frame.tested)?;
        let out = Target::After(frame.construct);
        let only_leaves = |&arm: &BlockId| {
            function[arm].insts.is_empty() && self.flow.target(arm, function[arm].exit.kind) == Some(out)
        };
        let leaving = inst.blocks.iter().position(only_leaves)?;
        self.flow.frames.last_mut()?.tested = true;

        let values = self.values(&function[inst.blocks[leaving]].exit.args);
        let (condition, stay) = (self.value(inst.args[0]), self.module.id());
        let mut operands = [condition, stay, stay];
        operands[1 + leaving] = self.flow.edge(out, values)?;
        self.terminate(Spv::BranchConditional, &operands);
        self.begin(stay);
        Some(inst.blocks[1 - leaving])
    }

    fn selection(&mut self, id: InstId) -> Result<(), Limit> {
        let (function, inst) = (self.function, &self.function[id]);
        let condition = self.value(inst.args[0]);
        let merge = self.open(Kind::Selection, id)?;
        // One arm that only yields needs no block.
        let only_yields = |&arm: &BlockId| function[arm].insts.is_empty() && function[arm].exit.kind == ExitKind::Yield;
        let bare = inst.blocks.iter().rposition(only_yields).filter(|_| !self.flow.absorbing.contains(&id));
        let labels = [0, 1].map(|arm| if bare == Some(arm) { merge } else { self.module.id() });
        if let Some(arm) = bare {
            let values = self.values(&function[inst.blocks[arm]].exit.args);
            self.flow.edge(Target::After(id), values);
        }
        self.selection_merge(merge);
        self.terminate(Spv::BranchConditional, &[condition, labels[0], labels[1]]);
        for (label, &arm) in labels.into_iter().zip(&inst.blocks).filter(|&(label, _)| label != merge) {
            self.begin(label);
            self.block(arm)?;
        }
        self.close();
        Ok(())
    }

    /// Writes a switch, or a scope as a switch that has only a default.
    fn switch(&mut self, id: InstId) -> Result<(), Limit> {
        if self.flow.frames.last().is_none_or(|frame| frame.kind != Kind::Switch) {
            return self.bare_switch(id);
        }
        // Intel's driver in Mesa mishandles a switch that lies directly in another, so an `if (true)` parts them.
        let merge = self.open(Kind::Selection, id)?;
        let (always, taken, never) = (self.int(Scalar::Bool, 1), self.module.id(), self.module.id());
        self.selection_merge(merge);
        self.terminate(Spv::BranchConditional, &[always, taken, never]);
        self.begin(never);
        self.terminate(Spv::Unreachable, &[]);
        self.begin(taken);
        self.bare_switch(id)?;
        if self.flow.current.is_some() {
            let results = self.values(&self.function[id].results);
            self.jump(Target::After(id), results);
        }
        self.close();
        Ok(())
    }

    fn bare_switch(&mut self, id: InstId) -> Result<(), Limit> {
        let (function, inst) = (self.function, &self.function[id]);
        let selector = match inst.args.first() {
            Some(&selector) => self.value(selector),
            None => self.module.word(0),
        };
        let (&default, cases) = inst.blocks.split_last().expect("a switch has a default");
        let cases = cases.iter().filter(|&&case| !function[case].cases.is_empty());
        let mut arms: Vec<_> = cases.map(|&case| (case, self.module.id())).collect();
        let default = (default, self.module.id());

        let mut operands = vec![selector, default.1];
        for &(case, label) in &arms {
            operands.extend(function[case].cases.iter().flat_map(|&value| [value, label]));
        }
        Limit::SwitchCases.check(operands.len() / 2 - 1)?;
        let merge = self.open(Kind::Switch, id)?;
        self.selection_merge(merge);
        self.terminate(Spv::Switch, &operands);
        arms.push(default);
        for (arm, label) in arms {
            self.begin(label);
            self.block(arm)?;
        }
        self.close();
        Ok(())
    }

    fn scope(&mut self, id: InstId) -> Result<(), Limit> {
        let body = self.function[id].blocks[0];
        let Some(selections) = selections_that_dissolve(self.function, body) else { return self.switch(id) };
        self.flow.absorbing.extend(selections);
        self.flow.dissolved.push(Dissolved { construct: id, depth: self.flow.frames.len() });
        self.block(body)?;
        self.flow.dissolved.pop();
        Ok(())
    }

    fn repeat(&mut self, id: InstId) -> Result<(), Limit> {
        let inst = &self.function[id];
        let (body, before, initial) = (inst.blocks[0], self.flow.label(), self.values(&inst.args));
        let params = &self.function[body].params[..];
        let header = self.module.id();
        self.terminate(Spv::Branch, &[header]);
        self.begin(header);
        // Where each phi will hold what the latch brings.
        let mut gaps = Vec::new();
        for (&param, value) in params.iter().zip(initial) {
            let phi = self.op(Spv::Phi, self.function.ty(param).scalar, &[value, before, 0, 0]);
            gaps.push(self.code.words.len() - 2);
            self.bind(&[param], &[phi]);
        }

        let merge = self.open(Kind::Loop, id)?;
        let (start, latch) = (self.module.id(), self.module.id());
        let depth = self.flow.frames.len() - 1;
        self.flow.frames[depth].latch = Some(Join { label: latch, edges: Vec::new() });
        self.code.push(Spv::LoopMerge, &[merge, latch, LoopControl::NONE.bits()]);
        self.terminate(Spv::Branch, &[start]);
        self.begin(start);
        let diverges = self.flow.varying.as_ref().is_some_and(|it| it.diverges(inst));
        if diverges {
            self.spare_exit(merge);
        }
        self.block(body)?;
        let exits = &mut self.flow.frames[depth].merge.edges;
        if diverges && let Some(&Edge { target, .. }) = exits.first() {
            exits.push(Edge { from: start, target, values: None });
        }

        let edges = self.flow.frames[depth].latch.take().map_or_else(Vec::new, |latch| latch.edges);
        self.begin(latch);
        let next = self.gather(Target::Again(id), &edges, true);
        self.terminate(Spv::Branch, &[header]);
        for (gap, value) in gaps.into_iter().zip(next) {
            self.code.words[gap..gap + 2].copy_from_slice(&[value, latch]);
        }
        self.close();
        Ok(())
    }

    /// Starts a loop's body with a way out that is never taken. Older lavapipes go on computing a loop's values for
    /// threads that have left it, and keep only what passes through a phi. No value of the body now dominates the code
    /// after it, so all must.
    fn spare_exit(&mut self, merge: Id) {
        // Each loop has a test of its own, or that of a loop around it would settle it.
        let operands = [self.hidden_constant(Scalar::I32, 0), self.module.word(merge)];
        let (never, stay) = (self.test(Spv::IEqual, &operands), self.module.id());
        self.terminate(Spv::BranchConditional, &[never, merge, stay]);
        self.begin(stay);
    }

    /// Starts a construct, and gives the label of its merge block.
    fn open(&mut self, kind: Kind, construct: InstId) -> Result<Id, Limit> {
        // A level stays free for the tests of a flag.
        Limit::Nesting.check(self.flow.frames.len() + 2)?;
        let label = self.module.id();
        let merge = Join { label, edges: Vec::new() };
        self.flow.frames.push(Frame { kind, construct, merge, latch: None, tested: false });
        Ok(label)
    }

    /// Writes the innermost construct's merge block, and sends on each jump that has reached it.
    fn close(&mut self) {
        let Frame { kind, construct, merge: Join { label, edges }, .. } = self.flow.frames.pop().expect("it is open");
        self.begin(label);
        let mut targets = Vec::new();
        for edge in &edges {
            if !targets.contains(&edge.target) {
                targets.push(edge.target);
            }
        }
        // A target that control falls through to can only come last.
        let own = Target::After(construct);
        let dissolved = &self.flow.dissolved;
        targets.sort_by_key(|&target| {
            target == own || dissolved.iter().any(|scope| target == Target::After(scope.construct))
        });
        let Some((&last, passing)) = targets.split_last() else { return self.terminate(Spv::Unreachable, &[]) };

        let flags: Ids = passing.iter().map(|&target| self.flag(target, &edges)).collect();
        let mut values: Vec<Ids> =
            targets.iter().map(|&target| self.gather(target, &edges, kind == Kind::Selection)).collect();
        let last_values = values.pop().unwrap_or_default();
        for ((&target, flag), values) in passing.iter().zip(flags).zip(values) {
            let (taken, otherwise) = (self.module.id(), self.module.id());
            self.selection_merge(otherwise);
            self.terminate(Spv::BranchConditional, &[flag, taken, otherwise]);
            self.begin(taken);
            self.jump(target, values);
            self.begin(otherwise);
        }
        if last == own {
            self.bind(self.received(own), &last_values);
        } else {
            self.jump(last, last_values);
        }
    }

    /// Whether control came along an edge that is bound for `target`.
    fn flag(&mut self, target: Target, edges: &[Edge]) -> Id {
        let incoming =
            edges.iter().flat_map(|edge| [self.int(Scalar::Bool, (edge.target == target).into()), edge.from]);
        let incoming: Vec<Id> = incoming.collect();
        self.op(Spv::Phi, Scalar::Bool, &incoming)
    }

    /// The values that the edges bring for `target`. Drivers that restructure loops and switches are known to lose
    /// track of a value that leaves one with no phi, so only other joins `may_forward` a lone edge's.
    fn gather(&mut self, target: Target, edges: &[Edge], may_forward: bool) -> Ids {
        if let ([Edge { values: Some(values), .. }], true) = (edges, may_forward) {
            return values.clone();
        }
        let phis = self.received(target).iter().enumerate().map(|(position, &received)| {
            let scalar = self.function.ty(received).scalar;
            let ty = self.ty(TypeKey::Scalar(scalar));
            if edges.is_empty() {
                return self.module.undefined(scalar);
            }
            let incoming = edges.iter().flat_map(|edge| {
                let value = match &edge.values {
                    Some(values) if edge.target == target => values[position],
                    Some(_) => self.module.undefined(scalar),
                    // With an undefined source, a driver may drop the phi.
                    None => self.int(scalar, 0),
                };
                [value, edge.from]
            });
            let incoming: Ids = incoming.collect();
            self.define(Spv::Phi, ty, &incoming)
        });
        phis.collect()
    }

    /// The values that a jump to `target` defines.
    fn received(&self, target: Target) -> &'a [Value] {
        let function = self.function;
        match target {
            Target::After(construct) => &function[construct].results,
            Target::Again(construct) => &function[function[construct].blocks[0]].params,
        }
    }

    fn jump(&mut self, target: Target, values: Ids) {
        match self.flow.edge(target, values.clone()) {
            Some(label) => self.terminate(Spv::Branch, &[label]),
            None => self.bind(self.received(target), &values),
        }
    }

    fn selection_merge(&mut self, merge: Id) {
        self.code.push(Spv::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
    }

    fn begin(&mut self, label: Id) {
        debug_assert!(self.flow.current.is_none(), "the block before has no end");
        self.code.push(Spv::Label, &[label]);
        self.flow.current = Some(label);
    }

    fn terminate(&mut self, op: Spv, operands: &[u32]) {
        self.code.push(op, operands);
        self.flow.current = None;
    }
}
