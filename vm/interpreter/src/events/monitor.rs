//! The tools of `sys.monitoring`, and which events each of them gets.

use std::cell::{Cell, RefCell};
use std::rc::Weak;

use taipan_object::Attention;
use taipan_object::prelude::*;

use super::marks::{Mark, Marks};
use super::{Event, Reporter};
use crate::prepare::Prepared;

pub const TOOLS: usize = 6;

#[derive(Default)]
pub struct Tool {
    pub name: Field,
    pub events: Cell<u32>,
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
    /// Counts the times that disabled events have been switched on again.
    restarts: Cell<u64>,
    /// The code that some tool wants local events of.
    singled_out: RefCell<Vec<Weak<Prepared>>>,
}

impl Monitor {
    pub fn of(vm: &Vm) -> &Monitor {
        let sentinel = || vm.instantiate(vm.class(Builtin::Object)).expect("it has no payload");
        vm.state_or_else(|| Monitor {
            tools: Default::default(),
            disable: sentinel(),
            missing: sentinel(),
            restarts: Cell::new(0),
            singled_out: RefCell::default(),
        })
    }

    pub fn set_events(&self, vm: &Vm, tool: usize, events: u32) {
        self.restart(tool, events & !self.tools[tool].events.replace(events));
        self.take_effect(vm);
    }

    /// Undoes every `DISABLE` of these events. Code finds out at its next event.
    pub fn restart(&self, tool: usize, events: u32) {
        self.restarts.update(|restarts| restarts + 1);
        let times = self.tools[tool].restarted_at.iter().zip(Event::ALL);
        let chosen = times.filter(|(_, event)| events & event.bit() != 0);
        chosen.for_each(|(time, _)| time.set(self.restarts.get()));
    }

    fn bring_up_to_date(&self, marks: &Marks) {
        let seen = marks.restarts.replace(self.restarts.get());
        if seen == self.restarts.get() {
            return;
        }
        let restarted = self.tools.iter().enumerate().flat_map(|(index, tool)| {
            let newer = tool.restarted_at.iter().zip(Event::ALL).filter(|it| it.0.get() > seen);
            newer.map(move |(_, event)| disabling_bits(index, event.bit()))
        });
        marks.enable(restarted.sum());
    }

    pub fn set_local_events(&self, vm: &Vm, tool: usize, code: &Code, events: u32) -> PyResult<()> {
        let prepared = Prepared::of(vm, code)?;
        let marks = prepared.marks(code);
        if !has_local_events(marks) && events != 0 {
            self.singled_out.borrow_mut().push(prepared.downgrade());
        }
        let added = events & !marks.local_events[tool].replace(events);
        marks.enable(disabling_bits(tool, added));
        self.take_effect(vm);
        Ok(())
    }

    pub fn clear(&self, vm: &Vm, tool: usize) {
        self.tools[tool].callbacks.iter().for_each(|callback| drop(callback.take()));
        for prepared in self.singled_out.borrow().iter().filter_map(Weak::upgrade) {
            prepared.known_marks().inspect(|marks| marks.local_events[tool].set(0));
        }
        self.set_events(vm, tool, 0);
    }

    fn take_effect(&self, vm: &Vm) {
        let is_listened_to = |prepared: &Weak<Prepared>| {
            prepared.upgrade().is_some_and(|it| it.known_marks().is_some_and(has_local_events))
        };
        let mut singled_out = self.singled_out.borrow_mut();
        // Only the last needs to be alive for the list to count as not empty.
        while singled_out.pop_if(|prepared| !is_listened_to(prepared)).is_some() {}
        let is_wanted =
            !singled_out.is_empty() || self.tools.iter().any(|tool| tool.events.get() != 0);
        if is_wanted && !vm.interrupts().has(Attention::MONITOR) {
            vm.visit_threads(|| super::start_stepping(vm));
        }
        vm.interrupts().set(Attention::MONITOR, is_wanted);
    }
}

fn has_local_events(marks: &Marks) -> bool {
    marks.local_events.iter().any(|events| events.get() != 0)
}

/// The bits of [`Mark::disabled`] for one tool's local events.
fn disabling_bits(tool: usize, events: u32) -> u128 {
    u128::from(events & (Event::Raise.bit() - 1)) << (tool * Event::Raise as usize)
}

impl Reporter<'_> {
    pub(super) fn wants_calls(&self) -> bool {
        let is_wanted_by =
            |monitor: &Monitor| (0..TOOLS).any(|it| self.wants(monitor, it, Event::Call));
        self.has_profiler() || self.monitor.is_some_and(is_wanted_by)
    }

    fn wants(&self, monitor: &Monitor, tool: usize, event: Event) -> bool {
        (monitor.tools[tool].events.get() | self.marks.local_events[tool].get()) & event.bit() != 0
    }

    /// Callbacks get the code, `place`, which is an offset in bytes or a line, and the details.
    pub(super) fn tell_tools(
        &self,
        event: Event,
        mark: &Mark,
        place: u32,
        details: &[Value],
    ) -> PyResult<()> {
        let Some(monitor) = self.monitor else { return Ok(()) };
        let is_call_end = matches!(event, Event::NativeReturn | Event::NativeRaise);
        let switch = if is_call_end { Event::Call } else { event };
        for (index, tool) in monitor.tools.iter().enumerate().rev() {
            if !self.wants(monitor, index, switch) {
                continue;
            }
            monitor.bring_up_to_date(self.marks);
            let is_enabled = mark.disabled.get() & disabling_bits(index, switch.bit()) == 0;
            let callback = &tool.callbacks[event as usize];
            let Some(function) = callback.get().filter(|_| is_enabled) else { continue };
            let head = [self.fp.code().to_value(), self.vm.new_int(i64::from(place))];
            if !self
                .call_listener(event, &function, &[&head, details].concat())?
                .is(&monitor.disable)
            {
                continue;
            }
            if !event.is_local() {
                callback.take();
                let message = format!("Cannot disable {} events. Callback removed.", event.name());
                return Err(self.vm.value_error(message));
            }
            let branches = Event::BranchLeft.bit() | Event::BranchRight.bit();
            let is_joint = tool.joins_branches.get() && event.bit() & branches != 0;
            let events = if is_joint { branches } else { event.bit() };
            mark.disabled.update(|bits| bits | disabling_bits(index, events));
        }
        Ok(())
    }
}
