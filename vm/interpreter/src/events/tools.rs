//! The module `sys.monitoring`.

use taipan_object::prelude::*;

use super::monitor::{Monitor, TOOLS, Tool};
use super::streams::Instrumentation;
use crate::handlers::prepare;
use crate::stream::{Event, Events};

pub static MONITORING: ModuleDef =
    ModuleDef::new("sys.monitoring", "Lets tools follow the events of running code.")
        .members(&[functions::MEMBERS]);

const BOTH_BRANCHES: u32 = Event::BranchLeft.bit() | Event::BranchRight.bit();

fn tool_index(vm: &Vm, id: i32) -> PyResult<usize> {
    usize::try_from(id)
        .ok()
        .filter(|index| *index < TOOLS)
        .ok_or_else(|| vm.value_error(format!("invalid tool {id} (must be between 0 and 5)")))
}

fn tool(vm: &Vm, id: i32) -> PyResult<&Tool> {
    Ok(&Monitor::of(vm).tools[tool_index(vm, id)?])
}

fn check_in_use(vm: &Vm, id: i32) -> PyResult<()> {
    if tool(vm, id)?.name.is_empty() {
        return Err(vm.value_error(format!("tool {id} is not in use")));
    }
    Ok(())
}

/// The switches that a set of events stands for. The ends of native calls go with `CALL`.
fn switches(vm: &Vm, events: i32) -> PyResult<Events> {
    let (events, ends) = (events as u32, Event::NativeReturn.bit() | Event::NativeRaise.bit());
    let calls = ends | Event::Call.bit();
    if events & ends != 0 && events & calls != calls {
        return Err(vm.value_error("cannot set C_RETURN or C_RAISE events independently"));
    }
    let branches = if events & Event::Branch.bit() != 0 { BOTH_BRANCHES } else { 0 };
    Ok(Events(events & !ends & !Event::Branch.bit() | branches))
}

fn code_object<'a>(vm: &Vm, code: &'a Value) -> PyResult<&'a Code> {
    code.downcast().ok_or_else(|| vm.type_error("code must be a code object"))
}

#[natives("monitoring")]
mod functions {
    #[constant]
    const DEBUGGER_ID: i32 = 0;
    #[constant]
    const COVERAGE_ID: i32 = 1;
    #[constant]
    const PROFILER_ID: i32 = 2;
    #[constant]
    const OPTIMIZER_ID: i32 = 5;

    #[constant(name = "DISABLE")]
    fn disable(vm: &Vm) -> Value {
        Monitor::of(vm).disable.clone()
    }

    #[constant(name = "MISSING")]
    fn missing(vm: &Vm) -> Value {
        Monitor::of(vm).missing.clone()
    }

    #[constant]
    fn events(vm: &Vm) -> PyResult {
        let namespace = vm.call(&vm.get_attr(&vm.import("_types")?, "SimpleNamespace")?, &[])?;
        let bits = Event::ALL.iter().map(|event| (event.name(), event.bit()));
        for (name, bit) in bits.chain([("NO_EVENTS", 0)]) {
            vm.set_attr(&namespace, name, &vm.new_int(i64::from(bit)))?;
        }
        Ok(namespace)
    }

    /// Claim an id for a tool.
    #[function]
    fn use_tool_id(vm: &Vm, tool_id: i32, name: &Value) -> PyResult<()> {
        let tool = tool(vm, tool_id)?;
        name.as_str().ok_or_else(|| vm.value_error("tool name must be a str"))?;
        if !tool.name.is_empty() {
            return Err(vm.value_error(format!("tool {tool_id} is already in use")));
        }
        tool.name.set(name.clone());
        Ok(())
    }

    /// Switch off all of a tool's events, and remove its callbacks.
    #[function]
    fn clear_tool_id(vm: &Vm, tool_id: i32) -> PyResult<()> {
        if !tool(vm, tool_id)?.name.is_empty() {
            Monitor::of(vm).clear(vm, tool_index(vm, tool_id)?);
        }
        Ok(())
    }

    /// Clear a tool, and give up its id.
    #[function]
    fn free_tool_id(vm: &Vm, tool_id: i32) -> PyResult<()> {
        clear_tool_id(vm, tool_id)?;
        tool(vm, tool_id)?.name.take();
        Ok(())
    }

    /// Return the name of the tool that has the id, or None.
    #[function]
    fn get_tool(vm: &Vm, tool_id: i32) -> PyResult {
        Ok(tool(vm, tool_id)?.name.get_or_none())
    }

    /// Set a tool's callback for one event, and return the one before.
    #[function]
    fn register_callback(vm: &Vm, tool_id: i32, event: i32, func: &Value) -> PyResult {
        let tool = tool(vm, tool_id)?;
        if event.count_ones() != 1 {
            return Err(vm.value_error("The callback can only be set for one event at a time"));
        }
        let known = Event::ALL.get(event.trailing_zeros() as usize);
        let known = *known.ok_or_else(|| vm.value_error(format!("invalid event {event}")))?;
        vm.audit("sys.monitoring.register_callback", || (func.clone(),))?;
        let replace =
            |event: Event| tool.callbacks[event as usize].replace(func.unless_none().cloned());
        if known.bit() & (BOTH_BRANCHES | Event::Branch.bit()) != 0 {
            tool.joins_branches.set(known == Event::Branch);
        }
        if known == Event::Branch {
            replace(Event::BranchRight);
        }
        Ok(replace(if known == Event::Branch { Event::BranchLeft } else { known })
            .unwrap_or_default())
    }

    /// Return the events that a tool gets from all code.
    #[function]
    fn get_events(vm: &Vm, tool_id: i32) -> PyResult<u32> {
        Ok(tool(vm, tool_id)?.events.get().0)
    }

    /// Set the events that a tool gets from all code.
    #[function]
    fn set_events(vm: &Vm, tool_id: i32, event_set: i32) -> PyResult<()> {
        let index = tool_index(vm, tool_id)?;
        if !(0..1 << Event::ALL.len()).contains(&event_set) {
            return Err(vm.value_error(format!("invalid event set {event_set:#x}")));
        }
        let events = switches(vm, event_set)?;
        check_in_use(vm, tool_id)?;
        Monitor::of(vm).set_events(vm, index, events);
        Ok(())
    }

    /// Return the events that a tool gets from one code object besides.
    #[function]
    fn get_local_events(vm: &Vm, tool_id: i32, code: &Value) -> PyResult<u32> {
        let code = code_object(vm, code)?;
        Ok(Instrumentation::of(prepare(vm, code)?).marks.local_events[tool_index(vm, tool_id)?]
            .get()
            .0)
    }

    /// Set the events that a tool gets from one code object besides.
    #[function]
    fn set_local_events(vm: &Vm, tool_id: i32, code: &Value, event_set: i32) -> PyResult<()> {
        let (code, index) = (code_object(vm, code)?, tool_index(vm, tool_id)?);
        let events = switches(vm, event_set)?;
        if !(events - Events::LOCAL).is_empty() {
            return Err(vm.value_error(format!("invalid local event set {:#x}", events.0)));
        }
        check_in_use(vm, tool_id)?;
        Monitor::of(vm).set_local_events(vm, index, code, events)
    }

    /// Switch on again every event whose callback has returned `DISABLE`.
    #[function]
    fn restart_events(vm: &Vm) {
        (0..TOOLS).for_each(|tool| Monitor::of(vm).restart(tool, Events::LOCAL));
        Monitor::of(vm).take_effect(vm);
    }

    /// Return, by name, each event that is on for all code, with a bit for each tool that gets it.
    #[function]
    fn _all_events(vm: &Vm) -> Ref<Dict> {
        let all = vm.new_dict();
        for event in Event::ALL {
            let tools = Monitor::of(vm).tools.iter().enumerate();
            let wanting = tools.filter(|(_, tool)| tool.events.get().has(*event));
            let bits: i64 = wanting.map(|(index, _)| 1 << index).sum();
            if bits != 0 {
                all.set_name(event.name(), vm.new_int(bits));
            }
        }
        all
    }
}
