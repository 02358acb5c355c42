//! Exports with a format and a shape, and asking an object for one.

use std::cell::{Cell, RefCell, RefMut};

use smallvec::SmallVec;
use taipan_object::prelude::*;

use super::{Buffer, ByteArray, Memory, Reading, Source};

/// The flags that `__buffer__` takes.
pub mod request {
    pub const SIMPLE: i32 = 0;
    pub const WRITABLE: i32 = 1;
    pub const STRIDES: i32 = 0x18;
    /// Any layout, read-only if need be.
    pub const ANY: i32 = 0x11c;
}

#[derive(Clone, Copy, Trace)]
pub struct Dimension {
    pub len: usize,
    /// In bytes.
    pub stride: isize,
}

/// Nearly every view has one, which then needs no allocation.
type Dimensions = Untraced<SmallVec<[Dimension; 1]>>;

/// Invariant: every item that the dimensions reach from `start` lies within the source.
#[derive(Trace)]
pub struct View {
    source: Source,
    lease: Option<Value>,
    pub owner: Value,
    pub is_read_only: bool,
    /// In the notation of `struct`.
    pub format: &'static str,
    pub item_size: usize,
    pub(crate) start: usize,
    pub(crate) dimensions: Dimensions,
}

impl Clone for View {
    #[inline(always)]
    fn clone(&self) -> View {
        let dimensions = match self.dimensions[..] {
            [only] => [only].into(),
            _ => SmallVec::from_slice(&self.dimensions),
        };
        let (source, lease, owner) = (self.source.clone(), self.lease.clone(), self.owner.clone());
        View { source, lease, owner, dimensions: Untraced(dimensions), ..*self }
    }
}

/// The payload of `memoryview`.
#[derive(Payload)]
#[payload(crate::memory_view::MEMORY_VIEW)]
pub struct MemoryView {
    /// `None` once released.
    pub(crate) view: RefCell<Option<View>>,
    pub(crate) hash: Cell<Option<i64>>,
    /// How many calls of [`MemoryView::holding`] are under way.
    holds: Cell<u32>,
}

impl MemoryView {
    #[inline(always)]
    pub fn view(&self, vm: &Vm) -> PyResult<View> {
        self.with(vm, |view| Ok(view.clone()))
    }

    /// `read` runs no Python code.
    #[inline]
    pub(crate) fn with<T>(&self, vm: &Vm, read: impl FnOnce(&View) -> PyResult<T>) -> PyResult<T> {
        let released = || vm.value_error("operation forbidden on released memoryview object");
        read(self.view.borrow().as_ref().ok_or_else(released)?)
    }

    /// Python code that `run` calls cannot release the view.
    pub(crate) fn holding<T>(&self, run: impl FnOnce() -> T) -> T {
        self.holds.update(|holds| holds + 1);
        let result = run();
        self.holds.update(|holds| holds - 1);
        result
    }

    pub(crate) fn try_release(&self, vm: &Vm) -> PyResult<()> {
        if let count @ 1.. = self.holds.get() {
            let plural = if count == 1 { "" } else { "s" };
            let message = format!("memoryview has {count} exported buffer{plural}");
            return Err(vm.raise(Builtin::BufferError, message));
        }
        self.release();
        Ok(())
    }

    pub fn is_released(&self) -> bool {
        self.view.borrow().is_none()
    }

    pub fn release(&self) {
        self.view.take();
    }
}

#[inline]
fn row(len: usize, item_size: usize) -> Dimensions {
    Untraced([Dimension { len, stride: item_size as isize }].into())
}

impl View {
    fn whole(owner: &Value, source: Source, format: &'static str, item_size: usize) -> View {
        let len = source.bytes().len() / item_size;
        View {
            is_read_only: matches!(source, Source::Fixed(_)),
            source,
            lease: None,
            owner: owner.clone(),
            format,
            item_size,
            start: 0,
            dimensions: row(len, item_size),
        }
    }

    /// All of `memory`, which belongs to `owner`, as a row of items.
    pub fn of_memory(
        owner: &Value,
        memory: &Memory,
        format: &'static str,
        item_size: usize,
    ) -> View {
        View::whole(owner, memory.lend(), format, item_size)
    }

    pub fn of_foreign(owner: &Value, bytes: super::memory::Foreign, is_read_only: bool) -> View {
        View { is_read_only, ..View::whole(owner, Source::Foreign(Untraced(bytes)), "B", 1) }
    }

    pub fn of_buffer(owner: &Value, buffer: Buffer, is_read_only: bool) -> View {
        let Buffer { source, start, len, lease } = buffer;
        let dimensions = row(len, 1);
        View { is_read_only, start, dimensions, lease, ..View::whole(owner, source, "B", 1) }
    }

    pub fn of_bytes(bytes: &Bytes) -> View {
        View::whole(&bytes.to_value(), Source::Fixed(bytes.to_ref()), "B", 1)
    }

    /// `None` unless the value is bytes-like. The caller checks that the view suits it.
    pub fn find(vm: &Vm, value: &Value, flags: i32) -> PyResult<Option<View>> {
        if let Some(bytes) = value.exact() {
            return Ok(Some(View::of_bytes(bytes)));
        }
        if let Some(array) = value.exact_payload::<ByteArray>(vm) {
            return Ok(Some(View::of_memory(value, &array.memory, "B", 1)));
        }
        if let Some(memory_view) = value.payload::<MemoryView>() {
            return memory_view.view(vm).map(Some);
        }
        let Some(export) = vm.call_special(value, "__buffer__", &[Value::small_int(flags)])? else {
            return Ok(None);
        };
        let export = export
            .into_ref::<Native<MemoryView>>()
            .map_err(|_| vm.type_error("__buffer__ returned non-memoryview object"))?;
        let mut view = export.view(vm)?;
        let release = vm.class_of(value).lookup("__release_buffer__");
        if release.is_some_and(|method| method.downcast::<NativeFunction>().is_none()) {
            let lease = Lease { exporter: value.clone(), export };
            view.lease = Some(vm.new_native(lease).into());
        }
        Ok(Some(view))
    }

    /// The items that `span` selects along the first dimension, which must exist.
    #[inline(always)]
    pub(crate) fn sliced(&self, span: Span) -> View {
        let stride = self.dimensions[0].stride;
        let first = Dimension { len: span.count, stride: stride.wrapping_mul(span.step) };
        let dimensions = match &self.dimensions[1..] {
            [] => [first].into(),
            inner => [first].iter().chain(inner).copied().collect(),
        };
        let skipped = if span.count > 0 { span.start * stride } else { 0 };
        let (source, lease, owner) = (self.source.clone(), self.lease.clone(), self.owner.clone());
        let start = self.start.wrapping_add_signed(skipped);
        View { source, lease, owner, start, dimensions: Untraced(dimensions), ..*self }
    }

    /// A `memoryview`.
    #[inline(always)]
    pub fn into_value(self, vm: &Vm) -> Value {
        vm.new_native(MemoryView {
            view: RefCell::new(Some(self)),
            hash: Cell::new(None),
            holds: Cell::new(0),
        })
        .into()
    }

    /// The result of `__buffer__(flags)`.
    pub fn export(self, vm: &Vm, flags: i32) -> PyResult {
        if flags & request::WRITABLE != 0 && self.is_read_only {
            return Err(vm.raise(Builtin::BufferError, "Object is not writable."));
        }
        if flags & request::STRIDES != request::STRIDES {
            self.check_contiguous(vm)?;
        }
        Ok(self.into_value(vm))
    }

    fn check_contiguous(&self, vm: &Vm) -> PyResult<()> {
        if self.is_contiguous() {
            return Ok(());
        }
        Err(vm.raise(Builtin::BufferError, "memoryview: underlying buffer is not C-contiguous"))
    }

    pub fn into_buffer(self, vm: &Vm) -> PyResult<Buffer> {
        self.check_contiguous(vm)?;
        let len = self.byte_len();
        let start = if len == 0 { 0 } else { self.start };
        Ok(Buffer { source: self.source, start, len, lease: self.lease })
    }

    #[inline]
    pub fn byte_len(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.len).product::<usize>() * self.item_size
    }

    /// Whether the items follow each other with the last index varying fastest.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.is_packed(self.dimensions.iter().rev())
    }

    pub(crate) fn is_packed<'a>(
        &self,
        mut fastest_first: impl Iterator<Item = &'a Dimension>,
    ) -> bool {
        let mut expected = self.item_size;
        fastest_first.all(|dimension| {
            let stride = expected;
            expected *= dimension.len;
            dimension.len == 1 || dimension.stride == stride as isize
        })
    }

    /// The whole source, which `start` and the strides index.
    #[inline]
    pub(crate) fn source(&self) -> Reading<'_> {
        self.source.bytes()
    }

    pub(crate) fn shares_source_with(&self, other: &View) -> bool {
        self.source().as_ptr() == other.source().as_ptr()
    }

    /// `None` where [`View::source_mut`] would raise.
    #[inline]
    pub(crate) fn try_source_mut(&self) -> Option<RefMut<'_, [u8]>> {
        self.source.try_bytes_mut()
    }

    pub(crate) fn source_mut(&self, vm: &Vm) -> PyResult<RefMut<'_, [u8]>> {
        self.source.bytes_mut(vm)
    }

    /// Where each item starts in the source, with the last index varying fastest.
    pub(crate) fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..self.byte_len() / self.item_size).map(|mut ordinal| {
            self.dimensions.iter().rev().fold(self.start, |offset, dimension| {
                let index = ordinal % dimension.len;
                ordinal /= dimension.len;
                offset.wrapping_add_signed(index as isize * dimension.stride)
            })
        })
    }

    /// The items in order, copied only if they are scattered.
    pub fn gather(self, vm: &Vm) -> PyResult<Buffer> {
        if self.is_contiguous() {
            return self.into_buffer(vm);
        }
        let (source, mut gathered) = (self.source(), ByteBuf::for_size(self.byte_len()));
        match (self.item_size, &self.dimensions[..]) {
            (1, [row]) => gathered.extend(
                (0..row.len)
                    .map(|at| source[self.start.wrapping_add_signed(at as isize * row.stride)]),
            ),
            (size, _) => {
                self.offsets().for_each(|at| gathered.extend_from_slice(&source[at..at + size]))
            }
        }
        vm.try_new_bytes(&gathered).map(Buffer::from)
    }
}

static LEASE: ClassDef =
    ClassDef::new("_buffer_wrapper").payload::<Lease>().members(&[lease::MEMBERS]);

/// Shared by the users of an export made by Python code, so that the last one gives it back.
#[derive(Payload)]
#[payload(LEASE)]
struct Lease {
    exporter: Value,
    export: Ref<Native<MemoryView>>,
}

#[natives("_buffer_wrapper")]
mod lease {
    #[method]
    fn __del__(vm: &Vm, lease: &Native<Lease>) -> PyResult<()> {
        vm.call_special(&lease.exporter, "__release_buffer__", &[lease.export.to_value()])?;
        if lease.export.view.borrow().as_ref().is_some_and(|it| it.owner.is(&lease.exporter)) {
            lease.export.release();
        }
        Ok(())
    }
}
