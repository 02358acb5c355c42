//! `dict`. Keys and values are copied out, since `__eq__` and `__hash__` may change the dict.

mod block;
mod merge;
mod names;
mod part;
mod position;
mod table;
mod watch;

use std::cell::{Cell, UnsafeCell};
use std::{mem, ptr};

use block::Plan;
pub use part::DictPart;
use table::Table;
use taipan_text::scan::are_same;
pub(crate) use watch::DictWatchers;

use super::Str;
use super::collisions::Keyed;
use crate::class::ShapeId;
use crate::heap::{Header, Object, Trace, Visitor, core_object};
use crate::native::Lent;
use crate::protocol::{glance_equal, quick_equal, quick_hash};
use crate::{Field, Handle, PyResult, Ref, Value, Vm, Word};

/// A table of fewer entries grows without asking whether there is memory for that.
const SURELY_SMALL: usize = 1 << 10;

/// Invariant: no borrow of the table lasts while Python code runs.
#[repr(C)]
pub struct Dict {
    header: Header,
    table: UnsafeCell<Table>,
    /// Whether the VM has [`DictWatchers`] for it. Values change only through [`Dict::rebind`].
    watched: Cell<bool>,
    of_class: Cell<bool>,
    version: Cell<u32>,
}

core_object!(Dict, Dict);

const _: () = assert!(size_of::<Dict>() == 64);

/// Raises unless there is memory for the new block.
#[inline(never)]
fn rebuild(vm: &Vm, table: &mut Table, plan: Plan) -> PyResult<()> {
    vm.check_room_for_library(plan.size())?;
    vm.note_growth(plan.size().saturating_sub(table.size()));
    vm.burn_for_bytes(plan.size());
    table.rebuild(plan, 0);
    Ok(())
}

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
            version: Cell::new(0),
        }
    }

    #[inline(always)]
    fn table(&self) -> &Table {
        // SAFETY: by the invariant.
        unsafe { &*self.table.get() }
    }

    #[inline(always)]
    fn change_keys<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        self.reset_watchers();
        self.change_table(change)
    }

    /// For a change that adds the key, and rebuilds the table only if that does not admit it.
    #[inline(always)]
    fn add_key<T>(&self, key: Value, hash: i64, add: impl FnOnce(&mut Table, Value) -> T) -> T {
        if self.watched.get() {
            self.note_addition(hash, !self.table().admits(&key));
        }
        self.change_table(|table| add(table, key))
    }

    /// The caches that the change would make wrong must have been reset.
    #[inline(always)]
    fn change_table<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        self.version.update(|version| version.wrapping_add(1));
        // SAFETY: by the invariant.
        change(unsafe { &mut *self.table.get() })
    }

    /// Replaces the value of a live entry, and returns the old one.
    #[inline(always)]
    fn rebind(&self, cell: &Field, hash: i64, value: Value) -> Option<Value> {
        if self.watched.get() {
            self.note_rebinding(hash);
        }
        cell.replace(Some(value))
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
        self.table().len()
    }

    /// Changes whenever a key is added, removed or moved.
    #[inline]
    pub fn version(&self) -> u32 {
        self.version.get()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The position and the entry of `key`, unless finding it may run Python code.
    #[inline(always)]
    fn quick_find(&self, key: &Value, hash: i64) -> Option<Option<(usize, &Field)>> {
        // Nearly always, the first candidate is the same object.
        let Some((position, entry)) = self.table().find(hash, |_, _| true) else {
            return Some(None);
        };
        if entry.key.word() == key.word() {
            return Some(Some((position, &entry.value)));
        }
        let position = self.find_equal(key.word(), hash, position)?;
        Some(position.map(|position| (position, &self.table().entries()[position].value)))
    }

    /// `candidate` is the first position that may have the hash, and its key is another object.
    #[inline(never)]
    fn find_equal(&self, key: Word, hash: i64, candidate: usize) -> Option<Option<usize>> {
        let text = |word: Word| {
            // SAFETY: the caller holds the key, and the table holds its own.
            unsafe { word.downcast::<Str>() }.filter(|it| it.header().shape() == ShapeId::STR)
        };
        let texts = text(self.table().entries()[candidate].key.word()).zip(text(key));
        // Strings that were read or built are equal to the key without being it.
        if texts.is_some_and(|(ours, theirs)| are_same(ours.as_bytes(), theirs.as_bytes())) {
            return Some(Some(candidate));
        }
        self.find_equal_of_any_type(key, hash)
    }

    #[inline(never)]
    fn find_equal_of_any_type(&self, key: Word, hash: i64) -> Option<Option<usize>> {
        // SAFETY: the caller holds the key, and passes the word so that it can stay in a register.
        let (key, mut is_certain) = (unsafe { Lent::new(key) }, true);
        let found = self.table().find(hash, |position, entry| {
            // SAFETY: the entry is live, and nothing changes it during the comparison.
            let stored = unsafe { entry.key.peek() };
            stored.is(&key)
                || self.table().hash_at(position) == Some(hash) && {
                    let equal = glance_equal(stored, &key).or_else(|| quick_equal(stored, &key));
                    if equal == Some(false) {
                        self.header.vm().note_collision();
                    }
                    is_certain = equal.is_some();
                    equal.unwrap_or(true)
                }
        });
        is_certain.then_some(found.map(|(position, _)| position))
    }

    /// The position of the entry for `key`, valid until the keys change.
    #[inline]
    pub fn find(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<usize>> {
        match self.quick_find(key, hash) {
            Some(found) => Ok(found.map(|(position, _)| position)),
            None => self.find_by_comparing(vm, key, hash),
        }
    }

    /// The cell of the key's value, if looking it up can neither fail nor run Python code.
    #[inline(always)]
    pub fn quick_cell(&self, key: &Value) -> Option<Option<*const Field>> {
        Some(self.quick_find(key, quick_hash(key)?)?.map(|(_, cell)| ptr::from_ref(cell)))
    }

    /// As [`Dict::quick_cell`] for a key that is here, with the position of its entry.
    #[inline(always)]
    pub fn quick_place(&self, key: &Value) -> Option<(usize, *const Field)> {
        self.quick_find(key, quick_hash(key)?)?.map(|(at, cell)| (at, ptr::from_ref(cell)))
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
            Some(Some((_, cell))) => drop(self.rebind(cell, hash, value.clone())),
            Some(None) if self.end() < SURELY_SMALL || self.table().admits(key) => {
                self.insert_into_small(key.clone(), hash, value.clone())
            }
            _ => return false,
        }
        true
    }

    /// The key must be absent.
    #[inline(never)]
    pub(crate) fn insert_into_small(&self, key: Value, hash: i64, value: Value) {
        self.add_key(key, hash, |table, key| {
            if !table.admits(&key) {
                table.rebuild(table.plan_to_admit(&key), 0);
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
            .and_then(|position| self.table().entries()[position].value.get()))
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
            Some(position) => {
                drop(self.rebind(&self.table().entries()[position].value, hash, value))
            }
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
        self.add_key(key, hash, |table, key| {
            if !table.admits(&key) {
                rebuild(vm, table, table.plan_to_admit(&key))?;
            }
            table.push(hash, key, value);
            Ok(())
        })
    }

    /// Replaces the key's value with what `change` makes of it, under the conditions of
    /// [`Dict::quick_cell`]. `None` changes nothing. `change` runs no Python code.
    #[inline(always)]
    pub fn quick_change(
        &self,
        key: &Value,
        change: impl FnOnce(Value) -> Option<Value>,
    ) -> Option<()> {
        let hash = quick_hash(key)?;
        let position = self.quick_find(key, hash)??.0;
        let changed = change(self.value_at(position)?)?;
        self.table()
            .entries()
            .get(position)
            .map(|entry| drop(self.rebind(&entry.value, hash, changed)))
    }

    /// Makes room for so many entries in all.
    pub fn reserve(&self, vm: &Vm, len: usize) -> PyResult<()> {
        vm.check_room_for_library(len.saturating_mul(size_of::<block::Entry>()))?;
        let plan = self.table().plan_to_hold(len);
        plan.map_or(Ok(()), |plan| self.change_keys(|table| rebuild(vm, table, plan)))
    }

    /// As [`Dict::remove`], under the conditions of [`Dict::quick_cell`].
    #[inline]
    pub fn quick_remove(&self, key: &Value) -> Option<Option<Value>> {
        let found = self.quick_find(key, quick_hash(key)?)?;
        let removed = found.and_then(|(at, _)| self.change_keys(|table| table.remove(at, false)));
        Some(removed.map(|(_, value)| value))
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
        if self.table().entries().last().is_some_and(|last| last.key.is_empty()) {
            // SAFETY: by the invariant. No entry moves, so no cache needs to know.
            unsafe { &mut *self.table.get() }.trim_end();
        }
    }

    /// Makes the entry at `position` the first, in amortized constant time.
    pub fn move_to_front(&self, position: usize) {
        let Some(hash) = self.table().hash_at(position) else { return };
        self.change_keys(|table| {
            table.remove(position, true).map(|(key, value)| table.push_front(hash, key, value))
        });
    }

    /// As [`Dict::move_to_back`] for a key, if that is here and the move cannot fail or run Python code.
    #[inline]
    pub fn quick_move_to_back(&self, key: &Value) -> Option<()> {
        let hash = quick_hash(key)?;
        let (position, _) = self.quick_find(key, hash)??;
        if position + 1 < self.end() {
            self.last_position().filter(|last| *last != position && self.table().has_room())?;
            self.change_keys(|table| table.move_to_back(position, hash));
        }
        Some(())
    }

    /// Makes the entry at `position` the last.
    #[inline]
    pub fn move_to_back(&self, vm: &Vm, position: usize) -> PyResult<()> {
        let Some((key, hash, value)) = self.entry_at(position) else { return Ok(()) };
        if self.last_position() == Some(position) {
            return Ok(());
        }
        // The plan is checked first, so that the entry is not lost if there is no room.
        if !self.table().admits(&key) {
            vm.check_room_for_library(self.table().plan_to_admit(&key).size())?;
        }
        self.change_keys(|table| table.remove(position, false));
        self.insert_into_small(key, hash, value);
        Ok(())
    }

    pub fn clear(&self) {
        drop(self.change_keys(mem::take));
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
        let plan = Plan::new(capacity, false);
        self.note_growth(plan.size());
        self.place(true, Dict::with_table(Header::new(ShapeId::DICT), Table::new(plan)))
    }

    /// For keys that are exact strings, and all differ. That spares looking for each.
    #[inline(always)]
    pub fn new_record(
        &self,
        fields: impl ExactSizeIterator<Item = (Ref<Str>, Value)>,
    ) -> Ref<Dict> {
        let dict = self.new_dict_with_capacity(fields.len());
        dict.change_table(|table| {
            fields.for_each(|(key, value)| table.push(key.hash(), key.into(), value))
        });
        dict
    }
}

impl Keyed for Dict {
    #[inline]
    fn probe_hash(&self, hash: i64, mut stops: impl FnMut(usize, Word) -> bool) -> Option<usize> {
        let found = self.table().find(hash, |position, entry| {
            self.table().hash_at(position) == Some(hash) && stops(position, entry.key.word())
        });
        found.map(|(position, _)| position)
    }

    #[inline]
    fn key_with_hash(&self, position: usize, hash: i64) -> Option<Value> {
        self.key_at(position).filter(|_| self.table().hash_at(position) == Some(hash))
    }
}

// SAFETY: it owns each of its keys and values.
unsafe impl Trace for Dict {
    fn outside_size(&self) -> usize {
        self.table().size()
    }

    fn trace(&self, visitor: &mut Visitor<'_>) {
        let wants_keys = visitor.wants_leaves() || !self.table().has_only_plain_keys();
        for entry in self.table().entries() {
            if wants_keys {
                entry.key.trace(visitor);
            }
            entry.value.trace(visitor);
        }
    }

    fn clear_references(&self) {
        if self.belongs_to_class() {
            // Lookups may still point at the cells.
            self.table()
                .entries()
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
            self.forget_watchers();
        }
    }
}
