//! The objects that Java holds, by number.

use crate::failure::{Failure, Kind, Result, illegal};
use crate::java;
use jni::Env;
use jni::objects::{JClass, JObject, JObjectArray};
use jni::sys::jlong;
use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

natives! {
    fn release(id: jlong);
}

type Held = Arc<dyn Any + Send + Sync>;

static TABLE: Mutex<BTreeMap<i64, Held>> = Mutex::new(BTreeMap::new());

/// Locks a mutex whose data is whole between any two statements.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps an object until Java releases the number that this returns.
pub fn keep<T: Any + Send + Sync>(object: T) -> jlong {
    share(Arc::new(object))
}

/// As [`keep`], for an object that has other owners.
pub fn share(object: Held) -> jlong {
    static NEXT: AtomicI64 = AtomicI64::new(1);
    let id = NEXT.fetch_add(1, Relaxed);
    lock(&TABLE).insert(id, object);
    id
}

/// What a `Handle` names. It lives on while the caller holds it, whatever other threads release.
pub fn any(env: &mut Env<'_>, handle: &JObject<'_>) -> Result<Held> {
    let id = java::handle_id(env, handle)?;
    lock(&TABLE).get(&id).cloned().ok_or_else(|| Failure(Kind::InvalidState, "the object was destroyed".into()))
}

/// As [`any`], for an object of one type.
pub fn get<T: Any + Send + Sync>(env: &mut Env<'_>, handle: &JObject<'_>) -> Result<Arc<T>> {
    any(env, handle)?.downcast().map_err(|_| illegal(format!("the object is no {}", type_name::<T>())))
}

/// As [`get`], where Java may pass null.
pub fn optional<T: Any + Send + Sync>(env: &mut Env<'_>, handle: &JObject<'_>) -> Result<Option<Arc<T>>> {
    (!handle.is_null()).then(|| get(env, handle)).transpose()
}

/// Looks up each `Handle` of an array. A null array has none.
pub fn each<T>(
    env: &mut Env<'_>,
    handles: &JObjectArray<'_>,
    look_up: impl Fn(&mut Env<'_>, &JObject<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let count = if handles.is_null() { 0 } else { handles.len(env)? };
    let item = |index| {
        let handle = handles.get_element(env, index)?;
        let object = look_up(env, &handle);
        env.delete_local_ref(handle);
        object
    };
    (0..count).map(item).collect()
}

fn release(_: &mut Env<'_>, _: JClass<'_>, id: jlong) -> Result<()> {
    let object = lock(&TABLE).remove(&id);
    // Freeing can wait for the device, so the table is unlocked by now.
    drop(object);
    Ok(())
}
