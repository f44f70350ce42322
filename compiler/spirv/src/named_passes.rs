//! Each pass on its own and by name, for the file tests in `lit-tests/passes`.

use crate::abi::{Arithmetic, Device, Division, Facts, Features, Profile, Routine};
use crate::cell::Script;
use crate::floats::{complete_singles, narrow_doubles};
use crate::legalize::legalize;
use crate::tune::{balance_conversions, contract, count_atomically, pack_lanes, pair_channels, pair_extremes};
use crate::tune::{pick_in_registers, rebase_loops, scale_exponents, share_divisions, trim_arrays, widen};
use crate::wrap::shaders_of;
use rsc_ir::named_passes::{Pass, changed};
use rsc_ir::passes::{Prepared, sweep};
use rsc_ir::{Assumptions, Builder, Function, FunctionId};

/// The passes of this crate.
pub const PASSES: &[(&str, Pass)] = &[
    ("widen", two_cells),
    ("counters", |it, id| count_atomically(it.function(id), 0, it.assumptions())),
    ("pack", |it, id| pack_lanes(it.function(id), it.assumptions())),
    ("extremes", |it, id| pair_extremes(it.function(id), it.assumptions())),
    ("channels", |it, id| pair_channels(it.function(id), it.assumptions())),
    ("picks", |it, id| {
        pick_in_registers(it.function(id), &Assumptions { unroll_budget: 1000, ..it.assumptions().clone() }, 16)
    }),
    ("trim", |it, id| trim_arrays(it.function(id), it.assumptions())),
    ("rebase", |it, id| rebase_loops(it.function(id), it.assumptions())),
    ("contraction", |it, id| contract(it.function(id), it.assumptions())),
    ("exponents", |it, id| scale_exponents(it.function(id), it.assumptions())),
    ("divisions", |it, id| changed(it.function(id), share_divisions)),
    ("wrap", kernel_shader),
    ("legalize", |it, id| Some(legalize(it.function(id), &Profile::Android.device()))),
    ("narrow-doubles", |it, id| changed(it.function(id), narrow_doubles)),
    ("singles", |it, id| {
        let arithmetic = Arithmetic { flushes_subnormals: true, division: Division::Fused };
        changed(it.function(id), |function| complete_singles(function, arithmetic))
    }),
    ("conversions", |it, id| {
        let features = Features { saturating_bytes: true, ..Features::default() };
        let device = Device { vendor: Some(0x10de), features, ..Profile::Desktop.device() };
        changed(it.function(id), |function| balance_conversions(function, &device))
    }),
];

/// The first parameter is x.
fn two_cells(prepared: &Prepared<'_>, id: FunctionId) -> Option<Function> {
    let source = prepared.function(id);
    let mut b = Builder::like(source).assuming(prepared.assumptions());
    let mut cells = [b.params().to_vec(), b.params().to_vec()];
    cells[1][0] = b.add_i32(*cells[0].first()?, 1);
    widen(&mut b, source, &cells);
    changed(&b.finish(), sweep)
}

/// The passes that need a launch's bindings run only together: those of `cell`, `memory` and the rest of `tune`.
fn kernel_shader(prepared: &Prepared<'_>, id: FunctionId) -> Option<Function> {
    let (module, device, facts) = (prepared.module(), Profile::Desktop.device(), Facts::default());
    let kernel = module.kernels.iter().position(|kernel| kernel.function == id)?;
    let (mut shaders, _) =
        shaders_of(&Script::new(module, true, &device, &facts), Routine::Kernel(kernel as u32)).ok()?;
    Some(shaders.pop()?.function)
}
