//! The cell function: the script's code for one cell, as `(x, y, z, offset of each own cell, ..., [accumulator])`.

use super::bind::first_dynamic;
use super::{Lowering, Space, pointer};
use crate::abi::Object;
use rsc_ir::analysis::{MemoryAccess, accesses};
use rsc_ir::interface::{DataType, Input};
use rsc_ir::{Bounds, Builder, Function, FunctionId, GpuOp, MAX_DIMENSION, Op, Type, Value};

/// An input or the output.
#[derive(Clone)]
pub(crate) struct Operand {
    pub space: u32,
    pub ty: DataType,
    /// The size of a cell, if it is known before the launch.
    pub bytes: Option<u32>,
}

/// A function for one cell, and the allocations whose cells it is handed.
pub(crate) struct CellFunction {
    pub function: Function,
    pub operands: Vec<Operand>,
}

/// What a kernel's or a reduction's adapter takes after the coordinates.
#[derive(Default)]
pub(crate) struct Signature<'s> {
    pub accumulator: bool,
    pub inputs: &'s [Input],
    pub output: Option<&'s DataType>,
    pub user_data: Option<&'s DataType>,
}

impl CellFunction {
    /// The parameter that holds the offset of an operand's cell.
    pub(crate) fn offset_of(&self, operand: usize) -> Value {
        self.function.params()[3 + operand]
    }

    /// Whether some region is decided while the shader runs, so that any access may be to any memory.
    pub(crate) fn is_opaque(&self) -> bool {
        first_dynamic(&self.function).is_some()
    }

    /// Whether its cells pass data to each other through atomics.
    pub(crate) fn is_fenced(&self) -> bool {
        self.function.find(Function::BODY, &mut |inst| inst.op == Op::Gpu(GpuOp::Fence)).is_some()
    }

    /// Whether every access to an operand lies within its own cell.
    pub(crate) fn keeps_to_own_cell(&self, operand: usize, accesses: &[MemoryAccess<'_>]) -> bool {
        let Operand { space, bytes: Some(size), .. } = self.operands[operand] else { return false };
        accesses.iter().filter(|access| access.space() == Some(space)).all(|access| {
            let (base, offset) = self.function.base_and_offset(access.offset);
            base == self.offset_of(operand) && offset >= 0 && offset + i64::from(access.bytes) <= size.into()
        })
    }
}

impl Lowering<'_> {
    /// A function that calls an adapter for one cell. Where an input is known to be the output, they are one operand.
    pub(crate) fn call_adapter(&mut self, name: &str, adapter: FunctionId, signature: &Signature<'_>) -> CellFunction {
        let inputs = signature.inputs.iter().enumerate().map(|(i, input)| (Object::Input(i as u32), &input.ty));
        let mut operands: Vec<Operand> = Vec::new();
        let mut positions = Vec::new();
        for (object, ty) in signature.output.map(|ty| (Object::Output, ty)).into_iter().chain(inputs) {
            let known = self.facts().cell_bytes.iter().find(|(known, _)| *known == object).map(|&(_, bytes)| bytes);
            let (bytes, space) =
                (known.or(Some(ty.size()).filter(|&size| size > 0)), self.spaces.number(Space::Object(object)));
            let in_place = signature.output.is_some() && self.facts().aliases.is_some();
            if in_place
                && operands.first().is_some_and(|it| self.spaces.may_alias(it.space, space) && it.bytes == bytes)
            {
                positions.push(0);
            } else {
                positions.push(operands.len());
                operands.push(Operand { space, ty: ty.clone(), bytes });
            }
        }
        self.plan.cell_order = self.script.prepared.cell_order(adapter);
        self.pointer_operands.extend(operands.iter().filter(|it| it.ty.holds_pointers()).map(|it| it.space));
        positions.rotate_left(usize::from(signature.output.is_some()));

        let mut b = coordinate_function(name, operands.len() + usize::from(signature.accumulator));
        let (params, start) = (b.params(), b.i32(0));
        let mut args = params[..3].to_vec();
        if signature.accumulator {
            args.push(b.pointer(params[params.len() - 1], start));
        }
        for position in positions {
            let zeros = operands[position].bytes.map_or(0, |bytes| bytes.trailing_zeros().min(4));
            b.assume(params[3 + position], Bounds::i32(i32::MIN, i32::MAX, zeros));
            args.push(pointer(&mut b, operands[position].space, params[3 + position]));
        }
        if let Some(ty) = signature.user_data {
            let space = self.spaces.number(Space::Object(Object::UserData));
            self.pointer_operands.extend(ty.holds_pointers().then_some(space));
            args.push(if self.facts().no_user_data { b.zero(Type::POINTER) } else { pointer(&mut b, space, start) });
        }
        b.emit_many(Op::Call(adapter), &args, &[]);
        CellFunction { function: b.finish(), operands }
    }

    /// Notes the operands whose accesses need no check, because the wrapper hands out only cells that exist.
    pub(crate) fn note_own_cells(&mut self, cell: &CellFunction) {
        let accesses = accesses(&cell.function);
        let own = (0..cell.operands.len()).filter(|&it| !cell.is_opaque() && cell.keeps_to_own_cell(it, &accesses));
        self.own_cells = own.map(|operand| cell.operands[operand].space).collect();
    }
}

/// Starts a function of the coordinates and this many more words.
pub(crate) fn coordinate_function<'a>(name: &str, more: usize) -> Builder<'a> {
    let mut b = Builder::new(name, &vec![Type::I32; 3 + more], &[]);
    for coordinate in b.params().into_iter().take(3) {
        b.assume(coordinate, Bounds::i32(0, MAX_DIMENSION as i32, 0));
    }
    b
}
