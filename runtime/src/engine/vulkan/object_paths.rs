//! Finding, for one launch, the objects that a plan names.

use crate::engine::job::Job;
use crate::memory::{Held, Storage, word_at};
use crate::program::Program;
use crate::types::Result;
use rsc_ir::{GlobalId, Query, region};
use rsc_spirv::abi::{Holder, Object, Word};
use smallvec::SmallVec;
use std::sync::Arc;

/// How to find the objects that a plan names. Each comes after the one that it is found through.
#[derive(Default)]
pub(super) struct ObjectPaths {
    objects: Vec<(Object, usize)>,
    /// The globals that the launch reads on the host, and that a kernel may have written on the device.
    shared_globals: Vec<GlobalId>,
}

/// An object as one launch finds it.
#[derive(Default)]
pub(super) struct Found {
    /// What the pointer to it says, whether or not that exists.
    pub region: u32,
    pub offset: u32,
    pub held: Option<Held>,
}

pub(super) type FoundObjects = SmallVec<[Found; 8]>;

impl Found {
    pub fn storage(&self) -> Option<&Arc<Storage>> {
        self.held.as_ref()?.storage()
    }
}

impl ObjectPaths {
    /// The index of an object, which is added if it is new.
    pub fn add(&mut self, program: &Program, object: &Object) -> usize {
        if let Some(index) = self.objects.iter().position(|(known, _)| known == object) {
            return index;
        }
        let through = match object {
            Object::ElementOf(inner) => self.add(program, inner),
            Object::Held(slot) => match &slot.holder {
                Holder::Object(inner) => self.add(program, inner),
                &Holder::Global(global) => self.add_global(program, global),
            },
            Object::Input(_) | Object::Output | Object::UserData => 0,
        };
        self.objects.push((object.clone(), through));
        self.objects.len() - 1
    }

    pub fn add_word(&mut self, program: &Program, word: &Word) -> usize {
        match word {
            Word::Region(object) | Word::Query(object, _) | Word::Base(object) => self.add(program, object),
            &Word::Global(global, _) => self.add_global(program, global),
            _ => 0,
        }
    }

    /// Notes a global that is read on the host. It names no object, so its index means nothing.
    pub fn add_global(&mut self, program: &Program, global: GlobalId) -> usize {
        if program.kernels_write(global) && !self.shared_globals.contains(&global) {
            self.shared_globals.push(global);
        }
        0
    }

    pub fn object(&self, index: usize) -> &Object {
        &self.objects[index].0
    }

    /// Finds every object, and brings the globals that the launch reads to the host.
    pub fn find(&self, job: &Job<'_>) -> Result<FoundObjects> {
        let Job { resources, instance, .. } = *job;
        self.shared_globals.iter().try_for_each(|&global| resources.fetch_global(instance, global))?;
        let argument = |storage: &Arc<Storage>| Found {
            region: job.handle(storage),
            offset: 0,
            held: Some(Held::Allocation(storage.clone())),
        };
        let named = |[offset, region]: [u32; 2]| Found { region, offset, held: resources.heap.objects.get(region) };
        let mut found = FoundObjects::new();
        for (object, through) in &self.objects {
            found.push(match object {
                &Object::Input(index) => argument(job.inputs[index as usize]),
                Object::Output => job.output.map(argument).unwrap_or_default(),
                Object::UserData => {
                    Found { region: job.user_data.map_or(region::NULL, |_| job.user_data_handle()), ..Found::default() }
                }
                Object::ElementOf(_) => {
                    let allocation = found[*through].held.as_ref();
                    named([
                        0,
                        allocation.map_or(region::NULL, |held| resources.heap.objects.query(held, Query::Element)),
                    ])
                }
                Object::Held(slot) => {
                    let halves = [slot.offset, slot.offset.saturating_add(4)];
                    named(match &slot.holder {
                        &Holder::Global(global) => halves.map(|at| instance.word(global, at)),
                        Holder::Object(holder) if **holder == Object::UserData => {
                            halves.map(|at| word_at(job.user_data.unwrap_or_default(), at))
                        }
                        Holder::Object(_) => match found[*through].storage() {
                            Some(storage) => storage.pointer_at(slot.offset)?,
                            None => [0; 2],
                        },
                    })
                }
            });
        }
        Ok(found)
    }
}
