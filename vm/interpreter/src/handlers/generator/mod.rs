//! Resuming generators, coroutines and async generators, and their Python classes.

mod asynchronous;
mod methods;
mod protocol;

use taipan_object::prelude::*;
use taipan_object::protocol::Sink;

pub use asynchronous::{ASYNC_GENERATOR, AsyncHooks, AsyncItem, AsyncStep};
pub use methods::{COROUTINE, GENERATOR};
pub use protocol::{Resumed, send_to};

use crate::frame::{Generator, State};

/// As `next`, but items that the sink takes may be left out. So `sum`, `list` and their kin get a
/// generator's items while it keeps running.
pub fn drain(vm: &Vm, generator: &Value, sink: Sink<'_>) -> PyResult<Option<Value>> {
    let generator = generator.payload::<Generator>().expect("only generators are drained");
    Ok(match generator.with_sink(sink, || generator.resume(vm, Ok(Value::NONE)))? {
        Resumed::Yielded(item) => Some(item),
        Resumed::Returned(_) => None,
    })
}
