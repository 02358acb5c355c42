//! The tools of `sys.monitoring`, and which events are on for whom.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use taipan_object::prelude::*;

use super::marks::{Mark, Marks};
use super::streams::{self, Instrumentation};
use super::trace::Tracing;
use super::{Listeners, Reporter};
use crate::handlers::prepare;
use crate::link;
use crate::observers::Observers;
use crate::stream::{Event, Events, Prepared};

pub const TOOLS: usize = 6;

#[derive(Default)]
pub struct Tool {
    pub name: Field,
    pub events: Cell<Events>,
    pub callbacks: [Field; Event::Branch as usize],
    /// One callback takes both ways of a branch, and so switches both off at once.
    pub joins_branches: Cell<bool>,
    /// For each local event, the value of [`Monitor::restarts`] when it was last switched on.
    restarted_at: [Cell<u64>; Event::Raise as usize],
}

/// Shared by all threads.
pub struct Monitor {
    pub tools: [Tool; TOOLS],
    pub disable: Value,
    pub missing: Value,
    /// What the trace and profile functions of any thread want of all code, which nothing disables.
    pub of_functions: Cell<Events>,
    /// The same for `tracemalloc`.
    pub of_allocations: Cell<Events>,
    /// What is wanted besides of a frame that has a trace function.
    pub of_traced_frames: Cell<Events>,
    /// What the tools want of all code, and at most what they want of some besides.
    global: Cell<Events>,
    local: Cell<Events>,
    /// Counts the times that disabled events have been switched on again.
    restarts: Cell<u64>,
    /// The code that some tool wants local events of.
    singled_out: RefCell<Vec<Weak<Prepared>>>,
    /// That of the thread which last asked, by its id.
    last_tracing: RefCell<(u64, Weak<Tracing>)>,
}

impl Monitor {
    #[inline]
    pub fn of(vm: &Vm) -> &Monitor {
        vm.state_or_else(|| {
            let sentinel = || vm.instantiate(vm.class(Builtin::Object)).expect("it has no payload");
            let [of_functions, of_allocations, of_traced_frames, global, local] =
                Default::default();
            let (tools, restarts, singled_out, last_tracing) = Default::default();
            let (disable, missing) = (sentinel(), sentinel());
            Monitor {
                tools,
                disable,
                missing,
                of_functions,
                of_allocations,
                of_traced_frames,
                global,
                local,
                restarts,
                singled_out,
                last_tracing,
            }
        })
    }

    /// The running thread's.
    #[inline]
    pub fn tracing(&self, vm: &Vm) -> Rc<Tracing> {
        let (thread, last) = &mut *self.last_tracing.borrow_mut();
        last.upgrade().filter(|_| *thread == vm.thread_id()).unwrap_or_else(|| {
            let tracing = vm.thread_state();
            (*thread, *last) = (vm.thread_id(), Rc::downgrade(&tracing));
            tracing
        })
    }

    fn undisabled(&self) -> Events {
        self.of_functions.get() | self.of_allocations.get()
    }

    /// What anything wants of the code, though it may be disabled everywhere there.
    #[inline]
    pub fn events_of(&self, prepared: &Prepared) -> Events {
        let known =
            (!self.local.get().is_empty()).then(|| Instrumentation::known(prepared)).flatten();
        self.undisabled()
            | self.global.get()
            | known.map_or(Events::NONE, |it| it.marks.all_local_events())
    }

    fn is_on_for(&self, tool: usize, marks: &Marks, event: Event, mark: &Mark) -> bool {
        (self.tools[tool].events.get() | marks.local_events[tool].get()).has(event) && {
            self.bring_up_to_date(marks);
            mark.disabled.get() & disabling_bits(tool, Events(event.bit())) == 0
        }
    }

    pub fn is_on(&self, marks: &Marks, event: Event, mark: &Mark) -> bool {
        self.undisabled().has(event)
            || (0..TOOLS).any(|tool| self.is_on_for(tool, marks, event, mark))
    }

    pub fn set_events(&self, vm: &Vm, tool: usize, events: Events) {
        let old = self.tools[tool].events.replace(events);
        if old != events {
            self.restart(tool, events - old);
            self.take_effect(vm);
        }
    }

    /// Undoes every `DISABLE` of these events, once the change takes effect.
    pub fn restart(&self, tool: usize, events: Events) {
        self.restarts.update(|restarts| restarts + 1);
        let times = self.tools[tool].restarted_at.iter().zip(Event::ALL);
        times
            .filter(|(_, event)| events.has(**event))
            .for_each(|(time, _)| time.set(self.restarts.get()));
    }

    fn bring_up_to_date(&self, marks: &Marks) {
        let seen = marks.restarts.replace(self.restarts.get());
        if seen == self.restarts.get() {
            return;
        }
        let restarted = self.tools.iter().enumerate().flat_map(|(index, tool)| {
            let newer = tool.restarted_at.iter().zip(Event::ALL).filter(|it| it.0.get() > seen);
            newer.map(move |(_, event)| disabling_bits(index, Events(event.bit())))
        });
        marks.enable(restarted.sum());
    }

    pub fn set_local_events(
        &self,
        vm: &Vm,
        tool: usize,
        code: &Code,
        events: Events,
    ) -> PyResult<()> {
        let prepared = prepare(vm, code)?;
        let marks = &Instrumentation::of(prepared).marks;
        if marks.all_local_events().is_empty() && !events.is_empty() {
            self.singled_out.borrow_mut().push(prepared.downgrade());
        }
        let old = marks.local_events[tool].replace(events);
        if old != events {
            marks.enable(disabling_bits(tool, events - old));
            self.local.update(|local| local | events);
            self.publish(vm);
            streams::outdate(prepared);
            streams::route_all_frames(vm);
        }
        Ok(())
    }

    pub fn clear(&self, vm: &Vm, tool: usize) {
        self.tools[tool].callbacks.iter().for_each(|callback| drop(callback.take()));
        for prepared in self.singled_out.borrow().iter().filter_map(Weak::upgrade) {
            Instrumentation::of(&prepared).marks.local_events[tool].take();
        }
        self.tools[tool].events.take();
        self.take_effect(vm);
    }

    /// For after a change to the events that are on for all code.
    pub fn take_effect(&self, vm: &Vm) {
        self.publish(vm);
        link::discharge_all(vm, streams::outdate);
        streams::route_all_frames(vm);
    }

    /// Tells the handlers which events anything wants.
    pub fn publish(&self, vm: &Vm) {
        let is_listened_to = |prepared: &Weak<Prepared>| {
            prepared
                .upgrade()
                .is_some_and(|it| !Instrumentation::of(&it).marks.all_local_events().is_empty())
        };
        let mut singled_out = self.singled_out.borrow_mut();
        // Only the last needs to be alive for the list to count as not empty.
        while singled_out.pop_if(|prepared| !is_listened_to(prepared)).is_some() {}
        self.local.update(|local| local.only_if(!singled_out.is_empty()));
        self.global.set(self.tools.iter().fold(Events::NONE, |all, tool| all | tool.events.get()));
        vm.state::<Observers>().listener.set(Some(&Listeners));
        let wanted =
            self.undisabled() | self.of_traced_frames.get() | self.global.get() | self.local.get();
        vm.wanted_events.set(wanted.0);
    }
}

/// The bits of [`Mark::disabled`] for one tool's local events.
fn disabling_bits(tool: usize, events: Events) -> u128 {
    u128::from((events & Events::LOCAL).0) << (tool * Event::Raise as usize)
}

impl Reporter<'_> {
    /// Callbacks get the code, `place`, which is an offset in bytes or a line, and the details.
    #[inline]
    pub(super) fn tell_tools(
        &self,
        event: Event,
        mark: &Mark,
        place: u32,
        details: &[Value],
    ) -> PyResult<()> {
        let is_call_end = matches!(event, Event::NativeReturn | Event::NativeRaise);
        let switch = if is_call_end { Event::Call } else { event };
        if !(self.monitor.global.get() | self.monitor.local.get()).has(switch) {
            return Ok(());
        }
        let mut tools =
            (0..TOOLS).rev().filter(|tool| self.monitor.is_on_for(*tool, self.marks, switch, mark));
        tools.try_for_each(|tool| self.tell_tool(tool, event, mark, place, details))
    }

    fn tell_tool(
        &self,
        index: usize,
        event: Event,
        mark: &Mark,
        place: u32,
        details: &[Value],
    ) -> PyResult<()> {
        let (tool, detail) =
            (&self.monitor.tools[index], |index| details.get(index).cloned().unwrap_or_default());
        let callback = &tool.callbacks[event as usize];
        let Some(function) = callback.get() else { return Ok(()) };
        let arguments =
            [self.fp.code().to_value(), self.vm.new_int(i64::from(place)), detail(0), detail(1)];
        if !self
            .call_listener(event, &function, &arguments[..2 + details.len()])?
            .is(&self.monitor.disable)
        {
            return Ok(());
        }
        if !Events::LOCAL.has(event) {
            callback.take();
            let message = format!("Cannot disable {} events. Callback removed.", event.name());
            return Err(self.vm.value_error(message));
        }
        let branches = Events::of(&[Event::BranchLeft, Event::BranchRight]);
        let is_joint = tool.joins_branches.get() && branches.has(event);
        mark.disabled.update(|bits| {
            bits | disabling_bits(index, if is_joint { branches } else { Events(event.bit()) })
        });
        Instrumentation::of(self.fp.prepared()).note_disabled();
        Ok(())
    }
}
