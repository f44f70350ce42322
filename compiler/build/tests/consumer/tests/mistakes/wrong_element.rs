use rsc_build_consumer::Forms;
use rsc_runtime::Allocation;

fn launch(script: &Forms, floats: &Allocation<f32>, ints: &Allocation<i32>) {
    let _ = script.scale(floats, ints);
}

fn bind(script: &Forms, unsigned: &Allocation<u32>) {
    let _ = script.set_bound(unsigned);
}

fn main() {}
