//! A method for each kernel, reduction and invokable.

use rsc_ir::Module;
use rsc_ir::interface::{DataType, Input, Invokable, Kernel, Reduction};

use super::code::{RustWriter, emit};
use super::names::{Case, Names};
use super::types::Types;

pub fn functions(code: &mut RustWriter, module: &Module, types: &Types, names: &mut Names) {
    let kernels = module.kernels.iter().map(|kernel| &*kernel.name);
    let reductions = module.reductions.iter().map(|reduction| &*reduction.name);
    let invokables = module.invokables.iter().map(|invokable| &*invokable.name);
    let mut methods = names.take_all(kernels.chain(reductions).chain(invokables)).into_iter();
    for (kernel, method) in module.kernels.iter().zip(&mut methods) {
        Launcher::for_kernel(types, kernel).write(code, &method, names);
    }
    for (reduction, method) in module.reductions.iter().zip(&mut methods) {
        Launcher::for_reduction(types, reduction).write(code, &method, names);
    }
    for (invokable, method) in module.invokables.iter().zip(&mut methods) {
        invoker(code, types, invokable, &method);
    }
}

/// What the methods of a kernel and of a reduction have in common.
struct Launcher<'a> {
    doc: &'a str,
    /// What the method does, short of saying to which cells.
    summary: String,
    /// The name and the type of each.
    parameters: Vec<(String, String)>,
    /// The calls that build the `Launch`.
    steps: String,
    result: String,
    /// The expression that issues `launch`.
    call: String,
}

impl<'a> Launcher<'a> {
    fn with_inputs(types: &Types, inputs: &[Input], doc: &'a str) -> Self {
        let wanted = inputs.iter().map(|input| match &*input.name {
            "" | "in" | "v_in" => "input",
            name => name,
        });
        let names = Names::new(Case::Snake, &["output", "user_data", "size", "range", "launch"]).take_all(wanted);
        let steps = names.iter().map(|name| format!(".input({name})")).collect();
        let allocations = inputs.iter().map(|input| format!("&{}", types.allocation(&input.ty)));
        let parameters = names.into_iter().zip(allocations).collect();
        Self { doc, summary: String::new(), parameters, steps, result: "()".into(), call: String::new() }
    }

    fn add(&mut self, name: &str, ty: String, argument: &str) {
        self.parameters.push((name.into(), ty));
        self.steps += &format!(".{name}({argument})");
    }

    fn for_kernel(types: &Types, kernel: &'a Kernel) -> Self {
        let mut launcher = Self::with_inputs(types, &kernel.inputs, &kernel.doc);
        match &kernel.output {
            Some(cell) => launcher.add("output", format!("&{}", types.allocation(cell)), "output"),
            None if kernel.inputs.is_empty() => launcher.add("size", "impl Into<rs::Shape>".into(), "size.into()"),
            None => {}
        }
        match &kernel.user_data {
            Some(ty) if ty.size() == 0 || ty.holds_pointers() => launcher.add("user_data", "&[u8]".into(), "user_data"),
            Some(ty) => {
                launcher.add("user_data", format!("&{}", types.stored(ty)), "rs::bytemuck::bytes_of(user_data)")
            }
            None => {}
        }
        let summary = format!("Launches the kernel `{}`", kernel.name);
        Self { summary, call: format!("self.script.launch({:?}, &launch)", kernel.name), ..launcher }
    }

    fn for_reduction(types: &Types, reduction: &'a Reduction) -> Self {
        let call = format!("self.script.reduce({:?}, &launch)", reduction.name);
        let (result, call) = match &reduction.result {
            ty if ty.holds_pointers() => ("Vec<u8>".into(), call),
            ty => (types.stored(ty), format!("{call}.map(rs::Pending::typed)")),
        };
        let (summary, result) =
            (format!("Starts the reduction `{}`", reduction.name), format!("rs::Pending<{result}>"));
        Self { summary, result, call, ..Self::with_inputs(types, &reduction.inputs, &reduction.doc) }
    }

    fn write(&self, code: &mut RustWriter, method: &str, names: &mut Names) {
        let Self { doc, summary, steps, result, .. } = self;
        let in_range = names.take(&format!("{method}_range"));
        let parameters: String = self.parameters.iter().map(|(name, ty)| format!(", {name}: {ty}")).collect();
        let arguments: String = self.parameters.iter().map(|(name, _)| format!("{name}, ")).collect();
        emit!(code);
        code.doc(doc, &format!("{summary} over all cells."));
        emit!(code, "pub fn {method}(&self{parameters}) -> rs::Result<{result}> {{");
        emit!(code, "self.{in_range}({arguments}rs::CellRange::ALL)");
        emit!(code, "}}");
        emit!(code);
        code.doc("", &format!("As [`Self::{method}`], over the cells in `range`."));
        emit!(code, "pub fn {in_range}(&self{parameters}, range: rs::CellRange) -> rs::Result<{result}> {{");
        emit!(code, "let launch = rs::Launch::new(){steps}.range(range);");
        code.line(&self.call);
        emit!(code, "}}");
    }
}

fn invoker(code: &mut RustWriter, types: &Types, Invokable { name, parameters, doc, .. }: &Invokable, method: &str) {
    let fields: Vec<_> = parameters.fields.iter().filter(|field| field.ty != DataType::Void).collect();
    let names = Names::new(Case::Snake, &[]).take_all(fields.iter().map(|field| &*field.name));
    // The body calls its arguments `value`, so a parameter of that name needs another.
    let mut spare = Names::new(Case::Snake, &names.iter().map(String::as_str).collect::<Vec<_>>());
    let names: Vec<_> =
        names.into_iter().map(|name| if name == "value" { spare.take("new_value") } else { name }).collect();
    let declared = names.iter().zip(&fields).map(|(name, field)| format!(", {name}: {}", types.passed(&field.ty)));
    emit!(code);
    code.doc(doc, &format!("Calls the function `{name}`."));
    emit!(code, "pub fn {method}(&self{}) -> rs::Result<()> {{", declared.collect::<String>());
    if fields.is_empty() {
        emit!(code, "self.script.invoke({name:?}, &rs::Value::zeroed({}))", parameters.size);
    } else {
        emit!(code, "let value = &mut rs::Value::zeroed({});", parameters.size);
        for (name, field) in names.iter().zip(fields) {
            types.write_passed(code, &field.ty, name, &field.offset.to_string());
        }
        emit!(code, "self.script.invoke({name:?}, value)");
    }
    emit!(code, "}}");
}
