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

/// These compile, and none does once a type is changed.
///
/// ```
/// # use {rsc_build_consumer::Forms, rsc_runtime::Allocation};
/// fn launch(script: &Forms, a: &Allocation<i32>, b: &Allocation<i32>) { _ = script.scale(a, b) }
/// fn bind(script: &Forms, a: &Allocation<i32>) { _ = script.set_bound(a) }
/// fn set(script: &Forms) { _ = script.set_gain(1) }
/// fn reduce(script: &Forms, a: &Allocation<i32>) -> Option<i32> { script.sum(a).ok()?.wait().ok() }
/// ```
///
/// ```compile_fail,E0308
/// # use {rsc_build_consumer::Forms, rsc_runtime::Allocation};
/// fn launch(script: &Forms, a: &Allocation<f32>, b: &Allocation<i32>) { _ = script.scale(a, b) }
/// ```
///
/// ```compile_fail,E0308
/// # use {rsc_build_consumer::Forms, rsc_runtime::Allocation};
/// fn bind(script: &Forms, a: &Allocation<u32>) { _ = script.set_bound(a) }
/// ```
///
/// ```compile_fail,E0308
/// # use {rsc_build_consumer::Forms, rsc_runtime::Allocation};
/// fn set(script: &Forms) { _ = script.set_gain(1.5) }
/// ```
///
/// ```compile_fail,E0308
/// # use {rsc_build_consumer::Forms, rsc_runtime::Allocation};
/// fn reduce(script: &Forms, a: &Allocation<i32>) -> Option<f32> { script.sum(a).ok()?.wait().ok() }
/// ```
#[cfg(doctest)]
struct Mistakes;
