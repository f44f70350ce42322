//! Chains of kernels from a script group, which the runtime fuses where that pays.

use crate::arguments::{index, ints};
use crate::failure::{Result, illegal};
use crate::handles;
use jni::Env;
use jni::objects::{JClass, JIntArray, JObject, JObjectArray};
use jni::sys::{jint, jlong};
use rsc_runtime::{Group, GroupBuilder, RawAllocation, Script};

natives! {
    fn is_chainable(script: JObject, slot: jint, inputs: jint) -> jboolean;
    fn create_chain(scripts: [JObject], slots: [jint], feeds: [jint]) -> jlong;
    fn run_chain(chain: JObject, inputs: [JObject], output: JObject);
}

/// Whether a kernel maps so many typed inputs to a typed output, which then needs no allocation of Java's.
fn is_chainable(env: &mut Env<'_>, _: JClass<'_>, script: JObject<'_>, slot: jint, inputs: jint) -> Result<bool> {
    let script = handles::get::<Script>(env, &script)?;
    let Some(kernel) = script.program().kernels().get(index(slot)?) else { return Ok(false) };
    let mut cells = kernel.inputs.iter().map(|input| &input.ty).chain(&kernel.output);
    Ok(inputs > 0 && kernel.inputs.len() == index(inputs)? && kernel.output.is_some() && cells.all(|ty| ty.size() > 0))
}

/// `feeds` has a number for each input of each kernel: an earlier kernel's position, or -1 for the chain's next input.
/// The last kernel gives the output.
fn create_chain(
    env: &mut Env<'_>,
    _: JClass<'_>,
    scripts: JObjectArray<'_>,
    slots: JIntArray<'_>,
    feeds: JIntArray<'_>,
) -> Result<jlong> {
    let scripts = handles::each(env, &scripts, handles::get::<Script>)?;
    let mut builder = GroupBuilder::new(scripts.first().ok_or_else(|| illegal("the chain is empty"))?.context());
    let (mut feeds, mut results) = (ints(env, &feeds)?.into_iter(), Vec::new());
    for (script, slot) in scripts.iter().zip(ints(env, &slots)?) {
        let step = builder.kernel(script, index(slot)?)?;
        for feed in feeds.by_ref().take(script.program().kernels()[index(slot)?].inputs.len()) {
            let source = usize::try_from(feed).map_or_else(|_| builder.input(), |earlier| results[earlier]);
            builder.feed(source, step);
        }
        results.push(step.output());
    }
    builder.output(results[results.len() - 1]);
    Ok(handles::keep(builder.build()?))
}

fn run_chain(
    env: &mut Env<'_>,
    _: JClass<'_>,
    chain: JObject<'_>,
    inputs: JObjectArray<'_>,
    output: JObject<'_>,
) -> Result<()> {
    let inputs = handles::each(env, &inputs, handles::get::<RawAllocation>)?;
    let inputs: Vec<_> = inputs.iter().map(|input| &**input).collect();
    let output = handles::get::<RawAllocation>(env, &output)?;
    Ok(handles::get::<Group>(env, &chain)?.run(&inputs, &[&output])?)
}
