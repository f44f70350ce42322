//! Keeps the arrays that a thread indexes at run time in workgroup memory, where a device has that on the chip.
//!
//! A driver would keep them in device memory, and write every store through to it. Each thread gets a column of its
//! own, so that the threads of a warp never meet in a bank.

use crate::abi::{Device, SMALL_LOCAL_BYTES};
use crate::cell::built_in;
use crate::shader::{Memory, Shader};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, Function, GpuOp, Inst, Op};

/// By memory: the words of an array that is too large for registers. Where a store may go to any of them, each
/// register takes a test and a move.
fn large_arrays(shader: &Shader) -> Vec<Option<u32>> {
    let mut most_bytes = vec![SMALL_LOCAL_BYTES; shader.memories.len()];
    shader.function.walk(Function::BODY, &mut |inst| {
        if let Op::Gpu(GpuOp::Write(memory)) = inst.op
            && shader.function.constant(inst.args[0]).is_none()
        {
            most_bytes[memory.index()] = SMALL_LOCAL_BYTES / 2;
        }
    });
    let large = |((_, memory), most): (&(_, Memory), u32)| match *memory {
        Memory::Private { words } if 4 * words > most => Some(words),
        _ => None,
    };
    shader.memories.iter().zip(most_bytes).map(large).collect()
}

/// Does so if all of a shader's large arrays fit.
pub(super) fn move_to_workgroup(shader: &mut Shader, device: &Device) {
    let (threads, large) = (shader.workgroup_size, large_arrays(shader));
    let shared = |it: &(_, Memory)| if let Memory::Workgroup { words } = it.1 { 4 * words } else { 0 };
    let (own, taken) = (4 * large.iter().flatten().sum::<u32>(), shader.memories.iter().map(shared).sum());
    if device.threads_with_locals_nearby(own, taken).is_none_or(|most| most < threads) {
        return;
    }
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| match inst.op {
        Op::Gpu(GpuOp::Read(memory) | GpuOp::Write(memory) | GpuOp::Atomic(memory, _))
            if large[memory.index()].is_some() =>
        {
            let (mut args, column) = (to.values(&inst.args), built_in(&mut to.b, GpuOp::LocalIndex));
            let row = to.b.binary_int(BinaryOp::Mul, args[0], threads.into());
            args[0] = to.b.add(row, column);
            to.copy_with(inst, &args);
        }
        _ => to.copy(inst),
    };
    shader.function = Rewriter::new(&shader.function, Builder::like(&shader.function)).run(pass);
    for ((_, memory), words) in shader.memories.iter_mut().zip(large) {
        if let Some(words) = words {
            *memory = Memory::Workgroup { words: words * threads };
        }
    }
}
