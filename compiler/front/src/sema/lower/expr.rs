//! Expressions, as values and as conditions.

use rsc_ir::{self as ir, Comparison, Type, Value, Values};

use super::{Lowering, ir_type};
use crate::ast::BinaryOp;
use crate::sema::constant::is_test;
use crate::sema::tree::{Expr, ExprKind, Update};
use crate::sema::types::Ty;

impl Lowering<'_, '_> {
    /// The value of an expression of type `void`.
    pub(super) fn nothing(&mut self) -> Value {
        self.b.zero(ir_type(Ty::VOID))
    }

    /// The value of an expression. That of an aggregate is an address, at which it stays only until the next store.
    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        match expr.kind {
            ExprKind::Int(value) => self.b.bits(ir_type(expr.ty), value as u64),
            ExprKind::Float(value) => self.b.float(ir_type(expr.ty), value),
            ExprKind::Local(id) => self.values.get(&id).copied().unwrap_or_else(|| self.compute(expr)),
            _ => self.at(expr.span, |this| this.compute(expr)),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Value {
        let ty = expr.ty;
        match &expr.kind {
            ExprKind::Error => unreachable!("a script with errors is not lowered"),
            ExprKind::Int(_) | ExprKind::Float(_) => self.value(expr),
            ExprKind::Function(_) => self.address(expr),
            ExprKind::Literal(_, initializer)
                if !ty.is_aggregate()
                    && let Some(value) = initializer.whole(ty) =>
            {
                self.value(value)
            }
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Literal(..)
            | ExprKind::Deref(_)
            | ExprKind::Member(..) => {
                let pointer = self.address(expr);
                self.read(pointer, ty)
            }
            ExprKind::BitField(_, _, bits) => {
                let pointer = self.address(expr);
                self.read_bits(pointer, *bits, ty)
            }
            ExprKind::Swizzle(vector, picked) => {
                let (vector, zero) = (self.value(vector), self.b.zero(ir_type(ty).lane()));
                let count = self.b.ty(vector).lanes;
                let lanes: Values =
                    picked.iter().map(|&lane| if lane < count { self.b.extract(vector, lane) } else { zero }).collect();
                self.b.construct(&lanes)
            }
            ExprKind::Lane(vector, index) => {
                let (vector, index) = (self.value(vector), self.value(index));
                let lanes = self.b.lanes(vector);
                self.pick(&lanes, index)
            }
            ExprKind::AddressOf(place) => self.address(place),
            ExprKind::Convert(operand) if ty.is_bool() => {
                let holds = self.condition(operand);
                self.truth(holds, ty)
            }
            ExprKind::Convert(operand) => {
                let value = self.value(operand);
                self.convert(value, operand.ty, ty)
            }
            ExprKind::Vector(given) => {
                let mut lanes: Values = given.iter().map(|lane| self.value(lane)).collect();
                lanes.resize(ir_type(ty).lanes.into(), self.b.zero(ir_type(ty).lane()));
                self.b.construct(&lanes)
            }
            ExprKind::Negate(operand) => {
                let (value, zero) = (self.value(operand), self.b.zero(ir_type(ty)));
                if ir_type(ty).scalar.is_float() {
                    self.b.unary(ir::UnaryOp::FNeg, value)
                } else {
                    self.b.sub(zero, value)
                }
            }
            ExprKind::Complement(operand) => {
                let value = self.value(operand);
                self.b.not(value)
            }
            ExprKind::Binary(op, left, right) if !is_test(*op) => {
                let (left, right) = (self.value(left), self.value(right));
                self.arithmetic(*op, left, right, ty)
            }
            ExprKind::Not(_) | ExprKind::Binary(..) => {
                let holds = self.condition(expr);
                self.truth(holds, ty)
            }
            ExprKind::Offset(op, pointer, index) => {
                let (pointer, steps) = (self.value(pointer), self.value(index));
                self.step_pointer(*op, (pointer, ty), (steps, index.ty))
            }
            ExprKind::Distance(left, right) => {
                let (from, to) = (self.value(left), self.value(right));
                self.distance(from, to, left.ty)
            }
            ExprKind::Assign(place, value) => {
                // As in clang, the value comes first. An aggregate's does not, since finding the place may change it.
                let early = (!ty.is_aggregate()).then(|| self.value(value));
                let place = self.place(place);
                let value = early.unwrap_or_else(|| self.value(value));
                self.store(&place, ty, value)
            }
            ExprKind::Update(update) => self.update(update, ty),
            ExprKind::Conditional(operands) if operands[0].ty.is_vector() => {
                let [mask, then, otherwise] = operands.each_ref().map(|operand| self.value(operand));
                let is_negative = self.b.compare_int(Comparison::SLt, mask, 0);
                self.b.select(is_negative, then, otherwise)
            }
            ExprKind::Conditional(_) => self.conditional(expr),
            ExprKind::Comma(operands) => operands.iter().fold(self.nothing(), |_, operand| self.value(operand)),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, ty),
            ExprKind::Launch(launch) => self.launch(launch),
            ExprKind::SizeOf(measured) => {
                let size = self.size_of(*measured);
                self.convert(size, Ty::UINT, ty)
            }
            ExprKind::Statements(block, result) => {
                self.block(block);
                let Some(result) = result else { return self.nothing() };
                let pointer = self.variable(*result);
                self.read(pointer, ty)
            }
        }
    }

    fn update(&mut self, update: &Update, ty: Ty) -> Value {
        let &Update { op, working, yields_old, .. } = update;
        let operand = self.value(&update.operand);
        let place = self.place(&update.place);
        let old = self.load(&place, ty);
        let new = if ty.is_pointer() {
            self.step_pointer(op, (old, ty), (operand, update.operand.ty))
        } else {
            let widened = self.convert(old, ty, working);
            let result = self.arithmetic(op, widened, operand, working);
            self.convert(result, working, ty)
        };
        let stored = self.store(&place, ty, new);
        if yields_old { old } else { stored }
    }

    /// `a ? b : c ? d : e`, as one chain.
    fn conditional(&mut self, expr: &Expr) -> Value {
        let (mut arms, mut last) = (Vec::new(), expr);
        while let ExprKind::Conditional(operands) = &last.kind
            && !operands[0].ty.is_vector()
        {
            arms.push((&operands[0], &operands[1]));
            last = &operands[2];
        }
        // Choosing between addresses would keep both aggregates in memory.
        let copy = expr.ty.is_aggregate().then(|| self.temporary(expr.ty));
        let choice = |this: &mut Self, operand: &Expr| {
            let value = this.value(operand);
            copy.inspect(|&copy| this.write(copy, expr.ty, value));
            Values::from_slice(&[copy.unwrap_or(value)])
        };
        let test = |this: &mut Self, arm: &(&Expr, &Expr)| this.condition(arm.0);
        self.first_of(&arms, &[ir_type(expr.ty)], &test, &|this, arm| choice(this, arm.1), &|this| choice(this, last))
            [0]
    }

    /// Whether an expression is not zero, as a `Bool` for each lane.
    pub(super) fn condition(&mut self, expr: &Expr) -> Value {
        self.at(expr.span, |this| match &expr.kind {
            ExprKind::Not(operand) => {
                let holds = this.condition(operand);
                this.b.not(holds)
            }
            ExprKind::Binary(op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), left, right) => {
                let (left, is_and) = (this.condition(left), *op == BinaryOp::LogicalAnd);
                if expr.ty.is_vector() {
                    let right = this.condition(right);
                    return if is_and { this.b.and(left, right) } else { this.b.or(left, right) };
                }
                let right = |this: &mut Self| Values::from_slice(&[this.condition(right)]);
                let decided = |this: &mut Self| Values::from_slice(&[this.b.bool(!is_and)]);
                let types = &[Type::BOOL];
                if is_and {
                    this.choose(left, types, right, decided)[0]
                } else {
                    this.choose(left, types, decided, right)[0]
                }
            }
            ExprKind::Binary(op, left, right) if is_test(*op) => {
                let (a, b) = (this.value(left), this.value(right));
                this.compare(*op, a, b, left.ty)
            }
            _ => {
                let value = this.value(expr);
                this.is_nonzero(value, expr.ty)
            }
        })
    }
}
