//! The buffer protocol: lending an object's bytes without a copy.
//!
//! A consumer takes a [`Buffer`] or a [`WritableBuffer`]. An exporter keeps its bytes in a
//! [`Memory`], and its `__buffer__` returns [`View::export`].
//!
//! Invariant: no mutable borrow of bytes lasts while Python code runs or other bytes are read, so
//! reading never fails. Writing while something reads raises BufferError.

mod byte_string;
pub(crate) mod convert;
mod memory;
mod scalar;
mod view;

use std::cell::{self, RefMut};
use std::ops::{Deref, Range};

pub use byte_string::ByteString;
pub use memory::Memory;
use memory::Source;
pub use scalar::{Meaning, Misfit, Scalar};
use taipan_host::Outgoing;
use taipan_object::prelude::*;
pub use view::{Dimension, MemoryView, View, request};

/// Borrowed bytes.
pub enum Reading<'a> {
    Fixed(&'a [u8]),
    Shared(cell::Ref<'a, [u8]>),
}

impl Reading<'_> {
    #[inline(always)]
    fn narrow(self, range: Range<usize>) -> Self {
        match self {
            Reading::Fixed(bytes) => Reading::Fixed(&bytes[range]),
            Reading::Shared(bytes) => Reading::Shared(cell::Ref::map(bytes, |all| &all[range])),
        }
    }
}

impl Deref for Reading<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Reading::Fixed(bytes) => bytes,
            Reading::Shared(bytes) => bytes,
        }
    }
}

/// The payload of `bytearray`.
#[derive(Payload, Default)]
#[payload(crate::bytes::BYTE_ARRAY)]
pub struct ByteArray {
    pub memory: Memory,
}

pub fn new_byte_array(vm: &Vm, bytes: Vec<u8>) -> Value {
    vm.new_native(ByteArray { memory: Memory::new(vm, bytes) }).into()
}

/// The contiguous bytes of a bytes-like object, which cannot be resized while this lives.
#[derive(Clone, Trace)]
pub struct Buffer {
    source: Source,
    start: usize,
    len: usize,
    /// Keeps `__release_buffer__` from being called.
    lease: Option<Value>,
}

impl Buffer {
    /// Raises TypeError unless the value is bytes-like.
    #[inline(always)]
    pub fn new(vm: &Vm, value: &Value) -> PyResult<Buffer> {
        match value.exact::<Bytes>() {
            Some(bytes) => Ok(bytes.to_ref().into()),
            None => Buffer::of_any(vm, value),
        }
    }

    #[inline(never)]
    fn of_any(vm: &Vm, value: &Value) -> PyResult<Buffer> {
        Buffer::find(vm, value)?.ok_or_else(|| {
            let found = vm.type_name(value);
            vm.type_error(format!("a bytes-like object is required, not '{found}'"))
        })
    }

    /// `None` unless the value is bytes-like.
    #[inline]
    pub fn find(vm: &Vm, value: &Value) -> PyResult<Option<Buffer>> {
        if let Some(bytes) = value.exact::<Bytes>() {
            return Ok(Some(bytes.to_ref().into()));
        }
        if let Some(array) = value.exact_payload::<ByteArray>(vm) {
            return Ok(Some(Buffer::of_array(array)));
        }
        View::find(vm, value, request::SIMPLE)?.map(|view| view.into_buffer(vm)).transpose()
    }

    #[inline]
    pub fn of_array(array: &ByteArray) -> Buffer {
        Buffer::whole(array.memory.lend())
    }

    #[inline(always)]
    fn whole(source: Source) -> Buffer {
        let len = source.bytes().len();
        Buffer { source, start: 0, len, lease: None }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn bytes(&self) -> Reading<'_> {
        self.source.bytes().narrow(self.start..self.start + self.len)
    }

    /// For a call to the system, during which other threads may run and change the bytes.
    #[inline]
    pub fn outgoing(&self) -> Outgoing<'_> {
        Outgoing::kept_by(&self.bytes(), self)
    }

    /// The range lies within the bytes.
    pub fn part(&self, range: Range<usize>) -> Buffer {
        assert!(range.start <= range.end && range.end <= self.len);
        Buffer { start: self.start + range.start, len: range.len(), ..self.clone() }
    }

    /// Whether nothing can change the bytes.
    pub fn is_fixed(&self) -> bool {
        matches!(self.source, Source::Fixed(_))
    }

    /// A buffer of the same bytes that nothing can change, and that blocks no resizing.
    pub fn snapshot(self, vm: &Vm) -> PyResult<Buffer> {
        match self.source {
            Source::Fixed(_) => Ok(self),
            _ => vm.try_new_bytes(&self.bytes()).map(Buffer::from),
        }
    }
}

impl From<Ref<Bytes>> for Buffer {
    #[inline(always)]
    fn from(bytes: Ref<Bytes>) -> Buffer {
        Buffer { len: bytes.len(), source: Source::Fixed(bytes), start: 0, lease: None }
    }
}

impl FromArg<'_> for Buffer {
    #[inline(always)]
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Buffer> {
        Buffer::new(vm, value)
    }
}

/// A [`Buffer`] whose exporter allows writing.
#[derive(Clone, Trace)]
pub struct WritableBuffer(Buffer);

impl WritableBuffer {
    /// `None` unless the value is bytes-like, contiguous and writable.
    pub fn find(vm: &Vm, value: &Value) -> PyResult<Option<WritableBuffer>> {
        if let Some(array) = value.exact_payload::<ByteArray>(vm) {
            return Ok(Some(WritableBuffer(Buffer::of_array(array))));
        }
        let view = vm.suppress(Builtin::BufferError, View::find(vm, value, request::WRITABLE))?;
        let view = view.flatten().filter(|view| !view.is_read_only && view.is_contiguous());
        view.map(|view| view.into_buffer(vm).map(WritableBuffer)).transpose()
    }

    pub fn bytes_mut(&self, vm: &Vm) -> PyResult<RefMut<'_, [u8]>> {
        let Buffer { source, start, len, .. } = &self.0;
        Ok(RefMut::map(source.bytes_mut(vm)?, |all| &mut all[*start..start + len]))
    }
}

impl Deref for WritableBuffer {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        &self.0
    }
}

impl FromArg<'_> for WritableBuffer {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<WritableBuffer> {
        WritableBuffer::find(vm, value)?
            .ok_or_else(|| parameter.mismatch(vm, "read-write bytes-like object", value))
    }
}

/// Whether the value's class exports buffers.
pub fn is_bytes_like(vm: &Vm, value: &Value) -> bool {
    value.downcast::<Bytes>().is_some() || vm.class_of(value).lookup("__buffer__").is_some()
}

/// The `__release_buffer__` of exporters whose memory can be resized.
#[natives]
pub mod releasing {
    #[method]
    fn __release_buffer__(vm: &Vm, exporter: &Value, buffer: &Value) -> PyResult<()> {
        let export = buffer
            .payload::<MemoryView>()
            .ok_or_else(|| vm.type_error("expected a memoryview object"))?;
        let owner = |memory: &MemoryView| memory.with(vm, |view| Ok(view.owner.clone()));
        let expected = exporter.payload().map_or(Ok(exporter.clone()), |memory| owner(memory))?;
        if !export.is_released() && !owner(export)?.is(&expected) {
            return Err(vm.value_error("memoryview's buffer does not point to this object"));
        }
        export.release();
        Ok(())
    }
}
