//! The image intrinsics.

use crate::arguments::{object, range};
use crate::failure::{Failure, Kind, Result};
use crate::handles::{self, lock};
use jni::Env;
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JObjectArray, JString};
use jni::sys::jlong;
use rsc_runtime::intrinsics::Intrinsic;
use rsc_runtime::{Context, RawAllocation};
use std::sync::{Arc, Mutex};

natives! {
    fn create_intrinsic(context: JObject, name: JString) -> jlong;
    fn set_parameter(intrinsic: JObject, name: JString, bytes: [jbyte]);
    fn set_table(intrinsic: JObject, table: JObject);
    fn set_operand(intrinsic: JObject, allocation: JObject);
    fn run_intrinsic(intrinsic: JObject, operation: JString, inputs: [JObject], output: JObject, bounds: [jint]);
}

struct Instance {
    intrinsic: Intrinsic,
    /// The input or the output that Android's API sets beforehand. It outlives its `destroy`, as it does there.
    operand: Mutex<Option<Arc<RawAllocation>>>,
}

fn create_intrinsic(env: &mut Env<'_>, _: JClass<'_>, context: JObject<'_>, name: JString<'_>) -> Result<jlong> {
    let intrinsic = Intrinsic::new(&*handles::get::<Context>(env, &context)?, &name.try_to_string(env)?)?;
    Ok(handles::keep(Instance { intrinsic, operand: Mutex::default() }))
}

fn set_parameter(
    env: &mut Env<'_>,
    _: JClass<'_>,
    intrinsic: JObject<'_>,
    name: JString<'_>,
    bytes: JByteArray<'_>,
) -> Result<()> {
    let instance = handles::get::<Instance>(env, &intrinsic)?;
    Ok(instance.intrinsic.script().set_bytes(&name.try_to_string(env)?, &env.convert_byte_array(&bytes)?)?)
}

fn set_table(env: &mut Env<'_>, _: JClass<'_>, intrinsic: JObject<'_>, table: JObject<'_>) -> Result<()> {
    Ok(handles::get::<Instance>(env, &intrinsic)?.intrinsic.script().set_object("table", object(env, &table)?)?)
}

fn set_operand(env: &mut Env<'_>, _: JClass<'_>, intrinsic: JObject<'_>, allocation: JObject<'_>) -> Result<()> {
    let (instance, allocation) = (handles::get::<Instance>(env, &intrinsic)?, handles::optional(env, &allocation)?);
    *lock(&instance.operand) = allocation;
    Ok(())
}

/// The operand stands for the input or the output that is not given.
fn run_intrinsic(
    env: &mut Env<'_>,
    _: JClass<'_>,
    intrinsic: JObject<'_>,
    operation: JString<'_>,
    inputs: JObjectArray<'_>,
    output: JObject<'_>,
    bounds: JIntArray<'_>,
) -> Result<()> {
    let instance = handles::get::<Instance>(env, &intrinsic)?;
    let operand = |role: &str| {
        let unset = || Failure(Kind::InvalidState, format!("`{}` has no {role} yet", instance.intrinsic.name()));
        lock(&instance.operand).clone().ok_or_else(unset)
    };
    let mut inputs = handles::each(env, &inputs, handles::get::<RawAllocation>)?;
    if inputs.is_empty() {
        inputs.push(operand("input")?);
    }
    let output = handles::optional(env, &output)?.map_or_else(|| operand("output"), Ok)?;
    let inputs: Vec<_> = inputs.iter().map(|input| &**input).collect();
    Ok(instance.intrinsic.run(&operation.try_to_string(env)?, &inputs, &output, range(env, &bounds)?)?)
}
