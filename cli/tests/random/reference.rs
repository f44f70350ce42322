//! Runs cases as C, compiled by clang.

use crate::case::{Buffer, Case, Launch, Step, join};
use crate::engines::{Printed, capture};
use std::fs;
use std::path::Path;
use std::process::Command;

/// Signed integers wrap and pointers may pun, as the IR has it; floats are rounded after each step.
const OPTIONS: [&str; 7] =
    ["-std=gnu11", "-w", "-fwrapv", "-fsigned-char", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"];

/// Runs the cases in a folder that has their buffers' files.
pub fn run(folder: &Path, cases: &[&Case]) -> Result<Printed, String> {
    let sources = join(cases.iter().map(|case| case.text()), "\n");
    let steps = join(cases.iter().map(|case| steps(case)), "\n");
    let program = format!("{}\n{sources}\nint main(void) {{\n{steps}\n}}\n", include_str!("prelude.h"));
    fs::write(folder.join("reference.c"), program).unwrap();
    capture(Command::new("clang").args(OPTIONS).args(["reference.c", "-o", "reference", "-lm"]).current_dir(folder))?;
    Ok(capture(Command::new(folder.join("reference")).current_dir(folder))?.0)
}

fn steps(case: &Case) -> String {
    let loads = case.buffers.iter().map(|Buffer { name, element, size, .. }| {
        let size = join((0..3).map(|axis| size.get(axis).unwrap_or(&1)), ", ");
        format!("{name} = load(\"{name}.npy\", sizeof({}), {}, {size});", element.scalar, element.lanes)
    });
    let steps = case.steps.iter().map(|step| match step {
        Step::Set(global, value) => format!("{global} = {value};"),
        Step::SetArray(global, values) => {
            join(values.iter().enumerate().map(|(i, value)| format!("{global}[{i}] = {value};")), " ")
        }
        Step::Alias { global, buffer } => format!("{global} = {buffer};"),
        Step::Bind { global, buffer } => format!("{global} = (void *){buffer}.cells;"),
        Step::Launch(launch) => launch_loops(case, launch),
        Step::Print(name) => {
            let Buffer { element, size, .. } = case.buffer(name);
            let (scalar, lanes, cells) = (element.scalar, element.lanes, size.iter().product::<usize>());
            let format = match scalar {
                _ if scalar.is_float() => r#""%.9g", double"#,
                _ if scalar.is_unsigned() => r#""%lu", ulong"#,
                _ => r#""%ld", long"#,
            };
            format!("PRINT({format}, ({scalar} *){name}.cells, {cells}, {lanes}, {});", lanes.next_power_of_two())
        }
        Step::PrintArray(global, length) => format!(r#"PRINT("%ld", long, {global}, {length}, 1, 1);"#),
    });
    join(loads.chain(steps), "\n")
}

fn launch_loops(case: &Case, launch: &Launch) -> String {
    const AXES: [&str; 3] = ["x", "y", "z"];
    let loops = AXES.iter().enumerate().rev().map(|(axis, name)| {
        let range = launch.range.get(axis).cloned().unwrap_or(0..1);
        format!("for (uint {name} = {}; {name} < {}; {name}++)", range.start, range.end)
    });
    let cell = |name: &String| {
        let star = if launch.old_style { "" } else { "*" };
        format!("{star}({} *)rsGetElementAt({name}, x, y, z)", case.buffer(name).element)
    };
    let (passed, assigned) = if launch.old_style { (&launch.output, &None) } else { (&None, &launch.output) };
    let coordinates = AXES[..launch.coordinates].iter().map(|name| name.to_string());
    let arguments = join(launch.inputs.iter().chain(passed).map(cell).chain(coordinates), ", ");
    let assignment = assigned.as_ref().map(|output| cell(output) + " = ").unwrap_or_default();
    format!("{} {assignment}{}({arguments});", join(loops, " "), launch.kernel)
}
