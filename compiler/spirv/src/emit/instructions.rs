//! Instructions as the words that a module holds.

use spirv::Op;

/// A run of instructions.
#[derive(Default)]
pub(super) struct Instructions {
    pub words: Vec<u32>,
    /// The words of the longest one, which may be more than its count can say.
    pub longest: usize,
}

impl Instructions {
    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.push_with(op, operands, &[]);
    }

    /// Appends an instruction whose operands come in two parts.
    pub fn push_with(&mut self, op: Op, first: &[u32], rest: &[u32]) {
        let count = 1 + first.len() + rest.len();
        self.longest = self.longest.max(count);
        self.words.push((count as u32) << 16 | op as u32);
        self.words.extend(first);
        self.words.extend(rest);
    }
}

/// A literal string, with the zeros that end it.
pub(super) fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
