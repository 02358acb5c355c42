//! `set` and `frozenset`. Programs print sets, so the order of probing and the moments of growth
//! are those that give CPython's order.

mod algebra;
mod ints;
mod table;

use std::cell::{Cell, UnsafeCell};
use std::mem;

pub use table::SetCursor;
use table::{REMOVED, SMALLEST_TABLE, Table};

use super::collisions::Keyed;
use crate::class::ShapeId;
use crate::heap::{Header, Trace, Visitor, core_object};
use crate::protocol::{own_hash, quick_equal, quick_hash};
use crate::{Handle, PyResult, Ref, Value, Vm, Word};

enum Search {
    Found(usize),
    /// With the position where the key belongs.
    Absent(usize),
    MustCompare,
}

/// The hash of a small int, or of a string that has been hashed.
#[inline(always)]
fn ready_hash(key: &Value) -> Option<i64> {
    own_hash(key).or_else(|| key.exact::<super::Str>()?.known_hash())
}

/// Invariant: no borrow of the table lasts while Python code runs.
#[repr(C)]
pub struct Set {
    header: Header,
    table: UnsafeCell<Table>,
    /// For a `frozenset`, its hash or -1. For a `set`, where [`Set::pop`] goes on from.
    memo: Cell<i64>,
}

core_object!(Set, Set);

impl Set {
    pub(crate) fn empty(header: Header) -> Set {
        Set { header, table: UnsafeCell::default(), memo: Cell::new(-1) }
    }

    #[inline(always)]
    fn table(&self) -> &Table {
        if self.unsettled().is_postponed() {
            self.settle();
        }
        self.unsettled()
    }

    /// Its keys may be postponed, so the borrow must end before [`Set::table`] is called.
    #[inline(always)]
    fn unsettled(&self) -> &Table {
        // SAFETY: by the invariant.
        unsafe { &*self.table.get() }
    }

    #[cold]
    #[inline(never)]
    fn settle(&self) {
        // SAFETY: by the invariant, and since only a table that has been settled is ever lent for long.
        unsafe { &mut *self.table.get() }.settle();
        self.header.vm().note_growth(self.outside_size());
    }

    #[inline(always)]
    fn change<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        let before = size_of_val(&*self.table().slots);
        // SAFETY: by the invariant.
        let result = change(unsafe { &mut *self.table.get() });
        if self.outside_size() > before {
            self.header.vm().note_growth(self.outside_size() - before);
        }
        result
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.unsettled().len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn search(&self, key: &Value, hash: i64) -> Search {
        self.search_with(
            hash,
            #[inline(always)]
            |stored| if stored.is(key) { Some(true) } else { quick_equal(stored, key) },
        )
    }

    /// `matches` says whether a key with this hash is the one, if it can tell.
    #[inline(always)]
    fn search_with(&self, hash: i64, matches: impl Fn(&Value) -> Option<bool>) -> Search {
        if self.table().slots.is_empty() {
            return Search::Absent(hash as usize % SMALLEST_TABLE);
        }
        let mut reusable = None;
        self.table().probe(
            hash,
            #[inline(always)]
            |position, slot| {
                if slot.was_never_used() {
                    return Some(Search::Absent(reusable.unwrap_or(position)));
                }
                if slot.hash == REMOVED {
                    reusable = Some(position);
                }
                if slot.hash != hash {
                    return None;
                }
                // SAFETY: a slot with a key's hash holds a key.
                match matches(unsafe { slot.key.peek() }) {
                    Some(true) => Some(Search::Found(position)),
                    Some(false) => {
                        self.header.vm().note_collision();
                        None
                    }
                    None => Some(Search::MustCompare),
                }
            },
        )
    }

    /// The key's position, or else where it belongs.
    #[inline]
    fn locate(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Result<usize, usize>> {
        match self.search(key, hash) {
            Search::Found(position) => Ok(Ok(position)),
            Search::Absent(position) => Ok(Err(position)),
            Search::MustCompare => self.locate_by_comparing(vm, key, hash),
        }
    }

    #[inline(never)]
    fn locate_by_comparing(
        &self,
        vm: &Vm,
        key: &Value,
        hash: i64,
    ) -> PyResult<Result<usize, usize>> {
        Ok(self.find_by_comparing(vm, key, hash)?.ok_or_else(|| {
            let Search::Absent(position) = self.search_with(hash, |_| Some(false)) else {
                unreachable!("nothing matches")
            };
            position
        }))
    }

    #[inline]
    pub fn contains(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        self.contains_hashed(vm, key, vm.hash_key(key, "set element")?)
    }

    #[inline]
    pub fn contains_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        Ok(self.locate(vm, key, hash)?.is_ok())
    }

    /// As [`Set::contains`], for an int and a set of only the smallest ints.
    #[inline(always)]
    pub fn has_int(&self, key: &Value) -> Option<bool> {
        self.unsettled().ints.has(key.word())
    }

    /// As [`Set::contains`], if that can neither fail nor run Python code.
    #[inline]
    pub fn quick_contains(&self, key: &Value) -> Option<bool> {
        if let answer @ Some(_) = self.has_int(key) {
            return answer;
        }
        match self.glance(key) {
            Some((_, is_present)) => Some(is_present),
            None => self.contains_by_probing(key),
        }
    }

    /// For a key with a [`ready_hash`] that its first slot settles: that position, and whether the key
    /// is in it.
    #[inline(always)]
    fn glance(&self, key: &Value) -> Option<(usize, bool)> {
        let slots = &self.table().slots;
        let position = ready_hash(key)? as usize & slots.len().wrapping_sub(1);
        let slot = slots.get(position)?;
        let is_present = slot.key.word() == key.word();
        (is_present || slot.was_never_used()).then_some((position, is_present))
    }

    #[inline(never)]
    fn contains_by_probing(&self, key: &Value) -> Option<bool> {
        match self.search(key, quick_hash(key)?) {
            Search::Found(_) => Some(true),
            Search::Absent(_) => Some(false),
            Search::MustCompare => None,
        }
    }

    /// As [`Set::add`], if that can neither fail nor run Python code.
    #[inline(always)]
    pub fn quick_add(&self, key: &Value) -> Option<bool> {
        // SAFETY: by the invariant.
        if let is_new @ Some(_) = unsafe { &mut *self.table.get() }.postpone(key.word()) {
            return is_new;
        }
        match self.glance(key) {
            Some((_, true)) => Some(false),
            Some((position, false)) if self.table().has_room_for_one() => {
                // SAFETY: by the invariant.
                unsafe { &mut *self.table.get() }.put(position, ready_hash(key)?, key.clone());
                Some(true)
            }
            _ => self.add_by_probing(key),
        }
    }

    #[inline(never)]
    fn add_by_probing(&self, key: &Value) -> Option<bool> {
        let hash = quick_hash(key)?;
        match self.search(key, hash) {
            Search::Found(_) => return Some(false),
            Search::Absent(position) => self.insert_at(position, hash, key),
            Search::MustCompare => return None,
        }
        Some(true)
    }

    #[inline(always)]
    fn insert_at(&self, position: usize, hash: i64, key: &Value) {
        #[inline(never)]
        fn insert_and_grow(set: &Set, position: usize, hash: i64, key: Value) {
            set.change(|table| table.insert(position, hash, key));
        }
        if !self.table().has_room_for_one() {
            return insert_and_grow(self, position, hash, key.clone());
        }
        // SAFETY: by the invariant.
        unsafe { &mut *self.table.get() }.put(position, hash, key.clone());
    }

    /// Returns whether the key was new.
    #[inline]
    pub fn add(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        self.add_hashed(vm, key, vm.hash_key(key, "set element")?)
    }

    #[inline]
    pub fn add_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        let Err(position) = self.locate(vm, key, hash)? else { return Ok(false) };
        self.insert_at(position, hash, key);
        Ok(true)
    }

    /// Returns whether the key was there.
    pub fn discard_hashed(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<bool> {
        Ok(self.locate(vm, key, hash)?.is_ok_and(|position| self.remove_at(position).is_some()))
    }

    /// As [`Set::discard_hashed`], if that can neither fail nor run Python code.
    #[inline]
    pub fn quick_discard(&self, key: &Value) -> Option<bool> {
        match self.search(key, quick_hash(key)?) {
            Search::Found(position) => Some(self.remove_at(position).is_some()),
            Search::Absent(_) => Some(false),
            Search::MustCompare => None,
        }
    }

    fn remove_at(&self, position: usize) -> Option<Value> {
        self.change(|table| {
            let key = table.slots[position].key.take()?;
            table.slots[position].hash = REMOVED;
            table.toggle(position);
            table.ints.remove(key.word());
            table.len -= 1;
            Some(key)
        })
    }

    pub fn pop(&self) -> Option<Value> {
        let resume = self.memo.get().max(0) as usize & self.table().mask();
        let position = self.next_position(resume).or_else(|| self.next_position(0))?;
        self.memo.set(position as i64 + 1);
        self.remove_at(position)
    }

    pub fn clear(&self) {
        drop(self.change(mem::take));
    }

    /// Exchanges the contents of two sets.
    pub fn swap(&self, other: &Set) {
        // SAFETY: by the invariant; the two may be the same.
        unsafe { std::ptr::swap(self.table.get(), other.table.get()) }
    }

    /// The first position from `position` on that holds a key.
    #[inline]
    pub fn next_position(&self, position: usize) -> Option<usize> {
        self.table().next_position(position)
    }

    /// The key and its hash.
    #[inline]
    pub fn entry_at(&self, position: usize) -> Option<(Value, i64)> {
        let slot = self.table().slots.get(position)?;
        Some((slot.key.get()?, slot.hash))
    }

    /// Keys and their hashes in order. Safe, though it may skip some, if the set changes.
    pub fn entries(&self) -> impl Iterator<Item = (Value, i64)> {
        let mut cursor = SetCursor::default();
        std::iter::from_fn(move || self.next_entry(&mut cursor))
    }

    /// One step of [`Set::entries`].
    #[inline]
    pub fn next_entry(&self, cursor: &mut SetCursor) -> Option<(Value, i64)> {
        loop {
            if let Some(entry) = self.entry_at(cursor.next(self.table())?) {
                return Some(entry);
            }
        }
    }

    /// The hash of a `frozenset`, which no order of the keys changes.
    pub fn frozen_hash(&self) -> i64 {
        if self.memo.get() == -1 {
            let shuffle = |hash: u64| (hash ^ 89_869_747 ^ hash << 16).wrapping_mul(3_644_798_167);
            let mut hash =
                self.table().occupied().fold(0, |all, slot| all ^ shuffle(slot.hash as u64));
            hash ^= (self.len() as u64 + 1).wrapping_mul(1_927_868_237);
            hash ^= hash >> 11 ^ hash >> 25;
            let hash = hash.wrapping_mul(69_069).wrapping_add(907_133_923) as i64;
            self.memo.set(if hash == -1 { 590_923_713 } else { hash });
        }
        self.memo.get()
    }
}

impl Vm {
    #[inline]
    pub fn new_set(&self) -> Ref<Set> {
        self.place(true, Set::empty(Header::new(ShapeId::SET)))
    }

    /// Fill it before anything else sees it.
    #[inline]
    pub fn new_frozen_set(&self) -> Ref<Set> {
        self.place(true, Set::empty(Header::new(ShapeId::FROZEN_SET)))
    }
}

impl Keyed for Set {
    #[inline]
    fn probe_hash(&self, hash: i64, mut stops: impl FnMut(usize, Word) -> bool) -> Option<usize> {
        if self.table().slots.is_empty() {
            return None;
        }
        self.table().probe(hash, |position, slot| match slot.was_never_used() {
            true => Some(None),
            false => {
                (slot.hash == hash && stops(position, slot.key.word())).then_some(Some(position))
            }
        })
    }

    #[inline]
    fn key_with_hash(&self, position: usize, hash: i64) -> Option<Value> {
        self.table().slots.get(position).filter(|slot| slot.hash == hash)?.key.get()
    }
}

// SAFETY: it owns each of its keys.
unsafe impl Trace for Set {
    #[inline(always)]
    fn outside_size(&self) -> usize {
        size_of_val(&*self.unsettled().slots)
    }

    fn trace(&self, visitor: &mut Visitor<'_>) {
        let table = if visitor.wants_leaves() { self.table() } else { self.unsettled() };
        table.occupied().for_each(|slot| slot.key.trace(visitor));
    }

    fn clear_references(&self) {
        self.clear();
    }
}
