//! Running a task's coroutine from one `await` to the next.

use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::future::{Future, This, methods as future};
use super::{Tasks, call_in_context, exception_class, functions, invalid_state, loop_of};
use crate::cleanup::finally;

/// The only function of a `#[natives]` module, bound to the task.
fn bound(vm: &Vm, members: &'static [Member], this: &This) -> Value {
    let function = members[0].function().expect("the member is a function");
    vm.new_native_function(function, this.to_value()).into()
}

/// Has the loop take the next step soon, raising `error` in the coroutine if there is one.
pub(super) fn schedule(vm: &Vm, this: &This, error: Option<Value>) -> PyResult<()> {
    let (step, context) = (bound(vm, next_step::MEMBERS, this), this.task.context.get_or_none());
    let values: Vec<Value> = [step].into_iter().chain(error).chain([context]).collect();
    call_in_context(vm, &this.event_loop(vm)?, "call_soon", &values)
}

/// Takes the first step at once, inside whatever task is running.
pub(super) fn start_eagerly(vm: &Vm, this: &This) -> PyResult<()> {
    let (tasks, event_loop) = (vm.state::<Tasks>(), this.event_loop(vm)?);
    let outer = tasks.switch(&event_loop, Some(this.to_value()));
    let context = this.task.context.get_or_none();
    let outcome = vm.call_method(&context, "run", &[bound(vm, first_step::MEMBERS, this)]);
    tasks.switch(&event_loop, outer);
    if this.is_done() {
        this.task.coroutine.take();
    }
    outcome.map(drop)
}

pub(super) fn cancel_awaited(vm: &Vm, awaited: &Value, message: Value) -> PyResult<bool> {
    vm.is_true(&vm.call_with_keywords(
        &vm.get_attr(awaited, "cancel")?,
        &[],
        &[("msg", message)],
    )?)
}

fn is_cancellation(vm: &Vm, error: &Value) -> PyResult<bool> {
    let class = exception_class(vm, "CancelledError")?;
    Ok(class.downcast().is_some_and(|class| vm.has_class(error, class)))
}

fn step(vm: &Vm, this: &This, error: Option<Value>) -> PyResult<()> {
    let (event_loop, task) = (this.event_loop(vm)?, this.to_value());
    functions::_enter_task(vm, &event_loop, &task)?;
    finally(vm, resume(vm, this, error), || functions::_leave_task(vm, &event_loop, &task))
}

fn resume(vm: &Vm, this: &This, mut error: Option<Value>) -> PyResult<()> {
    if this.is_done() {
        let (task, error) = (vm.repr(&this.to_value())?, vm.repr(&error.unwrap_or_default())?);
        return Err(invalid_state(vm, &format!("__step(): already done: {task} {error}")));
    }
    if this.task.must_cancel.replace(false)
        && !error.as_ref().map_or(Ok(false), |error| is_cancellation(vm, error))?
    {
        error = Some(this.cancelled_error(vm)?.into());
    }
    this.task.awaited.take();
    let coroutine =
        this.task.coroutine.get().ok_or_else(|| vm.runtime_error("uninitialized Task object"))?;
    let method = if error.is_some() { Name::throw } else { Name::send };
    match vm.call_method(&coroutine, method, &[error.unwrap_or_default()]) {
        Ok(yielded) => suspend(vm, this, &yielded),
        Err(raised) => finish(vm, this, vm.catch(raised)),
    }
}

/// Settles the task by what ended its coroutine.
fn finish(vm: &Vm, this: &This, ending: Ref<Exception>) -> PyResult<()> {
    let value = ending.as_value();
    // Only this exception knows where a limit stopped the coroutine.
    if vm.is_halted() {
        return Err(vm.rethrow(ending));
    }
    if vm.is_a(value, Builtin::StopIteration) {
        return match this.task.must_cancel.replace(false) {
            true => future::cancel(vm, this, this.cancel_message.get()).map(drop),
            false => future::set_result(vm, this, value.field(0).unwrap_or_default()),
        };
    }
    if is_cancellation(vm, value)? {
        this.cancellation.set(ending);
        return future::cancel(vm, this, None).map(drop);
    }
    future::set_exception(vm, this, value)?;
    let stops_loop =
        vm.is_a(value, Builtin::KeyboardInterrupt) || vm.is_a(value, Builtin::SystemExit);
    if stops_loop { Err(vm.rethrow(ending)) } else { Ok(()) }
}

/// Why the task cannot wait for what its coroutine yielded, if it cannot.
fn objection(vm: &Vm, this: &This, yielded: &Value) -> PyResult<Option<String>> {
    let is_blocking = match Future::unmodified(yielded) {
        Some(future) => Some(future.is_blocking.get()),
        None => {
            let flag =
                vm.find_attr(yielded, "_asyncio_future_blocking")?.filter(|it| !it.is_none());
            flag.map(|flag| vm.is_true(&flag)).transpose()?
        }
    };
    let both = || Ok::<_, Raised>((vm.repr(&this.to_value())?, vm.repr(yielded)?));
    Ok(Some(match is_blocking {
        Some(_) if !loop_of(vm, yielded)?.is(&this.event_loop(vm)?) => {
            let (task, future) = both()?;
            format!("Task {task} got Future {future} attached to a different loop")
        }
        Some(true) if yielded.is_object(this) => {
            format!("Task cannot await on itself: {}", both()?.0)
        }
        Some(true) => return Ok(None),
        Some(false) => {
            let (task, future) = both()?;
            format!("yield was used instead of yield from in task {task} with {future}")
        }
        None if yielded.is_exactly(Builtin::Generator) => {
            let (task, generator) = both()?;
            format!(
                "yield was used instead of yield from for generator in task {task} with {generator}"
            )
        }
        None => format!("Task got bad yield: {}", vm.repr(yielded)?),
    }))
}

/// Arranges the next step. A bare `yield` only gives other tasks a turn.
fn suspend(vm: &Vm, this: &This, yielded: &Value) -> PyResult<()> {
    if yielded.is_none() {
        return schedule(vm, this, None);
    }
    if let Some(message) = objection(vm, this, yielded)? {
        let error = vm.new_exception(vm.class(Builtin::RuntimeError), &[vm.value(message)?])?;
        return schedule(vm, this, Some(error.into()));
    }
    functions::future_add_to_awaited_by(yielded, &this.to_value());
    let (wake, context) = (bound(vm, wake_up::MEMBERS, this), this.task.context.get_or_none());
    if let Some(awaited) = Future::unmodified(yielded) {
        awaited.is_blocking.set(false);
        future::add_done_callback(vm, awaited, wake, Some(context))?;
    } else {
        vm.set_attr(yielded, "_asyncio_future_blocking", &Value::FALSE)?;
        call_in_context(vm, yielded, "add_done_callback", &[wake, context])?;
    }
    this.task.awaited.set(yielded.clone());
    if this.task.must_cancel.get()
        && cancel_awaited(vm, yielded, this.cancel_message.get_or_none())?
    {
        this.task.must_cancel.set(false);
    }
    Ok(())
}

#[natives]
mod first_step {
    #[closure]
    fn task_start(vm: &Vm, this: &This) -> PyResult<()> {
        resume(vm, this, None)
    }
}

#[natives]
mod next_step {
    #[closure]
    fn task_step(vm: &Vm, this: &This, error: Option<Value>) -> PyResult<()> {
        step(vm, this, error)
    }
}

#[natives]
mod wake_up {
    #[closure]
    fn task_wakeup(vm: &Vm, this: &This, awaited: &Value) -> PyResult<()> {
        functions::future_discard_from_awaited_by(awaited, &this.to_value());
        let outcome = match Future::unmodified(awaited) {
            Some(awaited) => awaited.outcome(vm),
            None => vm.call_method(awaited, "result", &[]),
        };
        // The coroutine fetches a result for itself.
        step(vm, this, outcome.err().map(|raised| vm.catch(raised).into()))
    }
}
