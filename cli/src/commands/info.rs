//! `rsc info`: what a script, a package, an intrinsic or a SPIR-V module exports.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use rsc_ir::interface::{DataType, Input};
use rsc_ir::{Global, Precision, Routine};
use rsc_runtime::intrinsics::Intrinsic;
use rsc_runtime::{Context, DeviceChoice};
use rsc_spirv::Program;

use crate::options::{CodeOptions, SourceOptions};
use crate::{console, script, value};

/// The characters of an initial value that are shown.
const MAX_VALUE: usize = 60;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rsc info blur.rs\n  rsc info intrinsic:blend")]
pub struct Args {
    /// A script, a package, a .spv file or intrinsic:NAME
    file: PathBuf,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    code: CodeOptions,
}

pub fn run(args: &Args) -> Result<()> {
    let mut page = Page::default();
    match args.file.to_str().and_then(|text| text.strip_prefix("intrinsic:")) {
        Some(name) => page.intrinsic(name)?,
        None if args.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv")) => {
            let bytes = fs::read(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
            page.spirv(&rsc_driver::Module::from_bytes(&bytes).with_context(|| args.file.display().to_string())?);
        }
        None => {
            let (module, options) = script::to_run(&args.file, &args.source, &args.code, false)?;
            page.script(&Program::new(module, options));
        }
    }
    console::print(page.0.trim())
}

#[derive(Default)]
struct Page(String);

impl Page {
    /// A heading, and each item with the first line of its comment.
    fn section<'a>(&mut self, heading: &str, items: impl IntoIterator<Item = (String, &'a str)>) {
        for (index, (item, doc)) in items.into_iter().enumerate() {
            if index == 0 {
                let _ = writeln!(self.0, "\n{heading}:");
            }
            let comment = doc.lines().next().map(|line| format!("  // {line}")).unwrap_or_default();
            let _ = writeln!(self.0, "  {item}{comment}");
        }
    }

    fn script(&mut self, program: &Program) {
        let module = program.module();
        let precision = if module.precision == Precision::Relaxed { "relaxed" } else { "full" };
        let _ = writeln!(self.0, "{}: {precision} precision", module.name);
        self.0.extend(module.doc.lines().take(1).flat_map(|line| [line, "\n"]));
        let place = |routine| match program.plan(routine) {
            Ok(_) => "on the GPU".to_owned(),
            Err(fallback) => format!("on the host, because {}", fallback.reason),
        };
        let kernels = (0..).zip(&module.kernels).map(|(index, kernel)| {
            let user_data = kernel.user_data.clone().map(|ty| Input { name: "(user data)".into(), ty });
            let inputs = parameters(kernel.inputs.iter().chain(&user_data).map(|input| (&input.ty, &input.name)));
            let (output, place) = (kernel.output.as_ref().unwrap_or(&DataType::Void), place(Routine::Kernel(index)));
            (format!("{output} {}({inputs})  {place}", kernel.name), &*kernel.doc)
        });
        self.section("Kernels", kernels);
        let reductions = (0..).zip(&module.reductions).map(|(index, it)| {
            let inputs = parameters(it.inputs.iter().map(|input| (&input.ty, &input.name)));
            (format!("{} {}({inputs})  {}", it.result, it.name, place(Routine::Reduction(index))), &*it.doc)
        });
        self.section("Reductions", reductions);
        let invokables = module.invokables.iter().map(|it| {
            let fields = it.parameters.fields.iter().map(|field| (&field.ty, &field.name));
            (format!("void {}({})", it.name, parameters(fields)), &*it.doc)
        });
        self.section("Invokables", invokables);
        let globals = module.globals.iter().filter(|global| global.exported);
        let heading = if module.init.is_some() { "Globals, before init()" } else { "Globals" };
        self.section(heading, globals.map(|global| (declaration(global, &global.initial), &*global.doc)));
        let mut types = crate::data::Types::default();
        types.add(module);
        let structs = types.structs().map(|layout| {
            let fields = layout.fields.iter().map(|field| (&field.ty, &field.name));
            (format!("{} {{ {} }}  {} bytes", layout.name, parameters(fields), layout.size), &*layout.doc)
        });
        self.section("Structs", structs);
    }

    fn intrinsic(&mut self, name: &str) -> Result<()> {
        let intrinsic = Intrinsic::new(&Context::builder().device(DeviceChoice::Host).build()?, name)?;
        let (script, module) = (intrinsic.script(), intrinsic.script().program().module());
        let _ = writeln!(self.0, "intrinsic:{}: on the GPU", intrinsic.name());
        self.0.extend(module.doc.lines().take(1).flat_map(|line| [line, "\n"]));
        self.section("Operations, for --kernel", intrinsic.operations().iter().map(|name| (name.to_string(), "")));
        // `source` is how the input reaches the kernels.
        let globals = script.program().globals().filter(|global| global.name != "source");
        let parameter = |slot: usize| {
            Ok((declaration(&module.globals[slot], script.get(slot)?.bytes()), &*module.globals[slot].doc))
        };
        self.section(
            "Parameters, for --set",
            globals.map(|global| parameter(global.slot)).collect::<Result<Vec<_>>>()?,
        );
        Ok(())
    }

    fn spirv(&mut self, module: &rsc_driver::Module) {
        if module.entry_points().is_empty() {
            self.0 += "no entry points";
        }
        for entry in module.entry_points() {
            let [x, y, z] = entry.workgroup_size;
            let mut facts =
                vec![format!("workgroup of {x}x{y}x{z}, {} bytes of push constants", entry.push_constant_size)];
            facts.extend(entry.bindings.iter().map(|it| {
                let (kind, access) =
                    (format!("{:?}", it.kind).to_lowercase(), if it.writable { "" } else { ", read only" });
                let name = it.name.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default();
                format!("set {}, binding {}: {kind} buffer{name}{access}", it.set, it.binding)
            }));
            facts.extend(entry.constants.iter().map(|it| {
                let name = it.name.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default();
                let kind = format!("{:?}", it.kind).to_lowercase();
                format!("constant {}{name}: {kind}, {} bits, {:#x} by default", it.id, it.bits, it.default)
            }));
            facts.push(format!("capabilities: {}", entry.capabilities.join(", ")));
            self.section(&format!("Entry point {}", entry.name), facts.into_iter().map(|fact| (fact, "")));
        }
    }
}

fn parameters<'a>(all: impl Iterator<Item = (&'a DataType, &'a String)>) -> String {
    all.map(|(ty, name)| format!("{ty} {name}")).collect::<Vec<_>>().join(", ")
}

/// A global whose first bytes are given, and whose others are zeros.
fn declaration(global: &Global, first_bytes: &[u8]) -> String {
    let Global { name, ty, constant, .. } = global;
    // The start of a long array is enough to fill the line.
    let shown = match ty {
        DataType::Array(item, length) => DataType::Array(item.clone(), (*length).min(MAX_VALUE as u32)),
        _ => ty.clone(),
    };
    let mut bytes = first_bytes.to_vec();
    bytes.resize(shown.size() as usize, 0);
    let value = value::json(&shown, &bytes).to_string();
    let more = if value.chars().count() > MAX_VALUE { "..." } else { "" };
    format!("{}{ty} {name} = {value:.MAX_VALUE$}{more}", if *constant { "const " } else { "" })
}
