//! References as handlers hold them.

use taipan_object::prelude::*;
use taipan_object::{Word, heap};

/// One reference, or nothing. Unlike a [`Value`] it has no destructor, which would keep a handler
/// from ending in a jump. So it must be stored or released, and can be only once.
#[must_use]
#[repr(transparent)]
pub struct Owned(Word);

/// An object whose last reference has just been given up.
#[must_use]
#[repr(transparent)]
pub struct Dead(Word);

impl Owned {
    /// An empty slot, and the NULL of the bytecode.
    pub const NOTHING: Owned = Owned(Word::UNBOUND);
    pub const NONE: Owned = Owned(Word::NONE);

    /// # Safety
    /// The word is `UNBOUND`, or a value that the caller hands over a reference to.
    #[inline(always)]
    pub unsafe fn new(word: Word) -> Owned {
        debug_assert!(is_alive(word));
        Owned(word)
    }

    /// For a number or a singleton.
    #[inline(always)]
    pub fn immediate(word: Word) -> Owned {
        debug_assert!(!word.is_object());
        Owned(word)
    }

    #[inline(always)]
    pub fn bool(truth: bool) -> Owned {
        Owned(Word::bool(truth))
    }

    #[inline(always)]
    pub fn of(handle: impl Handle) -> Owned {
        Owned(handle.into_word())
    }

    #[inline(always)]
    pub fn copy_of(value: &Value) -> Owned {
        Owned::of(value.clone())
    }

    #[inline(always)]
    pub fn word(&self) -> Word {
        self.0
    }

    #[inline(always)]
    pub fn into_word(self) -> Word {
        self.0
    }

    /// Nothing comes out as a value that only [`Handle::word`] may be asked of.
    #[inline(always)]
    pub fn into_value(self) -> Value {
        // SAFETY: the reference moves to the handle.
        unsafe { Value::from_word(self.0) }
    }

    /// Stores it, and returns what the field held.
    #[inline(always)]
    pub fn swap_into(self, field: &Field) -> Owned {
        Owned(field.exchange(self.into_value()))
    }

    #[inline(always)]
    pub fn release(self) {
        // SAFETY: it owns the reference, and is used up.
        unsafe { self.0.release() }
    }

    /// As [`Owned::release`], but leaves any freeing to the caller, which may do that out of line.
    #[inline(always)]
    pub fn release_unless_last(self) -> Option<Dead> {
        // SAFETY: it owns the reference, and is used up.
        unsafe { self.0.release_is_last() }.then_some(Dead(self.0))
    }
}

impl Dead {
    #[inline(always)]
    pub fn free(self) {
        // SAFETY: its count has reached zero, and it is used up.
        unsafe { heap::free(self.0) }
    }
}

/// For assertions. A freed cell stays mapped for a while, and has a shape of its own.
pub fn is_alive(word: Word) -> bool {
    // SAFETY: the word is meant to be a live value, and this is a check of that.
    word.0 != 0
        && unsafe { word.header() }.is_none_or(|it| it.count() > 0 && it.kind() != heap::Kind::Free)
}
