//! A group's steps and the allocations between them: what makes a graph valid, and the order of its steps.

use super::compound::Compound;
use crate::api::{Script, Value};
use crate::memory::{Objects, Reach, Root};
use crate::types::{CellRange, Element, Result, Shape, invalid, require};
use rsc_ir::analysis::Footprint;
use rsc_ir::interface::{DataType, Kernel};
use rsc_ir::{GlobalId, Routine};
use std::fmt;

/// An allocation in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Edge {
    /// An input of the group.
    Input(usize),
    /// The output of this node's kernel.
    Output(usize),
    /// An entry of [`Graph::results`].
    Result(usize),
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub inputs: usize,
    pub outputs: Vec<Edge>,
    /// The allocations that invokables fill: which node does, and their element.
    pub results: Vec<(usize, Element)>,
    pub compounds: Vec<Compound>,
}

pub(super) struct Node {
    pub script: Script,
    pub action: Action,
    /// The globals that are set first, in these three ways.
    pub values: Vec<(GlobalId, Value)>,
    pub bound: Vec<(GlobalId, Edge)>,
    pub forwarded: Vec<Forward>,
    pub range: CellRange,
    pub size: Option<Shape>,
    /// Whether it is an invokable that was fed like a kernel.
    pub misfed: bool,
}

pub(super) enum Action {
    Kernel {
        index: usize,
        inputs: Vec<Edge>,
    },
    Invoke {
        index: usize,
        arguments: Value,
        /// By their offset among the arguments.
        passed: Vec<(u32, Edge)>,
    },
}

/// A global that takes the value which another had after the node `from`.
pub(super) struct Forward {
    pub from: usize,
    pub source: GlobalId,
    pub target: GlobalId,
}

impl Root for Node {
    fn extend(&self, reach: &mut Reach, objects: &Objects) {
        self.script.extend(reach, objects);
        self.values.iter().for_each(|(_, value)| value.extend(reach, objects));
        if let Action::Invoke { arguments, .. } = &self.action {
            arguments.extend(reach, objects);
        }
    }
}

impl Node {
    pub fn new(script: &Script, action: Action) -> Self {
        let (values, bound, forwarded) = Default::default();
        Self {
            script: script.clone(),
            action,
            values,
            bound,
            forwarded,
            range: CellRange::ALL,
            size: None,
            misfed: false,
        }
    }

    pub fn name(&self) -> &str {
        match self.action {
            Action::Kernel { index, .. } => &self.script.program().kernels()[index].name,
            Action::Invoke { index, .. } => &self.script.program().invokables()[index].name,
        }
    }

    pub fn kernel(&self) -> Option<(&Kernel, Routine)> {
        let Action::Kernel { index, .. } = self.action else { return None };
        Some((&self.script.program().kernels()[index], Routine::Kernel(index as u32)))
    }

    /// What its kernel touches.
    pub fn footprint(&self) -> Option<&Footprint> {
        let Action::Kernel { index, .. } = self.action else { return None };
        Some(self.script.program().footprint(index))
    }

    /// Whether it is sure to store every cell of what it makes.
    pub fn overwrites(&self) -> bool {
        let fills = |(kernel, _)| rsc_ir::fuse::fills_output(self.script.program().module(), kernel);
        self.range == CellRange::ALL && self.kernel().is_some_and(fills)
    }

    /// What it reads cell by cell.
    pub fn inputs(&self) -> &[Edge] {
        match &self.action {
            Action::Kernel { inputs, .. } => inputs,
            Action::Invoke { .. } => &[],
        }
    }

    /// The globals that are set before it runs.
    pub fn set_globals(&self) -> impl Iterator<Item = GlobalId> {
        let (values, bound) = (self.values.iter().map(|(id, _)| *id), self.bound.iter().map(|(id, _)| *id));
        values.chain(bound).chain(self.forwarded.iter().map(|forward| forward.target))
    }

    /// What it gets a handle to, its own results included.
    pub fn handles(&self) -> impl Iterator<Item = Edge> {
        let passed = match &self.action {
            Action::Invoke { passed, .. } => &passed[..],
            Action::Kernel { .. } => &[],
        };
        passed.iter().map(|&(_, edge)| edge).chain(self.bound.iter().map(|&(_, edge)| edge))
    }
}

impl Graph {
    pub fn producer(&self, edge: Edge) -> Option<usize> {
        match edge {
            Edge::Input(_) => None,
            Edge::Output(node) => Some(node),
            Edge::Result(index) => Some(self.results[index].0),
        }
    }

    pub fn compound_of(&self, node: usize) -> Option<&Compound> {
        self.compounds.iter().find(|compound| compound.nodes.contains(&node))
    }

    /// The allocations that a node makes.
    pub fn products(&self, node: usize) -> impl Iterator<Item = Edge> {
        let output =
            self.nodes[node].kernel().and_then(|(kernel, _)| kernel.output.as_ref()).map(|_| Edge::Output(node));
        let results = (0..self.results.len()).filter(move |&index| self.results[index].0 == node).map(Edge::Result);
        output.into_iter().chain(results)
    }

    /// The allocations that a node takes from elsewhere.
    pub fn sources(&self, node: usize) -> impl Iterator<Item = Edge> {
        let own_result = move |edge: &Edge| matches!(edge, Edge::Result(_)) && self.producer(*edge) == Some(node);
        self.nodes[node]
            .inputs()
            .iter()
            .copied()
            .chain(self.nodes[node].handles().filter(move |edge| !own_result(edge)))
    }

    /// The type of an allocation's cells, or `Void` if only a run will tell.
    pub fn cell_type(&self, edge: Edge) -> &DataType {
        match edge {
            Edge::Input(_) => None,
            Edge::Output(node) => self.nodes[node].kernel().and_then(|(kernel, _)| kernel.output.as_ref()),
            Edge::Result(index) => Some(self.results[index].1.data_type()),
        }
        .unwrap_or(&DataType::Void)
    }

    pub fn describe(&self, edge: Edge) -> String {
        match (edge, self.producer(edge)) {
            (Edge::Input(index), _) => format!("the group's input {index}"),
            (_, node) => format!("the output of `{}`", node.map_or("", |node| self.nodes[node].name())),
        }
    }

    pub fn validate(&self) -> Result<()> {
        require!(!self.nodes.is_empty(), "a group needs at least one step");
        for edge in (0..self.nodes.len()).flat_map(|node| self.sources(node)).chain(self.outputs.iter().copied()) {
            if let Edge::Output(node) = edge {
                require!(self.products(node).any(|made| made == edge), "`{}` has no output", self.nodes[node].name());
            }
        }
        for (position, &edge) in self.outputs.iter().enumerate() {
            require!(self.producer(edge).is_some(), "{} cannot be its output too", self.describe(edge));
            require!(!self.outputs[..position].contains(&edge), "{} is an output twice", self.describe(edge));
        }
        let mut input_types = vec![&DataType::Void; self.inputs];
        for Compound { name, inputs, .. } in &self.compounds {
            for (edge, element) in inputs {
                self.take_as(*edge, element.data_type(), format_args!("the input of `{name}`"), &mut input_types)?;
            }
        }
        (0..self.nodes.len()).try_for_each(|node| self.validate_node(node, &mut input_types))
    }

    fn validate_node<'a>(&'a self, index: usize, input_types: &mut [&'a DataType]) -> Result<()> {
        let node = &self.nodes[index];
        let name = node.name();
        require!(!node.misfed, "`{name}` is an invokable, which takes its allocations from `pass`");
        let mut temporaries = self.products(index).filter(|edge| !self.outputs.contains(edge));
        let typed = temporaries.all(|edge| *self.cell_type(edge) != DataType::Void);
        require!(typed, "the output of `{name}` is void, so it can only be an output of the group");
        let Some((kernel, routine)) = node.kernel() else { return Ok(()) };
        node.script.program().signature(routine).require_input_count(node.inputs().len())?;
        node.inputs().iter().zip(&kernel.inputs).try_for_each(|(&edge, input)| {
            self.take_as(edge, &input.ty, format_args!("the input `{}` of `{name}`", input.name), input_types)
        })
    }

    /// Fails unless an allocation may have cells of `ty`. `input_types` is what the steps so far take each input of the
    /// group for.
    fn take_as<'a>(
        &'a self,
        edge: Edge,
        ty: &'a DataType,
        role: fmt::Arguments<'_>,
        input_types: &mut [&'a DataType],
    ) -> Result<()> {
        let given = match edge {
            Edge::Input(input) if *input_types[input] == DataType::Void => {
                input_types[input] = ty;
                return Ok(());
            }
            Edge::Input(input) => input_types[input],
            _ => self.cell_type(edge),
        };
        let fits = *given == DataType::Void || Element::new(given.clone()).fits(ty);
        require!(fits, "{role} is {ty}, but {} is {given}", self.describe(edge));
        Ok(())
    }

    /// By node, those that must run before it.
    fn needs(&self) -> Vec<Vec<usize>> {
        let own = |node: usize| {
            let forwarded = self.nodes[node].forwarded.iter().map(|forward| forward.from);
            self.sources(node).filter_map(|edge| self.producer(edge)).chain(forwarded)
        };
        let mut needs: Vec<Vec<usize>> = (0..self.nodes.len()).map(|node| own(node).collect()).collect();
        for Compound { nodes, .. } in &self.compounds {
            for node in nodes.clone().skip(1) {
                needs[nodes.start].extend(own(node).filter(|other| !nodes.contains(other)));
                needs[node].push(node - 1);
            }
        }
        needs
    }

    /// The nodes in the order in which they run: each time, the first that has all it needs.
    pub fn order(&self) -> Result<Vec<usize>> {
        let (count, needs) = (self.nodes.len(), self.needs());
        let (mut order, mut done) = (Vec::new(), vec![false; count]);
        while let Some(waiting) = done.iter().position(|done| !done) {
            let unmet = |node: usize| needs[node].iter().copied().find(|&other| !done[other]);
            let Some(ready) = (waiting..count).find(|&node| !done[node] && unmet(node).is_none()) else {
                // Every waiting node has an unmet need, so following them must come round.
                let walk = |from| std::iter::successors(Some(from), |&node| unmet(node));
                let start = walk(waiting).nth(count).unwrap_or(waiting);
                let cycle = walk(start).skip(1).take_while(|&node| node != start);
                let names = [start]
                    .into_iter()
                    .chain(cycle)
                    .chain([start])
                    .map(|node| format!("`{}`", self.nodes[node].name()));
                return Err(invalid!("the group has a cycle: {}", names.collect::<Vec<_>>().join(" needs ")));
            };
            done[ready] = true;
            order.push(ready);
        }
        Ok(order)
    }
}
