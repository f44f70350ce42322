//! Loops, scopes and their exits.
//!
//! One that a group's cells leave together stays what it is. Otherwise it is *masked*: an exit then jumps nowhere, but
//! notes who has left and with what, and those notes pass through whatever real branches and loops lie between.

use super::lanes::Lanes;
use super::masks::Receivers;
use super::{Result, Stop, Vectorizer};
use rsc_ir::{BlockId, ExitKind, Function, Inst, Op, Type, Value, Values};

/// What a block yields; `None` if no cell gets to its end.
pub(super) type Yielded = Option<Vec<Lanes>>;

pub(super) struct Flow {
    pub mask: Values,
    /// Whether some cell is sure to be running.
    pub is_occupied: bool,
    /// How many masked constructs and divergent branches are open.
    pub divergence: usize,
    /// For each open loop and scope, where its breaks lead, and for a loop then its continues.
    pub targets: Vec<Target>,
}

#[derive(Clone)]
pub(super) struct Target {
    /// The source's exit, and what it becomes unless the construct is masked.
    kind: ExitKind,
    jump: Option<ExitKind>,
    divergence: usize,
    receivers: Receivers,
    /// The cells that have taken it, and their values.
    mask: Values,
    arrived: Yielded,
}

impl Flow {
    pub fn new(mask: Values) -> Self {
        Self { mask, is_occupied: true, divergence: 0, targets: Vec::new() }
    }
}

fn label_of(kind: ExitKind) -> BlockId {
    if let ExitKind::Break(label) | ExitKind::Continue(label) = kind { label } else { Function::BODY }
}

impl<'a> Vectorizer<'a> {
    pub(super) fn construct(&mut self, inst: &'a Inst) -> Result<()> {
        let results = match inst.op {
            Op::Scope => self.scope(inst.blocks[0], &inst.results)?,
            // With no cell to end it, a loop could run for ever.
            Op::Loop => self.unless_idle(&inst.blocks, &inst.results, |this| this.repeat(inst))?,
            _ => match self.lanes(inst.args[0]) {
                Lanes::Uniform(selector) => self.uniform_branch(inst, selector)?,
                selector => self.divergent_branch(inst, &selector)?,
            },
        };
        match results {
            Some(results) => self.define(&inst.results, results),
            None => self.flow.mask = self.mask_of(false),
        }
        Ok(())
    }

    pub(super) fn is_dead(&self) -> bool {
        self.b.is_dead() || self.is_constant(&self.flow.mask, false)
    }

    /// `after` is called after each instruction that some cell may get past.
    fn block(&mut self, block: BlockId, mut after: impl FnMut(&mut Self, &Inst)) -> Result<Yielded> {
        let source = self.source;
        for inst in source.insts(block) {
            if inst.op == Op::Store || !inst.blocks.is_empty() {
                self.make_updates();
            }
            if !self.is_dead() {
                self.instruction(inst)?;
            }
            if !self.is_dead() {
                after(self, inst);
            }
        }
        self.make_updates();
        let exit = &source[block].exit;
        if self.is_dead() || exit.kind == ExitKind::Unreachable {
            self.flow.mask = self.mask_of(false);
            return Ok(None);
        }
        let components = self.components(&exit.args);
        match self.target_of(block) {
            Some(target) => self.leave(target, components).map(|()| None),
            None => Ok(Some(components)),
        }
    }

    pub(super) fn arm(&mut self, block: BlockId) -> Result<Yielded> {
        self.block(block, |_, _| {})
    }

    /// The open target that a block's exit leads to.
    fn target_of(&self, block: BlockId) -> Option<usize> {
        let kind = match self.source[block].exit.kind {
            ExitKind::Yield => ExitKind::Break(block),
            ExitKind::Return => ExitKind::Break(Function::BODY),
            kind => kind,
        };
        self.flow.targets.iter().rposition(|target| target.kind == kind)
    }

    fn leave(&mut self, index: usize, components: Vec<Lanes>) -> Result<()> {
        let mut target = self.flow.targets[index].clone();
        let label = label_of(target.kind);
        let first = self.flow.targets.iter().position(|it| label_of(it.kind) == label).unwrap_or(index);
        let crossed = &self.flow.targets[first..];
        if crossed.iter().any(|it| it.jump.is_some())
            && (target.jump.is_none() || self.flow.divergence > target.divergence)
        {
            self.lessons.masked.extend(crossed.iter().map(|it| label_of(it.kind)));
            return Err(Stop::Again);
        }
        let nobody = self.mask_of(false);
        let mask = std::mem::replace(&mut self.flow.mask, nobody);
        if let Some(jump) = target.jump {
            let values = self.pass(&mut target.receivers, &components);
            self.leave_by(jump, values);
        } else {
            target.arrived = Some(self.blend(&mask, components, target.arrived));
            target.mask = self.either(&target.mask, &mask);
        }
        self.flow.targets[index] = target;
        Ok(())
    }

    /// A loop's first parameter counts its rounds.
    fn leave_by(&mut self, jump: ExitKind, mut values: Values) {
        if let ExitKind::Continue(label) = jump {
            let round = self.b.function()[label].params[0];
            values.insert(0, self.b.add_i32(round, 1));
        }
        self.b.exit(jump, &values);
    }

    fn open_target(&mut self, kind: ExitKind, jump: Option<ExitKind>, receivers: Receivers) {
        let (mask, divergence) = (self.mask_of(false), self.flow.divergence);
        self.flow.targets.push(Target { kind, jump, divergence, receivers, mask, arrived: None });
    }

    fn close_target(&mut self) -> Target {
        self.flow.targets.pop().expect("it is open")
    }

    /// The open, masked targets of the exits in and under some blocks.
    pub(super) fn crossing(&self, blocks: &[BlockId]) -> Vec<usize> {
        let mut targets = Vec::new();
        blocks.iter().for_each(|&it| self.source.walk_blocks(it, &mut |block| targets.extend(self.target_of(block))));
        targets.retain(|&index| self.flow.targets[index].jump.is_none());
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    /// The mask, and the notes of some targets; nothing if there are none, since the mask then stays as it is.
    pub(super) fn notes(&mut self, targets: &[usize]) -> Values {
        let mut notes = if targets.is_empty() { Values::new() } else { self.flow.mask.clone() };
        for &index in targets {
            let Target { receivers, mask, arrived, .. } = self.flow.targets[index].clone();
            let mut receivers = receivers.varying();
            notes.extend(mask);
            notes.extend(match arrived {
                Some(components) => self.pass(&mut receivers, &components),
                None => self.placeholders(&receivers),
            });
        }
        notes
    }

    /// The inverse of [`notes`](Self::notes).
    pub(super) fn take_notes(&mut self, targets: &[usize], values: &mut impl Iterator<Item = Value>) {
        if !targets.is_empty() {
            (self.flow.mask, self.flow.is_occupied) = (values.take(self.parts).collect(), false);
        }
        for &index in targets {
            let mask = values.take(self.parts).collect();
            let arrived = self.receive(&self.flow.targets[index].receivers.clone().varying(), values);
            (self.flow.targets[index].mask, self.flow.targets[index].arrived) = (mask, Some(arrived));
        }
    }

    pub(super) fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.b.ty(value)).collect()
    }

    pub(super) fn scope(&mut self, body: BlockId, results: &[Value]) -> Result<Yielded> {
        let (mask, is_occupied) = (self.flow.mask.clone(), self.flow.is_occupied);
        let keeps_cells = self.crossing(&[body]).is_empty();
        let is_masked = !keeps_cells || self.lessons.masked.contains(&body);
        let jump = (!is_masked).then(|| ExitKind::Break(self.b.open_block()));
        self.open_target(ExitKind::Break(body), jump, self.receivers(results));
        self.flow.divergence += usize::from(is_masked);
        self.arm(body)?;
        self.flow.divergence -= usize::from(is_masked);
        let target = self.close_target();
        (self.flow.mask, self.flow.is_occupied) = if keeps_cells { (mask, is_occupied) } else { (target.mask, false) };
        if is_masked {
            return Ok(target.arrived);
        }
        let types = self.types(&target.receivers);
        let zeros = self.placeholders(&target.receivers);
        let values = self.b.close_scope(&zeros, &types);
        Ok((!self.b.is_dead()).then(|| self.receive(&target.receivers, &mut values.into_iter())))
    }

    fn repeat(&mut self, inst: &'a Inst) -> Result<Yielded> {
        let (source, body) = (self.source, inst.blocks[0]);
        let (mask, keeps_cells) = (self.flow.mask.clone(), self.crossing(&[body]).is_empty());
        let is_masked = !keeps_cells || self.lessons.masked.contains(&body);
        let (mut params, initial) = (self.receivers(&source[body].params), self.components(&inst.args));
        let mut values = self.pass(&mut params, &initial);
        values.insert(0, self.b.zero(Type::I64));
        let leaving = self.flow.targets.len();
        self.open_target(ExitKind::Break(body), None, self.receivers(&inst.results));
        let mut noted = Vec::new();
        if is_masked {
            noted = self.crossing(&[body]);
            noted.extend((noted.last() != Some(&leaving)).then_some(leaving));
        }
        let notes = self.notes(&noted);
        values.extend(notes.iter().copied());

        let (label, values) = self.b.open_loop(&values, source.may_write(body));
        let (round, mut values) = (values[0], values.into_iter().skip(1));
        let components = self.receive(&params, &mut values);
        self.define(&source[body].params, components);
        self.keep_bounds(&source[body].params, !is_masked && self.is_constant(&mask, true));
        self.take_notes(&noted, &mut values);
        self.flow.targets[leaving].jump = (!is_masked).then_some(ExitKind::Break(label));
        self.open_target(ExitKind::Continue(body), (!is_masked).then_some(ExitKind::Continue(label)), params);
        let test = self.open_guarded_loop(inst, label, round);
        self.flow.is_occupied = true;
        self.flow.divergence += usize::from(is_masked);
        let (mut ends_occupied, mut test_ahead) = (false, test);
        self.block(body, |this, inst| {
            if is_masked && !this.flow.is_occupied && this.flow.targets[leaving + 1].arrived.is_none() {
                this.break_if_idle(label, &noted);
            }
            let is_last = source.insts(body).next_back().is_some_and(|last| std::ptr::eq(last, inst));
            ends_occupied = is_last && this.flow.is_occupied && source[body].exit.kind == ExitKind::Continue(body);
            let leaves = inst.blocks.iter().any(|&arm| source[arm].exit.kind != ExitKind::Yield);
            if inst.op == Op::If && leaves && test_ahead.take_if(|&mut test| test == inst.args[0]).is_some() {
                this.pass_exit_test();
            }
        })?;
        if test.is_some_and(|test| matches!(self.values[test.index()][..], [Lanes::Varying(_) | Lanes::Whole(..)])) {
            return Err(Stop::Refused("a loop over coordinates that follows a store"));
        }
        self.flow.divergence -= usize::from(is_masked);
        let Target { mask: going_on, arrived, mut receivers, .. } = self.close_target();
        if is_masked {
            self.flow.mask = going_on;
            if !ends_occupied || self.is_dead() {
                self.break_if_idle(label, &noted);
            }
            if let Some(next) = arrived {
                let mut values = self.pass(&mut receivers, &next);
                values.extend(self.notes(&noted));
                self.leave_by(ExitKind::Continue(label), values);
            }
        }
        let types = if is_masked { self.types_of(&notes) } else { self.types(&self.flow.targets[leaving].receivers) };
        let zeros = self.b.zeros(&types);
        self.b.exit(ExitKind::Break(label), &zeros);
        let mut results = self.close_guarded_loop(&types).into_iter();
        self.take_notes(&noted, &mut results);
        let target = self.close_target();
        (self.flow.mask, self.flow.is_occupied) = if keeps_cells { (mask, true) } else { (target.mask, false) };
        Ok(if is_masked { target.arrived } else { Some(self.receive(&target.receivers, &mut results)) }
            .filter(|_| !self.b.is_dead()))
    }

    /// The bounds of a loop's parameters hold only for cells that are running.
    fn keep_bounds(&mut self, params: &[Value], is_everyone_running: bool) {
        for &param in params {
            for lanes in &self.values[param.index()] {
                let values = match lanes {
                    Lanes::Uniform(value) => std::slice::from_ref(value),
                    Lanes::Stepped(value, _) if is_everyone_running => std::slice::from_ref(value),
                    Lanes::Varying(parts) if is_everyone_running => parts,
                    _ => &[],
                };
                values.iter().for_each(|&value| self.b.assume(value, self.source.bounds(param)));
            }
        }
    }

    fn break_if_idle(&mut self, label: BlockId, noted: &[usize]) {
        let (any, notes) = (self.any(&self.flow.mask.clone()), self.notes(noted));
        let none = self.b.not(any);
        self.b.when(none, |b| b.exit(ExitKind::Break(label), &notes));
        self.flow.is_occupied = true;
    }

    /// Runs `work`, which writes these blocks, only if some cell is running.
    pub(super) fn unless_idle(
        &mut self,
        blocks: &[BlockId],
        results: &[Value],
        work: impl FnOnce(&mut Self) -> Result<Yielded>,
    ) -> Result<Yielded> {
        if self.flow.is_occupied {
            return work(self);
        }
        let (mask, noted) = (self.flow.mask.clone(), self.crossing(blocks));
        let (any, before) = (self.any(&mask), self.notes(&noted));
        self.b.open_block();
        self.flow.is_occupied = true;
        let yielded = work(self)?;
        let mut receivers = self.receivers_of(results, yielded.as_deref().unwrap_or_default());
        let mut values = self.pass(&mut receivers, yielded.as_deref().unwrap_or_default());
        if yielded.is_none() {
            self.flow.mask = self.mask_of(false);
        }
        values.extend(self.notes(&noted));
        let (types, busy) = (self.types_of(&values), self.b.close_block(&values));
        self.b.open_block();
        let mut values = self.placeholders(&receivers);
        values.extend(before);
        let idle = self.b.close_block(&values);
        let mut values = self.b.if_else(any, busy, idle, &types).into_iter();
        let components = self.receive(&receivers, &mut values);
        (self.flow.mask, self.flow.is_occupied) = (mask, false);
        self.take_notes(&noted, &mut values);
        Ok(yielded.and(Some(components)))
    }
}
