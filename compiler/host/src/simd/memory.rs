//! Loads and stores of globals and allocations.
//!
//! An access whose offsets are regular is required to lie in its region, for every cell and whatever the mask. Any
//! other is checked cell by cell, and does what it would in a single cell: outside, a load gives zero and a store nothing.

use super::aliases::Touch;
use super::lanes::{Lanes, Steps, WORDS};
use super::shuffle::Picks;
use super::whole::{any_whole, components_of, fits_register};
use super::{Result, Stop, Vectorizer, WIDTH};
use rsc_ir::{BinaryOp, Comparison, HostOp, Inst, KnownRegion, Op, Scalar, Type, Value, Values};

pub(super) const REGISTER_BYTES: usize = 16;

/// A region's address and size, as `i64`s.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub address: Value,
    pub bytes: Value,
}

impl Vectorizer<'_> {
    /// Notes an access, and gives its region and offsets. A region that no single cell has touched yet looks empty.
    pub(super) fn locate(&mut self, inst: &Inst) -> Result<(Extent, Lanes)> {
        let (region, offset, writes) = (self.object(inst.args[0])?, self.lanes(inst.args[1]), inst.op == Op::Store);
        self.note_touch(inst, region, offset.clone())?;
        let op = Op::Host(if writes { HostOp::Writable } else { HostOp::Readable });
        let found = self.b.emit_many(op, &[region], &[Type::I64, Type::I32]);
        let bytes = match self.plain_global(region) {
            Some(global) if !(writes && global.constant) => self.b.int(Type::I64, global.ty.size().into()),
            _ => self.b.resize_int(found[1], Scalar::I64, false),
        };
        Ok((Extent { address: found[0], bytes }, offset))
    }

    /// The global that a region is, if it needs no fetching.
    fn plain_global(&self, region: Value) -> Option<&rsc_ir::Global> {
        let KnownRegion::Global(id) = self.b.function().region_of(region) else { return None };
        (self.kernel.shared.get(id.index()) == Some(&false)).then(|| &self.kernel.assumptions.module[id])
    }

    /// The address of an offset, if it can be required that the bytes in `reach` of it lie in the region.
    pub(super) fn address(&mut self, extent: Extent, offset: Value, reach: [i64; 2]) -> Option<Value> {
        let limits = [self.b.zero(Type::I64), extent.bytes];
        self.require_within(offset, reach, limits, Some(extent.address))
    }

    /// Each cell's address, if all can be required to have so many bytes.
    fn regular_addresses(&mut self, extent: Extent, offset: &Lanes, bytes: usize) -> Option<Vec<Value>> {
        match *offset {
            Lanes::Stepped(base, steps @ Steps { each, scale: None }) => {
                let [least, most] = steps.reach();
                let first = self.address(extent, base, [least, most + bytes as i64])?;
                Some(each[..self.cells()].iter().map(|&step| self.b.add_i32(first, step)).collect())
            }
            Lanes::Varying(_) | Lanes::Whole(..) => {
                let offsets = self.vectors(offset);
                self.column_addresses(extent, &offsets, bytes)
            }
            _ => {
                let offsets: Vec<_> = (0..self.cells()).map(|cell| self.of_cell(offset, cell)).collect();
                offsets.into_iter().map(|offset| self.address(extent, offset, [0, bytes as i64])).collect()
            }
        }
    }

    /// Each cell's address, which is in the region whatever its offset, and the mask of those that did not stray.
    fn addresses(&mut self, extent: Extent, offset: &Lanes, bytes: usize) -> Result<(Vec<Value>, Values)> {
        if let Some(addresses) = self.regular_addresses(extent, offset, bytes) {
            return Ok((addresses, self.mask_of(true)));
        }
        let last = self.b.add_i32(extent.bytes, -(bytes as i32));
        let zero = self.b.zero(Type::I64);
        let has_room = self.b.compare(Comparison::SLe, zero, last);
        if !self.require(has_room) {
            return Err(Stop::Refused("an allocation that is chosen after a store"));
        }
        let last = self.b.resize_int(last, Scalar::I32, false);
        let last = self.b.splat(last, WIDTH as u8);
        let (mut addresses, mut within) = (Vec::new(), Values::new());
        for offsets in self.vectors(offset) {
            let safe = self.b.binary(BinaryOp::UMin, offsets, last);
            within.push(self.b.compare(Comparison::Eq, safe, offsets));
            addresses.extend(self.add_offsets(extent.address, safe, 1));
        }
        Ok((addresses, within))
    }

    /// An address plus each of four scaled offsets. Taking them out of the register in pairs is quicker than one by one.
    pub(super) fn add_offsets(&mut self, address: Value, offsets: Value, scale: i64) -> Values {
        if let Some(addresses) = self.indexed_by_bytes(address, offsets, scale) {
            return addresses;
        }
        let mut addresses = Values::new();
        for half in 0..2 {
            let pair = self.b.emit(Op::Host(HostOp::Pair(half)), &[offsets], Type::I64);
            let low = self.b.resize_int(pair, Scalar::I32, false);
            let offsets = [self.b.resize_int(low, Scalar::I64, false), self.b.binary_int(BinaryOp::LShr, pair, 32)];
            let offsets = offsets.map(|offset| self.b.binary_int(BinaryOp::Mul, offset, scale));
            addresses.extend(offsets.map(|offset| self.b.add(address, offset)));
        }
        addresses
    }

    pub(super) fn read(&mut self, address: Value, displacement: i64, bytes: usize, ty: Type) -> Value {
        let address = self.b.binary_int(BinaryOp::Add, address, displacement);
        self.b.emit(Op::Host(HostOp::Read(bytes as u8)), &[address], ty)
    }

    pub(super) fn write(&mut self, address: Value, displacement: usize, bytes: usize, value: Value) {
        let address = self.b.add_i32(address, displacement as i32);
        self.b.emit_many(Op::Host(HostOp::Write(bytes as u8)), &[address, value], &[]);
    }

    /// A value, one component at a time.
    fn read_scalars(&mut self, address: Value, ty: Type) -> Values {
        let bytes = ty.scalar.bytes() as usize;
        (0..ty.lanes).map(|lane| self.read(address, i64::from(lane) * bytes as i64, bytes, ty.lane())).collect()
    }

    pub(super) fn load(&mut self, inst: &Inst) -> Result<Vec<Lanes>> {
        let ty = self.source.ty(inst.results[0]);
        if let KnownRegion::Local(local) = self.source.region_of(inst.args[0]) {
            return Ok(self.load_local(local, inst.args[1], ty));
        }
        if let (region, Lanes::Uniform(offset)) = (self.object(inst.args[0])?, self.lanes(inst.args[1]))
            && self.plain_global(region).is_some()
            && self.b.is_unchanging(region)
            && self.is_fixed_for_row(offset)
        {
            // The builder lifts this out of the row.
            let value = self.b.emit(Op::Load, &[region, offset], ty);
            return Ok(self.b.lanes(value).into_iter().map(Lanes::Uniform).collect());
        }
        let ((extent, offset), bytes) = (self.locate(inst)?, ty.bytes() as usize);
        match offset {
            Lanes::Uniform(offset) if let Some(address) = self.address(extent, offset, [0, bytes as i64]) => {
                return Ok(self.read_scalars(address, ty).into_iter().map(Lanes::Uniform).collect());
            }
            _ if self.keeps_whole && fits_register(ty) && ty.scalar != Scalar::Bool => {
                return self.load_vectors(extent, &offset, ty);
            }
            Lanes::Stepped(base, steps) if let Some(components) = self.load_run(extent, base, steps, ty) => {
                return Ok(components);
            }
            _ => {}
        }
        let (addresses, within) = self.addresses(extent, &offset, bytes)?;
        let zero = Lanes::Uniform(self.b.zero(ty.lane()));
        if matches!(bytes, 1 | 2 | 4) {
            // A byte goes into a register sooner than a word does.
            let bytes = if self.hints.only_low_byte[inst.results[0].index()] && ty.lanes == 1 { 1 } else { bytes };
            let mut words = Values::new();
            for (addresses, &within) in addresses.chunks(WIDTH).zip(&within) {
                let word = self.b.emit(Op::Host(HostOp::Gather(bytes as u8)), addresses, WORDS);
                self.b.assume(word, rsc_ir::Bounds::Int(fitting(bytes)));
                let zero = self.b.zero(WORDS);
                words.push(self.b.select(within, word, zero));
            }
            if ty.lanes == 1 {
                return Ok(vec![Lanes::Varying(words.into_iter().map(|word| self.word_as(word, ty.scalar)).collect())]);
            }
            return Ok(self.unpack(&words, |cell| 4 * cell, ty));
        }
        let components = if matches!(bytes, 8 | 16) && ty.scalar.bytes() <= 4 {
            let registers: Vec<_> = addresses.iter().map(|&address| self.read(address, 0, bytes, WORDS)).collect();
            self.unpack(&registers, |cell| REGISTER_BYTES * cell, ty)
        } else {
            self.cell_by_cell(|this, cell| {
                let scalars = this.read_scalars(addresses[cell], ty);
                this.b.construct(&scalars)
            })
        };
        Ok(self.blend(&within, components, Some(vec![zero; ty.lanes.into()])))
    }

    /// Loads vectors that are to stay whole.
    fn load_vectors(&mut self, extent: Extent, offset: &Lanes, ty: Type) -> Result<Vec<Lanes>> {
        let (bytes, is_own) = (ty.bytes() as usize, self.touches.last().is_some_and(Touch::is_own));
        if is_own
            && ty.lanes == 4
            && self.is_run(offset, bytes)
            && let Some(addresses) = self.regular_addresses(extent, offset, bytes)
        {
            let starts = addresses.into_iter().step_by(REGISTER_BYTES / bytes);
            let registers: Values = starts.map(|address| self.read(address, 0, REGISTER_BYTES, WORDS)).collect();
            return Ok(components_of(&self.cells_of_run(&registers, ty.scalar), 4));
        }
        // Each cell reads for itself, so that taps share what they make of a pixel. Cranelift would pass less than a
        // register through an integer one.
        let is_table =
            |this: &mut Self| this.vectors(offset).into_iter().any(|offsets| this.is_indexed_by_bytes(offsets));
        if !is_own
            && !matches!(offset, Lanes::Uniform(_))
            && !is_table(self)
            && let Some(addresses) = self.regular_addresses(extent, offset, REGISTER_BYTES)
        {
            let everyone = self.mask_of(true);
            return Ok(self.load_whole(&addresses, REGISTER_BYTES, everyone, ty));
        }
        let (addresses, within) = self.addresses(extent, offset, bytes)?;
        Ok(self.load_whole(&addresses, bytes, within, ty))
    }

    /// Reads whole registers, if the cells lie close together.
    fn load_run(&mut self, extent: Extent, base: Value, steps: Steps, ty: Type) -> Option<Vec<Lanes>> {
        let [mut least, most] = steps.reach();
        let length = (most - least) as usize + ty.bytes() as usize;
        let is_close = length <= self.cells() * REGISTER_BYTES.min(4 * ty.bytes() as usize);
        (steps.scale.is_none() && ty.scalar.bytes() <= 4 && is_close).then_some(())?;
        // Neighbouring taps share a register that has room for them.
        let (root, offset) = self.b.function().base_and_offset(base);
        let covers = |&&(address, other, start): &&(Value, Value, i64)| {
            (address, other) == (extent.address, root)
                && (0..=REGISTER_BYTES as i64 - length as i64).contains(&(offset + least - start))
        };
        match self.windows.iter().find(covers) {
            Some(&(.., start)) => least = start - offset,
            None => self.windows.push((extent.address, root, offset + least)),
        }
        // Cranelift would pass less than a register through an integer one.
        let end = least + length.next_multiple_of(REGISTER_BYTES) as i64;
        let address = self.address(extent, base, [least, end])?;
        let registers: Vec<_> =
            (least..end).step_by(REGISTER_BYTES).map(|at| self.read(address, at, REGISTER_BYTES, WORDS)).collect();
        Some(self.unpack(&registers, |cell| (i64::from(steps.each[cell]) - least) as usize, ty))
    }

    /// The components of values that start at these places in a run of registers.
    fn unpack(&mut self, registers: &[Value], start: impl Fn(usize) -> usize, ty: Type) -> Vec<Lanes> {
        let (size, parts) = (ty.scalar.bytes() as usize, self.parts);
        let picks = |part: usize, at: usize, size: usize| -> Picks {
            std::array::from_fn(|byte| {
                let place = start(part * WIDTH + byte / 4) + at + byte % 4;
                (byte % 4 < size).then(|| (registers[place / REGISTER_BYTES], (place % REGISTER_BYTES) as u8))
            })
        };
        let in_words = (0..self.cells()).all(|cell| start(cell).is_multiple_of(4));
        let mut field = |part, at: usize| {
            let direct = picks(part, at, size);
            let word = match self.shortcut(&direct) {
                Some(word) => word,
                None if in_words => {
                    // Components that share a word share the work of collecting it.
                    let word = self.shuffle(picks(part, at / 4 * 4, 4));
                    self.shuffle(std::array::from_fn(|byte| (byte % 4 < size).then_some((word, (byte + at % 4) as u8))))
                }
                None => self.shuffle(direct),
            };
            self.word_as(word, ty.scalar)
        };
        (0..usize::from(ty.lanes))
            .map(|it| Lanes::Varying((0..parts).map(|part| field(part, it * size)).collect()))
            .collect()
    }

    pub(super) fn store(&mut self, inst: &Inst) -> Result<()> {
        let (ty, components) = (self.source.ty(inst.args[2]), self.components(&inst.args[2..]));
        if let KnownRegion::Local(local) = self.source.region_of(inst.args[0]) {
            self.store_local(local, inst.args[1], ty, &components);
            return Ok(());
        }
        if self.copy_row(inst)? {
            return Ok(());
        }
        let ((extent, offset), bytes) = (self.locate(inst)?, ty.bytes() as usize);
        let (addresses, within) = self.addresses(extent, &offset, bytes)?;
        let mask = self.both(&self.flow.mask.clone(), &within);
        if !(self.is_run(&offset, bytes) && ty.scalar.bytes() <= 4 && self.is_constant(&within, true)) {
            self.scatter(&addresses, &mask, ty, &components);
            self.guards.has_stored = true;
            return Ok(());
        }
        let everyone = self.mask_of(true);
        let idle = self.without(&everyone, &mask);
        let some_idle = self.any(&idle);
        let some = |this: &mut Self| {
            this.scatter(&addresses, &mask, ty, &components);
            Values::new()
        };
        let all = |this: &mut Self| {
            this.store_run(addresses[0], ty, &components);
            Values::new()
        };
        rsc_ir::Builder::choose_for(self, |this| &mut this.b, some_idle, &[], some, all);
        self.guards.has_stored = true;
        Ok(())
    }

    /// Whether the cells' bytes follow one another.
    pub(super) fn is_run(&self, offset: &Lanes, bytes: usize) -> bool {
        matches!(offset, Lanes::Stepped(_, Steps { each, scale: None })
            if (0..self.cells()).all(|cell| each[cell] as usize == cell * bytes))
    }

    /// By word of a value whose size is a multiple of four, and by part.
    fn pack_words(&mut self, ty: Type, words: &[Values]) -> Vec<Values> {
        let (size, parts) = (ty.scalar.bytes() as usize, self.parts);
        let mut word = |fields: &[Values], part: usize| {
            let picks: Picks =
                std::array::from_fn(|byte| Some((fields[byte % 4 / size][part], (byte / 4 * 4 + byte % size) as u8)));
            match size {
                1 => (self.narrow_channels(std::array::from_fn(|channel| fields[channel][part])))
                    .unwrap_or_else(|| self.pack_bytes(picks)),
                _ => self.shortcut(&picks).unwrap_or_else(|| {
                    let high = self.b.binary_int(BinaryOp::Shl, fields[1][part], 16);
                    self.b.or(fields[0][part], high)
                }),
            }
        };
        words.chunks(4 / size).map(|fields| (0..parts).map(|part| word(fields, part)).collect()).collect()
    }

    fn store_run(&mut self, address: Value, ty: Type, components: &[Lanes]) {
        if ty.lanes == 4 && (any_whole(components) || self.keeps_whole && ty.bytes() == 16) {
            let registers = self.whole_run(components).into_iter().enumerate();
            return registers.for_each(|(index, it)| self.write(address, index * REGISTER_BYTES, REGISTER_BYTES, it));
        }
        let fields: Vec<_> = components.iter().map(|component| self.words(component)).collect();
        let (size, bytes) = (ty.scalar.bytes() as usize, ty.bytes() as usize);
        let length = bytes * self.cells();
        let picks = |fields: &[Values], size: usize, start: usize| -> Picks {
            std::array::from_fn(|byte| {
                let (cell, at) = ((start + byte) / bytes, (start + byte) % bytes);
                (start + byte < length).then(|| (fields[at / size][cell / WIDTH], (cell % WIDTH * 4 + at % size) as u8))
            })
        };
        let words = bytes.is_multiple_of(4).then(|| self.pack_words(ty, &fields));
        for start in (0..length).step_by(REGISTER_BYTES) {
            let direct = picks(&fields, size, start);
            let register = match &words {
                None if bytes == 1
                    && let Some(register) = self.narrow_run(&fields[0]) =>
                {
                    register
                }
                None if size == 2 && bytes == 2 && self.parts > 1 => {
                    self.narrow_pair([0, 1].map(|index| fields[0][start / REGISTER_BYTES * 2 + index]))
                }
                None if size == 1 => self.pack_bytes(direct),
                None => self.shuffle(direct),
                Some(words) if bytes == 4 => words[0][start / REGISTER_BYTES],
                Some(words) => self.shortcut(&direct).unwrap_or_else(|| self.shuffle(picks(words, 4, start))),
            };
            self.write(address, start, REGISTER_BYTES.min(length - start), register);
        }
    }

    /// Stores cell by cell, in order.
    fn scatter(&mut self, addresses: &[Value], mask: &[Value], ty: Type, components: &[Lanes]) {
        let (mut pieces, mut size) = (components.to_vec(), ty.scalar.bytes() as usize);
        let registers = (size == 4 && any_whole(components) && fits_register(ty)).then(|| self.whole(components));
        if size < 4 && ty.bytes().is_multiple_of(4) {
            let fields: Vec<_> = components.iter().map(|component| self.words(component)).collect();
            (pieces, size) = (self.pack_words(ty, &fields).into_iter().map(Lanes::Varying).collect(), 4);
        }
        for (cell, &address) in addresses.iter().enumerate() {
            let is_running = self.of_cell(&Lanes::Varying(mask.into()), cell);
            let store = |this: &mut Self| {
                if let Some(registers) = &registers {
                    let words = this.as_words(registers[cell]);
                    this.write(address, 0, ty.bytes() as usize, words);
                    return Values::new();
                }
                for (index, piece) in pieces.iter().enumerate() {
                    let value = this.of_cell(piece, cell);
                    this.write(address, index * size, size, value);
                }
                Values::new()
            };
            rsc_ir::Builder::choose_for(self, |this| &mut this.b, is_running, &[], store, |_| Values::new());
        }
    }
}

/// The bounds of a word that holds so many bytes.
fn fitting(bytes: usize) -> rsc_ir::IntBounds {
    rsc_ir::IntBounds::new(Scalar::I32, i128::MIN, i128::MAX, Scalar::int(bytes as u32).mask())
}
