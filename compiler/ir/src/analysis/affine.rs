//! Finds how an offset moves from cell to cell.

use super::Varying;
use crate::{BinaryOp, Def, Function, Op, Value};
use rustc_hash::FxHashMap;
use std::hash::BuildHasher;

/// The most terms in an offset that is worth following.
const MAX_TERMS: usize = 16;

/// A coordinate, by its axis, times a value; either may be absent.
pub type Product = (Option<u8>, Option<Value>);

/// An offset as `x * (a, by) + y * (b, by) + constant + the rest`, where `by` is an optional uniform factor.
#[derive(Clone, Debug, Default)]
pub struct Affine {
    /// Each with its coefficient; sorted.
    pub terms: Vec<(Product, i64)>,
}

impl Affine {
    /// One product, times a coefficient.
    pub fn term(axis: Option<u8>, factor: Option<Value>, coefficient: i64) -> Self {
        Self { terms: vec![((axis, factor), coefficient)] }
    }

    /// Adds a multiple of another.
    pub fn plus(mut self, other: &Self, times: i64) -> Self {
        for &(key, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&key, |term| term.0) {
                Ok(i) => self.terms[i].1 = self.terms[i].1.wrapping_add(coefficient.wrapping_mul(times)),
                Err(i) => self.terms.insert(i, (key, coefficient.wrapping_mul(times))),
            }
        }
        self
    }

    /// What one step along an axis adds.
    pub fn step(&self, axis: u8) -> Self {
        Self {
            terms: self.terms.iter().filter(|it| it.0.0 == Some(axis)).map(|&((_, by), n)| ((None, by), n)).collect(),
        }
    }

    /// A hash that is linear, so that a neighbour's can be had by adding that of the step.
    pub fn fingerprint(&self) -> u64 {
        let weight = |key| rustc_hash::FxBuildHasher.hash_one(key) | 1;
        self.terms.iter().fold(0, |sum, &(key, n)| sum.wrapping_add(weight(key).wrapping_mul(n as u64)))
    }
}

/// The forms of the values of a function whose first parameters are x, y and z, and whose others differ for each cell.
pub struct AffineForms<'f> {
    function: &'f Function,
    /// What varies along x, and along y.
    pub varying: [Varying; 2],
    forms: FxHashMap<Value, Affine>,
}

impl<'f> AffineForms<'f> {
    /// Knows the forms of x and y.
    pub fn new(function: &'f Function) -> Self {
        let params = function.params();
        let varying =
            [0, 1].map(|axis| Varying::across_cells(function, params[3..].iter().copied().chain([params[axis]])));
        Self { function, varying, forms: FxHashMap::default() }
    }

    /// Says that a value is the offset of the cell's own place in an allocation, whose cells may have a known size.
    pub fn define_own_cell(&mut self, offset: Value, cell_bytes: Option<u32>) {
        let unknown_size = cell_bytes.is_none().then_some(self.function.params()[2]);
        let across = Affine::term(Some(0), unknown_size, cell_bytes.unwrap_or(1).into());
        self.forms.insert(offset, across.plus(&Affine::term(Some(1), Some(offset), 1), 1));
    }

    /// How an `i32` moves with the coordinates. This is a guide to speed, and proves nothing.
    pub fn form(&mut self, value: Value) -> Affine {
        if let Some(known) = self.forms.get(&value) {
            return known.clone();
        }
        let function = self.function;
        let is_uniform = |it: &Self, value| !it.varying[0].value(value) && !it.varying[1].value(value);
        let form = match (function.def(value), function.op_of(value)) {
            (Def::Constant(_), _) => Affine::term(None, None, function.linear_parts(value).1),
            (Def::Parameter(Function::BODY, axis @ (0 | 1)), _) => Affine::term(Some(axis as u8), None, 1),
            (_, Some((Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[a, b]))) => {
                self.form(a).plus(&self.form(b), if op == BinaryOp::Add { 1 } else { -1 })
            }
            (_, Some((Op::Binary(op @ (BinaryOp::Mul | BinaryOp::Shl)), &[a, b])))
                if function.constant(b).is_some() =>
            {
                let by = function.linear_parts(b).1;
                Affine::default().plus(&self.form(a), if op == BinaryOp::Mul { by } else { 1 << (by & 31) })
            }
            (_, Some((Op::Binary(BinaryOp::Mul), &[a, b]))) if is_uniform(self, a) != is_uniform(self, b) => {
                let (moving, by) = if is_uniform(self, b) { (a, b) } else { (b, a) };
                let scaled = |sum: Affine, &((axis, factor), n): &(_, i64)| {
                    sum.plus(&Affine::term(axis, Some(if Option::is_some(&factor) { value } else { by }), n), 1)
                };
                self.form(moving).terms.iter().fold(Affine::default(), scaled)
            }
            _ => self.opaque(value),
        };
        let form = if form.terms.len() > MAX_TERMS { self.opaque(value) } else { form };
        self.forms.insert(value, form.clone());
        form
    }

    /// Whether a term's factor stands for a value that moves in a way of its own, and not steadily.
    pub fn is_opaque(&self, factor: Value) -> bool {
        let is_own_cell = self.function.params().contains(&factor);
        !is_own_cell && self.varying.iter().any(|it| it.value(factor))
    }

    /// A value that moves in some way of its own along each axis on which it varies.
    fn opaque(&self, value: Value) -> Affine {
        (0..2).filter(|&axis| self.varying[axis].value(value)).fold(Affine::term(None, Some(value), 1), |sum, axis| {
            sum.plus(&Affine::term(Some(axis as u8), Some(value), 1 << (20 + 10 * axis)), 1)
        })
    }
}
