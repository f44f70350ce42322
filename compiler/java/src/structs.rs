//! The class `ScriptField_*`: an allocation of structs, and Java's copy of its items.

use rsc_ir::interface::{DataType, Field, Struct};

use crate::class::Class;
use crate::code::{Code, emit};
use crate::types::{dimensions, element, is_primitive, java, members, struct_class};
use crate::{names, packing, unpacking};

/// A member, and its field of `Item`.
type Member<'a> = (&'a Field, String);

/// What does not depend on the members. `SELF` is the class.
const CONSTRUCTORS_AND_ITEMS: &str = include_str!("ScriptField.java.in");

pub fn class(layout: &Struct) -> Class {
    let name = struct_class(layout);
    let is_reserved = |name: &str| name == "sizeof";
    let fields = names::variables(members(layout).map(|field| field.name.as_str()), is_reserved);
    let members: Vec<Member> = members(layout).zip(fields).collect();

    let mut code = Code::default();
    code.javadoc(&layout.doc, &format!("An allocation of {{@code {}}}.", names::suffix(&layout.name)));
    emit!(code, "public class {name} extends Script.FieldBase {{");
    item(&mut code, layout, &members);
    emit!(code);
    create_element(&mut code, layout, &members);
    emit!(code);
    CONSTRUCTORS_AND_ITEMS.lines().for_each(|line| code.add(line.trim().replace("SELF", &name)));
    members.iter().enumerate().for_each(|(component, member)| accessors(&mut code, member, component));

    emit!(code);
    emit!(code, "static void pack(FieldPacker fp, Item v) {{");
    packing::pack_members(&mut code, layout, members.iter().map(|(field, name)| (*field, format!("v.{name}"))));
    emit!(code, "}}");
    emit!(code);
    emit!(code, "static Item unpack(ByteBuffer bytes, int at) {{");
    emit!(code, "Item v = new Item();");
    for (field, name) in &members {
        let start = if field.offset == 0 { "at".into() } else { format!("at + {}", field.offset) };
        unpacking::unpack(&mut code, &field.ty, &format!("v.{name}"), &start, "");
    }
    emit!(code, "return v;");
    emit!(code, "}}");
    emit!(code, "}}");
    Class { name, code }
}

fn needs_new(ty: &DataType) -> bool {
    !is_primitive(ty) && !matches!(ty, DataType::Object(_))
}

fn item(code: &mut Code, layout: &Struct, members: &[Member]) {
    code.javadoc("", "One struct.");
    emit!(code, "public static class Item {{");
    emit!(code, "public static final int sizeof = {};", layout.size);
    emit!(code);
    for (field, name) in members {
        code.javadoc(&field.doc, "");
        let initial = if needs_new(&field.ty) { format!(" = {}", packing::new(&field.ty)) } else { String::new() };
        emit!(code, "public {} {name}{initial};", java(&field.ty));
    }
    let holds_objects =
        |(field, _): &&Member| matches!(field.ty, DataType::Array(..)) && needs_new(dimensions(&field.ty).0);
    if members.iter().any(|member| holds_objects(&member)) {
        emit!(code);
        emit!(code, "public Item() {{");
        for (field, name) in members.iter().filter(holds_objects) {
            let fill =
                |code: &mut Code, ty: &DataType, item: &str, _: &str| emit!(code, "{item} = {};", packing::new(ty));
            packing::for_each_item(code, &field.ty, &format!("this.{name}"), fill);
        }
        emit!(code, "}}");
    }
    emit!(code, "}}");
}

fn create_element(code: &mut Code, layout: &Struct, members: &[Member]) {
    code.javadoc("", "Describes the struct, for allocations of it.");
    emit!(code, "public static Element createElement(RenderScript rs) {{");
    emit!(code, "Element.Builder builder = new Element.Builder(rs);");
    let (mut end, mut paddings) = (0, 0);
    for (field, _) in members {
        pad(code, field.offset - end, &mut paddings);
        let (innermost, lengths) = dimensions(&field.ty);
        let count = if lengths.is_empty() { String::new() } else { format!(", {}", lengths.iter().product::<u32>()) };
        emit!(code, "builder.add({}, \"{}\"{count});", element(innermost, "rs"), names::suffix(&field.name));
        end = field.offset + field.ty.size();
    }
    pad(code, layout.size - end, &mut paddings);
    emit!(code, "return builder.create();");
    emit!(code, "}}");
}

/// The library hides members of this name.
fn pad(code: &mut Code, bytes: u32, paddings: &mut usize) {
    if bytes > 0 {
        *paddings += 1;
        emit!(code, "builder.add(Element.U8(rs), \"#rs_padding_{paddings}\", {bytes});");
    }
}

fn accessors(code: &mut Code, (field, name): &Member, component: usize) {
    let (method, class) = (names::suffix(&field.name), java(&field.ty));
    emit!(code);
    code.javadoc(&field.doc, "");
    emit!(code, "public synchronized void set_{method}(int index, {class} v, boolean copyNow) {{");
    emit!(code, "item(index).{name} = v;");
    emit!(code, "if (copyNow) {{");
    emit!(code, "mAllocation.setFromFieldPacker(index, {component}, {}(v));", packing::member_packer(field));
    emit!(code, "}}");
    emit!(code, "}}");
    emit!(code);
    emit!(code, "private static FieldPacker {}({class} v) {{", packing::member_packer(field));
    packing::pack_new(code, &field.ty, "v");
    emit!(code, "return fp;");
    emit!(code, "}}");
    let unset = match field.ty {
        DataType::Bool => "false",
        DataType::Number(_, 1) => "0",
        _ => "null",
    };
    emit!(code);
    emit!(code, "public synchronized {class} get_{method}(int index) {{");
    emit!(code, "Item item = get(index);");
    emit!(code, "return item == null ? {unset} : item.{name};");
    emit!(code, "}}");
}
