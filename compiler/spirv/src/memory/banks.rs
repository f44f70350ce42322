//! Reaches an object that is larger than a binding may be through several bindings, its *banks*.
//!
//! Vulkan 1.1 cannot index buffers by a value that differs between threads, so each access branches to its bank.
//! Neighbouring cells nearly always take the same way.

use crate::abi::{Binding, Entry, Facts, Resource};
use crate::shader::{Memory, Shader};
use rsc_ir::passes::apply;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Builder, Comparison, GpuOp, Inst, MemoryId, Op, Type, Value, Values};

/// Gives each object of [`Facts::banks`] its further bindings.
pub(crate) fn spread_over_banks(shader: &mut Shader, entry: &mut Entry, facts: &Facts) {
    // By memory, that of each bank; empty for a memory that has one binding.
    let mut banks: Vec<Vec<MemoryId>> = vec![Vec::new(); shader.memories.len()];
    for (index, own) in banks.iter_mut().enumerate() {
        let (name, Memory::Storage { binding, .. }) = shader.memories[index].clone() else { continue };
        let first = &mut entry.bindings[binding as usize];
        let is_bound_here = |object| matches!(&first.resource, Resource::Object(bound) if bound == object);
        let Some(&(_, count)) = facts.banks.iter().find(|(object, _)| is_bound_here(object)) else { continue };
        (first.bank, first.cells_only) = (Some(0), false);
        let first = first.clone();
        own.push(MemoryId(index as u32));
        for bank in 1..count {
            let mut memory = shader.memories[index].1.clone();
            if let Memory::Storage { binding, .. } = &mut memory {
                *binding = entry.bindings.len() as u32;
            }
            own.push(MemoryId(shader.memories.len() as u32));
            shader.memories.push((format!("{name}_bank{bank}"), memory));
            entry.bindings.push(Binding { bank: Some(bank), ..first.clone() });
        }
    }
    if banks.iter().all(Vec::is_empty) {
        return;
    }
    let source = &shader.function;
    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let (op, memory, words) = match inst.op {
            Op::Gpu(op @ (GpuOp::Read(memory) | GpuOp::Fetch(memory))) => (op, memory, inst.results.len()),
            Op::Gpu(op @ GpuOp::Write(memory)) => (op, memory, inst.args.len() - 1),
            Op::Gpu(op @ GpuOp::Atomic(memory, _)) => (op, memory, 1),
            _ => return to.copy(inst),
        };
        if banks[memory.index()].is_empty() {
            return to.copy(inst);
        }
        let (args, types) = (to.values(&inst.args), vec![Type::I32; inst.results.len()]);
        let access =
            BankedAccess { op, args: &args, types: &types, units_per_bank: facts.bank_bytes / (4 * words as u32) };
        let results = access.emit(&mut to.b, &banks[memory.index()], args[0]);
        inst.results.iter().zip(results).for_each(|(&old, new)| to.define(old, &[new]));
    };
    shader.function = apply(pass, source, None);
}

struct BankedAccess<'a> {
    op: GpuOp,
    args: &'a [Value],
    types: &'a [Type],
    /// In the units of the access's index.
    units_per_bank: u32,
}

impl BankedAccess<'_> {
    /// `index` counts from the start of the first of `banks`. A stray one ends up past the last.
    fn emit(&self, b: &mut Builder<'_>, banks: &[MemoryId], index: Value) -> Values {
        if let [memory] = *banks {
            let op = match self.op {
                GpuOp::Read(_) => GpuOp::Read(memory),
                GpuOp::Fetch(_) => GpuOp::Fetch(memory),
                GpuOp::Atomic(_, op) => GpuOp::Atomic(memory, op),
                _ => GpuOp::Write(memory),
            };
            return b.emit_many(Op::Gpu(op), &[&[index], &self.args[1..]].concat(), self.types);
        }
        let (lower, upper) = banks.split_at(banks.len() / 2);
        let boundary = b.u32(lower.len() as u32 * self.units_per_bank);
        let is_lower = b.compare(Comparison::ULt, index, boundary);
        let in_upper = |b: &mut Builder<'_>| {
            let index = b.sub(index, boundary);
            self.emit(b, upper, index)
        };
        b.choose(is_lower, self.types, |b| self.emit(b, lower, index), in_upper)
    }
}
