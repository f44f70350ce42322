//! Operators, over scalars as C has them and over vectors as clang's extension has them.
//!
//! Vectors are never promoted. A scalar beside a vector is converted to the type of its lanes.

use super::Checker;
use super::convert::{Context, PointerFit};
use super::expr::unparenthesized;
use crate::ast::{self, BinaryOp, UnaryOp};
use crate::diagnostic::Diagnostic;
use crate::sema::constant::{Value, is_test};
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Expr, ExprKind, Update};
use crate::sema::types::{Kind, Ty};
use crate::source::Span;
use crate::warning::Warning;

fn needs_integers(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Rem | Shl | Shr | BitAnd | BitXor | BitOr)
}

fn is_shift(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Shl | BinaryOp::Shr)
}

fn has_integer_lanes(ty: Ty) -> bool {
    ty.lane().is_some_and(|scalar| !scalar.is_float())
}

/// The type of a comparison of two values of type `ty`.
fn truth_type(ty: Ty) -> Ty {
    match ty.kind {
        Kind::Vector(scalar, lanes) => Ty::with_lanes(scalar.mask(), lanes),
        _ => Ty::INT,
    }
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &ast::Expr, span: Span) -> Expr {
        let operand = match &unparenthesized(operand).kind {
            ast::ExprKind::Index { base, index } if op == UnaryOp::AddressOf => {
                self.index(base, index, true, operand.span)
            }
            _ => self.expr(operand),
        };
        let (spelling, make): (_, fn(_) -> _) = match op {
            UnaryOp::Deref => return self.dereference(operand, span),
            UnaryOp::AddressOf => return self.address_of(operand, span),
            UnaryOp::PreIncrement => return self.step(BinaryOp::Add, operand, false, span),
            UnaryOp::PreDecrement => return self.step(BinaryOp::Sub, operand, false, span),
            UnaryOp::PostIncrement => return self.step(BinaryOp::Add, operand, true, span),
            UnaryOp::PostDecrement => return self.step(BinaryOp::Sub, operand, true, span),
            UnaryOp::Plus => ("+", ExprKind::Convert),
            UnaryOp::Negate => ("-", ExprKind::Negate),
            UnaryOp::Complement => ("~", ExprKind::Complement),
            UnaryOp::Not => ("!", ExprKind::Not),
        };
        let operand = self.rvalue(operand);
        let (operand, ty) = match op {
            _ if operand.is_error() => return operand,
            UnaryOp::Not if operand.ty.is_testable() || operand.ty.is_vector() => {
                let ty = truth_type(operand.ty);
                (operand, ty)
            }
            _ if operand.ty.lane().is_some_and(|lane| op != UnaryOp::Complement || !lane.is_float()) => {
                let ty = self.promoted_type(&operand);
                (self.convert(operand, ty), ty)
            }
            _ => {
                return self
                    .invalid(span, format!("invalid operand to unary '{spelling}': '{}'", self.show(operand.ty)));
            }
        };
        Expr::new(make(Box::new(operand)), ty, span)
    }

    /// `++` and `--`.
    fn step(&mut self, op: BinaryOp, place: Expr, yields_old: bool, span: Span) -> Expr {
        if !place.ty.is_testable() && !place.is_error() {
            let verb = if op == BinaryOp::Add { "increment" } else { "decrement" };
            let error = Diagnostic::error(span, format!("cannot {verb} a value of type '{}'", self.show(place.ty)));
            return self.reject(if place.ty.is_vector() {
                error.help(format!("write '{}= 1'", op.spelling()))
            } else {
                error
            });
        }
        self.update(op, span, place, Expr::new(ExprKind::Int(1), Ty::INT, span), yields_old, span)
    }

    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        at: Span,
        target: &ast::Expr,
        value: &ast::Expr,
        span: Span,
    ) -> Expr {
        if op.is_none() {
            self.check_reversed_operator(at, value);
        }
        let (place, value) = (self.expr(target), self.value(value));
        if let Some(op) = op {
            return self.update(op, at, place, value, false, span);
        }
        if !self.check_store(&place, false) {
            return Expr::error(span);
        }
        let value = self.coerce(value, place.ty, Context::Assigning);
        let ty = value.ty;
        Expr::new(ExprKind::Assign(Box::new(place), Box::new(value)), ty, span)
    }

    fn update(&mut self, op: BinaryOp, at: Span, place: Expr, operand: Expr, yields_old: bool, span: Span) -> Expr {
        if !self.check_store(&place, true) || operand.is_error() {
            return Expr::error(span);
        }
        let ty = place.ty.unqualified();
        let (working, operand) =
            if ty.is_pointer() && operand.ty.is_integer() && matches!(op, BinaryOp::Add | BinaryOp::Sub) {
                if !self.check_stride(ty, span) {
                    return Expr::error(span);
                }
                (ty, operand)
            } else {
                match self.working_type(op, &place, &operand).filter(|working| working.is_vector() == ty.is_vector()) {
                    Some(working) => {
                        self.note_widening(working, &place, &operand, at);
                        (working, self.right_operand(op, operand, working))
                    }
                    None => return self.invalid_operands(&format!("{}=", op.spelling()), at, ty, operand.ty),
                }
            };
        Expr::new(ExprKind::Update(Box::new(Update { place, op, operand, working, yields_old })), ty, span)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, at: Span, left: &ast::Expr, right: &ast::Expr, span: Span) -> Expr {
        self.check_precedence(op, at, left, right);
        let (syntax, left, right) = ([left, right], self.value(left), self.value(right));
        if left.is_error() || right.is_error() {
            return Expr::error(span);
        }
        let make = |left, right, ty| Expr::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span);
        if matches!(op, BinaryOp::LogicalAnd | BinaryOp::LogicalOr) && left.ty.is_testable() && right.ty.is_testable() {
            return make(left, right, Ty::INT);
        }
        if let Some(working) = self.working_type(op, &left, &right) {
            self.check_constants(op, at, [(syntax[0], &left), (syntax[1], &right)], working);
            let working = if is_test(op) { self.comparison_type(working, &left, &right) } else { working };
            self.note_widening(working, &left, &right, at);
            if working.is_vector() {
                self.check_constant_fits(&left, working);
            }
            let right = self.right_operand(op, right, working);
            return make(self.convert(left, working), right, if is_test(op) { truth_type(working) } else { working });
        }
        match (op, left.ty.is_pointer(), right.ty.is_pointer()) {
            (BinaryOp::Add | BinaryOp::Sub, true, false) if right.ty.is_integer() => self.offset(op, left, right, span),
            (BinaryOp::Add, false, true) if left.ty.is_integer() => self.offset(op, right, left, span),
            (BinaryOp::Sub, true, true) if self.point_at_one_type(left.ty, right.ty) => {
                match self.check_stride(left.ty, span) {
                    true => Expr::new(ExprKind::Distance(Box::new(left), Box::new(right)), Ty::LONG, span),
                    false => Expr::error(span),
                }
            }
            _ => match is_test(op).then(|| self.common_pointer(&left, &right, "comparison", at)).flatten() {
                Some(ty) => make(self.convert(left, ty), self.convert(right, ty), Ty::INT),
                None => self.invalid_operands(op.spelling(), at, left.ty, right.ty),
            },
        }
    }

    /// The type in which an operator works on two numbers or vectors.
    fn working_type(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<Ty> {
        if needs_integers(op) && !(has_integer_lanes(left.ty) && has_integer_lanes(right.ty)) {
            return None;
        }
        match (left.ty.lanes()?, right.ty.lanes()?) {
            ((_, 1), (_, 1)) if is_shift(op) => Some(self.promoted_type(left)),
            ((_, lanes), (_, count_lanes)) if is_shift(op) && lanes == count_lanes => Some(left.ty.unqualified()),
            _ => self.common_number(left, right),
        }
    }

    fn common_number(&self, left: &Expr, right: &Expr) -> Option<Ty> {
        let (left, right) = (self.promoted_type(left).lanes()?, self.promoted_type(right).lanes()?);
        let (scalar, lanes) = match (left, right) {
            ((left, 1), (right, 1)) => (left.common(right), 1),
            ((scalar, 1), vector) | (vector, (scalar, 1)) if vector.0.is_float() || !scalar.is_float() => vector,
            _ if left == right => left,
            _ => return None,
        };
        Some(Ty::with_lanes(scalar, lanes))
    }

    /// A `float` compares with a `double` constant that is also a `float` just as well without being widened.
    fn comparison_type(&self, working: Ty, left: &Expr, right: &Expr) -> Ty {
        let is_float = |operand: &Expr| {
            operand.ty == Ty::FLOAT
                || !operand.ty.is_integer()
                    && matches!(self.program.fold(operand), Ok(Value::Float(value)) if f64::from(value as f32) == value)
        };
        if working == Ty::DOUBLE && is_float(right) && is_float(left) { Ty::FLOAT } else { working }
    }

    fn right_operand(&mut self, op: BinaryOp, operand: Expr, working: Ty) -> Expr {
        if has_integer_lanes(working) && (is_shift(op) || matches!(op, BinaryOp::Div | BinaryOp::Rem)) {
            let bits = working.lane().map_or(0, Scalar::bits);
            match self.program.fold_integer(&operand) {
                Ok(count) if is_shift(op) && !(0..bits.into()).contains(&count) => {
                    self.warn(
                        Warning::ShiftCountOverflow,
                        operand.span,
                        format!("a shift by {count} is taken modulo {bits}, the width of its type"),
                    );
                }
                Ok(0) if !is_shift(op) => self.warn(Warning::DivisionByZero, operand.span, "division by zero"),
                _ => {}
            }
        }
        if working.is_vector() {
            self.check_constant_fits(&operand, working);
        }
        if is_shift(op) && !working.is_vector() { operand } else { self.convert(operand, working) }
    }

    /// Records where a constant `double` first drags a value that is known only at run time up to its type.
    fn note_widening(&mut self, working: Ty, left: &Expr, right: &Expr, at: Span) {
        let is_widened = |operand: &Expr| operand.ty.kind != working.kind && self.program.fold(operand).is_err();
        if working == Ty::DOUBLE && self.body.uses.widens_to_double.is_none() && (is_widened(left) || is_widened(right))
        {
            self.body.uses.widens_to_double = Some(at);
        }
    }

    fn invalid_operands(&mut self, op: &str, at: Span, left: Ty, right: Ty) -> Expr {
        let mut error = Diagnostic::error(
            at,
            format!("invalid operands to '{op}': '{}' and '{}'", self.show(left), self.show(right)),
        );
        match (left.lanes(), right.lanes()) {
            (Some((a, _)), Some((b, _))) if op.starts_with('%') && (a.is_float() || b.is_float()) => {
                error = error.help("the remainder of floats is 'fmod(a, b)'");
            }
            (Some((lane, lanes @ 2..)), Some((scalar, 1))) | (Some((scalar, 1)), Some((lane, lanes @ 2..)))
                if scalar.is_float() && !lane.is_float() =>
            {
                error = error.help(format!(
                    "an integer vector takes no float; convert it first with 'convert_float{lanes}(...)'"
                ));
            }
            (Some((_, 2..)), Some((_, 2..))) if left.kind != right.kind => {
                error = self.advise_conversion(error, right, left)
            }
            _ => {}
        }
        self.reject(error)
    }

    pub(super) fn offset(&mut self, op: BinaryOp, pointer: Expr, index: Expr, span: Span) -> Expr {
        let ty = pointer.ty;
        match self.check_stride(ty, span) {
            true => Expr::new(ExprKind::Offset(op, Box::new(pointer), Box::new(index)), ty, span),
            false => Expr::error(span),
        }
    }

    /// Whether it is known how far a pointer steps. As in GNU C, a `void *` steps by bytes.
    fn check_stride(&mut self, pointer: Ty, span: Span) -> bool {
        let types = &self.program.types;
        let unknown = types.pointee(pointer).filter(|&ty| !ty.is_void() && !types.is_complete(ty));
        if let Some(ty) = unknown {
            self.error(span, format!("arithmetic on a pointer to '{}', whose size is not known", self.show(ty)));
        }
        unknown.is_none()
    }

    fn point_at_one_type(&self, left: Ty, right: Ty) -> bool {
        let types = &self.program.types;
        types
            .pointee(left)
            .zip(types.pointee(right))
            .is_some_and(|(left, right)| types.compatible_unqualified(left, right))
    }

    /// The pointer type that both operands of a comparison or a conditional take.
    fn common_pointer(&mut self, left: &Expr, right: &Expr, what: &str, at: Span) -> Option<Ty> {
        let (pointer, other) = if left.ty.is_pointer() && !(right.ty.is_pointer() && self.is_null(left)) {
            (left, right)
        } else {
            (right, left)
        };
        let pointee = self.program.types.pointee(pointer.ty)?;
        let fit = self.pointer_fit(pointer.ty, other.ty);
        if self.is_null(other) {
            return Some(pointer.ty);
        } else if fit.is_none() && !other.ty.is_integer() {
            return None;
        } else if matches!(fit, None | Some(PointerFit::Incompatible)) {
            self.warn(
                Warning::IncompatiblePointerTypes,
                at,
                format!("{what} of distinct types: '{}' and '{}'", self.show(left.ty), self.show(right.ty)),
            );
        }
        let Some(other_pointee) = self.program.types.pointee(other.ty) else { return Some(pointer.ty) };
        let common =
            if self.point_at_one_type(pointer.ty, other.ty) { pointee } else { Ty::VOID.qualified_like(pointee) };
        Some(self.program.types.pointer_to(common.qualified_like(other_pointee)))
    }

    /// Checks the condition of a statement or of `?:`.
    pub(super) fn test(&mut self, condition: Expr) -> Expr {
        if condition.ty.is_testable() || condition.is_error() {
            self.check_address_test(&condition);
            return condition;
        }
        let error = Diagnostic::error(
            condition.span,
            format!("a condition must be a scalar, not '{}'", self.show(condition.ty)),
        );
        self.reject(match condition.ty.is_vector() {
            true => error.help("test the lanes one by one, as in 'v.x && v.y'"),
            false if self.program.types.holds_objects(condition.ty) => {
                error.help("test a handle with 'rsIsObject(...)'")
            }
            false => error,
        })
    }

    pub(super) fn conditional(
        &mut self,
        condition: &ast::Expr,
        then: Option<&ast::Expr>,
        otherwise: &ast::Expr,
        span: Span,
    ) -> Expr {
        let condition = self.value(condition);
        let condition =
            if condition.ty.is_vector() && has_integer_lanes(condition.ty) { condition } else { self.test(condition) };
        let (condition, then) = match then {
            Some(then) => (condition, self.value(then)),
            None => self.twice(condition),
        };
        let otherwise = self.value(otherwise);
        if condition.is_error() || then.is_error() || otherwise.is_error() {
            return Expr::error(span);
        }
        let common = match self.common_number(&then, &otherwise) {
            Some(ty) => Some(ty),
            None if then.ty.is_void() || otherwise.ty.is_void() => Some(Ty::VOID),
            None if then.ty.kind == otherwise.ty.kind => Some(then.ty),
            None => self.common_pointer(&then, &otherwise, "conditional", span),
        };
        let Some(mut ty) = common else { return self.invalid_operands("?:", span, then.ty, otherwise.ty) };
        if let Kind::Vector(_, lanes) = condition.ty.kind {
            let Some((scalar, _)) = ty.lanes().filter(|&(_, count)| count == 1 || count == lanes) else {
                return self.invalid(
                    span,
                    format!("a condition of '{}' cannot pick from '{}'", self.show(condition.ty), self.show(ty)),
                );
            };
            ty = Ty::with_lanes(scalar, lanes);
        }
        Expr::new(
            ExprKind::Conditional(Box::new([condition, self.convert(then, ty), self.convert(otherwise, ty)])),
            ty,
            span,
        )
    }

    /// The comma operator. `first` checks the first operand.
    pub(super) fn comma(&mut self, syntax: &[ast::Expr], first: fn(&mut Self, &ast::Expr) -> Expr, span: Span) -> Expr {
        let check = |(at, operand)| if at == 0 { first(self, operand) } else { self.value(operand) };
        let operands: Vec<_> = syntax.iter().enumerate().map(check).collect();
        let last = operands.last().filter(|_| !operands.iter().any(Expr::is_error));
        let ty = last.map_or(Ty::ERROR, |last| last.ty);
        Expr::new(ExprKind::Comma(operands), ty, span)
    }

    /// The first operand of `a ?: b` as the condition and as the value, evaluated once.
    fn twice(&mut self, operand: Expr) -> (Expr, Expr) {
        let (ty, span) = (operand.ty, operand.span);
        if let Some(value) = self.program.fold(&operand).ok().filter(|_| ty.is_testable()) {
            return (Expr::new(ExprKind::Int(value.is_true().into()), Ty::INT, span), operand);
        }
        let (local, assignment) = self.temporary(operand);
        (assignment, Expr::new(ExprKind::Local(local), ty, span))
    }
}
