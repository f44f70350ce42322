//! Constants, getters and setters for the globals that a script exports.

use rsc_ir::interface::DataType;
use rsc_ir::{Global, Module};

use super::code::{RustWriter, emit};
use super::constant;
use super::names::{Case, Names};
use super::types::Types;

/// A larger constant is read from the script, and an array is then returned on the heap.
const LARGEST_VALUE: u32 = 4096;

fn exported(module: &Module) -> impl Iterator<Item = &Global> {
    module.globals.iter().filter(|global| global.exported && global.ty.size() > 0)
}

fn as_constant(global: &Global, types: &Types) -> Option<String> {
    if !global.constant || global.ty.size() > LARGEST_VALUE {
        return None;
    }
    let bytes: Vec<_> = (0..global.ty.size()).map(|offset| global.initial_byte(offset)).collect();
    match global.ty {
        DataType::Bool => Some((bytes[0] != 0).to_string()),
        ref ty => constant::expression(types, ty, &bytes),
    }
}

pub fn constants(code: &mut RustWriter, module: &Module, types: &Types) {
    let constants: Vec<_> = exported(module).filter_map(|global| Some((global, as_constant(global, types)?))).collect();
    let names = Names::new(Case::Shouty, &[]).take_all(constants.iter().map(|(global, _)| &*global.name));
    for ((global, value), name) in constants.iter().zip(names) {
        emit!(code);
        code.doc(&global.doc, &format!("The constant `{}`.", global.name));
        emit!(code, "pub const {name}: {} = {value};", types.returned(&global.ty));
    }
}

/// Where a function has taken an accessor's name, as `setRadius` may, the accessor's ends in `_global`.
pub fn accessors(code: &mut RustWriter, module: &Module, types: &Types, names: &mut Names) {
    let globals: Vec<_> = exported(module).filter(|global| as_constant(global, types).is_none()).collect();
    let getters = names.take_all_or(globals.iter().map(|global| &*global.name), "_global");
    for (global, name) in globals.into_iter().zip(getters) {
        getter(code, types, global, &name);
        if !global.constant {
            setter(code, types, global, &names.take_or(&format!("set_{name}"), "_global"));
        }
    }
}

fn getter(code: &mut RustWriter, types: &Types, Global { name, ty, doc, .. }: &Global, method: &str) {
    emit!(code);
    code.doc(doc, &format!("Reads the global `{name}`, as all that was issued before has left it."));
    if let DataType::Array(item, _) = ty
        && ty.size() > LARGEST_VALUE
        && !ty.holds_pointers()
    {
        emit!(code, "pub fn {method}(&self) -> rs::Result<Vec<{}>> {{", types.stored(item));
        emit!(code, "self.script.get({name:?}).map(|value| rs::bytemuck::pod_collect_to_vec(value.bytes()))");
    } else {
        emit!(code, "pub fn {method}(&self) -> rs::Result<{}> {{", types.returned(ty));
        match ty {
            DataType::Bool => emit!(code, "self.script.get_as::<rs::Bool>({name:?}).map(Into::into)"),
            DataType::Pointer(_) | DataType::Object(_) => {
                emit!(code, "self.script.get_object({name:?})?.map(::core::convert::TryInto::try_into).transpose()");
            }
            _ if ty.holds_pointers() => {
                emit!(code, "let value = &self.script.get({name:?})?;");
                emit!(code, "Ok({})", types.read(ty, "0"));
            }
            _ => emit!(code, "self.script.get_as({name:?})"),
        }
    }
    emit!(code, "}}");
}

fn setter(code: &mut RustWriter, types: &Types, Global { name, ty, doc, .. }: &Global, method: &str) {
    emit!(code);
    match ty {
        DataType::Pointer(_) => code.doc(doc, &format!("Points the global `{name}` at an allocation's first cell.")),
        _ => code.doc(doc, &format!("Sets the global `{name}` for all that is issued from now on.")),
    }
    emit!(code, "pub fn {method}(&self, new: {}) -> rs::Result<()> {{", types.passed(ty));
    match ty {
        DataType::Bool => emit!(code, "self.script.set_as({name:?}, &rs::Bool::from(new))"),
        DataType::Number(..) => emit!(code, "self.script.set_as({name:?}, &new)"),
        DataType::Pointer(_) | DataType::Object(_) => emit!(code, "self.script.set_object({name:?}, Some(new.into()))"),
        _ if ty.holds_pointers() => {
            emit!(code, "let value = &mut rs::Value::zeroed({});", ty.size());
            types.write(code, ty, "new", "0");
            emit!(code, "self.script.set({name:?}, value)");
        }
        _ => emit!(code, "self.script.set_as({name:?}, new)"),
    }
    emit!(code, "}}");
}
