//! An allocator that hands out the small block which was freed last.
//!
//! That block is still in the processor's cache. mimalloc on its own works through a whole page
//! before it reuses any, and a program that makes and drops one list at a time misses on each.
//!
//! Large blocks go to the system's allocator, which joins free neighbours. mimalloc keeps the memory
//! of each size apart, which added half to the peak of a large import.
//!
//! Both keep what is freed for reuse. Once most of what was in use has been freed, they are told to
//! give it back to the system.
//!
//! Invariant: a bin lists blocks that the inner allocator made with the bin's layout, and that
//! nobody else uses. Each starts with the address of the next.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::reserve;

const GRAIN: usize = 16;
const BIN_COUNT: usize = 128;
/// About how much each bin may keep from other uses.
const BIN_BYTES: usize = 2048;

struct Bin {
    first: Cell<*mut u8>,
    room: Cell<usize>,
}

thread_local! {
    static BINS: [Bin; BIN_COUNT] =
        const { [const { Bin { first: Cell::new(ptr::null_mut()), room: Cell::new(0) } }; BIN_COUNT] };
}

/// Less than this is not worth giving back.
const LEAST_SURPLUS: isize = 16 << 20;
#[cfg(target_env = "gnu")]
const KEPT_BY_SYSTEM: usize = 4 << 20;

pub struct Recycling<A> {
    inner: A,
    /// Has `inner` give its free memory to the system.
    purge: fn(),
    /// The bytes that the two allocators have given out, and the most since the last purge. Threads
    /// may lose one another's updates, which costs less than a locked instruction for each.
    in_use: AtomicIsize,
    peak: AtomicIsize,
}

impl<A> Recycling<A> {
    pub const fn new(inner: A, purge: fn()) -> Recycling<A> {
        Recycling { inner, purge, in_use: AtomicIsize::new(0), peak: AtomicIsize::new(0) }
    }

    /// Asks one of the two allocators for `growth` more bytes.
    #[inline]
    fn obtain(&self, growth: usize, mut allocate: impl FnMut() -> *mut u8) -> *mut u8 {
        let mut block = allocate();
        if block.is_null() {
            block = obtain_from_reserve(growth, &mut allocate);
        }
        if !block.is_null() {
            self.in_use.store(self.in_use.load(Relaxed) + growth as isize, Relaxed);
        }
        block
    }

    #[inline]
    fn note_freed(&self, bytes: usize) {
        let before = self.in_use.load(Relaxed);
        let (in_use, peak) = (before - bytes as isize, self.peak.load(Relaxed).max(before));
        self.in_use.store(in_use, Relaxed);
        self.peak.store(peak, Relaxed);
        if peak - in_use > LEAST_SURPLUS.max(peak / 3) {
            self.give_back();
        }
    }

    #[cold]
    fn give_back(&self) {
        self.peak.store(self.in_use.load(Relaxed), Relaxed);
        (self.purge)();
        // SAFETY: it takes no pointer, and only releases free memory.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::malloc_trim(0)
        };
        reserve::refill();
    }

    /// Lets the calling thread keep blocks. It never gives them back, so it should be the main one.
    pub fn start(&self) {
        let room = |index| (BIN_BYTES / bin_layout(index).size()).max(3);
        BINS.with(|bins| (0..BIN_COUNT).for_each(|index| bins[index].room.set(room(index))));
        // glibc keeps twice the largest block that it has unmapped. Setting that by name would stop it
        // from adapting. With less, a loop that makes and drops a few long lists faults them in each time.
        #[cfg(target_env = "gnu")]
        drop(std::hint::black_box(Vec::<u8>::with_capacity(KEPT_BY_SYSTEM / 2)));
    }
}

/// Whoever asks for a large block can report a failure, and the reserve would not cover it.
#[cold]
fn obtain_from_reserve(size: usize, allocate: &mut dyn FnMut() -> *mut u8) -> *mut u8 {
    while size < reserve::PIECE / 2 && reserve::draw() {
        taipan_meter::note_shortage();
        let block = allocate();
        if !block.is_null() {
            return block;
        }
    }
    ptr::null_mut()
}

#[inline(always)]
fn bin_of(layout: Layout) -> Option<usize> {
    Some(layout.size().wrapping_sub(1) / GRAIN)
        .filter(|it| *it < BIN_COUNT && layout.align() <= GRAIN)
}

#[inline(always)]
fn bin_layout(index: usize) -> Layout {
    // SAFETY: the size is small and the alignment a power of two.
    unsafe { Layout::from_size_align_unchecked((index + 1) * GRAIN, GRAIN) }
}

/// The slow paths, kept out of the code of every allocation.
impl<A: GlobalAlloc> Recycling<A> {
    #[inline(never)]
    fn alloc_small(&self, index: usize) -> *mut u8 {
        // SAFETY: a bin's layout is not empty.
        self.obtain(bin_layout(index).size(), || unsafe { self.inner.alloc(bin_layout(index)) })
    }

    #[inline(never)]
    fn alloc_large(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc::alloc`, the only caller, is given no empty layout.
        self.obtain(layout.size(), || unsafe { System.alloc(layout) })
    }

    /// # Safety
    /// The inner allocator made the block for this bin, and nothing uses it again.
    #[inline(never)]
    unsafe fn dealloc_small(&self, block: *mut u8, index: usize) {
        // SAFETY: such a block has the bin's layout.
        unsafe { self.inner.dealloc(block, bin_layout(index)) };
        self.note_freed(bin_layout(index).size());
    }

    /// # Safety
    /// The system made the block with this layout, and nothing uses it again.
    #[inline(never)]
    unsafe fn dealloc_large(&self, block: *mut u8, layout: Layout) {
        // SAFETY: that is what `System::dealloc` asks for.
        unsafe { System.dealloc(block, layout) };
        if layout.size() < LEAST_SURPLUS as usize {
            return self.note_freed(layout.size());
        }
        // The system has given so large a block back by itself, or soon reuses it.
        for count in [&self.in_use, &self.peak] {
            count.store(count.load(Relaxed) - layout.size() as isize, Relaxed);
        }
    }
}

// SAFETY: by the invariant. A block always goes back with the layout that it was made with.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Recycling<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(index) = bin_of(layout) else { return self.alloc_large(layout) };
        BINS.with(|bins| {
            let (bin, block) = (&bins[index], bins[index].first.get());
            if block.is_null() {
                return self.alloc_small(index);
            }
            // SAFETY: by the invariant.
            bin.first.set(unsafe { block.cast::<*mut u8>().read() });
            bin.room.update(|room| room + 1);
            block
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(index) = bin_of(layout) else {
            // SAFETY: the system made the blocks that fit no bin.
            return unsafe { self.dealloc_large(block, layout) };
        };
        BINS.with(|bins| {
            let bin = &bins[index];
            let Some(room) = bin.room.get().checked_sub(1) else {
                // SAFETY: the inner allocator made the block, with this layout.
                return unsafe { self.dealloc_small(block, index) };
            };
            // SAFETY: the block is the bin's now, and has room for an address.
            unsafe { block.cast::<*mut u8>().write(bin.first.replace(block)) };
            bin.room.set(room);
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match bin_of(layout) {
            // SAFETY: a bin's layout is not empty.
            Some(index) => self.obtain(bin_layout(index).size(), || unsafe {
                self.inner.alloc_zeroed(bin_layout(index))
            }),
            // SAFETY: the caller's layout is not empty.
            None => self.obtain(layout.size(), || unsafe { System.alloc_zeroed(layout) }),
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the size. Each block has its bin's whole size.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            match (bin_of(layout), bin_of(wanted)) {
                (None, None) => {
                    let growth = size.saturating_sub(layout.size());
                    let moved = self.obtain(growth, || System.realloc(block, layout, size));
                    self.note_freed(layout.size().saturating_sub(size));
                    return moved;
                }
                (old, new) if old == new => return block,
                _ => {}
            }
            let moved = self.alloc(wanted);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_block_comes_back_and_contents_survive_resizing() {
        let (allocator, layout) =
            (Recycling::new(System, || ()), |size| Layout::from_size_align(size, 8).unwrap());
        allocator.start();
        // SAFETY: each block is used within its size, and freed once.
        unsafe {
            let first = allocator.alloc(layout(24));
            allocator.dealloc(first, layout(24));
            let (mut block, mut size) = (allocator.alloc(layout(30)), 30);
            assert_eq!(block, first);
            block.write_bytes(7, 8);
            for next in [32, 100, 5000, 9000, 8] {
                (block, size) = (allocator.realloc(block, layout(size), next), next);
                assert_eq!(block.cast::<[u8; 8]>().read(), [7; 8]);
            }
            allocator.dealloc(block, layout(size));
        }
    }
}
