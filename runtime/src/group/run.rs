//! Running a group: checking its arguments, lending its temporaries, and issuing its steps in order.

use super::fused::{self, Fused};
use super::graph::{Action, Edge, Graph, Node};
use super::segments::{Segment, segments};
use super::shapes::Allocations;
use super::temporaries::Spares;
use crate::api::{Context, RawAllocation, Script, Strategy, Value};
use crate::engine::job::{Arguments, Queue};
use crate::memory::{Held, Stamp, Storage};
use crate::schedule::Scheduler;
use crate::types::{CellRange, Error, Result, Shape, lock, require};
use rsc_ir::Routine;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::fmt;
use std::sync::{Arc, Mutex};

/// A graph of kernels and invokables, from a [`GroupBuilder`](crate::GroupBuilder). Clones name the same group.
///
/// A run sees its scripts' globals as they are then, and leaves them as its steps set them.
#[derive(Clone)]
pub struct Group(Arc<GroupPlan>);

struct GroupPlan {
    graph: Graph,
    /// Indices of nodes.
    order: Vec<usize>,
    segments: Vec<Segment>,
    /// For each temporary that only kernels' inputs name, the last node that reads it. After that it may be reused.
    last_readers: FxHashMap<Edge, usize>,
    /// The temporaries of the last run.
    spare: Mutex<Vec<Arc<Storage>>>,
    context: Context,
}

/// One run, while the context's order is held.
struct GroupRun<'a> {
    plan: &'a GroupPlan,
    scheduler: &'a Scheduler,
    /// By node.
    shapes: &'a [Option<Shape>],
    allocations: Allocations,
    spares: Spares,
    /// The values of forwarded globals, by the node that takes them and their position there.
    forwarded: FxHashMap<(usize, usize), Value>,
}

impl Group {
    pub(super) fn new(context: &Context, graph: Graph, forced: Option<Strategy>) -> Result<Self> {
        graph.validate()?;
        let order = graph.order()?;
        graph.require_shapes(&order)?;
        let segments = segments(context, &graph, &order, forced)?;
        for node in &graph.nodes {
            if let Action::Invoke { index, .. } = node.action {
                let program = node.script.program();
                context.scheduler().prepare_invokable(program, program.invokables()[index].function);
            }
        }
        let mut last_readers = FxHashMap::default();
        for &node in &order {
            last_readers.extend(graph.products(node).chain(graph.sources(node)).map(|edge| (edge, node)));
        }
        // A script may keep a handle for as long as it likes.
        let kept = |edge: &Edge| {
            graph.outputs.contains(edge) || graph.nodes.iter().any(|node| node.handles().any(|other| other == *edge))
        };
        last_readers.retain(|edge, _| graph.producer(*edge).is_some() && !kept(edge));
        Ok(Self(Arc::new(GroupPlan {
            graph,
            order,
            segments,
            last_readers,
            spare: Mutex::default(),
            context: context.clone(),
        })))
    }

    /// Issues every step, over these inputs and outputs in the order in which the builder declared them.
    ///
    /// If an element or a shape does not fit, no step runs.
    pub fn run(&self, inputs: &[&RawAllocation], outputs: &[&RawAllocation]) -> Result<()> {
        let plan = &*self.0;
        let (takes, gives) = (plan.graph.inputs, plan.graph.outputs.len());
        require!(inputs.len() == takes, "the group has {takes} inputs, but {} were given", inputs.len());
        require!(outputs.len() == gives, "the group has {gives} outputs, but {} were given", outputs.len());
        let mut allocations = FxHashMap::default();
        for (edge, allocation) in
            (0..takes).map(Edge::Input).chain(plan.graph.outputs.iter().copied()).zip(inputs.iter().chain(outputs))
        {
            plan.context.require_own(allocation.context(), format_args!("the {allocation} given to the group"))?;
            let ty = plan.graph.cell_type(edge);
            require!(
                allocation.element().fits(ty),
                "{} is {ty}, but {allocation} was given",
                plan.graph.describe(edge)
            );
            allocations.insert(edge, allocation.storage.clone());
        }
        let shapes = plan.graph.shapes(&plan.order, &allocations)?;
        plan.context.scheduler().in_order_pausing(&[&&plan.graph.nodes[..], &inputs, &outputs], |scheduler| {
            let spares = Spares::new(std::mem::take(&mut *lock(&plan.spare)));
            let forwarded = FxHashMap::default();
            let mut run = GroupRun { plan, scheduler, shapes: &shapes, allocations, spares, forwarded };
            plan.segments.iter().try_for_each(|it| run.segment(it))?;
            let own =
                |(edge, _): &(Edge, _)| plan.graph.producer(*edge).is_some() && !plan.graph.outputs.contains(edge);
            run.allocations.into_iter().filter(own).for_each(|(_, storage)| run.spares.put(storage));
            *lock(&plan.spare) = run.spares.for_next_run();
            Ok(())
        })
    }
}

impl GroupRun<'_> {
    fn segment(&mut self, segment: &Segment) -> Result<()> {
        let nodes = &self.plan.order[segment.steps.clone()];
        if let Some(fused) = &segment.fused
            && self.fused(fused, nodes)?
        {
            nodes.iter().for_each(|&node| self.release(node));
            return Ok(());
        }
        for &node in nodes {
            self.set_globals(node)?;
            self.step(node).inspect_err(|error| self.abandon(node, error))?;
            self.capture_globals(node)?;
            self.release(node);
        }
        Ok(())
    }

    /// If a compound step fails, its script may hold the state of half a run. Its next run then starts afresh.
    fn abandon(&self, node: usize, error: &Error) {
        if self.plan.graph.compound_of(node).is_some() {
            let (instance, stamp) = (&self.plan.graph.nodes[node].script.instance, Stamp::failed(error));
            let written = instance.program.global_ids().filter(|&global| instance.program.kernels_write(global));
            written.for_each(|global| instance.integrity[global.index()].stamp(&stamp));
        }
    }

    /// Launches a chain as one kernel, unless what it would read makes that unsafe.
    fn fused(&mut self, fused: &Fused, nodes: &[usize]) -> Result<bool> {
        let (graph, resources) = (&self.plan.graph, self.scheduler.resources());
        // If the chain runs split after all, each step must find the globals that it would have found.
        let (mut undo, mut usable) = (Vec::new(), true);
        for (stage, &index) in nodes.iter().enumerate() {
            let node = &graph.nodes[index];
            for global in node.set_globals() {
                resources.fetch_global(&node.script.instance, global)?;
                undo.push((&node.script, global, node.script.instance.peek(global, <[u8]>::to_vec)));
            }
            self.set_globals(index)?;
            usable &= fused.take_globals(self.scheduler, stage, &node.script)?;
            self.capture_globals(index)?;
        }
        let last = nodes[nodes.len() - 1];
        self.make_products(last)?;
        let inputs: SmallVec<[_; 8]> = fused.inputs.iter().map(|edge| &self.allocations[edge]).collect();
        let mut job = self.arguments(last, &inputs).job(resources, &fused.script.instance, fused::ROUTINE)?;
        job.overwrites = graph.nodes[last].overwrites() && job.output.is_some_and(|it| it.is_all_of_its_memory());
        // A row may be given as `4` for one step and as `4x1` for another, and `rsGetDimY` tells them apart.
        usable &= nodes.iter().all(|&node| self.shapes[node] == Some(job.shape)) || fused.refuse("its shapes differ");
        if usable && fused.is_safe(&job)? {
            return self.scheduler.launch(&job).map(|_| true);
        }
        for (script, global, bytes) in undo.iter().rev() {
            self.scheduler.heap.set_global(&script.instance, *global, bytes)?;
        }
        Ok(false)
    }

    fn step(&mut self, index: usize) -> Result<()> {
        self.make_products(index)?;
        let node = &self.plan.graph.nodes[index];
        match &node.action {
            Action::Kernel { index: kernel, inputs } => {
                let inputs: SmallVec<[_; 8]> = inputs.iter().map(|edge| &self.allocations[edge]).collect();
                let routine = Routine::Kernel(*kernel as u32);
                self.launch(node, routine, self.arguments(index, &inputs))
            }
            Action::Invoke { index, arguments, passed } => {
                let mut bytes = arguments.encode(&self.plan.context)?.into_owned();
                for &(offset, edge) in passed {
                    bytes[offset as usize..][..8].copy_from_slice(&self.pointer_to(edge)?);
                }
                let invokable = &node.script.program().invokables()[*index];
                self.scheduler.invoke(&node.script.instance, invokable.function, &invokable.name, &bytes)
            }
        }
    }

    /// If a source that is bound to the kernel turns out to be its output too, the kernel writes a copy, and so reads
    /// the source as it was.
    fn launch(&self, node: &Node, routine: Routine, arguments: Arguments<'_>) -> Result<()> {
        let run = |arguments: Arguments<'_>| {
            self.scheduler.launch(&arguments.job(self.scheduler.resources(), &node.script.instance, routine)?).map(drop)
        };
        let is_bound =
            |output: &&Arc<Storage>| node.handles().any(|edge| self.allocations[&edge].shares_memory(output));
        let Some(output) = arguments.output.filter(is_bound) else { return run(arguments) };
        let (copy, device) = (self.scheduler.heap.allocate(&output.ty)?, self.scheduler.heap.device());
        if !node.overwrites() {
            copy.copy_from([0; 3], output, CellRange::ALL, device)?;
        }
        run(Arguments { output: Some(&copy), ..arguments })?;
        output.copy_from([0; 3], &copy, CellRange::ALL, device)
    }

    fn arguments<'b>(&'b self, node: usize, inputs: &'b [&'b Arc<Storage>]) -> Arguments<'b> {
        let (output, range) = (self.allocations.get(&Edge::Output(node)), self.plan.graph.nodes[node].range);
        Arguments { inputs, output, user_data: None, size: self.shapes[node], range }
    }

    fn pointer_to(&self, edge: Edge) -> Result<[u8; 8]> {
        let handle = self.scheduler.heap.objects.publish(Held::Allocation(self.allocations[&edge].clone()))?;
        Ok((u64::from(handle) << 32).to_le_bytes())
    }

    fn set_globals(&self, index: usize) -> Result<()> {
        let node = &self.plan.graph.nodes[index];
        let store = |global, value: &Value| {
            self.scheduler.heap.set_global(&node.script.instance, global, &value.encode(&self.plan.context)?)
        };
        node.values.iter().try_for_each(|(global, value)| store(*global, value))?;
        for (position, forward) in node.forwarded.iter().enumerate() {
            store(forward.target, &self.forwarded[&(index, position)])?;
        }
        for &(global, edge) in &node.bound {
            self.scheduler.heap.set_global(&node.script.instance, global, &self.pointer_to(edge)?)?;
        }
        if let Some(compound) = self.plan.graph.compound_of(index).filter(|compound| compound.nodes.start == index) {
            node.script.instance.reset_incomplete()?;
            compound.guard.check_globals(self.scheduler, &node.script, self.allocations.get(&compound.output()))?;
        }
        Ok(())
    }

    /// Keeps the values of the globals that later steps take from this one.
    fn capture_globals(&mut self, index: usize) -> Result<()> {
        let nodes = &self.plan.graph.nodes;
        let script: &Script = &nodes[index].script;
        for (taker, node) in nodes.iter().enumerate() {
            for (position, forward) in node.forwarded.iter().enumerate().filter(|(_, forward)| forward.from == index) {
                self.forwarded.insert((taker, position), script.load(self.scheduler, forward.source)?);
            }
        }
        Ok(())
    }

    /// Finds memory for what a node makes, unless the caller gave it.
    fn make_products(&mut self, index: usize) -> Result<()> {
        let graph = &self.plan.graph;
        for edge in graph.products(index) {
            if self.allocations.contains_key(&edge) {
                continue;
            }
            let ty = graph.type_of(edge, &self.allocations, self.shapes)?;
            let spare = self.spares.take(&self.scheduler.heap, &ty)?;
            // Cells that a step leaves alone must be zeros, as they are in a new allocation and in a fused kernel.
            let storage = spare
                .filter(|_| graph.nodes[index].overwrites())
                .map_or_else(|| self.scheduler.heap.allocate(&ty), Ok)?;
            self.allocations.insert(edge, storage);
        }
        Ok(())
    }

    /// Frees the temporaries that this node was the last to read.
    fn release(&mut self, node: usize) {
        let graph = &self.plan.graph;
        for edge in graph.sources(node).chain(graph.products(node)) {
            if self.plan.last_readers.get(&edge) == Some(&node)
                && let Some(storage) = self.allocations.remove(&edge)
            {
                self.spares.put(storage);
            }
        }
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.order.iter().map(|&node| self.0.graph.nodes[node].name())).finish()
    }
}
