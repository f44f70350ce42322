//! Expressions: the dispatch over their kinds, names, literals and `sizeof`.

use std::mem;
use std::rc::Rc;

use super::Checker;
use super::scope::{Entity, Key};
use crate::ast::{self, Designator, Ident};
use crate::diagnostic::Diagnostic;
use crate::library;
use crate::sema::constant::Data;
use crate::sema::limits;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Expr, ExprKind, Global, Initializer, Origin};
use crate::sema::types::{Kind, Length, Ty};
use crate::source::Span;
use crate::warning::Warning;

/// The expression inside any parentheses.
pub fn unparenthesized(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::ExprKind::Paren(inner) = &expr.kind {
        expr = inner;
    }
    expr
}

impl Checker<'_> {
    /// Checks an expression, leaving a place as a place.
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Expr {
        use ast::ExprKind as Syntax;
        let span = expr.span;
        let checked = match &expr.kind {
            _ if self.has_stopped => return Expr::error(span),
            Syntax::Name(symbol) => self.identifier(Ident { symbol: *symbol, span }),
            Syntax::Int(literal) => {
                let types = if literal.is_long { [Ty::LONG, Ty::ULONG] } else { [Ty::INT, Ty::UINT] };
                Expr::new(ExprKind::Int(literal.value.into()), types[usize::from(literal.is_unsigned)], span)
            }
            Syntax::Float(literal) => {
                return Expr::new(
                    ExprKind::Float(literal.value),
                    if literal.is_float { Ty::FLOAT } else { Ty::DOUBLE },
                    span,
                );
            }
            Syntax::Char(value) => Expr::new(ExprKind::Int((*value).into()), Ty::INT, span),
            Syntax::String(text) => self.string_literal(text, span),
            Syntax::Paren(inner) => Expr { span, ..self.expr(inner) },
            Syntax::Unary(op, operand) => self.unary(*op, operand, span),
            Syntax::Binary { op, op_span, left, right } => self.binary(*op, *op_span, left, right, span),
            Syntax::Assign { op, op_span, target, value } => self.assignment(*op, *op_span, target, value, span),
            Syntax::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then.as_deref(), otherwise, span)
            }
            Syntax::Comma(operands) => self.comma(operands, Self::discarded, span),
            Syntax::Call { callee, arguments } => self.call(callee, arguments, span),
            Syntax::Index { base, index } => self.index(base, index, false, span),
            Syntax::Member { base, name, arrow } => self.member(base, *name, *arrow, span),
            Syntax::Cast(name, operand) => self.with_lengths(|this| this.cast(name, operand, span)),
            Syntax::CompoundLiteral(name, list) => self.with_lengths(|this| this.compound_literal(name, list, span)),
            Syntax::SizeOfExpr(operand) => self.measure(span, Measure::Size, |this| this.measured_type(operand)),
            Syntax::SizeOfType(name) => self.measure(span, Measure::Size, |this| this.type_name(name)),
            Syntax::AlignOfExpr(operand) => self.measure(span, Measure::Alignment, |this| this.measured_type(operand)),
            Syntax::AlignOfType(name) => self.measure(span, Measure::Alignment, |this| this.type_name(name)),
            Syntax::OffsetOf(name, path) => match self.offset_of(name, path) {
                Some(offset) => Expr::new(ExprKind::Int(offset), Ty::ULONG, span),
                None => Expr::error(span),
            },
            Syntax::TypesCompatible(first, second) => self.types_compatible(first, second, span),
            Syntax::ConvertVector(vector, name) => self.convert_vector(vector, name, span),
            Syntax::Generic(operand, associations) => self.generic(operand, associations, span),
            Syntax::Statements(block) => self.statement_expression(block, span),
            Syntax::Error => Expr::error(span),
        };
        let may_be_first_double = checked.ty.lane() == Some(Scalar::Double) && self.body.uses.spells_double.is_none();
        if may_be_first_double && (checked.is_lvalue() || matches!(checked.kind, ExprKind::Call(..))) {
            self.note_double(checked.ty, span);
        }
        if self.program.folding_steps.get() > limits::FOLDING_STEPS {
            self.past_limit(span, format!("constant expressions take more than {} steps", limits::FOLDING_STEPS));
        }
        checked
    }

    fn identifier(&mut self, name: Ident) -> Expr {
        let span = name.span;
        let Some(binding) = self.lookup(Key::Name(name.symbol)) else {
            let text = self.name(name.symbol);
            if let ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(function)) = (&*text, self.body.function)
            {
                let function = self.program.functions[function].name.clone();
                return self.string_literal(function.as_bytes(), span);
            } else if library::is_function(&text) || library::is_builtin_form(&text) {
                return self.invalid(span, format!("built-in function '{text}' can only be called"));
            }
            self.undeclared(name, false);
            return Expr::error(span);
        };
        match binding.entity {
            Entity::Local(id) => Expr::new(ExprKind::Local(id), self.program.locals[id].ty, span),
            Entity::Global(id) => {
                self.program.globals[id].first_use.get_or_insert(span);
                Expr::new(ExprKind::Global(id), self.program.globals[id].ty, span)
            }
            Entity::Enumerator(value, ty) => Expr::new(ExprKind::Int(value), ty, span),
            Entity::Function => match self.script.functions[&name.symbol][..] {
                [id] => {
                    self.body.uses.functions.push((id, span));
                    Expr::new(ExprKind::Function(id), Kind::Function(self.program.functions[id].signature).into(), span)
                }
                _ => self.invalid(span, format!("overloaded function '{}' can only be called", self.name(name.symbol))),
            },
            Entity::Type(_) => self.invalid(span, format!("'{}' is a type, not a value", self.name(name.symbol))),
            Entity::Error => Expr::error(span),
        }
    }

    fn string_literal(&mut self, text: &[u8], span: Span) -> Expr {
        let ty = self.program.types.array_of(Ty::CHAR, Length::Known(text.len() as u32 + 1));
        let id = *self.script.strings.entry(Rc::from(text)).or_insert_with(|| {
            let data = Some(Data { bytes: [text, &[0]].concat(), ..Data::default() });
            self.program.globals.alloc(Global { data, ..Global::new("string".into(), ty, span, Origin::String) })
        });
        Expr::new(ExprKind::Global(id), ty, span)
    }

    fn compound_literal(&mut self, name: &ast::TypeName, list: &ast::InitializerList, span: Span) -> Expr {
        let ty = self.type_name(name);
        let (ty, initializer) = self.list_initializer(ty, list);
        self.unnamed_object(ty, initializer, span)
    }

    pub(super) fn unnamed_object(&mut self, ty: Ty, initializer: Initializer, span: Span) -> Expr {
        if initializer.has_errors {
            Expr::error(span)
        } else if self.body.function.is_none() || self.body.in_static_initializer {
            let id = self.program.globals.alloc(Global::new("literal".into(), ty, span, Origin::Literal));
            self.give_contents(id, &initializer);
            Expr::new(ExprKind::Global(id), ty, span)
        } else {
            Expr::new(ExprKind::Literal(self.add_local(None, ty, span), initializer), ty, span)
        }
    }

    /// Checks something that never runs, so that what it calls and touches does not count.
    pub(super) fn unevaluated<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (mem::take(&mut self.body.uses), mem::take(&mut self.body.lengths));
        let result = check(self);
        (self.body.uses, self.body.lengths) = outer;
        result
    }

    fn measured_type(&mut self, operand: &ast::Expr) -> Ty {
        let (operand, calls) = self.unevaluated(|this| (this.expr(operand), mem::take(&mut this.body.uses.functions)));
        let ty = operand.ty;
        if matches!(operand.kind, ExprKind::BitField(..)) {
            return self.invalid(operand.span, "a bit-field has no size or alignment of its own").ty;
        } else if matches!(operand.kind, ExprKind::Local(id) if self.script.array_parameters.contains(&id)) {
            self.warn(
                Warning::SizeofArrayArgument,
                operand.span,
                "an array parameter is a pointer, so this measures the pointer and not the array",
            );
        } else if self.program.types.is_variable(ty) {
            // An operand of this type alone is evaluated (C99 6.5.3.4).
            let operand = self.decay(operand);
            self.body.lengths.push(operand);
            self.body.uses.functions.extend(calls);
        }
        ty
    }

    fn measure(&mut self, span: Span, measure: Measure, operand: impl FnOnce(&mut Self) -> Ty) -> Expr {
        self.with_lengths(|this| {
            let spells_double = this.body.uses.spells_double;
            let ty = operand(this);
            this.body.uses.spells_double = spells_double;
            let types = &this.program.types;
            let kind = match measure {
                _ if ty.is_error() => return Expr::error(span),
                _ if ty.is_aggregate() && !types.is_complete(ty) => {
                    return this.invalid(span, format!("incomplete type '{}' has no size or alignment", this.show(ty)));
                }
                Measure::Alignment => ExprKind::Int(types.align(ty).into()),
                Measure::Size if types.is_variable(ty) => ExprKind::SizeOf(ty),
                Measure::Size => ExprKind::Int(types.size(ty).into()),
            };
            Expr::new(kind, Ty::ULONG, span)
        })
    }

    fn offset_of(&mut self, name: &ast::TypeName, path: &[Designator]) -> Option<i128> {
        let (mut ty, mut offset) = (self.type_name(name), 0);
        for designator in path {
            match designator {
                Designator::Member(name) => {
                    let field = self.field(ty, *name)?;
                    if field.bits.is_some() {
                        self.error(name.span, "a bit-field has no offset in bytes");
                    }
                    (ty, offset) = (field.ty, offset + i128::from(field.offset));
                }
                Designator::Index(index) | Designator::Range(index, _) => {
                    let Some((element, _)) = self.program.types.array(ty) else {
                        self.error(index.span, format!("'{}' is not an array", self.show(ty)));
                        return None;
                    };
                    let index = self.integer_constant(index, "an index in 'offsetof'")?;
                    (ty, offset) = (element, offset + index * i128::from(self.program.types.size(element)));
                }
            }
        }
        Some((offset as u64).into())
    }

    /// The value of an expression that must be an integer constant, being `what`.
    pub(super) fn integer_constant(&mut self, expr: &ast::Expr, what: &str) -> Option<i128> {
        let expr = self.unevaluated(|this| this.value(expr));
        match self.program.fold_integer(&expr) {
            Ok(value) => return Some(value),
            Err(_) if expr.is_error() => {}
            Err(span) if expr.ty.is_integer() => self.not_constant(what, &expr, span),
            Err(_) => self.error(expr.span, format!("{what} must be an integer, not '{}'", self.show(expr.ty))),
        }
        None
    }

    pub(super) fn not_constant(&mut self, what: &str, expr: &Expr, culprit: Span) {
        let error = Diagnostic::error(expr.span, format!("{what} must be a constant"));
        self.report(if culprit == expr.span { error } else { error.note_at(culprit, "this is not constant") });
    }
}

#[derive(Clone, Copy)]
enum Measure {
    Size,
    Alignment,
}
