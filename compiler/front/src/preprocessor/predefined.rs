//! The macros and headers that every script has without a file.

use std::borrow::Cow;

use crate::library;

/// A macro whose replacement the preprocessor computes.
#[derive(Clone, Copy)]
pub(super) enum Operator {
    Line,
    File,
    Counter,
    Pragma,
    HasInclude,
    HasBuiltin,
    /// One of clang's feature tests, with the names that pass it.
    Has(&'static [&'static str]),
}

const FEATURES: [&str; 6] = [
    "attribute_ext_vector_type",
    "attribute_overloadable",
    "c_alignas",
    "c_alignof",
    "c_generic_selections",
    "c_static_assert",
];

pub(super) fn operator(name: &str) -> Option<Operator> {
    Some(match name {
        "__LINE__" => Operator::Line,
        "__FILE__" => Operator::File,
        "__COUNTER__" => Operator::Counter,
        "_Pragma" => Operator::Pragma,
        "__has_include" => Operator::HasInclude,
        "__has_attribute" => Operator::Has(&["aligned", "ext_vector_type", "kernel", "overloadable", "packed"]),
        "__has_feature" | "__has_extension" => Operator::Has(&FEATURES),
        "__has_builtin" => Operator::HasBuiltin,
        _ => return None,
    })
}

/// The replacement of a predefined object-like macro.
pub(super) fn body(name: &str, api_level: u32) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match name {
        "RS_VERSION" => return Some(api_level.to_string().into()),
        "__STDC__" | "__clang__" | "__RENDERSCRIPT__" | "__LP64__" | "_LP64" | "__LITTLE_ENDIAN__" => "1",
        "__bool_true_false_are_defined" => "1",
        // Like clang, since headers choose their attributes by these.
        "__GNUC__" => "4",
        "__GNUC_MINOR__" => "2",
        "__GNUC_PATCHLEVEL__" | "__GNUC_STDC_INLINE__" => "1",
        "__STDC_HOSTED__" => "0",
        "__STDC_VERSION__" => "199901L",
        "__CHAR_BIT__" | "__SIZEOF_POINTER__" | "__SIZEOF_LONG__" | "__SIZEOF_LONG_LONG__" => "8",
        "__SIZEOF_DOUBLE__" | "__SIZEOF_SIZE_T__" | "__SIZEOF_PTRDIFF_T__" => "8",
        "__SIZEOF_SHORT__" => "2",
        "__ORDER_LITTLE_ENDIAN__" | "__BYTE_ORDER__" => "1234",
        "__ORDER_BIG_ENDIAN__" => "4321",
        "__FLT_MAX__" => "0x1.fffffep127f",
        "__FLT_MIN__" => "0x1p-126f",
        "__FLT_EPSILON__" => "0x1p-23f",
        "__DBL_MAX__" => "0x1.fffffffffffffp1023",
        "__DBL_MIN__" => "0x1p-1022",
        "__DBL_EPSILON__" => "0x1p-52",
        "__SIZEOF_INT__" | "__SIZEOF_FLOAT__" => "4",
        "__SIZE_TYPE__" | "__UINTPTR_TYPE__" => "unsigned long",
        "__PTRDIFF_TYPE__" | "__INTPTR_TYPE__" => "long",
        "__SCHAR_MAX__" => "127",
        "__SHRT_MAX__" => "32767",
        "__INT_MAX__" => "2147483647",
        "__LONG_MAX__" | "__LONG_LONG_MAX__" => "9223372036854775807L",
        // The clock stands still, so that builds are reproducible.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        _ if is_standard_guard(name) => "",
        _ => library::predefined_macro(name)?,
    }))
}

/// Android's headers are `rs_NAME.rsh`. All that they declare is built in. Those after `vector_math` were retired.
const STANDARD_HEADERS: [&str; 26] = [
    "allocation_create",
    "allocation_data",
    "atomic",
    "convert",
    "core",
    "debug",
    "for_each",
    "graphics",
    "io",
    "math",
    "matrix",
    "object_info",
    "object_types",
    "quaternion",
    "time",
    "value_types",
    "vector_math",
    "allocation",
    "cl",
    "core_math",
    "element",
    "mesh",
    "object",
    "program",
    "sampler",
    "types",
];

/// The guards of Android's headers count as defined, so that a copy of one beside a script adds nothing.
fn is_standard_guard(name: &str) -> bool {
    let between = |prefix, suffix| name.strip_prefix(prefix)?.strip_suffix(suffix);
    let stem = between("RENDERSCRIPT_RS_", "_RSH").or_else(|| between("__RS_", "_RSH__"));
    stem.is_some_and(|stem| STANDARD_HEADERS.contains(&stem.to_ascii_lowercase().as_str()))
}

/// The text of a standard header.
pub(super) fn header(name: &str) -> Option<&'static str> {
    Some(match name {
        "float.h" => include_str!("headers/float.h"),
        "iso646.h" => include_str!("headers/iso646.h"),
        "limits.h" => include_str!("headers/limits.h"),
        "stddef.h" => include_str!("headers/stddef.h"),
        "stdint.h" => include_str!("headers/stdint.h"),
        "stdalign.h" => "#define alignas _Alignas\n#define alignof _Alignof\n",
        "stdbool.h" => "",
        _ if STANDARD_HEADERS.contains(&name.strip_prefix("rs_")?.strip_suffix(".rsh")?) => "",
        _ => return None,
    })
}
