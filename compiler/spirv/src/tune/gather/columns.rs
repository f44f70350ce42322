//! Gathers a cell's four additions, such as a colour histogram's, so that few of them meet in a bank.
//!
//! Workgroup memory has 32 banks, and an instruction takes as many passes as its busiest bank has lanes: about 3.5
//! when 32 lanes pick bins at random. With four atomics for each cell, that is slower than reading the cells.
//!
//! So each addition gets a column of its own in a table whose rows are 16 words: four copies of each of four counters.
//! A lane keeps to one copy, and since additions commute, lanes go through the columns in four different orders.
//! Sixteen neighbouring lanes then use sixteen different words of a row, and no bank ever has more than two of 32.

use super::{Table, WORKGROUP_BYTES, apply, for_each_offset};
use crate::cell::{Space, built_in, pointer, region};
use crate::tune::Target;
use rsc_ir::analysis::MemoryAccess;
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{AtomicOp, BinaryOp, Builder, Comparison, Function, GpuOp, Inst, KnownRegion, Op, Scalar, Type, Value};

const COLUMNS: usize = 4;
/// The copies of one counter.
const COPIES: Type = Type::new(Scalar::I32, 4);
const ROW_BYTES: u32 = COLUMNS as u32 * COPIES.bytes();
const ROW_WORDS: i64 = ROW_BYTES as i64 / 4;

/// The words that one addition may reach: `first + row * step` for each of its rows.
struct Column {
    counted: KnownRegion,
    first: u32,
    /// A power of two, from a word to a row.
    step: u32,
    rows: u32,
}

pub(super) struct Columns {
    columns: Vec<Column>,
    space: u32,
    bytes: u32,
}

/// Holds the additions back until the last, and sends them to their columns.
pub(super) struct Pass {
    pub columns: Columns,
    /// By column, the addition's result in the source.
    results: Vec<Value>,
    /// The row and the amount of each addition so far.
    held: Vec<[Value; 2]>,
}

impl Column {
    fn of(function: &Function, atomic: &MemoryAccess<'_>) -> Option<Self> {
        let (base, constant) = function.linear_parts(atomic.offset);
        let bounds = function.bounds(base?).int();
        let (step, (least, most)) = (1 << bounds.trailing_zeros().min(ROW_BYTES.ilog2()), bounds.unsigned(Scalar::I32));
        let rows = most / step - least / step + 1;
        let first = ((least / step * step) as u32).wrapping_add(constant as u32);
        let fits = step >= 4 && first.is_multiple_of(4) && rows <= (WORKGROUP_BYTES / ROW_BYTES).into();
        fits.then_some(Self { counted: atomic.region, first, step: step as u32, rows: rows as u32 })
    }
}

/// Succeeds if all that can be gathered is four additions, each to a few words, with no branch between them.
pub(super) fn gather(target: &mut Target<'_, '_>, tables: &[Table<'_>], function: &Function) -> Option<Pass> {
    let atomics: Vec<_> = tables.iter().flat_map(|table| &table.atomics).collect();
    if atomics.len() != COLUMNS || tables.iter().any(|table| table.op != AtomicOp::Add) {
        return None;
    }
    let mut in_order = Vec::new();
    function.walk_blocks(Function::BODY, &mut |block| {
        let insts: Vec<_> = function.insts(block).collect();
        for run in insts.split(|inst| inst.op.is_construct()) {
            let found = run.iter().filter_map(|inst| atomics.iter().find(|it| it.inst.results == inst.results));
            if found.clone().count() == COLUMNS {
                in_order = found.collect();
            }
        }
    });
    let columns: Vec<_> = in_order.iter().map(|atomic| Column::of(function, atomic)).collect::<Option<_>>()?;
    let bytes = columns.iter().map(|column| column.rows).max()? * ROW_BYTES;
    Some(Pass {
        columns: Columns { columns, space: target.spaces.number(Space::Workgroup(0, bytes)), bytes },
        results: in_order.iter().map(|atomic| atomic.inst.results[0]).collect(),
        held: Vec::new(),
    })
}

impl Rewrite for Pass {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let position = self.held.len();
        if inst.results.first() != Some(&self.results[position]) {
            return to.copy(inst);
        }
        let (column, args, b) = (&self.columns.columns[position], to.values(&inst.args), &mut to.b);
        let distance = b.add_i32(args[1], column.first.wrapping_neg() as i32);
        self.held.push([b.binary_int(BinaryOp::LShr, distance, column.step.ilog2().into()), args[2]]);
        if let Ok(&additions) = <&[_; COLUMNS]>::try_from(&self.held[..]) {
            self.held.clear();
            self.columns.add(b, additions);
        }
    }
}

impl Columns {
    /// A lane's low two bits pick its copy, and the next two the column that it starts from.
    fn add(&self, b: &mut Builder<'_>, additions: [[Value; 2]; COLUMNS]) {
        let (lane, table) = (built_in(b, GpuOp::LocalIndex), region(b, self.space));
        let start = b.binary_int(BinaryOp::UDiv, lane, COPIES.lanes.into());
        let rows = rotate_bytes(b, additions.map(|it| it[0]), start);
        let amounts = rotate(b, additions.map(|it| it[1]), start);
        for (turn, (row, amount)) in (0..).zip(rows.into_iter().zip(amounts)) {
            let word = b.add_i32(lane, turn * i32::from(COPIES.lanes));
            let (row_start, word) =
                (b.binary_int(BinaryOp::Mul, row, ROW_WORDS), b.binary_int(BinaryOp::URem, word, ROW_WORDS));
            let index = b.add(row_start, word);
            let offset = b.binary_int(BinaryOp::Mul, index, 4);
            b.emit(Op::Atomic(AtomicOp::Add), &[table, offset, amount], Type::I32);
        }
    }

    pub(super) fn clear(&self, b: &mut Builder<'_>, threads: u32) {
        for_each_offset(b, threads, [self.bytes, COPIES.bytes()], |b, offset| {
            let (counter, zeros) = (pointer(b, self.space, offset), b.zero(COPIES));
            b.store(counter, zeros);
        });
    }

    pub(super) fn pass_on(&self, b: &mut Builder<'_>, threads: u32) {
        for (position, column) in self.columns.iter().enumerate() {
            for_each_offset(b, threads, [column.rows * column.step, column.step], |b, distance| {
                let row = b.binary_int(BinaryOp::Mul, distance, (ROW_BYTES / column.step).into());
                let counter = b.add_i32(row, position as i32 * COPIES.bytes() as i32);
                let counter = pointer(b, self.space, counter);
                let (copies, zero) = (b.load(counter, COPIES), b.i32(0));
                let sum = b.lanes(copies).into_iter().fold(zero, |sum, copy| b.add(sum, copy));
                let offset = b.add_i32(distance, column.first as i32);
                apply(b, column.counted, AtomicOp::Add, offset, sum);
            });
        }
    }
}

/// The values from the one at `start`, modulo their number, round to the one before it. Equal values cost nothing.
fn rotate(b: &mut Builder<'_>, values: [Value; COLUMNS], start: Value) -> [Value; COLUMNS] {
    [1, 2].into_iter().fold(values, |values, distance| {
        let bit = b.binary_int(BinaryOp::And, start, distance as i64);
        let moves = b.compare_int(Comparison::Ne, bit, 0);
        std::array::from_fn(|i| b.select(moves, values[(i + distance) % COLUMNS], values[i]))
    })
}

/// As [`rotate`], for values below 256. It turns them as one word, which is often the very pixel that they came from.
fn rotate_bytes(b: &mut Builder<'_>, values: [Value; COLUMNS], start: Value) -> [Value; COLUMNS] {
    let word = (0..).zip(values).fold(b.i32(0), |word, (byte, value)| {
        let bits = b.binary_int(BinaryOp::Shl, value, 8 * byte);
        b.or(word, bits)
    });
    let [right, left] = [8, -8].map(|bits| {
        let count = b.binary_int(BinaryOp::Mul, start, bits);
        b.binary_int(BinaryOp::And, count, 31)
    });
    let (low, high) = (b.binary(BinaryOp::LShr, word, right), b.binary(BinaryOp::Shl, word, left));
    let turned = b.or(low, high);
    std::array::from_fn(|byte| {
        let bits = b.binary_int(BinaryOp::LShr, turned, 8 * byte as i64);
        b.binary_int(BinaryOp::And, bits, 255)
    })
}
