//! `--set`, `--get` and `--invoke`: values that pass between the command line and a script.

use anyhow::{Context, Result, bail};
use rsc_ir::GlobalId;
use rsc_ir::interface::{DataType, ObjectKind};
use rsc_runtime::{Element, Filter, Object, RawAllocation, Sampler, Script, Value, Wrap};

use super::scripts::find_global;
use super::session::Session;
use super::steps::{Call, Step};
use super::{allocations, arrays};
use crate::data::{Data, Wanted};
use crate::inspect::{Holder, Usage};
use crate::value::{self, Reference};
use crate::words;

/// Android's ready-made samplers.
const SAMPLERS: [(&str, Filter, Wrap); 6] = [
    ("clamp_nearest", Filter::Nearest, Wrap::Clamp),
    ("clamp_linear", Filter::Linear, Wrap::Clamp),
    ("wrap_nearest", Filter::Nearest, Wrap::Repeat),
    ("wrap_linear", Filter::Linear, Wrap::Repeat),
    ("mirrored_repeat_nearest", Filter::Nearest, Wrap::Mirror),
    ("mirrored_repeat_linear", Filter::Linear, Wrap::Mirror),
];

/// A global or a parameter that is given a value.
#[derive(Clone, Copy)]
struct Target<'a> {
    name: &'a str,
    ty: &'a DataType,
    script: &'a Script,
    holder: Holder,
}

impl<'a> Session<'a> {
    /// The script and the slot of a global, which may be a parameter of an intrinsic.
    fn global(&self, name: &str) -> Result<(&'a Script, usize)> {
        let parameter = name.rsplit_once('.').and_then(|(owner, name)| Some((self.instances.intrinsic(owner)?, name)));
        match parameter {
            Some((owner, name)) => Ok((owner.script(), find_global(owner.script().program().module(), name)?)),
            None => self.plan.scripts.global(name).map(|slot| (self.script(slot), slot.index)),
        }
    }

    pub(super) fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let (script, slot) = self.global(name)?;
        let ty = &script.program().module().globals[slot].ty;
        if let Some(data) = arrays::data_for(ty, text) {
            return Ok(script.set_bytes(slot, &self.array_from(&data, ty)?)?);
        }
        let mut value = script.get(slot)?;
        self.write(text, Target { name, ty, script, holder: Holder::Global(GlobalId(slot as u32)) }, &mut value, 0)?;
        Ok(script.set(slot, &value)?)
    }

    pub(super) fn get(&self, name: &str) -> Result<()> {
        let (script, slot) = self.global(name)?;
        let (ty, value) = (&script.program().module().globals[slot].ty, script.get(slot)?);
        match value.object(0).filter(|_| allocations::holds_allocation(ty)).cloned().map(RawAllocation::try_from) {
            Some(Ok(allocation)) => self.print_cells(&allocation),
            _ => self.print(value::json(ty, value.bytes())),
        }
    }

    pub(super) fn invoke(&mut self, call: &Call) -> Result<()> {
        let scripts = &self.plan.scripts;
        let slot = scripts.invokable(call)?;
        let (script, invokable) = (self.script(slot), &scripts.module(slot.script).invokables[slot.index]);
        let mut arguments = Value::zeroed(invokable.parameters.size as usize);
        for (field, text) in invokable.parameters.fields.iter().zip(&call.arguments) {
            let name = &format!("{}({})", invokable.name, field.name);
            let target = Target { name, ty: &field.ty, script, holder: Holder::Arguments(invokable.function) };
            self.write(text, target, &mut arguments, field.offset)
                .with_context(|| format!("argument `{}`", field.name))?;
        }
        Ok(script.invoke(slot.index, &arguments)?)
    }

    /// Writes what the user typed into part of a value.
    fn write(&mut self, text: &str, target: Target, value: &mut Value, offset: u32) -> Result<()> {
        for reference in value::parse(text, target.ty, &mut value.bytes_mut()[offset as usize..])? {
            let offset = offset + reference.offset as u32;
            value.put_object(offset, self.object(&reference, target, offset)?);
        }
        Ok(())
    }

    fn object(
        &mut self,
        Reference { ty, text, .. }: &Reference,
        target: Target,
        offset: u32,
    ) -> Result<Option<Object>> {
        let types = &self.plan.types;
        Ok(Some(match ty {
            _ if text == "null" => return Ok(None),
            DataType::Object(ObjectKind::Script) => match self.plan.scripts.named(text) {
                _ if text == "self" => target.script.clone().into(),
                Some(script) => self.instances.scripts[script].clone().into(),
                None => bail!("an `rs_script` takes `self` or the name of a script, not `{text}`"),
            },
            DataType::Object(ObjectKind::Element) => Element::new(types.named(text)?).into(),
            DataType::Object(ObjectKind::Type) => {
                let Ok(Data::New { element, shape, values: None }) = text.parse() else {
                    bail!("an `rs_type` is written as `float4[640x480]` is, not as `{text}`");
                };
                types.of_cells(&element)?.allocation_type(shape)?.into()
            }
            DataType::Object(ObjectKind::Sampler) => {
                let (_, filter, wrap) = SAMPLERS[words::find("sampler", text, SAMPLERS.map(|(name, ..)| name))?];
                Sampler::new(filter, wrap).into()
            }
            _ => {
                let data: Data = text.parse()?;
                let wanted = match (ty, &data) {
                    (DataType::Pointer(element), _) => Wanted::element(element),
                    (_, Data::File(file)) if self.store.locate(file)?.ty.is_none() => self.wanted_by(target, offset),
                    _ => Wanted::default(),
                };
                let held = self.allocation(&data, &wanted)?;
                self.note_origin(target.name, held.picture);
                match ty {
                    DataType::Pointer(_) => self.bindable(&held.cells, matches!(data, Data::Named(_)))?.into(),
                    _ => held.cells.into(),
                }
            }
        }))
    }

    /// How the `rs_allocation` at an offset is going to be read: by its script, and by the steps that name it.
    fn wanted_by(&self, target: Target, offset: u32) -> Wanted {
        let (scripts, steps) = (&self.plan.scripts, self.plan.steps);
        let own = self.instances.scripts.iter().position(|script| std::ptr::eq(script, target.script));
        let mut wanted = match own.filter(|_| self.plan.intrinsic.is_none()) {
            Some(script) => scripts.usage(script, steps).wanted(target.holder, offset),
            None => {
                let module = target.script.program().module();
                Usage::of(module, module.kernels.iter().map(|it| it.function).collect()).wanted(target.holder, offset)
            }
        };
        let name = Data::Named(target.name.to_owned());
        for (step, call) in steps.iter().flat_map(|step| step.calls().iter().map(move |call| (step, call))) {
            let (inputs, output) = match (step, scripts.kernel(call), scripts.reduction(call)) {
                (Step::Launch(_), Ok(slot), _) if self.instances.called_by(call).is_none() => {
                    let kernel = &scripts.module(slot.script).kernels[slot.index];
                    (&kernel.inputs, kernel.output.as_ref())
                }
                (Step::Reduce(_), _, Ok(slot)) => (&scripts.module(slot.script).reductions[slot.index].inputs, None),
                _ => continue,
            };
            // A chained kernel's first input has no `--in`.
            let inputs = call.inputs.iter().rev().zip(inputs.iter().rev().map(|input| &input.ty));
            let uses = inputs.chain(call.output.as_ref().zip(output)).filter(|(data, _)| **data == name);
            uses.for_each(|(_, element)| wanted.add_element(element));
        }
        wanted
    }
}
