//! A mutable, possibly empty, reference from one object to another.

use std::cell::Cell;
use std::marker::PhantomData;

use super::{Handle, Value, Word};

/// Invariant: the word is [`Word::UNBOUND`] or an owned `H`. Values are only ever copied out, so
/// no borrow can outlive a store.
#[repr(transparent)]
pub struct Field<H: Handle = Value>(Cell<Word>, PhantomData<H>);

impl<H: Handle> Field<H> {
    #[inline]
    pub const fn empty() -> Field<H> {
        Field(Cell::new(Word::UNBOUND), PhantomData)
    }

    #[inline]
    pub fn new(value: H) -> Field<H> {
        Field(Cell::new(value.into_word()), PhantomData)
    }

    #[inline(always)]
    pub fn word(&self) -> Word {
        self.0.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.word() == Word::UNBOUND
    }

    #[inline]
    pub fn get(&self) -> Option<H> {
        // SAFETY: by the invariant.
        (!self.is_empty()).then(|| unsafe { H::from_word(self.word().retain()) })
    }

    /// # Safety
    /// The field is not empty, and does not change during the borrow.
    #[inline(always)]
    pub unsafe fn peek(&self) -> &H {
        // SAFETY: the word is then an `H`, which has the layout of a word.
        unsafe { &*self.0.as_ptr().cast() }
    }

    #[inline]
    pub fn set(&self, value: H) {
        self.replace(Some(value));
    }

    /// Stores a value, and hands over the old word for the caller to release.
    #[inline(always)]
    #[must_use]
    pub fn exchange(&self, value: H) -> Word {
        self.0.replace(value.into_word())
    }

    #[inline]
    pub fn take(&self) -> Option<H> {
        self.replace(None)
    }

    #[inline]
    pub fn replace(&self, value: Option<H>) -> Option<H> {
        let old = self.0.replace(value.map_or(Word::UNBOUND, H::into_word));
        // SAFETY: by the invariant.
        (old != Word::UNBOUND).then(|| unsafe { H::from_word(old) })
    }

    /// The value, or Python's `None` if the field is empty.
    #[inline]
    pub fn get_or_none(&self) -> Value
    where
        H: Into<Value>,
    {
        self.get().map_or(Value::NONE, Into::into)
    }
}

impl<H: Handle> Drop for Field<H> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: by the invariant.
        unsafe { self.word().release() }
    }
}

impl<H: Handle> Default for Field<H> {
    fn default() -> Field<H> {
        Field::empty()
    }
}

impl<H: Handle> Clone for Field<H> {
    #[inline]
    fn clone(&self) -> Field<H> {
        // SAFETY: by the invariant.
        Field(Cell::new(unsafe { self.word().retain() }), PhantomData)
    }
}

impl<H: Handle> From<Option<H>> for Field<H> {
    #[inline]
    fn from(value: Option<H>) -> Field<H> {
        value.map_or_else(Field::empty, Field::new)
    }
}
