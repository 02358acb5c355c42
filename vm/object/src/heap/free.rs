//! Destroying an object whose count has reached zero.
//!
//! Invariant: this never runs Python code and never nests deeply. An object with a finalizer is
//! revived and queued instead.

use std::ptr;

use super::{Finalizer, Flag, Header, Kind, Page};
use crate::class::ShapeId;
use crate::types::{List, Slice, Str, Tuple};
use crate::{Vm, Word};

const DEEPEST_NESTING: u32 = 48;

/// # Safety
/// `object` points to an object whose count has just reached zero.
#[inline(never)]
pub unsafe fn free(object: Word) {
    unsafe {
        let header = object.object::<Header>();
        let page = Page::containing(object);
        let heap = &page.vm().heap;
        match header.shape() {
            ShapeId::FLOAT | ShapeId::BYTES => heap.recycle(page, object),
            ShapeId::STR
                if object.object::<Str>().is_ascii() && !header.has_flag(Flag::Registered) =>
            {
                heap.recycle(page, object);
            }
            _ => free_container(page.vm(), object),
        }
    }
}

#[inline(never)]
unsafe fn free_container(vm: &Vm, object: Word) {
    let heap = &vm.heap;
    let depth = heap.free_depth.get();
    if depth == DEEPEST_NESTING {
        return postpone(vm, object);
    }
    heap.free_depth.set(depth + 1);
    unsafe {
        let header = object.object::<Header>();
        let destroyed = match header.shape() {
            ShapeId::TUPLE => drop_payload::<Tuple>(object),
            ShapeId::LIST => drop_payload::<List>(object),
            ShapeId::SLICE => drop_payload::<Slice>(object),
            _ => destroy(vm, header),
        };
        if destroyed {
            heap.recycle(Page::containing(object), object);
        }
        if depth == 0 && heap.has_postponed.get() {
            free_postponed(vm);
        }
    }
    heap.free_depth.set(depth);
}

#[inline(always)]
unsafe fn drop_payload<O>(object: Word) -> bool {
    unsafe { ptr::with_exposed_provenance_mut::<O>(object.0 as usize).drop_in_place() };
    true
}

/// False if the object was revived for its finalizer.
#[inline(always)]
unsafe fn destroy(vm: &Vm, header: &Header) -> bool {
    let shape = vm.shapes.find(header.shape());
    if shape.is_some_and(|shape| shape.class().ever_had_finalizer()) && queue_finalizer(vm, header)
    {
        return false;
    }
    if header.has_flag(Flag::Registered) {
        unregister(vm, header);
    }
    let attributes = shape.map_or(&[][..], |shape| shape.words(header));
    unsafe {
        if header.kind() != Kind::Plain {
            (header.layout().drop)(header.word());
        }
        attributes.iter().for_each(|attribute| attribute.word().release());
        if let Some(class) = shape.and_then(|shape| shape.counted_class()) {
            class.release();
        }
    }
    true
}

#[inline]
fn queue_finalizer(vm: &Vm, header: &Header) -> bool {
    if header.has_flag(Flag::Finalized) {
        header.set_flag(Flag::Finalized, false);
        return false;
    }
    // SAFETY: the layout is the object's own.
    let wanted = unsafe { (header.layout().wants_finalizer)(header.word()) };
    if wanted {
        header.set_flag(Flag::Finalized, true);
        vm.queue_finalizer(Finalizer::Object(header.to_value()));
    }
    wanted
}

#[cold]
fn unregister(vm: &Vm, header: &Header) {
    header.set_flag(Flag::Registered, false);
    if header.shape() == ShapeId::STR {
        // SAFETY: the shape says so.
        vm.forget_interned(unsafe { header.word().object() });
    } else {
        vm.clear_weak_references(header);
    }
}

#[cold]
fn postpone(vm: &Vm, object: Word) {
    vm.heap.postponed.borrow_mut().push(object);
    vm.heap.has_postponed.set(true);
}

#[cold]
unsafe fn free_postponed(vm: &Vm) {
    let next = || vm.heap.postponed.borrow_mut().pop();
    while let Some(object) = next() {
        unsafe { free_container(vm, object) };
    }
    vm.heap.has_postponed.set(false);
}

impl Vm {
    /// Destroys every object without running finalizers, whatever its count.
    ///
    /// # Safety
    /// No handle is used or dropped afterwards.
    pub(crate) unsafe fn destroy_all_objects(&self) {
        let pages = self.heap.pages.borrow().clone();
        // SAFETY: one extra reference each keeps every cell and page in place meanwhile.
        let objects = || pages.iter().flat_map(|page| unsafe { page.as_ref() }.objects());
        objects().for_each(Header::retain);
        for header in objects() {
            unsafe { (header.layout().drop)(header.word()) };
        }
    }
}
