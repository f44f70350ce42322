//! A plan, digested once so that each launch finds its objects by index, without searching or allocating.

use super::object_paths::ObjectPaths;
use crate::engine::job::Deferred;
use crate::memory::Access;
use crate::program::Program;
use rsc_driver::{Buffer, Pipeline};
use rsc_ir::{Function, Op, Routine, Service};
use rsc_spirv::Variant;
use rsc_spirv::abi::{Object, Plan, Resource, Slot};
use std::sync::Arc;

/// One variant of a kernel or a reduction.
pub(super) struct Shaders {
    pub spirv: Arc<[Vec<u32>]>,
    pub plan: Plan,
    pub paths: ObjectPaths,
    /// One for each of the plan's.
    pub stages: Vec<Stage>,
    /// Those of the stages, once asked for: a variant that only leads to a better one never needs them.
    pub pipelines: Option<Deferred<rsc_driver::Result<Vec<Pipeline>>>>,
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

/// What goes with an entry. The indices are into [`ObjectPaths`], for each word or binding that names an object.
#[derive(Default)]
pub(super) struct Stage {
    pub push_objects: Vec<usize>,
    pub uniform_objects: Vec<usize>,
    pub binding_objects: Vec<usize>,
    /// The last launch's [`Resource::Uniforms`], kept for its capacity.
    pub uniforms: Vec<u8>,
    /// The last launch's [`Resource::Tables`], and the buffer that holds them if they are large.
    pub tables: Vec<u8>,
    pub table_buffer: Option<Buffer>,
}

impl Shaders {
    pub fn new(program: &Program, routine: Routine, Variant { spirv, plan }: Variant) -> Self {
        let mut paths = ObjectPaths::default();
        let mut bound: Vec<(usize, Access)> = Vec::new();
        let mut stages = Vec::new();
        for entry in &plan.stages {
            let mut stage = Stage {
                push_objects: entry.push_words.iter().map(|word| paths.add_word(program, word)).collect(),
                uniform_objects: entry.uniform_words.iter().map(|word| paths.add_word(program, word)).collect(),
                binding_objects: vec![0; entry.bindings.len()],
                ..Stage::default()
            };
            for (binding, index) in entry.bindings.iter().zip(&mut stage.binding_objects) {
                let Resource::Object(object) = &binding.resource else { continue };
                *index = paths.add(program, object);
                let position = bound.iter().position(|(known, _)| known == index).unwrap_or_else(|| {
                    bound.push((*index, Access::Read));
                    bound.len() - 1
                });
                if binding.writes {
                    bound[position].1 = Access::Write;
                }
            }
            for &global in entry.uniform_globals.iter().chain(&entry.table_globals) {
                paths.add_global(program, global);
            }
            stages.push(stage);
        }
        for &(global, _) in &plan.shaping_words {
            paths.add_global(program, global);
        }
        let slots = plan.pointers.iter().chain(&plan.not_objects);
        let pointers = slots.map(|slot| paths.add(program, &Object::Held(slot.clone()))).collect();
        let cell_sizes = plan.cell_sizes.iter().map(|object| paths.add(program, object)).collect();
        Self {
            spirv,
            plan,
            paths,
            stages,
            pipelines: None,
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
    let mut functions = module.reachable_from(module.entries_of(routine)).into_iter();
    functions.any(|id| module[id].find(Function::BODY, &mut |inst| inst.op == Op::Service(Service::Debug)).is_some())
}
