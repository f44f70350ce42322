//! Warns of a variable, a member or a lane that is read before it is set.
//!
//! Every path through a function is taken to be possible, which would raise false alarms wherever two conditions go
//! together. So a read is reported in only two cases:
//!
//! - no path sets the cell before it. A path that has read the cell unset counts no further, so `low = fmin(low, v)`
//!   in a loop does not excuse itself on the second round;
//! - no path sets the cell before some branch, and every path from that branch comes to a read first.

mod cells;
mod graph;

use self::cells::{ANY, Cell, Cells};
use self::graph::{Event, Graph, Node};
use super::tree::{Local, LocalId, Program};
use crate::diagnostic::Diagnostic;
use crate::session::Session;
use crate::source::Span;
use crate::warning::Warning;

/// The most visits to nodes in one script. The work is variables times nodes, so a huge function is given up.
const MAX_STEPS: usize = 1 << 22;

/// Checks each function of a script that has no errors.
pub fn check(program: &Program, session: &mut Session) {
    let mut steps_left = MAX_STEPS;
    for (_, function) in program.functions.iter().filter(|(_, function)| function.builtin.is_none()) {
        let Some(body) = &function.body else { continue };
        let Graph { nodes, variables, colours } = Graph::of(&body.block, function.is_kernel, program, session);
        for (variable, cells) in &variables {
            let mut search = Search { nodes: &nodes, variable: *variable, steps_left: &mut steps_left };
            if let Some(finding) = search.run() {
                let lane_names = if colours.contains(variable) { b"rgba" } else { b"xyzw" };
                session.report(finding.describe(&program.locals[*variable], cells, lane_names, session));
            }
        }
    }
}

/// What may hold of a variable's cells at some point. A cell on a path that has read it unset is in neither set.
#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    is_reached: bool,
    unset: Cells,
    set: Cells,
}

impl State {
    const DECLARED: Self = Self { is_reached: true, unset: Cells::MAX, set: 0 };

    fn never_set(self) -> Cells {
        self.unset & !self.set
    }
}

struct Finding {
    cells: Cells,
    read: Span,
    /// The branch that leaves the cells unset, if not all do.
    branch: Option<(Span, &'static str)>,
}

struct Search<'a> {
    nodes: &'a [Node],
    variable: LocalId,
    steps_left: &'a mut usize,
}

impl Search<'_> {
    fn run(&mut self) -> Option<Finding> {
        let (nodes, variable, states) = (self.nodes, self.variable, self.states()?);
        let reads = || {
            (nodes.iter().zip(&states).enumerate()).filter_map(|(index, (node, &state))| match node.event {
                Event::Read(of, cells, span) if of == variable => Some((index, cells, span, state)),
                _ => None,
            })
        };
        if let Some((_, cells, read, state)) = reads().find(|&(_, cells, _, state)| cells & state.never_set() != 0) {
            return Some(Finding { cells: cells & state.never_set(), read, branch: None });
        }
        let at_risk = reads().fold(0, |all, (_, cells, _, state)| all | cells & state.unset);
        let spared = if at_risk == 0 { None } else { self.spared() }?;
        let (start, branch, doomed) = nodes.iter().enumerate().find_map(|(index, node)| {
            let Event::Branch(span, cause) = node.event else { return None };
            let doomed = at_risk & states[index].never_set() & !spared[index];
            (doomed != 0).then_some((index, (span, cause), doomed))
        })?;
        let (_, cells, read, _) =
            reads().find(|&(at, cells, _, state)| at > start && cells & doomed & state.unset != 0)?;
        Some(Finding { cells: cells & doomed, read, branch: Some(branch) })
    }

    /// Repeats a round over all the nodes while it changes something; `None` if the steps run out.
    fn repeat(&mut self, mut round: impl FnMut() -> bool) -> Option<()> {
        loop {
            *self.steps_left = self.steps_left.checked_sub(self.nodes.len())?;
            if !round() {
                return Some(());
            }
        }
    }

    /// By node, what holds just before it.
    fn states(&mut self) -> Option<Vec<State>> {
        let (nodes, variable) = (self.nodes, self.variable);
        let after = |event: Event, state: State| match event {
            Event::Declare(of) if of == variable && state.is_reached => State::DECLARED,
            Event::Store(of, cells) if of == variable => {
                State { unset: state.unset & !cells, set: state.set | state.unset & cells, ..state }
            }
            Event::Read(of, cells, _) if of == variable => State { unset: state.unset & !cells, ..state },
            _ => state,
        };
        let mut states = Vec::new();
        self.repeat(|| {
            states.resize(nodes.len(), State::default());
            // A jump may skip the declaration.
            states[0] = State::DECLARED;
            let mut has_changed = false;
            for (index, node) in nodes.iter().enumerate() {
                let old = states[index];
                for &source in &node.sources {
                    let (State { is_reached, unset, set }, state) =
                        (after(nodes[source].event, states[source]), &mut states[index]);
                    (state.is_reached, state.unset, state.set) =
                        (state.is_reached || is_reached, state.unset | unset, state.set | set);
                }
                has_changed |= states[index] != old;
            }
            has_changed
        })?;
        Some(states)
    }

    /// By node, the cells that some path from just after it sets or is done with before it reads them.
    fn spared(&mut self) -> Option<Vec<Cells>> {
        let (nodes, variable) = (self.nodes, self.variable);
        let mut spared = vec![0; nodes.len()];
        self.repeat(|| {
            let mut has_changed = false;
            for (index, node) in nodes.iter().enumerate().rev() {
                let before = match node.event {
                    Event::Return => Cells::MAX,
                    Event::Declare(of) if of == variable => Cells::MAX,
                    Event::Store(of, cells) if of == variable => spared[index] | cells,
                    Event::Read(of, cells, _) if of == variable => spared[index] & !cells,
                    _ => spared[index],
                };
                for &source in &node.sources {
                    has_changed |= before & !spared[source] != 0;
                    spared[source] |= before;
                }
            }
            has_changed
        })?;
        Some(spared)
    }
}

impl Finding {
    fn describe(&self, local: &Local, cells: &[Cell], lane_names: &[u8; 4], session: &Session) -> Diagnostic {
        let name = local.name.as_deref().unwrap_or_default();
        let unset: Vec<_> = (0..).zip(cells).filter(|(bit, _)| self.cells >> bit & 1 != 0).map(|it| it.1).collect();
        let mut what = name.to_owned();
        if self.cells & ANY == 0 && unset.len() < cells.len() {
            // Of several members, the first stands for all.
            let lanes = unset.iter().filter(|cell| cell.members == unset[0].members).filter_map(|cell| cell.lane);
            let lanes: String = lanes.map(|lane| char::from(lane_names[usize::from(lane)])).collect();
            what = format!("{name}{}{}{lanes}", unset[0].members, if lanes.is_empty() { "" } else { "." });
        }
        let mut warning = match self.branch {
            None => {
                Diagnostic::warning(Warning::Uninitialized, self.read, format!("'{what}' is read before it is set"))
            }
            Some((span, cause)) => {
                let message = format!("'{what}' may be read before it is set");
                Diagnostic::warning(Warning::SometimesUninitialized, self.read, message)
                    .note_at(span, format!("nothing sets it when {cause}"))
            }
        };
        let is_alpha = what.ends_with(".a") && unset[0].lane.is_some();
        let result = if is_alpha { "zero, which is transparent" } else { "zero" };
        warning = warning.note(format!("it is then {result}; on Android it is undefined"));
        let line = session.sources.position(local.span).map_or(0, |at| at.line);
        warning.help(format!("set it first, or give '{name}' a value where it is declared, on line {line}"))
    }
}
