//! Sharpens, saturates and vignettes a photo: `cargo run -p photo-filters -- examples/astronaut.png filtered.png`.

use std::error::Error;

use rsc_runtime::{Allocation, Context, Uchar4};

rsc_runtime::include_scripts!();

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output] = &paths[..] else { return Err("usage: photo-filters INPUT OUTPUT".into()) };

    let context = Context::new()?;
    let photo = Allocation::<Uchar4>::from_image(&context, &image::open(input)?.into_rgba8())?;
    let filtered = Allocation::new(&context, photo.shape())?;

    let sharpen = Sharpen::new(&context)?;
    sharpen.set_source(&photo)?;
    sharpen.set_amount(1.5)?;
    sharpen.apply(&filtered)?;

    let grade = Grade::new(&context)?;
    grade.set_saturation(1.4)?;
    grade.set_vignette_strength(0.7)?;
    grade.saturate(&filtered, &filtered)?;
    grade.vignette(&filtered, &filtered)?;

    image::DynamicImage::from(filtered.to_image()?).save(output)?;
    eprintln!("filtered on {}", context.device().name);
    Ok(())
}
