//! Attributes and methods, through inline caches.
//!
//! The commonest accesses have handlers of their own while a site is monomorphic. Any other site
//! has a table, even for one shape.

mod load;
mod method;
mod resolve;
mod store;
mod table;

pub(super) use load::LOADS;
pub(super) use method::{METHODS, SUPER};
pub(super) use resolve::of_constant;
pub(super) use store::STORES;

use super::prelude::*;

type Access = taipan_specializer::feedback::Access<Pointers>;
type Attributes = taipan_specializer::feedback::Attributes<Pointers>;

/// A cache that holds for up to four shapes.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Uniform<T> {
    keys: [Key; 4],
    target: T,
}

impl<T: Copy> Uniform<T> {
    /// Takes no branch that depends on which shape it is.
    #[inline(always)]
    fn get(&self, object: &Value) -> Option<T> {
        let key = Key::of_object(object)?;
        self.keys.iter().fold(false, |is_found, it| is_found | (*it == key)).then_some(self.target)
    }
}

/// # Safety
/// The word is from an [`Access`] for the object's shape.
#[inline(always)]
unsafe fn word_of<'a>(object: &Value, word: impl Into<u32>) -> &'a Field {
    // SAFETY: every object of that shape has such a word.
    unsafe { &*std::ptr::from_ref(object.word().object::<Field>()).add(word.into() as usize) }
}

/// # Safety
/// The word is where an [`Access`] for the object's shape says that its dict is.
#[inline(always)]
unsafe fn dict_of<'a>(object: &Value, word: u8) -> &'a Dict {
    // SAFETY: a shape with a dict has one in that word.
    unsafe { word_of(object, word).word().object() }
}

/// Where an attribute is in an object's dict, unless its keys have changed.
#[derive(Clone, Copy)]
struct InDict {
    word: u8,
    position: u16,
    key: Watched<taipan_object::heap::Header>,
}

impl InDict {
    /// # Safety
    /// It is from an [`Access`] for the object's shape.
    #[inline(always)]
    unsafe fn cell<'a>(self, object: &Value) -> Option<&'a Field> {
        // SAFETY: by the contract. Handlers use the cell before the dict can change.
        unsafe {
            dict_of(object, self.word).cell_at(self.position.into(), self.key.word())?.as_ref()
        }
    }
}
