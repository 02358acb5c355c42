//! A call in progress: a header, the locals, and then the stack's slots.
//!
//! A frame lives on its thread's stack, inside a generator, or, once its call has ended, inside the
//! frame object that outlived it.

mod bind;
mod stack;

use std::cell::Cell;
use std::ops::Deref;
use std::ptr::NonNull;
use std::slice;

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::{OpKind, Operand, Site};

pub use stack::CLEARED_LOCALS;

use crate::introspect::FrameObject;
use crate::op::Ip;
use crate::prepare::{Prepared, Stream, literal_word};

/// The bits of [`Frame::flags`]. A frame with none returns by the quickest path.
pub mod flag {
    /// Returns to Rust, leaving its result in `held[0]`, or `UNBOUND` there if it raised.
    pub const ENTRY: u32 = 1;
    /// An `__init__`, whose call results in the instance in `held[0]`.
    pub const INITIALIZER: u32 = 1 << 1;
    /// A method such as `__add__`. `held` has the operands, in case it returns `NotImplemented`.
    pub const OPERATOR: u32 = 1 << 2;
    pub const GENERATOR: u32 = 1 << 3;
    pub const HAS_OBJECT: u32 = 1 << 4;
    pub const HAS_NAMESPACE: u32 = 1 << 5;
    /// The first frame in its chunk of the stack.
    pub const STARTS_CHUNK: u32 = 1 << 6;
    /// Runs the plain stream.
    pub const PLAIN: u32 = 1 << 7;
    /// Its op is complete, and finalizers are running before the next.
    pub const BETWEEN_OPS: u32 = 1 << 8;
    /// Listeners are being told of its yield, which has not happened yet.
    pub const YIELDING: u32 = 1 << 9;
}

/// Fields that no flag vouches for are never written, so they are only read through raw cells.
#[repr(C)]
pub struct Frame {
    pub caller: Cell<Option<Fp>>,
    /// The op in progress. Written before anything that could look.
    pub ip: Cell<Ip>,
    pub flags: Cell<u32>,
    pub held: [Cell<Word>; 2],
    pub object: Cell<Word>,
    /// The mapping that holds the variables of a module or class body.
    pub namespace: Cell<Word>,
    /// Owned, and next to the locals, so that one loop releases them all.
    pub code: Cell<Word>,
    pub function: Cell<Word>,
}

/// The words before the first local that a return releases along with the locals.
pub const OWNED_HEADER_WORDS: usize = 2;

pub const fn slot_offset(slot: u32) -> i32 {
    (size_of::<Frame>() + slot as usize * size_of::<Word>()) as i32
}

/// Invariant: points to a frame that has not been released. Each local is `UNBOUND` or owned. The
/// stack holds what the side table says of the op in progress.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Fp(NonNull<Frame>);

impl Deref for Fp {
    type Target = Frame;

    #[inline(always)]
    fn deref(&self) -> &Frame {
        // SAFETY: by the invariant.
        unsafe { self.0.as_ref() }
    }
}

impl Fp {
    /// # Safety
    /// The invariant holds by the time that anything reads the frame.
    #[inline(always)]
    pub unsafe fn new(address: *const u8) -> Fp {
        // SAFETY: a frame's address is not null.
        Fp(unsafe { NonNull::new_unchecked(address.cast_mut().cast()) })
    }

    #[inline(always)]
    pub fn address(self) -> *mut u8 {
        self.0.as_ptr().cast()
    }

    #[inline(always)]
    pub fn innermost(vm: &Vm) -> Option<Fp> {
        NonNull::new(vm.thread.frame.get().cast()).map(Fp)
    }

    /// For handlers, which run only when there is a frame.
    #[inline(always)]
    pub fn running(vm: &Vm) -> Fp {
        // SAFETY: as the name says.
        unsafe { Fp::new(vm.thread.frame.get().cast()) }
    }

    /// The thread's frames, innermost first.
    pub fn all(vm: &Vm) -> impl Iterator<Item = Fp> {
        std::iter::successors(Fp::innermost(vm), |frame| frame.caller.get())
    }

    /// Makes this the innermost frame.
    #[inline(always)]
    pub fn link(self, vm: &Vm, caller: Option<Fp>) {
        self.caller.set(caller);
        vm.thread.frame.set(self.address().cast());
        vm.thread.depth_left.set(vm.thread.depth_left.get() - 1);
    }

    /// Makes the caller the innermost frame again.
    #[inline(always)]
    pub fn unlink(self, vm: &Vm) {
        vm.thread
            .frame
            .set(self.caller.get().map_or(std::ptr::null_mut(), |caller| caller.address().cast()));
        vm.thread.depth_left.set(vm.thread.depth_left.get() + 1);
    }

    #[inline(always)]
    pub fn has(self, flag: u32) -> bool {
        self.flags.get() & flag != 0
    }

    #[inline(always)]
    pub fn set_flag(self, flag: u32, on: bool) {
        self.flags.set(if on { self.flags.get() | flag } else { self.flags.get() & !flag });
    }

    /// The slot at an offset from an op.
    #[inline(always)]
    pub fn at<'a>(self, offset: i32) -> &'a Cell<Word> {
        // SAFETY: ops name only slots that the frame has.
        unsafe { self.0.byte_offset(offset as isize).cast().as_ref() }
    }

    #[inline(always)]
    pub fn slot<'a>(self, index: usize) -> &'a Cell<Word> {
        // SAFETY: as for `at`.
        unsafe { self.0.add(1).cast().add(index).as_ref() }
    }

    #[inline(always)]
    pub fn local<'a>(self, index: usize) -> &'a Field {
        // SAFETY: by the invariant, a local is a valid field.
        unsafe { &*self.slot(index).as_ptr().cast() }
    }

    pub fn locals<'a>(self) -> &'a [Field] {
        // SAFETY: as for `local`.
        unsafe {
            slice::from_raw_parts(self.0.add(1).cast().as_ptr(), self.code().local_names.len())
        }
    }

    #[inline(always)]
    pub fn code<'a>(self) -> &'a Code {
        // SAFETY: the frame owns it.
        unsafe { self.code.get().object() }
    }

    #[inline(always)]
    pub fn function<'a>(self) -> &'a Function {
        // SAFETY: the frame owns it.
        unsafe { self.function.get().object() }
    }

    pub fn object<'a>(self) -> Option<&'a Native<FrameObject>> {
        // SAFETY: the frame owns it.
        self.has(flag::HAS_OBJECT).then(|| unsafe { self.object.get().object() })
    }

    /// Where `LOAD_NAME` and its kin look first.
    #[inline]
    pub fn namespace(self) -> Value {
        if !self.has(flag::HAS_NAMESPACE) {
            return self.function().globals.to_value();
        }
        // SAFETY: the frame owns it.
        unsafe { Value::from_word(self.namespace.get().retain()) }
    }

    #[inline]
    pub fn prepared<'a>(self) -> &'a Prepared {
        Prepared::from_owner(
            &**self.code().prepared.get().expect("code is prepared before it runs"),
        )
    }

    #[inline]
    pub fn stream<'a>(self) -> &'a Stream {
        if self.has(flag::PLAIN) {
            self.prepared().plain(self.code())
        } else {
            &self.prepared().fast
        }
    }

    #[inline]
    pub fn site<'a>(self) -> &'a Site {
        self.stream().site(self.ip.get())
    }

    /// What `f_lasti` shows, in code units: the instruction in progress, or the one after a pause.
    pub fn shown_offset(self) -> u32 {
        let has_paused = match self.ip.get().kind {
            OpKind::YieldValue => !self.has(flag::YIELDING),
            kind => kind == OpKind::ReturnGenerator && self.has(flag::GENERATOR),
        };
        self.site().offset + u32::from(has_paused)
    }

    pub fn stack_slot<'a>(self, position: u32) -> &'a Cell<Word> {
        self.slot(self.prepared().local_count + position as usize)
    }

    /// The words that the stack owns under the op in progress, from the top down to `lowest`.
    pub fn owned_stack(self, lowest: u32) -> impl Iterator<Item = Word> {
        let (site, stream) = (self.site(), self.stream());
        let is_deferred =
            move |position: &u32| stream.deferred(site).iter().any(|(it, _)| it == position);
        (lowest..site.depth)
            .rev()
            .filter(move |it| !is_deferred(it))
            .map(move |it| self.stack_slot(it).get())
    }

    /// Makes the deferred positions under `depth` own their values. The caller then moves `ip`.
    pub fn settle_stack(self, depth: u32) {
        for (position, operand) in
            self.stream().deferred(self.site()).iter().filter(|(it, _)| *it < depth)
        {
            let word = match *operand {
                Operand::Borrowed(slot) | Operand::Owned(slot) => self.slot(slot as usize).get(),
                Operand::Literal(literal) => literal_word(self.code(), literal),
            };
            // SAFETY: what a position borrows is alive.
            self.stack_slot(*position).set(unsafe { word.retain() });
        }
    }

    /// Moves to the plain stream in the middle of the op in progress, which then stores its result
    /// as the plain op says. Between ops, where no Python code of this frame's is under way, the
    /// frame stays where it is.
    pub fn move_to_plain_stream(self) {
        if !self.has(flag::PLAIN | flag::BETWEEN_OPS) {
            crate::record::cut_short(self);
            let site = self.site();
            self.settle_stack(site.depth);
            self.ip.set(self.prepared().plain(self.code()).op_for(site.offset));
            self.set_flag(flag::PLAIN, true);
        }
    }

    /// The words that the frame owns, apart from its stack and its object.
    pub fn owned_words(self) -> impl Iterator<Item = Word> {
        let namespace = self.has(flag::HAS_NAMESPACE).then(|| self.namespace.get());
        let locals = self.locals().iter().rev().map(Field::word);
        locals.chain(namespace).chain([self.function.get(), self.code.get()])
    }

    /// Releases [`Fp::owned_words`].
    ///
    /// # Safety
    /// The frame is not used again.
    pub unsafe fn release_words(self) {
        // SAFETY: the frame owns these, and its flags say whether it has a namespace.
        unsafe {
            self.locals().iter().rev().for_each(|local| local.word().release());
            if self.has(flag::HAS_NAMESPACE) {
                self.namespace.get().release();
            }
            self.function.get().release();
            self.code.get().release();
        }
    }

    /// Gives up the locals and the header, or hands them to a frame object that is still in use.
    /// The stack must be empty. `caller` becomes that object's `f_back`.
    pub fn release(self, vm: &Vm, caller: Option<Fp>) {
        if !self.object().is_some_and(|object| FrameObject::outlive(object, vm, self, caller)) {
            // SAFETY: the frame is not used again.
            unsafe { self.release_words() };
        }
    }

    pub fn release_stack(self, lowest: u32) {
        // SAFETY: the caller moves `ip` to where these positions are not in use.
        self.owned_stack(lowest).for_each(|word| unsafe { word.release() });
    }
}
