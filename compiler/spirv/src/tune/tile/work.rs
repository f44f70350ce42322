//! Counts a cell's instructions and live values, by the axes along which they vary.

use rsc_ir::analysis::{Varying, accesses};
use rsc_ir::passes::LoopShape;
use rsc_ir::{BinaryOp, BlockId, FloatOp, Function, GpuOp, Inst, KnownRegion, Op, Precision, Scalar, Value};

/// How many rounds a loop is taken to have.
pub(super) const ROUNDS: f32 = 16.0;
/// The instructions in a division or a root at full precision.
const ROUNDED_DIVISION: f32 = 14.0;

/// Amounts that a tile has once, for each column, for each row and for each cell.
#[derive(Clone, Copy, Default)]
pub(super) struct ByAxes(pub [f32; 4]);

impl ByAxes {
    pub(super) fn in_tile(self, [across, down]: [u32; 2]) -> f32 {
        self.0.iter().zip([1, across, down, across * down]).map(|(amount, copies)| amount * copies as f32).sum()
    }
}

pub(super) struct Work {
    /// The instructions that run, counted by lane.
    pub instructions: ByAxes,
    /// The instructions that are written.
    pub size: f32,
    pub has_loop: bool,
    /// The selections by a condition of each cell's own.
    pub selections: u32,
    /// By axis, whether cells that lie along it may go round a loop apart.
    pub loops_apart: [bool; 2],
    /// By access, in source order, and by axis: whether cells that lie along it reach the access one at a time.
    pub apart: Vec<[bool; 2]>,
    /// By instruction, in source order: the registers that are live after it.
    live: Vec<ByAxes>,
}

/// Where a value is defined and last needed, in source order, and what it holds until then.
#[derive(Clone, Copy, Default)]
struct Life {
    start: usize,
    end: usize,
    axes: usize,
    registers: f32,
}

struct Survey<'f> {
    function: &'f Function,
    varying: &'f [Varying; 2],
    work: Work,
    /// What a multiply-add counts for in the size: in a relaxed script, it stands for two instructions.
    fused_size: f32,
    lives: Vec<Life>,
    /// By value: whether it is an access's offset, or a sum within one.
    is_address: Vec<bool>,
    now: usize,
    /// For each open loop, where it starts, and the values from before it that it uses.
    loops: Vec<(usize, Vec<Value>)>,
}

impl Work {
    pub(super) fn of(function: &Function, varying: &[Varying; 2], precision: Precision) -> Self {
        let fused_size = if precision == Precision::Relaxed { 2.0 } else { 1.0 };
        let (instructions, apart, live) = Default::default();
        let work =
            Self { instructions, size: 0.0, has_loop: false, selections: 0, loops_apart: [false; 2], apart, live };
        let lives = vec![Life::default(); function.value_count()];
        let mut is_address = vec![false; function.value_count()];
        let mut pending: Vec<_> = accesses(function).iter().map(|access| access.offset).collect();
        while let Some(value) = pending.pop() {
            let terms = function.op_of(value).filter(|it| it.0 == Op::Binary(BinaryOp::Add)).map_or(&[][..], |it| it.1);
            pending.extend(terms.iter().filter(|_| !is_address[value.index()]));
            is_address[value.index()] = true;
        }
        let mut survey = Survey { function, varying, work, fused_size, lives, is_address, now: 0, loops: Vec::new() };
        survey.block(Function::BODY, 1.0, [false; 2]);
        let Survey { mut work, lives, now, .. } = survey;
        work.live = vec![ByAxes::default(); now + 1];
        for life in lives.iter().filter(|life| life.end > life.start) {
            work.live[life.start].0[life.axes] += life.registers;
            work.live[life.end].0[life.axes] -= life.registers;
        }
        for position in 1..=now {
            let before = work.live[position - 1].0;
            work.live[position].0.iter_mut().zip(before).for_each(|(change, before)| *change += before);
        }
        work
    }

    pub(super) fn has_divergent_loop(&self) -> bool {
        self.loops_apart.contains(&true)
    }

    /// The most registers that are live at once, when a tile's cells run side by side.
    pub(super) fn registers(&self, tile: [u32; 2]) -> f32 {
        self.live.iter().map(|live| live.in_tile(tile)).fold(0.0, f32::max)
    }
}

impl Survey<'_> {
    fn axes(&self, value: Value) -> usize {
        usize::from(self.varying[0].value(value)) + 2 * usize::from(self.varying[1].value(value))
    }

    /// Cells that run `apart` take turns with the same registers.
    fn define(&mut self, value: Value, apart: bool) {
        let (function, ty) = (self.function, self.function.ty(value));
        let registers = match function.op_of(value) {
            // These can be had again at no cost.
            Some((Op::Gpu(GpuOp::Parameter(_) | GpuOp::Region(_)) | Op::Local(_), _)) => 0,
            Some((Op::Load, &[region, _]))
                if matches!(function.region_of(region), KnownRegion::Global(_)) && self.axes(value) == 0 =>
            {
                0
            }
            Some((Op::Load, _)) => ty.bytes().div_ceil(4),
            _ => u32::from(ty.lanes) * ty.scalar.bytes().div_ceil(4),
        };
        // The cells of a row reach their memory from one address.
        let axes = if apart { 0 } else { self.axes(value) & if self.is_address[value.index()] { 2 } else { 3 } };
        self.lives[value.index()] = Life { start: self.now, end: self.now, axes, registers: registers as f32 };
    }

    fn need(&mut self, values: &[Value]) {
        for &value in values {
            let life = &mut self.lives[value.index()];
            life.end = self.now;
            if let Some((_, outer)) = self.loops.iter_mut().find(|(start, _)| *start > life.start) {
                outer.push(value);
            }
        }
    }

    fn block(&mut self, block: BlockId, weight: f32, apart_along: [bool; 2]) {
        let (function, apart) = (self.function, apart_along.contains(&true));
        function[block].params.iter().for_each(|&param| self.define(param, apart));
        for inst in function.insts(block) {
            self.now += 1;
            self.need(&inst.args);
            let is_loop = inst.op == Op::Loop;
            let inner_apart =
                [0, 1].map(|axis| apart_along[axis] || inst.op.is_construct() && self.varying[axis].diverges(inst));
            self.work.has_loop |= is_loop;
            self.work.loops_apart = [0, 1].map(|axis| self.work.loops_apart[axis] || is_loop && inner_apart[axis]);
            self.work.apart.extend(inst.op.accesses().iter().map(|_| apart_along));
            self.loops.extend(is_loop.then(|| (self.now, Vec::new())));
            let inner_weight = if is_loop { weight * ROUNDS } else { weight };
            inst.blocks.iter().for_each(|&nested| self.block(nested, inner_weight, inner_apart));
            if let Some((_, outer)) = self.loops.pop_if(|_| is_loop) {
                self.need(&outer);
            }
            inst.results.iter().for_each(|&result| self.define(result, apart));
            let Some(&result) = inst.results.first().filter(|_| !matches!(inst.op, Op::Construct | Op::Extract(_)))
            else {
                continue;
            };
            let is_long_division = function.ty(result).scalar == Scalar::I64
                && matches!(inst.op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem));
            let lanes = f32::from(function.ty(result).lanes) * if is_long_division { 100.0 } else { 1.0 };
            let axes = self.axes(result) | usize::from(apart_along[0]) | usize::from(apart_along[1]) << 1;
            self.work.selections += u32::from(inst.op == Op::Select && !apart && self.axes(inst.args[0]) == 3);
            let is_rounded = matches!(inst.op, Op::Float(FloatOp::Div | FloatOp::Sqrt, Precision::Full));
            self.work.instructions.0[axes] += weight * lanes * if is_rounded { ROUNDED_DIVISION } else { 1.0 };
            self.work.size +=
                lanes * if matches!(inst.op, Op::Float(FloatOp::MulAdd, _)) { self.fused_size } else { 1.0 };
        }
        self.now += 1;
        self.need(&function[block].exit.args);
    }
}

/// The most rounds of all the loops in a block together, as far as their counters' bounds tell.
pub(in crate::tune) fn most_rounds(function: &Function, block: BlockId) -> u32 {
    let of_inst = |inst: &Inst| {
        let within = inst.blocks.iter().map(|&nested| most_rounds(function, nested)).fold(0, u32::saturating_add);
        if inst.op == Op::Loop { own_rounds(function, inst).saturating_mul(within.saturating_add(1)) } else { within }
    };
    function.insts(block).map(of_inst).fold(0, u32::saturating_add)
}

/// What an instruction takes with all that it holds, if each takes `own`, every arm runs, and no loop passes `rounds`.
pub(in crate::tune) fn total_work(function: &Function, inst: &Inst, rounds: u32, own: &impl Fn(&Inst) -> u32) -> u32 {
    let nested = inst.blocks.iter().flat_map(|&block| function.insts(block));
    let once = nested.map(|it| total_work(function, it, rounds, own)).fold(own(inst), u32::saturating_add);
    once.saturating_mul(if inst.op == Op::Loop { own_rounds(function, inst).min(rounds) } else { 1 })
}

/// The instructions of a function, without those that a pass has dropped.
pub(in crate::tune) fn written_size(function: &Function) -> usize {
    let mut size = 0;
    function.walk(Function::BODY, &mut |_| size += 1);
    size
}

/// The most rounds of one loop, with those that it holds left out.
fn own_rounds(function: &Function, inst: &Inst) -> u32 {
    let rounds = LoopShape::of(function, inst).test.filter(|test| test.step != 0).map_or(u64::MAX, |test| {
        let counter = function.bounds(function[inst.blocks[0]].params[test.parameter]).int();
        (counter.max.abs_diff(counter.min) / test.step.unsigned_abs()).saturating_add(1)
    });
    u32::try_from(rounds).unwrap_or(u32::MAX)
}
