//! Nested scopes of names and tags.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::ast::Ident;
use crate::diagnostic::Diagnostic;
use crate::library;
use crate::sema::tree::{GlobalId, LocalId};
use crate::sema::types::Ty;
use crate::source::Span;
use crate::symbol::Symbol;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Name(Symbol),
    /// Of a struct, union or enum.
    Tag(Symbol),
}

/// What a name stands for.
#[derive(Debug, Clone, Copy)]
pub enum Entity {
    /// A typedef or a tag.
    Type(Ty),
    Local(LocalId),
    Global(GlobalId),
    /// The script's functions of this name.
    Function,
    Enumerator(i128, Ty),
    /// A name that has been reported as undeclared.
    Error,
}

#[derive(Debug, Clone, Copy)]
pub struct Binding {
    pub entity: Entity,
    pub span: Span,
    /// 0 at file scope.
    depth: usize,
}

#[derive(Default)]
pub struct Scopes {
    /// The innermost binding of each key is the last.
    bindings: FxHashMap<Key, Vec<Binding>>,
    /// The keys that each open block binds.
    blocks: Vec<Vec<Key>>,
}

impl Scopes {
    pub fn open(&mut self) {
        self.blocks.push(Vec::new());
    }

    pub fn close(&mut self) {
        for key in self.blocks.pop().unwrap_or_default() {
            self.bindings.get_mut(&key).and_then(Vec::pop);
        }
    }

    pub fn is_file_scope(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn get(&self, key: Key) -> Option<Binding> {
        self.bindings.get(&key)?.last().copied()
    }

    /// The binding that the innermost scope itself makes.
    pub fn get_innermost(&self, key: Key) -> Option<Binding> {
        self.get(key).filter(|binding| binding.depth == self.blocks.len() && !matches!(binding.entity, Entity::Error))
    }

    pub fn bind(&mut self, key: Key, entity: Entity, span: Span) {
        self.bindings.entry(key).or_default().push(Binding { entity, span, depth: self.blocks.len() });
        if let Some(block) = self.blocks.last_mut() {
            block.push(key);
        }
    }

    /// What is in scope, in no order.
    pub fn visible(&self) -> impl Iterator<Item = (Key, Binding)> {
        self.bindings.iter().filter_map(|(&key, bindings)| Some((key, *bindings.last()?)))
    }
}

impl Checker<'_> {
    /// What `key` means here. The library's functions are not found this way.
    pub(super) fn lookup(&mut self, key: Key) -> Option<Binding> {
        self.scopes.get(key).or_else(|| self.builtin(key))
    }

    /// Binds a name that may be declared only once in its scope.
    pub(super) fn define(&mut self, name: Ident, entity: Entity) {
        if let Some(previous) = self.scopes.get_innermost(Key::Name(name.symbol)) {
            self.redefinition(name, "", previous.span);
        }
        self.scopes.bind(Key::Name(name.symbol), entity, name.span);
    }

    pub(super) fn redefinition(&mut self, name: Ident, how: &str, previous: Span) {
        let message = format!("redefinition of '{}'{how}", self.name(name.symbol));
        self.report(Diagnostic::error(name.span, message).note_at(previous, "previous definition is here"));
    }

    /// Reports a name that means nothing, once for each block.
    pub(super) fn undeclared(&mut self, name: Ident, is_called: bool) {
        let text = self.name(name.symbol);
        if text.strip_prefix("rsg").is_some_and(|rest| rest.starts_with(char::is_uppercase)) {
            return self.refuse_graphics(name);
        }
        let problem = if is_called { "call to undeclared function" } else { "use of undeclared identifier" };
        let mut diagnostic = Diagnostic::error(name.span, format!("{problem} '{text}'"));
        if let Some(advice) = advice_for_foreign_function(&text).filter(|_| is_called) {
            diagnostic = diagnostic.help(advice);
        } else if !self.has_stopped {
            let own = self.scopes.visible().filter_map(|(key, binding)| match (key, binding.entity) {
                (Key::Tag(_), _) | (_, Entity::Type(_) | Entity::Error) => None,
                (Key::Name(symbol), entity) if !is_called || matches!(entity, Entity::Function) => {
                    Some(self.session.name(symbol))
                }
                _ => None,
            });
            let builtin = library::names().filter(|name| library::is_function(name) == is_called);
            diagnostic = diagnostic.suggest(&text, own.chain(builtin.map(|name| name as &str)));
        }
        self.report(diagnostic);
        if !self.scopes.is_file_scope() {
            self.scopes.bind(Key::Name(name.symbol), Entity::Error, name.span);
        }
    }

    pub(super) fn refuse_graphics(&mut self, name: Ident) {
        let message =
            format!("graphics scripts are not supported: '{}' is part of the graphics API", self.name(name.symbol));
        let help = "rsc compiles compute scripts; Android retired graphics RenderScript in API 16";
        self.graphics.get_or_insert(Diagnostic::error(name.span, message).help(help));
        self.errors += 1;
    }
}

/// What to write for a function that GLSL, OpenCL or C has and RenderScript lacks.
fn advice_for_foreign_function(name: &str) -> Option<&'static str> {
    Some(match name {
        "smoothstep" => {
            "RenderScript has no 'smoothstep'; with t = clamp((x - a) / (b - a), 0.f, 1.f), it is t * t * (3 - 2 * t)"
        }
        "isnan" => "RenderScript has no 'isnan'; write 'x != x'",
        "saturate" => "write 'clamp(x, 0.f, 1.f)'",
        "lerp" => "RenderScript calls it 'mix'",
        "inversesqrt" => "RenderScript calls it 'rsqrt'",
        "printf" => "RenderScript prints with 'rsDebug(\"label\", value)'",
        "rand" => "RenderScript has 'rsRand(limit)'",
        "malloc" | "calloc" => "RenderScript has no heap; use an array, or an allocation from 'rsCreateAllocation'",
        _ => return None,
    })
}
