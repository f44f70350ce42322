//! Draws the Mandelbrot set on the terminal: `cargo run -p mandelbrot`.

use rsc_runtime::{Allocation, Context, Float2};

rsc_runtime::include_scripts!();

const WIDTH: u32 = 80;
const HEIGHT: u32 = 33;

fn main() -> rsc_runtime::Result<()> {
    let context = Context::new()?;
    let script = Mandelbrot::new(&context)?;
    script.set_corner(Float2::new(-2.0, -1.0))?;
    script.set_cell_size(Float2::new(1.0 / 32.0, 1.0 / 16.0))?;
    let steps = Allocation::new(&context, (WIDTH, HEIGHT))?;
    script.escape_time(&steps)?;

    for row in steps.to_vec()?.chunks(WIDTH as usize) {
        let shade = |&steps: &u32| match steps {
            Mandelbrot::MAX_STEPS => '@',
            12.. => '+',
            6.. => '.',
            _ => ' ',
        };
        println!("{}", row.iter().map(shade).collect::<String>());
    }
    Ok(())
}
