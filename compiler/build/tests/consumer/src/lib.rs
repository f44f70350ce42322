//! The bindings of the tests' scripts. The pages of the manual are documentation tests here.

#![forbid(unsafe_code)]

rsc_runtime::include_scripts!("tested");

#[cfg(doctest)]
#[doc = include_str!("../manual/build-rs.md")]
struct BuildRs;

#[cfg(doctest)]
#[doc = include_str!("../manual/moving-from-android.md")]
struct MovingFromAndroid;

#[cfg(doctest)]
#[doc = include_str!("../manual/README.md")]
struct Readme;
