//! Finds the atomics of a kernel that each thread can collect by itself; see [`bins`](crate::bins).

use super::context::MAX_TABLES;
use rsc_ir::analysis::{UnreadAtomics, accesses};
use rsc_ir::{AtomicOp, Def, Function, GlobalId, Inst, KnownRegion, Op, Service, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How a launch finds a region before any cell runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Global(GlobalId),
    /// The word at this offset of a global that the kernel does not write.
    Held(GlobalId, u32),
    /// An input, the output or the user data, in that order.
    Parameter(usize),
}

/// Bytes that a kernel may touch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Use {
    pub origin: Origin,
    pub reach: Range<u64>,
    /// The operation, if it is an atomic whose result is unused.
    pub blind: Option<AtomicOp>,
}

/// What a kernel may collect, if its regions turn out not to overlap.
#[derive(Default)]
pub(crate) struct Binning {
    /// By their place in [`Context::tables`](super::context::Context::tables).
    pub tables: Vec<Use>,
    /// Every access but those to locals.
    pub uses: FxHashSet<Use>,
    /// The table of each atomic that has one, by its result.
    pub sites: FxHashMap<Value, usize>,
}

impl Binning {
    /// For a kernel's entry point. It is empty unless a launch can tell beforehand where each access leads.
    pub fn of(function: &Function, unchanging: &[bool]) -> Self {
        let is_opaque = &mut |inst: &Inst| match inst.op {
            Op::Service(service) => service != Service::Random,
            op => matches!(op, Op::Call(_) | Op::CallIndirect),
        };
        if function.find(Function::BODY, is_opaque).is_some() {
            return Self::default();
        }
        let (mut binning, mut atomics, unread) = (Self::default(), Vec::new(), UnreadAtomics::of(function));
        for access in accesses(function) {
            if !matches!(access.region, KnownRegion::Local(_) | KnownRegion::Null) {
                let Some(origin) = origin(function, access.region_value, unchanging) else { return Self::default() };
                let new = Use { origin, reach: access.reach(function), blind: unread.op(access.inst) };
                if new.blind.is_some() && !matches!(origin, Origin::Parameter(_)) {
                    atomics.push((new.clone(), access.inst));
                }
                binning.uses.insert(new);
            }
        }
        for (atomic, inst) in atomics {
            if !binning.uses.iter().any(|other| other.origin == atomic.origin && other.may_observe(&atomic)) {
                binning.find_table(atomic, inst);
            }
        }
        binning
    }

    fn find_table(&mut self, new: Use, inst: &Inst) {
        let known = self.tables.iter().position(|it| it.origin == new.origin && it.blind == new.blind);
        if let Some(index) = known.or((self.tables.len() < MAX_TABLES).then_some(self.tables.len())) {
            match self.tables.get_mut(index) {
                Some(Use { reach, .. }) => *reach = reach.start.min(new.reach.start)..reach.end.max(new.reach.end),
                None => self.tables.push(new),
            }
            self.sites.insert(inst.results[0], index);
        }
    }
}

impl Use {
    /// Whether it could tell that atomics have been put off, were they in its region.
    pub fn may_observe(&self, atomics: &Self) -> bool {
        self.blind != atomics.blind && self.reach.start < atomics.reach.end && atomics.reach.start < self.reach.end
    }
}

fn origin(function: &Function, region: Value, unchanging: &[bool]) -> Option<Origin> {
    if let KnownRegion::Global(global) = function.region_of(region) {
        return Some(Origin::Global(global));
    }
    if let Some(position) = parameter_lane(function, region, 1) {
        // The coordinates come first.
        return Some(Origin::Parameter(position - 3));
    }
    let (loaded, lane) = match function.op_of(region)? {
        (Op::Extract(1), &[pointer]) if function.ty(pointer) == Type::POINTER => (pointer, 1),
        _ => (region, 0),
    };
    let (Op::Load, &[holder, offset]) = function.op_of(loaded)? else { return None };
    let KnownRegion::Global(global) = function.region_of(holder) else { return None };
    let offset = (function.constant_bits(offset)? as u32).checked_add(4 * lane)?;
    unchanging.get(global.index())?.then_some(Origin::Held(global, offset))
}

/// The position of the function's parameter that `value` is this lane of.
pub(crate) fn parameter_lane(function: &Function, value: Value, lane: u8) -> Option<usize> {
    let (Op::Extract(extracted), &[vector]) = function.op_of(value)? else { return None };
    let Def::Parameter(Function::BODY, position) = function.def(vector) else { return None };
    (extracted == lane).then_some(position as usize)
}
