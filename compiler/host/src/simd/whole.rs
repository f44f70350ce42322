//! Keeps a cell's vector whole, in a register of its own, where a kernel treats its lanes alike.
//!
//! That spares turning rows into columns at each load and back at each store, and neighbouring cells share what is
//! computed from the same pixel. Scalars, such as coordinates, still lie across cells. A register has four lanes even
//! for a vector of three, and the last then holds anything.

use super::lanes::{Lanes, WORDS, across};
use super::memory::REGISTER_BYTES;
use super::shuffle::Picks;
use super::{Vectorizer, WIDTH};
use rsc_ir::{Op, Scalar, Type, Value, Values};

/// Whether a vector of this type can be kept whole.
pub(super) fn fits_register(ty: Type) -> bool {
    ty.lanes > 2 && matches!(ty.scalar, Scalar::Bool | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::F32)
}

/// The components of a vector that has these registers.
pub(super) fn components_of(cells: &Values, count: usize) -> Vec<Lanes> {
    (0..count as u8).map(|lane| Lanes::Whole(cells.clone(), lane)).collect()
}

/// The registers that the first components lie in, in order, and how many do.
pub(super) fn leading_vector(components: &[Lanes]) -> Option<(&Values, usize)> {
    let Lanes::Whole(cells, 0) = components.first()? else { return None };
    let is_in_place =
        |&(lane, component): &(u8, &Lanes)| matches!(component, Lanes::Whole(of, at) if (of, *at) == (cells, lane));
    Some((cells, (0..).zip(components).take_while(is_in_place).count()))
}

pub(super) fn any_whole(components: &[Lanes]) -> bool {
    components.iter().any(|component| matches!(component, Lanes::Whole(..)))
}

impl Vectorizer<'_> {
    /// A register for each cell. One component stands for all four.
    pub(super) fn whole(&mut self, components: &[Lanes]) -> Values {
        if let Some((cells, _)) = leading_vector(components).filter(|it| it.1 == components.len() && it.1 > 1) {
            return cells.clone();
        }
        let (scalar, cells) = (self.scalar_of(&components[0]), self.cells());
        let four: [_; WIDTH] = std::array::from_fn(|lane| &components[lane % components.len()]);
        let is_uniform = components.iter().all(|component| matches!(component, Lanes::Uniform(_)));
        let register = |cell| {
            if is_uniform || scalar == Scalar::Bool {
                let scalars = four.map(|component| self.of_cell(component, cell));
                return self.b.construct(&scalars);
            }
            let places = four.map(|component| self.place_of(component, cell));
            self.collect(places, scalar)
        };
        (0..cells).map(register).collect()
    }

    /// One lane of four cells' registers.
    pub(super) fn column(&mut self, cells: &[Value], lane: u8) -> Value {
        let scalar = self.b.ty(cells[0]).scalar;
        if scalar == Scalar::Bool {
            let scalars: Values = cells.iter().map(|&cell| self.b.extract(cell, lane)).collect();
            return self.b.construct(&scalars);
        }
        let places = std::array::from_fn(|cell| (self.as_words(cells[cell]), 4 * lane));
        self.collect(places, scalar)
    }

    /// The register of words that holds one cell's component, and its first byte there.
    fn place_of(&mut self, component: &Lanes, cell: usize) -> (Value, u8) {
        match component {
            Lanes::Whole(cells, lane) => (self.as_words(cells[cell]), 4 * lane),
            _ => (self.words(component)[cell / WIDTH], (cell % WIDTH * 4) as u8),
        }
    }

    /// A vector of the scalars that start at these places.
    fn collect(&mut self, places: [(Value, u8); WIDTH], scalar: Scalar) -> Value {
        let words = self.shuffle(std::array::from_fn(|byte| {
            let (register, first) = places[byte / 4];
            (byte % 4 < scalar.bytes() as usize).then_some((register, first + byte as u8 % 4))
        }));
        self.word_as(words, scalar)
    }

    /// An operation on vectors, for every cell. An operand of one component is a condition.
    pub(super) fn apply_whole(&mut self, op: Op, args: &[&[Lanes]], result: Type) -> Vec<Lanes> {
        let mut registers = |&arg: &&[Lanes]| match *arg {
            [Lanes::Uniform(condition)] => Values::from_elem(condition, self.cells()),
            _ => self.whole(arg),
        };
        let args: Vec<_> = args.iter().map(&mut registers).collect();
        let of_cell =
            |cell| self.b.emit(op, &args.iter().map(|arg| arg[cell]).collect::<Values>(), across(result.scalar));
        components_of(&(0..args[0].len()).map(of_cell).collect(), result.lanes.into())
    }

    /// Reads a vector from so many bytes at each address, or gives zeros for a cell that is not `within` its region
    /// if it is too late to give up.
    pub(super) fn load_whole(&mut self, addresses: &[Value], bytes: usize, within: Values, ty: Type) -> Vec<Lanes> {
        let mut registers: Values = addresses.iter().map(|&address| self.read(address, 0, bytes, WORDS)).collect();
        if !self.require_of_running(&within) {
            let (masks, zero) = (self.whole(&[Lanes::Varying(within)]), self.b.zero(WORDS));
            registers
                .iter_mut()
                .zip(masks)
                .for_each(|(register, mask)| *register = self.b.select(mask, *register, zero));
        }
        let size = ty.scalar.bytes() as u8;
        let vector = |register| self.collect([0, 1, 2, 3].map(|lane| (register, lane * size)), ty.scalar);
        components_of(&registers.into_iter().map(vector).collect(), ty.lanes.into())
    }

    /// The inverse of [`whole_run`](Self::whole_run).
    pub(super) fn cells_of_run(&mut self, registers: &[Value], scalar: Scalar) -> Values {
        let size = scalar.bytes() as usize;
        let of_cell = |start: usize| {
            let place = |lane| (registers[start / REGISTER_BYTES], (start % REGISTER_BYTES + lane * size) as u8);
            self.collect(std::array::from_fn(place), scalar)
        };
        (0..registers.len() * REGISTER_BYTES).step_by(4 * size).map(of_cell).collect()
    }

    /// The registers that hold the cells' vectors of four one after another, as memory does.
    pub(super) fn whole_run(&mut self, components: &[Lanes]) -> Values {
        let size = self.scalar_of(&components[0]).bytes() as usize;
        if size > 1 || leading_vector(components).is_some_and(|it| it.1 == components.len()) {
            let words: Values = self.whole(components).into_iter().map(|cell| self.as_words(cell)).collect();
            let registers = words.chunks(4 / size).map(|words| match *words {
                [word] => Some(word),
                [first, second] => Some(self.narrow_pair([first, second])),
                _ => self.narrow_run(words),
            });
            if let Some(registers) = registers.collect() {
                return registers;
            }
        }
        let length = 4 * self.cells();
        let register = |start: usize| {
            // A lane that went its own way, as alpha often does, joins the others once they are packed.
            let [whole, others] = [true, false].map(|wanted| -> Picks {
                std::array::from_fn(|byte| {
                    let (cell, component) = ((start + byte) / 4, &components[byte % 4 % components.len()]);
                    (matches!(component, Lanes::Whole(..)) == wanted).then(|| self.place_of(component, cell))
                })
            });
            let whole = self.pack_bytes(whole);
            let others = self.shuffle(others);
            self.b.or(whole, others)
        };
        (0..length).step_by(REGISTER_BYTES).map(register).collect()
    }
}
