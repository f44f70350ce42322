//! A module as a flat list of instructions whose grammar has been checked, indexed by ID.

use std::ops::Range;

use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Capability, Decoration, MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::types::{Error, Result};

pub(crate) const HEADER_WORDS: usize = 5;
/// SPIR-V's universal limit on the bound of IDs.
const MOST_IDS: u32 = 0x40_0000;

pub(super) struct Instruction {
    pub op: Op,
    pub result: Option<u32>,
    /// The IDs that it mentions, its type first.
    pub ids: SmallVec<[u32; 4]>,
    /// The capabilities that the grammar ties to it and its operands. Any one may be enough.
    pub capabilities: Vec<Capability>,
    /// Likewise, the extensions.
    pub extensions: Vec<&'static str>,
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
    pub fn parse(words: &[u32]) -> Result<Self> {
        let ranges = frame(words)?;
        let mut reader = Reader { ranges: ranges.into_iter(), instructions: Vec::new() };
        rspirv::binary::parse_words(words, &mut reader).or_else(|cause| invalid(cause.to_string()))?;
        let mut code = Self {
            words: words.to_vec(),
            instructions: reader.instructions,
            definitions: FxHashMap::default(),
            annotations: FxHashMap::default(),
        };
        code.index()?;
        Ok(code)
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
                    self.annotations.entry(instruction.ids[0]).or_default().push(position)
                }
                _ => {}
            }
        }
        if in_function || !self.instructions.iter().any(|instruction| instruction.op == Op::MemoryModel) {
            return invalid("it is cut short");
        }
        let mut mentioned = self.instructions.iter().flat_map(|instruction| &instruction.ids);
        match mentioned.find(|id| !self.definitions.contains_key(id)) {
            Some(id) => invalid(format!("ID {id} is used but never defined")),
            None => Ok(()),
        }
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
fn frame(words: &[u32]) -> Result<Vec<Range<usize>>> {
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

struct Reader {
    ranges: std::vec::IntoIter<Range<usize>>,
    instructions: Vec<Instruction>,
}

impl Consumer for Reader {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, parsed: dr::Instruction) -> ParseAction {
        let Some(words) = self.ranges.next() else { return ParseAction::Stop };
        let (class, operands) = (parsed.class, &parsed.operands);
        let capabilities = operands.iter().flat_map(Operand::required_capabilities);
        let extensions = operands.iter().flat_map(Operand::required_extensions);
        self.instructions.push(Instruction {
            op: class.opcode,
            result: parsed.result_id,
            ids: parsed.result_type.into_iter().chain(operands.iter().filter_map(Operand::id_ref_any)).collect(),
            capabilities: capabilities.chain(class.capabilities.iter().copied()).collect(),
            extensions: extensions.chain(class.extensions.iter().copied()).collect(),
            words,
        });
        ParseAction::Continue
    }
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
