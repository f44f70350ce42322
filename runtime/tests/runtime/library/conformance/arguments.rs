//! The arguments that a function is tried with: edge values in every combination, then seeded random ones.

use std::f64::consts::FRAC_PI_2;

use super::error::Format;
use super::functions::Domain;

struct Random(fastrand::Rng);

impl Random {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.f64_inclusive()
    }

    /// Spreads its values over magnitudes, and over the places where functions have zeros, poles and ties.
    fn number(&mut self, format: Format) -> f64 {
        let unit = self.between(-1.0, 1.0);
        match self.0.u32(..8) {
            0 | 1 if format == Format::Float => f32::from_bits(self.0.u32(..)).into(),
            0 | 1 => half::f16::from_bits(self.0.u16(..)).into(),
            2 => unit * 4.0,
            3 => unit * 160.0,
            4 => unit * self.between(-12.0, 16.0).exp2(),
            5 => 1.0 + unit * self.between(-24.0, -1.0).exp2(),
            6 => (unit * 100.0).round() / 2.0,
            _ => (unit * self.between(0.0, 14.0).exp2()).round() * FRAC_PI_2,
        }
    }

    fn draw(&mut self, domain: Domain, format: Format) -> f64 {
        let value = format.round(domain.fit(self.number(format)));
        match domain {
            Domain::Between(low, high) if !domain.holds(value) => {
                format.round(self.between(low.max(-format.largest()), high.min(format.largest())))
            }
            _ if !domain.holds(value) => 3.0,
            _ => value,
        }
    }
}

impl Domain {
    fn fit(self, value: f64) -> f64 {
        if matches!(self, Self::Integers(_)) { value.trunc() + 0.0 } else { value }
    }

    fn holds(self, value: f64) -> bool {
        match self {
            Self::All => true,
            Self::Between(low, high) => (low..=high).contains(&value),
            Self::Integers(most) => value.abs() <= most,
        }
    }
}

/// Edge values, with both signs. There are fewer for a function of three arguments.
fn edges(domain: Domain, format: Format, arity: usize) -> Vec<f64> {
    let (step, largest) = (format.ulp(1.0), format.largest());
    let few = [0.0, 1.0, f64::INFINITY, format.ulp(0.0), format.least_normal(), largest, 1.0 + step];
    let more = [0.5, 1.5, 2.0, 2.5, 3.0, 10.0, 1.0 - step / 2.0, 0.5 - step / 4.0, 1.0 / step + 1.0, 88.7, 89.4, 1e6];
    let magnitudes = few.into_iter().chain(more.into_iter().filter(|_| arity < 3));
    let values = magnitudes.flat_map(|value| [value, -value]).chain([f64::NAN]);
    values.map(|value| format.round(domain.fit(value))).filter(|&value| domain.holds(value)).collect()
}

/// A multiple of four triples, at least `count` of them random. Arguments that the function lacks are 1.
pub fn arguments(domains: &[Domain], format: Format, count: usize) -> Vec<[f64; 3]> {
    let mut triples = vec![[1.0; 3]];
    for (position, &domain) in domains.iter().enumerate() {
        let with = |mut triple: [f64; 3], edge| {
            triple[position] = edge;
            triple
        };
        let edges = edges(domain, format, domains.len());
        triples = triples.iter().flat_map(|&triple| edges.iter().map(move |&edge| with(triple, edge))).collect();
    }
    let mut random = Random(fastrand::Rng::with_seed(2024));
    let total = (triples.len() + count).next_multiple_of(4);
    triples.resize_with(total, || std::array::from_fn(|i| domains.get(i).map_or(1.0, |&d| random.draw(d, format))));
    triples
}
