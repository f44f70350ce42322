//! The types that a script reads each `rs_allocation` as, which say how a file for it should be read.

use std::collections::HashSet;

use rsc_ir::interface::{DataType, ObjectKind};
use rsc_ir::passes::Prepared;
use rsc_ir::{Function, FunctionId, Module, Op, Scalar, Service};

use super::holders::{Holder, Place, Tracer};
use super::unfold::{Accessor, Unfolded, as_mark, flatten};
use crate::data::Wanted;

enum Use {
    /// Through a typed accessor, or as a kernel's input or output.
    Cells(DataType),
    /// Through a pointer.
    Numbers(Scalar),
    CameraFrame,
    Sampled,
    /// The handle is stored in another place.
    Copy(Place),
}

/// Each use of a handle, by the place that it was loaded from.
pub struct Usage(Vec<(Place, Use)>);

impl Usage {
    /// Of these exports, and the kernels that they launch.
    pub fn of(module: &Module, mut roots: Vec<FunctionId>) -> Self {
        let default_kernel = module.kernels.iter().position(|kernel| kernel.name == "root");
        // The script of `rsForEach(script, in, out)` is nearly always its own.
        let launched = |op: Op| match op {
            Op::Service(Service::Launch(kernel)) => Some(&module.kernels[kernel as usize]),
            Op::Service(Service::LaunchScript) => Some(&module.kernels[default_kernel?]),
            _ => None,
        };
        for function in module.reachable_from(roots.clone()) {
            module[function].walk(Function::BODY, &mut |inst| roots.extend(launched(inst.op).map(|it| it.function)));
        }
        roots.sort();
        roots.dedup();
        rsc_ir::with_deep_stack(|| {
            let unfolded = Unfolded::new(module, &roots);
            let (prepared, mut uses) = (Prepared::new(&unfolded.module, false), Vec::new());
            for (&export, &copy) in roots.iter().zip(&unfolded.roots) {
                let function = &flatten(&prepared, copy);
                let tracer = Tracer::new(function, export);
                let mut note = |handle, make: &dyn Fn() -> Use| {
                    uses.extend(tracer.sources(handle).into_iter().map(|place| (place, make())));
                };
                function.walk(Function::BODY, &mut |inst| {
                    let accessor = unfolded.sites.get(&inst.span).and_then(|site| site.accessor.as_ref());
                    match (as_mark(function, inst), accessor, inst.op, &inst.args[..]) {
                        (Some([handle, ..]), Some(Accessor::Typed(ty)), ..) => note(handle, &|| Use::Cells(ty.clone())),
                        (Some([handle, ..]), Some(Accessor::Run(DataType::Number(number, _))), ..) => {
                            note(handle, &|| Use::Cells(DataType::Number(*number, 1)));
                        }
                        (Some([handle, ..]), Some(Accessor::Yuv), ..) => note(handle, &|| Use::CameraFrame),
                        (Some([handle, ..]), Some(Accessor::Sample), ..) => note(handle, &|| Use::Sampled),
                        (_, None, Op::Load, &[region, _]) => {
                            note(region, &|| Use::Numbers(function.ty(inst.results[0]).scalar));
                        }
                        (_, None, Op::Store, &[region, offset, value]) => match tracer.place(region, offset) {
                            Some(place) => note(value, &|| Use::Copy(place)),
                            None => note(region, &|| Use::Numbers(function.ty(value).scalar)),
                        },
                        (_, _, op, operands) => {
                            let Some(kernel) = launched(op) else { return };
                            let inputs = kernel.inputs.iter().map(|input| Some(&input.ty));
                            let (handles, types): (_, Vec<_>) = match op {
                                Op::Service(Service::LaunchScript) => {
                                    (&operands[1..3], vec![{ inputs }.next().flatten(), kernel.output.as_ref()])
                                }
                                _ => (&operands[2..], inputs.chain([kernel.output.as_ref()]).collect()),
                            };
                            for (&handle, ty) in handles.iter().zip(types) {
                                ty.inspect(|&ty| note(handle, &|| Use::Cells(ty.clone())));
                            }
                        }
                    }
                });
            }
            Self(uses)
        })
    }

    /// How the handle at an offset of a holder is used, and the copies that the script makes of it.
    pub fn wanted(&self, holder: Holder, offset: u32) -> Wanted {
        let handle_bytes = DataType::Object(ObjectKind::Allocation).size();
        let (mut pending, mut seen, mut wanted) =
            (vec![(holder, offset, handle_bytes)], HashSet::new(), Wanted::default());
        while let Some((holder, start, bytes)) = pending.pop() {
            for (_, found) in self.0.iter().filter(|(place, _)| place.is_within(holder, start, bytes)) {
                match *found {
                    Use::Cells(ref element) => wanted.add_element(element),
                    Use::Numbers(scalar) => wanted.add_scalar(scalar),
                    Use::CameraFrame => wanted.is_camera_frame = true,
                    Use::Sampled => wanted.is_sampled = true,
                    // What is loaded from a copy starts no earlier than the pointer that the stored part is in.
                    Use::Copy(place) if seen.insert(place) => {
                        pending.push(place.offset.map_or((place.holder, 0, u32::MAX), |at| (place.holder, at & !7, 8)));
                    }
                    Use::Copy(_) => {}
                }
            }
        }
        wanted
    }
}
