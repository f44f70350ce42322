//! `--checked`: rewrites a module so that it counts its faults in a global, on whichever engine it runs.
//!
//! Each place that may stray has a record there. Every word of it is updated by a sum or a maximum, so the result does
//! not depend on the order of the cells. A stray load gives zero and a stray store is dropped. What cannot be seen
//! from here, such as an access in a recursive call, is left to the engines, which stop at the first fault.

use std::collections::HashMap;

use rsc_ir::interface::{DataType, Number};
use rsc_ir::passes::Prepared;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    AtomicOp, Axis, BinaryOp, Builder, Comparison, Fault, Function, FunctionId, Global, GlobalId, Inst, KnownRegion,
    Module, Op, Query, Span, Type, Value,
};

use super::holders::Tracer;
use super::record::{Audit, DATA_TYPES, Mistake, Record, Target, word};
use super::unfold::{Accessor, Site, Unfolded, as_mark, flatten};

/// A loop that only a stray read could end must not go on for ever.
const MAX_COUNT: u32 = 1 << 26;

impl Audit {
    pub fn of(source: &Module) -> (Module, Self) {
        let roots: Vec<_> = exports(&mut source.clone()).map(|function| *function).collect();
        let (table, mut records) = (GlobalId(source.globals.len() as u32), Vec::new());
        let (mut module, sites) = rsc_ir::with_deep_stack(|| {
            let Unfolded { module: mut unfolded, sites, roots: copies } = Unfolded::new(source, &roots);
            // As exports, the copies get the passes that are only for kernels before any check can hide a pattern.
            exports(&mut unfolded).zip(&copies).for_each(|(function, &copy)| *function = copy);
            let (prepared, mut module) = (Prepared::new(&unfolded, true).naming_globals(), unfolded.clone());
            for (&export, &copy) in roots.iter().zip(&copies) {
                let has_cells = source.kernels.iter().any(|kernel| kernel.function == export)
                    || source.reductions.iter().any(|reduction| reduction.accumulate == export);
                let mut auditor =
                    Auditor { module: source, table, sites: &sites, export: copy, has_cells, records: &mut records };
                module.functions[copy.index()] = auditor.rewrite(&flatten(&prepared, copy));
                auditor.has_cells = false;
                // These are the copies that were too large to inline.
                let callees = module.reachable_from([copy]).into_iter();
                for callee in callees.filter(|&callee| callee != copy && callee.index() >= source.functions.len()) {
                    module.functions[callee.index()] = auditor.rewrite(prepared.function(callee));
                }
            }
            (module, sites)
        });
        let words = (records.len().max(1) * word::ALL) as u32;
        let ty = DataType::Array(DataType::Number(Number::U32, 1).into(), words);
        module.globals.push(Global { name: "rsc_checked_counts".into(), ty, exported: true, ..Global::default() });
        (module, Self { table, records, sites })
    }
}

fn exports(module: &mut Module) -> impl Iterator<Item = &mut FunctionId> {
    let kernels = module.kernels.iter_mut().map(|kernel| &mut kernel.function);
    let reductions = module.reductions.iter_mut();
    let reductions =
        reductions.flat_map(|it| [&mut it.initializer, &mut it.accumulate, &mut it.combine, &mut it.outconverter]);
    let invokables = module.invokables.iter_mut().map(|invokable| &mut invokable.function);
    kernels.chain(reductions).chain(invokables).chain(&mut module.init)
}

struct Auditor<'a> {
    module: &'a Module,
    table: GlobalId,
    sites: &'a HashMap<Span, Site>,
    export: FunctionId,
    /// Whether the function's first parameters are coordinates.
    has_cells: bool,
    records: &'a mut Vec<Record>,
}

impl Auditor<'_> {
    fn rewrite(&mut self, source: &Function) -> Function {
        let (tracer, sites) = (Tracer::new(source, self.export), self.sites);
        let target =
            |region| tracer.parameter(region).map_or_else(|| Target::Held(tracer.sources(region)), Target::Parameter);
        Rewriter::new(source, Builder::like(source)).run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
            let Some(site) = sites.get(&inst.span) else { return to.copy(inst) };
            let args = to.values(&inst.args);
            if let (Some(mark), Some(accessor)) = (as_mark(source, inst), &site.accessor) {
                let operands = mark.map(|operand| to.value(operand));
                return self.check_accessor(&mut to.b, accessor, operands, &target(mark[0]));
            }
            if inst.op == Op::Check(Fault::OutOfRange) && site.accessor.is_some() {
                return;
            }
            let mut fits = to.b.bool(true);
            for &(position, _) in inst.op.accesses() {
                let (region, offset, bytes) = (args[position], args[position + 1], source.bytes_in_range(inst));
                let (target, size) = match source.region_of(inst.args[position]) {
                    KnownRegion::Global(global) => {
                        (Target::Global(global), self.module.globals.get(global.index()).map(|it| it.ty.size()))
                    }
                    KnownRegion::Local(local) => {
                        let (declared, bytes) = (source[local].span, source[local].bytes);
                        (Target::Local { declared, bytes }, Some(bytes))
                    }
                    _ => (target(inst.args[position]), None),
                };
                let is_allocation = size.is_none();
                let size = if let Some(size) = size { to.b.u32(size) } else { used_bytes(&mut to.b, region) };
                let inside = lies_inside(&mut to.b, offset, bytes, size);
                if site.accessor.is_none() {
                    let allocation = is_allocation.then_some(region);
                    self.count_unless(&mut to.b, inside, Mistake::Offset(bytes), &target, &[offset], allocation);
                }
                fits = to.b.and(fits, inside);
            }
            if to.b.function().constant_bits(fits) == Some(1) {
                return to.copy(inst);
            }
            let types = source.types_of(&inst.results);
            let results = to.b.choose(fits, &types, |b| b.emit_many(inst.op, &args, &types), |b| b.zeros(&types));
            inst.results.iter().zip(results).for_each(|(&old, new)| to.define(old, &[new]));
        })
    }

    fn check_accessor(&mut self, b: &mut Builder, accessor: &Accessor, operands: [Value; 4], target: &Target) {
        let [handle, x, y, z] = operands;
        // The accessor itself reports a null handle.
        let is_null = b.compare_int(Comparison::Eq, handle, 0);
        let [width, height, depth] = Axis::ALL.map(|axis| query(b, handle, Query::Dimension(axis)));
        let cell_bytes = query(b, handle, Query::CellBytes);
        let columns = match accessor {
            Accessor::Typed(ty) => {
                let fits = has_type(b, handle, ty);
                let fits = b.or(fits, is_null);
                self.count_unless(b, fits, Mistake::Type(ty.clone()), target, &[], Some(handle));
                let row_bytes = b.mul(width, cell_bytes);
                b.binary_int(BinaryOp::UDiv, row_bytes, ty.size().into())
            }
            Accessor::Run(DataType::Number(number, lanes)) => {
                let last_byte = b.u32(number.scalar().bytes() * u32::from(*lanes) - 1);
                let further = b.binary(BinaryOp::UDiv, last_byte, cell_bytes);
                let further = b.binary(BinaryOp::UMin, further, width);
                b.sub(width, further)
            }
            Accessor::Sample => return,
            _ => width,
        };
        let mut inside = b.compare(Comparison::ULt, x, columns);
        for (coordinate, length) in [(y, height), (z, depth)] {
            let length = b.binary_int(BinaryOp::UMax, length, 1);
            let is_less = b.compare(Comparison::ULt, coordinate, length);
            inside = b.and(inside, is_less);
        }
        let inside = b.or(inside, is_null);
        self.count_unless(b, inside, Mistake::Cell, target, &[x, y, z], Some(handle));
    }

    fn count_unless(
        &mut self,
        b: &mut Builder,
        holds: Value,
        mistake: Mistake,
        target: &Target,
        indices: &[Value],
        allocation: Option<Value>,
    ) {
        if b.function().constant_bits(holds) == Some(1) {
            return;
        }
        let start = self.records.len() * word::ALL;
        self.records.push(Record { export: self.export, span: b.span(), mistake, target: target.clone() });
        let update = |b: &mut Builder, op: AtomicOp, word: usize, value: Value| {
            let (table, offset) = (b.emit(Op::Global(self.table), &[], Type::I32), b.u32(4 * (start + word) as u32));
            b.emit(Op::Atomic(op), &[table, offset, value], Type::I32)
        };
        let fails = b.not(holds);
        b.when(fails, |b| {
            let mut words = Vec::new();
            if self.has_cells {
                let (at, sizes) = (b.params(), Axis::ALL.map(|axis| b.emit(Op::Launch(axis), &[], Type::I32)));
                let number = [1, 0].into_iter().fold(at[2], |number, axis| {
                    let before = b.mul(number, sizes[axis]);
                    b.add(before, at[axis])
                });
                words.extend((word::CELL..).zip([b.not(number)].into_iter().chain(sizes)));
            }
            for (word, &index) in (word::INDICES..).step_by(2).zip(indices) {
                let ordered = b.binary_int(BinaryOp::Xor, index, i32::MIN.into());
                words.extend([(word, b.not(ordered)), (word + 1, ordered)]);
            }
            if let Some(handle) = allocation {
                let element = query(b, handle, Query::Element);
                let of_handle =
                    Axis::ALL.map(Query::Dimension).into_iter().chain([Query::CellBytes]).map(|it| (handle, it));
                let facts = of_handle.chain([(element, Query::DataType), (element, Query::VectorSize)]);
                words.extend((word::ALLOCATION..).zip(facts.map(|(object, fact)| query(b, object, fact))));
            }
            for (word, value) in words {
                update(b, AtomicOp::UMax, word, value);
            }
            let one = b.i32(1);
            let before = update(b, AtomicOp::Add, word::COUNT, one);
            let may_go_on = b.compare_int(Comparison::ULt, before, MAX_COUNT.into());
            b.check(Fault::OutOfRange, may_go_on);
        });
    }
}

fn query(b: &mut Builder, object: Value, fact: Query) -> Value {
    b.emit(Op::Query(fact), &[object], Type::I32)
}

/// The bytes of an allocation, without the padding at the end of a single row. It is 0 for any other region.
fn used_bytes(b: &mut Builder, region: Value) -> Value {
    let facts = [Query::Dimension(Axis::X), Query::Dimension(Axis::Y), Query::CellBytes, Query::Bytes];
    let [width, height, cell_bytes, bytes] = facts.map(|fact| query(b, region, fact));
    let (is_row, row_bytes) = (b.compare_int(Comparison::Eq, height, 0), b.mul(width, cell_bytes));
    b.select(is_row, row_bytes, bytes)
}

/// It holds too if the size is 0, which means that it is not known.
fn lies_inside(b: &mut Builder, offset: Value, bytes: u32, size: Value) -> Value {
    let (starts_inside, bytes, room) = (b.compare(Comparison::ULt, offset, size), b.u32(bytes), b.sub(size, offset));
    let ends_inside = b.compare(Comparison::ULe, bytes, room);
    let (inside, is_unknown) = (b.and(starts_inside, ends_inside), b.compare_int(Comparison::Eq, size, 0));
    b.or(inside, is_unknown)
}

/// Whether an allocation's cells are of a type, but for sign and a fourth lane, or are no plain numbers at all.
fn has_type(b: &mut Builder, handle: Value, ty: &DataType) -> Value {
    let element = query(b, handle, Query::Element);
    let (code, cell_bytes) = (query(b, element, Query::DataType), query(b, handle, Query::CellBytes));
    let is_alike = |other: Number| matches!(ty, DataType::Number(number, _) if number.scalar() == other.scalar());
    let (has_size, position) = (b.compare_int(Comparison::Eq, cell_bytes, ty.size().into()), b.add_i32(code, -1));
    let is_number = b.compare_int(Comparison::ULt, position, DATA_TYPES.len() as i64);
    let mut fits = b.not(is_number);
    for (alike, _) in (0..).zip(DATA_TYPES).filter(|&(_, other)| is_alike(other)) {
        let has_number = b.compare_int(Comparison::Eq, position, alike);
        let has_both = b.and(has_number, has_size);
        fits = b.or(fits, has_both);
    }
    fits
}
