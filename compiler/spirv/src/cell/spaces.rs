//! The memories that a shader has besides locals and globals, each known by a number.

use crate::abi::{Facts, Object};
use rsc_ir::{Builder, GpuOp, Op, Type, Value};
use std::ops::Index;

/// What a [`GpuOp::Region`] stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Object(Object),
    /// A reduction's working memory, which only generated code indexes.
    Scratch,
    /// This many bytes of the scratch memory, from this offset, which the script indexes.
    InScratch(u32, u32),
    Report,
    /// This many bytes that a workgroup shares. The number tells one such array from another.
    Workgroup(u32, u32),
}

/// The spaces of one routine, by [`GpuOp::Region`].
pub(crate) struct Spaces<'a> {
    list: Vec<Space>,
    /// See [`Facts::aliases`].
    aliases: Option<&'a [Vec<Object>]>,
    exchanged: Vec<u32>,
}

impl<'a> Spaces<'a> {
    pub(super) fn new(facts: &'a Facts) -> Self {
        Self { list: Vec::new(), aliases: facts.aliases.as_deref(), exchanged: Vec::new() }
    }

    /// The number of a space, which is added if it is new.
    pub(crate) fn number(&mut self, space: Space) -> u32 {
        intern(&mut self.list, space)
    }

    /// The number of an object's space, if it has one.
    pub(crate) fn find(&self, object: &Object) -> Option<u32> {
        (0..self.list.len() as u32).find(|&space| self.object(space) == Some(object))
    }

    /// The object that a space is, if it is one.
    pub(crate) fn object(&self, space: u32) -> Option<&Object> {
        match &self[space] {
            Space::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The most bytes that a space may have, if the script keeps counters in it.
    pub(crate) fn counter_bytes(&self, space: u32) -> Option<u32> {
        match self[space] {
            Space::Object(_) => Some(u32::MAX),
            Space::InScratch(_, bytes) => Some(bytes),
            Space::Scratch | Space::Report | Space::Workgroup(..) => None,
        }
    }

    /// Notes that threads pass data through an object across barriers.
    pub(crate) fn exchange(&mut self, space: u32) {
        self.exchanged.push(space);
    }

    /// Whether they do so through this space, or through one that may be the same memory.
    pub(crate) fn is_exchanged(&self, space: u32) -> bool {
        self.meets(space, &self.exchanged)
    }

    /// Whether a space is one of some others, or may be the same memory as one.
    pub(crate) fn meets(&self, space: u32, others: &[u32]) -> bool {
        others.iter().any(|&it| it == space || self.may_alias(it, space))
    }

    /// Whether two different spaces may be the same memory.
    pub(crate) fn may_alias(&self, a: u32, b: u32) -> bool {
        match (self.object(a), self.object(b), self.aliases) {
            _ if a == b => false,
            (None | Some(Object::UserData), ..) | (_, None | Some(Object::UserData), _) => false,
            (Some(a), Some(b), Some(sets)) => sets.iter().any(|set| set.contains(a) && set.contains(b)),
            (.., None) => true,
        }
    }
}

impl Index<u32> for Spaces<'_> {
    type Output = Space;

    fn index(&self, space: u32) -> &Space {
        &self.list[space as usize]
    }
}

/// The position of an item in a list, at whose end it is added if need be.
pub(crate) fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> u32 {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}

/// The region of a space.
pub(crate) fn region(b: &mut Builder<'_>, space: u32) -> Value {
    b.emit(Op::Gpu(GpuOp::Region(space)), &[], Type::I32)
}

/// The pointer to an offset in a space.
pub(crate) fn pointer(b: &mut Builder<'_>, space: u32, offset: Value) -> Value {
    let region = region(b, space);
    b.pointer(region, offset)
}

/// A shader's built-in input.
pub(crate) fn built_in(b: &mut Builder<'_>, op: GpuOp) -> Value {
    b.emit(Op::Gpu(op), &[], Type::I32)
}

/// Waits for the workgroup.
pub(crate) fn barrier(b: &mut Builder<'_>) {
    b.emit_many(Op::Gpu(GpuOp::Barrier), &[], &[]);
}
