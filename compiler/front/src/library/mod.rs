//! The built-in library: RenderScript text in `library/*.rsh`, found by name through an index made at build time.
//!
//! Nothing is parsed until a script uses it. [`overloads`] gives signatures from the index alone; only the overload
//! that wins is asked for its [`Body`]. The text handed out here has no comments, directives or macros, so it is
//! lexed and parsed without the preprocessor, in a scope where a script's own names do not reach. Calls inside it
//! resolve among all overloads of the newest API level. The library's private names start with `__rsc_`.
//!
//! `index.rs` describes the notation of the `.rsh` files.

mod primitive;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use primitive::{Primitive, padded};

include!(concat!(env!("OUT_DIR"), "/library_index.rs"));

const PRIVATE_PREFIX: &str = "__rsc_";

fn find<T: Copy>(table: &[(&'static str, T)], name: &str) -> Option<(&'static str, T)> {
    table.binary_search_by_key(&name, |entry| entry.0).ok().map(|at| table[at])
}

/// Typedefs of scalars and vectors, which the type checker defines itself.
#[rustfmt::skip]
const ARITHMETIC_TYPES: &[&str] = &[
    "char2", "char3", "char4", "double2", "double3", "double4", "float2", "float3", "float4", "half", "half2", "half3",
    "half4", "int16_t", "int2", "int3", "int32_t", "int4", "int64_t", "int8_t", "long2", "long3", "long4", "short2",
    "short3", "short4", "size_t", "ssize_t", "uchar", "uchar2", "uchar3", "uchar4", "uint", "uint16_t", "uint2",
    "uint3", "uint32_t", "uint4", "uint64_t", "uint8_t", "ulong", "ulong2", "ulong3", "ulong4", "ushort", "ushort2",
    "ushort3", "ushort4",
];

/// Typedefs of the retired graphics API. They parse as types so that the refusal can be clear.
#[rustfmt::skip]
const GRAPHICS_TYPES: &[&str] = &[
    "rs_blend_dst_func", "rs_blend_src_func", "rs_cull_mode", "rs_depth_func", "rs_font", "rs_mesh", "rs_primitive",
    "rs_program_fragment", "rs_program_raster", "rs_program_store", "rs_program_vertex",
];

/// Whether `name` is a built-in typedef. Only those of the `rs_` kind have a [`declaration`].
pub fn is_type_name(name: &str) -> bool {
    ARITHMETIC_TYPES.binary_search(&name).is_ok() || find(TYPE_NAMES, name).is_some() || is_graphics_type(name)
}

/// Whether `name` is a typedef of the graphics API, which has no [`declaration`].
pub fn is_graphics_type(name: &str) -> bool {
    GRAPHICS_TYPES.binary_search(&name).is_ok()
}

/// Every built-in typedef, for suggestions.
pub fn type_names() -> impl Iterator<Item = &'static str> {
    ARITHMETIC_TYPES.iter().copied().chain(TYPE_NAMES.iter().map(|entry| entry.0))
}

/// The replacement text of an object-like macro that every script starts with, such as `M_PI` or `RS_KERNEL`.
pub fn predefined_macro(name: &str) -> Option<&'static str> {
    find(MACROS, name).map(|entry| entry.1)
}

/// One file-scope C declaration, which may introduce several names.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// The same for every name that the declaration introduces.
    pub id: u32,
    /// The declaration, with its semicolon.
    pub text: &'static str,
}

/// The declaration of a typedef, an enumerator or a constant table.
pub fn declaration(name: &str) -> Option<Declaration> {
    find(DECLARED_NAMES, name).map(|(_, id)| Declaration { id, text: DECLARATIONS[id as usize] })
}

/// The declaration that defines the `struct` or `enum` with this tag.
pub fn tag_declaration(tag: &str) -> Option<Declaration> {
    find(TAGS, tag).map(|(_, id)| Declaration { id, text: DECLARATIONS[id as usize] })
}

/// Every public function, type, enumerator and macro, for suggestions.
pub fn names() -> impl Iterator<Item = &'static str> {
    let functions = FUNCTIONS.iter().map(|entry| entry.0);
    let declared = DECLARED_NAMES.iter().map(|entry| entry.0);
    let macros = MACROS.iter().map(|entry| entry.0);
    functions.chain(declared).chain(macros).filter(|name| !name.starts_with(PRIVATE_PREFIX))
}

/// Whether the library has a function of this name at any API level.
pub fn is_function(name: &str) -> bool {
    find(FUNCTIONS, name).is_some()
}

/// What follows `__builtin_` in the names that the parser or the type checker deals with itself.
#[rustfmt::skip]
const BUILTIN_FORMS: &[&str] = &[
    "assume", "choose_expr", "constant_p", "convertvector", "expect", "huge_val", "huge_valf", "inf", "inff", "nan",
    "nanf", "offsetof", "prefetch", "shufflevector", "types_compatible_p", "unreachable",
];

/// Whether `name` is one of clang's `__builtin_` names that is used like a function, and is none.
pub fn is_builtin_form(name: &str) -> bool {
    name.strip_prefix("__builtin_").is_some_and(|stem| BUILTIN_FORMS.contains(&stem))
}

/// Whether `name` is one of clang's `__builtin_` names that scripts can use.
pub fn is_compiler_builtin(name: &str) -> bool {
    is_builtin_form(name) || name.starts_with("__builtin_") && is_function(name)
}

/// The overloads of `name` at all API levels, for a script whose precision is relaxed or full.
pub fn overloads(name: &str, relaxed: bool) -> Vec<Overload> {
    let Some((name, records)) = find(FUNCTIONS, name) else { return Vec::new() };
    records.lines().filter_map(|record| Overload::decode(name, record, relaxed)).collect()
}

/// A type in a signature: a named type, or a pointer to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeName {
    /// `void`, `_Bool`, `char`, `short`, `int`, `long`, `long long`, `unsigned long long`, `float`, `double`, or a
    /// typedef: `half`, `uchar`, `ushort`, `uint`, `ulong`, a vector, or one that [`declaration`] knows.
    pub name: &'static str,
    /// Whether this is a pointer to the named type.
    pub is_pointer: bool,
    /// Whether what it points to is `const`.
    pub is_const: bool,
    /// Whether what it points to is `volatile`.
    pub is_volatile: bool,
}

impl TypeName {
    fn decode(text: &'static str) -> Self {
        let without = |text: &'static str, word| text.strip_prefix(word).map_or((text, false), |rest| (rest, true));
        let (text, is_const) = without(text, "const ");
        let (text, is_volatile) = without(text, "volatile ");
        let name = text.trim_end_matches('*');
        Self { name, is_pointer: name.len() < text.len(), is_const, is_volatile }
    }
}

impl std::fmt::Display for TypeName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let when = |condition, text| if condition { text } else { "" };
        let name = if self.name == "_Bool" { "bool" } else { self.name };
        let (constant, volatile) = (when(self.is_const, "const "), when(self.is_volatile, "volatile "));
        write!(f, "{constant}{volatile}{name}{}", when(self.is_pointer, " *"))
    }
}

/// One signature of a built-in function.
#[derive(Clone, Debug)]
pub struct Overload {
    /// Unique in the library.
    pub id: u32,
    /// The function's name.
    pub name: &'static str,
    /// The parameters' types.
    pub parameters: Vec<TypeName>,
    /// The result's type.
    pub result: TypeName,
    /// The API levels that have it. The end is `u32::MAX` unless it was retired.
    pub api: RangeInclusive<u32>,
    /// Whether the float operators in its text are relaxed. Otherwise they are exact, whatever the script's precision.
    pub relaxed_arithmetic: bool,
    template: &'static str,
    bindings: &'static str,
}

/// What a call of an [`Overload`] does.
#[derive(Clone, Debug)]
pub enum Body {
    /// One function definition, `result name(parameters) { ... }`, with no storage class or attribute.
    Text(String),
    /// A few IR instructions, to be written in place of the call.
    Primitive(Primitive),
}

impl Overload {
    /// Reads a record that `index.rs` wrote. Gives `None` for a variant of the other precision.
    fn decode(name: &'static str, record: &'static str, relaxed: bool) -> Option<Self> {
        let mut fields = record.split('|');
        let mut field = || fields.next().expect("the index writes every field");
        let number = |text: &str| text.parse::<u32>().expect("the index writes numbers here");
        if field() == if relaxed { "full" } else { "relaxed" } {
            return None;
        }
        let relaxed_arithmetic = match field() {
            "script" => relaxed,
            arithmetic => arithmetic == "relaxed",
        };
        let id = number(field());
        let (first, last) = (number(field()), field());
        let api = first..=if last.is_empty() { u32::MAX } else { number(last) };
        let (template, bindings) = (TEMPLATES[number(field()) as usize], field());
        let result = TypeName::decode(field());
        let parameters = fields.map(TypeName::decode).collect();
        Some(Self { id, name, parameters, result, api, relaxed_arithmetic, template, bindings })
    }

    /// Instantiates the overload.
    pub fn body(&self) -> Body {
        let mut pieces = self.template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (variable, rest) = piece.split_at(1);
            let value = self.bindings.split(';').find_map(|binding| binding.strip_prefix(variable));
            text.extend([value.expect("the index checks that variables are bound"), rest]);
        }
        match text.strip_prefix('=') {
            Some(operation) => Body::Primitive(Primitive::new(operation, self)),
            None => Body::Text(text),
        }
    }
}
