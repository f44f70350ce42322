//! What a launch can tell the compiler that a variant does not know.

use super::Gpu;
use super::heat::Values;
use super::object_paths::Found;
use super::shaders::Shaders;
use crate::engine::job::Job;
use crate::program::Program;
use crate::types::Tuning;
use rsc_ir::{GlobalId, Query};
use rsc_spirv::abi::{Alternative, Facts, Object, Pointee};
use smallvec::SmallVec;
use std::sync::Arc;

/// One step from a variant to a child.
#[derive(Debug, PartialEq)]
pub(super) enum Knowledge {
    /// These of the plan's pointers, by position, are not what it took them for.
    Pointers(SmallVec<[(usize, Pointee); 4]>),
    NoUserData,
    /// That some cell's z is not 0.
    Depth,
    /// These objects are too large for one binding, and need so many.
    Banks(Vec<(Object, u32)>),
    /// The bytes in a cell of each input or output whose element is not the kernel's own type.
    ForeignCells(SmallVec<[(Object, u32); 2]>),
    Layout(LaunchLayout),
    /// The values of the plan's shaping words.
    Values(Values),
    /// One of the plan's alternatives, or its tiling for few cells.
    Alternative(Alternative),
}

/// What seldom changes from one launch of a kernel to the next. A part that would gain nothing is left empty.
#[derive(Debug, Default, PartialEq)]
pub(super) struct LaunchLayout {
    single_row: bool,
    is_broad: bool,
    cells_per_unit: Option<u32>,
    /// For each of the plan's `cell_sizes`.
    cell_bytes: SmallVec<[u32; 4]>,
    /// For each bound object, the position of the first that is the same allocation.
    aliases: SmallVec<[u16; 16]>,
}

impl Knowledge {
    /// The first thing that code made with `facts` wrongly assumes of a launch.
    pub fn correction(gpu: &Gpu, job: &Job<'_>, code: &Shaders, facts: &Facts, found: &[Found]) -> Option<Self> {
        let (plan, program) = (&code.plan, &job.instance.program);
        if job.user_data.is_none() && !facts.no_user_data && program.signature(job.routine).user_data.is_some() {
            return Some(Self::NoUserData);
        }
        if facts.is_flat && job.cells.end[2] > 1 {
            return Some(Self::Depth);
        }
        let mut foreign = foreign_cells(job);
        foreign.retain(|cell| !facts.cell_bytes.contains(cell));
        if !foreign.is_empty() {
            return Some(Self::ForeignCells(foreign));
        }
        let exception = |(position, &index): (usize, &usize)| {
            let pointee = match &found[index] {
                found if position < plan.pointers.len() => pointee(program, found)?,
                found => found.held.as_ref().map(|_| Pointee::Inside)?,
            };
            facts.pointers.iter().all(|(slot, _)| slot != code.slot(position)).then_some((position, pointee))
        };
        let exceptions: SmallVec<_> = code.pointers.iter().enumerate().filter_map(exception).collect();
        if !exceptions.is_empty() {
            return Some(Self::Pointers(exceptions));
        }
        let oversized = code.needing_banks(gpu, found);
        (!oversized.is_empty()).then_some(Self::Banks(oversized))
    }

    /// Adds it to the facts that `code` was made with, and says what it is. `compared` gets the objects of any aliases.
    pub fn add_to(
        &self,
        gpu: &Gpu,
        job: &Job<'_>,
        code: &Shaders,
        facts: &mut Facts,
        compared: &mut Option<Vec<Object>>,
    ) -> String {
        match self {
            Self::Pointers(exceptions) => {
                let slots = exceptions.iter().map(|&(position, pointee)| (code.slot(position).clone(), pointee));
                facts.pointers.extend(slots);
                "a pointer or a handle is null, or does not name what it usually does".into()
            }
            Self::ForeignCells(cells) => {
                facts.cell_bytes.extend(cells.iter().cloned());
                "its cells are of another type than it takes".into()
            }
            Self::NoUserData => {
                facts.no_user_data = true;
                "it has no user data".into()
            }
            Self::Depth => {
                facts.is_flat = false;
                "the launch has depth".into()
            }
            Self::Banks(oversized) => {
                facts.banks.retain(|(object, _)| oversized.iter().all(|(other, _)| other != object));
                facts.banks.extend(oversized.iter().cloned());
                facts.bank_bytes = gpu.bank_bytes();
                "an allocation is too large for one binding".into()
            }
            Self::Layout(LaunchLayout { single_row, is_broad, cells_per_unit, cell_bytes, aliases }) => {
                let mut reasons = Vec::new();
                if *single_row {
                    facts.single_row = true;
                    reasons.push("the launch is a single row");
                }
                if *is_broad {
                    facts.is_broad = true;
                    reasons.push("the launch has many rows and columns");
                }
                if cells_per_unit.is_some() {
                    facts.cells_per_unit = *cells_per_unit;
                    reasons.push("the launch is too small to fill the device");
                }
                if !cell_bytes.is_empty() {
                    facts.cell_bytes.extend(code.plan.cell_sizes.iter().cloned().zip(cell_bytes.iter().copied()));
                    reasons.push("the sizes of its cells are known");
                }
                if !aliases.is_empty() {
                    let objects: Vec<_> =
                        code.bound.iter().map(|&(index, _)| code.paths.object(index).clone()).collect();
                    let set_of = |first: u16| {
                        let members = objects.iter().zip(aliases).filter(|&(_, &its_first)| its_first == first);
                        members.map(|(object, _)| object.clone()).collect::<Vec<_>>()
                    };
                    let sets: Vec<_> = (0..aliases.len() as u16).map(set_of).filter(|set| set.len() > 1).collect();
                    reasons.push(if sets.is_empty() {
                        "its allocations are distinct"
                    } else {
                        "its allocations alias"
                    });
                    (facts.aliases, *compared) = (Some(sets), Some(objects));
                }
                reasons.join(" and ")
            }
            &Self::Alternative(alternative) => {
                facts.alternative = Some(alternative);
                if alternative == Alternative::Untuned {
                    (facts.aliases, facts.values) = (None, Vec::new());
                }
                format!("it may be faster as {alternative:?}")
            }
            Self::Values(values) => {
                facts.values = code.plan.shaping_words.iter().copied().zip(values.iter().copied()).collect();
                let module = job.instance.program.module();
                let bounds =
                    facts.values.iter().map(|&((global, _), value)| format!("{} = {value}", module[global].name));
                format!("it is hot with the loop bounds {}", bounds.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl LaunchLayout {
    /// `has_compared` says whether [`Facts::aliases`] has been tried.
    pub fn of(gpu: &Gpu, job: &Job<'_>, code: &Shaders, facts: &Facts, has_compared: bool, found: &[Found]) -> Self {
        let tall = code.plan.stages.iter().any(|entry| entry.cells[1] > 1);
        let single_row = tall && !facts.single_row && job.cells.extents()[1..] == [1, 1];
        let mut layout = Self { single_row, ..Self::default() };
        if let (Some(needed), None) = (code.plan.cells_per_unit, facts.cells_per_unit) {
            layout.cells_per_unit = gpu
                .cells_per_unit(job.cells.count(), job.cells.extents()[1..] == [1, 1])
                .filter(|&cells| cells < needed);
        }
        let is_broad = job.cells.extents()[..2].iter().all(|&cells| cells >= Facts::BROAD);
        // A short launch feels what each thread spends on its place, and gets a variant anyway.
        layout.is_broad = !facts.is_broad
            && if code.plan.gains_from_breadth {
                is_broad || gpu.tuning == Tuning::Eager
            } else {
                is_broad && layout.cells_per_unit.is_some()
            };
        if code.plan.cell_sizes.iter().all(|object| facts.cell_bytes.iter().all(|(known, _)| known != object)) {
            let cell_bytes = |held| job.resources.heap.objects.query(held, Query::CellBytes);
            layout
                .cell_bytes
                .extend(code.cell_sizes.iter().map(|&index| found[index].held.as_ref().map_or(0, cell_bytes)));
        }
        // Two views may overlap without being one object, which no fact can say.
        let has_view = || code.bound.iter().filter_map(|&(index, _)| found[index].storage()).any(|it| it.is_view());
        if code.plan.gains_from_aliases && !has_compared && !has_view() {
            let address = |&(index, _): &(usize, _)| found[index].storage().map(Arc::as_ptr);
            let first_alike = |(position, object)| {
                let own = address(object);
                own.and_then(|_| code.bound.iter().position(|other| address(other) == own)).unwrap_or(position) as u16
            };
            layout.aliases.extend(code.bound.iter().enumerate().map(first_alike));
        }
        layout
    }
}

fn foreign_cells(job: &Job<'_>) -> SmallVec<[(Object, u32); 2]> {
    let signature = job.instance.program.signature(job.routine);
    let inputs = (0..).zip(signature.inputs).map(|(index, input)| (Object::Input(index), &input.ty));
    let operands = inputs.chain(signature.output.map(|ty| (Object::Output, ty))).zip(job.allocations());
    let foreign = operands.filter(|((_, ty), storage)| !storage.ty.element().fits(ty));
    foreign.map(|((object, _), storage)| (object, storage.ty.element().size())).collect()
}

/// What a slot names, unless that is the start of an object.
fn pointee(program: &Program, found: &Found) -> Option<Pointee> {
    match (&found.held, GlobalId::from_region(found.region)) {
        (Some(_), _) => (found.offset != 0).then_some(Pointee::Inside),
        (None, Some(global)) if global.index() < program.module().globals.len() => Some(Pointee::Global(global)),
        (None, _) => Some(Pointee::Null),
    }
}
