//! Arrays that stay in memory. Each scalar of one becomes a *slot*, which holds a word for every cell of the group, so
//! an index that the cells share loads and stores whole registers.

use super::lanes::{Lanes, WORDS};
use super::{Result, Stop, Vectorizer, WIDTH};
use crate::clearing::before_first_use;
use rsc_ir::analysis::use_counts;
use rsc_ir::{BinaryOp, Comparison, Function, Inst, KnownRegion, Local, LocalId, Op, Scalar, Type, Value, Values};

/// They must stay in the frame, and in the first cache.
const MAX_BYTES: u32 = 16 << 10;
/// After the slots come as many that stray loads find zeros in, and as many that stray stores go to.
const SPARE_SLOTS: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Spread<'a> {
    first_use: Option<&'a Inst>,
    region: Value,
    /// The size of the source's scalars.
    unit: u32,
    slots: u32,
}

/// By local, the size of the scalars that every access to it takes.
fn units(source: &Function) -> Option<Vec<u32>> {
    let (mut units, mut uses) = (vec![None; source.locals.len()], use_counts(source));
    let irregular = source.find(Function::BODY, &mut |inst| {
        let Some(KnownRegion::Local(local)) = inst.args.first().map(|&region| source.region_of(region)) else {
            return false;
        };
        uses[inst.args[0].index()] -= 1;
        let unit = match inst.op {
            Op::Load => source.ty(inst.results[0]).scalar.bytes(),
            Op::Store => source.ty(inst.args[2]).scalar.bytes(),
            op => return !matches!(op, Op::Zero(_)),
        };
        let is_aligned = source.bounds(inst.args[1]).int().trailing_zeros() >= unit.ilog2();
        !is_aligned || unit > 4 || *units[local.index()].get_or_insert(unit) != unit
    });
    let escapes = &mut |inst: &Inst| matches!(inst.op, Op::Local(_)) && uses[inst.results[0].index()] > 0;
    irregular
        .or(source.find(Function::BODY, escapes))
        .is_none()
        .then(|| units.iter().map(|it| it.unwrap_or(1)).collect())
}

impl Vectorizer<'_> {
    fn slot_bytes(&self) -> u32 {
        4 * self.cells() as u32
    }

    pub(super) fn open_locals(&mut self) -> Result<()> {
        let units =
            units(self.source).ok_or(Stop::Refused("a local that is used through pointers or as several types"))?;
        let mut room = MAX_BYTES;
        for (local, unit) in self.source.locals.iter().zip(units) {
            let slots = local.bytes / unit;
            let bytes = (slots + 2 * SPARE_SLOTS).saturating_mul(self.slot_bytes());
            room = room.checked_sub(bytes).filter(|_| slots > 0).ok_or(Stop::Refused("a large array"))?;
            let spread = self.b.add_local(Local { bytes, ..Local::default() });
            let (region, first_use) =
                (self.b.emit(Op::Local(spread), &[], Type::I32), before_first_use(self.source, spread));
            self.locals.push(Spread { region, unit, slots, first_use });
        }
        Ok(())
    }

    pub(super) fn clear_locals_before(&mut self, inst: &Inst) {
        for index in 0..self.locals.len() {
            let Spread { slots, first_use, .. } = self.locals[index];
            if first_use.is_some_and(|first| std::ptr::eq(first, inst)) {
                let (pointer, used) = (self.b.local_pointer(LocalId(index as u32)), slots * self.slot_bytes());
                self.b.clear(pointer, used);
            }
        }
    }

    /// The offset of the slot that an access starts at, or if it strays, of the slot so many past the last.
    fn slot_offset(&mut self, local: LocalId, offset: Value, ty: Type, stray: u32) -> Lanes {
        let Spread { unit, slots, .. } = self.locals[local.index()];
        let offset = self.lanes(offset);
        let [shift, end, stray, slot_bytes] =
            [unit.ilog2(), (slots + 1).saturating_sub(ty.lanes.into()), slots + stray, self.slot_bytes()]
                .map(|number| Lanes::Uniform(self.b.u32(number)));
        let slot = self.binary(BinaryOp::LShr, &offset, &shift);
        let fits = self.apply(Op::Compare(Comparison::ULt), &[&slot, &end], Scalar::Bool);
        // The minimum lets the bounds prove the access.
        let slot = self.binary(BinaryOp::UMin, &slot, &end);
        let slot = self.apply(Op::Select, &[&fits, &slot, &stray], Scalar::I32);
        self.binary(BinaryOp::Mul, &slot, &slot_bytes)
    }

    /// Where a component of a cell lies, given the offset of the first one's slot.
    fn place(&mut self, local: LocalId, slot: &Lanes, component: usize, cell: usize) -> Value {
        let offset = self.of_cell(slot, cell);
        let offset = self.b.add_i32(offset, (component * self.slot_bytes() as usize + 4 * cell) as i32);
        self.b.pointer(self.locals[local.index()].region, offset)
    }

    pub(super) fn load_local(&mut self, local: LocalId, offset: Value, ty: Type) -> Vec<Lanes> {
        let (slot, parts) = (self.slot_offset(local, offset, ty, 0), self.parts);
        let mut part = |component, part: usize| {
            let together = matches!(slot, Lanes::Uniform(_));
            let load = |cell| {
                let place = self.place(local, &slot, component, part * WIDTH + cell);
                self.b.load(place, if together { WORDS } else { Type::I32 })
            };
            let loaded: Values = (0..if together { 1 } else { WIDTH }).map(load).collect();
            let word = self.b.construct(&loaded);
            self.word_as(word, ty.scalar)
        };
        (0..ty.lanes.into()).map(|it| Lanes::Varying((0..parts).map(|index| part(it, index)).collect())).collect()
    }

    pub(super) fn store_local(&mut self, local: LocalId, offset: Value, ty: Type, components: &[Lanes]) {
        let slot = self.slot_offset(local, offset, ty, SPARE_SLOTS);
        for (component, lanes) in components.iter().enumerate() {
            let words = self.words(lanes);
            self.store_words(local, &slot, component, &words);
        }
    }

    fn store_words(&mut self, local: LocalId, slot: &Lanes, component: usize, words: &[Value]) {
        let (mask, together) = (self.flow.mask.clone(), matches!(slot, Lanes::Uniform(_)));
        for cell in (0..self.cells()).step_by(if together { WIDTH } else { 1 }) {
            let place = self.place(local, slot, component, cell);
            let [new, is_running] = [words, &mask].map(|parts| {
                if together { parts[cell / WIDTH] } else { self.of_cell(&Lanes::Varying(parts.into()), cell) }
            });
            let old = self.b.load(place, self.b.ty(new));
            let word = self.b.select(is_running, new, old);
            self.b.store(place, word);
        }
    }

    pub(super) fn clear_local(&mut self, inst: &Inst, bytes: u32) -> Result<()> {
        let refusal = Stop::Refused("a large struct or array");
        let (KnownRegion::Local(local), Some(start)) =
            (self.source.region_of(inst.args[0]), self.source.constant_bits(inst.args[1]))
        else {
            return Err(refusal);
        };
        let (Spread { unit, slots, .. }, start) = (self.locals[local.index()], start as u32);
        if !(start | bytes).is_multiple_of(unit) || start / unit + bytes / unit > slots {
            return Err(refusal);
        }
        let first = Lanes::Uniform(self.b.u32(start / unit * self.slot_bytes()));
        if self.is_constant(&self.flow.mask, true) {
            let place = self.place(local, &first, 0, 0);
            self.b.clear(place, bytes / unit * self.slot_bytes());
        } else {
            let zeros = Values::from_elem(self.b.zero(WORDS), self.parts);
            (0..bytes / unit).for_each(|slot| self.store_words(local, &first, slot as usize, &zeros));
        }
        Ok(())
    }
}
