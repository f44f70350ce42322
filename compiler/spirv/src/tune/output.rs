//! Keeps a kernel's output cell in registers until the cell is done.
//!
//! An old-style kernel stores lane by lane, on several paths, and may leave lanes alone. In a local, all of that
//! becomes one store of the whole cell, which can merge with its neighbours'.

use super::Target;
use crate::abi::Object;
use crate::cell::{CellFunction, pointer};
use rsc_ir::analysis::accesses;
use rsc_ir::interface::DataType;
use rsc_ir::passes::{inline_into, optimize};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Builder, Function, Inst, KnownRegion, Local, Op, Type};

/// The largest cell that is worth keeping in registers.
const MAX_CELL_BYTES: u32 = 128;

/// Rewrites a cell function whose first operand is the output, where no other access could tell.
pub(crate) fn keep_output_in_registers(
    target: &mut Target<'_, '_>,
    cell: &mut CellFunction,
    returns_cell: bool,
    assumptions: &Assumptions<'_>,
) {
    let (source, output) = (&cell.function, &cell.operands[0]);
    let all = accesses(source);
    let Some(bytes) = output.bytes.filter(|&bytes| bytes <= MAX_CELL_BYTES) else { return };
    let own: Vec<_> = all.iter().filter(|it| it.space() == Some(output.space)).collect();
    let Some(&first_write) = own.iter().find(|it| it.writes) else { return };
    let is_outermost = |inst: &Inst| source.insts(Function::BODY).any(|it| std::ptr::eq(it, inst));
    let is_already_whole =
        own.iter().filter(|it| it.writes).count() == 1 && first_write.bytes == bytes && is_outermost(first_write.inst);
    if is_already_whole || cell.is_opaque() || !cell.keeps_to_own_cell(0, &all) {
        return;
    }
    // Under another name, a read could miss this cell's stores, and a write be undone by them.
    let mut aliases =
        all.iter().filter(|it| it.space().is_some_and(|space| target.spaces.may_alias(space, output.space)));
    if aliases.any(|it| it.writes || it.may_follow(first_write)) {
        return target.wish_for_aliases();
    }

    // The function takes the local's region as a further parameter.
    let mut b = Builder::new(&source.name, &vec![Type::I32; source.params().len() + 1], &[]).assuming(assumptions);
    let params = b.params();
    source.params().iter().zip(&params).for_each(|(&old, &new)| b.assume(new, source.bounds(old)));
    let redirected = Rewriter::new(source, b).run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let mut args = to.values(&inst.args);
        for &(region, _) in inst.op.accesses() {
            if source.region_of(inst.args[region]) == KnownRegion::Bound(output.space) {
                args[region] = params[params.len() - 1];
                args[region + 1] = to.b.i32(source.base_and_offset(inst.args[region + 1]).1 as i32);
            }
        }
        to.copy_with(inst, &args);
    });

    let mut b = Builder::like(source).assuming(assumptions);
    let (mut args, local) = (b.params(), b.add_local(Local { bytes, ..Local::default() }));
    let (in_memory, in_local) = (pointer(&mut b, output.space, args[3]), b.local_pointer(local));
    b.copy(in_local, in_memory, bytes);
    // A kernel that returns the allocation's own element need not keep padding, and so reads nothing. For any other,
    // what its type leaves out may be someone's alpha.
    let is_own_element = target.facts.cell_bytes.iter().all(|(object, _)| *object != Object::Output);
    let mut is_padding = Vec::new();
    if returns_cell && is_own_element {
        is_padding.resize(bytes as usize, true);
        mark_members(&output.ty, 0, &mut is_padding);
    }
    for offset in (0..is_padding.len() as u32).filter(|&offset| is_padding[offset as usize]) {
        let (offset, zero) = (b.u32(offset), b.zero(Type::I8));
        let byte = b.offset_pointer(in_local, offset);
        b.store(byte, zero);
    }
    args.push(b.emit(Op::Local(local), &[], Type::I32));
    inline_into(&mut b, &redirected, &args);
    b.copy(in_memory, in_local, bytes);
    cell.function = optimize(&b.finish(), assumptions);
}

fn mark_members(ty: &DataType, offset: u32, is_padding: &mut [bool]) {
    let bytes = match ty {
        DataType::Number(number, lanes) => number.scalar().bytes() * u32::from(*lanes),
        DataType::Array(element, count) => {
            return (0..*count).for_each(|index| mark_members(element, offset + index * element.size(), is_padding));
        }
        DataType::Struct(layout) if layout.fields.iter().all(|field| field.bits.is_none()) => {
            return layout.fields.iter().for_each(|field| mark_members(&field.ty, offset + field.offset, is_padding));
        }
        _ => ty.size(),
    };
    is_padding[offset as usize..][..bytes as usize].fill(false);
}
