//! The memory that a call may touch. Two calls whose reaches lie apart do the same in either order.

use super::instance::Instance;
use super::objects::{Held, Objects};
use super::storage::Storage;
use smallvec::SmallVec;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Reach {
    /// The addresses of instances, and of allocations that are no views.
    owners: SmallVec<[usize; 8]>,
    is_unbounded: bool,
}

/// What a call is given, from which it may follow handles.
pub(crate) trait Root {
    fn extend(&self, reach: &mut Reach, objects: &Objects);
}

/// Stands for all that a context has.
pub(crate) struct Everything;

impl Reach {
    pub fn of(roots: &[&dyn Root], objects: &Objects) -> Self {
        let mut reach = Self { is_unbounded: objects.searches_bytes(), ..Self::default() };
        roots.iter().for_each(|root| root.extend(&mut reach, objects));
        reach
    }

    pub fn meets(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| a.is_unbounded && *b != Self::default();
        covers(self, other) || covers(other, self) || self.owners.iter().any(|owner| other.owners.contains(owner))
    }

    /// Says whether it is new.
    fn add<T>(&mut self, owner: &T) -> bool {
        let address = std::ptr::from_ref(owner).addr();
        // Past this, the search would slow every call.
        self.is_unbounded |= self.owners.len() == 64;
        let is_new = !self.is_unbounded && !self.owners.contains(&address);
        self.owners.extend(is_new.then_some(address));
        is_new
    }
}

impl Root for Everything {
    fn extend(&self, reach: &mut Reach, _: &Objects) {
        reach.is_unbounded = true;
    }
}

impl<T: Root + ?Sized> Root for &T {
    fn extend(&self, reach: &mut Reach, objects: &Objects) {
        (**self).extend(reach, objects);
    }
}

impl<T: Root> Root for [T] {
    fn extend(&self, reach: &mut Reach, objects: &Objects) {
        self.iter().for_each(|root| root.extend(reach, objects));
    }
}

/// Handles that may be the device's to change, in cells or in globals that kernels write, are not worth waiting for.
impl Root for Storage {
    fn extend(&self, reach: &mut Reach, _: &Objects) {
        reach.is_unbounded |= self.ty.element().data_type().holds_pointers();
        reach.add(self.whole());
    }
}

impl Root for Instance {
    fn extend(&self, reach: &mut Reach, objects: &Objects) {
        reach.is_unbounded |= self.program.kernels_write_pointers();
        if reach.add(self) {
            let traced = self.for_each_region(&mut |handle| match objects.get(handle) {
                Some(Held::Allocation(storage)) => storage.extend(reach, objects),
                Some(Held::Script(instance)) => instance.extend(reach, objects),
                _ => {}
            });
            reach.is_unbounded |= traced.is_err();
        }
    }
}
