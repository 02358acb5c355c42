//! What linking and handlers tell listeners and the profiler, whose layers are below them.

use std::cell::Cell;

use taipan_object::prelude::*;

use crate::frame::Fp;
use crate::stream::{Event, Ip, Prepared};

/// Stands for `sys.monitoring`, trace and profile functions, and `tracemalloc`.
pub trait Listener {
    /// The code has just been prepared.
    fn meet(&self, vm: &Vm, prepared: &Prepared);

    /// The frame is at a `RESUME`. It may be in another stream afterwards.
    fn resume(&self, vm: &Vm, fp: Fp, event: Event) -> PyResult<()>;

    /// The generator's frame is about to go on from where it is suspended, or to raise `thrown` there.
    fn wake(&self, vm: &Vm, fp: Fp, thrown: Option<&Value>) -> PyResult<()>;

    /// An event of the frame's op in progress, with its value or its exception.
    fn report(&self, vm: &Vm, fp: Fp, event: Event, detail: &Value) -> PyResult<()>;

    /// Reports a call. Unless it is to a Python function, also makes it, and reports how it ends.
    /// `None` leaves the call to the interpreter.
    fn report_call(
        &self,
        vm: &Vm,
        fp: Fp,
        callable: &Value,
        first: Option<&Value>,
        call: &dyn Fn() -> PyResult,
    ) -> PyResult<Option<Value>>;

    /// An exception, which the frame counts as raised at `from`, goes to the handler at `to`.
    fn report_catch(&self, vm: &Vm, fp: Fp, ends: [u32; 2], exception: &Value) -> PyResult<()>;

    /// An exception from the instruction at `offset` ends the frame.
    fn report_unwinding(&self, vm: &Vm, fp: Fp, offset: u32, exception: &Value) -> PyResult<()>;

    /// The generator that the frame's `ForIter` or `Send` drives has returned.
    fn report_exhaustion(&self, vm: &Vm, fp: Fp, result: &Value) -> PyResult<()>;
}

/// What a profile calls a handler.
#[derive(Clone, Copy)]
pub struct HandlerName {
    pub name: &'static str,
    /// Whether it does the next op's work too.
    pub absorbs_next: bool,
}

impl HandlerName {
    pub const GENERIC: HandlerName = HandlerName { name: "generic", absorbs_next: false };
}

/// What a probe's cache points to: its runs until the profiler wants a look at the ops after it.
pub type Countdown = Cell<u64>;

pub trait Profiler {
    /// Whether code is to be lowered with probes.
    fn counts(&self, vm: &Vm) -> bool;

    /// The code has just been prepared.
    fn meet(&self, vm: &Vm, prepared: &Prepared);

    /// The op, which is starting, has another handler.
    fn note_handler(&self, ip: Ip, fp: Fp, handler: HandlerName);

    /// The op goes to its generic handler by way of another. Returns whether it is to start
    /// again instead, since it may have come only to give a sample.
    fn note_miss(&self, ip: Ip, fp: Fp) -> bool;

    /// The frame's op in progress is the last of its probe's to run.
    fn note_cut(&self, fp: Fp);
}

#[derive(Default)]
pub struct Observers {
    /// Set before any event is wanted, or any code is instrumented.
    pub listener: Cell<Option<&'static dyn Listener>>,
    pub profiler: Cell<Option<&'static dyn Profiler>>,
}

pub fn listener(vm: &Vm) -> Option<&'static dyn Listener> {
    vm.state::<Observers>().listener.get()
}

/// The listener, if anything wants the event.
#[inline(always)]
pub fn listener_for(vm: &Vm, event: Event) -> Option<&'static dyn Listener> {
    #[cold]
    fn find(vm: &Vm) -> Option<&'static dyn Listener> {
        listener(vm)
    }
    event.is_wanted(vm).then(|| find(vm))?
}

#[inline(always)]
pub fn report(vm: &Vm, fp: Fp, event: Event, detail: &Value) -> PyResult<()> {
    listener_for(vm, event).map_or(Ok(()), |listener| listener.report(vm, fp, event, detail))
}

#[inline(always)]
pub fn profiler(vm: &Vm) -> Option<&'static dyn Profiler> {
    vm.is_recording.get().then(|| vm.state::<Observers>().profiler.get())?
}
