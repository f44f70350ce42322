//! Finds the regions that a value may name, by following it back to where it came from.

use super::{Lowering, Space, intern};
use crate::abi::{Holder, Object, Pointee, Slot};
use rsc_ir::analysis::PointerUse;
use rsc_ir::interface::DataType;
use rsc_ir::{Def, Function, GlobalId, GpuOp, KnownRegion, LocalId, Op, Query, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;

/// How many pointers in a row are followed through memory.
const MAX_INDIRECTIONS: u32 = 4;

/// One region that a value may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Source {
    Local(LocalId),
    Global(GlobalId),
    Space(u32),
    /// A parameter of the function: a reduction's accumulator or result, which will be a local.
    Parameter,
    /// Whatever a cell of an allocation holds, which no launch can know.
    Stored,
}

pub(crate) type Sources = Rc<BTreeSet<Source>>;

/// A slot whose contents are known when the launch is issued, and are read from a constant offset.
#[derive(Clone, Copy)]
pub(crate) struct KnownSlot {
    /// `None` for null.
    pub names: Option<Source>,
    /// Whether the pointer's offset is zero.
    pub at_start: bool,
}

pub(crate) struct Tracer<'f> {
    function: &'f Function,
    /// What flows into each result of a construct and each parameter of a loop.
    incoming: Option<FxHashMap<Value, Vec<Value>>>,
    traced: FxHashMap<Value, Sources>,
    anything: Option<Sources>,
    /// By holder and offset.
    pub slots: FxHashMap<(Source, u32), KnownSlot>,
}

impl<'f> Tracer<'f> {
    pub(crate) fn new(function: &'f Function) -> Self {
        Self { function, incoming: None, traced: FxHashMap::default(), anything: None, slots: FxHashMap::default() }
    }

    /// The regions, null aside, that a value may name.
    pub(crate) fn sources(&mut self, lowering: &mut Lowering<'_>, value: Value) -> Sources {
        self.trace(lowering, value, 0)
    }

    /// Whether some value was lost track of, in memory or in arithmetic, and taken to name any region that escapes.
    pub(crate) fn has_guessed(&self) -> bool {
        self.anything.is_some()
    }

    fn trace(&mut self, lowering: &mut Lowering<'_>, value: Value, indirections: u32) -> Sources {
        if let Some(known) = self.traced.get(&value) {
            return known.clone();
        }
        if indirections > MAX_INDIRECTIONS {
            return self.anything(lowering);
        }
        let function = self.function;
        let (mut found, mut seen, mut pending) = (BTreeSet::new(), FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            match (function.def(value), function.op_of(value)) {
                (Def::Constant(_), _) | (_, Some((Op::Local(_) | Op::Global(_) | Op::Gpu(GpuOp::Region(_)), _))) => {
                    found.extend(plain_source(lowering, function.region_of(value)));
                }
                (Def::Parameter(Function::BODY, _), _) => _ = found.insert(Source::Parameter),
                (_, Some((Op::Select, args))) => pending.extend(&args[1..]),
                (_, Some((Op::Load, &[holder, offset]))) => {
                    // Where a global's type shows no pointer, only a constant offset says where to look for one.
                    if let Some(Source::Global(id)) = plain_source(lowering, function.region_of(holder))
                        && (function.constant(offset).is_none() || lowering.written_globals[id.index()])
                        && !lowering.module[id].ty.holds_pointers()
                    {
                        found.insert(Source::Stored);
                    }
                    for &holder in self.trace(lowering, holder, indirections + 1).iter() {
                        self.contents(lowering, holder, function.constant_bits(offset), &mut found);
                    }
                }
                (_, Some((Op::Query(Query::Element), &[of]))) => {
                    for source in self.trace(lowering, of, indirections + 1).iter() {
                        let Source::Space(space) = *source else { continue };
                        let element = lowering.spaces.object(space).map(|it| Object::ElementOf(it.clone().into()));
                        found.extend(element.map(|it| Source::Space(lowering.spaces.number(Space::Object(it)))));
                    }
                }
                (_, Some((op, _))) if !op.is_construct() => {
                    found.extend(self.anything(lowering).iter());
                    found.extend(self.comes_from_stored_long(value).then_some(Source::Stored));
                }
                _ => pending.extend(self.incoming().get(&value).into_iter().flatten()),
            }
        }
        self.traced.entry(value).or_insert(found.into()).clone()
    }

    /// Whether a value is computed from a `long` that outlives the cell, and so may be a pointer kept as a number.
    fn comes_from_stored_long(&mut self, value: Value) -> bool {
        let function = self.function;
        let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop() {
            match function.op_of(value) {
                _ if !seen.insert(value) => {}
                Some((Op::Load, &[region, _])) => {
                    if function.ty(value).bytes() >= 8 && !matches!(function.region_of(region), KnownRegion::Local(_)) {
                        return true;
                    }
                }
                Some((op, args)) if !op.is_construct() => pending.extend(args),
                _ => pending.extend(self.incoming().get(&value).into_iter().flatten()),
            }
        }
        false
    }

    fn incoming(&mut self) -> &FxHashMap<Value, Vec<Value>> {
        self.incoming.get_or_insert_with(|| {
            let mut incoming: FxHashMap<_, Vec<_>> = FxHashMap::default();
            self.function.for_each_flow(&mut |receiver, value| incoming.entry(receiver).or_default().push(value));
            incoming
        })
    }

    /// Adds what the region word at an offset of `holder` may name.
    fn contents(&mut self, lowering: &mut Lowering<'_>, holder: Source, at: Option<u64>, found: &mut BTreeSet<Source>) {
        let offset = at.and_then(|at| (at as u32).checked_sub(4));
        let place = match holder {
            Source::Global(id) if !lowering.written_globals[id.index()] => Holder::Global(id),
            Source::Space(space) => match lowering.spaces.object(space) {
                Some(object) if offset.is_some() && !lowering.written_spaces.contains(&space) => {
                    Holder::Object(object.clone().into())
                }
                _ => return found.extend([Source::Stored]),
            },
            Source::Stored => return found.extend([Source::Stored]),
            _ => return found.extend(self.anything(lowering).iter()),
        };
        match (offset, holder) {
            (Some(offset), _) => {
                let known = lowering.assume_object(Slot { holder: place, offset });
                self.slots.insert((holder, offset), known);
                found.extend(known.names);
            }
            (None, Source::Global(id)) => self.add_contents_of(lowering, id, found),
            (None, _) => {}
        }
    }

    /// Adds what any slot of a global may name when the launch is issued.
    fn add_contents_of(&self, lowering: &mut Lowering<'_>, id: GlobalId, found: &mut BTreeSet<Source>) {
        let global = &lowering.module[id];
        let mut may_name_globals = false;
        global.ty.for_each_pointer(0, &mut |offset, ty| {
            let slot = Slot { holder: Holder::Global(id), offset };
            let is_pointer = matches!(ty, DataType::Pointer(_));
            may_name_globals |= is_pointer;
            if global.constant {
                return;
            }
            if is_pointer && !global.exported && lowering.pointee(&slot).is_none() {
                intern(&mut lowering.plan.not_objects, slot);
            } else {
                found.extend(lowering.assume_object(slot).names);
            }
        });
        if may_name_globals {
            found.extend(escaping_globals(lowering));
        }
    }

    /// Every region that the function could have got hold of.
    fn anything(&mut self, lowering: &mut Lowering<'_>) -> Sources {
        if let Some(known) = &self.anything {
            return known.clone();
        }
        let function = self.function;
        let mut holders: BTreeSet<_> = escaping_globals(lowering).collect();
        let mut found = holders.clone();
        let mut escapes = |lowering: &Lowering<'_>, value: Value| {
            if let region @ (KnownRegion::Local(_) | KnownRegion::Bound(_)) = function.region_of(value) {
                found.extend(plain_source(lowering, region));
            }
        };
        function.walk_blocks(Function::BODY, &mut |block| {
            for inst in function.insts(block) {
                for (position, &arg) in inst.args.iter().enumerate() {
                    match inst.op.accesses().iter().find(|&&(region, _)| region == position) {
                        Some((_, false)) => holders.extend(plain_source(lowering, function.region_of(arg))),
                        Some(_) => {}
                        None => escapes(lowering, arg),
                    }
                }
            }
            function[block].exit.args.iter().for_each(|&arg| escapes(lowering, arg));
        });
        // A handle may have been copied out of a global's bytes, one by one.
        let module = lowering.module;
        let is_bytes = |ty: &DataType| ty.size() >= 8 && !ty.holds_pointers();
        if holders
            .iter()
            .any(|it| matches!(*it, Source::Global(id) if !module[id].constant && is_bytes(&module[id].ty)))
            && PointerUse::within(module, module.entries_of(lowering.routine)).takes_pointers_from_bytes
        {
            found.insert(Source::Stored);
        }
        for holder in holders {
            match holder {
                Source::Global(id) => self.add_contents_of(lowering, id, &mut found),
                Source::Space(space) if lowering.holds_pointers(space) => _ = found.insert(Source::Stored),
                _ => {}
            }
        }
        self.anything.insert(found.into()).clone()
    }
}

fn escaping_globals<'a>(lowering: &Lowering<'a>) -> impl Iterator<Item = Source> + use<'a> {
    let escapes = lowering.script.prepared.escaping_globals();
    (0..escapes.len()).filter(|&index| escapes[index]).map(|index| Source::Global(GlobalId(index as u32)))
}

/// The source that a known region is, if it exists.
pub(crate) fn plain_source(lowering: &Lowering<'_>, region: KnownRegion) -> Option<Source> {
    match region {
        KnownRegion::Local(local) => Some(Source::Local(local)),
        KnownRegion::Global(global) if global.index() < lowering.module.globals.len() => Some(Source::Global(global)),
        KnownRegion::Bound(space) => Some(Source::Space(space)),
        _ => None,
    }
}

/// Whether which region a value names is decided while the shader runs.
pub(crate) fn is_dynamic(function: &Function, region: Value) -> bool {
    function.region_of(region) == KnownRegion::Unknown
        && !matches!(function.def(region), Def::Constant(_) | Def::Parameter(Function::BODY, _))
}

impl Lowering<'_> {
    /// Whether the script declares an object's contents to have pointers or handles in them.
    fn holds_pointers(&self, space: u32) -> bool {
        let mut holds = self.pointer_operands.contains(&space);
        if let Some(&Object::Held(Slot { holder: Holder::Global(id), offset })) = self.spaces.object(space) {
            self.module[id].ty.for_each_pointer(0, &mut |at, ty| {
                holds |= at == offset && matches!(ty, DataType::Pointer(target) if target.holds_pointers());
            });
        }
        holds
    }

    fn pointee(&self, slot: &Slot) -> Option<Pointee> {
        self.facts().pointers.iter().find(|(known, _)| known == slot).map(|&(_, pointee)| pointee)
    }

    /// What a slot names: the start of an object, unless the launch has said otherwise.
    fn assume_object(&mut self, slot: Slot) -> KnownSlot {
        let pointee = self.pointee(&slot);
        let names = match pointee {
            Some(Pointee::Null) => None,
            Some(Pointee::Global(global)) => plain_source(self, KnownRegion::Global(global)),
            Some(Pointee::Inside) | None => {
                Some(Source::Space(self.spaces.number(Space::Object(Object::Held(slot.clone())))))
            }
        };
        if pointee.is_none() {
            intern(&mut self.plan.pointers, slot);
        }
        KnownSlot { names, at_start: pointee.is_none() }
    }
}
