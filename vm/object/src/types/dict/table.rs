//! Insertion-ordered entries, and how to find one by its hash. Knows nothing of how keys compare.
//!
//! A small table has one **tag** for each entry, a byte of its hash, and compares all of those at
//! once. A large one has an open-addressed index, whose slots each hold a position and, in the bits
//! above that, a tag. Hashes are stored only once there is a key that cannot tell its own at once.

use std::mem::{self, ManuallyDrop};
use std::slice;

use taipan_text::scan;

use super::block::{Block, Entry, MOST_UNINDEXED, Plan};
use crate::protocol::int_hash;
use crate::types::{Int, Str};
use crate::{Field, Value};

const NEVER_USED: u32 = 0;

/// Invariants:
/// - The block has the plan's layout, and its first `end` entries are initialized, as are their hashes
///   if it keeps those. If it does not, every key [`tells_its_hash`].
/// - Each live entry is listed once: in the index if there is one, and otherwise in `tags`.
/// - `room` more entries fit after `end`, and leave a slot of the index that was never used.
/// - The entry at `first`, if there is one, is live.
pub(super) struct Table {
    block: Block,
    /// Zero where there is no live entry.
    tags: [u8; MOST_UNINDEXED],
    end: u32,
    len: u32,
    /// Only gaps come before this, so a dict that is used as a queue need not scan them.
    first: u32,
    room: u32,
    plan: Plan,
}

/// Python's hashes of numbers are the numbers. The high bits of this depend on all of those.
#[inline(always)]
fn spread(hash: u64) -> u64 {
    hash.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline(always)]
fn small_tag(hash: i64) -> u8 {
    (spread(hash as u64) >> 56) as u8 | 1
}

#[inline(always)]
fn tells_its_hash(key: &Value) -> bool {
    key.as_small_int().is_some() || key.exact::<Str>().is_some()
}

/// The slots of an index in which a hash may be listed.
struct Probe {
    hash: u64,
    at: usize,
    /// Also the contents of a slot whose entry was removed, since it stands for no position.
    mask: u32,
    tag: u32,
}

impl Probe {
    #[inline(always)]
    fn new(hash: i64, bits: u8) -> Probe {
        let (hash, mask) = (hash as u64, ((1u64 << bits) - 1) as u32);
        // Ints that are close get slots that are close, which decides the speed of a huge table.
        let start = hash.wrapping_add(spread(hash >> bits) >> (64 - bits));
        Probe {
            hash,
            at: start as usize & mask as usize,
            mask,
            tag: (spread(hash) >> 32) as u32 & !mask,
        }
    }

    /// An odd step reaches every slot. Each hash has its own, so that runs of ints form no clusters.
    #[inline(always)]
    fn advance(&mut self) {
        let mixed = spread(spread(self.hash).rotate_left(32));
        self.at = (self.at + ((mixed >> 32) as usize | 1)) & self.mask as usize;
    }

    #[inline(always)]
    fn listing(&self, position: usize) -> u32 {
        self.tag | (position as u32 + 1)
    }

    /// # Safety
    /// `slots` is the index that the probe was made for, and has a slot that lists nothing.
    #[inline(always)]
    unsafe fn list(mut self, slots: *mut u32, position: usize) {
        // SAFETY: a probe stays within the index.
        unsafe {
            while ![NEVER_USED, self.mask].contains(&slots.add(self.at).read()) {
                self.advance();
            }
            slots.add(self.at).write(self.listing(position));
        }
    }
}

impl Default for Table {
    #[inline(always)]
    fn default() -> Table {
        // A constant is written straight to its place, where a value would be copied in pieces.
        const { Table::in_block(Block::EMPTY, Plan::EMPTY) }
    }
}

impl Table {
    #[inline(always)]
    pub(super) fn new(plan: Plan) -> Table {
        Table::in_block(Block::allocate(plan), plan)
    }

    #[inline(always)]
    const fn in_block(block: Block, plan: Plan) -> Table {
        Table { block, tags: [0; _], end: 0, len: 0, first: 0, room: plan.capacity() as u32, plan }
    }

    /// In bytes.
    #[inline]
    pub(super) fn size(&self) -> usize {
        self.plan.size()
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(super) fn first(&self) -> usize {
        self.first as usize
    }

    /// True only if every key is a small int or an exact string.
    #[inline(always)]
    pub(super) fn has_only_plain_keys(&self) -> bool {
        !self.plan.keeps_hashes
    }

    /// With the gaps.
    #[inline(always)]
    pub(super) fn entries(&self) -> &[Entry] {
        // SAFETY: so many are initialized.
        unsafe { slice::from_raw_parts(self.block.entries(), self.end as usize) }
    }

    /// `None` unless a live entry is there.
    #[inline(always)]
    pub(super) fn hash_at(&self, position: usize) -> Option<i64> {
        let entry = self.entries().get(position).filter(|entry| !entry.key.is_empty())?;
        if self.plan.keeps_hashes {
            // SAFETY: the entry exists, so its hash is initialized.
            return Some(unsafe { self.block.hashes(self.plan).add(position).read() });
        }
        // SAFETY: the entry is live, and nothing changes it meanwhile.
        let key = unsafe { entry.key.peek() };
        match key.as_small_int() {
            Some(small) => Some(int_hash(Int::Small(small))),
            None => key.as_str().map(Str::hash),
        }
    }

    /// There must be an index.
    #[inline(always)]
    fn slot(&self, probe: &Probe) -> *mut u32 {
        self.block.slots(self.plan).wrapping_add(probe.at)
    }

    /// The first that `matches` of the live entries that may have this hash, with its position.
    #[inline(always)]
    pub(super) fn find(
        &self,
        hash: i64,
        mut matches: impl FnMut(usize, &Entry) -> bool,
    ) -> Option<(usize, &Entry)> {
        if self.plan.index_bits == 0 {
            let mut candidates = scan::Block::new(self.tags).is(small_tag(hash)).bits();
            while candidates != 0 {
                let position = candidates.trailing_zeros() as usize;
                // SAFETY: only live entries have tags that are not zero.
                let entry = unsafe { self.entries().get_unchecked(position) };
                if matches(position, entry) {
                    return Some((position, entry));
                }
                candidates &= candidates - 1;
            }
            return None;
        }
        let mut probe = Probe::new(hash, self.plan.index_bits);
        loop {
            // SAFETY: a probe stays within the index.
            let slot = unsafe { self.slot(&probe).read() };
            // Another tag, or a slot that lists nothing, gives a position past the end.
            let position = (slot ^ probe.tag).wrapping_sub(1) as usize;
            match self.entries().get(position) {
                Some(entry) if matches(position, entry) => return Some((position, entry)),
                None if slot == NEVER_USED => return None,
                _ => probe.advance(),
            }
        }
    }

    #[inline(always)]
    fn list(&mut self, hash: i64, position: usize) {
        if self.plan.index_bits == 0 {
            self.tags[position % MOST_UNINDEXED] = small_tag(hash);
            return;
        }
        // SAFETY: there is an index, and the invariant leaves it a slot.
        unsafe {
            Probe::new(hash, self.plan.index_bits).list(self.block.slots(self.plan), position)
        }
    }

    /// The slot of the index that lists a live entry.
    #[inline(always)]
    fn slot_listing(&self, hash: i64, position: usize) -> Probe {
        let mut probe = Probe::new(hash, self.plan.index_bits);
        // SAFETY: a probe stays within the index.
        while unsafe { self.slot(&probe).read() } != probe.listing(position) {
            probe.advance();
        }
        probe
    }

    #[inline(always)]
    fn unlist(&mut self, position: usize) -> Option<()> {
        if self.plan.index_bits == 0 {
            return self.tags.get_mut(position).map(|tag| *tag = 0);
        }
        let probe = self.slot_listing(self.hash_at(position)?, position);
        // SAFETY: a probe stays within the index.
        unsafe { self.slot(&probe).write(probe.mask) };
        Some(())
    }

    /// Whether the key can be pushed as the table is.
    #[inline(always)]
    pub(super) fn admits(&self, key: &Value) -> bool {
        self.room > 0 && (self.plan.keeps_hashes || tells_its_hash(key))
    }

    /// Fewer gaps than this are kept as the table grows, so that iterators keep their places.
    #[inline]
    fn is_sparse(&self) -> bool {
        self.len() < self.entries().len() * 2 / 3
    }

    /// For a table that does not admit the key.
    #[inline]
    pub(super) fn plan_to_admit(&self, key: &Value) -> Plan {
        let kept = if self.is_sparse() { self.len() } else { self.entries().len() };
        let capacity = match self.room {
            // As many as an index of some size can list: 5, 10, 21, 42 and so on.
            0 => (kept * 12 / 5).max(8).next_power_of_two() * 2 / 3,
            _ => self.plan.capacity(),
        };
        Plan::new(capacity, self.plan.keeps_hashes || !tells_its_hash(key))
    }

    /// `None` if the table has room for so many entries in all.
    pub(super) fn plan_to_hold(&self, len: usize) -> Option<Plan> {
        (len > self.len() + self.room as usize)
            .then(|| Plan::new(len.max(2 * self.len()), self.plan.keeps_hashes))
    }

    /// # Safety
    /// There is room, and the position is that of a gap or the end. Hashes are kept, or the key tells
    /// its own. The caller sees to `end` and `first`.
    #[inline(always)]
    unsafe fn place(&mut self, position: usize, hash: i64, entry: Entry) {
        // SAFETY: by the contract, the position is within the capacity.
        unsafe {
            self.block.entries().add(position).write(entry);
            if self.plan.keeps_hashes {
                self.block.hashes(self.plan).add(position).write(hash);
            }
        }
        self.list(hash, position);
        (self.len, self.room) = (self.len + 1, self.room - 1);
    }

    /// The key must be absent, and admitted.
    #[inline(always)]
    pub(super) fn push(&mut self, hash: i64, key: Value, value: Value) {
        assert!(self.admits(&key));
        let entry = Entry { key: Field::new(key), value: Field::new(value) };
        // SAFETY: that was just checked.
        unsafe { self.place(self.end as usize, hash, entry) };
        self.end += 1;
    }

    fn push_gap(&mut self) {
        self.room = self.room.checked_sub(1).expect("the plan has room for the gaps");
        let gap = Entry { key: Field::empty(), value: Field::empty() };
        // SAFETY: there was room. The hash of a gap is never read.
        unsafe { self.block.entries().add(self.end as usize).write(gap) };
        self.end += 1;
    }

    /// Lists the live entries of `source` after so many gaps, without references of its own. This table
    /// is new.
    #[inline(always)]
    fn adopt(&mut self, source: &Table, gaps: usize) {
        let (plan, count) = (self.plan, source.entries().len());
        assert!(
            gaps + source.len() <= plan.capacity() && plan.keeps_hashes >= source.plan.keeps_hashes
        );
        if gaps == 0 && count == source.len() {
            return self.adopt_all(source);
        }
        let keeps_gaps = gaps == 0 && !source.is_sparse() && count < plan.capacity();
        (0..gaps).for_each(|_| self.push_gap());
        self.first = if keeps_gaps { source.first } else { gaps as u32 };
        for (position, entry) in source.entries().iter().enumerate() {
            if let Some(hash) = source.hash_at(position) {
                // SAFETY: the plan was checked, and the caller sees to the references.
                unsafe { self.place(self.end as usize, hash, std::ptr::read(entry)) };
                self.end += 1;
            } else if keeps_gaps {
                self.push_gap();
            }
        }
    }

    /// The part of [`Table::adopt`] for a source without gaps, whose entries keep their positions.
    #[inline(always)]
    fn adopt_all(&mut self, source: &Table) {
        let (plan, block, len) = (self.plan, self.block, source.len());
        // SAFETY: the plan was checked, and the caller sees to the references.
        unsafe { block.entries().copy_from_nonoverlapping(source.block.entries(), len) };
        (self.len, self.end, self.room) = (source.len, source.len, self.room - source.len);
        if plan.index_bits == 0 && source.plan.index_bits == 0 && !plan.keeps_hashes {
            self.tags = source.tags;
            return;
        }
        for position in 0..len {
            let hash = source.hash_at(position).unwrap_or_default();
            if plan.keeps_hashes {
                // SAFETY: the position is within the capacity.
                unsafe { block.hashes(plan).add(position).write(hash) };
            }
            match plan.index_bits {
                0 => self.tags[position % MOST_UNINDEXED] = small_tag(hash),
                // SAFETY: the block has an index, with room for all of the entries.
                bits => unsafe { Probe::new(hash, bits).list(block.slots(plan), position) },
            }
        }
    }

    /// Moves the entries to a new block, after so many gaps.
    #[inline(always)]
    pub(super) fn rebuild(&mut self, plan: Plan, gaps: usize) {
        if self.plan.capacity() > 0 || gaps > 0 {
            return self.move_entries(plan, gaps);
        }
        (self.block, self.room, self.plan) = (Block::allocate(plan), plan.capacity() as u32, plan);
    }

    #[inline(never)]
    fn move_entries(&mut self, plan: Plan, gaps: usize) {
        let old = ManuallyDrop::new(mem::replace(self, Table::new(plan)));
        self.adopt(&old, gaps);
        // SAFETY: its entries have moved.
        unsafe { old.block.free(old.plan) };
    }

    /// A table of the same entries.
    #[inline(always)]
    pub(super) fn duplicate(&self) -> Table {
        let (plan, len) = (self.plan, self.len());
        let copy = if len < self.entries().len() || len < plan.capacity() / 2 {
            let mut copy = ManuallyDrop::new(Table::new(Plan::new(len, plan.keeps_hashes)));
            copy.adopt(self, 0);
            copy
        } else {
            let block = Block::allocate(plan);
            // SAFETY: the two blocks have the same layout.
            unsafe {
                block
                    .entries()
                    .cast::<u8>()
                    .copy_from_nonoverlapping(self.block.entries().cast(), plan.size())
            };
            ManuallyDrop::new(Table { block, ..*self })
        };
        for entry in copy.entries() {
            mem::forget((entry.key.clone(), entry.value.clone()));
        }
        ManuallyDrop::into_inner(copy)
    }

    /// Unless it `trims`, a key that is added next still comes later, so that an iterator notices.
    #[inline]
    pub(super) fn remove(&mut self, position: usize, trims: bool) -> Option<(Value, Value)> {
        self.unlist(position)?;
        let entry = self.entries().get(position)?;
        let removed = (entry.key.take()?, entry.value.take()?);
        self.len -= 1;
        if trims || self.len == 0 && self.plan.index_bits > 0 {
            self.trim_end();
        }
        self.note_gap(position);
        Some(removed)
    }

    #[inline(always)]
    fn note_gap(&mut self, position: usize) {
        if position == self.first() {
            let rest = self.entries().get(position..).unwrap_or_default();
            let gaps = rest.iter().position(|it| !it.key.is_empty());
            self.first = gaps.map_or(self.end, |gaps| (position + gaps) as u32);
        }
    }

    /// Whether one more entry fits, of a key like those that are here.
    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.room > 0
    }

    /// Makes a live entry with this hash the last. It keeps its slot of the index.
    #[inline(always)]
    pub(super) fn move_to_back(&mut self, position: usize, hash: i64) {
        let (entry, end) = (&self.entries()[position], self.end as usize);
        assert!(self.has_room() && !entry.key.is_empty());
        let moved = Entry { key: entry.key.take().into(), value: entry.value.take().into() };
        // SAFETY: there is room, and a probe stays within the index.
        unsafe {
            self.block.entries().add(end).write(moved);
            if self.plan.keeps_hashes {
                self.block.hashes(self.plan).add(end).write(hash);
            }
            if self.plan.index_bits == 0 {
                self.tags[end % MOST_UNINDEXED] = mem::take(&mut self.tags[position]);
            } else {
                let probe = self.slot_listing(hash, position);
                self.slot(&probe).write(probe.listing(end));
            }
        }
        (self.end, self.room) = (self.end + 1, self.room - 1);
        self.note_gap(position);
    }

    #[inline]
    pub(super) fn trim_end(&mut self) {
        while self.entries().last().is_some_and(|last| last.key.is_empty()) {
            self.end -= 1;
            // A slot of an index is not given back.
            self.room += u32::from(self.plan.index_bits == 0);
        }
        self.first = self.first.min(self.end);
    }

    /// The key must be absent. Amortized constant time, since room is made for many at once.
    pub(super) fn push_front(&mut self, hash: i64, key: Value, value: Value) {
        if self.first == 0 || !self.admits(&key) {
            let (gaps, keeps_hashes) = (self.len() / 4 + 1, self.plan.keeps_hashes);
            let capacity = self.len() + 3 * gaps;
            self.rebuild(Plan::new(capacity, keeps_hashes || !tells_its_hash(&key)), gaps);
        }
        self.first -= 1;
        let entry = Entry { key: Field::new(key), value: Field::new(value) };
        // SAFETY: the key is admitted, and only gaps came before `first`.
        unsafe { self.place(self.first(), hash, entry) };
    }
}

impl Drop for Table {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: so many entries are initialized, and the block has this plan.
        unsafe {
            std::ptr::slice_from_raw_parts_mut(self.block.entries(), self.end as usize)
                .drop_in_place();
            self.block.free(self.plan);
        }
    }
}
