//! What feedback and caches are made of.

use std::fmt;
use std::ops::Deref;
use std::ptr::NonNull;

use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::heap::{Header, Kind};
use taipan_object::native::{FunctionDef, Lent};
use taipan_object::prelude::*;
use taipan_specializer::feedback::{self, Ids};

use super::AnyHandler;

/// A pointer that a site holds without a reference. Its alignment is that of a shape, so that the
/// two fill twelve bytes.
///
/// Invariant: whatever owns the target resets the site before the target dies or moves. That takes
/// Python code, so a handler may follow the pointer until it runs any.
#[repr(C, packed(4))]
pub struct Watched<T>(NonNull<T>);

impl<T> Watched<T> {
    /// # Safety
    /// The site that will hold the result is registered to be reset, as the invariant says.
    pub unsafe fn new(target: &T) -> Watched<T> {
        Watched(target.into())
    }

    pub fn of_static(target: &'static T) -> Watched<T> {
        Watched(target.into())
    }

    #[inline(always)]
    pub fn get<'a>(self) -> &'a T {
        // SAFETY: the site would have been reset had the target gone.
        unsafe { { self.0 }.as_ref() }
    }

    #[inline(always)]
    pub fn word(self) -> Word {
        Word::from_address(self.get())
    }
}

impl Watched<Header> {
    #[inline(always)]
    pub fn value(self) -> Lent {
        // SAFETY: a header is the start of an object, which its class keeps alive.
        unsafe { Lent::new(self.word()) }
    }
}

impl Watched<Field> {
    /// What the cell holds now. A dict has no empty cell, but a property may lack a function.
    #[inline(always)]
    pub fn value(self) -> Lent {
        // SAFETY: the cell owns it, and only Python code can change that.
        unsafe { Lent::new(self.get().word()) }
    }
}

impl<T> Clone for Watched<T> {
    fn clone(&self) -> Watched<T> {
        *self
    }
}

impl<T> Copy for Watched<T> {}

impl<T> PartialEq for Watched<T> {
    fn eq(&self, other: &Watched<T>) -> bool {
        self.word() == other.word()
    }
}

impl<T> fmt::Debug for Watched<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        { self.0 }.fmt(out)
    }
}

/// The value of a global, which a site holds as it does a [`Watched`] pointer.
#[derive(Clone, Copy, PartialEq, Debug)]
#[repr(C, packed(4))]
pub struct Constant(Word);

impl Constant {
    /// # Safety
    /// The site that will hold the result is registered to be reset before the global changes.
    pub unsafe fn new(value: &Value) -> Constant {
        Constant(value.word())
    }

    #[inline(always)]
    pub fn value(self) -> Lent {
        // SAFETY: the site would have been reset had the namespace given it up.
        unsafe { Lent::new(self.0) }
    }
}

/// What a guard compares: the shape of an object, or the version of a class that is the object.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Key(pub u32);

impl Key {
    /// Nothing has it.
    pub const NONE: Key = Key(ShapeId::FREE.bits());

    #[inline(always)]
    pub fn of(value: &Value) -> Key {
        Key(value.shape().bits())
    }

    /// `None` for a value that is not in the heap, which takes less to find out.
    #[inline(always)]
    pub fn of_object(value: &Value) -> Option<Key> {
        value.header().map(|header| Key(header.shape().bits()))
    }

    /// `None` once versions have grown too large. No shape has the kind that these have.
    #[inline(always)]
    pub fn of_class(class: &Class) -> Option<Key> {
        u32::try_from(class.version() << 8 | Kind::Free as u64).ok().map(Key)
    }

    pub fn is_of_class(self) -> bool {
        self.0 as u8 == Kind::Free as u8
    }

    /// Whether a value that is not in the heap can have it.
    pub fn may_be_immediate(self) -> bool {
        let words = [Word::small_int(0), Word::float(0.0).unwrap_or(Word::NONE), Word::TRUE];
        let singletons = [Word::NONE, Word::NOT_IMPLEMENTED, Word::ELLIPSIS];
        words.into_iter().chain(singletons).any(|word| ShapeId::of_immediate(word).bits() == self.0)
    }

    #[inline(always)]
    pub fn fits(self, value: &Value) -> bool {
        Key::of_object(value) == Some(self)
    }
}

/// What the ids in feedback are here.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Pointers;

impl Ids for Pointers {
    type Shape = Key;
    type Cell = Watched<Field>;
    type Object = Watched<Header>;
    type Constant = Constant;
    type Class = Watched<Class>;
    type Function = Watched<Function>;
    type Native = Watched<FunctionDef>;
    type Accessor = Watched<Native<GetSet>>;
    /// Only ever a guess, which is compared.
    type Entry = usize;
}

pub type Feedback = feedback::Feedback<Pointers>;

/// The variant of an op's handler that takes an input from the accumulator. It is kept as a
/// distance from a fixed address, since a whole pointer would not fit beside a cache.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct AccumulatorEntry(i32);

static ORIGIN: u8 = 0;

impl AccumulatorEntry {
    pub fn new(handler: AnyHandler) -> AccumulatorEntry {
        let address = (handler.0 as *const ()).expose_provenance();
        let distance = address.wrapping_sub((&raw const ORIGIN).addr()) as isize;
        AccumulatorEntry(distance.try_into().expect("a program is smaller than 2 GiB"))
    }

    #[inline(always)]
    pub fn handler(self) -> AnyHandler {
        let address = (&raw const ORIGIN).addr().wrapping_add_signed(self.0 as isize);
        // SAFETY: it is the address of the handler that `new` was given.
        unsafe { std::mem::transmute(std::ptr::with_exposed_provenance::<()>(address)) }
    }
}

/// The cache of a handler that can pass its result to the next op in the accumulator.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Forwarding<C: Copy> {
    pub cache: C,
    /// Last, where the stream updates it whenever the next op changes its handler.
    pub entry: AccumulatorEntry,
}

/// A cache that is too large for its op. The site owns it until it is next given a handler.
#[derive(Clone, Copy)]
pub struct OutOfLine<C>(pub Watched<C>);

impl<C> Deref for OutOfLine<C> {
    type Target = C;

    #[inline(always)]
    fn deref(&self) -> &C {
        self.0.get()
    }
}
