//! The JSON description of a program: all that another Vulkan host needs beside the SPIR-V.
//!
//! It is a stored format, so every name is spelt out here, and a change that an old reader would misread needs a new
//! [`FORMAT`]. `docs/spirv-contract.md` explains each field.

use rsc_ir::interface::{DataType, Input, Struct};
use rsc_ir::{Axis, Global, GlobalId, GlobalLayout, Module, Precision, Query};
use rsc_spirv::Program;
use rsc_spirv::abi::{self, Binding, Entry, Fallback, Grid, Holder, Object, Resource, Routine, Slot, Word};
use serde_json::{Value, json};

const FORMAT: u32 = 1;

/// Describes the script's interface and how to dispatch its SPIR-V, as JSON that ends in a newline.
pub fn to_json(program: &Program) -> String {
    let describer = Describer { program, module: program.module(), layout: program.module().global_layout() };
    format!("{:#}\n", describer.description())
}

struct Describer<'a> {
    program: &'a Program,
    module: &'a Module,
    layout: GlobalLayout,
}

impl Describer<'_> {
    fn description(&self) -> Value {
        let module = self.module;
        let kernels = (0..).zip(&module.kernels).map(|(index, kernel)| {
            let signature = json!({
                "inputs": each(&kernel.inputs, input),
                "output": kernel.output.as_ref().map(data_type),
                "user_data": kernel.user_data.as_ref().map(data_type),
            });
            joined([json!({"name": kernel.name}), self.placement(Routine::Kernel(index)), signature])
        });
        let reductions = (0..).zip(&module.reductions).map(|(index, reduction)| {
            let signature = json!({"inputs": each(&reduction.inputs, input), "result": data_type(&reduction.result)});
            joined([json!({"name": reduction.name}), self.placement(Routine::Reduction(index)), signature])
        });
        json!({
            "format": FORMAT,
            "name": module.name,
            "profile": self.program.options().profile.name(),
            "precision": match module.precision {
                Precision::Full => "full",
                Precision::Relaxed => "relaxed",
            },
            "kernels": kernels.collect::<Value>(),
            "reductions": reductions.collect::<Value>(),
            "invokables": each(&module.invokables, |it| json!({"name": it.name, "parameters": fields(&it.parameters)})),
            "has_init": module.init.is_some(),
            "globals": self.globals(true),
            "statics": self.globals(false),
            "globals_size": self.layout.bytes,
        })
    }

    fn globals(&self, exported: bool) -> Value {
        let placed = self.module.globals.iter().zip(&self.layout.offsets);
        let describe = |(global, offset): (&Global, &u32)| {
            json!({
                "name": global.name,
                "type": data_type(&global.ty),
                "offset": offset,
                "constant": global.constant,
                "initial": global.initial.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
            })
        };
        placed.filter(|(global, _)| global.exported == exported).map(describe).collect()
    }

    fn placement(&self, routine: Routine) -> Value {
        let plan = match self.program.plan(routine) {
            Ok(plan) => plan,
            Err(Fallback { reason, .. }) => return json!({"runs_on": "host", "reason": reason}),
        };
        let abi::Features { int64, float64, float32_modes, float64_modes, subgroup_shuffle, .. } = plan.needs;
        let features = [
            ("robustBufferAccess", true),
            ("shaderInt64", int64),
            ("shaderFloat64", float64),
            ("shaderSignedZeroInfNanPreserveFloat32", float32_modes.specials),
            ("shaderSignedZeroInfNanPreserveFloat64", float64_modes.specials),
            ("shaderDenormPreserveFloat32", float32_modes.subnormals),
            ("shaderDenormPreserveFloat64", float64_modes.subnormals),
            ("shaderRoundingModeRTEFloat32", float32_modes.nearest_even),
            ("shaderRoundingModeRTEFloat64", float64_modes.nearest_even),
            ("subgroupShuffle", subgroup_shuffle),
        ];
        let features: Value = features.into_iter().filter_map(|(name, needed)| needed.then_some(name)).collect();
        let code = match routine {
            Routine::Kernel(_) => self.entry(&plan.stages[0]),
            Routine::Reduction(_) => json!({
                "stages": each(&plan.stages, |entry| self.entry(entry)),
                "scratch_size": plan.scratch.0,
                "scratch_size_per_group": plan.scratch.1,
            }),
        };
        let slots = |slots| each(slots, |slot| self.slot(slot));
        joined([
            json!({"runs_on": "gpu", "features": features, "narrows_double": plan.narrows_double}),
            code,
            json!({"pointers": slots(&plan.pointers), "not_objects": slots(&plan.not_objects)}),
        ])
    }

    fn entry(&self, entry: &Entry) -> Value {
        let bindings = entry.bindings.iter().enumerate().map(|(number, binding)| {
            let descriptor = if binding.resource == Resource::Uniforms { "uniform_buffer" } else { "storage_buffer" };
            joined([
                json!({"binding": number, "descriptor": descriptor}),
                self.resource(binding, entry),
                json!({"reads": binding.reads, "writes": binding.writes}),
            ])
        });
        json!({
            "entry_point": entry.name,
            "workgroup_size": [entry.workgroup_size, 1, 1],
            "cells_per_thread": [entry.cells[0], entry.cells[1], 1],
            "max_width_log2": entry.max_width_log2,
            "grid": match entry.grid {
                Grid::Tiled => "tiled",
                Grid::Strided => "strided",
                Grid::Single => "single",
            },
            "bindings": bindings.collect::<Value>(),
            "push_constants": each(&entry.push_words, |word| self.word(word)),
        })
    }

    fn resource(&self, binding: &Binding, entry: &Entry) -> Value {
        let constants = |globals: &[GlobalId], words: &[Word]| {
            let (copies, words) = (each(globals, |&global| self.part(global)), each(words, |word| self.word(word)));
            json!({"kind": "constants", "copies": copies, "words": words})
        };
        match &binding.resource {
            Resource::Object(object) => {
                json!({"kind": "object", "object": self.object(object), "cells_only": binding.cells_only})
            }
            Resource::Uniforms => constants(&entry.uniform_globals, &entry.uniform_words),
            Resource::Tables => constants(&entry.table_globals, &[]),
            Resource::Globals => {
                let uses = each(&entry.shared_globals, |&(global, _)| self.part(global));
                json!({"kind": "globals", "size": self.layout.bytes, "uses": uses})
            }
            Resource::Scratch => json!({"kind": "scratch"}),
            Resource::Report => json!({"kind": "report", "size": 4 * abi::report::WORDS}),
        }
    }

    /// One global's bytes in the block of globals, padding included.
    fn part(&self, id: GlobalId) -> Value {
        let Global { name, ty, .. } = &self.module[id];
        json!({"name": name, "offset": self.layout.offsets[id.index()], "size": ty.size().next_multiple_of(16)})
    }

    fn within_global(&self, id: GlobalId, offset: u32) -> Value {
        json!({"kind": "global", "name": self.module[id].name, "offset": self.layout.offsets[id.index()] + offset})
    }

    fn word(&self, word: &Word) -> Value {
        match word {
            Word::Begin(axis) => json!({"kind": "begin", "axis": *axis as usize}),
            Word::End(axis) => json!({"kind": "end", "axis": *axis as usize}),
            Word::WidthLog2 => json!({"kind": "width_log2"}),
            Word::Groups => json!({"kind": "groups"}),
            Word::GroupsBefore => json!({"kind": "groups_before"}),
            Word::Dimension(axis) => json!({"kind": "dimension", "axis": *axis as usize}),
            Word::Global(global, offset) => self.within_global(*global, *offset),
            Word::Region(object) => json!({"kind": "handle", "object": self.object(object)}),
            Word::Query(object, query) => {
                json!({"kind": "query", "object": self.object(object), "query": name_of(*query)})
            }
            Word::Base(object) => json!({"kind": "base", "object": self.object(object)}),
            Word::Seed => json!({"kind": "seed"}),
            Word::Tag => json!({"kind": "tag"}),
        }
    }

    fn object(&self, object: &Object) -> Value {
        match object {
            Object::Input(index) => json!({"kind": "input", "index": index}),
            Object::Output => json!({"kind": "output"}),
            Object::UserData => json!({"kind": "user_data"}),
            Object::Held(slot) => json!({"kind": "held", "slot": self.slot(slot)}),
            Object::ElementOf(object) => json!({"kind": "element_of", "object": self.object(object)}),
        }
    }

    fn slot(&self, slot: &Slot) -> Value {
        match &slot.holder {
            Holder::Global(global) => self.within_global(*global, slot.offset),
            Holder::Object(object) => json!({"kind": "object", "object": self.object(object), "offset": slot.offset}),
        }
    }
}

fn each<T>(items: &[T], describe: impl Fn(&T) -> Value) -> Value {
    items.iter().map(describe).collect()
}

/// One object with the members of several, in their order.
fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    objects.into_iter().flat_map(|mut it| std::mem::take(it.as_object_mut().expect("each is an object"))).collect()
}

fn input(input: &Input) -> Value {
    json!({"name": input.name, "type": data_type(&input.ty)})
}

fn fields(layout: &Struct) -> Value {
    each(&layout.fields, |field| {
        let mut described = json!({"name": field.name, "type": data_type(&field.ty), "offset": field.offset});
        if let Some((first, width)) = field.bits {
            described["bits"] = json!({"first": first, "width": width});
        }
        described
    })
}

fn data_type(ty: &DataType) -> Value {
    let form = match ty {
        DataType::Void => json!({"kind": "void"}),
        DataType::Bool => json!({"kind": "bool"}),
        DataType::Number(number, lanes) => json!({"kind": "number", "scalar": number.name(), "lanes": lanes}),
        DataType::Matrix(order) => json!({"kind": "matrix", "order": order}),
        DataType::Array(item, count) => json!({"kind": "array", "item": data_type(item), "count": count}),
        DataType::Struct(layout) if layout.union => json!({"kind": "union", "fields": fields(layout)}),
        DataType::Struct(layout) => json!({"kind": "struct", "fields": fields(layout)}),
        DataType::Pointer(target) => json!({"kind": "pointer", "target": target.to_string()}),
        DataType::Object(_) => json!({"kind": "handle"}),
    };
    joined([json!({"name": ty.to_string(), "size": ty.size(), "align": ty.align()}), form])
}

fn name_of(query: Query) -> &'static str {
    match query {
        Query::Dimension(Axis::X) => "width",
        Query::Dimension(Axis::Y) => "height",
        Query::Dimension(Axis::Z) => "depth",
        Query::RowPitch => "row_pitch",
        Query::SlicePitch => "slice_pitch",
        Query::CellBytes => "cell_size",
        Query::Bytes => "size",
        Query::Element => "element",
        Query::DataType => "data_type",
        Query::DataKind => "data_kind",
        Query::VectorSize => "vector_size",
        Query::SubElementCount => "sub_element_count",
        Query::Minification => "minification",
        Query::Magnification => "magnification",
        Query::WrapS => "wrap_s",
        Query::WrapT => "wrap_t",
        Query::Anisotropy => "anisotropy",
        Query::UOffset => "u_offset",
        Query::VOffset => "v_offset",
        Query::ChromaPitch => "chroma_pitch",
        Query::ChromaStep => "chroma_step",
        Query::LastLevel => "last_level",
        Query::HasFaces => "has_faces",
    }
}
