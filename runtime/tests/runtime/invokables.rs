//! Invokables, the launches that they issue, and the one order of events.

use crate::support::*;
use rsc_runtime::*;
use std::sync::{Arc, Mutex};

fn with_allocations(allocations: &[&RawAllocation]) -> Value {
    let mut value = Value::zeroed(32 * allocations.len());
    (0..).zip(allocations).for_each(|(index, &allocation)| value.put_object(32 * index, Some(allocation.into())));
    value
}

#[test]
fn instances_have_their_own_globals_and_init_runs_first() {
    let source = "
        int total; static int calls;
        void init() { total = 100; }
        void add(char small, long large) { total += small * large + calls++; }";
    for (context, first) in scripts(source) {
        let second = Script::new(&context, first.program()).unwrap();
        let mut arguments = Value::of(&-2i8);
        arguments.put(8, &5i64);
        first.invoke("add", &arguments).unwrap();
        first.invoke("add", &arguments).unwrap();
        assert_eq!([&first, &second].map(|script| script.get_as::<i32>("total").unwrap()), [81, 100]);
        assert_fails(first.invoke("add", &Value::of(&1)), &["char small, long large", "16 bytes", "4"]);
    }
}

#[test]
fn kernels_and_invokables_see_each_others_globals() {
    let source = "
        int count; int step; int seen[3];
        void RS_KERNEL tally(uint x) { rsAtomicAdd(&count, step); }
        void run() {
            rs_script_call_t ten = {.xEnd = 10};
            for (int round = 0; round < 3; round++) {
                step = round + 1;
                rsForEachWithOptions(tally, &ten);
                seen[round] = count;
                count *= 2;
            }
        }";
    for (_, script) in scripts(source) {
        script.set_as("count", &1).unwrap();
        script.invoke("run", &Value::default()).unwrap();
        assert_eq!(script.get_as::<[i32; 3]>("seen").unwrap(), [11, 42, 114]);
        script.launch("tally", &Launch::new().size((2, 2))).unwrap();
        assert_eq!(script.get_as::<i32>("count").unwrap(), 240);
        script.launch("tally", &Launch::new().size(1)).unwrap();
        script.set_as("count", &7).unwrap();
        script.launch("tally", &Launch::new().size(1)).unwrap();
        assert_eq!(script.get_as::<i32>("count").unwrap(), 10);
    }
}

const PIPELINE: &str = "
    static uint salt; uint touched;
    uint RS_KERNEL stir(uint in) { rsAtomicInc(&touched); return in * 3 + salt; }
    void run(rs_allocation a, rs_allocation b) {
        for (salt = 0; salt < 150; salt++) { rsForEach(stir, a, b); rsForEach(stir, b, a); }
    }";

/// Runs [`PIPELINE`], and gives the traffic before the result is read, and after.
fn run_pipeline(context: &Context) -> [[u64; 3]; 2] {
    let traffic = traffic_meter(context);
    let script = script(context, PIPELINE);
    let a = Allocation::from_slice(context, 64, &[1u32; 64]).unwrap();
    let b = Allocation::<u32>::new(context, 64).unwrap();
    script.invoke("run", &with_allocations(&[&a, &b])).unwrap();
    let issued = traffic();
    let expected = (0..300).fold(1u32, |value, launch| value.wrapping_mul(3).wrapping_add(launch / 2));
    assert_eq!(a.to_vec().unwrap(), [expected; 64]);
    assert_eq!(script.get_as::<u32>("touched").unwrap(), 300 * 64);
    assert_eq!((context.counters().gpu_launches, context.counters().host_launches), (300, 0));
    [issued, traffic()]
}

#[test]
fn three_hundred_launches_make_no_transfer_and_no_wait() {
    let [issued, read] = run_pipeline(&staged_builder().build().unwrap());
    // The input and the counter go up once before the first launch, and come down once after the last.
    assert_eq!(issued, [256 + 4, 0, 0]);
    assert_eq!(read[..2], [256 + 4; 2]);
}

#[test]
fn nothing_moves_on_unified_memory() {
    let context = vulkan_builder().staged(false).build().unwrap();
    let [_, read] = run_pipeline(&context);
    let unified = context.device().vulkan.as_ref().unwrap().unified_memory;
    // The copies from and to the test's own memory count too.
    assert_eq!(read[..2], [if unified { 256 } else { 256 + 4 }; 2]);
}

#[test]
fn data_that_only_the_host_uses_never_moves() {
    let context = staged_builder().build().unwrap();
    let script =
        script(&context, "void bump(rs_allocation a) { rsSetElementAt_int(a, rsGetElementAt_int(a, 0) + 1, 1); }");
    let cells = Allocation::from_slice(&context, 2, &[5, 0]).unwrap();
    script.invoke("bump", &with_allocations(&[&cells])).unwrap();
    assert_eq!(cells.to_vec().unwrap(), [5, 6]);
    assert_eq!(context.counters().bytes_uploaded + context.counters().bytes_downloaded, 0);
}

#[test]
fn a_script_launches_the_root_of_another() {
    let target = program(
        "int bias; void root(const void *in, int *out, const int *scale, uint x) { *out = x * *scale + bias; }",
    );
    let source = "
        rs_script other;
        void run(rs_allocation out) {
            rs_allocation unset;
            int scale = 10;
            rs_script_call_t tail = {.xStart = 1, .xEnd = 9};
            rsForEach(other, unset, out, &scale, sizeof scale, &tail);
        }";
    for (context, script) in scripts(source) {
        let output = Allocation::<i32>::new(&context, 3).unwrap();
        assert_fails(script.invoke("run", &with_allocations(&[&output])), &["test.rscript:8", "not set"]);
        let other = Script::new(&context, &target).unwrap();
        other.set_as("bias", &3).unwrap();
        script.set_object("other", Some(other.into())).unwrap();
        script.invoke("run", &with_allocations(&[&output])).unwrap();
        assert_eq!(output.to_vec().unwrap(), [0, 13, 23]);
    }
}

#[test]
fn a_script_makes_allocations_and_copies_ranges() {
    let source = "
        rs_allocation made; int refused;
        short RS_KERNEL fill(uint x, uint y) { return x + 10 * y; }
        void run() {
            rs_allocation grid = rsCreateAllocation_short(5, 4);
            rsForEach(fill, grid);
            made = rsCreateAllocation(rsCreateType(rsAllocationGetElement(grid), 3, 2));
            rsAllocationCopy2DRange(made, 1, 0, 0, 0, 2, 2, grid, 3, 1, 0, 0);
            refused = !rsIsObject(rsCreateType(rsCreateElement(RS_TYPE_FLOAT_32), 0, 4));
        }
        void overrun() { rsAllocationCopy1DRange(made, 2, 0, 2, made, 0, 0); }";
    for (_, script) in scripts(source) {
        script.invoke("run", &Value::default()).unwrap();
        let made = Allocation::<i16>::try_from(script.get_object("made").unwrap().unwrap()).unwrap();
        assert_eq!(made.to_vec().unwrap(), [0, 13, 14, 0, 23, 24]);
        assert_eq!(script.get_as::<i32>("refused").unwrap(), 1);
        assert_fails(script.invoke("overrun", &Value::default()), &["test.rscript:12", "2..4", "3x2"]);
    }
}

#[test]
fn a_script_reads_elements_and_samplers() {
    let source = "
        typedef struct { char tag; float3 path[2]; } Track;
        Track sample; rs_element element; rs_sampler sampler; int facts[7]; char name[4];
        void look() {
            rs_element path = rsElementGetSubElement(element, 1);
            int found[] = {rsElementGetSubElementCount(element), rsElementGetSubElementOffsetBytes(element, 1),
                rsElementGetSubElementArraySize(element, 1), rsElementGetVectorSize(path),
                rsElementGetSubElementNameLength(element, 1), rsElementGetSubElementName(element, 1, name, 4),
                rsSamplerGetWrapS(sampler) == RS_SAMPLER_MIRRORED_REPEAT};
            for (int i = 0; i < 7; i++) facts[i] = found[i];
        }";
    let script = script(&host(), source);
    let track = script.program().globals().find(|global| global.name == "sample").unwrap().ty.clone();
    script.set_object("element", Some(Element::new(track).into())).unwrap();
    script.set_object("sampler", Some(Sampler::new(Filter::Linear, Wrap::Mirror).into())).unwrap();
    script.invoke("look", &Value::default()).unwrap();
    assert_eq!(script.get_as::<[i32; 7]>("facts").unwrap(), [2, 16, 2, 3, 5, 3, 1]);
    assert_eq!(script.get("name").unwrap().bytes(), b"pat\0");
}

#[test]
fn messages_arrive_in_order_and_their_callback_may_use_the_context() {
    let source = "
        int last;
        void talk() { for (last = 0; last < 3; last++) rsSendToClientBlocking(last, &last, 4); rsSendToClient(9); }";
    let (heard, own) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(None::<Script>)));
    let (log, listener) = (heard.clone(), own.clone());
    let on_message = move |message: Message| {
        let last: i32 = listener.lock().unwrap().as_ref().unwrap().get_as("last").unwrap();
        log.lock().unwrap().push((message.id, message.data, last));
    };
    let script = script(&host_builder().on_message(on_message).build().unwrap(), source);
    *own.lock().unwrap() = Some(script.clone());
    script.invoke("talk", &Value::default()).unwrap();
    own.lock().unwrap().take();
    let expected = [(0, vec![0; 4], 3), (1, vec![1, 0, 0, 0], 3), (2, vec![2, 0, 0, 0], 3), (9, vec![], 3)];
    assert_eq!(*heard.lock().unwrap(), expected);
}
