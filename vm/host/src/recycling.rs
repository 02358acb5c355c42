//! An allocator that hands out the small block which was freed last.
//!
//! That block is still in the processor's cache. mimalloc on its own works through a whole page
//! before it reuses any, and a program that makes and drops one list at a time misses on each.
//!
//! Large blocks go to the system's allocator, which joins free neighbours. mimalloc keeps the memory
//! of each size apart, which added half to the peak of a large import.
//!
//! Invariant: a bin lists blocks that the inner allocator made with the bin's layout, and that
//! nobody else uses. Each starts with the address of the next.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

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

pub struct Recycling<A>(pub A);

impl<A> Recycling<A> {
    /// Lets the calling thread keep blocks. It never gives them back, so it should be the main one.
    pub fn start(&self) {
        let room = |index| (BIN_BYTES / bin_layout(index).size()).max(3);
        BINS.with(|bins| (0..BIN_COUNT).for_each(|index| bins[index].room.set(room(index))));
    }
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

// SAFETY: by the invariant. A block always goes back with the layout that it was made with.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Recycling<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's layout is not empty.
        let Some(index) = bin_of(layout) else { return unsafe { System.alloc(layout) } };
        BINS.with(|bins| {
            let (bin, block) = (&bins[index], bins[index].first.get());
            if block.is_null() {
                // SAFETY: a bin's layout is not empty.
                return unsafe { self.0.alloc(bin_layout(index)) };
            }
            // SAFETY: by the invariant.
            bin.first.set(unsafe { block.cast::<*mut u8>().read() });
            bin.room.update(|room| room + 1);
            block
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the system made the blocks that fit no bin.
        let Some(index) = bin_of(layout) else { return unsafe { System.dealloc(block, layout) } };
        BINS.with(|bins| {
            let bin = &bins[index];
            let Some(room) = bin.room.get().checked_sub(1) else {
                // SAFETY: the inner allocator made the block, with this layout.
                return unsafe { self.0.dealloc(block, bin_layout(index)) };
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
            Some(index) => unsafe { self.0.alloc_zeroed(bin_layout(index)) },
            // SAFETY: the caller's layout is not empty.
            None => unsafe { System.alloc_zeroed(layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the size. Each block has its bin's whole size.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            match (bin_of(layout), bin_of(wanted)) {
                (None, None) => return System.realloc(block, layout, size),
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
            (Recycling(System), |size| Layout::from_size_align(size, 8).unwrap());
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
