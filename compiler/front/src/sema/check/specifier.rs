//! Types as they are written: specifiers and declarators.

use super::Checker;
use super::attribute::Attributes;
use super::scope::{Entity, Key};
use crate::ast::{
    self, ArraySize, BasicType, Declarator, Derivation, Ident, Qualifiers, Specifiers, Storage, TypeSpecifier,
};
use crate::library;
use crate::sema::limits;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Expr, ExprKind, LocalId};
use crate::sema::types::{Kind, Length, Signature, Ty};
use crate::source::Span;

/// What a declarator declares.
pub struct Declared {
    pub ty: Ty,
    /// Present if the declarator itself makes the name a function.
    pub parameters: Option<Parameters>,
}

#[derive(Default)]
pub struct Parameters {
    pub variables: Vec<(Option<Ident>, LocalId)>,
    /// Assignments to the lengths of the variable-length arrays in their types.
    pub lengths: Vec<Expr>,
}

fn qualified(ty: Ty, qualifiers: Qualifiers) -> Ty {
    match ty.kind {
        Kind::Function(_) => ty,
        _ => ty.qualified_like(Ty { is_const: qualifiers.is_const, is_volatile: qualifiers.is_volatile, ..ty }),
    }
}

fn basic_type(basic: BasicType) -> Ty {
    Ty::from(match basic {
        BasicType::Void => return Ty::VOID,
        BasicType::Bool => Scalar::Bool,
        BasicType::Char | BasicType::SignedChar => Scalar::Char,
        BasicType::UnsignedChar => Scalar::UChar,
        BasicType::Short => Scalar::Short,
        BasicType::UnsignedShort => Scalar::UShort,
        BasicType::Int => Scalar::Int,
        BasicType::UnsignedInt => Scalar::UInt,
        BasicType::Long | BasicType::LongLong => Scalar::Long,
        BasicType::UnsignedLong | BasicType::UnsignedLongLong => Scalar::ULong,
        BasicType::Half => Scalar::Half,
        BasicType::Float => Scalar::Float,
        BasicType::Double | BasicType::LongDouble => Scalar::Double,
    })
}

impl Checker<'_> {
    /// The type and the attributes that the declarators after `specifiers` start from.
    pub(super) fn specifiers(&mut self, specifiers: &Specifiers) -> (Ty, Attributes) {
        let ty = match &specifiers.ty {
            TypeSpecifier::Basic(basic) => basic_type(*basic),
            TypeSpecifier::Named(name) => self.named_type(*name),
            TypeSpecifier::Record(record) => self.record_specifier(record, specifiers.span),
            TypeSpecifier::Enum(enumeration) => self.enum_specifier(enumeration),
            TypeSpecifier::TypeOfExpr(expr) => self.unevaluated(|this| this.expr(expr).ty),
            TypeSpecifier::TypeOfType(name) => self.type_name(name),
            TypeSpecifier::Error => Ty::ERROR,
        };
        self.note_double(ty, specifiers.ty_span);
        (qualified(ty, specifiers.qualifiers), self.attributes(Attributes::default(), &specifiers.attributes))
    }

    /// Records that the function at hand uses `double` on purpose, if `ty` is made of it.
    pub(super) fn note_double(&mut self, ty: Ty, span: Span) {
        if ty.lane() == Some(Scalar::Double) {
            self.body.uses.spells_double.get_or_insert(span);
        }
    }

    fn named_type(&mut self, name: Ident) -> Ty {
        if let Some(Entity::Type(ty)) = self.scopes.get(Key::Name(name.symbol)).map(|binding| binding.entity) {
            return self.program.types.completed(ty);
        }
        let text = self.name(name.symbol);
        let ty = self.builtin_type(&text);
        if ty.is_error() && library::is_graphics_type(&text) {
            self.refuse_graphics(name);
        } else if ty.is_error() {
            self.error(name.span, format!("unknown type name '{text}'"));
        }
        ty
    }

    pub(super) fn type_name(&mut self, name: &ast::TypeName) -> Ty {
        let base = self.specifiers(&name.specifiers);
        self.attributed_declarator(base, &name.declarator).0.ty
    }

    /// Applies a declarator and its attributes to what the specifiers gave.
    pub(super) fn attributed_declarator(
        &mut self,
        base: (Ty, Attributes),
        declarator: &Declarator,
    ) -> (Declared, Attributes) {
        let attributes = self.attributes(base.1, &declarator.attributes);
        let base = self.vectorized(base.0, &attributes);
        (self.declarator(base, declarator), attributes)
    }

    pub(super) fn declarator(&mut self, base: Ty, declarator: &Declarator) -> Declared {
        let mut declared = Declared { ty: base, parameters: None };
        for derivation in declarator.derivations.iter().rev() {
            let mut base = declared.ty;
            if self.program.types.depth(base) >= limits::TYPE_DEPTH {
                self.past_limit(
                    declarator.span,
                    format!("type is nested more than {} levels deep", limits::TYPE_DEPTH),
                );
                base = Ty::ERROR;
            }
            declared = match derivation {
                Derivation::Pointer(qualifiers) => {
                    Declared { ty: qualified(self.program.types.pointer_to(base), *qualifiers), parameters: None }
                }
                Derivation::Array { size, span, .. } => {
                    Declared { ty: self.array_type(base, size, *span), parameters: None }
                }
                Derivation::Function { parameters, variadic, has_prototype, span } => {
                    let result = self.result_type(base, *span);
                    let parameters = self.parameters(parameters);
                    let types = parameters.variables.iter().map(|&(_, id)| self.program.locals[id].ty.unqualified());
                    let signature = Signature {
                        result,
                        parameters: types.collect(),
                        is_variadic: *variadic,
                        has_prototype: *has_prototype,
                    };
                    Declared {
                        ty: Kind::Function(self.program.types.function(signature)).into(),
                        parameters: Some(parameters),
                    }
                }
            };
        }
        declared
    }

    fn result_type(&mut self, ty: Ty, span: Span) -> Ty {
        if ty.is_array() || ty.is_function() {
            let what = if ty.is_array() { "array" } else { "function" };
            self.error(span, format!("function cannot return {what} type '{}'", self.show(ty)));
            return Ty::ERROR;
        }
        ty.unqualified()
    }

    fn parameters(&mut self, list: &[ast::Parameter]) -> Parameters {
        let outer_lengths = self.body.lengths.len();
        let mut variables = Vec::new();
        self.scopes.open();
        self.body.open_prototypes += 1;
        for parameter in list {
            if let Some((_, span)) = parameter.specifiers.storage.filter(|&(storage, _)| storage != Storage::Register) {
                self.error(span, "invalid storage class for a parameter");
            }
            let base = self.specifiers(&parameter.specifiers);
            let mut ty = self.attributed_declarator(base, &parameter.declarator).0.ty;
            let (name, is_array) = (parameter.declarator.name, ty.is_array());
            if ty.is_void() && name.is_none() && list.len() == 1 {
                break;
            } else if ty.is_void() {
                self.error(parameter.span, "a parameter cannot have type 'void'");
                ty = Ty::ERROR;
            } else if ty.is_array() || ty.is_function() {
                ty = self.program.types.decayed(ty);
                if let Some(Derivation::Array { qualifiers, .. }) = parameter.declarator.derivations.first() {
                    ty = qualified(ty, *qualifiers);
                }
            }
            let local = self.add_local(name.map(|name| name.symbol), ty, name.map_or(parameter.span, |name| name.span));
            if let Some(name) = name {
                self.define(name, Entity::Local(local));
            }
            self.script.array_parameters.extend(is_array.then_some(local));
            variables.push((name, local));
        }
        self.body.open_prototypes -= 1;
        self.scopes.close();
        Parameters { variables, lengths: self.body.lengths.split_off(outer_lengths) }
    }

    fn array_type(&mut self, element: Ty, size: &ArraySize, span: Span) -> Ty {
        let length = match size {
            ArraySize::Open => Some(Length::Unknown),
            ArraySize::Variable if self.body.open_prototypes == 0 => {
                self.error(span, "'[*]' is allowed only in a parameter");
                None
            }
            ArraySize::Variable => Some(Length::Variable(self.add_local(None, Ty::UINT, span))),
            ArraySize::Given(size) => self.array_length(size),
        };
        if !self.program.types.is_complete(element) {
            let problem = if element.is_function() { "function" } else { "incomplete" };
            self.error(span, format!("array has {problem} element type '{}'", self.show(element)));
            return Ty::ERROR;
        }
        length.map_or(Ty::ERROR, |length| self.array_of(element, length, span))
    }

    pub(super) fn array_of(&mut self, element: Ty, length: Length, span: Span) -> Ty {
        let ty = self.program.types.array_of(element, length);
        match self.program.types.layout(ty) {
            _ if element.is_error() => Ty::ERROR,
            Some(layout) if layout.size > limits::TYPE_BYTES => {
                self.too_large("array", span);
                Ty::ERROR
            }
            _ => ty,
        }
    }

    pub(super) fn too_large(&mut self, what: &str, span: Span) {
        self.error(span, format!("{what} is too large: the limit is {} MiB", limits::TYPE_BYTES >> 20));
    }

    fn array_length(&mut self, size: &ast::Expr) -> Option<Length> {
        let size = self.value(size);
        if !size.ty.is_integer() {
            if !size.is_error() {
                self.error(size.span, format!("size of array has non-integer type '{}'", self.show(size.ty)));
            }
            return None;
        }
        match self.program.fold_integer(&size) {
            Ok(..0) => self.error(size.span, "array has a negative size"),
            Ok(length) if length > limits::TYPE_BYTES.into() => self.too_large("array", size.span),
            Ok(length) => return Some(Length::Known(length as u32)),
            Err(span) if self.scopes.is_file_scope() => {
                self.not_constant("the size of an array at file scope", &size, span)
            }
            Err(_) => {
                let size = self.convert(size, Ty::UINT);
                let (local, assignment) = self.temporary(size);
                self.body.lengths.push(assignment);
                return Some(Length::Variable(local));
            }
        }
        None
    }

    /// Checks an expression that names a type, and has it first set the lengths of the arrays in that type.
    pub(super) fn with_lengths(&mut self, check: impl FnOnce(&mut Self) -> Expr) -> Expr {
        let outer = self.body.lengths.len();
        let expr = check(self);
        let mut operands = self.body.lengths.split_off(outer);
        if operands.is_empty() || expr.is_error() {
            return expr;
        }
        let (ty, span) = (expr.ty, expr.span);
        operands.push(expr);
        Expr::new(ExprKind::Comma(operands), ty, span)
    }
}
