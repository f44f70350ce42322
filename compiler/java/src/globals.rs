//! The accessors of globals. As on Android, a getter gives what Java last set, or else the initial value.

use rsc_ir::interface::{DataType, Number};
use rsc_ir::{Global, Module};

use crate::code::{Code, emit};
use crate::types::{Types, is_primitive, java, literal, struct_class};
use crate::{names, packing, unpacking};

pub fn all(code: &mut Code, module: &Module, types: &mut Types) {
    for (slot, global) in module.globals.iter().filter(|global| global.exported).enumerate() {
        if let DataType::Pointer(target) = &global.ty {
            let is_struct = matches!(**target, DataType::Struct(_)) && types.admit(target).is_ok();
            pointer(code, global, slot, is_struct.then_some(target));
        } else if let Err(why) = types.admit(&global.ty) {
            types.omit(global.span, &global.name, &why);
        } else {
            value(code, global, slot);
        }
    }
}

fn pointer(code: &mut Code, global: &Global, slot: usize, target: Option<&DataType>) {
    let name = names::suffix(&global.name);
    let (class, allocation) = match target {
        Some(DataType::Struct(layout)) => (struct_class(layout), "v == null ? null : v.getAllocation()"),
        _ => ("Allocation".into(), "v"),
    };
    emit!(code);
    emit!(code, "private {class} mExportVar_{name};");
    emit!(code);
    code.javadoc(&global.doc, "");
    emit!(code, "public synchronized void bind_{name}({class} v) {{");
    emit!(code, "bindAllocation({allocation}, {slot});");
    emit!(code, "mExportVar_{name} = v;");
    emit!(code, "}}");
    emit!(code);
    emit!(code, "public synchronized {class} get_{name}() {{");
    emit!(code, "return mExportVar_{name};");
    emit!(code, "}}");
}

fn value(code: &mut Code, global: &Global, slot: usize) {
    let (name, ty, class) = (names::suffix(&global.name), &global.ty, java(&global.ty));
    let is_constant = global.constant && is_primitive(ty);
    let field = if is_constant { format!("const_{name}") } else { format!("mExportVar_{name}") };
    emit!(code);
    if is_primitive(ty) {
        code.javadoc(if is_constant { &global.doc } else { "" }, "");
        let modifiers = if is_constant { "public static final" } else { "private" };
        emit!(code, "{modifiers} {class} {field} = {};", literal(ty, |at| global.initial_byte(at)));
    } else {
        emit!(code, "private {class} {field};");
    }

    if !global.constant {
        emit!(code);
        code.javadoc(&global.doc, "");
        emit!(code, "public synchronized void set_{name}({class} v) {{");
        if let DataType::Number(Number::I32 | Number::I64 | Number::F32 | Number::F64, 1)
        | DataType::Bool
        | DataType::Object(_) = ty
        {
            emit!(code, "setVar({slot}, v);");
        } else {
            // The packer also refuses an unsigned number that is out of range.
            packing::pack_new(code, ty, "v");
            emit!(code, "setVar({slot}, fp);");
        }
        emit!(code, "{field} = v;");
        emit!(code, "}}");
    }

    emit!(code);
    code.javadoc(if global.constant && !is_constant { &global.doc } else { "" }, "");
    emit!(code, "public synchronized {class} get_{name}() {{");
    if !is_primitive(ty) && !matches!(ty, DataType::Object(_)) {
        // From the package, since a large table would not fit in a method.
        emit!(code, "if ({field} == null) {{");
        unpacking::wrap(code, &format!("initialValue({slot}).getData()"));
        unpacking::unpack_new(code, ty, &field, "");
        emit!(code, "}}");
    }
    emit!(code, "return {field};");
    emit!(code, "}}");
    emit!(code);
    emit!(code, "public Script.FieldID getFieldID_{name}() {{");
    emit!(code, "return createFieldID({slot}, null);");
    emit!(code, "}}");
}
