//! What other threads may do while one compiles.

use crate::support::*;
use rsc_runtime::{Allocation, Context, GroupBuilder, Launch, Result, Value};
use std::sync::{Arc, Mutex};
use std::thread::{ThreadId, current, spawn};

const SOURCE: &str = "
    rs_allocation cells;
    int gain = 3;
    int RS_KERNEL scale(int in) { return in * gain; }
    int RS_KERNEL look_up(uint x) { return rsIsObject(cells) ? rsGetElementAt_int(cells, x) : -1; }
    void run() {
        rs_allocation own = rsCreateAllocation_int(2), given = cells;
        rsClearObject(&cells);
        rsSendToClient(7);
        rsForEach(scale, given, own);
        rsAllocationCopy1DRange(given, 0, 0, 2, own, 0, 0);
    }
    void litter() { for (int i = 0; i < 64; i++) rsCreateAllocation_int(1 << 12); }";

/// Runs `meanwhile` on another thread, to its end, each time that `call` compiles. A stall is a deadlock.
fn while_compiling(call: impl FnOnce() -> Result<()>, meanwhile: impl Fn() -> Result<()> + Send + Sync + 'static) {
    let (meanwhile, compiled) = (Arc::new(meanwhile), Arc::new(Mutex::new(0)));
    let count = compiled.clone();
    let on_line = move |line: &str| {
        if line.starts_with("compiled Kernel") || line.starts_with("lowered Kernel") {
            let meanwhile = meanwhile.clone();
            spawn(move || meanwhile()).join().unwrap().unwrap();
            *count.lock().unwrap() += 1;
        }
    };
    listening(on_line, call).unwrap();
    assert!(*compiled.lock().unwrap() > 0);
}

/// Every kind of call, on objects of its own.
fn unrelated_work(context: &Context) -> impl Fn() -> Result<()> + use<> {
    let context = context.clone();
    move || {
        let (script, cells) = (script(&context, SOURCE), Allocation::from_slice(&context, 2, &[4, 5])?);
        script.set_as("gain", &10)?;
        script.launch("scale", &Launch::new().input(&cells).output(&cells))?;
        script.invoke("litter", &Value::default())?;
        assert_eq!(cells.to_vec()?, [40, 50]);
        Ok(())
    }
}

#[test]
fn a_first_launch_stalls_no_call_at_all() -> Result<()> {
    for builder in builders() {
        let context = builder.build()?;
        let (script, cells) = (script(&context, SOURCE), Allocation::from_slice(&context, 2, &[1, 2])?);
        let same = script.clone();
        let launch = || script.launch("scale", &Launch::new().input(&cells).output(&cells));
        while_compiling(launch, move || same.set_as("gain", &5));
        assert_eq!(cells.to_vec()?, [5, 10]);
    }
    Ok(())
}

#[test]
fn an_invokable_that_compiles_stalls_only_calls_that_could_tell() -> Result<()> {
    for builder in builders() {
        let receivers: Arc<Mutex<Vec<ThreadId>>> = Arc::default();
        let received = receivers.clone();
        let context = builder.on_message(move |_| received.lock().unwrap().push(current().id())).build()?;
        let (script, cells) = (script(&context, SOURCE), Allocation::from_slice(&context, 2, &[1, 2])?);
        script.set_object("cells", Some((&cells).into()))?;
        let (unrelated, readers) = (unrelated_work(&context), Arc::new(Mutex::new(Vec::new())));
        let started = readers.clone();
        while_compiling(
            || script.invoke("run", &Value::default()),
            move || {
                let cells = cells.clone();
                started.lock().unwrap().push(spawn(move || cells.to_vec()));
                unrelated()
            },
        );
        for reader in readers.lock().unwrap().drain(..) {
            assert_eq!(reader.join().unwrap()?, [3, 6]);
        }
        assert_eq!(*receivers.lock().unwrap(), [current().id()]);
    }
    Ok(())
}

#[test]
fn a_new_variant_in_a_group_stalls_no_unrelated_call() -> Result<()> {
    let context = vulkan_builder().deny_fallback(true).build()?;
    let (script, cells) = (script(&context, SOURCE), Allocation::from_slice(&context, 2, &[1, 2])?);
    let mut builder = GroupBuilder::new(&context);
    let step = builder.kernel(&script, "look_up")?;
    builder.output(step.output());
    let (group, output) = (builder.build()?, Allocation::<i32>::new(&context, 2)?);
    script.set_object("cells", Some((&cells).into()))?;
    group.run(&[], &[&output])?;
    assert_eq!(output.to_vec()?, [1, 2]);
    script.set_object("cells", None)?;
    while_compiling(|| group.run(&[], &[&output]), unrelated_work(&context));
    assert_eq!(output.to_vec()?, [-1, -1]);
    Ok(())
}
