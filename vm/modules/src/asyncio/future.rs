//! `Future`, and the iterator that awaits one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use taipan_builtins::shared::{GENERIC, INSTANCE_DICT};
use taipan_object::prelude::*;

use super::task::Task;
use super::{call_in_context, copy_context, exception_class, functions, invalid_state};

pub(super) static FUTURE: ClassDef = ClassDef::new("_asyncio.Future")
    .doc("A result that an event loop will have later.")
    .payload::<Future>()
    .subclassable()
    .with_dict()
    .with_weak_references()
    .members(&[methods::MEMBERS, attributes::MEMBERS, INSTANCE_DICT, GENERIC]);

#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum State {
    #[default]
    Pending,
    Cancelled,
    Finished,
}

/// Also the payload of `Task`.
#[derive(Payload, Default)]
#[payload(FUTURE)]
#[trace(wants_finalizer = Future::has_something_to_report)]
pub(super) struct Future {
    parts: Parts,
    is_subclassed: bool,
}

#[derive(Trace, Default)]
pub(super) struct Parts {
    /// Empty before `__init__`.
    pub event_loop: Field,
    state: Cell<State>,
    result: Field,
    exception: Field<Ref<Exception>>,
    /// As it was when the exception was set, since each raise adds to it.
    traceback: Field,
    /// Each with its context.
    callbacks: RefCell<Vec<(Value, Value)>>,
    pub cancel_message: Field,
    /// What a task's coroutine was cancelled by.
    pub cancellation: Field<Ref<Exception>>,
    creation_stack: Field,
    pub awaited_by: RefCell<VecDeque<Value>>,
    /// It has just been yielded by `await`.
    pub is_blocking: Cell<bool>,
    /// Nobody has asked for the exception.
    pub is_unheeded: Cell<bool>,
    pub task: Task,
}

impl std::ops::Deref for Future {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Future {
    fn has_something_to_report(&self) -> bool {
        let is_abandoned_task = !self.is_done() && !self.task.coroutine.is_empty();
        self.is_subclassed || self.is_unheeded.get() || is_abandoned_task
    }
}

pub(super) type This = Native<Future>;

impl Future {
    /// The future, unless Python code has defined its class.
    pub fn unmodified(value: &Value) -> Option<&This> {
        value.payload::<Future>().filter(|future| !future.is_subclassed)
    }

    pub fn is_done(&self) -> bool {
        self.state.get() != State::Pending
    }

    pub fn event_loop(&self, vm: &Vm) -> PyResult {
        self.event_loop.get().ok_or_else(|| vm.runtime_error("Future object is not initialized."))
    }

    pub fn cancelled_error(&self, vm: &Vm) -> PyResult<Ref<Exception>> {
        if let Some(original) = self.cancellation.take() {
            return Ok(original);
        }
        let message = self.cancel_message.get().filter(|message| !message.is_none());
        vm.to_exception(&vm.call(&exception_class(vm, "CancelledError")?, message.as_slice())?)
    }

    /// Raises unless the future has a result or an exception, which then counts as seen.
    fn check_finished(&self, vm: &Vm, what: &str) -> PyResult<()> {
        match self.state.get() {
            State::Pending => return Err(invalid_state(vm, &format!("{what} is not set."))),
            State::Cancelled => return Err(vm.throw(self.cancelled_error(vm)?)),
            State::Finished => self.is_unheeded.set(false),
        }
        Ok(())
    }

    pub fn outcome(&self, vm: &Vm) -> PyResult {
        self.check_finished(vm, "Result")?;
        let Some(exception) = self.exception.get() else { return Ok(self.result.get_or_none()) };
        exception.traceback.replace(self.traceback.get());
        Err(vm.throw(exception))
    }
}

pub(super) fn initialize(vm: &Vm, future: &Future, event_loop: Option<Value>) -> PyResult<()> {
    future.clear_references();
    future.state.set(State::Pending);
    future.is_unheeded.set(false);
    future.is_blocking.set(false);
    let event_loop = event_loop.map_or_else(|| functions::get_event_loop(vm), Ok)?;
    future.event_loop.set(event_loop.clone());
    if vm.is_true(&vm.call_method(&event_loop, "get_debug", &[])?)? {
        future.creation_stack.set(vm.call(&vm.import_from("traceback", "extract_stack")?, &[])?);
    }
    Ok(())
}

fn schedule(vm: &Vm, future: &This, (callback, context): (Value, Value)) -> PyResult<()> {
    call_in_context(
        vm,
        &future.event_loop(vm)?,
        "call_soon",
        &[callback, future.to_value(), context],
    )
}

fn settle(vm: &Vm, future: &This, state: State) -> PyResult<()> {
    future.state.set(state);
    if !future.task.coroutine.is_empty() {
        functions::_unregister_task(vm, &future.to_value());
    }
    future.callbacks.take().into_iter().try_for_each(|entry| schedule(vm, future, entry))
}

fn check_pending(vm: &Vm, future: &Future) -> PyResult<()> {
    future.event_loop(vm)?;
    if future.is_done() { Err(invalid_state(vm, "invalid state")) } else { Ok(()) }
}

/// Tells the loop's exception handler about a future that is being destroyed.
pub(super) fn report(vm: &Vm, future: &This, details: &[(&str, Value)]) -> PyResult<()> {
    let context = vm.new_dict();
    let stack = future.creation_stack.get().map(|stack| ("source_traceback", stack));
    for (key, value) in details.iter().cloned().chain(stack) {
        context.set_name(key, value);
    }
    vm.call_method(&future.event_loop(vm)?, "call_exception_handler", &[context.into()]).map(drop)
}

#[natives("Future")]
pub(super) mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<This>> {
        let is_subclassed = class.definition().is_none();
        vm.new_instance(class, Future { is_subclassed, ..Future::default() })
    }

    #[method]
    fn __init__(
        vm: &Vm,
        future: &This,
        #[keyword]
        #[or_none]
        loop_: Option<Value>,
    ) -> PyResult<()> {
        initialize(vm, future, loop_)
    }

    #[method]
    pub fn __del__(vm: &Vm, future: &This) -> PyResult<()> {
        if !future.is_unheeded.replace(false) {
            return Ok(());
        }
        let (object, exception) = (future.to_value(), future.exception.get_or_none());
        let message = format!("{} exception was never retrieved", vm.class_of(&object).name());
        report(
            vm,
            future,
            &[("message", vm.value(message)?), ("exception", exception), ("future", object)],
        )
    }

    #[method]
    fn __repr__(vm: &Vm, future: &This) -> PyResult {
        future.event_loop(vm)?;
        vm.call(&vm.import_from("asyncio.base_futures", "_future_repr")?, &[future.to_value()])
    }

    #[method(alias = "__iter__")]
    fn __await__(vm: &Vm, future: &This) -> PyResult<Ref<Native<Awaiter>>> {
        future.event_loop(vm).map(|_| vm.new_native(Awaiter(Field::new(future.to_ref()))))
    }

    /// Return the result, or raise the exception.
    #[method]
    fn result(vm: &Vm, future: &This) -> PyResult {
        future.outcome(vm)
    }

    /// Return the exception, or None if there is a result.
    #[method]
    fn exception(vm: &Vm, future: &This) -> PyResult {
        future.check_finished(vm, "Exception").map(|()| future.exception.get_or_none())
    }

    /// Finish with a result.
    #[method]
    pub fn set_result(vm: &Vm, future: &This, result: Value) -> PyResult<()> {
        check_pending(vm, future)?;
        future.result.set(result);
        settle(vm, future, State::Finished)
    }

    /// Finish with an exception.
    #[method]
    pub fn set_exception(vm: &Vm, future: &This, exception: &Value) -> PyResult<()> {
        check_pending(vm, future)?;
        let is_class = exception.downcast().is_some_and(Class::is_exception);
        let given = if is_class { vm.call(exception, &[])? } else { exception.clone() };
        check_pending(vm, future)?;
        let mut exception: Ref<Exception> =
            given.into_ref().map_err(|_| vm.type_error("invalid exception object"))?;
        if vm.is_a(exception.as_value(), Builtin::StopIteration) {
            let message =
                "StopIteration interacts badly with generators and cannot be raised into a Future";
            exception = vm.catch(vm.caused_by(vm.runtime_error(message), exception));
        }
        future.traceback.replace(exception.traceback.get());
        future.exception.set(exception);
        settle(vm, future, State::Finished).map(|()| future.is_unheeded.set(true))
    }

    /// Cancel the future unless it is done, and say whether that happened.
    #[method]
    pub fn cancel(
        vm: &Vm,
        future: &This,
        #[named]
        #[or_none]
        msg: Option<Value>,
    ) -> PyResult<bool> {
        future.event_loop(vm)?;
        future.is_unheeded.set(false);
        if future.is_done() {
            return Ok(false);
        }
        future.cancel_message.replace(msg);
        settle(vm, future, State::Cancelled).map(|()| true)
    }

    /// Have the loop call a function with the future once that is done.
    #[method]
    pub fn add_done_callback(
        vm: &Vm,
        future: &This,
        fn_: Value,
        #[keyword]
        #[or_none]
        context: Option<Value>,
    ) -> PyResult<()> {
        future.event_loop(vm)?;
        let entry = (fn_, context.map_or_else(|| copy_context(vm), Ok)?);
        if future.is_done() {
            return schedule(vm, future, entry);
        }
        future.callbacks.borrow_mut().push(entry);
        Ok(())
    }

    /// Remove each callback that equals the function, and return their number.
    #[method]
    fn remove_done_callback(vm: &Vm, future: &This, fn_: &Value) -> PyResult<usize> {
        future.event_loop(vm)?;
        // Comparing can change the callbacks, so those to remove are picked from a copy.
        let (all, mut unwanted) = (future.callbacks.borrow().clone(), Vec::new());
        for (callback, _) in all {
            unwanted.extend(vm.same_or_equal(&callback, fn_)?.then_some(callback));
        }
        let mut callbacks = future.callbacks.borrow_mut();
        let before = callbacks.len();
        callbacks.retain(|(callback, _)| !unwanted.iter().any(|it| it.is(callback)));
        Ok(before - callbacks.len())
    }

    /// Say whether the future was cancelled.
    #[method]
    fn cancelled(future: &This) -> bool {
        future.state.get() == State::Cancelled
    }

    /// Say whether the future has finished or was cancelled.
    #[method]
    fn done(future: &This) -> bool {
        future.is_done()
    }

    /// Return the loop that the future belongs to.
    #[method]
    fn get_loop(vm: &Vm, future: &This) -> PyResult {
        future.event_loop(vm)
    }

    #[method]
    fn _make_cancelled_error(vm: &Vm, future: &This) -> PyResult<Ref<Exception>> {
        future.cancelled_error(vm)
    }
}

/// What is assigned to an attribute that cannot be deleted.
pub(super) fn assigned<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| vm.attribute_error("cannot delete attribute"))
}

#[natives("Future")]
mod attributes {
    #[getter]
    fn _state(vm: &Vm, future: &This) -> PyResult<&'static str> {
        future
            .event_loop(vm)
            .map(|_| ["PENDING", "CANCELLED", "FINISHED"][future.state.get() as usize])
    }

    #[getter]
    fn _loop(future: &This) -> Value {
        future.event_loop.get_or_none()
    }

    #[getter]
    fn _callbacks(vm: &Vm, future: &This) -> PyResult<Option<Vec<Value>>> {
        let pairs = future.callbacks.borrow().iter().map(|pair| vm.value(pair.clone())).collect();
        PyResult::<Vec<_>>::map(pairs, |pairs| Some(pairs).filter(|pairs| !pairs.is_empty()))
    }

    #[getter]
    fn _result(future: &This) -> Value {
        future.result.get_or_none()
    }

    #[getter]
    fn _exception(future: &This) -> Value {
        future.exception.get_or_none()
    }

    #[getter]
    fn _source_traceback(future: &This) -> Value {
        future.creation_stack.get_or_none()
    }

    #[getter]
    fn _asyncio_awaited_by(vm: &Vm, future: &This) -> PyResult<Option<Ref<Set>>> {
        let (waiters, set) = (future.awaited_by.borrow().clone(), vm.new_frozen_set());
        waiters.iter().try_for_each(|waiter| set.add(vm, waiter).map(drop))?;
        Ok(Some(set).filter(|set| !set.is_empty()))
    }

    #[getter]
    fn _asyncio_future_blocking(future: &This) -> bool {
        future.is_blocking.get()
    }

    #[setter(name = "_asyncio_future_blocking")]
    fn set_blocking(vm: &Vm, future: &This, value: Option<&Value>) -> PyResult<()> {
        vm.is_true(assigned(vm, value)?).map(|is_blocking| future.is_blocking.set(is_blocking))
    }

    #[getter]
    fn _log_traceback(future: &This) -> bool {
        future.is_unheeded.get()
    }

    #[setter(name = "_log_traceback")]
    fn set_unheeded(vm: &Vm, future: &This, value: Option<&Value>) -> PyResult<()> {
        if vm.is_true(assigned(vm, value)?)? {
            return Err(vm.value_error("_log_traceback can only be set to False"));
        }
        future.is_unheeded.set(false);
        Ok(())
    }

    #[getter]
    fn _cancel_message(future: &This) -> Value {
        future.cancel_message.get_or_none()
    }

    #[setter(name = "_cancel_message")]
    fn set_cancel_message(vm: &Vm, future: &This, value: Option<&Value>) -> PyResult<()> {
        assigned(vm, value).map(|message| future.cancel_message.set(message.clone()))
    }
}

/// Yields its future until that is done. Empty once closed.
#[derive(Payload)]
#[payload(AWAITER)]
struct Awaiter(Field<Ref<This>>);

static AWAITER: ClassDef = ClassDef::new("_asyncio.FutureIter")
    .payload::<Awaiter>()
    .members(&[awaiter::MEMBERS, taipan_builtins::iterator::itself::MEMBERS]);

#[natives("FutureIter")]
mod awaiter {
    #[method]
    fn __next__(vm: &Vm, awaiter: &Native<Awaiter>) -> PyResult {
        let future = awaiter.0.get().ok_or_else(|| vm.stop_iteration(Value::NONE))?;
        if future.is_done() {
            return Err(vm.stop_iteration(future.outcome(vm)?));
        }
        if future.is_blocking.replace(true) {
            return Err(vm.runtime_error("await wasn't used with future"));
        }
        Ok(future.into())
    }

    /// Go on, ignoring the value.
    #[method]
    fn send(vm: &Vm, awaiter: &Native<Awaiter>, _value: &Value) -> PyResult {
        __next__(vm, awaiter)
    }

    /// Raise an exception, or an instance of an exception class with a value and a traceback.
    #[method]
    fn throw(
        vm: &Vm,
        awaiter: &Native<Awaiter>,
        type_: &Value,
        value: Option<&Value>,
        #[or_none] traceback: Option<&Value>,
    ) -> PyResult {
        if value.is_some() {
            let message = "the (type, exc, tb) signature of throw() is deprecated, use the \
                           single-arg signature instead.";
            vm.warn(Builtin::DeprecationWarning, message)?;
        }
        let exception = match (type_.downcast::<Class>(), value.and_then(Value::unless_none)) {
            (_, None) => type_.clone(),
            (Some(class), Some(value)) if vm.has_class(value, class) => value.clone(),
            (Some(_), Some(value)) => vm.call(type_, std::slice::from_ref(value))?,
            (None, _) => {
                return Err(vm.type_error("instance exception may not have a separate value"));
            }
        };
        let exception = vm.to_exception(&exception)?;
        traceback.map_or(Ok(()), |it| vm.set_attr(exception.as_value(), "__traceback__", it))?;
        close(awaiter);
        Err(vm.rethrow(exception))
    }

    /// Stop waiting.
    #[method]
    fn close(awaiter: &Native<Awaiter>) {
        awaiter.0.take();
    }
}
