//! Reading a dict's entries by their positions, which last until the keys change.

use super::Dict;
use crate::{Field, Ref, Value, Word};

impl Dict {
    /// The cell of the value at `position`, if the key there is `key` itself.
    #[inline(always)]
    pub fn cell_at(&self, position: usize, key: Word) -> Option<*const Field> {
        let entry = self.table().entries().get(position).filter(|entry| entry.key.word() == key)?;
        Some(&entry.value)
    }

    #[inline]
    pub fn value_at(&self, position: usize) -> Option<Value> {
        self.table().entries().get(position)?.value.get()
    }

    /// The key, its hash and the value. `None` for a gap, or past [`Dict::end`].
    #[inline]
    pub fn entry_at(&self, position: usize) -> Option<(Value, i64, Value)> {
        let entry = self.table().entries().get(position)?;
        Some((entry.key.get()?, self.table().hash_at(position)?, entry.value.get()?))
    }

    /// As [`Dict::entry_at`], without the hash.
    #[inline]
    pub fn item_at(&self, position: usize) -> Option<(Value, Value)> {
        let entry = self.table().entries().get(position)?;
        Some((entry.key.get()?, entry.value.get()?))
    }

    #[inline]
    pub fn key_at(&self, position: usize) -> Option<Value> {
        self.table().entries().get(position)?.key.get()
    }

    /// For an iterator: the key and the value at `position` of the dict that it holds, if that has
    /// `len` entries. One that is not wanted is given as `None`.
    #[inline(always)]
    pub fn quick_entry<const KEY: bool, const VALUE: bool>(
        dict: &Field<Ref<Dict>>,
        len: usize,
        position: usize,
    ) -> Option<(Value, Value)> {
        // SAFETY: nothing changes the field during the borrow.
        let table = (!dict.is_empty()).then(|| unsafe { dict.peek() }.table())?;
        let entry =
            table.entries().get(position).filter(|it| table.len() == len && !it.key.is_empty())?;
        let part =
            |field: &Field, is_wanted| if is_wanted { field.get_or_none() } else { Value::NONE };
        Some((part(&entry.key, KEY), part(&entry.value, VALUE)))
    }

    /// The position of the newest entry.
    pub fn last_position(&self) -> Option<usize> {
        self.table().entries().iter().rposition(|entry| !entry.key.is_empty())
    }

    /// No entry is at this position or a later one.
    #[inline]
    pub fn end(&self) -> usize {
        self.table().entries().len()
    }

    /// The first position from `position` on that holds an entry.
    #[inline]
    pub fn next_position(&self, position: usize) -> Option<usize> {
        let position = position.max(self.table().first());
        let rest = self.table().entries().get(position..)?;
        rest.iter().position(|entry| !entry.key.is_empty()).map(|skipped| position + skipped)
    }

    /// Keys, hashes and values in order. Safe, though it may skip some, if the dict changes.
    pub fn entries(&self) -> impl Iterator<Item = (Value, i64, Value)> {
        (0..)
            .take_while(|position| *position < self.end())
            .filter_map(|position| self.entry_at(position))
    }

    /// As [`Dict::entries`], without the hashes.
    pub fn iter(&self) -> impl Iterator<Item = (Value, Value)> {
        (0..)
            .take_while(|position| *position < self.end())
            .filter_map(|position| self.item_at(position))
    }
}
