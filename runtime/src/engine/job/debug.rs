//! `rsDebug` lines, in Android's format.

use super::events::Events;
use rsc_ir::DebugFormat;
use rsc_ir::interface::Number;

/// Prints the operands of [`rsc_ir::Service::Debug`].
pub(crate) fn print(events: &Events, label: &[u8], code: u32, words: &[u32]) {
    let label = String::from_utf8_lossy(label);
    let (words, cell) =
        words.split_at(if code & DebugFormat::WITH_CELL == 0 { words.len() } else { words.len().saturating_sub(3) });
    let axes = "xyz".chars().zip(cell).filter(|&(_, &coordinate)| coordinate != u32::MAX);
    let cell = axes.map(|(axis, coordinate)| format!("{axis}={coordinate}")).collect::<Vec<_>>().join(", ");
    let cell = if cell.is_empty() { cell } else { format!("  at {cell}") };
    for text in
        DebugFormat::from_code(code & !DebugFormat::WITH_CELL).map(|format| lines(format, words)).unwrap_or_default()
    {
        events.debug(&format!("{label} {text}{cell}"));
    }
}

fn lines(format: DebugFormat, words: &[u32]) -> Vec<String> {
    let word = |index: usize| words.get(index).copied().unwrap_or(0);
    let double_word = |index: usize| u64::from(word(2 * index)) | u64::from(word(2 * index + 1)) << 32;
    match format {
        DebugFormat::Pointer => vec![format!("{:#x}", double_word(0))],
        DebugFormat::Number(number, lanes) => {
            let scalar = number.scalar();
            let lane =
                |index| if scalar.bits() == 64 { double_word(index) } else { u64::from(word(index)) & scalar.mask() };
            vec![numbers(number, &(0..lanes.into()).map(lane).collect::<Vec<_>>())]
        }
        DebugFormat::Matrix(order) => {
            let order = usize::from(order);
            let line = |row: usize| {
                let cells = (0..order).map(|column| decimal(Number::F32, word(column * order + row).into()));
                let (open, close) = (if row == 0 { '{' } else { ' ' }, if row + 1 == order { "}" } else { "" });
                format!("{open}{}{close}", cells.collect::<Vec<_>>().join(", "))
            };
            (0..order).map(line).collect()
        }
    }
}

fn numbers(number: Number, lanes: &[u64]) -> String {
    let values: Vec<_> = lanes.iter().map(|&bits| decimal(number, bits)).collect();
    let hex = lanes.iter().map(|bits| format!("{bits:#x}")).collect::<Vec<_>>().join(" ");
    match (number, lanes) {
        (Number::F16, _) => format!("{{{}}} {{{hex}}}", values.join(" ")),
        (Number::F32 | Number::F64, [bits]) => format!("{}, {bits:#010x}", values[0]),
        (Number::F32 | Number::F64, _) => format!("{{{}}}", values.join(", ")),
        (_, [_]) => format!("{}  {hex}", values[0]),
        _ => format!("{{{}}}  {hex}", values.join(", ")),
    }
}

/// As C's `%d`, `%u` or `%f`.
fn decimal(number: Number, bits: u64) -> String {
    match number.scalar() {
        scalar if scalar.is_float() => format!("{:.6}", scalar.float(bits)).to_lowercase(),
        scalar if number.is_signed_int() => scalar.signed(bits).to_string(),
        _ => bits.to_string(),
    }
}
