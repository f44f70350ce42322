//! Gives the arms that call one large function a single call of it, so that it is inlined once.
//!
//! They become one arm: a switch that computes the arguments, the call, and a switch that runs each old arm with the
//! result in hand. What comes before the call thus runs twice, so neither it nor the call may change anything.

use crate::rewrite::{Rewrite, Rewriter};
use crate::{BlockId, Effect, Function, FunctionId, Inst, KnownRegion, Op, Type, Value, Values};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The instructions that a switch must save. With fewer, constant arguments and straight code are worth more.
const LEAST_SAVING: usize = 6_000;
/// What an arm gains by sharing.
const ARM_COST: usize = 16;

/// What is known of a function, with all that it calls.
#[derive(Clone, Copy)]
pub(in crate::passes) struct CalleeFacts {
    pub inlined_size: usize,
    /// Whether it changes nothing but its own locals.
    pub only_reads: bool,
}

/// Gives `None` for a function that is on a cycle with the caller.
type Callees<'c> = &'c dyn Fn(FunctionId) -> Option<CalleeFacts>;

impl CalleeFacts {
    pub fn of(function: &Function, callees: Callees<'_>) -> Self {
        let mut facts = Self { inlined_size: 0, only_reads: true };
        function.walk(Function::BODY, &mut |inst| {
            let callee = if let Op::Call(id) = inst.op { callees(id) } else { None };
            facts.inlined_size = facts.inlined_size.saturating_add(callee.map_or(1, |it| it.inlined_size));
            facts.only_reads &= only_reads(inst, callees)
                || matches!(inst.op, Op::Store | Op::Zero(_) | Op::Copy(_))
                    && matches!(function.region_of(inst.args[0]), KnownRegion::Local(_));
        });
        facts
    }
}

fn only_reads(inst: &Inst, callees: Callees<'_>) -> bool {
    match inst.op {
        Op::Call(id) => callees(id).is_some_and(|it| it.only_reads),
        op => op.effect() <= Effect::Reads || matches!(op, Op::Check(_)),
    }
}

/// Gives `None` if no switch gains enough.
pub(in crate::passes) fn share_calls(source: &Function, callees: Callees<'_>) -> Option<Function> {
    let mut pass = Sharer { callees, results: FxHashMap::default() };
    source.find(Function::BODY, &mut |inst| inst.op == Op::Switch && !pass.groups(source, inst).is_empty())?;
    Some(crate::passes::apply(&mut pass, source, None))
}

/// A call, by its arm and its position there.
type Site = (BlockId, usize);

struct Sharer<'c> {
    callees: Callees<'c>,
    /// By the first result of each call that has been made ahead.
    results: FxHashMap<Value, Values>,
}

impl Sharer<'_> {
    /// The arms that should share a call, by callee.
    fn groups(&self, source: &Function, switch: &Inst) -> BTreeMap<FunctionId, Vec<Site>> {
        let size = |id| (self.callees)(id).map_or(0, |it| it.inlined_size);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &arm in &switch.blocks[..switch.blocks.len() - 1] {
            let is_repeatable = |inst: &Inst| !inst.op.is_construct() && only_reads(inst, self.callees);
            // What comes before is written twice, so it is the first call or none.
            let first =
                source.insts(arm).enumerate().find(|(_, it)| matches!(it.op, Op::Call(_)) || !is_repeatable(it));
            if let Some((position, call @ &Inst { op: Op::Call(id), .. })) = first
                && is_repeatable(call)
                && !call.results.is_empty()
                // A pointer that is chosen at run time would hide where it leads.
                && call.args.iter().chain(&call.results).all(|&it| source.ty(it) != Type::POINTER)
            {
                groups.entry(id).or_default().push((arm, position));
            }
        }
        let saving =
            |id, sites: &[Site]| size(id).saturating_mul(sites.len() - 1).saturating_sub(ARM_COST * sites.len());
        groups.retain(|&id, sites| saving(id, sites) > 0);
        if groups.iter().map(|(&id, sites)| saving(id, sites)).fold(0, usize::saturating_add) < LEAST_SAVING {
            groups.clear();
        }
        groups
    }

    /// Writes a switch over arms of the source, of which the last is the default.
    fn switch_over(
        &mut self,
        to: &mut Rewriter<'_>,
        selector: Value,
        sites: &[Site],
        types: &[Type],
        write: impl Fn(&mut Self, &mut Rewriter<'_>, Site) -> Values,
    ) -> Values {
        let mut arms = Vec::new();
        for &site in sites {
            to.b.open_block();
            let values = write(self, to, site);
            arms.push((to.source[site.0].cases.clone(), to.b.close_block(&values)));
        }
        let (_, default) = arms.pop().expect("a group has arms");
        to.b.switch(selector, arms, default, types)
    }

    fn write_group(&mut self, to: &mut Rewriter<'_>, selector: Value, sites: &[Site], types: &[Type]) -> Values {
        let source = to.source;
        let call_at = |(arm, position): Site| &source[source[arm].insts[position]];
        let call = call_at(sites[0]);
        let args = self.switch_over(to, selector, sites, &source.types_of(&call.args), |_, to, site| {
            for inst in source.insts(site.0).take(site.1) {
                to.b.set_span(inst.span);
                to.copy(inst);
            }
            to.values(&call_at(site).args)
        });
        to.b.set_span(call.span);
        let results = to.b.emit_many(call.op, &args, &source.types_of(&call.results));
        self.results.extend(sites.iter().map(|&site| (call_at(site).results[0], results.clone())));
        self.switch_over(to, selector, sites, types, |this, to, (arm, _)| to.block(this, arm))
    }
}

impl Rewrite for Sharer<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        match inst.results.first().and_then(|first| self.results.get(first)) {
            Some(results) => inst.results.iter().zip(results).for_each(|(&old, &new)| to.define(old, &[new])),
            None => to.copy(inst),
        }
    }

    fn switch(&mut self, to: &mut Rewriter<'_>, inst: &Inst, types: &[Type]) -> Option<Values> {
        let (source, selector) = (to.source, to.value(inst.args[0]));
        let groups = Some(self.groups(source, inst)).filter(|groups| !groups.is_empty())?;
        let shared: rustc_hash::FxHashSet<_> = groups.values().flatten().map(|&(arm, _)| arm).collect();
        let mut arms = Vec::new();
        for sites in groups.values() {
            to.b.open_block();
            let values = self.write_group(to, selector, sites, types);
            arms.push((
                sites.iter().flat_map(|&(arm, _)| &source[arm].cases).copied().collect(),
                to.b.close_block(&values),
            ));
        }
        for &arm in inst.blocks.iter().filter(|arm| !shared.contains(arm)) {
            to.b.open_block();
            let values = to.block(self, arm);
            arms.push((source[arm].cases.clone(), to.b.close_block(&values)));
        }
        let (_, default) = arms.pop()?;
        to.b.set_span(inst.span);
        Some(to.b.switch(selector, arms, default, types))
    }
}
