//! Programs and scripts: globals, launches, reductions and invokables.
//!
//! A global's slot counts the exported ones, as in the classes that `llvm-rs-cc` writes.

use crate::arguments::{Packed, index, object, range};
use crate::failure::{Failure, Kind, Result, illegal};
use crate::handles::{self, lock};
use base64::Engine as _;
use jni::Env;
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JObjectArray, JString};
use jni::sys::{jint, jlong};
use rsc_runtime::interface::DataType;
use rsc_runtime::{Context, Error, Global, Launch, Object, Pending, Program, RawAllocation, Script};
use std::sync::{Arc, Mutex};

natives! {
    fn load_program(base64: JString) -> jlong;
    fn create_script(context: JObject, program: JObject) -> jlong;
    fn set_bits(script: JObject, slot: jint, bits: jlong);
    fn set_value(script: JObject, slot: jint, bytes: [jbyte], offsets: [jint], objects: [JObject]);
    fn set_object(script: JObject, slot: jint, handle: JObject);
    fn get_value(script: JObject, slot: jint) -> [jbyte];
    fn initial_value(program: JObject, slot: jint) -> [jbyte];
    fn invoke(script: JObject, slot: jint, bytes: [jbyte], offsets: [jint], objects: [JObject]);
    fn launch(
        script: JObject, slot: jint, inputs: [JObject], output: JObject, bounds: [jint],
        bytes: [jbyte], offsets: [jint], objects: [JObject]
    );
    fn reduce(script: JObject, slot: jint, inputs: [JObject], bounds: [jint]) -> jlong;
    fn store_result(pending: JObject, allocation: JObject);
}

type PendingResult = Mutex<Option<Pending<Vec<u8>>>>;

fn load_program(env: &mut Env<'_>, _: JClass<'_>, base64: JString<'_>) -> Result<jlong> {
    let package = base64::engine::general_purpose::STANDARD.decode(base64.try_to_string(env)?);
    let package = package.map_err(|error| Failure(Kind::Runtime, format!("the script's code is damaged: {error}")))?;
    Ok(handles::keep(Program::from_package(&package)?))
}

fn create_script(env: &mut Env<'_>, _: JClass<'_>, context: JObject<'_>, program: JObject<'_>) -> Result<jlong> {
    let (context, program) = (handles::get::<Context>(env, &context)?, handles::get::<Program>(env, &program)?);
    Ok(handles::keep(Script::new(&context, &program)?))
}

fn global(program: &Program, slot: jint) -> Result<Global<'_>> {
    let missing = || illegal(format!("the script `{}` has no global in slot {slot}", program.name()));
    program.globals().nth(index(slot)?).ok_or_else(missing)
}

/// Sets a global from the low bytes of `bits`.
fn set_bits(env: &mut Env<'_>, _: JClass<'_>, script: JObject<'_>, slot: jint, bits: jlong) -> Result<()> {
    let script = handles::get::<Script>(env, &script)?;
    let Global { slot, name, ty, .. } = global(script.program(), slot)?;
    let bytes = bits.to_le_bytes();
    let bytes = bytes.get(..ty.size() as usize).ok_or_else(|| illegal(format!("`{name}` is {ty}, not a number")))?;
    Ok(script.set_bytes(slot, bytes)?)
}

fn set_value(
    env: &mut Env<'_>,
    _: JClass<'_>,
    script: JObject<'_>,
    slot: jint,
    bytes: JByteArray<'_>,
    offsets: JIntArray<'_>,
    objects: JObjectArray<'_>,
) -> Result<()> {
    let script = handles::get::<Script>(env, &script)?;
    let Global { slot, ty, .. } = global(script.program(), slot)?;
    Ok(script.set(slot, &Packed::new(env, &bytes, &offsets, &objects)?.value(0, ty.size() as usize))?)
}

fn set_object(env: &mut Env<'_>, _: JClass<'_>, script: JObject<'_>, slot: jint, handle: JObject<'_>) -> Result<()> {
    let script = handles::get::<Script>(env, &script)?;
    let Global { slot, ty, .. } = global(script.program(), slot)?;
    let object = object(env, &handle)?;
    let is_binding = matches!((ty, &object), (DataType::Pointer(_), Some(Object::Allocation(_))));
    match script.set_object(slot, object) {
        // The support library binds padded rows too. The runtime refuses, since a pointer would shear them, but no
        // harm comes of one that the script never follows.
        Err(Error::InvalidArgument(_)) if is_binding && !script.program().uses_global(slot)? => Ok(()),
        result => Ok(result?),
    }
}

fn get_value<'local>(
    env: &mut Env<'local>,
    _: JClass<'_>,
    script: JObject<'_>,
    slot: jint,
) -> Result<JByteArray<'local>> {
    let script = handles::get::<Script>(env, &script)?;
    Ok(env.byte_array_from_slice(script.get(global(script.program(), slot)?.slot)?.bytes())?)
}

fn initial_value<'local>(
    env: &mut Env<'local>,
    _: JClass<'_>,
    program: JObject<'_>,
    slot: jint,
) -> Result<JByteArray<'local>> {
    let program = handles::get::<Program>(env, &program)?;
    let global = global(&program, slot)?;
    let mut bytes = global.initial.to_vec();
    bytes.resize(global.ty.size() as usize, 0);
    Ok(env.byte_array_from_slice(&bytes)?)
}

fn invoke(
    env: &mut Env<'_>,
    _: JClass<'_>,
    script: JObject<'_>,
    slot: jint,
    bytes: JByteArray<'_>,
    offsets: JIntArray<'_>,
    objects: JObjectArray<'_>,
) -> Result<()> {
    let (script, slot) = (handles::get::<Script>(env, &script)?, index(slot)?);
    let size = script.program().invokables().get(slot).map_or(0, |invokable| invokable.parameters.size);
    Ok(script.invoke(slot, &Packed::new(env, &bytes, &offsets, &objects)?.value(0, size as usize))?)
}

fn over<'a>(env: &Env<'_>, inputs: &'a [Arc<RawAllocation>], bounds: &JIntArray<'_>) -> Result<Launch<'a>> {
    Ok(inputs.iter().fold(Launch::new(), |launch, input| launch.input(input)).range(range(env, bounds)?))
}

#[allow(clippy::too_many_arguments)]
fn launch(
    env: &mut Env<'_>,
    _: JClass<'_>,
    script: JObject<'_>,
    slot: jint,
    inputs: JObjectArray<'_>,
    output: JObject<'_>,
    bounds: JIntArray<'_>,
    bytes: JByteArray<'_>,
    offsets: JIntArray<'_>,
    objects: JObjectArray<'_>,
) -> Result<()> {
    let (script, slot) = (handles::get::<Script>(env, &script)?, index(slot)?);
    let inputs = handles::each(env, &inputs, handles::get)?;
    let output = handles::optional::<RawAllocation>(env, &output)?;
    let kernel = script.program().kernels().get(slot);
    let user_data = match kernel.and_then(|kernel| kernel.user_data.as_ref()) {
        Some(ty) if !bytes.is_null() => {
            let packed = Packed::new(env, &bytes, &offsets, &objects)?;
            Some(packed.value(0, packed.bytes.len().max(ty.size() as usize)))
        }
        _ => None,
    };
    let mut launch = over(env, &inputs, &bounds)?;
    launch = match &output {
        // A script group gives each kernel an output, from which one that returns nothing takes only its size.
        Some(output) if kernel.is_some_and(|kernel| kernel.output.is_none()) => launch.size(output.shape()),
        Some(output) => launch.output(output),
        None => launch,
    };
    if let Some(value) = &user_data {
        launch = launch.user_value(value);
    }
    Ok(script.launch(slot, &launch)?)
}

fn reduce(
    env: &mut Env<'_>,
    _: JClass<'_>,
    script: JObject<'_>,
    slot: jint,
    inputs: JObjectArray<'_>,
    bounds: JIntArray<'_>,
) -> Result<jlong> {
    let (script, inputs) = (handles::get::<Script>(env, &script)?, handles::each(env, &inputs, handles::get)?);
    let pending = script.reduce(index(slot)?, &over(env, &inputs, &bounds)?)?;
    Ok(handles::keep::<PendingResult>(Mutex::new(Some(pending))))
}

fn store_result(env: &mut Env<'_>, _: JClass<'_>, pending: JObject<'_>, allocation: JObject<'_>) -> Result<()> {
    let pending = lock(&*handles::get::<PendingResult>(env, &pending)?).take();
    let pending = pending.ok_or_else(|| Failure(Kind::InvalidState, "the reduction failed".into()))?;
    Ok(handles::get::<RawAllocation>(env, &allocation)?.write(&pending.wait()?)?)
}
