//! Destroying an object whose count has reached zero.
//!
//! Invariant: this never runs Python code and never nests deeply. An object with a finalizer is
//! revived and queued instead. Programs see that order, so lists and tuples let go of their last
//! item first, as in CPython.

use std::ptr;

use super::{Finalizer, Flag, Header, Kind, Native, Object, Page};
use crate::class::{Builtin, Shape, ShapeId};
use crate::types::*;
use crate::{Attention, Field, Handle, Value, Vm, Word};

const DEEPEST_NESTING: u32 = 48;

/// # Safety
/// `object` points to an object whose count has just reached zero.
// The C ABI says that this cannot unwind, which spares every drop of a handle a landing pad.
#[inline(never)]
pub unsafe extern "C" fn free(object: Word) {
    const COMPLEX: ShapeId = Builtin::Complex.shape();
    const RANGE_ITERATOR: ShapeId = Builtin::RangeIterator.shape();
    const LIST_ITERATOR: ShapeId = Builtin::ListIterator.shape();
    // SAFETY: the object is whole until an arm destroys it, and its shape says what it is.
    unsafe {
        let (header, page) = (object.object::<Header>(), Page::containing(object));
        let (vm, shape) = (page.vm(), header.shape());
        // Each arm is a jump, so that the simplest objects have no registers saved for them.
        match shape.kind() {
            Kind::Plain => free_plain(vm, object),
            Kind::Tuple if shape == ShapeId::TUPLE => free_tuple(vm, object),
            Kind::List if shape == ShapeId::LIST => free_list(vm, object),
            Kind::Str if shape == ShapeId::STR => {
                match object.object::<Str>().is_unindexed() && !header.has_flag(Flag::Registered) {
                    true => vm.heap.recycle(page, object),
                    false => free_any(vm, object),
                }
            }
            Kind::BigInt if shape == ShapeId::INT && object.object::<BigInt>().is_inline() => {
                vm.heap.recycle(page, object)
            }
            Kind::BigInt if shape == ShapeId::INT => free_big_int(vm, object),
            Kind::Float | Kind::Bytes if shape.is_builtin() => vm.heap.recycle(page, object),
            Kind::Native if shape == RANGE_ITERATOR || shape == COMPLEX => {
                vm.heap.recycle(page, object)
            }
            Kind::Native
                if shape == LIST_ITERATOR
                    && object.object::<Native<ListIterator>>().sequence.is_empty() =>
            {
                vm.heap.recycle(page, object)
            }
            _ => free_any(vm, object),
        }
    }
}

/// Gives back the cell of an object whose contents have been taken.
///
/// # Safety
/// The caller owns the only reference, and the object is this VM's. The class is a builtin one
/// without attributes, and nothing refers to the object weakly.
#[inline(always)]
pub unsafe fn free_emptied<O: Object>(vm: &Vm, object: &O) {
    let header = object.header();
    // SAFETY: with no contents and no flags, nothing is left to destroy.
    unsafe { vm.heap.recycle(header.page(), header.word()) }
}

/// # Safety
/// The caller owns a reference to each, and gives them up.
#[inline(always)]
unsafe fn release_children(vm: &Vm, children: impl Iterator<Item = Word>) {
    for child in children {
        // SAFETY: the caller owns it.
        if unsafe { child.release_is_last() } {
            // SAFETY: that was the last reference.
            unsafe { nested(vm, child, |_, child| free(child)) };
        }
    }
}

/// Runs `destroy` one level deeper, unless that is too deep.
///
/// # Safety
/// As for [`free`].
#[inline(always)]
unsafe fn nested(vm: &Vm, object: Word, destroy: impl FnOnce(&Vm, Word)) {
    let (heap, depth) = (&vm.heap, vm.heap.free_depth.get());
    if depth == DEEPEST_NESTING {
        return postpone(vm, object);
    }
    heap.free_depth.set(depth + 1);
    heap.deaths_until_review.update(|left| left - 1);
    if heap.deaths_until_review.get() == 0 {
        ask_for_review(vm);
    }
    destroy(vm, object);
    if depth == 0 && heap.has_postponed.get() {
        // SAFETY: this is the outermost level.
        unsafe { free_postponed(vm) };
    }
    heap.free_depth.set(depth);
}

/// Releases items from the last down, as far as one that is then dead. The three functions after
/// this call nothing until there is one, and so save no registers.
///
/// # Safety
/// The caller owns the items, and uses none again but those before the dead one.
#[inline(always)]
unsafe fn release_until_dead(items: &[Value]) -> Option<usize> {
    // SAFETY: the caller owns it.
    items.iter().rposition(|item| unsafe { item.word().release_is_last() })
}

/// # Safety
/// As for [`free`], and the object is an exact `tuple`.
#[inline(never)]
unsafe extern "C" fn free_tuple(vm: &Vm, object: Word) {
    // SAFETY: a dead tuple owns its items, and nothing else can read them.
    unsafe {
        match release_until_dead(object.object::<Tuple>()) {
            Some(dead) => free_items_and_sequence(vm, object, dead),
            None => vm.heap.recycle(Page::containing(object), object),
        }
    }
}

/// # Safety
/// As for [`free`], and the object is an exact `int`.
#[inline(never)]
unsafe extern "C" fn free_big_int(vm: &Vm, object: Word) {
    // SAFETY: it holds no other object, and nothing refers to it weakly.
    unsafe {
        drop_payload::<BigInt>(object);
        vm.heap.recycle(Page::containing(object), object);
    }
}

/// # Safety
/// As for [`free`], and the object is an exact `list`.
#[inline(never)]
unsafe extern "C" fn free_list(vm: &Vm, object: Word) {
    // SAFETY: a dead list owns its items, and nothing else can change them.
    unsafe {
        match release_until_dead(before_last_immediates(object.object::<List>().items())) {
            Some(dead) => free_items_and_sequence(vm, object, dead),
            None => recycle_list(vm, object),
        }
    }
}

/// # Safety
/// As for [`free`], and the object has no payload.
#[inline(never)]
unsafe extern "C" fn free_plain(vm: &Vm, object: Word) {
    // SAFETY: the object owns its attributes and any counted class, which keeps the shape alive.
    unsafe {
        let header = object.object::<Header>();
        let shape = vm.shapes.find(header.shape());
        let Some(shape) = shape
            .filter(|shape| !shape.may_have_finalizer.get() && !header.has_flag(Flag::Registered))
        else {
            return free_any(vm, object);
        };
        let class = shape.counted_class().unwrap_or(Word::UNBOUND);
        if let Some(dead) =
            shape.plain_words(header).iter().position(|it| it.word().release_is_last())
        {
            return free_attributes_and_plain(vm, object, shape, dead);
        }
        if class.header().is_some_and(|class| class.count() == 1) {
            return free_attributes_and_plain(vm, object, shape, usize::MAX);
        }
        let _ = class.release_is_last();
        vm.heap.recycle(header.page(), object);
    }
}

///
/// # Safety
/// The object is a dead exact `list`, whose items have been released.
#[inline(always)]
unsafe fn recycle_list(vm: &Vm, object: Word) {
    // SAFETY: the vector moves out of a cell that is not read again, and is emptied before it drops.
    unsafe {
        let mut buffer = ptr::read(object.object::<List>().items_mut());
        buffer.set_len(0);
        vm.heap.recycle(Page::containing(object), object);
        drop(buffer);
    }
}

/// # Safety
/// The object is a dead exact `list` or `tuple`, for which [`release_until_dead`] gave `dead`.
#[inline(never)]
unsafe extern "C" fn free_items_and_sequence(vm: &Vm, object: Word, dead: usize) {
    // SAFETY: it still owns the items before that one.
    unsafe {
        let list = object.downcast::<List>();
        let items = list.map_or_else(|| &object.object::<Tuple>()[..], |list| list.items());
        nested(vm, items[dead].word(), |_, item| free(item));
        release_children(vm, items[..dead].iter().rev().map(Value::word));
        match list {
            Some(_) => recycle_list(vm, object),
            None => vm.heap.recycle(Page::containing(object), object),
        }
    }
}

/// `dead` is past the end if only the class is about to die.
///
/// # Safety
/// The object is dead, and has this shape and no payload. Its attributes have been released as far
/// as `dead`, which died of that.
#[inline(never)]
unsafe extern "C" fn free_attributes_and_plain(vm: &Vm, object: Word, shape: &Shape, dead: usize) {
    // SAFETY: it still owns the later attributes. The class, and so the shape, goes last.
    unsafe {
        let (header, class) = (object.object::<Header>(), shape.counted_class());
        if let Some([dead, rest @ ..]) = shape.plain_words(header).get(dead..) {
            nested(vm, dead.word(), |_, attribute| free(attribute));
            release_children(vm, rest.iter().map(Field::word));
        }
        vm.heap.recycle(header.page(), object);
        release_children(vm, class.into_iter());
    }
}

/// # Safety
/// As for [`free`].
#[inline(never)]
unsafe extern "C" fn free_any(vm: &Vm, object: Word) {
    // SAFETY: the kind says what the payload is, and a bare object has nothing else.
    unsafe {
        nested(vm, object, |vm, object| {
            let header = object.object::<Header>();
            let is_bare = header.shape().is_builtin() && !header.has_flag(Flag::Registered);
            let is_destroyed = match header.kind() {
                Kind::Dict if is_bare => drop_payload::<Dict>(object),
                Kind::Set if is_bare => drop_payload::<Set>(object),
                Kind::Slice if is_bare => drop_payload::<Slice>(object),
                Kind::Function if is_bare => drop_payload::<Function>(object),
                Kind::ClosureCell if is_bare => drop_payload::<ClosureCell>(object),
                Kind::Method if is_bare => drop_payload::<Method>(object),
                _ => destroy(vm, header),
            };
            if is_destroyed {
                vm.heap.recycle(Page::containing(object), object);
            }
        });
    }
}

/// # Safety
/// The object is a dead `O`, whose payload is not used again.
#[inline(always)]
unsafe fn drop_payload<O>(object: Word) -> bool {
    // SAFETY: by the contract.
    unsafe { ptr::with_exposed_provenance_mut::<O>(object.0 as usize).drop_in_place() };
    true
}

/// False if the object was revived for its finalizer.
///
/// # Safety
/// As for [`free`].
#[inline(always)]
unsafe fn destroy(vm: &Vm, header: &Header) -> bool {
    let shape = vm.shapes.find(header.shape());
    if shape.is_some_and(|shape| shape.may_have_finalizer.get()) && queue_finalizer(vm, header) {
        return false;
    }
    if header.has_flag(Flag::Registered) {
        unregister(vm, header);
    }
    let attributes = shape.map_or(&[][..], |shape| shape.words(header));
    // SAFETY: the layout is the object's own. The class, and so the shape, goes last.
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
fn ask_for_review(vm: &Vm) {
    vm.interrupts().request(Attention::COLLECT);
}

#[cold]
fn postpone(vm: &Vm, object: Word) {
    vm.heap.postponed.borrow_mut().push(object);
    vm.heap.has_postponed.set(true);
}

/// # Safety
/// Only for the outermost level of freeing, which is about to end.
#[cold]
unsafe fn free_postponed(vm: &Vm) {
    let next = || vm.heap.postponed.borrow_mut().pop();
    while let Some(object) = next() {
        // SAFETY: only dead objects are postponed, each once.
        unsafe { free(object) };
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
            // SAFETY: the layout is the object's own, and each object comes once.
            unsafe { (header.layout().drop)(header.word()) };
        }
    }
}
