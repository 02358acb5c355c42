//! Size-class free lists over pages.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::page::{CELL_ALIGNMENT, FIRST_CELL, PAGE_ROOM, PAGE_SIZE, Spare};
use super::{Finalizer, Generations, Header, Ledger, Native, Object, Page, Payload};
use crate::class::{Builtin, ShapeId};
use crate::native::ClassId;
use crate::{Attention, Handle, PyResult, Ref, Vm, Word};

const EVEN_CLASSES: usize = 32;
const SIZES: usize = 54;

/// Multiples of 16 up to 512, then four for each doubling, then as many as fill a page.
const CELL_SIZES: [usize; SIZES] = {
    let mut sizes = [0; SIZES];
    let mut index = 0;
    while index < SIZES {
        sizes[index] = match index {
            ..EVEN_CLASSES => (index + 1) * CELL_ALIGNMENT,
            EVEN_CLASSES..48 => (5 + index % 4) * (128 << ((index - EVEN_CLASSES) / 4)),
            _ => (PAGE_ROOM - FIRST_CELL) / (SIZES + 1 - index) / CELL_ALIGNMENT * CELL_ALIGNMENT,
        };
        index += 1;
    }
    sizes
};

/// A free list is refilled a few cells at a time, so that a new VM touches little memory.
const REFILL_BYTES: usize = 2048;
/// A full collection waits for the heap to grow by at least this much.
const LEAST_GROWTH: usize = 1 << 20;
const DEATHS_PER_REVIEW: isize = 1 << 17;
/// Fewer empty pages than this are kept for reuse, in bytes.
const LEAST_SURPLUS: usize = 16 << 20;

/// A cell size, and whether objects of it can be part of a cycle. Names one free list.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct SizeClass(u8);

impl SizeClass {
    /// `None` for an object that needs a page of its own.
    #[inline(always)]
    pub const fn new(bytes: usize, may_hold_cycles: bool) -> Option<SizeClass> {
        match (bytes - 1) / CELL_ALIGNMENT {
            index @ ..EVEN_CLASSES => Some(SizeClass((index * 2) as u8 + may_hold_cycles as u8)),
            _ => SizeClass::uneven(bytes, may_hold_cycles),
        }
    }

    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    #[inline(never)]
    const fn uneven(bytes: usize, may_hold_cycles: bool) -> Option<SizeClass> {
        let mut index = EVEN_CLASSES;
        while index < SIZES {
            if CELL_SIZES[index] >= bytes {
                return Some(SizeClass((index * 2) as u8 + may_hold_cycles as u8));
            }
            index += 1;
        }
        None
    }
}

/// What [`Vm::new_with_tail`] would work out each time.
#[derive(Clone, Copy)]
pub struct CellPlan(ShapeId, SizeClass);

#[repr(C)]
pub(super) struct FreeCell {
    header: Header,
    next: *mut FreeCell,
}

/// Indexed by [`SizeClass`]; long enough that no index needs a check.
pub(super) type FreeLists = [Cell<*mut FreeCell>; 256];

pub struct Heap {
    pub(super) free_lists: FreeLists,
    /// For each size class, the pages that may have cells which no free list has had yet.
    unswept: [RefCell<Vec<NonNull<Page>>>; 2 * SIZES],
    pub(super) pages: RefCell<Vec<NonNull<Page>>>,
    pub generations: Generations,
    pub(super) checks: super::check::Checks,
    pub(super) ledger: RefCell<Option<Box<Ledger>>>,
    /// The bytes in pages.
    size: Cell<usize>,
    collect_at: Cell<usize>,
    /// How many more objects may die inside others before the heap is searched for empty pages.
    pub(super) deaths_until_review: Cell<isize>,
    pub(super) spare: Spare,
    pub(super) collecting: Cell<bool>,
    pub(super) free_depth: Cell<u32>,
    /// Dead objects whose destruction would have nested too deeply.
    pub(super) postponed: RefCell<Vec<Word>>,
    pub(super) has_postponed: Cell<bool>,
    pub(crate) finalizers: RefCell<Vec<Finalizer>>,
}

impl Heap {
    pub(crate) fn new() -> Heap {
        Heap {
            free_lists: [const { Cell::new(ptr::null_mut()) }; 256],
            unswept: [const { RefCell::new(Vec::new()) }; 2 * SIZES],
            generations: Generations::default(),
            checks: Default::default(),
            ledger: RefCell::default(),
            pages: RefCell::default(),
            size: Cell::new(0),
            collect_at: Cell::new(4 * LEAST_GROWTH),
            deaths_until_review: Cell::new(DEATHS_PER_REVIEW),
            spare: Spare::default(),
            collecting: Cell::new(false),
            free_depth: Cell::new(0),
            postponed: RefCell::default(),
            has_postponed: Cell::new(false),
            finalizers: RefCell::default(),
        }
    }

    /// A cell from the free list, if it has one. The caller writes a whole object there at once.
    #[inline(always)]
    pub fn pop_cell(&self, class: SizeClass) -> Option<NonNull<Header>> {
        let list = &self.free_lists[class.0 as usize];
        let cell = NonNull::new(list.get())?;
        // SAFETY: a free list holds only free cells.
        list.set(unsafe { cell.as_ref() }.next);
        Some(cell.cast())
    }

    /// # Safety
    /// `cell` belongs to a page of `class` and holds no live object.
    #[inline(always)]
    pub(super) unsafe fn push_cell(&self, class: SizeClass, cell: Word) {
        let list = &self.free_lists[class.0 as usize];
        let cell = ptr::with_exposed_provenance_mut::<FreeCell>(cell.0 as usize);
        // SAFETY: the smallest cell has room for this.
        unsafe { cell.write(FreeCell { header: Header::new(ShapeId::FREE), next: list.get() }) };
        list.set(cell);
    }

    /// # Safety
    /// `object` is dead and its contents are destroyed.
    #[inline(always)]
    pub(super) unsafe fn recycle(&self, page: &Page, object: Word) {
        match page.free_list.get() {
            // SAFETY: the page is of that class.
            Some(class) => unsafe { self.push_cell(class, object) },
            // SAFETY: by the same contract.
            None => unsafe { self.recycle_slowly(object) },
        }
    }

    /// # Safety
    /// Nothing uses that page or its cells again.
    pub(super) unsafe fn remove_page(&self, position: usize) {
        let mut pages = self.pages.borrow_mut();
        let page = pages.swap_remove(position);
        self.checks.forget(page);
        // SAFETY: listed pages are alive, and this one is freed last.
        unsafe {
            if let Some(moved) = pages.get(position) {
                moved.as_ref().position.set(position);
            }
            self.size.set(self.size.get().saturating_sub(page.as_ref().size()));
            page.as_ref().vm().note_release(page.as_ref().size());
            self.spare.keep(page);
        }
    }

    /// Frees the empty pages if so many objects have died that those are much of the heap.
    pub(super) fn shrink_if_due(&self) {
        if self.deaths_until_review.get() > 0 || self.is_collecting() {
            return;
        }
        let (size, pages) = (self.size.get(), self.pages.borrow());
        // A review looks at every page, so larger heaps have fewer.
        self.deaths_until_review.set(DEATHS_PER_REVIEW.max(pages.len() as isize * 64));
        let worthwhile = LEAST_SURPLUS.max(size / 3);
        // SAFETY: the heap frees a page only after it has taken it off this list.
        let empty = pages.iter().filter(|page| unsafe { page.as_ref() }.objects().next().is_none());
        if size > worthwhile && empty.count() * PAGE_SIZE > worthwhile {
            drop(pages);
            let live_bytes = self.sweep();
            self.collect_at.update(|at| at.min(2 * live_bytes + LEAST_SURPLUS));
        }
    }

    /// Sweeps, and sets the time of the next full collection: sooner, if this one was worthwhile.
    pub(super) fn end_full_collection(&self, was_worthwhile: bool) {
        let live_bytes = self.sweep();
        let growth = if was_worthwhile { live_bytes / 3 } else { live_bytes };
        self.collect_at.set(live_bytes + growth.max(LEAST_GROWTH));
    }

    /// Frees empty pages, and queues the rest to have their free cells reused in address order, as
    /// young ones. Returns the size of those pages.
    pub(super) fn sweep(&self) -> usize {
        self.free_lists.iter().for_each(|list| list.set(ptr::null_mut()));
        self.ledger.borrow().iter().for_each(|ledger| ledger.forget_free_cells());
        self.unswept.iter().for_each(|pages| pages.borrow_mut().clear());
        self.generations.forget_cells();
        let mut live_bytes = 0;
        let page_count = self.pages.borrow().len();
        for position in (0..page_count).rev() {
            let pointer = self.pages.borrow()[position];
            // SAFETY: listed pages are alive.
            let page = unsafe { pointer.as_ref() };
            if page.objects().next().is_none() {
                // SAFETY: a page with no objects has no users.
                unsafe { self.remove_page(position) };
                continue;
            }
            if let Some(class) = page.size_class.filter(|_| !page.is_frozen.get()) {
                page.swept.set(0);
                self.unswept[class.0 as usize].borrow_mut().push(pointer);
            }
            live_bytes += page.size();
        }
        live_bytes
    }

    /// Whether a full collection is due.
    pub(super) fn has_outgrown(&self) -> bool {
        self.size.get() > self.collect_at.get()
    }

    pub fn is_collecting(&self) -> bool {
        self.collecting.get()
    }

    /// The bytes of the buffers that objects own.
    pub(crate) fn outside_size(&self) -> usize {
        let pages = self.pages.borrow();
        // SAFETY: listed pages are alive.
        let objects = pages.iter().flat_map(|page| unsafe { page.as_ref() }.objects());
        // SAFETY: the layout is the object's own.
        objects.map(|header| unsafe { (header.layout().outside_size)(header.word()) }).sum()
    }

    /// The bytes that pages take.
    pub fn size(&self) -> usize {
        self.size.get()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: the VM has destroyed its objects.
        self.pages.get_mut().drain(..).for_each(|page| unsafe { Page::deallocate(page) });
    }
}

impl Vm {
    /// Room for an object of a size that the program chose.
    #[inline(always)]
    pub(crate) fn try_allocate(&self, bytes: usize, cyclic: bool) -> PyResult<NonNull<Header>> {
        self.check_room(bytes)?;
        self.find_room(bytes, cyclic).ok_or_else(|| self.memory_error())
    }

    #[inline(always)]
    fn find_room(&self, bytes: usize, cyclic: bool) -> Option<NonNull<Header>> {
        let cell = SizeClass::new(bytes, cyclic).and_then(|class| self.heap.pop_cell(class));
        cell.or_else(|| self.find_room_slowly(bytes, cyclic))
    }

    #[inline(never)]
    fn find_room_slowly(&self, bytes: usize, cyclic: bool) -> Option<NonNull<Header>> {
        match self.heap.has_ledger() {
            true => self.find_room_on_record(bytes, cyclic),
            false => self.find_fresh_room(bytes, cyclic),
        }
    }

    /// Only for a size whose free list is empty, or that has none.
    pub(super) fn find_fresh_room(&self, bytes: usize, cyclic: bool) -> Option<NonNull<Header>> {
        match SizeClass::new(bytes, cyclic) {
            Some(class) => self.refill(class),
            None => self.allocate_large(bytes, cyclic),
        }
    }

    /// As [`Vm::try_allocate`], for sizes that the program does not choose or has already got.
    #[inline(always)]
    pub(crate) fn allocate(&self, bytes: usize, cyclic: bool) -> NonNull<Header> {
        self.find_room(bytes, cyclic).unwrap_or_else(|| self.allocate_from_reserve(bytes, cyclic))
    }

    /// As [`Vm::allocate`] for the contents of a string, which stops as a growing buffer does.
    #[inline(always)]
    pub(crate) fn allocate_metered(&self, bytes: usize) -> NonNull<Header> {
        taipan_meter::admit(bytes);
        self.allocate(bytes, false)
    }

    /// The op that is under way gets its memory, and the next check raises MemoryError.
    #[cold]
    fn allocate_from_reserve(&self, bytes: usize, cyclic: bool) -> NonNull<Header> {
        if bytes >= taipan_meter::STEP {
            taipan_meter::refuse();
        }
        self.interrupts().request(Attention::SHORTAGE);
        let mut draws = std::iter::from_fn(|| (self.hooks.runtime.draw_on_reserve)().then_some(()));
        let cell = draws.find_map(|()| self.find_room(bytes, cyclic));
        cell.expect("the system has no memory for another object, and the reserve is used up")
    }

    /// Moves an object of a builtin class, with no attribute words, into the heap.
    #[inline(always)]
    pub(crate) fn place<O: Object>(&self, cyclic: bool, object: O) -> Ref<O> {
        // With nothing to drop if allocation fails, the object's fields can stay in registers.
        let object = ManuallyDrop::new(object);
        let cell = self.allocate(size_of::<O>(), cyclic);
        // SAFETY: the cell has room for an `O`.
        unsafe { write_object(cell, ManuallyDrop::into_inner(object)) }
    }

    /// An iterator over a list, a tuple or a range, if that takes no more than popping a free list.
    ///
    /// # Safety
    /// `make` does not use the heap, and the payload's class has no attributes and no finalizer.
    #[inline(always)]
    pub unsafe fn quick_native<T: Payload>(&self, make: impl FnOnce() -> T) -> Option<Word> {
        let ClassId::Builtin(class) = T::CLASS else { return None };
        let cell = self.heap.pop_cell(SizeClass::new(size_of::<Native<T>>(), T::CAN_REFER)?)?;
        Some(
            // SAFETY: the cell was just taken, from the list for this size.
            unsafe { write_object(cell, Native::new(Header::new(class.shape()), make())) }
                .into_word(),
        )
    }

    /// Makes an instance of a class with this payload, followed by `tail_bytes` of raw memory.
    ///
    /// # Safety
    /// The class has no attributes and no subclasses. The caller fills in the tail before the
    /// payload's `Trace` or `Drop` can read it.
    #[inline(always)]
    pub unsafe fn new_with_tail<T: Payload>(
        &self,
        class: Builtin,
        payload: T,
        tail_bytes: usize,
    ) -> Ref<Native<T>> {
        let payload = ManuallyDrop::new(payload);
        let header = Header::new(self.root_shape(class));
        let cell = self.allocate(size_of::<Native<T>>() + tail_bytes, true);
        // SAFETY: the cell was just made, with room for the object.
        unsafe { write_object(cell, Native::new(header, ManuallyDrop::into_inner(payload))) }
    }

    pub fn plan_with_tail<T: Payload>(
        &self,
        class: Builtin,
        tail_bytes: usize,
    ) -> Option<CellPlan> {
        Some(CellPlan(
            self.root_shape(class),
            SizeClass::new(size_of::<Native<T>>() + tail_bytes, true)?,
        ))
    }

    /// As [`Vm::new_with_tail`], if that takes no more than popping a free list.
    ///
    /// # Safety
    /// As there. The plan is for a `T`, and `make` does not use the heap.
    #[inline(always)]
    pub unsafe fn quick_with_tail<T: Payload>(
        &self,
        CellPlan(shape, class): CellPlan,
        make: impl FnOnce() -> T,
    ) -> Option<Ref<Native<T>>> {
        let cell = self.heap.pop_cell(class)?;
        // SAFETY: the cell was just taken, from the list that the plan names.
        Some(unsafe { write_object(cell, Native::new(Header::new(shape), make())) })
    }

    /// Only for an empty free list, since then every free cell of the class is on no list.
    #[inline(never)]
    fn refill(&self, class: SizeClass) -> Option<NonNull<Header>> {
        let (heap, is_cyclic) = (&self.heap, class.0 & 1 != 0);
        let cell_size = CELL_SIZES[class.0 as usize / 2];
        if self.checks_heap() {
            return self.allocate_unpooled(class, cell_size, is_cyclic);
        }
        let mut unswept = heap.unswept[class.0 as usize].borrow_mut();
        let mut batch = [Word::UNBOUND; REFILL_BYTES / CELL_ALIGNMENT];
        let mut count = 0;
        while count == 0 {
            if unswept.is_empty() {
                unswept.push(self.add_page(Some(class), cell_size, is_cyclic)?);
            }
            // SAFETY: a page is removed only after the queues have been emptied.
            let page = unsafe { unswept.last()?.as_ref() };
            let capacity = page.capacity();
            let vacancies = std::iter::from_fn(|| page.next_vacancy(capacity));
            for cell in vacancies.take(REFILL_BYTES.div_ceil(cell_size)) {
                batch[count] = cell;
                count += 1;
            }
            unswept.pop_if(|_| page.swept.get() == capacity);
        }
        // SAFETY: the cells are vacant.
        batch[..count].iter().rev().for_each(|cell| unsafe { heap.push_cell(class, *cell) });
        if is_cyclic && heap.generations.admit(&batch[..count]) {
            self.interrupts().request(Attention::COLLECT);
        }
        heap.pop_cell(class)
    }

    #[inline(never)]
    pub(super) fn allocate_large(&self, bytes: usize, cyclic: bool) -> Option<NonNull<Header>> {
        // SAFETY: the page was just made.
        let page = unsafe { self.add_page(None, Page::large_cell_size(bytes), cyclic)?.as_ref() };
        page.carved.set(1);
        self.burn_for_bytes(bytes);
        NonNull::new(ptr::with_exposed_provenance_mut(page.cell(0).0 as usize))
    }

    fn add_page(
        &self,
        class: Option<SizeClass>,
        cell_size: usize,
        cyclic: bool,
    ) -> Option<NonNull<Page>> {
        let pointer = Page::allocate(self, class, cell_size, cyclic)?;
        // SAFETY: the page was just made.
        let page = unsafe { pointer.as_ref() };
        let mut pages = self.heap.pages.borrow_mut();
        page.position.set(pages.len());
        pages.push(pointer);
        self.heap.size.update(|bytes| bytes + page.size());
        if self.heap.has_outgrown() && self.heap.generations.is_automatic() {
            self.interrupts().request(Attention::COLLECT);
        }
        self.note_growth(page.size());
        Some(pointer)
    }

    /// Reserves room in a buffer whose size the program chose, or raises MemoryError.
    #[inline]
    pub fn reserve<T>(&self, buffer: &mut Vec<T>, additional: usize) -> PyResult<()> {
        self.grow(buffer, additional, 0)
    }

    /// As [`Vm::reserve`], for a buffer that measuring the heap finds even while it is borrowed.
    #[inline]
    pub(crate) fn reserve_in_object<T>(
        &self,
        buffer: &mut Vec<T>,
        additional: usize,
    ) -> PyResult<()> {
        self.grow(buffer, additional, buffer.capacity())
    }

    /// Room for `counted` items is part of the heap already.
    #[inline(always)]
    fn grow<T>(&self, buffer: &mut Vec<T>, additional: usize, counted: usize) -> PyResult<()> {
        let has_room = additional <= buffer.capacity() - buffer.len();
        if has_room { Ok(()) } else { self.enlarge(buffer, additional, counted) }
    }

    #[inline(never)]
    fn enlarge<T>(&self, buffer: &mut Vec<T>, additional: usize, counted: usize) -> PyResult<()> {
        let before = buffer.capacity();
        let capacity = buffer.len().saturating_add(additional).max(before.saturating_mul(2));
        self.check_room((capacity - counted).saturating_mul(size_of::<T>()))?;
        if before == 0 && additional <= PAGE_SIZE / size_of::<T>().max(1) {
            // The general way costs several times as much, and so little cannot be refused.
            *buffer = Vec::with_capacity(additional.max(4));
        } else {
            buffer.try_reserve(additional).map_err(|_| self.memory_error())?;
        }
        let bytes = (buffer.capacity() - before) * size_of::<T>();
        self.note_growth(bytes);
        if bytes >= PAGE_SIZE {
            self.burn_for_bytes(bytes);
        }
        Ok(())
    }
}

/// # Safety
/// `cell` is fresh and has room for an `O`.
#[inline(always)]
pub(crate) unsafe fn write_object<O: Object>(cell: NonNull<Header>, object: O) -> Ref<O> {
    // SAFETY: the object is then whole, and its header counts this one reference.
    unsafe {
        cell.cast().write(object);
        Ref::from_word(Word::from_address(cell.as_ptr()))
    }
}
