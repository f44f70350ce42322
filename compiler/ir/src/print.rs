//! The text form of the IR. Values and labels are numbered as they appear, and constants stand in line.

use crate::{BlockId, Constant, ExitKind, Function, FunctionId, Inst, Module, Op, Precision, Scalar, Value};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, global) in self.globals.iter().enumerate() {
            let kind = if global.constant { "constant" } else { "global" };
            write!(f, "{kind} g{index} {}: {}", global.name, global.ty)?;
            if global.initial.iter().any(|&byte| byte != 0) {
                write!(f, " = {:02x?}", global.initial)?;
            }
            writeln!(f)?;
        }
        for kernel in &self.kernels {
            writeln!(f, "kernel {} = f{}", kernel.name, kernel.function.0)?;
        }
        for it in &self.reductions {
            let [a, b, c, d] = [it.initializer, it.accumulate, it.combine, it.outconverter].map(FunctionId::index);
            writeln!(f, "reduction {} = f{a}, f{b}, f{c}, f{d}", it.name)?;
        }
        for invokable in &self.invokables {
            writeln!(f, "invokable {} = f{}", invokable.name, invokable.function.0)?;
        }
        if let Some(init) = self.init {
            writeln!(f, "init = f{}", init.0)?;
        }
        self.functions.iter().enumerate().try_for_each(|(index, function)| write!(f, "\nf{index} = {function}"))
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ty = self.ty.scalar;
        let text = |&bits: &u64| match ty {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::F64 => format!("{:?}", ty.float(bits)),
            Scalar::F16 | Scalar::F32 => format!("{:?}", ty.float(bits) as f32),
            _ => ty.signed(bits).to_string(),
        };
        let lanes = self.lanes().iter().map(text).collect::<Vec<_>>().join(", ");
        if self.ty.lanes == 1 { write!(f, "{lanes}") } else { write!(f, "<{lanes}>") }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = match *self {
            Op::Unary(op) => format!("{op:?}"),
            Op::Binary(op) => format!("{op:?}"),
            Op::Float(op, Precision::Full) => format!("F{op:?}"),
            Op::Float(op, Precision::Relaxed) => format!("F{op:?}.relaxed"),
            Op::Compare(op) => format!("{op:?}"),
            Op::Convert(op) => format!("{op:?}"),
            Op::Local(local) => format!("region l{}", local.0),
            Op::Global(global) => format!("region g{}", global.0),
            Op::Reserve(local) => format!("reserve l{}", local.0),
            Op::Call(function) => format!("call f{}", function.0),
            Op::Gpu(op) => format!("gpu.{op:?}"),
            op => format!("{op:?}"),
        };
        write!(f, "{}", name.replace('(', ".").replace(')', "").to_lowercase())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { function: self, values: FxHashMap::default(), labels: FxHashMap::default() };
        write!(f, "function {}({})", self.name, printer.definitions(self.params()))?;
        if !self.results.is_empty() {
            write!(f, " -> {}", self.results.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))?;
        }
        writeln!(f, " {{")?;
        for (index, local) in self.locals.iter().enumerate() {
            writeln!(f, "  local l{index}: {} bytes", local.bytes)?;
        }
        printer.block(f, Function::BODY, 1)?;
        writeln!(f, "}}")
    }
}

struct Printer<'f> {
    function: &'f Function,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<BlockId, usize>,
}

impl Printer<'_> {
    fn value(&mut self, value: Value) -> String {
        let next = self.values.len();
        match self.function.constant(value) {
            Some(constant) => constant.to_string(),
            None => format!("v{}", self.values.entry(value).or_insert(next)),
        }
    }

    fn label(&mut self, block: BlockId) -> String {
        let next = self.labels.len();
        format!("b{}", self.labels.entry(block).or_insert(next))
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        values.iter().map(|&it| format!("{}: {}", self.value(it), self.function.ty(it))).collect::<Vec<_>>().join(", ")
    }

    /// With a space before each.
    fn operands(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| format!(" {}", self.value(value))).collect::<Vec<_>>().join(",")
    }

    fn block(&mut self, f: &mut Formatter<'_>, block: BlockId, depth: usize) -> fmt::Result {
        let function = self.function;
        for inst in function.insts(block) {
            self.inst(f, inst, depth)?;
        }
        let exit = &function[block].exit;
        let name = match exit.kind {
            ExitKind::Yield if exit.args.is_empty() => return Ok(()),
            ExitKind::Yield => "yield".into(),
            ExitKind::Break(label) => format!("break {}", self.label(label)),
            ExitKind::Continue(label) => format!("continue {}", self.label(label)),
            ExitKind::Return => "return".into(),
            ExitKind::Unreachable => "unreachable".into(),
        };
        writeln!(f, "{}{name}{}", "  ".repeat(depth), self.operands(&exit.args))
    }

    fn inst(&mut self, f: &mut Formatter<'_>, inst: &Inst, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        let results = if inst.results.is_empty() { String::new() } else { self.definitions(&inst.results) + " = " };
        write!(f, "{indent}{results}{}{}", inst.op, self.operands(&inst.args))?;
        for (position, &id) in inst.blocks.iter().enumerate() {
            let block = &self.function[id];
            match inst.op {
                Op::Loop | Op::Scope => write!(f, " {}({})", self.label(id), self.definitions(&block.params))?,
                Op::Switch if position + 1 < inst.blocks.len() => write!(f, " case {:?}", block.cases)?,
                _ if position + 1 == inst.blocks.len() => write!(f, " else")?,
                _ => {}
            }
            writeln!(f, " {{")?;
            self.block(f, id, depth + 1)?;
            write!(f, "{indent}}}")?;
        }
        writeln!(f)
    }
}
