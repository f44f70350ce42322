//! Brings in the parts of the built-in library that a script uses, each on first use.
//!
//! The library's text is checked in scopes of its own, which the script's declarations do not reach.

use std::mem;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::overload::{Candidate, Source};
use super::scope::{Binding, Entity, Key};
use super::{BodyState, Checker};
use crate::ast::Item;
use crate::library::{self, Body, Overload, Primitive, TypeName};
use crate::parser;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Callee, Function, FunctionId};
use crate::sema::types::{Signature, Ty};
use crate::source::Span;
use crate::symbol::Symbol;

#[derive(Default)]
pub struct Builtins {
    names: FxHashMap<Key, Binding>,
    /// The declarations that have been read, or are being read.
    declarations: FxHashSet<u32>,
    candidates: FxHashMap<Symbol, Rc<[Candidate]>>,
    primitives: FxHashMap<u32, Rc<Primitive>>,
    functions: FxHashMap<u32, FunctionId>,
}

impl Checker<'_> {
    fn in_library<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (mem::take(&mut self.scopes), mem::take(&mut self.body), mem::replace(&mut self.in_library, true));
        let result = work(self);
        (self.scopes, self.body, self.in_library) = outer;
        result
    }

    /// The library's typedef, tag, enumerator or table of this name.
    pub(super) fn builtin(&mut self, key: Key) -> Option<Binding> {
        if let Some(&binding) = self.builtins.names.get(&key) {
            return Some(binding);
        }
        let (Key::Name(symbol) | Key::Tag(symbol)) = key;
        let name = self.name(symbol);
        let declaration =
            if key == Key::Tag(symbol) { library::tag_declaration(&name) } else { library::declaration(&name) };
        let declaration = declaration.filter(|declaration| self.builtins.declarations.insert(declaration.id))?;
        self.in_library(|this| {
            parser::parse_builtin(this.session, &name, declaration.text).iter().for_each(|item| this.item(item));
            this.builtins.names.extend(this.scopes.visible());
        });
        self.builtins.names.get(&key).copied()
    }

    /// The type that the library has under `name`, whatever the script declares.
    pub(super) fn builtin_type(&mut self, name: &str) -> Ty {
        if let Some((scalar, lanes)) = Scalar::named(name) {
            return Ty::with_lanes(scalar, lanes);
        }
        let symbol = self.session.intern(name);
        match self.builtin(Key::Name(symbol)) {
            Some(Binding { entity: Entity::Type(ty), .. }) => ty,
            _ if name == "void" => Ty::VOID,
            _ => Ty::ERROR,
        }
    }

    fn signature_type(&mut self, name: TypeName) -> Ty {
        let ty = self.builtin_type(name.name);
        match name.is_pointer {
            true => self.program.types.pointer_to(Ty { is_const: name.is_const, is_volatile: name.is_volatile, ..ty }),
            false => ty.unqualified(),
        }
    }

    /// The library's overloads of a name, at all API levels.
    pub(super) fn builtin_candidates(&mut self, name: Symbol) -> Rc<[Candidate]> {
        if let Some(candidates) = self.builtins.candidates.get(&name) {
            return candidates.clone();
        }
        let overloads = library::overloads(self.session.name(name), self.relaxed);
        let candidate = |overload: Overload| {
            let signature = Signature {
                result: self.signature_type(overload.result),
                parameters: overload.parameters.iter().map(|&name| self.signature_type(name)).collect(),
                is_variadic: false,
                has_prototype: true,
            };
            Candidate { signature: Rc::new(signature), source: Source::Library(Rc::new(overload)) }
        };
        let candidates: Rc<[_]> = overloads.into_iter().map(candidate).collect();
        self.builtins.candidates.insert(name, candidates.clone());
        candidates
    }

    /// What to call for an overload. A function's text is read only once a call of it proves reachable.
    pub(super) fn builtin_callee(&mut self, overload: &Overload, signature: &Signature) -> Callee {
        if let Some(primitive) = self.builtins.primitives.get(&overload.id) {
            return Callee::Primitive(primitive.clone());
        }
        if let Some(&function) = self.builtins.functions.get(&overload.id) {
            return Callee::Function(function);
        }
        if let Body::Primitive(primitive) = overload.body() {
            return Callee::Primitive(
                self.builtins.primitives.entry(overload.id).or_insert(Rc::new(primitive)).clone(),
            );
        }
        let signature = self.program.types.function(signature.clone());
        let function =
            Function { builtin: Some(overload.clone()), ..Function::new(overload.name.into(), signature, Span::NONE) };
        let function = self.program.functions.alloc(function);
        self.builtins.functions.insert(overload.id, function);
        Callee::Function(function)
    }

    /// Gives a function of the library its body.
    pub(super) fn instantiate(&mut self, function: FunctionId, overload: &Overload) {
        let Body::Text(text) = overload.body() else { return };
        self.in_library(|this| {
            for item in parser::parse_builtin(this.session, overload.name, &text) {
                if let Item::Function(definition) = item {
                    this.body = BodyState::default();
                    let parameters = this.declarator(Ty::VOID, &definition.declarator).parameters;
                    this.function_body(function, parameters.unwrap_or_default(), &definition.body);
                }
            }
        });
    }
}
