//! Turns DATA into allocations, and allocations into files and text.

use anyhow::{Result, anyhow};
use rsc_ir::interface::{DataType, ObjectKind};
use rsc_runtime::{Element, Object, RawAllocation, Shape};

use super::session::Session;
use crate::console;
use crate::data::{Cells, Data, DataFile};
use crate::value::json_cells;
use crate::words::list;

pub fn print(allocation: &RawAllocation) -> Result<()> {
    console::print(json_cells(allocation.element().data_type(), &allocation.to_bytes()?))
}

/// Whether a global of this type holds an allocation.
pub fn holds_allocation(ty: &DataType) -> bool {
    matches!(ty, DataType::Pointer(_) | DataType::Object(ObjectKind::Allocation))
}

impl Session<'_> {
    fn create(&self, element: &DataType, shape: Shape) -> Result<RawAllocation> {
        Ok(RawAllocation::new(self.script.context(), Element::new(element.clone()), shape)?)
    }

    /// The allocation that DATA stands for. A file is read as cells of `wanted`, unless that is `void`.
    pub(super) fn allocation(&self, data: &Data, wanted: &DataType) -> Result<RawAllocation> {
        match data {
            Data::Named(name) => self.named(name),
            Data::Zeros { element, shape } => self.create(&self.types.named(element)?, *shape),
            Data::File(file) => {
                let cells = file.load(Some(wanted).filter(|ty| **ty != DataType::Void), &self.types, &self.files)?;
                let allocation = self.create(&cells.element, cells.shape)?;
                allocation.write(&cells.bytes)?;
                Ok(allocation)
            }
        }
    }

    /// The allocation of an `--out`, if that has a shape of its own.
    pub(super) fn existing_output(&self, data: Option<&Data>) -> Result<Option<RawAllocation>> {
        match data {
            Some(data @ Data::Zeros { .. }) => self.allocation(data, &DataType::Void).map(Some),
            Some(Data::Named(name)) => self.try_named(name),
            _ => Ok(None),
        }
    }

    /// The allocation of any other `--out`. A file's `TYPE:` prefix overrides `element`.
    pub(super) fn create_output(
        &mut self,
        data: Option<&Data>,
        element: &DataType,
        shape: Shape,
    ) -> Result<RawAllocation> {
        let output = match data {
            Some(Data::File(DataFile { element: Some(name), .. })) => self.create(&self.types.named(name)?, shape)?,
            _ => self.create(element, shape)?,
        };
        if let Some(Data::Named(name)) = data {
            match self.holder(name) {
                Some(slot) => self.script.set_object(slot, Some(Object::from(&output)))?,
                None => drop(self.temporaries.insert(name.clone(), output.clone())),
            }
        }
        Ok(output)
    }

    pub(super) fn save(&mut self, allocation: &RawAllocation, file: &DataFile) -> Result<()> {
        let element = allocation.element().data_type().clone();
        let cells = Cells { element, shape: allocation.shape(), bytes: allocation.to_bytes()? };
        file.save(&cells, &self.types, &mut self.files)
    }

    /// The allocation of `@name`, which must exist.
    pub(super) fn named(&self, name: &str) -> Result<RawAllocation> {
        self.try_named(name)?.ok_or_else(|| {
            let holders = self.module.globals.iter().filter(|global| global.exported && holds_allocation(&global.ty));
            let names = holders.map(|global| &global.name).chain(self.temporaries.keys());
            let names = list(names.filter(|name| matches!(self.try_named(name), Ok(Some(_)))).map(|n| format!("@{n}")));
            let others = if names.is_empty() { names } else { format!(" (so far: {names})") };
            match self.holder(name) {
                Some(_) => anyhow!("the global `{name}` holds no allocation; give it one with `--set {name}=DATA`"),
                None => anyhow!("no allocation is named `@{name}`{others}; `--out @{name}` creates it"),
            }
        })
    }

    pub(super) fn try_named(&self, name: &str) -> Result<Option<RawAllocation>> {
        match self.holder(name) {
            Some(slot) => Ok(self.script.get_object(slot)?.map(RawAllocation::try_from).transpose()?),
            None => Ok(self.temporaries.get(name).cloned()),
        }
    }

    /// The slot of the global that `@name` means.
    fn holder(&self, name: &str) -> Option<usize> {
        let mut globals = self.module.globals.iter();
        globals.position(|global| global.exported && global.name == name && holds_allocation(&global.ty))
    }
}
