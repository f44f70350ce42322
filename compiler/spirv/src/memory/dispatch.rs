//! Accesses through a pointer whose region is chosen while the shader runs.
//!
//! Each object that it may name is tried in turn. The globals that it may name share one buffer and the locals one
//! array, so however many there are, a table of their extents leads to one access for each kind.

use super::place::{Limit, Part, Place, Sharing};
use super::{Accessor, Address, MemoryLowering};
use crate::abi::{Object, Word};
use crate::cell::{Source, Sources, Space, is_dynamic, plain_source};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, Comparison, GpuOp, Op, Query, Type, Value, Values, region};

/// Which region an access goes to.
#[derive(Clone)]
pub(super) enum Choice {
    /// `None` for one that does not exist.
    Known(Option<Source>),
    Placed(Place),
    /// The one of these that the value names.
    Among(Value, Sources),
}

#[derive(Clone)]
pub(super) struct Operand {
    pub choice: Choice,
    pub address: Address,
}

/// Where a pooled global or local lies, as the shader finds it. Its size is 0 if the region is neither.
struct Extent {
    is_local: Value,
    start: Value,
    bytes: Value,
    writable_bytes: Value,
}

impl<'l, 'a, 'f> MemoryLowering<'l, 'a, 'f> {
    /// Writes an access of `bytes`, which `writes` or not and gives values of `types`.
    pub(super) fn reach(
        &mut self,
        b: &mut Builder<'_>,
        target: &Operand,
        (bytes, writes): (u32, bool),
        types: &[Type],
        write: Accessor<'_, 'l, 'a, 'f>,
    ) -> Values {
        let (region, sources) = match &target.choice {
            Choice::Known(source) => {
                return write(self, b, source.map_or(Place::Nothing, |it| self.memories.place(it)), target.address);
            }
            Choice::Placed(place) => return write(self, b, *place, target.address),
            Choice::Among(region, sources) => (*region, sources),
        };
        let mut candidates = Vec::new();
        for &source in sources.iter() {
            if let Source::Space(space) = source {
                let number = self.region_number(b, space);
                candidates.push((
                    b.compare(Comparison::Eq, region, number),
                    self.memories.place(source),
                    target.address,
                ));
            }
        }
        for local in [false, true] {
            let of_kind =
                |source: &&Source| matches!((source, local), (Source::Local(_), true) | (Source::Global(_), false));
            let places = sources.iter().filter(of_kind).filter_map(|&source| match self.memories.place(source) {
                Place::In(part) => Some(part),
                _ => None,
            });
            let Some(part) = places.max_by_key(|part| part.sharing == Sharing::Shared) else { continue };
            let extent = self.extent(b, region);
            let size = if writes { extent.writable_bytes } else { extent.bytes };
            let (offset, length) = (target.address.value(b), b.u32(bytes));
            let last = b.sub(size, length);
            let is_kind = if local { extent.is_local } else { b.not(extent.is_local) };
            let conditions = [b.compare(Comparison::ULe, length, size), b.compare(Comparison::ULe, offset, last)];
            let reaches = conditions.into_iter().fold(is_kind, |all, one| b.and(all, one));
            let base = target.address.base.map_or(extent.start, |base| b.add(base, extent.start));
            let address = Address { base: Some(base), zeros: target.address.zeros.min(2), ..target.address };
            // An access that is not known to be aligned touches the next word too.
            let limit = Limit::Bytes(if local { self.memories.pool_bytes } else { self.memories.global_bytes });
            candidates.push((reaches, Place::In(Part { start: 0, limit, ..part }), address));
        }
        self.flush(b);
        let label = b.open_block();
        for (reaches, place, address) in candidates {
            b.when(reaches, |b| {
                let values = write(self, b, place, address);
                self.flush(b);
                b.exit(rsc_ir::ExitKind::Break(label), &values);
            });
        }
        let zeros = b.zeros(types);
        b.close_scope(&zeros, types)
    }

    /// Looks a region up in a table that has four words for each global, then for each local, then for none.
    fn extent(&mut self, b: &mut Builder<'_>, region: Value) -> Extent {
        let module = self.lowering.module;
        let (globals, locals) = (module.globals.len() as u32, b.function().locals.len() as u32);
        let table = self.memories.extents.unwrap_or_else(|| {
            let mut words = vec![0; 4 * (globals + locals + 1) as usize];
            for &source in &self.memories.pooled {
                let Place::In(Part { start, .. }) = self.memories.place(source) else { continue };
                let (row, bytes, writable) = match source {
                    Source::Global(id) => (id.0, module[id].ty.size(), self.lowering.written_globals[id.index()]),
                    Source::Local(id) => (globals + id.0, b.function()[id].bytes, true),
                    _ => continue,
                };
                words[4 * row as usize..][..3].copy_from_slice(&[start, bytes, if writable { bytes } else { 0 }]);
            }
            self.memories.constant_table("extents", words)
        });
        self.memories.extents = Some(table);
        let (global, local) = (b.add_i32(region, -1), b.add_i32(region, -(region::FIRST_LOCAL as i32)));
        let (is_global, is_local) = (
            b.compare_int(Comparison::ULt, global, globals.into()),
            b.compare_int(Comparison::ULt, local, locals.into()),
        );
        let (local_row, no_row) = (b.add_i32(local, globals as i32), b.u32(globals + locals));
        let row = b.select(is_local, local_row, no_row);
        let row = b.select(is_global, global, row);
        let words = b.emit_many(Op::Gpu(GpuOp::Fetch(table)), &[row], &[Type::I32; 4]);
        Extent {
            is_local,
            start: b.binary_int(BinaryOp::And, words[0], !15),
            bytes: words[1],
            writable_bytes: words[2],
        }
    }

    /// A fact about whichever region a value of the source names.
    pub(super) fn query(&mut self, to: &mut Rewriter<'_>, old_region: Value, query: Query) -> Value {
        let (region, source, b) = (to.value(old_region), to.source, &mut to.b);
        if !is_dynamic(source, old_region) {
            return match plain_source(self.lowering, source.region_of(old_region)) {
                Some(known) => self.fact(b, known, query),
                None => b.i32(0),
            };
        }
        let sources = self.tracer.sources(self.lowering, old_region);
        let has_extent = query == Query::Bytes && sources.iter().any(|it| self.memories.pooled.contains(it));
        let mut answer = if has_extent { self.extent(b, region).bytes } else { b.i32(0) };
        for &candidate in sources.iter() {
            if let Source::Space(space) = candidate {
                let (number, fact) = (self.region_number(b, space), self.fact(b, candidate, query));
                let is_it = b.compare(Comparison::Eq, region, number);
                answer = b.select(is_it, fact, answer);
            }
        }
        answer
    }

    fn fact(&mut self, b: &mut Builder<'_>, source: Source, query: Query) -> Value {
        let bytes = match source {
            Source::Space(space) => match self.lowering.spaces[space].clone() {
                Space::Object(object) if query == Query::Element => {
                    return self.memories.word(b, Word::Region(Object::ElementOf(object.into())));
                }
                Space::Object(object) => return self.memories.word(b, Word::Query(object, query)),
                Space::InScratch(_, bytes) => bytes,
                _ => 0,
            },
            Source::Global(id) => self.lowering.module[id].ty.size(),
            Source::Local(id) => b.function()[id].bytes,
            Source::Parameter | Source::Stored => 0,
        };
        b.u32(if query == Query::Bytes { bytes } else { 0 })
    }
}
