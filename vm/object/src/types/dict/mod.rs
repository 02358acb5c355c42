//! `dict`. Keys and values are copied out, since `__eq__` and `__hash__` may change the dict.

mod table;

use std::cell::{Cell, UnsafeCell};
use std::{mem, ptr};

use table::Table;

use super::Str;
use super::collisions::Keyed;
use crate::class::{ShapeId, Traits};
use crate::heap::{Header, Object, Trace, Visitor, core_object};
use crate::native::Lent;
use crate::protocol::{quick_equal, quick_hash};
use crate::watch::Watcher;
use crate::{AsName, Field, Handle, Name, PyResult, Ref, Value, Vm, Word};

/// A table of fewer entries grows without asking whether there is memory for that.
const SURELY_SMALL: usize = 1 << 10;

/// Invariant: no borrow of the table lasts while Python code runs.
#[repr(C)]
pub struct Dict {
    header: Header,
    table: UnsafeCell<Table>,
    /// Caches point into the table, and must be reset before its keys change.
    watched: Cell<bool>,
    of_class: Cell<bool>,
}

core_object!(Dict, Dict);

impl Dict {
    pub(crate) fn empty(header: Header) -> Dict {
        Dict::with_table(header, Table::default())
    }

    #[inline(always)]
    fn with_table(header: Header, table: Table) -> Dict {
        Dict {
            header,
            table: UnsafeCell::new(table),
            watched: Cell::new(false),
            of_class: Cell::new(false),
        }
    }

    #[inline(always)]
    fn table(&self) -> &Table {
        // SAFETY: by the invariant.
        unsafe { &*self.table.get() }
    }

    #[inline(always)]
    fn change_keys<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        if self.watched.get() {
            self.notify_watchers();
        }
        // SAFETY: by the invariant.
        change(unsafe { &mut *self.table.get() })
    }

    #[cold]
    fn notify_watchers(&self) {
        self.watched.set(false);
        let watchers = self.header.vm().dict_watchers.borrow_mut().remove(&self.header.word().0);
        watchers.unwrap_or_default().notify();
    }

    /// Has the cache reset before a key is added or removed, or the dict dies.
    pub fn watch(&self, watcher: &Watcher) {
        self.watched.set(true);
        let mut watchers = self.header.vm().dict_watchers.borrow_mut();
        watchers.entry(self.header.word().0).or_default().add(watcher.clone());
    }

    pub(crate) fn give_to_class(&self) {
        self.of_class.set(true);
    }

    /// Whether this is the namespace of a class, which Python code must never get hold of.
    pub fn belongs_to_class(&self) -> bool {
        self.of_class.get()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.table().len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The position of `key`, unless finding it may run Python code.
    #[inline(always)]
    fn quick_find(&self, key: &Value, hash: i64) -> Option<Option<usize>> {
        // Nearly always, the first key with the same hash is the same object.
        let Some(position) = self.table().find(hash, |_| true) else { return Some(None) };
        if self.table().entries[position].key.word() == key.word() {
            return Some(Some(position));
        }
        self.find_equal(key.word(), hash)
    }

    #[inline(never)]
    fn find_equal(&self, key: Word, hash: i64) -> Option<Option<usize>> {
        // SAFETY: the caller holds the key, and passes the word so that it can stay in a register.
        let (key, mut is_certain) = (unsafe { Lent::new(key) }, true);
        let found = self.table().find(hash, |entry| {
            entry.key.word() == key.word() || {
                // SAFETY: the entry is live, and nothing changes it during the comparison.
                let equal = quick_equal(unsafe { entry.key.peek() }, &key);
                if equal == Some(false) {
                    self.header.vm().note_collision();
                }
                is_certain = equal.is_some();
                equal.unwrap_or(true)
            }
        });
        is_certain.then_some(found)
    }

    /// The position of the entry for `key`, valid until the keys change.
    #[inline]
    pub fn find(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<usize>> {
        self.quick_find(key, hash).map_or_else(|| self.find_by_comparing(vm, key, hash), Ok)
    }

    /// The cell of the key's value, if looking it up can neither fail nor run Python code.
    #[inline(always)]
    pub fn quick_cell(&self, key: &Value) -> Option<Option<*const Field>> {
        let position = self.quick_find(key, quick_hash(key)?)?;
        Some(position.map(|position| ptr::from_ref(&self.table().entries[position].value)))
    }

    /// As [`Dict::get`], under the conditions of [`Dict::quick_cell`].
    #[inline(always)]
    pub fn quick_get(&self, key: &Value) -> Option<Option<Value>> {
        // SAFETY: the cell is in the table.
        Some(self.quick_cell(key)?.and_then(|cell| unsafe { &*cell }.get()))
    }

    /// As [`Dict::set`], and says whether it could be done without failing or running Python code.
    #[inline(always)]
    pub fn quick_set(&self, key: &Value, value: &Value) -> bool {
        let Some(hash) = quick_hash(key) else { return false };
        match self.quick_find(key, hash) {
            Some(Some(position)) => self.table().entries[position].value.set(value.clone()),
            Some(None) if !self.table().is_full() || self.end() < SURELY_SMALL => {
                self.insert_into_small(key.clone(), hash, value.clone())
            }
            _ => return false,
        }
        true
    }

    /// The key must be absent.
    #[inline(never)]
    pub(crate) fn insert_into_small(&self, key: Value, hash: i64, value: Value) {
        self.change_keys(|table| {
            if table.is_full() && !table.compact() {
                table.entries.reserve(1);
                self.header.vm().note_growth(table.size());
            }
            table.push(hash, key, value);
        });
    }

    #[inline]
    pub fn get(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        self.get_hashed(vm, key, vm.hash_key(key, "dict key")?)
    }

    pub fn get_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<Value>> {
        Ok(self
            .find(vm, key, hash)?
            .and_then(|position| self.table().entries[position].value.get()))
    }

    pub fn contains(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        Ok(self.find(vm, key, vm.hash_key(key, "dict key")?)?.is_some())
    }

    #[inline]
    pub fn set(&self, vm: &Vm, key: &Value, value: Value) -> PyResult<()> {
        self.set_hashed(vm, key, vm.hash_key(key, "dict key")?, value)
    }

    pub fn set_hashed(&self, vm: &Vm, key: &Value, hash: i64, value: Value) -> PyResult<()> {
        match self.find(vm, key, hash)? {
            Some(position) => self.table().entries[position].value.set(value),
            None => self.insert_absent(vm, key.clone(), hash, value)?,
        }
        Ok(())
    }

    /// `dict.setdefault`.
    pub fn set_default(&self, vm: &Vm, key: &Value, default: Value) -> PyResult {
        let hash = vm.hash_key(key, "dict key")?;
        match self.get_hashed(vm, key, hash)? {
            Some(value) => Ok(value),
            None => self.insert_absent(vm, key.clone(), hash, default.clone()).map(|()| default),
        }
    }

    /// Adds a key that [`Dict::find`] has just failed to find.
    #[inline]
    pub fn insert_absent(&self, vm: &Vm, key: Value, hash: i64, value: Value) -> PyResult<()> {
        self.change_keys(|table| {
            if table.is_full() && !table.compact() {
                // The index grows with the entries, and has no way to report a lack of memory.
                vm.check_room_for_library(table.size() * 5 / 4)?;
                vm.reserve_in_object(&mut table.entries, 1)?;
            }
            table.push(hash, key, value);
            Ok(())
        })
    }

    /// Returns the value that the key had.
    pub fn remove(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        let position = self.find(vm, key, vm.hash_key(key, "dict key")?)?;
        let removed = position.and_then(|at| self.change_keys(|table| table.remove(at, false)));
        Ok(removed.map(|(_, value)| value))
    }

    pub fn remove_at(&self, position: usize) -> Option<(Value, Value)> {
        self.change_keys(|table| table.remove(position, true))
    }

    /// Forgets the gaps after the newest entry, so that nothing has to pass over them again.
    pub fn trim_end(&self) {
        if self.table().entries.last().is_some_and(|last| last.key.is_empty()) {
            self.change_keys(Table::trim_end);
        }
    }

    /// Makes the entry at `position` the first, in amortized constant time.
    pub fn move_to_front(&self, position: usize) {
        let Some((_, hash, _)) = self.entry_at(position) else { return };
        self.change_keys(|table| {
            table.remove(position, true).map(|(key, value)| table.push_front(hash, key, value))
        });
    }

    pub fn clear(&self) {
        drop(self.change_keys(mem::take));
    }

    /// Looks only at keys that are strings, by their text.
    #[inline]
    fn find_name(&self, name: &Str) -> Option<usize> {
        self.table().find(name.hash(), |entry| {
            // SAFETY: the entry is live, and nothing changes it during the comparison.
            let key = unsafe { entry.key.peek() };
            key.is_object(name) || key.as_str().is_some_and(|key| key.text() == name.text())
        })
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
            return self.table().entries[position].value.replace(Some(value));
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
        Some(ptr::from_ref(&self.table().entries[self.find_name(name)?].value))
    }

    /// The position of the entry whose key is this very object.
    pub fn position_of(&self, name: &Str) -> Option<usize> {
        self.table().find(name.hash(), |entry| entry.key.word() == name.header().word())
    }

    /// The cell of the value at `position`, if the key there is `key` itself.
    #[inline(always)]
    pub fn cell_at(&self, position: usize, key: Word) -> Option<*const Field> {
        let entry = self.table().entries.get(position).filter(|entry| entry.key.word() == key)?;
        Some(&entry.value)
    }

    #[inline]
    pub fn value_at(&self, position: usize) -> Option<Value> {
        self.table().entries.get(position)?.value.get()
    }

    /// The key, its hash and the value. `None` for a gap, or past [`Dict::end`].
    #[inline]
    pub fn entry_at(&self, position: usize) -> Option<(Value, i64, Value)> {
        let entry = self.table().entries.get(position)?;
        Some((entry.key.get()?, entry.hash, entry.value.get()?))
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
            table.entries.get(position).filter(|it| table.len == len && !it.key.is_empty())?;
        let part =
            |field: &Field, is_wanted| if is_wanted { field.get_or_none() } else { Value::NONE };
        Some((part(&entry.key, KEY), part(&entry.value, VALUE)))
    }

    /// The position of the newest entry.
    pub fn last_position(&self) -> Option<usize> {
        self.table().entries.iter().rposition(|entry| !entry.key.is_empty())
    }

    /// No entry is at this position or a later one.
    #[inline]
    pub fn end(&self) -> usize {
        self.table().entries.len()
    }

    /// The first position from `position` on that holds an entry.
    #[inline]
    pub fn next_position(&self, position: usize) -> Option<usize> {
        let position = position.max(self.table().first);
        let rest = self.table().entries.get(position..)?;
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
        self.entries().map(|(key, _, value)| (key, value))
    }

    /// Adds the items of a mapping: an object with `keys`. With `overwrite` off, stops at the first
    /// key that is already here, and returns it.
    pub fn merge(&self, vm: &Vm, mapping: &Value, overwrite: bool) -> PyResult<Option<Value>> {
        let Some(other) = vm.plain_dict(mapping) else {
            for key in vm.to_vec(&vm.call_method(mapping, Name::keys, &[])?)? {
                if !overwrite && self.contains(vm, &key)? {
                    return Ok(Some(key));
                }
                self.set(vm, &key, vm.get_item(mapping, &key)?)?;
            }
            return Ok(None);
        };
        if other.is_empty() {
            return Ok(None);
        }
        if self.is_empty() {
            vm.charge(other.outside_size())?;
            self.change_keys(|table| table.copy_from(other.table()));
            return Ok(None);
        }
        let end = other.end();
        for (key, hash, value) in other.entries() {
            if !overwrite && self.find(vm, &key, hash)?.is_some() {
                return Ok(Some(key));
            }
            self.set_hashed(vm, &key, hash, value)?;
            if other.end() != end {
                return Err(vm.runtime_error("dict mutated during update"));
            }
        }
        Ok(None)
    }
}

impl Vm {
    #[inline]
    pub fn new_dict(&self) -> Ref<Dict> {
        self.place(true, Dict::empty(Header::new(ShapeId::DICT)))
    }

    /// For as many entries as some existing object has.
    #[inline]
    pub fn new_dict_with_capacity(&self, capacity: usize) -> Ref<Dict> {
        self.note_growth(capacity * size_of::<table::Entry>());
        self.place(
            true,
            Dict::with_table(Header::new(ShapeId::DICT), Table::with_capacity(capacity)),
        )
    }

    /// An exact `dict` with the same entries.
    pub fn copy_dict(&self, dict: &Dict) -> Ref<Dict> {
        taipan_meter::assure(dict.outside_size());
        let copy = self.new_dict();
        self.note_growth(dict.outside_size());
        copy.change_keys(|table| {
            table.copy_from(dict.table());
            table.compact();
        });
        copy
    }

    /// The value as a dict whose entries can be read directly, since it iterates as `dict` does.
    #[inline]
    pub fn plain_dict<'a>(&self, value: &'a Value) -> Option<&'a Dict> {
        let iterates_natively = || self.class_of(value).traits().has(Traits::NATIVE_ITER);
        value.downcast::<Dict>().filter(|_| value.shape() == ShapeId::DICT || iterates_natively())
    }
}

impl Keyed for Dict {
    #[inline]
    fn probe_hash(&self, hash: i64, mut stops: impl FnMut(usize, Word) -> bool) -> Option<usize> {
        let entries = &self.table().entries;
        self.table().find(hash, |entry| {
            entries.element_offset(entry).is_some_and(|position| stops(position, entry.key.word()))
        })
    }

    #[inline]
    fn key_with_hash(&self, position: usize, hash: i64) -> Option<Value> {
        self.table().entries.get(position).filter(|entry| entry.hash == hash)?.key.get()
    }
}

impl Trace for Dict {
    fn outside_size(&self) -> usize {
        self.table().size()
    }

    fn trace(&self, visitor: &mut Visitor<'_>) {
        for entry in &self.table().entries {
            entry.key.trace(visitor);
            entry.value.trace(visitor);
        }
    }

    fn clear_references(&self) {
        if self.belongs_to_class() {
            // Lookups may still point at the cells.
            self.table()
                .entries
                .iter()
                .filter(|it| !it.key.is_empty())
                .for_each(|it| it.value.set(Value::NONE));
        } else {
            self.clear();
        }
    }
}

impl Drop for Dict {
    #[inline]
    fn drop(&mut self) {
        if self.watched.get() && !self.header.vm().is_closing() {
            self.notify_watchers();
        }
    }
}
