//! An op in executable form, and the pointer that walks over ops.

use std::cell::Cell;
use std::ops::Deref;
use std::ptr::NonNull;
use std::slice;

use taipan_object::native::Lent;
use taipan_object::{Handle, Value, Word};
use taipan_specializer::{OpKind, Warmth};

use crate::dispatch::{Carry, Handler};
use crate::frame::Fp;

/// How an operand is held. A constant, so that handlers can be generic over it.
pub type Mode = u8;
/// In a slot that keeps its reference. As a destination: a local, whose old value is released.
pub const BORROWED: Mode = 0;
/// In a slot whose reference the op takes. As a destination: a slot that holds nothing.
pub const OWNED: Mode = 1;
/// In the stream's pool. As a destination: nowhere.
pub const LITERAL: Mode = 2;
/// For a handler that reads the mode from the op.
pub const DYNAMIC: Mode = 3;
/// For a handler that gets the operand from the op before it, or gives its result to the op after
/// it, as a borrowed word in a register.
pub const CARRIED: Mode = 4;
/// As [`CARRIED`], for a float with no tag.
pub const UNBOXED: Mode = 5;

#[repr(C)]
pub struct Op {
    pub handler: Cell<Handler>,
    /// The handler of the next op that takes this one's result in a register.
    pub relay: Cell<Handler>,
    /// The destination's offset in bytes from the frame.
    pub destination: i32,
    /// Offsets in bytes: from the frame for a slot, and otherwise from this op. The last also
    /// holds a jump or a list, and the middle one the body of `ForIter` and `Send`.
    pub operands: [i32; 3],
    pub arg: u32,
    pub kind: OpKind,
    /// Two bits for each input, then two for the destination.
    pub modes: u8,
    pub warmth: Cell<Warmth>,
    /// Means whatever the present handler says.
    pub cache: [Cell<u64>; 2],
}

impl Op {
    #[inline(always)]
    pub fn mode(&self, input: usize) -> Mode {
        self.modes >> (2 * input) & 3
    }

    #[inline(always)]
    pub fn destination_mode(&self) -> Mode {
        self.modes >> 6
    }

    /// Whether the destination is [`OWNED`], which is the only one of its modes with this bit.
    #[inline(always)]
    pub fn has_temporary(&self) -> bool {
        self.modes & OWNED << 6 != 0
    }

    /// For a destination that is not a temporary.
    #[inline(always)]
    pub fn has_local(&self) -> bool {
        self.modes & LITERAL << 6 == 0
    }

    /// A cache word as a reference.
    ///
    /// # Safety
    /// The word is the address of a `T` that is still alive.
    #[inline(always)]
    pub unsafe fn cached<'a, T>(&self, index: usize) -> &'a T {
        // SAFETY: by the contract.
        unsafe { Word(self.cache[index].get()).object() }
    }
}

/// An operand in a list: an offset as in [`Op::operands`], with its mode in the low bits.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Listed(pub i32);

impl Listed {
    #[inline(always)]
    pub fn mode(self) -> Mode {
        self.0 as u8 & 3
    }

    #[inline(always)]
    pub fn offset(self) -> i32 {
        self.0 & !3
    }
}

/// Invariant: points into the stream of code that the frame it is used with is running. The stream
/// was linked from verified bytecode, so its jumps land on ops and its operands hold what their
/// modes say.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ip(NonNull<Op>);

impl Deref for Ip {
    type Target = Op;

    #[inline(always)]
    fn deref(&self) -> &Op {
        // SAFETY: by the invariant.
        unsafe { self.0.as_ref() }
    }
}

impl Ip {
    /// # Safety
    /// `op` meets the invariant.
    #[inline(always)]
    pub unsafe fn new(op: *const Op) -> Ip {
        // SAFETY: by the invariant, it is not null.
        Ip(unsafe { NonNull::new_unchecked(op.cast_mut()) })
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *const Op {
        self.0.as_ptr()
    }

    #[inline(always)]
    fn relative<T>(self, bytes: i32) -> *const T {
        self.as_ptr().wrapping_byte_offset(bytes as isize).cast()
    }

    #[inline(always)]
    pub fn next(self) -> Ip {
        // SAFETY: no op that falls through is the last.
        Ip(unsafe { self.0.add(1) })
    }

    /// This op, or the first after it that is not a probe.
    pub fn past_probes(self) -> Ip {
        if self.kind == OpKind::Probe { self.next().past_probes() } else { self }
    }

    /// For an op that is known not to be the first.
    #[inline(always)]
    pub fn previous(self) -> Ip {
        // SAFETY: as the comment above says.
        Ip(unsafe { self.0.sub(1) })
    }

    #[inline(always)]
    pub fn jump(self) -> Ip {
        // SAFETY: by the invariant.
        unsafe { Ip::new(self.relative(self.operands[2])) }
    }

    #[inline(always)]
    pub fn body(self) -> Ip {
        // SAFETY: by the invariant.
        unsafe { Ip::new(self.relative(self.operands[1])) }
    }

    /// The op's list, whose length is stored before it.
    #[inline(always)]
    pub fn list<'a>(self) -> &'a [Listed] {
        let first = self.relative::<Listed>(self.operands[2]);
        // SAFETY: by the invariant.
        unsafe { slice::from_raw_parts(first, first.sub(1).read().0 as usize) }
    }

    /// An entry of the list that the op is known to have.
    #[inline(always)]
    pub fn listed(self, index: usize) -> Listed {
        // SAFETY: by the invariant.
        unsafe { self.relative::<Listed>(self.operands[2]).add(index).read() }
    }

    /// The mode is one that an op can have. Each of those has its own bit, which is quicker to test.
    #[inline(always)]
    fn read(self, fp: Fp, offset: i32, mode: Mode) -> Input {
        let place = if mode & LITERAL != 0 {
            self.relative(offset)
        } else {
            fp.at(offset).as_ptr().cast_const()
        };
        // SAFETY: by the invariant.
        Input { word: unsafe { *place }, place: Some(place), is_owned: mode & OWNED != 0 }
    }

    #[inline(always)]
    pub fn input<const MODE: Mode>(self, fp: Fp, index: usize) -> Input {
        self.read(fp, self.operands[index], if MODE == DYNAMIC { self.mode(index) } else { MODE })
    }

    pub fn literal(self, index: usize) -> Option<Word> {
        // SAFETY: by the invariant.
        (self.mode(index) == LITERAL).then(|| unsafe { *self.relative(self.operands[index]) })
    }

    pub fn listed_literal(self, index: usize) -> Option<Word> {
        let listed = self.list()[index];
        // SAFETY: by the invariant.
        (listed.mode() == LITERAL).then(|| unsafe { *self.relative(listed.offset()) })
    }

    /// As [`Ip::input`], for a handler that has a variant for [`CARRIED`].
    #[inline(always)]
    pub fn input_or<const MODE: Mode>(self, fp: Fp, index: usize, carry: Carry) -> Input {
        if MODE != CARRIED {
            return self.input::<MODE>(fp, index);
        }
        // SAFETY: such a variant is only ever a relay, which is given a word.
        Input { word: unsafe { carry.word.assume_init() }, place: None, is_owned: false }
    }

    #[inline(always)]
    pub fn listed_input(self, fp: Fp, index: usize) -> Input {
        self.listed_input_as(fp, index, DYNAMIC)
    }

    /// [`Input::leftover`] of an entry of the list, which reads nothing unless that is owned.
    #[inline(always)]
    pub fn listed_leftover(self, fp: Fp, index: usize) -> Word {
        match self.listed(index) {
            Listed(tagged) if tagged as Mode & OWNED != 0 => fp.at(tagged - i32::from(OWNED)).get(),
            _ => Word::UNBOUND,
        }
    }

    /// An owned operand in the slot so many after that of an input.
    #[inline(always)]
    pub fn input_after(self, fp: Fp, index: usize, slots: usize) -> Input {
        let place = fp.at(self.operands[index]).as_ptr().wrapping_add(slots).cast_const();
        // SAFETY: by the invariant.
        Input { word: unsafe { *place }, place: Some(place), is_owned: true }
    }

    /// For a handler that knows the operand's mode, unless that is [`DYNAMIC`].
    #[inline(always)]
    pub fn listed_input_as(self, fp: Fp, index: usize, mode: Mode) -> Input {
        match self.listed(index) {
            listed if mode == DYNAMIC => self.read(fp, listed.offset(), listed.mode()),
            Listed(tagged) => self.read(fp, tagged - i32::from(mode), mode),
        }
    }
}

/// An operand that has been read but not yet taken, so that a handler can still fall back. It must
/// not be used after the op has written a result.
#[derive(Clone, Copy)]
pub struct Input {
    pub word: Word,
    /// A reference into the frame lets no address of the handler's own stack escape.
    place: Option<*const Word>,
    is_owned: bool,
}

impl Input {
    /// Takes the operand, with a reference of its own.
    #[inline(always)]
    pub fn take_word(self) -> Word {
        // SAFETY: operands are alive.
        if self.is_owned { self.word } else { unsafe { self.word.retain() } }
    }

    /// As [`Input::take_word`]. NULL comes out as a value that only [`Handle::word`] may be asked of.
    #[inline(always)]
    pub fn take(self) -> Value {
        // SAFETY: the word has a reference of its own.
        unsafe { Value::from_word(self.take_word()) }
    }

    /// For a shortcut, which takes its arguments in registers.
    #[inline(always)]
    pub fn lend(self) -> Option<Lent> {
        // SAFETY: operands are alive.
        Some(unsafe { Lent::new(self.word) })
    }

    /// What the op must release when it is done with the operand.
    #[inline(always)]
    pub fn leftover(self) -> Word {
        if self.is_owned { self.word } else { Word::UNBOUND }
    }

    /// Whether releasing [`Input::leftover`] would free it.
    #[inline(always)]
    pub fn is_last_reference(self) -> bool {
        self.is_owned && self.reference_count() == Some(1)
    }

    #[inline(always)]
    pub fn is_owned(self) -> bool {
        self.is_owned
    }
}

impl Deref for Input {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        // SAFETY: operands are alive.
        unsafe { &*self.place.unwrap_or(&self.word).cast() }
    }
}

/// Whether two operands are small ints. A specializer has checked that a literal is one.
#[inline(always)]
pub fn are_ints<const A: Mode, const B: Mode>(left: Word, right: Word) -> bool {
    match (A, B) {
        (LITERAL, _) => right.is_int(),
        (_, LITERAL) => left.is_int(),
        _ => left.both_ints(right),
    }
}
