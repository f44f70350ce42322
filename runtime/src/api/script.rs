//! Scripts: instances of a program, with their globals, launches, reductions and invokables.

use super::{Context, Launch, Object, Pending, Value};
use crate::engine::job::{Arguments, Outcome, Queue};
use crate::memory::{Instance, Integrity, Objects, Reach, Root};
use crate::program::{Key, Program};
use crate::schedule::Scheduler;
use crate::types::{Result, require};
use bytemuck::Pod;
use rsc_ir::interface::{DataType, Struct};
use rsc_ir::{GlobalId, Routine};
use smallvec::SmallVec;
use std::fmt;
use std::sync::Arc;

/// An instance of a [`Program`], with globals of its own. Clones name the same instance.
#[derive(Clone)]
pub struct Script {
    pub(crate) instance: Arc<Instance>,
    context: Context,
}

impl Script {
    /// Makes an instance and runs its `init()`.
    pub fn new(context: &Context, program: &Program) -> Result<Self> {
        program.module().init.inspect(|&init| context.scheduler().prepare_invokable(program, init));
        let instance = context.scheduler().in_order_pausing(&[], |scheduler| {
            let instance = scheduler.heap.instantiate(program)?;
            if let Some(init) = program.module().init {
                scheduler.invoke(&instance, init, "init", &[])?;
            }
            Ok(instance)
        })?;
        Ok(Self::wrap(context, instance))
    }

    pub(crate) fn wrap(context: &Context, instance: Arc<Instance>) -> Self {
        Self { instance, context: context.clone() }
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// What it is an instance of.
    pub fn program(&self) -> &Program {
        &self.instance.program
    }

    /// Sets a global. Launches that were issued before keep the old value.
    pub fn set<'k>(&self, global: impl Into<Key<'k>>, value: &Value) -> Result<()> {
        let id = self.settable(global.into(), value)?;
        self.context
            .in_order(&[self], |scheduler| scheduler.heap.set_global(&self.instance, id, &value.encode(&self.context)?))
    }

    /// Sets a global that holds no handle from its bytes.
    pub fn set_bytes<'k>(&self, global: impl Into<Key<'k>>, bytes: &[u8]) -> Result<()> {
        let id = self.settable_size(global.into(), bytes.len())?;
        self.context.in_order(&[self], |scheduler| scheduler.heap.set_global(&self.instance, id, bytes))
    }

    /// Sets a global from a value of the same layout.
    pub fn set_as<'k, T: Pod>(&self, global: impl Into<Key<'k>>, value: &T) -> Result<()> {
        self.set_bytes(global, bytemuck::bytes_of(value))
    }

    /// Makes a handle name an object, or binds a pointer to an allocation. `None` clears it.
    pub fn set_object<'k>(&self, global: impl Into<Key<'k>>, object: Option<Object>) -> Result<()> {
        let id = self.find_handle(global.into())?;
        let mut value = Value::zeroed(self.program().module()[id].ty.size() as usize);
        value.put_object(0, object);
        self.set(id.index(), &value)
    }

    /// A global's value, with whatever the script and its kernels wrote.
    pub fn get<'k>(&self, global: impl Into<Key<'k>>) -> Result<Value> {
        let id = self.program().find_global(global.into())?;
        self.context.in_order(&[self], |scheduler| self.load(scheduler, id))
    }

    /// A global's value, as a type of the same layout.
    pub fn get_as<'k, T: Pod>(&self, global: impl Into<Key<'k>>) -> Result<T> {
        let id = self.program().find_global(global.into())?;
        let rsc_ir::Global { name, ty, .. } = &self.program().module()[id];
        let (size, asked) = (ty.size() as usize, size_of::<T>());
        require!(size == asked, "the global `{name}` ({ty}) has {size} bytes, but {asked} were asked for");
        Ok(self.get(id.index())?.read(0))
    }

    /// What a handle names, or the allocation that a pointer points into.
    pub fn get_object<'k>(&self, global: impl Into<Key<'k>>) -> Result<Option<Object>> {
        Ok(self.get(self.find_handle(global.into())?.index())?.object(0).cloned())
    }

    /// Issues a launch of a kernel. On the GPU it returns at once, and a fault comes from the next call that waits.
    pub fn launch<'k>(&self, kernel: impl Into<Key<'k>>, launch: &Launch<'_>) -> Result<()> {
        self.issue(Routine::Kernel(self.program().find_kernel(kernel.into())? as u32), launch).map(drop)
    }

    /// Issues a reduction over the inputs of `launch`.
    pub fn reduce<'k>(&self, reduction: impl Into<Key<'k>>, launch: &Launch<'_>) -> Result<Pending<Vec<u8>>> {
        let index = self.program().find_reduction(reduction.into())?;
        let outcome = self.issue(Routine::Reduction(index as u32), launch)?;
        Ok(Pending::new(&self.context, outcome, self.program().reductions()[index].result.clone()))
    }

    /// Runs an invokable to its end. `arguments` is its parameters, laid out as a struct.
    pub fn invoke<'k>(&self, invokable: impl Into<Key<'k>>, arguments: &Value) -> Result<()> {
        let invokable = &self.program().invokables()[self.program().find_invokable(invokable.into())?];
        check_arguments(&invokable.name, &invokable.parameters, arguments)?;
        self.context.scheduler().prepare_invokable(self.program(), invokable.function);
        self.context.scheduler().in_order_pausing(&[self, arguments], |scheduler| {
            let arguments = arguments.encode(&self.context)?;
            scheduler.invoke(&self.instance, invokable.function, &invokable.name, &arguments)
        })
    }

    /// As [`RawAllocation::accept_incomplete`](crate::RawAllocation::accept_incomplete), for the globals that the
    /// script's kernels write. Setting a global also makes it whole.
    pub fn accept_incomplete(&self) -> Result<()> {
        self.context.in_order(&[self], |scheduler| {
            scheduler.await_reports().map(|()| self.instance.integrity.iter().for_each(Integrity::clear))
        })
    }

    fn issue(&self, routine: Routine, launch: &Launch<'_>) -> Result<Outcome> {
        let signature = self.program().signature(routine);
        for allocation in launch.inputs.iter().chain(&launch.output) {
            let what = format_args!("the {allocation} given to `{}`", signature.name);
            self.context.require_own(allocation.context(), what)?;
        }
        let inputs: SmallVec<[_; 8]> = launch.inputs.iter().map(|input| &input.storage).collect();
        let arguments = Arguments {
            inputs: &inputs,
            output: launch.output.map(|output| &output.storage),
            user_data: launch.user_data,
            size: launch.size,
            range: launch.range,
        };
        arguments.check_types(signature)?;
        if let (Some(value), Some(ty)) = (launch.user_value, signature.user_data) {
            value.check(ty, format_args!("the user data of `{}` ({ty})", signature.name))?;
        }
        let roots: [&dyn Root; _] =
            [self, &&launch.inputs[..], &launch.output.as_slice(), &launch.user_value.as_slice()];
        self.context.scheduler().in_order_when_prepared(&roots, |scheduler| {
            let encoded = launch.user_value.map(|value| value.encode(&self.context)).transpose()?;
            let user_data = encoded.as_deref().or(launch.user_data);
            scheduler.attempt(&Arguments { user_data, ..arguments }.job(
                scheduler.resources(),
                &self.instance,
                routine,
            )?)
        })
    }

    /// The global, if `value` may be stored in it.
    pub(crate) fn settable(&self, key: Key<'_>, value: &Value) -> Result<GlobalId> {
        let id = self.settable_size(key, value.bytes().len())?;
        let rsc_ir::Global { name, ty, .. } = &self.program().module()[id];
        value.check(ty, format_args!("the global `{name}` ({ty})"))?;
        Ok(id)
    }

    fn settable_size(&self, key: Key<'_>, given: usize) -> Result<GlobalId> {
        let id = self.program().find_global(key)?;
        let rsc_ir::Global { name, ty, constant, .. } = &self.program().module()[id];
        require!(!constant, "the global `{name}` is const");
        let size = ty.size() as usize;
        require!(size == given, "the global `{name}` ({ty}) takes {size} bytes, but {given} were given");
        Ok(id)
    }

    pub(crate) fn load(&self, scheduler: &Scheduler, id: GlobalId) -> Result<Value> {
        scheduler.resources().fetch_global(&self.instance, id)?;
        Ok(Value::decode(self.instance.peek(id, <[u8]>::to_vec), &self.program().module()[id].ty, &self.context))
    }

    fn find_handle(&self, key: Key<'_>) -> Result<GlobalId> {
        let id = self.program().find_global(key)?;
        let rsc_ir::Global { name, ty, .. } = &self.program().module()[id];
        let names_object = matches!(ty, DataType::Object(_) | DataType::Pointer(_));
        require!(names_object, "the global `{name}` is {ty}, not a handle or a pointer");
        Ok(id)
    }
}

pub(crate) fn check_arguments(name: &str, parameters: &Struct, arguments: &Value) -> Result<()> {
    if arguments.bytes().len() == parameters.size as usize && arguments.objects().next().is_none() {
        return Ok(());
    }
    let list: Vec<_> = parameters.fields.iter().map(|field| format!("{} {}", field.ty, field.name)).collect();
    arguments.check(&DataType::Struct(Arc::new(parameters.clone())), format_args!("`{name}({})`", list.join(", ")))
}

impl Root for Script {
    fn extend(&self, reach: &mut Reach, objects: &Objects) {
        self.instance.extend(reach, objects);
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // The other owner is then the table of objects.
        if Arc::strong_count(&self.instance) == 2 {
            self.context.scheduler().heap.objects.note_any_garbage();
        }
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Script").field(&self.program().name()).finish()
    }
}
