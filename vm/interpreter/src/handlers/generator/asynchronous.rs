//! Async generators, and the awaitables that take one a step further.

use std::cell::Cell;

use taipan_object::prelude::*;

use super::methods::{class, close_quietly, introspection, shared};
use super::protocol::{Resumed, check_throw_arguments};
use super::{Generator, State};
use crate::frame::{FrameObject, Progress};

pub static ASYNC_GENERATOR: ClassDef =
    class(Builtin::AsyncGenerator, &[shared::MEMBERS, introspection::MEMBERS, methods::MEMBERS]);
static ITEM: ClassDef = ClassDef::new("async_generator_wrapped_value").payload::<AsyncItem>();
static SEND: ClassDef =
    ClassDef::new("async_generator_asend").payload::<AsyncStep>().members(&[step::MEMBERS]);
static THROW: ClassDef =
    ClassDef::new("async_generator_athrow").payload::<AsyncStep>().members(&[step::MEMBERS]);

type This = Native<Generator>;

/// Tells what the generator yields from what it awaits.
#[derive(Payload)]
#[payload(ITEM)]
pub struct AsyncItem(pub Value);

/// What `sys.set_asyncgen_hooks` sets.
#[derive(Default)]
pub struct AsyncHooks {
    pub first_iteration: Field,
    pub finalizer: Field,
}

impl Progress {
    fn item_in<'a>(&self, yielded: &'a Value) -> Option<&'a Value> {
        if self.yields_item.replace(false) {
            Some(yielded)
        } else {
            yielded.payload::<AsyncItem>().map(|it| &it.0)
        }
    }
}

#[derive(Trace)]
enum Action {
    Send(Value),
    Throw(Ref<Tuple>),
    Close,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Fresh,
    Started,
    Done,
}

/// What `asend`, `athrow` and `aclose` return.
#[derive(Payload)]
#[payload(SEND)]
#[trace(wants_finalizer = AsyncStep::is_fresh)]
pub struct AsyncStep {
    generator: Ref<This>,
    action: Action,
    stage: Cell<Stage>,
}

impl AsyncStep {
    fn is_fresh(&self) -> bool {
        self.stage.get() == Stage::Fresh
    }

    fn new(generator: &This, action: Action) -> AsyncStep {
        AsyncStep { generator: generator.to_ref(), action, stage: Cell::new(Stage::Fresh) }
    }

    /// Starts the step that `async for` would await. It becomes an object only if it has to wait,
    /// and then comes with what it yields.
    #[inline]
    pub fn advance(vm: &Vm, generator: &This) -> PyResult<(Value, Option<Value>)> {
        AsyncStep::meet_hooks(vm, generator)?;
        let step = AsyncStep::new(generator, Action::Send(Value::NONE));
        step.check_turn(vm)?;
        Ok(match step.run(vm, || generator.resume(vm, Ok(Value::NONE)))? {
            Resumed::Returned(item) => (item, None),
            Resumed::Yielded(awaited) => (awaited, Some(vm.new_native(step).into())),
        })
    }

    #[inline]
    fn meet_hooks(vm: &Vm, generator: &This) -> PyResult<()> {
        if !generator.asynchronous.has_met_hooks.replace(true) {
            let hooks = vm.thread_state::<AsyncHooks>();
            generator.extra.replace(hooks.finalizer.get());
            hooks
                .first_iteration
                .get()
                .map(|hook| vm.call(&hook, &[generator.to_value()]))
                .transpose()?;
        }
        Ok(())
    }

    fn awaitable(vm: &Vm, generator: &This, action: Action) -> PyResult {
        AsyncStep::meet_hooks(vm, generator)?;
        let class = vm.class(if matches!(action, Action::Send(_)) { &SEND } else { &THROW });
        vm.value(vm.new_instance(class, AsyncStep::new(generator, action)))
    }

    fn method_name(&self) -> &'static str {
        match self.action {
            Action::Send(_) => "asend",
            Action::Throw(_) => "athrow",
            Action::Close => "aclose",
        }
    }

    fn check_unused(&self, vm: &Vm) -> PyResult<()> {
        if self.stage.get() != Stage::Done {
            return Ok(());
        }
        let methods = if matches!(self.action, Action::Send(_)) {
            "__anext__()/asend()"
        } else {
            "aclose()/athrow()"
        };
        Err(vm.runtime_error(format!("cannot reuse already awaited {methods}")))
    }

    /// Refuses to start while another step is under way.
    fn check_turn(&self, vm: &Vm) -> PyResult<()> {
        if self.stage.get() != Stage::Fresh || !self.generator.asynchronous.is_running.get() {
            return Ok(());
        }
        self.stage.set(Stage::Done);
        let method =
            if matches!(self.action, Action::Send(_)) { "anext" } else { self.method_name() };
        Err(vm.runtime_error(format!("{method}(): asynchronous generator is already running")))
    }

    pub fn send(&self, vm: &Vm, value: Value) -> PyResult<Resumed> {
        let (generator, is_fresh) = (&self.generator, self.stage.get() == Stage::Fresh);
        self.check_unused(vm)?;
        if !matches!(self.action, Action::Send(_)) && generator.state() == State::Finished {
            self.stage.set(Stage::Done);
            return Ok(Resumed::Returned(Value::NONE));
        }
        self.check_turn(vm)?;
        let exception = match &self.action {
            Action::Send(first) if is_fresh && value.is_none() => {
                return self.run(vm, || generator.resume(vm, Ok(first.clone())));
            }
            Action::Throw(arguments) if is_fresh => arguments.clone(),
            Action::Close if is_fresh => {
                vm.new_tuple(&[vm.class(Builtin::GeneratorExit).to_value()])
            }
            _ => return self.run(vm, || generator.resume(vm, Ok(value))),
        };
        if generator.asynchronous.is_closed.get() {
            self.stage.set(Stage::Done);
            return Err(vm.raise_with(Builtin::StopAsyncIteration, &[]));
        }
        if !value.is_none() {
            return Err(vm.runtime_error("can't send non-None value to a just-started coroutine"));
        }
        generator.asynchronous.is_closed.set(matches!(self.action, Action::Close));
        self.run(vm, || Generator::throw(generator, vm, &exception, false))
    }

    fn throw(&self, vm: &Vm, exception: &[Value]) -> PyResult<Resumed> {
        self.check_unused(vm)?;
        self.check_turn(vm)?;
        check_throw_arguments(vm, "throw", exception.len())?;
        self.run(vm, || Generator::throw(&self.generator, vm, exception, true))
    }

    /// Passes on what the generator awaits. Anything else that it does ends the step.
    fn run(&self, vm: &Vm, resume: impl FnOnce() -> PyResult<Resumed>) -> PyResult<Resumed> {
        let (progress, is_closing) =
            (&self.generator.asynchronous, matches!(self.action, Action::Close));
        self.stage.set(Stage::Started);
        progress.is_running.set(true);
        let outcome = match resume() {
            Ok(Resumed::Yielded(yielded)) => match progress.item_in(&yielded) {
                None => return Ok(Resumed::Yielded(yielded)),
                Some(_) if is_closing => {
                    Err(vm.runtime_error("async generator ignored GeneratorExit"))
                }
                Some(item) => Ok(item.clone()),
            },
            Ok(Resumed::Returned(_)) => Err(vm.raise_with(Builtin::StopAsyncIteration, &[])),
            Err(raised) => Err(raised),
        };
        self.stage.set(Stage::Done);
        progress.is_running.set(false);
        outcome.map(Resumed::Returned).or_else(|raised| {
            let has_ended = [Builtin::StopAsyncIteration, Builtin::GeneratorExit]
                .iter()
                .any(|it| vm.is_pending(&raised, *it));
            progress.is_closed.update(|is_closed| is_closed || has_ended);
            if !(has_ended && is_closing) {
                return Err(raised);
            }
            vm.catch(raised);
            Ok(Resumed::Returned(Value::NONE))
        })
    }
}

introspection!(ag_code ag_frame ag_suspended ag_await);

#[natives("async_generator")]
mod methods {
    #[method]
    fn __aiter__(this: &This) -> Value {
        this.to_value()
    }

    #[method]
    fn __anext__(vm: &Vm, this: &This) -> PyResult {
        asend(vm, this, Value::NONE)
    }

    /// Return an awaitable that resumes the generator with `value`.
    #[method]
    fn asend(vm: &Vm, this: &This, value: Value) -> PyResult {
        AsyncStep::awaitable(vm, this, Action::Send(value))
    }

    /// Return an awaitable that raises an exception in the generator.
    #[method]
    fn athrow(vm: &Vm, this: &This, exception: &[Value]) -> PyResult {
        check_throw_arguments(vm, "athrow", exception.len())?;
        AsyncStep::awaitable(vm, this, Action::Throw(vm.new_tuple(exception)))
    }

    /// Return an awaitable that raises GeneratorExit in the generator.
    #[method]
    fn aclose(vm: &Vm, this: &This) -> PyResult {
        AsyncStep::awaitable(vm, this, Action::Close)
    }

    #[method]
    fn __del__(vm: &Vm, this: &This) -> PyResult<()> {
        match this.extra.get().filter(|_| this.can_resume() && !this.asynchronous.is_closed.get()) {
            Some(hook) => drop(vm.call(&hook, &[this.to_value()])?),
            None => close_quietly(vm, this),
        }
        Ok(())
    }

    #[getter]
    fn ag_running(this: &This) -> bool {
        this.asynchronous.is_running.get()
    }
}

#[natives]
mod step {
    #[method(alias = "__await__")]
    fn __iter__(step: &Native<AsyncStep>) -> Value {
        step.to_value()
    }

    #[method]
    fn __next__(vm: &Vm, step: &Native<AsyncStep>) -> PyResult {
        send(vm, step, Value::NONE)
    }

    #[method]
    fn send(vm: &Vm, step: &Native<AsyncStep>, value: Value) -> PyResult {
        step.send(vm, value)?.into_result(vm)
    }

    #[method]
    fn throw(vm: &Vm, step: &Native<AsyncStep>, exception: &[Value]) -> PyResult {
        step.throw(vm, exception)?.into_result(vm)
    }

    #[method]
    fn close(vm: &Vm, step: &Native<AsyncStep>) -> PyResult<()> {
        if step.stage.get() == Stage::Done {
            return Ok(());
        }
        let outcome = step.throw(vm, &[vm.class(Builtin::GeneratorExit).to_value()]);
        match vm
            .suppress(Builtin::StopAsyncIteration, vm.suppress(Builtin::GeneratorExit, outcome))?
            .flatten()
        {
            Some(Resumed::Yielded(_)) => Err(vm.runtime_error("coroutine ignored GeneratorExit")),
            _ => Ok(()),
        }
    }

    #[method]
    fn __del__(vm: &Vm, step: &Native<AsyncStep>) -> PyResult<()> {
        if step.stage.get() != Stage::Fresh {
            return Ok(());
        }
        let (method, name) =
            (step.method_name(), vm.repr(step.generator.qualified_name().as_value())?);
        vm.warn(
            Builtin::RuntimeWarning,
            &format!("coroutine method '{method}' of {name} was never awaited"),
        )
    }
}
