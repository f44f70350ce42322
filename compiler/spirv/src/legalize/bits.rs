//! Casts between types of one size: the lanes become pieces of at most a word, which are regrouped.

use super::float_bits::{half_from_bits, half_to_bits};
use super::wide::Wide;
use super::words::Words;
use super::{Lane, Legalizer};
use rsc_ir::{Builder, Scalar, Type, Value, Values};

impl Legalizer {
    pub(super) fn bitcast(&self, b: &mut Builder<'_>, lanes: &[Lane], to: Type) -> Values {
        let pieces: Values = lanes.iter().flat_map(|&lane| self.pieces(b, lane)).collect();
        let pieces = regroup(b, &pieces, lanes[0].scalar.bits().min(32), to.scalar.bits().min(32));
        match to.scalar {
            Scalar::F16 => pieces.iter().map(|&piece| half_from_bits(b, piece)).collect(),
            Scalar::F32 => pieces.iter().map(|&piece| b.bitcast(piece, Type::F32)).collect(),
            Scalar::F64 => pieces.chunks(2).map(|it| Wide { low: it[0], high: it[1] }.join(b, Type::F64)).collect(),
            _ => pieces,
        }
    }

    fn pieces(&self, b: &mut Builder<'_>, lane: Lane) -> Values {
        match lane.scalar {
            Scalar::F16 => Values::from_slice(&[half_to_bits(b, lane.value)]),
            Scalar::F32 => Values::from_slice(&[b.bits_of(lane.value)]),
            Scalar::F64 => Wide::split(b, lane.value).parts(),
            _ => lane.parts().collect(),
        }
    }
}

/// Pieces of `from` bits as pieces of `to` bits, lowest first. In both, the rest of each word is arbitrary.
fn regroup(b: &mut Builder<'_>, pieces: &[Value], from: u32, to: u32) -> Values {
    if from >= to {
        let starts = pieces.iter().flat_map(|&piece| (0..from / to).map(move |position| (piece, position * to)));
        return starts.map(|(piece, start)| b.lshr(piece, start)).collect();
    }
    let join = |group: &[Value]| {
        (0..).zip(group).fold(b.i32(0), |joined, (position, &piece)| {
            let is_top = (position + 1) * from == to;
            let piece = if is_top { piece } else { b.mask(piece, (1 << from) - 1) };
            let placed = b.shl(piece, position * from);
            b.or(joined, placed)
        })
    };
    pieces.chunks((to / from) as usize).map(join).collect()
}
