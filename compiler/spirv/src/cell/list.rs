//! A list of places in a launch, which the threads of a workgroup fill and then share out.

use super::{Space, Spaces, barrier, built_in, pointer, region};
use rsc_ir::{AtomicOp, BinaryOp, Builder, Comparison, GpuOp, Op, Type, Value};

/// It lies in workgroup memory: the number of places, and from offset 8 the x and y of each.
#[derive(Clone, Copy)]
pub(crate) struct List {
    space: u32,
}

impl List {
    pub(crate) fn new(spaces: &mut Spaces<'_>, places: u32) -> Self {
        Self { space: spaces.number(Space::Workgroup(0, 8 + 8 * places)) }
    }

    /// The whole workgroup must come here, before any thread adds to it.
    pub(crate) fn clear(self, b: &mut Builder<'_>) {
        let (zero, thread) = (b.i32(0), built_in(b, GpuOp::LocalIndex));
        let (count, is_first) = (pointer(b, self.space, zero), b.compare(Comparison::Eq, thread, zero));
        b.when(is_first, |b| b.store(count, zero));
        barrier(b);
    }

    pub(crate) fn add(self, b: &mut Builder<'_>, place: [Value; 2]) {
        let operands = [region(b, self.space), b.i32(0), b.i32(1)];
        let position = b.emit(Op::Atomic(AtomicOp::Add), &operands, Type::I32);
        let (entry, place) = (self.entry(b, position), b.construct(&place));
        b.store(entry, place);
    }

    pub(crate) fn length(self, b: &mut Builder<'_>) -> Value {
        let start = b.i32(0);
        let count = pointer(b, self.space, start);
        b.load(count, Type::I32)
    }

    pub(crate) fn get(self, b: &mut Builder<'_>, position: Value) -> Value {
        let entry = self.entry(b, position);
        b.load(entry, Type::POINTER)
    }

    fn entry(self, b: &mut Builder<'_>, position: Value) -> Value {
        let offset = b.binary_int(BinaryOp::Mul, position, 8);
        let offset = b.add_i32(offset, 8);
        pointer(b, self.space, offset)
    }
}
