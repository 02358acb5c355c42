//! Lets `sum`, `list` and their kin take a generator's items while it keeps running.
//!
//! Invariant: a generator has a sink only during the call of [`drain`] that lent it one.

use std::ptr::NonNull;

use taipan_object::Word;
use taipan_object::native::Lent;
use taipan_object::prelude::*;
use taipan_object::protocol::Sink;

use super::{Generator, Resumed};

/// As `next`, but items that the sink takes may be left out.
pub fn drain(vm: &Vm, generator: &Value, mut sink: Sink<'_>) -> PyResult<Option<Value>> {
    let generator = generator.payload::<Generator>().expect("only generators are drained");
    // One that is running already is about to refuse, and must then have its sink back.
    let outer = generator.sink.replace(Some(NonNull::from(&mut sink).cast()));
    let resumed = generator.resume(vm, Ok(Value::NONE));
    generator.sink.set(outer);
    Ok(match resumed? {
        Resumed::Yielded(item) => Some(item),
        Resumed::Returned(_) => None,
    })
}

impl Generator {
    #[inline(always)]
    pub fn has_sink(&self) -> bool {
        self.sink.get().is_some()
    }

    /// Whether the sink has taken the item, which the caller keeps alive.
    #[inline(always)]
    pub fn offer(&self, item: Word) -> bool {
        // SAFETY: by the invariant.
        self.sink.get().is_some_and(|mut sink| unsafe { sink.as_mut()(Lent::new(item)) })
    }
}
