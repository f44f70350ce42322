//! Types, by the names that a command line gives them.

use anyhow::{Result, anyhow};
use rsc_ir::interface::{DataType, Number, Struct};
use rsc_runtime::YuvFormat;

use super::cells::CellType;

const CAMERA_FORMATS: [(&str, YuvFormat); 3] =
    [("nv21", YuvFormat::Nv21), ("yv12", YuvFormat::Yv12), ("i420", YuvFormat::Planar)];

/// The types that a command line can name: the built-in ones, and the structs of the scripts' interfaces.
#[derive(Clone, Default)]
pub struct Types {
    structs: Vec<DataType>,
}

impl Types {
    pub fn add(&mut self, module: &rsc_ir::Module) {
        let kernels = module.kernels.iter().flat_map(|k| k.inputs.iter().map(|input| &input.ty).chain(&k.output));
        let reductions = module.reductions.iter().flat_map(|reduction| &reduction.inputs).map(|input| &input.ty);
        let parameters = module.invokables.iter().flat_map(|f| &f.parameters.fields).map(|field| &field.ty);
        let globals = module.globals.iter().map(|global| &global.ty);
        kernels.chain(reductions).chain(parameters).chain(globals).for_each(|ty| self.gather(ty));
    }

    fn gather(&mut self, ty: &DataType) {
        match ty {
            DataType::Array(inner, _) | DataType::Pointer(inner) => self.gather(inner),
            DataType::Struct(layout) if !self.structs.contains(ty) => {
                self.structs.push(ty.clone());
                layout.fields.iter().for_each(|field| self.gather(&field.ty));
            }
            _ => {}
        }
    }

    pub fn structs(&self) -> impl Iterator<Item = &Struct> {
        self.structs.iter().filter_map(|ty| if let DataType::Struct(layout) = ty { Some(&**layout) } else { None })
    }

    /// As [`named`](Self::named), or the format of a camera frame.
    pub fn of_cells(&self, name: &str) -> Result<CellType> {
        match CAMERA_FORMATS.into_iter().find(|(known, _)| name.eq_ignore_ascii_case(known)) {
            Some((_, format)) => Ok(CellType::camera_frame(format)),
            None => self.named(name).map(CellType::from),
        }
    }

    pub fn named(&self, name: &str) -> Result<DataType> {
        let numbers = Number::ALL.into_iter().flat_map(|number| (1..=4).map(move |n| DataType::Number(number, n)));
        let built_in = numbers.chain([DataType::Bool]).chain((2..=4).map(DataType::Matrix));
        built_in.chain(self.structs.iter().cloned()).find(|ty| ty.to_string() == name).ok_or_else(|| {
            let examples = ["uchar", "int2", "float4"].map(String::from).into_iter();
            let examples = crate::words::list(examples.chain(self.structs.iter().map(DataType::to_string)));
            anyhow!("no type is named `{name}`; types are written as in RenderScript: {examples}")
        })
    }
}
