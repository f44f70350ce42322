//! Reads a module's declarations: its structs, globals and exports.

use super::function::function;
use super::tokens::{Result, Tokens};
use crate::assemble::MAX_TYPE_DEPTH;
use crate::interface::{DataType, Field, Input, Invokable, Kernel, Reduction, Struct};
use crate::{FunctionId, Global, Location, Module, Precision, Span};
use std::sync::Arc;

pub(super) fn module(tokens: &mut Tokens<'_>) -> Result<Module> {
    let (mut module, mut types) = (Module { files: vec!["text".into()], ..Module::default() }, Types::default());
    loop {
        tokens.skip_blank_lines();
        let span = Span(module.locations.len() as u32);
        module.locations.push(Location { file: 0, line: tokens.line, column: 1 });
        let first = tokens.take();
        match first {
            "" => return Ok(module),
            "module" => {
                module.name = tokens.name()?;
                module.precision = if tokens.eat("relaxed") { Precision::Relaxed } else { Precision::Full };
            }
            "struct" | "union" => {
                tokens.declared('s', types.structs.len())?;
                let name = tokens.name()?;
                let (layout, depth) = types.layout(tokens)?;
                types.structs.push((Arc::new(Struct { name, union: first == "union", ..layout }), depth));
            }
            "global" | "constant" => {
                tokens.declared('g', module.globals.len())?;
                let Input { name, ty } = types.named(tokens)?;
                let (constant, exported) = (first == "constant", tokens.eat("exported"));
                let initial = if tokens.eat("=") { tokens.read("bytes in hexadecimal", bytes)? } else { Vec::new() };
                module.globals.push(Global { name, ty, initial, constant, exported, span, ..Global::default() });
            }
            "kernel" => module.kernels.push(types.kernel(tokens, span)?),
            "reduction" => module.reductions.push(types.reduction(tokens, span)?),
            "invokable" => {
                let (name, [function]) = export(tokens)?;
                let (parameters, _) = types.layout(tokens)?;
                module.invokables.push(Invokable { name, function, parameters, doc: String::new(), span });
            }
            "init" => {
                tokens.expect("=")?;
                module.init = Some(FunctionId(tokens.numbered('f')?));
            }
            _ if first == format!("f{}", module.functions.len()) => {
                tokens.expect("=")?;
                module.functions.push(function(tokens, span)?);
            }
            _ => return Err(tokens.error(format_args!("expected a declaration, found {first:?}"))),
        }
    }
}

fn bytes(digits: &str) -> Option<Vec<u8>> {
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
}

/// `NAME = f0, f1`.
fn export<const N: usize>(tokens: &mut Tokens<'_>) -> Result<(String, [FunctionId; N])> {
    let name = tokens.name()?;
    tokens.expect("=")?;
    let functions = tokens.separated(|tokens| tokens.numbered('f').map(FunctionId))?;
    Ok((name, functions.try_into().map_err(|_| tokens.error(format_args!("expected {N} functions")))?))
}

#[derive(Default)]
struct Types {
    /// Each with its depth.
    structs: Vec<(Arc<Struct>, usize)>,
}

impl Types {
    /// Reads a type that lies within `outer` others, and gives it with its depth counted from those.
    fn nested(&self, tokens: &mut Tokens<'_>, outer: usize) -> Result<(DataType, usize)> {
        if outer > MAX_TYPE_DEPTH {
            Err(tokens.error("types nest too deeply"))
        } else if tokens.eat("*") {
            self.nested(tokens, outer + 1).map(|(target, depth)| (DataType::Pointer(Arc::new(target)), depth))
        } else if tokens.eat("[") {
            let count = tokens.number()?;
            tokens.expect("]")?;
            self.nested(tokens, outer + 1).map(|(element, depth)| (DataType::Array(Arc::new(element), count), depth))
        } else {
            tokens.read("a type", |name| {
                let declared = || self.structs.get(name.strip_prefix('s')?.parse::<usize>().ok()?);
                let record = declared().map(|(layout, depth)| (DataType::Struct(layout.clone()), outer + depth));
                record.or_else(|| Some((DataType::named(name)?, outer))).filter(|it| it.1 <= MAX_TYPE_DEPTH)
            })
        }
    }

    fn after(&self, tokens: &mut Tokens<'_>, mark: &str) -> Result<DataType> {
        tokens.expect(mark)?;
        Ok(self.nested(tokens, 0)?.0)
    }

    fn optional(&self, tokens: &mut Tokens<'_>, mark: &str) -> Result<Option<DataType>> {
        (tokens.peek() == mark).then(|| self.after(tokens, mark)).transpose()
    }

    /// `NAME: TYPE`.
    fn named(&self, tokens: &mut Tokens<'_>) -> Result<Input> {
        Ok(Input { name: tokens.name()?, ty: self.after(tokens, ":")? })
    }

    /// `size 8 align 4 (NAME: TYPE at 0, NAME: TYPE at 4 bits 0 3)`, with its depth.
    fn layout(&self, tokens: &mut Tokens<'_>) -> Result<(Struct, usize)> {
        let number_after = |tokens: &mut Tokens<'_>, word: &str| tokens.expect(word).and_then(|()| tokens.number());
        let (size, align, mut deepest) = (number_after(tokens, "size")?, number_after(tokens, "align")?, 0);
        let fields = tokens.within(["(", ")"], |tokens| {
            let name = tokens.name()?;
            tokens.expect(":")?;
            let (ty, depth) = self.nested(tokens, 1)?;
            deepest = deepest.max(depth);
            let offset = number_after(tokens, "at")?;
            let bits = if tokens.eat("bits") { Some((tokens.number()?, tokens.number()?)) } else { None };
            Ok(Field { name, ty, offset, bits, doc: String::new() })
        })?;
        Ok((Struct { size, align, fields, ..Struct::default() }, deepest))
    }

    fn kernel(&self, tokens: &mut Tokens<'_>, span: Span) -> Result<Kernel> {
        let (name, [function]) = export(tokens)?;
        let inputs = tokens.within(["(", ")"], |tokens| self.named(tokens))?;
        let (output, user_data) = (self.optional(tokens, "->")?, self.optional(tokens, "with")?);
        Ok(Kernel { name, function, inputs, output, user_data, doc: String::new(), span })
    }

    fn reduction(&self, tokens: &mut Tokens<'_>, span: Span) -> Result<Reduction> {
        let (name, [initializer, accumulate, combine, outconverter]) = export(tokens)?;
        let inputs = tokens.within(["(", ")"], |tokens| self.named(tokens))?;
        let (accumulator, result, doc) = (self.after(tokens, "into")?, self.after(tokens, "->")?, String::new());
        Ok(Reduction { name, initializer, accumulate, combine, outconverter, inputs, accumulator, result, doc, span })
    }
}
