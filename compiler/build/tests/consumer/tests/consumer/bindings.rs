//! Calls generated bindings on both engines.

use rsc_build_consumer::forms::Particle;
use rsc_build_consumer::layouts::{Bits, Holder, Packed, Pun};
use rsc_build_consumer::{Forms, Layouts, Type, type_};
use rsc_runtime::{
    Allocation, CellRange, Context, DeviceChoice, Double4, Filter, Float2, Float3, Float4, Int2, Matrix2x2, Result,
    Sampler, Wrap, f16,
};

fn on_both_engines(test: impl Fn(&Context) -> Result<()>) {
    for device in [DeviceChoice::Host, DeviceChoice::Vulkan] {
        test(&Context::builder().device(device).deny_fallback(true).build().unwrap()).unwrap();
    }
}

#[test]
fn constants_have_their_values() {
    assert_eq!((Forms::ANSWER, Forms::K_LEAST, Forms::K_YES), (42, i64::MIN, true));
    assert_eq!((Forms::K_PI, Forms::K_HUGE, Forms::K_HALF), (std::f32::consts::PI, f32::INFINITY, f16::from_f32(0.5)));
    assert_eq!(Forms::K_AXIS, Float3::new(0.0, -1.0, 0.5));
    assert_eq!(Forms::K_TABLE, [[1, 2, 3], [4, 0, 0]]);
    assert_eq!(Forms::K_TURN, Matrix2x2([0.0, 1.0, -1.0, 0.0]));
}

#[test]
fn kernels_and_reductions_of_every_form_run() {
    on_both_engines(|context| {
        let script = Forms::new(context)?;
        let numbers = Allocation::from_slice(context, 4, &[1, 2, 3, 4])?;
        let results = Allocation::new(context, 4)?;
        script.scale_range(&numbers, &results, CellRange::ALL.x(1..3))?;
        assert_eq!(results.to_vec()?, [0, 4, 6, 0]);
        script.shift(&numbers, &results, &Int2::new(0, 10))?;
        assert_eq!(results.to_vec()?, [11, 12, 13, 14]);
        assert_eq!(script.sum(&numbers)?.wait()?, 10);
        assert_eq!(script.sum_range(&numbers, CellRange::ALL.x(2..4))?.wait()?, 7);

        let bytes = Allocation::from_slice(context, 2, &[10_u8, 20])?;
        let floats = Allocation::new(context, 2)?;
        script.blend(&bytes, &Allocation::from_slice(context, 2, &[Float2::new(0.0, 0.5); 2])?, &floats)?;
        assert_eq!(floats.to_vec()?, [10.5, 21.5]);
        let copies = Allocation::<u8>::new(context, 2)?;
        script.copy_byte(&bytes, &copies)?;
        assert_eq!(copies.to_vec()?, [10, 20]);

        script.tally((2, 2))?;
        assert_eq!(script.large()?[..12], [1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1]);
        Ok(())
    });
}

#[test]
fn globals_go_both_ways() {
    on_both_engines(|context| {
        let script = Forms::new(context)?;
        assert_eq!((script.gain()?, script.enabled()?, script.k_resting()?.tag), (2, false, b'r' as i8));
        assert!(script.table()?.is_none());
        script.set_enabled(true)?;
        script.set_wide(Double4::splat(0.1))?;
        script.set_sampler(&Sampler::new(Filter::Linear, Wrap::Mirror))?;
        assert_eq!((script.enabled()?, script.wide()?), (true, Double4::splat(0.1)));
        assert_eq!(script.sampler()?, Some(Sampler::new(Filter::Linear, Wrap::Mirror)));

        let (table, results) = (Allocation::from_slice(context, 2, &[1, 2])?, Allocation::new(context, 2)?);
        script.set_table(&table)?;
        script.set_bound(&Allocation::from_slice(context, 2, &[10, 20])?)?;
        script.set_large(&[100; 5000])?;
        script.look_up(&results)?;
        assert_eq!(results.to_vec()?, [111, 122]);
        assert!(script.table()?.unwrap().same_as(&table));
        assert_eq!(script.bound()?.unwrap().to_vec()?, [10, 20]);
        Ok(())
    });
}

#[test]
fn structs_have_the_layout_of_the_script() {
    on_both_engines(|context| {
        let script = Forms::new(context)?;
        let mut young = Particle { tag: b'a' as i8, history: [1, 2, 3], ..Particle::default() };
        young.inner.weight = 1.25;
        let particles = Allocation::from_slice(context, 2, &[Particle::default(), young])?;
        script.age(&particles, &particles)?;
        let mut old = Particle { position: Float3::splat(3.0), alive: true.into(), ..young };
        old.inner.weight = 2.5;
        assert_eq!(particles.to_vec()?, [Particle::default(), old]);

        script.configure(-5, Float3::new(1.0, 2.0, 3.0), false, &old, &particles, 30)?;
        let configured = Particle { tag: -5, position: Float3::new(1.0, 2.0, 3.0), alive: false.into(), ..old };
        assert_eq!((script.last()?, script.gain()?), (configured, 32));
        script.reset()?;
        assert_eq!(script.gain()?, 0);

        // Another script that includes the same header takes the same Rust type.
        let tags = Allocation::new(context, 2)?;
        Layouts::new(context)?.tag_of(&particles, &tags)?;
        assert_eq!(tags.to_vec()?, [0, b'a' as i8]);
        Ok(())
    });
}

#[test]
fn bit_fields_packed_members_and_unions_have_accessors() {
    on_both_engines(|context| {
        let (mut bits, mut packed, mut pun) = (Bits::new(7), Packed::new(1), Pun::new());
        bits.set_low(6);
        bits.set_middle(-1000);
        bits.set_wide(1 << 39);
        packed.set_vector(Float4::new(1.0, 2.0, 3.0, 4.0));
        packed.set_count(2);
        pun.set_number(1.5);

        let script = Layouts::new(context)?;
        script.set_bits(&bits)?;
        script.set_packed(&packed)?;
        script.set_pun(&pun)?;
        script.step()?;
        let bits = script.bits()?;
        assert_eq!((bits.low(), bits.middle(), bits.flag(), bits.wide()), (7, -1001, true, (1 << 39) + 7));
        assert_eq!(script.packed()?.vector(), Float4::new(3.0, 6.0, 9.0, 12.0));
        assert_eq!((script.pun()?.number(), script.pun()?.bytes()), (3.0, [0, 0, 0x40, 0x40, 0, 0]));
        assert_eq!(script.unnamed()?.x, 0);
        Ok(())
    });
}

#[test]
fn structs_and_arrays_carry_objects() {
    on_both_engines(|context| {
        let cells = |count: u32| Allocation::<u8>::new(context, count).map(|cells| Some(cells.into_raw()));
        let script = Layouts::new(context)?;
        script.set_grid(&[[None, None], [cells(30)?, None]])?;
        script.take(&Holder { cells: [None, cells(4)?], ..Holder::default() })?;

        let Holder { id, cells: [first, second], nested, .. } = script.holder()?;
        assert_eq!((id, first.is_none()), (34, true));
        assert!(second.unwrap().same_as(&nested.one.unwrap()));
        assert_eq!(script.grid()?.map(|row| row.map(|cell| cell.is_some())), [[false, false], [true, false]]);
        Ok(())
    });
}

#[test]
fn awkward_names_reach_the_right_things() {
    on_both_engines(|context| {
        let script = Type::new(context)?;
        script.set_radius(3, 4)?;
        assert_eq!(script.radius()?, 12);
        script.set_radius_global(5)?;
        assert_eq!(script.radius()?, 5);
        script.new_2(9, 2)?;
        assert_eq!(script.radius()?, 7);
        script.clone().clone_2()?;
        assert_eq!(script.radius()?, -1);
        assert_eq!((Type::FN, Type::FN_2), (1, 2));

        script.set_foo_bar(1)?;
        script.set_foo_bar_global(2)?;
        assert_eq!(script.as_script().get_as::<i32>("foo_bar")?, 1);
        assert_eq!(script.as_script().get_as::<i32>("fooBar")?, 2);
        script.set_match(&type_::OptionStruct { type_: 1, self_: 2, foo_bar: 4, foo_bar_2: 3, n: 5, new: 6 })?;
        assert_eq!(script.as_script().get_as::<[i32; 6]>("match")?, [1, 2, 3, 4, 5, 6]);

        let cell = |value: i32| Allocation::from_slice(context, 1, &[value]);
        let result = cell(0)?;
        script.loop_(&cell(1)?, &cell(2)?, &cell(3)?, &result)?;
        assert_eq!(result.to_vec()?, [123]);
        script.loop_range(&result)?;
        assert_eq!(result.to_vec()?, [0]);
        Ok(())
    });
}
