//! The virtual machine: one heap, its classes, and the state of the thread that has its turn.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::marker::PhantomPinned;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashMap;

use crate::class::{Builtin, ClassTable, LookupCache, ShapeTable};
use crate::heap::Heap;
use crate::limits::Budget;
use crate::names::Names;
use crate::threads::Threads;
use crate::types::{Dict, Exception, Tuple, WeakTable};
use crate::watch::Watchers;
use crate::{Field, Hooks, PyResult, Ref};

/// A set of reasons to leave the fast path at the next pending-call check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attention(u32);

impl Attention {
    pub const FINALIZE: Attention = Attention(1);
    pub const COLLECT: Attention = Attention(2);
    /// A signal or another thread has work for [`RuntimeHooks::handle_interrupts`].
    ///
    /// [`RuntimeHooks::handle_interrupts`]: crate::RuntimeHooks::handle_interrupts
    pub const INTERRUPT: Attention = Attention(4);
    /// Stays set while the running thread has a trace or profile function.
    pub const TRACE: Attention = Attention(8);
    /// Stays set while a tool of `sys.monitoring` wants any event.
    pub const MONITOR: Attention = Attention(16);
    /// Either of those.
    pub const EVENTS: Attention = Attention(Attention::TRACE.0 | Attention::MONITOR.0);
    /// So much has been allocated that the memory limit may have been passed.
    pub const MEASURE: Attention = Attention(32);
    /// The deadline may have passed.
    pub(crate) const CLOCK: Attention = Attention(64);
    /// Stays set while fuel is limited and some code was lowered without the ops that burn it.
    pub(crate) const METER: Attention = Attention(128);
    /// What cannot wait for the next pending-call check, and so is done before the next op.
    pub const URGENT: Attention = Attention(Attention::FINALIZE.0 | Attention::MEASURE.0);
    /// Any of the reasons to halt.
    pub(crate) const HALT: Attention = Attention(0xf << 8);
    /// What can show that a limit has been passed.
    pub(crate) const LIMITS: Attention =
        Attention(Attention::HALT.0 | Attention::CLOCK.0 | Attention::MEASURE.0);

    pub(crate) const fn for_halt(reason: u32) -> Attention {
        Attention(1 << (8 + reason))
    }
}

/// The only state that signal handlers and other threads touch.
#[derive(Default)]
pub struct Interrupts(AtomicU32);

impl Interrupts {
    /// Safe to call from a signal handler.
    pub fn request(&self, reason: Attention) {
        self.0.fetch_or(reason.0, Ordering::Release);
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    #[inline(always)]
    pub fn has(&self, reason: Attention) -> bool {
        self.0.load(Ordering::Relaxed) & reason.0 != 0
    }

    pub fn set(&self, reason: Attention, is_wanted: bool) {
        if is_wanted { self.request(reason) } else { _ = self.take(reason) }
    }

    /// Withdraws the request, and says whether there was one.
    pub fn take(&self, reason: Attention) -> bool {
        self.has(reason) && self.0.fetch_and(!reason.0, Ordering::Acquire) & reason.0 != 0
    }
}

/// The running thread's state. It lives in the VM, at a fixed offset, so that handlers reach it
/// without a load. The pointers belong to the interpreter.
pub struct ThreadState {
    pub frame: Cell<*mut ()>,
    /// Never null.
    pub stack_top: Cell<*mut u8>,
    pub stack_end: Cell<*mut u8>,
    /// How many more frames the recursion limit allows.
    pub depth_left: Cell<isize>,
    /// The innermost running generator's record, or null for `outermost_handling`.
    pub handling: Cell<*const Handling>,
    /// How many frames a new coroutine records as its `cr_origin`.
    pub coroutine_origin_depth: Cell<usize>,
    outermost_handling: Handling,
    native_stack_limit: Cell<usize>,
}

/// The exception that a thread, or one generator, is handling.
pub struct Handling {
    pub exception: Field<Ref<Exception>>,
    /// While a generator runs, the record of what resumed it.
    pub outer: Cell<*const Handling>,
}

impl Handling {
    #[inline]
    pub const fn new() -> Handling {
        Handling { exception: Field::empty(), outer: Cell::new(ptr::null()) }
    }
}

impl Default for Handling {
    fn default() -> Handling {
        Handling::new()
    }
}

impl ThreadState {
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
        }
    }

    pub(crate) fn resume_thread(&self, saved: SuspendedThread) {
        let thread = &self.thread;
        thread.frame.set(saved.frame);
        thread.stack_top.set(saved.stack[0]);
        thread.stack_end.set(saved.stack[1]);
        thread.depth_left.set(self.recursion_limit() as isize - saved.depth as isize);
        thread.handling.set(saved.handling);
        thread.outermost_handling.exception.replace(saved.handled);
        thread.coroutine_origin_depth.set(saved.coroutine_origin_depth);
        thread.native_stack_limit.set(saved.native_stack_limit);
    }
}

const DEFAULT_RECURSION_LIMIT: usize = 1000;
/// Native stack that is assumed to exist, since asking the system is slow.
const ASSUMED_STACK: usize = 48 << 10;
/// Native stack that code between two checks may use.
const STACK_MARGIN: usize = if cfg!(debug_assertions) { 96 << 10 } else { 48 << 10 };

/// Fields that hold handles are never dropped in the ordinary way: see `Drop`.
pub struct Vm {
    pub thread: ThreadState,
    interrupts: Arc<Interrupts>,
    pub heap: Heap,
    pub(crate) limits: Budget,
    /// Whether code is lowered with the probes that a profile needs.
    pub is_recording: Cell<bool>,
    /// A buffer that may be taken for building a short string, and put back empty.
    pub scratch_text: Cell<taipan_text::TextBuf>,
    pub(crate) pending: Field<Ref<Exception>>,
    pub(crate) hooks: &'static Hooks,
    pub(crate) hasher: siphasher::sip::SipHasher13,
    recursion_limit: Cell<usize>,
    pub(crate) shapes: ManuallyDrop<ShapeTable>,
    pub(crate) classes: ManuallyDrop<ClassTable>,
    pub(crate) lookups: ManuallyDrop<LookupCache>,
    pub(crate) names: ManuallyDrop<Names>,
    pub(crate) weak_references: WeakTable,
    pub(crate) dict_watchers: RefCell<HashMap<u64, Watchers>>,
    pub(crate) empty_tuple: Field<Ref<Tuple>>,
    pub(crate) reprs_in_progress: RefCell<Vec<u64>>,
    /// For long strings that are not ASCII, by address.
    pub(crate) str_indexes: RefCell<HashMap<u64, Vec<u32>>>,
    pub(crate) threads: Threads,
    /// The place in one of those strings that was looked for last.
    pub(crate) last_str_place: Cell<crate::types::StrPlace>,
    closing: bool,
    builtins: Field<Ref<Dict>>,
    states: RefCell<HashMap<TypeId, Box<dyn Any>>>,
    _pages_point_here: PhantomPinned,
}

impl Vm {
    pub fn new(hooks: &'static Hooks, hash_seed: u64) -> Pin<Box<Vm>> {
        Box::pin(Vm {
            thread: ThreadState {
                frame: Cell::new(ptr::null_mut()),
                stack_top: Cell::new(ptr::dangling_mut()),
                stack_end: Cell::new(ptr::dangling_mut()),
                depth_left: Cell::new(DEFAULT_RECURSION_LIMIT as isize),
                handling: Cell::new(ptr::null()),
                coroutine_origin_depth: Cell::new(0),
                outermost_handling: Handling::new(),
                native_stack_limit: Cell::new(stack_address().saturating_sub(ASSUMED_STACK)),
            },
            interrupts: Arc::default(),
            heap: Heap::new(),
            limits: Budget::default(),
            is_recording: Cell::new(false),
            scratch_text: Cell::default(),
            pending: Field::empty(),
            hooks,
            hasher: crate::protocol::keyed_hasher(hash_seed),
            recursion_limit: Cell::new(DEFAULT_RECURSION_LIMIT),
            shapes: ManuallyDrop::new(ShapeTable::new()),
            classes: ManuallyDrop::new(ClassTable::new()),
            lookups: ManuallyDrop::new(LookupCache::new()),
            names: ManuallyDrop::new(Names::new()),
            weak_references: WeakTable::default(),
            dict_watchers: RefCell::default(),
            empty_tuple: Field::empty(),
            reprs_in_progress: RefCell::default(),
            str_indexes: RefCell::default(),
            threads: Threads::default(),
            last_str_place: Cell::new(crate::types::StrPlace::NOWHERE),
            closing: false,
            builtins: Field::empty(),
            states: RefCell::default(),
            _pages_point_here: PhantomPinned,
        })
    }

    #[inline(always)]
    pub fn hooks(&self) -> &'static Hooks {
        self.hooks
    }

    #[inline(always)]
    pub fn interrupts(&self) -> &Arc<Interrupts> {
        &self.interrupts
    }

    /// Whether all objects are being destroyed, in no order, so that none may look at another.
    pub fn is_closing(&self) -> bool {
        self.closing
    }

    /// This VM's one `T`, made at first use. Native modules keep their state here.
    pub fn state<T: Default + 'static>(&self) -> &T {
        self.state_or_else(T::default)
    }

    pub fn state_or_else<T: 'static>(&self, make: impl FnOnce() -> T) -> &T {
        let find = || {
            Some(ptr::from_ref(self.states.borrow().get(&TypeId::of::<T>())?.downcast_ref::<T>()?))
        };
        let state = find().or_else(|| {
            let state = Box::new(make());
            self.states.borrow_mut().entry(TypeId::of::<T>()).or_insert(state);
            find()
        });
        // SAFETY: the box is neither moved nor dropped before the VM is.
        unsafe { &*state.expect("the state was just inserted") }
    }

    /// The namespace of the `builtins` module.
    pub fn builtins(&self) -> PyResult<Ref<Dict>> {
        if let Some(namespace) = self.builtins.get() {
            return Ok(namespace);
        }
        let namespace = (self.hooks.runtime.builtins)(self)?;
        self.builtins.set(namespace.clone());
        Ok(namespace)
    }

    /// The pending-call check, for each turn of a native loop that may run for long.
    #[inline]
    pub fn poll(&self) -> PyResult<()> {
        self.burn(1)
    }

    /// As [`Vm::poll`], at no cost in fuel.
    #[inline(always)]
    pub fn check_pending(&self) -> PyResult<()> {
        if self.interrupts.any() { self.attend() } else { Ok(()) }
    }

    #[cold]
    fn attend(&self) -> PyResult<()> {
        if self.interrupts.has(Attention::FINALIZE) {
            self.run_finalizers();
        }
        if self.interrupts.take(Attention::COLLECT) {
            self.collect_if_due();
        }
        self.measure_if_due();
        self.check_time_and_fuel();
        if let Some(reason) = self.halt_reason() {
            // The other threads must have turns in order to halt too.
            self.offer_turn();
            return Err(self.halt(reason));
        }
        if self.interrupts.take(Attention::INTERRUPT) {
            (self.hooks.runtime.handle_interrupts)(self)?;
        }
        Ok(())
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
        self.recursion_limit.set(limit);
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

impl Drop for Vm {
    fn drop(&mut self) {
        // Handles go first, while the tables that freeing consults are whole.
        let can_check = self.checks_heap() && !self.threads.has_waiting();
        self.abandon_other_threads();
        drop(self.threads.states.take());
        drop(self.states.take());
        let census = can_check.then(|| self.take_census());
        self.pending.take();
        self.thread.outermost_handling.exception.take();
        self.builtins.take();
        self.empty_tuple.take();
        while !self.heap.finalizers.take().is_empty() {}
        self.closing = true;
        // SAFETY: the remaining handles are in these tables. Every object has gained a reference
        // by the time they drop, so they free nothing.
        unsafe {
            self.destroy_all_objects();
            if census.is_some() {
                self.release_attributes();
                self.lookups.release_names();
            }
            ManuallyDrop::drop(&mut self.lookups);
            ManuallyDrop::drop(&mut self.names);
            ManuallyDrop::drop(&mut self.classes);
            ManuallyDrop::drop(&mut self.shapes);
            census.into_iter().for_each(|census| census.check_for_leaks());
        }
    }
}
