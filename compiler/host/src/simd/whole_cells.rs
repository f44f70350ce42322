//! Computes a vector of four words that is about to be stored with a register for each cell, where its components are
//! computed alike. That spares turning rows into columns at each load and back at the store.
//!
//! Like [`narrow`](super::narrow), it works back from the store, and leaves what it has replaced for the sweep.

use super::lanes::{WORDS, across};
use super::{Vectorizer, WIDTH};
use rsc_ir::{Conversion, HostOp, Op, Scalar, Value, Values};
use rustc_hash::FxHashMap;

/// A vector for each of four components, or for each of four cells.
type Square = [Value; WIDTH];

impl Vectorizer<'_> {
    pub(super) fn whole_cells(&mut self, components: Square) -> Option<Square> {
        self.transposed(components, &mut FxHashMap::default())
    }

    fn transposed(&mut self, components: Square, done: &mut FxHashMap<Square, Option<Square>>) -> Option<Square> {
        if let Some(&cells) = done.get(&components) {
            return cells;
        }
        let ty = self.b.ty(components[0]);
        let is_plain = matches!(ty.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::F32);
        (is_plain && components.iter().all(|&it| self.b.ty(it) == across(ty.scalar))).then_some(())?;
        let cells = self.transposed_leaf(components).or_else(|| {
            let insts = components.map(|component| self.b.function().inst_of(component).cloned());
            let [Some(first), Some(b), Some(c), Some(d)] = insts else { return None };
            let is_by_lanes =
                matches!(first.op, Op::Unary(_) | Op::Binary(_) | Op::Float(..) | Op::Clamp | Op::Convert(_));
            (is_by_lanes && [&b, &c, &d].iter().all(|inst| inst.op == first.op)).then_some(())?;
            let operand = |index: usize| self.transposed([&first, &b, &c, &d].map(|inst| inst.args[index]), done);
            let operands: Vec<_> = (0..first.args.len()).map(operand).collect::<Option<_>>()?;
            Some(std::array::from_fn(|cell| {
                self.b.emit(first.op, &operands.iter().map(|operand| operand[cell]).collect::<Values>(), ty)
            }))
        });
        done.insert(components, cells);
        cells
    }

    /// Scalars that the cells share, or what was loaded.
    fn transposed_leaf(&mut self, components: Square) -> Option<Square> {
        let scalars: Option<Values> = components.iter().map(|&component| self.shared(component)).collect();
        if let Some(scalars) = scalars {
            return Some([self.b.construct(&scalars); WIDTH]);
        }
        let (function, scalar) = (self.b.function(), self.b.ty(components[0]).scalar);
        let words = components.map(|component| match function.op_of(component) {
            Some((Op::Convert(Conversion::Bitcast), &[word])) => word,
            _ => component,
        });
        let is_loaded = |&word: &Value| matches!(function.op_of(word), Some((Op::Host(HostOp::Shuffle), _)));
        words.iter().all(|word| is_loaded(word) && function.ty(*word) == WORDS).then_some(())?;
        let mut cells = components;
        for (cell, register) in (0..).zip(&mut cells) {
            let word =
                self.shortcut(&std::array::from_fn(|byte| Some((words[byte / 4], 4 * cell + byte as u8 % 4))))?;
            *register = self.word_as(word, scalar);
        }
        Some(cells)
    }
}
