//! Errors and panics, as Java's exceptions.

use crate::java;
use jni::Env;
use jni::errors::ErrorPolicy;
use rsc_runtime::Error;
use std::any::Any;

pub type Result<T> = std::result::Result<T, Failure>;

/// Which exception to throw. `Native.exception` has the same numbers.
#[derive(Clone, Copy)]
pub enum Kind {
    Runtime = 0,
    IllegalArgument = 1,
    InvalidState = 2,
    Driver = 3,
    Fault = 4,
    OutOfMemory = 5,
}

pub struct Failure(pub Kind, pub String);

pub fn illegal(message: impl Into<String>) -> Failure {
    Failure(Kind::IllegalArgument, message.into())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::NotFound(_) | Error::InvalidArgument(_) => Kind::IllegalArgument,
            Error::Incomplete(_) => Kind::InvalidState,
            Error::Device(_) => Kind::Driver,
            Error::Fault(_) => Kind::Fault,
            Error::OutOfMemory(_) => Kind::OutOfMemory,
            _ => Kind::Runtime,
        };
        Self(kind, error.to_string())
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self(Kind::Runtime, format!("a call to the virtual machine failed: {error}"))
    }
}

/// Throws for a failure or a panic, unless an exception is already on its way.
pub struct Throw;

impl<T: Default> ErrorPolicy<T, Failure> for Throw {
    type Captures<'env: 'call, 'call> = ();

    fn on_error<'env: 'call, 'call>(env: &mut Env<'env>, _: &mut (), failure: Failure) -> jni::errors::Result<T> {
        if !env.exception_check() {
            // The `jni` crate calls the exception that is now pending an error.
            drop(java::throw(env, failure.0 as i32, &failure.1));
        }
        Ok(T::default())
    }

    fn on_panic<'env: 'call, 'call>(
        env: &mut Env<'env>,
        _: &mut (),
        payload: Box<dyn Any + Send>,
    ) -> jni::errors::Result<T> {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let message = format!("rsc has a bug; please report it: {}", text.unwrap_or("a panic without a message"));
        Self::on_error(env, &mut (), Failure(Kind::Runtime, message))
    }
}
