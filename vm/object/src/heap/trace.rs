//! How the collector finds and breaks the references that Rust data holds.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::{Header, Object, Page};
use crate::{Field, Handle, Ref, Value, Word};

/// Few enough for the processor to fetch all of their headers at once.
const BATCH: usize = 32;

/// Gathers the references that objects hold, and hands them over a batch at a time. Each object is
/// being fetched from memory while its batch fills.
pub struct Visitor<'a> {
    batch: [Word; BATCH],
    len: usize,
    take: &'a mut dyn FnMut(&[Word]),
    /// Whether to take what cannot be part of a cycle too: numbers, strings and the like.
    wants_leaves: bool,
}

impl<'a> Visitor<'a> {
    pub(super) fn new(wants_leaves: bool, take: &'a mut dyn FnMut(&[Word])) -> Visitor<'a> {
        Visitor { batch: [Word::UNBOUND; BATCH], len: 0, take, wants_leaves }
    }

    pub(crate) fn wants_leaves(&self) -> bool {
        self.wants_leaves
    }

    /// # Safety
    /// The object being traced owns a reference to `word`.
    #[inline]
    pub unsafe fn visit_word(&mut self, word: Word) {
        if self.wants_leaves
            // SAFETY: the owner keeps it alive. Its page is more often in the cache than it is itself.
            || word.is_object() && unsafe { Page::containing(word) }.may_hold_cycles
        {
            self.add(word);
        }
    }

    #[inline]
    fn add(&mut self, word: Word) {
        prefetch(word);
        self.batch[self.len % BATCH] = word;
        self.len += 1;
        if self.len == BATCH {
            self.flush();
        }
    }

    /// Hands over what has been gathered.
    #[inline(never)]
    pub(super) fn flush(&mut self) {
        (self.take)(&self.batch[..std::mem::take(&mut self.len)]);
    }
}

#[inline(always)]
fn prefetch(_word: Word) {
    // SAFETY: it is only a hint, for any address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(_word.0 as usize));
    }
}

/// Data that may own references. Derive it.
///
/// # Safety
/// [`Trace::trace`] visits only references that the data owns, and each at most once. The collector
/// takes an object for garbage when the visits add up to its count.
pub unsafe trait Trace {
    /// False if it never owns one, which spares the collector from looking.
    const CAN_REFER: bool = true;

    /// Visits each owned reference once. One that is left out can only keep a cycle alive.
    fn trace(&self, visitor: &mut Visitor<'_>);

    /// Drops the references that can change. Every cycle passes through one of those.
    fn clear_references(&self) {}

    /// As [`Trace::clear_references`], inside a `RefCell`, where more can change.
    fn clear_owned(&mut self) {
        self.clear_references();
    }

    /// The bytes of the buffers that it owns, for the memory limit.
    fn outside_size(&self) -> usize {
        0
    }

    /// For a payload whose class has `__del__`: false if calling it would do nothing.
    fn wants_finalizer(&self) -> bool {
        true
    }
}

// SAFETY: a handle owns its reference.
unsafe impl Trace for Value {
    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        // SAFETY: a handle owns its reference.
        unsafe { visitor.visit_word(self.word()) }
    }

    fn clear_owned(&mut self) {
        *self = Value::NONE;
    }
}

// SAFETY: a handle owns its reference.
unsafe impl<O: Object> Trace for Ref<O> {
    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.as_value().trace(visitor);
    }
}

// SAFETY: a field owns its reference.
unsafe impl<H: Handle> Trace for Field<H> {
    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        // SAFETY: a field owns its reference.
        unsafe { visitor.visit_word(self.word()) }
    }

    fn clear_references(&self) {
        self.take();
    }
}

/// A borrowed cell is in use, so its contents count as held from outside.
// SAFETY: it visits each of its parts once, and has them to itself.
unsafe impl<T: Trace> Trace for RefCell<T> {
    const CAN_REFER: bool = T::CAN_REFER;

    fn outside_size(&self) -> usize {
        self.try_borrow().map_or(0, |contents| contents.outside_size())
    }

    fn trace(&self, visitor: &mut Visitor<'_>) {
        if let Ok(contents) = self.try_borrow() {
            contents.trace(visitor);
        }
    }

    fn clear_references(&self) {
        if let Ok(mut contents) = self.try_borrow_mut() {
            contents.clear_owned();
        }
    }
}

// SAFETY: it visits each of its parts once, and has them to itself.
unsafe impl<T: Trace + ?Sized> Trace for Box<T> {
    fn outside_size(&self) -> usize {
        size_of_val::<T>(self) + T::outside_size(self)
    }

    fn trace(&self, visitor: &mut Visitor<'_>) {
        T::trace(self, visitor);
    }

    fn clear_references(&self) {
        T::clear_references(self);
    }

    fn clear_owned(&mut self) {
        T::clear_owned(self);
    }
}

macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty: |$it:ident| $items:expr, $empty:expr, $capacity:expr;)*) => {$(
        // SAFETY: it visits each of its parts once, and has them to itself.
        unsafe impl<T: Trace, $($generics)*> Trace for $collection {
            fn trace(&self, visitor: &mut Visitor<'_>) {
                let $it = self;
                $items.for_each(|item| item.trace(visitor));
            }

            fn clear_references(&self) {
                let $it = self;
                $items.for_each(Trace::clear_references);
            }

            fn clear_owned(&mut self) {
                let $it = self;
                $empty;
            }

            fn outside_size(&self) -> usize {
                let $it = self;
                $capacity * size_of::<T>() + $items.map(Trace::outside_size).sum::<usize>()
            }
        }
    )*};
}

collections! {
    [] Option<T>: |it| it.iter(), it.take(), 0;
    [] OnceCell<T>: |it| it.get().into_iter(), it.take(), 0;
    [] Vec<T>: |it| it.iter(), it.clear(), it.capacity();
    [] VecDeque<T>: |it| it.iter(), it.clear(), it.capacity();
    [] [T]: |it| it.iter(), it.iter_mut().for_each(Trace::clear_owned), 0;
    [const N: usize] [T; N]: |it| it.iter(), it.iter_mut().for_each(Trace::clear_owned), 0;
    [K, S] hashbrown::HashMap<K, T, S>: |it| it.values(), it.clear(), it.capacity();
}

// SAFETY: it visits each of its parts once, and has them to itself.
unsafe impl<A: Trace, B: Trace> Trace for (A, B) {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.0.trace(visitor);
        self.1.trace(visitor);
    }

    fn clear_references(&self) {
        self.0.clear_references();
        self.1.clear_references();
    }

    fn clear_owned(&mut self) {
        self.0.clear_owned();
        self.1.clear_owned();
    }

    fn outside_size(&self) -> usize {
        self.0.outside_size() + self.1.outside_size()
    }
}

/// Wraps data from another crate that holds no Python objects.
#[derive(Clone, Default)]
pub struct Untraced<T>(pub T);

impl<T> Deref for Untraced<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Untraced<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Data that can tell the bytes of the buffers that it owns.
pub trait Footprint {
    fn footprint(&self) -> usize;
}

impl<T> Footprint for Vec<T> {
    fn footprint(&self) -> usize {
        self.capacity() * size_of::<T>()
    }
}

impl Footprint for taipan_meter::ByteBuf {
    fn footprint(&self) -> usize {
        self.capacity()
    }
}

impl<T: ?Sized> Footprint for Box<T> {
    fn footprint(&self) -> usize {
        size_of_val::<T>(self)
    }
}

impl<T: Footprint> Footprint for Option<T> {
    fn footprint(&self) -> usize {
        self.as_ref().map_or(0, T::footprint)
    }
}

impl<T: Footprint> Footprint for RefCell<T> {
    fn footprint(&self) -> usize {
        self.try_borrow().map_or(0, |contents| contents.footprint())
    }
}

/// Each owner has its share.
impl<T: Footprint> Footprint for Rc<T> {
    fn footprint(&self) -> usize {
        (size_of::<T>() + T::footprint(self)) / Rc::strong_count(self)
    }
}

/// As [`Untraced`], for data whose size the program chooses, which the memory limit must see.
#[derive(Clone, Default)]
pub struct Counted<T>(pub T);

impl<T> Deref for Counted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Counted<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

macro_rules! without_references {
    ($([$($generics:tt)*] $leaf:ty $(: |$it:ident| $size:expr)?,)* ; $($plain:ty),*) => {
        $(
        // SAFETY: it visits nothing.
        unsafe impl<$($generics)*> Trace for $leaf {
            const CAN_REFER: bool = false;

            fn trace(&self, _: &mut Visitor<'_>) {}

            $(fn outside_size(&self) -> usize {
                let $it = self;
                $size
            })?
        })*
        $(without_references!([] $plain, ;);)*
    };
}

without_references! {
    [T] Untraced<T>, [T: Copy] Cell<T>, [T: ?Sized] &'static T,
    [T: Footprint] Counted<T>: |it| it.0.footprint(),
    [] String: |it| it.capacity(),
    [] taipan_text::TextBuf: |it| it.byte_len(),
    [] dashu_int::IBig: |it| size_of_val(it.as_sign_words().1),
    [] taipan_bytecode::Bytecode: |it| it.instructions.len() + it.line_table.len(),;
    (), bool, char, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64, Header
}
