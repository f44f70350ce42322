//! Declarations and definitions of functions.

use std::mem;

use super::Checker;
use super::attribute::Attributes;
use super::scope::{Entity, Key};
use super::specifier::Parameters;
use crate::ast::{self, ArraySize, Declarator, Derivation, FunctionDefinition, Ident, Specifiers, Storage};
use crate::diagnostic::Diagnostic;
use crate::sema::limits;
use crate::sema::tree::{Body, Function, FunctionId};
use crate::sema::types::{Kind, Signature, SignatureId};
use crate::source::Span;
use crate::warning::Warning;

impl Checker<'_> {
    pub(super) fn declare_function(
        &mut self,
        name: Ident,
        signature: SignatureId,
        specifiers: &Specifiers,
        attributes: &Attributes,
    ) -> FunctionId {
        let is_static = match specifiers.storage {
            Some((Storage::Auto | Storage::Register | Storage::Typedef, span)) => {
                self.error(span, "illegal storage class on a function");
                false
            }
            storage => matches!(storage, Some((Storage::Static, _))),
        };
        self.bind_linked(name, Entity::Function);
        let id = self.previous_function(name, signature, is_static, attributes.is_overloadable).unwrap_or_else(|| {
            let id = self
                .program
                .functions
                .alloc(Function { is_static, ..Function::new(self.name(name.symbol), signature, name.span) });
            let overloads = self.script.functions.entry(name.symbol).or_default();
            if overloads.len() < limits::OVERLOADS {
                overloads.push(id);
            } else {
                self.past_limit(
                    name.span,
                    format!("'{}' has more than {} overloads", self.name(name.symbol), limits::OVERLOADS),
                );
            }
            id
        });
        let Signature { has_prototype, ref parameters, .. } = *self.program.types.signature(signature);
        let alike = self.script.alike.entry((name.symbol, self.program.types.outline(parameters))).or_default();
        if !alike.contains(&id) {
            alike.push(id);
        }
        let function = &mut self.program.functions[id];
        if has_prototype && !function.is_defined {
            function.signature = signature;
        }
        function.is_inline |= specifiers.inline;
        function.is_overloadable |= attributes.is_overloadable;
        function.is_kernel |= attributes.kernel.is_some();
        id
    }

    /// The function that this declaration repeats. One that it conflicts with is reported and forgotten.
    fn previous_function(
        &mut self,
        name: Ident,
        signature: SignatureId,
        is_static: bool,
        overloads: bool,
    ) -> Option<FunctionId> {
        let (types, functions) = (&self.program.types, &self.program.functions);
        let new = types.signature(signature);
        let is_same = |id: FunctionId| {
            let is_overloaded = overloads || functions[id].is_overloadable;
            !is_overloaded || types.same_parameters(&types.signature(functions[id].signature), &new)
        };
        let alike = (name.symbol, types.outline(&new.parameters));
        let suspects = if overloads { self.script.alike.get(&alike) } else { self.script.functions.get(&name.symbol) };
        let id = suspects?.iter().copied().find(|&id| is_same(id))?;
        let previous = &functions[id];
        let (old_type, new_type) = (Kind::Function(previous.signature).into(), Kind::Function(signature).into());
        let mut error = if !types.compatible(old_type, new_type) {
            let message = format!(
                "conflicting types for '{}': '{}', not '{}'",
                previous.name,
                self.show(new_type),
                self.show(old_type)
            );
            Diagnostic::error(name.span, message)
        } else if is_static && !previous.is_static {
            Diagnostic::error(
                name.span,
                format!("static declaration of '{}' follows non-static declaration", previous.name),
            )
        } else {
            return Some(id);
        };
        if !types.same_parameters(&types.signature(previous.signature), &new) {
            error = error.help("to overload a name, give each function '__attribute__((overloadable))'");
        }
        self.report(error.note_at(previous.span, "previous declaration is here"));
        self.script.functions.get_mut(&name.symbol)?.retain(|&other| other != id);
        self.script.alike.get_mut(&alike)?.retain(|&other| other != id);
        None
    }

    pub(super) fn function_definition(&mut self, definition: &FunctionDefinition) {
        let base = self.specifiers(&definition.specifiers);
        let (declared, attributes) = self.attributed_declarator(base, &definition.declarator);
        let (Some(name), Kind::Function(signature), Some(parameters)) =
            (definition.declarator.name, declared.ty.kind, declared.parameters)
        else {
            return;
        };
        self.refuse_unspecified_sizes(&definition.declarator);
        let mut id = self.declare_function(name, signature, &definition.specifiers, &attributes);
        let previous = &self.program.functions[id];
        let takes_others =
            self.program.types.signature(previous.signature).parameters.len() != parameters.variables.len();
        if previous.is_defined || takes_others {
            let how = if previous.is_defined { "" } else { " without the parameters of its prototype" };
            self.redefinition(name, how, previous.span);
            id = self.program.functions.alloc(Function::new(self.name(name.symbol), signature, name.span));
        }
        let function = &mut self.program.functions[id];
        (function.span, function.declaration) = (name.span, definition.span);
        self.script.definitions.push(id);
        self.function_body(id, parameters, &definition.body);
    }

    /// `[*]` leaves a size to the definition, which must then give it.
    fn refuse_unspecified_sizes(&mut self, definition: &Declarator) {
        let Some(Derivation::Function { parameters, .. }) = definition.derivations.first() else { return };
        for derivation in parameters.iter().flat_map(|parameter| &parameter.declarator.derivations) {
            if let Derivation::Array { size: ArraySize::Variable, span, .. } = derivation {
                self.error(*span, "'[*]' is not allowed in the definition of a function");
            }
        }
    }

    pub(super) fn function_body(&mut self, id: FunctionId, parameters: Parameters, block: &ast::Block) {
        self.program.functions[id].is_defined = true;
        self.body.function = Some(id);
        let Function { signature, span, .. } = self.program.functions[id];
        let Signature { result, .. } = *self.program.types.signature(signature);
        if !result.is_void() && !self.program.types.is_complete(result) {
            self.error(span, format!("function has incomplete result type '{}'", self.show(result)));
        }

        self.open_block(false);
        for &(name, local) in &parameters.variables {
            let (ty, span) = (self.program.locals[local].ty, self.program.locals[local].span);
            self.program.locals[local].ty = self.object_type(ty, span);
            if let Some(name) = name {
                self.scopes.bind(Key::Name(name.symbol), Entity::Local(local), name.span);
            }
        }
        self.body.lengths = parameters.lengths;
        self.place_lengths();
        self.body.flow.is_reachable = true;
        block.statements.iter().for_each(|statement| self.statement(statement));
        if self.body.flow.is_reachable && !result.is_void() && !result.is_error() {
            let closing_brace = Span { start: block.span.end.saturating_sub(1), ..block.span };
            let message =
                format!("control may reach the end of '{}', which then returns zero", self.program.functions[id].name);
            self.warn(Warning::ReturnType, closing_brace, message);
        }
        let block = self.close_block();
        self.resolve_jumps();

        let parameters = parameters.variables.into_iter().map(|(_, local)| local).collect();
        self.program.functions[id].body = Some(Body { parameters, block, uses: mem::take(&mut self.body.uses) });
    }
}
