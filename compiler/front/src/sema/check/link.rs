//! Follows calls from the exports: gives the library's functions their bodies, finds what is never defined, and warns
//! of what misleads in code that kernels run.

use std::mem;

use rustc_hash::FxHashSet;

use super::convert::Context;
use super::{BodyState, Checker};
use crate::ast::Ident;
use crate::diagnostic::Diagnostic;
use crate::sema::constant::Target;
use crate::sema::tree::{Body, Expr, ExprKind, FunctionId, StmtKind, Uses};
use crate::sema::types::{Kind, Ty};
use crate::source::Span;
use crate::warning::Warning;

impl Checker<'_> {
    pub(super) fn link(&mut self) {
        self.check_loose_calls();
        let exports = &self.program.exports;
        let kernels = exports.kernels.iter().map(|kernel| kernel.function);
        let of_reductions = exports.reductions.iter().flat_map(|reduction| {
            [Some(reduction.accumulator.function), reduction.initializer, reduction.combiner].into_iter().flatten()
        });
        let parallel: Vec<_> = kernels.chain(of_reductions).collect();
        let outconverters = exports.reductions.iter().filter_map(|reduction| reduction.outconverter);
        let globals = self.program.globals.values().filter_map(|global| global.data.as_ref());
        let pointed_at = globals.flat_map(|data| data.targets.values()).filter_map(|target| match *target {
            Target::Function(id) => Some(id),
            Target::Global(_) => None,
        });
        let serial: Vec<_> =
            exports.invokables.iter().copied().chain(exports.init).chain(outconverters).chain(pointed_at).collect();

        let (mut seen, mut written) = (FxHashSet::default(), FxHashSet::default());
        for root in parallel {
            let reached = self.reach(root, &mut seen);
            let uses = |id: FunctionId| self.program.functions[id].body.as_ref().map(|body| body.uses.clone());
            let reached: Vec<_> = reached.into_iter().filter_map(uses).collect();
            self.warn_of_doubles(root, &reached);
            for &(global, span) in reached.iter().flat_map(|uses| &uses.shared_writes) {
                if written.insert(global) {
                    let (kernel, global) = (&self.program.functions[root].name, &self.program.globals[global].name);
                    let message = format!(
                        "kernel '{kernel}' writes global '{global}' without atomics, so its cells race with each other"
                    );
                    let help = "use a local variable, 'rsAtomicAdd' and its like, or a reduction";
                    self.report(Diagnostic::warning(Warning::GlobalRace, span, message).help(help));
                }
            }
        }
        for root in serial {
            self.reach(root, &mut seen);
        }
    }

    /// Defines the functions that `root` reaches and that have not been `seen`. Gives those that are the script's.
    fn reach(&mut self, root: FunctionId, seen: &mut FxHashSet<FunctionId>) -> Vec<FunctionId> {
        let (mut pending, mut reached) = (vec![(root, self.program.functions[root].span)], Vec::new());
        while let Some((id, used)) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            match self.program.functions[id].builtin.clone() {
                Some(overload) if self.errors == 0 => self.instantiate(id, &overload),
                Some(_) => {}
                None if self.program.functions[id].is_defined => reached.push(id),
                None => self.define_as_builtin(id, used),
            }
            pending.extend(self.program.functions[id].body.iter().flat_map(|body| body.uses.functions.iter().rev()));
        }
        reached
    }

    fn warn_of_doubles(&mut self, kernel: FunctionId, reached: &[Uses]) {
        let spells = |id: FunctionId| {
            self.program.functions[id].body.as_ref().is_some_and(|body| body.uses.spells_double.is_some())
        };
        if spells(kernel) {
            return;
        }
        for span in reached.iter().filter(|uses| uses.spells_double.is_none()).filter_map(|uses| uses.widens_to_double)
        {
            let message = format!(
                "a literal without an 'f' makes kernel '{}' compute in 'double' here",
                self.program.functions[kernel].name
            );
            let warning = Diagnostic::warning(Warning::DoublePromotion, span, message)
                .note("doubles are slow on most GPUs, and phones' GPUs have none");
            self.report(warning.help("write '0.5f' for '0.5'"));
        }
    }

    /// Scripts declare built-in functions for themselves, as the headers do. Such a function calls the library's.
    fn define_as_builtin(&mut self, id: FunctionId, used: Span) {
        let function = &self.program.functions[id];
        let (text, span, signature) =
            (function.name.clone(), function.span, self.program.types.signature(function.signature));
        let name = Ident { symbol: self.session.intern(&text), span };
        let candidates = self.builtin_candidates(name.symbol);
        if candidates.is_empty() && text.starts_with("rsg") {
            return self.refuse_graphics(Ident { span: used, ..name });
        } else if candidates.is_empty() {
            let error = Diagnostic::error(used, format!("function '{text}' is used but never defined"));
            return self.report(error.note_at(span, "it is declared here"));
        }
        self.body = BodyState::default();
        let parameters: Vec<_> = signature.parameters.iter().map(|&ty| self.add_local(None, ty, span)).collect();
        let arguments =
            parameters.iter().map(|&local| Expr::new(ExprKind::Local(local), self.program.locals[local].ty, span));
        let call = self.call_overloaded(name, &candidates, arguments.collect(), span);
        let result = match signature.result.kind {
            Kind::Void => self.convert(call, Ty::VOID),
            _ => self.coerce(call, signature.result, Context::Returning),
        };
        self.open_block(false);
        self.push(span, StmtKind::Return(Some(result)));
        let block = self.close_block();
        self.program.functions[id].body = Some(Body { parameters, block, uses: mem::take(&mut self.body.uses) });
    }

    /// Checks the calls of functions declared as `f()` against what those turned out to take.
    fn check_loose_calls(&mut self) {
        for (id, arguments, span) in mem::take(&mut self.script.loose_calls) {
            let function = &self.program.functions[id];
            let parameters = &self.program.types.signature(function.signature).parameters;
            let suits = |from: Ty, to: Ty| {
                from.kind == to.kind
                    || from.is_error()
                    || from.is_arithmetic() && to.is_arithmetic()
                    || from.is_pointer() && to.is_pointer()
            };
            if arguments.len() < parameters.len() {
                self.report(self.wrong_argument_count(Some(id), parameters.len(), arguments.len(), span));
            } else if let Some((&from, &to)) = arguments.iter().zip(parameters).find(|&(&from, &to)| !suits(from, to)) {
                let message =
                    format!("passing '{}' to parameter of incompatible type '{}'", self.show(from), self.show(to));
                self.report(
                    Diagnostic::error(span, message)
                        .note_at(function.span, format!("'{}' is defined here", function.name)),
                );
            } else if arguments.len() > parameters.len() {
                self.warn(Warning::ExcessArguments, span, format!("too many arguments in call to '{}'", function.name));
            }
        }
    }
}
