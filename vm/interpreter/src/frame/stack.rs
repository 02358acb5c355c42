//! The thread's stack of frames: a list of chunks, so that a frame never moves.

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::Stream;
use taipan_specializer::optimize::{MOST_INLINED_FRAMES, SCRATCH_REGISTERS};

use super::{Fp, Owned, flag};
use crate::machine::{is_check_due, keep_apart};
use crate::stream::{Ip, Prepared};

const FIRST_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 4 << 20;
pub const CLEARED_LOCALS: usize = Stream::LOCALS_CLEARED_BY_CALL as usize;
/// Past the end of a frame, a call unbinds a fixed number of locals, and optimized code has scratch.
const SLACK: usize = (CLEARED_LOCALS + SCRATCH_REGISTERS) * size_of::<Word>();

struct Chunk {
    memory: Box<[MaybeUninit<Word>]>,
    /// The top and the end of the chunk before.
    previous: (*mut u8, *mut u8),
}

#[derive(Default)]
struct Chunks {
    in_use: RefCell<Vec<Chunk>>,
    /// The last to be left, kept so that calls across the boundary do not allocate.
    spare: RefCell<Option<Chunk>>,
}

/// The place for the next frame, when taking it needs no more than moving a pointer.
pub struct Room<'a> {
    frame: Fp,
    top: *mut u8,
    code: &'a Code,
}

impl<'a> Room<'a> {
    /// `None` if the chunk is full, the code is hot, or the call must make the pending-call check.
    #[inline(always)]
    pub fn find(vm: &Vm, code: &'a Code) -> Option<Room<'a>> {
        let start = vm.thread.stack_top.get();
        // SAFETY: as the field says. Otherwise the `Option` is tested for null as well.
        unsafe { std::hint::assert_unchecked(!start.is_null()) };
        let top = start.wrapping_add(code.launch.get().frame_size as usize);
        if top.addr() >= vm.thread.stack_end.get().addr()
            || code.calls_left.get() == 0
            || !Fp::may_call(vm)
        {
            std::hint::cold_path();
            return None;
        }
        // SAFETY: only `push` hands the frame out, once it has filled it in.
        Some(Room { frame: unsafe { Fp::new(start) }, top, code })
    }

    /// # Safety
    /// The code is prepared, and has a parameter with this index.
    #[inline(always)]
    pub unsafe fn put(&self, index: usize, argument: Owned) {
        debug_assert!(index < self.code.outline.parameter_count());
        // SAFETY: a frame has a slot for each parameter.
        unsafe { self.frame.slot_address(index).write(argument.into_word()) };
    }

    /// The slots of the parameters that have names, which hold nothing yet.
    ///
    /// # Safety
    /// The code is prepared, and each slot is written before it is read.
    #[inline(always)]
    pub unsafe fn draft(&self) -> &[Cell<Word>] {
        let count = self.code.outline.arg_count + self.code.outline.keyword_only_count;
        // SAFETY: a frame has a slot for each parameter.
        unsafe { std::slice::from_raw_parts(self.frame.slot_address(0).cast(), count as usize) }
    }

    /// Makes the frame the innermost, and returns it with its first op.
    ///
    /// # Safety
    /// The code is prepared, has so many parameters, and is that of `function`. The caller puts each
    /// parameter, before or after, and pushes no other frame meanwhile.
    #[inline(always)]
    pub unsafe fn push(
        &self,
        vm: &Vm,
        caller: Option<Fp>,
        function: Owned,
        parameters: usize,
    ) -> (Fp, Ip) {
        let Room { frame, top, code } = *self;
        debug_assert_eq!(parameters, code.outline.parameter_count());
        let entry = code.launch.get().entry;
        frame.header().flags.set(0);
        frame.header().function.set(function.into_word());
        frame.header().code.set(code.to_ref().into_word());
        code.calls_left.update(|calls| calls.wrapping_sub(1));
        // SAFETY: `find` saw that the chunk has room, and its slack covers the locals cleared.
        unsafe {
            vm.thread.stack_top.set(top);
            let locals = frame.slot_address(parameters).cast::<[Word; CLEARED_LOCALS]>();
            locals.write([Word::UNBOUND; CLEARED_LOCALS]);
            frame.link(vm, caller);
            (frame, Ip::new(entry))
        }
    }
}

impl Fp {
    /// Whether a call, with any that it inlines, would be within the recursion limit, and pass the
    /// pending-call check.
    #[inline(always)]
    pub fn may_call(vm: &Vm) -> bool {
        if vm.thread.depth_left.get() <= MOST_INLINED_FRAMES as isize {
            return false;
        }
        keep_apart();
        !is_check_due(vm)
    }

    /// False if the code is hot, and the turn has not been counted.
    #[inline(always)]
    pub fn count_turn(self) -> bool {
        let turns = &self.code().turns_left;
        turns.get().checked_sub(1).map(|left| turns.set(left)).is_some()
    }

    /// Pushes a frame at its first op, if `bind` can fill in its parameters.
    pub fn push_with(
        vm: &Vm,
        function: &Function,
        prepared: &Prepared,
        bind: impl FnOnce(&[Field]) -> PyResult<()>,
    ) -> PyResult<Fp> {
        if vm.thread.depth_left.get() <= 0 {
            return Err(vm.raise(Builtin::RecursionError, "maximum recursion depth exceeded"));
        }
        Fp::push_unchecked(vm, function, prepared, bind)
    }

    /// As [`Fp::push_with`], whatever the recursion limit.
    #[inline]
    pub fn push_unchecked(
        vm: &Vm,
        function: &Function,
        prepared: &Prepared,
        bind: impl FnOnce(&[Field]) -> PyResult<()>,
    ) -> PyResult<Fp> {
        let (thread, code) = (&vm.thread, prepared.code());
        let size = code.launch.get().frame_size as usize;
        let needs_chunk = thread.stack_top.get().addr() + size >= thread.stack_end.get().addr();
        let flags = if needs_chunk && enter_chunk(vm, size) { flag::STARTS_CHUNK } else { 0 };
        code.calls_left.update(|calls| calls.saturating_sub(1));
        // SAFETY: there is room, and the frame is filled in before anything reads it. Frames that
        // `bind` pushes have gone again when it returns.
        unsafe {
            let frame = Fp::new(thread.stack_top.get());
            thread.stack_top.set(frame.address().wrapping_add(size));
            frame.header().flags.set(flags);
            frame.header().function.set(function.to_ref().into_word());
            frame.header().code.set(code.to_ref().into_word());
            (0..prepared.local_count).for_each(|it| frame.slot_address(it).write(Word::UNBOUND));
            if let Err(raised) = bind(frame.locals()) {
                frame.release(vm, None);
                frame.deallocate(vm);
                return Err(raised);
            }
            let has_no_room = thread.depth_left.get() <= MOST_INLINED_FRAMES as isize;
            let is_too_deep = has_no_room && prepared.optimized().is_some();
            frame.move_to(if is_too_deep { prepared.fast.op(0) } else { prepared.first_op.get() });
            frame.link(vm, Fp::innermost(vm));
            Ok(frame)
        }
    }

    /// Unlinks a frame that does not start a chunk, and gives back its room.
    ///
    /// # Safety
    /// It is the innermost, and has given up all that it owned.
    #[inline(always)]
    pub unsafe fn pop(self, vm: &Vm) {
        debug_assert!(!self.has(flag::STARTS_CHUNK | flag::GENERATOR));
        // SAFETY: by the contract.
        unsafe {
            self.unlink(vm);
            vm.thread.stack_top.set(self.address());
        }
    }

    /// Gives back the frame's room. Its header stays readable until the next push.
    ///
    /// # Safety
    /// It is the last on the thread's stack, and has been released.
    #[inline]
    pub unsafe fn deallocate(self, vm: &Vm) {
        // SAFETY: by the contract.
        unsafe { vm.thread.stack_top.set(self.address()) };
        if self.has(flag::STARTS_CHUNK) {
            leave_chunk(vm);
        }
    }
}

/// Returns whether there is a chunk to go back to.
#[cold]
fn enter_chunk(vm: &Vm, frame_size: usize) -> bool {
    let (chunks, thread) = (vm.thread_state::<Chunks>(), &vm.thread);
    let mut in_use = chunks.in_use.borrow_mut();
    let size = (FIRST_CHUNK << in_use.len().min(16)).min(LARGEST_CHUNK).max(frame_size + 2 * SLACK);
    let spare = chunks
        .spare
        .take()
        .map(|chunk| chunk.memory)
        .filter(|memory| size_of_val(&**memory) >= size);
    let memory = spare.unwrap_or_else(|| Box::new_uninit_slice(size / size_of::<Word>()));
    vm.note_reserved(size_of_val(&*memory) as isize);
    let chunk = in_use
        .push_mut(Chunk { memory, previous: (thread.stack_top.get(), thread.stack_end.get()) });
    let range = chunk.memory.as_mut_ptr_range();
    // SAFETY: the chunk is the thread's until `leave_chunk`, or until the thread ends.
    unsafe {
        thread.stack_top.set(range.start.cast());
        thread.stack_end.set(range.end.cast::<u8>().wrapping_sub(SLACK));
    }
    in_use.len() > 1
}

#[cold]
fn leave_chunk(vm: &Vm) {
    let chunks = vm.thread_state::<Chunks>();
    let chunk = chunks.in_use.borrow_mut().pop().expect("the frame started a chunk");
    vm.note_reserved(-(size_of_val(&*chunk.memory) as isize));
    // SAFETY: that was the free room when this chunk was entered.
    unsafe {
        vm.thread.stack_top.set(chunk.previous.0);
        vm.thread.stack_end.set(chunk.previous.1);
    }
    chunks.spare.replace(Some(chunk));
}
