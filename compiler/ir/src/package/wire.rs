//! The Protocol Buffers messages within a package. They are the format's schema: a tag never changes its meaning.
//!
//! Numbers that name a function, a file or a span are positions in the script's lists.

use prost::Message;

/// A position in [`Script::words`].
pub type Word = u32;
/// A position in [`Script::types`].
pub type TypeIndex = u32;

/// A whole script. The fields follow those of [`Module`](crate::Module).
#[derive(Message)]
pub struct Script {
    /// The names of the operations, exits and types that it uses.
    #[prost(string, repeated, tag = "1")]
    pub words: Vec<String>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub doc: String,
    #[prost(bool, tag = "4")]
    pub relaxed: bool,
    #[prost(bool, tag = "5")]
    pub optimize: bool,
    #[prost(string, repeated, tag = "6")]
    pub files: Vec<String>,
    #[prost(message, repeated, tag = "7")]
    pub locations: Vec<Location>,
    /// Each names only earlier ones.
    #[prost(message, repeated, tag = "8")]
    pub types: Vec<DataType>,
    #[prost(message, repeated, tag = "9")]
    pub globals: Vec<Global>,
    #[prost(message, repeated, tag = "10")]
    pub functions: Vec<Function>,
    #[prost(message, repeated, tag = "11")]
    pub kernels: Vec<Kernel>,
    #[prost(message, repeated, tag = "12")]
    pub reductions: Vec<Reduction>,
    #[prost(message, repeated, tag = "13")]
    pub invokables: Vec<Invokable>,
    #[prost(uint32, optional, tag = "14")]
    pub init: Option<u32>,
}

#[derive(Message)]
pub struct Location {
    #[prost(uint32, tag = "1")]
    pub file: u32,
    #[prost(uint32, tag = "2")]
    pub line: u32,
    #[prost(uint32, tag = "3")]
    pub column: u32,
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct DataType {
    /// `array`, `pointer`, `struct`, `union`, or a type as RenderScript spells it.
    #[prost(uint32, tag = "1")]
    pub kind: Word,
    /// Of an array or a pointer.
    #[prost(uint32, tag = "2")]
    pub element: TypeIndex,
    /// Of an array.
    #[prost(uint32, tag = "3")]
    pub count: u32,
    /// This and the rest are of a struct or a union.
    #[prost(string, tag = "4")]
    pub name: String,
    #[prost(uint32, tag = "5")]
    pub size: u32,
    #[prost(uint32, tag = "6")]
    pub align: u32,
    #[prost(message, repeated, tag = "7")]
    pub fields: Vec<Field>,
    #[prost(string, tag = "8")]
    pub doc: String,
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct Field {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub ty: TypeIndex,
    #[prost(uint32, tag = "3")]
    pub offset: u32,
    #[prost(uint32, tag = "4")]
    pub first_bit: u32,
    /// Only a bit-field has one.
    #[prost(uint32, optional, tag = "5")]
    pub width: Option<u32>,
    #[prost(string, tag = "6")]
    pub doc: String,
}

#[derive(Message)]
pub struct Global {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub ty: TypeIndex,
    #[prost(bytes = "vec", tag = "3")]
    pub initial: Vec<u8>,
    #[prost(bool, tag = "4")]
    pub constant: bool,
    #[prost(bool, tag = "5")]
    pub exported: bool,
    #[prost(string, tag = "6")]
    pub doc: String,
    #[prost(uint32, optional, tag = "7")]
    pub span: Option<u32>,
}

#[derive(Message)]
pub struct Input {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub ty: TypeIndex,
}

#[derive(Message)]
pub struct Kernel {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub function: u32,
    #[prost(message, repeated, tag = "3")]
    pub inputs: Vec<Input>,
    #[prost(uint32, optional, tag = "4")]
    pub output: Option<TypeIndex>,
    #[prost(uint32, optional, tag = "5")]
    pub user_data: Option<TypeIndex>,
    #[prost(string, tag = "6")]
    pub doc: String,
    #[prost(uint32, optional, tag = "7")]
    pub span: Option<u32>,
}

#[derive(Message)]
pub struct Reduction {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub initializer: u32,
    #[prost(uint32, tag = "3")]
    pub accumulate: u32,
    #[prost(uint32, tag = "4")]
    pub combine: u32,
    #[prost(uint32, tag = "5")]
    pub outconverter: u32,
    #[prost(message, repeated, tag = "6")]
    pub inputs: Vec<Input>,
    #[prost(uint32, tag = "7")]
    pub accumulator: TypeIndex,
    #[prost(uint32, tag = "8")]
    pub result: TypeIndex,
    #[prost(string, tag = "9")]
    pub doc: String,
    #[prost(uint32, optional, tag = "10")]
    pub span: Option<u32>,
}

#[derive(Message)]
pub struct Invokable {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub function: u32,
    /// A struct.
    #[prost(message, required, tag = "3")]
    pub parameters: DataType,
    #[prost(string, tag = "4")]
    pub doc: String,
    #[prost(uint32, optional, tag = "5")]
    pub span: Option<u32>,
}

/// Values are numbered from 0: the constants, then the others as they are defined. A block's parameters come before
/// its instructions, and a construct's results after its blocks.
#[derive(Message)]
pub struct Function {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, optional, tag = "2")]
    pub span: Option<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub results: Vec<Word>,
    #[prost(message, repeated, tag = "4")]
    pub locals: Vec<Local>,
    #[prost(message, repeated, tag = "5")]
    pub constants: Vec<Constant>,
    /// In the order in which they open, from the body. They are not nested here, so decoding does not recurse.
    #[prost(message, repeated, tag = "6")]
    pub blocks: Vec<Block>,
    #[prost(uint32, optional, tag = "7")]
    pub spells_double: Option<u32>,
}

#[derive(Message)]
pub struct Local {
    #[prost(uint32, tag = "1")]
    pub bytes: u32,
    #[prost(bool, tag = "2")]
    pub holds_objects: bool,
    #[prost(uint32, optional, tag = "3")]
    pub span: Option<u32>,
}

#[derive(Message)]
pub struct Constant {
    #[prost(uint32, tag = "1")]
    pub ty: Word,
    /// The bits of each.
    #[prost(uint64, repeated, tag = "2")]
    pub lanes: Vec<u64>,
}

#[derive(Message)]
pub struct Block {
    #[prost(uint32, repeated, tag = "1")]
    pub parameters: Vec<Word>,
    #[prost(uint32, repeated, tag = "2")]
    pub cases: Vec<u32>,
    #[prost(message, repeated, tag = "3")]
    pub instructions: Vec<Instruction>,
    #[prost(uint32, tag = "4")]
    pub exit: Word,
    /// The position of the block that a `break` or a `continue` names.
    #[prost(uint32, tag = "5")]
    pub label: u32,
    #[prost(uint32, repeated, tag = "6")]
    pub exit_values: Vec<u32>,
}

#[derive(Message)]
pub struct Instruction {
    #[prost(uint32, tag = "1")]
    pub operation: Word,
    /// What the operation carries, such as the function that it calls.
    #[prost(uint32, tag = "2")]
    pub number: u32,
    #[prost(uint32, repeated, tag = "3")]
    pub operands: Vec<u32>,
    #[prost(uint32, repeated, tag = "4")]
    pub results: Vec<Word>,
    /// How many blocks it holds.
    #[prost(uint32, tag = "5")]
    pub blocks: u32,
    #[prost(uint32, optional, tag = "6")]
    pub span: Option<u32>,
}
