//! What holds of every function, at every stage.

use super::typing::is_well_typed;
use crate::{BlockId, ExitKind, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashSet;

pub(super) fn check(function: &Function) -> Result<(), String> {
    let mut verifier =
        Verifier { function, visible: vec![false; function.value_count()], owners: vec![None; function.block_count()] };
    verifier.block(Function::BODY)
}

struct Verifier<'f> {
    function: &'f Function,
    visible: Vec<bool>,
    /// By block, its construct, while the block is being checked.
    owners: Vec<Option<&'f Inst>>,
}

fn list(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

impl<'f> Verifier<'f> {
    fn types(&self, values: &[Value]) -> Vec<Type> {
        self.function.types_of(values).into_vec()
    }

    fn sees(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| self.visible[value.index()] || self.function.constant(value).is_some())
    }

    fn show(&mut self, values: &[Value], visible: bool) {
        values.iter().for_each(|value| self.visible[value.index()] = visible);
    }

    fn block(&mut self, id: BlockId) -> Result<(), String> {
        let function = self.function;
        self.show(&function[id].params, true);
        for inst in function.insts(id) {
            self.inst(inst)?;
            for &nested in &inst.blocks {
                self.owners[nested.index()] = Some(inst);
                self.block(nested)?;
                self.owners[nested.index()] = None;
            }
            self.show(&inst.results, true);
        }
        self.exit(id)?;
        self.show(&function[id].params, false);
        function.insts(id).for_each(|inst| self.show(&inst.results, false));
        Ok(())
    }

    fn inst(&self, inst: &Inst) -> Result<(), String> {
        let (op, args, results) = (inst.op, self.types(&inst.args), self.types(&inst.results));
        match op {
            _ if !self.sees(&inst.args) => Err(format!("`{op}` uses a value that is out of sight")),
            _ if !is_well_typed(op, &args, &results) => {
                Err(format!("`{op}` cannot take ({}) to ({})", list(&args), list(&results)))
            }
            _ if !self.blocks_fit(inst, &args) => Err(format!("`{op}` has the wrong blocks, parameters or cases")),
            Op::Local(local) | Op::Reserve(local) if local.index() >= self.function.locals.len() => {
                Err(format!("`{op}` names no local"))
            }
            _ => Ok(()),
        }
    }

    fn blocks_fit(&self, inst: &Inst, args: &[Type]) -> bool {
        let blocks = || inst.blocks.iter().map(|&block| &self.function[block]);
        let params = if inst.op == Op::Loop { args } else { &[] };
        let mut seen = FxHashSet::default();
        blocks().all(|block| self.types(&block.params) == params)
            && match inst.op {
                Op::Switch => {
                    blocks().next_back().is_some_and(|default| default.cases.is_empty())
                        && blocks().flat_map(|block| &block.cases).all(|case| seen.insert(case))
                }
                op => {
                    let count = usize::from(op.is_construct()) + usize::from(op == Op::If);
                    inst.blocks.len() == count && blocks().all(|block| block.cases.is_empty())
                }
            }
    }

    fn exit(&self, id: BlockId) -> Result<(), String> {
        let exit = &self.function[id].exit;
        let owner = |block: BlockId| self.owners.get(block.index()).copied().flatten();
        let expected = match exit.kind {
            ExitKind::Yield => owner(id).map(|inst| self.types(&inst.results)),
            ExitKind::Break(label) => {
                owner(label).filter(|inst| matches!(inst.op, Op::Loop | Op::Scope)).map(|it| self.types(&it.results))
            }
            ExitKind::Continue(label) => owner(label).filter(|inst| inst.op == Op::Loop).map(|it| self.types(&it.args)),
            ExitKind::Return => Some(self.function.results.clone()),
            ExitKind::Unreachable => {
                self.function.insts(id).next_back().filter(|inst| inst.op.is_construct()).map(|_| Vec::new())
            }
        };
        let (name, passed) = (exit.kind.name(), self.types(&exit.args));
        match expected {
            None => Err(format!("`{name}` has no construct that it can belong to")),
            Some(_) if !self.sees(&exit.args) => Err(format!("`{name}` passes a value that is out of sight")),
            Some(types) if types != passed => {
                Err(format!("`{name}` passes ({}) for ({})", list(&passed), list(&types)))
            }
            Some(_) => Ok(()),
        }
    }
}
