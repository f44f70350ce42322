//! The class `ScriptC_*`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rsc_ir::Module;

use crate::class::Class;
use crate::code::{Code, as_html, emit};
use crate::types::Types;
use crate::{functions, globals, names, reductions};

/// Whole groups of base64, so that the lines join up.
const BYTES_IN_LINE: usize = 78;
/// `+` makes one constant of a part's lines, and a constant holds 65,535 bytes. Tools recurse over a long sum.
const LINES_IN_PART: usize = 128;

pub fn class(module: &Module, package: &[u8], types: &mut Types) -> Class {
    let name = names::script_class(&module.name);
    let mut class = Class { name: name.clone(), code: Code::default() };
    let code = &mut class.code;
    code.javadoc(&module.doc, &format!("An instance of the script {}, with its own globals.", as_html(&module.name)));
    emit!(code, "public class {name} extends ScriptC {{");
    if !module.reductions.is_empty() {
        emit!(code, "private final RenderScript mContext;");
        emit!(code);
    }
    code.javadoc("", "Creates an instance, and runs its {@code init} if it has one.");
    emit!(code, "public {name}(RenderScript rs) {{");
    emit!(code, "super(rs, PACKAGE);");
    if !module.reductions.is_empty() {
        emit!(code, "mContext = rs;");
    }
    emit!(code, "}}");
    emit!(code);
    code.javadoc("", "The same. The script is in this class, so the resource is not read.");
    emit!(code, "public {name}(RenderScript rs, Resources resources, int id) {{");
    emit!(code, "this(rs);");
    emit!(code, "}}");
    globals::all(code, module, types);
    functions::kernels(code, module, types);
    reductions::all(code, module, types);
    functions::invokables(code, module, types);
    embed(code, package);
    emit!(code, "}}");
    class
}

fn embed(code: &mut Code, package: &[u8]) {
    emit!(code);
    code.javadoc("", "The compiled script: its package, in base64.");
    emit!(code, "private static final String[] PACKAGE = {{");
    let last = package.len().div_ceil(BYTES_IN_LINE);
    for (number, line) in (1..).zip(package.chunks(BYTES_IN_LINE)) {
        let joint = match number % LINES_IN_PART {
            _ if number == last => "",
            0 => ",",
            _ => " +",
        };
        emit!(code, "\"{}\"{joint}", STANDARD.encode(line));
    }
    emit!(code, "}};");
}
