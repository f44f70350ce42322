//! C types, and their sizes under Android's 64-bit ABI.
//!
//! A [`Ty`] is a small value that spells out an arithmetic type and refers into [`Types`] for the rest. Typedef names
//! are not kept.

use std::rc::Rc;

use la_arena::{Arena, ArenaMap, Idx};
use rustc_hash::FxHashMap;

use super::record::Record;
use super::scalar::Scalar;
use super::tree::LocalId;

pub type RecordId = Idx<Record>;
pub type EnumId = Idx<Enumeration>;
pub type SignatureId = Idx<Rc<Signature>>;

/// A type with its qualifiers. An array has those of its elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty {
    pub kind: Kind,
    pub is_const: bool,
    pub is_volatile: bool,
    /// The logarithm of the alignment that a typedef asks for.
    pub align_log2: Option<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The type of something already reported as wrong. Nothing more is said about it.
    Error,
    Void,
    Scalar(Scalar),
    /// Two to four lanes.
    Vector(Scalar, u8),
    /// An enumeration and the integer type that holds it.
    Enum(EnumId, Scalar),
    Pointer(Idx<Derived>),
    Array(Idx<Derived>),
    Record(RecordId),
    Function(SignatureId),
}

#[derive(Debug)]
pub struct Enumeration {
    pub name: Option<Rc<str>>,
    /// The integer type that holds it. `None` until it is defined.
    pub holder: Option<Scalar>,
}

/// How many elements an array has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Length {
    Known(u32),
    Unknown,
    /// As many as this `uint` local says.
    Variable(LocalId),
}

/// What a pointer or an array is made from.
#[derive(Debug)]
pub struct Derived {
    base: Ty,
    length: Length,
    depth: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Ty,
    /// Unqualified, with arrays and functions turned into pointers.
    pub parameters: Vec<Ty>,
    pub is_variadic: bool,
    /// False for `f()`, which says nothing about the parameters.
    pub has_prototype: bool,
}

/// What follows from the parts of a complete type.
#[derive(Debug, Clone, Copy, Default)]
pub struct TypeLayout {
    pub size: u64,
    pub align: u32,
    pub holds_objects: bool,
    pub holds_const: bool,
    pub holds_double: bool,
}

impl From<Kind> for Ty {
    fn from(kind: Kind) -> Self {
        Self::new(kind)
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Self {
        Self::new(Kind::Scalar(scalar))
    }
}

impl Ty {
    pub const ERROR: Self = Self::new(Kind::Error);
    pub const VOID: Self = Self::new(Kind::Void);
    pub const BOOL: Self = Self::new(Kind::Scalar(Scalar::Bool));
    pub const CHAR: Self = Self::new(Kind::Scalar(Scalar::Char));
    pub const INT: Self = Self::new(Kind::Scalar(Scalar::Int));
    pub const UINT: Self = Self::new(Kind::Scalar(Scalar::UInt));
    pub const LONG: Self = Self::new(Kind::Scalar(Scalar::Long));
    pub const ULONG: Self = Self::new(Kind::Scalar(Scalar::ULong));
    pub const FLOAT: Self = Self::new(Kind::Scalar(Scalar::Float));
    pub const DOUBLE: Self = Self::new(Kind::Scalar(Scalar::Double));

    const fn new(kind: Kind) -> Self {
        Self { kind, is_const: false, is_volatile: false, align_log2: None }
    }

    /// A vector, or for one lane a scalar.
    pub fn with_lanes(scalar: Scalar, lanes: u8) -> Self {
        Self::new(if lanes == 1 { Kind::Scalar(scalar) } else { Kind::Vector(scalar, lanes) })
    }

    pub fn unqualified(self) -> Self {
        Self::new(self.kind)
    }

    /// With the qualifiers of `other` as well.
    pub fn qualified_like(self, other: Self) -> Self {
        Self { is_const: self.is_const || other.is_const, is_volatile: self.is_volatile || other.is_volatile, ..self }
    }

    pub fn has_qualifiers_of(self, other: Self) -> bool {
        self.qualified_like(other) == self
    }

    /// The arithmetic type that this is, or that holds this enumeration.
    pub fn scalar(self) -> Option<Scalar> {
        match self.kind {
            Kind::Scalar(scalar) | Kind::Enum(_, scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The lane type and lane count of a vector or, with one lane, of a scalar.
    pub fn lanes(self) -> Option<(Scalar, u8)> {
        match self.kind {
            Kind::Vector(scalar, lanes) => Some((scalar, lanes)),
            _ => self.scalar().map(|scalar| (scalar, 1)),
        }
    }

    pub fn lane(self) -> Option<Scalar> {
        self.lanes().map(|(scalar, _)| scalar)
    }

    pub fn is_error(self) -> bool {
        self.kind == Kind::Error
    }

    pub fn is_void(self) -> bool {
        self.kind == Kind::Void
    }

    pub fn is_bool(self) -> bool {
        self.kind == Kind::Scalar(Scalar::Bool)
    }

    pub fn is_integer(self) -> bool {
        self.scalar().is_some_and(|scalar| !scalar.is_float())
    }

    pub fn is_arithmetic(self) -> bool {
        self.scalar().is_some()
    }

    pub fn is_vector(self) -> bool {
        matches!(self.kind, Kind::Vector(..))
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.kind, Kind::Pointer(_))
    }

    pub fn is_array(self) -> bool {
        matches!(self.kind, Kind::Array(_))
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind, Kind::Function(_))
    }

    /// Whether values of this type live only in memory.
    pub fn is_aggregate(self) -> bool {
        matches!(self.kind, Kind::Array(_) | Kind::Record(_))
    }

    /// Whether this is what C calls a scalar type: one that can be tested against zero.
    pub fn is_testable(self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }
}

/// The derived types and records of one compile.
#[derive(Default)]
pub struct Types {
    pub records: Arena<Record>,
    pub enums: Arena<Enumeration>,
    derived: Arena<Derived>,
    derived_ids: FxHashMap<(Ty, Length), Idx<Derived>>,
    signatures: Arena<Rc<Signature>>,
    signature_ids: FxHashMap<Rc<Signature>, SignatureId>,
    /// The [`Self::depth`] of each signature.
    signature_depths: ArenaMap<SignatureId, u32>,
}

impl Types {
    pub const POINTER_SIZE: u32 = 8;
    const LARGEST_VECTOR_ALIGNMENT: u32 = 16;

    fn derive(&mut self, base: Ty, length: Length) -> Idx<Derived> {
        let depth = self.depth(base) + 1;
        *self.derived_ids.entry((base, length)).or_insert_with(|| self.derived.alloc(Derived { base, length, depth }))
    }

    pub fn pointer_to(&mut self, pointee: Ty) -> Ty {
        if pointee.is_error() { pointee } else { Kind::Pointer(self.derive(pointee, Length::Unknown)).into() }
    }

    pub fn array_of(&mut self, element: Ty, length: Length) -> Ty {
        let bare = Ty { is_const: false, is_volatile: false, ..element };
        Ty::from(Kind::Array(self.derive(bare, length))).qualified_like(element)
    }

    pub fn function(&mut self, signature: Signature) -> SignatureId {
        // Comparing or printing a signature visits every parameter, so their depths add up.
        let depth = signature.parameters.iter().fold(self.depth(signature.result), |sum, &ty| match ty.kind {
            Kind::Pointer(id) if self.derived[id].depth > 1 => sum.saturating_add(self.depth(ty)),
            _ => sum,
        });
        *self.signature_ids.entry(Rc::new(signature)).or_insert_with_key(|signature| {
            let id = self.signatures.alloc(signature.clone());
            self.signature_depths.insert(id, depth.saturating_add(1));
            id
        })
    }

    pub fn signature(&self, id: SignatureId) -> Rc<Signature> {
        self.signatures[id].clone()
    }

    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        let Kind::Pointer(id) = ty.kind else { return None };
        Some(self.completed(self.derived[id].base))
    }

    /// `ty` as it is now, if it is an enum that was named before it was defined.
    pub fn completed(&self, ty: Ty) -> Ty {
        match ty.kind {
            Kind::Enum(id, _) if let Some(holder) = self.enums[id].holder => Ty { kind: Kind::Enum(id, holder), ..ty },
            _ => ty,
        }
    }

    /// The element type and length of an array.
    pub fn array(&self, ty: Ty) -> Option<(Ty, Length)> {
        let Kind::Array(id) = ty.kind else { return None };
        Some((self.derived[id].base.qualified_like(ty), self.derived[id].length))
    }

    pub fn record(&self, ty: Ty) -> Option<&Record> {
        let Kind::Record(id) = ty.kind else { return None };
        Some(&self.records[id])
    }

    /// How many pointers, arrays and functions are stacked up in `ty`.
    pub fn depth(&self, ty: Ty) -> u32 {
        match ty.kind {
            Kind::Pointer(id) | Kind::Array(id) => self.derived[id].depth,
            Kind::Function(id) => self.signature_depths[id],
            _ => 0,
        }
    }

    /// The type as a value has it: unqualified, and a pointer in place of an array or a function.
    pub fn decayed(&mut self, ty: Ty) -> Ty {
        match self.array(ty) {
            Some((element, _)) => self.pointer_to(element),
            None if ty.is_function() => self.pointer_to(ty.unqualified()),
            None => ty.unqualified(),
        }
    }

    /// `None` for an incomplete type or a function. A variable-length array counts as one of one element.
    pub fn layout(&self, ty: Ty) -> Option<TypeLayout> {
        let plain = |size: u32| TypeLayout {
            size: size.into(),
            align: size.min(Self::LARGEST_VECTOR_ALIGNMENT),
            holds_double: ty.lane() == Some(Scalar::Double),
            ..TypeLayout::default()
        };
        let layout = match ty.kind {
            Kind::Void | Kind::Function(_) => return None,
            Kind::Error => plain(1),
            Kind::Scalar(scalar) | Kind::Enum(_, scalar) => plain(scalar.size()),
            Kind::Vector(scalar, lanes) => plain(scalar.size() * u32::from(lanes).next_power_of_two()),
            Kind::Pointer(_) => plain(Self::POINTER_SIZE),
            Kind::Record(id) => self.records[id].layout?,
            Kind::Array(id) => {
                let element = self.layout(self.derived[id].base)?;
                match self.derived[id].length {
                    Length::Known(length) => TypeLayout { size: element.size.saturating_mul(length.into()), ..element },
                    Length::Variable(_) => element,
                    Length::Unknown => return None,
                }
            }
        };
        let align = ty.align_log2.map_or(layout.align, |log2| 1 << log2);
        Some(TypeLayout { align, holds_const: layout.holds_const || ty.is_const, ..layout })
    }

    pub fn is_complete(&self, ty: Ty) -> bool {
        self.layout(ty).is_some()
    }

    /// In bytes. As in GNU C, that of `void` or a function is 1.
    pub fn size(&self, ty: Ty) -> u32 {
        self.layout(ty).map_or(1, |layout| layout.size as u32)
    }

    pub fn align(&self, ty: Ty) -> u32 {
        self.layout(ty).map_or(1, |layout| layout.align)
    }

    pub fn holds_objects(&self, ty: Ty) -> bool {
        self.layout(ty).is_some_and(|layout| layout.holds_objects)
    }

    /// Whether the size of `ty` is known only at run time.
    pub fn is_variable(&self, ty: Ty) -> bool {
        self.array(ty)
            .is_some_and(|(element, length)| matches!(length, Length::Variable(_)) || self.is_variable(element))
    }

    /// Whether two declarations of one thing may have these types.
    pub fn compatible(&self, a: Ty, b: Ty) -> bool {
        a.is_const == b.is_const && a.is_volatile == b.is_volatile && self.compatible_unqualified(a, b)
    }

    pub fn compatible_unqualified(&self, a: Ty, b: Ty) -> bool {
        match (self.completed(a).kind, self.completed(b).kind) {
            (a, b) if a == b => true,
            (Kind::Error, _) | (_, Kind::Error) => true,
            (Kind::Enum(_, a), Kind::Scalar(b)) | (Kind::Scalar(a), Kind::Enum(_, b)) => a == b,
            (Kind::Pointer(a), Kind::Pointer(b)) | (Kind::Array(a), Kind::Array(b)) => {
                let (a, b) = (&self.derived[a], &self.derived[b]);
                let lengths_differ = matches!((a.length, b.length), (Length::Known(a), Length::Known(b)) if a != b);
                !lengths_differ && self.compatible(a.base, b.base)
            }
            (Kind::Function(a), Kind::Function(b)) => {
                let (a, b) = (&self.signatures[a], &self.signatures[b]);
                self.compatible(a.result, b.result)
                    && (!a.has_prototype || !b.has_prototype || self.same_parameters(a, b))
            }
            _ => false,
        }
    }

    /// What compatible lists of parameters have in common, and most others do not.
    pub fn outline(&self, parameters: &[Ty]) -> Vec<Kind> {
        fn core(types: &Types, ty: Ty) -> Kind {
            match types.completed(ty).kind {
                Kind::Pointer(id) | Kind::Array(id) => core(types, types.derived[id].base),
                // An enum that is not yet defined may turn out to be signed.
                Kind::Enum(_, Scalar::Int) | Kind::Scalar(Scalar::Int) => Kind::Scalar(Scalar::UInt),
                Kind::Enum(_, scalar) => Kind::Scalar(scalar),
                Kind::Function(_) => Kind::Void,
                kind => kind,
            }
        }
        parameters.iter().map(|&ty| core(self, ty)).collect()
    }

    pub fn same_parameters(&self, a: &Signature, b: &Signature) -> bool {
        a.is_variadic == b.is_variadic
            && a.parameters.len() == b.parameters.len()
            && a.parameters.iter().zip(&b.parameters).all(|(&a, &b)| self.compatible(a, b))
    }

    /// The type as a diagnostic names it.
    pub fn show(&self, ty: Ty) -> String {
        self.declare(ty, String::new())
    }

    /// A declaration that gives `declarator` the type `ty`.
    pub fn declare(&self, ty: Ty, declarator: String) -> String {
        let qualifiers = match (ty.is_const, ty.is_volatile) {
            (true, true) => "const volatile ",
            (true, false) => "const ",
            (false, true) => "volatile ",
            (false, false) => "",
        };
        let name = match ty.kind {
            Kind::Error => "<error>".to_owned(),
            Kind::Void => "void".to_owned(),
            Kind::Scalar(scalar) => scalar.name().to_owned(),
            Kind::Vector(scalar, lanes) => format!("{}{lanes}", scalar.name()),
            Kind::Enum(id, _) => self.enums[id].name.as_deref().unwrap_or("enum (unnamed)").to_owned(),
            Kind::Record(id) => self.records[id].spelling(),
            Kind::Pointer(id) => {
                let pointee = self.derived[id].base;
                let declarator = format!("*{qualifiers}{declarator}").trim_end().to_owned();
                let binds_tighter = pointee.is_array() || pointee.is_function();
                return self.declare(pointee, if binds_tighter { format!("({declarator})") } else { declarator });
            }
            Kind::Array(id) => {
                let length = match self.derived[id].length {
                    Length::Known(length) => length.to_string(),
                    Length::Unknown => String::new(),
                    Length::Variable(_) => "*".to_owned(),
                };
                return self.declare(self.derived[id].base.qualified_like(ty), format!("{declarator}[{length}]"));
            }
            Kind::Function(id) => {
                let signature = &self.signatures[id];
                let mut parameters: Vec<_> = signature.parameters.iter().map(|&ty| self.show(ty)).collect();
                if signature.is_variadic {
                    parameters.push("...".to_owned());
                } else if signature.has_prototype && parameters.is_empty() {
                    parameters.push("void".to_owned());
                }
                return self.declare(signature.result, format!("{declarator}({})", parameters.join(", ")));
            }
        };
        let gap = if declarator.is_empty() || declarator.starts_with('[') { "" } else { " " };
        format!("{qualifiers}{name}{gap}{declarator}")
    }
}
