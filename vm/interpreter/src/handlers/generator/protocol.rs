//! `send`, `throw` and `close`, which the three kinds of generator share.

use taipan_bytecode::ResumePoint;
use taipan_bytecode::flags::{ASYNC_GENERATOR, COROUTINE};
use taipan_object::prelude::*;

use super::AsyncStep;
use crate::frame::{Fp, Generator, State};
use crate::handlers::Next;
use crate::handlers::run::execute;
use crate::handlers::unwind::{deliver, raise};
use crate::observers;
use crate::stream::{Event, Ip};

pub enum Resumed {
    Yielded(Value),
    Returned(Value),
}

impl Resumed {
    /// What `send` gives Python code.
    pub fn into_result(self, vm: &Vm) -> PyResult {
        match self {
            Resumed::Yielded(item) => Ok(item),
            Resumed::Returned(result) => Err(vm.stop_iteration(result)),
        }
    }

    /// As a native `__next__` gives it.
    pub fn into_step(self, vm: &Vm) -> PyResult<Option<Value>> {
        match self {
            Resumed::Returned(result) if result.is_none() => Ok(None),
            resumed => resumed.into_result(vm).map(Some),
        }
    }

    pub fn from_result(vm: &Vm, result: PyResult) -> PyResult<Resumed> {
        result.map(Resumed::Yielded).or_else(|raised| {
            let stop = vm.catch_only(raised, Builtin::StopIteration)?;
            Ok(Resumed::Returned(stop.as_value().field(0).unwrap_or_default()))
        })
    }
}

/// One step of `yield from receiver`.
pub fn send_to(vm: &Vm, receiver: &Value, value: Value) -> PyResult<Resumed> {
    if let Some(generator) = receiver.payload::<Generator>() {
        return generator.resume(vm, Ok(value));
    }
    if let Some(step) = receiver.payload::<AsyncStep>() {
        return step.send(vm, value);
    }
    let is_plain_step = value.is_none() && vm.is_iterator(receiver);
    Resumed::from_result(
        vm,
        if is_plain_step {
            vm.next_or_raise(receiver)
        } else {
            vm.call_method(receiver, Name::send, &[value])
        },
    )
}

/// The exception that the arguments of `throw` stand for.
pub fn thrown_exception(vm: &Vm, arguments: &[Value]) -> PyResult<Ref<Exception>> {
    let [kind, value, traceback] =
        std::array::from_fn(|index| arguments.get(index).unwrap_or(Value::none()));
    if !traceback.is_none() && !traceback.is_exactly(Builtin::Traceback) {
        return Err(vm.type_error("throw() third argument must be a traceback object"));
    }
    let exception =
        if let Some(class) = kind.downcast::<Class>().filter(|class| class.is_exception()) {
            let made = match value.downcast::<Tuple>() {
                _ if value.is_none() => vm.to_exception(kind),
                _ if vm.has_class(value, class) => vm.to_exception(value),
                Some(values) => Err(vm.raise_call(class, values)),
                None => Err(vm.raise_call(class, std::slice::from_ref(value))),
            };
            // A failure to make it is thrown in its place.
            made.unwrap_or_else(|raised| vm.catch(raised))
        } else if let Some(exception) = kind.downcast::<Exception>() {
            if !value.is_none() {
                return Err(vm.type_error("instance exception may not have a separate value"));
            }
            exception.to_ref()
        } else {
            let class = vm.type_name(kind);
            return Err(vm.type_error(format!(
                "exceptions must be classes or instances deriving from BaseException, not {class}"
            )));
        };
    traceback.unless_none().inspect(|traceback| exception.traceback.set((*traceback).clone()));
    Ok(exception)
}

/// Checks the number of arguments of `throw` or `athrow`.
pub fn check_throw_arguments(vm: &Vm, method: &str, count: usize) -> PyResult<()> {
    match count {
        0 => Err(vm.type_error(format!("{method} expected at least 1 argument, got 0"))),
        1 => Ok(()),
        2 | 3 => vm.warn(
            Builtin::DeprecationWarning,
            &format!("the (type, exc, tb) signature of {method}() is deprecated, use the single-arg signature instead."),
        ),
        _ => Err(vm.type_error(format!("{method} expected at most 3 arguments, got {count}"))),
    }
}

impl Generator {
    pub(super) fn noun(&self) -> &'static str {
        match () {
            _ if self.code.has_flag(COROUTINE) => "coroutine",
            _ if self.code.has_flag(ASYNC_GENERATOR) => "async generator",
            _ => "generator",
        }
    }

    /// Runs it, from Rust, until it yields or ends.
    #[inline(always)]
    pub fn resume(&self, vm: &Vm, input: Result<Value, Ref<Exception>>) -> PyResult<Resumed> {
        vm.check_stack()?;
        // SAFETY: the borrow keeps the generator alive until `execute` returns.
        let activated = input.as_ref().ok().and_then(|value| unsafe {
            self.activate_alone(vm, Fp::innermost(vm), true, None, value.word())
                .or_else(|| self.activate_chain(vm, Fp::innermost(vm), true))
        });
        let next = match input {
            Ok(value) if activated.is_some() => deliver(vm, value, Ip::next),
            _ if input.as_ref().map_or(self.can_resume(), |value| self.accepts(value.word())) => {
                // SAFETY: it can resume, and is borrowed as above.
                unsafe { self.enter(vm, input, true)? }
            }
            _ => return self.refuse(vm, input),
        };
        let result = execute(vm, self.frame(), next)?;
        Ok(if self.has_finished() { Resumed::Returned(result) } else { Resumed::Yielded(result) })
    }

    #[cold]
    fn refuse(&self, vm: &Vm, input: Result<Value, Ref<Exception>>) -> PyResult<Resumed> {
        let noun = self.noun();
        match self.state() {
            State::Running if self.code.has_flag(ASYNC_GENERATOR) => {
                Err(vm.value_error("asynchronous generator already executing"))
            }
            State::Running => Err(vm.value_error(format!("{noun} already executing"))),
            State::Finished if self.code.has_flag(COROUTINE) => {
                Err(vm.runtime_error("cannot reuse already awaited coroutine"))
            }
            State::Finished => input
                .map(|_| Resumed::Returned(Value::NONE))
                .map_err(|exception| vm.rethrow(exception)),
            _ => Err(vm.type_error(format!("can't send non-None value to a just-started {noun}"))),
        }
    }

    /// Goes on with the value of its `yield`, or with an exception to raise there.
    ///
    /// # Safety
    /// It can resume, and is kept alive until it stops.
    pub unsafe fn enter(
        &self,
        vm: &Vm,
        input: Result<Value, Ref<Exception>>,
        returns_to_rust: bool,
    ) -> PyResult<Next> {
        if vm.thread.depth_left.get() <= 0 {
            return Err(vm.raise(Builtin::RecursionError, "maximum recursion depth exceeded"));
        }
        // SAFETY: by the contract.
        let frame = unsafe { self.activate(vm, Fp::innermost(vm), returns_to_rust) };
        crate::handlers::tier::check_depth(vm, frame);
        let input = match input {
            Ok(value) if !vm.interrupts().any() && !frame.ip().is_outdated() => Ok(value),
            input => self.wake(vm, input),
        };
        Ok(input.map_or_else(|raised| raise(vm, raised), |value| deliver(vm, value, Ip::next)))
    }

    #[cold]
    fn wake(&self, vm: &Vm, input: Result<Value, Ref<Exception>>) -> PyResult {
        let (frame, thrown) = (self.frame(), input.as_ref().err().map(Ref::as_value));
        if frame.ip().is_outdated() || thrown.is_some() && Event::Throw.is_wanted(vm) {
            observers::listener(vm).map_or(Ok(()), |listener| listener.wake(vm, frame, thrown))?;
        }
        let value = input.map_err(|exception| {
            self.handling.exception.get().inspect(|handled| exception.chain_to(handled.clone()));
            vm.rethrow(exception)
        })?;
        // Elsewhere, the op that suspended it stands for the `RESUME` after it too.
        if !frame.stream().is_plain
            && self.resume_point().is_none_or(|point| point == ResumePoint::AfterYield)
        {
            vm.check_pending()?;
        }
        Ok(value)
    }

    /// `closes_delegate` says whether GeneratorExit closes a delegate instead of being thrown to it.
    pub fn throw(
        this: &Native<Generator>,
        vm: &Vm,
        arguments: &[Value],
        closes_delegate: bool,
    ) -> PyResult<Resumed> {
        let Some(delegate) = Generator::delegate(this) else {
            return this.resume(vm, Err(thrown_exception(vm, arguments)?));
        };
        let class = arguments[0]
            .downcast::<Class>()
            .map_or_else(|| vm.class_of(&arguments[0]), Object::to_ref);
        let outcome = if closes_delegate && class.is_subclass_of(vm.class(Builtin::GeneratorExit)) {
            this.on_behalf(vm, || close_delegate(vm, &delegate)).map(|()| None)
        } else if let Some(inner) = delegate.payload::<Generator>() {
            this.on_behalf(vm, || {
                Generator::throw(inner, vm, arguments, closes_delegate)?.into_result(vm)
            })
            .map(Some)
        } else {
            let method = vm.find_attr(&delegate, Name::throw)?;
            method.map(|method| this.on_behalf(vm, || vm.call(&method, arguments))).transpose()
        };
        match outcome {
            Ok(Some(item)) => Ok(Resumed::Yielded(item)),
            Ok(None) => this.resume(vm, Err(thrown_exception(vm, arguments)?)),
            Err(raised) => this.resume(vm, Err(vm.catch(raised))),
        }
    }

    /// Returns what the generator returns, if it catches GeneratorExit.
    pub fn close(this: &Native<Generator>, vm: &Vm) -> PyResult {
        if this.state() != State::Running && this.closes_silently() {
            this.discard();
            return Ok(Value::NONE);
        }
        let exit = vm.class(Builtin::GeneratorExit).to_value();
        match vm.suppress(Builtin::GeneratorExit, Generator::throw(this, vm, &[exit], true))? {
            None => Ok(Value::NONE),
            Some(Resumed::Returned(result)) => Ok(result),
            Some(Resumed::Yielded(_)) => {
                Err(vm.runtime_error(format!("{} ignored GeneratorExit", this.noun())))
            }
        }
    }
}

fn close_delegate(vm: &Vm, delegate: &Value) -> PyResult<()> {
    if let Some(generator) = delegate.payload::<Generator>() {
        return Generator::close(generator, vm).map(drop);
    }
    match vm.find_attr(delegate, Name::close) {
        Ok(method) => method.map_or(Ok(()), |method| vm.call(&method, &[]).map(drop)),
        Err(raised) => {
            let exception = vm.catch(raised);
            let message =
                format!("Exception ignored while closing generator {}", vm.describe(delegate));
            vm.report_unraisable(exception, &message, None);
            Ok(())
        }
    }
}
