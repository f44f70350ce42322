//! `--stats`: a summary of an allocation's numbers, lane by lane.

use anyhow::{Context, Result};

use super::session::Session;
use crate::data::Cells;
use crate::value::{Exact, flatten, kind_of};

/// Of the finite numbers of one lane.
#[derive(Clone, Default)]
struct Lane<'a> {
    /// The least and the greatest, each with its bytes.
    extremes: Option<[(Exact, &'a [u8]); 2]>,
    count: u64,
    /// Kept as a mean, since a sum of doubles may overflow.
    mean: f64,
}

impl Session<'_> {
    pub(super) fn stats(&mut self, name: &str) -> Result<()> {
        let allocation = self.named(name)?.cells;
        let cells = Cells::download(&allocation)?;
        let (leaf, offsets) = flatten(&cells.element);
        let kind = kind_of(&leaf).with_context(|| format!("its cells are `{}`, not numbers", cells.element))?;
        let (mut lanes, mut nan, mut infinite) = (vec![Lane::default(); offsets.len()], 0_u64, 0_u64);
        for cell in cells.iter() {
            let (mut has_nan, mut has_infinity) = (false, false);
            for (lane, &offset) in lanes.iter_mut().zip(&offsets) {
                let number = (kind.load(&cell[offset..]), &cell[offset..]);
                let float = number.0.to_f64();
                (has_nan, has_infinity) = (has_nan || float.is_nan(), has_infinity || float.is_infinite());
                if float.is_finite() {
                    let [least, most] = lane.extremes.get_or_insert([number; 2]);
                    *least = if number.0 < least.0 { number } else { *least };
                    *most = if number.0 > most.0 { number } else { *most };
                    lane.count += 1;
                    lane.mean += float / lane.count as f64 - lane.mean / lane.count as f64;
                }
            }
            (nan, infinite) = (nan + u64::from(has_nan), infinite + u64::from(has_infinity));
        }
        let list = |text: &dyn Fn(&Lane) -> Option<String>| {
            lanes.iter().map(|lane| text(lane).unwrap_or("null".to_owned())).collect::<Vec<_>>().join(",")
        };
        let [min, max] = [0, 1].map(|end| list(&|lane| Some(kind.json(lane.extremes?[end].1).to_string())));
        // Nine digits hide the rounding of the running mean.
        let rounded = |mean: f64| format!("{mean:.8e}").parse().unwrap_or(mean);
        let mean = list(&|lane| lane.extremes.map(|_| format!("{:?}", rounded(lane.mean))));
        self.print(format_args!(
            r#"{{"type":"{allocation}","min":[{min}],"max":[{max}],"mean":[{mean}],"nan":{nan},"infinite":{infinite}}}"#
        ))
    }
}
