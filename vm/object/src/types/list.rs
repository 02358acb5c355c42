//! `list`. Items are copied out, since any Python code may change the list.

use std::cell::UnsafeCell;
use std::mem::{self, MaybeUninit};
use std::ops::Range;

use super::Span;
use super::clones::{LONG_RUN, append_clones, clones_of, write_clones};
use crate::class::ShapeId;
use crate::heap::{Header, Object, Trace, Visitor, core_object};
use crate::{BYTES_PER_CHECK, Field, PyResult, Ref, Value, Vm};

/// Invariant: no borrow of the vector lasts while Python code or a caller's closure runs.
/// Dropping an item touches no list that is still alive.
#[repr(C)]
pub struct List {
    header: Header,
    items: UnsafeCell<Vec<Value>>,
}

core_object!(List, List);

impl List {
    const ITEMS_PER_CHECK: usize = BYTES_PER_CHECK / size_of::<Value>();
    /// For items that may each be a new object.
    const ITEMS_AT_ONCE: usize = 1 << 10;

    pub(crate) fn empty(header: Header) -> List {
        List { header, items: UnsafeCell::default() }
    }

    /// # Safety
    /// The borrow ends before anything else uses this list.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn items_mut(&self) -> &mut Vec<Value> {
        // SAFETY: by the contract.
        unsafe { &mut *self.items.get() }
    }

    /// # Safety
    /// The borrow ends before anything changes this list.
    #[inline(always)]
    pub unsafe fn items(&self) -> &[Value] {
        // SAFETY: by the contract.
        unsafe { &*self.items.get() }
    }

    /// Only for the methods of this file, which keep the invariant.
    #[inline(always)]
    fn with<T>(&self, change: impl FnOnce(&mut Vec<Value>) -> T) -> T {
        // SAFETY: by the invariant.
        change(unsafe { self.items_mut() })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.with(|items| items.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.with(|items| items.capacity())
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Value> {
        self.with(|items| items.get(index).cloned())
    }

    /// Returns the old item, or `None` if the index is out of range.
    #[inline]
    pub fn set(&self, index: usize, value: Value) -> Option<Value> {
        self.with(|items| items.get_mut(index).map(|item| mem::replace(item, value)))
    }

    #[inline(always)]
    pub fn push(&self, vm: &Vm, value: Value) -> PyResult<()> {
        if self.len() == self.capacity() {
            self.reserve(vm, 1)?;
        }
        self.with(|items| {
            // SAFETY: there is room now.
            unsafe { std::hint::assert_unchecked(items.len() < items.capacity()) };
            items.push(value);
        });
        Ok(())
    }

    /// As [`List::push`], unless that takes so much memory that a limit could refuse it.
    #[inline(always)]
    pub fn quick_push(&self, vm: &Vm, value: &Value) -> bool {
        if self.len() == self.capacity() {
            return self.grow_and_push(vm, value);
        }
        self.with(|items| items.push(value.clone()));
        true
    }

    #[inline(never)]
    fn grow_and_push(&self, vm: &Vm, value: &Value) -> bool {
        const LONGEST_MOVED: usize = 256;
        let len = self.len();
        if len > LONGEST_MOVED {
            // Only a growth that no limit would refuse.
            let is_small = 2 * len * size_of::<Value>() < crate::BYTES_PER_CHECK;
            return is_small && self.with(|items| items.try_reserve(1).is_ok()) && {
                vm.note_growth((self.capacity() - len) * size_of::<Value>());
                self.quick_push(vm, value)
            };
        }
        vm.note_growth(len.max(4) * size_of::<Value>());
        // Moving a few words is quicker than asking the allocator to resize them.
        let mut larger = Vec::with_capacity((len * 2).max(4));
        self.with(|items| {
            larger.append(items);
            larger.push(value.clone());
            *items = larger;
        });
        true
    }

    #[inline(never)]
    pub fn reserve(&self, vm: &Vm, additional: usize) -> PyResult<()> {
        self.with(|items| vm.reserve_in_object(items, additional))
    }

    #[inline]
    pub fn pop(&self) -> Option<Value> {
        self.with(Vec::pop)
    }

    /// An index past the end appends.
    #[inline]
    pub fn insert(&self, vm: &Vm, index: usize, value: Value) -> PyResult<()> {
        if self.len() == self.capacity() {
            self.reserve(vm, 1)?;
        }
        self.with(|items| items.insert(index.min(items.len()), value));
        Ok(())
    }

    #[inline]
    pub fn remove(&self, index: usize) -> Option<Value> {
        self.with(|items| (index < items.len()).then(|| items.remove(index)))
    }

    #[inline]
    pub fn extend_from_slice(&self, vm: &Vm, more: &[Value]) -> PyResult<()> {
        self.grow(vm, more.len(), |items, part| append_clones(items, &more[part]))
    }

    /// Has `append` add `count` items, in parts between which the limits are checked.
    #[inline]
    fn grow(
        &self,
        vm: &Vm,
        count: usize,
        append: impl Fn(&mut Vec<Value>, Range<usize>),
    ) -> PyResult<()> {
        if count > self.capacity() - self.len() {
            self.reserve(vm, count)?;
        }
        let mut done = 0;
        while count - done > List::ITEMS_PER_CHECK {
            self.with(|items| append(items, done..done + List::ITEMS_PER_CHECK));
            done += List::ITEMS_PER_CHECK;
            vm.check_limits()?;
        }
        self.with(|items| append(items, done..count));
        Ok(())
    }

    /// `list.extend`.
    pub fn extend(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if iterable.is_object(self) {
            return self.grow(vm, self.len(), Vec::extend_from_within);
        }
        // SAFETY: extending this list changes no other.
        match unsafe { iterable.plain_items() } {
            Some(items) => self.extend_from_slice(vm, items),
            None => vm.append_items(self, iterable),
        }
    }

    /// Appends the next `count` items, whose making runs no Python code and changes no list.
    /// `pause` is told of each run of them.
    #[inline(always)]
    pub(crate) fn extend_with(
        &self,
        vm: &Vm,
        mut count: usize,
        mut items: impl Iterator<Item = Value>,
        pause: impl Fn(usize) -> PyResult<()>,
    ) -> PyResult<()> {
        while let run @ 1.. = count.min(List::ITEMS_AT_ONCE) {
            self.reserve(vm, count)?;
            let (slots, mut added) = (self.with(|all| &raw mut all.spare_capacity_mut()[..run]), 0);
            // SAFETY: making the items changes no list, and nothing else reads past the length.
            for slot in unsafe { &mut *slots } {
                let Some(item) = items.next() else { break };
                slot.write(item);
                added += 1;
            }
            // SAFETY: so many slots have just been written.
            self.with(|all| unsafe { all.set_len(all.len() + added) });
            count -= run;
            pause(run)?;
        }
        Ok(())
    }

    /// `self + other`.
    #[inline]
    pub fn concat(&self, vm: &Vm, other: &List) -> PyResult<Ref<List>> {
        let len = self.len() + other.len();
        if len > List::ITEMS_PER_CHECK {
            return self.concat_long(vm, other);
        }
        vm.check_room(len * size_of::<Value>())?;
        // SAFETY: cloning changes no list, and the two parts fill the new one.
        Ok(unsafe {
            vm.new_list_with(len, |slots| {
                let (front, back) = slots.split_at_mut(self.len());
                write_clones(front, self.items());
                write_clones(back, other.items());
            })
        })
    }

    #[cold]
    fn concat_long(&self, vm: &Vm, other: &List) -> PyResult<Ref<List>> {
        let joined = vm.new_list(Vec::new());
        joined.reserve(vm, self.len() + other.len())?;
        for part in [self, other] {
            // SAFETY: extending the new list changes no other.
            joined.extend_from_slice(vm, unsafe { part.items() })?;
        }
        Ok(joined)
    }

    #[inline]
    pub fn to_vec(&self) -> Vec<Value> {
        taipan_meter::assure(self.len() * size_of::<Value>());
        self.with(|items| clones_of(items))
    }

    /// The caller has seen to the limits.
    #[inline]
    pub fn to_tuple(&self, vm: &Vm) -> Ref<super::Tuple> {
        self.with(|items| vm.new_tuple(items))
    }

    /// Lets go of the last item first, as freeing the list does.
    #[inline]
    pub fn clear(&self) {
        if self.capacity() > 0 {
            self.take().into_iter().rev().for_each(drop);
        }
    }

    /// Leaves the list empty.
    pub fn take(&self) -> Vec<Value> {
        self.replace(Vec::new())
    }

    #[inline]
    pub fn replace(&self, new: Vec<Value>) -> Vec<Value> {
        self.with(|items| mem::replace(items, new))
    }

    /// Lends the items to code that runs no Python. Meanwhile the list looks empty.
    #[inline]
    pub fn edit<T>(&self, change: impl FnOnce(&mut Vec<Value>) -> T) -> T {
        let mut items = self.take();
        let result = change(&mut items);
        self.replace(items);
        result
    }

    /// Sees changes made along the way, as a `for` loop does.
    pub fn iter(&self) -> impl Iterator<Item = Value> {
        (0..).map_while(|index| self.get(index))
    }

    /// The span must have been resolved against the list's present length.
    #[inline(always)]
    pub fn slice(&self, vm: &Vm, span: Span) -> Ref<List> {
        if span.count == 0 {
            return vm.new_list(Vec::new());
        }
        taipan_meter::assure(span.count * size_of::<Value>());
        if span.count >= LONG_RUN && span.step == 1 {
            return self.long_slice(vm, span.start as usize, span.count);
        }
        let last =
            span.step.checked_mul(span.count as isize - 1).map(|it| span.start.wrapping_add(it));
        assert!(
            [Some(span.start), last]
                .iter()
                .all(|it| it.is_some_and(|it| (it as usize) < self.len()))
        );
        // SAFETY: every position lies between those two, and the loop fills in the new items.
        unsafe {
            let mut source = self.items().as_ptr().offset(span.start);
            vm.new_list_with(span.count, |slots| {
                for slot in slots {
                    slot.write((*source).clone());
                    source = source.wrapping_offset(span.step);
                }
            })
        }
    }

    #[inline(never)]
    fn long_slice(&self, vm: &Vm, start: usize, count: usize) -> Ref<List> {
        // SAFETY: cloning changes no list, and fills every slot.
        unsafe {
            vm.new_list_with(count, |slots| write_clones(slots, &self.items()[start..][..count]))
        }
    }

    /// Replaces the items from `start` on with a span of `source`, as storing that slice would.
    #[inline(always)]
    pub fn copy_span(&self, vm: &Vm, start: usize, source: &List, span: Span) {
        let is_reversal = span.step == -1 && span.start + 1 == (start + span.count) as isize;
        if is_reversal && std::ptr::eq(self, source) {
            // SAFETY: nothing else uses the list meanwhile.
            return unsafe { self.items_mut()[start..][..span.count].reverse() };
        }
        self.overwrite(vm, start, source, span);
    }

    #[inline(never)]
    fn overwrite(&self, vm: &Vm, start: usize, source: &List, span: Span) {
        // An old item may be all that holds the source.
        let (source, span) = match std::ptr::eq(self, source) {
            true => (self.slice(vm, span), Span { start: 0, step: 1, ..span }),
            false => (source.to_ref(), span),
        };
        // SAFETY: the two are different lists, and freeing an item changes neither.
        let (old, new) = unsafe { (&mut self.items_mut()[start..][..span.count], source.items()) };
        old.iter_mut().zip(span.indices()).rev().for_each(|(old, at)| *old = new[at].clone());
    }

    /// `self * count`.
    #[inline]
    pub fn repeat(&self, vm: &Vm, count: usize) -> PyResult<Ref<List>> {
        let (repeated, total) = (vm.new_list(Vec::new()), self.len().saturating_mul(count));
        repeated.reserve(vm, total)?;
        if total > 0 {
            // SAFETY: filling the new list changes no other.
            repeated.with(|items| append_clones(items, unsafe { self.items() }));
            repeated.with(|items| vm.repeat_values(items, count))?;
        }
        Ok(repeated)
    }

    /// Replaces a range that lies within the list.
    #[inline]
    pub fn splice(&self, vm: &Vm, range: Range<usize>, new: &[Value]) -> PyResult<()> {
        if new.len() == range.len() {
            self.with(|items| {
                items[range].iter_mut().zip(new).rev().for_each(|(item, new)| *item = new.clone())
            });
            return Ok(());
        }
        self.splice_unevenly(vm, range, new)
    }

    fn splice_unevenly(&self, vm: &Vm, range: Range<usize>, new: &[Value]) -> PyResult<()> {
        if new.is_empty() {
            self.with(|items| items.drain(range).rev().for_each(drop));
            return Ok(());
        }
        self.reserve(vm, new.len().saturating_sub(range.len()))?;
        self.with(|items| items.splice(range, new.iter().cloned()).rev().for_each(drop));
        Ok(())
    }
}

impl Field {
    /// For an iterator: the item at `index` of the list that it holds, if it holds one.
    #[inline(always)]
    pub fn list_item(&self, index: usize) -> Option<Value> {
        // SAFETY: the field keeps its object alive, and nothing changes it during the borrow.
        unsafe { self.word().downcast::<List>() }?.get(index)
    }
}

impl Value {
    /// The items of an exact `list` or `tuple`.
    ///
    /// # Safety
    /// The borrow ends before anything changes the list.
    #[inline(always)]
    pub unsafe fn plain_items(&self) -> Option<&[Value]> {
        match self.header()?.shape() {
            ShapeId::TUPLE => self.downcast::<super::Tuple>().map(|tuple| &tuple[..]),
            // SAFETY: by the contract.
            ShapeId::LIST => self.downcast::<List>().map(|list| unsafe { list.items() }),
            _ => None,
        }
    }
}

impl Vm {
    #[inline]
    pub fn new_list(&self, items: Vec<Value>) -> Ref<List> {
        self.note_growth(items.capacity() * size_of::<Value>());
        self.place(true, List { header: Header::new(ShapeId::LIST), items: UnsafeCell::new(items) })
    }

    /// A vector that is filled first goes through the stack, and reading it back stalls the processor.
    ///
    /// # Safety
    /// `fill` writes every slot.
    #[inline(always)]
    pub unsafe fn new_list_with(
        &self,
        count: usize,
        fill: impl FnOnce(&mut [MaybeUninit<Value>]),
    ) -> Ref<List> {
        let (first, _, capacity) = Vec::<Value>::with_capacity(count).into_raw_parts();
        // SAFETY: these are the parts of a vector with room for so many, which are then filled.
        unsafe {
            fill(std::slice::from_raw_parts_mut(first.cast(), count));
            self.new_list(Vec::from_raw_parts(first, count, capacity))
        }
    }
}

impl Drop for List {
    fn drop(&mut self) {
        self.clear();
    }
}

// SAFETY: it owns each of its items.
unsafe impl Trace for List {
    fn outside_size(&self) -> usize {
        self.capacity() * size_of::<Value>()
    }

    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.with(|items| items.trace(visitor));
    }

    fn clear_references(&self) {
        self.take();
    }
}
