//! Local variables that stay in memory.
//!
//! Small ones lie in the function's frame, and the rest on the heap. One that a pointer may name, that may hold
//! objects or that lies on the heap has a [`LocalRecord`], and with it a region, until the function returns.

use super::memory::Place;
use super::regions::Extent;
use super::{TRUSTED, Translator};
use crate::callbacks;
use crate::clearing::before_first_use;
use crate::context::{Context, LocalRecord, REGION_SLOTS, RegionEntry};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, StackSlotData, StackSlotKind};
use rsc_ir::{Function, Inst, LocalId, Op, Value};
use std::collections::BTreeMap;
use std::mem::offset_of;

/// The most that a function's locals take of its frame.
const MAX_FRAME_LOCAL_BYTES: u32 = 16 << 10;

/// The locals that a function uses.
#[derive(Default)]
pub(super) struct Frame {
    locals: BTreeMap<LocalId, Home>,
    /// The context's list of locals as the function found it, if it adds to it.
    older: Option<ir::Value>,
    /// The locals that wait for their zeros, each until an instruction.
    uncleared: Vec<(*const Inst, LocalId)>,
}

#[derive(Clone, Copy)]
struct Home {
    /// The address, unless it is on the heap.
    in_frame: Option<ir::Value>,
    /// The record's address and region.
    record: Option<(ir::Value, ir::Value)>,
}

/// The locals that a function names, each with whether its region is used for anything but a direct access.
fn escapes(function: &Function) -> BTreeMap<LocalId, bool> {
    let mut locals = BTreeMap::new();
    let mut note = |value: Value, escapes: bool| {
        if let Some((Op::Local(local), _)) = function.op_of(value) {
            *locals.entry(local).or_default() |= escapes;
        }
    };
    function.walk_blocks(Function::BODY, &mut |block| {
        for inst in function.insts(block) {
            let is_accessed = |position| inst.op.accesses().iter().any(|access| access.0 == position);
            inst.args.iter().enumerate().for_each(|(position, &arg)| note(arg, !is_accessed(position)));
        }
        function[block].exit.args.iter().for_each(|&arg| note(arg, true));
    });
    function.walk(Function::BODY, &mut |inst| {
        if let Op::Reserve(local) = inst.op {
            locals.entry(local).or_default();
        }
    });
    locals
}

impl Translator<'_> {
    /// Gives each local its memory and, if it needs one, its region.
    pub(super) fn open_locals(&mut self) {
        let mut room = MAX_FRAME_LOCAL_BYTES;
        for (id, escapes) in escapes(self.function) {
            let local = &self.function[id];
            let in_frame = (1..=room).contains(&local.bytes).then(|| {
                room = room.saturating_sub(local.bytes.next_multiple_of(16));
                self.stack_bytes(local.bytes)
            });
            let record = (escapes || local.holds_objects || in_frame.is_none())
                .then(|| self.link_record(in_frame.map(|base| (base, local.bytes))));
            self.frame.locals.insert(id, Home { in_frame, record });
            if in_frame.is_none() && local.bytes > 0 {
                self.span = local.span;
                let bytes = self.uniform(I32, local.bytes.into());
                self.reserve_bytes(id, bytes);
            }
        }
    }

    /// Adds a record to the context's list, and to its cache, since a pointer to the local is about to be used.
    fn link_record(&mut self, memory: Option<(ir::Value, u32)>) -> (ir::Value, ir::Value) {
        let (base, bytes) = memory.unwrap_or_else(|| (self.uniform(I64, 0), 0));
        let bytes = self.uniform(I32, bytes.into());
        let older = self.field(I64, offset_of!(Context, locals));
        self.frame.older.get_or_insert(older);
        let older_region = self.ins().load(I32, TRUSTED, older, offset_of!(LocalRecord, region) as i32);
        let region = self.ins().iadd_imm_u(older_region, 1);
        let record = self.stack_bytes(size_of::<LocalRecord>() as u32);
        for (offset, value) in [
            (offset_of!(LocalRecord, older), older),
            (offset_of!(LocalRecord, base), base),
            (offset_of!(LocalRecord, bytes), bytes),
            (offset_of!(LocalRecord, region), region),
        ] {
            self.ins().store(TRUSTED, value, record, offset as i32);
        }
        self.set_field(offset_of!(Context, locals), record);
        let [tags, sizes] = [offset_of!(RegionEntry, tags), offset_of!(RegionEntry, bytes)];
        let fields = [(tags, region), (tags + 4, region), (sizes, bytes), (sizes + 4, bytes)];
        self.set_cache_entry(region, &[&fields[..], &[(offset_of!(RegionEntry, base), base)]].concat());
        (record, region)
    }

    fn set_cache_entry(&mut self, region: ir::Value, fields: &[(usize, ir::Value)]) {
        let entry = self.cache_entry(region, REGION_SLOTS, size_of::<RegionEntry>());
        for &(offset, value) in fields {
            self.ins().store(TRUSTED, value, entry, (offset_of!(Context, regions) + offset) as i32);
        }
    }

    /// Each call, and each cell, starts with zeros.
    pub(super) fn clear_locals(&mut self) {
        for id in self.frame.locals.keys().copied().collect::<Vec<_>>() {
            match before_first_use(self.function, id).filter(|_| self.frame.locals[&id].record.is_none()) {
                Some(inst) => self.frame.uncleared.push((inst, id)),
                None => self.clear_local(id),
            }
        }
    }

    pub(super) fn clear_locals_before(&mut self, inst: &Inst) {
        while let Some(index) = self.frame.uncleared.iter().position(|&(first, _)| std::ptr::eq(first, inst)) {
            let (_, local) = self.frame.uncleared.swap_remove(index);
            self.clear_local(local);
        }
    }

    fn clear_local(&mut self, local: LocalId) {
        if self.function[local].bytes > 0 {
            let base = self.local_extent(local).base;
            self.clear(Place::at(base), self.function[local].bytes);
        }
    }

    /// Ends the locals' regions. A function that fails skips this: its thread is then dropped whole.
    pub(super) fn close_locals(&mut self) {
        for home in std::mem::take(&mut self.frame.locals).into_values() {
            let Some((record, region)) = home.record else { continue };
            if home.in_frame.is_none() {
                self.call_rust(callbacks::release as _, &[self.context, record], &[]);
            } else {
                let (tags, elsewhere) = (offset_of!(RegionEntry, tags), self.ins().bxor_imm_u(region, 1));
                self.set_cache_entry(region, &[(tags, elsewhere), (tags + 4, elsewhere)]);
            }
        }
        if let Some(older) = self.frame.older {
            self.set_field(offset_of!(Context, locals), older);
        }
    }

    pub(super) fn reserve(&mut self, local: LocalId, bytes: Value) {
        assert_eq!(self.function[local].bytes, 0, "a local of fixed size cannot be resized");
        let bytes = self.scalar(bytes);
        self.reserve_bytes(local, bytes);
        self.known.forget_all();
    }

    fn reserve_bytes(&mut self, local: LocalId, bytes: ir::Value) {
        let arguments = [self.context, self.heap_record(local), bytes];
        self.call_rust(callbacks::reserve as _, &arguments, &[]);
        let next = self.builder.create_block();
        self.propagate_failure(next);
    }

    fn heap_record(&self, local: LocalId) -> ir::Value {
        self.frame.locals[&local].record.expect("a local on the heap has a record").0
    }

    /// A local with no record is only ever accessed directly, so its number is never looked at.
    pub(super) fn local_region(&mut self, local: LocalId) -> ir::Value {
        let record = self.frame.locals.get(&local).and_then(|home| home.record);
        record.map_or_else(|| self.uniform(I32, 0), |(_, region)| region)
    }

    pub(super) fn local_extent(&mut self, local: LocalId) -> Extent {
        if let Some(base) = self.frame.locals[&local].in_frame {
            return Extent { base, bytes: self.uniform(I64, self.function[local].bytes.into()) };
        }
        let record = self.heap_record(local);
        Extent {
            base: self.ins().load(I64, TRUSTED, record, offset_of!(LocalRecord, base) as i32),
            bytes: self.ins().uload32(TRUSTED, record, offset_of!(LocalRecord, bytes) as i32),
        }
    }

    /// The address of new room in the frame, aligned to 16.
    pub(super) fn stack_bytes(&mut self, bytes: u32) -> ir::Value {
        let slot = self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 4));
        self.ins().stack_addr(I64, slot, 0)
    }
}
