//! Writes the text form. Values and labels are numbered as they appear.

use super::tokens::is_in_word;
use crate::interface::{DataType, Input, Struct};
use crate::{BlockId, Constant, ExitKind, Function, FunctionId, Inst, Module, Op, Precision, Scalar, Span, Value};
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter, Write};

/// A name as one token.
fn name(name: &str) -> String {
    let is_word = !name.is_empty() && name.chars().all(is_in_word);
    if is_word { name.into() } else { format!("\"{}\"", name.replace(['"', '\n'], "?")) }
}

fn list<'a, T>(items: &'a [T], text: impl FnMut(&'a T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(", ")
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut types, mut lines) = (Types::default(), String::new());
        for (index, global) in self.globals.iter().enumerate() {
            let kind = if global.constant { "constant" } else { "global" };
            let exported = if global.exported { " exported" } else { "" };
            write!(lines, "{kind} g{index} {}: {}{exported}", name(&global.name), types.text(&global.ty))?;
            if !global.initial.is_empty() {
                write!(lines, " = ")?;
                global.initial.iter().try_for_each(|byte| write!(lines, "{byte:02x}"))?;
            }
            writeln!(lines)?;
        }
        for kernel in &self.kernels {
            write!(lines, "kernel {} = f{} ({})", name(&kernel.name), kernel.function.0, types.inputs(&kernel.inputs))?;
            for (mark, ty) in [("->", &kernel.output), ("with", &kernel.user_data)] {
                ty.iter().try_for_each(|ty| write!(lines, " {mark} {}", types.text(ty)))?;
            }
            writeln!(lines)?;
        }
        for it in &self.reductions {
            let [a, b, c, d] = [it.initializer, it.accumulate, it.combine, it.outconverter].map(FunctionId::index);
            write!(lines, "reduction {} = f{a}, f{b}, f{c}, f{d} ({})", name(&it.name), types.inputs(&it.inputs))?;
            writeln!(lines, " into {} -> {}", types.text(&it.accumulator), types.text(&it.result))?;
        }
        for it in &self.invokables {
            writeln!(lines, "invokable {} = f{} {}", name(&it.name), it.function.0, types.layout(&it.parameters))?;
        }
        if let Some(init) = self.init {
            writeln!(lines, "init = f{}", init.0)?;
        }
        let precision = if self.precision == Precision::Relaxed { " relaxed" } else { "" };
        write!(f, "module {}{precision}\n{}{lines}", name(&self.name), types.declarations)?;
        self.functions.iter().enumerate().try_for_each(|(index, function)| write!(f, "\nf{index} = {function}"))
    }
}

/// Declares each struct as it is first met.
#[derive(Default)]
struct Types<'m> {
    numbers: FxHashMap<&'m Struct, usize>,
    declarations: String,
}

impl<'m> Types<'m> {
    fn text(&mut self, ty: &'m DataType) -> String {
        match ty {
            DataType::Array(element, count) => format!("[{count}]{}", self.text(element)),
            DataType::Pointer(target) => format!("*{}", self.text(target)),
            DataType::Struct(layout) => {
                if !self.numbers.contains_key(&**layout) {
                    let (kind, members) = (if layout.union { "union" } else { "struct" }, self.layout(layout));
                    self.declarations += &format!("{kind} s{} {} {members}\n", self.numbers.len(), name(&layout.name));
                    self.numbers.insert(layout, self.numbers.len());
                }
                format!("s{}", self.numbers[&**layout])
            }
            _ => ty.to_string(),
        }
    }

    fn inputs(&mut self, inputs: &'m [Input]) -> String {
        list(inputs, |input| format!("{}: {}", name(&input.name), self.text(&input.ty)))
    }

    fn layout(&mut self, layout: &'m Struct) -> String {
        let fields = list(&layout.fields, |field| {
            let bits = field.bits.map_or(String::new(), |(first, width)| format!(" bits {first} {width}"));
            format!("{}: {} at {}{bits}", name(&field.name), self.text(&field.ty), field.offset)
        });
        format!("size {} align {} ({fields})", layout.size, layout.align)
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ty = self.ty.scalar;
        let lanes = list(self.lanes(), |&bits| match ty {
            Scalar::Bool => (bits != 0).to_string(),
            _ if ty.is_int() => ty.signed(bits).to_string(),
            _ if ty.float(bits).is_nan() => format!("nan#{bits:x}"),
            Scalar::F64 => format!("{:?}", ty.float(bits)),
            _ => format!("{:?}", ty.float(bits) as f32),
        });
        if self.ty.lanes == 1 {
            write!(f, "{lanes}")?
        } else {
            write!(f, "<{lanes}>")?
        }
        if matches!(ty, Scalar::Bool | Scalar::I32 | Scalar::F32) { Ok(()) } else { write!(f, ":{}", self.ty.lane()) }
    }
}

impl Op {
    /// What stands before the number that the operation carries.
    pub(super) fn letter(self) -> char {
        match self {
            Self::Local(_) | Self::Reserve(_) => 'l',
            Self::Global(_) => 'g',
            Self::Call(_) => 'f',
            _ => '#',
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.spelling() {
            (name, None) => write!(f, "{name}"),
            (name, Some(number)) => write!(f, "{name} {}{number}", self.letter()),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { function: self, values: FxHashMap::default(), labels: FxHashMap::default() };
        let kind = if self.span == Span::NONE { "builtin" } else { "function" };
        write!(f, "{kind} {}({})", name(&self.name), printer.definitions(self.params()))?;
        if !self.results.is_empty() {
            write!(f, " -> {}", list(&self.results, ToString::to_string))?;
        }
        writeln!(f, " {{")?;
        for (index, local) in self.locals.iter().enumerate() {
            let holds = if local.holds_objects { " holds_objects" } else { "" };
            writeln!(f, "  local l{index}: {} bytes{holds}", local.bytes)?;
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
        list(values, |&it| format!("{}: {}", self.value(it), self.function.ty(it)))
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
        let label = match exit.kind {
            ExitKind::Yield if exit.args.is_empty() => return Ok(()),
            ExitKind::Break(label) | ExitKind::Continue(label) => format!(" {}", self.label(label)),
            _ => String::new(),
        };
        writeln!(f, "{}{}{label}{}", "  ".repeat(depth), exit.kind.name(), self.operands(&exit.args))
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
