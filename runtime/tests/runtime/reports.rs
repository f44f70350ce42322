//! `rsDebug` lines, faults and timings.

use crate::support::*;
use rsc_runtime::*;
use std::sync::{Arc, Mutex};

type Lines = Arc<Mutex<Vec<String>>>;

fn listening(builder: ContextBuilder) -> (Context, Lines) {
    let lines = Lines::default();
    let log = lines.clone();
    (builder.on_debug(move |line| log.lock().unwrap().push(line.into())).build().unwrap(), lines)
}

#[test]
fn debug_lines_have_androids_format_and_their_order() {
    let program = program(
        r#"
        void RS_KERNEL show(uint x) {
            rsDebug("float", 1.5f);
            rsDebug("pair", (float2){-0.25f, 1.0f / x});
            rsDebug("int", -2);
            rsDebug("char2", (char2){-1, 16});
            rsDebug("ulong", 1UL << 40);
            rsDebug("half", (half)2);
            rs_matrix2x2 m = {{1, 2, 3, 4}};
            rsDebug("m", &m);
        }
        void run() {
            rs_script_call_t once = {.xEnd = 1};
            rsDebug("before", 1u);
            rsForEachWithOptions(show, &once);
            rsDebug("after", 0.5);
        }"#,
    );
    let expected = [
        "before 1  0x1",
        "float 1.500000, 0x3fc00000",
        "pair {-0.250000, inf}",
        "int -2  0xfffffffe",
        "char2 {-1, 16}  0xff 0x10",
        "ulong 1099511627776  0x10000000000",
        "half {2.000000} {0x4000}",
        "m {1.000000, 3.000000",
        "m  2.000000, 4.000000}",
        "after 0.500000, 0x3fe0000000000000",
    ];
    for (context, lines) in builders().map(listening) {
        Script::new(&context, &program).unwrap().invoke("run", &Value::default()).unwrap();
        assert_eq!(*lines.lock().unwrap(), expected);
    }
}

#[test]
fn no_line_is_lost_without_a_word() {
    let (context, lines) = listening(vulkan_builder().deny_fallback(true));
    let [first, second] = ["one", "two"]
        .map(|label| script(&context, &format!("void RS_KERNEL say(uint x) {{ rsDebug(\"{label}\", x); }}")));
    first.launch("say", &Launch::new().size(20_000)).unwrap();
    second.launch("say", &Launch::new().size(1)).unwrap();
    drop((first, second, context));
    let lines = lines.lock().unwrap();
    let [printed @ .., notice, last] = &lines[..] else { panic!("too few lines") };
    assert!(printed.iter().all(|line| line.starts_with("one ")));
    assert!(notice.contains(&format!(" {} more lines were dropped", 20_000 - printed.len())), "{notice}");
    assert_eq!(last, "two 0  0x0");
}

const STRAY: &str = "rs_allocation table;
    int RS_KERNEL look(uint x, uint y) {
        return rsGetElementAt_int(table, x == 2 && y == 1 ? 1000 : 0);
    }
    void RS_KERNEL spill(uint x) { rsSetElementAt_int(table, 9, x + 1000); }";

#[test]
fn a_checked_fault_names_kernel_line_and_cell_and_comes_once() {
    for builder in builders() {
        let context = builder.checked(true).build().unwrap();
        let script = script(&context, STRAY);
        let output = Allocation::<i32>::new(&context, (4, 3)).unwrap();
        let look = || script.launch("look", &Launch::new().output(&output)).and_then(|()| output.to_vec());
        assert_fails(look(), &["test.rscript:4:", "`look`", "null"]);
        script.set_object("table", Some(Allocation::<i32>::new(&context, 4).unwrap().into())).unwrap();
        let Error::Fault(fault) = assert_fails(look(), &["test.rscript:4:", "out of range"]) else {
            panic!("not a fault")
        };
        assert_eq!((&*fault.function, fault.cell), ("look", Some([2, 1, 0])));
        context.finish().unwrap();
    }
}

#[test]
fn a_fault_names_its_own_cell_though_earlier_ones_are_still_running() {
    let context = host_builder().checked(true).build().unwrap();
    let source = "rs_allocation table;
        uint RS_KERNEL look(uint x) {
            uint hash = x;
            for (uint i = x < 2000 ? 20000 : 0; i > 0; i--) hash = hash * 31 ^ i;
            return hash + rsGetElementAt_int(table, x == 3999);
        }";
    let (script, output) = (script(&context, source), Allocation::<u32>::new(&context, 4000).unwrap());
    script.set_object("table", Some(Allocation::<i32>::new(&context, 1).unwrap().into())).unwrap();
    let failed = script.launch("look", &Launch::new().output(&output));
    let Error::Fault(fault) = assert_fails(failed, &["out of range"]) else { panic!("not a fault") };
    assert_eq!(fault.cell, Some([3999, 0, 0]));
}

#[test]
fn an_unchecked_stray_access_is_harmless_but_a_null_one_is_a_fault() {
    for builder in builders() {
        let context = builder.build().unwrap();
        let script = script(&context, STRAY);
        let spill = || script.launch("spill", &Launch::new().size(50)).and_then(|()| context.finish());
        assert_fails(spill(), &["test.rscript:6:", "`spill`", "null"]);
        let table = Allocation::from_slice(&context, 4, &[5; 4]).unwrap();
        script.set_object("table", Some((&table).into())).unwrap();
        spill().unwrap();
        assert_eq!(table.to_vec().unwrap(), [5; 4]);
    }
}

#[test]
fn a_loop_that_the_driver_cuts_is_an_error_never_a_result() {
    let context = vulkan_builder().deny_fallback(true).build().unwrap();
    let source =
        "uint RS_KERNEL spin(uint rounds) { uint h = 1; for (uint i = 0; i < rounds; i++) h = h * 31 ^ i; return h; }";
    let script = script(&context, source);
    for rounds in [100_000u32, 10] {
        let cells = Allocation::from_slice(&context, 1, &[rounds]).unwrap();
        match script.launch("spin", &Launch::new().input(&cells).output(&cells)).and_then(|()| cells.to_vec()) {
            Ok(cells) => assert_eq!(cells, [(0..rounds).fold(1u32, |hash, i| hash.wrapping_mul(31) ^ i)]),
            Err(error) => {
                assert!(rounds > 65_535 && error.to_string().contains("`spin`"), "{error}");
                assert_fails(cells.to_vec(), &["incomplete", "`spin`"]);
            }
        }
    }
}

#[test]
fn timings_come_in_order_and_say_where_each_launch_ran() {
    let timings = Arc::new(Mutex::new(Vec::new()));
    let log = timings.clone();
    let context = vulkan_builder().on_timing(move |timing| log.lock().unwrap().push((timing.name, timing.engine)));
    let context = context.build().unwrap();
    let source = "
        static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        int RS_KERNEL plain(uint x) { return x; }
        int RS_KERNEL deep(int in) { return fib(in); }";
    let script = script(&context, source);
    let cells = Allocation::<i32>::new(&context, 8).unwrap();
    script.launch("plain", &Launch::new().output(&cells)).unwrap();
    script.launch("deep", &Launch::new().input(&cells).output(&cells)).unwrap();
    script.launch("plain", &Launch::new().output(&cells).range(CellRange::ALL.x(0..4))).unwrap();
    assert_eq!(cells.to_vec().unwrap(), [0, 1, 2, 3, 3, 5, 8, 13]);
    let expected = [("plain", Engine::Gpu), ("deep", Engine::Host), ("plain", Engine::Gpu)];
    assert_eq!(*timings.lock().unwrap(), expected.map(|(name, engine)| (name.to_owned(), engine)));
}

#[test]
fn the_debug_callback_cannot_deadlock_its_context() {
    let (outcome, own) = (Arc::new(Mutex::new(None)), Arc::new(Mutex::new(None::<Context>)));
    let (log, inner) = (outcome.clone(), own.clone());
    let on_debug = move |_: &str| *log.lock().unwrap() = inner.lock().unwrap().take().map(|context| context.finish());
    let context = host_builder().on_debug(on_debug).build().unwrap();
    *own.lock().unwrap() = Some(context.clone());
    script(&context, "void init() { rsDebug(\"hello\", 1); }");
    assert_fails(outcome.lock().unwrap().take().unwrap(), &["on_debug"]);
}
