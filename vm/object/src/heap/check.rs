//! A mode that finds faults in the counting of references, at any cost in speed.
//!
//! Each object gets a block of its own from the allocator, so that valgrind sees any use of a freed
//! one. Nearly every allocation is followed by a collection, and a VM that is dropped checks that
//! every count comes out even. A fault is a panic.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ptr::NonNull;

use hashbrown::HashMap;

use super::allocate::SizeClass;
use super::{Header, Kind, Page};
use crate::{Attention, Vm};

/// So many of the newest objects are examined at each chance.
const RECENT: usize = 32;

#[derive(Default)]
pub(super) struct Checks {
    pub(super) are_on: Cell<bool>,
    /// The chances that remain before the whole heap is checked, which takes as long as they do.
    countdown: Cell<usize>,
    /// The newest pages that are still alive.
    recent: RefCell<VecDeque<NonNull<Page>>>,
}

impl Checks {
    pub(super) fn forget(&self, page: NonNull<Page>) {
        self.recent.borrow_mut().retain(|it| *it != page);
    }
}

impl Vm {
    /// For a VM that has allocated nothing yet.
    pub fn check_heap_from_now_on(&self) {
        self.heap.checks.are_on.set(true);
    }

    pub fn checks_heap(&self) -> bool {
        self.heap.checks.are_on.get()
    }

    /// Also leaves one cell on the free list, or the handlers that pop it would never run.
    #[cold]
    pub(super) fn allocate_unpooled(
        &self,
        class: SizeClass,
        size: usize,
        cyclic: bool,
    ) -> Option<NonNull<Header>> {
        let spare = self.allocate_large(size, cyclic)?;
        // SAFETY: the cell is fresh, and has the size of the class.
        unsafe { self.heap.push_cell(class, crate::Word::from_address(spare.as_ptr())) };
        self.interrupts().request(Attention::COLLECT);
        let cell = self.allocate_large(size, cyclic)?;
        if cyclic {
            let mut recent = self.heap.checks.recent.borrow_mut();
            self.heap.pages.borrow().iter().rev().take(2).for_each(|page| recent.push_front(*page));
            recent.truncate(RECENT);
        }
        Some(cell)
    }

    /// In place of a collection that is due.
    #[cold]
    pub(super) fn collect_and_check(&self) {
        let (heap, countdown) = (&self.heap, &self.heap.checks.countdown);
        let is_automatic = heap.generations.is_automatic();
        if let Some(left) = countdown.get().checked_sub(1) {
            countdown.set(left);
            if is_automatic && !heap.collecting.replace(true) {
                let pages = alive(heap.checks.recent.borrow().iter());
                let suspects = || pages.iter().filter(|it| !it.is_frozen.get());
                let garbage = self.find_garbage(|| suspects().flat_map(|page| page.objects()), 0).1;
                self.dispose_of(garbage);
                self.run_finalizers();
                heap.collecting.set(false);
            }
            return;
        }
        self.check_counts();
        countdown.set(heap.pages.borrow().len() / 4);
        if is_automatic {
            self.collect();
        }
    }

    fn all_objects(&self) -> Vec<&Header> {
        alive(self.heap.pages.borrow().iter()).into_iter().flat_map(Page::objects).collect()
    }

    fn describe_object(&self, header: &Header) -> String {
        let value = header.to_value();
        match value.as_str() {
            Some(text) => format!("the str {:?}", text.text()),
            None => format!("a {}", self.type_name(&value)),
        }
    }

    /// Panics if objects refer to one more often than its count says.
    fn check_counts(&self) {
        let objects = self.all_objects();
        let mut unclaimed: HashMap<u64, u32> =
            objects.iter().map(|it| (it.word().0, it.count())).collect();
        for parent in objects {
            // SAFETY: a freed cell stays mapped, and is not looked at.
            for child in self.references_of(parent).iter().filter_map(|it| unsafe { it.header() }) {
                let left = unclaimed.get_mut(&child.word().0);
                let left = left.unwrap_or_else(|| {
                    panic!("{} refers to a freed object", self.describe_object(parent))
                });
                assert!(*left > 0, "{} has too low a count", self.describe_object(child));
                *left -= 1;
            }
        }
    }

    /// Starts the check for leaks, by holding each object and emptying the generators.
    pub(crate) fn take_census(&self) -> Census {
        self.check_counts();
        // Naming an object can make its class.
        self.all_objects().into_iter().for_each(|it| drop(self.describe_object(it)));
        let objects = self.all_objects();
        objects.iter().for_each(|header| header.retain());
        let census = Census(
            objects.iter().map(|it| (NonNull::from(*it), self.describe_object(it))).collect(),
        );
        for header in objects.iter().filter(|header| header.kind() == Kind::Native) {
            // SAFETY: the layout is the object's own.
            unsafe { (header.layout().clear)(header.word()) };
        }
        while !self.heap.finalizers.take().is_empty() {}
        census
    }

    /// Gives up the references that closing a VM has no need to.
    ///
    /// # Safety
    /// Every payload has been destroyed, and every object is still held.
    pub(crate) unsafe fn release_attributes(&self) {
        for header in self.all_objects() {
            let Some(shape) = self.shapes.find(header.shape()) else { continue };
            let attributes = shape.words(header).iter().map(|it| it.word());
            // SAFETY: the object owns each, and is not used again.
            attributes.chain(shape.counted_class()).for_each(|word| unsafe { word.release() });
        }
    }
}

/// They last until something is freed.
fn alive<'a, 'b>(listed: impl Iterator<Item = &'b NonNull<Page>>) -> Vec<&'a Page> {
    // SAFETY: a page leaves both lists before it is freed.
    listed.map(|page| unsafe { page.as_ref() }).collect()
}

/// Every object of a closing VM, with what to call it.
pub(crate) struct Census(Vec<(NonNull<Header>, String)>);

impl Census {
    /// # Safety
    /// The VM's pages are still there, and it has given up all of its references.
    pub(crate) unsafe fn check_for_leaks(self) {
        // The census holds each object once, and so does the closing VM.
        // SAFETY: its page is still there.
        let is_even = |object: &NonNull<Header>| unsafe { object.as_ref() }.count() == 2;
        let uneven: Vec<_> =
            self.0.iter().filter(|(object, _)| !is_even(object)).map(|(_, it)| it).collect();
        assert!(
            uneven.is_empty(),
            "{} objects leaked, such as {:?}",
            uneven.len(),
            &uneven[..uneven.len().min(8)]
        );
    }
}
