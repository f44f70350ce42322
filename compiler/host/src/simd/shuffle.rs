//! Moves bytes between registers, in as few instructions as it can find.

use super::Vectorizer;
use super::lanes::WORDS;
use rsc_ir::{BinaryOp, Bounds, Constant, Conversion, Function, HostOp, IntBounds, Op, Scalar, Value, Values};

/// For each byte of a register of words, the register and the byte that it comes from; `None` for zero.
pub(super) type Picks = [Option<(Value, u8)>; 16];

/// The registers that some picks name, in order.
fn sources(picks: &Picks) -> Values {
    let mut sources = Values::new();
    for &(source, _) in picks.iter().flatten() {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

fn whole_words(words: [(Value, u8); 4]) -> Picks {
    std::array::from_fn(|byte| Some((words[byte / 4].0, 4 * words[byte / 4].1 + byte as u8 % 4)))
}

/// Where a byte lay before any shuffle.
pub(super) fn origin(function: &Function, (source, byte): (Value, u8)) -> Option<(Value, u8)> {
    let Some((Op::Host(HostOp::Shuffle), args)) = function.op_of(source) else { return Some((source, byte)) };
    let index = function.constant(args[2]).expect("an order is constant").byte(byte.into());
    origin(function, (*args[..2].get(usize::from(index / 16))?, index % 16))
}

impl Vectorizer<'_> {
    pub(super) fn shuffle(&mut self, picks: Picks) -> Value {
        if let Some(direct) = self.shortcut(&picks) {
            return direct;
        }
        let sources = sources(&picks);
        if let (&[a, b, c, d], Some((_, byte))) = (&sources[..], picks[0])
            && picks == whole_words([a, b, c, d].map(|source| (source, byte / 4)))
        {
            // A column of a matrix. The first steps serve its neighbour too.
            let (pair, place) = (byte / 8 * 2, byte / 4 % 2 * 2);
            let [upper, lower] = [[a, b], [c, d]]
                .map(|[a, b]| self.emit_shuffle(&whole_words([(a, pair), (b, pair), (a, pair + 1), (b, pair + 1)])));
            return self.emit_shuffle(&whole_words([
                (upper, place),
                (upper, place + 1),
                (lower, place),
                (lower, place + 1),
            ]));
        }
        // Two registers take three instructions, unless their words stay in place. One that the row shares takes none.
        let is_in_place = (0..).zip(&picks).all(|(at, pick)| pick.is_some_and(|pick| pick.1 == at));
        let is_shared = |&source: &Value| self.is_fixed_for_row(source);
        if sources.len() == 2 && !picks.contains(&None) && (is_in_place || !sources.iter().any(is_shared)) {
            return self.emit_shuffle(&picks);
        }
        let alone = |source| self.emit_shuffle(&picks.map(|pick| pick.filter(|pick| pick.0 == source)));
        let parts: Values = sources.into_iter().map(alone).collect();
        parts[1..].iter().fold(parts[0], |merged, &part| self.b.or(merged, part))
    }

    /// At most one shuffle, if the bytes are in one register or were before. This is what makes a copy a copy.
    pub(super) fn shortcut(&mut self, picks: &Picks) -> Option<Value> {
        let origins = picks.map(|pick| origin(self.b.function(), pick?));
        [origins, *picks].iter().find(|picks| sources(picks).len() <= 1).map(|picks| self.emit_shuffle(picks))
    }

    /// From one register, or from two with no zeros.
    fn emit_shuffle(&mut self, picks: &Picks) -> Value {
        let sources = sources(picks);
        let (Some(&a), Some(&b)) = (sources.first(), sources.last()) else { return self.b.zero(WORDS) };
        let order =
            picks.map(|pick| pick.map_or(HostOp::ZERO_BYTE, |(source, byte)| byte + 16 * u8::from(source != a)));
        if order.iter().copied().eq(0..16) {
            return a;
        }
        if let [Some(a), Some(b)] = [a, b].map(|source| self.b.function().constant(source)) {
            let byte = |index: u8| [a, b].get(usize::from(index / 16)).map_or(0, |it| it.byte((index % 16).into()));
            return self.b.constant(Constant::from_bytes(WORDS, |at| byte(order[at as usize])));
        }
        let ones = (0..16).filter(|&byte| picks[byte].is_some()).fold(0, |ones, byte| ones | 0xff << (8 * (byte % 4)));
        let order = self.b.constant(Constant::from_bytes(WORDS, |at| order[at as usize]));
        let shuffled = self.b.emit(Op::Host(HostOp::Shuffle), &[a, b, order], WORDS);
        self.b.assume(shuffled, Bounds::Int(IntBounds::new(Scalar::I32, i128::MIN, i128::MAX, ones)));
        shuffled
    }

    /// As [`shuffle`](Self::shuffle), where each pick is the low byte of a word that holds no more.
    pub(super) fn pack_bytes(&mut self, picks: Picks) -> Value {
        let sources = sources(&picks);
        let unclamped: Values = sources.iter().map(|&source| self.without_clamp(source)).collect();
        if let Some(direct) = (unclamped == sources).then(|| self.shortcut(&picks)).flatten() {
            return direct;
        }
        if sources.len() > 4 {
            return self.shuffle(picks);
        }
        let operands: Values = unclamped.iter().copied().cycle().take(4).collect();
        let packed = self.b.emit(Op::Host(HostOp::Saturate), &operands, WORDS);
        let place = |(source, byte): (Value, u8)| {
            Some((packed, 4 * sources.iter().position(|&it| it == source)? as u8 + byte / 4))
        };
        self.emit_shuffle(&picks.map(|pick| place(pick?)))
    }

    /// What gives a word of at most 255 when it is saturated.
    pub(super) fn without_clamp(&self, word: Value) -> Value {
        use BinaryOp::*;
        let function = self.b.function();
        let inside = |value, op, edge: fn(f64) -> bool| {
            let (inner, bits) = function.with_constant(value, op)?;
            let scalar = function.ty(value).scalar;
            edge(if scalar.is_float() { scalar.float(bits) } else { bits as f64 }).then_some(inner)
        };
        let below = |value, op| inside(value, op, |edge| (255.0..256.0).contains(&edge));
        let above = |value, op| inside(value, op, |edge| (0.0..1.0).contains(&edge));
        if let Some((Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned), &[float])) =
            function.op_of(word)
            && function.ty(float).scalar == Scalar::F32
        {
            let uncapped = below(float, FMin).filter(|&inner| !function.bounds(inner).float().nan).unwrap_or(float);
            return above(uncapped, FMax).unwrap_or(uncapped);
        }
        let mut value = word;
        while let Some(inner) = (below(value, SMin).or_else(|| above(value, SMax)))
            .or_else(|| below(value, UMin).filter(|&inner| function.bounds(inner).int().non_negative()))
        {
            value = inner;
        }
        value
    }
}
