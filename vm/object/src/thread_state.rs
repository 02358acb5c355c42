//! What belongs to the thread that has the turn: its stacks, and the exceptions that it is handling.

use std::cell::Cell;
use std::ptr;

use crate::class::Builtin;
use crate::types::Exception;
use crate::{Field, PyResult, Ref, Trusted, Vm};

pub(crate) const DEFAULT_RECURSION_LIMIT: usize = 1000;
/// Native stack that is assumed to exist, since asking the system is slow.
const ASSUMED_STACK: usize = 48 << 10;
/// Native stack that code between two checks may use.
const STACK_MARGIN: usize = if cfg!(debug_assertions) { 96 << 10 } else { 48 << 10 };

/// The running thread's state. It lives in the VM, at a fixed offset, so that handlers reach it
/// without a load. The pointers belong to the interpreter.
pub struct ThreadState {
    /// The innermost frame, or null.
    pub frame: Trusted<*mut ()>,
    /// The free room for frames. Never null.
    pub stack_top: Trusted<*mut u8>,
    pub stack_end: Trusted<*mut u8>,
    /// How many more frames the recursion limit allows.
    pub depth_left: Cell<isize>,
    /// The innermost running generator's record, or null for `outermost_handling`.
    pub handling: Trusted<*const Handling>,
    /// How many frames a new coroutine records as its `cr_origin`.
    pub coroutine_origin_depth: Cell<usize>,
    pub(crate) outermost_handling: Handling,
    native_stack_limit: Cell<usize>,
}

/// The exception that a thread, or one generator, is handling.
pub struct Handling {
    pub exception: Field<Ref<Exception>>,
    /// While a generator runs, the record of what resumed it.
    pub outer: Trusted<*const Handling>,
}

impl Handling {
    #[inline]
    pub const fn new() -> Handling {
        Handling { exception: Field::empty(), outer: Trusted::new(ptr::null()) }
    }
}

impl Default for Handling {
    fn default() -> Handling {
        Handling::new()
    }
}

impl ThreadState {
    pub(crate) fn new() -> ThreadState {
        ThreadState {
            frame: Trusted::new(ptr::null_mut()),
            stack_top: Trusted::new(ptr::dangling_mut()),
            stack_end: Trusted::new(ptr::dangling_mut()),
            depth_left: Cell::new(DEFAULT_RECURSION_LIMIT as isize),
            handling: Trusted::new(ptr::null()),
            coroutine_origin_depth: Cell::new(0),
            outermost_handling: Handling::new(),
            native_stack_limit: Cell::new(stack_address().saturating_sub(ASSUMED_STACK)),
        }
    }

    /// Where `except` blocks of the running frame record their exception.
    pub fn handled(&self) -> &Field<Ref<Exception>> {
        // SAFETY: a generator stays alive while it is linked.
        &unsafe { self.handling.get().as_ref() }.unwrap_or(&self.outermost_handling).exception
    }
}

/// The [`ThreadState`] of a thread that is waiting for its turn.
pub(crate) struct SuspendedThread {
    frame: *mut (),
    stack: [*mut u8; 2],
    /// Counted from the bottom, since the recursion limit may change meanwhile.
    depth: usize,
    handling: *const Handling,
    handled: Option<Ref<Exception>>,
    coroutine_origin_depth: usize,
    native_stack_limit: usize,
    handler_stack_limit: usize,
}

impl SuspendedThread {
    /// For the calling thread, which has run nothing yet.
    pub(crate) fn fresh() -> SuspendedThread {
        SuspendedThread {
            frame: ptr::null_mut(),
            stack: [ptr::dangling_mut(); 2],
            depth: 0,
            handling: ptr::null(),
            handled: None,
            coroutine_origin_depth: 0,
            native_stack_limit: stack_address().saturating_sub(ASSUMED_STACK),
            handler_stack_limit: 0,
        }
    }
}

impl Vm {
    pub(crate) fn suspend_thread(&self) -> SuspendedThread {
        let thread = &self.thread;
        SuspendedThread {
            frame: thread.frame.get(),
            stack: [thread.stack_top.get(), thread.stack_end.get()],
            depth: self.recursion_depth(),
            handling: thread.handling.get(),
            handled: thread.outermost_handling.exception.take(),
            coroutine_origin_depth: thread.coroutine_origin_depth.get(),
            native_stack_limit: thread.native_stack_limit.get(),
            handler_stack_limit: self.interrupts().stack_limit(),
        }
    }

    pub(crate) fn resume_thread(&self, saved: SuspendedThread) {
        let thread = &self.thread;
        // SAFETY: these were saved together, and their thread has run nothing since.
        unsafe {
            thread.frame.set(saved.frame);
            thread.stack_top.set(saved.stack[0]);
            thread.stack_end.set(saved.stack[1]);
            thread.handling.set(saved.handling);
        }
        thread.depth_left.set(self.recursion_limit() as isize - saved.depth as isize);
        thread.outermost_handling.exception.replace(saved.handled);
        thread.coroutine_origin_depth.set(saved.coroutine_origin_depth);
        thread.native_stack_limit.set(saved.native_stack_limit);
        self.interrupts().set_stack_limit(saved.handler_stack_limit);
    }

    pub fn recursion_limit(&self) -> usize {
        self.recursion_limit.get()
    }

    /// The number of Python frames in progress.
    pub fn recursion_depth(&self) -> usize {
        (self.recursion_limit.get() as isize - self.thread.depth_left.get()) as usize
    }

    pub fn set_recursion_limit(&self, limit: usize) {
        self.thread.depth_left.set(limit as isize - self.recursion_depth() as isize);
        if self.recursion_limit.replace(limit) > limit {
            (self.hooks.interpreter.recheck_depth)(self);
        }
    }

    /// For a host that may have moved the VM to another OS thread since it last ran.
    #[inline(always)]
    pub fn adopt_thread(&self) {
        self.thread.native_stack_limit.set(stack_address().saturating_sub(ASSUMED_STACK));
    }

    /// Raises RecursionError if the native stack is nearly used up. Native recursion calls this.
    #[inline(always)]
    pub fn check_stack(&self) -> PyResult<()> {
        if stack_address() < self.thread.native_stack_limit.get() {
            return self.measure_stack();
        }
        Ok(())
    }

    #[cold]
    fn measure_stack(&self) -> PyResult<()> {
        let remaining = stacker::remaining_stack().unwrap_or(0);
        self.thread.native_stack_limit.set(stack_address() - remaining + STACK_MARGIN);
        if remaining <= STACK_MARGIN {
            return Err(self.raise(Builtin::RecursionError, "maximum recursion depth exceeded"));
        }
        Ok(())
    }

    /// The exception that `sys.exception()` returns.
    pub fn handled_exception(&self) -> Option<Ref<Exception>> {
        let mut record = self.thread.handling.get();
        // SAFETY: a generator stays alive while it is linked.
        while let Some(handling) = unsafe { record.as_ref() } {
            if !handling.exception.is_empty() {
                return handling.exception.get();
            }
            record = handling.outer.get();
        }
        self.thread.outermost_handling.exception.get()
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = 0u8;
    ptr::from_ref(&marker).addr()
}
