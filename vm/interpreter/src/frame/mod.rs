//! A call in progress: a header, the locals, and then the stack's slots.
//!
//! A frame lives on its thread's stack, inside a generator, or, once its call has ended, inside the
//! frame object that outlived it.

mod chain;
mod generator;
mod object;
mod owned;
mod stack;
mod traceback;

use std::cell::Cell;
use std::ptr::NonNull;
use std::slice;

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::{OpKind, Operand};

pub use generator::{Generator, Progress, State};
pub use object::FrameObject;
pub use owned::{Dead, Owned, is_alive};
pub use stack::{CLEARED_LOCALS, Room};
pub use traceback::{Traceback, add_traceback};

use crate::stream::{Ip, Prepared, Site, Stream, literal_word};

/// The bits of [`Fp::flags`]. A frame with none returns by the quickest path.
pub mod flag {
    /// Returns to Rust, leaving its result in the header.
    pub const ENTRY: u32 = 1;
    /// An `__init__`, which holds the instance that its call results in.
    pub const INITIALIZER: u32 = 1 << 1;
    /// A method such as `__add__`, which holds the operands in case it returns `NotImplemented`.
    pub const OPERATOR: u32 = 1 << 2;
    pub const GENERATOR: u32 = 1 << 3;
    pub const HAS_OBJECT: u32 = 1 << 4;
    pub const HAS_NAMESPACE: u32 = 1 << 5;
    /// The first frame in its chunk of the stack.
    pub const STARTS_CHUNK: u32 = 1 << 6;
}

/// The flags that say nothing about what a frame owns.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Note {
    /// Its op is complete, and finalizers are running before the next.
    BetweenOps = 1 << 7,
    /// Listeners are being told of its yield, which has not happened yet.
    Yielding = 1 << 8,
    /// Listeners are being told of an event, and `f_lasti` is [`Fp::step`].
    ShowsStep = 1 << 9,
    /// A listener has set `f_lineno`, and the op in progress has yet to notice.
    Jumped = 1 << 10,
}

/// Fields that no flag vouches for are never written, so they are only read through raw cells.
#[repr(C)]
struct Frame {
    caller: Cell<Option<Fp>>,
    /// The op in progress. Written before anything that could look.
    ip: Cell<Ip>,
    flags: Cell<u32>,
    step: Cell<u32>,
    held: [Cell<Word>; 2],
    object: Cell<Word>,
    /// The mapping that holds the variables of a module or class body.
    namespace: Cell<Word>,
    /// Owned, and next to the locals, so that one loop releases them all.
    code: Cell<Word>,
    function: Cell<Word>,
}

/// The words before the first local that a return releases along with the locals.
pub const OWNED_HEADER_WORDS: usize = 2;

pub const fn slot_offset(slot: u32) -> i32 {
    (size_of::<Frame>() + slot as usize * size_of::<Word>()) as i32
}

/// The frame pointer.
///
/// Invariant: it points to a frame that has not been released. Each local is `UNBOUND` or owned. The
/// stack holds what the site of the op in progress says.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Fp(NonNull<Frame>);

impl Fp {
    /// # Safety
    /// The invariant holds by the time that anything reads the frame.
    #[inline(always)]
    unsafe fn new(address: *const u8) -> Fp {
        // SAFETY: a frame's address is not null.
        Fp(unsafe { NonNull::new_unchecked(address.cast_mut().cast()) })
    }

    #[inline(always)]
    fn header<'a>(self) -> &'a Frame {
        // SAFETY: the frame has not been released.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    fn address(self) -> *mut u8 {
        self.0.as_ptr().cast()
    }

    #[inline(always)]
    pub fn innermost(vm: &Vm) -> Option<Fp> {
        NonNull::new(vm.thread.frame.get().cast()).map(Fp)
    }

    /// For handlers, which run only when there is a frame.
    #[inline(always)]
    pub fn running(vm: &Vm) -> Fp {
        debug_assert!(Fp::innermost(vm).is_some());
        // SAFETY: the thread's frame is linked, and so whole.
        unsafe { Fp::new(vm.thread.frame.get().cast()) }
    }

    /// The thread's frames, innermost first.
    pub fn all(vm: &Vm) -> impl Iterator<Item = Fp> {
        std::iter::successors(Fp::innermost(vm), |frame| frame.caller())
    }

    #[inline(always)]
    pub fn caller(self) -> Option<Fp> {
        self.header().caller.get()
    }

    /// The addresses of the frame, its caller, its op and its code, for a signal handler. The last
    /// three may be stale or not yet written, so they are only ever compared.
    pub fn addresses(self) -> [usize; 4] {
        use std::mem::offset_of;
        // SAFETY: the header is in allocated memory for as long as the frame is linked.
        let read = |offset| unsafe { self.address().add(offset).cast::<usize>().read_volatile() };
        let [caller, ip, code] =
            [offset_of!(Frame, caller), offset_of!(Frame, ip), offset_of!(Frame, code)].map(read);
        [self.address().addr(), caller, ip, code]
    }

    /// Makes this the innermost frame.
    ///
    /// # Safety
    /// `caller` is the innermost now, and this one is unlinked before it is released.
    #[inline(always)]
    pub unsafe fn link(self, vm: &Vm, caller: Option<Fp>) {
        self.header().caller.set(caller);
        // SAFETY: by the contract.
        unsafe { vm.thread.frame.set(self.address().cast()) };
        vm.thread.depth_left.set(vm.thread.depth_left.get() - 1);
    }

    /// Makes the caller the innermost frame again.
    ///
    /// # Safety
    /// This frame is linked.
    #[inline(always)]
    pub unsafe fn unlink(self, vm: &Vm) {
        let caller = self.caller().map_or(std::ptr::null_mut(), |caller| caller.address().cast());
        // SAFETY: the caller of a linked frame is linked.
        unsafe { vm.thread.frame.set(caller) };
        vm.thread.depth_left.set(vm.thread.depth_left.get() + 1);
    }

    #[inline(always)]
    pub fn ip(self) -> Ip {
        self.header().ip.get()
    }

    /// # Safety
    /// The op is of this frame's code, and the stack is as its site says whenever anything looks.
    #[inline(always)]
    pub unsafe fn move_to(self, ip: Ip) {
        self.header().ip.set(ip);
    }

    /// In the plain stream, the offset of the last instruction to have started.
    #[inline(always)]
    pub fn step<'a>(self) -> &'a Cell<u32> {
        &self.header().step
    }

    #[inline(always)]
    pub fn flags(self) -> u32 {
        self.header().flags.get()
    }

    #[inline(always)]
    pub fn has(self, flag: u32) -> bool {
        self.flags() & flag != 0
    }

    #[inline(always)]
    fn set_flag(self, flag: u32, on: bool) {
        self.header().flags.set(if on { self.flags() | flag } else { self.flags() & !flag });
    }

    #[inline(always)]
    pub fn has_note(self, note: Note) -> bool {
        self.has(note as u32)
    }

    #[inline(always)]
    pub fn set_note(self, note: Note, on: bool) {
        self.set_flag(note as u32, on);
    }

    pub fn take_note(self, note: Note) -> bool {
        self.has_note(note).then(|| self.set_note(note, false)).is_some()
    }

    /// For a new frame, whose caller is Rust.
    #[inline(always)]
    pub fn return_to_rust(self) {
        self.set_flag(flag::ENTRY, true);
    }

    /// For a new frame of `__init__`.
    #[inline(always)]
    pub fn hold_instance(self, instance: Owned) {
        self.header().held[0].set(instance.into_word());
        self.set_flag(flag::INITIALIZER, true);
    }

    /// For a new frame of an operator's method.
    #[inline(always)]
    pub fn hold_operands(self, [left, right]: [Owned; 2]) {
        self.header().held[0].set(left.into_word());
        self.header().held[1].set(right.into_word());
        self.set_flag(flag::OPERATOR, true);
    }

    /// Leaves the result of a frame that returns to Rust, which is nothing if it has raised.
    #[inline(always)]
    pub fn hold_result(self, result: Owned) {
        self.header().held[0].set(result.into_word());
    }

    /// # Safety
    /// The frame holds something there, and this is the only time that it is taken.
    #[inline(always)]
    pub unsafe fn take_held(self, index: usize) -> Owned {
        // SAFETY: by the contract.
        unsafe { Owned::new(self.header().held[index].get()) }
    }

    /// For a new frame of a module or a class body.
    pub fn set_namespace(self, namespace: Value) {
        self.header().namespace.set(namespace.into_word());
        self.set_flag(flag::HAS_NAMESPACE, true);
    }

    /// The slot at an offset from an op.
    ///
    /// # Safety
    /// The frame has that slot, and whatever is done with it keeps to the invariant.
    #[inline(always)]
    pub unsafe fn at<'a>(self, offset: i32) -> &'a Cell<Word> {
        debug_assert!(
            (slot_offset(0)..self.code().launch.get().frame_size as i32).contains(&offset)
                && (offset as usize).is_multiple_of(size_of::<Word>()),
            "no slot is at {offset}"
        );
        // SAFETY: by the contract.
        unsafe { self.0.byte_offset(offset as isize).cast().as_ref() }
    }

    /// The address of a slot, or of a scratch word after the frame, at an offset from a typed op.
    #[inline(always)]
    pub fn register(self, offset: u16) -> *mut Word {
        self.address().wrapping_add(offset.into()).cast()
    }

    /// The address of a slot, which may be past the end.
    #[inline(always)]
    pub fn slot_address(self, index: usize) -> *mut Word {
        self.0.as_ptr().wrapping_add(1).cast::<Word>().wrapping_add(index)
    }

    #[inline(always)]
    pub fn locals<'a>(self) -> &'a [Field] {
        // SAFETY: each local is empty or owned, as a field is.
        unsafe { slice::from_raw_parts(self.slot_address(0).cast(), self.code().local_count()) }
    }

    #[inline(always)]
    pub fn code<'a>(self) -> &'a Code {
        // SAFETY: the frame owns its code.
        unsafe { self.header().code.get().object() }
    }

    #[inline(always)]
    pub fn function<'a>(self) -> &'a Function {
        // SAFETY: the frame owns its function.
        unsafe { self.header().function.get().object() }
    }

    pub fn object<'a>(self) -> Option<&'a Native<FrameObject>> {
        // SAFETY: the flag says that the frame owns one.
        self.has(flag::HAS_OBJECT).then(|| unsafe { self.header().object.get().object() })
    }

    /// Where `LOAD_NAME` and its kin look first.
    #[inline]
    pub fn namespace(self) -> Value {
        if !self.has(flag::HAS_NAMESPACE) {
            return self.function().globals.to_value();
        }
        // SAFETY: the flag says that the frame owns one.
        unsafe { Value::from_word(self.header().namespace.get().retain()) }
    }

    /// A module's code may also be run with other locals.
    #[inline(always)]
    pub fn names_are_globals(self) -> bool {
        !self.has(flag::HAS_NAMESPACE)
            || self.header().namespace.get() == self.function().globals.word()
    }

    #[inline(always)]
    pub fn prepared<'a>(self) -> &'a Prepared {
        Prepared::of(self.code()).expect("code is prepared before it runs")
    }

    #[inline(always)]
    pub fn stream<'a>(self) -> &'a Stream {
        self.prepared().stream_at(self.ip())
    }

    #[inline]
    pub fn site<'a>(self) -> &'a Site {
        self.stream().site(self.ip())
    }

    /// What `f_lasti` shows, in code units: the instruction in progress, or the one after a pause.
    pub fn shown_offset(self) -> u32 {
        let has_paused = match self.ip().kind {
            OpKind::YieldValue => !self.has_note(Note::Yielding),
            kind => kind == OpKind::ReturnGenerator && self.has(flag::GENERATOR),
        };
        self.site().offset + u32::from(has_paused)
    }

    /// # Safety
    /// As for [`Fp::at`].
    pub unsafe fn stack_slot<'a>(self, position: u32) -> &'a Cell<Word> {
        // SAFETY: by the contract.
        unsafe { self.at(slot_offset(self.prepared().local_count as u32 + position)) }
    }

    /// The words that the stack owns under the op in progress, from the top down to `lowest`.
    pub fn owned_stack(self, lowest: u32) -> impl Iterator<Item = Word> {
        let (site, stream) = (self.site(), self.stream());
        let is_deferred =
            move |position: &u32| stream.deferred(site).iter().any(|(it, _)| it == position);
        let positions = (lowest..site.depth).rev().filter(move |it| !is_deferred(it));
        // SAFETY: the site says that these positions are in use, and they are only read.
        positions.map(move |it| unsafe { self.stack_slot(it) }.get())
    }

    /// Makes the deferred positions under `depth` own their values.
    ///
    /// # Safety
    /// The frame then moves to an op at which they do.
    pub unsafe fn materialize(self, depth: u32) {
        let deferred = self.stream().deferred(self.site());
        for (position, operand) in deferred.iter().filter(|(it, _)| *it < depth) {
            // SAFETY: what a position borrows is alive, and its own slot holds nothing.
            unsafe {
                let word = match *operand {
                    Operand::Borrowed(slot) | Operand::Owned(slot) => {
                        self.at(slot_offset(slot)).get()
                    }
                    Operand::Literal(literal) => literal_word(self.code(), literal),
                };
                self.stack_slot(*position).set(word.retain());
            }
        }
    }

    /// # Safety
    /// The frame then ends, or moves to an op at which these positions are not in use.
    pub unsafe fn release_stack(self, lowest: u32) {
        // SAFETY: the stack owns them, and by the contract gives them up.
        self.owned_stack(lowest).for_each(|word| unsafe { word.release() });
    }

    /// The words that the frame owns, apart from its stack and its object.
    fn owned_words(self) -> impl Iterator<Item = Word> {
        let Frame { namespace, function, code, .. } = self.header();
        let namespace = self.has(flag::HAS_NAMESPACE).then(|| namespace.get());
        let locals = self.locals().iter().rev().map(Field::word);
        locals.chain(namespace).chain([function.get(), code.get()])
    }

    /// Releases [`Fp::owned_words`].
    ///
    /// # Safety
    /// The frame is not used again.
    unsafe fn release_words(self) {
        let Frame { namespace, function, code, .. } = self.header();
        // SAFETY: the frame owns these, and its flags say whether it has a namespace.
        unsafe {
            self.locals().iter().rev().for_each(|local| local.word().release());
            if self.has(flag::HAS_NAMESPACE) {
                namespace.get().release();
            }
            function.get().release();
            code.get().release();
        }
    }

    /// Gives up the locals and the header, or hands them to a frame object that is still in use.
    /// `caller` becomes that object's `f_back`.
    ///
    /// # Safety
    /// The stack is empty, and the frame is not used again.
    pub unsafe fn release(self, vm: &Vm, caller: Option<Fp>) {
        // SAFETY: by the contract.
        unsafe {
            if !self.object().is_some_and(|object| FrameObject::outlive(object, vm, self, caller)) {
                self.release_words();
            }
        }
    }
}
