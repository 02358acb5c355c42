//! The open-addressed table of a set. It never runs Python code.

use std::mem;

use super::ints::SmallInts;
use crate::protocol::{int_hash, quick_equal};
use crate::types::Int;
use crate::{Field, Handle, Value, Word};

pub(super) const SMALLEST_TABLE: usize = 8;
/// How many neighbours are tried before jumping elsewhere.
const NEIGHBOURS: usize = 9;
const MOST_POSTPONED: usize = 16;
/// The hash of a slot whose key was removed. No key has it.
pub(super) const REMOVED: i64 = -1;

#[derive(Clone, Default)]
pub(super) struct Slot {
    pub(super) hash: i64,
    pub(super) key: Field,
}

impl Slot {
    #[inline(always)]
    fn of_int(key: i32) -> Slot {
        Slot { hash: int_hash(Int::Small(key.into())), key: Field::new(Value::small_int(key)) }
    }

    #[inline(always)]
    pub(super) fn was_never_used(&self) -> bool {
        self.key.is_empty() && self.hash != REMOVED
    }
}

/// A bit for each slot that holds a key.
#[derive(Clone)]
pub(super) enum Occupancy {
    Few([u64; 2]),
    Many(Box<[u64]>),
    /// There are no slots yet. These are the keys, as they came.
    Postponed([i8; MOST_POSTPONED]),
}

impl Default for Occupancy {
    #[inline(always)]
    fn default() -> Occupancy {
        Occupancy::Few([0; 2])
    }
}

impl Occupancy {
    #[inline(always)]
    fn for_slots(count: usize) -> Occupancy {
        match count {
            ..=128 => Occupancy::default(),
            _ => Occupancy::Many(vec![0; count / 64].into()),
        }
    }

    #[inline(always)]
    fn words(&self) -> &[u64] {
        match self {
            Occupancy::Few(words) => words,
            Occupancy::Many(words) => words,
            Occupancy::Postponed(_) => &[],
        }
    }
}

/// Walks the slots that hold keys. Whether one does is a branch that no processor predicts, so
/// it goes by the table's [`Occupancy`].
#[derive(Clone, Copy, Default)]
pub struct SetCursor {
    /// Where the present 64 end.
    end: usize,
    /// One bit for each of them that is yet to be visited.
    occupied: u64,
}

impl SetCursor {
    #[inline(always)]
    pub(super) fn next(&mut self, table: &Table) -> Option<usize> {
        while self.occupied == 0 {
            self.occupied = *table.map.words().get(self.end / 64)?;
            self.end += 64;
        }
        let position = self.end - 64 + self.occupied.trailing_zeros() as usize;
        self.occupied &= self.occupied - 1;
        Some(position)
    }
}

/// `count` is a power of two, and at least that of the smallest table.
#[inline(always)]
fn empty_slots(count: usize) -> Box<[Slot]> {
    // The old table lives until its keys have moved, and may belong to no object yet.
    taipan_meter::assure(count * size_of::<Slot>() * 3 / 2);
    let mut slots = Box::new_uninit_slice(count);
    for group in slots.as_chunks_mut::<SMALLEST_TABLE>().0 {
        *group = [const { mem::MaybeUninit::new(Slot { hash: 0, key: Field::empty() }) }; _];
    }
    // SAFETY: the groups cover them all.
    unsafe { slots.assume_init() }
}

/// The first few sizes that `grow_if_crowded` goes through.
#[inline(always)]
fn size_after_adding(count: usize) -> Option<usize> {
    match count {
        1..5 => Some(SMALLEST_TABLE),
        5..19 => Some(32),
        19..77 => Some(128),
        _ => None,
    }
}

/// Invariant: `slots` is empty, which stands for the smallest table, or its length is a power of
/// two and some slot was never used.
///
/// The first few keys, if they are [`SmallInts`], are **postponed**: they get slots only when something
/// needs their order. Until [`Table::settle`], only `len` and `ints` have them.
#[derive(Default)]
pub(super) struct Table {
    pub(super) slots: Box<[Slot]>,
    pub(super) len: usize,
    /// Slots that are in use or once were.
    pub(super) filled: usize,
    pub(super) ints: SmallInts,
    map: Occupancy,
}

impl Table {
    /// `size` is a power of two, and at least that of the smallest table.
    #[inline(always)]
    fn with_slots(size: usize) -> Table {
        let (slots, map) = (empty_slots(size), Occupancy::for_slots(size));
        Table { slots, len: 0, filled: 0, ints: SmallInts::default(), map }
    }

    /// Adds a small int with no slot, and says whether it was new. `None` changes nothing.
    #[inline(always)]
    pub(super) fn postpone(&mut self, key: Word) -> Option<bool> {
        if !self.slots.is_empty() || self.len >= MOST_POSTPONED || !SmallInts::cover(key) {
            return None;
        }
        if self.len == 0 {
            self.map = Occupancy::Postponed([0; _]);
        }
        let (Occupancy::Postponed(keys), is_new) = (&mut self.map, !self.ints.has(key)?) else {
            return None;
        };
        // Whether it is new would be a branch that no processor predicts.
        keys[self.len] = key.int_value() as i8;
        self.len += usize::from(is_new);
        self.ints.insert(key);
        Some(is_new)
    }

    #[inline(always)]
    pub(super) fn is_postponed(&self) -> bool {
        self.slots.is_empty() && self.len > 0
    }

    pub(super) fn settle(&mut self) {
        let Occupancy::Postponed(keys) = self.map else { return };
        let (keys, ints) = (&keys[..mem::take(&mut self.len)], self.ints);
        // Only a table that would grow on the way is worth planning.
        if size_after_adding(keys.len()) == Some(SMALLEST_TABLE) || !self.try_fill_with_ints(ints) {
            keys.iter().for_each(|key| self.insert_distinct(Slot::of_int((*key).into())));
        }
    }

    /// Takes the keys of another table, in `size` slots. This one has never had a key.
    #[inline(always)]
    pub(super) fn copy_keys(&mut self, source: &Table, size: usize) {
        if size == source.slots.len() && source.filled == source.len {
            taipan_meter::assure(size_of_val(&*source.slots));
            let (mut slots, map) = (Box::new_uninit_slice(size), source.map.clone());
            // SAFETY: there is room for all the slots, and each key gets a reference of its own.
            unsafe {
                source.slots.as_ptr().copy_to_nonoverlapping(slots.as_mut_ptr().cast(), size);
                source.counted_keys().for_each(|key| _ = key.retain());
                self.forget_keys();
                self.slots = slots.assume_init();
            }
            (self.ints, self.map) = (source.ints, map);
        } else {
            self.make_slots(size);
            source.occupied().for_each(|slot| self.place_absent(slot.clone()));
        }
        (self.len, self.filled) = (source.len, source.len);
    }

    /// For a table that has never had a key.
    #[inline(always)]
    fn make_slots(&mut self, size: usize) {
        let slots = empty_slots(size);
        self.forget_keys();
        (self.slots, self.map) = (slots, Occupancy::for_slots(size));
    }

    #[inline(always)]
    pub(super) fn next_position(&self, position: usize) -> Option<usize> {
        let (first, later) = self.map.words().get(position / 64..)?.split_first()?;
        if let near @ 1.. = first >> (position % 64) {
            return Some(position + near.trailing_zeros() as usize);
        }
        let skipped = later.iter().position(|word| *word != 0)?;
        Some((position / 64 + 1 + skipped) * 64 + later[skipped].trailing_zeros() as usize)
    }

    /// Notes that a slot has gained or lost its key.
    #[inline(always)]
    pub(super) fn toggle(&mut self, position: usize) {
        let word = match &mut self.map {
            Occupancy::Few(words) => &mut words[position / 64 % 2],
            Occupancy::Many(words) => &mut words[position / 64],
            Occupancy::Postponed(_) => unreachable!("it has no slots"),
        };
        *word ^= 1 << (position % 64);
    }

    /// Visits positions in probing order until `stop` gives a result.
    #[inline(always)]
    pub(super) fn probe<T>(&self, hash: i64, mut stop: impl FnMut(usize, &Slot) -> Option<T>) -> T {
        let mask = self.slots.len() - 1;
        let (mut start, mut unused_bits) = (hash as usize & mask, hash as usize);
        let mut position = start;
        loop {
            // SAFETY: the position has been masked, or is at most `start + NEIGHBOURS <= mask`.
            if let Some(result) = stop(position, unsafe { self.slots.get_unchecked(position) }) {
                return result;
            }
            position += 1;
            if position > start + NEIGHBOURS || start + NEIGHBOURS > mask {
                unused_bits >>= 5;
                start = (start * 5 + 1).wrapping_add(unused_bits) & mask;
                position = start;
            }
        }
    }

    pub(super) fn mask(&self) -> usize {
        self.slots.len().max(SMALLEST_TABLE) - 1
    }

    /// The slots that hold keys, in order.
    #[inline(always)]
    pub(super) fn occupied(&self) -> impl Iterator<Item = &Slot> {
        Occupied(self, SetCursor::default())
    }

    /// All the keys that may have a count of references.
    #[inline(always)]
    fn counted_keys(&self) -> impl Iterator<Item = Word> {
        let count = if self.ints.are_all() { 0 } else { self.len };
        self.occupied().take(count).map(|slot| slot.key.word())
    }

    /// Whether the key of another table's slot is here, unless telling may run Python code.
    #[inline(always)]
    pub(super) fn has_key_of(&self, wanted: &Slot) -> Option<bool> {
        if let answer @ Some(_) = self.ints.has(wanted.key.word()) {
            return answer;
        }
        if self.len == 0 {
            return Some(false);
        }
        self.probe(
            wanted.hash,
            #[inline(always)]
            |_, slot| {
                if slot.key.word() == wanted.key.word() {
                    return Some(Some(true));
                }
                if slot.was_never_used() {
                    return Some(Some(false));
                }
                // SAFETY: a slot with a key's hash holds a key, and nothing changes either meanwhile.
                let compare = || unsafe { quick_equal(slot.key.peek(), wanted.key.peek()) };
                (slot.hash == wanted.hash).then(compare).filter(|equal| *equal != Some(false))
            },
        )
    }

    /// Rebuilds the table with more than `least` slots.
    #[inline(never)]
    pub(super) fn resize(&mut self, least: usize) {
        let size = (least + 1).next_power_of_two().max(SMALLEST_TABLE);
        let mut old = mem::replace(self, Table::with_slots(size));
        let mut cursor = SetCursor::default();
        while let Some(position) = cursor.next(&old) {
            // SAFETY: the key moves, since the old slots are forgotten below.
            self.place_absent(unsafe { std::ptr::read(&old.slots[position]) });
        }
        old.forget_keys();
        old.map = Occupancy::default();
        (self.len, self.filled) = (old.len, old.len);
    }

    /// Frees the slots, whose keys have been taken.
    #[inline(always)]
    fn forget_keys(&mut self) {
        // SAFETY: no slot needs dropping.
        unsafe { mem::take(&mut self.slots).into_vec().set_len(0) };
    }

    /// Leaves the counts alone. The table has no removed keys.
    #[inline(always)]
    pub(super) fn place_absent(&mut self, slot: Slot) {
        let position = self.probe(slot.hash, |position, it| it.key.is_empty().then_some(position));
        self.ints.insert(slot.key.word());
        self.toggle(position);
        mem::forget(mem::replace(&mut self.slots[position], slot));
    }

    /// Adds a key that is not here, at the position where a search for it ended.
    #[inline(always)]
    pub(super) fn insert(&mut self, position: usize, hash: i64, key: Value) {
        if self.slots.is_empty() {
            self.make_slots(SMALLEST_TABLE);
        }
        self.put(position, hash, key);
        self.grow_if_crowded();
    }

    /// Whether one more key is sure not to make the table grow.
    #[inline(always)]
    pub(super) fn has_room_for_one(&self) -> bool {
        (self.filled + 1) * 5 + 3 < self.slots.len() * 3
    }

    /// As [`Table::insert`], in a table that has room.
    #[inline(always)]
    pub(super) fn put(&mut self, position: usize, hash: i64, key: Value) {
        self.toggle(position);
        self.ints.insert(key.word());
        let slot = &mut self.slots[position];
        self.filled += usize::from(slot.hash != REMOVED);
        mem::forget(mem::replace(slot, Slot { hash, key: Field::new(key) }));
        self.len += 1;
    }

    /// Adds a key that is not here, to a table that has no removed keys.
    #[inline(always)]
    pub(super) fn insert_distinct(&mut self, slot: Slot) {
        if self.slots.is_empty() {
            self.make_slots(SMALLEST_TABLE);
        }
        self.place_absent(slot);
        (self.filled, self.len) = (self.filled + 1, self.len + 1);
        self.grow_if_crowded();
    }

    /// The table that adding the wanted keys in order would give. `None` if `is_wanted` cannot tell.
    #[inline(always)]
    pub(super) fn select(&self, is_wanted: impl Fn(&Slot) -> Option<bool>) -> Option<Table> {
        const FEW: usize = 64;
        let mut selected = Table::default();
        if self.len > FEW {
            for slot in self.occupied() {
                if is_wanted(slot)? {
                    selected.insert_distinct(slot.clone());
                }
            }
            return Some(selected);
        }
        let (mut wanted, mut count) = ([const { mem::MaybeUninit::<&Slot>::uninit() }; FEW], 0);
        for slot in self.occupied() {
            wanted[count].write(slot);
            count += usize::from(is_wanted(slot)?);
        }
        // SAFETY: so many have been written.
        let wanted = unsafe { wanted[..count].assume_init_ref() };
        if !selected.try_fill_without_collisions(wanted) {
            wanted.iter().for_each(|slot| selected.insert_distinct((*slot).clone()));
        }
        Some(selected)
    }

    /// Keys that all differ in their first position end up there however the table has grown on the way.
    #[inline(always)]
    fn try_fill_without_collisions(&mut self, keys: &[&Slot]) -> bool {
        let Some(size) = size_after_adding(keys.len()).filter(|size| *size > SMALLEST_TABLE) else {
            return false;
        };
        let position = |slot: &Slot| slot.hash as usize & (size - 1);
        let taken = keys.iter().fold(0_u128, |taken, slot| taken | 1 << position(slot));
        if taken.count_ones() as usize != keys.len() {
            return false;
        }
        self.make_slots(size);
        for &slot in keys {
            self.ints.insert(slot.key.word());
            mem::forget(mem::replace(&mut self.slots[position(slot)], slot.clone()));
        }
        self.map = Occupancy::Few([taken as u64, (taken >> 64) as u64]);
        (self.len, self.filled) = (keys.len(), keys.len());
        true
    }

    /// As [`Table::try_fill_without_collisions`], for a table that has no slots.
    #[inline(always)]
    pub(super) fn try_fill_with_ints(&mut self, ints: SmallInts) -> bool {
        let Some(keys) = ints.naturals() else { return false };
        let len = keys.count_ones() as usize;
        let Some(size) = size_after_adding(len) else { return len == 0 };
        let (mut taken, mut rest) = (keys, 0);
        if size < 128 {
            (taken, rest) = (0, keys);
        }
        while rest != 0 {
            let part = rest & ((1 << size) - 1);
            if taken & part != 0 {
                return false;
            }
            (taken, rest) = (taken | part, rest >> size);
        }
        self.make_slots(size);
        for (first, mut bits) in [(0, keys as u64), (64, (keys >> 64) as u64)] {
            while bits != 0 {
                let key = first + bits.trailing_zeros() as i32;
                let slot = Slot::of_int(key);
                mem::forget(mem::replace(&mut self.slots[key as usize & (size - 1)], slot));
                bits &= bits - 1;
            }
        }
        self.map = Occupancy::Few([taken as u64, (taken >> 64) as u64]);
        (self.len, self.filled, self.ints) = (len, len, ints);
        true
    }

    #[inline(always)]
    fn grow_if_crowded(&mut self) {
        if self.filled * 5 >= (self.slots.len() - 1) * 3 {
            self.make_room();
        }
    }

    pub(super) fn make_room(&mut self) {
        self.resize(self.len * if self.len > 50_000 { 2 } else { 4 });
    }
}

struct Occupied<'a>(&'a Table, SetCursor);

impl<'a> Iterator for Occupied<'a> {
    type Item = &'a Slot;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a Slot> {
        self.0.slots.get(self.1.next(self.0)?)
    }
}

impl Drop for Table {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: each slot owns its key, and is forgotten below.
        self.counted_keys().for_each(|key| unsafe { key.release() });
        self.forget_keys();
    }
}
