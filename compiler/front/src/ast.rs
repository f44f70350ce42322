//! The syntax tree: C99 with the clang extensions that RenderScript has.
//!
//! The tree records what was written and holds no semantic facts. The parser has only decided which identifiers name
//! types; whether `short char` is a type, or an array's size a constant, is for the type checker to say. A tree that
//! reaches the type checker is at most [`crate::limits::TREE_DEPTH`] levels deep.

use std::num::NonZeroU8;

use crate::source::Span;
use crate::symbol::Symbol;

/// A script after preprocessing and parsing.
#[derive(Debug, Default)]
pub struct TranslationUnit {
    pub items: Vec<Item>,
    pub pragmas: Pragmas,
}

/// What the script's pragmas say. The preprocessor has reported missing, malformed and conflicting ones.
#[derive(Debug, Default)]
pub struct Pragmas {
    /// Whether `rs_fp_relaxed` or `rs_fp_imprecise` is given, or the script is FilterScript.
    pub relaxed: bool,
    pub reductions: Vec<ReducePragma>,
}

/// `#pragma rs reduce(name) accumulator(f) ...`. Names of reductions are distinct.
#[derive(Debug, Clone)]
pub struct ReducePragma {
    pub name: Ident,
    pub initializer: Option<Ident>,
    pub accumulator: Ident,
    pub combiner: Option<Ident>,
    pub outconverter: Option<Ident>,
    /// Accepted only for the development API level.
    pub halter: Option<Ident>,
    /// The comment above the pragma, without its markers.
    pub doc: Option<String>,
    pub span: Span,
}

/// A name where it was written.
#[derive(Debug, Clone, Copy)]
pub struct Ident {
    pub symbol: Symbol,
    pub span: Span,
}

/// Something at file scope.
#[derive(Debug, Clone)]
pub enum Item {
    Declaration(Declaration),
    Function(Box<FunctionDefinition>),
    StaticAssert(StaticAssert),
}

/// A function with its body.
#[derive(Debug, Clone)]
pub struct FunctionDefinition {
    pub specifiers: Specifiers,
    /// Has a name, and its first derivation is [`Derivation::Function`].
    pub declarator: Declarator,
    /// Shares its scope with the parameters.
    pub body: Block,
    pub span: Span,
}

/// `specifiers a = 1, *b;`. The comment that goes with it is `Session::doc(span)`.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<InitDeclarator>,
    pub span: Span,
}

/// A named declarator and its initializer.
#[derive(Debug, Clone)]
pub struct InitDeclarator {
    pub declarator: Declarator,
    pub initializer: Option<Initializer>,
}

/// `_Static_assert(condition, "message");`
#[derive(Debug, Clone)]
pub struct StaticAssert {
    pub condition: Expr,
    pub message: String,
    pub span: Span,
}

/// The specifiers that open a declaration.
#[derive(Debug, Clone, Default)]
pub struct Specifiers {
    /// The parser has reported a second storage class.
    pub storage: Option<(Storage, Span)>,
    pub qualifiers: Qualifiers,
    pub inline: bool,
    pub ty: TypeSpecifier,
    /// Where the type is named.
    pub ty_span: Span,
    /// All but those that belong to a struct, union or enum. `_Alignas` is given as `aligned`, `_Noreturn` as `noreturn`.
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
}

/// The type that specifiers name. The parser has combined the keywords and reported bad combinations.
#[derive(Debug, Clone, Default)]
pub enum TypeSpecifier {
    /// A missing type is `Basic(Int)`; the parser has warned.
    Basic(BasicType),
    /// A typedef name: the script's, or one for which `library::is_type_name` holds.
    Named(Ident),
    Record(Box<RecordSpecifier>),
    Enum(Box<EnumSpecifier>),
    /// `__typeof__(expression)`
    TypeOfExpr(Box<Expr>),
    /// `__typeof__(type)`
    TypeOfType(Box<TypeName>),
    /// A type that has been reported as wrong.
    #[default]
    Error,
}

/// A type spelt with keywords alone. `half`, `uchar` and `bool` are [`TypeSpecifier::Named`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BasicType {
    Void,
    /// `_Bool`
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    /// `__fp16` or `_Float16`
    Half,
    Float,
    Double,
    LongDouble,
}

/// `struct tag { ... }`, with a tag, members or both.
#[derive(Debug, Clone)]
pub struct RecordSpecifier {
    pub is_union: bool,
    pub tag: Option<Ident>,
    pub members: Option<Vec<Member>>,
    /// The most that `#pragma pack` lets a member be aligned to.
    pub pack: Option<NonZeroU8>,
    /// Those after the keyword and those right after the closing brace.
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

/// One line of a struct or union.
#[derive(Debug, Clone)]
pub enum Member {
    Declaration(Box<MemberDeclaration>),
    StaticAssert(Box<StaticAssert>),
}

/// Members that share their specifiers. With no declarators it may be an anonymous struct or union.
#[derive(Debug, Clone)]
pub struct MemberDeclaration {
    pub specifiers: Specifiers,
    pub declarators: Vec<MemberDeclarator>,
    pub span: Span,
}

/// A member. Only a bit-field may lack a name.
#[derive(Debug, Clone)]
pub struct MemberDeclarator {
    pub declarator: Declarator,
    pub bit_width: Option<Expr>,
}

/// `enum tag { ... }`, with a tag, enumerators or both.
#[derive(Debug, Clone)]
pub struct EnumSpecifier {
    pub tag: Option<Ident>,
    pub enumerators: Option<Vec<Enumerator>>,
    /// Those after the keyword and those right after the closing brace.
    pub attributes: Vec<Attribute>,
}

#[derive(Debug, Clone)]
pub struct Enumerator {
    pub name: Ident,
    pub value: Option<Expr>,
}

/// One entry of `__attribute__((...))`.
#[derive(Debug, Clone)]
pub struct Attribute {
    /// Without surrounding double underscores: `__packed__` is `packed`.
    pub name: Ident,
    pub arguments: Vec<Expr>,
}

/// A name, if any, and how its type derives from that of the specifiers.
#[derive(Debug, Clone, Default)]
pub struct Declarator {
    pub name: Option<Ident>,
    /// In reading order, from the name outwards: `*a[3]` is `[Array, Pointer]`, an array of pointers. To build the
    /// type, start from the specifiers' and apply these last to first.
    pub derivations: Vec<Derivation>,
    /// Those anywhere within or after the declarator.
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum Derivation {
    /// The qualifiers are the pointer's own.
    Pointer(Qualifiers),
    /// `static` is dropped.
    Array { size: ArraySize, qualifiers: Qualifiers, span: Span },
    /// `(void)` is given as no parameters with `has_prototype`; `()` as none without.
    Function { parameters: Vec<Parameter>, variadic: bool, has_prototype: bool, span: Span },
}

#[derive(Debug, Clone)]
pub enum ArraySize {
    /// `[]`
    Open,
    /// `[*]`
    Variable,
    Given(Box<Expr>),
}

#[derive(Debug, Clone)]
pub struct Parameter {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
    pub span: Span,
}

/// A type as written in a cast or `sizeof`. The declarator has no name.
#[derive(Debug, Clone)]
pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

#[derive(Debug, Clone)]
pub enum Initializer {
    Expr(Expr),
    List(InitializerList),
}

/// `{ ... }`, possibly empty.
#[derive(Debug, Clone)]
pub struct InitializerList {
    pub entries: Vec<InitializerEntry>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct InitializerEntry {
    pub designators: Vec<Designator>,
    pub value: Initializer,
}

#[derive(Debug, Clone)]
pub enum Designator {
    /// `.name`
    Member(Ident),
    /// `[index]`
    Index(Expr),
    /// `[first ... last]`
    Range(Expr, Expr),
}

/// `{ statements }`
#[derive(Debug, Clone)]
pub struct Block {
    pub statements: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// The height of the tree from here.
    pub depth: u32,
}

#[derive(Debug, Clone)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    /// Only directly in a block, or as the first clause of a `for`.
    Declaration(Box<Declaration>),
    StaticAssert(Box<StaticAssert>),
    Block(Block),
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    Switch {
        value: Expr,
        body: Box<Stmt>,
    },
    While {
        condition: Expr,
        body: Box<Stmt>,
    },
    DoWhile {
        body: Box<Stmt>,
        condition: Expr,
    },
    /// `init` is a declaration or an expression statement.
    For {
        init: Option<Box<Stmt>>,
        condition: Option<Box<Expr>>,
        step: Option<Box<Expr>>,
        body: Box<Stmt>,
    },
    /// One or more labels and the statement that they mark, which is not itself `Labeled`.
    Labeled {
        labels: Vec<Label>,
        body: Box<Stmt>,
    },
    Goto(Ident),
    Continue,
    Break,
    Return(Option<Expr>),
    /// A statement that has been reported as wrong.
    Error,
}

#[derive(Debug, Clone)]
pub enum Label {
    Named(Ident),
    /// `case first:` or `case first ... last:`
    Case {
        first: Expr,
        last: Option<Expr>,
        span: Span,
    },
    Default(Span),
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The height of the tree from here.
    pub depth: u32,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    /// A variable, function, enumerator or `__func__`.
    Name(Symbol),
    Int(IntLiteral),
    Float(FloatLiteral),
    /// A character constant, of type `int`.
    Char(i32),
    /// Adjacent literals joined, escapes decoded, with no terminator.
    String(Box<[u8]>),
    Paren(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary {
        op: BinaryOp,
        op_span: Span,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `target = value`, or `target op= value`.
    Assign {
        op: Option<BinaryOp>,
        op_span: Span,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// `then` is absent in `condition ?: otherwise`.
    Conditional {
        condition: Box<Expr>,
        then: Option<Box<Expr>>,
        otherwise: Box<Expr>,
    },
    /// Two or more operands.
    Comma(Vec<Expr>),
    Call {
        callee: Box<Expr>,
        arguments: Vec<Expr>,
    },
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    /// A member or swizzle: `base.name`, or `base->name`.
    Member {
        base: Box<Expr>,
        name: Ident,
        arrow: bool,
    },
    Cast(Box<TypeName>, Box<Expr>),
    CompoundLiteral(Box<TypeName>, Box<InitializerList>),
    SizeOfExpr(Box<Expr>),
    SizeOfType(Box<TypeName>),
    AlignOfExpr(Box<Expr>),
    AlignOfType(Box<TypeName>),
    /// `__builtin_offsetof(type, a.b[1])`. The first designator is a member, and none is a range.
    OffsetOf(Box<TypeName>, Vec<Designator>),
    /// `__builtin_types_compatible_p(a, b)`
    TypesCompatible(Box<TypeName>, Box<TypeName>),
    /// `__builtin_convertvector(vector, type)`
    ConvertVector(Box<Expr>, Box<TypeName>),
    /// `_Generic(operand, associations)`
    Generic(Box<Expr>, Vec<Association>),
    /// `({ ... })`
    Statements(Box<Block>),
    /// An expression that has been reported as wrong.
    Error,
}

/// `type: value` or `default: value`, in `_Generic`.
#[derive(Debug, Clone)]
pub struct Association {
    pub ty: Option<Box<TypeName>>,
    pub value: Expr,
}

/// An integer constant with the type that C gives it. `long long` is given as `long`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IntLiteral {
    pub value: u64,
    pub is_unsigned: bool,
    /// Whether the type has 64 bits.
    pub is_long: bool,
}

/// A floating constant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FloatLiteral {
    /// With an `f` suffix, this is exactly the nearest `float`.
    pub value: f64,
    /// Whether it has an `f` suffix. Otherwise it is a `double`.
    pub is_float: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Negate,
    /// `!`
    Not,
    /// `~`
    Complement,
    Deref,
    AddressOf,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Lt,
    Gt,
    Le,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
    LogicalAnd,
    LogicalOr,
}

impl BinaryOp {
    /// The operator as it is written.
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::Add => "+",
            Self::Sub => "-",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::Lt => "<",
            Self::Gt => ">",
            Self::Le => "<=",
            Self::Ge => ">=",
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::BitAnd => "&",
            Self::BitXor => "^",
            Self::BitOr => "|",
            Self::LogicalAnd => "&&",
            Self::LogicalOr => "||",
        }
    }

    pub fn from_spelling(spelling: &str) -> Option<Self> {
        use BinaryOp::*;
        [Mul, Div, Rem, Add, Sub, Shl, Shr, Lt, Gt, Le, Ge, Eq, Ne, BitAnd, BitXor, BitOr, LogicalAnd, LogicalOr]
            .into_iter()
            .find(|op| op.spelling() == spelling)
    }

    /// From 1 up; an operator with a greater one binds more tightly.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Mul | Self::Div | Self::Rem => 10,
            Self::Add | Self::Sub => 9,
            Self::Shl | Self::Shr => 8,
            Self::Lt | Self::Gt | Self::Le | Self::Ge => 7,
            Self::Eq | Self::Ne => 6,
            Self::BitAnd => 5,
            Self::BitXor => 4,
            Self::BitOr => 3,
            Self::LogicalAnd => 2,
            Self::LogicalOr => 1,
        }
    }
}

impl TypeSpecifier {
    /// Whether this is a struct, union or enum with its braces.
    pub fn is_definition(&self) -> bool {
        match self {
            Self::Record(record) => record.members.is_some(),
            Self::Enum(enumeration) => enumeration.enumerators.is_some(),
            _ => false,
        }
    }
}

impl Initializer {
    pub fn span(&self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::List(list) => list.span,
        }
    }
}
