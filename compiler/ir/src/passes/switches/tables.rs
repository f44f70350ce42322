//! Merges the arms that differ only in constants into one, which reads them from a table.
//!
//! The table has a row for each selector, and a last one for the default. A row holds the selector's distance from the
//! least, the number of its arm, and then the constants.

use crate::analysis::use_counts;
use crate::interface::{DataType, Number};
use crate::rewrite::{Rewrite, Rewriter};
use crate::{
    BinaryOp, BlockId, Builder, Comparison, Constant, Effect, Function, Global, GlobalId, Inst, KnownRegion, Module,
    Op, Scalar, Span, Type, Value, Values,
};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A table must stand in for so many more selectors than it leaves arms.
const LEAST_GAIN: usize = 64;
/// Every row is as wide as the widest, so an arm with more constants than this stays as it is.
const MAX_CONSTANT_BYTES: u32 = 128;
/// With more rows for each selector than this, the table has no gaps, and is searched.
const MAX_SPARSENESS: u64 = 4;
/// The steps that an arm takes back from outside it.
const MAX_LIFTED: usize = 32;
const ARM_OFFSET: u32 = 4;
const CONSTANTS_OFFSET: u32 = 8;

/// Gives each switch of many like arms a constant global of its own.
pub fn tabulate_switches(module: &mut Module) {
    for index in 0..module.functions.len() {
        let source = &module.functions[index];
        let is_large = |inst: &Inst| inst.blocks.iter().map(|&arm| source[arm].cases.len()).sum::<usize>() > LEAST_GAIN;
        if source.find(Function::BODY, &mut |inst| is_large(inst)).is_some() {
            let room = Module::MAX_GLOBAL_BYTES - module.global_layout().bytes;
            let mut pass = Tabulator { module, uses: use_counts(source), tables: Vec::new(), room };
            let function = Rewriter::new(source, Builder::like(source)).run(&mut pass);
            let tables = pass.tables;
            if !tables.is_empty() {
                module.functions[index] = function;
                module.globals.extend(tables);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    /// The same in each arm of the form.
    Outer(Value),
    /// By its position among the results of the form's steps.
    Result(usize),
    /// The next of the arm's constants.
    Constant,
}

/// What like arms have in common.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Form {
    steps: Vec<(Op, Vec<Operand>, Vec<Type>)>,
    exit_operands: Vec<Operand>,
    constant_types: Vec<Type>,
}

/// One arm, taken apart.
#[derive(Default)]
struct Arm {
    form: Form,
    constants: Vec<Constant>,
    results: FxHashMap<Value, usize>,
    /// How many of its steps stood outside it.
    lifted: usize,
}

/// The arms that become one. With no form it is a single arm, which is copied.
struct Class {
    first: BlockId,
    form: Option<Form>,
    /// Each constant of the form, if all the arms agree on it.
    agreed: Vec<Option<Constant>>,
}

struct Tabulator<'m> {
    module: &'m Module,
    uses: Vec<u32>,
    tables: Vec<Global>,
    room: u32,
}

impl Tabulator<'_> {
    /// Nothing in a merged arm may fail or print, since it would name the wrong line.
    fn take_apart(&self, source: &Function, block: BlockId) -> Option<Arm> {
        let mut arm = Arm::default();
        for inst in source.insts(block) {
            let is_silent = match inst.op {
                Op::Load | Op::Store => {
                    matches!(source.region_of(inst.args[0]), KnownRegion::Local(_) | KnownRegion::Global(_))
                        && source.constant(inst.args[1]).is_some()
                }
                Op::Call(callee) => {
                    self.module[callee].span == Span::NONE && inst.args.iter().all(|&it| source.ty(it) != Type::POINTER)
                }
                op => op.effect() == Effect::Pure && !op.is_construct(),
            };
            is_silent.then(|| self.add_step(source, inst, &mut arm))?;
        }
        arm.form.exit_operands =
            source[block].exit.args.iter().map(|&arg| self.operand(source, arg, &mut arm)).collect();
        (arm.constants.iter().map(|it| width(it.ty)).sum::<u32>() <= MAX_CONSTANT_BYTES).then_some(arm)
    }

    fn add_step(&self, source: &Function, inst: &Inst, arm: &mut Arm) {
        // A variable whose offsets are constant can live in registers.
        let fixed = 2 * inst.op.accesses().len();
        let operand = |(position, &arg): (usize, &Value)| match source.constant(arg) {
            Some(_) if position < fixed => Operand::Outer(arg),
            _ => self.operand(source, arg, arm),
        };
        let operands = inst.args.iter().enumerate().map(operand).collect();
        arm.form.steps.push((inst.op, operands, inst.results.iter().map(|&result| source.ty(result)).collect()));
        for &result in &inst.results {
            arm.results.insert(result, arm.results.len());
        }
    }

    fn operand(&self, source: &Function, value: Value, arm: &mut Arm) -> Operand {
        if let Some(constant) =
            source.constant(value).filter(|it| it.ty.scalar != Scalar::Bool && it.ty != Type::POINTER)
        {
            arm.constants.push(constant);
            arm.form.constant_types.push(constant.ty);
            return Operand::Constant;
        }
        // What only this arm uses may have been lifted out of a loop.
        if let Some(inst) = source.inst_of(value).filter(|it| it.op.effect() == Effect::Pure && !it.op.is_construct())
            && self.uses[value.index()] == 1
            && !arm.results.contains_key(&value)
            && arm.lifted < MAX_LIFTED
        {
            arm.lifted += 1;
            self.add_step(source, inst, arm);
        }
        arm.results.get(&value).map_or(Operand::Outer(value), |&position| Operand::Result(position))
    }

    /// The classes of a switch's arms, and for each arm but the default its class and its constants.
    fn classify(&self, source: &Function, arms: &[BlockId]) -> (Vec<Class>, Vec<(usize, Vec<Constant>)>) {
        let (mut classes, mut numbers) = (Vec::<Class>::new(), FxHashMap::default());
        let mut classify = |&block: &BlockId| {
            let (form, constants) = self.take_apart(source, block).map(|arm| (arm.form, arm.constants)).unzip();
            let (constants, new) = (constants.unwrap_or_default(), classes.len());
            let number =
                form.clone().map_or(new, |form| *numbers.entry((form, source[block].exit.kind)).or_insert(new));
            if number == new {
                classes.push(Class { first: block, form, agreed: constants.iter().copied().map(Some).collect() });
            }
            for (agreed, own) in classes[number].agreed.iter_mut().zip(&constants) {
                agreed.take_if(|agreed| agreed != own);
            }
            (number, constants)
        };
        let members = arms.iter().map(&mut classify).collect();
        (classes, members)
    }

    fn write_class(&mut self, to: &mut Rewriter<'_>, class: &Class, row: Value) -> Values {
        let Some(form) = &class.form else { return to.block(self, class.first) };
        let (mut offset, mut constants, mut results) = (CONSTANTS_OFFSET, Vec::new(), Vec::new());
        for (agreed, &ty) in class.agreed.iter().zip(&form.constant_types) {
            constants.push(match *agreed {
                Some(constant) => to.b.constant(constant),
                None => {
                    offset += width(ty);
                    load(&mut to.b, row, offset - width(ty), ty)
                }
            });
        }
        let mut constants = constants.into_iter();
        let mut values = |to: &Rewriter<'_>, results: &[Value], operands: &[Operand]| -> Values {
            let value = |operand: &Operand| match *operand {
                Operand::Outer(old) => to.value(old),
                Operand::Result(position) => results[position],
                Operand::Constant => constants.next().expect("each is used once"),
            };
            operands.iter().map(value).collect()
        };
        for (op, operands, types) in &form.steps {
            let args = values(to, &results, operands);
            results.extend(to.b.emit_many(*op, &args, types));
        }
        let passed = values(to, &results, &form.exit_operands);
        to.take_exit(class.first, &passed);
        passed
    }
}

impl Rewrite for Tabulator<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        to.copy(inst);
    }

    fn switch(&mut self, to: &mut Rewriter<'_>, inst: &Inst, types: &[Type]) -> Option<Values> {
        let (source, (&default, arms)) = (to.source, inst.blocks.split_last()?);
        let (classes, members) = self.classify(source, arms);
        let cases =
            arms.iter().zip(&members).flat_map(|(&arm, it)| source[arm].cases.iter().map(move |&case| (case, it)));
        let mut cases: Vec<_> = cases.collect();
        if cases.len() < classes.len() + LEAST_GAIN {
            return None;
        }
        cases.sort_by_key(|&(case, _)| case as i32);
        let least = cases[0].0;
        let span = u64::from(cases[cases.len() - 1].0.wrapping_sub(least)) + 1;
        let is_dense = span <= MAX_SPARSENESS * cases.len() as u64;
        let rows = if is_dense { span as usize } else { cases.len() };

        let row_of = |key: u32, class: usize, constants: &[Constant]| {
            let mut row = [key, class as u32].map(u32::to_le_bytes).concat();
            for (position, constant) in constants.iter().enumerate() {
                if classes[class].agreed[position].is_none() {
                    let byte = |at| if at < constant.ty.bytes() { constant.byte(at) } else { 0 };
                    row.extend((0..width(constant.ty)).map(byte));
                }
            }
            row
        };
        let mut table = vec![row_of(0, classes.len(), &[]); rows + 1];
        for (position, &(case, (class, constants))) in cases.iter().enumerate() {
            let key = case.wrapping_sub(least);
            table[if is_dense { key as usize } else { position }] = row_of(key, *class, constants);
        }
        let pitch = table.iter().map(Vec::len).max()?;
        let bytes = u32::try_from(pitch * table.len()).ok()?;
        self.room = self.room.checked_sub(bytes.checked_next_multiple_of(16)?)?;
        table.iter_mut().for_each(|row| row.resize(pitch, 0));
        let id = GlobalId((self.module.globals.len() + self.tables.len()) as u32);
        self.tables.push(Global {
            name: "switch".into(),
            ty: DataType::Array(Arc::new(DataType::Number(Number::U32, 1)), bytes / 4),
            initial: table.concat(),
            constant: true,
            span: inst.span,
            ..Global::default()
        });

        let selector = to.value(inst.args[0]);
        let key = to.b.add_i32(selector, least.wrapping_neg() as i32);
        let row = find_row(&mut to.b, Lookup { id, rows: rows as u32, pitch: pitch as u32, is_dense }, key);
        let number = load(&mut to.b, row, ARM_OFFSET, Type::I32);
        let mut merged = Vec::new();
        for (number, class) in (0..).zip(&classes) {
            to.b.open_block();
            to.b.set_span(source.insts(class.first).next().map_or(inst.span, |first| first.span));
            let values = self.write_class(to, class, row);
            merged.push((vec![number], to.b.close_block(&values)));
        }
        to.b.open_block();
        let values = to.block(self, default);
        let default = to.b.close_block(&values);
        to.b.set_span(inst.span);
        Some(to.b.switch(number, merged, default, types))
    }
}

struct Lookup {
    id: GlobalId,
    /// Without the default's.
    rows: u32,
    pitch: u32,
    is_dense: bool,
}

/// A pointer to the row for a selector's distance from the least.
fn find_row(b: &mut Builder<'_>, Lookup { id, rows, pitch, is_dense }: Lookup, key: Value) -> Value {
    let row_at = |b: &mut Builder<'_>, index: Value| {
        let (start, offset) = (b.global_pointer(id), b.binary_int(BinaryOp::Mul, index, pitch.into()));
        b.offset_pointer(start, offset)
    };
    let last = b.u32(rows);
    if is_dense {
        let index = b.binary(BinaryOp::UMin, key, last);
        return row_at(b, index);
    }
    let compare_key = |b: &mut Builder<'_>, comparison, index: Value| {
        let row = row_at(b, index);
        let own = b.load(row, Type::I32);
        b.compare(comparison, own, key)
    };
    let (mut index, mut left) = (b.u32(0), rows);
    while left > 1 {
        let middle = b.add_i32(index, (left / 2) as i32);
        let is_past = compare_key(b, Comparison::ULe, middle);
        (index, left) = (b.select(is_past, middle, index), left - left / 2);
    }
    let is_found = compare_key(b, Comparison::Eq, index);
    let index = b.select(is_found, index, last);
    row_at(b, index)
}

fn load(b: &mut Builder<'_>, row: Value, offset: u32, ty: Type) -> Value {
    let offset = b.u32(offset);
    let pointer = b.offset_pointer(row, offset);
    b.load(pointer, ty)
}

/// The room that a constant takes in a row.
fn width(ty: Type) -> u32 {
    ty.bytes().next_multiple_of(4)
}
