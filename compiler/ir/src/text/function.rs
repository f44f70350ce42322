//! Reads a function.

use super::tokens::{Result, Tokens};
use crate::assemble::{Assembler, MAX_BLOCK_DEPTH};
use crate::{BlockId, Constant, Exit, ExitKind, Function, Inst, Local, Op, Scalar, Span, Type, Value, Values};
use rustc_hash::FxHashMap;

/// Reads from the word `function`, or `builtin` for one that has no span, to the closing brace.
pub(super) fn function(tokens: &mut Tokens<'_>, span: Span) -> Result<Function> {
    let span = if tokens.eat("builtin") { Span::NONE } else { tokens.expect("function").map(|()| span)? };
    let to = Assembler::new(tokens.name()?);
    let mut reader = Reader { to, values: FxHashMap::default(), labels: FxHashMap::default() };
    let body = reader.open(tokens.within(["(", ")"], definition)?, Vec::new(), tokens)?;
    let results = if tokens.eat("->") { tokens.separated(value_type)? } else { Vec::new() };
    reader.block(tokens, body, 0)?;
    Ok(Function { span, results, ..reader.to.function })
}

fn value_type(tokens: &mut Tokens<'_>) -> Result<Type> {
    tokens.read("a type", Type::named)
}

/// `v3: i32`.
fn definition(tokens: &mut Tokens<'_>) -> Result<(u32, Type)> {
    let number = tokens.numbered('v')?;
    tokens.expect(":")?;
    Ok((number, value_type(tokens)?))
}

fn operation(tokens: &mut Tokens<'_>) -> Result<Op> {
    let (name, op) = tokens.read("an operation", |name| Some((name, Op::named(name, 0)?)))?;
    if op.spelling().1.is_none() {
        return Ok(op);
    }
    let number = tokens.numbered(op.letter())?;
    Op::named(name, number).ok_or_else(|| tokens.error(format_args!("`{name}` cannot take {number}")))
}

fn constant(tokens: &mut Tokens<'_>) -> Result<Constant> {
    let lanes = match tokens.peek() {
        "<" => tokens.within(["<", ">"], Tokens::name)?,
        _ => vec![tokens.name()?],
    };
    let scalar = match lanes.first().map_or("", String::as_str) {
        _ if tokens.eat(":") => value_type(tokens)?.scalar,
        "true" | "false" => Scalar::Bool,
        first if first.parse::<i128>().is_ok() => Scalar::I32,
        _ => Scalar::F32,
    };
    match lanes.iter().map(|lane| bits(lane, scalar)).collect::<Option<Vec<_>>>() {
        Some(bits) if (1..=4).contains(&bits.len()) => {
            Ok(Constant::from_fn(Type::new(scalar, bits.len() as u8), |lane| bits[lane]))
        }
        _ => Err(tokens.error(format_args!("expected a value, found {:?}", lanes.join(", ")))),
    }
}

fn bits(lane: &str, scalar: Scalar) -> Option<u64> {
    if let Some(digits) = lane.strip_prefix("nan#") {
        return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= scalar.mask());
    }
    match scalar {
        Scalar::Bool => lane.parse::<bool>().ok().map(u64::from),
        Scalar::F32 => lane.parse::<f32>().ok().map(|number| number.to_bits().into()),
        Scalar::F16 | Scalar::F64 => lane.parse().ok().map(|number| scalar.float_bits(number)),
        _ => {
            let range = -(1 << (scalar.bits() - 1))..=i128::from(scalar.mask());
            lane.parse().ok().filter(|number| range.contains(number)).map(|number: i128| number as u64)
        }
    }
}

struct Reader {
    to: Assembler,
    /// These two are by their numbers in the text.
    values: FxHashMap<u32, Value>,
    labels: FxHashMap<u32, BlockId>,
}

impl Reader {
    fn bind(&mut self, definitions: &[(u32, Type)], values: &[Value], tokens: &Tokens<'_>) -> Result<()> {
        definitions.iter().zip(values).try_for_each(|(&(number, _), &value)| match self.values.insert(number, value) {
            Some(_) => Err(tokens.error(format_args!("v{number} is defined twice"))),
            None => Ok(()),
        })
    }

    fn open(&mut self, params: Vec<(u32, Type)>, cases: Vec<u32>, tokens: &Tokens<'_>) -> Result<BlockId> {
        let types: Vec<_> = params.iter().map(|&(_, ty)| ty).collect();
        let block = self.to.function.add_block(&types, cases, ExitKind::Yield);
        self.bind(&params, &self.to.function[block].params.clone(), tokens)?;
        Ok(block)
    }

    fn operands(&mut self, tokens: &mut Tokens<'_>) -> Result<Values> {
        if matches!(tokens.peek(), "\n" | "}") || tokens.peek().starts_with('b') {
            return Ok(Values::new());
        }
        let operands = tokens.separated(|tokens| match tokens.peek().starts_with('v') {
            true => tokens.read("a value that is defined", |name| self.values.get(&name[1..].parse().ok()?).copied()),
            false => Ok(self.to.constant(constant(tokens)?)),
        });
        Ok(operands?.into())
    }

    /// Reads from the opening brace to the closing one.
    fn block(&mut self, tokens: &mut Tokens<'_>, block: BlockId, depth: usize) -> Result<()> {
        if depth > MAX_BLOCK_DEPTH {
            return Err(tokens.error("blocks nest too deeply"));
        }
        tokens.expect("{")?;
        loop {
            tokens.skip_blank_lines();
            if tokens.eat("}") {
                return Ok(());
            } else if let Some(kind) = ExitKind::named(tokens.peek(), block) {
                tokens.take();
                return self.exit(tokens, block, kind);
            } else if tokens.eat("local") {
                self.local(tokens)?;
            } else {
                self.instruction(tokens, block, depth)?;
            }
        }
    }

    fn exit(&mut self, tokens: &mut Tokens<'_>, block: BlockId, mut kind: ExitKind) -> Result<()> {
        if let ExitKind::Break(label) | ExitKind::Continue(label) = &mut kind {
            let known = |name: &str| self.labels.get(&name.strip_prefix('b')?.parse().ok()?).copied();
            *label = tokens.read("a label that is defined", known)?;
        }
        let args = self.operands(tokens)?;
        self.to.set_exit(block, Exit { kind, args });
        tokens.skip_blank_lines();
        tokens.expect("}")
    }

    /// `l0: 4 bytes`, and perhaps `holds_objects`.
    fn local(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        tokens.declared('l', self.to.function.locals.len())?;
        tokens.expect(":")?;
        let bytes = tokens.number()?;
        tokens.expect("bytes")?;
        self.to.function.locals.push(Local { bytes, holds_objects: tokens.eat("holds_objects"), span: Span::NONE });
        Ok(())
    }

    fn instruction(&mut self, tokens: &mut Tokens<'_>, block: BlockId, depth: usize) -> Result<()> {
        let mut definitions = Vec::new();
        if tokens.peek().starts_with('v') {
            definitions = tokens.separated(definition)?;
            tokens.expect("=")?;
        }
        let (op, args) = (operation(tokens)?, self.operands(tokens)?);
        let mut inst = Inst { op, args, results: Values::new(), blocks: Default::default(), span: Span::NONE };
        while tokens.peek() != "\n" && tokens.peek() != "}" {
            let nested = self.head(tokens)?;
            self.block(tokens, nested, depth + 1)?;
            inst.blocks.push(nested);
        }
        let results = self.to.append(block, inst, &definitions.iter().map(|&(_, ty)| ty).collect::<Vec<_>>());
        self.bind(&definitions, &results, tokens)
    }

    /// Opens a block by what stands before its brace: `b0(v1: i32)`, `case [1, 2]`, `else` or nothing.
    fn head(&mut self, tokens: &mut Tokens<'_>) -> Result<BlockId> {
        if tokens.peek().starts_with('b') {
            let label = tokens.numbered('b')?;
            let block = self.open(tokens.within(["(", ")"], definition)?, Vec::new(), tokens)?;
            self.labels.insert(label, block);
            return Ok(block);
        }
        let cases = if tokens.eat("case") { tokens.within(["[", "]"], Tokens::number)? } else { Vec::new() };
        tokens.eat("else");
        self.open(Vec::new(), cases, tokens)
    }
}
