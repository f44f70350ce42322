//! The operations that the host engine's passes add, for SIMD registers and machine addresses.

/// Operations of a processor. A *register* is an `i32x4` taken as 16 bytes, and an address is an `i64`. Unlike the rest
/// of the IR, an access here is not checked: whoever writes one has made sure of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HostOp {
    /// `(condition, value)`: returns the value from the function unless the condition holds.
    Require,
    /// `(boolx4) -> bool`: whether any lane is set.
    Any,
    /// `(a, b, constant order)`: each byte of the order picks one of the 32 bytes of two registers. If the two are one,
    /// it may be [`ZERO_BYTE`](Self::ZERO_BYTE) instead.
    Shuffle,
    /// `(a, b, c, d)`: a register of their lanes, each as the nearest of 0 to 255. An operand is an `i32x4`, or an
    /// `f32x4` that is first converted to one.
    Saturate,
    /// `(a, b)`: arithmetic on registers of lanes of this many bytes, 1 or 2. A shift's count is one constant `i32`.
    Narrow(u8, NarrowOp),
    /// `(register) -> i64`: its lower or upper half.
    Pair(u8),
    /// `(region) -> address, i32 bytes`. A region that the thread has not yet been given to read has no bytes.
    Readable,
    /// Likewise, to write.
    Writable,
    /// `() -> address, i32 bytes, i32`: one of the thread's tables for atomics. The last is its size if no atomic can
    /// pass it by, and otherwise 0.
    Table(u8),
    /// `(address)`: a scalar of this many bytes, or a register that starts with them.
    Read(u8),
    /// `(address, address, address, address)`: a register with so many bytes from each, zero-extended.
    Gather(u8),
    /// `(address, value)`: a scalar of this many bytes, or the first so many of a register.
    Write(u8),
    /// `(address, source address, i32 bytes)`: copies bytes, which may overlap.
    Move,
    /// `(address, i32, i32 bytes)`: sets bytes to the lowest of a word.
    Fill,
}

impl HostOp {
    /// What stands for zero in the order of a [`Shuffle`](Self::Shuffle).
    pub const ZERO_BYTE: u8 = 0x80;
}

/// As the [`BinaryOp`](crate::BinaryOp) of each name. Bytes have no product and no shift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum NarrowOp {
    Add,
    Sub,
    Mul,
    Shl,
    LShr,
    AShr,
    SMin,
    SMax,
    UMin,
    UMax,
    /// These two are unsigned.
    SaturatingAdd,
    SaturatingSub,
    /// `(a * b + 0x4000) >> 15` of signed halves, which are not both the least.
    MulRound,
    /// The signed halves of `a` and then of `b`, each as the nearest of 0 to 255.
    Pack,
}
