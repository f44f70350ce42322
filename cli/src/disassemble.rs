//! SPIR-V as text that `spirv-as` reads back, with ids named as `spirv-dis` names them.

use rspirv::binary::Disassemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::grammar::GLSL_STD_450_INSTRUCTION_TABLE;
use rspirv::spirv::{Op, Word};
use std::collections::{HashMap, HashSet};

/// The column that opcodes start in.
const OPCODE_COLUMN: usize = 15;

/// The assembly text of a module that rsc wrote. Words that are no module give a comment that says why.
pub fn disassemble(words: &[u32]) -> String {
    let module = match dr::load_words(words) {
        Ok(module) => module,
        Err(error) => return format!("; not a SPIR-V module: {error}\n"),
    };
    let names = Names::of(&module);
    let header = module.header.iter().map(Disassemble::disassemble);
    header.chain(module.all_inst_iter().map(|instruction| names.line(instruction))).map(|line| line + "\n").collect()
}

/// Readable names for ids: from `OpName`, and for types and constants from what they are.
#[derive(Default)]
struct Names {
    names: HashMap<Word, String>,
    taken: HashSet<String>,
    /// For a name that is taken, the suffix to try next.
    suffixes: HashMap<String, u32>,
    float_types: HashSet<Word>,
}

impl Names {
    fn of(module: &dr::Module) -> Self {
        let mut names = Self::default();
        for instruction in &module.debug_names {
            if let [Operand::IdRef(id), Operand::LiteralString(name)] = &instruction.operands[..] {
                names.give(*id, name);
            }
        }
        for instruction in &module.types_global_values {
            let Some(id) = instruction.result_id else { continue };
            if instruction.class.opcode == Op::TypeFloat {
                names.float_types.insert(id);
            }
            if let Some(name) = names.describe(instruction) {
                names.give(id, &name);
            }
        }
        names
    }

    fn give(&mut self, id: Word, wanted: &str) {
        let mut base: String = wanted.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        // A number is the name of the id that it counts.
        if base.bytes().all(|byte| byte.is_ascii_digit()) {
            base.insert(0, '_');
        }
        let mut name = base.clone();
        while !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(base.clone()).or_default();
            name = format!("{base}_{suffix}");
            *suffix += 1;
        }
        self.names.insert(id, name);
    }

    fn name(&self, id: Word) -> String {
        self.names.get(&id).cloned().unwrap_or_else(|| id.to_string())
    }

    fn describe(&self, instruction: &Instruction) -> Option<String> {
        use Operand::{IdRef, LiteralBit32, StorageClass};
        Some(match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeInt, [LiteralBit32(32), LiteralBit32(0)]) => "uint".into(),
            (Op::TypeInt, [LiteralBit32(64), LiteralBit32(0)]) => "ulong".into(),
            (Op::TypeFloat, [LiteralBit32(32)]) => "float".into(),
            (Op::TypeFloat, [LiteralBit32(64)]) => "double".into(),
            (Op::TypeVector, &[IdRef(lane), LiteralBit32(count)]) => format!("v{count}{}", self.name(lane)),
            (Op::TypeArray, &[IdRef(of), IdRef(length)]) => format!("_arr_{}_{}", self.name(of), self.name(length)),
            (Op::TypeRuntimeArray, &[IdRef(of)]) => format!("_runtimearr_{}", self.name(of)),
            (Op::TypeStruct, _) => format!("_struct_{}", instruction.result_id?),
            (Op::TypePointer, &[StorageClass(class), IdRef(to)]) => format!("_ptr_{class:?}_{}", self.name(to)),
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::Constant, [value]) => {
                format!(
                    "{}_{}",
                    self.name(instruction.result_type?),
                    self.operand(instruction, value).replace('-', "n")
                )
            }
            _ => return None,
        })
    }

    fn line(&self, instruction: &Instruction) -> String {
        let result = instruction.result_id.map(|id| format!("%{} = ", self.name(id))).unwrap_or_default();
        let mut line = format!("{result:>OPCODE_COLUMN$}Op{}", instruction.class.opname);
        let ty = instruction.result_type.map(Operand::IdRef);
        for operand in ty.iter().chain(&instruction.operands) {
            line.push(' ');
            line += &self.operand(instruction, operand);
        }
        line
    }

    fn operand(&self, instruction: &Instruction, operand: &Operand) -> String {
        let of_float = instruction.class.opcode == Op::Constant
            && instruction.result_type.is_some_and(|ty| self.float_types.contains(&ty));
        match *operand {
            Operand::IdRef(id) | Operand::IdScope(id) | Operand::IdMemorySemantics(id) => format!("%{}", self.name(id)),
            Operand::LiteralBit32(bits) if of_float => {
                let value = f32::from_bits(bits);
                let in_hex = || hexadecimal(bits.into(), 8, 23);
                if value.is_normal() || value == 0.0 { decimal(format!("{value:?}")) } else { in_hex() }
            }
            Operand::LiteralBit64(bits) if of_float => {
                let value = f64::from_bits(bits);
                if value.is_normal() || value == 0.0 {
                    decimal(format!("{value:?}"))
                } else {
                    hexadecimal(bits, 11, 52)
                }
            }
            Operand::LiteralString(ref text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            Operand::LiteralExtInstInteger(opcode) => match GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(opcode) {
                Some(known) => known.opname.into(),
                None => opcode.to_string(),
            },
            _ => operand.disassemble(),
        }
    }
}

fn decimal(shortest: String) -> String {
    shortest.trim_end_matches(".0").into()
}

/// A subnormal, an infinity or a NaN. The assembler reads the last two as numbers just past the greatest exponent.
fn hexadecimal(bits: u64, exponent_bits: u32, fraction_bits: u32) -> String {
    let sign = if bits >> (exponent_bits + fraction_bits) == 0 { "" } else { "-" };
    let bias = (1 << (exponent_bits - 1)) - 1;
    let mut fraction = bits << (64 - fraction_bits);
    let mut exponent = bias + 1;
    if (bits >> fraction_bits) & 1 == 0 {
        let zeros = fraction.leading_zeros();
        fraction <<= zeros + 1;
        exponent = -bias - zeros as i32;
    }
    let digits = format!(".{fraction:016x}");
    format!("{sign}0x1{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.'))
}
