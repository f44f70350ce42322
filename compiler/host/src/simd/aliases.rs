//! Keeps cells that read what their neighbours write from running side by side.
//!
//! RenderScript promises no order among cells, but a phone runs a row from left to right, and some scripts lean on that:
//! a filter in place, a running sum. Those stay with the code for single cells.

use super::lanes::{Lanes, Steps};
use super::{Kernel, Result, Stop, Vectorizer};
use rsc_ir::{Comparison, Function, Inst, Op, Value};

const OVERLAP: Stop = Stop::Refused("cells that may touch what others write");

/// An access to a global or an allocation.
pub(super) struct Touch {
    region: Value,
    offset: Lanes,
    /// The offset in the row's first group, and what each group adds. Branches that compute one offset apart agree in this.
    motion: Option<(Value, i64)>,
    bytes: u32,
    writes: bool,
    /// What a store writes, if that is the same throughout the row, so that the order of cells cannot show.
    fill: Option<Vec<Lanes>>,
    /// Whether it keeps within the cell of an input or the output.
    is_own: bool,
}

/// The input or the output whose own cell holds so many bytes at a region and an offset, and where in it they start.
pub(super) fn own_cell(kernel: Kernel<'_>, region: Value, offset: Value, bytes: u32) -> Option<(usize, u32)> {
    let function: &Function = kernel.function;
    let (Op::Extract(1), &[pointer]) = function.op_of(region)? else { return None };
    let index = function.params()[3..].iter().position(|&param| param == pointer)?;
    let (base, start) = function.base_and_offset(offset);
    let fits = start >= 0 && start + i64::from(bytes) <= i64::from(*kernel.cell_bytes.get(index)?);
    (fits && function.op_of(base) == Some((Op::Extract(0), &[pointer]))).then_some((index, start as u32))
}

impl Touch {
    pub fn is_own(&self) -> bool {
        self.is_own
    }
}

impl Vectorizer<'_> {
    pub(super) fn note_touch(&mut self, inst: &Inst, region: Value, offset: Lanes) -> Result<()> {
        let bytes = self.source.access_bytes(inst);
        let is_own = own_cell(self.kernel, inst.args[0], inst.args[1], bytes).is_some();
        let motion = match offset {
            Lanes::Stepped(base, _) if !self.is_in_inner_loop() => self.first_in_row(base),
            _ => None,
        };
        let writes = inst.op == Op::Store;
        let is_fixed = |this: &Self, lanes: &Lanes| matches!(*lanes, Lanes::Uniform(it) if this.is_fixed_for_row(it));
        let fill = writes.then(|| self.components(&inst.args[2..])).filter(|it| it.iter().all(|it| is_fixed(self, it)));
        if writes && !is_own && fill.is_none() && !self.require_rounds_apart(&offset, bytes) {
            return Err(OVERLAP);
        }
        self.touches.push(Touch { region, offset, motion, bytes, writes, fill, is_own });
        Ok(())
    }

    /// Gives up on the group if loops carry a cell's store on to where its neighbour's was. Says whether it could.
    fn require_rounds_apart(&mut self, offset: &Lanes, bytes: u32) -> bool {
        let &Lanes::Stepped(base, steps @ Steps { each, scale: None }) = offset else { return true };
        let ([least, most], gap) = (steps.reach(), i64::from(each[1]).abs());
        self.require_travel_within(base, most - least + gap, (gap - i64::from(bytes)).max(0))
    }

    /// With `is_output_late`, a cell would miss its own stores if it read them under another name.
    pub(super) fn require_no_aliases(&mut self, is_output_late: bool) -> Result<()> {
        let touches = std::mem::take(&mut self.touches);
        let mut pairs = Vec::new();
        for write in touches.iter().filter(|it| it.writes) {
            for other in touches.iter().filter(|&other| !std::ptr::eq(other, write)) {
                let is_named_alike = other.region == write.region;
                if write.is_own && other.is_own && (is_named_alike || !is_output_late) {
                    continue;
                }
                if !is_named_alike {
                    pairs.push([write.region, other.region]);
                    continue;
                }
                let fills_alike = write.fill.is_some() && write.fill == other.fill;
                if !(fills_alike || self.keep_apart(write, other) || other.writes && self.interleave(write, other)) {
                    return Err(OVERLAP);
                }
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        for [written, other] in pairs {
            let differ = self.b.compare(Comparison::Ne, written, other);
            if !(self.is_fixed_for_row(differ) && self.require(differ)) {
                return Err(Stop::Refused("an allocation that is chosen as it runs, beside a store"));
            }
        }
        Ok(())
    }

    /// Whether two accesses to one region never meet but within one cell of the group.
    fn keep_apart(&self, a: &Touch, b: &Touch) -> bool {
        let (&Lanes::Stepped(a_base, steps), &Lanes::Stepped(b_base, others)) = (&a.offset, &b.offset) else {
            return false;
        };
        let bases = match (a.motion, b.motion) {
            (Some((a_first, rate)), Some((b_first, other))) if rate == other && rate != 0 => [a_first, b_first],
            _ => [a_base, b_base],
        };
        let [(a_root, a_start), (b_root, b_start)] = bases.map(|it| self.b.function().base_and_offset(it));
        let width = (a_start + i64::from(a.bytes)).max(b_start + i64::from(b.bytes)) - a_start.min(b_start);
        let ascends = steps.each[..self.cells()].windows(2).all(|it| i64::from(it[1]) - i64::from(it[0]) >= width);
        a_root == b_root && steps == others && steps.scale.is_none() && ascends
    }

    /// Whether two stores are of the kind that fills several rows or planes, and so do not race unless by mistake.
    fn interleave(&self, a: &Touch, b: &Touch) -> bool {
        let (&Lanes::Stepped(a_base, steps), &Lanes::Stepped(b_base, others)) = (&a.offset, &b.offset) else {
            return false;
        };
        let [a_root, b_root] = [a_base, b_base].map(|it| self.b.function().base_and_offset(it).0);
        steps == others && (a_root != b_root || steps.scale.is_some())
    }
}
