//! The actions that build declarators, declarations and functions, and bring their names into scope.

use rustc_hash::FxHashMap;

use super::STATEMENT_HELP;
use super::builder::Builder;
use super::lexeme::Lexeme;
use super::scope::Mark;
use crate::ast::*;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::warning::Warning;

/// A declaration whose semicolon is yet to come.
pub struct Declaring {
    specifiers: Specifiers,
    declarators: Vec<InitDeclarator>,
}

impl Declaring {
    pub fn new(specifiers: Specifiers) -> Box<Self> {
        Box::new(Self { specifiers, declarators: Vec::with_capacity(1) })
    }

    pub fn initialized(mut self: Box<Self>, value: Initializer) -> Box<Self> {
        if let Some(last) = self.declarators.last_mut() {
            last.initializer = Some(value);
        }
        self
    }

    pub fn finish(self, semicolon: Lexeme) -> Box<Declaration> {
        let span = self.specifiers.span.to(semicolon.span);
        Box::new(Declaration { specifiers: self.specifiers, declarators: self.declarators, span })
    }
}

/// A function whose body is yet to come.
pub struct Function {
    /// `None` if what precedes the body has been reported as no function.
    signature: Option<(Specifiers, Declarator)>,
    scope: Mark,
}

/// The parameters read so far, which are in scope until the list closes.
pub struct Parameters {
    list: Vec<Parameter>,
    scope: Mark,
}

/// A `*` and what follows it.
pub struct Pointer {
    qualifiers: Qualifiers,
    attributes: Vec<Attribute>,
    span: Span,
}

impl Pointer {
    pub fn new(star: Lexeme) -> Self {
        Self { qualifiers: Qualifiers::default(), attributes: Vec::new(), span: star.span }
    }

    pub fn with_attributes(mut self, attributes: Vec<Attribute>) -> Self {
        self.attributes.extend(attributes);
        self
    }
}

fn named(name: Ident) -> Box<Declarator> {
    Box::new(Declarator { name: Some(name), span: name.span, ..Declarator::default() })
}

impl Builder<'_> {
    fn bring_into_scope(&mut self, declarator: &Declarator, is_type: bool) {
        if let Some(name) = declarator.name {
            self.scopes.borrow_mut().declare(name.symbol, is_type);
        }
    }

    pub fn declare(&mut self, mut declaring: Box<Declaring>, declarator: Declarator) -> Box<Declaring> {
        self.bring_into_scope(&declarator, matches!(declaring.specifiers.storage, Some((Storage::Typedef, _))));
        declaring.declarators.push(InitDeclarator { declarator, initializer: None });
        declaring
    }

    pub fn function_head(&mut self, Declaring { specifiers, mut declarators }: Declaring) -> Box<Function> {
        let scope = self.mark();
        let declarator = declarators.pop().map(|last| last.declarator).unwrap_or_default();
        let signature = match declarator.derivations.first() {
            Some(Derivation::Function { parameters, .. }) if declarators.is_empty() => {
                for parameter in parameters {
                    self.bring_into_scope(&parameter.declarator, false);
                }
                Some((specifiers, declarator))
            }
            _ => {
                self.error(declarator.span.after(), "expected '=', ';' or a parameter list before '{'");
                None
            }
        };
        Box::new(Function { signature, scope })
    }

    /// Declares a name that no specifier comes before.
    pub fn declare_untyped(&mut self, name: Ident, parameters: Option<Derivation>) -> Box<Declaring> {
        let specifiers = self.implicit_int(Specifiers { span: name.span, ..Specifiers::default() });
        self.declare(Declaring::new(specifiers), Declarator { derivations: Vec::from_iter(parameters), ..*named(name) })
    }

    /// `name = value;` outside a function, which defines an `int`, or gives an earlier one its first value.
    pub fn assignment_at_file_scope(&mut self, name: Ident, value: Initializer) -> Box<Declaring> {
        let warning = Diagnostic::warning(
            Warning::ImplicitInt,
            name.span,
            "outside a function this is not an assignment: it defines an 'int'",
        );
        self.report(warning.help(STATEMENT_HELP));
        let ty = TypeSpecifier::Basic(BasicType::Int);
        let specifiers = Specifiers { ty, ty_span: name.span, span: name.span, ..Specifiers::default() };
        self.declare(Declaring::new(specifiers), *named(name)).initialized(value)
    }

    /// `f(a, b) float b;`, which is given as the prototype `f(int a, float b)`.
    pub fn old_style_head(
        &mut self,
        mut function: Declaring,
        scope: Mark,
        names: &[Ident],
        declarations: impl IntoIterator<Item = Box<Declaration>>,
        span: Span,
    ) -> Box<Function> {
        self.scopes.borrow_mut().restore(scope);
        let positions: FxHashMap<_, _> = names.iter().map(|name| name.symbol).zip(0_usize..).collect();
        let mut declared = vec![None; names.len()];
        for declaration in declarations {
            for InitDeclarator { declarator, initializer } in declaration.declarators {
                let Some(name) = declarator.name else { continue };
                let problem = match positions.get(&name.symbol) {
                    None => "is not in the list of parameters",
                    Some(&at) if declared[at].is_some() => "is declared twice",
                    Some(_) if initializer.is_some() => "is a parameter, so it cannot have an initializer",
                    Some(_) if declaration.specifiers.ty.is_definition() => {
                        "needs a type that is defined before the function"
                    }
                    Some(&at) => {
                        declared[at] = Some(*self.parameter(declaration.specifiers.clone(), declarator));
                        continue;
                    }
                };
                self.error(name.span, format!("'{}' {problem}", self.session.name(name.symbol)));
            }
        }
        let parameter = |(&name, declared): (_, Option<_>)| declared.unwrap_or_else(|| self.untyped_parameter(name));
        let parameters = names.iter().zip(declared).map(parameter).collect();
        if let Some(last) = function.declarators.last_mut() {
            let prototype = Derivation::Function { parameters, variadic: false, has_prototype: true, span };
            last.declarator.derivations.insert(0, prototype);
        }
        self.function_head(function)
    }

    /// `member: value` or `[index] value`, as GNU C wrote designators before C99.
    pub fn old_style_entry(&mut self, designator: Designator, span: Span, value: Initializer) -> InitializerEntry {
        let warning = Diagnostic::warning(Warning::GnuDesignator, span, "this form of designator is obsolete");
        self.report(warning.help("write '.member = value' or '[index] = value'"));
        InitializerEntry { designators: vec![designator], value }
    }

    pub fn function(&mut self, head: Function, body: Block) -> Option<Box<Item>> {
        self.scopes.borrow_mut().restore(head.scope);
        let (specifiers, declarator) = head.signature?;
        let span = specifiers.span.to(body.span);
        Some(Box::new(Item::Function(Box::new(FunctionDefinition { specifiers, declarator, body, span }))))
    }

    pub fn static_assert(&mut self, condition: Expr, message: &[Lexeme], span: Span) -> Box<StaticAssert> {
        let message = String::from_utf8_lossy(&self.string_bytes(message)).into_owned();
        Box::new(StaticAssert { condition, message, span })
    }

    pub fn member(
        &mut self,
        mut members: Vec<Member>,
        specifiers: Specifiers,
        declarators: impl IntoIterator<Item = Box<MemberDeclarator>>,
        end: Span,
    ) -> Vec<Member> {
        self.refuse_storage(&specifiers, "a member");
        let declarators = declarators.into_iter().map(|declarator| *declarator).collect();
        let span = specifiers.span.to(end);
        members.push(Member::Declaration(Box::new(MemberDeclaration { specifiers, declarators, span })));
        members
    }

    /// The last member of a struct or union, whose `;` is missing.
    pub fn unterminated_member(
        &mut self,
        members: Vec<Member>,
        specifiers: Specifiers,
        declarators: impl IntoIterator<Item = Box<MemberDeclarator>>,
    ) -> Vec<Member> {
        let mut end = specifiers.span;
        let declarators: Vec<_> = declarators.into_iter().collect();
        if let Some(last) = declarators.last() {
            end = last.bit_width.as_ref().map_or(last.declarator.span, |width| width.span);
        }
        self.report(Diagnostic::warning(Warning::MissingSemicolon, end.after(), "expected ';' after the last member"));
        self.member(members, specifiers, declarators, end)
    }

    pub fn type_name(&mut self, specifiers: Specifiers, declarator: Declarator) -> Box<TypeName> {
        self.refuse_storage(&specifiers, "a type name");
        Box::new(TypeName { specifiers, declarator })
    }

    fn refuse_storage(&mut self, specifiers: &Specifiers, what: &str) {
        if let Some((_, span)) = specifiers.storage {
            self.error(span, format!("{what} cannot have a storage class"));
        }
    }

    pub fn qualify_pointer(&mut self, mut pointer: Pointer, word: Lexeme) -> Pointer {
        self.qualify(&mut pointer.qualifiers, word);
        pointer
    }

    pub fn pointer(&mut self, pointer: Pointer, mut declarator: Box<Declarator>) -> Box<Declarator> {
        declarator.span = pointer.span.to(declarator.span);
        declarator.attributes.extend(pointer.attributes);
        self.leave().derive(declarator, Derivation::Pointer(pointer.qualifiers))
    }

    pub fn derive(&mut self, mut declarator: Box<Declarator>, derivation: Derivation) -> Box<Declarator> {
        if let Derivation::Array { span, .. } | Derivation::Function { span, .. } = derivation {
            declarator.span = declarator.span.to(span);
        }
        if declarator.derivations.len() < limits::DERIVATIONS {
            declarator.derivations.push(derivation);
        } else if !self.is_cut.get() {
            let limit = limits::DERIVATIONS;
            self.cut(declarator.span, format!("the declarator is past the limit of {limit} pointers and arrays"));
        }
        declarator
    }

    pub fn array(&mut self, words: &[Lexeme], size: ArraySize, span: Span) -> Derivation {
        let mut qualifiers = Qualifiers::default();
        for &word in words {
            if self.spelling(word) != "static" {
                self.qualify(&mut qualifiers, word);
            }
        }
        Derivation::Array { size, qualifiers, span }
    }

    pub fn parameter(&mut self, specifiers: Specifiers, declarator: Declarator) -> Box<Parameter> {
        let span = specifiers.span.to(declarator.span);
        Box::new(Parameter { specifiers, declarator, span })
    }

    pub fn add_parameter(&mut self, parameters: Option<Parameters>, parameter: Parameter) -> Parameters {
        let mut parameters = parameters.unwrap_or_else(|| Parameters { list: Vec::new(), scope: self.mark() });
        self.bring_into_scope(&parameter.declarator, false);
        parameters.list.push(parameter);
        parameters
    }

    pub fn add_untyped_parameter(&mut self, parameters: Parameters, name: Ident) -> Parameters {
        let parameter = self.untyped_parameter(name);
        self.add_parameter(Some(parameters), parameter)
    }

    fn untyped_parameter(&mut self, name: Ident) -> Parameter {
        let specifiers = self.implicit_int(Specifiers { span: name.span, ..Specifiers::default() });
        Parameter { specifiers, declarator: *named(name), span: name.span }
    }

    pub fn prototype(&mut self, Parameters { mut list, scope }: Parameters, variadic: bool, span: Span) -> Derivation {
        self.scopes.borrow_mut().restore(scope);
        if let [Parameter { specifiers, declarator, .. }] = &list[..]
            && matches!(specifiers.ty, TypeSpecifier::Basic(BasicType::Void))
            && declarator.name.is_none()
            && declarator.derivations.is_empty()
            && !variadic
        {
            list.clear();
        }
        Derivation::Function { parameters: list, variadic, has_prototype: true, span }
    }
}
