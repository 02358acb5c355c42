//! The events that `sys.monitoring`, `sys.settrace` and `sys.setprofile` are told of.
//!
//! While anything listens, the pending-call check always fails, and frames that make it move to the
//! plain stream, whose ops report. So the fast stream has no checks of its own for events.

mod allocations;
mod jump;
mod marks;
mod monitor;
mod step;
mod tools;
mod trace;

use std::cell::Cell;
use std::rc::Rc;

use taipan_bytecode::Opcode;
use taipan_object::Attention;
use taipan_object::prelude::*;

pub use allocations::TRACEMALLOC;
pub use jump::jump;
pub use marks::Marks;
pub use step::{Arrival, Stepping, step};
pub use tools::MONITORING;
pub use trace::SYS;

use crate::frame::Fp;
use crate::generator::Generator;
use crate::introspect::FrameObject;
use marks::Mark;
use monitor::Monitor;
use trace::Tracing;

macro_rules! events {
    ($($variant:ident $name:literal,)*) => {
        /// In the order of their bits in `sys.monitoring.events`.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
        pub enum Event {
            $($variant,)*
        }

        impl Event {
            const ALL: &[Event] = &[$(Event::$variant,)*];

            fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

events! {
    Start "PY_START", Resume "PY_RESUME", Return "PY_RETURN", Yield "PY_YIELD", Call "CALL",
    Line "LINE", Instruction "INSTRUCTION", Jump "JUMP", BranchLeft "BRANCH_LEFT",
    BranchRight "BRANCH_RIGHT", StopIteration "STOP_ITERATION", Raise "RAISE",
    Handled "EXCEPTION_HANDLED", Unwind "PY_UNWIND", Throw "PY_THROW", Reraise "RERAISE",
    NativeReturn "C_RETURN", NativeRaise "C_RAISE", Branch "BRANCH",
}

impl Event {
    const fn bit(self) -> u32 {
        1 << self as u32
    }

    /// Whether it can be switched on for one code object, and off for one instruction.
    fn is_local(self) -> bool {
        self <= Event::StopIteration
    }
}

/// What a thread's listeners are being told.
#[derive(Default)]
struct Reporting {
    /// A listener is running, and is not itself listened to.
    is_busy: Cell<bool>,
    subject: Cell<Option<(Event, Fp)>>,
}

/// Tells the listeners of one frame's events.
struct Reporter<'vm> {
    vm: &'vm Vm,
    fp: Fp,
    marks: &'vm Marks,
    reporting: Rc<Reporting>,
    tracing: Option<Rc<Tracing>>,
    monitor: Option<&'vm Monitor>,
}

impl<'vm> Reporter<'vm> {
    fn new(vm: &'vm Vm, fp: Fp) -> Option<Reporter<'vm>> {
        let reporting = Some(vm.thread_state::<Reporting>()).filter(|it| !it.is_busy.get())?;
        let tracing = vm.interrupts().has(Attention::TRACE).then(|| vm.thread_state());
        let monitor = vm.interrupts().has(Attention::MONITOR).then(|| Monitor::of(vm));
        Some(Reporter {
            vm,
            fp,
            marks: fp.prepared().marks(fp.code()),
            reporting,
            tracing,
            monitor,
        })
    }

    /// The instruction in progress.
    fn here(&self) -> &'vm Mark {
        self.marks.at(self.fp.site().offset)
    }

    fn call_listener(&self, event: Event, listener: &Value, arguments: &[Value]) -> PyResult {
        // Listeners are told of the finalizers that the program sets off, and not of their own.
        self.vm.run_finalizers();
        self.reporting.is_busy.set(true);
        let outer = self.reporting.subject.replace(Some((event, self.fp)));
        let result = self.vm.call(listener, arguments);
        self.vm.run_finalizers();
        self.reporting.subject.set(outer);
        self.reporting.is_busy.set(false);
        result
    }

    fn tell(&self, event: Event, mark: &Mark, details: &[Value]) -> PyResult<()> {
        self.tell_tracer(event, details)?;
        self.tell_profiler(event, details)?;
        // As in CPython, these two name the last cache entry of an instruction that has any.
        let unit =
            if matches!(event, Event::Raise | Event::Unwind) { mark.end - 1 } else { mark.offset };
        self.tell_tools(event, mark, unit * 2, details)
    }
}

/// Runs `work` with the thread's listeners told of its events, or not.
pub fn with_events<T>(vm: &Vm, are_told: bool, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let is_busy = &vm.thread_state::<Reporting>().is_busy;
    let was_busy = is_busy.replace(!are_told);
    let result = work();
    is_busy.set(was_busy);
    result
}

#[inline(always)]
pub fn are_wanted(vm: &Vm) -> bool {
    vm.interrupts().has(Attention::EVENTS)
}

/// Reports an event of the frame's op in progress. `detail` is its value or its exception.
#[inline]
pub fn report(vm: &Vm, fp: Fp, event: Event, detail: Option<&Value>) -> PyResult<()> {
    #[cold]
    fn tell(vm: &Vm, fp: Fp, event: Event, details: &[Value]) -> PyResult<()> {
        let is_entry = matches!(event, Event::Start | Event::Resume | Event::Throw);
        allocations::place(vm, if is_entry { fp.caller.get() } else { Some(fp) }, None);
        let Some(reporter) = Reporter::new(vm, fp) else { return Ok(()) };
        let frame = FrameObject::of(vm, fp);
        if is_entry {
            frame.start_stepping();
        }
        let offset = if event == Event::Throw { fp.shown_offset() } else { fp.site().offset };
        reporter.tell(event, reporter.marks.at(offset), details)
    }
    if are_wanted(vm) {
        tell(vm, fp, event, detail.map_or(&[], std::slice::from_ref))
    } else {
        Ok(())
    }
}

/// Reports that an exception from the instruction at `offset` ends the frame.
#[cold]
pub fn report_unwinding(vm: &Vm, fp: Fp, offset: u32, exception: &Value) -> PyResult<()> {
    let Some(reporter) = Reporter::new(vm, fp) else { return Ok(()) };
    reporter.tell(Event::Unwind, reporter.marks.at(offset), std::slice::from_ref(exception))
}

/// Reports that an exception, which the frame counts as raised at `from`, goes to the handler at
/// `to`.
#[cold]
pub fn report_catch(vm: &Vm, fp: Fp, [from, to]: [u32; 2], exception: &Value) -> PyResult<()> {
    let Some(reporter) = Reporter::new(vm, fp) else { return Ok(()) };
    FrameObject::of(vm, fp).stepping.leave(from, Arrival::Abruptly);
    reporter.tell(Event::Handled, reporter.marks.at(to), std::slice::from_ref(exception))
}

/// Reports that the generator which the frame's `ForIter` or `Send` drives has returned.
#[cold]
pub fn report_exhaustion(vm: &Vm, fp: Fp, result: &Value) -> PyResult<()> {
    let Some(reporter) = Reporter::new(vm, fp) else { return Ok(()) };
    let (here, stop) = (reporter.here(), [vm.catch(vm.stop_iteration(result.clone())).into()]);
    let end = reporter.marks.at(here.target.unwrap_or(here.offset));
    // A `for` loop that is left nothing ends with no exception, as far as a trace function knows.
    if here.opcode == Opcode::Send || !result.is_none() {
        reporter.tell_tracer(Event::StopIteration, &stop)?;
    }
    reporter.tell_tools(Event::StopIteration, end, end.offset * 2, &stop)
}

/// Reports a call. Unless it is to a Python function, also makes it, and reports how it ends.
/// `None` leaves the call to the interpreter.
#[cold]
pub fn report_call<T>(
    vm: &Vm,
    fp: Fp,
    callable: &Value,
    first: Option<&Value>,
    call: impl FnOnce() -> PyResult<T>,
) -> PyResult<Option<T>> {
    let Some(reporter) = Reporter::new(vm, fp).filter(Reporter::wants_calls) else {
        return Ok(None);
    };
    let (here, method) = (reporter.here(), callable.downcast::<Method>());
    let details = match method.filter(|_| here.opcode != Opcode::CallFunctionEx) {
        Some(method) => [method.function.clone(), method.receiver.clone()],
        None => [callable.clone(), first.unwrap_or(&Monitor::of(vm).missing).clone()],
    };
    reporter.tell(Event::Call, here, &details)?;
    if details[0].downcast::<Function>().is_some() || details[0].downcast::<Method>().is_some() {
        return Ok(None);
    }
    let outcome = call().map_err(|raised| vm.catch(raised));
    let ending = if outcome.is_ok() { Event::NativeReturn } else { Event::NativeRaise };
    reporter.tell(ending, here, &details)?;
    outcome.map(Some).map_err(|exception| vm.rethrow(exception))
}

/// Makes the running thread's frames report from their next instruction on.
fn start_stepping(vm: &Vm) {
    Generator::break_chains(vm);
    Fp::all(vm).for_each(|fp| FrameObject::of(vm, fp).start_stepping());
}
