//! Turns a wrapper's accesses to regions into reads and writes of words in a shader's memories.
//!
//! Nothing is taken on trust from C: an access is aligned only if its offset's bounds show it. A stray read of an
//! object is left to `robustBufferAccess` if it is narrow; every other stray read is clamped, and every stray write skipped.

mod banks;
mod batch;
mod dispatch;
mod load;
mod locals;
mod place;
mod store;

use crate::abi::{Entry, Fallback, Word};
use crate::cell::{Lowering, Space, Tracer, is_dynamic, plain_source};
use crate::shader::Shader;
pub(crate) use banks::spread_over_banks;
use load::Neighbours;
use place::{Memories, Place};
use rsc_ir::passes::sweep;
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{BinaryOp, Builder, Effect, Function, GpuOp, Inst, Op, Scalar, Type, Value, Values, region};
use store::PendingStores;

/// How deep an offset is taken apart.
const MAX_TERMS: u32 = 8;

/// The most words that are cleared or copied without a loop.
const UNROLLED_WORDS: u32 = 16;

/// Makes a shader of a finished wrapper, and says in `entry` what its launches must bind and pass.
pub(crate) fn lower_memory(
    lowering: &mut Lowering<'_>,
    mut wrapper: Function,
    entry: &mut Entry,
) -> Result<Shader, Fallback> {
    sweep(&mut wrapper);
    #[cfg(debug_assertions)]
    if let Err(error) = rsc_ir::verify_function(&wrapper) {
        panic!("{error}");
    }
    let mut tracer = Tracer::new(&wrapper);
    let memories = Memories::plan(lowering, &wrapper, &mut tracer);
    let mut pass = MemoryLowering {
        neighbours: Neighbours::of(&wrapper),
        lowering,
        tracer,
        memories,
        pending: PendingStores::default(),
    };
    let mut rewriter = Rewriter::new(&wrapper, Builder::like(&wrapper));
    for (place, bytes) in pass.memories.private_memories() {
        let start = Address::of(rewriter.b.function(), None, 0);
        let whole = dispatch::Operand { choice: dispatch::Choice::Placed(place), address: start };
        pass.for_each_unit(&mut rewriter.b, whole, None, bytes);
    }
    let mut function = rewriter.run(&mut pass);
    function.locals.clear();
    sweep(&mut function);

    let memories = pass.memories.finish(lowering, &function, entry)?;
    let (name, workgroup_size) = (entry.name.clone(), entry.workgroup_size);
    let mut shader = Shader { symbol: name.replace('.', "_"), name, workgroup_size, memories, function };
    if lowering.script.tunes {
        locals::move_to_workgroup(&mut shader, lowering.script.device);
    }
    Ok(shader)
}

/// An offset, as far as its parts are known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    base: Option<Value>,
    /// The low bits of the base that are zero.
    zeros: u32,
    constant: i32,
}

impl Address {
    fn of(function: &Function, base: Option<Value>, constant: i32) -> Self {
        let zeros = base.map_or(32, |base| function.bounds(base).int().trailing_zeros());
        Self { base, zeros, constant }
    }

    fn parse(function: &Function, offset: Value) -> Self {
        let (base, constant) = function.linear_parts(offset);
        Self::of(function, base, constant as i32)
    }

    fn plus(self, bytes: i32) -> Self {
        Self { constant: self.constant.wrapping_add(bytes), ..self }
    }

    /// The largest power of two, up to 16, that the offset is a multiple of.
    fn alignment(self) -> u32 {
        1 << self.zeros.min(self.constant.trailing_zeros()).min(4)
    }

    fn value(self, b: &mut Builder<'_>) -> Value {
        match self.base {
            Some(base) => b.add_i32(base, self.constant),
            None => b.i32(self.constant),
        }
    }

    /// The address of the word that holds this one, and the bits of that word that come before it.
    fn word_and_shift(self, b: &mut Builder<'_>) -> (Self, Value) {
        if self.zeros >= 2 {
            return (Self { constant: self.constant & !3, ..self }, b.i32(8 * (self.constant & 3)));
        }
        let offset = self.value(b);
        let (word, byte) = (b.binary_int(BinaryOp::And, offset, !3), b.binary_int(BinaryOp::And, offset, 3));
        (Self { base: Some(word), zeros: 2, constant: 0 }, b.binary_int(BinaryOp::Shl, byte, 3))
    }

    /// The most words that this many bytes from here may touch.
    fn words_touched(self, bytes: u32) -> u32 {
        let lead = if self.zeros >= 2 {
            self.constant as u32 & 3
        } else {
            4 - (1 << self.zeros) + self.constant as u32 % (1 << self.zeros)
        };
        (lead + bytes).div_ceil(4)
    }
}

struct MemoryLowering<'l, 'a, 'f> {
    lowering: &'l mut Lowering<'a>,
    tracer: Tracer<'f>,
    memories: Memories,
    neighbours: Neighbours,
    pending: PendingStores,
}

impl Rewrite for MemoryLowering<'_, '_, '_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let source = to.source;
        let result = match inst.op {
            Op::Gpu(GpuOp::Parameter(index)) => {
                let value = self.memories.word(&mut to.b, self.lowering.words[index as usize].clone());
                to.b.assume(value, source.bounds(inst.results[0]));
                Some(value)
            }
            Op::Gpu(GpuOp::Region(space)) => Some(self.region_number(&mut to.b, space)),
            Op::Local(local) => Some(to.b.u32(region::FIRST_LOCAL + local.0)),
            Op::Query(query) => Some(self.query(to, inst.args[0], query)),
            Op::Load => {
                let ty = source.ty(inst.results[0]);
                let wanted = self.neighbours.around(source, inst);
                let loaded = self.access(to, inst, &[ty], &mut |it, b, place, address| {
                    Values::from_slice(&[it.load(b, place, address, ty, &wanted)])
                });
                Some(loaded[0])
            }
            Op::Store => {
                let value = to.value(inst.args[2]);
                self.access(to, inst, &[], &mut |it, b, place, address| {
                    it.store(b, place, address, value);
                    Values::new()
                });
                None
            }
            Op::Atomic(op) => {
                let operands = to.values(&inst.args[2..]);
                let old = self.access(to, inst, &[Type::I32], &mut |it, b, place, address| {
                    Values::from_slice(&[it.atomic(b, place, address, op, &operands)])
                });
                Some(old[0])
            }
            Op::Zero(_) | Op::Copy(_) => {
                self.copy_or_clear(to, inst);
                None
            }
            op => {
                if op.effect() != Effect::Pure {
                    self.flush(&mut to.b);
                }
                return to.copy(inst);
            }
        };
        if let Some(value) = result {
            to.define(inst.results[0], &[value]);
        }
    }

    fn catch_up(&mut self, b: &mut Builder<'_>) {
        self.flush(b);
    }
}

/// Writes one access, given where it goes.
type Accessor<'c, 'l, 'a, 'f> =
    &'c mut dyn FnMut(&mut MemoryLowering<'l, 'a, 'f>, &mut Builder<'_>, Place, Address) -> Values;

impl<'l, 'a, 'f> MemoryLowering<'l, 'a, 'f> {
    /// Writes a load, a store or an atomic, which gives values of `types`.
    fn access(
        &mut self,
        to: &mut Rewriter<'_>,
        inst: &Inst,
        types: &[Type],
        write: Accessor<'_, 'l, 'a, 'f>,
    ) -> Values {
        let target = self.operand(to, inst, 0);
        self.reach(&mut to.b, &target, (to.source.bytes_in_range(inst), inst.op != Op::Load), types, write)
    }

    fn operand(&mut self, to: &Rewriter<'_>, inst: &Inst, position: usize) -> dispatch::Operand {
        let (source, region) = (to.source, inst.args[position]);
        let known = Address::parse(source, inst.args[position + 1]);
        let address = Address { base: known.base.map(|base| to.value(base)), ..known };
        let choice = if is_dynamic(source, region) {
            dispatch::Choice::Among(to.value(region), self.tracer.sources(self.lowering, region))
        } else {
            dispatch::Choice::Known(plain_source(self.lowering, source.region_of(region)))
        };
        dispatch::Operand { choice, address }
    }

    /// The number of a space's region. The launch passes an object's only if the shader looks at it.
    fn region_number(&mut self, b: &mut Builder<'_>, space: u32) -> Value {
        match &self.lowering.spaces[space] {
            Space::Object(object) if self.memories.is_used_as_value(space) => {
                self.memories.word(b, Word::Region(object.clone()))
            }
            _ => b.u32(region::FUNCTION - 1 - space),
        }
    }

    fn copy_or_clear(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let destination = self.operand(to, inst, 0);
        let origin = matches!(inst.op, Op::Copy(_)).then(|| self.operand(to, inst, 2));
        self.for_each_unit(&mut to.b, destination, origin, to.source.access_bytes(inst));
    }

    /// Copies from `origin`, or clears if there is none, a word at a time and then what is left over.
    fn for_each_unit(
        &mut self,
        b: &mut Builder<'_>,
        destination: dispatch::Operand,
        origin: Option<dispatch::Operand>,
        bytes: u32,
    ) {
        let unit = |it: &mut Self, b: &mut Builder<'_>, ty: Type, at: &dyn Fn(&mut Builder<'_>, Address) -> Address| {
            let value = match &origin {
                Some(origin) => {
                    let origin = dispatch::Operand { address: at(b, origin.address), ..origin.clone() };
                    it.reach(b, &origin, (ty.bytes(), false), &[ty], &mut |it, b, place, address| {
                        Values::from_slice(&[it.load(b, place, address, ty, &|_| 0)])
                    })[0]
                }
                None => b.zero(ty),
            };
            let destination = dispatch::Operand { address: at(b, destination.address), ..destination.clone() };
            it.reach(b, &destination, (ty.bytes(), true), &[], &mut |it, b, place, address| {
                it.store(b, place, address, value);
                Values::new()
            });
        };
        let words = bytes / 4;
        if words <= UNROLLED_WORDS {
            (0..words as i32).for_each(|word| unit(self, b, Type::I32, &|_, address| address.plus(4 * word)));
        } else {
            self.flush(b);
            let range = [b.i32(0), b.u32(words), b.i32(1)];
            b.count(range, &[], |b, word, _| {
                let offset = b.binary_int(BinaryOp::Mul, word, 4);
                unit(self, b, Type::I32, &|b, address| {
                    let base = address.base.map_or(offset, |base| b.add(base, offset));
                    Address { base: Some(base), zeros: address.zeros.min(2), ..address }
                });
                self.flush(b);
                Values::new()
            });
        }
        if !bytes.is_multiple_of(4) {
            unit(self, b, Type::new(Scalar::I8, (bytes % 4) as u8), &|_, address| address.plus(4 * words as i32));
        }
    }
}
