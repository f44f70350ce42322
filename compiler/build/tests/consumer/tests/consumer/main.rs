//! Tests `rsc-build` from outside: the bindings at work, what they refuse, and what a build reads and writes.

mod bindings;
mod builds;
mod cargo;

use rsc_build_consumer::Forms;
use rsc_runtime::{Allocation, Pending, Result};

// The bindings have these types. `Mistakes` in the library shows that they take no others.
type Ints = Allocation<i32>;
const _: fn(&Forms, &Ints, &Ints) -> Result<()> = Forms::scale;
const _: fn(&Forms, &Ints) -> Result<()> = Forms::set_bound;
const _: fn(&Forms, i32) -> Result<()> = Forms::set_gain;
const _: fn(&Forms, &Ints) -> Result<Pending<i32>> = Forms::sum;
