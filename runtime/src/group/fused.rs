//! A chain of kernels as one kernel of a hidden script, which gets a copy of each step's globals before it runs.

use super::graph::{Edge, Graph};
use crate::context::Core;
use crate::gpu::Recipes;
use crate::launch::Job;
use crate::{Context, Program, Result, Script};
use rsc_ir::GlobalId;
use rsc_ir::fuse::{self, Feed, GlobalMap, Stage};
use rsc_spirv::abi::{Object, Resource, Routine};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) const ROUTINE: Routine = Routine::Kernel(0);

const POINTS_AT_GLOBAL: &str = "one of its pointers leads into a global";

pub(super) struct Fused {
    pub script: Script,
    /// What each of the kernel's inputs is.
    pub inputs: Vec<Edge>,
    /// For each step.
    globals: Vec<GlobalMap>,
    recipes: Recipes,
    /// The allocations of which it may read any cell.
    gathered: Vec<usize>,
    /// The slots that its plan takes to name the start of an object, and those that it takes to name none.
    pointers: Vec<usize>,
    not_objects: Vec<usize>,
    hazard_logged: AtomicBool,
}

impl Fused {
    /// Links and compiles the nodes' kernels, or says why the device cannot run the result.
    pub fn new(context: &Context, graph: &Graph, nodes: &[usize]) -> Result<Result<Self, String>> {
        let mut inputs: Vec<Edge> = Vec::new();
        let mut feed = |&edge: &Edge| match nodes.iter().position(|&node| edge == Edge::Output(node)) {
            Some(stage) => Feed::Stage(stage),
            None => Feed::Input(inputs.iter().position(|&known| known == edge).unwrap_or_else(|| {
                inputs.push(edge);
                inputs.len() - 1
            })),
        };
        let stages: Vec<_> = (nodes.iter().map(|&node| &graph.nodes[node]))
            .map(|node| Stage {
                module: node.script.program().module(),
                kernel: node.kernel().expect("only kernels are fused").0,
                inputs: node.inputs().iter().map(&mut feed).collect(),
            })
            .collect();
        let (module, globals) = rsc_ir::with_deep_stack(|| fuse::fuse(&stages));
        let mut options = rsc_spirv::Options::default();
        options.optimize = nodes.iter().all(|&node| graph.nodes[node].script.program().0.spirv.options().optimize);
        let program = Program::from(rsc_spirv::Program::new(module, options));
        let plan = match &context.0.gpu {
            Some(gpu) => gpu.general_plan(&program, ROUTINE),
            None => program.0.spirv.plan(ROUTINE).cloned().map_err(Clone::clone),
        };
        let plan = match plan {
            Ok(plan) => plan,
            Err(fallback) => return Ok(Err(format!("one kernel would need the host: {}", fallback.reason))),
        };
        let mut recipes = Recipes::default();
        let [pointers, not_objects] = [&plan.pointers, &plan.not_objects].map(|slots| {
            slots.iter().map(|slot| recipes.add(&program, &Object::Held(slot.clone()))).collect::<Vec<_>>()
        });
        let mut gathered = pointers.clone();
        for binding in plan.stages.iter().flat_map(|entry| &entry.bindings).filter(|binding| !binding.cells_only) {
            if let Resource::Object(object @ (Object::Held(_) | Object::Input(_))) = &binding.resource {
                gathered.push(recipes.add(&program, object));
            }
        }
        let script = Script::new(context, &program)?;
        let hazard_logged = AtomicBool::new(false);
        Ok(Ok(Self { script, inputs, globals, recipes, gathered, pointers, not_objects, hazard_logged }))
    }

    pub fn name(&self) -> &str {
        self.script.program().name()
    }

    /// Copies the globals that a stage uses from its script, as they are now. Says whether the kernel can use them.
    pub fn take_globals(&self, core: &Core, stage: usize, from: &Script) -> Result<bool> {
        let map = &self.globals[stage];
        for (original, copy) in map.iter() {
            let global = &from.program().module()[original];
            if !global.constant {
                from.instance.fetch(core, original)?;
                let mut bytes = from.instance.peek(original, <[u8]>::to_vec);
                if !map.relocate(global, &mut bytes) {
                    return Ok(self.refuse(POINTS_AT_GLOBAL));
                }
                self.script.store(core, copy, &bytes)?;
            }
        }
        Ok(true)
    }

    /// Whether this launch means the same as its kernels one after another, given what the globals name now.
    pub fn is_safe(&self, job: &Job<'_>) -> Result<bool> {
        let found = self.recipes.find(job)?;
        // The plan tells what a kernel may reach only while its assumptions hold.
        if self.pointers.iter().any(|&index| found[index].offset != 0)
            || self.not_objects.iter().any(|&index| found[index].held.is_some())
        {
            return Ok(self.refuse("one of its pointers does not name what it usually does"));
        }
        let hazard = self.gathered.iter().map(|&index| &found[index]).find_map(|object| {
            if object.storage().zip(job.output).is_some_and(|(storage, output)| Arc::ptr_eq(storage, output)) {
                Some("it may read any cell of the allocation that it writes")
            } else {
                GlobalId::from_region(object.region).map(|_| POINTS_AT_GLOBAL)
            }
        });
        Ok(hazard.is_none_or(|reason| self.refuse(reason)))
    }

    /// Says why this run is split, the first time; always false.
    pub fn refuse(&self, reason: &str) -> bool {
        if !self.hazard_logged.swap(true, Relaxed) {
            log::info!("group: `{}` runs split this time, because {reason}", self.name());
        }
        false
    }
}
