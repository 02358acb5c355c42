//! `PickleBuffer`: data that may travel outside the pickle.

use std::cell::RefCell;

use taipan_builtins::buffer::{View, request};
use taipan_object::prelude::*;

pub(super) static PICKLE_BUFFER: ClassDef = ClassDef::new("pickle.PickleBuffer")
    .doc("Marks a buffer that may be sent apart from the pickle.")
    .payload::<PickleBuffer>()
    .with_weak_references()
    .members(&[methods::MEMBERS]);

/// `None` once released.
#[derive(Payload)]
#[payload(PICKLE_BUFFER)]
pub(super) struct PickleBuffer(RefCell<Option<View>>);

impl PickleBuffer {
    pub fn view(&self, vm: &Vm) -> PyResult<View> {
        self.0
            .borrow()
            .clone()
            .ok_or_else(|| vm.value_error("operation forbidden on released PickleBuffer object"))
    }
}

#[natives("PickleBuffer")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, buffer: &Value) -> PyResult<Ref<Native<PickleBuffer>>> {
        let view = View::find(vm, buffer, request::ANY)?.ok_or_else(|| {
            vm.type_error(format!(
                "a bytes-like object is required, not '{}'",
                vm.type_name(buffer)
            ))
        })?;
        Ok(vm.new_native(PickleBuffer(RefCell::new(Some(view)))))
    }

    #[method]
    fn __buffer__(vm: &Vm, buffer: &Native<PickleBuffer>, flags: i32) -> PyResult {
        buffer.view(vm)?.export(vm, flags)
    }

    /// A memoryview of the plain bytes.
    #[method]
    fn raw(vm: &Vm, buffer: &Native<PickleBuffer>) -> PyResult {
        let view = Some(buffer.view(vm)?).filter(View::is_contiguous).ok_or_else(|| {
            vm.raise(Builtin::BufferError, "cannot extract raw buffer from non-contiguous buffer")
        })?;
        vm.call_method(&view.into_value(vm), "cast", &[vm.value("B")?])
    }

    /// Give the memory back to its owner.
    #[method]
    fn release(buffer: &Native<PickleBuffer>) {
        buffer.0.take();
    }
}
