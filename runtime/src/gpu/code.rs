//! A plan, digested once so that each launch finds its objects by index, without searching or allocating.

use crate::host::Access;
use crate::instance::word_at;
use crate::launch::Job;
use crate::objects::Held;
use crate::storage::Storage;
use crate::{Program, Result};
use rsc_driver::{Buffer, Pipeline};
use rsc_ir::{Function, GlobalId, Op, Query, Service, region};
use rsc_spirv::Variant;
use rsc_spirv::abi::{Holder, Object, Plan, Resource, Routine, Slot, Word};
use smallvec::SmallVec;
use std::sync::Arc;

/// One variant of a kernel or a reduction.
pub(super) struct Code {
    pub spirv: Arc<[u32]>,
    pub plan: Plan,
    pub recipes: Recipes,
    /// One for each of the plan's.
    pub stages: Vec<Stage>,
    /// The objects that have a binding, each once, and whether any entry writes them.
    pub bound: Vec<(usize, Access)>,
    /// The object of each of [`Plan::pointers`], and then of each of [`Plan::not_objects`].
    pub pointers: Vec<usize>,
    /// Each of [`Plan::cell_sizes`].
    pub cell_sizes: Vec<usize>,
    /// Whether it may call `rsDebug`.
    pub prints: bool,
    /// Whether its pipelines have been dispatched for a timed launch.
    pub warm: bool,
}

/// What goes with an entry. The indices are into [`Recipes`], for each word or binding that names an object.
#[derive(Default)]
pub(super) struct Stage {
    pub push_objects: Vec<usize>,
    pub uniform_objects: Vec<usize>,
    pub binding_objects: Vec<usize>,
    /// Made on first use: a variant that only leads to a better one never needs it.
    pub pipeline: Option<Pipeline>,
    /// The last launch's [`Resource::Uniforms`], kept for its capacity.
    pub uniforms: Vec<u8>,
    /// The last launch's [`Resource::Tables`], and the buffer that holds them if they are large.
    pub tables: Vec<u8>,
    pub table_buffer: Option<Buffer>,
}

/// How to find the objects that a plan names. Each comes after the one that it is found through.
#[derive(Default)]
pub(crate) struct Recipes {
    objects: Vec<(Object, usize)>,
    /// The globals that the launch reads on the host, and that a kernel may have written on the device.
    shared_globals: Vec<GlobalId>,
}

/// An object as one launch finds it.
#[derive(Default)]
pub(crate) struct Found {
    /// What the pointer to it says, whether or not that exists.
    pub region: u32,
    pub offset: u32,
    pub held: Option<Held>,
}

pub(crate) type FoundObjects = SmallVec<[Found; 8]>;

impl Found {
    pub fn storage(&self) -> Option<&Arc<Storage>> {
        self.held.as_ref()?.storage()
    }
}

impl Code {
    pub fn new(program: &Program, routine: Routine, Variant { spirv, plan }: Variant) -> Self {
        let mut recipes = Recipes::default();
        let mut bound: Vec<(usize, Access)> = Vec::new();
        let mut stages = Vec::new();
        for entry in &plan.stages {
            let mut stage = Stage {
                push_objects: entry.push_words.iter().map(|word| recipes.add_word(program, word)).collect(),
                uniform_objects: entry.uniform_words.iter().map(|word| recipes.add_word(program, word)).collect(),
                binding_objects: vec![0; entry.bindings.len()],
                ..Stage::default()
            };
            for (binding, index) in entry.bindings.iter().zip(&mut stage.binding_objects) {
                let Resource::Object(object) = &binding.resource else { continue };
                *index = recipes.add(program, object);
                let position = bound.iter().position(|(known, _)| known == index).unwrap_or_else(|| {
                    bound.push((*index, Access::Read));
                    bound.len() - 1
                });
                if binding.writes {
                    bound[position].1 = Access::Write;
                }
            }
            for &global in entry.uniform_globals.iter().chain(&entry.table_globals) {
                recipes.add_global(program, global);
            }
            stages.push(stage);
        }
        for &(global, _) in &plan.shaping_words {
            recipes.add_global(program, global);
        }
        let slots = plan.pointers.iter().chain(&plan.not_objects);
        let pointers = slots.map(|slot| recipes.add(program, &Object::Held(slot.clone()))).collect();
        let cell_sizes = plan.cell_sizes.iter().map(|object| recipes.add(program, object)).collect();
        Self {
            spirv,
            plan,
            recipes,
            stages,
            bound,
            pointers,
            cell_sizes,
            prints: prints(program, routine),
            warm: false,
        }
    }

    /// The slot at a position of [`pointers`](Self::pointers).
    pub fn slot(&self, position: usize) -> &Slot {
        self.plan.pointers.get(position).unwrap_or_else(|| &self.plan.not_objects[position - self.plan.pointers.len()])
    }
}

fn prints(program: &Program, routine: Routine) -> bool {
    let module = program.module();
    let roots = match routine {
        Routine::Kernel(index) => vec![module.kernels[index as usize].function],
        Routine::Reduction(index) => {
            let reduction = &module.reductions[index as usize];
            vec![reduction.initializer, reduction.accumulate, reduction.combine, reduction.outconverter]
        }
    };
    let mut functions = module.reachable_from(roots).into_iter();
    functions.any(|id| module[id].find(Function::BODY, &mut |inst| inst.op == Op::Service(Service::Debug)).is_some())
}

impl Recipes {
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

    fn add_word(&mut self, program: &Program, word: &Word) -> usize {
        match word {
            Word::Region(object) | Word::Query(object, _) | Word::Base(object) => self.add(program, object),
            &Word::Global(global, _) => self.add_global(program, global),
            _ => 0,
        }
    }

    /// Notes a global that is read on the host. It names no object, so its index means nothing.
    fn add_global(&mut self, program: &Program, global: GlobalId) -> usize {
        if program.0.shared[global.index()] && !self.shared_globals.contains(&global) {
            self.shared_globals.push(global);
        }
        0
    }

    pub fn object(&self, index: usize) -> &Object {
        &self.objects[index].0
    }

    /// Finds every object, and brings the globals that the launch reads to the host.
    pub fn find(&self, job: &Job<'_>) -> Result<FoundObjects> {
        let Job { core, instance, .. } = *job;
        for &global in &self.shared_globals {
            instance.fetch(core, global)?;
        }
        let argument = |storage: &Arc<Storage>| Found {
            region: job.handle(storage),
            offset: 0,
            held: Some(Held::Allocation(storage.clone())),
        };
        let named = |[offset, region]: [u32; 2]| Found { region, offset, held: core.objects.get(region) };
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
                    named([0, allocation.map_or(region::NULL, |held| core.objects.query(held, Query::Element))])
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
