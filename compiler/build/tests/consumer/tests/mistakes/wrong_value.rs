use rsc_build_consumer::Forms;
use rsc_runtime::{Allocation, Result};

fn set(script: &Forms) {
    let _ = script.set_gain(1.5);
}

fn reduce(script: &Forms, ints: &Allocation<i32>) -> Result<f32> {
    script.sum(ints)?.wait()
}

fn main() {}
