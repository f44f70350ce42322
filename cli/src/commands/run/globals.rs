//! `--set`, `--get` and `--invoke`: values that pass between the command line and the script.

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::Module;
use rsc_ir::interface::{DataType, ObjectKind};
use rsc_runtime::{AllocationType, Element, Filter, Object, RawAllocation, Sampler, Script, Value, Wrap};

use super::session::Session;
use super::steps::Call;
use super::{allocations, intrinsic};
use crate::console;
use crate::data::Data;
use crate::value::{self, Reference};
use crate::words::{self, count};

/// Android's ready-made samplers.
const SAMPLERS: [(&str, Filter, Wrap); 6] = [
    ("clamp_nearest", Filter::Nearest, Wrap::Clamp),
    ("clamp_linear", Filter::Linear, Wrap::Clamp),
    ("wrap_nearest", Filter::Nearest, Wrap::Repeat),
    ("wrap_linear", Filter::Linear, Wrap::Repeat),
    ("mirrored_repeat_nearest", Filter::Nearest, Wrap::Mirror),
    ("mirrored_repeat_linear", Filter::Linear, Wrap::Mirror),
];

/// The slot of a global that the host can see.
pub fn find(module: &Module, name: &str) -> Result<usize> {
    let (exported, hidden): (Vec<_>, Vec<_>) = module.globals.iter().enumerate().partition(|(_, g)| g.exported);
    match words::find("global", name, exported.iter().map(|(_, global)| &global.name)) {
        Err(_) if hidden.iter().any(|(_, global)| global.name == name) => {
            bail!("`{name}` is static, so only the script can see it")
        }
        found => Ok(exported[found?].0),
    }
}

/// The slot of an invokable that takes the call's arguments.
pub fn find_invokable(module: &Module, call: &Call) -> Result<usize> {
    let name = call.name.as_deref().unwrap_or_default();
    let slot = words::find("invokable", name, module.invokables.iter().map(|invokable| &invokable.name))?;
    let parameters = &module.invokables[slot].parameters.fields;
    let signature: Vec<_> = parameters.iter().map(|field| format!("{} {}", field.ty, field.name)).collect();
    ensure!(
        parameters.len() == call.arguments.len(),
        "`{name}({})` takes {}, but --arg gives {}",
        signature.join(", "),
        count(parameters.len(), "argument"),
        call.arguments.len()
    );
    Ok(slot)
}

impl Session<'_> {
    /// The script and the slot of a global, which may be a parameter of an intrinsic.
    fn global(&self, name: &str) -> Result<(&Script, usize)> {
        let parameter = intrinsic::of_global(name).map(|(owner, name)| (self.intrinsics.get(owner).script(), name));
        let (script, name) = parameter.unwrap_or((self.script, name));
        Ok((script, find(script.program().module(), name)?))
    }

    pub(super) fn set(&self, name: &str, text: &str) -> Result<()> {
        let (script, slot) = self.global(name)?;
        let mut value = script.get(slot)?;
        self.write(text, &script.program().module().globals[slot].ty, &mut value, 0)?;
        Ok(script.set(slot, &value)?)
    }

    pub(super) fn get(&self, name: &str) -> Result<()> {
        let (script, slot) = self.global(name)?;
        let (ty, value) = (&script.program().module().globals[slot].ty, script.get(slot)?);
        match value.object(0).filter(|_| allocations::holds_allocation(ty)).cloned().map(RawAllocation::try_from) {
            Some(Ok(allocation)) => allocations::print(&allocation),
            _ => console::print(value::json(ty, value.bytes())),
        }
    }

    pub(super) fn invoke(&self, call: &Call) -> Result<()> {
        let slot = find_invokable(self.module, call)?;
        let parameters = &self.module.invokables[slot].parameters;
        let mut arguments = Value::zeroed(parameters.size as usize);
        for (field, text) in parameters.fields.iter().zip(&call.arguments) {
            self.write(text, &field.ty, &mut arguments, field.offset)
                .with_context(|| format!("argument `{}`", field.name))?;
        }
        Ok(self.script.invoke(slot, &arguments)?)
    }

    /// Writes what the user typed into part of a value.
    fn write(&self, text: &str, ty: &DataType, value: &mut Value, offset: u32) -> Result<()> {
        for reference in value::parse(text, ty, &mut value.bytes_mut()[offset as usize..])? {
            value.put_object(offset + reference.offset as u32, self.object(&reference)?);
        }
        Ok(())
    }

    fn object(&self, Reference { ty, text, .. }: &Reference) -> Result<Option<Object>> {
        Ok(Some(match ty {
            _ if text == "null" => return Ok(None),
            DataType::Pointer(target) => self.allocation(&text.parse()?, target)?.into(),
            DataType::Object(ObjectKind::Script) => {
                ensure!(text == "self", "an `rs_script` takes `self`, not `{text}`");
                self.script.clone().into()
            }
            DataType::Object(ObjectKind::Element) => Element::new(self.types.named(text)?).into(),
            DataType::Object(ObjectKind::Type) => {
                let Ok(Data::Zeros { element, shape }) = text.parse() else {
                    bail!("an `rs_type` is written as `float4[640x480]` is, not as `{text}`");
                };
                AllocationType::new(Element::new(self.types.named(&element)?), shape)?.into()
            }
            DataType::Object(ObjectKind::Sampler) => {
                let (_, filter, wrap) = SAMPLERS[words::find("sampler", text, SAMPLERS.map(|(name, ..)| name))?];
                Sampler::new(filter, wrap).into()
            }
            _ => self.allocation(&text.parse()?, &DataType::Void)?.into(),
        }))
    }
}
