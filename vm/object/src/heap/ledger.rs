//! The record of live objects that `tracemalloc` reads.
//!
//! While there is a ledger, the free lists are kept in it and no page names one. Every allocation
//! and every death then takes its slow path, so the fast paths have no check for a ledger.
//!
//! Invariant: each key of `blocks` is the address of a live object.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use hashbrown::{HashMap, HashSet};

use super::allocate::{FreeLists, SizeClass};
use super::{Header, Heap, Kind, Page};
use crate::{Value, Vm, Word};

/// Stands for the place where an object was made. The interpreter gives it its meaning.
pub type Origin = Option<u32>;

struct Block {
    /// Zero for an object that is older than the ledger.
    cell: usize,
    /// The size of its buffer when that was last measured.
    buffer: usize,
    /// An older object counts once its buffer has changed.
    is_counted: bool,
    origin: Origin,
    thread: u64,
}

impl Block {
    fn size(&self) -> usize {
        if self.is_counted { self.cell + self.buffer } else { 0 }
    }

    /// # Safety
    /// The block's object is at this address.
    unsafe fn measure(&mut self, address: u64, total: &mut usize) {
        // SAFETY: the object is alive, and the layout is its own.
        let buffer = unsafe { buffer_size(Word(address).object()) };
        *total -= self.size();
        self.is_counted |= buffer != self.buffer;
        self.buffer = buffer;
        *total += self.size();
    }
}

fn buffer_size(header: &Header) -> usize {
    // SAFETY: the layout is the object's own.
    unsafe { (header.layout().outside_size)(header.word()) }
}

pub struct Ledger {
    free_lists: FreeLists,
    blocks: HashMap<u64, Block>,
    /// The newest objects, which have no origin yet.
    unplaced: HashSet<u64>,
    total: usize,
    peak: usize,
    /// The VM's estimate of its memory when every buffer was last measured.
    estimate: usize,
    /// How much of the ledger's own size the memory limit has been told of.
    charged: usize,
}

impl Ledger {
    /// The bytes that are in use, and the most that ever were.
    pub fn totals(&self) -> (usize, usize) {
        (self.total, self.peak)
    }

    pub fn reset_peak(&mut self) {
        self.peak = self.total;
    }

    /// The size and the origin of each object.
    pub fn blocks(&self) -> impl Iterator<Item = (usize, Origin)> {
        self.blocks.values().filter(|it| it.is_counted).map(|block| (block.size(), block.origin))
    }

    /// `None` if the object is not on record.
    pub fn origin_of(&self, object: &Value) -> Option<Origin> {
        let block = self.blocks.get(&object.header()?.word().0)?;
        block.is_counted.then_some(block.origin)
    }

    pub fn own_size(&self) -> usize {
        self.blocks.allocation_size() + self.unplaced.allocation_size()
    }

    /// Brings the size of every buffer up to date.
    pub fn measure(&mut self, vm: &Vm) {
        for (address, block) in &mut self.blocks {
            // SAFETY: by the invariant.
            unsafe { block.measure(*address, &mut self.total) };
        }
        (self.peak, self.estimate) = (self.peak.max(self.total), vm.memory_estimate());
    }

    /// Gives an origin to what the running thread has made since the last call. `find_origin` must
    /// make and free no object.
    pub fn place(&mut self, vm: &Vm, find_origin: impl FnOnce() -> Origin) {
        let (thread, blocks) = (vm.thread_id(), &mut self.blocks);
        let (own, others) = std::mem::take(&mut self.unplaced)
            .into_iter()
            .partition::<HashSet<u64>, _>(|address| blocks[address].thread == thread);
        self.unplaced = others;
        let origin = if own.is_empty() { None } else { find_origin() };
        for address in own {
            let block = blocks.get_mut(&address).expect("an unplaced object has a block");
            block.origin = origin;
            // SAFETY: by the invariant.
            unsafe { block.measure(address, &mut self.total) };
        }
        self.peak = self.peak.max(self.total);
        // Buffers grow with no word of whose they are, so all are measured: but only if that could
        // raise the peak, and after a byte of growth for each, which bounds the cost and the error.
        self.estimate = self.estimate.min(vm.memory_estimate());
        let growth = vm.memory_estimate() - self.estimate;
        if growth >= self.blocks.len() && self.total + growth > self.peak {
            self.measure(vm);
        }
    }

    fn swap_free_list(&self, heap: &Heap, class: SizeClass) {
        self.free_lists[class.index()].swap(&heap.free_lists[class.index()]);
    }

    pub(super) fn forget_free_cells(&self) {
        self.free_lists.iter().for_each(|list| list.set(ptr::null_mut()));
    }
}

impl Heap {
    pub(super) fn has_ledger(&self) -> bool {
        self.ledger.borrow().is_some()
    }

    /// As [`Heap::recycle`], for a page that names no free list.
    ///
    /// # Safety
    /// As there.
    #[cold]
    #[inline(never)]
    pub(super) unsafe extern "C" fn recycle_slowly(&self, object: Word) {
        // SAFETY: the cell is still in its page.
        let page = unsafe { Page::containing(object) };
        if let Some(ledger) = self.ledger.borrow_mut().as_mut() {
            ledger.total -= ledger.blocks.remove(&object.0).map_or(0, |block| block.size());
            ledger.unplaced.remove(&object.0);
            if let Some(class) = page.size_class {
                ledger.swap_free_list(self, class);
                // SAFETY: the page is of that class.
                unsafe { self.push_cell(class, object) };
                return ledger.swap_free_list(self, class);
            }
        }
        // SAFETY: with no ledger only a large object's page names no list, and it holds no other.
        unsafe { self.remove_page(page.position.get()) }
    }

    fn replace_ledger(&self, new: Option<Box<Ledger>>) -> Option<Box<Ledger>> {
        let old = self.ledger.replace(new);
        let new = self.ledger.borrow();
        for ledger in old.iter().chain(&*new) {
            ledger.free_lists.iter().zip(&self.free_lists).for_each(|(a, b)| a.swap(b));
        }
        for page in self.pages.borrow().iter() {
            // SAFETY: listed pages are alive.
            let page = unsafe { page.as_ref() };
            page.free_list.set(page.size_class.filter(|_| new.is_none()));
        }
        old
    }
}

impl Vm {
    /// Starts an empty record, in place of any other.
    pub fn open_ledger(&self) {
        let pages = self.heap.pages.borrow().clone();
        // SAFETY: listed pages are alive.
        let objects = pages.iter().flat_map(|page| unsafe { page.as_ref() }.objects());
        let can_grow =
            |it: &&Header| matches!(it.kind(), Kind::List | Kind::Dict | Kind::Set | Kind::Native);
        let blocks = objects.filter(can_grow).map(|header| {
            let buffer = buffer_size(header);
            (header.word().0, Block { cell: 0, buffer, is_counted: false, origin: None, thread: 0 })
        });
        self.set_ledger(Some(Box::new(Ledger {
            free_lists: [const { Cell::new(ptr::null_mut()) }; _],
            blocks: blocks.collect(),
            unplaced: HashSet::new(),
            total: 0,
            peak: 0,
            estimate: self.memory_estimate(),
            charged: 0,
        })));
    }

    pub fn close_ledger(&self) {
        self.set_ledger(None);
    }

    fn set_ledger(&self, ledger: Option<Box<Ledger>>) {
        let old = self.heap.replace_ledger(ledger);
        self.note_reserved(old.map_or(0, |ledger| -(ledger.charged as isize)));
    }

    /// `None` if there is no ledger. `work` must make and free no object.
    pub fn with_ledger<T>(&self, work: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
        self.heap.ledger.borrow_mut().as_deref_mut().map(work)
    }

    #[cold]
    pub(super) fn find_room_on_record(
        &self,
        bytes: usize,
        cyclic: bool,
    ) -> Option<NonNull<Header>> {
        let class = SizeClass::new(bytes, cyclic);
        let swap =
            || self.with_ledger(|it| class.map(|class| it.swap_free_list(&self.heap, class)));
        swap();
        let reused = class.and_then(|class| self.heap.pop_cell(class));
        let cell = reused.or_else(|| self.find_fresh_room(bytes, cyclic));
        swap();
        let address = cell?.as_ptr().expose_provenance() as u64;
        self.with_ledger(|ledger| {
            let (origin, thread) = (None, self.thread_id());
            ledger.blocks.insert(
                address,
                Block { cell: bytes, buffer: 0, is_counted: true, origin, thread },
            );
            ledger.unplaced.insert(address);
            ledger.total += bytes;
            ledger.peak = ledger.peak.max(ledger.total);
            let growth = ledger.own_size().saturating_sub(ledger.charged);
            ledger.charged += growth;
            self.note_reserved(growth as isize);
        });
        cell
    }
}
