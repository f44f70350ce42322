//! The methods that launch kernels and call invokables.

use std::collections::HashSet;

use rsc_ir::Module;
use rsc_ir::interface::{DataType, Invokable, Kernel};

use crate::code::{Code, emit};
use crate::types::{Types, java};
use crate::{names, packing};

/// A method's parameters take at most 255 words, `this` included, and a `long` takes two.
const MAX_PARAMETERS: usize = 127;

pub fn kernels(code: &mut Code, module: &Module, types: &mut Types) {
    for (slot, kernel) in module.kernels.iter().enumerate() {
        // The caller needs the classes of structs to make allocations, but may also describe a cell by hand.
        for cell in kernel.inputs.iter().map(|input| &input.ty).chain(&kernel.output) {
            types.admit(cell).ok();
        }
        let user_data = kernel.user_data.as_ref().filter(|&ty| *ty != DataType::Void);
        match user_data.map(|ty| types.admit(ty)) {
            Some(Err(why)) => types.omit(kernel.span, &kernel.name, &why),
            _ => launches(code, kernel, slot, user_data),
        }
    }
}

fn launches(code: &mut Code, kernel: &Kernel, slot: usize, user_data: Option<&DataType>) {
    let name = names::suffix(&kernel.name);
    let inputs: Vec<_> = kernel.inputs.iter().map(|input| format!("ain_{}", input.name)).collect();
    let inputs = match inputs.len() {
        1 => vec!["ain".into()],
        _ => names::variables(inputs.iter().map(String::as_str), |_| false),
    };
    let output = kernel.output.as_ref().map(|_| "aout");
    let allocations = inputs.iter().map(String::as_str).chain(output);
    let mut parameters: Vec<_> = allocations.map(|name| ("Allocation".to_owned(), name)).collect();
    parameters.extend(user_data.map(|ty| (java(ty), "usrData")));
    let declared: Vec<_> = parameters.iter().map(|(class, name)| format!("{class} {name}")).collect();
    let cells = kernel.inputs.iter().map(|input| &input.ty).chain(&kernel.output);
    let cells: Vec<_> = parameters.iter().zip(cells).map(|((_, name), ty)| describe_cells(name, ty)).collect();

    if !parameters.is_empty() {
        emit!(code);
        code.javadoc(&kernel.doc, &format!("Runs the kernel on every cell: {}.", cells.join(", ")));
        emit!(code, "public void forEach_{name}({}) {{", declared.join(", "));
        emit!(
            code,
            "forEach_{name}({}, null);",
            parameters.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
        );
        emit!(code, "}}");
    }
    emit!(code);
    code.javadoc(&kernel.doc, "Runs the kernel on the cells that {@code sc} selects.");
    emit!(
        code,
        "public void forEach_{name}({}) {{",
        [declared, vec!["Script.LaunchOptions sc".into()]].concat().join(", ")
    );
    if let Some(ty) = user_data {
        packing::pack_new(code, ty, "usrData");
    }
    let inputs = match inputs.as_slice() {
        [] => "(Allocation) null".into(),
        [only] => only.clone(),
        several => format!("new Allocation[] {{{}}}", several.join(", ")),
    };
    let (output, user_data) = (output.unwrap_or("null"), user_data.map_or("null", |_| "fp"));
    emit!(code, "forEach({slot}, {inputs}, {output}, {user_data}, sc);");
    emit!(code, "}}");
    emit!(code);
    emit!(code, "public Script.KernelID getKernelID_{name}() {{");
    emit!(code, "return createKernelID({slot}, 0, null, null);");
    emit!(code, "}}");
}

/// For Javadoc.
pub fn describe_cells(parameter: &str, ty: &DataType) -> String {
    format!(
        "{{@code {parameter}}} holds {}",
        if *ty == DataType::Void { "any".into() } else { format!("{{@code {ty}}}") }
    )
}

pub fn invokables(code: &mut Code, module: &Module, types: &mut Types) {
    // Overloads share a method's name where Java can tell them apart. Otherwise the later ones gain underscores.
    let unique_names = names::variables(module.invokables.iter().map(|invokable| invokable.name.as_str()), |_| false);
    let mut signatures = HashSet::new();
    for (slot, (invokable, unique_name)) in module.invokables.iter().zip(unique_names).enumerate() {
        let fields = &invokable.parameters.fields;
        if fields.len() > MAX_PARAMETERS {
            types.omit(invokable.span, &invokable.name, &format!("it has over {MAX_PARAMETERS} parameters"));
            continue;
        } else if let Err(why) = fields.iter().try_for_each(|field| types.admit(&field.ty)) {
            types.omit(invokable.span, &invokable.name, &why);
            continue;
        }
        let classes: Vec<_> = fields.iter().map(|field| java(&field.ty)).collect();
        let name = names::suffix(&invokable.name);
        let is_distinct = signatures.insert((name.clone(), classes));
        call(code, invokable, slot, if is_distinct { &name } else { &unique_name });
        let is_first = module.invokables[..slot].iter().all(|earlier| earlier.name != invokable.name);
        emit!(code);
        emit!(code, "public Script.InvokeID getInvokeID_{}() {{", if is_first { &name } else { &unique_name });
        emit!(code, "return createInvokeID({slot});");
        emit!(code, "}}");
    }
}

fn call(code: &mut Code, invokable: &Invokable, slot: usize, name: &str) {
    let fields = &invokable.parameters.fields;
    let parameters = names::variables(fields.iter().map(|field| field.name.as_str()), packing::uses_name);
    let declared = fields.iter().zip(&parameters).map(|(field, name)| format!("{} {name}", java(&field.ty)));
    emit!(code);
    code.javadoc(&invokable.doc, "");
    emit!(code, "public void invoke_{name}({}) {{", declared.collect::<Vec<_>>().join(", "));
    if fields.is_empty() {
        emit!(code, "invoke({slot});");
    } else {
        emit!(code, "FieldPacker fp = new FieldPacker({});", invokable.parameters.size);
        packing::pack_members(code, &invokable.parameters, fields.iter().zip(parameters));
        emit!(code, "invoke({slot}, fp);");
    }
    emit!(code, "}}");
}
