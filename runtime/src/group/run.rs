//! Running a group: checking its arguments, lending its temporaries, and issuing its steps in order.

use super::Strategy;
use super::fused::{self, Fused};
use super::graph::{Action, Edge, Graph};
use super::schedule::{Segment, schedule};
use crate::context::Core;
use crate::error::{invalid, require};
use crate::launch::Arguments;
use crate::objects::Held;
use crate::storage::Storage;
use crate::{AllocationType, CellRange, Context, Element, RawAllocation, Result, Script, Shape, Value, host_run, lock};
use rsc_ir::fuse;
use rsc_spirv::abi::Routine;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::fmt;
use std::sync::{Arc, Mutex};

/// A graph of kernels and invokables, from a [`GroupBuilder`](crate::GroupBuilder). Clones name the same group.
///
/// A run sees its scripts' globals as they are then, and leaves them as its steps set them.
#[derive(Clone)]
pub struct Group(Arc<Plan>);

struct Plan {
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

/// One run, within the context's turn.
struct Run<'a> {
    plan: &'a Plan,
    core: &'a Core,
    /// By node.
    shapes: &'a [Option<Shape>],
    allocations: FxHashMap<Edge, Arc<Storage>>,
    /// Left by the last run, and by this one.
    old: Vec<Arc<Storage>>,
    free: Vec<Arc<Storage>>,
    /// The values of forwarded globals, by the node that takes them and their position there.
    forwarded: FxHashMap<(usize, usize), Value>,
}

impl Group {
    pub(super) fn new(context: &Context, graph: Graph, forced: Option<Strategy>) -> Result<Self> {
        graph.validate()?;
        let order = graph.order()?;
        let segments = schedule(context, &graph, &order, forced)?;
        let mut last_readers = FxHashMap::default();
        for &node in &order {
            last_readers.extend(graph.products(node).chain(graph.sources(node)).map(|edge| (edge, node)));
        }
        // A script may keep a handle for as long as it likes.
        let kept = |edge: &Edge| {
            graph.outputs.contains(edge) || graph.nodes.iter().any(|node| node.handles().any(|other| other == *edge))
        };
        last_readers.retain(|edge, _| graph.producer(*edge).is_some() && !kept(edge));
        Ok(Self(Arc::new(Plan {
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
        let shapes = plan.shapes(&allocations)?;
        plan.context.turn(|core| {
            let old = std::mem::take(&mut *lock(&plan.spare));
            let mut run = Run {
                plan,
                core,
                shapes: &shapes,
                allocations,
                old,
                free: Vec::new(),
                forwarded: FxHashMap::default(),
            };
            plan.segments.iter().try_for_each(|segment| run.segment(segment))?;
            let own =
                |(edge, _): &(Edge, _)| plan.graph.producer(*edge).is_some() && !plan.graph.outputs.contains(edge);
            run.free.extend(run.allocations.into_iter().filter(own).map(|(_, storage)| storage));
            *lock(&plan.spare) = run.free;
            Ok(())
        })
    }
}

impl Plan {
    /// Each node's shape, if it has one; fails unless the caller's allocations fit the kernels that take them.
    fn shapes(&self, given: &FxHashMap<Edge, Arc<Storage>>) -> Result<Vec<Option<Shape>>> {
        let graph = &self.graph;
        let mut shapes: Vec<Option<Shape>> = vec![None; graph.nodes.len()];
        for &index in &self.order {
            let node = &graph.nodes[index];
            let name = node.name();
            let shape_of = |edge: Edge| {
                given.get(&edge).map(|storage| storage.ty.shape()).or_else(|| shapes[graph.producer(edge)?])
            };
            let inputs = node.inputs().iter().copied().filter_map(shape_of);
            let mut stated = inputs.chain(node.size).chain(graph.products(index).filter_map(shape_of));
            let shape =
                stated.next().or_else(|| graph.sources(index).find_map(shape_of)).or(node.range.implied_shape());
            if let (Some((kernel, _)), Some(shape)) = (node.kernel(), shape) {
                if let Some(other) = stated.find(|other| other.extents() != shape.extents()) {
                    return Err(invalid!(
                        "a launch of `{name}` has one shape, but both {shape} and {other} were given"
                    ));
                }
                let cells = shape.validate().and_then(|()| node.range.clip(shape));
                cells.map_err(|error| invalid!("cannot launch `{name}`: {error}"))?;
                for (edge, input) in node.inputs().iter().zip(&kernel.inputs) {
                    if let Some(given) = given.get(edge).map(|storage| &storage.ty) {
                        let fits = given.element().fits(&input.ty);
                        require!(fits, "the input `{}` of `{name}` is {}, but {given} was given", input.name, input.ty);
                    }
                }
            }
            drop(stated);
            shapes[index] = shape;
        }
        Ok(shapes)
    }
}

impl Run<'_> {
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
            self.step(node)?;
            self.capture_globals(node)?;
            self.release(node);
        }
        Ok(())
    }

    /// Launches a chain as one kernel, unless what it would read makes that unsafe.
    fn fused(&mut self, fused: &Fused, nodes: &[usize]) -> Result<bool> {
        let graph = &self.plan.graph;
        // If the chain runs split after all, each step must find the globals that it would have found.
        let (mut before, mut usable) = (Vec::new(), true);
        for (stage, &index) in nodes.iter().enumerate() {
            let node = &graph.nodes[index];
            for global in node.set_globals() {
                node.script.instance.fetch(self.core, global)?;
                before.push((&node.script, global, node.script.instance.peek(global, <[u8]>::to_vec)));
            }
            self.set_globals(index)?;
            usable &= fused.take_globals(self.core, stage, &node.script)?;
            self.capture_globals(index)?;
        }
        let last = nodes[nodes.len() - 1];
        self.make_products(last)?;
        let inputs: SmallVec<[_; 8]> = fused.inputs.iter().map(|edge| &self.allocations[edge]).collect();
        let job = self.arguments(last, &inputs).job(self.core, &fused.script.instance, fused::ROUTINE)?;
        if usable && fused.is_safe(&job)? {
            return job.run().map(|_| true);
        }
        before.iter().rev().try_for_each(|(script, global, bytes)| script.store(self.core, *global, bytes))?;
        Ok(false)
    }

    fn step(&mut self, index: usize) -> Result<()> {
        self.make_products(index)?;
        let node = &self.plan.graph.nodes[index];
        match &node.action {
            Action::Kernel { index: kernel, inputs } => {
                let inputs: SmallVec<[_; 8]> = inputs.iter().map(|edge| &self.allocations[edge]).collect();
                let routine = Routine::Kernel(*kernel as u32);
                self.arguments(index, &inputs).job(self.core, &node.script.instance, routine)?.run().map(drop)
            }
            Action::Invoke { index, arguments, passed } => {
                let mut bytes = arguments.encode(&self.plan.context)?.into_owned();
                for &(offset, edge) in passed {
                    bytes[offset as usize..][..8].copy_from_slice(&self.pointer_to(edge)?);
                }
                let invokable = &node.script.program().invokables()[*index];
                host_run::invoke(self.core, &node.script.instance, invokable.function, &invokable.name, &bytes)
            }
        }
    }

    fn arguments<'a>(&'a self, node: usize, inputs: &'a [&'a Arc<Storage>]) -> Arguments<'a> {
        let (output, range) = (self.allocations.get(&Edge::Output(node)), self.plan.graph.nodes[node].range);
        Arguments { inputs, output, user_data: None, size: self.shapes[node], range }
    }

    fn pointer_to(&self, edge: Edge) -> Result<[u8; 8]> {
        let handle = self.core.objects.publish(Held::Allocation(self.allocations[&edge].clone()))?;
        Ok((u64::from(handle) << 32).to_le_bytes())
    }

    fn set_globals(&self, index: usize) -> Result<()> {
        let node = &self.plan.graph.nodes[index];
        let store = |global, value: &Value| node.script.store(self.core, global, &value.encode(&self.plan.context)?);
        node.values.iter().try_for_each(|(global, value)| store(*global, value))?;
        for (position, forward) in node.forwarded.iter().enumerate() {
            store(forward.target, &self.forwarded[&(index, position)])?;
        }
        node.bound.iter().try_for_each(|&(global, edge)| node.script.store(self.core, global, &self.pointer_to(edge)?))
    }

    /// Keeps the values of the globals that later steps take from this one.
    fn capture_globals(&mut self, index: usize) -> Result<()> {
        let nodes = &self.plan.graph.nodes;
        let script: &Script = &nodes[index].script;
        for (taker, node) in nodes.iter().enumerate() {
            for (position, forward) in node.forwarded.iter().enumerate().filter(|(_, forward)| forward.from == index) {
                self.forwarded.insert((taker, position), script.load(self.core, forward.source)?);
            }
        }
        Ok(())
    }

    /// Finds memory for what a node makes, unless the caller gave it.
    fn make_products(&mut self, index: usize) -> Result<()> {
        let graph = &self.plan.graph;
        let node = &graph.nodes[index];
        // Cells that a kernel leaves alone must be zeros, as they are in a new allocation and in a fused kernel.
        let overwrites = node.kernel().is_none_or(|(kernel, _)| {
            node.range == CellRange::ALL && fuse::fills_output(node.script.program().module(), kernel)
        });
        for edge in graph.products(index) {
            if self.allocations.contains_key(&edge) {
                continue;
            }
            let element = match edge {
                Edge::Result(result) => graph.results[result].1.clone(),
                _ => Element::new(graph.cell_type(edge).clone()),
            };
            let ty = AllocationType::new(element, self.shapes[index].expect("a valid graph has the shapes it needs"))?;
            let take =
                |pool: &mut Vec<Arc<Storage>>| Some(pool.swap_remove(pool.iter().position(|spare| spare.ty == ty)?));
            let storage = match take(&mut self.free).or_else(|| take(&mut self.old)).filter(|_| overwrites) {
                Some(storage) => storage,
                None => self.core.allocate(&ty, || self.core.objects.collect(|_| {}))?,
            };
            self.allocations.insert(edge, storage);
        }
        Ok(())
    }

    /// Frees the temporaries that this node was the last to read.
    fn release(&mut self, node: usize) {
        let graph = &self.plan.graph;
        for edge in graph.sources(node).chain(graph.products(node)) {
            if self.plan.last_readers.get(&edge) == Some(&node) {
                self.free.extend(self.allocations.remove(&edge));
            }
        }
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.order.iter().map(|&node| self.0.graph.nodes[node].name())).finish()
    }
}
