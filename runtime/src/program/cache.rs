//! An engine's code for each program. It outlives the program's instances, since making one is cheap and code is not.

use super::{Compiled, Program};
use crate::types::lock;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, Weak};

/// By the address of the program, which the weak reference keeps from being used again.
type Entries<T> = FxHashMap<usize, (Weak<Compiled>, Arc<T>)>;

pub(crate) struct ProgramCache<T>(Mutex<Entries<T>>);

impl<T> ProgramCache<T> {
    /// The entry for a program. It must not hold the program, or neither would be freed.
    pub fn get_or_make(&self, program: &Program, make: impl FnOnce() -> T) -> Arc<T> {
        let (mut entries, key) = (lock(&self.0), Arc::as_ptr(&program.0).addr());
        if let Some((_, entry)) = entries.get(&key) {
            return entry.clone();
        }
        entries.retain(|_, (program, _)| program.strong_count() > 0);
        entries.entry(key).or_insert((Arc::downgrade(&program.0), Arc::new(make()))).1.clone()
    }
}

impl<T> Default for ProgramCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
