//! Conversions: the implicit ones, those of assignment, and casts.

use std::rc::Rc;

use super::Checker;
use crate::ast;
use crate::diagnostic::Diagnostic;
use crate::sema::constant::Value;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Expr, ExprKind, Initializer, Part, PartValue};
use crate::sema::types::{Kind, Ty};
use crate::source::Span;
use crate::warning::Warning;

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy)]
pub enum Context {
    Assigning,
    Initializing,
    Passing,
    Returning,
}

/// How well a pointer suits another pointer type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointerFit {
    Same,
    AddsQualifiers,
    ThroughVoid,
    DropsQualifiers,
    Incompatible,
}

impl Checker<'_> {
    /// Checks an expression whose value is wanted.
    pub(super) fn value(&mut self, expr: &ast::Expr) -> Expr {
        let expr = self.expr(expr);
        self.rvalue(expr)
    }

    pub(super) fn rvalue(&mut self, expr: Expr) -> Expr {
        if expr.ty.is_array() {
            self.note_address_taken(&expr);
        }
        self.decay(expr)
    }

    /// As [`Self::rvalue`], for a pointer that goes no further than one access.
    pub(super) fn decay(&mut self, expr: Expr) -> Expr {
        let (ty, span) = (self.program.types.decayed(expr.ty), expr.span);
        match expr.ty.kind {
            Kind::Array(_) | Kind::Function(_) => Expr::new(ExprKind::AddressOf(Box::new(expr)), ty, span),
            Kind::Record(_) if !self.program.types.is_complete(ty) => {
                self.invalid(span, format!("incomplete type '{}' where a value is required", self.show(ty)))
            }
            _ => Expr { ty, ..expr },
        }
    }

    /// Converts a value in a way that is known to be allowed.
    pub(super) fn convert(&self, expr: Expr, to: Ty) -> Expr {
        let span = expr.span;
        match expr.ty.kind {
            _ if expr.is_error() || to.is_error() => Expr::error(span),
            kind if kind == to.kind => expr,
            _ => Expr::new(ExprKind::Convert(Box::new(expr)), to.unqualified(), span),
        }
    }

    /// The type of a value after the integer promotions.
    pub(super) fn promoted_type(&self, expr: &Expr) -> Ty {
        match (expr.ty.scalar(), expr.bit_field()) {
            (Some(_), Some(bits)) if bits.width < 32 => Ty::INT,
            (Some(scalar), Some(bits)) if bits.width == 32 => {
                if scalar.is_signed() {
                    Ty::INT
                } else {
                    Ty::UINT
                }
            }
            (Some(scalar), _) => scalar.promoted().into(),
            (None, _) => expr.ty,
        }
    }

    pub(super) fn promote(&self, expr: Expr) -> Expr {
        let ty = self.promoted_type(&expr);
        self.convert(expr, ty)
    }

    /// Promotes an argument for which there is no parameter.
    pub(super) fn promote_argument(&mut self, expr: Expr) -> Expr {
        match expr.ty.scalar() {
            Some(Scalar::Half | Scalar::Float) => self.convert(expr, Ty::DOUBLE),
            None if expr.ty.is_void() => self.invalid(expr.span, "an argument cannot have type 'void'"),
            _ => self.promote(expr),
        }
    }

    pub(super) fn is_null(&self, expr: &Expr) -> bool {
        let may_be = expr.ty.is_integer() || self.program.types.pointee(expr.ty) == Some(Ty::VOID);
        may_be && self.program.fold(expr) == Ok(Value::Int(0))
    }

    /// `None` unless both are pointers.
    pub(super) fn pointer_fit(&self, from: Ty, to: Ty) -> Option<PointerFit> {
        let types = &self.program.types;
        let (from, to) = (types.pointee(from)?, types.pointee(to)?);
        let is_same = types.compatible_unqualified(from, to);
        Some(match () {
            () if !is_same && !from.is_void() && !to.is_void() => PointerFit::Incompatible,
            () if !to.has_qualifiers_of(from) => PointerFit::DropsQualifiers,
            () if !is_same => PointerFit::ThroughVoid,
            () if from.has_qualifiers_of(to) => PointerFit::Same,
            () => PointerFit::AddsQualifiers,
        })
    }

    /// Converts as if by assignment.
    pub(super) fn coerce(&mut self, expr: Expr, to: Ty, context: Context) -> Expr {
        let expr = self.rvalue(expr);
        let (from, to, span) = (expr.ty, self.program.types.completed(to).unqualified(), expr.span);
        let doubt = match self.pointer_fit(from, to) {
            _ if from.is_error() || to.is_error() || from.kind == to.kind => None,
            _ if from.is_arithmetic() && to.lanes().is_some() => {
                self.check_constant_fits(&expr, to);
                None
            }
            _ if from.is_pointer() && to.is_bool() || to.is_pointer() && self.is_null(&expr) => None,
            Some(PointerFit::Incompatible) => Some("incompatible pointer types"),
            Some(PointerFit::DropsQualifiers) => Some("qualifiers are discarded"),
            Some(_) => None,
            None if from.is_integer() && to.is_pointer() => Some("incompatible integer to pointer conversion"),
            None if from.is_pointer() && to.is_integer() => Some("incompatible pointer to integer conversion"),
            None => {
                let error = Diagnostic::error(span, self.describe_conversion(from, to, context, "incompatible "));
                return self.reject(self.advise_conversion(error, from, to));
            }
        };
        if let Some(doubt) = doubt.filter(|_| self.wants_warnings()) {
            let kind = if from.is_pointer() && to.is_pointer() {
                Warning::IncompatiblePointerTypes
            } else {
                Warning::IntConversion
            };
            self.warn(kind, span, format!("{doubt} {}", self.describe_conversion(from, to, context, "")));
        }
        self.convert(self.as_lane_of(expr, to), to)
    }

    /// As in clang, `true` fills a vector with -1 when it is assigned or cast to one, though not as an operand.
    fn as_lane_of(&self, expr: Expr, to: Ty) -> Expr {
        if !expr.ty.is_bool() || !to.is_vector() {
            return expr;
        }
        let span = expr.span;
        Expr::new(ExprKind::Negate(Box::new(self.convert(expr, Ty::INT))), Ty::INT, span)
    }

    fn describe_conversion(&self, from: Ty, to: Ty, context: Context, incompatible: &str) -> String {
        let (from, to) = (self.show(from), self.show(to));
        match context {
            Context::Assigning => format!("assigning to '{to}' from {incompatible}type '{from}'"),
            Context::Initializing => format!("initializing '{to}' with an expression of {incompatible}type '{from}'"),
            Context::Passing => format!("passing '{from}' to parameter of {incompatible}type '{to}'"),
            Context::Returning => format!("returning '{from}' from a function with {incompatible}result type '{to}'"),
        }
    }

    /// Adds the way from one type to another, where there is a usual one.
    pub(super) fn advise_conversion(&self, error: Diagnostic, from: Ty, to: Ty) -> Diagnostic {
        let types = &self.program.types;
        match (from.kind, to.kind) {
            (Kind::Vector(_, from), Kind::Vector(_, lanes)) if from == lanes => error
                .help(format!("vectors convert only through a call: 'convert_{}(...)'", self.show(to.unqualified()))),
            (Kind::Vector(_, from), Kind::Vector(_, lanes)) if from > lanes => {
                error.help(format!("choose lanes with a swizzle, such as '.{}'", &"xyz"[..lanes.into()]))
            }
            (Kind::Vector(..), Kind::Scalar(_)) => error.help("choose a lane, such as '.x'"),
            _ if types.pointee(from).is_some_and(|ty| ty.kind == to.kind) => error.help("dereference it with '*'"),
            _ if types.pointee(to).is_some_and(|ty| ty.kind == from.kind) => error.help("take its address with '&'"),
            _ => error,
        }
    }

    /// Warns of an integer constant, or a float that is written out, if its conversion to an integer changes it.
    ///
    /// A change of sign alone is let pass, as in `uchar all = -1`.
    pub(super) fn check_constant_fits(&mut self, constant: &Expr, to: Ty) {
        let Some(scalar) = to.lane().filter(|&scalar| !scalar.is_float() && scalar != Scalar::Bool) else { return };
        let fits = |value: i128| (-1 << (scalar.bits() - 1)..1 << scalar.bits()).contains(&value);
        let written = match (&constant.kind, constant.ty.scalar()) {
            (&ExprKind::Float(value), _) if value.fract() == 0.0 && fits(value as i128) => return,
            (&ExprKind::Float(value), Some(Scalar::Float)) => (value as f32).to_string(),
            (&ExprKind::Float(value), _) => value.to_string(),
            (_, Some(from)) if !from.is_float() && from.size() > scalar.size() => {
                match self.program.fold_integer(constant) {
                    Ok(value) if !fits(value) => value.to_string(),
                    _ => return,
                }
            }
            _ => return,
        };
        if let Some(Value::Int(kept)) = self.program.fold(constant).ok().and_then(|value| value.converted(scalar)) {
            self.warn(
                Warning::ConstantConversion,
                constant.span,
                format!("implicit conversion to '{}' changes {written} to {kept}", scalar.name()),
            );
        }
    }

    pub(super) fn cast(&mut self, name: &ast::TypeName, syntax: &ast::Expr, span: Span) -> Expr {
        let to = self.type_name(name).unqualified();
        let lanes = match &syntax.kind {
            ast::ExprKind::Paren(inner)
                if let ast::ExprKind::Comma(lanes) = &inner.kind
                    && to.is_vector() =>
            {
                Some(lanes)
            }
            _ => None,
        };
        // Lanes in parentheses get a warning of their own, below.
        let operand = match lanes {
            Some(lanes) => self.comma(lanes, Self::value, syntax.span),
            None => self.value(syntax),
        };
        let from = operand.ty;
        if from.is_error() || to.is_error() {
            return Expr::error(span);
        }
        if let Some(union) = self.program.types.record(to).filter(|record| record.is_union)
            && union.fields.iter().any(|field| field.bits.is_none() && field.ty.kind == from.kind)
        {
            let part = Part { offset: 0, value: PartValue::Expr(Rc::new(operand)) };
            return self.unnamed_object(to, Initializer { parts: vec![part], has_errors: false }, span);
        }
        let is_address = |ty: Ty| ty.is_pointer() || ty.is_integer();
        let is_allowed = to.is_void()
            || from.kind == to.kind
            || from.is_arithmetic() && to.lanes().is_some()
            || is_address(from) && is_address(to);
        if !is_allowed {
            let what = if from.is_vector() && to.is_vector() { "vector cast" } else { "cast" };
            let error =
                Diagnostic::error(span, format!("invalid {what} from '{}' to '{}'", self.show(from), self.show(to)));
            return self.reject(self.advise_conversion(error, from, to));
        }
        if lanes.is_some() {
            let vector = self.show(to);
            let message =
                format!("'({vector})(a, b, ...)' is a cast of a comma expression: every lane gets the last value");
            self.report(
                Diagnostic::warning(Warning::VectorComma, span, message)
                    .help(format!("list the lanes in braces: '({vector}){{a, b, ...}}'")),
            );
        }
        Expr::new(ExprKind::Convert(Box::new(self.as_lane_of(operand, to))), to, span)
    }
}
