//! The link from a buffered or text stream to the stream below it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use taipan_object::prelude::*;

use super::buffered::Buffered;
use super::file::File;
use super::unmodified;

/// Counts the streams that wrap this one. When the collector finds them all unreachable at once,
/// only the outermost may close, or what it still buffers would be lost.
#[derive(Trace, Default)]
pub(super) struct Wrappers(Untraced<Rc<()>>);

impl Wrappers {
    fn of(stream: &Value) -> Option<&Wrappers> {
        let file = stream.payload::<File>().map(|file| &file.wrappers);
        file.or(stream.payload::<Buffered>().map(|buffered| &buffered.wrappers))
    }

    pub fn exist_for(stream: &Value) -> bool {
        Wrappers::of(stream).is_some_and(|wrappers| Rc::strong_count(&wrappers.0) > 1)
    }
}

#[derive(Trace, Default)]
pub(super) struct Wrapped {
    /// Comes first, so that it is given up before the stream is.
    claim: RefCell<Option<Wrappers>>,
    stream: Field,
    /// The same, if its class is a native one, so that asking whether it is open takes no lookup.
    file: Field<Ref<Native<File>>>,
    buffered: Field<Ref<Native<Buffered>>>,
    /// What to say once the stream has been detached.
    complaint: Cell<Option<&'static str>>,
}

impl Wrapped {
    #[inline]
    pub fn get(&self, vm: &Vm) -> PyResult {
        self.stream.get().ok_or_else(|| {
            vm.value_error(self.complaint.get().unwrap_or("I/O operation on uninitialized object"))
        })
    }

    #[inline]
    pub fn get_or_none(&self) -> Value {
        self.stream.get_or_none()
    }

    /// Whether there are only native layers from here down to a file, and that is open.
    #[inline(always)]
    pub fn is_open_file(&self) -> bool {
        let is_open = |it: &Wrapped| it.file.get().is_some_and(|file| !file.is_closed());
        self.buffered.get().map_or_else(|| is_open(self), |buffered| is_open(&buffered.raw))
    }

    pub fn attach(&self, vm: &Vm, stream: &Value) {
        self.file.replace(unmodified::<File>(vm, stream).map(Object::to_ref));
        self.buffered.replace(unmodified::<Buffered>(vm, stream).map(Object::to_ref));
        self.claim.replace(Wrappers::of(stream).map(|wrappers| Wrappers(wrappers.0.clone())));
        self.stream.set(stream.clone());
    }

    /// Without a complaint, the wrapper counts as uninitialized.
    pub fn detach(&self, complaint: Option<&'static str>) -> Option<Value> {
        self.claim.take();
        self.file.take();
        self.buffered.take();
        self.complaint.set(complaint);
        self.stream.take()
    }

    pub fn call(&self, vm: &Vm, method: &str, arguments: &[Value]) -> PyResult {
        vm.call_method(&self.get(vm)?, method, arguments)
    }
}

/// Defines `forwarded::MEMBERS`: what a wrapper leaves to the stream in one of its fields.
macro_rules! forwarded {
    ($payload:ty, $field:ident: $($method:ident)*; $($attribute:ident)*) => {
        #[natives]
        mod forwarded {
            $(
                /// Ask the underlying stream.
                #[method]
                fn $method(vm: &Vm, wrapper: &Native<$payload>) -> PyResult {
                    wrapper.$field.call(vm, stringify!($method), &[])
                }
            )*

            $(
                #[getter]
                fn $attribute(vm: &Vm, wrapper: &Native<$payload>) -> PyResult {
                    vm.check_stack()?;
                    vm.get_attr(&wrapper.$field.get(vm)?, stringify!($attribute))
                }
            )*

            #[method]
            fn _dealloc_warn(vm: &Vm, wrapper: &Native<$payload>, source: &Value) -> PyResult<()> {
                $crate::io::base::warn_if_open(vm, &wrapper.$field.get_or_none(), source)
            }
        }
    };
}
pub(super) use forwarded;
