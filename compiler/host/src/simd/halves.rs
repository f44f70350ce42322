//! Sums pixels in lanes of 16 bits where the sum goes on to an operation that needs words, such as a division.

use super::Vectorizer;
use super::lanes::{Lanes, WORDS};
use super::narrow::Narrowing;
use rsc_ir::{BinaryOp, Conversion, Op, Value};

/// Fewer operations and loads than this do not pay for widening the result.
const LEAST_WORK: usize = 8;

/// Whether [`narrow`](super::narrow) stops at an operation.
pub(super) fn needs_words(op: Op) -> bool {
    use {BinaryOp::*, Conversion::*};
    matches!(op, Op::Compare(_) | Op::Convert(SignedToFloat | UnsignedToFloat) | Op::Binary(SDiv | UDiv))
}

impl Vectorizer<'_> {
    /// Replaces components by the same values, if they are quicker to compute two to a word.
    pub(super) fn compute_in_halves(&mut self, components: &mut [Lanes]) {
        match components {
            [Lanes::Varying(parts)] => {
                for pair in parts.chunks_exact_mut(2) {
                    (pair[0], pair[1]) = self.in_halves([pair[0], pair[1]], true).into();
                }
            }
            [Lanes::Varying(r), Lanes::Varying(g), Lanes::Varying(b), Lanes::Varying(a)] => {
                for (even, odd) in r.iter_mut().zip(b).chain(g.iter_mut().zip(a)) {
                    (*even, *odd) = self.in_halves([*even, *odd], false).into();
                }
            }
            _ => {}
        }
    }

    fn in_halves(&mut self, words: [Value; 2], in_sequence: bool) -> [Value; 2] {
        let is_computed = matches!(self.b.function().op_of(words[0]), Some((Op::Binary(_), _)));
        if !is_computed || self.b.ty(words[0]) != WORDS {
            return words;
        }
        let narrowing = &mut Narrowing { in_sequence, ..Narrowing::default() };
        let signed = !words.iter().all(|&word| self.b.bounds(word).int().non_negative());
        let Some(halves) = self.exact(narrowing, &words, signed).filter(|_| narrowing.done.len() >= LEAST_WORK) else {
            return words;
        };
        [0, 1].map(|index| {
            // A signed half goes to the top of its word, and comes down with its sign.
            let word = self.shuffle(std::array::from_fn(|byte| {
                let half = if in_sequence { 4 * index + byte / 4 } else { byte / 4 * 2 + index };
                ((byte % 4 >= 2) == signed).then_some((halves, (2 * half + byte % 2) as u8))
            }));
            let word = if signed { self.b.binary_int(BinaryOp::AShr, word, 16) } else { word };
            let bounds = self.b.bounds(words[index]);
            self.b.assume(word, bounds);
            word
        })
    }
}
