//! Owning handles.
//!
//! Invariant: a handle owns one reference, and is dropped before the VM that made its object.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute};
use std::num::NonZeroU64;
use std::ops::Deref;
use std::ptr::NonNull;
use std::{fmt, slice};

use super::Word;
use crate::class::{Builtin, ShapeId};
use crate::heap::{Header, Native, Object, Payload};
use crate::types::{BigInt, Float, Int, Str};

/// Any Python value.
#[repr(transparent)]
pub struct Value(NonZeroU64, PhantomData<*const ()>);

/// An object whose layout is known.
#[repr(transparent)]
pub struct Ref<O: Object>(NonNull<O>);

/// A [`Value`] or a [`Ref`].
///
/// # Safety
/// The type has the layout and the ownership of a `Value`.
pub unsafe trait Handle: Clone {
    /// # Safety
    /// `word` is a value of this type, and the caller hands over a reference to it.
    #[inline(always)]
    unsafe fn from_word(word: Word) -> Self {
        // SAFETY: by the trait's contract.
        unsafe { std::mem::transmute_copy(&word) }
    }

    #[inline(always)]
    fn word(&self) -> Word {
        // SAFETY: by the trait's contract.
        unsafe { std::mem::transmute_copy(self) }
    }

    #[inline(always)]
    fn into_word(self) -> Word {
        ManuallyDrop::new(self).word()
    }
}

// SAFETY: it is one non-zero word that owns a reference.
unsafe impl Handle for Value {}
// SAFETY: as for `Value`.
unsafe impl<O: Object> Handle for Ref<O> {}

impl Value {
    pub const NONE: Value = Value::immediate(Word::NONE);
    pub const TRUE: Value = Value::immediate(Word::TRUE);
    pub const FALSE: Value = Value::immediate(Word::FALSE);
    pub const NOT_IMPLEMENTED: Value = Value::immediate(Word::NOT_IMPLEMENTED);
    pub const ELLIPSIS: Value = Value::immediate(Word::ELLIPSIS);

    #[inline(always)]
    pub(crate) const fn immediate(word: Word) -> Value {
        debug_assert!(!word.is_object());
        // SAFETY: a word that is no pointer is not zero and owns nothing.
        unsafe { transmute(word) }
    }

    /// `None`, where a borrowed value is needed.
    #[inline]
    pub const fn none<'a>() -> &'a Value {
        // SAFETY: the word is a valid value forever.
        unsafe { transmute::<&Word, &Value>(&Word::NONE) }
    }

    #[inline(always)]
    pub const fn bool(truth: bool) -> Value {
        Value::immediate(Word::bool(truth))
    }

    #[inline(always)]
    pub const fn small_int(number: i32) -> Value {
        Value::immediate(Word::small_int(number as i64))
    }

    /// Borrows words as values.
    ///
    /// # Safety
    /// Each word is a value that lives for `'a`, and the words do not change meanwhile.
    #[inline(always)]
    pub unsafe fn borrow_words<'a>(first: *const Word, count: usize) -> &'a [Value] {
        // SAFETY: a `Value` has the layout of a word.
        unsafe { slice::from_raw_parts(first.cast(), count) }
    }

    /// Python's `is`.
    #[inline(always)]
    pub fn is(&self, other: &Value) -> bool {
        self.0 == other.0
    }

    #[inline(always)]
    pub fn is_object<O: Object>(&self, object: &O) -> bool {
        self.word() == Word::from_address(object)
    }

    /// Python's `id`.
    pub fn id(&self) -> u64 {
        self.0.get()
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.word() == Word::NONE
    }

    #[inline(always)]
    pub fn is_not_implemented(&self) -> bool {
        self.word() == Word::NOT_IMPLEMENTED
    }

    /// The value, unless it is `None`.
    #[inline]
    pub fn unless_none(&self) -> Option<&Value> {
        (!self.is_none()).then_some(self)
    }

    #[inline(always)]
    pub fn header(&self) -> Option<&Header> {
        // SAFETY: the handle keeps the object alive.
        unsafe { self.word().header() }
    }

    /// The object as an `O`. Instances of subclasses have their base's layout, so they match too.
    #[inline(always)]
    pub fn downcast<O: Object>(&self) -> Option<&O> {
        // SAFETY: the handle keeps the object alive.
        unsafe { self.word().downcast() }
    }

    /// As [`Value::downcast`], but instances of subclasses do not match.
    #[inline(always)]
    pub fn exact<O: Object>(&self) -> Option<&O> {
        self.downcast().filter(|object: &&O| object.header().shape().is_builtin())
    }

    #[inline(always)]
    pub fn payload<T: Payload>(&self) -> Option<&Native<T>> {
        self.downcast()
    }

    /// As [`Value::payload`], but instances of subclasses do not match.
    pub fn exact_payload<T: Payload>(&self, vm: &crate::Vm) -> Option<&Native<T>> {
        self.payload().filter(|_| vm.shape_of(self).class().is(vm.class(T::CLASS)))
    }

    /// Narrows the handle, or gives it back.
    #[inline]
    pub fn into_ref<O: Object>(self) -> Result<Ref<O>, Value> {
        match self.downcast::<O>() {
            // SAFETY: the layout was just checked.
            Some(_) => Ok(unsafe { Ref::from_word(self.into_word()) }),
            None => Err(self),
        }
    }

    #[inline(always)]
    pub fn shape(&self) -> ShapeId {
        match self.header() {
            Some(header) => header.shape(),
            None => ShapeId::of_immediate(self.word()),
        }
    }

    /// Whether the class is exactly `class`, for classes whose instances have no `__dict__`.
    #[inline(always)]
    pub fn is_exactly(&self, class: Builtin) -> bool {
        self.shape().index() == class as usize
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        self.word().is_bool().then(|| self.word() == Word::TRUE)
    }

    /// An exact `int` of at most 63 bits.
    #[inline(always)]
    pub fn as_small_int(&self) -> Option<i64> {
        self.word().is_int().then(|| self.word().int_value())
    }

    /// Any `int`, including `bool` and other subclasses.
    #[inline]
    pub fn as_int(&self) -> Option<Int<'_>> {
        if let Some(number) = self.as_small_int() {
            return Some(Int::Small(number));
        }
        match self.downcast::<BigInt>() {
            Some(big) => Some(Int::from(big.value())),
            None => self.as_bool().map(|truth| Int::Small(truth.into())),
        }
    }

    /// Any `float`, including subclasses.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        if self.word().is_float() {
            return Some(self.word().float_value());
        }
        self.downcast().map(Float::value)
    }

    #[inline]
    pub fn as_str(&self) -> Option<&Str> {
        self.downcast()
    }

    /// `None` for values that are not counted.
    pub fn reference_count(&self) -> Option<u32> {
        self.header().map(Header::count)
    }
}

impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Value {
        // SAFETY: `self` keeps the object alive.
        unsafe { Value::from_word(self.word().retain()) }
    }
}

impl Drop for Value {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the handle owns a reference.
        unsafe { self.word().release() }
    }
}

impl Default for Value {
    fn default() -> Value {
        Value::NONE
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => text.text().fmt(out),
            None => write!(out, "Value({:#x})", self.0),
        }
    }
}

impl<O: Object> Ref<O> {
    #[inline(always)]
    pub fn as_value(&self) -> &Value {
        // SAFETY: a `Ref` is a valid `Value`.
        unsafe { transmute(self) }
    }
}

impl<O: Object> Deref for Ref<O> {
    type Target = O;

    #[inline(always)]
    fn deref(&self) -> &O {
        // SAFETY: the handle keeps the object alive.
        unsafe { self.0.as_ref() }
    }
}

impl<O: Object> Clone for Ref<O> {
    #[inline(always)]
    fn clone(&self) -> Ref<O> {
        self.header().retain();
        Ref(self.0)
    }
}

impl<O: Object> Drop for Ref<O> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.header().release() {
            // SAFETY: that was the last reference.
            unsafe { crate::heap::free(self.word()) }
        }
    }
}

impl<O: Object> From<Ref<O>> for Value {
    #[inline(always)]
    fn from(object: Ref<O>) -> Value {
        // SAFETY: the reference moves from one handle to the other.
        unsafe { Value::from_word(object.into_word()) }
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Value {
        Value::bool(truth)
    }
}

impl<O: Object + fmt::Display> fmt::Display for Ref<O> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        O::fmt(self, out)
    }
}
