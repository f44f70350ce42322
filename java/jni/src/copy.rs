//! Copies between allocations and Java's arrays and direct buffers, which the runtime reads and fills in place.

use crate::arguments::{index, range};
use crate::failure::{Failure, Kind, Result, illegal};
use crate::handles;
use jni::Env;
use jni::objects::{JByteBuffer, JClass, JIntArray, JObject};
use jni::sys::{self, jboolean, jint, jlong};
use rsc_runtime::bytemuck::allocation::try_zeroed_slice_box;
use rsc_runtime::{CellRange, Plane, RawAllocation};
use std::ptr::{NonNull, null_mut, slice_from_raw_parts_mut};

natives! {
    fn copy_array(
        allocation: JObject, write: jboolean, bounds: [jint], array: JObject, start: jlong, length: jlong,
        three_lanes: jboolean
    );
    fn copy_rows(allocation: JObject, write: jboolean, bounds: [jint], rows: JByteBuffer, size: [jint]);
    fn write_planes(allocation: JObject, y: JByteBuffer, u: JByteBuffer, v: JByteBuffer, strides: [jint]);
    fn new_buffer(size: jint) -> JByteBuffer;
    fn free_buffer(buffer: JByteBuffer);
}

/// A box of an allocation's cells, or all that it holds, chroma planes included.
struct Cells(std::sync::Arc<RawAllocation>, Option<CellRange>);

impl Cells {
    fn new(env: &mut Env<'_>, allocation: &JObject<'_>, bounds: &JIntArray<'_>) -> Result<Self> {
        Ok(Self(handles::get(env, allocation)?, (!bounds.is_null()).then(|| range(env, bounds)).transpose()?))
    }

    fn write(&self, bytes: &[u8]) -> Result<()> {
        Ok(self.1.map_or_else(|| self.0.write(bytes), |range| self.0.write_range(range, bytes))?)
    }

    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        match self.1 {
            Some(range) => Ok(self.0.read_range(range, bytes)?),
            None => Ok(self.0.read(bytes)?),
        }
    }

    /// Copies `count` pieces of `common` bytes, which lie at one stride in `memory` and at another in the cells.
    ///
    /// # Safety
    ///
    /// `memory` can be read, and unless `write` is set also written, for the length of the call.
    unsafe fn copy(&self, write: bool, memory: NonNull<[u8]>, pieces: Pieces) -> Result<()> {
        let Pieces { count, common, memory_stride, cell_stride } = pieces;
        let needed = count.saturating_sub(1) * memory_stride + common;
        if count == 0 || common == 0 || memory_stride < common || memory.len() < needed {
            return Err(illegal(format!("the copy needs {needed} bytes, but the buffer has {}", memory.len())));
        }
        let mut memory = NonNull::slice_from_raw_parts(memory.cast::<u8>(), needed);
        let mut aside = if memory_stride == cell_stride { None } else { Some(zeroed(count * cell_stride)?) };
        if write {
            // SAFETY: the caller's promise.
            let memory = unsafe { memory.as_ref() };
            let Some(cells) = &mut aside else { return self.write(memory) };
            for (to, from) in cells.chunks_mut(cell_stride).zip(memory.chunks(memory_stride)) {
                to[..common].copy_from_slice(&from[..common]);
            }
            self.write(cells)
        } else {
            // SAFETY: the caller's promise.
            let memory = unsafe { memory.as_mut() };
            let Some(cells) = &mut aside else { return self.read(memory) };
            self.read(cells)?;
            for (to, from) in memory.chunks_mut(memory_stride).zip(cells.chunks(cell_stride)) {
                to[..common].copy_from_slice(&from[..common]);
            }
            Ok(())
        }
    }
}

struct Pieces {
    count: usize,
    common: usize,
    memory_stride: usize,
    cell_stride: usize,
}

fn zeroed(size: usize) -> Result<Box<[u8]>> {
    try_zeroed_slice_box(size).map_err(|()| Failure(Kind::OutOfMemory, format!("out of memory for {size} bytes")))
}

/// A primitive array of any type, which stays where it is until this is dropped. No JNI call may be made meanwhile.
struct Pinned {
    env: *mut sys::JNIEnv,
    array: sys::jarray,
    start: NonNull<u8>,
    /// Whether to keep the changes, should the virtual machine have made a copy.
    mode: jint,
}

impl Pinned {
    /// # Safety
    ///
    /// `array` is a primitive array.
    unsafe fn new(env: &mut Env<'_>, array: &JObject<'_>, changes: bool) -> Result<Self> {
        let (env, array) = (env.get_raw(), array.as_raw());
        // SAFETY: the environment is this thread's, and the caller vouches for the array.
        let start = unsafe { ((**env).v1_2.GetPrimitiveArrayCritical)(env, array, null_mut()) };
        let start = NonNull::new(start.cast()).ok_or(Failure(Kind::OutOfMemory, "cannot pin an array".into()))?;
        Ok(Self { env, array, start, mode: if changes { 0 } else { sys::JNI_ABORT } })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let Self { env, array, start, mode } = *self;
        // SAFETY: these are what `GetPrimitiveArrayCritical` took and gave.
        unsafe { ((**env).v1_2.ReleasePrimitiveArrayCritical)(env, array, start.as_ptr().cast(), mode) }
    }
}

/// Copies `length` bytes of an array from byte `start`. With `three_lanes`, its 3-vectors have no padding.
#[allow(clippy::too_many_arguments)]
fn copy_array(
    env: &mut Env<'_>,
    _: JClass<'_>,
    allocation: JObject<'_>,
    write: jboolean,
    bounds: JIntArray<'_>,
    array: JObject<'_>,
    start: jlong,
    length: jlong,
    three_lanes: jboolean,
) -> Result<()> {
    let (cells, length) = (Cells::new(env, &allocation, &bounds)?, length as usize);
    let cell_stride = if three_lanes { cells.0.element().size() as usize } else { length };
    let common = if three_lanes { cell_stride / 4 * 3 } else { length };
    let pieces = Pieces { count: length / common.max(1), common, memory_stride: common, cell_stride };
    // SAFETY: `ArrayCopy.java`, the only caller, checks that the array is primitive and holds these bytes.
    unsafe {
        let pinned = Pinned::new(env, &array, !write)?;
        cells.copy(write, NonNull::slice_from_raw_parts(pinned.start.add(start as usize), length), pieces)
    }
}

fn memory_of(env: &Env<'_>, buffer: &JByteBuffer<'_>) -> Result<NonNull<[u8]>> {
    let memory =
        slice_from_raw_parts_mut(env.get_direct_buffer_address(buffer)?, env.get_direct_buffer_capacity(buffer)?);
    NonNull::new(memory).ok_or_else(|| illegal("the buffer is not direct"))
}

/// `size` is the number of rows, the bytes of each, and their stride in the buffer.
fn copy_rows(
    env: &mut Env<'_>,
    _: JClass<'_>,
    allocation: JObject<'_>,
    write: jboolean,
    bounds: JIntArray<'_>,
    rows: JByteBuffer<'_>,
    size: JIntArray<'_>,
) -> Result<()> {
    let mut numbers = [0; 3];
    size.get_region(env, 0, &mut numbers)?;
    let (count, common, memory_stride) = (index(numbers[0])?, index(numbers[1])?, index(numbers[2])?);
    let pieces = Pieces { count, common, memory_stride, cell_stride: common };
    // SAFETY: a direct buffer's memory lasts while the call refers to it, and Java reads into none that is read-only.
    unsafe { Cells::new(env, &allocation, &bounds)?.copy(write, memory_of(env, &rows)?, pieces) }
}

/// `strides` has the row stride and the pixel stride of each plane.
fn write_planes(
    env: &mut Env<'_>,
    _: JClass<'_>,
    allocation: JObject<'_>,
    y: JByteBuffer<'_>,
    u: JByteBuffer<'_>,
    v: JByteBuffer<'_>,
    strides: JIntArray<'_>,
) -> Result<()> {
    let allocation = handles::get::<RawAllocation>(env, &allocation)?;
    let mut numbers = [0; 6];
    strides.get_region(env, 0, &mut numbers)?;
    let plane = |buffer, at: usize| -> Result<Plane<'_>> {
        // SAFETY: a direct buffer's memory lasts while the call refers to it, and Java holds the image open.
        let data = unsafe { memory_of(env, buffer)?.as_ref() };
        Ok(Plane { data, row_stride: index(numbers[at])?, pixel_stride: index(numbers[at + 1])? })
    };
    Ok(allocation.write_planes([plane(&y, 0)?, plane(&u, 2)?, plane(&v, 4)?])?)
}

/// A buffer outside Java's heap, which on Android would also hold one from `ByteBuffer.allocateDirect`.
fn new_buffer<'local>(env: &mut Env<'local>, _: JClass<'_>, size: jint) -> Result<JByteBuffer<'local>> {
    let memory = Box::into_raw(zeroed(index(size)?)?);
    // SAFETY: the memory lives until `free_buffer`.
    Ok(unsafe { env.new_direct_byte_buffer(memory.cast(), memory.len()) }?)
}

fn free_buffer(env: &mut Env<'_>, _: JClass<'_>, buffer: JByteBuffer<'_>) -> Result<()> {
    // SAFETY: `Bitmaps.java` frees each buffer of `new_buffer` once, and does not use it afterwards.
    drop(unsafe { Box::from_raw(memory_of(env, &buffer)?.as_ptr()) });
    Ok(())
}
