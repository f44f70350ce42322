//! Describing a script group.

use super::compound::{Compound, Guard};
use super::graph::{Action, Edge, Forward, Graph, Node};
use super::run::Group;
use crate::api::{Context, Script, Strategy, Value, check_arguments, has_place};
use crate::program::Key;
use crate::types::{CellRange, Element, Error, Result, Shape, invalid, listed, require};
use rsc_ir::interface::ObjectKind;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A kernel or an invokable within a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    builder: u64,
    index: usize,
}

/// An allocation within a group: one of its inputs, or what a step makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    builder: u64,
    edge: Edge,
}

impl Step {
    /// What this step's kernel returns.
    pub fn output(self) -> Source {
        Source { builder: self.builder, edge: Edge::Output(self.index) }
    }
}

/// Describes a [`Group`]: its steps, from any scripts of one context, and what flows between them.
///
/// Steps run in the order in which they were added, except that each waits for those whose results it takes.
pub struct GroupBuilder {
    id: u64,
    context: Context,
    graph: Graph,
    strategy: Option<Strategy>,
    /// Whether it was given a step or a source of another builder.
    mixed: bool,
}

impl GroupBuilder {
    /// A group with no steps yet.
    pub fn new(context: &Context) -> Self {
        static BUILDERS: AtomicU64 = AtomicU64::new(0);
        let id = BUILDERS.fetch_add(1, Relaxed);
        Self { id, context: context.clone(), graph: Graph::default(), strategy: None, mixed: false }
    }

    /// The context that the group will run in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Adds the next of the inputs that [`Group::run`] takes.
    pub fn input(&mut self) -> Source {
        self.graph.inputs += 1;
        Source { builder: self.id, edge: Edge::Input(self.graph.inputs - 1) }
    }

    /// Makes `source` the next of the outputs that [`Group::run`] takes.
    pub fn output(&mut self, source: Source) {
        self.mixed |= source.builder != self.id;
        self.graph.outputs.push(source.edge);
    }

    /// Adds a launch of a kernel.
    pub fn kernel<'k>(&mut self, script: &Script, kernel: impl Into<Key<'k>>) -> Result<Step> {
        self.add(script, Action::Kernel { index: script.program().find_kernel(kernel.into())?, inputs: Vec::new() })
    }

    /// Adds a call of an invokable. [`pass`](Self::pass) and [`result`](Self::result) fill in its allocations.
    pub fn invoke<'k>(&mut self, script: &Script, invokable: impl Into<Key<'k>>, arguments: Value) -> Result<Step> {
        let index = script.program().find_invokable(invokable.into())?;
        let invokable = &script.program().invokables()[index];
        check_arguments(&invokable.name, &invokable.parameters, &arguments)?;
        self.add(script, Action::Invoke { index, arguments, passed: Vec::new() })
    }

    /// Makes `source` the next input of a kernel.
    pub fn feed(&mut self, source: Source, step: Step) {
        if let Ok(node) = self.node(step, Some(source)) {
            match &mut node.action {
                Action::Kernel { inputs, .. } => inputs.push(source.edge),
                Action::Invoke { .. } => node.misfed = true,
            }
        }
    }

    /// Sets a global of the step's script, an `rs_allocation` or a pointer, to `source` before the step runs.
    pub fn bind<'k>(&mut self, source: Source, step: Step, global: impl Into<Key<'k>>) -> Result<()> {
        let node = self.node(step, Some(source))?;
        let id = node.script.program().find_global(global.into())?;
        let rsc_ir::Global { name, ty, constant, .. } = &node.script.program().module()[id];
        require!(!constant, "the global `{name}` is const");
        require!(is_allocation(ty), "the global `{name}` is {ty}, which cannot hold an allocation");
        node.bound.push((id, source.edge));
        Ok(())
    }

    /// Sets a global of the step's script to `value` before the step runs.
    pub fn set<'k>(&mut self, step: Step, global: impl Into<Key<'k>>, value: Value) -> Result<()> {
        let node = self.node(self.first_of(step), None)?;
        let id = node.script.settable(global.into(), &value)?;
        node.values.push((id, value));
        Ok(())
    }

    /// Sets a global before the step `to` runs, to what another global held after the step `from`.
    pub fn forward<'k>(&mut self, from: (Step, impl Into<Key<'k>>), to: (Step, impl Into<Key<'k>>)) -> Result<()> {
        let origin = self.node(from.0, None)?.script.program().clone();
        let node = self.node(self.first_of(to.0), None)?;
        let (source, target) = (origin.find_global(from.1.into())?, node.script.program().find_global(to.1.into())?);
        let (given, taken) = (&origin.module()[source], &node.script.program().module()[target]);
        require!(!taken.constant, "the global `{}` is const", taken.name);
        let fits = Element::new(given.ty.clone()).fits(&taken.ty);
        require!(fits, "the global `{}` is {}, but `{}` is {}", taken.name, taken.ty, given.name, given.ty);
        node.forwarded.push(Forward { from: from.0.index, source, target });
        Ok(())
    }

    /// Passes `source` as an invokable's parameter of that name.
    pub fn pass(&mut self, source: Source, step: Step, parameter: &str) -> Result<()> {
        let node = self.node(step, Some(source))?;
        let name = node.name().to_owned();
        let Action::Invoke { index, passed, .. } = &mut node.action else {
            return Err(invalid!("`{name}` is a kernel, which takes its inputs from `feed`"));
        };
        let fields = &node.script.program().invokables()[*index].parameters.fields;
        let allocations = || fields.iter().filter(|field| is_allocation(&field.ty));
        let field = allocations().find(|field| field.name == parameter).ok_or_else(|| {
            let names = listed(allocations().map(|field| &*field.name));
            Error::NotFound(format!("`{name}` has no allocation parameter `{parameter}`; it has {names}"))
        })?;
        passed.push((field.offset, source.edge));
        Ok(())
    }

    /// Passes an invokable an allocation for it to fill, as the parameter of that name. Unless it is an output of
    /// the group, it starts as zeros in each run.
    pub fn result(&mut self, step: Step, parameter: &str, element: Element) -> Result<Source> {
        let source = Source { builder: self.id, edge: Edge::Result(self.graph.results.len()) };
        self.pass(source, step, parameter)?;
        self.graph.results.push((step.index, element));
        Ok(source)
    }

    /// Runs a kernel over only these cells. In an allocation of the group's own, the others are zero. For an
    /// intrinsic it is the range of its `run_range`.
    pub fn range(&mut self, step: Step, range: CellRange) {
        // The last kernel of a histogram only hands out the bins, so the range is for the one that takes the cells.
        let nodes = self.graph.compound_of(step.index).map_or(0..0, |compound| compound.nodes.clone());
        let index = nodes.rev().find(|&node| !self.graph.nodes[node].inputs().is_empty()).unwrap_or(step.index);
        if let Ok(node) = self.node(Step { index, ..step }, None) {
            node.range = range;
        }
    }

    /// Sets the shape of what a step makes. Otherwise it is that of its first input, else of the group's output that it
    /// fills, else of the kernels that it feeds, else of the first allocation that is passed or bound to it.
    pub fn size(&mut self, step: Step, size: impl Into<Shape>) {
        if let Ok(node) = self.node(step, None) {
            node.size = Some(size.into());
        }
    }

    /// Forces a strategy on this group. A chain that cannot be fused still runs split, and the log says why.
    pub fn strategy(&mut self, strategy: Strategy) {
        self.strategy = Some(strategy);
    }

    /// Checks the graph, orders its steps and compiles the chains that are to be fused.
    pub fn build(self) -> Result<Group> {
        require!(!self.mixed, "{MIXED}");
        Group::new(&self.context, self.graph, self.strategy.or(self.context.group_strategy()))
    }

    /// Makes one step of those that `add` adds; it returns the last, whose output is the result.
    pub(crate) fn compound(
        &mut self,
        name: &'static str,
        inputs: impl IntoIterator<Item = (Source, Element)>,
        guard: impl Guard + 'static,
        add: impl FnOnce(&mut Self) -> Result<Step>,
    ) -> Result<Step> {
        let first = self.graph.nodes.len();
        let last = add(self).inspect_err(|_| self.graph.nodes.truncate(first))?;
        let inputs = inputs.into_iter().map(|(source, element)| (source.edge, element)).collect();
        self.graph.compounds.push(Compound { name, nodes: first..last.index + 1, inputs, guard: Box::new(guard) });
        Ok(last)
    }

    /// The step before which a step's globals are set.
    fn first_of(&self, step: Step) -> Step {
        Step { index: self.graph.compound_of(step.index).map_or(step.index, |compound| compound.nodes.start), ..step }
    }

    fn add(&mut self, script: &Script, action: Action) -> Result<Step> {
        self.context.require_own(script.context(), format_args!("the script `{}`", script.program().name()))?;
        self.graph.nodes.push(Node::new(script, action));
        Ok(Step { builder: self.id, index: self.graph.nodes.len() - 1 })
    }

    /// The step's node. If the step or the source is another builder's, `build` fails too.
    fn node(&mut self, step: Step, source: Option<Source>) -> Result<&mut Node> {
        let own = step.builder == self.id && source.is_none_or(|source| source.builder == self.id);
        self.mixed |= !own;
        require!(own, "{MIXED}");
        Ok(&mut self.graph.nodes[step.index])
    }
}

const MIXED: &str = "a step or a source belongs to another group";

fn is_allocation(ty: &rsc_ir::interface::DataType) -> bool {
    use rsc_ir::interface::DataType::{Object, Pointer};
    matches!(ty, Object(_) | Pointer(_)) && has_place(ty, 0, ObjectKind::Allocation)
}

impl fmt::Debug for GroupBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.graph.nodes.iter().map(Node::name)).finish()
    }
}
