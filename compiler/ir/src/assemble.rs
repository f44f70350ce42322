//! Puts a function together exactly as it is told, for the readers of text and of packages.
//!
//! Unlike a [`Builder`](crate::Builder) it assumes nothing of what it is given, which is verified afterwards.

use crate::{Block, BlockId, Bounds, Constant, Def, Exit, ExitKind, Function, Inst, InstId, Type, Value, Values};
use rustc_hash::FxHashMap;

/// The deepest that blocks may nest. It is past what the front end's limits allow, and within what the passes' stack
/// holds.
pub(crate) const MAX_BLOCK_DEPTH: usize = 12_000;
/// Likewise for the types within a type.
pub(crate) const MAX_TYPE_DEPTH: usize = 1024;

pub(crate) struct Assembler {
    pub function: Function,
    constants: FxHashMap<Constant, Value>,
}

impl Assembler {
    /// The first block that is added becomes the body.
    pub fn new(name: String) -> Self {
        Self { function: Function::blank(name, Vec::new()), constants: FxHashMap::default() }
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        let function = &mut self.function;
        *self.constants.entry(constant).or_insert_with(|| {
            function.values.push((constant.ty, Def::Constant(function.constants.len() as u32)));
            function.bounds.push(Bounds::of_constant(constant));
            function.constants.push(constant);
            Value(function.values.len() as u32 - 1)
        })
    }

    /// Adds an empty block, which yields nothing.
    pub fn add_block(&mut self, params: &[Type], cases: Vec<u32>) -> BlockId {
        let id = BlockId(self.function.blocks.len() as u32);
        let params = self.define(params, |position| Def::Parameter(id, position));
        let exit = Exit { kind: ExitKind::Yield, args: Values::new() };
        self.function.blocks.push(Block { params, cases, insts: Vec::new(), exit });
        id
    }

    /// Appends an instruction, whose blocks are complete, and gives it results of these types.
    pub fn append(&mut self, block: BlockId, inst: Inst, results: &[Type]) -> Values {
        let id = InstId(self.function.insts.len() as u32);
        let results = self.define(results, |position| Def::Result(id, position));
        self.function.insts.push(Inst { results: results.clone(), ..inst });
        self.function.blocks[block.index()].insts.push(id);
        results
    }

    pub fn set_exit(&mut self, block: BlockId, exit: Exit) {
        self.function.blocks[block.index()].exit = exit;
    }

    fn define(&mut self, types: &[Type], def: impl Fn(u32) -> Def) -> Values {
        let function = &mut self.function;
        let add = |(position, &ty): (u32, &Type)| {
            function.values.push((ty, def(position)));
            function.bounds.push(Bounds::full(ty.scalar));
            Value(function.values.len() as u32 - 1)
        };
        (0..).zip(types).map(add).collect()
    }
}
