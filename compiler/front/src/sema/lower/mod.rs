//! Typed tree to IR.
//!
//! A variable that changes is a local of the IR, for later passes to turn into values. A struct or an array is handled
//! by its address: it is passed as a pointer to a fresh copy, and returned through a hidden first pointer. Only what
//! the exports reach is lowered.

mod adapter;
mod arithmetic;
mod call;
mod expr;
mod interface;
mod jump;
mod memory;
mod place;
mod stmt;

use std::sync::Arc;

use rsc_ir::interface::DataType;
use rsc_ir::{self as ir, Builder, Module, Precision, Type, Value, Values};
use rustc_hash::FxHashMap;

use self::jump::OpenLanding;
use super::constant::{Data, Target};
use super::tree::{FunctionId, GlobalId, LocalId, Origin, Program};
use super::types::{RecordId, Ty};
use crate::session::Session;
use crate::source::Span;

/// Lowers a script that has no errors.
pub fn lower(program: &Program, relaxed: bool, session: &Session) -> Module {
    let precision = if relaxed { Precision::Relaxed } else { Precision::Full };
    let mut script = ScriptLowering {
        program,
        session,
        module: Module { precision, ..Module::default() },
        functions: Vec::new(),
        function_ids: FxHashMap::default(),
        global_ids: FxHashMap::default(),
        pending: Vec::new(),
        kernel_indices: program.exports.kernels.iter().map(|kernel| kernel.function).zip(0..).collect(),
        spans: FxHashMap::default(),
        records: FxHashMap::default(),
        table_bytes: 0,
    };
    for (id, _) in program.globals.iter().filter(|(_, it)| it.origin == Origin::Exported && it.is_defined) {
        script.global(id);
    }
    script.exports();
    while let Some(target) = script.pending.pop() {
        match target {
            Target::Function(id) => script.lower_function(id),
            Target::Global(id) => script.lower_global(id),
        }
    }
    let functions = script.functions.into_iter().map(|function| function.expect("every function named is lowered"));
    Module { functions: functions.collect(), ..script.module }
}

struct ScriptLowering<'p> {
    program: &'p Program,
    session: &'p Session,
    module: Module,
    /// The module's functions; one is `None` while it is pending.
    functions: Vec<Option<ir::Function>>,
    function_ids: FxHashMap<FunctionId, ir::FunctionId>,
    global_ids: FxHashMap<GlobalId, ir::GlobalId>,
    /// What has its number in the module, and has yet to be lowered.
    pending: Vec<Target>,
    kernel_indices: FxHashMap<FunctionId, u32>,
    /// By where they start in the source.
    spans: FxHashMap<u32, ir::Span>,
    records: FxHashMap<RecordId, DataType>,
    /// The size of the globals that stand for constant local arrays.
    table_bytes: u32,
}

/// The type of the IR for a value: for an aggregate its address, and for `void` a word that means nothing.
fn ir_type(ty: Ty) -> Type {
    match ty.lanes() {
        Some((scalar, lanes)) => Type::new(scalar.in_ir(), lanes),
        None if ty.is_void() => Type::I32,
        None => Type::POINTER,
    }
}

/// What a function that returns `ty` returns in the IR.
fn result_types(ty: Ty) -> Vec<Type> {
    if ty.is_void() || ty.is_aggregate() { Vec::new() } else { vec![ir_type(ty)] }
}

impl ScriptLowering<'_> {
    fn function(&mut self, id: FunctionId) -> ir::FunctionId {
        *self.function_ids.entry(id).or_insert_with(|| {
            self.pending.push(Target::Function(id));
            self.functions.push(None);
            ir::FunctionId(self.functions.len() as u32 - 1)
        })
    }

    fn global(&mut self, id: GlobalId) -> ir::GlobalId {
        *self.global_ids.entry(id).or_insert_with(|| {
            self.pending.push(Target::Global(id));
            self.module.globals.push(ir::Global::default());
            ir::GlobalId(self.module.globals.len() as u32 - 1)
        })
    }

    fn span(&mut self, span: Span) -> ir::Span {
        let (sources, module) = (&self.session.sources, &mut self.module);
        *self.spans.entry(span.start).or_insert_with(|| {
            let Some(position) = sources.position(span).filter(|_| !sources.is_builtin(span)) else {
                return ir::Span::NONE;
            };
            let file = module.files.iter().rposition(|file| **file == *position.file).unwrap_or_else(|| {
                module.files.push(Arc::from(position.file));
                module.files.len() - 1
            });
            module.locations.push(ir::Location { file: file as u32, line: position.line, column: position.column });
            ir::Span(module.locations.len() as u32 - 1)
        })
    }

    fn doc(&self, span: Span) -> String {
        self.session.doc(span).unwrap_or_default()
    }

    fn lower_global(&mut self, id: GlobalId) {
        let global = &self.program.globals[id];
        let exported = global.origin == Origin::Exported && global.is_defined;
        self.module.globals[self.global_ids[&id].index()] = ir::Global {
            name: global.name.to_string(),
            ty: self.data_type(global.ty),
            initial: global.data.as_ref().map(|data| self.initial_bytes(data)).unwrap_or_default(),
            constant: global.is_constant(),
            exported,
            doc: if exported { self.doc(global.declaration) } else { String::new() },
            span: self.span(global.span),
        };
    }

    fn initial_bytes(&mut self, data: &Data) -> Vec<u8> {
        let mut bytes = data.bytes.clone();
        for (&offset, &target) in &data.targets {
            let [start, region] = [0, 4].map(|at| offset as usize + at..offset as usize + at + 4);
            match target {
                Target::Global(id) => bytes[region].copy_from_slice(&self.global(id).region().to_le_bytes()),
                Target::Function(id) => {
                    bytes[start].copy_from_slice(&self.function(id).0.to_le_bytes());
                    bytes[region].copy_from_slice(&ir::region::FUNCTION.to_le_bytes());
                }
            }
        }
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        bytes
    }

    fn lower_function(&mut self, id: FunctionId) {
        let program = self.program;
        let function = &program.functions[id];
        let body = function.body.as_ref().expect("a function that is reached has a body");
        let result = program.types.signature(function.signature).result;
        let hidden = result.is_aggregate().then_some(Type::POINTER);
        let types: Vec<_> =
            hidden.into_iter().chain(body.parameters.iter().map(|&id| ir_type(program.locals[id].ty))).collect();
        let spells_double = body.uses.spells_double.filter(|_| function.builtin.is_none()).map(|span| self.span(span));

        let mut lowering = Lowering::new(self, &function.name, function.span, &types, result);
        lowering.b.function_mut().spells_double = spells_double;
        if let Some(overload) = &function.builtin {
            lowering.precision = if overload.relaxed_arithmetic { Precision::Relaxed } else { Precision::Full };
        }
        for (&local, value) in body.parameters.iter().zip(lowering.b.params().into_iter().skip(hidden.iter().len())) {
            if program.locals[local].ty.is_aggregate() {
                lowering.variables.insert(local, Storage::At(value));
            } else if program.locals[local].is_plain_value() {
                lowering.values.insert(local, value);
            } else {
                let pointer = lowering.variable(local);
                lowering.b.store(pointer, value);
            }
        }
        lowering.block(&body.block);
        lowering.leave(None);
        self.functions[self.function_ids[&id].index()] = Some(lowering.b.finish());
    }
}

/// Where a variable is.
#[derive(Clone, Copy)]
enum Storage {
    Local(ir::LocalId),
    /// A constant array, which all calls share.
    Table(ir::GlobalId),
    /// The copy that the caller made.
    At(Value),
}

/// Writes one function.
struct Lowering<'s, 'p> {
    script: &'s mut ScriptLowering<'p>,
    program: &'p Program,
    b: Builder<'static>,
    precision: Precision,
    result: Ty,
    variables: FxHashMap<LocalId, Storage>,
    /// The variables that need no storage.
    values: FxHashMap<LocalId, Value>,
    /// Where `break` leads, innermost last.
    breaks: Vec<ir::ExitKind>,
    /// Where `continue` leads, innermost last.
    continues: Vec<ir::ExitKind>,
    landings: Vec<OpenLanding>,
    /// The variable that holds the label being jumped to, in a function that has such jumps.
    sought: Option<ir::LocalId>,
}

impl<'s, 'p> Lowering<'s, 'p> {
    fn new(script: &'s mut ScriptLowering<'p>, name: &str, span: Span, parameters: &[Type], result: Ty) -> Self {
        let mut b = Builder::new(name, parameters, &result_types(result));
        let span = script.span(span);
        b.function_mut().span = span;
        b.set_span(span);
        Self {
            program: script.program,
            precision: script.module.precision,
            script,
            b,
            result,
            variables: FxHashMap::default(),
            values: FxHashMap::default(),
            breaks: Vec::new(),
            continues: Vec::new(),
            landings: Vec::new(),
            sought: None,
        }
    }

    /// Gives the instructions that `write` adds the place `span`.
    fn at<T>(&mut self, span: Span, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.b.span();
        if self.b.function().span != ir::Span::NONE {
            self.b.set_span(self.script.span(span));
        }
        let result = write(self);
        self.b.set_span(outer);
        result
    }

    /// As [`Builder::choose`].
    fn choose(
        &mut self,
        condition: Value,
        types: &[Type],
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        Builder::choose_for(self, |this| &mut this.b, condition, types, then, otherwise)
    }

    fn arm(&mut self, write: impl FnOnce(&mut Self) -> Values) -> ir::BlockId {
        self.b.open_block();
        let values = write(self);
        self.b.close_block(&values)
    }

    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |this: &mut Self| {
            then(this);
            Values::new()
        };
        self.choose(condition, &[], then, |_| Values::new());
    }

    /// Runs the first of `arms` whose test holds, else `otherwise`: a chain of `else if`, or of `?:`.
    fn first_of<T>(
        &mut self,
        arms: &[T],
        types: &[Type],
        test: &dyn Fn(&mut Self, &T) -> Value,
        then: &dyn Fn(&mut Self, &T) -> Values,
        otherwise: &dyn Fn(&mut Self) -> Values,
    ) -> Values {
        /// Up to so many arms nest, which suits optimisers best. More would soon pass what drivers allow.
        const MOST_NESTED: usize = 16;
        let Some((first, rest)) = arms.split_first() else { return otherwise(self) };
        if arms.len() <= MOST_NESTED {
            let condition = test(self, first);
            return self.choose(
                condition,
                types,
                |this| then(this, first),
                |this| this.first_of(rest, types, test, then, otherwise),
            );
        }
        let done = self.b.open_block();
        for arm in arms {
            let condition = test(self, arm);
            self.when(condition, |this| {
                let values = then(this, arm);
                this.b.exit(ir::ExitKind::Break(done), &values);
            });
        }
        let values = otherwise(self);
        self.b.close_scope(&values, types)
    }
}
