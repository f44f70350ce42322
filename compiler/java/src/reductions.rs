//! The methods that run reductions, and the classes of their results.

use std::collections::BTreeMap;

use rsc_ir::Module;
use rsc_ir::interface::{DataType, Input, Number, Reduction};

use crate::code::{Code, emit};
use crate::functions::describe_cells;
use crate::types::{Types, dimensions, element, java, same_size_primitive};
use crate::{names, unpacking};

pub fn all(code: &mut Code, module: &Module, types: &mut Types) {
    let mut results = BTreeMap::new();
    for (slot, reduction) in module.reductions.iter().enumerate() {
        for input in &reduction.inputs {
            types.admit(&input.ty).ok();
        }
        if reduction.result.holds_pointers() {
            types.omit(reduction.span, &reduction.name, "its result holds a pointer or an object");
        } else if let Err(why) = types.admit(&reduction.result) {
            types.omit(reduction.span, &reduction.name, &why);
        } else {
            let result = result_class_name(&reduction.result);
            over_allocations(code, reduction, slot, &result);
            over_arrays(code, reduction, &result);
            results.insert(result, &reduction.result);
        }
    }
    results.iter().for_each(|(name, ty)| result_class(code, name, ty));
}

fn result_class_name(ty: &DataType) -> String {
    let (innermost, lengths) = dimensions(ty);
    let name = names::suffix(&innermost.to_string());
    match innermost {
        _ if !lengths.is_empty() => {
            format!("resultArray{}_{name}", lengths.iter().map(u32::to_string).collect::<Vec<_>>().join("x"))
        }
        DataType::Struct(_) => format!("resultStruct_{name}"),
        _ => format!("result_{name}"),
    }
}

fn over_allocations(code: &mut Code, reduction: &Reduction, slot: usize, result: &str) {
    let name = names::suffix(&reduction.name);
    let inputs: Vec<_> = (1..=reduction.inputs.len()).map(|number| format!("ain{number}")).collect();
    let cells: Vec<_> =
        inputs.iter().zip(&reduction.inputs).map(|(name, input)| describe_cells(name, &input.ty)).collect();
    let (passed, declared) = (inputs.join(", "), format!("Allocation {}", inputs.join(", Allocation ")));
    emit!(code);
    code.javadoc(&reduction.doc, &format!("Reduces every cell: {}.", cells.join(", ")));
    emit!(code, "public {result} reduce_{name}({declared}) {{");
    emit!(code, "return reduce_{name}({passed}, null);");
    emit!(code, "}}");
    emit!(code);
    code.javadoc(&reduction.doc, "Reduces the cells that {@code sc} selects.");
    emit!(code, "public {result} reduce_{name}({declared}, Script.LaunchOptions sc) {{");
    let size = reduction.result.size();
    emit!(code, "Allocation aout = Allocation.createSized(mContext, Element.U8(mContext), {size});");
    emit!(code, "reduce({slot}, new Allocation[] {{{passed}}}, aout, sc);");
    emit!(code, "return new {result}(aout);");
    emit!(code, "}}");
}

/// Only where every input is made of numbers.
fn over_arrays(code: &mut Code, reduction: &Reduction, result: &str) {
    let array = |(number, input): (usize, &Input)| match input.ty {
        DataType::Number(lane, lanes) => Some((format!("in{number}"), same_size_primitive(lane), lanes)),
        DataType::Bool => Some((format!("in{number}"), "byte", 1)),
        _ => None,
    };
    let Some(arrays) = (1..).zip(&reduction.inputs).map(array).collect::<Option<Vec<_>>>() else { return };
    let declared: Vec<_> = arrays.iter().map(|(array, lane, _)| format!("{lane}[] {array}")).collect();
    let passed: Vec<_> = arrays.iter().map(|(array, ..)| format!("a{array}")).collect();
    let name = names::suffix(&reduction.name);
    emit!(code);
    code.javadoc(&reduction.doc, "Reduces arrays, in which the lanes of vectors follow one another.");
    emit!(code, "public {result} reduce_{name}({}) {{", declared.join(", "));
    let mut first_count = None;
    for ((array, _, lanes), input) in arrays.iter().zip(&reduction.inputs) {
        let count = if *lanes == 1 { format!("{array}.length") } else { format!("{array}.length / {lanes}") };
        refuse_if(code, &format!("{array} == null"), &format!("The array {array} is null"));
        if *lanes > 1 {
            let message = format!("The length of {array} is not a multiple of {lanes}");
            refuse_if(code, &format!("{array}.length % {lanes} != 0"), &message);
        }
        match &first_count {
            Some(first) => {
                emit!(code, "if ({count} != {first}) {{");
                emit!(code, "throw new RSRuntimeException(\"in1 and {array} hold different numbers of cells\");");
                emit!(code, "}}");
            }
            None => first_count = Some(count.clone()),
        }
        let cell = element(&input.ty, "mContext");
        emit!(code, "Allocation a{array} = Allocation.createSized(mContext, {cell}, {count});");
        if *lanes == 3 {
            emit!(code, "a{array}.setAutoPadding(true);");
        }
        emit!(code, "a{array}.copyFromUnchecked({array});");
    }
    emit!(code, "{result} result = reduce_{name}({}, null);", passed.join(", "));
    passed.iter().for_each(|allocation| emit!(code, "{allocation}.destroy();"));
    emit!(code, "return result;");
    emit!(code, "}}");
}

fn refuse_if(code: &mut Code, condition: &str, message: &str) {
    emit!(code, "if ({condition}) {{");
    emit!(code, "throw new RSIllegalArgumentException(\"{message}\");");
    emit!(code, "}}");
}

fn result_class(code: &mut Code, name: &str, ty: &DataType) {
    let (class, is_ulong) = (java(ty), matches!(dimensions(ty).0, DataType::Number(Number::U64, _)));
    emit!(code);
    code.javadoc("", "The result of a reduction, which may still be running.");
    emit!(code, "public static class {name} {{");
    emit!(code, "private Allocation mOut;");
    emit!(code, "private {class} mResult;");
    emit!(code);
    emit!(code, "private {name}(Allocation out) {{");
    emit!(code, "mOut = out;");
    emit!(code, "}}");
    emit!(code);
    code.javadoc("", "Waits for the result.");
    emit!(code, "public synchronized {class} get() {{");
    emit!(code, "if (mOut != null) {{");
    emit!(code, "byte[] data = new byte[{}];", ty.size());
    emit!(code, "mOut.copyTo(data);");
    unpacking::wrap(code, "data");
    unpacking::unpack_new(code, ty, "mResult", if is_ulong { "fitting" } else { "" });
    emit!(code, "mOut.destroy();");
    emit!(code, "mOut = null;");
    emit!(code, "}}");
    emit!(code, "return mResult;");
    emit!(code, "}}");
    if is_ulong {
        emit!(code);
        emit!(code, "private static long fitting(long bits) {{");
        emit!(code, "if (bits < 0) {{");
        emit!(code, "throw new RSRuntimeException(\"The result is too large for a Java long\");");
        emit!(code, "}}");
        emit!(code, "return bits;");
        emit!(code, "}}");
    }
    emit!(code, "}}");
}
