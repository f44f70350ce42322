//! The Rust type for each type of a script, and the code that moves its values in and out of the runtime.
//!
//! Plain data has the same bytes on both sides. A handle or a pointer is an owned object in Rust, so a type that holds
//! one is converted field by field, through the runtime's `Value`.

use std::collections::HashMap;
use std::sync::Arc;

use heck::ToUpperCamelCase;
use rsc_ir::Module;
use rsc_ir::interface::{DataType, Number, ObjectKind, Struct};

use super::code::{RustWriter, emit};
use super::names::Names;
use super::structs;

/// Where an earlier script defined each struct, as a module and a name. Scripts that share a header share its types.
pub type Shared = HashMap<Arc<Struct>, (String, String)>;

/// The structs of one script.
pub struct Types {
    names: Names,
    structs: HashMap<Arc<Struct>, String>,
}

impl Types {
    pub fn new(names: Names) -> Self {
        Self { names, structs: HashMap::new() }
    }

    /// Defines each struct that the script's interface mentions.
    pub fn define_all(&mut self, code: &mut RustWriter, module: &Module, module_name: &str, shared: &mut Shared) {
        let mut uses: Vec<(&DataType, &str)> = Vec::new();
        uses.extend(module.globals.iter().filter(|global| global.exported).map(|global| (&global.ty, &*global.name)));
        for kernel in &module.kernels {
            uses.extend(kernel.inputs.iter().map(|input| (&input.ty, &*input.name)));
            uses.extend(kernel.output.iter().chain(&kernel.user_data).map(|ty| (ty, &*kernel.name)));
        }
        for reduction in &module.reductions {
            uses.extend(reduction.inputs.iter().map(|input| (&input.ty, &*input.name)));
            uses.push((&reduction.result, &reduction.name));
        }
        for invokable in &module.invokables {
            uses.extend(invokable.parameters.fields.iter().map(|field| (&field.ty, &*field.name)));
        }
        for (ty, used_by) in uses {
            self.define(code, ty, used_by, module_name, shared);
        }
    }

    /// A struct with no name is named after what it is `used_by`.
    fn define(&mut self, code: &mut RustWriter, ty: &DataType, used_by: &str, module_name: &str, shared: &mut Shared) {
        match ty {
            DataType::Array(inner, _) | DataType::Pointer(inner) => {
                self.define(code, inner, used_by, module_name, shared)
            }
            DataType::Struct(layout) if !self.structs.contains_key(layout) => {
                let wanted = if layout.name.is_empty() { used_by } else { &layout.name };
                let name = self.names.take_or(wanted, "_struct");
                self.structs.insert(layout.clone(), name.clone());
                for field in &layout.fields {
                    self.define(code, &field.ty, &format!("{name}_{}", field.name), module_name, shared);
                }
                emit!(code);
                match shared.get(layout) {
                    Some((module, theirs)) if *theirs == name => emit!(code, "pub use super::{module}::{name};"),
                    Some((module, theirs)) => emit!(code, "pub use super::{module}::{theirs} as {name};"),
                    None => {
                        structs::define(code, self, layout, &name);
                        shared.insert(layout.clone(), (module_name.to_owned(), name));
                    }
                }
            }
            _ => {}
        }
    }

    /// The type as it is stored: in a struct, an array or an allocation.
    pub fn stored(&self, ty: &DataType) -> String {
        match ty {
            DataType::Void => "()".into(),
            DataType::Bool => "rs::Bool".into(),
            DataType::Number(number, 1) => scalar(*number).into(),
            DataType::Number(number, lanes) => format!("rs::{}{lanes}", number.name().to_upper_camel_case()),
            DataType::Matrix(order) => format!("rs::Matrix{order}x{order}"),
            DataType::Array(element, count) => format!("[{}; {count}]", self.stored(element)),
            DataType::Struct(layout) => self.structs[layout].clone(),
            DataType::Pointer(_) | DataType::Object(_) => format!("Option<{}>", self.object(ty)),
        }
    }

    /// The type as a method returns it.
    pub fn returned(&self, ty: &DataType) -> String {
        if *ty == DataType::Bool { "bool".into() } else { self.stored(ty) }
    }

    /// The type as a method takes it.
    pub fn passed(&self, ty: &DataType) -> String {
        match ty {
            DataType::Pointer(_) | DataType::Object(_) => format!("&{}", self.object(ty)),
            DataType::Bool | DataType::Number(..) => self.returned(ty),
            _ => format!("&{}", self.stored(ty)),
        }
    }

    /// The type of an allocation of these cells. It is typed if they are plain data.
    pub fn allocation(&self, cell: &DataType) -> String {
        match cell.size() == 0 || cell.holds_pointers() {
            true => "rs::RawAllocation".into(),
            false => format!("rs::Allocation<{}>", self.stored(cell)),
        }
    }

    fn object(&self, ty: &DataType) -> String {
        match ty {
            DataType::Pointer(target) => self.allocation(target),
            DataType::Object(ObjectKind::Element) => "rs::Element".into(),
            DataType::Object(ObjectKind::Type) => "rs::AllocationType".into(),
            DataType::Object(ObjectKind::Sampler) => "rs::Sampler".into(),
            DataType::Object(ObjectKind::Script) => "rs::Script".into(),
            _ => "rs::RawAllocation".into(),
        }
    }

    /// An expression for the type's `Element`.
    pub fn element(&self, ty: &DataType) -> String {
        match ty {
            DataType::Pointer(_) => "rs::Element::new(rs::interface::DataType::Pointer(Default::default()))".into(),
            DataType::Object(kind) => {
                format!("rs::Element::new(rs::interface::DataType::Object(rs::interface::ObjectKind::{kind:?}))")
            }
            DataType::Array(inner, count) if ty.holds_pointers() => {
                format!("rs::__private::array_element({}, {count})", self.element(inner))
            }
            DataType::Struct(_) if ty.holds_pointers() => format!("{}::element()", self.stored(ty)),
            _ => format!("rs::Element::of::<{}>()", self.stored(ty)),
        }
    }

    /// An expression that reads a stored value at offset `at` of the `Value` called `value`.
    pub fn read(&self, ty: &DataType, at: &str) -> String {
        match ty {
            _ if !ty.holds_pointers() => format!("value.read({at})"),
            DataType::Array(inner, _) => {
                let (item, stride) = (self.read(inner, "at"), inner.size());
                format!("rs::__private::read_array({at}, {stride}, |at| {item})")
            }
            DataType::Struct(_) => format!("{}::read(value, {at})", self.stored(ty)),
            _ => format!("rs::__private::read_object(value, {at})"),
        }
    }

    /// Writes the stored value that `reference` refers to at offset `at` of the `&mut Value` called `value`.
    pub fn write(&self, code: &mut RustWriter, ty: &DataType, reference: &str, at: &str) {
        let receiver = reference.trim_start_matches('&');
        match ty {
            _ if !ty.holds_pointers() => emit!(code, "value.put({at}, {reference});"),
            DataType::Array(inner, _) => {
                emit!(code, "for (item, at) in {receiver}.iter().zip(({at}..).step_by({})) {{", inner.size());
                self.write(code, inner, "item", "at");
                emit!(code, "}}");
            }
            DataType::Struct(_) => emit!(code, "{receiver}.write(value, {at});"),
            _ => emit!(code, "value.put_object({at}, {receiver}.as_ref().map(Into::into));"),
        }
    }

    /// As [`Self::write`], for a method's parameter.
    pub fn write_passed(&self, code: &mut RustWriter, ty: &DataType, parameter: &str, at: &str) {
        match ty {
            DataType::Bool => emit!(code, "value.put({at}, &rs::Bool::from({parameter}));"),
            DataType::Number(..) => emit!(code, "value.put({at}, &{parameter});"),
            DataType::Pointer(_) | DataType::Object(_) => {
                emit!(code, "value.put_object({at}, Some({parameter}.into()));")
            }
            _ => self.write(code, ty, parameter, at),
        }
    }
}

pub fn scalar(number: Number) -> &'static str {
    match number {
        Number::I8 => "i8",
        Number::U8 => "u8",
        Number::I16 => "i16",
        Number::U16 => "u16",
        Number::I32 => "i32",
        Number::U32 => "u32",
        Number::I64 => "i64",
        Number::U64 => "u64",
        Number::F16 => "rs::f16",
        Number::F32 => "f32",
        Number::F64 => "f64",
    }
}
