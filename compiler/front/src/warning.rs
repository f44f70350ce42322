//! The kinds of warning, and what becomes of each.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::closest;

macro_rules! warnings {
    ($($variant:ident $name:literal $example:literal,)*) => {
        /// A kind of warning. It displays as its name and parses from it. A name is clang's where clang has one.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Warning {
            $(#[doc = concat!("`", $name, "`: ", $example)] $variant,)*
        }

        impl Warning {
            const NAMES: &[(Self, &str)] = &[$((Self::$variant, $name)),*];
        }
    };
}

warnings! {
    Address "address" "`if (function)`.",
    ArrayBounds "array-bounds" "a constant index past an array's end.",
    ConstLane "const-lane" "a store to a lane of a `const` vector.",
    ConstantConversion "constant-conversion" "`uchar c = 300`.",
    CoordinateName "coordinate-name" "a coordinate's parameter that is not named `x` or `y`.",
    DivisionByZero "division-by-zero" "`i / 0`.",
    DoublePromotion "double-promotion" "`f * 0.5` in a kernel.",
    EmptyBody "empty-body" "`if (c);`.",
    EmptyRange "empty-range" "`case 2 ... 1`.",
    EndlessLoop "endless-loop" "a loop in a kernel that has no way out.",
    ExcessArguments "excess-arguments" "more than a function declared as `f()` takes.",
    ExcessInitializers "excess-initializers" "`int a[1] = {1, 2}`.",
    ExtraTokens "extra-tokens" "`#else if`.",
    GlobalRace "global-race" "a kernel that writes a global without atomics.",
    GnuDesignator "gnu-designator" "`{member: 1}`.",
    GraphicsRoot "graphics-root" "`int root()`.",
    HostFallback "host-fallback" "a kernel that no GPU can run.",
    ImplicitInt "implicit-int" "a declaration with no type.",
    IncompatiblePointerTypes "incompatible-pointer-types" "`float *p = &i`.",
    IncompleteDefinition "incomplete-definition" "a global that lacks a value or a size.",
    IntConversion "int-conversion" "`int *p = 1`.",
    IntegerOverflow "integer-overflow" "`100000 * 100000`.",
    JavaOmission "java-omission" "an export that its Java class cannot have.",
    LiteralRange "literal-range" "`1e99f`.",
    MacroRedefined "macro-redefined" "a second, different `#define`.",
    MissingCombiner "missing-combiner" "an accumulator function that cannot serve as its combiner.",
    MissingDeclarations "missing-declarations" "`int;`.",
    MissingSemicolon "missing-semicolon" "`struct { int last }`.",
    NarrowedDouble "narrowed-double" "`float` in place of `double`, for want of Float64.",
    OverloadTruncates "overload-truncates" "`max(f * 0.5, 0)`.",
    Parentheses "parentheses" "`if (a = b)`, `a & b == c`.",
    ReturnStackAddress "return-stack-address" "`return &local`.",
    ReturnType "return-type" "a missing `return`.",
    ReversedAssignment "reversed-assignment" "`a =- 1`.",
    ShiftCountOverflow "shift-count-overflow" "`i << 32`.",
    SizeofArrayArgument "sizeof-array-argument" "`sizeof` of an array parameter.",
    SometimesUninitialized "sometimes-uninitialized" "a variable or a lane that one branch leaves unset.",
    TautologicalCompare "tautological-compare" "`byte == 300`.",
    Uninitialized "uninitialized" "a variable or a lane that is read before it is set.",
    UnknownAttributes "unknown-attributes" "an attribute that is ignored.",
    UnknownPragmas "unknown-pragmas" "a pragma that is ignored.",
    UnusedValue "unused-value" "`a + 1;`.",
    UserMessage "user-message" "`#warning` and `#pragma message`.",
    VectorComma "vector-comma" "`(float2)(a, b)`.",
    WideVector "wide-vector" "more than four lanes.",
    XorUsedAsPow "xor-used-as-pow" "`2 ^ 8`.",
}

impl Warning {
    /// Whether the message names whichever kernel came to the place first, so that another would only repeat it.
    pub(crate) fn names_any_kernel(self) -> bool {
        matches!(self, Self::DoublePromotion | Self::GlobalRace)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Warning {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::NAMES.iter().find(|it| it.1 == name).map(|it| it.0).ok_or_else(|| {
            let names = || Self::NAMES.iter().map(|it| it.1);
            match closest(name, &mut names()) {
                Some(likely) => format!("no warning is named '{name}'; did you mean '{likely}'?"),
                None => format!("no warning is named '{name}'; there are {}", names().collect::<Vec<_>>().join(", ")),
            }
        })
    }
}

/// What becomes of warnings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warnings {
    /// They are reported.
    #[default]
    Report,
    /// They are dropped, as with `-w`.
    Ignore,
    /// They are errors, as with `-Werror`.
    Deny,
}

/// What becomes of each kind, by its number.
pub(crate) type Policy = [Warnings; Warning::NAMES.len()];
