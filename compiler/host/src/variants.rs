//! Keeps a kernel's code for particular values of the globals that [steer](crate::steering) it, and decides when more
//! is worth making.
//!
//! Values earn their code by the time that the general code has spent on them. Each compilation raises the price, so a
//! slider that keeps moving soon causes no more. Code that proves slower than the general code is only tried now and then.

use super::code::MachineCode;
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

/// Launches must take this many times as long as all compiling so far.
const THRIFT: u32 = 4;
/// Enough for the levels of a pyramid.
const MAX_VARIANTS: usize = 12;
/// One in this many launches tries code that has lost, since a time may have been spoilt.
const RETRIAL: u32 = 16;

/// What the words that steer a kernel hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings(pub(crate) SmallVec<[u32; 8]>);

struct Variant {
    settings: Settings,
    spent: Duration,
    code: Option<Arc<MachineCode>>,
    paces: Paces,
}

/// How the general code and a variant's compare. They give the same results, so either may take a launch.
#[derive(Default)]
struct Paces {
    /// For a cell, in the last launch of each. The general code's is 0 if it has had none.
    picoseconds: [u64; 2],
    /// The launches since the variant's last.
    rest: u32,
}

impl Paces {
    fn favours_variant(&self) -> bool {
        let [general, variant] = self.picoseconds;
        general == 0 || variant <= general + general / 8 || self.rest + 1 >= RETRIAL
    }

    fn note(&mut self, is_variant: bool, picoseconds: u64) {
        self.picoseconds[usize::from(is_variant)] = picoseconds;
        self.rest = if is_variant { 0 } else { self.rest.saturating_add(1) };
    }
}

#[derive(Default)]
pub(crate) struct Variants {
    /// The one that was used last comes first.
    known: Vec<Variant>,
    compiling: Duration,
}

impl Variants {
    pub fn has_code(&mut self, settings: &Settings) -> bool {
        self.variant(settings).code.is_some()
    }

    /// What should take the next launch, unless that is the general code.
    pub fn favoured_code(&mut self, settings: &Settings) -> Option<Arc<MachineCode>> {
        let variant = self.variant(settings);
        variant.code.clone().filter(|_| variant.paces.favours_variant())
    }

    /// Whether they lack code, and deserve it before a launch that should take so long.
    pub fn is_due(&mut self, settings: &Settings, launch: Duration) -> bool {
        let (price, variant) = (self.compiling * THRIFT, self.variant(settings));
        variant.code.is_none() && variant.spent.saturating_add(launch) >= price
    }

    pub fn note_launch(&mut self, settings: &Settings, time: Duration, is_variant: bool, picoseconds: u64) {
        let variant = self.variant(settings);
        variant.spent += time;
        variant.paces.note(is_variant, picoseconds);
    }

    pub fn note_compilation(&mut self, time: Duration) {
        self.compiling += time;
    }

    pub fn keep(&mut self, settings: &Settings, code: Arc<MachineCode>) {
        self.variant(settings).code = Some(code);
    }

    fn variant(&mut self, settings: &Settings) -> &mut Variant {
        let position = self.known.iter().position(|it| it.settings == *settings).unwrap_or_else(|| {
            if self.known.len() == MAX_VARIANTS {
                // Values that pass by must not push out code.
                let stalest = self.known.iter().rposition(|it| it.code.is_none());
                self.known.remove(stalest.unwrap_or(MAX_VARIANTS - 1));
            }
            let (settings, paces) = (settings.clone(), Paces::default());
            self.known.push(Variant { settings, spent: Duration::ZERO, code: None, paces });
            self.known.len() - 1
        });
        self.known[..=position].rotate_right(1);
        &mut self.known[0]
    }
}

#[cfg(test)]
mod tests {
    use super::{Paces, Settings, Variants};
    use std::time::Duration;

    #[test]
    fn values_earn_their_code_and_each_compilation_raises_the_price() {
        let (mut variants, millis) = (Variants::default(), Duration::from_millis);
        let [steady, other] = [1, 2].map(|value| Settings([value].into_iter().collect()));
        variants.note_compilation(millis(2));
        variants.note_launch(&steady, millis(6), false, 1);
        assert!(!variants.is_due(&steady, millis(1)) && variants.is_due(&steady, millis(2)));
        assert!(!variants.is_due(&other, millis(7)) && variants.is_due(&other, millis(8)));
        variants.note_compilation(millis(2));
        assert!(!variants.is_due(&other, millis(15)));
    }

    #[test]
    fn a_slower_variant_rests_until_a_retrial_shows_it_quicker() {
        let mut paces = Paces::default();
        let mut launches_of_variant = |launches, picoseconds| {
            let launch = |_: &u32| {
                let is_variant = paces.picoseconds[0] > 0 && paces.favours_variant();
                paces.note(is_variant, if is_variant { picoseconds } else { 100 });
                is_variant
            };
            (0..launches).filter(launch).count()
        };
        assert_eq!(launches_of_variant(10, 60), 9);
        assert_eq!(launches_of_variant(32, 170), 2);
        assert_eq!(launches_of_variant(32, 60), 32);
    }
}
