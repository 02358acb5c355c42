//! `yield from`, `await` and `async for`.

use taipan_bytecode::flags::{COROUTINE, ITERABLE_COROUTINE};
use taipan_object::prelude::*;

use super::exception::raise_again;
use super::{Context, Flow};
use crate::frame::Generator;
use crate::handlers::generator::{Resumed, send_to};
use crate::handlers::unwind::{Origin, deliver};
use crate::observers;
use crate::stream::{Event, Ip};

pub fn send(cx: Context<'_>, [receiver]: [Value; 1]) -> PyResult<Flow> {
    // SAFETY: the op takes the value that is in its destination's slot.
    let value = unsafe { Value::from_word(cx.fp.at(cx.ip.destination()).get()) };
    let generator = Generator::in_object(&receiver, &[Builtin::Generator, Builtin::Coroutine]);
    if let Some(generator) = generator.filter(|generator| generator.accepts(value.word())) {
        // SAFETY: it can resume, and the receiver's slot keeps it alive.
        return unsafe { generator.enter(cx.vm, Ok(value), false) }.map(Flow::Moved);
    }
    let is_watched = Event::Raise.is_wanted(cx.vm);
    let is_generator = generator.is_some();
    let step = if is_watched && value.is_none() && cx.vm.is_iterator(&receiver) {
        // A native iterator, or a generator that is over, may end with no exception to tell of.
        cx.vm.relay_next(&receiver).transpose().map(|it| Resumed::from_result(cx.vm, it))
    } else {
        Some(send_to(cx.vm, &receiver, value))
    };
    let tells_of_end = is_watched && step.is_some();
    let resumed = step.unwrap_or(Ok(Resumed::Returned(Value::NONE)))?;
    drop(receiver);
    Ok(Flow::Moved(match resumed {
        Resumed::Yielded(item) => deliver(cx.vm, item, Ip::body),
        Resumed::Returned(result) => {
            if tells_of_end {
                let stop = cx.vm.catch(cx.vm.stop_iteration(result.clone()));
                observers::report(cx.vm, cx.fp, Event::Raise, stop.as_value())?;
            }
            if is_generator
                && let Some(listener) = observers::listener_for(cx.vm, Event::StopIteration)
            {
                listener.report_exhaustion(cx.vm, cx.fp, &result)?;
            }
            deliver(cx.vm, result, Ip::jump)
        }
    }))
}

pub fn end_send(_: Context<'_>, [_, result]: [Value; 2]) -> PyResult {
    Ok(result)
}

/// A StopIteration that comes back from a `throw` holds the delegate's result.
pub fn clean_up_throw(cx: Context<'_>, [_, _, exception]: [Value; 3]) -> PyResult<Flow> {
    if !cx.vm.is_a(&exception, Builtin::StopIteration) {
        return raise_again(cx, exception, Origin::Earlier);
    }
    let results = (Value::NONE, Some(exception.field(0).unwrap_or_default()));
    Ok(Flow::Moved(super::Outcome::apply(results, cx.fp, cx.vm)))
}

pub fn end_async_for(cx: Context<'_>, [_, exception]: [Value; 2]) -> PyResult<Flow> {
    if cx.vm.is_a(&exception, Builtin::StopAsyncIteration) {
        Ok(Flow::Next)
    } else {
        raise_again(cx, exception, Origin::Earlier)
    }
}

pub fn get_delegate(cx: Context<'_>, [iterable]: [Value; 1]) -> PyResult {
    if !iterable.is_exactly(Builtin::Coroutine) {
        return super::iterate::get_iterator(cx, [iterable]);
    }
    if !cx.fp.code().has_flag(COROUTINE | ITERABLE_COROUTINE) {
        return Err(cx
            .vm
            .type_error("cannot 'yield from' a coroutine object in a non-coroutine generator"));
    }
    Ok(iterable)
}

fn is_coroutine(value: &Value) -> bool {
    value
        .payload::<Generator>()
        .is_some_and(|generator| generator.code.has_flag(COROUTINE | ITERABLE_COROUTINE))
}

/// The iterator that `await value` drives.
fn awaitable(vm: &Vm, value: Value) -> PyResult {
    if is_coroutine(&value) {
        return Ok(value);
    }
    let iterator = vm.call_special(&value, Name::__await__, &[])?;
    let iterator = iterator.ok_or_else(|| {
        vm.type_error(format!("'{}' object can't be awaited", vm.type_name(&value)))
    })?;
    if is_coroutine(&iterator) {
        return Err(vm.type_error("__await__() returned a coroutine"));
    }
    if !vm.is_iterator(&iterator) {
        return Err(vm.type_error(format!(
            "__await__() returned non-iterator of type '{}'",
            vm.type_name(&iterator)
        )));
    }
    Ok(iterator)
}

pub fn get_awaitable(cx: Context<'_>, [value]: [Value; 1]) -> PyResult {
    let source =
        [None, Some("__aenter__"), Some("__aexit__")].get(cx.arg() as usize).copied().flatten();
    if let Some(source) = source.filter(|_| {
        !is_coroutine(&value) && cx.vm.class_of(&value).lookup(Name::__await__).is_none()
    }) {
        let class = cx.vm.type_name(&value);
        return Err(cx.vm.type_error(format!(
            "'async with' received an object from {source} that does not implement __await__: {class}"
        )));
    }
    let iterator = awaitable(cx.vm, value)?;
    if iterator.is_exactly(Builtin::Coroutine)
        && iterator.payload::<Generator>().and_then(Generator::delegate).is_some()
    {
        return Err(cx.vm.runtime_error("coroutine is being awaited already"));
    }
    Ok(iterator)
}

pub fn get_async_iterator(cx: Context<'_>, [iterable]: [Value; 1]) -> PyResult {
    let vm = cx.vm;
    let iterator = vm.call_special(&iterable, Name::__aiter__, &[])?.ok_or_else(|| {
        vm.type_error(format!(
            "'async for' requires an object with __aiter__ method, got {}",
            vm.type_name(&iterable)
        ))
    })?;
    if vm.class_of(&iterator).lookup(Name::__anext__).is_none() {
        let class = vm.type_name(&iterator);
        return Err(vm.type_error(format!(
            "'async for' received an object from __aiter__ that does not implement __anext__: {class}"
        )));
    }
    Ok(iterator)
}

pub fn get_async_next(cx: Context<'_>, [iterator]: [Value; 1]) -> PyResult {
    let vm = cx.vm;
    let next = vm.call_special(&iterator, Name::__anext__, &[])?.ok_or_else(|| {
        vm.type_error(format!(
            "'async for' requires an iterator with __anext__ method, got {}",
            vm.type_name(&iterator)
        ))
    })?;
    if iterator.is_exactly(Builtin::AsyncGenerator) {
        return Ok(next);
    }
    awaitable(vm, next.clone()).map_err(|raised| {
        let (cause, class) = (vm.catch(raised), vm.type_name(&next));
        vm.caused_by(
            vm.type_error(format!(
                "'async for' received an invalid object from __anext__: {class}"
            )),
            cause,
        )
    })
}
