//! Objects live as long as something names them, and no longer; threads and drops come in any order.

use crate::support::*;
use rsc_runtime::interface::{DataType, ObjectKind};
use rsc_runtime::*;

#[test]
fn a_loop_that_makes_temporaries_does_not_grow() {
    let source = "
        int total;
        int RS_KERNEL next(int in) { return in + 1; }
        void run(int rounds) {
            rs_allocation kept = rsCreateAllocation_int(1000), latest = rsCreateAllocation_int(1000);
            rsSetElementAt_int(kept, 1000000, 0);
            for (int round = 0; round < rounds; round++) {
                rs_allocation fresh = rsCreateAllocation_int(1000);
                rsForEach(next, latest, fresh);
                latest = fresh;
            }
            total = rsGetElementAt_int(latest, 999) + rsGetElementAt_int(kept, 0);
            rsDebug(\"done\", 0);
        }";
    for builder in builders() {
        // The line is printed while the invokable still runs, so the count is taken before any last sweep.
        let (sender, receiver) = std::sync::mpsc::channel();
        let own = std::sync::Arc::new(std::sync::Mutex::new(None::<Context>));
        let inner = own.clone();
        let count = move |_: &str| sender.send(inner.lock().unwrap().take().unwrap().counters().live_objects).unwrap();
        let context = builder.on_debug(count).build().unwrap();
        *own.lock().unwrap() = Some(context.clone());
        let script = script(&context, source);
        script.invoke("run", &Value::of(&1000)).unwrap();
        assert_eq!(script.get_as::<i32>("total").unwrap(), 1_001_000);
        assert!(receiver.recv().unwrap() < 40);
    }
}

#[test]
fn what_only_a_script_holds_lives_until_the_script_lets_go() {
    let source = "
        rs_allocation shelf; int seen;
        void look() { seen = rsGetElementAt_int(*(const rs_allocation *)rsGetElementAt(shelf, 1), 0); }
        void churn() { for (int i = 0; i < 200; i++) rsCreateAllocation_int(5000); }";
    for builder in builders() {
        let context = builder.build().unwrap();
        let empty = context.counters();
        let script = script(&context, source);
        let shelf = RawAllocation::new(&context, Element::new(DataType::Object(ObjectKind::Allocation)), 2).unwrap();
        let mut cell = Value::zeroed(32);
        cell.put_object(0, Some(Allocation::from_slice(&context, 1, &[42]).unwrap().into()));
        shelf.set_cell([1, 0, 0], &cell).unwrap();
        // A cycle, which counting would never free.
        cell.put_object(0, Some((&shelf).into()));
        shelf.set_cell([0, 0, 0], &cell).unwrap();
        script.set_object("shelf", Some(shelf.into())).unwrap();
        drop(cell);
        script.invoke("churn", &Value::default()).unwrap();
        script.invoke("look", &Value::default()).unwrap();
        assert_eq!(script.get_as::<i32>("seen").unwrap(), 42);
        drop(script);
        context.finish().unwrap();
        assert!(context.counters().live_objects <= 2, "only the two elements may stay");
        assert_eq!(context.counters().device_bytes, empty.device_bytes);
    }
}

#[test]
fn a_large_allocation_is_freed_as_soon_as_its_last_holder_lets_go() {
    let context = vulkan_builder().build().unwrap();
    let script = script(&context, "rs_allocation held; void clear() { rsClearObject(&held); }");
    let hold = || script.set_object("held", Some(Allocation::<u8>::new(&context, 1 << 20).unwrap().into())).unwrap();
    let mebibytes = || context.counters().device_bytes >> 20;
    hold();
    hold();
    assert_eq!(mebibytes(), 1);
    script.invoke("clear", &Value::default()).unwrap();
    assert_eq!(mebibytes(), 0);
    hold();
    script.set_object("held", None).unwrap();
    assert_eq!(mebibytes(), 0);
}

#[test]
fn a_handle_in_bytes_keeps_its_object() {
    let source = "
        rs_allocation bytes, found; static uchar raw[70]; static long number; int widths[3];
        void hide() {
            *(rs_allocation *)(raw + 3) = rsCreateAllocation_int(5);
            *(rs_allocation *)rsGetElementAt(bytes, 0) = rsCreateAllocation_int(6);
            found = rsCreateAllocation_int(7); number = (long)found.p; rsClearObject(&found);
        }
        void churn() { for (int i = 0; i < 50; i++) found = rsCreateAllocation_int(100000); }
        void look() {
            widths[0] = rsAllocationGetDimX(*(rs_allocation *)(raw + 3));
            widths[1] = rsAllocationGetDimX(*(rs_allocation *)rsGetElementAt(bytes, 0));
            *(long *)&found = number; widths[2] = rsAllocationGetDimX(found);
        }";
    for builder in builders() {
        let context = builder.build().unwrap();
        let script = script(&context, source);
        script.set_object("bytes", Some(Allocation::<u8>::new(&context, 32).unwrap().into())).unwrap();
        ["hide", "churn", "look"].into_iter().for_each(|name| script.invoke(name, &Value::default()).unwrap());
        assert_eq!(script.get_as::<[i32; 3]>("widths").unwrap(), [5, 6, 7]);
        assert!(context.counters().live_objects < 50, "the rest is freed");
    }
}

#[test]
fn a_pointer_kept_from_an_input_names_it_in_later_launches() {
    let source = "
        const int *first;
        void remember(const int *in, uint x) { if (x == 0) first = in; }
        int RS_KERNEL use(int in, uint x) { return first[x] + in; }";
    for builder in builders() {
        let context = builder.deny_fallback(false).build().unwrap();
        let script = script(&context, source);
        let cells = |values| Allocation::from_slice(&context, 3, values).unwrap();
        script.launch("remember", &Launch::new().input(&cells(&[10, 20, 30]))).unwrap();
        let sums = cells(&[1, 2, 3]);
        script.launch("use", &Launch::new().input(&sums).output(&sums)).unwrap();
        assert_eq!(sums.to_vec().unwrap(), [11, 22, 33]);
    }
}

#[test]
fn a_group_does_not_reuse_a_temporary_whose_handle_is_kept() {
    // Each run keeps a handle to its temporary, and looks at the one that the run before kept.
    for place in ["kept", "*(rs_allocation *)raw"] {
        let source = format!(
            "static uchar raw[32]; static rs_allocation kept; int runs, seen;
            int RS_KERNEL fill(int in) {{ return in; }}
            void keep(rs_allocation made) {{ if (runs++) seen = rsGetElementAt_int({place}, 0); {place} = made; }}"
        );
        for builder in builders() {
            let context = builder.build().unwrap();
            let script = script(&context, &source);
            let mut group = GroupBuilder::new(&context);
            let (input, fill) = (group.input(), group.kernel(&script, "fill").unwrap());
            group.feed(input, fill);
            let keep = group.invoke(&script, "keep", Value::zeroed(32)).unwrap();
            group.pass(fill.output(), keep, "made").unwrap();
            let group = group.build().unwrap();
            for value in 1..=3 {
                group.run(&[&Allocation::from_slice(&context, 1, &[value]).unwrap()], &[]).unwrap();
                assert_eq!(script.get_as::<i32>("seen").unwrap(), value - 1, "{place}");
            }
        }
    }
}

#[test]
fn a_stale_handle_names_nothing() {
    let source = "
        rs_allocation held; static long hidden;
        void hide() { held = rsCreateAllocation_int(100000); hidden = ~*(long *)&held; rsClearObject(&held); }
        void reuse() { for (int i = 0; i < 50; i++) held = rsCreateAllocation_int(100000); *(long *)&held = ~hidden; }
        void touch() { rsSetElementAt_int(held, 1, 0); }
        void RS_KERNEL touchAll(uint x) { rsSetElementAt_int(held, 1, x); }";
    for builder in builders() {
        let context = builder.build().unwrap();
        let script = script(&context, source);
        script.invoke("hide", &Value::default()).unwrap();
        script.invoke("reuse", &Value::default()).unwrap();
        assert!(script.get_object("held").unwrap().is_none());
        assert_fails(script.invoke("touch", &Value::default()), &["test.rscript:6"]);
        assert_fails(
            script.launch("touchAll", &Launch::new().size(4)).and_then(|()| context.finish()),
            &["test.rscript:7"],
        );
    }
}

#[test]
fn a_hundred_thousand_cycles_hold_memory_flat() {
    // The validation layers would take minutes.
    let context = vulkan_builder().validate(false).deny_fallback(true).build().unwrap();
    let program = program("rs_allocation from; int RS_KERNEL take(uint x) { return rsGetElementAt_int(from, x) + 1; }");
    let cycle = |value: i32| {
        let script = Script::new(&context, &program).unwrap();
        script.set_object("from", Some(Allocation::from_slice(&context, 1, &[value]).unwrap().into())).unwrap();
        let output = Allocation::<i32>::new(&context, 1).unwrap();
        script.launch("take", &Launch::new().output(&output)).unwrap();
        output
    };
    let settled = || {
        context.finish().unwrap();
        let counters = context.counters();
        (counters.live_objects, counters.device_bytes, counters.variants, counters.pipelines)
    };
    drop(cycle(0));
    let first = settled();
    for value in 1..100_000 {
        let output = cycle(value);
        if value % 10_000 == 0 {
            assert!(context.counters().device_bytes < 1 << 20);
            assert_eq!(output.to_vec().unwrap(), [value + 1]);
        }
    }
    assert_eq!(settled(), first);
}

#[test]
fn objects_drop_in_any_order_with_work_in_flight() {
    let program = program("rs_allocation from; int RS_KERNEL take(uint x) { return rsGetElementAt_int(from, x) * 2; }");
    for (seed, builder) in (0..).zip(builders().into_iter().chain(builders())) {
        let context = builder.build().unwrap();
        let script = Script::new(&context, &program).unwrap();
        let input = Allocation::from_slice(&context, 2, &[3, 4]).unwrap();
        let output = Allocation::<i32>::new(&context, 2).unwrap();
        script.set_object("from", Some((&input).into())).unwrap();
        script.launch("take", &Launch::new().output(&output)).unwrap();
        let mut owners: Vec<Box<dyn Send>> = vec![Box::new(context), Box::new(script), Box::new(input)];
        let mut random = fastrand::Rng::with_seed(seed);
        while !owners.is_empty() {
            owners.swap_remove(random.usize(..owners.len()));
        }
        assert_eq!(output.to_vec().unwrap(), [6, 8]);
    }
}

#[test]
fn threads_share_a_context_and_a_script() {
    let source = "int cells; int RS_KERNEL twice(int in) { rsAtomicInc(&cells); return 2 * in; }";
    for (context, script) in scripts(source) {
        std::thread::scope(|scope| {
            for thread in 1..=4 {
                let (context, script) = (&context, &script);
                scope.spawn(move || {
                    for round in 0..25 {
                        let data = Allocation::from_slice(context, 100, &[thread * 100 + round; 100]).unwrap();
                        script.launch("twice", &Launch::new().input(&data).output(&data)).unwrap();
                        assert_eq!(data.to_vec().unwrap(), [2 * (thread * 100 + round); 100]);
                    }
                });
            }
        });
        assert_eq!(script.get_as::<i32>("cells").unwrap(), 4 * 25 * 100);
    }
}
