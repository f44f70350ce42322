//! From a region and an offset to an address, with as little checking as is safe.
//!
//! A global, a local or an entry point's own cell has a known address and size, and often a proven offset. Any other
//! region is looked up in the context's cache when it is first touched; the accesses which that one dominates use the
//! same answer, and cost one comparison each. A region that a loop uses is looked up before it, if that fetches nothing.

use super::memory::Place;
use super::values::Parts;
use super::{TRUSTED, Translator, Unit};
use crate::Access;
use crate::binning::parameter_lane;
use crate::callbacks::Missing;
use crate::context::{Context, FACT_SLOTS, Facts, MAX_QUERIES, REGION_SLOTS, RegionEntry, SLOT_SHIFT};
use crate::fault::Stop;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use rsc_ir::region::FIRST_LOCAL;
use rsc_ir::{BinaryOp, BlockId, Function, GlobalId, Inst, KnownRegion, LocalId, Op, Query, Scalar, Value};
use rustc_hash::FxHashMap;
use std::mem::offset_of;

/// A region's start, and its size as an `i64`.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub base: ir::Value,
    pub bytes: ir::Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Base(Value, Access),
    Bytes(Value, Access),
    /// The last offset at which so many bytes fit.
    Last(Value, Access, u32),
    Fact(Value, Query),
    /// Not fetched, but as dear: by whether it is signed, and its operands.
    Quotient(bool, [ir::Value; 2]),
}

/// What has been fetched from the context's caches on every path to the instruction in hand.
#[derive(Default)]
pub(super) struct Known {
    fetched: FxHashMap<Key, ir::Value>,
    /// The keys in the order that they came.
    history: Vec<Key>,
    /// By handle, all that the function asks of it.
    questions: FxHashMap<Value, Vec<Query>>,
    /// By region, each kind and size of access, and the most loops around one. Empty if memory may move while the function runs.
    deepest_uses: FxHashMap<Value, Vec<(Access, u32, u32)>>,
    /// By region, access and size, the base and the last offset that were found at the definition. The offset is negative
    /// if the region was not ready.
    early: FxHashMap<(Value, Access, u32), [ir::Value; 2]>,
    /// No more loops than this are around code that seldom runs, and is better kept short.
    cold_depth: u32,
    /// Whether the function resizes a local.
    reserves: bool,
}

impl Known {
    /// `loop_depth` counts the loops that will be put around the function.
    pub fn new(unit: &Unit<'_>, function: &Function, loop_depth: u32) -> Self {
        let mut known = Self { cold_depth: if unit.groups.is_empty() { 0 } else { loop_depth }, ..Self::default() };
        known.survey(function, Function::BODY, loop_depth);
        if unit.memory_moves {
            known.deepest_uses.clear();
        }
        known
    }

    fn survey(&mut self, function: &Function, block: BlockId, loop_depth: u32) {
        for inst in function.insts(block) {
            for &(position, writes) in inst.op.accesses() {
                let access = if writes { Access::Write } else { Access::Read };
                let bytes = if matches!(inst.op, Op::Atomic(_)) { 1 } else { function.access_bytes(inst) };
                let uses = self.deepest_uses.entry(inst.args[position]).or_default();
                match uses.iter_mut().find(|it| (it.0, it.1) == (access, bytes)) {
                    Some((.., deepest)) => *deepest = loop_depth.max(*deepest),
                    None => uses.push((access, bytes, loop_depth)),
                }
            }
            if let Op::Query(query) = inst.op {
                let asked = self.questions.entry(inst.args[0]).or_default();
                asked.extend(Some(query).filter(|query| !asked.contains(query)));
            }
            self.reserves |= matches!(inst.op, Op::Reserve(_));
            inst.blocks.iter().for_each(|&it| self.survey(function, it, loop_depth + u32::from(inst.op == Op::Loop)));
        }
    }

    pub fn mark(&self) -> usize {
        self.history.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for key in self.history.drain(mark..) {
            self.fetched.remove(&key);
        }
    }

    pub fn forget_all(&mut self) {
        self.fetched.clear();
    }

    pub fn recall(&self, key: Key) -> Option<ir::Value> {
        self.fetched.get(&key).copied()
    }

    pub fn learn(&mut self, key: Key, value: ir::Value) {
        self.fetched.insert(key, value);
        self.history.push(key);
    }
}

/// A region of known size.
#[derive(Clone, Copy)]
enum Fixed {
    Global(GlobalId),
    Local(LocalId),
    /// What the entry point's pointer of this index owns.
    Own(usize),
}

/// An access that cannot stray: the sum of `index`, if there is one, and `constant` lies in the region.
struct Proof {
    region: Fixed,
    index: Option<Value>,
    constant: u32,
}

impl Translator<'_> {
    /// Runs `touch` on `bytes` at `[region, offset, ..]` if they lie in the region. Otherwise its results are zeros.
    pub(super) fn access(
        &mut self,
        args: &[Value],
        bytes: u32,
        access: Access,
        touch: impl FnOnce(&mut Self, Place) -> Parts,
    ) -> Parts {
        let Some(Proof { region, index, constant }) = self.prove(args, bytes, access) else {
            let offset = self.scalar(args[1]);
            return self.checked_access(args[0], offset, bytes, access, touch);
        };
        let mut place = self.start(region).plus(constant);
        if let Some(index) = index {
            let index = self.scalar(index);
            let index = self.ins().uextend(I64, index);
            place.address = self.ins().iadd(place.address, index);
        }
        touch(self, place)
    }

    /// As [`access`](Self::access), to write the aligned word that holds the offset. Every region is aligned.
    pub(super) fn access_word(&mut self, args: &[Value], touch: impl FnOnce(&mut Self, Place) -> Parts) -> Parts {
        let offset = self.scalar(args[1]);
        let aligned = self.ins().band_imm_s(offset, -4);
        // The last word of a global may be partly padding, which `GlobalLayout` provides.
        self.checked_access(args[0], aligned, 1, Access::Write, touch)
    }

    pub(super) fn is_proven(&self, args: &[Value], bytes: u32, access: Access) -> bool {
        self.prove(args, bytes, access).is_some()
    }

    /// Whether a load gives the same value throughout a run, wherever it stands.
    pub(super) fn is_fixed_load(&self, load: &Inst) -> bool {
        match self.prove(&load.args, self.function.ty(load.results[0]).bytes(), Access::Read) {
            Some(Proof { region: Fixed::Global(global), index: None, .. }) => self.unit.unchanging[global.index()],
            _ => false,
        }
    }

    fn prove(&self, args: &[Value], bytes: u32, access: Access) -> Option<Proof> {
        let function = self.function;
        let (region, size, index, constant) = match self.fixed_region(args[0], access) {
            Some((region, size)) => match function.constant_bits(args[1]) {
                Some(offset) => (region, size, None, offset as u32),
                None => (region, size, Some(args[1]), 0),
            },
            None => {
                let position = parameter_lane(function, args[0], 1)?;
                let own = position.checked_sub(function.params().len() - self.own.len())?;
                let pointer = self.own[own].0;
                let (index, constant) = self.offset_from_parameter(args[1], position)?;
                let size = if access == Access::Read || pointer.writable { pointer.own_bytes } else { 0 };
                (Fixed::Own(own), size, index, constant)
            }
        };
        let highest = index.map_or(0, |index| function.bounds(index).int().unsigned(Scalar::I32).1);
        let end = highest + u64::from(constant) + u64::from(bytes);
        (end <= u64::from(size.min(i32::MAX as u32))).then_some(Proof { region, index, constant })
    }

    /// What an offset adds to that of the pointer parameter at `position`: at most one value, and a constant.
    fn offset_from_parameter(&self, offset: Value, position: usize) -> Option<(Option<Value>, u32)> {
        let function = self.function;
        let is_start = |value| parameter_lane(function, value, 0) == Some(position);
        let (sum, constant) = match function.op_of(offset) {
            Some((Op::Binary(BinaryOp::Add), &[sum, last])) => {
                function.constant_bits(last).map_or((offset, 0), |constant| (sum, constant as u32))
            }
            _ => (offset, 0),
        };
        match function.op_of(sum)? {
            _ if is_start(sum) => Some((None, constant)),
            (Op::Binary(BinaryOp::Add), &[start, index]) if is_start(start) => Some((Some(index), constant)),
            (Op::Binary(BinaryOp::Add), &[index, start]) if is_start(start) => Some((Some(index), constant)),
            _ => None,
        }
    }

    /// A global or a local that needs no lookup, and how many bytes of it are open to the access.
    fn fixed_region(&self, region: Value, access: Access) -> Option<(Fixed, u32)> {
        let engine = self.unit.engine;
        match self.function.region_of(region) {
            KnownRegion::Local(id) if self.function[id].bytes > 0 => Some((Fixed::Local(id), self.function[id].bytes)),
            KnownRegion::Global(id) if engine.shared.get(id.index()) == Some(&false) => {
                let closed = engine.module[id].constant && access == Access::Write;
                Some((Fixed::Global(id), if closed { 0 } else { engine.module[id].ty.size() }))
            }
            _ => None,
        }
    }

    fn start(&mut self, region: Fixed) -> Place {
        match region {
            Fixed::Global(id) => {
                let globals = self.fixed(I64, offset_of!(Context, globals));
                Place::at(globals).plus(self.unit.engine.layout.offsets[id.index()])
            }
            Fixed::Local(local) => Place::at(self.local_extent(local).base),
            Fixed::Own(index) => Place::at(self.own[index].1),
        }
    }

    fn checked_access(
        &mut self,
        region: Value,
        offset: ir::Value,
        bytes: u32,
        access: Access,
        touch: impl FnOnce(&mut Self, Place) -> Parts,
    ) -> Parts {
        let offset = self.ins().uextend(I64, offset);
        let [within, stray, done] = [self.builder.create_block(), self.cold_block(), self.builder.create_block()];
        let early = self.known.early.get(&(region, access, bytes)).filter(|_| self.loop_depth > self.known.cold_depth);
        let place = if let Some(&[base, last]) = early {
            // Only an access that fails this test asks whether the region was ready.
            let (late, found) = (self.cold_block(), self.builder.append_block_param(within, I64));
            let inside = self.ins().icmp(IntCC::SignedLessThanOrEqual, offset, last);
            self.branch(inside, within, &[base], late, &[]);
            self.builder.switch_to_block(late);
            let extent = self.coldly(|t| t.look_up(region, access));
            let end = self.ins().iadd_imm_s(offset, i64::from(bytes));
            let inside = self.ins().icmp(IntCC::SignedLessThanOrEqual, end, extent.bytes);
            self.branch(inside, within, &[extent.base], stray, &[]);
            Place::at(found)
        } else {
            let (start, last) = self.start_and_last(region, bytes, access);
            let inside = self.ins().icmp(IntCC::SignedLessThanOrEqual, offset, last);
            self.branch(inside, within, &[], stray, &[]);
            start
        };
        if self.unit.checked {
            self.builder.switch_to_block(stray);
            self.fail(Stop::OutOfRange);
        }
        self.builder.switch_to_block(within);
        let place = Place { address: self.ins().iadd(place.address, offset), ..place };
        if self.unit.checked {
            return touch(self, place);
        }
        let results = touch(self, place);
        let merged = results.iter().map(|&result| self.append_param_like(done, result)).collect();
        self.jump(done, &results);
        self.builder.switch_to_block(stray);
        let zeros: Parts = results.iter().map(|&result| self.uniform(self.type_of(result), 0)).collect();
        self.jump(done, &zeros);
        self.builder.switch_to_block(done);
        merged
    }

    /// Where a region starts, and the last offset at which so many bytes fit.
    fn start_and_last(&mut self, region: Value, bytes: u32, access: Access) -> (Place, ir::Value) {
        match (self.fixed_region(region, access), self.function.op_of(region)) {
            (Some((fixed, size)), _) => {
                (self.start(fixed), self.uniform(I64, u64::from(size).wrapping_sub(bytes.into())))
            }
            (_, Some((Op::Local(local), _))) => {
                let extent = self.local_extent(local);
                (Place::at(extent.base), self.ins().iadd_imm_s(extent.bytes, -i64::from(bytes)))
            }
            _ => {
                let (extent, key) = (self.extent(region, access), Key::Last(region, access, bytes));
                if !self.known.fetched.contains_key(&key) {
                    let last = self.ins().iadd_imm_s(extent.bytes, -i64::from(bytes));
                    self.known.learn(key, last);
                }
                (Place::at(extent.base), self.known.fetched[&key])
            }
        }
    }

    fn extent(&mut self, region: Value, access: Access) -> Extent {
        let keys = [Key::Base(region, access), Key::Bytes(region, access)];
        if !self.known.fetched.contains_key(&keys[0]) {
            let extent = self.look_up(region, access);
            self.known.learn(keys[0], extent.base);
            self.known.learn(keys[1], extent.bytes);
        }
        let [base, bytes] = keys.map(|key| self.known.fetched[&key]);
        Extent { base, bytes }
    }

    /// Does [`look_up_early`](Self::look_up_early) for the regions that have no definition.
    pub(super) fn look_up_constants(&mut self) {
        let regions = self.known.deepest_uses.keys().copied();
        let mut constants: Vec<_> = regions.filter(|&region| self.function.constant(region).is_some()).collect();
        constants.sort_unstable();
        constants.into_iter().for_each(|region| self.look_up_early(region));
    }

    /// Looks up a value that has just been defined, if a loop further in uses it as a region.
    pub(super) fn look_up_early(&mut self, region: Value) {
        let mut extents = [None; 2];
        for (access, size, depth) in self.known.deepest_uses.remove(&region).unwrap_or_default() {
            let is_local = matches!(self.function.op_of(region), Some((Op::Local(_), _)));
            if depth <= self.loop_depth.max(self.known.cold_depth)
                || is_local
                || self.fixed_region(region, access).is_some()
            {
                continue;
            }
            let [base, bytes] = *extents[access as usize].get_or_insert_with(|| self.extent_if_ready(region, access));
            let mut bytes = self.ins().uextend(I64, bytes);
            if self.known.reserves {
                let (number, none) = (self.scalar(region), self.uniform(I64, 0));
                let stays = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, number, i64::from(FIRST_LOCAL));
                bytes = self.ins().select(stays, bytes, none);
            }
            let last = self.ins().iadd_imm_s(bytes, -i64::from(size));
            self.known.early.insert((region, access, size), [base, last]);
        }
    }

    fn look_up(&mut self, region: Value, access: Access) -> Extent {
        let number = self.scalar(region);
        let entry = self.cache_entry(number, REGION_SLOTS, size_of::<RegionEntry>());
        let field = |offset: usize| (offset_of!(Context, regions) + offset) as i32;
        let side = 4 * access as usize;
        let missing = if access == Access::Read { Missing::RegionToRead } else { Missing::RegionToWrite };
        self.fill_on_miss(number, entry, field(offset_of!(RegionEntry, tags) + side), missing);
        Extent {
            base: self.ins().load(I64, TRUSTED, entry, field(offset_of!(RegionEntry, base))),
            bytes: self.ins().uload32(TRUSTED, entry, field(offset_of!(RegionEntry, bytes) + side)),
        }
    }

    /// A region's address and its size, which is 0 unless the thread already has it.
    pub(super) fn extent_if_ready(&mut self, region: Value, access: Access) -> [ir::Value; 2] {
        if let Some((fixed, bytes)) = self.fixed_region(region, access) {
            let start = self.start(fixed);
            return [
                self.ins().iadd_imm_s(start.address, i64::from(start.displacement)),
                self.uniform(I32, bytes.into()),
            ];
        }
        let number = self.scalar(region);
        let entry = self.cache_entry(number, REGION_SLOTS, size_of::<RegionEntry>());
        let field = |offset: usize| (offset_of!(Context, regions) + offset) as i32;
        let [tag, bytes] =
            [offset_of!(RegionEntry, tags), offset_of!(RegionEntry, bytes)].map(|it| field(it + 4 * access as usize));
        let missing = if access == Access::Read { Missing::ReadyToRead } else { Missing::ReadyToWrite };
        self.fill_on_miss(number, entry, tag, missing);
        let [tag, bytes] = [tag, bytes].map(|offset| self.ins().load(I32, TRUSTED, entry, offset));
        let (is_ready, none) = (self.ins().icmp(IntCC::Equal, tag, number), self.uniform(I32, 0));
        let base = self.ins().load(I64, TRUSTED, entry, field(offset_of!(RegionEntry, base)));
        [base, self.ins().select(is_ready, bytes, none)]
    }

    /// Fetches all that the function asks of a handle at once, since another may take its entry.
    pub(super) fn query(&mut self, handle: Value, query: Query) -> ir::Value {
        if !self.known.fetched.contains_key(&Key::Fact(handle, query)) {
            let number = self.scalar(handle);
            let entry = self.cache_entry(number, FACT_SLOTS, size_of::<Facts>());
            let field = |offset: usize| (offset_of!(Context, facts) + offset) as i32;
            self.fill_on_miss(number, entry, field(offset_of!(Facts, handle)), Missing::Facts);
            for asked in self.known.questions[&handle].clone() {
                let index = self
                    .unit
                    .queries
                    .iter()
                    .take(MAX_QUERIES)
                    .position(|&listed| listed == asked)
                    .expect("every query is listed");
                let answer = self.ins().load(I32, TRUSTED, entry, field(offset_of!(Facts, values) + 4 * index));
                self.known.learn(Key::Fact(handle, asked), answer);
            }
        }
        self.known.fetched[&Key::Fact(handle, query)]
    }

    /// The context's address, moved on by as many entries as [`slot`](crate::context::slot) says.
    pub(super) fn cache_entry(&mut self, region: ir::Value, slots: u32, entry_bytes: usize) -> ir::Value {
        let high = self.ins().ushr_imm_u(region, i64::from(SLOT_SHIFT));
        let sum = self.ins().iadd(region, high);
        let slot = self.ins().band_imm_u(sum, i64::from(slots - 1));
        let slot = self.ins().uextend(I64, slot);
        let offset = self.ins().ishl_imm_u(slot, i64::from(entry_bytes.ilog2()));
        self.builder.ins().iadd(self.context, offset)
    }

    fn fill_on_miss(&mut self, region: ir::Value, entry: ir::Value, tag_offset: i32, missing: Missing) {
        let tag = self.ins().load(I32, TRUSTED, entry, tag_offset);
        let hit = self.ins().icmp(IntCC::Equal, tag, region);
        let [ready, miss] = [self.builder.create_block(), self.cold_block()];
        self.branch(hit, ready, &[], miss, &[]);
        self.builder.switch_to_block(miss);
        let missing = self.uniform(I32, missing as u64);
        self.call_declared(None, &[region, missing]);
        self.propagate_failure(ready);
    }

    /// What was fetched before a loop does not hold in it if a round can unsettle it.
    pub(super) fn enter_loop(&mut self, body: BlockId) {
        if !self.known.fetched.is_empty()
            && self.function.find(body, &mut |inst| self.unit.unsettles(inst.op)).is_some()
        {
            self.known.forget_all();
        }
    }
}
