//! A chain of kernels as one kernel of a hidden script, which gets a copy of each step's globals before it runs.

use super::graph::{Edge, Graph};
use crate::api::{Context, Script};
use crate::engine::job::Job;
use crate::memory::{Held, Storage};
use crate::program::Program;
use crate::schedule::Scheduler;
use crate::types::Result;
use rsc_ir::Routine;
use rsc_ir::fuse::{self, Feed, GlobalMap, Stage};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) const ROUTINE: Routine = Routine::Kernel(0);

pub(super) struct Fused {
    pub script: Script,
    /// What each of the kernel's inputs is.
    pub inputs: Vec<Edge>,
    /// For each step.
    globals: Vec<GlobalMap>,
    /// The inputs of which it may read other cells than its own.
    gathered: Vec<Edge>,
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
        let optimize = nodes.iter().all(|&node| graph.nodes[node].script.program().is_optimized());
        let program = Program::from_module(module, optimize);
        if let Some(reason) = context.scheduler().objection(&program, ROUTINE) {
            return Ok(Err(format!("one kernel would need the host: {reason}")));
        }
        let mut gathered = Vec::new();
        for node in nodes.iter().map(|&node| &graph.nodes[node]) {
            let own = &node.footprint().expect("only kernels are fused").own_inputs;
            gathered.extend(node.inputs().iter().zip(own).filter(|(_, own)| !**own).map(|(edge, _)| *edge));
        }
        let script = Script::new(context, &program)?;
        Ok(Ok(Self { script, inputs, globals, gathered, hazard_logged: AtomicBool::new(false) }))
    }

    pub fn name(&self) -> &str {
        self.script.program().name()
    }

    /// Copies the globals that a stage uses from its script. Says whether the kernel can use them.
    pub fn take_globals(&self, scheduler: &Scheduler, stage: usize, from: &Script) -> Result<bool> {
        let map = &self.globals[stage];
        for (original, copy) in map.iter() {
            let global = &from.program().module()[original];
            if !global.constant {
                scheduler.resources().fetch_global(&from.instance, original)?;
                let mut bytes = from.instance.peek(original, <[u8]>::to_vec);
                if !map.relocate(global, &mut bytes) {
                    return Ok(self.refuse("one of its pointers leads into a global"));
                }
                scheduler.heap.set_global(&self.script.instance, copy, &bytes)?;
            }
        }
        Ok(true)
    }

    /// Whether this launch means the same as its kernels one after another, given what the globals name now.
    pub fn is_safe(&self, job: &Job<'_>) -> Result<bool> {
        let Some(output) = job.output else { return Ok(true) };
        let overlaps = |storage: &Arc<Storage>| storage.shares_memory(output);
        // Each cell of an input that is the output itself is read before it is written.
        let mut hazard = (self.inputs.iter().zip(job.inputs))
            .any(|(edge, input)| overlaps(input) && (self.gathered.contains(edge) || !Arc::ptr_eq(input, output)));
        job.instance.for_each_region(&mut |handle| {
            hazard |= job.resources.heap.objects.get(handle).as_ref().and_then(Held::storage).is_some_and(overlaps);
        })?;
        Ok(!hazard || self.refuse("it may read any cell of the allocation that it writes"))
    }

    /// Says why this run is split, the first time; always false.
    pub fn refuse(&self, reason: &str) -> bool {
        if !self.hazard_logged.swap(true, Relaxed) {
            log::info!("group: `{}` runs split this time, because {reason}", self.name());
        }
        false
    }
}
