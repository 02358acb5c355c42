//! `_asyncio`: futures, tasks, and the records of which loop and task are running.

mod future;
mod step;
mod task;

use std::cell::{Cell, RefCell};

use std::rc::Rc;

use future::Future;
use hashbrown::HashMap;
use taipan_object::prelude::*;
use taipan_object::roster::Roster;

pub static MODULE: ModuleDef = ModuleDef::new("_asyncio", "The native half of asyncio.")
    .members(&[functions::MEMBERS])
    .classes(&[&future::FUTURE, &task::TASK]);

#[derive(Default)]
struct RunningLoop(Field);

#[derive(Default)]
struct Tasks {
    /// The native ones that may not be done.
    native: Rc<Roster>,
    /// Any others, by address.
    known: RefCell<HashMap<u64, Ref<Native<WeakReference>>>>,
    /// Each loop that is inside a task, with that task.
    current: RefCell<Vec<(Value, Value)>>,
    last_number: Cell<i64>,
}

impl Tasks {
    fn current_in(&self, event_loop: &Value) -> Option<Value> {
        let current = self.current.borrow();
        current.iter().find(|(known, _)| known.is(event_loop)).map(|(_, task)| task.clone())
    }

    /// Returns the task that was current.
    fn switch(&self, event_loop: &Value, task: Option<Value>) -> Option<Value> {
        let mut current = self.current.borrow_mut();
        let position = current.iter().position(|(known, _)| known.is(event_loop));
        let earlier = position.map(|position| current.swap_remove(position).1);
        current.extend(task.map(|task| (event_loop.clone(), task)));
        earlier
    }
}

/// For the child of a `fork`, where none of the parent's tasks is running.
pub fn forget_current_tasks(vm: &Vm) {
    vm.state::<Tasks>().current.take();
}

/// The loop that is running in this thread.
pub fn running_loop(vm: &Vm) -> Option<Value> {
    vm.thread_state::<RunningLoop>().0.get()
}

/// The name of the task that is running in this thread, found without running Python code.
pub fn running_task_name(vm: &Vm) -> Option<String> {
    let tasks = Some(vm.state::<Tasks>()).filter(|tasks| !tasks.current.borrow().is_empty())?;
    let task = tasks.current_in(&running_loop(vm)?)?;
    let name = task.payload::<Future>()?.task.name.get()?;
    name.as_small_int().map(|number| format!("Task-{number}")).or(name.as_str().map(Str::to_string))
}

/// Does what the `finally` blocks of a loop would have, had a halt not skipped them.
pub fn forget_running_loop(vm: &Vm) {
    if let Some(event_loop) = vm.thread_state::<RunningLoop>().0.take() {
        vm.state::<Tasks>().switch(&event_loop, None);
    }
}

/// A class of `asyncio.exceptions`.
fn exception_class(vm: &Vm, name: &str) -> PyResult {
    vm.import_from("asyncio.exceptions", name)
}

#[cold]
fn invalid_state(vm: &Vm, message: &str) -> Raised {
    let made = exception_class(vm, "InvalidStateError")
        .and_then(|class| vm.to_exception(&vm.call(&class, &[vm.new_formatted(message).into()])?));
    made.map_or_else(|raised| raised, |exception| vm.throw(exception))
}

fn copy_context(vm: &Vm) -> PyResult {
    Ok(crate::contextvars::functions::copy_context(vm))
}

/// `object.method(*arguments, context=context)`, where the context comes last.
fn call_in_context(vm: &Vm, object: &Value, method: &str, values: &[Value]) -> PyResult<()> {
    struct Names(Ref<Tuple>);
    let names = vm.state_or_else(|| Names(vm.new_tuple_from([vm.intern("context").into()])));
    let args = Args::with_names(values, Some(&names.0));
    match vm.load_method(object, &method.to_name(vm))? {
        (method, true) => vm.call_prepending(&method, object, args).map(drop),
        (callable, false) => vm.call_with(&callable, args).map(drop),
    }
}

/// The loop of anything that acts as a future.
fn loop_of(vm: &Vm, future: &Value) -> PyResult {
    if let Some(future) = Future::unmodified(future) {
        return Ok(future.event_loop.get_or_none());
    }
    match vm.find_attr(future, "get_loop")? {
        Some(get_loop) => vm.call(&get_loop, &[]),
        None => vm.get_attr(future, "_loop"),
    }
}

#[natives]
mod functions {
    /// Return the loop that is running in this thread, or None.
    #[function]
    fn _get_running_loop(vm: &Vm) -> Option<Value> {
        running_loop(vm)
    }

    /// Record the loop that is running in this thread.
    #[function]
    fn _set_running_loop(vm: &Vm, loop_: &Value) {
        vm.thread_state::<RunningLoop>().0.replace(loop_.unless_none().cloned());
    }

    /// Return the loop that is running in this thread.
    #[function]
    fn get_running_loop(vm: &Vm) -> PyResult {
        _get_running_loop(vm).ok_or_else(|| vm.runtime_error("no running event loop"))
    }

    /// Return the running loop, or else the one that was set for this thread.
    #[function]
    pub fn get_event_loop(vm: &Vm) -> PyResult {
        if let Some(running) = _get_running_loop(vm) {
            return Ok(running);
        }
        let policy = vm.call(&vm.import_from("asyncio.events", "_get_event_loop_policy")?, &[])?;
        vm.call_method(&policy, "get_event_loop", &[])
    }

    /// Return the task that the loop is running, or None.
    #[function]
    fn current_task(
        vm: &Vm,
        #[named]
        #[or_none]
        loop_: Option<Value>,
    ) -> PyResult<Option<Value>> {
        Ok(vm.state::<Tasks>().current_in(&loop_.map_or_else(|| get_running_loop(vm), Ok)?))
    }

    /// Return the set of the loop's tasks that are not done.
    #[function]
    fn all_tasks(
        vm: &Vm,
        #[named]
        #[or_none]
        loop_: Option<Value>,
    ) -> PyResult<Ref<Set>> {
        let (event_loop, found) = (loop_.map_or_else(|| get_running_loop(vm), Ok)?, vm.new_set());
        let mut living = vm.state::<Tasks>().native.members();
        let mut keep = |task| living.push(task);
        vm.state::<Tasks>().known.borrow_mut().retain(|_, it| it.target().map(&mut keep).is_some());
        for task in living {
            if loop_of(vm, &task)?.is(&event_loop)
                && !vm.is_true(&vm.call_method(&task, "done", &[])?)?
            {
                found.add(vm, &task)?;
            }
        }
        Ok(found)
    }

    /// Have `all_tasks` list the task, without keeping it alive.
    #[function(alias = "_register_eager_task")]
    pub fn _register_task(vm: &Vm, #[named] task: &Value) -> PyResult<()> {
        if let Some(future) = task.payload::<Future>() {
            vm.state::<Tasks>().native.add(future, &future.task.seat);
            return Ok(());
        }
        let reference = vm.new_weak_reference(vm.class(Builtin::WeakReference), task, None)?;
        vm.state::<Tasks>().known.borrow_mut().insert(task.id(), reference);
        Ok(())
    }

    /// Undo `_register_task`.
    #[function(alias = "_unregister_eager_task")]
    pub fn _unregister_task(vm: &Vm, #[named] task: &Value) {
        match task.payload::<Future>() {
            Some(future) => future.task.seat.leave(),
            None => drop(vm.state::<Tasks>().known.borrow_mut().remove(&task.id())),
        }
    }

    /// Make the task current. No other may be.
    #[function]
    pub fn _enter_task(vm: &Vm, #[named] loop_: &Value, task: &Value) -> PyResult<()> {
        let tasks = vm.state::<Tasks>();
        if let Some(other) = tasks.current_in(loop_) {
            let (task, other) = (vm.repr(task)?, vm.repr(&other)?);
            return Err(vm.runtime_error(format!(
                "Cannot enter into task {task} while another task {other} is being executed."
            )));
        }
        tasks.switch(loop_, Some(task.clone()));
        Ok(())
    }

    /// Undo `_enter_task`.
    #[function]
    pub fn _leave_task(vm: &Vm, #[named] loop_: &Value, task: &Value) -> PyResult<()> {
        let tasks = vm.state::<Tasks>();
        let current = tasks.current_in(loop_).unwrap_or_default();
        if !current.is(task) {
            let (task, current) = (vm.repr(task)?, vm.repr(&current)?);
            return Err(vm.runtime_error(format!(
                "Invalid attempt to leave task {task} while task {current} is entered."
            )));
        }
        tasks.switch(loop_, None);
        Ok(())
    }

    /// Make the task, or None, current, and return the one that was.
    #[function]
    fn _swap_current_task(vm: &Vm, #[named] loop_: &Value, task: &Value) -> Option<Value> {
        vm.state::<Tasks>().switch(loop_, task.unless_none().cloned())
    }

    /// Record that one future waits for another, for the call graph.
    #[function]
    pub fn future_add_to_awaited_by(fut: &Value, waiter: &Value) {
        if let (Some(future), Some(_)) = (fut.payload::<Future>(), waiter.payload::<Future>()) {
            future.awaited_by.borrow_mut().push_back(waiter.clone());
        }
    }

    /// Undo `future_add_to_awaited_by`.
    #[function]
    pub fn future_discard_from_awaited_by(fut: &Value, waiter: &Value) {
        let Some(future) = fut.payload::<Future>() else { return };
        let position = future.awaited_by.borrow().iter().position(|known| known.is(waiter));
        position.and_then(|position| future.awaited_by.borrow_mut().remove(position));
    }
}
