//! Unions, selections and inclusion.

use super::table::{self, SMALLEST_TABLE};
use super::{Search, Set, SetCursor};
use crate::types::Dict;
use crate::{PyResult, Value, Vm};

impl Set {
    /// Rebuilds the table if over a quarter of it is removed keys, as after a difference.
    pub fn purge(&self) {
        self.change(|table| {
            if table.filled - table.len > table.mask() / 4 {
                table.make_room();
            }
        });
    }

    fn expect_more(&self, more: usize) {
        self.change(|table| {
            if (table.filled + more) * 5 >= table.mask() * 3 {
                table.resize((table.len + more) * 2);
            }
        });
    }

    /// Adds the keys of another set.
    pub fn merge(&self, vm: &Vm, other: &Set) -> PyResult<()> {
        if std::ptr::eq(self, other) || other.is_empty() {
            return Ok(());
        }
        if !self.table().slots.is_empty() {
            self.expect_more(other.len());
        }
        if self.table().filled > 0 {
            return self.add_keys_of(vm, other);
        }
        let source = other.table();
        self.change(|table| {
            let size = match table.slots.len() {
                0 if source.len * 5 >= (SMALLEST_TABLE - 1) * 3 => {
                    (source.len * 2 + 1).next_power_of_two()
                }
                _ => table.mask() + 1,
            };
            table.copy_keys(source, size);
        });
        Ok(())
    }

    /// `other` is not this set. Safe, though it may skip some keys, if comparing changes it.
    fn add_keys_of(&self, vm: &Vm, other: &Set) -> PyResult<()> {
        let mut cursor = SetCursor::default();
        while let Some(position) = cursor.next(other.table()) {
            let slot = other.table().slots.get(position).filter(|slot| !slot.key.is_empty());
            // SAFETY: the slot holds a key, which is cloned before any Python code runs.
            let Some((key, hash)) = slot.map(|it| (unsafe { it.key.peek() }, it.hash)) else {
                continue;
            };
            match self.search(key, hash) {
                Search::Found(_) => {}
                Search::Absent(position) => self.insert_at(position, hash, key),
                Search::MustCompare => _ = self.add_hashed(vm, &key.clone(), hash)?,
            }
        }
        Ok(())
    }

    /// Whether every key of `other` is here, unless telling may run Python code.
    #[inline]
    pub fn quick_includes(&self, other: &Set) -> Option<bool> {
        match self.unsettled().ints.bits().zip(other.unsettled().ints.bits()) {
            Some((ours, theirs)) => Some(theirs & !ours == 0),
            None if other.len() > self.len() => Some(false),
            None => self.has_each_key_of(other),
        }
    }

    /// The least key and the greatest, if all are small ints and that shows at once.
    #[inline]
    pub fn int_bounds(&self) -> Option<[i64; 2]> {
        self.unsettled().ints.bounds()
    }

    #[inline(never)]
    fn has_each_key_of(&self, other: &Set) -> Option<bool> {
        for slot in other.table().occupied() {
            if !self.table().has_key_of(slot)? {
                return Some(false);
            }
        }
        Some(true)
    }

    /// Replaces the keys with those of `source` that `filter` has, or that it lacks. Does nothing
    /// and returns false if telling may run Python code.
    pub fn quick_select(&self, source: &Set, filter: &Set, if_present: bool) -> bool {
        let ints = source.unsettled().ints.select(&filter.unsettled().ints, if_present);
        if self.table().slots.is_empty()
            && ints.is_some_and(|ints| self.change(|it| it.try_fill_with_ints(ints)))
        {
            return true;
        }
        let is_wanted =
            |slot: &table::Slot| filter.table().has_key_of(slot).map(|it| it == if_present);
        let selected = source.table().select(is_wanted);
        selected.map(|selected| self.change(|table| *table = selected)).is_some()
    }

    /// `set.update` with one iterable.
    pub fn update(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if let Some(other) = iterable.downcast() {
            return self.merge(vm, other);
        }
        if let Some(dict) = iterable.exact::<Dict>() {
            self.expect_more(dict.len());
            return dict
                .entries()
                .try_for_each(|(key, hash, _)| self.add_hashed(vm, &key, hash).map(drop));
        }
        let mut keys = vm.items(iterable)?;
        while let Some(key) = keys.next_declined(
            #[inline(always)]
            |key| self.quick_add(key).is_some(),
        )? {
            self.add(vm, &key)?;
        }
        Ok(())
    }
}
