//! The shape of each step in one run, and whether the caller's allocations fit.

use super::graph::{Edge, Graph};
use crate::api::require_packed;
use crate::memory::Storage;
use crate::types::{AllocationType, Element, Result, Shape, require};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The allocations of a run.
pub(super) type Allocations = FxHashMap<Edge, Arc<Storage>>;

impl Graph {
    /// Fails if a step would have no shape, whatever a run is given.
    pub fn require_shapes(&self, order: &[usize]) -> Result<()> {
        let is_given = |edge| self.producer(edge).is_none() || self.outputs.contains(&edge);
        let wanted = self.wanted_shapes(order, |edge| is_given(edge).then_some(1.into()));
        for (index, node) in self.nodes.iter().enumerate() {
            let needs_shape = node.kernel().is_some() || !self.products(index).all(is_given);
            let has_shape =
                wanted[index].or(node.range.implied_shape()).is_some() || self.sources(index).next().is_some();
            let name = node.name();
            require!(
                has_shape || !needs_shape,
                "`{name}` has no allocation to take its shape from, so it needs a size"
            );
        }
        Ok(())
    }

    /// By node, the shape that is stated for it, or for a later kernel that takes its result cell by cell.
    fn wanted_shapes(&self, order: &[usize], given: impl Fn(Edge) -> Option<Shape>) -> Vec<Option<Shape>> {
        let mut wanted = vec![None; self.nodes.len()];
        for &index in order.iter().rev() {
            let node = &self.nodes[index];
            let own = node.inputs().iter().copied().chain(self.products(index)).find_map(&given);
            wanted[index] = node.size.or(own).or(wanted[index]);
            for producer in node.inputs().iter().filter_map(|&edge| self.producer(edge)) {
                wanted[producer] = wanted[producer].or(wanted[index]);
            }
        }
        wanted
    }

    /// Each node's shape, if it has one; fails unless the caller's allocations fit the steps that take them.
    pub fn shapes(&self, order: &[usize], given: &Allocations) -> Result<Vec<Option<Shape>>> {
        for compound in &self.compounds {
            for (edge, element) in &compound.inputs {
                require_cells(given, *edge, element.data_type(), format_args!("the input of `{}`", compound.name))?;
            }
        }
        let given_shape = |edge: Edge| given.get(&edge).map(|storage| storage.ty.shape());
        let wanted = self.wanted_shapes(order, given_shape);
        let mut shapes: Vec<Option<Shape>> = vec![None; self.nodes.len()];
        for &index in order {
            let node = &self.nodes[index];
            let name = node.name();
            let shape_of = |edge: Edge| given_shape(edge).or_else(|| shapes[self.producer(edge)?]);
            let inputs = node.inputs().iter().copied().filter_map(shape_of);
            let mut stated = inputs.chain(node.size).chain(self.products(index).filter_map(shape_of));
            let shape = stated.next().or(wanted[index]).or_else(|| self.sources(index).find_map(shape_of));
            let shape = shape.or(node.range.implied_shape());
            if let (Some((kernel, _)), Some(shape)) = (node.kernel(), shape) {
                node.range.of_launch(name, shape, &mut stated)?;
                for (&edge, input) in node.inputs().iter().zip(&kernel.inputs) {
                    require_cells(given, edge, &input.ty, format_args!("the input `{}` of `{name}`", input.name))?;
                }
            }
            drop(stated);
            shapes[index] = shape;
        }
        for compound in &self.compounds {
            let type_of = |edge| self.type_of(edge, given, &shapes);
            let inputs = compound.inputs.iter().map(|&(edge, _)| type_of(edge)).collect::<Result<Vec<_>>>()?;
            compound.guard.check_types(&inputs.iter().collect::<Vec<_>>(), &type_of(compound.output())?)?;
        }
        for node in &self.nodes {
            for &(global, edge) in &node.bound {
                let rsc_ir::Global { name, ty, .. } = &node.script.program().module()[global];
                require_packed(
                    ty,
                    0,
                    &self.type_of(edge, given, &shapes)?,
                    format_args!("the global `{name}` ({ty})"),
                )?;
            }
        }
        Ok(shapes)
    }

    /// The type of an allocation, whether or not it exists yet.
    pub fn type_of(&self, edge: Edge, existing: &Allocations, shapes: &[Option<Shape>]) -> Result<AllocationType> {
        let element = match (existing.get(&edge), edge) {
            (Some(storage), _) => return Ok(storage.ty.clone()),
            (None, Edge::Result(result)) => self.results[result].1.clone(),
            (None, _) => Element::new(self.cell_type(edge).clone()),
        };
        let shape = self.producer(edge).and_then(|node| shapes[node]);
        AllocationType::new(element, shape.expect("a valid graph has the shapes that it needs"))
    }
}

/// Fails if the caller gave this allocation, with other cells than `ty`.
fn require_cells(
    given: &Allocations,
    edge: Edge,
    ty: &rsc_ir::interface::DataType,
    role: std::fmt::Arguments<'_>,
) -> Result<()> {
    let Some(given) = given.get(&edge).map(|storage| &storage.ty) else { return Ok(()) };
    require!(given.element().fits(ty), "{role} is {ty}, but {given} was given");
    Ok(())
}
