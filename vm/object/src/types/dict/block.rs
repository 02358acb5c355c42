//! The one allocation of a dict: its entries, then perhaps their hashes, then perhaps an index.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use crate::Field;

/// Both fields are empty once the entry is deleted.
#[repr(C)]
pub(super) struct Entry {
    pub(super) key: Field,
    pub(super) value: Field,
}

/// Up to so many entries need no index.
pub(super) const MOST_UNINDEXED: usize = 16;
/// Positions must fit in the slots of an index.
const MOST_ENTRIES: usize = 1 << 31;

/// What a block has room for.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(super) struct Plan {
    capacity: u32,
    /// The index has two to this power of slots. Zero if there is none.
    pub(super) index_bits: u8,
    pub(super) keeps_hashes: bool,
}

impl Plan {
    pub(super) const EMPTY: Plan = Plan { capacity: 0, index_bits: 0, keeps_hashes: false };

    #[inline(always)]
    pub(super) fn new(capacity: usize, keeps_hashes: bool) -> Plan {
        let index_bits = match capacity {
            ..=MOST_UNINDEXED => 0,
            // At most two thirds of the slots are ever used.
            _ if capacity <= MOST_ENTRIES => (capacity + capacity / 2).ilog2() as u8 + 1,
            _ => taipan_meter::refuse(),
        };
        Plan { capacity: capacity as u32, index_bits, keeps_hashes }
    }

    #[inline(always)]
    pub(super) const fn capacity(self) -> usize {
        self.capacity as usize
    }

    #[inline(always)]
    pub(super) fn slot_count(self) -> usize {
        1 << self.index_bits & !1
    }

    #[inline(always)]
    fn index_offset(self) -> usize {
        self.capacity() * (size_of::<Entry>() + size_of::<i64>() * usize::from(self.keeps_hashes))
    }

    /// In bytes.
    #[inline(always)]
    pub(super) fn size(self) -> usize {
        self.index_offset() + self.slot_count() * size_of::<u32>()
    }

    #[inline(always)]
    fn layout(self) -> Layout {
        // SAFETY: the capacity is at most `MOST_ENTRIES`, so the size is far from overflowing.
        unsafe { Layout::from_size_align_unchecked(self.size(), align_of::<Entry>()) }
    }
}

/// Memory that is laid out as a [`Plan`] says. It knows nothing of which entries are in use.
#[derive(Clone, Copy)]
pub(super) struct Block(NonNull<Entry>);

impl Block {
    pub(super) const EMPTY: Block = Block(NonNull::dangling());

    /// Only the index is initialized, with zeros.
    #[inline(always)]
    pub(super) fn allocate(plan: Plan) -> Block {
        if plan.capacity() == 0 {
            return Block::EMPTY;
        }
        // SAFETY: the size is not zero, and covers the index.
        unsafe {
            let start = NonNull::new(alloc::alloc(plan.layout()).cast());
            let block = Block(start.unwrap_or_else(|| alloc::handle_alloc_error(plan.layout())));
            if plan.index_bits > 0 {
                block.slots(plan).write_bytes(0, plan.slot_count());
            }
            block
        }
    }

    /// # Safety
    /// The block was allocated with this plan, and is not used again.
    #[inline(always)]
    pub(super) unsafe fn free(self, plan: Plan) {
        if plan.capacity() > 0 {
            // SAFETY: by the contract.
            unsafe { alloc::dealloc(self.entries().cast(), plan.layout()) };
        }
    }

    #[inline(always)]
    pub(super) fn entries(self) -> *mut Entry {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub(super) fn hashes(self, plan: Plan) -> *mut i64 {
        self.entries().wrapping_add(plan.capacity()).cast()
    }

    #[inline(always)]
    pub(super) fn slots(self, plan: Plan) -> *mut u32 {
        self.entries().wrapping_byte_add(plan.index_offset()).cast()
    }
}
