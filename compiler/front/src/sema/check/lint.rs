//! Warnings about code that is valid, and seldom what was meant. What a macro writes is let pass.

use super::Checker;
use super::expr::unparenthesized;
use super::scope::Key;
use crate::ast::{self, BinaryOp, UnaryOp};
use crate::diagnostic::Diagnostic;
use crate::sema::constant::is_test;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Expr, ExprKind};
use crate::sema::types::Ty;
use crate::source::Span;
use crate::warning::Warning;

const PARENTHESES_HELP: &str = "use parentheses to show which is meant to come first";
/// The height of the tallest operand that is tried as a constant. Trying all of a chain would take quadratic time.
const CONSTANT_DEPTH: u32 = 8;

/// An operand as it is written, and as it has been checked.
type Operand<'e> = (&'e ast::Expr, &'e Expr);

/// Whether an expression is written as a test, and so is 0 or 1.
fn is_truth(syntax: &ast::Expr) -> bool {
    match unparenthesized(syntax).kind {
        ast::ExprKind::Binary { op, .. } => is_test(op),
        ast::ExprKind::Unary(op, _) => op == UnaryOp::Not,
        _ => false,
    }
}

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Lt | Gt | Le | Ge | Eq | Ne)
}

impl Checker<'_> {
    /// Checks an expression that stands alone for its effects.
    pub(super) fn discarded(&mut self, syntax: &ast::Expr) -> Expr {
        let value = self.value(syntax);
        if !value.is_error() && self.wants_warnings() {
            self.check_unused(syntax, &value);
        }
        value
    }

    fn check_unused(&mut self, syntax: &ast::Expr, value: &Expr) {
        use ast::ExprKind as Syntax;
        let unused = |span, what| {
            Diagnostic::warning(Warning::UnusedValue, span, format!("the result of this {what} is unused"))
        };
        let warning = match (&syntax.kind, &value.kind) {
            _ if syntax.span.is_in_macro() || value.ty.is_void() => return,
            (Syntax::Paren(inner), _) => return self.check_unused(inner, value),
            (Syntax::Comma(operands), ExprKind::Comma(values)) => {
                return self.check_unused(&operands[operands.len() - 1], &values[values.len() - 1]);
            }
            (&Syntax::Binary { op, op_span, .. }, _) => match op {
                _ if op_span.is_in_macro() => return,
                BinaryOp::LogicalAnd | BinaryOp::LogicalOr => return,
                BinaryOp::Eq => unused(op_span, "comparison").help("use '=' to assign"),
                _ if is_comparison(op) => unused(op_span, "comparison"),
                _ => unused(op_span, "operation").help(format!("use '{}=' to assign", op.spelling())),
            },
            (Syntax::Call { callee, .. }, _) if self.only_computes(callee, value) => {
                unused(syntax.span, "call").note("the function does not change its arguments")
            }
            (Syntax::Name(_), _) if self.program.types.pointee(value.ty).is_some_and(Ty::is_function) => {
                unused(syntax.span, "expression").help("add '()' to call the function")
            }
            (_, ExprKind::Update(_)) => return,
            (Syntax::Name(_) | Syntax::Int(_) | Syntax::Float(_) | Syntax::Char(_) | Syntax::String(_), _)
            | (Syntax::Unary(..) | Syntax::Index { .. } | Syntax::Member { .. } | Syntax::Cast(..), _) => {
                unused(syntax.span, "expression")
            }
            _ => return,
        };
        self.report(warning);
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

    /// Warns of `a & b == c`, `a << b + c` and `!a == b`.
    pub(super) fn check_precedence(&mut self, op: BinaryOp, at: Span, left: &ast::Expr, right: &ast::Expr) {
        use BinaryOp::*;
        let inner = |operand: &ast::Expr| match operand.kind {
            ast::ExprKind::Binary { op, op_span, .. } => Some((op, op_span)),
            _ => None,
        };
        if let ast::ExprKind::Unary(UnaryOp::Not, negated) = &left.kind
            && (is_comparison(op) || op == BitAnd)
            && !(at.is_in_macro() || is_truth(negated) || is_truth(right))
        {
            let warning = Diagnostic::warning(
                Warning::Parentheses,
                left.span,
                format!("'!' is evaluated before '{}'", op.spelling()),
            );
            self.report(warning.help(PARENTHESES_HELP));
        }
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
            let warning =
                Diagnostic::warning(Warning::Parentheses, span, format!("'{inner}' is evaluated before '{op}'"));
            self.report(warning.help(PARENTHESES_HELP));
        }
    }

    /// Warns of constants that make an operator on integers do what was not meant.
    pub(super) fn check_constants(&mut self, op: BinaryOp, at: Span, operands: [Operand; 2], working: Ty) {
        let Some(working) = working.scalar() else { return };
        let warning = match op {
            _ if at.is_in_macro() || working.is_float() || !working.is_signed() => None,
            BinaryOp::BitXor => self.mistaken_power(at, operands),
            _ if is_comparison(op) => {
                let [left, right] = operands;
                self.settled_comparison(at, left, right).or_else(|| self.settled_comparison(at, right, left))
            }
            _ => self.overflow(op, at, operands, working),
        };
        if let Some(warning) = warning {
            self.report(warning);
        }
    }

    fn constant_operand(&self, (syntax, value): Operand) -> Option<i128> {
        (syntax.depth <= CONSTANT_DEPTH).then(|| self.program.fold_integer(value).ok())?
    }

    /// `2 ^ 8`
    fn mistaken_power(&self, at: Span, [(base, _), (exponent, _)]: [Operand; 2]) -> Option<Diagnostic> {
        let is_number = |side: &ast::Expr| matches!(side.kind, ast::ExprKind::Int(_)) && !side.span.is_in_macro();
        (is_number(base) && is_number(exponent) && matches!(self.session.sources.text(base.span), "2" | "10")).then(
            || {
                Diagnostic::warning(Warning::XorUsedAsPow, at, "'^' is an exclusive or, not a power")
                    .help("use '<<' or 'pow(...)'")
            },
        )
    }

    /// `byte == 300`
    fn settled_comparison(&self, at: Span, varying: Operand, bound: Operand) -> Option<Diagnostic> {
        let scalar = if is_truth(varying.0) { Scalar::Bool } else { varying.1.ty.scalar()? };
        let bound = self.constant_operand(bound)?;
        (scalar.wrap(bound) != bound && self.constant_operand(varying).is_none()).then(|| {
            let name = scalar.name();
            Diagnostic::warning(
                Warning::TautologicalCompare,
                at,
                format!("no '{name}' is {bound}, so this comparison always has the same result"),
            )
        })
    }

    /// `100000 * 100000`
    fn overflow(&self, op: BinaryOp, at: Span, [left, right]: [Operand; 2], working: Scalar) -> Option<Diagnostic> {
        let calculate = match op {
            BinaryOp::Add => i128::checked_add,
            BinaryOp::Sub => i128::checked_sub,
            BinaryOp::Mul => i128::checked_mul,
            _ => return None,
        };
        let exact = calculate(self.constant_operand(left)?, self.constant_operand(right)?)?;
        let (name, kept) = (working.name(), working.wrap(exact));
        (kept != exact).then(|| {
            Diagnostic::warning(
                Warning::IntegerOverflow,
                at,
                format!("the result, {exact}, overflows '{name}' and becomes {kept}"),
            )
        })
    }

    /// Warns of `a =+ 1`.
    pub(super) fn check_reversed_operator(&mut self, equals: Span, value: &ast::Expr) {
        if let ast::ExprKind::Unary(op @ (UnaryOp::Plus | UnaryOp::Negate), operand) = &value.kind
            && !equals.is_in_macro()
            && (value.span.start == equals.end && operand.span.start > equals.end + 1 && !operand.span.is_in_macro())
        {
            let sign = if *op == UnaryOp::Plus { '+' } else { '-' };
            self.warn(
                Warning::ReversedAssignment,
                equals,
                format!("'={sign}' assigns a signed value; did you mean '{sign}='?"),
            );
        }
    }

    /// Warns if a condition is the bare name of a function or an array.
    pub(super) fn check_address_test(&mut self, condition: &Expr) {
        if let ExprKind::AddressOf(named) = &condition.kind
            && matches!(named.kind, ExprKind::Function(_) | ExprKind::Local(_) | ExprKind::Global(_))
            && !condition.span.is_in_macro()
        {
            let warning =
                Diagnostic::warning(Warning::Address, condition.span, "this is an address, which is always true");
            self.report(if named.ty.is_function() { warning.help("add '()' to call the function") } else { warning });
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
                    self.warn(
                        Warning::ReturnStackAddress,
                        value.span,
                        "returning the address of a local variable, which ends with the call",
                    );
                }
            }
            _ => {}
        }
    }
}
