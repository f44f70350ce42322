//! Links kernels of any modules into one kernel, whose intermediate values pass through locals.
//!
//! This only links. Inlining and promotion then turn the locals into SSA values, as for any other kernel. Whether the
//! result means the same as the kernels one after another is for the caller to know: it does when each of them touches
//! only its own cells of what the others write.

use crate::interface::{Input, Kernel};
use crate::{
    Builder, Function, FunctionId, Global, GlobalId, Local, Location, Module, Op, Precision, Span, Type, Value,
};
use rustc_hash::FxHashMap;

/// Where a stage's input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    /// This input of the fused kernel. Each number from 0 up is first used in order.
    Input(usize),
    /// The output of this earlier stage.
    Stage(usize),
}

/// One kernel of a chain. Every stage but the last has an output, and none [`calls_indirectly`].
#[derive(Clone, Debug)]
pub struct Stage<'a> {
    /// The front end's output, in which globals are still named by [`Op::Global`].
    pub module: &'a Module,
    /// One of its kernels.
    pub kernel: &'a Kernel,
    /// One for each of the kernel's inputs.
    pub inputs: Vec<Feed>,
}

/// Where the globals that a stage uses lie in the fused module. Each stage has its own, even if two share a module.
#[derive(Clone, Debug, Default)]
pub struct GlobalMap(FxHashMap<GlobalId, GlobalId>);

impl GlobalMap {
    /// Each global of the stage's module that was linked, with its copy.
    pub fn iter(&self) -> impl Iterator<Item = (GlobalId, GlobalId)> {
        self.0.iter().map(|(&original, &copy)| (original, copy))
    }

    /// Makes the pointers to globals within a value of `global` point at the copies. Says whether each has one.
    pub fn relocate(&self, global: &Global, bytes: &mut [u8]) -> bool {
        global.pointers_within(bytes).into_iter().all(|(at, target)| {
            let Some(copy) = self.0.get(&target) else { return false };
            bytes[at..].iter_mut().zip(copy.region().to_le_bytes()).for_each(|(byte, new)| *byte = new);
            true
        })
    }
}

/// Whether a kernel calls through a function pointer, whose number linking cannot find and change.
pub fn calls_indirectly(module: &Module, kernel: &Kernel) -> bool {
    let mut functions = module.reachable_from([kernel.function]).into_iter();
    functions.any(|id| module[id].find(Function::BODY, &mut |inst| inst.op == Op::CallIndirect).is_some())
}

/// The instructions of all that a kernel calls, each function counted once.
pub fn code_size(module: &Module, kernel: &Kernel) -> usize {
    module.reachable_from([kernel.function]).into_iter().map(|id| module[id].inst_count()).sum()
}

/// Whether a kernel is sure to store its output cell, as one that returns a value does.
pub fn fills_output(module: &Module, kernel: &Kernel) -> bool {
    let adapter = &module[kernel.function];
    let Some(&output) = kernel.output.as_ref().and_then(|_| adapter.params().get(3 + kernel.inputs.len())) else {
        return false;
    };
    // The adapter of an old-style kernel only passes the pointer on.
    adapter.insts(Function::BODY).any(|inst| {
        matches!(inst.op, Op::Store | Op::Copy(_)) && adapter.op_of(inst.args[0]) == Some((Op::Extract(1), &[output]))
    })
}

/// A module with one kernel that runs the stages in order and gives the last one's output, and each stage's globals.
pub fn fuse(stages: &[Stage<'_>]) -> (Module, Vec<GlobalMap>) {
    let name = stages.iter().map(|stage| &*stage.kernel.name).collect::<Vec<_>>().join("+");
    let relaxed = stages.iter().all(|stage| stage.module.precision == Precision::Relaxed);
    let precision = if relaxed { Precision::Relaxed } else { Precision::Full };
    let mut module = Module { name: name.clone(), precision, ..Module::default() };
    let (adapters, maps): (Vec<_>, Vec<_>) = stages.iter().map(|stage| link(&mut module, stage)).unzip();

    let mut inputs: Vec<Input> = Vec::new();
    for (feed, input) in stages.iter().flat_map(|stage| stage.inputs.iter().zip(&stage.kernel.inputs)) {
        if *feed == Feed::Input(inputs.len()) {
            inputs.push(input.clone());
        }
    }
    let output = stages.last().and_then(|stage| stage.kernel.output.clone());
    let function = FunctionId(module.functions.len() as u32);
    module.functions.push(chain(&name, stages, &adapters, inputs.len(), output.is_some()));
    let kernel = Kernel { name, function, inputs, output, user_data: None, doc: String::new(), span: Span::NONE };
    module.kernels.push(kernel);
    (module, maps)
}

/// The fused kernel's adapter, which calls each stage's.
fn chain(name: &str, stages: &[Stage<'_>], adapters: &[FunctionId], inputs: usize, has_output: bool) -> Function {
    let mut types = vec![Type::I32; 3];
    types.resize(3 + inputs + usize::from(has_output), Type::POINTER);
    let mut b = Builder::new(name, &types, &[]);
    let params = b.params();
    let mut outputs: Vec<Value> = Vec::new();
    for (position, (stage, &adapter)) in stages.iter().zip(adapters).enumerate() {
        let mut args = params[..3].to_vec();
        args.extend(stage.inputs.iter().map(|feed| match *feed {
            Feed::Input(index) => params[3 + index],
            Feed::Stage(index) => outputs[index],
        }));
        if let Some(ty) = &stage.kernel.output {
            let output = if position + 1 == stages.len() {
                params[3 + inputs]
            } else {
                let local = b.add_local(Local { bytes: ty.size(), ..Local::default() });
                b.local_pointer(local)
            };
            outputs.push(output);
            args.push(output);
        }
        if stage.kernel.user_data.is_some() {
            args.push(b.zero(Type::POINTER));
        }
        b.emit_many(Op::Call(adapter), &args, &[]);
    }
    b.finish()
}

/// Copies what a stage's kernel reaches into `module`; gives the copy of its adapter.
fn link(module: &mut Module, stage: &Stage<'_>) -> (FunctionId, GlobalMap) {
    let source = stage.module;
    let (first_file, first_location) = (module.files.len() as u32, module.locations.len() as u32);
    module.files.extend(source.files.iter().cloned());
    module.locations.extend(source.locations.iter().map(|at| Location { file: at.file + first_file, ..at.clone() }));
    let move_span = |span: Span| if span == Span::NONE { span } else { Span(span.0 + first_location) };

    let functions = source.reachable_from([stage.kernel.function]);
    let mut pending = Vec::new();
    for &id in &functions {
        source[id].walk(Function::BODY, &mut |inst| {
            if let Op::Global(global) = inst.op {
                pending.push(global);
            }
        });
    }
    let (mut globals, first_global) = (GlobalMap::default(), module.globals.len());
    while let Some(id) = pending.pop() {
        if let (Some(global), false) = (source.globals.get(id.index()), globals.0.contains_key(&id)) {
            globals.0.insert(id, GlobalId(module.globals.len() as u32));
            pending.extend(global.initial_targets());
            module.globals.push(Global { exported: false, span: move_span(global.span), ..global.clone() });
        }
    }
    for global in &mut module.globals[first_global..] {
        let mut initial = std::mem::take(&mut global.initial);
        // Its last bytes may be left out only because they are zeros.
        if global.ty.holds_pointers() {
            initial.resize(global.ty.size() as usize, 0);
        }
        globals.relocate(global, &mut initial);
        global.initial = initial;
    }

    let copies: FxHashMap<_, _> =
        functions.iter().copied().zip((module.functions.len() as u32..).map(FunctionId)).collect();
    for &id in &functions {
        let mut function = source[id].clone();
        // Instructions that the body does not reach may name what was not linked.
        function.map_ops(|op| match op {
            Op::Call(callee) => copies.get(&callee).map_or(op, |&copy| Op::Call(copy)),
            Op::Global(global) => globals.0.get(&global).map_or(op, |&copy| Op::Global(copy)),
            other => other,
        });
        function.map_spans(move_span);
        module.functions.push(function);
    }
    (copies[&stage.kernel.function], globals)
}
