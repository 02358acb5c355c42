//! `Task`: a future whose result comes from a coroutine.

use std::cell::Cell;

use taipan_object::prelude::*;

use super::future::{self, FUTURE, This, assigned};
use super::{Tasks, copy_context, functions, step};

pub(super) static TASK: ClassDef = ClassDef::new("_asyncio.Task")
    .doc("Runs a coroutine in an event loop.")
    .bases(&[FUTURE.id()])
    .subclassable()
    .members(&[methods::MEMBERS]);

#[derive(Trace, Default)]
pub(super) struct Task {
    pub coroutine: Field,
    pub context: Field,
    /// A string, or the number that will go into one.
    pub name: Field,
    /// The future that the coroutine is waiting for.
    pub awaited: Field,
    /// The next step is to cancel the coroutine.
    pub seat: taipan_object::roster::Seat,
    pub must_cancel: Cell<bool>,
    cancel_requests: Cell<usize>,
    warns_if_destroyed: Cell<bool>,
}

fn check_coroutine(vm: &Vm, value: &Value) -> PyResult<()> {
    if value.is_exactly(Builtin::Coroutine) {
        return Ok(());
    }
    let test = vm.import_from("asyncio.coroutines", "iscoroutine")?;
    if vm.is_true(&vm.call(&test, std::slice::from_ref(value))?)? {
        return Ok(());
    }
    Err(vm.type_error(format!("a coroutine was expected, got {}", vm.repr(value)?)))
}

fn call_helper(vm: &Vm, name: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from("asyncio.base_tasks", name)?, arguments)
}

#[natives("Task")]
mod methods {
    #[method]
    fn __init__(
        vm: &Vm,
        this: &This,
        #[named] coro: Value,
        #[keyword]
        #[or_none]
        loop_: Option<Value>,
        #[or_none] name: Option<&Value>,
        #[or_none] context: Option<Value>,
        #[default(false)] eager_start: bool,
    ) -> PyResult<()> {
        let (task, last_number) = (&this.task, &vm.state::<Tasks>().last_number);
        task.warns_if_destroyed.set(false);
        future::initialize(vm, this, loop_)?;
        check_coroutine(vm, &coro)?;
        task.context.set(context.map_or_else(|| copy_context(vm), Ok)?);
        task.name.set(match name {
            Some(name) => vm.str(name)?.into(),
            None => vm.new_int(last_number.replace(last_number.get() + 1) + 1),
        });
        task.coroutine.set(coro);
        task.must_cancel.set(false);
        task.cancel_requests.set(0);
        task.warns_if_destroyed.set(true);
        functions::_register_task(vm, &this.to_value())?;
        if eager_start
            && vm.is_true(&vm.call_method(&this.event_loop(vm)?, "is_running", &[])?)?
        {
            return step::start_eagerly(vm, this);
        }
        step::schedule(vm, this, None)
            .inspect_err(|_| functions::_unregister_task(vm, &this.to_value()))
    }

    #[method]
    fn __del__(vm: &Vm, this: &This) -> PyResult<()> {
        functions::_unregister_task(vm, &this.to_value());
        if !this.is_done() && this.task.warns_if_destroyed.get() {
            let message = vm.value("Task was destroyed but it is pending!")?;
            future::report(vm, this, &[("task", this.to_value()), ("message", message)])?;
        }
        future::methods::__del__(vm, this)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &This) -> PyResult {
        this.event_loop(vm).and_then(|_| call_helper(vm, "_task_repr", &[this.to_value()]))
    }

    /// Have CancelledError raised inside the coroutine. Returns False if the task is done.
    #[method]
    fn cancel(
        vm: &Vm,
        this: &This,
        #[named]
        #[default(Value::NONE)]
        msg: Value,
    ) -> PyResult<bool> {
        this.is_unheeded.set(false);
        if this.is_done() {
            return Ok(false);
        }
        this.task.cancel_requests.update(|count| count + 1);
        let awaited = this.task.awaited.get();
        let is_passed_on = awaited.map(|awaited| step::cancel_awaited(vm, &awaited, msg.clone()));
        if !is_passed_on.unwrap_or(Ok(false))? {
            this.task.must_cancel.set(true);
            this.cancel_message.set(msg);
        }
        Ok(true)
    }

    /// Return how many requests to cancel are outstanding.
    #[method]
    fn cancelling(this: &This) -> usize {
        this.task.cancel_requests.get()
    }

    /// Withdraw one request to cancel, and return how many remain.
    #[method]
    fn uncancel(this: &This) -> usize {
        if cancelling(this) == 1 {
            this.task.must_cancel.set(false);
        }
        this.task.cancel_requests.update(|count| count.saturating_sub(1));
        cancelling(this)
    }

    /// Raise RuntimeError: the result comes from the coroutine.
    #[method]
    fn set_result(vm: &Vm, _: &This, _result: &Value) -> PyResult {
        Err(vm.runtime_error("Task does not support set_result operation"))
    }

    /// Raise RuntimeError: the exception comes from the coroutine.
    #[method]
    fn set_exception(vm: &Vm, _: &This, _exception: &Value) -> PyResult {
        Err(vm.runtime_error("Task does not support set_exception operation"))
    }

    /// Return the frames of the coroutine, or of the exception that ended it.
    #[method]
    fn get_stack(
        vm: &Vm,
        this: Value,
        #[keyword]
        #[default(Value::NONE)]
        limit: Value,
    ) -> PyResult {
        call_helper(vm, "_task_get_stack", &[this, limit])
    }

    /// Print what `get_stack` returns, as a traceback.
    #[method]
    fn print_stack(
        vm: &Vm,
        this: Value,
        #[keyword]
        #[default(Value::NONE)]
        limit: Value,
        #[default(Value::NONE)] file: Value,
    ) -> PyResult {
        call_helper(vm, "_task_print_stack", &[this, limit, file])
    }

    /// Return the name.
    #[method]
    fn get_name(vm: &Vm, this: &This) -> PyResult {
        if let Some(number) = this.task.name.get().and_then(|name| name.as_small_int()) {
            this.task.name.set(vm.value(format!("Task-{number}"))?);
        }
        Ok(this.task.name.get_or_none())
    }

    /// Set the name to str(value).
    #[method]
    fn set_name(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        vm.str(value).map(|name| this.task.name.set(name.into()))
    }

    /// Return the coroutine.
    #[method]
    fn get_coro(this: &This) -> Value {
        _coro(this)
    }

    /// Return the context that the coroutine runs in.
    #[method]
    fn get_context(this: &This) -> Value {
        this.task.context.get_or_none()
    }

    #[getter]
    fn _coro(this: &This) -> Value {
        this.task.coroutine.get_or_none()
    }

    #[getter]
    fn _fut_waiter(this: &This) -> Value {
        this.task.awaited.get_or_none()
    }

    #[getter]
    fn _must_cancel(this: &This) -> bool {
        this.task.must_cancel.get()
    }

    #[getter]
    fn _log_destroy_pending(this: &This) -> bool {
        this.task.warns_if_destroyed.get()
    }

    #[setter(name = "_log_destroy_pending")]
    fn set_warns(vm: &Vm, this: &This, value: Option<&Value>) -> PyResult<()> {
        vm.is_true(assigned(vm, value)?).map(|warns| this.task.warns_if_destroyed.set(warns))
    }
}
