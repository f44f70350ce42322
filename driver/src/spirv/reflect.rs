//! Reading each entry point's interface from its slice.

use rustc_hash::FxHashMap;
use spirv::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::interface::{BindingInfo, BindingKind, ConstantInfo, ConstantKind, EntryPoint};
use super::listing::{Instruction, Listing, invalid, string};
use super::slice::{Slice, is_workgroup_size};
use crate::types::Result;

/// What an entry point asks of a device.
pub(crate) struct Requirements {
    pub slice: Slice,
    /// The specialisation constant, if any, that sets each axis of the workgroup.
    pub size_constants: [Option<u32>; 3],
    pub uses_local_size_id: bool,
    /// The bytes of workgroup memory, at the least and with specialisation constants at their defaults.
    pub workgroup_memory: u64,
    /// Each float control that it sets, with the width.
    pub float_controls: Vec<(ExecutionMode, u32)>,
    /// Something that it uses and that this crate cannot provide.
    pub obstacle: Option<String>,
}

/// For each axis of a workgroup, its size and the specialisation constant that can change it.
type Size = [(u32, Option<u32>); 3];

/// Gives the slice of the `OpEntryPoint` at a position, with the `WorkgroupSize` built-in that counts.
pub(super) type Slicer<'a> = &'a dyn Fn(&Listing, usize, Option<u32>) -> Slice;

pub(super) fn entry_points(code: &Listing, slicer: Slicer<'_>) -> Result<Vec<(EntryPoint, Requirements)>> {
    let is_compute = |&position: &usize| {
        let instruction = &code.instructions[position];
        instruction.op == Op::EntryPoint && code.words(instruction)[1] == ExecutionModel::GLCompute as u32
    };
    let positions: Vec<_> = (0..code.instructions.len()).filter(is_compute).collect();
    let reflector = Reflector { code, slicer, sizes: type_sizes(code), built_in: built_in_size(code)? };
    positions.iter().map(|&position| reflector.entry_point(position, positions.len() > 1)).collect()
}

struct Reflector<'a> {
    code: &'a Listing,
    slicer: Slicer<'a>,
    sizes: FxHashMap<u32, u64>,
    /// The ID and value of the `WorkgroupSize` built-in.
    built_in: Option<(u32, Size)>,
}

impl Reflector<'_> {
    fn entry_point(&self, position: usize, has_siblings: bool) -> Result<(EntryPoint, Requirements)> {
        let code = self.code;
        let name = string(&code.words(&code.instructions[position])[3..]);
        if code.definition(code.words(&code.instructions[position])[2]).op != Op::Function {
            return invalid(format!("the entry point `{name}` is not a function"));
        }
        let slice = (self.slicer)(code, position, self.built_in.map(|(id, _)| id));
        let mut public = EntryPoint {
            name,
            workgroup_size: [0; 3],
            bindings: Vec::new(),
            push_constant_size: 0,
            constants: Vec::new(),
            capabilities: slice.capabilities.iter().map(|capability| format!("{capability:?}")).collect(),
            has_loops: false,
        };
        let (mut local_size, mut uses_local_size_id, mut workgroup_memory) = (None, false, 0u64);
        let (mut float_controls, mut obstacle) = (Vec::new(), None);
        for instruction in slice.instructions(code) {
            let words = code.words(instruction);
            match instruction.op {
                Op::ExecutionMode | Op::ExecutionModeId => match (ExecutionMode::from_u32(words[2]), &words[3..]) {
                    (Some(ExecutionMode::LocalSize), &[x, y, z]) => {
                        local_size = Some([x, y, z].map(|axis| (axis, None)))
                    }
                    (Some(ExecutionMode::LocalSizeId), axes) => {
                        (local_size, uses_local_size_id) = (Some(size_of_constants(code, axes)?), true);
                    }
                    (Some(mode), &[width]) => float_controls.push((mode, width)),
                    _ => {}
                },
                Op::Variable => {
                    let pointee = self.pointee(instruction)?;
                    match StorageClass::from_u32(words[3]) {
                        Some(StorageClass::Uniform | StorageClass::StorageBuffer) => {
                            match self.binding(words, pointee)? {
                                Some(binding) => public.bindings.push(binding),
                                None => obstacle = Some("an array of buffers without a constant length".into()),
                            }
                        }
                        Some(StorageClass::PushConstant) => {
                            public.push_constant_size = self.size(pointee).min(1 << 30).next_multiple_of(4) as u32;
                        }
                        Some(StorageClass::Workgroup) => {
                            workgroup_memory = workgroup_memory.saturating_add(self.size(pointee))
                        }
                        Some(StorageClass::UniformConstant) => obstacle = Some("an image or a sampler".into()),
                        _ => {}
                    }
                }
                Op::ExtInstImport if string(&words[2..]) != "GLSL.std.450" => {
                    obstacle = Some(format!("the instruction set `{}`", string(&words[2..])));
                }
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                    public.constants.extend(self.constant(instruction));
                }
                Op::LoopMerge => public.has_loops = true,
                _ => {}
            }
        }

        let size = self.workgroup_size(&public.name, local_size, has_siblings)?;
        public.workgroup_size = size.map(|(size, _)| size);
        public.constants.sort_by_key(|constant| constant.id);
        public.constants.dedup_by_key(|constant| constant.id);
        public.bindings = merge_aliases(public.bindings)?;
        let size_constants = size.map(|(_, constant)| constant);
        Ok((
            public,
            Requirements { slice, size_constants, uses_local_size_id, workgroup_memory, float_controls, obstacle },
        ))
    }

    /// The built-in overrides `LocalSize`. In a module of several entry points, that is the trace of a careless link.
    fn workgroup_size(&self, name: &str, local_size: Option<Size>, has_siblings: bool) -> Result<Size> {
        match (self.built_in, local_size) {
            (Some((_, built_in)), Some(own)) if has_siblings && show(built_in) != show(own) => invalid(format!(
                "its WorkgroupSize built-in ({}) conflicts with the LocalSize of `{name}` ({}); {CONFLICT_ADVICE}",
                show(built_in),
                show(own),
            )),
            (Some((_, size)), _) | (None, Some(size)) => Ok(size),
            (None, None) => invalid(format!("`{name}` has no workgroup size")),
        }
    }

    fn size(&self, ty: u32) -> u64 {
        self.sizes.get(&ty).copied().unwrap_or(0)
    }

    fn pointee(&self, variable: &Instruction) -> Result<u32> {
        let pointer = self.code.definition(self.code.words(variable)[1]);
        if pointer.op == Op::TypePointer {
            Ok(self.code.words(pointer)[3])
        } else {
            invalid("a variable's type is not a pointer")
        }
    }

    /// Describes a buffer variable, unless it is an array of unknown length.
    fn binding(&self, variable: &[u32], pointee: u32) -> Result<Option<BindingInfo>> {
        let (code, id) = (self.code, variable[2]);
        let ty = code.definition(pointee);
        let (block, count) = match ty.op {
            Op::TypeArray
                if let &[_, _, element, length] = code.words(ty)
                    && code.definition(length).op == Op::Constant =>
            {
                (element, value(code, length))
            }
            Op::TypeArray | Op::TypeRuntimeArray => return Ok(None),
            _ => (pointee, Some(1)),
        };
        let (Some(set), Some(binding), Some(count @ 1..)) = (
            code.decoration(id, Decoration::DescriptorSet),
            code.decoration(id, Decoration::Binding),
            count.and_then(|count| u32::try_from(count).ok()),
        ) else {
            return invalid(format!("the buffer with ID {id} lacks a set, a binding or a length"));
        };
        let is_storage = variable[3] == StorageClass::StorageBuffer as u32
            || code.decoration(block, Decoration::BufferBlock).is_some();
        let mut members = 0..code.parts(block).len();
        let is_read_only = code.decoration(id, Decoration::NonWritable).is_some()
            || members.all(|member| code.member_decoration(block, member, Decoration::NonWritable).is_some());
        Ok(Some(BindingInfo {
            set,
            binding,
            count,
            kind: if is_storage { BindingKind::Storage } else { BindingKind::Uniform },
            name: code.name(id).or_else(|| code.name(block)),
            writable: is_storage && !is_read_only,
            min_size: self.size(block),
        }))
    }

    fn constant(&self, instruction: &Instruction) -> Option<ConstantInfo> {
        let (code, result) = (self.code, instruction.result?);
        let ty = code.definition(code.words(instruction)[1]);
        let (kind, bits) = match (ty.op, code.words(ty)) {
            (Op::TypeInt, &[_, _, bits, 0]) => (ConstantKind::Unsigned, bits),
            (Op::TypeInt, &[_, _, bits, _]) => (ConstantKind::Signed, bits),
            (Op::TypeFloat, &[_, _, bits, ..]) => (ConstantKind::Float, bits),
            _ => (ConstantKind::Bool, 32),
        };
        let default = value(code, result).unwrap_or((instruction.op == Op::SpecConstantTrue).into());
        Some(ConstantInfo {
            id: code.decoration(result, Decoration::SpecId)?,
            name: code.name(result),
            kind,
            bits,
            default,
        })
    }
}

const CONFLICT_ADVICE: &str = "the built-in applies to every entry point, so remove it before linking";

fn show(size: Size) -> String {
    format!("{}x{}x{}", size[0].0, size[1].0, size[2].0)
}

fn built_in_size(code: &Listing) -> Result<Option<(u32, Size)>> {
    let mut first = None;
    for decoration in code.instructions.iter().filter(|instruction| is_workgroup_size(code, instruction)) {
        let id = code.words(decoration)[1];
        let size = size_of_constants(code, code.parts(id))?;
        let (_, earlier) = *first.get_or_insert((id, size));
        if earlier != size {
            let (earlier, size) = (show(earlier), show(size));
            return invalid(format!("its WorkgroupSize built-ins conflict ({earlier} and {size}); {CONFLICT_ADVICE}"));
        }
    }
    Ok(first)
}

fn size_of_constants(code: &Listing, ids: &[u32]) -> Result<Size> {
    let axis = |&id| Some((u32::try_from(value(code, id)?).ok()?, code.decoration(id, Decoration::SpecId)));
    let axes: Option<Vec<_>> = ids.iter().map(axis).collect();
    axes.and_then(|axes| axes.try_into().ok())
        .map_or_else(|| invalid("a workgroup size is not three plain constants"), Ok)
}

/// The bits of a scalar constant, or the default of a specialisation constant.
fn value(code: &Listing, id: u32) -> Option<u64> {
    let constant = code.definition(id);
    let literal = matches!(constant.op, Op::Constant | Op::SpecConstant).then(|| &code.words(constant)[3..])?;
    Some(literal.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word)))
}

/// The bytes that each type spans: by its decorations where it has a layout, else packed.
fn type_sizes(code: &Listing) -> FxHashMap<u32, u64> {
    let mut sizes = FxHashMap::<u32, u64>::default();
    for ty in code.instructions.iter().filter(|instruction| instruction.op.is_type()) {
        let (Some(id), words) = (ty.result, code.words(ty)) else { continue };
        let size = |id: u32| sizes.get(&id).copied().unwrap_or(0);
        let size = match ty.op {
            Op::TypeBool => 4,
            Op::TypeInt | Op::TypeFloat => u64::from(words[2] / 8),
            Op::TypeVector | Op::TypeMatrix => size(words[2]).saturating_mul(words[3].into()),
            Op::TypeArray => {
                let stride = code.decoration(id, Decoration::ArrayStride).map_or(size(words[2]), u64::from);
                let length = value(code, words[3]).unwrap_or(1);
                stride.saturating_mul(length.saturating_sub(1)).saturating_add(size(words[2]))
            }
            Op::TypeStruct => words[2..].iter().enumerate().fold(0, |end: u64, (index, &member)| {
                let offset = code.member_decoration(id, index, Decoration::Offset).map_or(end, u64::from);
                end.max(offset.saturating_add(size(member).saturating_add(matrix_padding(code, id, index, &sizes))))
            }),
            _ => 0,
        };
        sizes.insert(id, size.min(1 << 48));
    }
    sizes
}

/// How far a member that is a matrix, or an array of them, reaches past its packed size.
fn matrix_padding(code: &Listing, parent: u32, index: usize, sizes: &FxHashMap<u32, u64>) -> u64 {
    let padding = || {
        let stride = u64::from(code.member_decoration(parent, index, Decoration::MatrixStride)?);
        // Only earlier definitions are followed, so a damaged module cannot lead round in circles.
        let inner = |&id: &u32| {
            let element = (code.definition(id).op == Op::TypeArray).then(|| code.parts(id)[0])?;
            (code.definitions[&element] < code.definitions[&id]).then_some(element)
        };
        let matrix = std::iter::successors(Some(code.parts(parent)[index]), inner).last()?;
        let (&packed, ty) = (sizes.get(&matrix)?, code.definition(matrix));
        let (Op::TypeMatrix, &[_, _, column, columns]) = (ty.op, code.words(ty)) else { return None };
        let rows = *code.words(code.definition(column)).get(3)?;
        let is_row_major = code.member_decoration(parent, index, Decoration::RowMajor).is_some();
        let vectors = u64::from(if is_row_major { rows } else { columns });
        (stride * vectors.checked_sub(1)? + packed / vectors).checked_sub(packed)
    };
    padding().unwrap_or(0)
}

/// Several variables may view one binding as different types.
fn merge_aliases(mut variables: Vec<BindingInfo>) -> Result<Vec<BindingInfo>> {
    variables.sort_by_key(|variable| (variable.set, variable.binding));
    let mut bindings: Vec<BindingInfo> = Vec::new();
    for variable in variables {
        match bindings.last_mut().filter(|last| (last.set, last.binding) == (variable.set, variable.binding)) {
            Some(last) if last.kind != variable.kind => return invalid(format!("{last} is both uniform and storage")),
            Some(last) => {
                last.count = last.count.max(variable.count);
                last.writable |= variable.writable;
                last.min_size = last.min_size.max(variable.min_size);
            }
            None => bindings.push(variable),
        }
    }
    Ok(bindings)
}
