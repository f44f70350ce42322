//! The JSON description of a program: all that another Vulkan host needs beside the SPIR-V.
//!
//! It is a stored format, so it has types of its own, and a change to them that an old reader would misread needs a
//! new [`FORMAT`]. `docs/spirv-contract.md` explains each field.

use rsc_ir::interface::{self, DataType};
use rsc_ir::{Axis, GlobalId, GlobalLayout, Module, Precision, Query};
use rsc_spirv::Program;
use rsc_spirv::abi::{self, Fallback, Holder, Plan, Routine};
use serde::Serialize;

const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Description<'a> {
    format: u32,
    name: &'a str,
    profile: &'static str,
    precision: &'static str,
    kernels: Vec<Kernel<'a>>,
    reductions: Vec<Reduction<'a>>,
    invokables: Vec<Invokable<'a>>,
    has_init: bool,
    globals: Vec<Global<'a>>,
    statics: Vec<Global<'a>>,
    globals_size: u32,
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: &'a str,
    #[serde(flatten)]
    placement: Placement<'a, Entry<'a>>,
    inputs: Vec<Input<'a>>,
    output: Option<Type<'a>>,
    user_data: Option<Type<'a>>,
}

#[derive(Serialize)]
struct Reduction<'a> {
    name: &'a str,
    #[serde(flatten)]
    placement: Placement<'a, Stages<'a>>,
    inputs: Vec<Input<'a>>,
    result: Type<'a>,
}

#[derive(Serialize)]
#[serde(tag = "runs_on", rename_all = "snake_case")]
enum Placement<'a, T> {
    Gpu {
        features: Vec<&'static str>,
        narrows_double: bool,
        #[serde(flatten)]
        code: T,
        pointers: Vec<Slot<'a>>,
        not_objects: Vec<Slot<'a>>,
    },
    Host {
        reason: &'a str,
    },
}

#[derive(Serialize)]
struct Stages<'a> {
    stages: Vec<Entry<'a>>,
    scratch_size: u32,
    scratch_size_per_group: u32,
}

#[derive(Serialize)]
struct Entry<'a> {
    entry_point: &'a str,
    workgroup_size: [u32; 3],
    cells_per_thread: [u32; 3],
    max_width_log2: u32,
    grid: &'static str,
    bindings: Vec<Binding<'a>>,
    push_constants: Vec<Word<'a>>,
}

#[derive(Serialize)]
struct Binding<'a> {
    binding: usize,
    descriptor: &'static str,
    #[serde(flatten)]
    resource: Resource<'a>,
    reads: bool,
    writes: bool,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Resource<'a> {
    Object { object: Object<'a>, cells_only: bool },
    Constants { copies: Vec<Part<'a>>, words: Vec<Word<'a>> },
    Globals { size: u32, uses: Vec<Part<'a>> },
    Scratch,
    Report { size: u32 },
}

/// One global's bytes in the block of globals, padding included.
#[derive(Serialize)]
struct Part<'a> {
    name: &'a str,
    offset: u32,
    size: u32,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Word<'a> {
    Begin { axis: usize },
    End { axis: usize },
    WidthLog2,
    Groups,
    GroupsBefore,
    Dimension { axis: usize },
    Global { name: &'a str, offset: u32 },
    Handle { object: Object<'a> },
    Query { object: Object<'a>, query: &'static str },
    Base { object: Object<'a> },
    Seed,
    Tag,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Object<'a> {
    Input { index: u32 },
    Output,
    UserData,
    Held { slot: Slot<'a> },
    ElementOf { object: Box<Object<'a>> },
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Slot<'a> {
    Global { name: &'a str, offset: u32 },
    Object { object: Box<Object<'a>>, offset: u32 },
}

#[derive(Serialize)]
struct Invokable<'a> {
    name: &'a str,
    parameters: Vec<Field<'a>>,
}

#[derive(Serialize)]
struct Global<'a> {
    name: &'a str,
    r#type: Type<'a>,
    offset: u32,
    constant: bool,
    initial: String,
}

#[derive(Serialize)]
struct Input<'a> {
    name: &'a str,
    r#type: Type<'a>,
}

#[derive(Serialize)]
struct Type<'a> {
    name: String,
    size: u32,
    align: u32,
    #[serde(flatten)]
    form: Form<'a>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Form<'a> {
    Void,
    Bool,
    Number { scalar: &'static str, lanes: u8 },
    Matrix { order: u8 },
    Array { item: Box<Type<'a>>, count: u32 },
    Struct { fields: Vec<Field<'a>> },
    Union { fields: Vec<Field<'a>> },
    Pointer { target: String },
    Handle,
}

#[derive(Serialize)]
struct Field<'a> {
    name: &'a str,
    r#type: Type<'a>,
    offset: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits: Option<Bits>,
}

#[derive(Serialize)]
struct Bits {
    first: u8,
    width: u8,
}

/// Describes the script's interface and how to dispatch its SPIR-V, as JSON that ends in a newline.
pub fn to_json(program: &Program) -> String {
    let describer = Describer { program, module: program.module(), layout: program.module().global_layout() };
    let text = serde_json::to_string_pretty(&describer.description());
    text.expect("every part of a description has a form in JSON") + "\n"
}

struct Describer<'a> {
    program: &'a Program,
    module: &'a Module,
    layout: GlobalLayout,
}

impl<'a> Describer<'a> {
    fn description(&self) -> Description<'a> {
        let module = self.module;
        let kernels = (0..).zip(&module.kernels).map(|(index, kernel)| Kernel {
            name: &kernel.name,
            placement: self.placement(Routine::Kernel(index), |plan| self.entry(&plan.stages[0])),
            inputs: inputs(&kernel.inputs),
            output: kernel.output.as_ref().map(data_type),
            user_data: kernel.user_data.as_ref().map(data_type),
        });
        let reductions = (0..).zip(&module.reductions).map(|(index, reduction)| Reduction {
            name: &reduction.name,
            placement: self.placement(Routine::Reduction(index), |plan| Stages {
                stages: plan.stages.iter().map(|entry| self.entry(entry)).collect(),
                scratch_size: plan.scratch.0,
                scratch_size_per_group: plan.scratch.1,
            }),
            inputs: inputs(&reduction.inputs),
            result: data_type(&reduction.result),
        });
        let invokables = module.invokables.iter();
        Description {
            format: FORMAT,
            name: &module.name,
            profile: self.program.options().profile.name(),
            precision: match module.precision {
                Precision::Full => "full",
                Precision::Relaxed => "relaxed",
            },
            kernels: kernels.collect(),
            reductions: reductions.collect(),
            invokables: invokables.map(|f| Invokable { name: &f.name, parameters: fields(&f.parameters) }).collect(),
            has_init: module.init.is_some(),
            globals: self.globals(true),
            statics: self.globals(false),
            globals_size: self.layout.bytes,
        }
    }

    fn globals(&self, exported: bool) -> Vec<Global<'a>> {
        let placed = self.module.globals.iter().zip(&self.layout.offsets);
        let describe = |(global, &offset): (&'a rsc_ir::Global, _)| Global {
            name: &global.name,
            r#type: data_type(&global.ty),
            offset,
            constant: global.constant,
            initial: global.initial.iter().map(|byte| format!("{byte:02x}")).collect(),
        };
        placed.filter(|(global, _)| global.exported == exported).map(describe).collect()
    }

    fn placement<T>(&self, routine: Routine, code: impl FnOnce(&'a Plan) -> T) -> Placement<'a, T> {
        let plan = match self.program.plan(routine) {
            Ok(plan) => plan,
            Err(Fallback { reason, .. }) => return Placement::Host { reason },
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
        Placement::Gpu {
            features: features.into_iter().filter_map(|(name, needed)| needed.then_some(name)).collect(),
            narrows_double: plan.narrows_double,
            code: code(plan),
            pointers: plan.pointers.iter().map(|slot| self.slot(slot)).collect(),
            not_objects: plan.not_objects.iter().map(|slot| self.slot(slot)).collect(),
        }
    }

    fn entry(&self, entry: &'a abi::Entry) -> Entry<'a> {
        let bindings = entry.bindings.iter().enumerate().map(|(number, binding)| Binding {
            binding: number,
            descriptor: if binding.resource == abi::Resource::Uniforms { "uniform_buffer" } else { "storage_buffer" },
            resource: self.resource(binding, entry),
            reads: binding.reads,
            writes: binding.writes,
        });
        Entry {
            entry_point: &entry.name,
            workgroup_size: [entry.workgroup_size, 1, 1],
            cells_per_thread: [entry.cells[0], entry.cells[1], 1],
            max_width_log2: entry.max_width_log2,
            grid: match entry.grid {
                abi::Grid::Tiled => "tiled",
                abi::Grid::Strided => "strided",
                abi::Grid::Single => "single",
            },
            bindings: bindings.collect(),
            push_constants: self.words(&entry.push_words),
        }
    }

    fn resource(&self, binding: &abi::Binding, entry: &abi::Entry) -> Resource<'a> {
        let parts = |globals: &[GlobalId]| globals.iter().map(|&global| self.part(global)).collect();
        match &binding.resource {
            abi::Resource::Object(object) => {
                Resource::Object { object: self.object(object), cells_only: binding.cells_only }
            }
            abi::Resource::Uniforms => {
                Resource::Constants { words: self.words(&entry.uniform_words), copies: parts(&entry.uniform_globals) }
            }
            abi::Resource::Tables => Resource::Constants { words: Vec::new(), copies: parts(&entry.table_globals) },
            abi::Resource::Globals => Resource::Globals {
                size: self.layout.bytes,
                uses: entry.shared_globals.iter().map(|&(global, _)| self.part(global)).collect(),
            },
            abi::Resource::Scratch => Resource::Scratch,
            abi::Resource::Report => Resource::Report { size: 4 * abi::report::WORDS },
        }
    }

    fn part(&self, id: GlobalId) -> Part<'a> {
        let global = &self.module[id];
        Part {
            name: &global.name,
            offset: self.layout.offsets[id.index()],
            size: global.ty.size().next_multiple_of(16),
        }
    }

    fn words(&self, words: &[abi::Word]) -> Vec<Word<'a>> {
        let word = |word: &abi::Word| match *word {
            abi::Word::Begin(axis) => Word::Begin { axis: axis as usize },
            abi::Word::End(axis) => Word::End { axis: axis as usize },
            abi::Word::WidthLog2 => Word::WidthLog2,
            abi::Word::Groups => Word::Groups,
            abi::Word::GroupsBefore => Word::GroupsBefore,
            abi::Word::Dimension(axis) => Word::Dimension { axis: axis as usize },
            abi::Word::Global(global, within) => {
                let Part { name, offset, .. } = self.part(global);
                Word::Global { name, offset: offset + within }
            }
            abi::Word::Region(ref object) => Word::Handle { object: self.object(object) },
            abi::Word::Query(ref object, query) => Word::Query { object: self.object(object), query: name_of(query) },
            abi::Word::Base(ref object) => Word::Base { object: self.object(object) },
            abi::Word::Seed => Word::Seed,
            abi::Word::Tag => Word::Tag,
        };
        words.iter().map(word).collect()
    }

    fn object(&self, object: &abi::Object) -> Object<'a> {
        match object {
            abi::Object::Input(index) => Object::Input { index: *index },
            abi::Object::Output => Object::Output,
            abi::Object::UserData => Object::UserData,
            abi::Object::Held(slot) => Object::Held { slot: self.slot(slot) },
            abi::Object::ElementOf(object) => Object::ElementOf { object: Box::new(self.object(object)) },
        }
    }

    fn slot(&self, slot: &abi::Slot) -> Slot<'a> {
        match &slot.holder {
            Holder::Global(global) => {
                let Part { name, offset, .. } = self.part(*global);
                Slot::Global { name, offset: offset + slot.offset }
            }
            Holder::Object(object) => Slot::Object { object: Box::new(self.object(object)), offset: slot.offset },
        }
    }
}

fn inputs(inputs: &[interface::Input]) -> Vec<Input<'_>> {
    inputs.iter().map(|input| Input { name: &input.name, r#type: data_type(&input.ty) }).collect()
}

fn fields(layout: &interface::Struct) -> Vec<Field<'_>> {
    let fields = layout.fields.iter().map(|field| Field {
        name: &field.name,
        r#type: data_type(&field.ty),
        offset: field.offset,
        bits: field.bits.map(|(first, width)| Bits { first, width }),
    });
    fields.collect()
}

fn data_type(ty: &DataType) -> Type<'_> {
    let form = match ty {
        DataType::Void => Form::Void,
        DataType::Bool => Form::Bool,
        DataType::Number(number, lanes) => Form::Number { scalar: number.name(), lanes: *lanes },
        DataType::Matrix(order) => Form::Matrix { order: *order },
        DataType::Array(item, count) => Form::Array { item: Box::new(data_type(item)), count: *count },
        DataType::Struct(layout) if layout.union => Form::Union { fields: fields(layout) },
        DataType::Struct(layout) => Form::Struct { fields: fields(layout) },
        DataType::Pointer(target) => Form::Pointer { target: target.to_string() },
        DataType::Object(_) => Form::Handle,
    };
    Type { name: ty.to_string(), size: ty.size(), align: ty.align(), form }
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
