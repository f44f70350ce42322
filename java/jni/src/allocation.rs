//! Allocations: making them, and copies that involve none of Java's memory but a `FieldPacker`.

use crate::arguments::{Packed, index, ints, range, unsigned};
use crate::failure::{Result, illegal};
use crate::handles;
use jni::Env;
use jni::objects::{JByteArray, JClass, JIntArray, JObject, JObjectArray};
use jni::sys::{jint, jlong};
use rsc_runtime::{AllocationType, Context, RawAllocation, Value};

natives! {
    fn create_allocation(context: JObject, ty: JObject) -> jlong;
    fn view(allocation: JObject, level: jint, face: jint, bounds: [jint]) -> jlong;
    fn resize(allocation: JObject, width: jint) -> jlong;
    fn generate_mipmaps(allocation: JObject);
    fn copy_cells(target: JObject, at: [jint], source: JObject, bounds: [jint]);
    fn write_packer(allocation: JObject, cell: jlong, skip: jint, bytes: [jbyte], offsets: [jint], objects: [JObject]);
}

fn create_allocation(env: &mut Env<'_>, _: JClass<'_>, context: JObject<'_>, ty: JObject<'_>) -> Result<jlong> {
    let (context, ty) = (handles::get::<Context>(env, &context)?, handles::get::<AllocationType>(env, &ty)?);
    Ok(handles::keep(RawAllocation::with_type(&context, &ty)?))
}

fn view(
    env: &mut Env<'_>,
    _: JClass<'_>,
    allocation: JObject<'_>,
    level: jint,
    face: jint,
    bounds: JIntArray<'_>,
) -> Result<jlong> {
    let allocation = handles::get::<RawAllocation>(env, &allocation)?;
    Ok(handles::keep(allocation.view(unsigned(level)?, unsigned(face)?, range(env, &bounds)?)?))
}

fn resize(env: &mut Env<'_>, _: JClass<'_>, allocation: JObject<'_>, width: jint) -> Result<jlong> {
    let mut allocation = RawAllocation::clone(&*handles::get(env, &allocation)?);
    allocation.resize(unsigned(width)?)?;
    Ok(handles::keep(allocation))
}

fn generate_mipmaps(env: &mut Env<'_>, _: JClass<'_>, allocation: JObject<'_>) -> Result<()> {
    Ok(handles::get::<RawAllocation>(env, &allocation)?.generate_mipmaps()?)
}

fn copy_cells(
    env: &mut Env<'_>,
    _: JClass<'_>,
    target: JObject<'_>,
    at: JIntArray<'_>,
    source: JObject<'_>,
    bounds: JIntArray<'_>,
) -> Result<()> {
    let [x, y, z] = ints(env, &at)?[..] else { return Err(illegal("a cell has three coordinates")) };
    let (target, source) = (handles::get::<RawAllocation>(env, &target)?, handles::get(env, &source)?);
    Ok(target.copy_from([unsigned(x)?, unsigned(y)?, unsigned(z)?], &source, range(env, &bounds)?)?)
}

/// Stores a packer cell by cell, from `skip` bytes into the cell of this number. The rest of a cell stays as it is.
#[allow(clippy::too_many_arguments)]
fn write_packer(
    env: &mut Env<'_>,
    _: JClass<'_>,
    allocation: JObject<'_>,
    cell: jlong,
    skip: jint,
    bytes: JByteArray<'_>,
    offsets: JIntArray<'_>,
    objects: JObjectArray<'_>,
) -> Result<()> {
    let allocation = handles::get::<RawAllocation>(env, &allocation)?;
    let packed = Packed::new(env, &bytes, &offsets, &objects)?;
    let (shape, size) = (allocation.shape(), allocation.element().size() as usize);
    let (width, height) = (i64::from(shape.x), i64::from(shape.y.max(1)));
    let at = |cell: i64| [cell % width, cell / width % height, cell / width / height].map(|axis| axis as u32);
    if packed.bytes.len() < size {
        let mut value = allocation.cell(at(cell))?;
        overlay(&mut value, index(skip)?, &packed.value(0, packed.bytes.len()));
        return Ok(allocation.set_cell(at(cell), &value)?);
    }
    for (cell, start) in (cell..).zip((0..packed.bytes.len()).step_by(size)) {
        allocation.set_cell(at(cell), &packed.value(start, size))?;
    }
    Ok(())
}

/// Replaces the bytes of `whole` from `start` on, and the objects among them.
fn overlay(whole: &mut Value, start: usize, part: &Value) {
    for offset in 0..part.bytes().len() as u32 {
        let (at, object) = (start as u32 + offset, part.object(offset));
        if object.is_some() || whole.object(at).is_some() {
            whole.put_object(at, object.cloned());
        }
    }
    whole.bytes_mut()[start..][..part.bytes().len()].copy_from_slice(part.bytes());
}
