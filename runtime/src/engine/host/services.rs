//! What scripts ask of the runtime: launches, new objects, copies, messages, debug lines and clocks.

use super::run::HostRun;
use crate::engine::job::{Arguments, debug};
use crate::memory::{Held, Instance, Storage};
use crate::types::{AllocationType, CellRange, Element, Error, Result, Shape, YuvFormat, invalid, lock, require};
use rsc_host::{Cause, ScriptMemory};
use rsc_ir::interface::{DataType, ObjectKind};
use rsc_ir::{Routine, Service, region};
use smallvec::SmallVec;
use std::sync::{Arc, LazyLock};
use std::time::{Instant, SystemTime};

/// `RS_ALLOCATION_USAGE_SCRIPT | RS_ALLOCATION_USAGE_GRAPHICS_TEXTURE`: all that a script may ask for.
const SCRIPT_USAGES: u32 = 3;

impl HostRun<'_> {
    pub fn serve(&self, service: Service, arguments: &[u32], memory: &mut ScriptMemory<'_>) -> Result<u64, Cause> {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        if service.may_collect() && !memory.in_kernel() {
            self.resources.heap.objects.collect_if_due(&|visit| memory.live_handles(visit));
        }
        let done = |()| 0;
        match (service, arguments) {
            (Service::Launch(kernel), &[region, offset, ref handles @ ..]) => {
                let range = read_range(memory, region, offset)?;
                self.launch_own(kernel, handles, range).map(done)
            }
            (Service::LaunchScript, &[script, input, output, data, data_offset, bytes, region, offset]) => {
                let range = read_range(memory, region, offset)?;
                let user_data = match (data, bytes) {
                    (region::NULL, _) => None,
                    (_, 0) => Some(read_bytes(memory, data, data_offset, u32::MAX)?),
                    _ => Some(read_bytes(memory, data, data_offset, bytes)?),
                };
                self.launch_root(script, [input, output], user_data.as_deref(), range, memory).map(done)
            }
            (Service::CreateElement, &[data_type, kind, lanes]) => {
                self.created(create_element(data_type, kind, lanes).map(Held::Element))
            }
            (Service::CreateType, &[element, x, y, z, mipmaps, faces, yuv]) => {
                self.created(self.create_type(element, Shape { x, y, z }, [mipmaps != 0, faces != 0], yuv))
            }
            (Service::CreateAllocation, &[ty, _mipmaps, usage]) => {
                self.created(self.create_allocation(ty, usage, memory))
            }
            (
                Service::CopyRange,
                &[to, x, y, level, face, width, height, from, from_x, from_y, from_level, from_face],
            ) => {
                let to = self.allocation(to)?.view(level, face, CellRange::ALL)?;
                let from = self.allocation(from)?.view(from_level, from_face, CellRange::ALL)?;
                let range = CellRange::at([from_x, from_y, 0], [width, height, 1]);
                // Other threads of a kernel hold on to the host's copy.
                let device = self.resources.heap.device().filter(|_| !memory.in_kernel());
                Ok(to.copy_from([x, y, 0], &from, range, device).map(done)?)
            }
            (
                Service::SubElement
                | Service::SubElementArraySize
                | Service::SubElementOffset
                | Service::SubElementName,
                &[element, index, ref rest @ ..],
            ) => self.sub_element(service, element, index, rest, memory).map(u64::from),
            (Service::Debug, &[region, offset, code, ref words @ ..]) => {
                let label =
                    if region == region::NULL { b"(null)".to_vec() } else { memory.read_string(region, offset)? };
                self.resources.queue.await_debug_lines()?;
                debug::print(self.resources.events, &label, code, words);
                Ok(0)
            }
            (Service::SendToClient, &[id, region, offset, bytes]) => {
                let has_data = region != region::NULL && bytes > 0;
                let data = if has_data { read_bytes(memory, region, offset, bytes)? } else { Vec::new() };
                self.resources.events.message(id, data);
                Ok(0)
            }
            (Service::WallClock, []) => Ok(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64),
            // Scripts take an uptime of zero for "never".
            (Service::Uptime, []) => Ok(EPOCH.elapsed().as_nanos() as u64 + 1_000_000_000),
            (Service::UtcOffset, &[low, high]) => {
                Ok((self.resources.local_time.offset_at(i64::from(high) << 32 | i64::from(low)) as u32).into())
            }
            (Service::TimeStep, []) => {
                let last = std::mem::replace(&mut *lock(&self.instance.last_step), Instant::now());
                Ok(last.elapsed().as_secs_f32().to_bits().into())
            }
            _ => Err(Cause::Compile(format!("{service:?} with {} operands", arguments.len()))),
        }
    }

    fn allocation(&self, handle: u32) -> Result<Arc<Storage>, Cause> {
        match self.object(handle) {
            Some(Held::Allocation(storage)) => Ok(storage),
            _ => Err(missing(handle)),
        }
    }

    fn launch_own(&self, kernel: u32, handles: &[u32], range: CellRange) -> Result<(), Cause> {
        let all = handles.iter().map(|&handle| self.allocation(handle)).collect::<Result<SmallVec<[_; 9]>, _>>()?;
        let mut inputs: SmallVec<[_; 9]> = all.iter().collect();
        let output = self.instance.program.kernels()[kernel as usize].output.as_ref().and_then(|_| inputs.pop());
        Ok(self.launch(
            self.instance,
            kernel,
            Arguments { inputs: &inputs, output, user_data: None, size: None, range },
        )?)
    }

    /// The old form of `rsForEach`, which always names an input and an output, whatever `root` takes.
    fn launch_root(
        &self,
        script: u32,
        handles: [u32; 2],
        user_data: Option<&[u8]>,
        range: CellRange,
        memory: &ScriptMemory<'_>,
    ) -> Result<(), Cause> {
        require!(script != region::NULL, "rsForEach was given an rs_script that is not set");
        let Some(Held::Script(target)) = self.object(script) else { return Err(Cause::Dangling) };
        let kernel = target.program.find_kernel("root".into())? as u32;
        let signature = target.program.signature(Routine::Kernel(kernel));
        let [input, output] =
            handles.map(|handle| (handle != region::NULL).then(|| self.allocation(handle)).transpose());
        let (input, output) = (input?, output?);
        let size = input.as_ref().or(output.as_ref()).map(|storage| storage.ty.shape());
        // Android passes null for a side that is not set, and scripts that never touch it count on that.
        let side = |given: Option<Arc<Storage>>, ty: Option<&DataType>| match (given, ty, size) {
            (_, None, _) => Ok(None),
            (Some(storage), ..) => Ok(Some(storage)),
            (None, Some(ty), Some(size)) => {
                let element = if ty.size() == 0 { Element::byte() } else { Element::new(ty.clone()) };
                Ok(Some(self.allocate(&AllocationType::new(element, size)?, memory)?))
            }
            (None, Some(_), None) => Err(Cause::Null),
        };
        let input = side(input, signature.inputs.first().map(|input| &input.ty))?;
        let output = side(output, signature.output)?;
        let inputs: SmallVec<[_; 1]> = input.iter().collect();
        let user_data = user_data.filter(|_| signature.user_data.is_some());
        Ok(self.launch(
            &target,
            kernel,
            Arguments { inputs: &inputs, output: output.as_ref(), user_data, size, range },
        )?)
    }

    fn launch(&self, instance: &Arc<Instance>, kernel: u32, mut arguments: Arguments<'_>) -> Result<()> {
        let routine = Routine::Kernel(kernel);
        arguments.check_sizes(instance.program.signature(routine))?;
        if arguments.inputs.is_empty() && arguments.output.is_none() && arguments.size.is_none() {
            // As on Android, the size then comes from the ends on x and y alone.
            arguments.size = arguments.range.implied_shape().map(|shape| Shape { z: 0, ..shape });
        }
        self.resources.queue.launch(&arguments.job(self.resources, instance, routine)?).map(drop)
    }

    /// A new object's handle. As on Android, a request that makes no sense gives null, which a script can test.
    fn created(&self, object: Result<Held>) -> Result<u64, Cause> {
        match object {
            Ok(object) => Ok(self.resources.heap.objects.publish(object)?.into()),
            Err(Error::InvalidArgument(reason)) => {
                log::warn!("`{}` gets a null object: {reason}", self.instance.program.name());
                Ok(region::NULL.into())
            }
            Err(other) => Err(other.into()),
        }
    }

    fn create_type(&self, element: u32, shape: Shape, [mipmaps, faces]: [bool; 2], yuv: u32) -> Result<Held> {
        let Some(Held::Element(element)) = self.object(element) else { return Err(invalid!("the element is not set")) };
        let flat = shape.y > 0 && shape.z == 0;
        require!(flat || !mipmaps && !faces && yuv == 0, "mip levels, cube faces and YUV need a 2-D type, not {shape}");
        let ty = if yuv != 0 {
            let format = YuvFormat::from_code(yuv).ok_or_else(|| invalid!("{yuv} is not an rs_yuv_format"))?;
            AllocationType::yuv(format, shape.x, shape.y)
        } else if shape.dimensions() == [0; 3] {
            // Android's type without dimensions is a single cell.
            AllocationType::new(element, 1)
        } else {
            AllocationType::new(element, shape)
        };
        let ty = if mipmaps { ty?.with_mipmaps() } else { ty };
        Ok(Held::Type(Box::new(if faces { ty?.with_faces()? } else { ty? })))
    }

    fn create_allocation(&self, ty: u32, usage: u32, memory: &ScriptMemory<'_>) -> Result<Held> {
        let Some(Held::Type(ty)) = self.object(ty) else { return Err(invalid!("the type is not set")) };
        require!(usage & !SCRIPT_USAGES == 0, "a script cannot make an allocation with the usage {usage:#x}");
        self.allocate(&ty, memory).map(Held::Allocation)
    }

    fn allocate(&self, ty: &AllocationType, memory: &ScriptMemory<'_>) -> Result<Arc<Storage>> {
        self.resources.heap.allocate_collecting(ty, || {
            if !memory.in_kernel() {
                self.resources.heap.objects.collect(&|visit| memory.live_handles(visit));
            }
        })
    }

    /// A fact about a member of a struct; 0 if there is no such member.
    fn sub_element(
        &self,
        service: Service,
        element: u32,
        index: u32,
        rest: &[u32],
        memory: &mut ScriptMemory<'_>,
    ) -> Result<u32, Cause> {
        let Some(Held::Element(element)) = self.object(element) else { return Ok(0) };
        let Some(field) = element.fields().get(index as usize) else { return Ok(0) };
        let (mut item, mut count) = (&field.ty, 1);
        while let DataType::Array(inner, length) = item {
            (item, count) = (inner, count * length);
        }
        Ok(match (service, rest) {
            (Service::SubElement, _) => {
                self.resources.heap.objects.publish(Held::Element(Element::new(item.clone())))?
            }
            (Service::SubElementArraySize, _) => count,
            (Service::SubElementOffset, _) => field.offset,
            (_, &[region::NULL, ..]) => field.name.len() as u32 + 1,
            (_, &[region, offset, capacity @ 1..=u32::MAX]) => {
                let name = &field.name.as_bytes()[..field.name.len().min(capacity as usize - 1)];
                memory.write(region, offset, &[name, &[0]].concat())?;
                name.len() as u32
            }
            _ => 0,
        })
    }
}

fn missing(handle: u32) -> Cause {
    if handle == region::NULL { Cause::Null } else { Cause::Dangling }
}

fn create_element(data_type: u32, kind: u32, lanes: u32) -> Result<Element> {
    let element = Element::from_codes(data_type, kind, lanes)?;
    require!(
        *element.data_type() != DataType::Object(ObjectKind::Sampler),
        "a script cannot make an element of samplers"
    );
    Ok(element)
}

/// At most `bytes`, up to the end of the region.
fn read_bytes(memory: &mut ScriptMemory<'_>, region: u32, offset: u32, bytes: u32) -> Result<Vec<u8>, Cause> {
    let mut data = vec![0; memory.size(region)?.saturating_sub(offset).min(bytes) as usize];
    memory.read(region, offset, &mut data)?;
    Ok(data)
}

/// Reads a launch's `rs_script_call_t`, in which an end of 0 stands for the whole axis.
fn read_range(memory: &mut ScriptMemory<'_>, region: u32, offset: u32) -> Result<CellRange, Cause> {
    require!(!memory.in_kernel(), "a kernel cannot launch another");
    let mut call = [0u32; 7];
    if region != region::NULL {
        memory.read(region, offset, bytemuck::bytes_of_mut(&mut call))?;
    }
    let [_strategy, bounds @ ..] = call;
    let limited = bounds.chunks(2).enumerate().filter(|(_, bounds)| bounds[1] != 0);
    Ok(limited.fold(CellRange::ALL, |range, (axis, bounds)| range.along(axis, bounds[0]..bounds[1])))
}
