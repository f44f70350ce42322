//! Equalises a picture in grey: `cargo run -p equalize -- examples/astronaut.png equalized.png`.

use std::error::Error;

use rsc_runtime::{Allocation, Context};

rsc_runtime::include_scripts!();

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output] = &paths[..] else { return Err("usage: equalize INPUT OUTPUT".into()) };

    let context = Context::new()?;
    let script = Equalize::new(&context)?;
    let picture = Allocation::from_image(&context, &image::open(input)?.into_luma8())?;
    let counts: [u32; 256] = script.histogram(&picture)?.wait()?;

    // A level becomes the share of the cells that are no brighter than it.
    let mut no_brighter = 0;
    script.set_curve(&counts.map(|count| {
        no_brighter += u64::from(count);
        (no_brighter * 255 / picture.shape().cells()) as u8
    }))?;
    script.remap(&picture, &picture)?;
    Ok(picture.to_image()?.save(output)?)
}
