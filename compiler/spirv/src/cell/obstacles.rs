//! What keeps a routine off the GPU.

use super::Lowering;
use crate::abi::Fallback;
use crate::floats::software_cost;
use rsc_ir::analysis::spinning_atomic;
use rsc_ir::{Function, FunctionId, Inst, KnownRegion, Op, Service, Span};

/// The most memory for one thread's locals. A GPU sets that much aside for every thread that it can hold.
pub(crate) const MAX_LOCAL_BYTES: u64 = 32 << 10;

/// The most instructions that may stand in for a cell's floats. Drivers take seconds to compile as many.
const MAX_EMULATION: usize = 100_000;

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

    /// Vulkan does not promise that a thread makes progress while another waits for it.
    pub(super) fn refuse_spinning(&self, function: &Function) -> Result<(), Fallback> {
        let reason = "a cell waits in a loop for another, which a GPU may never get round to";
        spinning_atomic(function).map_or(Ok(()), |atomic| Err(self.fallback(reason, atomic.span)))
    }

    /// Refuses what this device cannot do, in an optimised function.
    pub(super) fn refuse_excess(&mut self, function: &Function) -> Result<(), Fallback> {
        let bytes: u64 = function.locals.iter().map(|local| u64::from(local.bytes)).sum();
        if bytes > MAX_LOCAL_BYTES {
            let largest = function.locals.iter().max_by_key(|local| local.bytes).map_or(Span::NONE, |local| local.span);
            let reason = format!("its local arrays take {bytes} bytes, and the limit on a GPU is {MAX_LOCAL_BYTES}");
            return Err(self.fallback(reason, largest));
        }
        let emulation = software_cost(function, self.script.device);
        if emulation > MAX_EMULATION {
            let reason = "the device lacks doubles or subnormals, and it has too much arithmetic to emulate them";
            return Err(self.fallback(reason, function.spells_double.unwrap_or(Span::NONE)));
        }
        self.plan.emulates_floats |= emulation > 0;
        Ok(())
    }
}
