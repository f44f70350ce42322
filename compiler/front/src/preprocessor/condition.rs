//! Evaluates the expression of `#if` and `#elif`, in 64 bits (C99 6.10.1).

use super::{Preprocessor, Result};
use crate::ast::BinaryOp;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::literal::{self, Number};
use crate::session::Session;
use crate::source::Span;

impl Preprocessor<'_> {
    /// Whether the condition holds. One that is reported as wrong does not.
    pub(super) fn condition(&mut self, word: Token, operands: &[Token]) -> Result<bool> {
        self.expansion.is_in_condition = true;
        let tokens = self.expand_all(operands)?;
        self.expansion.is_in_condition = false;
        let end = operands.last().unwrap_or(&word).span.after();
        let mut evaluator = Evaluator { session: self.session, tokens: &tokens, end, depth: 0 };
        let outcome = evaluator.conditional(true).and_then(|value| match evaluator.tokens {
            [] => Ok(value.bits != 0),
            _ => evaluator.fail("expected an operator in the preprocessor expression"),
        });
        Ok(outcome.unwrap_or_else(|(span, message)| {
            self.session.error(span, message);
            false
        }))
    }
}

#[derive(Clone, Copy)]
struct Value {
    bits: u64,
    is_unsigned: bool,
}

impl Value {
    fn signed(value: impl Into<i64>) -> Self {
        Self { bits: value.into() as u64, is_unsigned: false }
    }

    fn exact(self) -> i128 {
        if self.is_unsigned { self.bits.into() } else { (self.bits as i64).into() }
    }
}

type Outcome<T> = Result<T, (Span, String)>;

/// In each method, `is_live` is false within an operand that `&&`, `||` or `?:` does not evaluate.
struct Evaluator<'a> {
    session: &'a Session,
    tokens: &'a [Token],
    end: Span,
    depth: usize,
}

impl Evaluator<'_> {
    fn peek(&self) -> &str {
        self.tokens.first().map_or("", |token| self.session.name(token.symbol))
    }

    fn eat(&mut self, spelling: &str) -> bool {
        let matches = self.peek() == spelling;
        self.tokens = &self.tokens[usize::from(matches)..];
        matches
    }

    fn expect(&mut self, spelling: &str) -> Outcome<()> {
        if self.eat(spelling) {
            Ok(())
        } else {
            self.fail(format!("expected '{spelling}' in the preprocessor expression"))
        }
    }

    fn fail<T>(&self, message: impl Into<String>) -> Outcome<T> {
        Err((self.tokens.first().map_or(self.end, |token| token.span), message.into()))
    }

    fn nested(&mut self, parse: fn(&mut Self, bool) -> Outcome<Value>, is_live: bool) -> Outcome<Value> {
        if self.depth >= limits::BRACKET_DEPTH {
            return self.fail(format!("the expression is nested past the limit of {}", limits::BRACKET_DEPTH));
        }
        self.depth += 1;
        let value = parse(self, is_live);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, is_live: bool) -> Outcome<Value> {
        let condition = self.binary(0, is_live)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let holds = condition.bits != 0;
        let then = self.nested(Self::conditional, is_live && holds)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional, is_live && !holds)?;
        let bits = if holds { then.bits } else { otherwise.bits };
        Ok(Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned })
    }

    /// Reads operators that bind more tightly than `precedence`.
    fn binary(&mut self, precedence: u8, is_live: bool) -> Outcome<Value> {
        let mut left = self.unary(is_live)?;
        while let Some(op) = BinaryOp::from_spelling(self.peek()).filter(|op| op.precedence() > precedence) {
            let span = self.tokens[0].span;
            self.tokens = &self.tokens[1..];
            let is_decided = matches!((op, left.bits), (BinaryOp::LogicalAnd, 0) | (BinaryOp::LogicalOr, 1..));
            let right = self.binary(op.precedence(), is_live && !is_decided)?;
            if is_live && right.bits == 0 && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                return Err((span, "division by zero in the preprocessor expression".into()));
            }
            left = apply(op, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Outcome<Value> {
        if self.eat("(") {
            let mut value = self.nested(Self::conditional, is_live)?;
            while self.eat(",") {
                value = self.nested(Self::conditional, is_live)?;
            }
            return self.expect(")").map(|()| value);
        }
        if let Some(operator) = ["+", "-", "~", "!"].into_iter().find(|operator| self.eat(operator)) {
            let value = self.nested(Self::unary, is_live)?;
            return Ok(match operator {
                "-" => Value { bits: value.bits.wrapping_neg(), ..value },
                "~" => Value { bits: !value.bits, ..value },
                "!" => Value::signed(value.bits == 0),
                _ => value,
            });
        }
        let value = match self.tokens.first().map(|token| token.kind) {
            Some(Kind::Identifier) => Ok(Value::signed(0)),
            Some(Kind::Char) => literal::character(self.peek()).map(Value::signed),
            Some(Kind::Number) => literal::number(self.peek()).and_then(|number| match number {
                Number::Int(literal) => {
                    let is_unsigned = self.peek().contains(['u', 'U']) || literal.value > i64::MAX as u64;
                    Ok(Value { bits: literal.value, is_unsigned })
                }
                Number::Float(_) => Err("floating constant in the preprocessor expression".into()),
            }),
            _ => Err("expected a value in the preprocessor expression".into()),
        };
        let value = value.or_else(|message| self.fail(message))?;
        self.tokens = &self.tokens[1..];
        Ok(value)
    }
}

fn apply(op: BinaryOp, left: Value, right: Value) -> Value {
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !matches!(op, BinaryOp::Shl | BinaryOp::Shr));
    let (a, b) = (Value { is_unsigned, ..left }.exact(), Value { is_unsigned, ..right }.exact());
    let result = match op {
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b).unwrap_or(0),
        BinaryOp::Rem => a.checked_rem(b).unwrap_or(0),
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Shl => a << right.bits.min(64),
        BinaryOp::Shr => a >> right.bits.min(64),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::BitOr => a | b,
        BinaryOp::Lt => return Value::signed(a < b),
        BinaryOp::Gt => return Value::signed(a > b),
        BinaryOp::Le => return Value::signed(a <= b),
        BinaryOp::Ge => return Value::signed(a >= b),
        BinaryOp::Eq => return Value::signed(a == b),
        BinaryOp::Ne => return Value::signed(a != b),
        BinaryOp::LogicalAnd => return Value::signed(a != 0 && b != 0),
        BinaryOp::LogicalOr => return Value::signed(a != 0 || b != 0),
    };
    Value { bits: result as u64, is_unsigned }
}
