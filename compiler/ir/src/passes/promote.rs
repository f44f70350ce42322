//! Turns locals into SSA values.
//!
//! A local qualifies if its region is only ever loaded from and stored to at constant offsets. It is cut into
//! *variables*: accesses that overlap share one vector where their lanes line up, so that the host keeps it in a SIMD
//! register, and are otherwise pieced together from the largest units that they all respect.

use crate::rewrite::{Rewrite, Rewriter};
use crate::{Assumptions, BlockId, Builder, Function, Inst, KnownRegion, Op, Scalar, Type, Value, Values};
use std::ops::Range;

/// Gives the function with every local that qualifies promoted, or `None` if none does.
pub(crate) fn promote(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    if source.locals.is_empty() {
        return None;
    }
    let mut survey = Survey {
        source,
        accesses: source.locals.iter().map(|local| (!local.holds_objects).then(Vec::new)).collect(),
        places: vec![BlockPosition::default(); source.block_count()],
    };
    survey.block(Function::BODY);
    let mut pass =
        Promoter { locals: Vec::new(), variables: Vec::new(), carried: vec![Vec::new(); source.block_count()] };
    for accesses in &survey.accesses {
        let variables = accesses.as_ref().and_then(|accesses| pass.add_local(accesses, &survey.places));
        pass.locals.push(variables);
    }
    let any = pass.locals.iter().any(Option::is_some);
    any.then(|| Rewriter::new(source, Builder::like(source).assuming(assumptions)).run(&mut pass))
}

#[derive(Clone)]
struct LocalAccess {
    bytes: Range<u32>,
    /// `None` for [`Op::Zero`].
    ty: Option<Type>,
    writes: bool,
    block: BlockId,
}

/// Where a block lies in the tree.
#[derive(Clone, Copy, Default)]
struct BlockPosition {
    depth: u32,
    /// The block that holds its construct, and that construct's first block.
    within: Option<(BlockId, BlockId)>,
    /// The block that holds the outermost loop around it.
    outside_loops: Option<BlockId>,
}

struct Survey<'f> {
    source: &'f Function,
    /// By local, in order; `None` once it is known not to qualify.
    accesses: Vec<Option<Vec<LocalAccess>>>,
    places: Vec<BlockPosition>,
}

impl Survey<'_> {
    fn block(&mut self, block: BlockId) {
        let (source, place) = (self.source, self.places[block.index()]);
        for inst in source.insts(block) {
            for (position, &arg) in inst.args.iter().enumerate() {
                self.note_use(arg, || (position == 0).then(|| access_of(source, inst, block)).flatten());
            }
            if let Op::Reserve(local) = inst.op {
                self.accesses[local.index()] = None;
            }
            for &nested in &inst.blocks {
                let outside_loops = place.outside_loops.or((inst.op == Op::Loop).then_some(block));
                let within = Some((block, inst.blocks[0]));
                self.places[nested.index()] = BlockPosition { depth: place.depth + 1, within, outside_loops };
                self.block(nested);
            }
        }
        source[block].exit.args.iter().for_each(|&arg| self.note_use(arg, || None));
    }

    fn note_use(&mut self, value: Value, access: impl FnOnce() -> Option<LocalAccess>) {
        let KnownRegion::Local(local) = self.source.region_of(value) else { return };
        match (access().filter(|it| it.bytes.end <= self.source[local].bytes), &mut self.accesses[local.index()]) {
            (Some(access), Some(accesses)) => accesses.push(access),
            (_, accesses) => *accesses = None,
        }
    }
}

fn access_of(source: &Function, inst: &Inst, block: BlockId) -> Option<LocalAccess> {
    let (ty, length) = match inst.op {
        Op::Load => (Some(source.ty(inst.results[0])), source.ty(inst.results[0]).bytes()),
        Op::Store => (Some(source.ty(inst.args[2])), source.ty(inst.args[2]).bytes()),
        Op::Zero(bytes) => (None, bytes),
        _ => return None,
    };
    let start = source.constant_bits(inst.args[1])? as u32;
    Some(LocalAccess { bytes: start..start.checked_add(length)?, ty, writes: inst.op != Op::Load, block })
}

struct Variable {
    offset: u32,
    ty: Type,
    /// `None` until the first store, when it is still zero.
    value: Option<Value>,
}

impl Variable {
    fn end(&self) -> u32 {
        self.offset + self.ty.bytes()
    }

    fn read(&self, b: &mut Builder<'_>) -> Value {
        self.value.unwrap_or_else(|| b.zero(self.ty))
    }
}

/// Cuts a local into variables, in order of their offsets.
fn cut(accesses: &[LocalAccess]) -> Vec<Variable> {
    let mut typed: Vec<(u32, Type)> = accesses.iter().filter_map(|it| Some((it.bytes.start, it.ty?))).collect();
    typed.sort_unstable();
    typed.dedup();
    let mut variables = Vec::new();
    let mut rest = &typed[..];
    while let Some(&(start, first)) = rest.first() {
        let mut end = start + first.bytes();
        let mut overlaps = |&&(offset, ty): &&(u32, Type)| {
            offset < end && {
                end = end.max(offset + ty.bytes());
                true
            }
        };
        let (cluster, later) = rest.split_at(rest.iter().take_while(&mut overlaps).count());
        rest = later;
        let bits = cluster.iter().fold(0, |bits, &(offset, ty)| bits | (offset - start) | ty.scalar.bytes());
        let unit = 1 << bits.trailing_zeros();
        let widest = cluster.iter().map(|&(_, ty)| ty).max_by_key(|ty| ty.lanes).unwrap_or(first);
        let lanes = (end - start) / unit;
        let whole = Type::new(widest.scalar, lanes as u8);
        if lanes <= 4 && cluster.iter().all(|(_, ty)| ty.scalar.bytes() == unit) && whole != Type::POINTER {
            variables.push(Variable { offset: start, ty: whole, value: None });
        } else {
            let ty = Scalar::int(unit).into();
            variables.extend((start..end).step_by(unit as usize).map(|offset| Variable { offset, ty, value: None }));
        }
    }
    variables
}

/// The positions of the variables that share a byte with `bytes`.
fn overlapping(variables: &[Variable], bytes: &Range<u32>) -> Range<usize> {
    variables.partition_point(|it| it.end() <= bytes.start)..variables.partition_point(|it| it.offset < bytes.end)
}

struct Promoter {
    /// By local, its variables, if it is promoted.
    locals: Vec<Option<Range<usize>>>,
    variables: Vec<Variable>,
    /// By a construct's first block, the variables that it changes and that matter after.
    carried: Vec<Vec<usize>>,
}

impl Promoter {
    fn add_local(&mut self, accesses: &[LocalAccess], places: &[BlockPosition]) -> Option<Range<usize>> {
        let variables = cut(accesses);
        let mut uses = vec![Vec::new(); variables.len()];
        for access in accesses {
            for index in overlapping(&variables, &access.bytes) {
                let covers =
                    access.bytes.start <= variables[index].offset && variables[index].end() <= access.bytes.end;
                if access.ty.is_none() && !covers {
                    return None;
                }
                uses[index].push((access, covers));
            }
        }
        let first = self.variables.len();
        self.variables.extend(variables);
        for (index, uses) in uses.iter().enumerate() {
            let (opening, covers) = uses[0];
            let mut home = uses.iter().fold(opening.block, |home, (it, _)| common_ancestor(places, home, it.block));
            // Unless a store comes first on every round, a value may last from one round of a loop to the next.
            if !(opening.writes && covers && opening.block == home) {
                home = places[home.index()].outside_loops.unwrap_or(home);
            }
            for (store, _) in uses.iter().filter(|(it, _)| it.writes) {
                let mut block = store.block;
                while let Some((parent, construct)) = places[block.index()].within.filter(|_| block != home) {
                    if self.carried[construct.index()].last() == Some(&(first + index)) {
                        break;
                    }
                    self.carried[construct.index()].push(first + index);
                    block = parent;
                }
            }
        }
        Some(first..self.variables.len())
    }
}

fn common_ancestor(places: &[BlockPosition], mut a: BlockId, mut b: BlockId) -> BlockId {
    while a != b {
        let deeper = if places[a.index()].depth > places[b.index()].depth { &mut a } else { &mut b };
        *deeper = places[deeper.index()].within.map_or(Function::BODY, |(parent, _)| parent);
    }
    a
}

impl Rewrite for Promoter {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let promoted = match inst.args.first().map(|&region| to.source.region_of(region)) {
            Some(KnownRegion::Local(local)) => self.locals[local.index()].clone(),
            _ => None,
        };
        let Some((all, access)) = promoted.and_then(|all| Some((all, access_of(to.source, inst, Function::BODY)?)))
        else {
            return to.copy(inst);
        };
        let all = &mut self.variables[all];
        let touched = overlapping(all, &access.bytes);
        let variables = &mut all[touched];
        match (access.ty, access.writes) {
            (None, _) => variables.iter_mut().for_each(|it| it.value = Some(to.b.zero(it.ty))),
            (Some(_), true) => {
                let value = to.value(inst.args[2]);
                write(&mut to.b, variables, access.bytes.start, value);
            }
            (Some(ty), false) => {
                let value = read(&mut to.b, variables, access.bytes.start, ty);
                to.define(inst.results[0], &[value]);
            }
        }
    }

    fn carried(&mut self, b: &mut Builder<'_>, construct: BlockId) -> Values {
        self.carried[construct.index()].iter().map(|&index| self.variables[index].read(b)).collect()
    }

    fn resume(&mut self, construct: BlockId, values: &[Value]) {
        for (&index, &value) in self.carried[construct.index()].iter().zip(values) {
            self.variables[index].value = Some(value);
        }
    }
}

fn read(b: &mut Builder<'_>, variables: &[Variable], offset: u32, ty: Type) -> Value {
    if let [variable] = variables {
        let (mut value, width) = (variable.read(b), variable.ty.scalar.bytes());
        if variable.ty.lanes != ty.lanes {
            let first = ((offset - variable.offset) / width) as u8;
            let lanes: Values = (first..first + ty.lanes).map(|lane| b.extract(value, lane)).collect();
            value = b.construct(&lanes);
        }
        return b.bitcast(value, ty);
    }
    let units: Vec<_> = variables.iter().map(|it| it.read(b)).collect();
    b.join_units(&units, ty)
}

fn write(b: &mut Builder<'_>, variables: &mut [Variable], offset: u32, value: Value) {
    if let [variable] = variables {
        let mut value = b.bitcast(value, b.ty(value).with_scalar(variable.ty.scalar));
        if b.ty(value) != variable.ty {
            let first = ((offset - variable.offset) / variable.ty.scalar.bytes()) as usize;
            let (whole, new) = (variable.read(b), b.lanes(value));
            let mut lanes = b.lanes(whole);
            lanes[first..first + new.len()].copy_from_slice(&new);
            value = b.construct(&lanes);
        }
        variable.value = Some(value);
    } else {
        let units = b.split_units(value, variables[0].ty.scalar);
        variables.iter_mut().zip(units).for_each(|(variable, unit)| variable.value = Some(unit));
    }
}
