//! Declarations of typedefs and variables.

use std::mem;

use super::Checker;
use super::attribute::Attributes;
use super::scope::{Entity, Key};
use crate::ast::{self, Declaration, Ident, StaticAssert, Storage, TypeSpecifier};
use crate::diagnostic::Diagnostic;
use crate::sema::limits;
use crate::sema::tree::{Global, GlobalId, Initializer, Origin, PartValue, StmtKind};
use crate::sema::types::{Kind, Length, Ty};
use crate::source::Span;
use crate::warning::Warning;

/// How the entry points of a SPIR-V module are named.
const RESERVED_PREFIX: &str = "__rsov_entry_";

/// One variable of a declaration.
struct Variable<'a> {
    name: Ident,
    ty: Ty,
    storage: Option<Storage>,
    initializer: Option<&'a ast::Initializer>,
    declaration: Span,
}

impl Checker<'_> {
    pub(super) fn declaration(&mut self, declaration: &Declaration) {
        let specifiers = &declaration.specifiers;
        if declaration.declarators.is_empty() && self.declares_only_a_tag(declaration) {
            return;
        }
        let base = self.specifiers(specifiers);
        let storage = specifiers.storage.map(|(storage, _)| storage);
        for ast::InitDeclarator { declarator, initializer } in &declaration.declarators {
            if self.has_stopped {
                return;
            }
            let (declared, attributes) = self.attributed_declarator(base, declarator);
            self.place_lengths();
            let Some(name) = declarator.name else { continue };
            let (ty, initializer) = (declared.ty, initializer.as_ref());
            if let Some(span) = attributes.kernel.filter(|_| !ty.is_function()) {
                self.warn(Warning::UnknownAttributes, span, "the 'kernel' attribute applies only to functions");
            }
            if let Some(initializer) = initializer.filter(|_| ty.is_function() || storage == Some(Storage::Typedef)) {
                self.error(initializer.span(), "only a variable can be initialized");
            }
            let variable = Variable { name, ty, storage, initializer, declaration: declaration.span };
            match (storage, ty.kind) {
                (Some(Storage::Typedef), _) => self.typedef(name, ty, &attributes),
                (_, Kind::Function(signature)) => drop(self.declare_function(name, signature, specifiers, &attributes)),
                (Some(Storage::Extern), _) => self.linked_variable(&variable),
                _ if self.scopes.is_file_scope() => self.linked_variable(&variable),
                (Some(Storage::Static), _) => self.static_local(&variable),
                _ => self.local(&variable),
            }
        }
    }

    /// Handles `struct tag;`, which makes a new type even where an outer scope has the tag.
    fn declares_only_a_tag(&mut self, declaration: &Declaration) -> bool {
        match &declaration.specifiers.ty {
            TypeSpecifier::Record(record) => {
                let is_new = |tag: Ident| self.scopes.get_innermost(Key::Tag(tag.symbol)).is_none();
                let hides = record.members.is_none() && !self.scopes.is_file_scope() && record.tag.is_some_and(is_new);
                hides.then(|| self.declare_record(record)).is_some()
            }
            TypeSpecifier::Enum(_) | TypeSpecifier::Error => false,
            _ => {
                self.warn(Warning::MissingDeclarations, declaration.span, "declaration does not declare anything");
                false
            }
        }
    }

    pub(super) fn place_lengths(&mut self) {
        for assignment in mem::take(&mut self.body.lengths) {
            self.push(assignment.span, StmtKind::Expr(assignment));
        }
    }

    pub(super) fn static_assert(&mut self, assertion: &StaticAssert) {
        if self.integer_constant(&assertion.condition, "the condition of a static assertion") == Some(0) {
            self.error(assertion.span, format!("static assertion failed: {}", assertion.message.escape_debug()));
        }
    }

    fn typedef(&mut self, name: Ident, mut ty: Ty, attributes: &Attributes) {
        ty.align_log2 = attributes.packing.align.map(|align| align.ilog2() as u8).or(ty.align_log2);
        let text = self.name(name.symbol);
        match ty.kind {
            Kind::Record(id) if self.program.types.records[id].is_builtin == self.in_library => {
                self.program.types.records[id].alias.get_or_insert(text);
            }
            Kind::Enum(id, _) => drop(self.program.types.enums[id].name.get_or_insert(text)),
            _ => {}
        }
        match self.scopes.get_innermost(Key::Name(name.symbol)).map(|previous| (previous.entity, previous.span)) {
            Some((Entity::Type(previous), _)) if self.program.types.compatible(previous, ty) => {}
            Some((Entity::Type(previous), span)) => {
                let how = format!(" with a different type: '{}', not '{}'", self.show(ty), self.show(previous));
                self.redefinition(name, &how, span);
            }
            _ => self.define(name, Entity::Type(ty)),
        }
    }

    /// Binds the name of a function or of a variable with linkage, either of which may be declared many times.
    pub(super) fn bind_linked(&mut self, name: Ident, entity: Entity) {
        if self.session.name(name.symbol).starts_with(RESERVED_PREFIX) {
            self.error(name.span, format!("names that start with '{RESERVED_PREFIX}' are reserved for entry points"));
        }
        let key = Key::Name(name.symbol);
        match (self.scopes.get_innermost(key), entity) {
            (Some(previous), _) if mem::discriminant(&previous.entity) != mem::discriminant(&entity) => {
                self.redefinition(name, " as a different kind of symbol", previous.span);
            }
            _ => {}
        }
        self.scopes.bind(key, entity, name.span);
    }

    /// A variable at file scope, or an `extern` one.
    fn linked_variable(&mut self, variable: &Variable) {
        let &Variable { name, ty, storage, initializer, declaration } = variable;
        if matches!(storage, Some(Storage::Auto | Storage::Register)) {
            self.error(name.span, "illegal storage class on a variable at file scope");
        }
        if let Some(initializer) = initializer.filter(|_| !self.scopes.is_file_scope()) {
            self.error(initializer.span(), "an 'extern' variable in a block cannot have an initializer");
        }
        if self.program.types.is_variable(ty) {
            self.error(name.span, "a variable-length array cannot be 'extern'");
        }
        let previous = self.script.variables.get(&name.symbol).copied().filter(|_| !self.in_library);
        let id = previous.filter(|&id| self.redeclare_variable(id, variable)).unwrap_or_else(|| {
            let origin =
                if storage == Some(Storage::Static) || self.in_library { Origin::Static } else { Origin::Exported };
            let global = Global::new(self.name(name.symbol), ty, name.span, origin);
            self.program.globals.alloc(Global { is_defined: false, ..global })
        });
        if !self.in_library {
            self.script.variables.insert(name.symbol, id);
        }
        self.bind_linked(name, Entity::Global(id));
        if storage != Some(Storage::Extern) || initializer.is_some() {
            let global = &mut self.program.globals[id];
            (global.is_defined, global.span, global.declaration) = (true, name.span, declaration);
        }
        if let Some(initializer) = initializer {
            self.initialize_global(id, initializer);
        }
    }

    /// Whether `variable` may be another declaration of a global.
    fn redeclare_variable(&mut self, id: GlobalId, variable: &Variable) -> bool {
        let previous = &self.program.globals[id];
        let how = if !self.program.types.compatible(previous.ty, variable.ty) {
            format!(" with a different type: '{}', not '{}'", self.show(variable.ty), self.show(previous.ty))
        } else if previous.data.is_some() && variable.initializer.is_some() {
            String::new()
        } else if variable.storage != Some(Storage::Extern)
            && (variable.storage == Some(Storage::Static)) != (previous.origin == Origin::Static)
        {
            ", once with 'static' and once without".to_owned()
        } else {
            if !self.program.types.is_complete(previous.ty) {
                self.program.globals[id].ty = variable.ty;
            }
            return true;
        };
        self.redefinition(variable.name, &how, previous.span);
        false
    }

    fn static_local(&mut self, variable: &Variable) {
        let (name, mut ty) = (self.name(variable.name.symbol), variable.ty);
        if self.body.function.is_some_and(|function| self.program.functions[function].is_kernel) && !ty.is_const {
            let message = format!("a static variable in a kernel must be const, and '{name}' is not");
            let help = "all cells would share it; if that is meant, declare it at file scope";
            self.report(Diagnostic::error(variable.name.span, message).help(help));
        }
        if self.program.types.is_variable(ty) {
            self.error(variable.name.span, "a variable-length array cannot be static");
            ty = Ty::ERROR;
        }
        let id = self.program.globals.alloc(Global::new(name, ty, variable.name.span, Origin::Static));
        self.define(variable.name, Entity::Global(id));
        match variable.initializer {
            Some(initializer) => self.initialize_global(id, initializer),
            None => self.program.globals[id].ty = self.object_type(ty, variable.name.span),
        }
    }

    fn initialize_global(&mut self, id: GlobalId, syntax: &ast::Initializer) {
        let global = &self.program.globals[id];
        let (ty, span) = (global.ty, global.span);
        // The initializer runs before the function does, so its calls and its doubles are not the function's.
        let outer = (mem::replace(&mut self.body.in_static_initializer, true), mem::take(&mut self.body.uses));
        let (ty, initializer) = self.initializer(ty, syntax, span);
        (self.body.in_static_initializer, self.body.uses) = outer;
        self.program.globals[id].ty = ty;
        self.give_contents(id, &initializer);
    }

    pub(super) fn give_contents(&mut self, id: GlobalId, initializer: &Initializer) {
        let span = self.program.globals[id].span;
        let size = |value: &PartValue| match value {
            PartValue::Expr(expr) => self.program.types.size(expr.ty),
            PartValue::Bytes(bytes) => bytes.len() as u32,
            PartValue::Clear(ty) => self.program.types.size(*ty),
            PartValue::BitField(..) => 0,
        };
        let written: u64 = initializer.parts.iter().map(|part| u64::from(size(&part.value))).sum();
        let extent = initializer.parts.iter().map(|part| u64::from(part.offset) + u64::from(size(&part.value))).max();
        self.script.initialized_bytes += extent.unwrap_or(0).max(written);
        let mut data = Default::default();
        if self.script.initialized_bytes > limits::INITIALIZED_BYTES {
            self.past_limit(
                span,
                format!("globals have more than {} MiB of initial values", limits::INITIALIZED_BYTES >> 20),
            );
        } else if !initializer.has_errors {
            match self.program.fold_initializer(initializer) {
                Ok(folded) => data = folded,
                Err(span) => {
                    let error = Diagnostic::error(span, "initializer element is not a compile-time constant");
                    self.report(error.help("set the variable in 'void init()', which runs when the script is created"));
                }
            }
        }
        self.program.globals[id].data = Some(data);
    }

    /// `ty`, if an object can have it.
    pub(super) fn object_type(&mut self, ty: Ty, span: Span) -> Ty {
        if self.program.types.is_complete(ty) {
            return ty;
        }
        match self.program.types.array(ty) {
            Some(_) => self.error(span, "an array needs a size or an initializer"),
            None => self.error(span, format!("variable has incomplete type '{}'", self.show(ty))),
        }
        Ty::ERROR
    }

    fn local(&mut self, variable: &Variable) {
        let name = variable.name;
        let id = self.add_local(Some(name.symbol), variable.ty, name.span);
        self.define(name, Entity::Local(id));
        let (ty, initializer) = match variable.initializer {
            Some(syntax) => self.initializer(variable.ty, syntax, name.span),
            None => (self.object_type(variable.ty, name.span), Initializer::default()),
        };
        self.program.locals[id].ty = ty;
        self.program.locals[id].lacks_initializer = variable.initializer.is_none();
        if let Some(value) = initializer.whole(ty).filter(|_| ty.is_const && !ty.is_aggregate()) {
            self.program.locals[id].constant = self.program.fold(value).ok();
        }
        if self.program.types.is_variable(ty) {
            self.note_variable_array(name.span);
        }
        self.push(name.span, StmtKind::Declare(id, initializer));
    }

    /// Completes the globals that were declared without an initializer.
    pub(super) fn finish_globals(&mut self) {
        let mut bytes = 0;
        for id in self.program.globals.iter().map(|(id, _)| id).collect::<Vec<_>>() {
            let Global { ref name, ty, span, is_defined, first_use, origin, ref data, .. } = self.program.globals[id];
            let name = name.clone();
            if !is_defined {
                self.undefined_global(&name, ty, span, first_use);
                continue;
            }
            if ty.is_const && data.is_none() && origin == Origin::Exported {
                self.warn(
                    Warning::IncompleteDefinition,
                    span,
                    format!("constant '{name}' has no initializer, so it is zero"),
                );
            }
            self.program.globals[id].ty = match self.program.types.array(ty) {
                Some((element, Length::Unknown)) => {
                    self.warn(
                        Warning::IncompleteDefinition,
                        span,
                        format!("array '{name}' has no size, so it has one element"),
                    );
                    self.program.types.array_of(element, Length::Known(1))
                }
                _ => self.object_type(ty, span),
            };
            let had_room = bytes <= limits::GLOBAL_BYTES;
            bytes += u64::from(self.program.types.size(self.program.globals[id].ty)).next_multiple_of(16);
            if had_room && bytes > limits::GLOBAL_BYTES {
                self.error(
                    span,
                    format!("with '{name}', the globals take more than {} MiB", limits::GLOBAL_BYTES >> 20),
                );
            }
        }
    }

    fn undefined_global(&mut self, name: &str, ty: Ty, span: Span, first_use: Option<Span>) {
        // On Android the device supplies what the core header declares, and a script may bring its own copy of that.
        let in_core_header = self.session.sources.position(span).is_some_and(|at| at.file.ends_with("rs_core.rsh"));
        match first_use {
            Some(used) if in_core_header => {
                self.warn(Warning::IncompleteDefinition, used, format!("'{name}' is never defined, so it is zero"))
            }
            None if in_core_header || !ty.is_const => {}
            None => self.error(span, format!("constant '{name}' is declared but never given a value")),
            Some(used) => {
                let error = Diagnostic::error(used, format!("'{name}' is used but never defined"));
                self.report(
                    error.note_at(span, "it is declared 'extern' here, but a script is not linked with others"),
                );
            }
        }
    }
}
