//! What keeps a routine off the GPU.

use super::Lowering;
use crate::abi::Fallback;
use rsc_ir::{Function, FunctionId, Inst, KnownRegion, Op, Scalar, Service, Span, Value};

/// The most memory for one thread's locals. A GPU sets that much aside for every thread that it can hold.
pub(crate) const MAX_LOCAL_BYTES: u64 = 32 << 10;

impl Lowering<'_> {
    /// Refuses what no GPU can do, in a function with everything inlined.
    pub(super) fn refuse_operations(&self, function: &Function) -> Result<(), Fallback> {
        let mut reason = None;
        let obstacle = function.find(Function::BODY, &mut |inst| {
            reason = self.obstacle(function, inst);
            reason.is_some()
        });
        obstacle.zip(reason).map_or(Ok(()), |(inst, reason)| Err(self.fallback(reason, inst.span)))
    }

    fn obstacle(&self, function: &Function, inst: &Inst) -> Option<String> {
        let reason = match inst.op {
            Op::Call(callee) => {
                let calls_callee =
                    |id: FunctionId| self.module[id].find(Function::BODY, &mut |it| it.op == inst.op).is_some();
                if self.module.reachable_from([callee]).into_iter().any(calls_callee) {
                    return Some(format!("'{}' is recursive", self.module[callee].name));
                }
                "it passes the limit on the size of a shader once its calls are inlined"
            }
            Op::CallIndirect => "it calls through a function pointer",
            Op::Reserve(_) => "it has an array whose size is known only at run time",
            Op::Service(Service::Debug) if matches!(function.region_of(inst.args[0]), KnownRegion::Local(_)) => {
                "it sends a message whose text is in a local array"
            }
            Op::Service(Service::Debug | Service::Random) => return None,
            Op::Service(Service::SendToClient) => "it sends messages",
            Op::Service(Service::WallClock | Service::Uptime | Service::TimeStep | Service::UtcOffset) => {
                "it reads the clock"
            }
            Op::Service(Service::Launch(_) | Service::LaunchScript) => "it launches kernels",
            Op::Service(Service::CopyRange) => "it copies between allocations",
            Op::Service(service) if service.may_collect() => "it creates objects",
            Op::Service(_) => "it looks at the members of an element",
            _ => return None,
        };
        Some(reason.into())
    }

    /// Refuses what this device cannot do, in an optimised function.
    pub(super) fn refuse_excess(&mut self, function: &Function) -> Result<(), Fallback> {
        let bytes: u64 = function.locals.iter().map(|local| u64::from(local.bytes)).sum();
        if bytes > MAX_LOCAL_BYTES {
            let largest = function.locals.iter().max_by_key(|local| local.bytes).map_or(Span::NONE, |local| local.span);
            let reason = format!("its local arrays take {bytes} bytes, and the limit on a GPU is {MAX_LOCAL_BYTES}");
            return Err(self.fallback(reason, largest));
        }
        if self.script.device.features.float64 {
            return Ok(());
        }
        let is_double = |value: &Value| function.ty(*value).scalar == Scalar::F64;
        let uses_double = &mut |inst: &Inst| inst.results.iter().chain(&inst.args).any(is_double);
        match (function.find(Function::BODY, uses_double), function.spells_double) {
            (Some(_), Some(span)) => return Err(self.fallback("it uses 'double', and the device has no Float64", span)),
            (Some(_), None) => self.plan.narrows_double = true,
            (None, _) => {}
        }
        Ok(())
    }
}
