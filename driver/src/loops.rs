//! Drivers that cut loops short.
//!
//! Older versions of lavapipe give an invocation 65,535 rounds for all its loops together; after that every loop ends
//! after one round, and nothing says so. That is also how to catch them: each entry point with a loop is made to run
//! one more, of a few rounds, at its very end. If that stops early, the allowance was used up.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use rspirv::spirv::{Decoration, ExecutionModel, MAGIC_NUMBER, MemoryAccess, Op, StorageClass};

use crate::memory::{Placement, RawBuffer};
use crate::module::{instruction, instructions};
use crate::{Access, Binding, BindingKind, Device, DeviceKind, EntryPoint, Error, Module, Result, lock, support};

const PROBE_ROUNDS: u32 = 100_000;
/// Mesa moves the first round of a loop out of it, where it is not counted.
const FREE_ROUNDS: u32 = 1;
const LAST_LOOP_ROUNDS: u32 = FREE_ROUNDS + 3;

#[derive(Default)]
pub(crate) struct LoopWatch {
    limit: OnceLock<Option<u32>>,
    report: OnceLock<Report>,
}

struct Report {
    /// Three words: the rounds for the last loop to run, then the tag of an entry point that was cut and how far the
    /// loop got. The compiler cannot know the first, so it has to keep the loop.
    buffer: Arc<RawBuffer>,
    /// The name for each tag, from tag 1.
    names: Mutex<Vec<String>>,
}

impl Report {
    fn new(device: &Device) -> Result<Self> {
        let report = Self { buffer: Arc::new(device.allocate(12, Placement::Staging)?), names: Mutex::default() };
        report.words().iter().zip([LAST_LOOP_ROUNDS, 0, 0]).for_each(|(word, value)| word.store(value, Relaxed));
        Ok(report)
    }

    fn words(&self) -> &[AtomicU32; 3] {
        // SAFETY: the buffer is mapped, aligned and large enough, and the host touches it in no other way.
        unsafe { self.buffer.host(0).cast().as_ref() }
    }

    fn name(&self, tag: u32) -> Option<String> {
        lock(&self.names).get((tag as usize).checked_sub(1)?).cloned()
    }
}

impl LoopWatch {
    /// Fails if finished work was cut.
    pub fn check(&self) -> Result<()> {
        let entry = self.report.get().and_then(|report| report.name(report.words()[1].load(Relaxed)));
        entry
            .zip(self.limit.get().copied().flatten())
            .map_or(Ok(()), |(entry, limit)| Err(Error::LoopCut { entry, limit }))
    }
}

impl Device {
    /// After how many rounds in all the driver ends an invocation's loops, if it does.
    ///
    /// The first call runs a probe, except on discrete and integrated GPUs, which have no such limit.
    pub fn loop_limit(&self) -> Result<Option<u32>> {
        if matches!(self.info().kind, DeviceKind::Discrete | DeviceKind::Integrated) {
            return Ok(None);
        }
        if let Some(&limit) = self.0.loops.limit.get() {
            return Ok(limit);
        }
        let module = Module::from_words(&add_last_loop(&empty_module(), 0, 1))?;
        let pipeline = self.compile(&module, 0, &[], false)?;
        let words = self.buffer(12)?;
        let mut bytes = [PROBE_ROUNDS, 0, 0].map(u32::to_ne_bytes);
        words.upload(0, bytes.as_flattened())?;
        // SAFETY: the module is the one made here, and touches only those words.
        unsafe { self.dispatch(&pipeline, &[Binding::buffer(0, &words, Access::Write)], &[], [1; 3]) }?;
        words.download(0, bytes.as_flattened_mut())?;
        let [_, tag, rounds] = bytes.map(u32::from_ne_bytes);
        Ok(*self.0.loops.limit.get_or_init(|| (tag != 0).then(|| rounds - FREE_ROUNDS)))
    }

    /// Waits for all work, and names an entry point whose loops the driver has cut since the last call, if any.
    ///
    /// From a cut until this call, every read fails with [`Error::LoopCut`]. After it, reads return whatever the cut
    /// work left behind. Where no loop can have been cut, it returns at once.
    pub fn take_loop_cut(&self) -> Result<Option<String>> {
        let Some(report) = self.0.loops.report.get() else { return Ok(None) };
        self.wait(self.latest())?;
        Ok(report.name(report.words()[1].swap(0, Relaxed)))
    }

    /// Makes the one entry point of `words` report a cut in the returned buffer, at that binding of set 0.
    pub(crate) fn watch_loops(&self, entry: &EntryPoint, words: &mut Vec<u32>, binding: u32) -> Result<Arc<RawBuffer>> {
        let real = &self.0.gpu.adapter.info;
        if support::descriptors(entry, BindingKind::Storage) >= real.limits.storage_buffers.into() {
            return Err(Error::Unsupported(format!(
                "`{}` cannot run on {}, which may cut its loops: no storage buffer is left to report that",
                entry.name, real.name
            )));
        }
        let report = match self.0.loops.report.get() {
            Some(report) => report,
            None => Report::new(self).map(|report| self.0.loops.report.get_or_init(|| report))?,
        };
        let mut names = lock(&report.names);
        let position = names.iter().position(|name| *name == entry.name).unwrap_or_else(|| {
            names.push(entry.name.clone());
            names.len() - 1
        });
        *words = add_last_loop(words, binding, position as u32 + 1);
        Ok(report.buffer.clone())
    }
}

/// A module whose entry point does nothing.
fn empty_module() -> Vec<u32> {
    use rspirv::spirv::{AddressingModel, Capability, ExecutionMode, MemoryModel};
    let [void, signature, function, label, bound] = [1, 2, 3, 4, 5];
    [
        vec![MAGIC_NUMBER, 0x1_0300, 0, bound, 0],
        instruction(Op::Capability, &[Capability::Shader as u32]),
        instruction(Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
        instruction(Op::EntryPoint, &[ExecutionModel::GLCompute as u32, function, u32::from_le_bytes(*b"run\0")]),
        instruction(Op::ExecutionMode, &[function, ExecutionMode::LocalSize as u32, 1, 1, 1]),
        instruction(Op::TypeVoid, &[void]),
        instruction(Op::TypeFunction, &[signature, void]),
        instruction(Op::Function, &[void, function, 0, signature]),
        instruction(Op::Label, &[label]),
        instruction(Op::Return, &[]),
        instruction(Op::FunctionEnd, &[]),
    ]
    .concat()
}

/// Turns the one entry point of a module into
///
/// ```text
/// body(); uint i = 0; do i++; while (i < report.rounds); if (i != report.rounds) report.tag = tag, report.reached = i;
/// ```
fn add_last_loop(module: &[u32], binding: u32, tag: u32) -> Vec<u32> {
    let find = |op, fits: &dyn Fn(&[u32]) -> bool| {
        instructions(module).find(|&(found, operands)| found == op && fits(operands)).map(|(_, operands)| operands)
    };
    let entry = find(Op::EntryPoint, &|_| true).expect("a slice has an entry point")[1];
    let header = find(Op::Function, &|operands| operands[1] == entry).expect("an entry point is a function");
    let (void, version) = (header[0], module[1]);
    let (class, block) = match version {
        0x1_0300.. => (StorageClass::StorageBuffer as u32, Decoration::Block),
        _ => (StorageClass::Uniform as u32, Decoration::BufferBlock),
    };
    let mut bound = module[3];
    let mut id = || {
        bound += 1;
        bound - 1
    };

    // A scalar type may be declared only once.
    let mut globals = Vec::new();
    let [uint, boolean] = [(Op::TypeInt, &[32, 0][..]), (Op::TypeBool, &[])].map(|(op, details)| {
        find(op, &|operands| operands[1..] == *details).map(|operands| operands[0]).unwrap_or_else(|| {
            let ty = id();
            globals.push(instruction(op, &[&[ty], details].concat()));
            ty
        })
    });
    let [words, words_pointer, word_pointer, report, zero, one, two, tag_id, body, call] = [(); 10].map(|()| id());
    let [start, round, test, blame, end, rounds, count, next, unfinished, again, cut] = [(); 11].map(|()| id());
    let members = [(); 3].map(|()| id());

    let mut decorations = vec![
        instruction(Op::Decorate, &[words, block as u32]),
        instruction(Op::Decorate, &[report, Decoration::DescriptorSet as u32, 0]),
        instruction(Op::Decorate, &[report, Decoration::Binding as u32, binding]),
    ];
    decorations.extend((0..3).map(|n| instruction(Op::MemberDecorate, &[words, n, Decoration::Offset as u32, 4 * n])));
    globals.extend([
        instruction(Op::TypeStruct, &[words, uint, uint, uint]),
        instruction(Op::TypePointer, &[words_pointer, class, words]),
        instruction(Op::TypePointer, &[word_pointer, class, uint]),
        instruction(Op::Variable, &[words_pointer, report, class]),
    ]);
    globals.extend(
        [(zero, 0), (one, 1), (two, 2), (tag_id, tag)].map(|(id, n)| instruction(Op::Constant, &[uint, id, n])),
    );
    let wrapper = [
        instruction(Op::Function, header),
        instruction(Op::Label, &[start]),
        instruction(Op::FunctionCall, &[void, call, body]),
        instruction(Op::AccessChain, &[word_pointer, members[0], report, zero]),
        instruction(Op::Load, &[uint, rounds, members[0]]),
        instruction(Op::Branch, &[round]),
        instruction(Op::Label, &[round]),
        instruction(Op::Phi, &[uint, count, zero, start, next, round]),
        instruction(Op::IAdd, &[uint, next, count, one]),
        instruction(Op::ULessThan, &[boolean, unfinished, next, rounds]),
        instruction(Op::LoopMerge, &[test, round, 0]),
        instruction(Op::BranchConditional, &[unfinished, round, test]),
        instruction(Op::Label, &[test]),
        // A compiler would take `unfinished` to be false here, so the test is made anew from a volatile load.
        instruction(Op::Load, &[uint, again, members[0], MemoryAccess::VOLATILE.bits()]),
        instruction(Op::INotEqual, &[boolean, cut, next, again]),
        instruction(Op::SelectionMerge, &[end, 0]),
        instruction(Op::BranchConditional, &[cut, blame, end]),
        instruction(Op::Label, &[blame]),
        instruction(Op::AccessChain, &[word_pointer, members[1], report, one]),
        instruction(Op::AccessChain, &[word_pointer, members[2], report, two]),
        instruction(Op::Store, &[members[1], tag_id]),
        instruction(Op::Store, &[members[2], next]),
        instruction(Op::Branch, &[end]),
        instruction(Op::Label, &[end]),
        instruction(Op::Return, &[]),
        instruction(Op::FunctionEnd, &[]),
    ];

    let mut result = vec![vec![MAGIC_NUMBER, version, module[2], bound, 0]];
    for (op, operands) in instructions(module) {
        let mut operands = operands.to_vec();
        match op {
            // From SPIR-V 1.4 an entry point lists all the globals that it uses.
            Op::EntryPoint if version >= 0x1_0400 => operands.push(report),
            Op::Function => {
                result.append(&mut globals);
                if operands[1] == entry {
                    operands[1] = body;
                }
            }
            _ if op.is_type() => result.append(&mut decorations),
            _ => {}
        }
        result.push(instruction(op, &operands));
    }
    result.extend(wrapper);
    result.concat()
}
