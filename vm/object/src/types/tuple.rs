//! `tuple`: items stored right after the header.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::slice;

use super::Span;
use super::clones::write_clones;
use crate::class::{Builtin, Class, ShapeId};
use crate::heap::{Header, Object, SizeClass, Trace, Visitor, core_object, write_object};
use crate::protocol::quick_hash_of_items;
use crate::{Handle, PyResult, Ref, Value, Vm, Word};

/// Invariant: `len` values follow, and never change.
#[repr(C)]
pub struct Tuple {
    header: Header,
    len: usize,
    /// -1 until it is needed.
    hash: Cell<i64>,
}

core_object!(Tuple, Tuple);

impl Tuple {
    pub(crate) const fn size_for(len: usize) -> usize {
        size_of::<Tuple>() + len * size_of::<Value>()
    }

    #[inline(always)]
    fn data(&self) -> *mut Value {
        ptr::with_exposed_provenance_mut(ptr::from_ref(self).addr() + size_of::<Tuple>())
    }

    #[inline(always)]
    fn new(header: Header, len: usize) -> Tuple {
        Tuple { header, len, hash: Cell::new(-1) }
    }

    #[inline]
    pub fn known_hash(&self) -> Option<i64> {
        Some(self.hash.get()).filter(|hash| *hash != -1)
    }

    /// The hash, if it can be had without running Python code.
    #[inline]
    pub(crate) fn quick_hash(&self) -> Option<i64> {
        self.known_hash().or_else(|| quick_hash_of_items(self).inspect(|hash| self.hash.set(*hash)))
    }

    #[inline]
    pub fn hash(&self, vm: &Vm) -> PyResult<i64> {
        self.known_hash()
            .map_or_else(|| vm.hash_items(self).inspect(|hash| self.hash.set(*hash)), Ok)
    }

    /// An exact `tuple`.
    pub fn slice(&self, vm: &Vm, span: Span) -> Ref<Tuple> {
        taipan_meter::admit(Tuple::size_for(span.count));
        match span.contiguous() {
            Some(range) if range.len() == self.len && self.header.shape() == ShapeId::TUPLE => {
                self.to_ref()
            }
            Some(range) => vm.new_tuple(&self[range]),
            None => vm.new_tuple_from(span.indices().map(|index| self[index].clone())),
        }
    }

    /// Makes a tuple of `len > 0` items if that takes no more than popping a free list.
    ///
    /// # Safety
    /// `item` gives an owned value for each index, and does not use the heap.
    #[inline(always)]
    pub unsafe fn quick(vm: &Vm, len: usize, mut item: impl FnMut(usize) -> Word) -> Option<Word> {
        let cell = vm.heap.pop_cell(SizeClass::new(Tuple::size_for(len), true)?)?;
        // SAFETY: the cell has room, and nothing sees the tuple until it is filled.
        unsafe {
            let tuple = write_object(cell, Tuple::new(Header::new(ShapeId::TUPLE), len));
            (0..len).for_each(|index| tuple.data().cast::<Word>().add(index).write(item(index)));
            Some(tuple.into_word())
        }
    }

    /// # Safety
    /// `cell` is fresh and has room for `len` items.
    #[inline(always)]
    unsafe fn write(
        cell: NonNull<Header>,
        header: Header,
        len: usize,
        mut items: impl Iterator<Item = Value>,
    ) -> Ref<Tuple> {
        // SAFETY: by the contract.
        unsafe {
            // The iterator may look at the heap, so the tuple is whole at every step.
            let tuple = write_object(cell, Tuple::new(header, 0));
            for index in 0..len {
                tuple.data().add(index).write(items.next().unwrap_or(Value::NONE));
                (*cell.cast::<Tuple>().as_ptr()).len = index + 1;
            }
            tuple
        }
    }
}

impl Vm {
    #[inline]
    pub fn new_tuple(&self, items: &[Value]) -> Ref<Tuple> {
        self.concat_tuples(items, &[])
    }

    /// A tuple of the items of both.
    #[inline(always)]
    pub fn concat_tuples(&self, first: &[Value], second: &[Value]) -> Ref<Tuple> {
        let len = first.len() + second.len();
        if len == 0 {
            return self.empty_tuple();
        }
        let cell = self.allocate(Tuple::size_for(len), true);
        // SAFETY: the cell has room, and nothing sees the tuple until it is filled.
        unsafe {
            let tuple = write_object(cell, Tuple::new(Header::new(ShapeId::TUPLE), len));
            write_clones(slice::from_raw_parts_mut(tuple.data().cast(), first.len()), first);
            let rest = tuple.data().add(first.len()).cast();
            write_clones(slice::from_raw_parts_mut(rest, second.len()), second);
            tuple
        }
    }

    /// A tuple of what `item` gives for each position below `most`, up to its first `None`. That may
    /// run Python code. The result is never the shared empty tuple, so drop it if it is empty.
    #[inline(always)]
    pub fn gather_tuple(
        &self,
        most: usize,
        mut item: impl FnMut(usize) -> PyResult<Option<Value>>,
    ) -> PyResult<Ref<Tuple>> {
        let cell = self.try_allocate(Tuple::size_for(most), true)?;
        // SAFETY: the cell has room, and the tuple is whole at every step.
        unsafe {
            let tuple = write_object(cell, Tuple::new(Header::new(ShapeId::TUPLE), 0));
            for position in 0..most {
                let Some(item) = item(position)? else { break };
                tuple.data().add(position).write(item);
                (*cell.cast::<Tuple>().as_ptr()).len = position + 1;
            }
            // Code that found it through the collector may have hashed a part.
            tuple.hash.set(-1);
            Ok(tuple)
        }
    }

    /// The iterator must not run Python code.
    #[inline]
    pub fn new_tuple_from<I>(&self, items: I) -> Ref<Tuple>
    where
        I: IntoIterator<Item = Value, IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        let len = items.len();
        if len == 0 {
            return self.empty_tuple();
        }
        let cell = self.allocate(Tuple::size_for(len), true);
        // SAFETY: the cell has room.
        unsafe { Tuple::write(cell, Header::new(ShapeId::TUPLE), len, items) }
    }

    /// As [`Vm::new_tuple_from`], for items that can then stay in registers.
    #[inline(always)]
    pub fn new_tuple_of<const N: usize>(&self, items: [Value; N]) -> Ref<Tuple> {
        const { assert!(N > 0) };
        let items = ManuallyDrop::new(items);
        let cell = self.allocate(Tuple::size_for(N), true);
        // SAFETY: the cell has room, and the items move into it.
        unsafe {
            let tuple = write_object(cell, Tuple::new(Header::new(ShapeId::TUPLE), N));
            (0..N).for_each(|index| {
                tuple.data().cast::<Word>().add(index).write(items[index].word())
            });
            tuple
        }
    }

    pub fn empty_tuple(&self) -> Ref<Tuple> {
        self.empty_tuple.get().unwrap_or_else(|| {
            let tuple = self.place(false, Tuple::new(Header::new(ShapeId::TUPLE), 0));
            self.empty_tuple.set(tuple.clone());
            tuple
        })
    }

    /// An instance of a class based on `tuple`.
    pub fn new_tuple_instance(&self, class: &Class, items: &[Value]) -> Ref<Tuple> {
        assert!(ptr::eq(class.layout(), Tuple::LAYOUT), "{class} is not a tuple");
        if class.is_builtin(Builtin::Tuple) {
            return self.new_tuple(items);
        }
        let (cell, header) = self.allocate_instance(class, Tuple::size_for(items.len()));
        // SAFETY: the cell has room.
        unsafe { Tuple::write(cell, header, items.len(), items.iter().cloned()) }
    }
}

impl Deref for Tuple {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        // SAFETY: by the invariant.
        unsafe { slice::from_raw_parts(self.data(), self.len) }
    }
}

// SAFETY: it owns each of its items.
unsafe impl Trace for Tuple {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.iter().for_each(|item| item.trace(visitor));
    }
}

impl Drop for Tuple {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: by the invariant.
        (0..self.len).rev().for_each(|index| unsafe { self.data().add(index).drop_in_place() });
    }
}
