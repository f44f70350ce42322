//! SIMD across cells: turns a kernel into a function that runs along a row, a *group* of neighbouring cells at a time.
//!
//! The way is that of Pharr and Mark's ISPC (2012): a value is the same for the group, steps regularly from cell to
//! cell, or varies, and branches that cells take differently run under masks. What is new is that the function may
//! *give up* on a group, as long as it has stored nothing for it, and leave it to the code for single cells. So it holds
//! no code for edges or faults: it requires that clamps do nothing and that accesses lie in their regions, and
//! [`guards`] moves those requirements out of the loops.
//!
//! The function takes `(x, end, y, z)`, then `(offset, region, step)` for each pointer of the kernel, and gives the x
//! of the first cell that it has not run. `x` must be a multiple of [`ALIGNMENT`], with a whole group before `end`.

mod aliases;
mod atomics;
mod branches;
mod columns;
mod control;
mod copy;
mod divide;
mod form;
mod guards;
mod halves;
mod hints;
mod lanes;
mod locals;
mod masks;
mod memory;
mod narrow;
mod output;
mod shuffle;
mod stepped;
mod threshold;
mod whole;

use form::Form;
use lanes::Lanes;
use rsc_ir::{
    Assumptions, Bounds, Builder, Comparison, ExitKind, Function, Inst, MAX_DIMENSION, Op, Scalar, Type, Value, Values,
};
use rustc_hash::FxHashMap;

/// The cells in one register.
const WIDTH: usize = 4;
const MAX_CELLS: usize = 4 * WIDTH;
/// Groups start at multiples of this, so that `x / 2` and `x & 1` go alike in all of them.
pub(crate) const ALIGNMENT: u32 = 4;
/// What the function gives if it was made for allocations of another layout.
pub(crate) const UNSUITED: u32 = u32::MAX;
/// Past this [size](hints::size), compiling takes longer than most launches would gain.
const MAX_SIZE: usize = 6_000;
const MAX_ATTEMPTS: usize = 16;

/// A kernel's optimised function, with what is known around it.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'k> {
    pub function: &'k Function,
    pub assumptions: &'k Assumptions<'k>,
    /// By global: whether it must be fetched before it is touched.
    pub shared: &'k [bool],
    /// The size of the cell of each pointer but that to user data; 0 where it has no type.
    pub cell_bytes: &'k [u32],
    pub output: Option<Output>,
    /// The table of each atomic that has one, by its result.
    pub tables: &'k FxHashMap<Value, usize>,
}

/// The pointer that a kernel writes through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    /// The last of those with cells.
    Cell,
    /// The first. Its region is to hold an accumulator for each cell of a group.
    Accumulator,
}

/// A function for groups of cells.
pub(crate) struct Vectorized {
    pub function: Function,
    /// The cells in a group.
    pub cells: u32,
    /// Whether they may leave a loop at different times.
    pub diverges: bool,
}

/// Why a function was not finished.
enum Stop {
    /// It has learnt something that changes what it wrote before.
    Again,
    Refused(&'static str),
}

type Result<T> = std::result::Result<T, Stop>;

/// The functions to try in turn until one is not [`UNSUITED`], or what in the kernel stands in the way.
pub(crate) fn vectorize(kernel: Kernel<'_>) -> std::result::Result<Vec<Vectorized>, &'static str> {
    if hints::size(kernel.function) > MAX_SIZE {
        return Err("its size");
    }
    if kernel.output == Some(Output::Accumulator) && !output::may_spread_accumulator(kernel) {
        return Err("an accumulator that is large, or depends on more than its inputs");
    }
    let promoted = output::keep_in_registers(kernel);
    let is_output_late = promoted.as_ref().is_some_and(|it| it.delays_stores);
    let kernel = Kernel { function: promoted.as_ref().map_or(kernel.function, |it| &it.function), ..kernel };
    let hints = hints::Hints::of(kernel);
    let write = |layout, form: Form| {
        let mut lessons = hints.first_lessons.clone();
        let attempt = |_| match Vectorizer::new(kernel, &hints, layout, form, &mut lessons).row(is_output_late) {
            Ok(function) => Some(Ok(function)),
            Err(Stop::Refused(reason)) => Some(Err(reason)),
            Err(Stop::Again) => None,
        };
        let function = (0..MAX_ATTEMPTS).find_map(attempt).unwrap_or(Err("its tangled branches"))?;
        let is_masked = &mut |inst: &Inst| inst.op == Op::Loop && lessons.masked.contains(&inst.blocks[0]);
        let diverges = kernel.function.find(Function::BODY, is_masked).is_some();
        Ok((Vectorized { function, diverges, cells: (form.parts * WIDTH) as u32 }, lessons.guesses_runs))
    };
    // The likeliest layout is written in each form, and the others in the cheapest.
    let [likeliest, without_runs, unlikely] = &hints.layouts;
    let candidates = hints.forms.iter().map(|&form| Ok((form, write(likeliest, form)?)));
    let candidates = candidates.collect::<std::result::Result<Vec<_>, _>>()?.into_iter();
    let cheapest = candidates.min_by_key(|(form, (it, _))| form::cost(&it.function) * MAX_CELLS / form.parts);
    let (form, (first, guesses_runs)) = cheapest.expect("there is a form");
    let others = [guesses_runs.then_some(without_runs), (unlikely != without_runs).then_some(unlikely)];
    let others = others.into_iter().flatten().filter_map(|layout| Some(write(layout, form).ok()?.0));
    Ok(std::iter::once(first).chain(others).collect())
}

/// One attempt at the function.
struct Vectorizer<'a> {
    kernel: Kernel<'a>,
    source: &'a Function,
    hints: &'a hints::Hints,
    layout: &'a hints::MemoryGuess,
    lessons: &'a mut hints::Lessons,
    /// Whether a lesson was learnt too late for this attempt.
    is_spoilt: bool,
    b: Builder<'a>,
    /// These two are its [`Form`].
    parts: usize,
    keeps_whole: bool,
    /// By value of the source, each of its components; empty until it is reached, and for a constant.
    values: Vec<Vec<Lanes>>,
    /// Whether the first round runs every group; see [`copy`].
    has_copied_row: bool,
    flow: control::Flow,
    guards: guards::Guards,
    touches: Vec<aliases::Touch>,
    /// Where runs of registers have been read: a region's address, and an offset as a value plus a constant.
    windows: Vec<(Value, Value, i64)>,
    locals: Vec<locals::Spread<'a>>,
    updates: Vec<atomics::Update>,
}

impl<'a> Vectorizer<'a> {
    fn new(
        kernel: Kernel<'a>,
        hints: &'a hints::Hints,
        layout: &'a hints::MemoryGuess,
        Form { parts, is_whole }: Form,
        lessons: &'a mut hints::Lessons,
    ) -> Self {
        let source = kernel.function;
        let params = vec![Type::I32; 4 + 3 * (source.params().len() - 3)];
        let mut b = Builder::new(&source.name, &params, &[Type::I32]).assuming(kernel.assumptions);
        let everyone = b.bits(Type::new(Scalar::Bool, WIDTH as u8), 1);
        Self {
            kernel,
            source,
            hints,
            layout,
            lessons,
            is_spoilt: false,
            has_copied_row: false,
            b,
            parts,
            keeps_whole: is_whole,
            values: vec![Vec::new(); source.value_count()],
            flow: control::Flow::new(Values::from_elem(everyone, parts)),
            guards: guards::Guards::default(),
            touches: Vec::new(),
            windows: Vec::new(),
            locals: Vec::new(),
            updates: Vec::new(),
        }
    }

    fn cells(&self) -> usize {
        self.parts * WIDTH
    }

    fn row(mut self, is_output_late: bool) -> Result<Function> {
        let (params, cells) = (self.b.params(), self.cells() as i32);
        let aligned = Bounds::i32(0, MAX_DIMENSION as i32, ALIGNMENT.ilog2());
        self.b.assume(params[0], aligned);
        params[1..4].iter().for_each(|&param| self.b.assume(param, Bounds::i32(0, MAX_DIMENSION as i32, 0)));
        let length = self.b.sub(params[1], params[0]);
        let groups = self.b.binary_int(rsc_ir::BinaryOp::UDiv, length, cells.into());
        let (groups, zero) = (self.b.resize_int(groups, Scalar::I64, false), self.b.zero(Type::I64));

        // It counts cells, since a processor scales an index by the size of a small cell for nothing.
        let (label, counters) = self.b.open_loop(&[zero], true);
        let x_after = |b: &mut Builder<'_>, cells| {
            let cells = b.resize_int(cells, Scalar::I32, false);
            b.add(params[0], cells)
        };
        let x = x_after(&mut self.b, counters[0]);
        self.b.assume(x, aligned);
        self.open_row(label, counters[0], [x, params[0]], groups);
        self.define_parameters(x, &params);
        self.open_locals()?;
        self.scope(Function::BODY, &[])?;
        self.require_no_aliases(is_output_late)?;
        let groups = self.allowed_groups();
        let length = self.b.binary_int(rsc_ir::BinaryOp::Mul, groups, cells.into());
        let next = if self.has_copied_row { length } else { self.b.add_i32(counters[0], cells) };
        let more = self.b.compare(Comparison::SLt, next, length);
        self.b.when(more, |b| b.exit(ExitKind::Continue(label), &[next]));
        self.b.exit(ExitKind::Break(label), &[next]);
        let done = self.close_guarded_loop(&[Type::I64]);
        let reached = x_after(&mut self.b, done[0]);
        self.b.exit(ExitKind::Return, &[reached]);
        if self.is_spoilt {
            return Err(Stop::Again);
        }
        let mut function = self.b.finish();
        rsc_ir::passes::sweep(&mut function);
        debug_assert_eq!(rsc_ir::verify_function(&function).map_err(|error| error.to_string()), Ok(()));
        Ok(function)
    }

    fn define_parameters(&mut self, x: Value, params: &[Value]) {
        let source = self.source.params();
        let across = self.stepped(x, None, |cell| cell as i32);
        for (axis, lanes) in [across, Lanes::Uniform(params[2]), Lanes::Uniform(params[3])].into_iter().enumerate() {
            self.values[source[axis].index()] = vec![lanes];
        }
        for (index, (pointer, given)) in source[3..].iter().zip(params[4..].chunks(3)).enumerate() {
            let (offset, region, step) = (given[0], given[1], given[2]);
            let stays = index == 0 && self.kernel.output == Some(Output::Accumulator);
            let travelled = if stays { self.b.i32(0) } else { self.b.sub(x, params[0]) };
            let step = if stays { self.b.u32(self.kernel.cell_bytes[0]) } else { step };
            let offset = match self.layout.steps.get(index) {
                None => Lanes::Uniform(offset),
                Some(&guess) => {
                    let step = self.guess(step, guess);
                    let [offset, step] = [offset, step].map(Lanes::Uniform);
                    let travelled = self.stepped(travelled, None, |cell| cell as i32);
                    let travelled = self.binary(rsc_ir::BinaryOp::Mul, &travelled, &step);
                    self.binary(rsc_ir::BinaryOp::Add, &offset, &travelled)
                }
            };
            self.values[pointer.index()] = vec![offset, Lanes::Uniform(region)];
        }
    }

    fn instruction(&mut self, inst: &'a Inst) -> Result<()> {
        self.b.set_span(inst.span);
        self.clear_locals_before(inst);
        let components = match inst.op {
            Op::Unary(_) | Op::Binary(_) | Op::Float(..) | Op::Clamp | Op::Compare(_) | Op::Select | Op::Convert(_) => {
                self.arithmetic(inst)
            }
            Op::Construct => self.components(&inst.args),
            Op::Extract(lane) => vec![self.components(&inst.args).swap_remove(lane.into())],
            Op::Global(_) | Op::Launch(_) => vec![Lanes::Uniform(self.b.emit(inst.op, &[], Type::I32))],
            Op::Query(_) => {
                let handle = self.object(inst.args[0])?;
                let answer = self.b.emit(inst.op, &[handle], Type::I32);
                vec![Lanes::Uniform(self.guess(answer, self.layout.answers.get(&inst.results[0]).copied()))]
            }
            // Only accesses name it, and they look at the source.
            Op::Local(_) => return Ok(()),
            Op::Load => self.load(inst)?,
            Op::Store => return self.store(inst),
            Op::Zero(bytes) => return self.clear_local(inst, bytes),
            Op::Check(_) => {
                let condition = self.lanes(inst.args[0]);
                return self.check(condition);
            }
            Op::If | Op::Switch | Op::Loop | Op::Scope => return self.construct(inst),
            Op::Atomic(op) => return self.atomic(op, inst),
            // What is left of a call through a pointer that names no function.
            Op::CallIndirect if self.source.constant_bits(inst.args[1]) == Some(u32::MAX.into()) => {
                let fails = Lanes::Uniform(self.b.bool(false));
                return self.check(fails);
            }
            Op::Copy(_) | Op::Reserve(_) => return Err(Stop::Refused("a large struct or array")),
            _ => return Err(Stop::Refused("a call")),
        };
        self.define(&inst.results, components);
        Ok(())
    }

    /// A region or a handle, which a group must share.
    fn object(&mut self, value: Value) -> Result<Value> {
        match self.lanes(value) {
            Lanes::Uniform(value) => Ok(value),
            _ => Err(Stop::Refused("a pointer or a handle that names different objects for different cells")),
        }
    }
}
