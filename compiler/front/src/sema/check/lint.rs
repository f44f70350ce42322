//! Warnings about code that is valid, and seldom what was meant. What a macro writes is let pass.

use super::Checker;
use super::scope::Key;
use crate::ast::{self, BinaryOp};
use crate::diagnostic::Diagnostic;
use crate::sema::tree::{Expr, ExprKind};
use crate::source::Span;

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Lt | Gt | Le | Ge | Eq | Ne)
}

impl Checker<'_> {
    /// Checks an expression that stands alone for its effects.
    pub(super) fn discarded(&mut self, syntax: &ast::Expr) -> Expr {
        let value = self.value(syntax);
        match &syntax.kind {
            _ if value.is_error() || !self.wants_warnings() => {}
            ast::ExprKind::Binary { op: BinaryOp::LogicalAnd | BinaryOp::LogicalOr, .. } => {}
            &ast::ExprKind::Binary { op, op_span, .. } if !op_span.is_in_macro() => {
                let what = if is_comparison(op) { "comparison" } else { "operation" };
                let warning = Diagnostic::warning(op_span, format!("the result of this {what} is unused"));
                self.report(match op {
                    BinaryOp::Eq => warning.help("use '=' to assign"),
                    _ if is_comparison(op) => warning,
                    _ => warning.help(format!("use '{}=' to assign", op.spelling())),
                });
            }
            ast::ExprKind::Call { callee, .. } if !callee.span.is_in_macro() && self.only_computes(callee, &value) => {
                let warning = Diagnostic::warning(syntax.span, "the result of this call is unused");
                self.report(warning.note("the function does not change its arguments"));
            }
            _ => {}
        }
        value
    }

    /// Whether `call` is of the library's maths, with no pointer through which it could give a second result.
    fn only_computes(&self, callee: &ast::Expr, call: &Expr) -> bool {
        let (&ast::ExprKind::Name(name), ExprKind::Call(_, arguments)) = (&callee.kind, &call.kind) else {
            return false;
        };
        self.scopes.get(Key::Name(name)).is_none()
            && !self.session.name(name).starts_with("rs")
            && arguments.iter().all(|argument| argument.ty.lanes().is_some())
    }

    /// Warns of `a & b == c` and `a << b + c`.
    pub(super) fn check_precedence(&mut self, op: BinaryOp, at: Span, left: &ast::Expr, right: &ast::Expr) {
        use BinaryOp::*;
        let inner = |operand: &ast::Expr| match operand.kind {
            ast::ExprKind::Binary { op, op_span, .. } => Some((op, op_span)),
            _ => None,
        };
        let is_bitwise = |op| matches!(op, BitAnd | BitXor | BitOr);
        let operands = [inner(left), inner(right)];
        let mut operators = operands.into_iter().flatten();
        let surprising = match op {
            _ if at.is_in_macro() => None,
            Shl | Shr => operators.find(|&(inner, _)| matches!(inner, Add | Sub)),
            // Between two tests, `&` and `|` are meant as `&&` and `||` that do not branch.
            _ if operators.clone().filter(|&(inner, _)| is_comparison(inner) || is_bitwise(inner)).count() == 2 => None,
            _ if is_bitwise(op) => operators.find(|&(inner, _)| is_comparison(inner)),
            _ => None,
        };
        if let Some((inner, span)) = surprising {
            let (op, inner) = (op.spelling(), inner.spelling());
            let warning = Diagnostic::warning(span, format!("'{inner}' is evaluated before '{op}'"));
            self.report(warning.help("use parentheses to show which is meant to come first"));
        }
    }

    /// Warns if `value`, which a function returns, points at one of that function's variables.
    pub(super) fn check_escape(&mut self, value: &Expr) {
        match &value.kind {
            ExprKind::Convert(pointer) | ExprKind::Offset(_, pointer, _) if value.ty.is_pointer() => {
                self.check_escape(pointer);
            }
            ExprKind::AddressOf(place) => {
                if let Some(ExprKind::Local(_) | ExprKind::Literal(..)) =
                    place.containers().last().map(|root| &root.kind)
                {
                    self.warn(value.span, "returning the address of a local variable, which ends with the call");
                }
            }
            _ => {}
        }
    }
}
