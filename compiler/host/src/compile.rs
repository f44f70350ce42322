//! Compiles one export, with all that it calls.

use super::code::{EntryPoint, EntrySignature, Export, Generated, Groups, MachineCode};
use super::context::MAX_CURSORS;
use super::executable::Image;
use super::fault::refusal;
use super::machine::host_isa;
use super::race::Race;
use super::steering::Word;
use super::translate::{self, Unit};
use super::{Cause, Engine, MAX_STACK_BYTES};
use cranelift_frontend::FunctionBuilderContext;
use rsc_ir::FunctionId;
use rsc_ir::passes::Prepared;
use std::sync::atomic::AtomicU64;

impl MachineCode {
    /// Needs the stack of [`rsc_ir::with_deep_stack`]. A kernel's code is for launches with these `words`.
    pub fn compile(engine: &Engine, export: Export, checked: bool, words: &[(Word, u32)]) -> Result<Self, Cause> {
        let (shapes, span) = export.shapes(&engine.module);
        if shapes.iter().any(|shape| shape.pointers.len() > MAX_CURSORS) {
            return Err(refusal("too many inputs"));
        }
        let isa = host_isa()?;
        let prepared = Prepared::new(&engine.module, checked).with_slow_transcendentals();
        let unit = Unit::new(engine, &*isa, &prepared, &shapes, words);
        let mut image = Image::default();
        let mut builder = FunctionBuilderContext::new();
        let mut services = Vec::new();

        let mut frames = vec![image.define(&*isa, Unit::MISS, translate::miss_stub(&*isa, &mut builder))?];
        for (id, callee) in (0..).map(FunctionId).zip(&unit.callees) {
            let Some(callee) = callee else { continue };
            let function = translate::callee(&unit, callee, &mut services, &mut builder);
            frames.push(image.define(&*isa, Unit::callee_symbol(id), function)?);
        }
        for (index, (entry, shape)) in unit.entries.iter().zip(&shapes).enumerate() {
            let function = translate::entry(&unit, entry, shape, &mut services, &mut builder);
            frames.push(image.define(&*isa, Unit::entry_symbol(index), function)?);
        }
        let groups_symbol = |index| Unit::entry_symbol(shapes.len() + index);
        for (index, groups) in unit.groups.iter().enumerate() {
            let function = translate::groups(&unit, &groups.function, &mut builder);
            frames.push(image.define(&*isa, groups_symbol(index), function)?);
        }
        let executable = image.load()?;

        // SAFETY: `translate` gave it this signature, in the platform's convention.
        let generated = |symbol| unsafe { std::mem::transmute::<*const u8, Generated>(executable.address(symbol)) };
        let entry = |(index, shape): (usize, EntrySignature)| {
            let groups = unit.groups.iter().enumerate().filter(|_| shape.for_cells);
            let groups =
                groups.map(|(index, it)| Groups { function: generated(groups_symbol(index)), cells: it.cells });
            let races = matches!(export, Export::Kernel(_)) && unit.groups.iter().any(|groups| groups.diverges);
            let race = races.then(Race::default);
            EntryPoint { race, function: generated(Unit::entry_symbol(index)), groups: groups.collect(), shape, span }
        };
        let largest_frame = frames.iter().copied().max().unwrap_or(0);
        // An entry point does not check its own frame.
        if largest_frame > MAX_STACK_BYTES / 2 {
            return Err(Cause::TooDeep);
        }
        let order = shapes.iter().find_map(|shape| prepared.cell_order(shape.function));
        Ok(Self {
            entries: shapes.iter().cloned().enumerate().map(entry).collect(),
            services,
            order,
            cost: unit.cost(),
            picoseconds: AtomicU64::new(0),
            largest_frame,
            stack_bytes: (!unit.recursive).then(|| frames.iter().sum()),
            queries: unit.queries,
            steering: unit.steering,
            indexed: unit.indexed.filter(|_| order.is_none()),
            binning: unit.binning,
            _executable: executable,
        })
    }
}
