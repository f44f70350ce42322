//! Turns DATA into allocations, and allocations into files.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use rsc_ir::interface::{DataType, ObjectKind};
use rsc_runtime::{Element, RawAllocation, Shape};

use super::scripts::Slot;
use super::session::{Held, Session};
use crate::data::picture::Picture;
use crate::data::{Cells, Data, DataFile, Loaded, Wanted, shape};
use crate::words::list;

/// Whether a global of this type holds an allocation.
pub fn holds_allocation(ty: &DataType) -> bool {
    matches!(ty, DataType::Pointer(_) | DataType::Object(ObjectKind::Allocation))
}

impl<'a> Session<'a> {
    pub(super) fn create(&self, element: &DataType, shape: Shape) -> Result<RawAllocation> {
        Ok(RawAllocation::new(&self.plan.context, Element::new(element.clone()), shape)?)
    }

    /// The allocation that DATA stands for.
    pub(super) fn allocation(&mut self, data: &Data, wanted: &Wanted) -> Result<Held> {
        let (context, types) = (&self.plan.context, &self.plan.types);
        let Loaded { cells, picture } = match data {
            Data::Named(name) => return self.named(name),
            Data::New { element, shape, values: None } => {
                let cells = RawAllocation::with_type(context, &types.of_cells(element)?.allocation_type(*shape)?)?;
                return Ok(Held { cells, picture: None });
            }
            Data::New { element, shape, values: Some(text) } => {
                Loaded { cells: Cells::literal(types.of_cells(element)?, *shape, text)?, picture: None }
            }
            Data::File(file) => self.store.load(file, wanted)?,
        };
        Ok(Held { cells: cells.upload(context)?, picture })
    }

    /// The allocation of an `--out`, if that has a shape of its own.
    pub(super) fn existing_output(&mut self, data: Option<&Data>) -> Result<Option<RawAllocation>> {
        match data {
            Some(data @ Data::New { .. }) => Ok(Some(self.allocation(data, &Wanted::default())?.cells)),
            Some(Data::Named(name)) => self.try_named(name),
            Some(Data::File(file)) => {
                let file = self.store.locate(file)?;
                let ty = file.ty.zip(file.shape).map(|(ty, shape)| ty.allocation_type(shape)).transpose()?;
                Ok(ty.map(|ty| RawAllocation::with_type(&self.plan.context, &ty)).transpose()?)
            }
            None => Ok(None),
        }
    }

    /// The allocation of any other `--out`. A file's `TYPE:` prefix overrides `element`.
    pub(super) fn create_output(
        &mut self,
        data: Option<&Data>,
        element: &DataType,
        shape: Shape,
    ) -> Result<RawAllocation> {
        let prefix = data.and_then(Data::file).map(|file| self.store.locate(file)).transpose()?.and_then(|it| it.ty);
        let output = self.create(prefix.as_ref().map_or(element, |ty| &ty.element), shape)?;
        if let Some(Data::Named(name)) = data {
            match self.holder(name)? {
                Some((slot, ty)) => {
                    let held =
                        if let DataType::Pointer(_) = ty { self.bindable(&output, true)? } else { output.clone() };
                    self.script(slot).set_object(slot.index, Some(held.into()))?;
                }
                None => drop(self.temporaries.insert(name.clone(), output.clone())),
            }
        }
        Ok(output)
    }

    pub(super) fn save(&mut self, held: &Held, file: &DataFile) -> Result<()> {
        let source = held.picture.clone().or_else(|| self.likely_picture(held.cells.shape()));
        self.store.save(Cells::download(&held.cells)?, file, source.as_deref())
    }

    /// Of the images that scripts were given, the one that cells of this shape were most likely made from.
    pub(super) fn likely_picture(&self, shape: Shape) -> Option<Arc<Picture>> {
        let rank = |own: Shape| (shape::extents(own) == shape::extents(shape), own.cells());
        self.origins.values().rev().max_by_key(|picture| rank(picture.shape())).cloned()
    }

    pub(super) fn note_origin(&mut self, name: &str, picture: Option<Arc<Picture>>) {
        match picture {
            Some(picture) => self.origins.insert(name.to_owned(), picture),
            None => self.origins.remove(name),
        };
    }

    /// The allocation of `@name`, which must exist. That of an array global is a copy.
    pub(super) fn named(&mut self, name: &str) -> Result<Held> {
        if let Some(cells) = self.try_named(name)?.map_or_else(|| self.array_as_allocation(name), |it| Ok(Some(it)))? {
            return Ok(Held { cells, picture: self.origins.get(name).cloned() });
        }
        if self.holder(name)?.is_some() {
            return Err(anyhow!("the global `{name}` holds no allocation; give it one with `--set {name}=DATA`"));
        }
        let globals = self.plan.scripts.modules().flat_map(|module| &module.globals).map(|global| global.name.clone());
        let names: Vec<_> = globals.chain(self.temporaries.keys().cloned()).collect();
        let names =
            list(names.iter().filter(|name| matches!(self.try_named(name), Ok(Some(_)))).map(|n| format!("@{n}")));
        let others = if names.is_empty() { names } else { format!(" (so far: {names})") };
        Err(anyhow!("no allocation is named `@{name}`{others}; `--out @{name}` creates it"))
    }

    pub(super) fn try_named(&mut self, name: &str) -> Result<Option<RawAllocation>> {
        let Some((slot, _)) = self.holder(name)? else { return Ok(self.temporaries.get(name).cloned()) };
        let held = self.script(slot).get_object(slot.index)?.map(RawAllocation::try_from).transpose()?;
        held.map(|held| self.in_its_own_shape(held)).transpose()
    }

    /// The global that `@name` means, and its type.
    pub(super) fn holder(&self, name: &str) -> Result<Option<(Slot, &'a DataType)>> {
        let scripts = &self.plan.scripts;
        let typed = |slot: Slot| (slot, &scripts.module(slot.script).globals[slot.index].ty);
        Ok(scripts.try_global(name)?.map(typed).filter(|(_, ty)| holds_allocation(ty)))
    }
}
