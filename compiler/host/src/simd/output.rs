//! Keeps an old-style kernel's output cell in registers, so that stores of single lanes on several paths become one.

use super::aliases::own_cell;
use super::{Kernel, Output};
use rsc_ir::analysis::{MemoryAccess, accesses, use_counts};
use rsc_ir::passes::{inline_into, optimize};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Builder, Function, Inst, KnownRegion, Local, Op, Type};

const MAX_CELL_BYTES: u32 = 16;

pub(super) struct Promoted {
    pub function: Function,
    /// Whether a load may now run before a store that it followed.
    pub delays_stores: bool,
}

/// Whether it pays to give each cell of a group its own accumulator, and changes nothing that a user relies on. With
/// coordinates, a tie would no longer go to the first cell. Other allocations would make the groups that are given up
/// on, and so a sum of floats, depend on the threads.
pub(super) fn may_spread_accumulator(kernel: Kernel<'_>) -> bool {
    let (source, bytes, uses) = (kernel.function, kernel.cell_bytes[0], use_counts(kernel.function));
    let is_plain = |access: &MemoryAccess<'_>| match access.region {
        KnownRegion::Global(id) => !access.writes && kernel.shared.get(id.index()) == Some(&false),
        _ => own_cell(kernel, access.region_value, access.offset, access.bytes).is_some(),
    };
    let is_wide = &mut |inst: &Inst| inst.op == Op::Store && source.ty(inst.args[2]).scalar.bytes() > 4;
    (bytes.is_power_of_two() && bytes <= MAX_CELL_BYTES && source.find(Function::BODY, is_wide).is_none())
        && source.params()[..3].iter().all(|coordinate| uses[coordinate.index()] == 0)
        && accesses(source).iter().all(is_plain)
}

/// `None` if there is nothing to gain, or if the kernel writes anything else, which storing the whole cell could undo.
pub(super) fn keep_in_registers(kernel: Kernel<'_>) -> Option<Promoted> {
    let (source, assumptions) = (kernel.function, kernel.assumptions);
    let index = if kernel.output? == Output::Cell { kernel.cell_bytes.len() - 1 } else { 0 };
    let (bytes, mut all) = (kernel.cell_bytes[index], accesses(source));
    all.retain(|access| !matches!(access.region, KnownRegion::Local(_)));
    let place = |region, offset, bytes| Some(own_cell(kernel, region, offset, bytes).filter(|it| it.0 == index)?.1);
    let is_own = |access: &MemoryAccess<'_>| place(access.region_value, access.offset, access.bytes).is_some();
    let writes: Vec<_> = all.iter().filter(|access| access.writes).collect();
    let &first = writes.first()?;
    let is_outermost = source.insts(Function::BODY).any(|inst| std::ptr::eq(inst, first.inst));
    let is_whole = writes.len() == 1 && first.bytes == bytes && is_outermost && first.inst.op == Op::Store;
    let is_plain = |access: &MemoryAccess<'_>| is_own(access) && !matches!(access.inst.op, Op::Atomic(_));
    let mut under_its_name = all.iter().filter(|access| access.writes || access.region_value == first.region_value);
    if is_whole || !bytes.is_power_of_two() || bytes > MAX_CELL_BYTES || !under_its_name.all(is_plain) {
        return None;
    }

    // The function takes the local's region as a further parameter.
    let mut b =
        Builder::new(&source.name, &[source.param_types(), vec![Type::I32]].concat(), &[]).assuming(assumptions);
    let params = b.params();
    source.params().iter().zip(&params).for_each(|(&old, &new)| b.assume(new, source.bounds(old)));
    let redirected = Rewriter::new(source, b).run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let mut args = to.values(&inst.args);
        for &(region, _) in inst.op.accesses() {
            if let Some(start) = place(inst.args[region], inst.args[region + 1], source.access_bytes(inst)) {
                (args[region], args[region + 1]) = (params[params.len() - 1], to.b.u32(start));
            }
        }
        to.copy_with(inst, &args);
    });

    let mut b = Builder::like(source).assuming(assumptions);
    let (mut args, local) = (b.params(), b.add_local(Local { bytes, ..Local::default() }));
    let (in_memory, in_local) = (args[3 + index], b.local_pointer(local));
    let stored = if first.inst.op == Op::Store { source.ty(first.inst.args[2]).scalar } else { rsc_ir::Scalar::I8 };
    let scalar = if bytes <= 4 * stored.bytes() { stored } else { rsc_ir::Scalar::I32 };
    // The builder takes a pair of `i32`s for a pointer, and stores its halves apart.
    let scalar = if (scalar, bytes) == (rsc_ir::Scalar::I32, 8) { rsc_ir::Scalar::F32 } else { scalar };
    let cell = Type::new(scalar, (bytes / scalar.bytes()) as u8);
    let before = b.load(in_memory, cell);
    b.store(in_local, before);
    args.push(b.emit(Op::Local(local), &[], Type::I32));
    inline_into(&mut b, &redirected, &args);
    let after = b.load(in_local, cell);
    b.store(in_memory, after);
    let delays_stores = all.iter().any(|access| !access.writes && !is_own(access) && access.may_follow(first));
    Some(Promoted { function: optimize(&b.finish(), assumptions), delays_stores })
}
