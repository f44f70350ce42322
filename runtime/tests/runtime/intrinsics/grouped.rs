//! Intrinsics as steps of script groups.

use super::*;
use rsc_runtime::{Group, GroupBuilder, Launch, Source, Step, Strategy, Value};

fn both_ways() -> impl Iterator<Item = (Context, Strategy)> {
    engines().into_iter().flat_map(|context| [(context.clone(), Strategy::Fused), (context, Strategy::Split)])
}

/// A group from one input to the output of the step that `add` gives.
fn group_of(
    context: &Context,
    strategy: Strategy,
    add: impl FnOnce(&mut GroupBuilder, Source) -> Result<Step>,
) -> Result<Group> {
    let mut builder = GroupBuilder::new(context);
    builder.strategy(strategy);
    let input = builder.input();
    let step = add(&mut builder, input)?;
    builder.output(step.output());
    builder.build()
}

#[test]
fn a_group_of_intrinsics_gives_what_they_give_in_turn() -> Result<()> {
    for (context, strategy) in both_ways() {
        let invert = script(&context, "uchar4 RS_KERNEL invert(uchar4 in) { in.rgb = 255 - in.rgb; return in; }");
        let (convert, resize, blur) = (YuvToRgb::new(&context)?, Resize::new(&context)?, Blur::new(&context)?);
        let (lut, blend, histogram) = (Lut::new(&context)?, Blend::new(&context)?, Histogram::new(&context)?);

        let mut builder = GroupBuilder::new(&context);
        builder.strategy(strategy);
        let camera = builder.input();
        let large = convert.add_to(&mut builder, camera)?;
        let small = resize.add_to::<Uchar4>(&mut builder, large.output())?;
        builder.size(small, (30, 20));
        let soft = blur.add_to::<Uchar4>(&mut builder, small.output())?;
        let mapped = lut.add_to(&mut builder, soft.output())?;
        let inverted = builder.kernel(&invert, "invert")?;
        builder.feed(mapped.output(), inverted);
        let blended = blend.add_to(&mut builder, BlendMode::Multiply, inverted.output(), small.output())?;
        let counted = histogram.add_to::<Uchar4, Uint4>(&mut builder, blended.output(), CellRange::ALL)?;
        builder.output(blended.output());
        builder.output(counted.output());
        let group = builder.build()?;

        // Parameters that are set after the group is built count too.
        blur.set_radius(2.0)?;
        lut.set_green(&std::array::from_fn(|value| value as u8 / 2))?;
        let frame = yuv(&context, YuvFormat::Nv21, &noise((67, 41), 8));
        let [result, small, soft] = [(); 3].map(|()| Allocation::<Uchar4>::new(&context, (30, 20)).unwrap());
        let (large, bins) = (Allocation::new(&context, (67, 41))?, Allocation::<Uint4>::new(&context, 256)?);
        (0..2).try_for_each(|_| group.run(&[&frame], &[&result, &bins]))?;

        convert.run(&frame, &large)?;
        resize.run(&large, &small)?;
        blur.run(&small, &soft)?;
        lut.run(&soft, &soft)?;
        invert.launch("invert", &Launch::new().input(&soft).output(&soft))?;
        blend.run(BlendMode::Multiply, &soft, &small)?;
        assert_eq!(result.to_vec()?, small.to_vec()?);
        assert_eq!(
            bins.to_lanes()?,
            counts(small.to_vec()?.into_iter().map(|cell| <[u8; 4]>::from(cell).map(f64::from)), 4)
        );
    }
    Ok(())
}

#[test]
fn a_group_checks_what_an_intrinsic_gathers_from() -> Result<()> {
    let context = host();
    let run = |add: &dyn Fn(&mut GroupBuilder, Source) -> Result<Step>, input: &RawAllocation| {
        let mut builder = GroupBuilder::new(&context);
        let source = builder.input();
        let step = add(&mut builder, source)?;
        builder.output(step.output());
        builder.build()?.run(&[input], &[&Allocation::<Uchar4>::new(&context, (4, 2))?.into_raw()])
    };
    let (resize, convolve, convert) = (Resize::new(&context)?, Convolve3x3::new(&context)?, YuvToRgb::new(&context)?);
    let (floats, wide) = (Allocation::<f32>::new(&context, (4, 2))?, Allocation::<Uchar4>::new(&context, (5, 2))?);
    assert_fails(run(&|group, source| resize.add_to::<Uchar4>(group, source), &floats), &["uchar4", "float"]);
    assert_fails(run(&|group, source| convolve.add_to::<Uchar4>(group, source), &wide), &["5x2", "4x2"]);
    let nv21 = |bytes: u32| {
        run(
            &|group, source| convert.add_nv21_to(group, source, 4, 2),
            &Allocation::<u8>::new(&context, bytes)?.into_raw(),
        )
    };
    assert_fails(nv21(11), &["takes 12 bytes", "has 11"]);
    nv21(12)
}

#[test]
fn a_group_holds_an_intrinsic_to_the_checks_of_a_direct_run() -> Result<()> {
    let context = host();
    let run =
        |add: &dyn Fn(&mut GroupBuilder, Source) -> Result<Step>, input: &RawAllocation, output: &RawAllocation| {
            group_of(&context, Strategy::Fused, add)?.run(&[input], &[output])
        };
    let (blur, convert) = (Blur::new(&context)?, YuvToRgb::new(&context)?);
    let (cube, pixels) =
        (Allocation::<Uchar4>::new(&context, (4, 2, 2))?, Allocation::<Uchar4>::new(&context, (4, 2))?);
    let (bytes, lut) = (Allocation::<u8>::new(&context, (4, 2))?, Lut3d::new(&cube)?);
    assert_fails(run(&|group, input| blur.add_to::<Uchar4>(group, input), &cube, &cube), &["`blur`", "two dimensions"]);
    assert_fails(run(&|group, input| convert.add_to(group, input), &bytes, &pixels), &["a YUV allocation"]);
    assert_fails(run(&|group, input| convert.add_nv21_to(group, input, 4, 2), &bytes, &pixels), &["one dimension"]);
    assert_fails(run(&|group, input| lut.add_to(group, input), &cube, &cube), &["cannot be its table"]);
    let too_wide = |group: &mut GroupBuilder, input| {
        let step = blur.add_to::<Uchar4>(group, input)?;
        group.set(step, "radius", Value::of(&26f32)).map(|()| step)
    };
    assert_fails(run(&too_wide, &pixels, &pixels), &["at most 25", "26"]);

    let (resize, grey) = (Resize::new(&context)?, ColorMatrix::new(&context)?);
    let mismatched = group_of(&context, Strategy::Fused, |group, input| {
        let floats = grey.add_to::<Uchar4, f32>(group, input)?;
        resize.add_to::<Uchar4>(group, floats.output())
    });
    assert_fails(mismatched, &["the input of `resize` is uchar4", "is float"]);
    Ok(())
}

#[test]
fn each_use_of_one_instance_has_its_own_parameters() -> Result<()> {
    let image = noise((67, 41), 11);
    for (context, strategy) in both_ways() {
        let chooser = script(&context, "float radius; void choose() { radius = 9; }");
        let (blur, blend, input) = (Blur::new(&context)?, Blend::new(&context)?, upload::<Uchar4>(&context, &image));
        let group = group_of(&context, strategy, |group, input| {
            let [wide, narrow] = [(); 2].map(|()| blur.add_to::<Uchar4>(group, input).unwrap());
            // It comes later, so the first blur has to wait for it.
            let choose = group.invoke(&chooser, "choose", Value::default())?;
            group.forward((choose, "radius"), (wide, "radius"))?;
            group.set(narrow, "radius", Value::of(&1f32))?;
            blend.add_to(group, BlendMode::Subtract, wide.output(), narrow.output())
        })?;
        let [result, wide, narrow] = [(); 3].map(|()| Allocation::<Uchar4>::new(&context, image.size).unwrap());
        group.run(&[&input], &[&result])?;
        for (radius, output) in [(9.0, &wide), (1.0, &narrow)] {
            blur.set_radius(radius).and_then(|()| blur.run(&input, output))?;
        }
        blend.run(BlendMode::Subtract, &wide, &narrow)?;
        assert_eq!(result.to_vec()?, narrow.to_vec()?);
    }
    Ok(())
}

#[test]
fn a_convolution_in_a_group_may_run_in_place() -> Result<()> {
    let (image, shift) = (noise((67, 41), 12), [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    for (context, strategy) in both_ways() {
        let (convolve, lut) = (Convolve3x3::new(&context)?, Lut::new(&context)?);
        convolve.set_coefficients(&shift)?;
        for (first_row, then_lut) in [(0, false), (0, true), (7, false)] {
            let group = group_of(&context, strategy, |group, input| {
                let step = convolve.add_to::<Uchar4>(group, input)?;
                if first_row > 0 {
                    group.range(step, CellRange::ALL.y(first_row as u32..41));
                }
                if then_lut { lut.add_to(group, step.output()) } else { Ok(step) }
            })?;
            let cells = upload::<Uchar4>(&context, &image);
            group.run(&[&cells], &[&cells])?;
            let moved = |x, y| if y < first_row { image.at(x, y) } else { image.at(x - 1, y - 1) };
            assert_near(&cells, &Image::from_fn(image.size, moved), 0.0);
        }
    }
    Ok(())
}

#[test]
fn a_resize_takes_its_shape_from_the_output_that_it_leads_to() -> Result<()> {
    let image = noise((67, 41), 13);
    for (context, strategy) in both_ways() {
        let (resize, matrix) = (Resize::new(&context)?, ColorMatrix::new(&context)?);
        matrix.set_matrix_3x3(&rsc_runtime::Matrix3x3([0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0]))?;
        let group = group_of(&context, strategy, |group, input| {
            let small = resize.add_to::<Uchar4>(group, input)?;
            matrix.add_to::<Uchar4, Uchar4>(group, small.output())
        })?;
        for size in [(30, 20), (5, 3), (70, 50)] {
            let output = Allocation::<Uchar4>::new(&context, size)?;
            group.run(&[&upload::<Uchar4>(&context, &image)], &[&output])?;
            assert_near(&output, &reference::resize(&image, size).plus(0.5).map(|[r, g, b, a]| [b, r, g, a]), 1.0);
        }
    }
    Ok(())
}

#[test]
fn the_range_of_a_histogram_is_one_of_its_input() -> Result<()> {
    let image = noise((67, 41), 14);
    for (context, strategy) in both_ways() {
        let (histogram, bins) = (Histogram::new(&context)?, Allocation::<u32>::new(&context, 256)?);
        let group = group_of(&context, strategy, |group, input| {
            let step = histogram.add_to::<Uchar4, u32>(group, input, CellRange::ALL)?;
            group.range(step, CellRange::ALL.x(5..6));
            Ok(step)
        })?;
        (0..2).try_for_each(|_| group.run(&[&upload::<Uchar4>(&context, &image)], &[&bins]))?;
        assert_eq!(bins.to_vec()?, counts((0..41).map(|y| image.at(5, y)), 1));
    }
    Ok(())
}
