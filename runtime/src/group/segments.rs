//! Decides which runs of a group's steps become one kernel, and logs each decision with its reason.

use super::fused::Fused;
use super::graph::{Edge, Graph, Node};
use crate::api::{Context, Strategy};
use crate::types::Result;
use rsc_ir::analysis::{Footprint, SideEffect};
use rsc_ir::fuse;
use rsc_ir::interface::{DataType, Kernel};
use std::ops::Range;

/// Past this many instructions a kernel no longer waits for memory, and merging only adds to its registers.
const MAX_CODE_SIZE: usize = 6000;
/// The PCI and Khronos IDs of AMD, Imagination, Apple, NVIDIA, Arm, Qualcomm, Intel and Mesa.
const KNOWN_VENDORS: [u32; 8] = [0x1002, 0x1010, 0x106b, 0x10de, 0x13b5, 0x5143, 0x8086, 0x1_0005];

/// Steps that follow one another.
pub(super) struct Segment {
    /// Positions in the group's order.
    pub steps: Range<usize>,
    /// Present if there are several.
    pub fused: Option<Fused>,
}

struct Planner<'a> {
    context: &'a Context,
    graph: &'a Graph,
    order: &'a [usize],
    forced: Option<Strategy>,
}

pub(super) fn segments(
    context: &Context,
    graph: &Graph,
    order: &[usize],
    forced: Option<Strategy>,
) -> Result<Vec<Segment>> {
    let planner = Planner { context, graph, order, forced };
    let mut segments: Vec<Segment> = Vec::new();
    let mut start = 0;
    while start < order.len() {
        let segment = planner.longest_from(start)?;
        start = segment.steps.end;
        segments.push(segment);
    }
    Ok(segments)
}

impl Planner<'_> {
    fn longest_from(&self, start: usize) -> Result<Segment> {
        // Steps join for as long as nothing forbids it. Of those chains, one that keeps its intermediates to itself wins.
        let mut end = start + 1;
        let mut stop = None;
        while end < self.order.len() && stop.is_none() {
            stop = self.objection(&self.order[start..=end]).err();
            end += usize::from(stop.is_none());
        }
        let mut fused = None;
        while end > start + 1 && fused.is_none() {
            let nodes = &self.order[start..end];
            match self.escape(nodes) {
                Ok(()) => match Fused::new(self.context, self.graph, nodes)? {
                    Ok(kernel) => fused = Some(kernel),
                    Err(reason) => stop = Some(reason),
                },
                Err(reason) => stop = Some(reason),
            }
            end -= usize::from(fused.is_none());
        }
        if let Some(fused) = &fused {
            let reason = match self.forced {
                Some(_) => "that was asked for",
                None => "its intermediates then never reach memory",
            };
            log::info!("group: `{}` runs fused, because {reason}", fused.name());
        }
        if let (Some(reason), Some(&next)) = (stop, self.order.get(end)) {
            let (last, next) = (self.graph.nodes[self.order[end - 1]].name(), self.graph.nodes[next].name());
            let level = if self.forced == Some(Strategy::Fused) { log::Level::Warn } else { log::Level::Info };
            log::log!(level, "group: `{last}` and `{next}` run split, because {reason}");
        }
        Ok(Segment { steps: start..end, fused })
    }

    /// Why the last of these nodes should not join the others.
    fn objection(&self, nodes: &[usize]) -> Result<(), String> {
        let graph = self.graph;
        if self.forced == Some(Strategy::Split) {
            return Err("that was asked for".into());
        }
        let &[.., previous, last] = nodes else { return Ok(()) };
        let (previous, last) = (&graph.nodes[previous], &graph.nodes[last]);
        let footprints = [may_fuse(previous)?, may_fuse(last)?];
        if let Some((node, _)) = [previous, last].into_iter().zip(footprints).find(|(_, it)| !it.own_output) {
            return Err(format!("`{}` may touch other cells of its output than its own", node.name()));
        }
        if previous.kernel().is_some_and(|(kernel, _)| kernel.output.is_none()) {
            return Err(format!("`{}` has no output", previous.name()));
        }
        if last.range != previous.range {
            return Err("their ranges differ".into());
        }
        let made_here = |edge: Edge| graph.producer(edge).is_some_and(|node| nodes.contains(&node));
        if let Some(edge) = last.handles().find(|&edge| made_here(edge)) {
            return Err(format!("`{}` may read any cell of {}", last.name(), graph.describe(edge)));
        }
        for (&own, &edge) in footprints[1].own_inputs.iter().zip(last.inputs()) {
            if made_here(edge) && !own {
                return Err(format!("`{}` may read other cells of {} than its own", last.name(), graph.describe(edge)));
            }
        }
        let mut inputs: Vec<Edge> = Vec::new();
        for &edge in nodes.iter().flat_map(|&node| graph.nodes[node].inputs()) {
            if !made_here(edge) && !inputs.contains(&edge) {
                inputs.push(edge);
            }
        }
        if inputs.len() > Kernel::MAX_INPUTS {
            return Err(format!("one kernel would have more than {} inputs", Kernel::MAX_INPUTS));
        }
        if self.forced.is_some() { Ok(()) } else { self.unprofitable(nodes) }
    }

    fn unprofitable(&self, nodes: &[usize]) -> Result<(), String> {
        if let Some(info) = self.context.vulkan_device().map(|device| device.info())
            && !KNOWN_VENDORS.contains(&info.vendor_id)
        {
            return Err(format!("that is the safe choice on {}, whose vendor is unknown", info.name));
        }
        let size = |node: &Node| Some(fuse::code_size(node.script.program().module(), node.kernel()?.0));
        let total: usize = nodes.iter().filter_map(|&node| size(&self.graph.nodes[node])).sum();
        if total > MAX_CODE_SIZE {
            return Err(format!(
                "one kernel would have {total} instructions, and past {MAX_CODE_SIZE} it gains nothing"
            ));
        }
        Ok(())
    }

    /// Why an output within this chain has to reach memory.
    fn escape(&self, nodes: &[usize]) -> Result<(), String> {
        let graph = self.graph;
        for edge in nodes[..nodes.len() - 1].iter().map(|&node| Edge::Output(node)) {
            let users: Vec<_> =
                (0..graph.nodes.len()).filter(|&node| graph.sources(node).any(|used| used == edge)).collect();
            if graph.outputs.contains(&edge) {
                return Err(format!("{} is an output of the group", graph.describe(edge)));
            } else if let Some(&other) = users.iter().find(|node| !nodes.contains(node)) {
                return Err(format!("`{}` needs {} too", graph.nodes[other].name(), graph.describe(edge)));
            } else if users.is_empty() {
                return Err(format!("no step takes {}", graph.describe(edge)));
            }
        }
        Ok(())
    }
}

/// What a node touches, if it is a kernel whose only effect is its output.
fn may_fuse(node: &Node) -> Result<&Footprint, String> {
    let (name, program) = (node.name(), node.script.program());
    let ((kernel, _), footprint) =
        node.kernel().zip(node.footprint()).ok_or_else(|| format!("`{name}` is an invokable"))?;
    let mut types = kernel.inputs.iter().map(|input| &input.ty).chain(&kernel.output);
    if types.any(|ty| *ty == DataType::Void || ty.holds_pointers()) {
        return Err(format!("the cells of `{name}` are void, or hold pointers"));
    }
    if fuse::calls_indirectly(program.module(), kernel) {
        return Err(format!("`{name}` calls through a function pointer"));
    }
    Err(match footprint.side_effect {
        Some(SideEffect::Global(global)) => format!("`{name}` writes the global `{}`", program.module()[global].name),
        Some(SideEffect::OtherMemory) => format!("`{name}` writes another allocation than its output"),
        Some(SideEffect::Unseen) => format!("`{name}` is recursive, or calls on the runtime"),
        None if program.pointer_use().takes_pointers_from_bytes => {
            format!("the script of `{name}` follows handles that are kept in cells or numbers")
        }
        None => return Ok(footprint),
    })
}
