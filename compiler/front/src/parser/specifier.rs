//! The actions that gather the specifiers of a declaration, and combine the keywords of its type (C99 6.7.2).

use super::builder::Builder;
use super::lexeme::Lexeme;
use crate::ast::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::warning::Warning;

/// The specifiers read so far.
#[derive(Default)]
pub struct SpecifierList {
    specifiers: Specifiers,
    keywords: Vec<Lexeme>,
    /// Whether only attributes have come since the closing brace of a struct, union or enum.
    follows_definition: bool,
}

/// A specifier that names no type.
pub enum Modifier {
    Word(Lexeme),
    Attributes(Vec<Attribute>, Span),
}

impl SpecifierList {
    pub fn named(mut self: Box<Self>, (ty, span): (TypeSpecifier, Span)) -> Box<Self> {
        self.follows_definition = ty.is_definition();
        self.specifiers = Specifiers { ty, ty_span: span, span: self.specifiers.span.to(span), ..self.specifiers };
        self
    }

    pub fn keyword(mut self: Box<Self>, word: Lexeme) -> Box<Self> {
        self.specifiers.ty_span = self.specifiers.ty_span.to(word.span);
        self.specifiers.span = self.specifiers.span.to(word.span);
        self.keywords.push(word);
        self
    }
}

impl Builder<'_> {
    /// A keyword without the underscores of its GNU spellings.
    fn plain(&self, word: Lexeme) -> &str {
        self.spelling(word).trim_matches('_')
    }

    pub fn modifier(&mut self, mut list: Box<SpecifierList>, modifier: Modifier) -> Box<SpecifierList> {
        let specifiers = &mut list.specifiers;
        match modifier {
            Modifier::Attributes(attributes, span) => {
                specifiers.span = specifiers.span.to(span);
                match &mut specifiers.ty {
                    TypeSpecifier::Record(record) if list.follows_definition => &mut record.attributes,
                    TypeSpecifier::Enum(enumeration) if list.follows_definition => &mut enumeration.attributes,
                    _ => &mut specifiers.attributes,
                }
                .extend(attributes);
            }
            Modifier::Word(word) => {
                specifiers.span = specifiers.span.to(word.span);
                list.follows_definition = false;
                match self.plain(word) {
                    "typedef" => self.store(specifiers, Storage::Typedef, word),
                    "extern" => self.store(specifiers, Storage::Extern, word),
                    "static" => self.store(specifiers, Storage::Static, word),
                    "auto" => self.store(specifiers, Storage::Auto, word),
                    "register" => self.store(specifiers, Storage::Register, word),
                    "inline" => specifiers.inline = true,
                    "Noreturn" => specifiers.attributes.push(self.implied_attribute("noreturn", word.span, None)),
                    _ => self.qualify(&mut specifiers.qualifiers, word),
                }
            }
        }
        list
    }

    fn store(&mut self, specifiers: &mut Specifiers, storage: Storage, word: Lexeme) {
        match specifiers.storage {
            None => specifiers.storage = Some((storage, word.span)),
            Some((earlier, _)) if earlier == storage => {}
            Some((_, earlier)) => {
                let error = Diagnostic::error(word.span, format!("'{}' is a second storage class", self.plain(word)));
                self.report(error.note_at(earlier, "the first is here"));
            }
        }
    }

    pub(super) fn qualify(&mut self, qualifiers: &mut Qualifiers, word: Lexeme) {
        match self.plain(word) {
            "const" => qualifiers.is_const = true,
            "volatile" => qualifiers.is_volatile = true,
            "restrict" => {}
            other => self.error(word.span, format!("'{other}' is not allowed here")),
        }
    }

    pub fn specifiers(&mut self, list: SpecifierList) -> Box<Specifiers> {
        let SpecifierList { mut specifiers, keywords, .. } = list;
        if !keywords.is_empty() {
            specifiers.ty = self.basic_type(&keywords).map_or(TypeSpecifier::Error, TypeSpecifier::Basic);
        } else if specifiers.ty_span == Span::NONE {
            specifiers = self.implicit_int(specifiers);
        }
        Box::new(specifiers)
    }

    pub(super) fn implicit_int(&mut self, specifiers: Specifiers) -> Specifiers {
        self.report(Diagnostic::warning(
            Warning::ImplicitInt,
            specifiers.span,
            "type specifier missing, defaults to 'int'",
        ));
        Specifiers { ty: TypeSpecifier::Basic(BasicType::Int), ty_span: specifiers.span, ..specifiers }
    }

    fn basic_type(&mut self, keywords: &[Lexeme]) -> Option<BasicType> {
        let mut words: Vec<_> = keywords.iter().map(|&word| self.plain(word)).collect();
        words.sort_unstable();
        words.dedup_by(|word, earlier| word == earlier && matches!(*word, "signed" | "unsigned"));
        let is_unsigned = words.pop_if(|last| *last == "unsigned").is_some();
        let is_signed = !is_unsigned && words.pop_if(|last| *last == "signed").is_some();
        let either = |signed, unsigned| Some(if is_unsigned { unsigned } else { signed });
        let ty = match words[..] {
            ["char"] if is_signed => Some(BasicType::SignedChar),
            ["char"] => either(BasicType::Char, BasicType::UnsignedChar),
            ["short"] | ["int", "short"] => either(BasicType::Short, BasicType::UnsignedShort),
            [] | ["int"] => either(BasicType::Int, BasicType::UnsignedInt),
            ["long"] | ["int", "long"] => either(BasicType::Long, BasicType::UnsignedLong),
            ["long", "long"] | ["int", "long", "long"] => either(BasicType::LongLong, BasicType::UnsignedLongLong),
            _ if is_signed || is_unsigned => None,
            ["void"] => Some(BasicType::Void),
            ["Bool"] => Some(BasicType::Bool),
            ["fp16" | "Float16"] => Some(BasicType::Half),
            ["float"] => Some(BasicType::Float),
            ["double"] => Some(BasicType::Double),
            ["double", "long"] => Some(BasicType::LongDouble),
            _ => None,
        };
        if ty.is_none() {
            let written: Vec<_> = keywords.iter().take(8).map(|&word| self.spelling(word)).collect();
            let message = format!("'{}' is not a type", written.join(" "));
            self.error(keywords[0].to(keywords[keywords.len() - 1]), message);
        }
        ty
    }

    pub fn typedef_name(&mut self, name: Ident) -> (TypeSpecifier, Span) {
        let scopes = self.scopes.borrow();
        let is_unknown = scopes.unknown_types.contains(&name.symbol) && !scopes.is_declared(name.symbol);
        (if is_unknown { TypeSpecifier::Error } else { TypeSpecifier::Named(name) }, name.span)
    }

    pub fn record(
        &mut self,
        word: Lexeme,
        attributes: Vec<Attribute>,
        tag: Option<Ident>,
        members: Option<Vec<Member>>,
        end: Span,
    ) -> (TypeSpecifier, Span) {
        let (is_union, span) = (self.spelling(word) == "union", word.span.to(end));
        let record = RecordSpecifier { is_union, tag, members, pack: word.pack, attributes, span };
        (TypeSpecifier::Record(Box::new(record)), span)
    }

    pub fn enumeration(
        &mut self,
        word: Lexeme,
        attributes: Vec<Attribute>,
        tag: Option<Ident>,
        enumerators: Option<Vec<Enumerator>>,
        end: Span,
    ) -> (TypeSpecifier, Span) {
        let span = word.span.to(end);
        (TypeSpecifier::Enum(Box::new(EnumSpecifier { tag, enumerators, attributes })), span)
    }

    pub fn enumerator(&mut self, name: Ident, value: Option<Expr>) -> Enumerator {
        self.scopes.borrow_mut().declare(name.symbol, false);
        Enumerator { name, value }
    }

    pub fn attribute(&mut self, mut name: Ident, arguments: Vec<Expr>) -> Attribute {
        let spelling = self.session.shared_name(name.symbol);
        if let Some(plain) = spelling.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")) {
            name.symbol = self.session.intern(plain);
        }
        Attribute { name, arguments }
    }

    pub fn align_as(&mut self, span: Span, alignment: Expr) -> Modifier {
        Modifier::Attributes(vec![self.implied_attribute("aligned", span, Some(alignment))], span)
    }

    fn implied_attribute(&mut self, name: &str, span: Span, argument: Option<Expr>) -> Attribute {
        Attribute { name: Ident { symbol: self.session.intern(name), span }, arguments: argument.into_iter().collect() }
    }
}
