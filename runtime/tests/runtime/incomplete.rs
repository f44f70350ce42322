//! What a failed launch was writing is never taken for a result, on either engine.

use crate::support::*;
use rsc_runtime::intrinsics::Histogram;
use rsc_runtime::*;

/// `look` and `scatter` fail while `table` is not set.
const SOURCE: &str = "rs_allocation table, target; int total;
    int RS_KERNEL look(uint x) { return x < 2 ? 1 : rsGetElementAt_int(table, 0); }
    void RS_KERNEL scatter(uint x) {
        rsAtomicInc(&total);
        rsSetElementAt_int(target, 1, x);
        rsSetElementAt_int(target, rsGetElementAt_int(table, 0), x);
    }
    int RS_KERNEL next(int in) { return in + 1; }
    int RS_KERNEL gather(uint x) { return rsGetElementAt_int(target, x); }
    void peek() { rsDebug(\"first\", rsGetElementAt_int(target, 0)); }
    #pragma rs reduce(sum) accumulator(add)
    static void add(int *sum, int in) { *sum += in; }";

fn own_scripts() -> [(Context, Script); 3] {
    let program = program(SOURCE);
    builders().map(|builder| builder.build().unwrap()).map(|it| (it.clone(), Script::new(&it, &program).unwrap()))
}

/// An allocation that `look` has failed to fill, and of whose fault the user has heard.
fn half_written(script: &Script) -> Allocation<i32> {
    let cells = Allocation::new(script.context(), 4).unwrap();
    let told = script.launch("look", &Launch::new().output(&cells)).and_then(|()| script.context().finish());
    assert!(matches!(told, Err(Error::Fault(_))));
    cells
}

#[track_caller]
fn assert_incomplete<T: std::fmt::Debug>(result: Result<T>) {
    assert!(matches!(assert_fails(result, &["null"]), Error::Incomplete(_)));
}

#[test]
fn every_use_fails_and_names_the_fault() -> Result<()> {
    for (context, script) in own_scripts() {
        let other = Allocation::from_slice(&context, 4, &[5; 4])?;
        let cells = half_written(&script);
        assert_fails(cells.to_vec(), &["int[4]", "`look`", "test.rscript:3:", "accept_incomplete"]);
        assert_incomplete(cells.to_vec());
        assert_incomplete(cells.as_ref().cell([0; 3]));
        assert_incomplete(script.launch("next", &Launch::new().input(&cells).output(&other)));
        assert_incomplete(script.launch("next", &Launch::new().input(&cells).output(&cells)));
        assert_incomplete(script.reduce("sum", &Launch::new().input(&cells)));
        assert_incomplete(other.copy_from([0; 3], &cells, CellRange::ALL));
        assert_eq!(other.to_vec()?, [5; 4]);
        script.set_object("target", Some((&cells).into()))?;
        assert_incomplete(script.launch("gather", &Launch::new().output(&other)));
        assert_incomplete(script.invoke("peek", &Value::default()));
    }
    Ok(())
}

#[test]
fn only_replacing_every_cell_or_accepting_them_mends_it() -> Result<()> {
    for (context, script) in own_scripts() {
        let (good, part) = (Allocation::from_slice(&context, 4, &[1, 2, 3, 4])?, CellRange::ALL.x(0..3));
        let mut builder = GroupBuilder::new(&context);
        let (input, first, second) =
            (builder.input(), builder.kernel(&script, "next")?, builder.kernel(&script, "next")?);
        builder.feed(input, first);
        builder.feed(first.output(), second);
        builder.output(second.output());
        let group = builder.build()?;

        let cells = half_written(&script);
        assert_incomplete(script.launch("next", &Launch::new().input(&good).output(&cells).range(part)));
        cells.write_range(part, &[0; 12]).and_then(|()| cells.copy_from([0; 3], &good, part))?;
        assert_incomplete(cells.to_vec());
        cells.accept_incomplete()?;
        assert_eq!(cells.to_vec()?[..3], [1, 2, 3]);

        let cells = [(); 4].map(|()| half_written(&script));
        cells[0].copy_from_slice(&[0, 1, 2, 3])?;
        cells[1].copy_from([0; 3], &good, CellRange::ALL)?;
        script.launch("next", &Launch::new().input(&good).output(&cells[2]))?;
        group.run(&[&good], &[&cells[3]])?;
        for (first, cells) in (0..).zip(cells) {
            assert_eq!(cells.to_vec()?, [first, first + 1, first + 2, first + 3]);
        }
    }
    Ok(())
}

#[test]
fn globals_and_allocations_behind_handles_count_too() -> Result<()> {
    for (context, script) in own_scripts() {
        let target = Allocation::<i32>::new(&context, 4)?;
        script.set_object("target", Some((&target).into()))?;
        let scatter = || script.launch("scatter", &Launch::new().size(4)).and_then(|()| context.finish());
        assert_fails(scatter(), &["`scatter`"]);
        assert_incomplete(target.to_vec());
        assert_incomplete(script.get("total"));
        script.set_as("total", &7)?;
        assert_eq!(script.get_as::<i32>("total")?, 7);

        target.accept_incomplete()?;
        assert_fails(scatter(), &["`scatter`"]);
        script.accept_incomplete()?;
        assert!(script.get_as::<i32>("total")? > 7);
    }
    Ok(())
}

#[test]
fn on_the_gpu_all_that_was_made_between_the_fault_and_its_report_is_incomplete() -> Result<()> {
    for (context, script) in &own_scripts()[1..] {
        let [before, cells, derived, copy] = [(); 4].map(|()| Allocation::<i32>::new(context, 4).unwrap());
        let (histogram, bins) = (Histogram::new(context)?, Allocation::<u32>::new(context, 256)?);
        let bytes = Allocation::from_slice(context, 3, &[9u8; 3])?;
        script.launch("next", &Launch::new().input(&before).output(&before))?;
        script.launch("look", &Launch::new().output(&cells))?;
        script.launch("next", &Launch::new().input(&cells).output(&derived))?;
        copy.copy_from([1, 0, 0], &cells, CellRange::ALL.x(0..3))?;
        histogram.run(&bytes, &bins)?;
        let sum = script.reduce("sum", &Launch::new().input(&cells))?;

        assert!(matches!(before.to_vec(), Err(Error::Fault(_))));
        assert_eq!(before.to_vec()?, [1; 4]);
        [cells, derived, copy].iter().for_each(|cells| assert_incomplete(cells.to_vec()));
        assert_incomplete(sum.wait());
        // An intrinsic mends its own state.
        histogram.run(&bytes, &bins)?;
        assert_eq!(bins.to_vec()?[9], 3);
    }
    Ok(())
}
