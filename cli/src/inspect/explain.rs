//! Puts what a checked script has counted into words.

use rsc_ir::interface::{DataType, Field};
use rsc_ir::{FunctionId, Module};
use rsc_runtime::Shape;

use super::holders::{Holder, Place};
use super::record::{Audit, DATA_TYPES, Mistake, Record, Target, word};
use crate::data::shape;
use crate::words::count;

/// The places that are described, when there are more.
const MAX_PLACES: usize = 20;

type Words = [u32; word::ALL];

impl Audit {
    /// A message for each place with faults. `module` is the rewritten one, and `table` the bytes of its counts.
    pub fn explain(&self, module: &Module, table: &[u8]) -> Vec<String> {
        let mut faults: Vec<(&Record, Words)> = Vec::new();
        for (record, bytes) in self.records.iter().zip(table.chunks_exact(size_of::<Words>())) {
            let words: Words = std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]));
            // Unrolling makes several records of one place.
            let is_same = |other: &Record| {
                (other.span, &other.target) == (record.span, &record.target) && other.mistake == record.mistake
            };
            match faults.iter_mut().find(|(other, _)| is_same(other)) {
                Some((_, known)) => {
                    let total = known[word::COUNT].saturating_add(words[word::COUNT]);
                    *known = std::array::from_fn(|at| if at == word::COUNT { total } else { known[at].max(words[at]) });
                }
                None if words[word::COUNT] > 0 => faults.push((record, words)),
                None => {}
            }
        }
        let more = faults.len().saturating_sub(MAX_PLACES);
        let shown = faults.iter().take(MAX_PLACES).map(|(record, words)| self.describe(module, record, words));
        shown.chain((more > 0).then(|| format!("and at {} more", count(more, "place")))).collect()
    }

    fn describe(&self, module: &Module, record: &Record, words: &Words) -> String {
        let shape_at = |at: usize| Shape { x: words[at], y: words[at + 1], z: words[at + 2] };
        let (launch, size) = (shape_at(word::CELL + 1), shape_at(word::ALLOCATION));
        let [cell_bytes, code, lanes] = [3, 4, 5].map(|at| words[word::ALLOCATION + at]);
        let (name, what, item_bytes) =
            match &record.target {
                Target::Global(global) => {
                    let (name, ty) = (&module[*global].name, &module[*global].ty);
                    let items = std::iter::successors(Some(ty), |ty| {
                        if let DataType::Array(item, _) = ty { Some(item) } else { None }
                    });
                    (format!("`{name}`"), format!("is {ty}"), items.skip(1).last().map(DataType::size))
                }
                Target::Local { declared, bytes } => {
                    let item = if let Mistake::Offset(item) = record.mistake { item.max(1) } else { 1 };
                    let name = format!("the local variable at {}", module.describe(*declared));
                    (
                        name,
                        format!("has {} of {}", count((bytes / item) as usize, "item"), count(item as usize, "byte")),
                        Some(item),
                    )
                }
                target => {
                    let number = DATA_TYPES.get((code as usize).wrapping_sub(1));
                    let what = match number {
                        Some(&number) => format!("is {}[{size}]", DataType::Number(number, lanes as u8)),
                        None => format!("has {size} cells of {}", count(cell_bytes as usize, "byte")),
                    };
                    (name_of_allocation(module, record.export, target), what, Some(cell_bytes))
                }
            };
        let span = |axis: usize, unit: u32| {
            let [least, most] = [!words[word::INDICES + 2 * axis], words[word::INDICES + 2 * axis + 1]]
                .map(|ordered| ((ordered ^ 1 << 31) as i32).div_euclid(unit.max(1) as i32));
            if least == most { least.to_string() } else { format!("{least} to {most}") }
        };
        let cause = match (&record.mistake, item_bytes) {
            (Mistake::Type(ty), _) => format!("access of the wrong type: {ty} in"),
            (Mistake::Offset(_), Some(item)) => format!("access out of range: index {} of", span(0, item)),
            (Mistake::Offset(_), None) => format!("access out of range: byte {} of", span(0, 1)),
            (Mistake::Cell, _) => {
                let axes = (0..3).map(|axis| span(axis, 1)).collect::<Vec<_>>();
                let shown = axes.iter().rposition(|axis| axis != "0").unwrap_or(0) + 1;
                format!(
                    "access out of range: index ({}) of",
                    axes[..shown.max(shape::lengths(size).count())].join(", ")
                )
            }
        };
        let mut text = format!(
            "{}: in `{}`: {cause} {name}, which {what}",
            module.describe(record.span),
            name_of(module, record.export)
        );
        text += &format!("; {}", count(words[word::COUNT] as usize, "time"));
        if launch.x > 0 {
            text += &format!(", first at {}", shape::position(launch, (!words[word::CELL]).into()));
        }
        let caller_of = |span| self.sites.get(span)?.caller.as_ref();
        for caller in std::iter::successors(caller_of(&record.span), |span| caller_of(span)) {
            text += &format!("\n    called from {}", module.describe(*caller));
        }
        text
    }
}

fn name_of(module: &Module, export: FunctionId) -> &str {
    let kernel = module.kernels.iter().find(|kernel| kernel.function == export).map(|kernel| &kernel.name);
    let reduction = module
        .reductions
        .iter()
        .find(|it| [it.initializer, it.accumulate, it.combine, it.outconverter].contains(&export));
    let invokable = module.invokables.iter().find(|invokable| invokable.function == export);
    kernel.or(reduction.map(|it| &it.name)).or(invokable.map(|it| &it.name)).unwrap_or(&module[export].name)
}

fn name_of_allocation(module: &Module, export: FunctionId, target: &Target) -> String {
    let mut names: Vec<_> = match target {
        Target::Held(places) => places.iter().filter_map(|&place| name_of_place(module, place)).collect(),
        &Target::Parameter(position) => {
            let kernel = module.kernels.iter().find(|kernel| kernel.function == export);
            return match kernel.zip(position.checked_sub(3)).map(|(kernel, index)| kernel.inputs.get(index)) {
                Some(Some(input)) => format!("the input `{}`", input.name),
                Some(None) => "the output".to_owned(),
                None => "an allocation".to_owned(),
            };
        }
        _ => Vec::new(),
    };
    names.dedup();
    if names.is_empty() { "an allocation".to_owned() } else { format!("`{}`", names.join("` or `")) }
}

fn name_of_place(module: &Module, Place { holder, offset }: Place) -> Option<String> {
    match holder {
        Holder::Global(global) => module.globals.get(global.index()).map(|it| path(it.name.clone(), &it.ty, offset)),
        Holder::Arguments(export) => {
            let invokable = module.invokables.iter().find(|invokable| invokable.function == export)?;
            let field = field_at(&invokable.parameters.fields, offset?)?;
            Some(path(field.name.clone(), &field.ty, offset.map(|offset| offset - field.offset)))
        }
    }
}

fn field_at(fields: &[Field], offset: u32) -> Option<&Field> {
    fields.iter().find(|field| (field.offset..field.offset + field.ty.size()).contains(&offset))
}

/// The name, with the members and indices that lead to an offset within it.
fn path(name: String, ty: &DataType, offset: Option<u32>) -> String {
    match (ty, offset) {
        (DataType::Array(item, _), Some(at)) if item.size() > 0 => {
            path(format!("{name}[{}]", at / item.size()), item, Some(at % item.size()))
        }
        (DataType::Struct(layout), Some(at)) => match field_at(&layout.fields, at) {
            Some(field) => path(format!("{name}.{}", field.name), &field.ty, Some(at - field.offset)),
            None => name,
        },
        _ => name,
    }
}
