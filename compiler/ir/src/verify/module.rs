//! What holds of a script's module, as the front end makes it and a package stores it.

use super::data::{Layouts, MAX_BYTES};
use crate::interface::{Input, Kernel};
use crate::{BlockId, DebugFormat, ExitKind, Function, FunctionId, Inst, Module, Op, Service, Span, Type};
use rustc_hash::FxHashSet;

pub(super) fn check(module: &Module) -> Result<(), String> {
    let mut verifier = Verifier { module, layouts: Layouts::default() };
    let in_files = module.locations.iter().all(|location| (location.file as usize) < module.files.len());
    require(in_files, || "a place in the source names no file".into())?;
    verifier.globals()?;
    verifier.exports()?;
    for (index, function) in module.functions.iter().enumerate() {
        verifier.function(function).map_err(|problem| format!("{problem} in f{index}, {:?}", function.name))?;
    }
    Ok(())
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

/// Names become those of entry points, methods and fields.
fn check_names<'a>(kind: &str, mut names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$') || !letter.is_ascii();
    let mut seen = FxHashSet::default();
    names.try_for_each(|name| {
        require(!name.is_empty() && name.chars().all(is_letter), || format!("{name:?} cannot name a {kind}"))?;
        require(seen.insert(name), || format!("more than one {kind} is named {name:?}"))
    })
}

struct Verifier<'m> {
    module: &'m Module,
    layouts: Layouts,
}

impl Verifier<'_> {
    fn span(&self, span: Span) -> Result<(), String> {
        require(span == Span::NONE || self.module.location(span).is_some(), || "a span names no place".into())
    }

    fn globals(&mut self) -> Result<(), String> {
        let mut bytes = 0;
        for global in &self.module.globals {
            self.span(global.span)?;
            self.layouts.check(&global.ty)?;
            let fits = global.initial.len() <= global.ty.size() as usize;
            require(fits, || format!("global {:?} is smaller than its initial value", global.name))?;
            bytes += u64::from(global.ty.size().next_multiple_of(16));
        }
        require(bytes <= Module::MAX_GLOBAL_BYTES.into(), || "the globals are too large".into())?;
        check_names("global", self.module.globals.iter().filter(|it| it.exported).map(|it| &it.name))
    }

    fn exports(&mut self) -> Result<(), String> {
        let Module { kernels, reductions, invokables, init, .. } = self.module;
        check_names("kernel", kernels.iter().map(|it| &it.name))?;
        check_names("reduction", reductions.iter().map(|it| &it.name))?;
        check_names("function", invokables.iter().map(|it| &it.name))?;
        for kernel in kernels {
            let cells = kernel.output.iter().chain(&kernel.user_data);
            self.span(kernel.span)?;
            self.inputs(&kernel.name, &kernel.inputs)?;
            cells.clone().try_for_each(|ty| self.layouts.check(ty))?;
            self.adapter(&kernel.name, kernel.function, 3, kernel.inputs.len() + cells.count())?;
        }
        for it in reductions {
            self.span(it.span)?;
            self.inputs(&it.name, &it.inputs)?;
            require(!it.inputs.is_empty(), || format!("{:?} has no input", it.name))?;
            self.layouts.check(&it.accumulator)?;
            self.layouts.check(&it.result)?;
            self.adapter(&it.name, it.initializer, 0, 1)?;
            self.adapter(&it.name, it.accumulate, 3, 1 + it.inputs.len())?;
            self.adapter(&it.name, it.combine, 0, 2)?;
            self.adapter(&it.name, it.outconverter, 0, 2)?;
        }
        for invokable in invokables {
            self.span(invokable.span)?;
            self.layouts.check_struct(&invokable.parameters)?;
            self.adapter(&invokable.name, invokable.function, 0, 1)?;
        }
        init.iter().try_for_each(|&init| self.adapter("init", init, 0, 0))
    }

    fn inputs(&mut self, export: &str, inputs: &[Input]) -> Result<(), String> {
        require(inputs.len() <= Kernel::MAX_INPUTS, || format!("{export:?} has too many inputs"))?;
        inputs.iter().try_for_each(|input| self.layouts.check(&input.ty))
    }

    /// The host engine calls these by address, so a wrong signature would be undefined behaviour.
    fn adapter(&self, export: &str, id: FunctionId, coordinates: usize, pointers: usize) -> Result<(), String> {
        let params = [vec![Type::I32; coordinates], vec![Type::POINTER; pointers]].concat();
        require(self.has_signature(id, &params, &[]), || format!("{export:?} has no function of the right type"))
    }

    fn has_signature(&self, id: FunctionId, params: &[Type], results: &[Type]) -> bool {
        self.module.functions.get(id.index()).is_some_and(|it| it.param_types() == params && it.results == results)
    }

    fn function(&self, function: &Function) -> Result<(), String> {
        super::function::check(function)?;
        require(function[Function::BODY].cases.is_empty(), || "the body has cases".into())?;
        require(function.locals.iter().all(|local| local.bytes <= MAX_BYTES), || "a local is too large".into())?;
        let spans = function.locals.iter().map(|local| local.span).chain(function.spells_double);
        spans.chain([function.span]).try_for_each(|span| self.span(span))?;
        self.block(function, Function::BODY, &mut vec![false; function.block_count()])
    }

    /// `left` marks each block from which, or by whose label, control goes on after the block's construct.
    fn block(&self, function: &Function, id: BlockId, left: &mut [bool]) -> Result<(), String> {
        for inst in function.insts(id) {
            self.span(inst.span)?;
            require(self.fits_module(function, inst), || format!("`{}` has no place in this script", inst.op))?;
            inst.blocks.iter().try_for_each(|&nested| self.block(function, nested, left))?;
        }
        match function[id].exit.kind {
            ExitKind::Yield => left[id.index()] = true,
            ExitKind::Break(label) => left[label.index()] = true,
            ExitKind::Continue(_) | ExitKind::Return => {}
            ExitKind::Unreachable => {
                let mut before = function.insts(id).next_back().into_iter().flat_map(|inst| &inst.blocks);
                require(!before.any(|block| left[block.index()]), || "control reaches an `unreachable`".into())?;
            }
        }
        Ok(())
    }

    fn fits_module(&self, function: &Function, inst: &Inst) -> bool {
        let types = |values| function.types_of(values);
        match inst.op {
            Op::Global(global) => global.index() < self.module.globals.len(),
            Op::Call(callee) => self.has_signature(callee, &types(&inst.args), &types(&inst.results)),
            Op::Reserve(local) => function[local].bytes == 0,
            Op::Copy(bytes) | Op::Zero(bytes) => bytes <= MAX_BYTES,
            Op::Service(Service::Launch(kernel)) => (kernel as usize) < self.module.kernels.len(),
            Op::Service(Service::Debug) => {
                let format = function.constant_bits(inst.args[2]).and_then(|code| DebugFormat::from_code(code as u32));
                format.is_some_and(|format| inst.args.len() == 3 + format.words())
            }
            op => !op.belongs_to_engine(),
        }
    }
}
