//! The thread's stack of frames: a list of chunks, so that a frame never moves.

use std::cell::RefCell;
use std::mem::MaybeUninit;

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::Stream;

use super::{Fp, flag};
use crate::op::Ip;

const FIRST_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 4 << 20;
pub const CLEARED_LOCALS: usize = Stream::LOCALS_CLEARED_BY_CALL as usize;
/// A call unbinds a fixed number of locals, even past the end of a small frame.
const SLACK: usize = CLEARED_LOCALS * size_of::<Word>();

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

impl Fp {
    /// The room for a frame of this prepared code, if taking it needs no more than moving a
    /// pointer and nothing is waiting for the pending-call check.
    #[inline(always)]
    pub fn quick_room(vm: &Vm, code: &Code) -> Option<Fp> {
        let thread = &vm.thread;
        let start = thread.stack_top.get();
        // SAFETY: as the field says. Otherwise the `Option` is tested for null as well.
        unsafe { std::hint::assert_unchecked(!start.is_null()) };
        let top = start.addr() + code.launch.frame_size.get() as usize;
        if top >= thread.stack_end.get().addr() || !Fp::may_call(vm) {
            std::hint::cold_path();
            return None;
        }
        // SAFETY: the caller fills in the frame before it uses it.
        Some(unsafe { Fp::new(start) })
    }

    /// Whether a call would be within the recursion limit, and pass the pending-call check.
    #[inline(always)]
    pub fn may_call(vm: &Vm) -> bool {
        if vm.thread.depth_left.get() <= 0 {
            return false;
        }
        crate::dispatch::keep_apart();
        !vm.interrupts().any()
    }

    /// Pushes the frame in [`Fp::quick_room`], taking over a reference to `function`. The caller
    /// writes the parameters, before or after. Returns the first op.
    #[inline(always)]
    pub fn quick_push(
        self,
        vm: &Vm,
        caller: Option<Fp>,
        function: Word,
        code: &Code,
        parameters: usize,
        flags: u32,
    ) -> Ip {
        vm.thread.stack_top.set(self.address().wrapping_add(code.launch.frame_size.get() as usize));
        self.flags.set(flags);
        self.function.set(function);
        self.code.set(code.to_ref().into_word());
        (0..CLEARED_LOCALS).for_each(|index| self.slot(parameters + index).set(Word::UNBOUND));
        self.link(vm, caller);
        // SAFETY: prepared code has its entry.
        unsafe { Ip::new(code.launch.entry.get().cast()) }
    }

    /// Takes room for a frame of this prepared code, with every local unbound. It is not linked.
    pub(super) fn allocate(
        vm: &Vm,
        function: &Function,
        code: &Code,
        first_op: Ip,
    ) -> PyResult<Fp> {
        let (thread, size) = (&vm.thread, code.launch.frame_size.get() as usize);
        if thread.depth_left.get() <= 0 {
            return Err(vm.raise(Builtin::RecursionError, "maximum recursion depth exceeded"));
        }
        let needs_chunk = thread.stack_top.get().addr() + size >= thread.stack_end.get().addr();
        let flags = if needs_chunk && enter_chunk(vm, size) { flag::STARTS_CHUNK } else { 0 };
        // SAFETY: there is room, and the frame is filled in here.
        let frame = unsafe { Fp::new(thread.stack_top.get()) };
        thread.stack_top.set(frame.address().wrapping_add(size));
        frame.flags.set(flags);
        frame.ip.set(first_op);
        frame.function.set(function.to_ref().into_word());
        frame.code.set(code.to_ref().into_word());
        (0..code.local_names.len()).for_each(|index| frame.slot(index).set(Word::UNBOUND));
        Ok(frame)
    }

    /// Gives back the room of the last frame. Its header stays readable until the next push.
    #[inline]
    pub fn deallocate(self, vm: &Vm) {
        vm.thread.stack_top.set(self.address());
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
    thread.stack_top.set(range.start.cast());
    thread.stack_end.set(range.end.cast::<u8>().wrapping_sub(SLACK));
    in_use.len() > 1
}

#[cold]
fn leave_chunk(vm: &Vm) {
    let chunks = vm.thread_state::<Chunks>();
    let chunk = chunks.in_use.borrow_mut().pop().expect("the frame started a chunk");
    vm.note_reserved(-(size_of_val(&*chunk.memory) as isize));
    vm.thread.stack_top.set(chunk.previous.0);
    vm.thread.stack_end.set(chunk.previous.1);
    chunks.spare.replace(Some(chunk));
}
