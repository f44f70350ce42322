//! Keeps a kernel's code for particular values of the globals that [steer](crate::steering) it, and decides when more
//! is worth making.
//!
//! Values earn their code by the time that the general code has spent on them. Each compilation raises the price, so a
//! slider that keeps moving soon causes no more.

use super::code::MachineCode;
use smallvec::SmallVec;
use std::sync::Arc;
use std::time::Duration;

/// Launches must take this many times as long as all compiling so far.
const THRIFT: u32 = 4;
/// Enough for the levels of a pyramid.
const MAX_VARIANTS: usize = 12;

/// What the words that steer a kernel hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings(pub(crate) SmallVec<[u32; 8]>);

struct Variant {
    settings: Settings,
    spent: Duration,
    code: Option<Arc<MachineCode>>,
}

#[derive(Default)]
pub(crate) struct Variants {
    /// The one that was used last comes first.
    known: Vec<Variant>,
    compiling: Duration,
}

impl Variants {
    pub fn code(&mut self, settings: &Settings) -> Option<Arc<MachineCode>> {
        self.variant(settings).code.clone()
    }

    /// Whether they lack code, and deserve it before a launch that should take so long.
    pub fn is_due(&mut self, settings: &Settings, launch: Duration) -> bool {
        let (price, variant) = (self.compiling * THRIFT, self.variant(settings));
        variant.code.is_none() && variant.spent.saturating_add(launch) >= price
    }

    pub fn note_launch(&mut self, settings: &Settings, time: Duration) {
        self.variant(settings).spent += time;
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
            self.known.push(Variant { settings: settings.clone(), spent: Duration::ZERO, code: None });
            self.known.len() - 1
        });
        self.known[..=position].rotate_right(1);
        &mut self.known[0]
    }
}

#[cfg(test)]
mod tests {
    use super::{Settings, Variants};
    use std::time::Duration;

    #[test]
    fn values_earn_their_code_and_each_compilation_raises_the_price() {
        let (mut variants, millis) = (Variants::default(), Duration::from_millis);
        let [steady, other] = [1, 2].map(|value| Settings([value].into_iter().collect()));
        variants.note_compilation(millis(2));
        variants.note_launch(&steady, millis(6));
        assert!(!variants.is_due(&steady, millis(1)) && variants.is_due(&steady, millis(2)));
        assert!(!variants.is_due(&other, millis(7)) && variants.is_due(&other, millis(8)));
        variants.note_compilation(millis(2));
        assert!(!variants.is_due(&other, millis(15)));
    }
}
