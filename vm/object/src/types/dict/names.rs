//! A dict as a namespace.

use std::ptr;

use super::Dict;
use crate::heap::Object;
use crate::types::Str;
use crate::{AsName, Field, Value};

impl Dict {
    /// Looks only at keys that are strings, by their text.
    #[inline]
    fn find_name(&self, name: &Str) -> Option<usize> {
        let found = self.table().find(name.hash(), |position, entry| {
            // SAFETY: the entry is live, and nothing changes it during the comparison.
            let key = unsafe { entry.key.peek() };
            key.is_object(name)
                || key.as_str().is_some_and(|key| key.equals(name))
                    && self.table().hash_at(position) == name.known_hash()
        });
        found.map(|(position, _)| position)
    }

    /// For namespaces: ignores any `__eq__` that keys may define.
    #[inline]
    pub fn get_name(&self, name: impl AsName) -> Option<Value> {
        self.value_at(name.with_name(self.header.vm(), |name| self.find_name(name))?)
    }

    /// As [`Dict::get_name`]. Returns the old value.
    pub fn set_name(&self, name: impl AsName, value: Value) -> Option<Value> {
        let name = name.to_name(self.header.vm());
        if let Some(position) = self.find_name(&name) {
            return self.rebind(&self.table().entries()[position].value, name.hash(), value);
        }
        let hash = name.hash();
        self.insert_into_small(name.into(), hash, value);
        None
    }

    /// As [`Dict::get_name`]. Returns the old value.
    pub fn remove_name(&self, name: impl AsName) -> Option<Value> {
        let position = self.find_name(&name.to_name(self.header.vm()))?;
        self.remove_at(position).map(|(_, value)| value)
    }

    /// Where the name's value is stored, until the keys change.
    pub fn cell_of(&self, name: &Str) -> Option<*const Field> {
        Some(ptr::from_ref(&self.table().entries()[self.find_name(name)?].value))
    }

    /// The position of the entry whose key is this very object.
    pub fn position_of(&self, name: &Str) -> Option<usize> {
        let found = self.table().find(name.hash(), |_, it| it.key.word() == name.header().word());
        found.map(|(position, _)| position)
    }
}
