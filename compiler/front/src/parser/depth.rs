//! The height of a tree, which the parser bounds so that no later walk of it can overflow the stack.
//!
//! Statements and expressions store theirs. What lies between them nests only as deep as brackets do.

use crate::ast::*;

pub trait Depth {
    fn depth(&self) -> u32;
}

macro_rules! deepest {
    ($($part:expr),*) => { 0_u32$(.max($part.depth()))* };
}

/// Implements [`Depth`] for structs, given the fields that hold trees.
macro_rules! depth_of_fields {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl Depth for $name {
            fn depth(&self) -> u32 {
                deepest!($(self.$field),*)
            }
        }
    )*};
}

depth_of_fields! {
    Association { ty, value }
    Attribute { arguments }
    Block { statements }
    Declaration { specifiers, declarators }
    Declarator { derivations, attributes }
    Enumerator { value }
    InitDeclarator { declarator, initializer }
    InitializerEntry { designators, value }
    InitializerList { entries }
    MemberDeclaration { specifiers, declarators }
    MemberDeclarator { declarator, bit_width }
    Parameter { specifiers, declarator }
    Specifiers { ty, attributes }
    TypeName { specifiers, declarator }
}

impl<T: Depth> Depth for Box<T> {
    fn depth(&self) -> u32 {
        T::depth(self)
    }
}

impl<T: Depth> Depth for Option<T> {
    fn depth(&self) -> u32 {
        self.as_ref().map_or(0, T::depth)
    }
}

impl<T: Depth> Depth for Vec<T> {
    fn depth(&self) -> u32 {
        self.iter().map(T::depth).max().unwrap_or(0)
    }
}

impl Depth for Stmt {
    fn depth(&self) -> u32 {
        self.depth
    }
}

impl Depth for Expr {
    fn depth(&self) -> u32 {
        self.depth
    }
}

impl Depth for TypeSpecifier {
    fn depth(&self) -> u32 {
        match self {
            Self::Basic(_) | Self::Named(_) | Self::Error => 0,
            Self::Record(record) => deepest!(record.members, record.attributes),
            Self::Enum(enumeration) => deepest!(enumeration.enumerators, enumeration.attributes),
            Self::TypeOfExpr(value) => value.depth,
            Self::TypeOfType(ty) => ty.depth(),
        }
    }
}

impl Depth for Member {
    fn depth(&self) -> u32 {
        match self {
            Self::Declaration(declaration) => declaration.depth(),
            Self::StaticAssert(assertion) => assertion.condition.depth,
        }
    }
}

impl Depth for Derivation {
    fn depth(&self) -> u32 {
        match self {
            Self::Array { size: ArraySize::Given(size), .. } => size.depth,
            Self::Pointer(_) | Self::Array { .. } => 0,
            Self::Function { parameters, .. } => parameters.depth(),
        }
    }
}

impl Depth for Initializer {
    fn depth(&self) -> u32 {
        match self {
            Self::Expr(value) => value.depth,
            Self::List(list) => list.depth(),
        }
    }
}

impl Depth for Designator {
    fn depth(&self) -> u32 {
        match self {
            Self::Member(_) => 0,
            Self::Index(index) => index.depth,
            Self::Range(first, last) => deepest!(first, last),
        }
    }
}

impl Depth for Label {
    fn depth(&self) -> u32 {
        match self {
            Self::Named(_) | Self::Default(_) => 0,
            Self::Case { first, last, .. } => deepest!(first, last),
        }
    }
}

impl Depth for StmtKind {
    fn depth(&self) -> u32 {
        match self {
            Self::Empty | Self::Goto(_) | Self::Continue | Self::Break | Self::Error => 0,
            Self::Expr(value) => value.depth,
            Self::Declaration(declaration) => declaration.depth(),
            Self::StaticAssert(assertion) => assertion.condition.depth,
            Self::Block(block) => block.depth(),
            Self::If { condition, then, otherwise } => deepest!(condition, then, otherwise),
            Self::Switch { value, body } => deepest!(value, body),
            Self::While { condition, body } | Self::DoWhile { body, condition } => deepest!(condition, body),
            Self::For { init, condition, step, body } => deepest!(init, condition, step, body),
            Self::Labeled { labels, body } => deepest!(labels, body),
            Self::Return(value) => value.depth(),
        }
    }
}

impl Depth for ExprKind {
    fn depth(&self) -> u32 {
        match self {
            Self::Name(_) | Self::Int(_) | Self::Float(_) | Self::Char(_) | Self::String(_) | Self::Error => 0,
            Self::Paren(only) | Self::Unary(_, only) | Self::Member { base: only, .. } => only.depth,
            Self::SizeOfExpr(only) | Self::AlignOfExpr(only) => only.depth,
            Self::Binary { left, right, .. } => deepest!(left, right),
            Self::Assign { target, value, .. } => deepest!(target, value),
            Self::Conditional { condition, then, otherwise } => deepest!(condition, then, otherwise),
            Self::Comma(operands) => operands.depth(),
            Self::Call { callee, arguments } => deepest!(callee, arguments),
            Self::Index { base, index } => deepest!(base, index),
            Self::Cast(ty, value) | Self::ConvertVector(value, ty) => deepest!(ty, value),
            Self::TypesCompatible(first, second) => deepest!(first, second),
            Self::Generic(operand, associations) => deepest!(operand, associations),
            Self::CompoundLiteral(ty, list) => deepest!(ty, list),
            Self::SizeOfType(ty) | Self::AlignOfType(ty) => ty.depth(),
            Self::OffsetOf(ty, path) => deepest!(ty, path),
            Self::Statements(block) => block.depth(),
        }
    }
}
