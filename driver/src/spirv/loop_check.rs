//! Drivers that cut loops short.
//!
//! Older versions of lavapipe give an invocation 65,535 rounds for all its loops together; after that every loop ends
//! after one round, and nothing says so. That is also how to catch them: each entry point with a loop is made to run
//! one more, of a few rounds, at its very end. If that stops early, the allowance was used up.

use spirv::{Decoration, MAGIC_NUMBER, MemoryAccess, Op, StorageClass};

use super::assembler::Assembler;
use super::listing::{instruction, instructions};

/// A module that only runs the last loop, with tag 1 and the report at binding 0.
pub(crate) fn loop_probe() -> Vec<u32> {
    add_last_loop(&Assembler::new(1).finish(), 0, 1)
}

/// Turns the one entry point of a module into
///
/// ```text
/// body(); uint i = 0; do i++; while (i < report.rounds); if (i != report.rounds) report.tag = tag, report.reached = i;
/// ```
pub(super) fn add_last_loop(module: &[u32], binding: u32, tag: u32) -> Vec<u32> {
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
