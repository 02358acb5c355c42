//! Tells the listeners of one frame's events.

use std::rc::Rc;

use taipan_object::prelude::*;

use super::marks::{Mark, Marks};
use super::monitor::Monitor;
use super::streams::{self, Instrumentation};
use super::trace::Tracing;
use crate::frame::Fp;
use crate::stream::{Event, Events};

pub(super) struct Reporter<'vm> {
    pub vm: &'vm Vm,
    pub fp: Fp,
    pub marks: &'vm Marks,
    pub monitor: &'vm Monitor,
    pub tracing: Rc<Tracing>,
}

impl<'vm> Reporter<'vm> {
    #[inline]
    pub fn of(vm: &'vm Vm, fp: Fp, event: Event) -> Option<Reporter<'vm>> {
        Reporter::of_any(vm, fp, Events(event.bit()))
    }

    /// `None` unless something wants one of these events of the frame.
    pub fn of_any(vm: &'vm Vm, fp: Fp, events: Events) -> Option<Reporter<'vm>> {
        let (monitor, prepared) = (Monitor::of(vm), fp.prepared());
        let own = monitor.of_traced_frames.get().only_if(streams::is_traced(fp));
        let is_wanted = !((monitor.events_of(prepared) | own) & events).is_empty();
        let tracing = is_wanted.then(|| monitor.tracing(vm)).filter(|it| !it.is_busy.get())?;
        Some(Reporter { vm, fp, marks: &Instrumentation::of(prepared).marks, monitor, tracing })
    }

    /// The instruction in progress.
    pub fn here(&self) -> &'vm Mark {
        self.marks.at(self.fp.site().offset)
    }

    pub fn call_listener(&self, event: Event, listener: &Value, arguments: &[Value]) -> PyResult {
        // Listeners are told of the finalizers that the program sets off, and not of their own.
        self.vm.run_finalizers();
        self.tracing.is_busy.set(true);
        let outer = self.tracing.subject.replace(Some((event, self.fp)));
        let result = self.vm.call(listener, arguments);
        self.vm.run_finalizers();
        self.tracing.subject.set(outer);
        self.tracing.is_busy.set(false);
        result
    }

    pub fn tell(&self, event: Event, mark: &Mark, details: &[Value]) -> PyResult<()> {
        self.tell_tracer(event, details)?;
        self.tell_profiler(event, details)?;
        // As in CPython, these two name the last cache entry of an instruction that has any.
        let unit =
            if matches!(event, Event::Raise | Event::Unwind) { mark.end - 1 } else { mark.offset };
        self.tell_tools(event, mark, unit * 2, details)
    }
}
