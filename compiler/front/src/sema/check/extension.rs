//! `_Generic`, and those of clang's `__builtin_` names that no function of the library could stand for.

use super::convert::Context;
use super::{Checker, counted};
use crate::ast::{self, Association, Ident};
use crate::diagnostic::Diagnostic;
use crate::library;
use crate::sema::tree::{Expr, ExprKind};
use crate::sema::types::{Kind, Ty};
use crate::source::Span;

fn truth(holds: bool, span: Span) -> Expr {
    Expr::new(ExprKind::Int(holds.into()), Ty::INT, span)
}

/// Evaluates `operands` in order, and gives the last.
fn sequence(operands: Vec<Expr>, span: Span) -> Expr {
    match operands.last() {
        Some(&Expr { ty, .. }) if !operands.iter().any(Expr::is_error) => {
            Expr::new(ExprKind::Comma(operands), ty, span)
        }
        _ => Expr::error(span),
    }
}

impl Checker<'_> {
    /// Checks a call of such a name. `None` if `name` is not one.
    pub(super) fn builtin_form(&mut self, name: Ident, arguments: &[ast::Expr], span: Span) -> Option<Expr> {
        let text = self.name(name.symbol);
        let float = |value, ty| Expr::new(ExprKind::Float(value), ty, span);
        let nothing = || Expr::new(ExprKind::Convert(Box::new(truth(false, span))), Ty::VOID, span);
        let is_empty_string =
            |syntax: &ast::Expr| matches!(&syntax.kind, ast::ExprKind::String(text) if text.is_empty());
        Some(match (text.strip_prefix("__builtin_")?, arguments) {
            ("inff" | "huge_valf", []) => float(f64::INFINITY, Ty::FLOAT),
            ("inf" | "huge_val", []) => float(f64::INFINITY, Ty::DOUBLE),
            ("nanf", [payload]) if is_empty_string(payload) => float(f64::NAN, Ty::FLOAT),
            ("nan", [payload]) if is_empty_string(payload) => float(f64::NAN, Ty::DOUBLE),
            ("nanf" | "nan", [payload]) => self.invalid(payload.span, format!("'{text}' takes only an empty string")),
            ("unreachable", []) => nothing(),
            ("assume", [condition]) => {
                self.unevaluated(|this| this.value(condition));
                nothing()
            }
            ("prefetch", [address] | [address, _] | [address, _, _]) => {
                sequence(vec![self.value(address), nothing()], span)
            }
            ("expect", [value, likely]) => {
                let (value, likely) = (self.value(value), self.value(likely));
                sequence(vec![likely, self.coerce(value, Ty::LONG, Context::Passing)], span)
            }
            ("constant_p", [operand]) => {
                let operand = self.unevaluated(|this| this.value(operand));
                truth(self.program.fold(&operand).is_ok(), span)
            }
            ("choose_expr", [condition, first, second]) => {
                match self.integer_constant(condition, "the condition of '__builtin_choose_expr'") {
                    Some(holds) => self.only([first, second], usize::from(holds == 0)),
                    None => Expr::error(span),
                }
            }
            ("shufflevector", [first, second, picks @ ..]) if (2..=4).contains(&picks.len()) => {
                self.shuffle([first, second], picks, span)
            }
            _ if library::is_builtin_form(&text) => {
                self.invalid(span, format!("'{text}' cannot take {}", counted(arguments.len(), "argument")))
            }
            _ => return None,
        })
    }

    /// Checks all of `operands`, and gives the one at `chosen`. The others never run.
    fn only<'e>(&mut self, operands: impl IntoIterator<Item = &'e ast::Expr>, chosen: usize) -> Expr {
        let mut result = Expr::error(Span::NONE);
        for (at, operand) in operands.into_iter().enumerate() {
            match at == chosen {
                true => result = self.expr(operand),
                false => drop(self.unevaluated(|this| this.expr(operand))),
            }
        }
        result
    }

    pub(super) fn generic(&mut self, operand: &ast::Expr, associations: &[Association], span: Span) -> Expr {
        let ty = self.unevaluated(|this| this.value(operand)).ty;
        let (mut matching, mut defaults) = (Vec::new(), Vec::new());
        for (at, association) in associations.iter().enumerate() {
            let Some(name) = &association.ty else {
                defaults.push(at);
                continue;
            };
            let candidate = self.unevaluated(|this| this.type_name(name));
            if candidate.is_error() || ty.is_error() {
                return Expr::error(span);
            }
            matching.extend(self.program.types.compatible(candidate, ty).then_some(at));
        }
        match (&matching[..], &defaults[..]) {
            _ if ty.is_error() => Expr::error(span),
            (_, &[_, second, ..]) => self.invalid(associations[second].value.span, "'_Generic' has two defaults"),
            (&[chosen], _) | ([], &[chosen]) => self.only(associations.iter().map(|each| &each.value), chosen),
            ([], []) => self.invalid(operand.span, format!("'_Generic' has no association for '{}'", self.show(ty))),
            _ => {
                let message = format!("'_Generic' has several associations for '{}'", self.show(ty));
                let note = "'signed char', 'long long' and 'long double' are the types 'char', 'long' and 'double'";
                self.reject(Diagnostic::error(operand.span, message).note(note))
            }
        }
    }

    pub(super) fn types_compatible(&mut self, first: &ast::TypeName, second: &ast::TypeName, span: Span) -> Expr {
        let [first, second] = [first, second].map(|name| self.unevaluated(|this| this.type_name(name)));
        truth(self.program.types.compatible_unqualified(first, second), span)
    }

    pub(super) fn convert_vector(&mut self, vector: &ast::Expr, name: &ast::TypeName, span: Span) -> Expr {
        let (vector, to) = (self.value(vector), self.type_name(name).unqualified());
        match (vector.ty.kind, to.kind) {
            (Kind::Error, _) | (_, Kind::Error) => Expr::error(span),
            (Kind::Vector(_, from), Kind::Vector(_, lanes)) if from == lanes => {
                Expr::new(ExprKind::Convert(Box::new(vector)), to, span)
            }
            _ => {
                let (from, to) = (self.show(vector.ty), self.show(to));
                self.invalid(span, format!("'{from}' and '{to}' are not vectors with as many lanes as each other"))
            }
        }
    }

    /// `__builtin_shufflevector`, which picks from the lanes of both vectors. A pick of -1 gives zero.
    fn shuffle(&mut self, vectors: [&ast::Expr; 2], picks: &[ast::Expr], span: Span) -> Expr {
        let vectors = vectors.map(|vector| self.value(vector));
        let ty = vectors[0].ty;
        let (scalar, count) = match ty.kind {
            _ if vectors.iter().any(Expr::is_error) => return Expr::error(span),
            Kind::Vector(scalar, count) if ty.kind == vectors[1].ty.kind => (scalar, count),
            _ => return self.invalid(span, "'__builtin_shufflevector' needs two vectors of one type"),
        };
        let [(first, set_first), (second, set_second)] = vectors.map(|vector| self.temporary(vector));
        let mut lanes = Vec::new();
        for pick in picks {
            lanes.push(match self.integer_constant(pick, "the lane to pick") {
                None => return Expr::error(span),
                Some(-1) => self.convert(truth(false, span), scalar.into()),
                Some(lane) if (0..2 * i128::from(count)).contains(&lane) => {
                    let vector = Expr::new(ExprKind::Local(if lane < count.into() { first } else { second }), ty, span);
                    Expr::new(ExprKind::Swizzle(Box::new(vector), vec![lane as u8 % count]), scalar.into(), span)
                }
                Some(lane) => return self.invalid(pick.span, format!("the two vectors have no lane {lane}")),
            });
        }
        let result = Expr::new(ExprKind::Vector(lanes), Ty::with_lanes(scalar, picks.len() as u8), span);
        sequence(vec![set_first, set_second, result], span)
    }
}
