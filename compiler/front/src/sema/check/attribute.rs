//! `__attribute__((...))`.

use super::Checker;
use crate::ast::Attribute;
use crate::diagnostic::Diagnostic;
use crate::sema::limits;
use crate::sema::record::{Field, Packing, Record};
use crate::sema::scalar::Scalar;
use crate::sema::types::{Kind, Length, Ty, TypeLayout};
use crate::source::Span;
use crate::warning::Warning;

/// Attributes that bear on meaning.
const MEANINGFUL: [&str; 6] = ["aligned", "ext_vector_type", "kernel", "overloadable", "packed", "vector_size"];

/// Attributes that only advise a compiler.
const ADVISORY: [&str; 27] = [
    "always_inline",
    "artificial",
    "cold",
    "const",
    "deprecated",
    "fallthrough",
    "flatten",
    "format",
    "hot",
    "leaf",
    "malloc",
    "may_alias",
    "noclone",
    "nodebug",
    "noinline",
    "nonnull",
    "noreturn",
    "nothrow",
    "optimize",
    "optnone",
    "pure",
    "section",
    "unused",
    "used",
    "visibility",
    "warn_unused_result",
    "weak",
];

/// Attributes that would change what a script computes, so that ignoring them would be wrong.
const UNSUPPORTED: [&str; 6] = ["alias", "cleanup", "constructor", "destructor", "mode", "transparent_union"];

/// What the attributes of one declaration say.
#[derive(Debug, Clone, Copy, Default)]
pub struct Attributes {
    pub packing: Packing,
    pub kernel: Option<Span>,
    pub is_overloadable: bool,
    vector: Option<(VectorSize, Span)>,
}

#[derive(Debug, Clone, Copy)]
enum VectorSize {
    Lanes(i128),
    Bytes(i128),
}

impl Checker<'_> {
    /// Adds what `list` says to `attributes`.
    pub(super) fn attributes(&mut self, mut attributes: Attributes, list: &[Attribute]) -> Attributes {
        for attribute in list {
            let (name, span) = (self.name(attribute.name.symbol), attribute.name.span);
            match &*name {
                "packed" => attributes.packing.is_packed = true,
                "overloadable" => attributes.is_overloadable = true,
                "kernel" => {
                    attributes.kernel = Some(span);
                    if let Some(argument) = attribute.arguments.first() {
                        self.error(argument.span, "the 'kernel' attribute takes no arguments");
                    }
                }
                "aligned" => attributes.packing.align = attributes.packing.align.max(self.alignment(attribute)),
                "ext_vector_type" => attributes.vector = self.argument(attribute).map(|n| (VectorSize::Lanes(n), span)),
                "vector_size" => attributes.vector = self.argument(attribute).map(|n| (VectorSize::Bytes(n), span)),
                name if ADVISORY.contains(&name) => {}
                name if UNSUPPORTED.contains(&name) => {
                    self.error(span, format!("the '{name}' attribute is not supported"))
                }
                _ if !self.wants_warnings() => {}
                name => {
                    let warning = Diagnostic::warning(
                        Warning::UnknownAttributes,
                        span,
                        format!("unknown attribute '{name}' ignored"),
                    );
                    self.report(warning.suggest(name, MEANINGFUL.into_iter().chain(ADVISORY)));
                }
            }
        }
        attributes
    }

    fn argument(&mut self, attribute: &Attribute) -> Option<i128> {
        let name = self.name(attribute.name.symbol);
        let [argument] = &attribute.arguments[..] else {
            self.error(attribute.name.span, format!("the '{name}' attribute takes one argument"));
            return None;
        };
        self.integer_constant(argument, &format!("the argument of '{name}'"))
    }

    fn alignment(&mut self, attribute: &Attribute) -> Option<u32> {
        let align = if attribute.arguments.is_empty() { 16 } else { self.argument(attribute)? };
        if !(1..=limits::ALIGNMENT).contains(&align) || align.count_ones() != 1 {
            let message = format!("an alignment must be a power of two up to {}, not {align}", limits::ALIGNMENT);
            self.error(attribute.name.span, message);
            return None;
        }
        Some(align as u32)
    }

    /// Makes a vector of `ty` if the attributes ask for one.
    pub(super) fn vectorized(&mut self, ty: Ty, attributes: &Attributes) -> Ty {
        let Some((size, span)) = attributes.vector.filter(|_| !ty.is_error()) else { return ty };
        let Some(scalar) = ty.scalar().filter(|&scalar| scalar != Scalar::Bool) else {
            self.error(span, format!("invalid vector element type '{}'", self.show(ty)));
            return Ty::ERROR;
        };
        let lanes = match size {
            VectorSize::Lanes(lanes) => lanes,
            VectorSize::Bytes(bytes) if bytes % i128::from(scalar.size()) == 0 => bytes / i128::from(scalar.size()),
            VectorSize::Bytes(_) => 0,
        };
        match lanes {
            1..=4 => Ty::with_lanes(scalar, lanes as u8).qualified_like(ty),
            5..=1024 => self.wide_vector(scalar, lanes as u32, span).qualified_like(ty),
            _ => {
                self.error(span, "invalid vector size");
                Ty::ERROR
            }
        }
    }

    /// RenderScript has nothing for more than four lanes, so such a vector is only storage: a record of one array.
    fn wide_vector(&mut self, scalar: Scalar, lanes: u32, span: Span) -> Ty {
        self.warn(
            Warning::WideVector,
            span,
            "a vector of more than 4 lanes can only be initialized, copied and pointed at",
        );
        let size = scalar.size() * lanes.next_power_of_two();
        let ty = self.program.types.array_of(scalar.into(), Length::Known(lanes));
        let record = Record {
            fields: vec![Field { name: Some(self.session.intern("lanes")), ty, offset: 0, bits: None, span }],
            layout: Some(TypeLayout { size: size.into(), align: size.min(16), ..TypeLayout::default() }),
            span,
            ..Record::default()
        };
        Kind::Record(self.program.types.records.alloc(record)).into()
    }
}
