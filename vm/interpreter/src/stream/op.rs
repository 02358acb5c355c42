//! An op in executable form, and the pointer that walks over ops.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::NonNull;
use std::slice;

use taipan_object::Word;
use taipan_specializer::{OpKind, Property};

/// How an operand is held. A constant, so that handlers can be generic over it.
pub type Mode = u8;

/// The first three modes of inputs, and of destinations, are those that an op can have. The others
/// are for handlers alone.
pub mod mode {
    use super::Mode;

    /// In a slot that keeps its reference.
    pub const BORROWED: Mode = 0;
    /// In a slot whose reference the op takes.
    pub const OWNED: Mode = 1;
    /// In the stream's pool.
    pub const LITERAL: Mode = 2;
    /// Whichever the op says.
    pub const DYNAMIC: Mode = 3;
    /// Borrowed, in the accumulator.
    pub const ACCUMULATED: Mode = 4;
    /// A float with no tag, in the accumulator.
    pub const UNBOXED: Mode = 5;
    /// Borrowed or owned, which is the same for a number.
    pub const IN_SLOT: Mode = 6;

    /// A destination whose old value is released.
    pub const LOCAL: Mode = BORROWED;
    /// A destination that holds nothing.
    pub const TEMPORARY: Mode = OWNED;
    pub const NOWHERE: Mode = LITERAL;
}

/// A handler without its type, which the layers that know about frames give back to it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct AnyHandler(pub unsafe fn());

/// The fields and the cache together.
const WORDS: usize = 5;
/// Of a jump, of a list, or of the flag of an op that suspends.
const LAST_FIELD: usize = 2;

/// Invariant: the words start with the op's fields, and end with the cache that its handler expects.
///
/// The fields are the destination if there is one, the inputs, and then a jump or a list. Each is
/// an offset in bytes: from the frame for a slot, and otherwise from the op.
#[repr(C, align(32))]
pub struct LinkedOp {
    handler: Cell<AnyHandler>,
    pub kind: OpKind,
    /// Two bits for each input, then two for the destination. A call's receiver counts as input 1.
    modes: u8,
    /// [`LinkedOp::WIDE`] if it does not fit. `ForIter` and `Send` have the offset of their body.
    short_arg: u16,
    words: UnsafeCell<[MaybeUninit<i32>; WORDS]>,
}

const _: () = assert!(size_of::<LinkedOp>() == 32);

impl LinkedOp {
    /// The stream has the real argument.
    pub const WIDE: u16 = u16::MAX;

    pub fn new(
        handler: AnyHandler,
        kind: OpKind,
        modes: [Mode; 4],
        arg: u16,
        fields: [i32; 3],
    ) -> Self {
        LinkedOp {
            handler: Cell::new(handler),
            kind,
            modes: modes.iter().rev().fold(0, |modes, mode| modes << 2 | mode),
            short_arg: arg,
            words: UnsafeCell::new([fields[0], fields[1], fields[2], 0, 0].map(MaybeUninit::new)),
        }
    }

    const fn field_count(kind: OpKind) -> usize {
        if kind.has_list() || kind.has(Property::Jumps) || kind.has(Property::Suspends) {
            return LAST_FIELD + 1;
        }
        kind.has_result() as usize + kind.input_count()
    }

    /// In bytes. A larger cache goes out of line.
    pub const fn cache_room(kind: OpKind) -> usize {
        (WORDS - LinkedOp::field_count(kind)) * size_of::<i32>()
    }

    #[inline(always)]
    pub fn handler(&self) -> AnyHandler {
        self.handler.get()
    }

    /// # Safety
    /// The handler suits the op's kind and modes, and the cache is what it expects.
    #[inline(always)]
    pub unsafe fn set_handler(&self, handler: AnyHandler) {
        self.handler.set(handler);
    }

    #[inline(always)]
    pub fn mode(&self, input: usize) -> Mode {
        self.modes >> (2 * input) & 3
    }

    #[inline(always)]
    pub fn destination_mode(&self) -> Mode {
        self.modes >> 6
    }

    /// Each mode but the first has a bit of its own, which is quicker to test.
    #[inline(always)]
    pub fn has_temporary(&self) -> bool {
        self.modes & mode::TEMPORARY << 6 != 0
    }

    #[inline(always)]
    pub fn discards_result(&self) -> bool {
        self.modes & mode::NOWHERE << 6 != 0
    }

    #[inline(always)]
    pub fn short_arg(&self) -> u16 {
        self.short_arg
    }

    #[inline(always)]
    pub fn field(&self, index: usize) -> i32 {
        debug_assert!(index < LinkedOp::field_count(self.kind), "{:?} lacks that field", self.kind);
        // SAFETY: a cache that reaches into these words starts with a shape or a pointer.
        unsafe { (*self.words.get())[index].assume_init() }
    }

    #[inline(always)]
    pub fn destination(&self) -> i32 {
        debug_assert!(self.kind.has_result(), "{:?} has no destination", self.kind);
        self.field(0)
    }

    pub fn input_field(&self, input: usize) -> i32 {
        self.field(usize::from(self.kind.has_result()) + input)
    }

    /// Whether a generator that is suspended here must ask the listeners where to go on.
    #[inline(always)]
    pub fn is_outdated(&self) -> bool {
        debug_assert!(self.kind.has(Property::Suspends));
        self.field(LAST_FIELD) != 0
    }

    pub(super) fn set_outdated(&self, is_outdated: bool) {
        assert!(self.kind.has(Property::Suspends));
        // SAFETY: no reference into the words outlasts a method.
        unsafe { (*self.words.get())[LAST_FIELD].write(is_outdated.into()) };
    }

    #[inline(always)]
    fn cache_place(&self, size: usize) -> *mut u8 {
        debug_assert!(size <= LinkedOp::cache_room(self.kind), "too large for {:?}", self.kind);
        self.words.get().wrapping_add(1).cast::<u8>().wrapping_sub(size)
    }

    /// # Safety
    /// The cache ends with a `C`.
    #[inline(always)]
    pub unsafe fn cache<C: Copy>(&self) -> C {
        // SAFETY: by the contract.
        unsafe { self.cache_place(size_of::<C>()).cast::<C>().read_unaligned() }
    }

    /// # Safety
    /// The cache ends with a `u32`, which its handler may change while it runs.
    #[inline(always)]
    pub unsafe fn counter<'a>(&self) -> &'a Cell<u32> {
        // SAFETY: by the contract. The words are aligned, and are in a cell.
        unsafe { &*self.cache_place(size_of::<u32>()).cast() }
    }

    /// Overwrites the end of the cache.
    ///
    /// # Safety
    /// The bytes fit the op's room, and make the cache what its handler expects when it next runs.
    pub unsafe fn write_cache(&self, bytes: &[MaybeUninit<u8>]) {
        // SAFETY: by the contract, and no reference into the words outlasts a method.
        unsafe { self.cache_place(bytes.len()).copy_from(bytes.as_ptr().cast(), bytes.len()) };
    }
}

/// An entry of a list: an offset as in a field, with its mode in the low bits.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ListEntry(pub i32);

impl ListEntry {
    #[inline(always)]
    pub fn mode(self) -> Mode {
        self.0 as u8 & 3
    }

    #[inline(always)]
    pub fn offset(self) -> i32 {
        self.0 & !3
    }
}

/// The instruction pointer.
///
/// Invariant: it points to an op of a live stream, which was linked from verified bytecode. So its
/// jumps land on ops, an op that falls through has a next, and operands hold what their modes say.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ip(NonNull<LinkedOp>);

impl Deref for Ip {
    type Target = LinkedOp;

    #[inline(always)]
    fn deref(&self) -> &LinkedOp {
        // SAFETY: a stream lives as long as its code, which the frame holds.
        unsafe { self.0.as_ref() }
    }
}

impl Ip {
    /// # Safety
    /// `op` meets the invariant.
    #[inline(always)]
    pub unsafe fn new(op: *const ()) -> Ip {
        // SAFETY: an op's address is not null.
        Ip(unsafe { NonNull::new_unchecked(op.cast_mut().cast()) })
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *const () {
        self.0.as_ptr().cast()
    }

    /// The address so many bytes from the op.
    #[inline(always)]
    pub fn relative<T>(self, bytes: i32) -> *const T {
        self.as_ptr().wrapping_byte_offset(bytes as isize).cast()
    }

    #[inline(always)]
    pub fn next(self) -> Ip {
        debug_assert!(!self.kind.has(Property::Ends), "{:?} has no next op", self.kind);
        // SAFETY: the verifier checked that control does not run off the end.
        Ip(unsafe { self.0.add(1) })
    }

    /// # Safety
    /// The op is not the first of its stream.
    #[inline(always)]
    pub unsafe fn previous(self) -> Ip {
        // SAFETY: by the contract.
        Ip(unsafe { self.0.sub(1) })
    }

    #[inline(always)]
    pub fn jump(self) -> Ip {
        debug_assert!(self.kind.has(Property::Jumps), "{:?} does not jump", self.kind);
        // SAFETY: the verifier checked that every jump lands on an op of this stream.
        unsafe { Ip::new(self.relative(self.field(LAST_FIELD))) }
    }

    #[inline(always)]
    pub fn body(self) -> Ip {
        debug_assert!(matches!(self.kind, OpKind::ForIter | OpKind::Send));
        // SAFETY: the body is the op after this one, or after the one that this is a copy of.
        unsafe { Ip::new(self.relative((self.short_arg as i16).into())) }
    }

    /// An input, if it is a literal.
    pub fn literal(self, input: usize) -> Option<Word> {
        // SAFETY: linking put it in the stream's pool.
        (self.mode(input) == mode::LITERAL)
            .then(|| unsafe { *self.relative(self.input_field(input)) })
    }

    pub fn listed_literal(self, index: usize) -> Option<Word> {
        let entry = self.list()[index];
        // SAFETY: as for `literal`.
        (entry.mode() == mode::LITERAL).then(|| unsafe { *self.relative(entry.offset()) })
    }

    #[inline(always)]
    fn first_entry(self) -> *const ListEntry {
        debug_assert!(self.kind.has_list(), "{:?} has no list", self.kind);
        self.relative(self.field(LAST_FIELD))
    }

    #[inline(always)]
    pub fn list<'a>(self) -> &'a [ListEntry] {
        let first = self.first_entry();
        // SAFETY: linking put the list in the stream's pool, after its length.
        unsafe { slice::from_raw_parts(first, first.sub(1).read().0 as usize) }
    }

    /// # Safety
    /// The list is longer than `index`.
    #[inline(always)]
    pub unsafe fn listed(self, index: usize) -> ListEntry {
        debug_assert!(index < self.list().len());
        // SAFETY: by the contract.
        unsafe { self.first_entry().add(index).read() }
    }
}
