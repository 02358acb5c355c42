//! Destroying an object whose count has reached zero.
//!
//! Invariant: this never runs Python code and never nests deeply. An object with a finalizer is
//! revived and queued instead.

use std::ptr;

use super::{Finalizer, Flag, Header, Kind, Native, Object, Page};
use crate::class::{Builtin, ShapeId};
use crate::types::{List, ListIterator, Slice, Str, Tuple};
use crate::{Field, Value, Vm, Word};

const DEEPEST_NESTING: u32 = 48;

/// # Safety
/// `object` points to an object whose count has just reached zero.
// The C ABI says that this cannot unwind, which spares every drop of a handle a landing pad.
#[inline(never)]
pub unsafe extern "C" fn free(object: Word) {
    const RANGE_ITERATOR: ShapeId = Builtin::RangeIterator.shape();
    const LIST_ITERATOR: ShapeId = Builtin::ListIterator.shape();
    unsafe {
        let header = object.object::<Header>();
        let page = Page::containing(object);
        let vm = page.vm();
        // The most common objects need no more than this, and so no registers saved.
        let is_destroyed = match header.shape() {
            ShapeId::TUPLE => release_shared(object.object::<Tuple>().as_fields()),
            shape if shape.kind() == Kind::Plain => release_plain(vm, header),
            ShapeId::FLOAT | ShapeId::BYTES | RANGE_ITERATOR => true,
            ShapeId::STR => object.object::<Str>().is_ascii() && !header.has_flag(Flag::Registered),
            LIST_ITERATOR => object.object::<Native<ListIterator>>().sequence.is_empty(),
            _ => false,
        };
        if is_destroyed { vm.heap.recycle(page, object) } else { free_container(vm, object) }
    }
}

/// Destroys an object whose layout the caller knows, if it holds nothing that could nest deeply.
///
/// # Safety
/// The caller owns the only reference. The class has no attributes, and no finalizer is due.
#[inline(always)]
pub unsafe fn free_shallow<O: Object>(object: &O) {
    let (header, word) = (object.header(), Word::from_address(object));
    unsafe {
        if header.page().has_lasting_flags.get() {
            return word.release();
        }
        drop_payload::<O>(word);
        header.vm().heap.recycle(header.page(), word);
    }
}

/// Releases words until it meets the last reference to something, and says if it met none. The
/// words that it has released hold `None`.
#[inline(always)]
unsafe fn release_shared(words: &[Field]) -> bool {
    words.iter().all(|field| match unsafe { field.word().header() } {
        Some(header) if header.count() == 1 => false,
        Some(_) => !unsafe { field.exchange(Value::NONE).release_is_last() },
        None => true,
    })
}

#[inline(always)]
unsafe fn release_plain(vm: &Vm, header: &Header) -> bool {
    let Some(shape) = vm.shapes.find(header.shape()) else { return false };
    let class = shape.class().header();
    let is_simple = !shape.class().ever_had_finalizer()
        && class.count() > 1
        && !header.has_flag(Flag::Registered);
    is_simple
        && unsafe { release_shared(shape.words(header)) }
        && shape.counted_class().is_none_or(|_| !class.release())
}

#[inline(never)]
unsafe extern "C" fn free_container(vm: &Vm, object: Word) {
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
