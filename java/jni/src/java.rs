//! All that native code touches in the Java library. ProGuard's rules keep exactly this.

use jni::errors::Result;
use jni::ids::JFieldID;
use jni::objects::{JClass, JObject, JString, JThrowable};
use jni::refs::Global;
use jni::signature::{JavaType, Primitive};
use jni::strings::JNIString;
use jni::{Env, NativeMethod, jni_sig, jni_str};
use std::sync::OnceLock;

struct Library {
    native: Global<JClass<'static>>,
    handle_id: JFieldID,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();

fn library() -> &'static Library {
    LIBRARY.get().expect("no native method is registered before the library is connected")
}

/// Finds the classes, in the package that `NativeLibrary.java` has put in a system property, and registers `natives`.
pub fn connect(env: &mut Env<'_>, natives: &[NativeMethod<'_>]) -> Result<()> {
    let key = env.new_string("rsc.jni.class")?;
    let (system, signature) = (jni_str!("java/lang/System"), jni_sig!((JString) -> JString));
    let name = env.call_static_method(system, jni_str!("getProperty"), signature, &[(&key).into()])?.l()?;
    let name = env.cast_local::<JString>(name)?.try_to_string(env)?.replace('.', "/");
    let package = name.trim_end_matches(|letter| letter != '/');

    let class = env.find_class(JNIString::from(&name))?;
    let handle = env.find_class(JNIString::from(format!("{package}Handle")))?;
    let handle_id = env.get_field_id(&handle, jni_str!("id"), jni_sig!(jlong))?;
    let native = env.new_global_ref(&class)?;
    LIBRARY.get_or_init(|| Library { native, handle_id });
    // SAFETY: `natives!` derives each signature from its function's type, and every method is static on both sides.
    unsafe { env.register_native_methods(&class, natives) }
}

/// The number in a `Handle`. Java passes the object, so that the collector cannot free it during the call.
pub fn handle_id(env: &mut Env<'_>, handle: &JObject<'_>) -> Result<i64> {
    let long = JavaType::Primitive(Primitive::Long);
    // SAFETY: `Native` is private to the library, which passes nothing but a `Handle` or null where one is due. The
    // `jni` crate refuses null.
    unsafe { env.get_field_unchecked(handle, library().handle_id, long) }?.j()
}

/// Leaves pending the exception that `Native.exception` makes.
pub fn throw(env: &mut Env<'_>, kind: i32, message: &str) -> Result<()> {
    let message = env.new_string(message)?;
    let signature = jni_sig!((jint, JString) -> JThrowable);
    let arguments = [kind.into(), (&message).into()];
    let exception = env.call_static_method(&library().native, jni_str!("exception"), signature, &arguments)?.l()?;
    let exception = env.cast_local::<JThrowable>(exception)?;
    env.throw(exception)
}

/// Hands a script's message to `Native.deliver`.
pub fn deliver(env: &mut Env<'_>, device: &JObject<'_>, id: u32, data: &[u8]) -> Result<()> {
    let data = env.byte_array_from_slice(data)?;
    let arguments = [device.into(), id.cast_signed().into(), (&data).into()];
    let signature = jni_sig!((JObject, jint, [jbyte]) -> void);
    env.call_static_method(&library().native, jni_str!("deliver"), signature, &arguments).map(drop)
}
