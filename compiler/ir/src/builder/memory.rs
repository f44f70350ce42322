//! Instructions with effects: loads are shared until a write may reach them, and constant memory is read at once.

use super::{Builder, Key};
use crate::{
    BlockId, Constant, Effect, Fault, GlobalId, GpuOp, HostOp, Inst, LocalId, Op, Scalar, Type, Value, Values, region,
};
use rustc_hash::FxHashMap;

/// The longest copy that becomes loads and stores, which let both ends live in registers.
const LONGEST_EXPANDED_COPY: u32 = 128;

/// How deep two addresses are compared.
const MAX_ADDRESS_DEPTH: u32 = 6;

/// The region that a value names, as far as its definition tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum KnownRegion {
    Null,
    Local(LocalId),
    /// The module may have no such global, if the number is forged.
    Global(GlobalId),
    /// A [`GpuOp::Region`]. Two of them may be one allocation.
    Bound(u32),
    Unknown,
}

impl crate::Function {
    /// The region that a value names.
    pub fn region_of(&self, value: Value) -> KnownRegion {
        match (self.constant_bits(value), self.op_of(value)) {
            (Some(bits), _) if bits == u64::from(region::NULL) => KnownRegion::Null,
            (Some(bits), _) => GlobalId::from_region(bits as u32).map_or(KnownRegion::Unknown, KnownRegion::Global),
            (_, Some((Op::Local(local), _))) => KnownRegion::Local(local),
            (_, Some((Op::Global(global), _))) => KnownRegion::Global(global),
            (_, Some((Op::Gpu(GpuOp::Region(index)), _))) => KnownRegion::Bound(index),
            _ => KnownRegion::Unknown,
        }
    }
}

/// When each kind of memory may last have been written, on a clock that counts writes.
#[derive(Default)]
pub(super) struct Writes {
    now: u32,
    anywhere: u32,
    bound: u32,
    /// The last atomic, after which other cells' stores may show.
    atomic: u32,
    variables: FxHashMap<KnownRegion, u32>,
}

impl Writes {
    pub(super) fn anywhere(&mut self) {
        self.record(KnownRegion::Unknown);
    }

    fn record(&mut self, region: KnownRegion) {
        self.now += 1;
        match region {
            KnownRegion::Local(_) | KnownRegion::Global(_) => _ = self.variables.insert(region, self.now),
            KnownRegion::Bound(_) => self.bound = self.now,
            KnownRegion::Null | KnownRegion::Unknown => self.anywhere = self.now,
        }
    }

    fn last(&self, region: KnownRegion) -> u32 {
        self.anywhere.max(match region {
            KnownRegion::Local(_) => self.variables.get(&region).copied().unwrap_or(0),
            KnownRegion::Global(_) => self.variables.get(&region).copied().unwrap_or(0).max(self.atomic),
            KnownRegion::Bound(_) => self.bound.max(self.atomic),
            KnownRegion::Null | KnownRegion::Unknown => self.now,
        })
    }
}

impl Builder<'_> {
    pub(super) fn effectful(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        match op {
            Op::Load => return Values::from_slice(&[self.load_from(args[0], args[1], types[0])]),
            Op::Store => self.store_to(args[0], args[1], args[2]),
            Op::Copy(bytes) if bytes <= LONGEST_EXPANDED_COPY => self.expand_copy(args, bytes),
            Op::Check(fault) => {
                let wanted = fault != Fault::OutOfRange || self.assumptions.is_none_or(|known| known.checked);
                if wanted && self.function.constant_bits(args[0]) != Some(1) {
                    self.shared(op, args, types, Some(0));
                }
            }
            Op::Gpu(GpuOp::Read(_)) | Op::Host(HostOp::Read(_)) => {
                return self.shared(op, args, types, Some(self.writes.now));
            }
            _ => {
                match op.accesses().first() {
                    Some(&(written, _)) => self.writes.record(self.function.region_of(args[written])),
                    None if op.effect() == Effect::Writes => self.writes.anywhere(),
                    None => {}
                }
                if let Op::Atomic(_) = op {
                    self.writes.atomic = self.writes.now;
                }
                return self.append_here(op, args, types);
            }
        }
        Values::new()
    }

    /// Whether a region is a global that is assumed not to change.
    pub fn is_unchanging(&self, region: Value) -> bool {
        match (self.function.region_of(region), self.assumptions) {
            (KnownRegion::Global(global), Some(known)) => known.unchanging.get(global.index()) == Some(&true),
            _ => false,
        }
    }

    /// Whether a load may run earlier, or where it would not have. A checked run would report it if it were stray.
    pub(super) fn may_move_load(&self, region: Value, offset: Value, ty: Type) -> bool {
        let (KnownRegion::Global(global), Some(known)) = (self.function.region_of(region), self.assumptions) else {
            return false;
        };
        let last = || i64::from(known.module[global].ty.size()) - i64::from(ty.bytes());
        self.is_unchanging(region) && (!known.checked || self.bounds(offset).int().within(0, last()))
    }

    fn load_from(&mut self, region: Value, offset: Value, ty: Type) -> Value {
        // The halves of a pointer go separate ways: the region is often known when the offset is not.
        if ty == Type::POINTER {
            let halves = [0, 4].map(|at| {
                let offset = self.add_i32(offset, at);
                self.load_from(region, offset, Type::I32)
            });
            return self.construct(&halves);
        }
        if let Some(constant) = self.known_contents(region, offset, ty) {
            return self.constant(constant);
        }
        let written =
            (!self.may_move_load(region, offset, ty)).then(|| self.writes.last(self.function.region_of(region)));
        self.shared(Op::Load, &[region, offset], &[ty], written)[0]
    }

    fn store_to(&mut self, region: Value, offset: Value, value: Value) {
        let ty = self.ty(value);
        if ty == Type::POINTER {
            for lane in 0..2 {
                // An `int2` is loaded in halves too, and each half of its sum should depend on one of them alone.
                let half = match self.function.op_of(value) {
                    Some((Op::Binary(op), &[a, b])) => {
                        let [a, b] = [a, b].map(|operand| self.extract(operand, lane));
                        self.binary(op, a, b)
                    }
                    _ => self.extract(value, lane),
                };
                let offset = self.add_i32(offset, 4 * i32::from(lane));
                self.store_to(region, offset, half);
            }
            return;
        }
        let known = self.function.region_of(region);
        self.writes.record(known);
        self.append_here(Op::Store, &[region, offset, value], &[]);
        // A store that may be dropped says nothing of the next load.
        let bytes = match (known, self.assumptions) {
            (KnownRegion::Local(local), _) => self.function[local].bytes,
            (KnownRegion::Global(global), Some(known)) => {
                known.module.globals.get(global.index()).filter(|it| !it.constant).map_or(0, |it| it.ty.size())
            }
            _ => 0,
        };
        if self.bounds(offset).int().within(0, i64::from(bytes) - i64::from(ty.bytes())) {
            let key = Key::new(Op::Load, &[region, offset], &[ty], self.writes.last(known));
            self.available.insert(key, (value, self.current()));
        }
    }

    /// Adds an `if` whose arms both end by storing to one place in a bound object, with that store after it. Neighbouring
    /// cells' stores can then merge, whichever way each goes.
    pub(super) fn store_after_branch(
        &mut self,
        condition: Value,
        arms: [BlockId; 2],
        types: &[Type],
    ) -> Option<Values> {
        let last_effect = |arm: BlockId| {
            let is_inert = |inst: &Inst| inst.op.effect() == Effect::Pure && !inst.op.is_construct();
            let position = self.function.insts(arm).rposition(|inst| !is_inert(inst))?;
            let inst = &self.function[self.function[arm].insts[position]];
            let is_bound =
                inst.op == Op::Store && matches!(self.function.region_of(inst.args[0]), KnownRegion::Bound(_));
            is_bound.then(|| (position, inst.args.clone()))
        };
        // A checked run names the line of the store that strays.
        self.assumptions.filter(|known| !known.checked)?;
        let stores = [last_effect(arms[0])?, last_effect(arms[1])?];
        let [(_, first), (_, second)] = &stores;
        let same_place = (0..2).all(|i| self.computes_alike(first[i], second[i], MAX_ADDRESS_DEPTH));
        if !same_place || self.ty(first[2]) != self.ty(second[2]) {
            return None;
        }
        for (arm, (position, args)) in arms.into_iter().zip(&stores) {
            self.function.blocks[arm.index()].insts.remove(*position);
            self.also_yield(arm, args[2]);
        }
        let [region, offset] = [0, 1].map(|i| self.recompute(first[i]));
        let mut results = self.if_else(condition, arms[0], arms[1], &[types, &[self.ty(first[2])]].concat());
        let value = results.pop()?;
        self.store_to(region, offset, value);
        Some(results)
    }

    /// Whether two values, perhaps out of sight, are the same pure computation from values in sight.
    fn computes_alike(&self, a: Value, b: Value, depth: u32) -> bool {
        if self.depth_of(a).is_some() {
            return a == b;
        }
        let (Some((op, args)), Some((other, other_args))) = (self.function.op_of(a), self.function.op_of(b)) else {
            return false;
        };
        let is_pure =
            op.effect() == Effect::Pure && !op.is_construct() || op == Op::Load && self.is_unchanging(args[0]);
        let pair = |(&a, &b)| self.computes_alike(a, b, depth - 1);
        (is_pure && op == other && self.ty(a) == self.ty(b) && depth > 0)
            && (args.iter().zip(other_args).all(pair)
                || matches!(op, Op::Binary(op) if op.commutes()) && args.iter().zip(other_args.iter().rev()).all(pair))
    }

    /// Computes such a value again here.
    fn recompute(&mut self, value: Value) -> Value {
        let Some(inst) = self.function.inst_of(value).filter(|_| self.depth_of(value).is_none()).cloned() else {
            return value;
        };
        let args: Values = inst.args.iter().map(|&arg| self.recompute(arg)).collect();
        let copy = self.emit(inst.op, &args, self.ty(value));
        self.inherit_bounds(inst.op, copy, self.bounds(value));
        copy
    }

    fn known_contents(&self, region: Value, offset: Value, ty: Type) -> Option<Constant> {
        let KnownRegion::Global(id) = self.function.region_of(region) else { return None };
        let (known, start) = (self.assumptions?, self.function.constant_bits(offset)? as u32);
        let global = known.module.globals.get(id.index())?;
        start.checked_add(ty.bytes()).filter(|&end| end <= global.ty.size())?;
        if global.constant {
            return Some(Constant::from_bytes(ty, |i| global.initial_byte(start + i)));
        }
        let byte = |i: u32| Some((known.words.get(&(id, (start + i) & !3))? >> (8 * ((start + i) % 4))) as u8);
        (0..ty.bytes()).all(|i| byte(i).is_some()).then(|| Constant::from_bytes(ty, |i| byte(i).unwrap_or(0)))
    }

    fn expand_copy(&mut self, args: &[Value], bytes: u32) {
        let width = 1 << bytes.trailing_zeros().min(2);
        let offsets = (0..bytes as i32).step_by(width as usize);
        let mut load = |at| {
            let offset = self.add_i32(args[3], at);
            (at, self.load_from(args[2], offset, Scalar::int(width).into()))
        };
        for (at, piece) in offsets.map(&mut load).collect::<Vec<_>>() {
            let offset = self.add_i32(args[1], at);
            self.store_to(args[0], offset, piece);
        }
    }
}
