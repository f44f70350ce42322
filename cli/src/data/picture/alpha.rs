//! Colours multiplied by alpha, and back. Cells that are no pixels, or have no alpha, stay as they are.

use super::lanes::Lanes;
use crate::data::cells::Cells;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Alpha {
    /// Multiply colours by alpha on loading and divide on saving, as Android's bitmaps do
    Premultiplied,
    /// Give the file's own values to scripts and to intrinsics alike
    Straight,
}

fn alpha_lane(cells: &Cells) -> Option<(Lanes, usize)> {
    let lanes = Lanes::of(&cells.element).ok()?;
    Some((lanes, lanes.alpha()?))
}

pub fn is_opaque(cells: &Cells) -> bool {
    alpha_lane(cells).is_none_or(|(lanes, alpha)| cells.iter().all(|cell| lanes.get(cell, alpha) >= 1.0))
}

/// A byte of 1 counts too: it is what `out.a = 1.0f` leaves.
pub(super) fn is_invisible(cells: &Cells) -> bool {
    alpha_lane(cells).is_some_and(|(lanes, alpha)| cells.iter().all(|cell| lanes.get(cell, alpha) <= 1.0 / 255.0))
}

pub fn premultiply(cells: &mut Cells) {
    scale_colours(cells, |alpha| alpha.max(0.0));
}

pub fn unpremultiply(cells: &mut Cells) {
    scale_colours(cells, |alpha| if alpha > 0.0 { 1.0 / alpha } else { 1.0 });
}

fn scale_colours(cells: &mut Cells, factor_of: impl Fn(f64) -> f64) {
    let Some((lanes, last)) = alpha_lane(cells) else { return };
    for cell in cells.bytes.chunks_exact_mut(cells.element.size() as usize) {
        let alpha = lanes.get(cell, last);
        if alpha < 1.0 {
            let factor = factor_of(alpha);
            (0..last).for_each(|lane| lanes.set(cell, lane, lanes.get(cell, lane) * factor));
        }
    }
}

/// Lays premultiplied pixels over black.
pub fn make_opaque(cells: &mut Cells) {
    let Some((lanes, last)) = alpha_lane(cells) else { return };
    cells.bytes.chunks_exact_mut(cells.element.size() as usize).for_each(|cell| lanes.set(cell, last, 1.0));
}
