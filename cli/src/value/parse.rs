//! Reads the values of `--set` and `--arg`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::interface::{DataType, Struct};
use serde_json::value::RawValue;

use super::layout::{flatten, items, kind_of};
use super::number::Kind;
use crate::words::{count, find};

/// A pointer or a handle within a value, which only a running script can resolve.
pub struct Reference {
    pub offset: usize,
    pub ty: DataType,
    /// What the user wrote: DATA, `self` or `null`.
    pub text: String,
}

/// Writes a value over `bytes`, where fields that it leaves out keep what they hold.
///
/// The text is a single item, a comma list of the innermost items, or JSON.
pub fn parse(text: &str, ty: &DataType, bytes: &mut [u8]) -> Result<Vec<Reference>> {
    let mut writer = Writer { bytes, references: Vec::new() };
    writer.value(text, ty, 0)?;
    Ok(writer.references)
}

struct Writer<'a> {
    bytes: &'a mut [u8],
    references: Vec<Reference>,
}

impl Writer<'_> {
    fn value(&mut self, text: &str, ty: &DataType, offset: usize) -> Result<()> {
        match (ty, kind_of(ty), items(ty)) {
            (_, Some(kind), _) => self.number(text, kind, offset),
            (_, _, Some((item, length))) => self.list(text, ty, (&item, length), offset),
            (DataType::Struct(layout), ..) => self.fields(text, layout, offset),
            (DataType::Void, ..) => bail!("`void` has no values"),
            _ => {
                self.references.push(Reference { offset, ty: ty.clone(), text: unquote(text) });
                Ok(())
            }
        }
    }

    fn number(&mut self, text: &str, kind: Kind, offset: usize) -> Result<()> {
        kind.store(kind.parse(&unquote(text))?, &mut self.bytes[offset..])
    }

    fn list(&mut self, text: &str, ty: &DataType, (item, length): (&DataType, usize), offset: usize) -> Result<()> {
        let given: Vec<&str> = if text.trim_start().starts_with('[') {
            let list: Vec<&RawValue> = serde_json::from_str(text).context("not a JSON array")?;
            list.into_iter().map(RawValue::get).collect()
        } else {
            ensure!(!text.trim_start().starts_with('{'), "`{ty}` takes a comma list or a JSON array, not an object");
            text.split(',').collect()
        };
        let (item, offsets) = if given.first().is_some_and(|first| first.starts_with('[')) {
            (item.clone(), (0..length).map(|index| index * item.size() as usize).collect())
        } else {
            flatten(ty)
        };
        ensure!(given.len() == offsets.len(), "`{ty}` takes {}, not {}", count(offsets.len(), "value"), given.len());
        for (index, (text, within)) in given.into_iter().zip(offsets).enumerate() {
            self.value(text, &item, offset + within).with_context(|| format!("item {index}"))?;
        }
        Ok(())
    }

    fn fields(&mut self, text: &str, layout: &Struct, offset: usize) -> Result<()> {
        let given: BTreeMap<String, &RawValue> = serde_json::from_str(text).with_context(|| {
            let fields: Vec<_> = layout.fields.iter().map(|field| format!("\"{}\": ...", field.name)).collect();
            format!("a struct is written as JSON, {{{}}}", fields.join(", "))
        })?;
        for (name, text) in given {
            let field = &layout.fields[find("field", &name, layout.fields.iter().map(|field| &field.name))?];
            let offset = offset + field.offset as usize;
            match kind_of(&field.ty) {
                Some(kind) => self.number(text.get(), kind.with_bits(field.bits), offset),
                None => self.value(text.get(), &field.ty, offset),
            }
            .with_context(|| format!("field `{name}`"))?;
        }
        Ok(())
    }
}

/// JSON has only strings for `nan` and for DATA.
fn unquote(text: &str) -> String {
    serde_json::from_str(text).unwrap_or_else(|_| text.to_owned())
}
