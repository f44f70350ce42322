//! `#pragma rs reduce`: finds the functions that it names and checks that they fit together.

use super::export::Parameter;
use super::{Checker, counted};
use crate::ast::{Ident, ReducePragma};
use crate::diagnostic::Diagnostic;
use crate::sema::tree::{FunctionId, Kernel, Reduction, Role};
use crate::sema::types::Ty;

/// A function that a pragma names.
struct Named {
    id: FunctionId,
    /// Such as "combiner 'merge'".
    what: String,
    parameters: Vec<Parameter>,
}

impl Checker<'_> {
    pub(super) fn reduction(&mut self, pragma: &ReducePragma) {
        let Some((accumulator, state)) = self.accumulator(pragma) else { return };
        let initializer = pragma.initializer.map(|name| {
            let function = self.fixed_function("initializer", name, Ty::VOID, 1)?;
            self.takes_state(&function, 0, state, false)
        });
        let combiner = pragma.combiner.map(|name| {
            let function = self.fixed_function("combiner", name, Ty::VOID, 2)?;
            self.takes_state(&function, 0, state, false).and(self.takes_state(&function, 1, state, true))
        });
        let outconverter = pragma.outconverter.map(|name| {
            let function = self.fixed_function("outconverter", name, Ty::VOID, 2)?;
            self.written_type(&function).zip(self.takes_state(&function, 1, state, true))
        });
        // A halter only allows a reduction to stop early, so it is checked and then never asked.
        if let Some(function) = pragma.halter.and_then(|name| self.fixed_function("halter", name, Ty::BOOL, 1)) {
            self.takes_state(&function, 0, state, true);
        }
        if pragma.combiner.is_none() {
            self.check_combines_itself(pragma, &accumulator, state);
        }
        let outconverter = outconverter.flatten();
        self.program.exports.reductions.push(Reduction {
            name: self.name(pragma.name.symbol),
            doc: pragma.doc.clone(),
            span: pragma.span,
            state,
            result: outconverter.map_or(state, |(result, _)| result),
            initializer: initializer.flatten(),
            accumulator,
            combiner: combiner.flatten(),
            outconverter: outconverter.map(|(_, id)| id),
        });
    }

    /// The accumulator function, and the type that it accumulates into.
    fn accumulator(&mut self, pragma: &ReducePragma) -> Option<(Kernel, Ty)> {
        let function = self.named_function("accumulator", pragma.accumulator, Ty::VOID)?;
        if function.parameters.get(1).is_none_or(Parameter::is_special) {
            let message = format!("{} must take a pointer to the accumulator and at least one input", function.what);
            self.error(self.program.functions[function.id].span, message);
            return None;
        }
        let errors = self.errors;
        let state = self.written_type(&function);
        let inputs = &function.parameters[1..];
        let roles = [vec![Role::Accumulator], self.cell_roles(&function.what, inputs)].concat();
        for input in inputs {
            if self.program.types.holds_objects(input.ty) {
                self.error(input.span, format!("input '{}' of {} must not hold an object", input.name, function.what));
            }
        }
        state.filter(|_| self.errors == errors).map(|state| (Kernel { function: function.id, roles }, state))
    }

    fn check_combines_itself(&mut self, pragma: &ReducePragma, accumulator: &Kernel, state: Ty) {
        let why = match &self.parameters_of(accumulator.function)[..] {
            [_, input] if input.ty.kind == state.kind => return,
            [_, input] => format!("its input is '{}' and its accumulator '{}'", self.show(input.ty), self.show(state)),
            _ => "it has several inputs, or special parameters".to_owned(),
        };
        let function = &self.program.functions[accumulator.function];
        let message = format!(
            "reduction '{}' needs a combiner: '{}' cannot serve as one, since {why}",
            self.name(pragma.name.symbol),
            function.name
        );
        let help =
            format!("add 'combiner(NAME)', with 'static void NAME({0} *total, const {0} *other)'", self.show(state));
        self.report(
            Diagnostic::error(function.span, message).note_at(pragma.span, "the reduction is declared here").help(help),
        );
    }

    fn named_function(&mut self, role: &str, name: Ident, result: Ty) -> Option<Named> {
        let text = self.name(name.symbol);
        let what = format!("{role} '{text}'");
        let overloads = self.script.functions.get(&name.symbol).into_iter().flatten().copied();
        let id = match overloads.filter(|&id| self.program.functions[id].is_defined).collect::<Vec<_>>()[..] {
            [id] => id,
            [] => {
                let defined = self.script.definitions.iter().take_while(|_| !self.has_stopped);
                let names = defined.map(|&id| &*self.program.functions[id].name);
                self.report(Diagnostic::error(name.span, format!("{what} is not defined")).suggest(&text, names));
                return None;
            }
            _ => {
                self.error(name.span, format!("{what} is overloaded, so it names no one function"));
                return None;
            }
        };
        let (parameters, actual) = (self.parameters_of(id), self.result_of(id));
        if actual.is_error() || parameters.iter().any(|parameter| parameter.ty.is_error()) {
            return None;
        }
        let span = self.program.functions[id].span;
        if !self.program.functions[id].is_static {
            self.error(span, format!("{what} must be static"));
        }
        if actual != result {
            self.error(span, format!("{what} must return '{}', not '{}'", self.show(result), self.show(actual)));
        }
        Some(Named { id, what, parameters })
    }

    /// A function with a fixed number of parameters.
    fn fixed_function(&mut self, role: &str, name: Ident, result: Ty, count: usize) -> Option<Named> {
        let function = self.named_function(role, name, result)?;
        if function.parameters.len() != count {
            let message = format!(
                "{} must take {}, not {}",
                function.what,
                counted(count, "parameter"),
                function.parameters.len()
            );
            self.error(self.program.functions[function.id].span, message);
        } else if let Some(special) = function.parameters.iter().find(|parameter| parameter.is_special()) {
            self.error(special.span, format!("{} cannot take special parameter '{}'", function.what, special.name));
        } else {
            return Some(function);
        }
        None
    }

    /// The type that a function's first parameter points at: an accumulator or a result.
    fn written_type(&mut self, function: &Named) -> Option<Ty> {
        let (types, parameter) = (&self.program.types, &function.parameters[0]);
        let problem = match types.pointee(parameter.ty) {
            None => "must be a pointer",
            Some(ty) if ty.is_const => "must not point at const",
            Some(ty) if !types.is_complete(ty) || types.is_variable(ty) || types.size(ty) == 0 => {
                "must point at a complete type of fixed size"
            }
            Some(ty) if types.holds_objects(ty) => "must not point at anything that holds an object",
            Some(ty) => return Some(ty.unqualified()),
        };
        let message = format!(
            "parameter '{}' of {} {problem}; it is '{}'",
            parameter.name,
            function.what,
            self.show(parameter.ty)
        );
        self.error(parameter.span, message);
        None
    }

    /// Gives the function if its parameter `at` points at the accumulator.
    fn takes_state(&mut self, function: &Named, at: usize, state: Ty, is_const: bool) -> Option<FunctionId> {
        let parameter = &function.parameters[at];
        let fits = |ty: Ty| ty.is_const == is_const && self.program.types.compatible_unqualified(ty, state);
        if self.program.types.pointee(parameter.ty).is_some_and(fits) {
            return Some(function.id);
        }
        let wanted = self.program.types.pointer_to(Ty { is_const, ..state });
        let (wanted, actual) = (self.show(wanted), self.show(parameter.ty));
        self.error(
            parameter.span,
            format!("parameter '{}' of {} must be '{wanted}', not '{actual}'", parameter.name, function.what),
        );
        None
    }
}
