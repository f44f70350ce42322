//! Gives a kernel whose cells race the result that its author saw on a phone.
//!
//! A phone runs few threads, and its compiler forwards stores, so many races go unnoticed there. On thousands of
//! threads they do not. Each remedy here gives an outcome that the race allowed, and changes nothing for a lone cell.
//!
//! | The race | The remedy |
//! | --- | --- |
//! | A global as scratch memory | A copy for each cell, in [`scratch`] |
//! | `bins[v]++`, `total += v`, `most = max(most, v)` | An atomic, in [`atomics`] |
//! | State that passes from cell to cell, such as a seed, or a maximum with its place | A [`CellOrder`] |
//! | An update of a copy, which is then copied back | Likewise, in [`bulk`] |

mod atomics;
mod bulk;
mod lanes;
mod places;
mod scratch;
mod updates;
mod words;

use super::{optimize, sweep};
use crate::inspect::spinning_atomic;
use crate::{Assumptions, Def, Function, KnownRegion, Op, Span, Type, Value};
use places::Places;

/// Copying one scratch global may show that another is one: a loop's counter, say, and then the array that it indexes.
const MAX_SCRATCH_ROUNDS: usize = 4;

/// Says that cells must run one after another, because each builds on what the last one left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellOrder {
    /// Whether cells meet that differ in x, and whether those do that differ in y or z.
    pub axes: [bool; 2],
    /// A store that others build on.
    pub span: Span,
}

impl CellOrder {
    /// Whether a launch with so many cells on each axis has any that meet.
    pub fn matters(&self, [across, down, deep]: [u32; 3]) -> bool {
        self.axes[0] && across > 1 || self.axes[1] && (down > 1 || deep > 1)
    }

    fn require(order: &mut Option<Self>, axes: [bool; 2], span: Span) {
        if axes != [false; 2] {
            let known = order.get_or_insert(Self { axes, span });
            known.axes = [0, 1].map(|axis| known.axes[axis] || axes[axis]);
        }
    }
}

/// What is known of a module's globals, by global.
pub(super) struct Globals<'g> {
    /// Whether a pointer may lead to it.
    pub escaping: &'g [bool],
    /// Whether any function may write it.
    pub written: &'g [bool],
}

/// Whether these functions, which are all that a kernel runs, may store to more than locals and the cell's own output.
pub(super) fn may_race<'f>(functions: impl Iterator<Item = &'f Function>) -> bool {
    let (mut stores_through_argument, mut passes_shared, mut stores_shared) = (false, false, false);
    for function in functions {
        let is_own = |region| matches!(function.region_of(region), KnownRegion::Local(_) | KnownRegion::Null);
        function.walk(Function::BODY, &mut |inst| match inst.op {
            Op::Store | Op::Copy(_) | Op::Zero(_) if is_argument(function, inst.args[0]) => {
                stores_through_argument = true;
            }
            Op::Store | Op::Copy(_) | Op::Zero(_) => stores_shared |= !is_own(inst.args[0]),
            Op::Call(_) => {
                let mut pointers = inst.args.iter().filter(|&&arg| function.ty(arg) == Type::POINTER);
                passes_shared |= pointers.any(|&pointer| match function.op_of(pointer) {
                    Some((Op::Construct, &[_, region])) => !is_own(region) && !is_argument(function, region),
                    _ => !matches!(function.def(pointer), Def::Parameter(Function::BODY, _)),
                });
            }
            _ => {}
        });
    }
    stores_shared || stores_through_argument && passes_shared
}

/// Whether a region is that of a pointer that the function is given.
fn is_argument(function: &Function, region: Value) -> bool {
    matches!(function.op_of(region), Some((Op::Extract(1), &[pointer]))
        if matches!(function.def(pointer), Def::Parameter(Function::BODY, _)))
}

/// The order for a kernel whose calls cannot all be inlined, if its functions both write and read one global.
pub(super) fn order_across_calls<'f>(functions: impl Iterator<Item = &'f Function>) -> Option<CellOrder> {
    let (mut stores, mut loads) = (Vec::new(), rustc_hash::FxHashSet::default());
    for function in functions {
        function.walk(
            Function::BODY,
            &mut |inst| match (inst.op, inst.args.first().map(|&it| function.region_of(it))) {
                (Op::Store, Some(KnownRegion::Global(global))) => stores.push((global, inst.span)),
                (Op::Load, Some(KnownRegion::Global(global))) => _ = loads.insert(global),
                _ => {}
            },
        );
    }
    stores.into_iter().find(|(global, _)| loads.contains(global)).map(|(_, span)| CellOrder { axes: [true; 2], span })
}

/// Gives an adapter that has no calls with its races remedied, if it has any, and the order that its cells still need.
pub(super) fn forgive(
    source: &Function,
    assumptions: &Assumptions<'_>,
    globals: &Globals<'_>,
) -> (Option<Function>, Option<CellOrder>) {
    // Whoever wrote a lock has seen to the races.
    if spinning_atomic(source).is_some() {
        return (None, None);
    }
    let places = Places::of(source, assumptions, globals);
    let (recut, bulk_order) = (lanes::match_stores(&places), bulk::order(&places));
    let source = recut.as_ref().unwrap_or(source);
    let (mut changed, mut rounds) = (None, 0);
    loop {
        let function = changed.as_ref().unwrap_or(source);
        let places = Places::of(function, assumptions, globals);
        let (updates, mut order) = (updates::find(&places), bulk_order);
        let copies = scratch::find(&places, &updates, &mut order);
        if copies.is_empty() || rounds == MAX_SCRATCH_ROUNDS {
            let mut changed = atomics::convert(&places, &updates, &mut order).or(changed);
            changed.iter_mut().for_each(sweep);
            return (changed, order);
        }
        changed = Some(optimize(&scratch::give_copies(function, &copies, assumptions), assumptions));
        rounds += 1;
    }
}
