//! The typed tree: what the checker makes of a script, and what lowering reads.
//!
//! Names are resolved, every conversion is explicit, and an operator's operands have the type that it works in. A
//! place (a variable, a member, `*p`) that stands where a value is wanted is read there.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use la_arena::{Arena, Idx};

use super::constant::{Data, Value};
use super::record::Bits;
use super::types::{SignatureId, Ty, Types};
use crate::ast::BinaryOp;
use crate::library::{Overload, Primitive};
use crate::source::Span;

pub type GlobalId = Idx<Global>;
pub type FunctionId = Idx<Function>;
pub type LocalId = Idx<Local>;
pub type BlockId = Idx<Landing>;

/// A checked script.
#[derive(Default)]
pub struct Program {
    pub types: Types,
    pub globals: Arena<Global>,
    pub functions: Arena<Function>,
    /// The variables of all functions.
    pub locals: Arena<Local>,
    /// For each block, the jumps that land in it.
    pub landings: Arena<Landing>,
    pub exports: Exports,
    /// How many operations [`Self::fold`] has evaluated.
    pub folding_steps: Cell<u64>,
}

/// An object that lasts as long as the script: a global, a static local, or a literal.
pub struct Global {
    pub name: Rc<str>,
    pub ty: Ty,
    pub span: Span,
    /// The whole declaration, whose comment describes it.
    pub declaration: Span,
    pub origin: Origin,
    /// False while it has only been declared `extern`.
    pub is_defined: bool,
    /// What its initializer gives.
    pub data: Option<Data>,
    pub first_use: Option<Span>,
    /// Whether the script stores to it, or takes an address through which it could.
    pub may_change: bool,
}

impl Global {
    /// A global that is defined, and zero.
    pub fn new(name: Rc<str>, ty: Ty, span: Span, origin: Origin) -> Self {
        Self {
            name,
            ty,
            span,
            declaration: span,
            origin,
            is_defined: true,
            data: None,
            first_use: None,
            may_change: false,
        }
    }

    /// Whether it keeps its first contents for good.
    pub fn is_constant(&self) -> bool {
        self.origin == Origin::String || !self.may_change && (self.ty.is_const || self.origin != Origin::Exported)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Exported,
    Static,
    /// A compound literal outside any function.
    Literal,
    /// The characters of a string literal, which cannot be changed though their type is not `const`.
    String,
}

pub struct Local {
    pub name: Option<Rc<str>>,
    pub ty: Ty,
    pub span: Span,
    /// The value of a `const` number whose initializer is constant.
    pub constant: Option<Value>,
    /// Whether the function stores to it once it is initialized, or takes an address through which it could.
    pub may_change: bool,
    pub is_addressed: bool,
    /// Whether it is a variable that the script declares with no value.
    pub lacks_initializer: bool,
}

impl Local {
    /// Whether it is only a name for the number, vector or pointer that it starts with.
    pub fn is_plain_value(&self) -> bool {
        !self.ty.is_aggregate() && !self.may_change && !self.is_addressed
    }
}

pub struct Function {
    pub name: Rc<str>,
    pub signature: SignatureId,
    /// Its name in its definition, else in its first declaration.
    pub span: Span,
    /// The whole definition, whose comment describes it.
    pub declaration: Span,
    pub is_static: bool,
    pub is_inline: bool,
    pub is_overloadable: bool,
    /// Whether it has the `kernel` attribute.
    pub is_kernel: bool,
    /// What a function of the library is an instance of.
    pub builtin: Option<Overload>,
    /// Set when the definition begins; the body follows when it ends.
    pub is_defined: bool,
    pub body: Option<Body>,
}

impl Function {
    /// A static function that has only been declared.
    pub fn new(name: Rc<str>, signature: SignatureId, span: Span) -> Self {
        Self {
            name,
            signature,
            span,
            declaration: span,
            is_static: true,
            is_inline: false,
            is_overloadable: false,
            is_kernel: false,
            builtin: None,
            is_defined: false,
            body: None,
        }
    }
}

pub struct Body {
    pub parameters: Vec<LocalId>,
    pub block: Block,
    pub uses: Uses,
}

/// What a function's own text does, as far as checks of the whole script care.
#[derive(Default, Clone)]
pub struct Uses {
    /// The functions that it calls or takes the address of.
    pub functions: Vec<(FunctionId, Span)>,
    /// Stores to globals that would race if cells ran them at once.
    pub shared_writes: Vec<(GlobalId, Span)>,
    /// The first place where it names a type of doubles or uses a variable that has one.
    pub spells_double: Option<Span>,
    /// The first place where a `double` operand widens a computation.
    pub widens_to_double: Option<Span>,
}

/// What the host can launch and call.
#[derive(Default)]
pub struct Exports {
    pub kernels: Vec<Kernel>,
    pub reductions: Vec<Reduction>,
    pub invokables: Vec<FunctionId>,
    pub init: Option<FunctionId>,
}

pub struct Kernel {
    pub function: FunctionId,
    pub roles: Vec<Role>,
}

/// What a parameter of a kernel or of a reduction's function receives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The value of a cell.
    Input,
    InputPointer,
    OutputPointer,
    UserData,
    Accumulator,
    Context,
    /// `x`, `y` or `z`, as 0, 1 or 2.
    Coordinate(u8),
}

pub struct Reduction {
    pub name: Rc<str>,
    pub doc: Option<String>,
    pub span: Span,
    pub state: Ty,
    pub result: Ty,
    pub initializer: Option<FunctionId>,
    pub accumulator: Kernel,
    pub combiner: Option<FunctionId>,
    pub outconverter: Option<FunctionId>,
}

pub struct Block {
    pub id: BlockId,
    pub statements: Vec<Stmt>,
}

/// Labels, `case` labels too, are numbered from 1 in the order of the function's text.
pub type LabelNumber = u32;

/// How jumps land in a block. `lower/jump.rs` says what becomes of this.
#[derive(Default)]
pub struct Landing {
    /// The statements that are or hold a label that is jumped to, each with the last such label.
    pub entries: BTreeMap<usize, LabelNumber>,
    /// Whether a jump from within the block goes back to the same or an earlier statement.
    pub repeats: bool,
    /// Whether a jump from within the block goes on to a later statement.
    pub skips: bool,
    /// For each `goto` that stands directly in the block, by the index of its statement, where it leads.
    pub gotos: BTreeMap<usize, Jump>,
}

#[derive(Debug, Clone, Copy)]
pub struct Jump {
    pub label: LabelNumber,
    /// The innermost block that holds both the `goto` and its label.
    pub within: BlockId,
    pub is_backward: bool,
}

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Expr(Expr),
    Declare(LocalId, Initializer),
    Block(Block),
    /// A chain of `if` and `else if`, and the final `else`.
    If(Vec<(Expr, Block)>, Option<Block>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    /// A named label or a `case`.
    Label(LabelNumber),
    /// [`Landing::gotos`] has its target.
    Goto,
    Break,
    Continue,
    Return(Option<Expr>),
}

pub struct Loop {
    /// `None` if it is always true.
    pub condition: Option<Expr>,
    /// False for `do`.
    pub tests_first: bool,
    pub step: Option<Expr>,
    pub body: Block,
    pub has_continue: bool,
}

pub struct Switch {
    /// An integer, promoted.
    pub value: Expr,
    pub cases: Vec<Case>,
    pub body: Block,
}

pub struct Case {
    pub label: LabelNumber,
    /// The least and greatest value; `None` for `default`.
    pub range: Option<(i128, i128)>,
    /// Whether control may come from the statement before it.
    pub is_fallen_into: bool,
}

/// Stores to be done in order, over an object of zeros.
#[derive(Default)]
pub struct Initializer {
    pub parts: Vec<Part>,
    /// Whether a part has been reported as wrong, and left out.
    pub has_errors: bool,
}

impl Initializer {
    /// The one expression that gives an object of type `ty` all of its value, if there is one.
    pub fn whole(&self, ty: Ty) -> Option<&Expr> {
        match &self.parts[..] {
            [Part { value: PartValue::Expr(value), .. }] if value.ty.kind == ty.kind => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Part {
    pub offset: u32,
    pub value: PartValue,
}

#[derive(Clone)]
pub enum PartValue {
    Expr(Rc<Expr>),
    BitField(Rc<Expr>, Bits),
    /// The characters of a string.
    Bytes(Rc<[u8]>),
    /// Zeros over an object that has been given a value before.
    Clear(Ty),
}

pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
}

pub enum ExprKind {
    Error,
    Int(i128),
    Float(f64),
    Function(FunctionId),

    Local(LocalId),
    Global(GlobalId),
    /// A compound literal and the variable that holds it.
    Literal(LocalId, Initializer),
    Deref(Box<Expr>),
    /// The member of a struct or union at this offset.
    Member(Box<Expr>, u32),
    BitField(Box<Expr>, u32, Bits),
    /// Lanes of a vector. Lane 3 of a 3-vector reads as zero.
    Swizzle(Box<Expr>, Vec<u8>),
    /// `vector[index]`, with an `int` index.
    Lane(Box<Expr>, Box<Expr>),

    /// Also what an array or a function decays to.
    AddressOf(Box<Expr>),
    /// To the type of this expression. A scalar is converted and then fills a vector.
    Convert(Box<Expr>),
    /// The first lanes of a vector; the rest are zero.
    Vector(Vec<Expr>),
    Negate(Box<Expr>),
    Complement(Box<Expr>),
    Not(Box<Expr>),
    /// The operands have one type, except that each scalar operand of `&&` and `||` is only tested, and that the
    /// count of a scalar shift is any integer.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A pointer plus or minus an integer.
    Offset(BinaryOp, Box<Expr>, Box<Expr>),
    /// One pointer minus another.
    Distance(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Update(Box<Update>),
    /// A vector condition picks lanes by their sign bits, and then both sides are evaluated.
    Conditional(Box<[Expr; 3]>),
    Comma(Vec<Expr>),
    /// The arguments have the parameters' types, unless the callee has no prototype or takes `...`.
    Call(Callee, Vec<Expr>),
    Launch(Box<Launch>),
    /// The size of a variable-length array.
    SizeOf(Ty),
    /// `({ ... })`, and the variable in which it leaves its value.
    Statements(Block, Option<LocalId>),
}

/// `place op= operand`, and `++` and `--`.
pub struct Update {
    pub place: Expr,
    pub op: BinaryOp,
    pub operand: Expr,
    /// The type that the old value is converted to for the operation.
    pub working: Ty,
    pub yields_old: bool,
}

pub enum Callee {
    Function(FunctionId),
    Primitive(Rc<Primitive>),
    Pointer(Box<Expr>),
}

/// `rsForEach` or `rsForEachWithOptions` with a kernel's name.
pub struct Launch {
    pub kernel: FunctionId,
    /// A pointer to an `rs_script_call_t`.
    pub options: Option<Expr>,
    /// The inputs, then any output.
    pub allocations: Vec<Expr>,
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Ty, span: Span) -> Self {
        Self { kind, ty, span }
    }

    pub fn error(span: Span) -> Self {
        Self::new(ExprKind::Error, Ty::ERROR, span)
    }

    pub fn is_error(&self) -> bool {
        self.ty.is_error()
    }

    /// The struct, union or vector of which this is a part.
    pub fn whole(&self) -> Option<&Self> {
        match &self.kind {
            ExprKind::Member(whole, _)
            | ExprKind::BitField(whole, ..)
            | ExprKind::Swizzle(whole, _)
            | ExprKind::Lane(whole, _) => Some(whole),
            _ => None,
        }
    }

    pub fn is_lvalue(&self) -> bool {
        match self.kind {
            ExprKind::Local(_) | ExprKind::Global(_) | ExprKind::Literal(..) | ExprKind::Deref(_) => true,
            _ => self.whole().is_some_and(Self::is_lvalue),
        }
    }

    /// The array of which this is an element, and the index.
    pub fn subscript(&self) -> Option<(&Self, &Self)> {
        let ExprKind::Deref(pointer) = &self.kind else { return None };
        let ExprKind::Offset(_, start, index) = &pointer.kind else { return None };
        let ExprKind::AddressOf(array) = &start.kind else { return None };
        Some((array, index))
    }

    /// This place, and each greater one that it is known to lie in.
    pub fn containers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |place| place.whole().or_else(|| Some(place.subscript()?.0)))
    }

    /// The bit-field whose value this is.
    pub fn bit_field(&self) -> Option<Bits> {
        match &self.kind {
            ExprKind::BitField(_, _, bits) => Some(*bits),
            ExprKind::Assign(place, _) => place.bit_field(),
            ExprKind::Update(update) if !update.yields_old => update.place.bit_field(),
            ExprKind::Comma(operands) => operands.last()?.bit_field(),
            _ => None,
        }
    }
}
