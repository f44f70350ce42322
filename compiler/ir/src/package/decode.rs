//! Messages to a module.
//!
//! This checks what building the module rests on: positions in the package's own tables, and depths. The verifier
//! checks the rest.

use super::Error;
use super::wire::{self, TypeIndex, Word};
use crate::assemble::{Assembler, MAX_BLOCK_DEPTH, MAX_TYPE_DEPTH};
use crate::interface::{DataType, Field, Input, Invokable, Kernel, Reduction, Struct};
use crate::{
    BlockId, Constant, Exit, ExitKind, Function, FunctionId, Global, Inst, Local, Location, Module, Op, Precision,
    Span, Type, Value, Values,
};
use std::sync::Arc;

type Result<T> = std::result::Result<T, Error>;

pub(super) fn module(script: wire::Script) -> Result<Module> {
    let value_types = script.words.iter().map(|word| Type::named(word)).collect();
    let mut tables = Tables { words: script.words, value_types, types: Vec::new() };
    for ty in script.types {
        tables.types.push(tables.define_type(ty)?);
    }
    Ok(Module {
        name: script.name,
        doc: script.doc,
        precision: if script.relaxed { Precision::Relaxed } else { Precision::Full },
        functions: each(script.functions, |it| tables.function(it))?,
        globals: each(script.globals, |it| tables.global(it))?,
        kernels: each(script.kernels, |it| tables.kernel(it))?,
        reductions: each(script.reductions, |it| tables.reduction(it))?,
        invokables: each(script.invokables, |it| tables.invokable(it))?,
        init: script.init.map(FunctionId),
        files: script.files.into_iter().map(Arc::from).collect(),
        locations: (script.locations.into_iter())
            .map(|wire::Location { file, line, column }| Location { file, line, column })
            .collect(),
    })
}

fn each<T, U>(items: Vec<T>, mut decode: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    let mut decoded = Vec::with_capacity(items.len());
    for item in items {
        decoded.push(decode(item)?);
    }
    Ok(decoded)
}

fn malformed(problem: &str) -> Error {
    Error::Malformed(problem.into())
}

fn span(span: Option<u32>) -> Span {
    span.map_or(Span::NONE, Span)
}

/// What the parts of a script share.
struct Tables {
    words: Vec<String>,
    /// By word, the type of value that it names.
    value_types: Vec<Option<Type>>,
    /// Each with its depth.
    types: Vec<(DataType, usize)>,
}

impl Tables {
    fn word(&self, word: Word) -> Result<&str> {
        self.words.get(word as usize).map(String::as_str).ok_or_else(|| malformed("it names a word that it lacks"))
    }

    /// What `find` makes of a word.
    fn meaning<T>(&self, word: Word, find: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let word = self.word(word)?;
        find(word).ok_or_else(|| Error::UnknownWord(word.chars().take(64).collect()))
    }

    fn value_type(&self, word: Word) -> Result<Type> {
        self.meaning(word, |_| self.value_types[word as usize])
    }

    fn data_type(&self, index: TypeIndex) -> Result<DataType> {
        self.types
            .get(index as usize)
            .map(|(ty, _)| ty.clone())
            .ok_or_else(|| malformed("it names a type that it lacks"))
    }

    /// Gives the type with its depth.
    fn define_type(&self, ty: wire::DataType) -> Result<(DataType, usize)> {
        let mut depth = 0;
        let mut part = |index: TypeIndex| {
            let part = self.data_type(index)?;
            depth = depth.max(self.types[index as usize].1 + 1);
            Ok(part)
        };
        let ty = match self.word(ty.kind)? {
            "array" => DataType::Array(Arc::new(part(ty.element)?), ty.count),
            "pointer" => DataType::Pointer(Arc::new(part(ty.element)?)),
            kind @ ("struct" | "union") => {
                let fields = each(ty.fields, |wire::Field { name, ty, offset, first_bit, width, doc }| {
                    let bit = |number| u8::try_from(number).map_err(|_| malformed("a bit-field is too wide"));
                    let bits = width.map(|width| Ok((bit(first_bit)?, bit(width)?))).transpose()?;
                    Ok(Field { name, ty: part(ty)?, offset, bits, doc })
                })?;
                let wire::DataType { name, size, align, doc, .. } = ty;
                DataType::Struct(Arc::new(Struct { name, union: kind == "union", size, align, fields, doc }))
            }
            _ => self.meaning(ty.kind, DataType::named)?,
        };
        if depth <= MAX_TYPE_DEPTH { Ok((ty, depth)) } else { Err(malformed("its types nest too deeply")) }
    }

    fn global(&self, global: wire::Global) -> Result<Global> {
        let wire::Global { name, ty, initial, constant, exported, doc, span: at } = global;
        Ok(Global { name, ty: self.data_type(ty)?, initial, constant, exported, doc, span: span(at) })
    }

    fn inputs(&self, inputs: Vec<wire::Input>) -> Result<Vec<Input>> {
        each(inputs, |wire::Input { name, ty }| Ok(Input { name, ty: self.data_type(ty)? }))
    }

    fn kernel(&self, kernel: wire::Kernel) -> Result<Kernel> {
        Ok(Kernel {
            name: kernel.name,
            function: FunctionId(kernel.function),
            inputs: self.inputs(kernel.inputs)?,
            output: kernel.output.map(|ty| self.data_type(ty)).transpose()?,
            user_data: kernel.user_data.map(|ty| self.data_type(ty)).transpose()?,
            doc: kernel.doc,
            span: span(kernel.span),
        })
    }

    fn reduction(&self, reduction: wire::Reduction) -> Result<Reduction> {
        Ok(Reduction {
            name: reduction.name,
            initializer: FunctionId(reduction.initializer),
            accumulate: FunctionId(reduction.accumulate),
            combine: FunctionId(reduction.combine),
            outconverter: FunctionId(reduction.outconverter),
            inputs: self.inputs(reduction.inputs)?,
            accumulator: self.data_type(reduction.accumulator)?,
            result: self.data_type(reduction.result)?,
            doc: reduction.doc,
            span: span(reduction.span),
        })
    }

    fn invokable(&self, invokable: wire::Invokable) -> Result<Invokable> {
        let wire::Invokable { name, function, parameters, doc, span: at } = invokable;
        let (DataType::Struct(parameters), _) = self.define_type(parameters)? else {
            return Err(malformed("a function's parameters are not a struct"));
        };
        let parameters = Arc::unwrap_or_clone(parameters);
        Ok(Invokable { name, function: FunctionId(function), parameters, doc, span: span(at) })
    }

    fn function(&self, function: wire::Function) -> Result<Function> {
        let mut to = Assembler::new(function.name);
        let values = each(function.constants, |constant| Ok(to.constant(self.constant(constant)?)))?;
        let mut body = Body { tables: self, to, values, blocks: function.blocks.into_iter() };
        body.block(0)?;
        if body.blocks.next().is_some() {
            return Err(malformed("a function has blocks left over"));
        }
        let local = |wire::Local { bytes, holds_objects, span: at }| Local { bytes, holds_objects, span: span(at) };
        Ok(Function {
            span: span(function.span),
            spells_double: function.spells_double.map(Span),
            results: each(function.results, |ty| self.value_type(ty))?,
            locals: function.locals.into_iter().map(local).collect(),
            ..body.to.function
        })
    }

    fn constant(&self, wire::Constant { ty, lanes }: wire::Constant) -> Result<Constant> {
        let ty = self.value_type(ty)?;
        let fits = lanes.len() == ty.lanes.into() && lanes.iter().all(|&lane| lane <= ty.scalar.mask());
        fits.then(|| Constant::from_fn(ty, |lane| lanes[lane]))
            .ok_or_else(|| malformed("a constant does not fit its type"))
    }
}

/// Builds the tree of one function's blocks.
struct Body<'t> {
    tables: &'t Tables,
    to: Assembler,
    /// By their numbers in the package.
    values: Vec<Value>,
    /// Those yet to be opened.
    blocks: std::vec::IntoIter<wire::Block>,
}

impl Body<'_> {
    fn operands(&self, numbers: &[u32]) -> Result<Values> {
        let values = numbers.iter().map(|&number| self.values.get(number as usize).copied());
        values.collect::<Option<_>>().ok_or_else(|| malformed("a value is used before it is defined"))
    }

    fn block(&mut self, depth: usize) -> Result<BlockId> {
        if depth > MAX_BLOCK_DEPTH {
            return Err(malformed("its blocks nest too deeply"));
        }
        let (tables, block) = (self.tables, self.blocks.next().ok_or_else(|| malformed("a function lacks a block"))?);
        let params = each(block.parameters, |ty| tables.value_type(ty))?;
        let id = self.to.function.add_block(&params, block.cases, ExitKind::Yield);
        self.values.extend(&self.to.function[id].params);
        for stored in block.instructions {
            let inst = Inst {
                op: tables.meaning(stored.operation, |name| Op::named(name, stored.number))?,
                args: self.operands(&stored.operands)?,
                results: Values::new(),
                blocks: (0..stored.blocks).map(|_| self.block(depth + 1)).collect::<Result<_>>()?,
                span: span(stored.span),
            };
            let results = self.to.append(id, inst, &each(stored.results, |ty| tables.value_type(ty))?);
            self.values.extend(results);
        }
        let kind = tables.meaning(block.exit, |name| ExitKind::named(name, BlockId(block.label)))?;
        self.to.set_exit(id, Exit { kind, args: self.operands(&block.exit_values)? });
        Ok(id)
    }
}
