//! Keeps the arrays that a thread indexes at run time in workgroup memory, where a device has that on the chip.
//!
//! A driver would keep them in device memory, and write every store through to it. Each thread gets a column of its
//! own, so that the threads of a warp never meet in a bank.

use crate::abi::{Device, SMALL_LOCAL_BYTES};
use crate::cell::built_in;
use crate::shader::{Memory, Shader};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, GpuOp, Inst, Op};

/// The words of an array that is too large for registers.
fn large_array(memory: &Memory) -> Option<u32> {
    let Memory::Private { words } = *memory else { return None };
    (4 * words > SMALL_LOCAL_BYTES).then_some(words)
}

/// Does so if all of a shader's large arrays fit.
pub(super) fn move_to_workgroup(shader: &mut Shader, device: &Device) {
    let threads = shader.workgroup_size;
    let (mut own, mut taken) = (0, 0);
    for (_, memory) in &shader.memories {
        match *memory {
            Memory::Workgroup { words } => taken += 4 * words,
            _ => own += 4 * large_array(memory).unwrap_or(0),
        }
    }
    if device.threads_with_locals_nearby(own, taken).is_none_or(|most| most < threads) {
        return;
    }
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| match inst.op {
        Op::Gpu(GpuOp::Read(memory) | GpuOp::Write(memory) | GpuOp::Atomic(memory, _))
            if large_array(&shader.memories[memory.index()].1).is_some() =>
        {
            let (mut args, column) = (to.values(&inst.args), built_in(&mut to.b, GpuOp::LocalIndex));
            let row = to.b.binary_int(BinaryOp::Mul, args[0], threads.into());
            args[0] = to.b.add(row, column);
            to.copy_with(inst, &args);
        }
        _ => to.copy(inst),
    };
    shader.function = Rewriter::new(&shader.function, Builder::like(&shader.function)).run(pass);
    for (_, memory) in &mut shader.memories {
        if let Some(words) = large_array(memory) {
            *memory = Memory::Workgroup { words: words * threads };
        }
    }
}
