//! Writes a function, and simplifies it on the way.
//!
//! Each instruction is folded, looked up among those that dominate it, and lifted out of the loops that it does not
//! depend on, before it is added. So every pass that copies a function through a builder cleans up after itself.

mod control;
mod fold;
mod fold_int;
mod memory;
mod shorthand;

pub use memory::KnownRegion;

use crate::{
    BlockId, Bounds, Constant, Def, Effect, ExitKind, Function, GlobalId, Inst, InstId, Local, LocalId, Module, Op,
    Scalar, Span, Type, Value, Values,
};
use control::BlockState;
use memory::Writes;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// What a pass may assume of the world around a function.
#[derive(Clone, Debug)]
pub struct Assumptions<'m> {
    /// The module that the function belongs to.
    pub module: &'m Module,
    /// By global: whether it stays as it is while the function runs.
    pub unchanging: Vec<bool>,
    /// The known words of unchanging globals, by offset.
    pub words: FxHashMap<(GlobalId, u32), u32>,
    /// Whether to keep the checks for [`Fault::OutOfRange`](crate::Fault::OutOfRange).
    pub checked: bool,
    /// Whether [`Op::Global`] stays as it is, for code that is to stand in a module as the front end's does.
    pub names_globals: bool,
    /// The most instructions that unrolling may make of one loop.
    pub unroll_budget: usize,
    /// The same for a loop over the rows of a window: one with many loads, no branch and no store.
    pub window_budget: usize,
    /// Whether a loop with no way out becomes [`Fault::EndlessLoop`](crate::Fault::EndlessLoop).
    pub stops_endless_loops: bool,
    /// Whether logarithms, sines and their like take dozens of instructions, as on a processor.
    pub slow_transcendentals: bool,
    /// Whether they are left to the engine even for constants, which it would not round alike.
    pub keeps_approximations: bool,
    /// The [`GpuOp::Region`](crate::GpuOp::Region)s whose loads are better made in vain than branched round.
    pub speculated: Vec<u32>,
    /// Those whose stores are better sent out of range, and so dropped, than branched round.
    pub dropped: Vec<u32>,
}

impl<'m> Assumptions<'m> {
    /// Assumes only that constants are constant; keeps no range check and unrolls nothing.
    pub fn new(module: &'m Module) -> Self {
        let unchanging = module.globals.iter().map(|global| global.constant).collect();
        Self {
            module,
            unchanging,
            words: FxHashMap::default(),
            checked: false,
            names_globals: false,
            unroll_budget: 0,
            window_budget: usize::MAX,
            stops_endless_loops: false,
            slow_transcendentals: false,
            keeps_approximations: false,
            speculated: Vec::new(),
            dropped: Vec::new(),
        }
    }

    /// The offset of a store that is [`dropped`](Self::dropped): past the end of every region, and as aligned as any.
    pub const STRAY: i32 = -256;

    /// The bytes that a value is loaded from, if they are at a fixed place in an unchanging global.
    pub fn unchanging_bytes(&self, function: &Function, value: Value) -> Option<(GlobalId, Range<u32>)> {
        let (Op::Load, &[region, offset]) = function.op_of(value)? else { return None };
        let KnownRegion::Global(global) = function.region_of(region) else { return None };
        self.unchanging.get(global.index()).filter(|&&unchanging| unchanging)?;
        let start = function.constant_bits(offset)? as u32;
        let end = start.checked_add(function.ty(value).bytes())?.min(self.module[global].ty.size());
        (start < end).then_some((global, start..end))
    }
}

/// Identifies a computation: two with one key give one result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    args: [Value; 4],
    ty: Type,
    /// The number of results, and for a read, when its memory was last written.
    version: (u8, u32),
}

impl Key {
    fn new(op: Op, args: &[Value], types: &[Type], written: u32) -> Self {
        let args = std::array::from_fn(|i| args.get(i).copied().unwrap_or(Value(u32::MAX)));
        Self { op, args, ty: types.first().copied().unwrap_or(Type::BOOL), version: (types.len() as u8, written) }
    }
}

/// Writes one function.
///
/// Blocks are opened and closed like brackets; the construct that takes them comes after the last is closed:
///
/// ```
/// use rsc_ir::{Builder, Comparison, ExitKind, Type};
///
/// let mut b = Builder::new("count", &[Type::I32], &[Type::I32]);
/// let (limit, zero) = (b.params()[0], b.i32(0));
/// let (body, params) = b.open_loop(&[zero], false);
/// let done = b.compare(Comparison::SLe, limit, params[0]);
/// b.when(done, |b| b.exit(ExitKind::Break(body), &params));
/// let next = b.add_i32(params[0], 1);
/// b.exit(ExitKind::Continue(body), &[next]);
/// let count = b.close_loop(&[Type::I32]);
/// b.exit(ExitKind::Return, &count);
/// assert!(rsc_ir::verify_function(&b.finish()).is_ok());
/// ```
///
/// After an exit, or a construct that control never falls out of, the rest of the block is dead: what is written
/// there is dropped, and gives zeros.
pub struct Builder<'a> {
    function: Function,
    assumptions: Option<&'a Assumptions<'a>>,
    span: Span,
    /// The open blocks, outermost first.
    open: Vec<BlockId>,
    /// The positions in `open` of loops' bodies.
    open_loops: Vec<usize>,
    blocks: Vec<BlockState>,
    /// By instruction, the block that it was added to.
    homes: Vec<BlockId>,
    constants: FxHashMap<Constant, Value>,
    /// Each computation's first result, and the block from which it is available while that is open.
    available: FxHashMap<Key, (Value, BlockId)>,
    writes: Writes,
    /// How many folding rules are running, one within another.
    folding: u32,
}

impl<'a> Builder<'a> {
    /// Starts a function, with its body open.
    pub fn new(name: &str, params: &[Type], results: &[Type]) -> Self {
        let mut builder = Self {
            function: Function::blank(name.into(), results.into()),
            assumptions: None,
            span: Span::NONE,
            open: Vec::new(),
            open_loops: Vec::new(),
            blocks: Vec::new(),
            homes: Vec::new(),
            constants: FxHashMap::default(),
            available: FxHashMap::default(),
            writes: Writes::default(),
            folding: 0,
        };
        builder.open_with(params);
        builder
    }

    /// Starts a function with the name and signature of another, and what is known of its parameters.
    pub fn like(source: &Function) -> Self {
        let mut builder = Self::new(&source.name, &source.param_types(), &source.results);
        builder.function.span = source.span;
        builder.function.spells_double = source.spells_double;
        builder.function.values.reserve(source.values.len());
        builder.function.bounds.reserve(source.values.len());
        builder.function.insts.reserve(source.insts.len());
        builder.available.reserve(source.insts.len());
        for (new, &old) in builder.params().into_iter().zip(source.params()) {
            builder.assume(new, source.bounds(old));
        }
        builder
    }

    /// Lets the builder use what is known of the module.
    pub fn assuming(mut self, assumptions: &'a Assumptions<'a>) -> Self {
        self.assumptions = Some(assumptions);
        self
    }

    /// The function so far.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The function, to set its span and the like.
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    /// The function's parameters.
    pub fn params(&self) -> Values {
        self.function.params().into()
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// What is known of a value.
    pub fn bounds(&self, value: Value) -> Bounds {
        self.function.bounds(value)
    }

    /// Declares what is known of a value that the builder cannot see through, such as a parameter.
    pub fn assume(&mut self, value: Value, bounds: Bounds) {
        if self.function.constant(value).is_none() {
            self.function.bounds[value.index()] = bounds;
        }
    }

    /// Gives the copy of a result the original's bounds, if its operation is one that the builder cannot see through.
    pub fn inherit_bounds(&mut self, op: Op, copy: Value, bounds: Bounds) {
        if matches!(op, Op::Gpu(_)) {
            self.assume(copy, bounds);
        }
    }

    /// The span that instructions get.
    pub fn span(&self) -> Span {
        self.span
    }

    /// Sets the span that the next instructions get.
    pub fn set_span(&mut self, span: Span) {
        self.span = span;
    }

    /// Adds a variable in memory.
    pub fn add_local(&mut self, local: Local) -> LocalId {
        self.function.locals.push(local);
        LocalId(self.function.locals.len() as u32 - 1)
    }

    /// A constant.
    pub fn constant(&mut self, constant: Constant) -> Value {
        *self.constants.entry(constant).or_insert_with(|| self.function.add_constant(constant))
    }

    /// Adds an instruction with one result, which is no construct.
    pub fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.emit_many(op, args, &[ty])[0]
    }

    /// Adds an instruction with any number of results, which is no construct.
    pub fn emit_many(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        debug_assert!(!op.is_construct());
        if self.is_dead() {
            return self.zeros(types);
        }
        match (op.effect(), types) {
            // Lifted out of a loop, each would hold registers throughout it; a driver knows better when that pays.
            _ if matches!(op, Op::Gpu(crate::GpuOp::Fetch(_))) => self.shared(op, args, types, Some(0)),
            // What has held once holds from then on.
            _ if op == Op::Host(crate::HostOp::Require) => self.shared(op, args, types, Some(0)),
            (Effect::Pure, &[ty]) => {
                let mut args = Values::from_slice(args);
                self.order_operands(op, &mut args);
                match self.fold(op, &args, ty) {
                    Some(value) => Values::from_slice(&[value]),
                    None => self.shared(op, &args, types, None),
                }
            }
            (Effect::Pure, _) => self.shared(op, args, types, None),
            _ => self.effectful(op, args, types),
        }
    }

    /// Ends the function. If control reaches its end, it returns zeros.
    pub fn finish(mut self) -> Function {
        debug_assert_eq!(self.open.len(), 1, "a block of {} is still open", self.function.name);
        let zeros = self.zeros(&self.function.results.clone());
        self.exit(ExitKind::Return, &zeros);
        self.function
    }

    /// A [`zero`](Self::zero) of each type.
    pub fn zeros(&mut self, types: &[Type]) -> Values {
        types.iter().map(|&ty| self.zero(ty)).collect()
    }

    fn lookup(&self, key: &Key) -> Option<Value> {
        self.available.get(key).filter(|&&(_, block)| self.depth_of_block(block).is_some()).map(|&(value, _)| value)
    }

    /// Reuses an earlier computation or adds one. `written` is `None` if no write can change the results.
    fn shared(&mut self, op: Op, args: &[Value], types: &[Type], written: Option<u32>) -> Values {
        let key = Key::new(op, args, types, written.unwrap_or(0));
        if let Some(first) = self.lookup(&key) {
            return (0..types.len() as u32).map(|i| Value(first.0 + i)).collect();
        }
        let bounds: SmallVec<[Bounds; 4]> = match (op, types) {
            (Op::Load, _) | (_, [] | [_, _, ..]) => types.iter().map(|ty| Bounds::full(ty.scalar)).collect(),
            (_, &[ty]) => {
                let from = args.first().map_or(Scalar::I32, |&arg| self.ty(arg).scalar);
                let operands: SmallVec<[Bounds; 4]> = args.iter().map(|&arg| self.bounds(arg)).collect();
                match Bounds::of_op(op, ty.scalar, from, &operands) {
                    Bounds::Int(only) if only.min == only.max => return Values::from_slice(&[self.int(ty, only.min)]),
                    bounds => SmallVec::from_slice(&[bounds]),
                }
            }
        };
        let block = if written.is_none() { self.outside_invariant_loops(args) } else { self.current() };
        let results = self.append(block, op, args, types.iter().copied().zip(bounds), &[]);
        self.available.insert(key, (results.first().copied().unwrap_or(Value(0)), block));
        results
    }

    /// The open block just outside every loop that defines none of `args`.
    fn outside_invariant_loops(&self, args: &[Value]) -> BlockId {
        if self.open_loops.is_empty() {
            return self.current();
        }
        let deepest = args.iter().map(|&arg| self.depth_of(arg).unwrap_or(usize::MAX)).max().unwrap_or(0);
        self.open_loops.iter().find(|&&depth| depth > deepest).map_or(self.current(), |&depth| self.open[depth - 1])
    }

    fn append(
        &mut self,
        block: BlockId,
        op: Op,
        args: &[Value],
        results: impl Iterator<Item = (Type, Bounds)>,
        blocks: &[BlockId],
    ) -> Values {
        let id = InstId(self.function.insts.len() as u32);
        let mut add = |(i, (ty, bounds))| self.function.add_value(ty, Def::Result(id, i as u32), bounds);
        let results: Values = results.enumerate().map(&mut add).collect();
        let inst = Inst { op, args: args.into(), results: results.clone(), blocks: blocks.into(), span: self.span };
        self.function.insts.push(inst);
        self.function.blocks[block.index()].insts.push(id);
        self.homes.push(block);
        results
    }

    /// Adds an instruction where it stands, as it is.
    fn append_here(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        self.append(self.current(), op, args, types.iter().map(|&ty| (ty, Bounds::full(ty.scalar))), &[])
    }
}
