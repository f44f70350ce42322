//! `if` and `switch`. One that a group's cells take alike stays a branch; of any other, every arm runs, under a mask.

use super::control::Yielded;
use super::lanes::Lanes;
use super::{Result, Stop, Vectorizer};
use rsc_ir::{BinaryOp, BlockId, Comparison, Effect, FloatOp, Inst, Op, Scalar, UnaryOp, Value};

/// An arm of fewer instructions runs whether or not a cell needs it, since a branch would often be mispredicted.
const WORTH_SKIPPING: usize = 24;
/// How far a condition is taken apart.
const MAX_CONDITION_DEPTH: u32 = 4;

impl<'a> Vectorizer<'a> {
    /// By arm of an `if` or a `switch`, whether a cell takes it.
    fn conditions(&mut self, inst: &Inst, selector: &Lanes) -> Vec<Lanes> {
        let not = |this: &mut Self, a: &Lanes| this.apply(Op::Unary(UnaryOp::Not), &[a], Scalar::Bool);
        if inst.op == Op::If {
            return vec![selector.clone(), not(self, selector)];
        }
        let (mut left, mut conditions) = (Lanes::Uniform(self.b.bool(true)), Vec::new());
        for &arm in &inst.blocks[..inst.blocks.len() - 1] {
            let mut listed = Lanes::Uniform(self.b.bool(false));
            for &case in &self.source[arm].cases {
                let case = Lanes::Uniform(self.b.u32(case));
                let matches = self.apply(Op::Compare(Comparison::Eq), &[selector, &case], Scalar::Bool);
                listed = self.binary(BinaryOp::Or, &listed, &matches);
            }
            conditions.push(self.binary(BinaryOp::And, &left, &listed));
            let unlisted = not(self, &listed);
            left = self.binary(BinaryOp::And, &left, &unlisted);
        }
        conditions.push(left);
        conditions
    }

    pub(super) fn uniform_branch(&mut self, inst: &'a Inst, selector: Value) -> Result<Yielded> {
        if let Some(known) = self.b.function().constant_bits(selector) {
            return self.arm(self.source.arm_taken(inst, known));
        }
        let (conditions, noted) = (self.conditions(inst, &Lanes::Uniform(selector)), self.crossing(&inst.blocks));
        let (mask, is_occupied, had_stored) = (self.flow.mask.clone(), self.flow.is_occupied, self.guards.has_stored);
        let before: Vec<_> = noted.iter().map(|&index| self.flow.targets[index].clone()).collect();
        let receivers = self.receivers(&inst.results);
        let mut receivers = if noted.is_empty() { receivers } else { receivers.varying() };
        let (mut arms, mut note_types, mut has_stored, mut falls_out) = (Vec::new(), Vec::new(), had_stored, false);
        for (&arm, condition) in inst.blocks.iter().zip(conditions) {
            noted.iter().zip(&before).for_each(|(&index, target)| self.flow.targets[index] = target.clone());
            (self.flow.mask, self.flow.is_occupied, self.guards.has_stored) = (mask.clone(), is_occupied, had_stored);
            let condition = self.of_cell(&condition, 0);
            self.guards.path.push(condition);
            self.b.open_block();
            let yielded = self.arm(arm)?;
            self.guards.path.pop();
            (has_stored, falls_out) = (has_stored | self.guards.has_stored, falls_out | yielded.is_some());
            let mut values = match yielded {
                Some(components) => self.pass(&mut receivers, &components),
                None if noted.is_empty() && !self.b.is_dead() => return Err(Stop::Refused("an endless loop")),
                None => self.placeholders(&receivers),
            };
            let notes = self.notes(&noted);
            note_types = self.types_of(&notes);
            values.extend(notes);
            arms.push(self.b.close_block(&values));
        }
        let types = [self.types(&receivers), note_types].concat();
        let mut values = self.b.branch_like(self.source, inst, selector, &arms, &types).into_iter();
        (self.flow.mask, self.flow.is_occupied, self.guards.has_stored) = (mask, is_occupied, has_stored);
        if self.b.is_dead() {
            return Ok(None);
        }
        let components = self.receive(&receivers, &mut values);
        self.take_notes(&noted, &mut values);
        Ok(falls_out.then_some(components))
    }

    pub(super) fn divergent_branch(&mut self, inst: &'a Inst, selector: &Lanes) -> Result<Yielded> {
        let (mask, is_occupied) = (self.flow.mask.clone(), self.flow.is_occupied);
        let (mut results, mut remaining) = (None, self.mask_of(false));
        self.flow.divergence += 1;
        for (&arm, condition) in inst.blocks.iter().zip(self.conditions(inst, selector)) {
            let condition = self.vectors(&condition);
            (self.flow.mask, self.flow.is_occupied) = (self.both(&mask, &condition), false);
            // Under `flag && ...`, nothing is required of a row whose flag is clear, so the arm must then not run.
            let outer_path = self.guards.path.len();
            if inst.op == Op::If
                && arm == inst.blocks[0]
                && self.source.find(arm, &mut |it| it.op == Op::Load).is_some()
            {
                self.note_uniform_parts(inst.args[0], MAX_CONDITION_DEPTH);
            }
            let skips = self.guards.path.len() > outer_path || self.is_worth_skipping(arm);
            let yielded = match skips && !self.is_dead() {
                true => self.unless_idle(&[arm], &inst.results, |this| this.arm(arm))?,
                false => self.arm(arm)?,
            };
            self.guards.path.truncate(outer_path);
            if let Some(components) = yielded {
                results = Some(self.blend(&condition, components, results));
                remaining = self.either(&remaining, &self.flow.mask.clone());
            }
        }
        self.flow.divergence -= 1;
        let keeps_cells = self.crossing(&inst.blocks).is_empty();
        (self.flow.mask, self.flow.is_occupied) = if keeps_cells { (mask, is_occupied) } else { (remaining, false) };
        Ok(results)
    }

    fn note_uniform_parts(&mut self, condition: Value, depth: u32) {
        match (self.lanes(condition), self.source.op_of(condition)) {
            (Lanes::Uniform(holds), _) if self.b.function().constant(holds).is_none() => self.guards.path.push(holds),
            (_, Some((Op::Binary(BinaryOp::And), parts))) if depth > 0 => {
                parts.iter().for_each(|&part| self.note_uniform_parts(part, depth - 1));
            }
            _ => {}
        }
    }

    fn is_worth_skipping(&self, arm: BlockId) -> bool {
        let mut cost = 0;
        self.source.walk(arm, &mut |inst| {
            cost += match inst.op {
                Op::Construct | Op::Extract(_) => 0,
                Op::Unary(UnaryOp::Exp2 | UnaryOp::Log2 | UnaryOp::Sin | UnaryOp::Cos) => WORTH_SKIPPING,
                Op::Float(FloatOp::Div | FloatOp::Sqrt, _) => 6 * usize::from(self.source.ty(inst.results[0]).lanes),
                op if op == Op::Loop || op.effect() == Effect::Writes => WORTH_SKIPPING,
                _ => inst.results.first().map_or(1, |&result| self.source.ty(result).lanes.into()),
            }
        });
        cost * self.parts >= WORTH_SKIPPING
    }
}
