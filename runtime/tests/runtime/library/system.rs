//! Debug lines, messages, random numbers, calendars, and objects that a script makes.

use std::sync::{Arc, Mutex};

use rsc_runtime::{Launch, Object, RawAllocation, Value};

use super::{allocation, contents};
use crate::support;

#[test]
fn debug_lines_have_androids_format() {
    let source = r#"
        void RS_KERNEL show(int x) {
            rs_matrix2x2 m = {{1, 2, 3, 4}};
            rsDebug("int", x - 2);
            rsDebug("float", x + 1.5f);
            rsDebug("two", x, 3);
            rsDebug("bytes", (char2){-1, x + 17});
            rsDebug("long", (1L << 40) + x);
            rsDebug("half", (half)(x + 1));
            rsDebug("matrix", &m);
        }"#;
    let expected = [
        "int -2  0xfffffffe",
        "float 1.500000, 0x3fc00000",
        "two {0.000000, 3.000000}",
        "bytes {-1, 17}  0xff 0x11",
        "long 1099511627776  0x10000000000",
        "half {1.000000} {0x3c00}",
        "matrix {1.000000, 3.000000",
        "matrix  2.000000, 4.000000}",
    ];
    for builder in support::builders() {
        let lines = Arc::new(Mutex::new(Vec::new()));
        let sink = lines.clone();
        let context = builder.on_debug(move |line| sink.lock().unwrap().push(line.to_owned())).build().unwrap();
        support::script(&context, source).launch("show", &Launch::new().size(1)).unwrap();
        context.finish().unwrap();
        assert_eq!(*lines.lock().unwrap(), expected);
    }
}

#[test]
fn each_cell_has_its_own_random_stream() {
    const CELLS: usize = 4096;
    let source =
        "float4 RS_KERNEL draw(int x) { return (float4){rsRand(1.f), rsRand(-1.f, 1.f), rsRand(4), rsRand(3, 6)}; }";
    for context in support::engines() {
        let script = support::script(&context, source);
        let out = allocation(&context, "float4", CELLS as u32, &[[0f32; 4]; CELLS]);
        let [first, second] = [(); 2].map(|()| {
            script.launch("draw", &Launch::new().output(&out)).unwrap();
            contents::<[f32; 4]>(&out)
        });
        // Each bound is over six standard deviations from the mean.
        let mean = |of: &dyn Fn(usize) -> f32| (0..CELLS).map(of).sum::<f32>() / CELLS as f32;
        for (lane, (low, high, middle)) in
            [(0.0, 1.0, 0.5), (-1.0, 1.0, 0.0), (0.0, 3.0, 1.5), (3.0, 5.0, 4.0)].into_iter().enumerate()
        {
            assert!(first.iter().all(|cell| (low..=high).contains(&cell[lane])), "lane {lane}");
            assert!((mean(&|i| first[i][lane]) - middle).abs() < 0.045 * (high - low), "lane {lane}");
        }
        assert!(mean(&|i| first[i][1] * first[(i + 1) % CELLS][1]).abs() < 0.04, "neighbours are correlated");
        assert!(mean(&|i| first[i][1] * second[i][1]).abs() < 0.04, "launches are correlated");
        assert!(mean(&|i| first[i][1] * (2.0 * first[i][0] - 1.0)).abs() < 0.04, "draws are correlated");
    }
}

#[test]
fn times_become_dates_in_the_chosen_zone() {
    let source = "
        rs_tm date; long now;
        void convert(long time) { rsLocaltime(&date, &time); rsTime(&now); }";
    let context = support::host_builder().build().unwrap();
    let script = support::script(&context, source);
    context.set_time_zone(Some("PST8PDT,M3.2.0,M11.1.0")).unwrap();
    for (time, date) in
        [(1_294_438_893i64, [33, 21, 14, 7, 0, 111, 5, 6, 0]), (1_309_492_800, [0, 0, 21, 30, 5, 111, 4, 180, 1])]
    {
        script.invoke("convert", &Value::of(&time)).unwrap();
        assert_eq!(script.get_as::<[i32; 9]>("date").unwrap(), date, "{time}");
    }
    support::assert_fails(context.set_time_zone(Some("Moon/Base")), &["`Moon/Base`"]);
    context.set_time_zone(Some("UTC")).unwrap();
    for (time, date) in [
        (0i64, [0, 0, 0, 1, 0, 70, 4, 0, 0]),
        (-1, [59, 59, 23, 31, 11, 69, 3, 364, 0]),
        (951_782_400, [0, 0, 0, 29, 1, 100, 2, 59, 0]),
        (1_234_567_890, [30, 31, 23, 13, 1, 109, 5, 43, 0]),
        (4_133_980_799, [59, 59, 23, 31, 11, 200, 5, 364, 0]),
    ] {
        script.invoke("convert", &Value::of(&time)).unwrap();
        assert_eq!(script.get_as::<[i32; 9]>("date").unwrap(), date, "{time}");
    }
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    assert!((now - 3600..=now).contains(&script.get_as("now").unwrap()));
}

#[test]
fn scripts_make_and_copy_allocations() {
    let source = "
        rs_allocation given, made; int facts[6];
        void build(void) {
            made = rsCreateAllocation_short2(3, 2);
            rsAllocationCopy2DRange(made, 1, 0, 0, 0, 2, 2, given, 0, 1, 0, 0);
            rsAllocationCopy1DRange(made, 0, 0, 1, given, 1, 0);
            rs_element pixel = rsCreatePixelElement(RS_TYPE_UNSIGNED_8, RS_KIND_PIXEL_RGB);
            facts[0] = rsElementGetVectorSize(pixel);
            facts[1] = rsElementGetDataKind(pixel);
            facts[2] = rsIsObject(rsCreateVectorElement(RS_TYPE_FLOAT_32, 1));
            facts[3] = rsIsObject(rsCreatePixelElement(RS_TYPE_UNSIGNED_8, RS_KIND_USER));
            rsClearObject(&pixel);
            facts[4] = rsElementGetDataType(pixel);
            facts[5] = rsAllocationGetDimY(made);
        }";
    for context in support::engines() {
        let script = support::script(&context, source);
        let given = allocation(&context, "short2", (2, 3), &(1..=12).collect::<Vec<i16>>());
        script.set_object("given", Some(Object::Allocation(given))).unwrap();
        script.invoke("build", &Value::default()).unwrap();
        let Some(Object::Allocation(made)) = script.get_object("made").unwrap() else { panic!("nothing was made") };
        assert_eq!(contents::<i16>(&made), [3, 4, 5, 6, 7, 8, 0, 0, 9, 10, 11, 12]);
        assert_eq!(script.get_as::<[i32; 6]>("facts").unwrap(), [3, 10, 0, 0, 10_000, 2]);
    }
}

#[test]
fn a_struct_element_lists_its_fields() {
    let source = "
        typedef struct { char tag; float weights[3]; } Record;
        rs_allocation records; int facts[7]; char name[8];
        Record RS_KERNEL keep(Record in) { return in; }
        void describe(void) {
            rs_element e = rsAllocationGetElement(records);
            facts[0] = rsElementGetSubElementCount(e);
            facts[1] = rsElementGetSubElementOffsetBytes(e, 1);
            facts[2] = rsElementGetSubElementArraySize(e, 1);
            facts[3] = rsElementGetDataType(rsElementGetSubElement(e, 1));
            facts[4] = rsElementGetSubElementNameLength(e, 1);
            facts[5] = rsElementGetSubElementName(e, 1, name, 5);
            facts[6] = rsIsObject(rsElementGetSubElement(e, 2));
        }";
    let script = support::script(&support::host(), source);
    let record = script.program().kernels()[0].output.clone().unwrap();
    let records = RawAllocation::new(script.context(), record.into(), 2).unwrap();
    script.set_object("records", Some(Object::Allocation(records))).unwrap();
    script.invoke("describe", &Value::default()).unwrap();
    assert_eq!(script.get_as::<[i32; 7]>("facts").unwrap(), [2, 4, 3, 2, 8, 4, 0]);
    assert_eq!(&script.get_as::<[u8; 8]>("name").unwrap(), b"weig\0\0\0\0");
}
