//! A function as a graph of what it does to the variables that start with no value.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{ANY, Cell, Cells, cells_of};
use crate::ast::BinaryOp;
use crate::sema::tree::{
    Block, Callee, Expr, ExprKind, Initializer, LabelNumber, LocalId, Loop, PartValue, Program, Stmt, StmtKind, Switch,
};
use crate::sema::types::Ty;
use crate::session::Session;
use crate::source::Span;

#[derive(Clone, Copy)]
pub enum Event {
    Nothing,
    Declare(LocalId),
    /// Taking the address counts as one.
    Store(LocalId, Cells),
    Read(LocalId, Cells, Span),
    /// The start of a branch that the author expects to be taken, with its cause in words.
    Branch(Span, &'static str),
    Return,
}

pub struct Node {
    pub event: Event,
    /// The nodes that may come just before it.
    pub sources: Vec<usize>,
}

#[derive(Default)]
pub struct Graph {
    /// In the order of the text, from the function's entry.
    pub nodes: Vec<Node>,
    pub variables: Vec<(LocalId, Vec<Cell>)>,
    /// The variables whose lanes the text names as `rgba`.
    pub colours: FxHashSet<LocalId>,
}

impl Graph {
    pub fn of(body: &Block, is_kernel: bool, program: &Program, session: &Session) -> Self {
        let mut builder = Builder {
            program,
            session,
            is_kernel,
            graph: Self::default(),
            current: Vec::new(),
            watched: FxHashMap::default(),
            initializing: None,
            breaks: Vec::new(),
            continues: Vec::new(),
            cases: FxHashMap::default(),
            labels: FxHashMap::default(),
            gotos: Vec::new(),
        };
        builder.add(Event::Nothing);
        builder.block(body);
        builder.add(Event::Return);
        for (source, label) in builder.gotos {
            builder.graph.nodes[builder.labels[&label]].sources.push(source);
        }
        builder.graph
    }
}

/// Some bytes of a variable.
struct Place {
    variable: LocalId,
    /// Where each lane starts, or the whole if it is no vector.
    offsets: Vec<u32>,
    /// Whether only one of those lanes is meant, chosen at run time.
    is_one_of: bool,
}

struct Builder<'a> {
    program: &'a Program,
    session: &'a Session,
    is_kernel: bool,
    graph: Graph,
    /// The nodes from which control comes to the text at hand.
    current: Vec<usize>,
    /// Positions in [`Graph::variables`].
    watched: FxHashMap<LocalId, usize>,
    /// The variable whose initializer is at hand. It is watched only if that names it.
    initializing: Option<LocalId>,
    /// The jumps out of the innermost construct that takes them.
    breaks: Vec<usize>,
    continues: Vec<usize>,
    /// For each case, its switch, and whether it is the default.
    cases: FxHashMap<LabelNumber, (usize, bool)>,
    labels: FxHashMap<LabelNumber, usize>,
    gotos: Vec<(usize, LabelNumber)>,
}

impl Builder<'_> {
    fn add(&mut self, event: Event) -> usize {
        let node = self.graph.nodes.len();
        self.graph.nodes.push(Node { event, sources: std::mem::replace(&mut self.current, vec![node]) });
        node
    }

    /// Adds a node that control does not pass.
    fn leave(&mut self, event: Event) -> usize {
        let node = self.add(event);
        self.current.clear();
        node
    }

    fn block(&mut self, block: &Block) {
        for (index, Stmt { kind, span }) in block.statements.iter().enumerate() {
            match kind {
                StmtKind::Expr(expr) => self.expr(expr),
                StmtKind::Declare(id, initializer) => self.declare(*id, initializer),
                StmtKind::Block(block) => self.block(block),
                StmtKind::If(arms, otherwise) => self.if_chain(arms, otherwise.as_ref()),
                StmtKind::Loop(repetition) => self.repetition(repetition),
                StmtKind::Switch(switch) => self.switch(switch),
                StmtKind::Label(label) => self.label(*label, *span),
                StmtKind::Goto => {
                    let source = self.leave(Event::Nothing);
                    self.gotos.extend(self.program.landings[block.id].gotos.get(&index).map(|to| (source, to.label)));
                }
                StmtKind::Break => self.breaks.append(&mut self.current),
                StmtKind::Continue => self.continues.append(&mut self.current),
                StmtKind::Return(value) => {
                    // Every member of a kernel's result goes into its output.
                    value.iter().for_each(|value| self.evaluate(value, self.is_kernel));
                    self.leave(Event::Return);
                }
            }
        }
    }

    fn declare(&mut self, id: LocalId, initializer: &Initializer) {
        if self.program.locals[id].lacks_initializer {
            return self.watch(id);
        }
        let outer = self.initializing.replace(id);
        self.initializer(initializer);
        self.initializing = outer;
        if self.watched.contains_key(&id) {
            self.add(Event::Store(id, Cells::MAX));
        }
    }

    fn watch(&mut self, id: LocalId) {
        self.watched.insert(id, self.graph.variables.len());
        self.graph.variables.push((id, cells_of(self.program.locals[id].ty, &self.program.types, self.session)));
        self.add(Event::Declare(id));
    }

    fn initializer(&mut self, initializer: &Initializer) {
        for part in &initializer.parts {
            if let PartValue::Expr(value) | PartValue::BitField(value, _) = &part.value {
                self.expr(value);
            }
        }
    }

    /// Evaluates a condition and goes on where it holds. Gives the nodes from which control goes on where it does not.
    fn test(&mut self, condition: &Expr) -> Vec<usize> {
        self.expr(condition);
        match self.program.fold(condition).map(|value| value.is_true()) {
            Ok(true) => Vec::new(),
            Ok(false) => std::mem::take(&mut self.current),
            Err(_) => vec![self.add(Event::Nothing)],
        }
    }

    fn if_chain(&mut self, arms: &[(Expr, Block)], otherwise: Option<&Block>) {
        let mut ends = Vec::new();
        for (position, (condition, block)) in arms.iter().enumerate() {
            let failed = self.test(condition);
            self.add(Event::Branch(condition.span, "this condition is true"));
            self.block(block);
            ends.append(&mut std::mem::replace(&mut self.current, failed));
            // A chain with no final `else` mostly covers every case, as does a switch's list.
            if position + 1 == arms.len() && (position == 0 || otherwise.is_some()) {
                self.add(Event::Branch(condition.span, "this condition is false"));
            }
        }
        otherwise.iter().for_each(|block| self.block(block));
        self.current.append(&mut ends);
        self.add(Event::Nothing);
    }

    fn repetition(&mut self, repetition: &Loop) {
        let Loop { condition, tests_first, step, body, .. } = repetition;
        let outer = (std::mem::take(&mut self.breaks), std::mem::take(&mut self.continues));
        let test = |this: &mut Self| condition.as_ref().map(|condition| this.test(condition)).unwrap_or_default();
        let start = self.add(Event::Nothing);
        let mut ends = if *tests_first { test(self) } else { Vec::new() };
        self.block(body);
        self.current.append(&mut self.continues);
        step.iter().for_each(|step| self.expr(step));
        if !tests_first {
            ends = test(self);
        }
        self.graph.nodes[start].sources.append(&mut self.current);
        self.current = [ends, std::mem::take(&mut self.breaks)].concat();
        (self.breaks, self.continues) = outer;
    }

    fn switch(&mut self, switch: &Switch) {
        self.expr(&switch.value);
        let (start, outer) = (self.leave(Event::Nothing), std::mem::take(&mut self.breaks));
        self.cases.extend(switch.cases.iter().map(|case| (case.label, (start, case.range.is_none()))));
        self.block(&switch.body);
        self.current.append(&mut std::mem::replace(&mut self.breaks, outer));
        self.current.extend(switch.cases.iter().all(|case| case.range.is_some()).then_some(start));
    }

    fn label(&mut self, label: LabelNumber, span: Span) {
        if let Some(&(switch, is_default)) = self.cases.get(&label) {
            let mut fallen = std::mem::replace(&mut self.current, vec![switch]);
            self.add(if is_default { Event::Nothing } else { Event::Branch(span, "this case is taken") });
            self.current.append(&mut fallen);
        }
        let node = self.add(Event::Nothing);
        self.labels.insert(label, node);
    }

    fn expr(&mut self, expr: &Expr) {
        self.evaluate(expr, false);
    }

    fn evaluate(&mut self, expr: &Expr, needs_every_member: bool) {
        match &expr.kind {
            ExprKind::Error | ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Function(_) | ExprKind::SizeOf(_) => {}
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Literal(..)
            | ExprKind::Deref(_)
            | ExprKind::Member(..)
            | ExprKind::BitField(..)
            | ExprKind::Swizzle(..)
            | ExprKind::Lane(..) => {
                let place = self.place(expr);
                self.read(place.as_ref(), expr, needs_every_member);
            }
            ExprKind::AddressOf(place) => {
                if let Some(Place { variable, .. }) = self.place(place) {
                    self.add(Event::Store(variable, Cells::MAX));
                }
            }
            ExprKind::Assign(target, value) => {
                self.expr(value);
                let place = self.place(target);
                self.store(place.as_ref(), target.ty);
            }
            ExprKind::Update(update) => {
                self.expr(&update.operand);
                let place = self.place(&update.place);
                self.read(place.as_ref(), &update.place, false);
                self.store(place.as_ref(), update.place.ty);
            }
            // `(void)variable` is the usual way to say that it is unused.
            ExprKind::Convert(operand) if expr.ty.is_void() && operand.is_lvalue() => _ = self.place(operand),
            ExprKind::Convert(a) | ExprKind::Negate(a) | ExprKind::Complement(a) | ExprKind::Not(a) => self.expr(a),
            ExprKind::Binary(BinaryOp::LogicalAnd | BinaryOp::LogicalOr, a, b) => {
                self.expr(a);
                let skipped = self.add(Event::Nothing);
                self.expr(b);
                self.current.push(skipped);
            }
            ExprKind::Binary(_, a, b) | ExprKind::Offset(_, a, b) | ExprKind::Distance(a, b) => {
                self.expr(a);
                self.expr(b);
            }
            ExprKind::Conditional(parts) if parts[0].ty.is_vector() => parts.iter().for_each(|part| self.expr(part)),
            ExprKind::Conditional(parts) => {
                let failed = self.test(&parts[0]);
                self.expr(&parts[1]);
                let mut ends = std::mem::replace(&mut self.current, failed);
                self.expr(&parts[2]);
                self.current.append(&mut ends);
            }
            ExprKind::Call(Callee::Pointer(callee), operands) => {
                operands.iter().chain([&**callee]).for_each(|operand| self.expr(operand));
            }
            ExprKind::Vector(operands) | ExprKind::Comma(operands) | ExprKind::Call(_, operands) => {
                operands.iter().for_each(|operand| self.expr(operand));
            }
            ExprKind::Launch(launch) => launch.options.iter().chain(&launch.allocations).for_each(|it| self.expr(it)),
            ExprKind::Statements(block, _) => self.block(block),
        }
    }

    /// Evaluates what it takes to find a place, and gives the place if it lies in a watched variable.
    fn place(&mut self, expr: &Expr) -> Option<Place> {
        let lanes_from = |offset: u32| match expr.ty.lanes() {
            Some((scalar, lanes)) => (0..lanes.into()).map(|lane: u32| offset + lane * scalar.size()).collect(),
            None => vec![offset],
        };
        if let Some((array, index)) = expr.subscript().filter(|(array, _)| array.ty.is_array()) {
            self.expr(index);
            return self.place(array).map(|array| Place { offsets: lanes_from(array.offsets[0]), ..array });
        }
        match &expr.kind {
            &ExprKind::Local(variable)
                if self.watched.contains_key(&variable) || self.initializing == Some(variable) =>
            {
                // An aggregate's initializer sets its parts in order, and may use the earlier ones.
                if !self.watched.contains_key(&variable) {
                    (!expr.ty.is_aggregate()).then(|| self.watch(variable))?;
                }
                return Some(Place { variable, offsets: lanes_from(0), is_one_of: false });
            }
            ExprKind::Member(whole, offset) | ExprKind::BitField(whole, offset, _) => {
                return self
                    .place(whole)
                    .map(|whole| Place { offsets: lanes_from(whole.offsets[0] + offset), ..whole });
            }
            ExprKind::Swizzle(whole, lanes) => {
                let whole = self.place(whole)?;
                if self.session.sources.text(expr.span).ends_with(['r', 'g', 'b', 'a']) {
                    self.graph.colours.insert(whole.variable);
                }
                let offsets = lanes.iter().filter_map(|&lane| whole.offsets.get(usize::from(lane)).copied()).collect();
                return Some(Place { offsets, ..whole });
            }
            ExprKind::Lane(whole, index) => {
                self.expr(index);
                let whole = self.place(whole)?;
                return Some(match self.program.fold_integer(index) {
                    Ok(lane) => Place { offsets: Vec::from_iter(whole.offsets.get(lane as usize).copied()), ..whole },
                    Err(_) => Place { is_one_of: true, ..whole },
                });
            }
            ExprKind::Local(_) | ExprKind::Global(_) => {}
            ExprKind::Literal(_, initializer) => self.initializer(initializer),
            ExprKind::Deref(pointer) => self.expr(pointer),
            _ => self.expr(expr),
        }
        None
    }

    fn cells(&self, place: &Place, ty: Ty) -> Cells {
        let size = ty.lane().map_or(self.program.types.size(ty), |scalar| scalar.size());
        let overlaps =
            |cell: &Cell| place.offsets.iter().any(|&at| at < cell.bytes.end && cell.bytes.start < at + size);
        let (_, cells) = &self.graph.variables[self.watched[&place.variable]];
        cells.iter().rev().fold(0, |set, cell| set << 1 | Cells::from(overlaps(cell)))
    }

    fn read(&mut self, place: Option<&Place>, expr: &Expr, needs_every_member: bool) {
        let Some(place) = place else { return };
        let cells = self.cells(place, expr.ty);
        let is_vague = place.is_one_of || expr.ty.is_aggregate() && !needs_every_member;
        if cells != 0 {
            self.add(Event::Read(place.variable, if is_vague { ANY } else { cells }, expr.span));
        }
    }

    fn store(&mut self, place: Option<&Place>, ty: Ty) {
        if let Some(place) = place {
            self.add(Event::Store(place.variable, self.cells(place, ty) | ANY));
        }
    }
}
