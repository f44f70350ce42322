//! Java's arguments as the runtime's types.

use crate::failure::{Result, illegal};
use crate::handles;
use jni::Env;
use jni::objects::{JByteArray, JIntArray, JObject, JObjectArray};
use jni::sys::jint;
use rsc_runtime::{AllocationType, CellRange, Element, Object, RawAllocation, Sampler, Script, Value};

pub fn unsigned(number: jint) -> Result<u32> {
    number.try_into().map_err(|_| illegal(format!("{number} is negative")))
}

pub fn index(number: jint) -> Result<usize> {
    Ok(unsigned(number)? as usize)
}

/// A null array has no items.
pub fn ints(env: &Env<'_>, array: &JIntArray<'_>) -> Result<Vec<jint>> {
    if array.is_null() {
        return Ok(Vec::new());
    }
    let mut items = vec![0; array.len(env)?];
    array.get_region(env, 0, &mut items)?;
    Ok(items)
}

/// From the start and the end on x, y and z. An end of 0, or a null array, stands for the whole axis.
pub fn range(env: &Env<'_>, bounds: &JIntArray<'_>) -> Result<CellRange> {
    let mut range = CellRange::ALL;
    for (along, axis) in [CellRange::x, CellRange::y, CellRange::z].into_iter().zip(ints(env, bounds)?.chunks_exact(2))
    {
        if axis[1] != 0 {
            range = along(range, unsigned(axis[0])?..unsigned(axis[1])?);
        }
    }
    Ok(range)
}

/// What a `Handle` names, as a script would hold it.
pub fn object(env: &mut Env<'_>, handle: &JObject<'_>) -> Result<Option<Object>> {
    if handle.is_null() {
        return Ok(None);
    }
    let held = handles::any(env, handle)?;
    let object = (held.downcast_ref::<RawAllocation>().map(Object::from))
        .or_else(|| held.downcast_ref::<Script>().map(Object::from))
        .or_else(|| held.downcast_ref::<Element>().map(Object::from))
        .or_else(|| held.downcast_ref::<AllocationType>().map(Object::from))
        .or_else(|| held.downcast_ref::<Sampler>().map(Object::from));
    object.map(Some).ok_or_else(|| illegal("a script cannot hold an object of this class"))
}

/// A `FieldPacker`: its bytes, and the objects that stand at some offsets.
pub struct Packed {
    pub bytes: Vec<u8>,
    objects: Vec<(usize, Option<Object>)>,
}

impl Packed {
    /// Null arrays are empty.
    pub fn new(
        env: &mut Env<'_>,
        bytes: &JByteArray<'_>,
        offsets: &JIntArray<'_>,
        objects: &JObjectArray<'_>,
    ) -> Result<Self> {
        let bytes = if bytes.is_null() { Vec::new() } else { env.convert_byte_array(bytes)? };
        let offsets = ints(env, offsets)?.into_iter().map(|offset| offset as usize);
        Ok(Self { bytes, objects: offsets.zip(handles::each(env, objects, object)?).collect() })
    }

    /// So many bytes from `start`, with zeros past the end. The offsets of the objects rise.
    pub fn value(&self, start: usize, size: usize) -> Value {
        let mut value = Value::zeroed(size);
        let given = self.bytes.get(start..).unwrap_or_default();
        let common = given.len().min(size);
        value.bytes_mut()[..common].copy_from_slice(&given[..common]);
        let first = self.objects.partition_point(|(offset, _)| *offset < start);
        for (offset, object) in self.objects[first..].iter().take_while(|(offset, _)| *offset < start + size) {
            value.put_object((offset - start) as u32, object.clone());
        }
        value
    }
}
