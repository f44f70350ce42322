//! A module to its messages.
//!
//! Each struct of the IR is taken apart field by field, so that a new field does not compile until it is stored.

use super::wire::{self, TypeIndex, Word};
use crate::inspect::use_counts;
use crate::interface::{DataType, Field, Input, Invokable, Kernel, Reduction, Struct};
use crate::{Block, BlockId, ExitKind, Function, Global, Inst, Local, Location, Module, Precision, Span, Type, Value};
use rustc_hash::FxHashMap;
use std::path::Path;

pub(super) fn script(module: &Module, optimize: bool) -> wire::Script {
    let Module { name, doc, precision, functions, globals, kernels, reductions, invokables, init, files, locations } =
        module;
    let mut tables = Tables::default();
    wire::Script {
        name: name.clone(),
        doc: doc.clone(),
        relaxed: *precision == Precision::Relaxed,
        optimize,
        files: files.iter().map(|file| portable_name(file)).collect(),
        locations: (locations.iter())
            .map(|&Location { file, line, column }| wire::Location { file, line, column })
            .collect(),
        globals: globals.iter().map(|it| tables.global(it)).collect(),
        functions: functions.iter().map(|it| tables.function(it)).collect(),
        kernels: kernels.iter().map(|it| tables.kernel(it)).collect(),
        reductions: reductions.iter().map(|it| tables.reduction(it)).collect(),
        invokables: invokables.iter().map(|it| tables.invokable(it)).collect(),
        init: init.map(|function| function.0),
        words: in_order(tables.words),
        types: in_order(tables.types),
    }
}

fn portable_name(file: &str) -> String {
    let path = Path::new(file);
    path.file_name().filter(|_| path.is_absolute()).map_or(file.into(), |name| name.to_string_lossy().into())
}

fn span(span: Span) -> Option<u32> {
    (span != Span::NONE).then_some(span.0)
}

/// The number of an item, which is the next one if the item is new.
fn intern<T: Eq + std::hash::Hash>(numbers: &mut FxHashMap<T, u32>, item: T) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(item).or_insert(next)
}

fn in_order<T: Clone + Default>(numbers: FxHashMap<T, u32>) -> Vec<T> {
    let mut items = vec![T::default(); numbers.len()];
    numbers.into_iter().for_each(|(item, number)| items[number as usize] = item);
    items
}

/// What the parts of a script share.
#[derive(Default)]
struct Tables {
    words: FxHashMap<String, Word>,
    types: FxHashMap<wire::DataType, TypeIndex>,
    /// Saves going through a struct at each of its uses.
    structs: FxHashMap<*const Struct, TypeIndex>,
}

impl Tables {
    fn word(&mut self, word: impl ToString) -> Word {
        intern(&mut self.words, word.to_string())
    }

    fn data_type(&mut self, ty: &DataType) -> TypeIndex {
        let (kind, element, count) = match ty {
            DataType::Struct(layout) => return self.record(layout),
            DataType::Array(element, count) => (self.word("array"), self.data_type(element), *count),
            DataType::Pointer(target) => (self.word("pointer"), self.data_type(target), 0),
            DataType::Void | DataType::Bool | DataType::Number(..) | DataType::Matrix(_) | DataType::Object(_) => {
                (self.word(ty), 0, 0)
            }
        };
        intern(&mut self.types, wire::DataType { kind, element, count, ..Default::default() })
    }

    fn record(&mut self, layout: &Struct) -> TypeIndex {
        if let Some(&known) = self.structs.get(&std::ptr::from_ref(layout)) {
            return known;
        }
        let members = self.members(layout);
        let index = intern(&mut self.types, members);
        self.structs.insert(layout, index);
        index
    }

    fn members(&mut self, layout: &Struct) -> wire::DataType {
        let Struct { name, union, size, align, fields, doc } = layout;
        let field = |Field { name, ty, offset, bits, doc }: &Field| wire::Field {
            name: name.clone(),
            ty: self.data_type(ty),
            offset: *offset,
            first_bit: bits.map_or(0, |(first, _)| first.into()),
            width: bits.map(|(_, width)| width.into()),
            doc: doc.clone(),
        };
        wire::DataType {
            fields: fields.iter().map(field).collect(),
            kind: self.word(if *union { "union" } else { "struct" }),
            name: name.clone(),
            size: *size,
            align: *align,
            doc: doc.clone(),
            ..Default::default()
        }
    }

    fn global(&mut self, global: &Global) -> wire::Global {
        let Global { name, ty, initial, constant, exported, doc, span: at } = global;
        wire::Global {
            name: name.clone(),
            ty: self.data_type(ty),
            initial: initial.clone(),
            constant: *constant,
            exported: *exported,
            doc: doc.clone(),
            span: span(*at),
        }
    }

    fn inputs(&mut self, inputs: &[Input]) -> Vec<wire::Input> {
        inputs.iter().map(|Input { name, ty }| wire::Input { name: name.clone(), ty: self.data_type(ty) }).collect()
    }

    fn kernel(&mut self, kernel: &Kernel) -> wire::Kernel {
        let Kernel { name, function, inputs, output, user_data, doc, span: at } = kernel;
        wire::Kernel {
            name: name.clone(),
            function: function.0,
            inputs: self.inputs(inputs),
            output: output.as_ref().map(|ty| self.data_type(ty)),
            user_data: user_data.as_ref().map(|ty| self.data_type(ty)),
            doc: doc.clone(),
            span: span(*at),
        }
    }

    fn reduction(&mut self, reduction: &Reduction) -> wire::Reduction {
        let Reduction {
            name,
            initializer,
            accumulate,
            combine,
            outconverter,
            inputs,
            accumulator,
            result,
            doc,
            span: at,
        } = reduction;
        wire::Reduction {
            name: name.clone(),
            initializer: initializer.0,
            accumulate: accumulate.0,
            combine: combine.0,
            outconverter: outconverter.0,
            inputs: self.inputs(inputs),
            accumulator: self.data_type(accumulator),
            result: self.data_type(result),
            doc: doc.clone(),
            span: span(*at),
        }
    }

    fn invokable(&mut self, invokable: &Invokable) -> wire::Invokable {
        let Invokable { name, function, parameters, doc, span: at } = invokable;
        wire::Invokable {
            name: name.clone(),
            function: function.0,
            parameters: self.members(parameters),
            doc: doc.clone(),
            span: span(*at),
        }
    }

    fn function(&mut self, function: &Function) -> wire::Function {
        // The arenas are stored as the tree that the body reaches, and the first pass derives the bounds again.
        let Function {
            name,
            span: at,
            spells_double,
            results,
            locals,
            values: _,
            constants: _,
            insts: _,
            blocks: _,
            bounds: _,
        } = function;
        let local = |&Local { bytes, holds_objects, span: at }| wire::Local { bytes, holds_objects, span: span(at) };
        let mut body = Body { function, tables: self, values: FxHashMap::default(), labels: FxHashMap::default() };
        let (constants, mut blocks) = (body.constants(), Vec::new());
        body.block(Function::BODY, &mut blocks);
        wire::Function {
            name: name.clone(),
            span: span(*at),
            spells_double: spells_double.map(|span| span.0),
            results: results.iter().map(|ty| self.word(ty)).collect(),
            locals: locals.iter().map(local).collect(),
            constants,
            blocks,
        }
    }
}

/// Numbers a function's values and blocks as it stores them.
struct Body<'a> {
    function: &'a Function,
    tables: &'a mut Tables,
    values: FxHashMap<Value, u32>,
    labels: FxHashMap<BlockId, u32>,
}

impl Body<'_> {
    /// Those that are used, in their own order, which decides that of commuting operands.
    fn constants(&mut self) -> Vec<wire::Constant> {
        let (function, uses) = (self.function, use_counts(self.function));
        let used = (0..uses.len() as u32).map(Value).filter(|value| uses[value.index()] > 0);
        let store = |(value, constant): (Value, crate::Constant)| {
            intern(&mut self.values, value);
            wire::Constant { ty: self.tables.word(constant.ty), lanes: constant.lanes().into() }
        };
        used.filter_map(|value| Some((value, function.constant(value)?))).map(store).collect()
    }

    /// Numbers new values, and gives their types.
    fn define(&mut self, values: &[Value]) -> Vec<Word> {
        let mut define = |value: Value| -> Type {
            intern(&mut self.values, value);
            self.function.ty(value)
        };
        values.iter().map(|&value| self.tables.word(define(value))).collect()
    }

    fn operands(&self, values: &[Value]) -> Vec<u32> {
        values.iter().map(|value| self.values[value]).collect()
    }

    fn block(&mut self, id: BlockId, stored: &mut Vec<wire::Block>) {
        let function = self.function;
        let Block { params, cases, insts, exit } = &function[id];
        let position = intern(&mut self.labels, id) as usize;
        stored.push(wire::Block::default());
        stored[position] = wire::Block {
            parameters: self.define(params),
            cases: cases.clone(),
            instructions: insts.iter().map(|&inst| self.instruction(&function[inst], stored)).collect(),
            exit: self.tables.word(exit.kind.name()),
            label: match exit.kind {
                ExitKind::Break(label) | ExitKind::Continue(label) => self.labels[&label],
                ExitKind::Yield | ExitKind::Return | ExitKind::Unreachable => 0,
            },
            exit_values: self.operands(&exit.args),
        };
    }

    fn instruction(&mut self, inst: &Inst, stored: &mut Vec<wire::Block>) -> wire::Instruction {
        let Inst { op, args, results, blocks, span: at } = inst;
        let (name, number) = op.spelling();
        blocks.iter().for_each(|&block| self.block(block, stored));
        wire::Instruction {
            operation: self.tables.word(name),
            number: number.unwrap_or(0),
            operands: self.operands(args),
            results: self.define(results),
            blocks: blocks.len() as u32,
            span: span(*at),
        }
    }
}
