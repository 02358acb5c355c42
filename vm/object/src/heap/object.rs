//! The header that every object starts with, and the layouts that can follow it.

use std::cell::Cell;
use std::ops::Deref;
use std::ptr;

use super::{Page, Trace, Visitor};
use crate::class::{Builtin, Class, ShapeId};
use crate::native::ClassId;
use crate::types::*;
use crate::{Handle, PyResult, Raised, Ref, Value, Vm, Word};

/// Invariant: the count does not wrap. That would take 32 GiB of references to one object, so it is
/// checked only where one step can make so many: see [`Vm::check_repetition`].
#[repr(C)]
pub struct Header {
    count: Cell<u32>,
    shape: Cell<ShapeId>,
}

impl Header {
    #[inline(always)]
    pub(crate) const fn new(shape: ShapeId) -> Header {
        Header { count: Cell::new(1), shape: Cell::new(shape) }
    }

    #[inline(always)]
    pub fn shape(&self) -> ShapeId {
        self.shape.get()
    }

    /// # Safety
    /// The object's attribute words are as `shape` describes, and its kind stays the same.
    #[inline(always)]
    pub unsafe fn set_shape(&self, shape: ShapeId) {
        self.shape.set(shape);
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.shape().kind()
    }

    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.count.get()
    }

    #[inline(always)]
    pub fn retain(&self) {
        self.count.set(self.count.get().wrapping_add(1));
    }

    /// Whether that was the last reference.
    #[inline(always)]
    pub(crate) fn release(&self) -> bool {
        self.count.set(self.count.get().wrapping_sub(1));
        self.count.get() == 0
    }

    #[inline(always)]
    pub(crate) fn word(&self) -> Word {
        Word::from_address(self)
    }

    #[inline]
    pub(crate) fn to_value(&self) -> Value {
        self.retain();
        // SAFETY: headers exist only in the heap.
        unsafe { Value::from_word(self.word()) }
    }

    #[inline(always)]
    pub(crate) fn page(&self) -> &Page {
        // SAFETY: headers exist only in the heap.
        unsafe { Page::containing(self.word()) }
    }

    /// Whether the object's cell goes back to a free list, which takes no call.
    #[inline(always)]
    pub fn is_pooled(&self) -> bool {
        self.page().free_list.get().is_some()
    }

    #[inline(always)]
    pub(crate) fn vm(&self) -> &Vm {
        self.page().vm()
    }

    #[inline]
    pub fn layout(&self) -> &'static Layout {
        match self.kind() {
            // SAFETY: every `Native` starts like this one.
            Kind::Native => unsafe { self.word().object::<Native<()>>() }.layout,
            kind => &CORE_LAYOUTS[kind as usize],
        }
    }

    /// Whether every object of this shape has the same [`Header::attributes_offset`].
    pub fn has_fixed_size(&self) -> bool {
        !matches!(self.kind(), Kind::Str | Kind::Bytes | Kind::Tuple)
    }

    /// The distance in bytes from the header to the first attribute word.
    #[inline]
    pub fn attributes_offset(&self) -> usize {
        // SAFETY: the kind says which type the object is.
        let size = unsafe {
            match self.kind() {
                Kind::Plain => size_of::<Plain>(),
                Kind::Str => Str::size_for(self.word().object::<Str>().text().byte_len()),
                Kind::Bytes => Bytes::size_for(self.word().object::<Bytes>().len()),
                Kind::Tuple => Tuple::size_for(self.word().object::<Tuple>().len()),
                _ => self.layout().size,
            }
        };
        size.next_multiple_of(size_of::<Word>())
    }
}

impl Vm {
    /// Raises MemoryError if a sequence of `len` references to these items could wrap a count.
    #[inline]
    pub fn check_repetition(&self, items: &[Value], len: usize) -> PyResult<()> {
        let mut counts = items.iter().filter_map(Value::reference_count);
        if counts.any(|count| len > (u32::MAX - count) as usize) {
            return Err(self.too_many_references());
        }
        Ok(())
    }

    #[cold]
    fn too_many_references(&self) -> Raised {
        self.raise(Builtin::MemoryError, "an object must have fewer than 2**32 references")
    }
}

/// A type of object in the heap.
///
/// # Safety
/// The type is `repr(C)`, starts with a [`Header`], and safe code meets it only in the heap.
/// `LAYOUT` describes it.
pub unsafe trait Object: Sized + 'static {
    const LAYOUT: &'static Layout;
    const KIND: Kind;
    /// The class that error messages name.
    const CLASS: ClassId;

    #[inline(always)]
    fn describes(header: &Header) -> bool {
        header.kind() == Self::KIND
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: by the trait's contract.
        unsafe { &*ptr::from_ref(self).cast() }
    }

    #[inline(always)]
    fn to_ref(&self) -> Ref<Self> {
        self.header().retain();
        // SAFETY: the reference was just added.
        unsafe { Ref::from_word(Word::from_address(self)) }
    }

    #[inline(always)]
    fn to_value(&self) -> Value {
        self.to_ref().into()
    }

    /// For `Drop` and others that are not given one.
    #[inline(always)]
    fn vm(&self) -> &Vm {
        self.header().vm()
    }

    /// Python's `is`.
    #[inline(always)]
    fn is(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

/// How to size, visit and destroy one type of object.
pub struct Layout {
    pub(crate) kind: Kind,
    pub(crate) size: usize,
    pub(crate) can_refer: bool,
    pub(crate) drop: unsafe fn(Word),
    pub(crate) trace: unsafe fn(Word, &mut Visitor<'_>),
    pub(crate) clear: unsafe fn(Word),
    pub(crate) outside_size: unsafe fn(Word) -> usize,
    pub(crate) wants_finalizer: unsafe fn(Word) -> bool,
}

impl Layout {
    pub const fn of_payload<T: Payload>() -> Layout {
        Layout::of::<Native<T>>(Kind::Native)
    }

    const fn of<O: Trace>(kind: Kind) -> Layout {
        Layout {
            kind,
            size: size_of::<O>(),
            can_refer: O::CAN_REFER,
            // SAFETY: each of these is called only with a live object of this layout.
            drop: |word| unsafe {
                ptr::with_exposed_provenance_mut::<O>(word.0 as usize).drop_in_place()
            },
            // SAFETY: as above.
            trace: |word, visitor| unsafe { word.object::<O>().trace(visitor) },
            // SAFETY: as above.
            clear: |word| unsafe { word.object::<O>().clear_references() },
            // SAFETY: as above.
            outside_size: |word| unsafe { word.object::<O>().outside_size() },
            // SAFETY: as above.
            wants_finalizer: |word| unsafe { word.object::<O>().wants_finalizer() },
        }
    }

    /// Whether Python rules out `__slots__` in subclasses, as it does for variable-sized objects.
    pub fn is_variable_sized(&self) -> bool {
        matches!(self.kind, Kind::BigInt | Kind::Bytes | Kind::Tuple | Kind::Class)
    }

    /// The size in bytes of the header and the fixed part of the payload.
    pub fn size(&self) -> usize {
        self.size
    }
}

macro_rules! kinds {
    ($($name:ident),*) => {
        /// The layout of an object, kept in the low byte of its shape id.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(u8)]
        pub enum Kind {
            $($name,)*
            /// A [`Native`], which carries a pointer to its layout.
            Native,
            /// A cell that holds no object.
            Free,
        }

        pub(crate) static CORE_LAYOUTS: [Layout; Kind::Native as usize] =
            [$(Layout::of::<$name>(Kind::$name)),*];
    };
}

kinds!(
    Plain,
    Str,
    Bytes,
    BigInt,
    Float,
    Tuple,
    List,
    Dict,
    Set,
    Slice,
    Class,
    Code,
    Function,
    ClosureCell,
    Method,
    NativeFunction,
    Exception
);

impl Layout {
    pub(crate) const fn of_kind(kind: Kind) -> &'static Layout {
        &CORE_LAYOUTS[kind as usize]
    }
}

/// Declares a struct with a private `header` field to be the object of the kind of the same name.
macro_rules! core_object {
    ($name:ident, $class:ident) => {
        // SAFETY: the private header keeps other crates from making one outside the heap.
        unsafe impl $crate::heap::Object for $name {
            const KIND: $crate::heap::Kind = $crate::heap::Kind::$name;
            const LAYOUT: &'static $crate::heap::Layout = $crate::heap::Layout::of_kind(Self::KIND);
            const CLASS: $crate::native::ClassId = $crate::class::Builtin::$class.id();
        }
    };
}
pub(crate) use core_object;

/// An object with no payload: an instance of `object` or of an ordinary class.
#[repr(C)]
pub struct Plain {
    header: Header,
}

core_object!(Plain, Object);

impl Plain {
    pub(crate) fn new(header: Header) -> Plain {
        Plain { header }
    }
}

// SAFETY: it visits nothing.
unsafe impl Trace for Plain {
    const CAN_REFER: bool = false;

    fn trace(&self, _: &mut Visitor<'_>) {}
}

/// The Rust state of instances of a native class.
///
/// # Safety
/// `LAYOUT` is a static of this type's own, made by [`Layout::of_payload`]. Use the derive.
pub unsafe trait Payload: Trace + Sized + 'static {
    const LAYOUT: &'static Layout;
    const CLASS: ClassId;
}

/// An object that holds a `T`, to which it dereferences.
#[repr(C)]
pub struct Native<T> {
    header: Header,
    layout: &'static Layout,
    payload: T,
}

impl<T: Payload> Native<T> {
    #[inline(always)]
    pub(crate) fn new(header: Header, payload: T) -> Native<T> {
        const { assert!(align_of::<T>() <= 16) };
        Native { header, layout: T::LAYOUT, payload }
    }
}

// SAFETY: only the allocator calls `Native::new`.
unsafe impl<T: Payload> Object for Native<T> {
    const LAYOUT: &'static Layout = T::LAYOUT;
    const KIND: Kind = Kind::Native;
    const CLASS: ClassId = T::CLASS;

    #[inline(always)]
    fn describes(header: &Header) -> bool {
        header.kind() == Kind::Native && ptr::eq(header.layout(), T::LAYOUT)
    }
}

impl<T> Deref for Native<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.payload
    }
}

// SAFETY: it visits each of its parts once, and has them to itself.
unsafe impl<T: Trace> Trace for Native<T> {
    const CAN_REFER: bool = T::CAN_REFER;

    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.payload.trace(visitor);
    }

    fn clear_references(&self) {
        self.payload.clear_references();
    }

    fn outside_size(&self) -> usize {
        self.payload.outside_size()
    }

    fn wants_finalizer(&self) -> bool {
        self.payload.wants_finalizer()
    }
}
