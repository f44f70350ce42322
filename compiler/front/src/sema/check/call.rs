//! Calls, and the launches that look like them.

use std::rc::Rc;

use super::convert::Context;
use super::expr::unparenthesized;
use super::overload::{Candidate, Source};
use super::scope::{Entity, Key};
use super::{Checker, counted};
use crate::ast::{self, Ident};
use crate::diagnostic::Diagnostic;
use crate::sema::tree::{Callee, Expr, ExprKind, FunctionId, Launch};
use crate::sema::types::{Kind, Signature, Ty};
use crate::source::Span;

impl Checker<'_> {
    pub(super) fn call(&mut self, callee: &ast::Expr, arguments: &[ast::Expr], span: Span) -> Expr {
        let callee = unparenthesized(callee);
        let values = |this: &mut Self| arguments.iter().map(|argument| this.value(argument)).collect::<Vec<_>>();
        if let ast::ExprKind::Name(symbol) = callee.kind {
            let name = Ident { symbol, span: callee.span };
            match self.lookup(Key::Name(symbol)).map(|binding| binding.entity) {
                None => {
                    if let Some(form) = self.builtin_form(name, arguments, span) {
                        return form;
                    }
                    let values = values(self);
                    return self.call_builtin(name, arguments, values, span);
                }
                Some(Entity::Function) => {
                    let values = values(self);
                    return self.call_own(name, values, span);
                }
                Some(_) => {}
            }
        }
        let (pointer, arguments) = (self.value(callee), values(self));
        match self.program.types.pointee(pointer.ty).map(|ty| ty.kind) {
            Some(Kind::Function(signature)) => {
                let signature = self.program.types.signature(signature);
                self.finish_call(Callee::Pointer(Box::new(pointer)), &signature, arguments, span)
            }
            _ if pointer.is_error() => pointer,
            _ => self
                .invalid(callee.span, format!("called object of type '{}' is not a function", self.show(pointer.ty))),
        }
    }

    fn call_own(&mut self, name: Ident, arguments: Vec<Expr>, span: Span) -> Expr {
        let (functions, types) = (&self.program.functions, &self.program.types);
        let ids = &self.script.functions[&name.symbol];
        let sole = if let [id] = ids[..] { Some(id).filter(|&id| !functions[id].is_overloadable) } else { None };
        // Nothing beats an exact match, so the other overloads need no ranking.
        let exact = || {
            let given: Vec<_> = arguments.iter().map(|value| value.ty).collect();
            let mut alike = self.script.alike.get(&(name.symbol, types.outline(&given)))?.iter().copied();
            alike.find(|&id| {
                functions[id].is_overloadable && types.signature(functions[id].signature).parameters == given
            })
        };
        if let Some(id) = sole.or_else(exact) {
            let signature = types.signature(functions[id].signature);
            return self.finish_call(Callee::Function(id), &signature, arguments, span);
        }
        let candidate = |&id: &FunctionId| Candidate {
            signature: types.signature(functions[id].signature),
            source: Source::Script(id),
        };
        let mut candidates: Vec<_> = ids.iter().map(candidate).collect();
        candidates.extend_from_slice(&self.builtin_candidates(name.symbol));
        self.call_overloaded(name, &candidates, arguments, span)
    }

    fn call_builtin(&mut self, name: Ident, syntax: &[ast::Expr], arguments: Vec<Expr>, span: Span) -> Expr {
        let starts_with_record = arguments.first().is_some_and(|first| first.ty.is_aggregate());
        match &*self.name(name.symbol) {
            "rsForEach" if !starts_with_record => self.launch(name, false, syntax, arguments, span),
            "rsForEachWithOptions" => self.launch(name, true, syntax, arguments, span),
            _ => {
                let candidates = self.builtin_candidates(name.symbol);
                if candidates.is_empty() {
                    self.undeclared(name, true);
                    return Expr::error(span);
                }
                self.call_overloaded(name, &candidates, arguments, span)
            }
        }
    }

    pub(super) fn call_overloaded(
        &mut self,
        name: Ident,
        candidates: &[Candidate],
        arguments: Vec<Expr>,
        span: Span,
    ) -> Expr {
        if arguments.iter().any(Expr::is_error) {
            return Expr::error(span);
        }
        let Some(Candidate { signature, source }) = self.resolve(name, candidates, &arguments) else {
            return Expr::error(span);
        };
        let callee = match source {
            Source::Script(id) => Callee::Function(id),
            Source::Library(overload) => self.builtin_callee(&overload, &signature),
        };
        self.finish_call(callee, &signature, arguments, span)
    }

    fn finish_call(&mut self, callee: Callee, signature: &Rc<Signature>, arguments: Vec<Expr>, span: Span) -> Expr {
        let function = if let Callee::Function(id) = callee { Some(id) } else { None };
        let (expected, given) = (signature.parameters.len(), arguments.len());
        if signature.has_prototype && (given < expected || given > expected && !signature.is_variadic) {
            let error = self.wrong_argument_count(function, expected, given, span);
            return self.reject(error);
        }
        let convert = |(at, argument)| match signature.parameters.get(at) {
            Some(&parameter) => self.coerce(argument, parameter, Context::Passing),
            // The definition says what these become, so a float need not go through double.
            None if function.is_some() && !signature.has_prototype => argument,
            None => self.promote_argument(argument),
        };
        let arguments: Vec<Expr> = arguments.into_iter().enumerate().map(convert).collect();
        if let Some(id) = function {
            self.body.uses.functions.push((id, span));
            if !signature.has_prototype {
                self.script.loose_calls.push((id, arguments.iter().map(|argument| argument.ty).collect(), span));
            }
        }
        let result = self.program.types.completed(signature.result);
        if !result.is_void() && !self.program.types.is_complete(result) {
            return self
                .invalid(span, format!("calling a function with incomplete result type '{}'", self.show(result)));
        }
        Expr::new(ExprKind::Call(callee, arguments), result, span)
    }

    pub(super) fn wrong_argument_count(
        &self,
        function: Option<FunctionId>,
        expected: usize,
        given: usize,
        span: Span,
    ) -> Diagnostic {
        let too = if given < expected { "few" } else { "many" };
        let error = Diagnostic::error(span, format!("too {too} arguments in call: expected {expected}, have {given}"));
        match function.map(|id| &self.program.functions[id]) {
            Some(function) => error.note_at(function.span, format!("'{}' is declared here", function.name)),
            None => error,
        }
    }

    /// `rsForEach(kernel, allocations...)` or `rsForEachWithOptions(kernel, options, allocations...)`.
    fn launch(
        &mut self,
        name: Ident,
        has_options: bool,
        syntax: &[ast::Expr],
        arguments: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let form = self.name(name.symbol);
        let least = 1 + usize::from(has_options);
        if arguments.iter().any(Expr::is_error) {
            return Expr::error(span);
        } else if arguments.len() < least {
            return self.invalid(span, format!("'{form}' takes at least {}", counted(least, "argument")));
        }
        let kernel = match (&unparenthesized(&syntax[0]).kind, &arguments[0].kind) {
            (ast::ExprKind::Name(_), ExprKind::AddressOf(named)) if let ExprKind::Function(id) = named.kind => id,
            _ => {
                return self
                    .invalid(syntax[0].span, format!("the first argument of '{form}' must be the name of a kernel"));
            }
        };
        // The kernel is launched, not called.
        if let Some(at) = self.body.uses.functions.iter().rposition(|&(id, _)| id == kernel) {
            self.body.uses.functions.remove(at);
        }
        if self.body.function.is_some_and(|id| self.program.functions[id].is_kernel) {
            self.report(
                Diagnostic::error(span, "a kernel cannot launch a kernel").help("launch it from an invokable function"),
            );
        }
        let mut rest = arguments.into_iter().skip(1);
        let options = has_options.then(|| rest.next()).flatten().map(|options| {
            let ty = Ty { is_const: true, ..self.builtin_type("rs_script_call_t") };
            let ty = self.program.types.pointer_to(ty);
            self.coerce(options, ty, Context::Passing)
        });
        let allocation = self.builtin_type("rs_allocation");
        let allocations: Vec<_> = rest.map(|argument| self.coerce(argument, allocation, Context::Passing)).collect();
        self.script.launches.push((kernel, allocations.len(), span));
        Expr::new(ExprKind::Launch(Box::new(Launch { kernel, options, allocations })), Ty::VOID, span)
    }
}
