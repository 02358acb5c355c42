//! Insertion-ordered entries under a hash index. Knows nothing of how keys compare.

use hashbrown::HashTable;

use crate::{Field, Value};

/// Up to so many entries are searched in order, with no index.
const MOST_UNINDEXED: usize = 8;

/// Both fields are empty once the entry is deleted.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) hash: i64,
    pub(super) key: Field,
    pub(super) value: Field,
}

/// Invariant: `index` lists all the live entries, or is absent and there are at most
/// [`MOST_UNINDEXED`] entries. The entry at `first`, if there is one, is live.
#[derive(Default)]
pub(super) struct Table {
    pub(super) entries: Vec<Entry>,
    /// Boxed, since most dicts are small.
    index: Option<Box<HashTable<u32>>>,
    pub(super) len: usize,
    /// Only gaps come before this, so a dict that is used as a queue need not scan them.
    pub(super) first: usize,
}

/// Python's hashes of numbers are the numbers, but the index wants every bit mixed.
#[inline(always)]
fn spread(hash: i64) -> u64 {
    let product = u128::from(hash as u64) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

impl Table {
    #[inline(always)]
    pub(super) fn with_capacity(capacity: usize) -> Table {
        Table { entries: Vec::with_capacity(capacity), ..Table::default() }
    }

    /// In bytes.
    pub(super) fn size(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>()
            + self.index.as_ref().map_or(0, |it| it.allocation_size())
    }

    /// The position of the first live entry with this hash that `matches`.
    #[inline(always)]
    pub(super) fn find(&self, hash: i64, mut matches: impl FnMut(&Entry) -> bool) -> Option<usize> {
        let Some(index) = &self.index else {
            return self.entries.iter().position(|entry| entry.hash == hash && matches(entry));
        };
        let found = index.find(spread(hash), |position| {
            // SAFETY: the index lists only entries that exist.
            let entry = unsafe { self.entries.get_unchecked(*position as usize) };
            entry.hash == hash && matches(entry)
        });
        found.map(|position| *position as usize)
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.entries.len() == self.entries.capacity()
    }

    /// Closes the gaps that deletions left, if that makes enough room to be worth it.
    pub(super) fn compact(&mut self) -> bool {
        let is_sparse = self.len < self.entries.len() * 2 / 3;
        if is_sparse {
            self.entries.retain(|entry| !entry.key.is_empty());
            self.entries.shrink_to(self.len * 4);
            self.first = 0;
            self.reindex();
        }
        is_sparse
    }

    fn reindex(&mut self) {
        self.index = (self.entries.len() > MOST_UNINDEXED).then(|| {
            let mut index = HashTable::with_capacity(self.entries.capacity());
            let hash_at = |position: &u32| spread(self.entries[*position as usize].hash);
            for (position, _) in (0..).zip(&self.entries).filter(|(_, it)| !it.key.is_empty()) {
                index.insert_unique(hash_at(&position), position, hash_at);
            }
            index.into()
        });
    }

    /// Makes an empty table the same as another. Field by field, since moving a whole table that
    /// has only just been written stalls the processor.
    #[inline(always)]
    pub(super) fn copy_from(&mut self, other: &Table) {
        self.entries.clear();
        self.entries.reserve_exact(other.entries.len());
        self.entries.extend_from_slice(&other.entries);
        (self.index, self.len, self.first) = (other.index.clone(), other.len, other.first);
    }

    /// The key must be absent.
    #[inline(always)]
    pub(super) fn push(&mut self, hash: i64, key: Value, value: Value) {
        let position = self.entries.len();
        self.entries.push(Entry { hash, key: Field::new(key), value: Field::new(value) });
        self.len += 1;
        if self.index.is_some() || position >= MOST_UNINDEXED {
            self.add_to_index(position);
        }
    }

    #[inline(never)]
    fn add_to_index(&mut self, position: usize) {
        let Some(index) = &mut self.index else { return self.reindex() };
        let hash_at = |position: &u32| spread(self.entries[*position as usize].hash);
        index.insert_unique(hash_at(&(position as u32)), position as u32, hash_at);
    }

    /// Unless it `trims`, a key that is added next still comes later, so that an iterator notices.
    pub(super) fn remove(&mut self, position: usize, trims: bool) -> Option<(Value, Value)> {
        let entry = self.entries.get_mut(position)?;
        let removed = (entry.key.take()?, entry.value.take()?);
        // No key hashes to -1, so searches pass the entry by.
        let hash = std::mem::replace(&mut entry.hash, -1);
        let index = self.index.as_mut();
        if let Some(Ok(listed)) =
            index.map(|it| it.find_entry(spread(hash), |it| *it as usize == position))
        {
            listed.remove();
        }
        self.len -= 1;
        if trims || self.len == 0 && self.entries.len() > MOST_UNINDEXED {
            self.trim_end();
        }
        if position == self.first {
            let rest = self.entries.get(position..).unwrap_or_default();
            let gaps = rest.iter().position(|it| !it.key.is_empty());
            self.first = gaps.map_or(self.entries.len(), |gaps| position + gaps);
        }
        Some(removed)
    }

    pub(super) fn trim_end(&mut self) {
        while self.entries.pop_if(|last| last.key.is_empty()).is_some() {}
        self.first = self.first.min(self.entries.len());
    }

    /// The key must be absent. Amortized constant time, since room is made for many at once.
    pub(super) fn push_front(&mut self, hash: i64, key: Value, value: Value) {
        if self.first == 0 {
            self.first = self.len / 4 + 1;
            let gap = Entry { hash: -1, key: Field::empty(), value: Field::empty() };
            self.entries.retain(|entry| !entry.key.is_empty());
            self.entries.splice(..0, std::iter::repeat_n(gap, self.first));
            self.reindex();
        }
        (self.first, self.len) = (self.first - 1, self.len + 1);
        self.entries[self.first] = Entry { hash, key: Field::new(key), value: Field::new(value) };
        if self.index.is_some() {
            self.add_to_index(self.first);
        }
    }
}
