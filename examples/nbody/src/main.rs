//! Lets a spiral of bodies fall together, and prints where some of them end: `cargo run -p nbody`.

use rsc_runtime::{Allocation, Context, Float3};

rsc_runtime::include_scripts!();
use gravity::Body;

const COUNT: u32 = 256;
const STEPS: u32 = 20;

fn main() -> rsc_runtime::Result<()> {
    let spiral = (0..COUNT).map(|index| {
        let radius = 1.0 + index as f32 / COUNT as f32;
        let (sin, cos) = (index as f32).sin_cos();
        let position = Float3::new(radius * cos, radius * sin, radius - 1.5);
        Body::new(position, Float3::new(-sin / 2.0, cos / 2.0, 0.0), radius / COUNT as f32)
    });

    let context = Context::new()?;
    let gravity = Gravity::new(&context)?;
    gravity.set_count(COUNT)?;
    let mut now = Allocation::from_slice(&context, COUNT, &spiral.collect::<Vec<_>>())?;
    let mut next = Allocation::new(&context, COUNT)?;
    // No step waits for the one before it: the bodies stay on the device until they are read.
    for _ in 0..STEPS {
        gravity.set_bodies(&now)?;
        gravity.advance(&now, &next)?;
        std::mem::swap(&mut now, &mut next);
    }

    for (index, Body { position, .. }) in now.to_vec()?.iter().enumerate().step_by(32) {
        println!("body {index:3} is at {:8.5} {:8.5} {:8.5}", position.x, position.y, position.z);
    }
    Ok(())
}
