//! An aligned block of equal cells, or of one large object.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::{self, NonNull};

use super::allocate::SizeClass;
use super::{Header, Kind};
use crate::{Vm, Word};

pub(super) const PAGE_SIZE: usize = 64 << 10;
/// A little short, so that an allocator's header fits between two neighbours.
pub(super) const PAGE_ROOM: usize = PAGE_SIZE - 64;
const CACHE_LINE: usize = 64;
/// Headers at one offset in every page would all compete for one set of each cache. So a page has
/// its header in one of this many lines, which its address picks.
const COLOURS: usize = 16;
pub(super) const FIRST_CELL: usize =
    size_of::<Page>().next_multiple_of(CACHE_LINE) + (COLOURS - 1) * CACHE_LINE;
pub(super) const CELL_ALIGNMENT: usize = 16;

/// Facts about an object that are too rare to deserve room in its header.
#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// The collector has not yet proved it reachable.
    Suspect,
    /// A table of the VM points to it: the weak references, or for a `str` the interned names.
    Registered,
    /// Its `__del__` has run or is queued.
    Finalized,
}

type Bitmap = [Cell<u64>; PAGE_SIZE / CELL_ALIGNMENT / 64];

/// Invariant: the first `carved` cells each start with a valid header, of [`Kind::Free`] if unused.
#[repr(C)]
pub(crate) struct Page {
    vm: *const Vm,
    /// `None` for a large object.
    pub(super) size_class: Option<SizeClass>,
    /// Where its cells go when they are freed: to the list of its class, unless there is a ledger.
    pub(super) free_list: Cell<Option<SizeClass>>,
    pub(super) may_hold_cycles: bool,
    /// False until one of its objects is registered or finalized, which in most pages none is.
    pub(super) has_lasting_flags: Cell<bool>,
    pub(crate) cell_size: usize,
    pub(super) carved: Cell<usize>,
    /// The first cell that has not been offered for reuse since the last full collection.
    pub(super) swept: Cell<usize>,
    /// `gc.freeze` has hidden it from the collector.
    pub(super) is_frozen: Cell<bool>,
    /// How many bytes of its block come before it.
    lead: u32,
    /// The position in the heap's list of pages.
    pub(super) position: Cell<usize>,
    flags: [Bitmap; 3],
}

/// Sizes between these two are rounded up, so that one object can take over the page of another.
const SMALLEST_REUSED: usize = PAGE_SIZE / 4;
const LARGEST_REUSED: usize = 1 << 20;

/// The last pages of large objects that were freed. An allocator gives such blocks back to the
/// system, and a string that grows a little at a time would fault in fresh memory at each step.
#[derive(Default)]
pub(super) struct Spare([Cell<Option<NonNull<Page>>>; 2]);

impl Spare {
    /// The start of a block.
    fn take(&self, size: usize) -> Option<NonNull<u8>> {
        // SAFETY: a spare page stays allocated, with its header, until it leaves its place here.
        let fits = |page: NonNull<Page>| unsafe { page.as_ref() }.size() == size;
        let page = self.0.iter().find(|place| place.get().is_some_and(fits))?.take()?;
        // SAFETY: the page is still allocated.
        Some(unsafe { Page::start_of_block(page) })
    }

    /// Keeps the page or frees it.
    ///
    /// # Safety
    /// Nothing else uses the page or its cells again.
    pub(super) unsafe fn keep(&self, page: NonNull<Page>) {
        // SAFETY: the caller has given up this page, and only this list has those that it replaces.
        unsafe {
            let Page { size_class, cell_size, .. } = page.as_ref();
            let is_kept =
                size_class.is_none() && (SMALLEST_REUSED..=LARGEST_REUSED).contains(cell_size);
            let freed = match is_kept {
                true => self.0[0].replace(Some(page)).and_then(|it| self.0[1].replace(Some(it))),
                false => Some(page),
            };
            freed.into_iter().for_each(|page| Page::deallocate(page));
        }
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        // SAFETY: only this list has the pages.
        self.0.iter().filter_map(Cell::take).for_each(|page| unsafe { Page::deallocate(page) });
    }
}

impl Page {
    /// The room that an object gets if it needs a page of its own.
    pub(super) fn large_cell_size(bytes: usize) -> usize {
        match bytes {
            SMALLEST_REUSED..=LARGEST_REUSED => {
                bytes.next_multiple_of(bytes.next_power_of_two() / 16)
            }
            _ => bytes,
        }
    }

    /// `None` if the system has no memory to give.
    pub(super) fn allocate(
        vm: &Vm,
        size_class: Option<SizeClass>,
        cell_size: usize,
        may_hold_cycles: bool,
    ) -> Option<NonNull<Page>> {
        let layout = Page::block(size_class, cell_size)?;
        // SAFETY: the block is not empty, and has room for the page from its first aligned address.
        unsafe {
            let block =
                vm.heap.spare.take(layout.size()).or_else(|| NonNull::new(alloc::alloc(layout)))?;
            let start = block.addr().get();
            let lead = Page::header_address(start.next_multiple_of(PAGE_SIZE)) - start;
            let page = block.byte_add(lead).cast::<Page>();
            page.expose_provenance();
            page.write(Page {
                vm,
                size_class,
                free_list: Cell::new(size_class.filter(|_| !vm.heap.has_ledger())),
                may_hold_cycles,
                has_lasting_flags: Cell::new(false),
                cell_size,
                carved: Cell::new(0),
                swept: Cell::new(0),
                is_frozen: Cell::new(false),
                lead: lead as u32,
                position: Cell::new(0),
                flags: std::mem::zeroed(),
            });
            Some(page)
        }
    }

    /// # Safety
    /// Nothing uses the page or its cells again.
    pub(super) unsafe fn deallocate(page: NonNull<Page>) {
        // SAFETY: the page was allocated with this same layout.
        unsafe {
            let block = Page::block(page.as_ref().size_class, page.as_ref().cell_size);
            alloc::dealloc(Page::start_of_block(page).as_ptr(), block.unwrap_unchecked());
        }
    }

    /// # Safety
    /// The page is allocated.
    unsafe fn start_of_block(page: NonNull<Page>) -> NonNull<u8> {
        // SAFETY: `allocate` put the header that far into the block.
        unsafe { page.byte_sub(page.as_ref().lead as usize).cast() }
    }

    /// Where the page that an address lies in has its header.
    #[inline(always)]
    const fn header_address(address: usize) -> usize {
        (address & !(PAGE_SIZE - 1)) | (address / PAGE_SIZE % COLOURS * CACHE_LINE)
    }

    fn block(size_class: Option<SizeClass>, cell_size: usize) -> Option<Layout> {
        let size =
            if size_class.is_some() { PAGE_ROOM } else { cell_size.checked_add(FIRST_CELL)? };
        // glibc maps each huge aligned block afresh, but reuses plain ones. So those are aligned here.
        match cell_size > LARGEST_REUSED {
            true => Layout::from_size_align(size.checked_add(PAGE_SIZE)?, CELL_ALIGNMENT).ok(),
            false => Layout::from_size_align(size, PAGE_SIZE).ok(),
        }
    }

    pub(super) fn size(&self) -> usize {
        if self.size_class.is_some() { PAGE_ROOM } else { FIRST_CELL + self.cell_size }
    }

    /// # Safety
    /// `object` points to a cell.
    #[inline(always)]
    pub(super) unsafe fn containing<'a>(object: Word) -> &'a Page {
        // SAFETY: a page is aligned to its size, and every cell starts within that.
        unsafe { Word(Page::header_address(object.0 as usize) as u64).object() }
    }

    #[inline(always)]
    pub(super) fn vm(&self) -> &Vm {
        // SAFETY: the VM is pinned and outlives its pages.
        unsafe { &*self.vm }
    }

    pub(super) fn capacity(&self) -> usize {
        (self.size() - FIRST_CELL) / self.cell_size
    }

    pub(super) fn cell(&self, index: usize) -> Word {
        let start = ptr::from_ref(self).addr() & !(PAGE_SIZE - 1);
        Word((start + FIRST_CELL + index * self.cell_size) as u64)
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Header> {
        // SAFETY: by the invariant.
        let cells = (0..self.carved.get()).map(|index| unsafe { self.cell(index).object() });
        cells.filter(|cell: &&Header| cell.kind() != Kind::Free)
    }

    /// The next cell that is free or has never been used. The caller gives it a header.
    #[inline]
    pub(super) fn next_vacancy(&self, capacity: usize) -> Option<Word> {
        let mut rest = self.swept.get()..self.carved.get();
        // SAFETY: by the invariant.
        let hole =
            rest.find(|it| unsafe { self.cell(*it).object::<Header>() }.kind() == Kind::Free);
        let index = hole.unwrap_or(rest.end);
        self.swept.set(capacity.min(index + 1));
        self.carved.set(rest.end.max(self.swept.get()));
        (index < capacity).then(|| self.cell(index))
    }
}

impl Header {
    #[inline(always)]
    fn flag_bit(&self, flag: Flag) -> (&Cell<u64>, u64) {
        let granule = self.word().0 as usize % PAGE_SIZE / CELL_ALIGNMENT;
        (&self.page().flags[flag as usize][granule / 64], 1 << (granule % 64))
    }

    /// Whether it is sure to be neither weakly referred to nor finalized.
    #[inline(always)]
    pub fn has_no_flags(&self) -> bool {
        !self.page().has_lasting_flags.get()
    }

    #[inline(always)]
    pub(crate) fn has_flag(&self, flag: Flag) -> bool {
        (matches!(flag, Flag::Suspect) || self.page().has_lasting_flags.get()) && {
            let (bits, mask) = self.flag_bit(flag);
            bits.get() & mask != 0
        }
    }

    #[inline(always)]
    pub(crate) fn set_flag(&self, flag: Flag, on: bool) {
        let (bits, mask) = self.flag_bit(flag);
        if on && !matches!(flag, Flag::Suspect) {
            self.page().has_lasting_flags.set(true);
        }
        bits.set(if on { bits.get() | mask } else { bits.get() & !mask });
    }
}
