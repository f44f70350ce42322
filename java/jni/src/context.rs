//! Contexts, and the way of a script's messages to Java.

use crate::failure::{Failure, Kind, Result};
use crate::handles::{self, lock};
use crate::{java, logging};
use jni::Env;
use jni::objects::{JClass, JObject, JString};
use jni::sys::{jboolean, jlong};
use rsc_runtime::{Context, Counters, DeviceChoice, Message};
use std::sync::{Arc, Mutex, Weak};

natives! {
    fn create_context(inbox: JObject, checked: jboolean, host_only: jboolean, cache_folder: JString) -> jlong;
    fn finish(context: JObject);
    fn prepare_for_exit();
    fn describe(context: JObject) -> JString;
    fn test_devices() -> JString;
    fn set_time_zone(context: JObject, name: JString);
    fn warn(text: JString);
    fn panic();
}

static CONTEXTS: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());

/// The contexts that Java holds.
pub fn all() -> Vec<Arc<Context>> {
    lock(&CONTEXTS).iter().filter_map(Weak::upgrade).collect()
}

fn create_context(
    env: &mut Env<'_>,
    _: JClass<'_>,
    inbox: JObject<'_>,
    checked: jboolean,
    host_only: jboolean,
    cache_folder: JString<'_>,
) -> Result<jlong> {
    // Every invokable needs the host engine, so an app learns now that it cannot run, while it can still choose.
    rsc_host::probe().map_err(|cause| Failure(Kind::Driver, format!("rsc cannot run in this process: {cause}")))?;
    let (vm, inbox) = (env.get_java_vm()?, env.new_global_ref(inbox)?);
    // The runtime calls this on the thread that ran the script, which is one of Java's and has no array pinned.
    let on_message = move |message: Message| {
        if let Err(error) = vm.attach_current_thread(|env| java::deliver(env, &inbox, message.id, &message.data)) {
            log::error!("a script's message {} was lost: {error}", message.id);
        }
    };
    let mut builder = Context::builder().checked(checked).on_message(on_message).on_debug(logging::debug);
    if host_only {
        builder = builder.device(DeviceChoice::Host);
    }
    if !cache_folder.is_null() {
        builder = builder.cache_folder(cache_folder.try_to_string(env)?);
    }
    let context = Arc::new(builder.build()?);
    let mut contexts = lock(&CONTEXTS);
    contexts.retain(|other| other.strong_count() > 0);
    contexts.push(Arc::downgrade(&context));
    Ok(handles::share(context))
}

fn finish(env: &mut Env<'_>, _: JClass<'_>, context: JObject<'_>) -> Result<()> {
    Ok(handles::get::<Context>(env, &context)?.finish()?)
}

fn prepare_for_exit(_: &mut Env<'_>, _: JClass<'_>) -> Result<()> {
    all().iter().filter_map(|context| context.prepare_for_exit().err()).for_each(|error| log::error!("{error}"));
    Ok(())
}

fn describe<'local>(env: &mut Env<'local>, _: JClass<'_>, context: JObject<'_>) -> Result<JString<'local>> {
    let context = handles::get::<Context>(env, &context)?;
    let Counters { gpu_launches, host_launches, live_objects, device_bytes, .. } = context.counters();
    Ok(env.new_string(format!(
        "running on {}: {gpu_launches} launches on the GPU, {host_launches} on the host, {live_objects} objects that \
         scripts can name, {device_bytes} bytes on the device",
        context.device().name
    ))?)
}

fn test_devices<'local>(env: &mut Env<'local>, _: JClass<'_>) -> Result<JString<'local>> {
    Ok(env.new_string(rsc_runtime::test_devices().to_string())?)
}

fn set_time_zone(env: &mut Env<'_>, _: JClass<'_>, context: JObject<'_>, name: JString<'_>) -> Result<()> {
    let name = (!name.is_null()).then(|| name.try_to_string(env)).transpose()?;
    Ok(handles::get::<Context>(env, &context)?.set_time_zone(name.as_deref())?)
}

fn warn(env: &mut Env<'_>, _: JClass<'_>, text: JString<'_>) -> Result<()> {
    log::warn!("{}", text.try_to_string(env)?);
    Ok(())
}

fn panic(_: &mut Env<'_>, _: JClass<'_>) -> Result<()> {
    panic!("a test asked for it")
}
