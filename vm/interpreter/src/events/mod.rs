//! The events that `sys.monitoring`, `sys.settrace`, `sys.setprofile` and `tracemalloc` are told of.
//!
//! The fast stream has no checks for events. Code that has any on runs in other streams: see
//! [`streams`].

mod allocations;
mod jump;
mod marks;
mod monitor;
mod reporter;
mod step;
mod streams;
mod tools;
mod trace;

use taipan_bytecode::Opcode;
use taipan_object::prelude::*;

pub use allocations::TRACEMALLOC;
pub use jump::jump;
pub use streams::{line_at, move_to_plain_stream};
pub use tools::MONITORING;
pub use trace::{SYS, trace_opcodes};

use crate::frame::Fp;
use crate::observers::Listener;
use crate::stream::{Event, Events, Prepared};
use monitor::Monitor;
use reporter::Reporter;

/// Runs `work` with the thread's listeners told of its events, or not.
pub fn with_events<T>(vm: &Vm, are_told: bool, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let is_busy = &vm.thread_state::<trace::Tracing>().is_busy;
    let was_busy = is_busy.replace(!are_told);
    let result = work();
    is_busy.set(was_busy);
    result
}

struct Listeners;

impl Listener for Listeners {
    fn meet(&self, vm: &Vm, prepared: &Prepared) {
        if !Events::wanted(vm).is_empty() {
            streams::outdate(prepared);
        }
    }

    fn resume(&self, vm: &Vm, fp: Fp, event: Event) -> PyResult<()> {
        allocations::place(vm, fp.caller(), None);
        // A listener's own frames report nothing, so any stream will do.
        if Monitor::of(vm).tracing(vm).is_busy.get() {
            return Ok(());
        }
        if let Some(reporter) = Reporter::of(vm, fp, event) {
            reporter.tell(event, reporter.here(), &[])?;
        }
        streams::route(vm, fp);
        Ok(())
    }

    fn wake(&self, vm: &Vm, fp: Fp, thrown: Option<&Value>) -> PyResult<()> {
        streams::route(vm, fp);
        let Some(exception) = thrown else { return Ok(()) };
        allocations::place(vm, fp.caller(), None);
        let Some(reporter) = Reporter::of(vm, fp, Event::Throw) else { return Ok(()) };
        reporter.tell(
            Event::Throw,
            reporter.marks.at(fp.shown_offset()),
            std::slice::from_ref(exception),
        )
    }

    fn report(&self, vm: &Vm, fp: Fp, event: Event, detail: &Value) -> PyResult<()> {
        allocations::place(vm, Some(fp), None);
        let Some(reporter) = Reporter::of(vm, fp, event) else { return Ok(()) };
        reporter.tell(event, reporter.here(), std::slice::from_ref(detail))
    }

    fn report_call(
        &self,
        vm: &Vm,
        fp: Fp,
        callable: &Value,
        first: Option<&Value>,
        call: &dyn Fn() -> PyResult,
    ) -> PyResult<Option<Value>> {
        let Some(reporter) = Reporter::of(vm, fp, Event::Call) else { return Ok(None) };
        let (here, method) = (reporter.here(), callable.downcast::<Method>());
        let details = match method.filter(|_| here.opcode != Opcode::CallFunctionEx) {
            Some(method) => [method.function.clone(), method.receiver.clone()],
            None => [callable.clone(), first.unwrap_or(&reporter.monitor.missing).clone()],
        };
        reporter.tell(Event::Call, here, &details)?;
        if details[0].downcast::<Function>().is_some() || details[0].downcast::<Method>().is_some()
        {
            return Ok(None);
        }
        let outcome = call().map_err(|raised| vm.catch(raised));
        let ending = if outcome.is_ok() { Event::NativeReturn } else { Event::NativeRaise };
        reporter.tell(ending, here, &details)?;
        outcome.map(Some).map_err(|exception| vm.rethrow(exception))
    }

    fn report_catch(
        &self,
        vm: &Vm,
        fp: Fp,
        [from, to]: [u32; 2],
        exception: &Value,
    ) -> PyResult<()> {
        step::leave_abruptly(fp, from);
        let Some(reporter) = Reporter::of(vm, fp, Event::Handled) else { return Ok(()) };
        let told =
            reporter.tell(Event::Handled, reporter.marks.at(to), std::slice::from_ref(exception));
        step::leave_abruptly(fp, from);
        told
    }

    fn report_unwinding(&self, vm: &Vm, fp: Fp, offset: u32, exception: &Value) -> PyResult<()> {
        let Some(reporter) = Reporter::of(vm, fp, Event::Unwind) else { return Ok(()) };
        reporter.tell(Event::Unwind, reporter.marks.at(offset), std::slice::from_ref(exception))
    }

    fn report_exhaustion(&self, vm: &Vm, fp: Fp, result: &Value) -> PyResult<()> {
        let Some(reporter) = Reporter::of(vm, fp, Event::StopIteration) else { return Ok(()) };
        let (here, stop) = (reporter.here(), [vm.catch(vm.stop_iteration(result.clone())).into()]);
        let end = reporter.marks.end_of_loop(here);
        // A `for` loop that is left nothing ends with no exception, as far as a trace function knows.
        if here.opcode == Opcode::Send || !result.is_none() {
            reporter.tell_tracer(Event::StopIteration, &stop)?;
        }
        reporter.tell_tools(Event::StopIteration, end, end.offset * 2, &stop)
    }
}
