//! Follows a handle or a pointer back to where the host put it.

use std::collections::{HashMap, HashSet};

use rsc_ir::{BinaryOp, Def, Function, FunctionId, GlobalId, KnownRegion, LocalId, Op, Value};

/// Memory that the host fills.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Global(GlobalId),
    /// What the parameter of an export's function points at: an invokable's arguments.
    Arguments(FunctionId),
}

/// Bytes of a holder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub holder: Holder,
    /// `None` if it is computed at run time.
    pub offset: Option<u32>,
}

impl Place {
    /// Whether it may lie within the `bytes` from `start`.
    pub fn is_within(self, holder: Holder, start: u32, bytes: u32) -> bool {
        self.holder == holder && self.offset.is_none_or(|offset| (start..start + bytes).contains(&offset))
    }
}

pub struct Tracer<'a> {
    function: &'a Function,
    /// The export that the function is a copy of.
    export: FunctionId,
    /// What may become each loop's parameter and each construct's result.
    flows: HashMap<Value, Vec<Value>>,
    /// Each offset and value. A handle stays in its local variable if the script may create objects.
    stores: HashMap<LocalId, Vec<[Value; 2]>>,
}

impl<'a> Tracer<'a> {
    pub fn new(function: &'a Function, export: FunctionId) -> Self {
        let mut flows: HashMap<_, Vec<_>> = HashMap::new();
        function.for_each_flow(&mut |receiver, value| flows.entry(receiver).or_default().push(value));
        let mut stores: HashMap<_, Vec<_>> = HashMap::new();
        function.walk(Function::BODY, &mut |inst| {
            if let (Op::Store, &[region, offset, value]) = (inst.op, &inst.args[..])
                && let KnownRegion::Local(local) = function.region_of(region)
            {
                stores.entry(local).or_default().push([offset, value]);
            }
        });
        Self { function, export, flows, stores }
    }

    /// The places that a value, or a part of it, may have been loaded from.
    pub fn sources(&self, value: Value) -> Vec<Place> {
        let (mut pending, mut seen, mut places) = (vec![value], HashSet::new(), Vec::new());
        while let Some(value) = pending.pop() {
            match self.function.op_of(value) {
                _ if !seen.insert(value) => {}
                Some((Op::Load, &[region, offset])) => match self.function.region_of(region) {
                    KnownRegion::Local(local) => {
                        let stores = self.stores.get(&local).into_iter().flatten();
                        pending.extend(stores.filter(|store| self.may_meet(**store, [offset, value])).map(|it| it[1]));
                    }
                    _ => places.extend(self.place(region, offset)),
                },
                Some((Op::Select, [_, choices @ ..])) => pending.extend(choices),
                Some((Op::Construct | Op::Extract(_) | Op::Convert(_), parts)) => pending.extend(parts),
                Some((Op::Binary(BinaryOp::LShr), &[wide, _])) => pending.push(wide),
                _ => pending.extend(self.flows.get(&value).into_iter().flatten()),
            }
        }
        places
    }

    /// Whether two values may overlap, each at its offset.
    fn may_meet(&self, a: [Value; 2], b: [Value; 2]) -> bool {
        let bytes = |[offset, value]: [Value; 2]| {
            self.function.constant_bits(offset).map(|start| start..start + u64::from(self.function.ty(value).bytes()))
        };
        bytes(a).zip(bytes(b)).is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
    }

    /// The place that an access reaches, if it is in a holder.
    pub fn place(&self, region: Value, offset: Value) -> Option<Place> {
        let constant = |value| self.function.constant_bits(value).map(|bits| bits as u32);
        if let KnownRegion::Global(global) = self.function.region_of(region) {
            return Some(Place { holder: Holder::Global(global), offset: constant(offset) });
        }
        let offset = match self.function.op_of(offset) {
            Some((Op::Binary(BinaryOp::Add), &[base, step])) if self.parameter(base) == Some(0) => constant(step),
            _ => self.parameter(offset).map(|_| 0),
        };
        (self.parameter(region)? == 0).then_some(Place { holder: Holder::Arguments(self.export), offset })
    }

    /// The position of the pointer parameter that a value is half of.
    pub fn parameter(&self, value: Value) -> Option<usize> {
        let Some((Op::Extract(_), &[pointer])) = self.function.op_of(value) else { return None };
        match self.function.def(pointer) {
            Def::Parameter(block, position) if block == Function::BODY => Some(position as usize),
            _ => None,
        }
    }
}
