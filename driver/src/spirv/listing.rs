//! A module as a flat list of instructions that is indexed by ID.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirv::{Decoration, MAGIC_NUMBER, Op};

use crate::types::{Error, Result};

pub(crate) const HEADER_WORDS: usize = 5;
/// SPIR-V's universal limit on the bound of IDs.
const MOST_IDS: u32 = 0x40_0000;

pub(super) struct Instruction {
    pub op: Op,
    pub result: Option<u32>,
    words: Range<usize>,
}

pub(super) struct Listing {
    words: Vec<u32>,
    pub instructions: Vec<Instruction>,
    /// The instruction that defines each ID.
    pub definitions: FxHashMap<u32, usize>,
    /// The names and decorations of each ID.
    pub annotations: FxHashMap<u32, Vec<usize>>,
}

pub(super) fn invalid<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::InvalidModule(cause.into()))
}

impl Listing {
    /// Indexes a module, given the operation and the result of each instruction that [`frame`] found.
    pub fn new(words: &[u32], framed: impl Iterator<Item = (Range<usize>, (Op, Option<u32>))>) -> Result<Self> {
        let mut code = Self {
            words: words.to_vec(),
            instructions: framed.map(|(words, (op, result))| Instruction { op, result, words }).collect(),
            definitions: FxHashMap::default(),
            annotations: FxHashMap::default(),
        };
        code.index()?;
        Ok(code)
    }

    /// Indexes a module that is known to be valid. Only what reflection looks up has a result.
    pub fn trusted(words: &[u32]) -> Result<Self> {
        let results = instructions(words).map(|(op, operands)| match op {
            _ if op.is_type() => (op, Some(operands[0])),
            _ if op.is_constant() || matches!(op, Op::Variable | Op::Function) => (op, Some(operands[1])),
            _ => (op, None),
        });
        Self::new(words, frame(words)?.into_iter().zip(results))
    }

    fn index(&mut self) -> Result<()> {
        let bound = self.header()[3];
        let mut in_function = false;
        for (position, instruction) in self.instructions.iter().enumerate() {
            if let Some(id) = instruction.result
                && (id == 0 || id >= bound || self.definitions.insert(id, position).is_some())
            {
                return invalid(format!("ID {id} is out of range or defined twice"));
            }
            match instruction.op {
                Op::Function | Op::FunctionEnd if in_function == (instruction.op == Op::Function) => {
                    return invalid("its functions are not properly closed");
                }
                Op::Function | Op::FunctionEnd => in_function = !in_function,
                Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => {
                    return invalid("it has decoration groups; `spirv-opt --flatten-decorations` removes them");
                }
                _ if instruction.is_annotation() => {
                    self.annotations.entry(self.words[instruction.words.start + 1]).or_default().push(position)
                }
                _ => {}
            }
        }
        if in_function || !self.instructions.iter().any(|instruction| instruction.op == Op::MemoryModel) {
            return invalid("it is cut short");
        }
        Ok(())
    }

    pub fn header(&self) -> &[u32] {
        &self.words[..HEADER_WORDS]
    }

    /// An instruction's words, its opcode first. The operands that the grammar requires are all there.
    pub fn words(&self, instruction: &Instruction) -> &[u32] {
        &self.words[instruction.words.clone()]
    }

    /// The definition of an ID that some instruction mentions or defines.
    pub fn definition(&self, id: u32) -> &Instruction {
        &self.instructions[self.definitions[&id]]
    }

    /// The IDs that make up a structure, an array or a composite constant.
    pub fn parts(&self, id: u32) -> &[u32] {
        let definition = self.definition(id);
        match definition.op {
            Op::TypeStruct | Op::TypeArray => &self.words(definition)[2..],
            Op::ConstantComposite | Op::SpecConstantComposite => &self.words(definition)[3..],
            _ => &[],
        }
    }

    pub fn annotations(&self, id: u32) -> impl Iterator<Item = &Instruction> {
        self.annotations.get(&id).into_iter().flatten().map(|&position| &self.instructions[position])
    }

    /// A decoration's first argument, or zero if it takes none.
    pub fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.argument(id, Op::Decorate, &[decoration as u32])
    }

    pub fn member_decoration(&self, id: u32, member: usize, decoration: Decoration) -> Option<u32> {
        self.argument(id, Op::MemberDecorate, &[member as u32, decoration as u32])
    }

    fn argument(&self, id: u32, op: Op, prefix: &[u32]) -> Option<u32> {
        let mut candidates = self.annotations(id).filter(|annotation| annotation.op == op);
        let arguments = candidates.find_map(|annotation| self.words(annotation)[2..].strip_prefix(prefix))?;
        Some(arguments.first().copied().unwrap_or(0))
    }

    pub fn name(&self, id: u32) -> Option<String> {
        let name = self.annotations(id).find(|annotation| annotation.op == Op::Name)?;
        Some(string(&self.words(name)[2..])).filter(|name| !name.is_empty())
    }
}

impl Instruction {
    /// Whether it only describes its first ID.
    pub fn is_annotation(&self) -> bool {
        matches!(self.op, Op::Name | Op::MemberName) || self.op.is_annotation()
    }
}

/// Finds the instructions' bounds, and refuses what rspirv would panic on.
pub(super) fn frame(words: &[u32]) -> Result<Vec<Range<usize>>> {
    if words.first() != Some(&MAGIC_NUMBER) {
        return invalid("it does not start with SPIR-V's magic number");
    }
    if words.len() < HEADER_WORDS || words[3] > MOST_IDS {
        return invalid("its header is cut short or damaged");
    }
    let mut ranges = Vec::new();
    let mut start = HEADER_WORDS;
    while start < words.len() {
        let end = start + (words[start] >> 16) as usize;
        if end == start || end > words.len() {
            return invalid(format!("it is cut short or damaged at word {start}"));
        }
        if let [first, _, _, inner, ..] = words[start..end]
            && first & 0xffff == Op::SpecConstantOp as u32
            && Op::from_u32(inner).is_some_and(|op| op.is_constant() || op == Op::Switch)
        {
            return invalid(format!("the OpSpecConstantOp at word {start} has an operation that is not allowed"));
        }
        ranges.push(start..end);
        start = end;
    }
    Ok(ranges)
}

/// Reads the literal string that `words` start with.
pub(super) fn string(words: &[u32]) -> String {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Encodes an instruction.
pub(crate) fn instruction(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// The opcodes and operands of a module that is known to be well formed.
pub(crate) fn instructions(module: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let words = rest.split_off(..(*rest.first()? >> 16) as usize)?;
        Some((Op::from_u32(words[0] & 0xffff)?, &words[1..]))
    })
}
