//! Puts a function together exactly as it is told, for the readers of text and of packages.
//!
//! Unlike a [`Builder`](crate::Builder) it assumes nothing of what it is given, which is verified afterwards.

use crate::{BlockId, Bounds, Constant, Def, Exit, Function, Inst, InstId, Type, Value, Values};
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
        *self.constants.entry(constant).or_insert_with(|| self.function.add_constant(constant))
    }

    /// Appends an instruction, whose blocks are complete, and gives it results of these types.
    pub fn append(&mut self, block: BlockId, inst: Inst, results: &[Type]) -> Values {
        let id = InstId(self.function.insts.len() as u32);
        let add = |(i, &ty): (u32, &Type)| self.function.add_value(ty, Def::Result(id, i), Bounds::full(ty.scalar));
        let results: Values = (0..).zip(results).map(add).collect();
        self.function.insts.push(Inst { results: results.clone(), ..inst });
        self.function.blocks[block.index()].insts.push(id);
        results
    }

    pub fn set_exit(&mut self, block: BlockId, exit: Exit) {
        self.function.blocks[block.index()].exit = exit;
    }
}
