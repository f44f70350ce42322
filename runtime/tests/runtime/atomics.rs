//! Atomics whose results are unused, which both engines collect apart, against plain loops.

use crate::support::*;
use rsc_runtime::*;

/// Enough for several threads.
const CELLS: u32 = 60_000;

fn noise(context: &Context, below: u32) -> (Vec<i32>, Allocation<i32>) {
    let mut random = fastrand::Rng::with_seed(below.into());
    let values: Vec<_> = (0..CELLS).map(|_| random.u32(..below) as i32).collect();
    let allocation = Allocation::from_slice(context, CELLS, &values).unwrap();
    (values, allocation)
}

#[test]
fn every_kind_adds_to_what_was_there() -> Result<()> {
    let source = "
        int sums[8] = {5}, ands[8] = {-1, -1, -2}, ors[8], xors[8] = {9}, range[2] = {100, -100};
        uint unsignedRange[2] = {~0u, 7};
        void RS_KERNEL tally(int in) {
            const int bin = in & 7, value = in - 500;
            rsAtomicAdd(&sums[bin], value);
            rsAtomicDec(&sums[7 - bin]);
            rsAtomicAnd(&ands[bin], ~(1 << in % 13));
            rsAtomicOr(&ors[bin], 1 << in % 11);
            rsAtomicXor(&xors[bin], value);
            rsAtomicMin(&range[0], value);
            rsAtomicMax(&range[1], value);
            rsAtomicMin(&unsignedRange[0], (uint)value);
            rsAtomicMax(&unsignedRange[1], (uint)value);
        }";
    for (context, script) in scripts(source) {
        let (values, input) = noise(&context, 1000);
        script.launch("tally", &Launch::new().input(&input))?;
        let [mut sums, mut ands, mut ors, mut xors] = [[0i32; 8]; 4];
        (sums[0], xors[0]) = (5, 9);
        ands[..3].copy_from_slice(&[-1, -1, -2]);
        for cell in values {
            let bin = cell as usize & 7;
            sums[bin] += cell - 500;
            sums[7 - bin] -= 1;
            ands[bin] &= !(1 << (cell % 13));
            ors[bin] |= 1 << (cell % 11);
            xors[bin] ^= cell - 500;
        }
        for (name, expected) in [("sums", sums), ("ands", ands), ("ors", ors), ("xors", xors)] {
            assert_eq!(script.get_as::<[i32; 8]>(name)?, expected, "{name}");
        }
        assert_eq!(script.get_as::<[i32; 2]>("range")?, [-500, 499]);
        assert_eq!(script.get_as::<[u32; 2]>("unsignedRange")?, [0, u32::MAX]);
    }
    Ok(())
}

#[test]
fn tables_may_be_one_allocation_too_small_or_too_large_to_copy() -> Result<()> {
    let source = "int *low; rs_allocation high;
        void RS_KERNEL tally(int in) { rsAtomicInc(&low[in]); rsAtomicAdd((int *)rsGetElementAt(high, in / 2), 3); }";
    for (context, script) in scripts(source) {
        for (bins, below, is_shared) in
            [(256, 256, false), (256, 256, true), (300, 600, false), (400_000, 400_000, true)]
        {
            let (values, input) = noise(&context, below);
            let low = Allocation::<i32>::new(&context, bins)?;
            let high = if is_shared { low.clone() } else { Allocation::new(&context, bins)? };
            script.set_object("low", Some((&low).into()))?;
            script.set_object("high", Some((&high).into()))?;
            script.launch("tally", &Launch::new().input(&input))?;
            let mut expected = vec![vec![0; below as usize]; 2];
            for cell in values.into_iter().map(|cell| cell as usize) {
                expected[0][cell] += 1;
                expected[usize::from(!is_shared)][cell / 2] += 3;
            }
            assert!(low.to_vec()? == expected[0][..bins as usize], "{bins} bins");
            assert!(high.to_vec()? == expected[usize::from(!is_shared)][..bins as usize], "{bins} bins");
        }
    }
    Ok(())
}

#[test]
fn a_cell_sees_its_own_atomics_by_whatever_name_it_looks() -> Result<()> {
    let source = "int *table, *other; rs_allocation handle;
        int RS_KERNEL byPointer(uint x) { rsAtomicInc(&table[x]); return other[x]; }
        int RS_KERNEL byHandle(uint x) { rsAtomicInc(&table[x]); return rsGetElementAt_int(handle, x); }
        int RS_KERNEL byChoice(uint x) { rsAtomicInc(&table[x]); return (x & 1 ? other : table)[x]; }
        int RS_KERNEL byResult(uint x) { rsAtomicInc(&table[x]); return rsAtomicAdd(&other[x], 0); }
        int RS_KERNEL byOutput(uint x) { rsAtomicAdd(&table[x], 5); return 11; }
        void RS_KERNEL byOtherKind(uint x) {
            rsAtomicMax(&other[x], 3); rsAtomicInc(&table[x]); rsAtomicMin(&other[x], 99);
        }
        void RS_KERNEL byInterleaving(uint x) {
            rsAtomicInc(&table[x]); rsAtomicXor(&other[x], 1); rsAtomicInc(&table[x]);
        }";
    for (context, script) in scripts(source) {
        for kernel in script.program().kernels() {
            let table = Allocation::from_slice(&context, CELLS, &vec![10; CELLS as usize])?;
            for global in ["table", "other", "handle"] {
                script.set_object(global, Some((&table).into()))?;
            }
            let is_apart = kernel.output.is_some() && kernel.name != "byOutput";
            let output = if is_apart { Allocation::new(&context, CELLS)? } else { table.clone() };
            let launch = Launch::new().size(CELLS);
            script.launch(&kernel.name, &if kernel.output.is_some() { launch.output(&output) } else { launch })?;
            assert!(output.to_vec()?.iter().all(|&cell| cell == 11), "`{}` on {context:?}", kernel.name);
        }
    }
    Ok(())
}

#[test]
fn a_missing_table_or_a_stray_bin_is_still_a_fault() -> Result<()> {
    for builder in builders() {
        let context = builder.checked(true).build()?;
        let script = script(&context, "int *table; void RS_KERNEL tally(uint x) { rsAtomicInc(&table[x]); }");
        let tally = || script.launch("tally", &Launch::new().size(CELLS)).and_then(|()| context.finish());
        assert_fails(tally(), &["`tally`", "null"]);
        script.set_object("table", Some(Allocation::<i32>::new(&context, CELLS - 4)?.into()))?;
        assert_fails(tally(), &["`tally`", "out of range"]);
    }
    Ok(())
}
