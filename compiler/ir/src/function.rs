//! Functions: arenas of values, instructions and blocks. A [`Builder`](crate::Builder) writes them.

use crate::{Bounds, Constant, Op, Span, Type, index_type};
use smallvec::SmallVec;
use std::ops::Index;

index_type! {
    /// An SSA value.
    Value
}
index_type! {
    /// An instruction.
    InstId
}
index_type! {
    /// A block. The body of a loop or a scope is also its label.
    BlockId
}
index_type! {
    /// A function's variable in memory.
    LocalId
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    /// An entry of the function's constants; see [`Function::constant`].
    Constant(u32),
    /// A result of an instruction, by position.
    Result(InstId, u32),
    /// A parameter of the function's body or of a loop's, by position.
    Parameter(BlockId, u32),
}

/// One operation, with its operands and results.
#[derive(Clone, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The operands, as [`Op`] lists them.
    pub args: Values,
    /// The values that it defines.
    pub results: Values,
    /// A construct's blocks.
    pub blocks: SmallVec<[BlockId; 2]>,
    /// The source that it came from.
    pub span: Span,
}

/// Where control goes at the end of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExitKind {
    /// Out of the construct that holds the block, whose results the values become.
    Yield,
    /// Out of the enclosing loop or scope that has this body, whose results the values become.
    Break(BlockId),
    /// To the start of the enclosing loop that has this body, whose parameters the values become.
    Continue(BlockId),
    /// Out of the function.
    Return,
    /// Nowhere: the instruction before is a construct that control never falls out of.
    Unreachable,
}

/// The end of a block.
#[derive(Clone, Debug)]
pub struct Exit {
    /// Where control goes.
    pub kind: ExitKind,
    /// The values that go with it.
    pub args: Values,
}

/// Instructions that run in order.
#[derive(Clone, Debug)]
pub struct Block {
    /// Only the bodies of functions and loops have parameters.
    pub params: Values,
    /// For a block of a switch, the selectors that lead here.
    pub cases: Vec<u32>,
    /// The instructions.
    pub insts: Vec<InstId>,
    /// What follows them.
    pub exit: Exit,
}

/// A variable in memory. Each call has its own, which starts as zeros.
#[derive(Clone, Debug, Default)]
pub struct Local {
    /// Its size; 0 for one that [`Op::Reserve`] sizes.
    pub bytes: u32,
    /// Whether it may hold an object's handle. The runtime looks for live objects in memory, so such a local stays
    /// there while objects may be created.
    pub holds_objects: bool,
    /// Its declaration.
    pub span: Span,
}

/// A function. Instructions and blocks that the body does not reach may lie in the arenas, and mean nothing.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name in the source, for messages; not unique.
    pub name: String,
    /// Its definition; [`Span::NONE`] for a function of the built-in library.
    pub span: Span,
    /// The first place where it uses `double` on purpose, as against through a literal with no suffix.
    pub spells_double: Option<Span>,
    /// The types that it returns.
    pub results: Vec<Type>,
    /// Its variables in memory.
    pub locals: Vec<Local>,
    pub(crate) values: Vec<(Type, Def)>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) insts: Vec<Inst>,
    pub(crate) blocks: Vec<Block>,
    /// By value.
    pub(crate) bounds: Vec<Bounds>,
}

impl Function {
    /// The outermost block, whose parameters are the function's.
    pub const BODY: BlockId = BlockId(0);

    /// A function that has no body yet.
    pub(crate) fn blank(name: String, results: Vec<Type>) -> Self {
        Self {
            name,
            span: Span::NONE,
            spells_double: None,
            results,
            locals: Vec::new(),
            values: Vec::new(),
            constants: Vec::new(),
            insts: Vec::new(),
            blocks: Vec::new(),
            bounds: Vec::new(),
        }
    }

    pub(crate) fn add_value(&mut self, ty: Type, def: Def, bounds: Bounds) -> Value {
        self.values.push((ty, def));
        self.bounds.push(bounds);
        Value(self.values.len() as u32 - 1)
    }

    /// Adds a constant, even if it has an equal one.
    pub(crate) fn add_constant(&mut self, constant: Constant) -> Value {
        self.constants.push(constant);
        self.add_value(constant.ty, Def::Constant(self.constants.len() as u32 - 1), Bounds::of_constant(constant))
    }

    /// Adds an empty block, with an exit that passes no values.
    pub(crate) fn add_block(&mut self, params: &[Type], cases: Vec<u32>, kind: ExitKind) -> BlockId {
        let id = BlockId(self.blocks.len() as u32);
        let add = |(i, &ty): (usize, &Type)| self.add_value(ty, Def::Parameter(id, i as u32), Bounds::full(ty.scalar));
        let params = params.iter().enumerate().map(add).collect();
        let exit = Exit { kind, args: Values::new() };
        self.blocks.push(Block { params, cases, insts: Vec::new(), exit });
        id
    }

    /// The function's parameters.
    pub fn params(&self) -> &[Value] {
        &self[Self::BODY].params
    }

    /// The types of the parameters.
    pub fn param_types(&self) -> Vec<Type> {
        self.types_of(self.params()).into_vec()
    }

    /// The types of several values.
    pub fn types_of(&self, values: &[Value]) -> SmallVec<[Type; 8]> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// A value's type.
    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].0
    }

    /// Where a value comes from.
    pub fn def(&self, value: Value) -> Def {
        self.values[value.index()].1
    }

    /// The instruction that defines a value, if one does.
    pub fn inst_of(&self, value: Value) -> Option<&Inst> {
        match self.def(value) {
            Def::Result(inst, _) => Some(&self[inst]),
            _ => None,
        }
    }

    /// The operation and operands that define a value, for matching patterns.
    pub fn op_of(&self, value: Value) -> Option<(Op, &[Value])> {
        self.inst_of(value).map(|inst| (inst.op, &inst.args[..]))
    }

    /// The value, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<Constant> {
        match self.def(value) {
            Def::Constant(index) => Some(self.constants[index as usize]),
            _ => None,
        }
    }

    /// The bits of a constant whose lanes are all alike.
    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        self.constant(value)?.splat_bits()
    }

    /// Whether a vector's lanes are plainly all alike.
    pub fn is_splat(&self, vector: Value) -> bool {
        match self.op_of(vector) {
            Some((Op::Construct, lanes)) => lanes.iter().all(|&lane| lane == lanes[0]),
            _ => self.constant_bits(vector).is_some(),
        }
    }

    /// What is known of every lane of a value.
    pub fn bounds(&self, value: Value) -> Bounds {
        self.bounds.get(value.index()).copied().unwrap_or_else(|| Bounds::full(self.ty(value).scalar))
    }

    /// One more than the highest [`Value`], for sizing tables.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// One more than the highest [`InstId`], for sizing tables; also a measure of the function's size.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest [`BlockId`], for sizing tables.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The instructions of a block, without those nested in them.
    pub fn insts(&self, block: BlockId) -> impl DoubleEndedIterator<Item = &Inst> + ExactSizeIterator {
        self[block].insts.iter().map(|&inst| &self[inst])
    }

    /// Visits every instruction in and under a block, in source order, a construct before what it holds.
    pub fn walk<'f>(&'f self, block: BlockId, visit: &mut dyn FnMut(&'f Inst)) {
        for inst in self.insts(block) {
            visit(inst);
            for &nested in &inst.blocks {
                self.walk(nested, visit);
            }
        }
    }

    /// Visits a block and every block under it.
    pub fn walk_blocks(&self, block: BlockId, visit: &mut dyn FnMut(BlockId)) {
        visit(block);
        for &nested in self.insts(block).flat_map(|inst| &inst.blocks) {
            self.walk_blocks(nested, visit);
        }
    }

    /// The first instruction in or under a block that satisfies `test`.
    pub fn find<'f>(&'f self, block: BlockId, test: &mut dyn FnMut(&'f Inst) -> bool) -> Option<&'f Inst> {
        self.insts(block).find_map(|inst| {
            if test(inst) { Some(inst) } else { inst.blocks.iter().find_map(|&nested| self.find(nested, test)) }
        })
    }

    /// Puts a block's instructions in another order, in which each still follows its operands.
    pub fn reorder(&mut self, block: BlockId, insts: Vec<InstId>) {
        debug_assert_eq!(insts.len(), self[block].insts.len());
        self.blocks[block.index()].insts = insts;
    }

    /// Changes every instruction's operation, for renumbering the functions and globals that they name.
    pub fn map_ops(&mut self, mut change: impl FnMut(Op) -> Op) {
        for inst in &mut self.insts {
            inst.op = change(inst.op);
        }
    }

    /// Changes every span, for moving the function to another module.
    pub fn map_spans(&mut self, change: impl Fn(Span) -> Span) {
        let of_insts = self.insts.iter_mut().map(|inst| &mut inst.span);
        let of_locals = self.locals.iter_mut().map(|local| &mut local.span);
        for span in of_insts.chain(of_locals).chain([&mut self.span]).chain(&mut self.spells_double) {
            if *span != Span::NONE {
                *span = change(*span);
            }
        }
    }
}

impl Index<InstId> for Function {
    type Output = Inst;

    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst.index()]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }
}

impl Index<LocalId> for Function {
    type Output = Local;

    fn index(&self, local: LocalId) -> &Local {
        &self.locals[local.index()]
    }
}
