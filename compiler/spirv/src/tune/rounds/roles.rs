//! Which threads of a workgroup can know a value. A construct counts as one instruction.

use crate::tune::Target;
use rsc_ir::analysis::accesses;
use rsc_ir::{ExitKind, Function, Inst, KnownRegion, Op, Value};
use rustc_hash::FxHashSet;

/// What a value depends on. Each takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::tune) enum Role {
    /// The launch alone.
    Uniform,
    Cell,
    /// The number of the round, so that any thread can compute it for any round.
    Round,
    /// What the cell has done before, which only the thread that did it knows.
    Serial,
}

pub(in crate::tune) struct Roles<'f> {
    pub function: &'f Function,
    roles: Vec<Option<Role>>,
    /// The regions that the function writes, and those that may be the same memory.
    changing: Vec<KnownRegion>,
}

/// Whether two regions may be one memory.
pub(in crate::tune) fn overlap(target: &Target<'_, '_>, a: KnownRegion, b: KnownRegion) -> bool {
    a == b || matches!((a, b), (KnownRegion::Bound(a), KnownRegion::Bound(b)) if target.spaces.may_alias(a, b))
}

/// An instruction, and all that it holds.
pub(in crate::tune) fn within<'f>(function: &'f Function, inst: &'f Inst) -> Vec<&'f Inst> {
    let mut all = vec![inst];
    inst.blocks.iter().for_each(|&block| function.walk(block, &mut |inst| all.push(inst)));
    all
}

/// What those take.
pub(in crate::tune) fn operands(function: &Function, inst: &Inst) -> Vec<Value> {
    let mut all: Vec<_> = within(function, inst).iter().flat_map(|inst| &inst.args).copied().collect();
    for &block in &inst.blocks {
        function.walk_blocks(block, &mut |block| all.extend(&function[block].exit.args));
    }
    all
}

/// The regions that those reach, each with whether it is written.
pub(in crate::tune) fn reached(function: &Function, inst: &Inst) -> Vec<(KnownRegion, bool)> {
    let of = |inst: &Inst| -> Vec<_> {
        inst.op.accesses().iter().map(|&(region, writes)| (function.region_of(inst.args[region]), writes)).collect()
    };
    within(function, inst).into_iter().flat_map(of).collect()
}

pub(in crate::tune) fn writes(function: &Function, inst: &Inst) -> bool {
    reached(function, inst).iter().any(|it| it.1)
}

pub(in crate::tune) fn loops(function: &Function, inst: &Inst) -> bool {
    within(function, inst).iter().any(|inst| inst.op == Op::Loop)
}

/// Whether no jump leaves it.
pub(in crate::tune) fn is_closed(function: &Function, inst: &Inst) -> bool {
    let (mut inner, mut is_closed) = (FxHashSet::default(), true);
    for &block in &inst.blocks {
        function.walk_blocks(block, &mut |block| {
            inner.insert(block);
            is_closed &= match function[block].exit.kind {
                ExitKind::Break(label) | ExitKind::Continue(label) => inner.contains(&label),
                kind => kind != ExitKind::Return,
            };
        });
    }
    is_closed
}

impl<'f> Roles<'f> {
    /// Knows the roles of the function's parameters.
    pub(in crate::tune) fn new(target: &Target<'_, '_>, function: &'f Function) -> Self {
        let all = accesses(function);
        let written: FxHashSet<_> = all.iter().filter(|it| it.writes).map(|it| it.region).collect();
        let regions: FxHashSet<_> = all.iter().map(|it| it.region).collect();
        let changing = regions.into_iter().filter(|&it| written.iter().any(|&other| overlap(target, it, other)));
        let mut roles = Self { function, roles: vec![None; function.value_count()], changing: changing.collect() };
        roles.set(function.params(), Role::Cell);
        roles
    }

    /// For code that comes before every store.
    pub(in crate::tune) fn forget_writes(&mut self) {
        self.changing.clear();
    }

    /// `None` for a value within a construct that has not been looked into.
    pub(in crate::tune) fn get(&self, value: Value) -> Option<Role> {
        self.function.constant(value).map(|_| Role::Uniform).or(self.roles[value.index()])
    }

    pub(in crate::tune) fn is_at_most(&self, value: Value, role: Role) -> bool {
        self.get(value).is_some_and(|own| own <= role)
    }

    pub(in crate::tune) fn set(&mut self, values: &[Value], role: Role) {
        values.iter().for_each(|value| self.roles[value.index()] = Some(role));
    }

    /// Whether one thread must make all of a cell's accesses to a region, in a shared loop or outside one.
    pub(in crate::tune) fn is_serial(&self, region: KnownRegion, in_loop: bool) -> bool {
        match region {
            KnownRegion::Local(_) => true,
            KnownRegion::Bound(_) if in_loop => false,
            _ => self.changing.contains(&region),
        }
    }

    /// Finds and notes the role of an instruction's results.
    pub(in crate::tune) fn assign(&mut self, inst: &Inst, in_loop: bool) -> Role {
        let (function, regions) = (self.function, reached(self.function, inst));
        let own = match () {
            () if regions.iter().any(|it| self.is_serial(it.0, in_loop)) => Role::Serial,
            () if in_loop && (loops(function, inst) || regions.iter().any(|it| self.changing.contains(&it.0))) => {
                Role::Round
            }
            // Threads that have no cell skip it.
            () if loops(function, inst) => Role::Cell,
            () => Role::Uniform,
        };
        let role = operands(function, inst).into_iter().filter_map(|it| self.get(it)).fold(own, Role::max);
        self.set(&inst.results, role);
        role
    }
}
