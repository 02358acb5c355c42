//! Stretches of memory, with every access checked against their bounds.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::ffi::CStr;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::slice;

use taipan_builtins::buffer::{Buffer, View, WritableBuffer};
use taipan_host::NativeCode;
use taipan_object::prelude::*;

/// Room for any scalar, aligned for any.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Scratch(pub [u8; 32]);

impl Scratch {
    #[inline]
    pub fn of(bytes: &[u8]) -> Scratch {
        let mut scratch = Scratch::default();
        scratch.0[..bytes.len()].copy_from_slice(bytes);
        scratch
    }

    #[inline]
    pub fn of_word(word: u64) -> Scratch {
        Scratch::of(&word.to_le_bytes())
    }

    #[inline]
    pub fn at<const N: usize>(&self, offset: usize) -> [u8; N] {
        *self.0[offset..].first_chunk().expect("a scalar fits")
    }

    #[inline]
    pub fn word(&self) -> u64 {
        u64::from_le_bytes(self.at(0))
    }
}

/// Invariant: `len` bytes at `start` can be read and written. They are `small`, or allocated with
/// `layout`, or the program's to answer for.
struct Block {
    start: *mut u8,
    len: usize,
    layout: Option<Layout>,
    small: Scratch,
}

impl Block {
    fn shared(start: *mut u8, len: usize, layout: Option<Layout>) -> Rc<RefCell<Block>> {
        Rc::new(RefCell::new(Block { start, len, layout, small: Scratch::default() }))
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: see the invariant.
        unsafe { slice::from_raw_parts(self.start, self.len) }
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: see the invariant.
        unsafe { slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc(self.start, layout) }
        }
    }
}

#[derive(Clone)]
enum Keeper {
    Block(Rc<RefCell<Block>>),
    Buffer(Rc<WritableBuffer>),
    Program,
}

/// Invariant: `len` bytes at `start` can be read and written, and lie in what `keeper` holds.
#[derive(Clone)]
pub struct Region {
    start: *mut u8,
    len: usize,
    keeper: Keeper,
}

impl Footprint for Region {
    fn footprint(&self) -> usize {
        let Keeper::Block(block) = &self.keeper else { return 0 };
        let allocated = block.try_borrow().ok().and_then(|it| it.layout).map_or(0, |it| it.size());
        (size_of::<Block>() + allocated) / Rc::strong_count(block)
    }
}

impl Region {
    /// Zeros, padded so that libffi may use whole registers' worth of them.
    pub fn new(vm: &Vm, len: usize, align: usize) -> PyResult<Region> {
        let block = if len <= size_of::<Scratch>() && align <= align_of::<Scratch>() {
            let block = Block::shared(ptr::null_mut(), len, None);
            // SAFETY: nothing else has the block yet, and it will not move.
            unsafe { (*block.as_ptr()).start = (&raw mut (*block.as_ptr()).small).cast() };
            block
        } else {
            let align = align.max(align_of::<Scratch>()).next_power_of_two();
            let layout = Layout::from_size_align(len.max(1), align);
            let layout = layout.map_err(|_| vm.memory_error())?.pad_to_align();
            vm.check_room_for_library(layout.size())?;
            // SAFETY: the size is not zero.
            let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
            Block::shared(start.ok_or_else(|| vm.memory_error())?.as_ptr(), len, Some(layout))
        };
        let start = block.borrow().start;
        Ok(Region { start, len, keeper: Keeper::Block(block) })
    }

    #[inline]
    pub fn at(vm: &Vm, _: NativeCode, address: usize, len: usize) -> PyResult<Region> {
        if address == 0 && len > 0 {
            return Err(vm.value_error("NULL pointer access"));
        }
        if isize::try_from(len).is_err() {
            return Err(vm.overflow_error("the size is larger than any object can be"));
        }
        Ok(Region {
            start: ptr::with_exposed_provenance_mut(address),
            len,
            keeper: Keeper::Program,
        })
    }

    /// The units of `width` bytes at an address, up to the first that is zero.
    pub fn of_string(vm: &Vm, grant: NativeCode, address: usize, width: usize) -> PyResult<Region> {
        let start = Region::at(vm, grant, address, width)?.start;
        // SAFETY: the program answers for there being a terminator.
        let len = unsafe {
            match width {
                1 => CStr::from_ptr(start.cast()).count_bytes(),
                _ => taipan_host::sys::wcslen(start.cast()) * width,
            }
        };
        Region::at(vm, grant, address, len)
    }

    /// Writes to it bypass the buffer's own check that nothing is reading it.
    pub fn of_buffer(vm: &Vm, _: NativeCode, buffer: WritableBuffer) -> PyResult<Region> {
        let (start, len) = (buffer.bytes_mut(vm)?.as_mut_ptr(), buffer.len());
        Ok(Region { start, len, keeper: Keeper::Buffer(Rc::new(buffer)) })
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn address(&self, _: NativeCode) -> usize {
        self.start.expose_provenance()
    }

    #[inline]
    fn locate(&self, vm: &Vm, offset: usize, len: usize) -> PyResult<*mut u8> {
        if offset > self.len || len > self.len - offset {
            return Err(vm.value_error("the item lies outside the memory of the ctypes object"));
        }
        Ok(self.start.wrapping_add(offset))
    }

    #[inline]
    fn locate_for_writing(&self, vm: &Vm, offset: usize, len: usize) -> PyResult<*mut u8> {
        if matches!(&self.keeper, Keeper::Block(block) if block.try_borrow_mut().is_err()) {
            let message = "the buffer cannot be changed while it is being read";
            return Err(vm.raise(Builtin::BufferError, message));
        }
        self.locate(vm, offset, len)
    }

    #[inline]
    pub fn part(&self, vm: &Vm, offset: usize, len: usize) -> PyResult<Region> {
        Ok(Region { start: self.locate(vm, offset, len)?, len, keeper: self.keeper.clone() })
    }

    #[inline]
    pub fn read(&self, vm: &Vm, offset: usize, len: usize) -> PyResult<Scratch> {
        let (mut scratch, source) = (Scratch::default(), self.locate(vm, offset, len)?);
        // SAFETY: the source lies in the region.
        unsafe { copy(source, scratch.0[..len].as_mut_ptr(), len) };
        Ok(scratch)
    }

    #[inline(always)]
    pub fn load<const N: usize>(&self, vm: &Vm, offset: usize) -> PyResult<[u8; N]> {
        // SAFETY: the source lies in the region.
        self.locate(vm, offset, N).map(|source| unsafe { source.cast::<[u8; N]>().read() })
    }

    #[inline(always)]
    pub fn write(&self, vm: &Vm, offset: usize, bytes: &[u8]) -> PyResult<()> {
        let target = self.locate_for_writing(vm, offset, bytes.len())?;
        // SAFETY: the target lies in the region.
        unsafe { copy(bytes.as_ptr(), target, bytes.len()) };
        Ok(())
    }

    /// Copies the first `len` bytes of `source`, which may overlap.
    pub fn copy_from(&self, vm: &Vm, offset: usize, source: &Region, len: usize) -> PyResult<()> {
        let target = self.locate_for_writing(vm, offset, len)?;
        // SAFETY: each lies in its region.
        unsafe { copy(source.locate(vm, 0, len)?, target, len) };
        Ok(())
    }

    /// `read` runs no Python code, and writes to no region.
    pub fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        // Only an empty region can be at null.
        if self.len == 0 {
            return read(&[]);
        }
        // SAFETY: see the invariant.
        read(unsafe { slice::from_raw_parts(self.start, self.len) })
    }

    /// For the buffer protocol. The bytes outlive the object that they came from.
    pub fn to_buffer(&self, vm: &Vm) -> PyResult<Buffer> {
        let lend = |block| View::of_foreign(Value::none(), block, false).into_buffer(vm);
        let whole = match &self.keeper {
            Keeper::Block(block) => lend(block.clone())?,
            Keeper::Buffer(buffer) => Buffer::clone(buffer),
            Keeper::Program if self.len == 0 => return Region::new(vm, 0, 1)?.to_buffer(vm),
            Keeper::Program => lend(Block::shared(self.start, self.len, None))?,
        };
        let offset = self.start.addr() - whole.bytes().as_ptr().addr();
        Ok(whole.part(offset..offset + self.len))
    }
}

/// As [`ptr::copy`], with no call for the usual sizes.
///
/// # Safety
/// There are `len` valid bytes on each side.
#[inline(always)]
unsafe fn copy(source: *const u8, target: *mut u8, len: usize) {
    // SAFETY: by the function's contract.
    unsafe {
        match len {
            0 => {}
            1 => ptr::copy(source, target, 1),
            4 => ptr::copy(source, target, 4),
            8 => ptr::copy(source, target, 8),
            _ => ptr::copy(source, target, len),
        }
    }
}
