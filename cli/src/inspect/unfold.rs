//! Copies a function with all that it calls, and marks each call of an allocation's accessor before inlining hides it.

use std::collections::HashMap;

use rsc_ir::interface::DataType;
use rsc_ir::passes::{Inlining, Prepared};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Builder, Function, FunctionId, Inst, Module, Op, Service, Span, Type, Value, region};

use crate::data::Types;

/// The instructions that may be copied for one export. Calls past that, like recursive ones, stay as they are.
const BUDGET: usize = 100_000;

/// A function of the library that reaches a cell by its coordinates.
#[derive(Clone)]
pub enum Accessor {
    /// `rsGetElementAt_T` and `rsSetElementAt_T`.
    Typed(DataType),
    /// `rsAllocationVLoadX_T` and `rsAllocationVStoreX_T`, which move several cells.
    Run(DataType),
    /// Those that take a cell whatever its type.
    Untyped,
    /// `rsGetElementAtYuv_*`.
    Yuv,
    /// `rsSample`, which takes any pixels and never strays.
    Sample,
}

/// A call or an access in the user's source, reached through one chain of calls. It has a span to itself.
pub struct Site {
    /// The site of the call that led here.
    pub caller: Option<Span>,
    pub accessor: Option<Accessor>,
}

/// A module with further functions and spans.
pub struct Unfolded {
    pub module: Module,
    pub sites: HashMap<Span, Site>,
    /// The copy of each function that was asked for.
    pub roots: Vec<FunctionId>,
}

impl Unfolded {
    /// Recurses, so it needs [`rsc_ir::with_deep_stack`].
    pub fn new(source: &Module, roots: &[FunctionId]) -> Self {
        let mut unfolded = Self { module: source.clone(), sites: HashMap::new(), roots: Vec::new() };
        for &root in roots {
            let copy = Copier { source, to: &mut unfolded, active: Vec::new(), copied: 0 }.copy(root, None);
            unfolded.roots.push(copy);
        }
        unfolded
    }
}

/// A copy as one function, as far as it can be inlined.
pub fn flatten(prepared: &Prepared, root: FunctionId) -> Function {
    prepared.optimize(prepared.function(root), Inlining::Everything, prepared.assumptions())
}

/// The handle and the coordinates, if the instruction marks an accessor. It is an `rsDebug` with an impossible label,
/// since passes keep that where it stands and assume that it changes nothing.
pub fn as_mark(function: &Function, inst: &Inst) -> Option<[Value; 4]> {
    let is_mark =
        inst.op == Op::Service(Service::Debug) && function.constant_bits(inst.args[0]) == Some(region::FUNCTION.into());
    inst.args.last_chunk().copied().filter(|_| is_mark)
}

/// The accessor, and the position of its first coordinate.
fn accessor(function: &Function) -> Option<(Accessor, usize)> {
    let name = Some(&*function.name).filter(|_| function.span == Span::NONE)?;
    let (family, suffix) = name.split_once('_').unwrap_or((name, ""));
    let accessor = match (family, Types::default().named(suffix)) {
        ("rsGetElementAt" | "rsSetElementAt", Ok(ty)) => Accessor::Typed(ty),
        ("rsAllocationVLoadX" | "rsAllocationVStoreX", Ok(ty)) => Accessor::Run(ty),
        ("rsGetElementAt" | "rsSetElementAt", _) => Accessor::Untyped,
        ("rsGetElementAtYuv", _) => Accessor::Yuv,
        ("rsSample", _) => return Some((Accessor::Sample, function.params().len())),
        _ => return None,
    };
    Some((accessor, if function.results.is_empty() { 2 } else { 1 }))
}

struct Copier<'a> {
    source: &'a Module,
    to: &'a mut Unfolded,
    active: Vec<FunctionId>,
    copied: usize,
}

impl Copier<'_> {
    fn copy(&mut self, id: FunctionId, caller: Option<Span>) -> FunctionId {
        let source = self.source;
        let function = &source[id];
        self.copied += function.inst_count();
        self.active.push(id);
        let copy = Rewriter::new(function, Builder::like(function)).run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
            let callee = if let Op::Call(callee) = inst.op { Some(callee) } else { None };
            let accessor = callee.and_then(|callee| accessor(&source[callee]));
            let callee = callee.filter(|callee| {
                source[*callee].span != Span::NONE && !self.active.contains(callee) && self.copied < BUDGET
            });
            // An adapter's own instructions are in no line of the user's.
            let is_written = inst.span != function.span && callee.is_none_or(|it| inst.span != source[it].span);
            let matters = accessor.is_some() || callee.is_some() || !inst.op.accesses().is_empty();
            let site = source.location(inst.span).filter(|_| is_written && matters).map(|location| {
                let span = Span(self.to.module.locations.len() as u32);
                self.to.module.locations.push(location.clone());
                self.to.sites.insert(span, Site { caller, accessor: accessor.clone().map(|(accessor, _)| accessor) });
                to.b.set_span(span);
                span
            });
            if let Some((_, first)) = accessor.filter(|_| site.is_some()) {
                let arguments = to.values(&inst.args);
                mark(&mut to.b, arguments[0], &arguments[first..]);
            }
            match callee {
                Some(callee) => to.copy(&Inst { op: Op::Call(self.copy(callee, site.or(caller))), ..inst.clone() }),
                None => to.copy(inst),
            }
        });
        self.active.pop();
        self.to.module.functions.push(copy);
        FunctionId(self.to.module.functions.len() as u32 - 1)
    }
}

fn mark(b: &mut Builder, allocation: Value, coordinates: &[Value]) {
    let cells = b.load(allocation, Type::POINTER);
    let (label, zero, [handle, _]) = (b.u32(region::FUNCTION), b.i32(0), b.pointer_parts(cells));
    let [x, y, z] = std::array::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(zero));
    b.emit_many(Op::Service(Service::Debug), &[label, zero, zero, handle, x, y, z], &[]);
}
