//! The part of a module that one entry point needs.

use spirv::{BuiltIn, Capability, Decoration, Op};

use super::listing::{Instruction, Listing, instruction, string, string_words};

pub(crate) struct Slice {
    /// The position of the `OpEntryPoint`.
    pub(super) entry: usize,
    /// The positions of the instructions that stay, in order, but for capabilities and extensions.
    pub(super) kept: Vec<usize>,
    pub capabilities: Vec<Capability>,
    pub(super) extensions: Vec<String>,
}

impl Slice {
    /// All of a module that has one entry point.
    pub(super) fn whole(code: &Listing, entry: usize) -> Self {
        let declared = |op| code.instructions.iter().filter(move |it| it.op == op).map(|it| &code.words(it)[1..]);
        let is_kept = |&position: &usize| !matches!(code.instructions[position].op, Op::Capability | Op::Extension);
        Self {
            entry,
            kept: (0..code.instructions.len()).filter(is_kept).collect(),
            capabilities: declared(Op::Capability).filter_map(|words| Capability::from_u32(words[0])).collect(),
            extensions: declared(Op::Extension).map(string).collect(),
        }
    }

    pub(super) fn instructions<'a>(&'a self, code: &'a Listing) -> impl Iterator<Item = &'a Instruction> {
        self.kept.iter().map(|&position| &code.instructions[position])
    }

    /// Writes the slice as a module whose entry point has this name.
    pub(super) fn write(&self, code: &Listing, name: &str) -> Vec<u32> {
        let mut words = code.header().to_vec();
        words
            .extend(self.capabilities.iter().flat_map(|&capability| instruction(Op::Capability, &[capability as u32])));
        words.extend(self.extensions.iter().flat_map(|name| instruction(Op::Extension, &string_words(name))));
        for &position in &self.kept {
            let kept = &code.instructions[position];
            if position == self.entry {
                let is_kept =
                    |id: &&u32| code.definitions.get(id).is_some_and(|it| self.kept.binary_search(it).is_ok());
                let (start, rest) = code.words(kept)[1..].split_at(2);
                // The last byte of a string's last word is zero, and that of no word before it.
                let interface = rest.iter().skip_while(|&word| word >> 24 != 0).skip(1);
                let mut operands = [start, &string_words(name)].concat();
                operands.extend(interface.filter(is_kept));
                words.extend(instruction(Op::EntryPoint, &operands));
            } else {
                words.extend(code.words(kept));
            }
        }
        words
    }
}

pub(super) fn is_workgroup_size(code: &Listing, instruction: &Instruction) -> bool {
    instruction.op == Op::Decorate
        && code.words(instruction)[2..] == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]
}
