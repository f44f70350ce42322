//! Elements, types and samplers.

use crate::arguments::{ints, unsigned};
use crate::failure::{Result, illegal};
use crate::handles;
use jni::Env;
use jni::objects::{JClass, JIntArray, JObject, JObjectArray, JString};
use jni::sys::{jboolean, jfloat, jint, jlong};
use rsc_runtime::interface::{DataType, Field, Struct};
use rsc_runtime::{AllocationType, Element, Filter, Sampler, Wrap, YuvFormat};
use std::sync::Arc;

natives! {
    fn create_element(data_type: jint, data_kind: jint, lanes: jint) -> jlong;
    fn create_struct(size: jint, elements: [JObject], names: [JObject], counts: [jint], offsets: [jint]) -> jlong;
    fn create_type(element: JObject, size: [jint], mipmaps: jboolean, faces: jboolean, yuv: jint) -> jlong;
    fn create_sampler(minification: jint, magnification: jint, wrap_s: jint, wrap_t: jint, anisotropy: jfloat) -> jlong;
}

/// `ImageFormat.NV21`.
const NV21: jint = 0x11;

fn create_element(_: &mut Env<'_>, _: JClass<'_>, data_type: jint, data_kind: jint, lanes: jint) -> Result<jlong> {
    Ok(handles::keep(Element::from_codes(unsigned(data_type)?, unsigned(data_kind)?, unsigned(lanes)?)?))
}

fn create_struct(
    env: &mut Env<'_>,
    _: JClass<'_>,
    size: jint,
    elements: JObjectArray<'_>,
    names: JObjectArray<'_>,
    counts: JIntArray<'_>,
    offsets: JIntArray<'_>,
) -> Result<jlong> {
    let elements = handles::each(env, &elements, handles::get::<Element>)?;
    let names = handles::each(env, &names, |env, name| Ok(env.as_cast::<JString>(name)?.try_to_string(env)?))?;
    let places = ints(env, &counts)?.into_iter().zip(ints(env, &offsets)?);
    let mut layout = Struct { size: unsigned(size)?, align: 1, ..Struct::default() };
    for ((element, name), (count, offset)) in elements.iter().zip(names).zip(places) {
        let item = element.data_type().clone();
        let ty = if count == 1 { item } else { DataType::Array(item.into(), unsigned(count)?) };
        layout.align = layout.align.max(ty.align());
        layout.fields.push(Field { name, ty, offset: unsigned(offset)?, ..Field::default() });
    }
    Ok(handles::keep(Element::new(DataType::Struct(Arc::new(layout)))))
}

fn create_type(
    env: &mut Env<'_>,
    _: JClass<'_>,
    element: JObject<'_>,
    size: JIntArray<'_>,
    mipmaps: jboolean,
    faces: jboolean,
    yuv: jint,
) -> Result<jlong> {
    let [x, y, z] = ints(env, &size)?[..] else { return Err(illegal("a size has three numbers")) };
    let (x, y, z) = (unsigned(x)?, unsigned(y)?, unsigned(z)?);
    let ty = match yuv {
        0 => AllocationType::new(Element::clone(&*handles::get(env, &element)?), (x, y, z))?,
        NV21 => AllocationType::yuv(YuvFormat::Nv21, x, y)?,
        // Android's `copyFrom` takes U before V even for YV12, and its conformance suite depends on that.
        _ => AllocationType::yuv(YuvFormat::Planar, x, y)?,
    };
    let ty = if mipmaps { ty.with_mipmaps()? } else { ty };
    Ok(handles::keep(if faces { ty.with_faces()? } else { ty }))
}

fn create_sampler(
    _: &mut Env<'_>,
    _: JClass<'_>,
    minification: jint,
    magnification: jint,
    wrap_s: jint,
    wrap_t: jint,
    anisotropy: jfloat,
) -> Result<jlong> {
    let filters = [Filter::Nearest, Filter::Linear, Filter::LinearMipLinear, Filter::LinearMipNearest];
    let unknown = |code| illegal(format!("{code} is no setting of a sampler"));
    let filter = |code| filters.into_iter().find(|&filter| filter as jint == code).ok_or_else(|| unknown(code));
    let wraps = [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror];
    let wrap = |code| wraps.into_iter().find(|&wrap| wrap as jint == code).ok_or_else(|| unknown(code));
    let mut sampler = Sampler::new(filter(minification)?, wrap(wrap_s)?);
    (sampler.magnification, sampler.wrap_t, sampler.anisotropy) = (filter(magnification)?, wrap(wrap_t)?, anisotropy);
    Ok(handles::keep(sampler))
}
