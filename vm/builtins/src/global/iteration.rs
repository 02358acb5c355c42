//! `iter`, `next`, their asynchronous forms, and the iterators that they make.

use taipan_bytecode::flags::ITERABLE_COROUTINE;
use taipan_object::prelude::*;

/// Exhausted once the callable is gone.
#[derive(Payload)]
#[payload(CALLABLE_ITERATOR)]
struct CallableIterator {
    callable: Field,
    sentinel: Value,
}

static CALLABLE_ITERATOR: ClassDef = ClassDef::new("callable_iterator")
    .payload::<CallableIterator>()
    .members(&[callable_iterator::MEMBERS, crate::iterator::itself::MEMBERS]);

#[natives("callable_iterator")]
mod callable_iterator {
    #[method]
    fn __next__(vm: &Vm, iterator: &Native<CallableIterator>) -> PyResult<Option<Value>> {
        let Some(callable) = iterator.callable.get() else { return Ok(None) };
        if let Some(item) = vm.suppress(Builtin::StopIteration, vm.call(&callable, &[]))?
            && !iterator.callable.is_empty()
            && !vm.same_or_equal(&iterator.sentinel, &item)?
        {
            return Ok(Some(item));
        }
        iterator.callable.take();
        Ok(None)
    }

    #[method]
    fn __reduce__(vm: &Vm, iterator: &Native<CallableIterator>) -> PyResult {
        let iter = vm.import_from("builtins", "iter")?;
        match iterator.callable.get() {
            Some(callable) => vm.value((iter, (callable, &iterator.sentinel))),
            None => vm.value((iter, (vm.empty_tuple(),))),
        }
    }
}

/// Turns the StopAsyncIteration of an awaitable into a result.
#[derive(Payload)]
#[payload(NEXT_OR_DEFAULT)]
struct NextOrDefault {
    awaitable: Value,
    /// Empty until the first step.
    iterator: Field,
    default: Value,
}

static NEXT_OR_DEFAULT: ClassDef = ClassDef::new("anext_awaitable")
    .payload::<NextOrDefault>()
    .members(&[next_or_default::MEMBERS]);

/// The iterator that `await awaitable` drives.
fn awaited_iterator(vm: &Vm, awaitable: &Value) -> PyResult {
    if awaitable.is_exactly(Builtin::Generator) {
        let code = vm.get_attr(awaitable, "gi_code")?;
        if code.downcast().is_some_and(|code: &Code| code.has_flag(ITERABLE_COROUTINE)) {
            return Ok(awaitable.clone());
        }
    }
    let iterator = vm.call_special(awaitable, Name::__await__, &[])?.ok_or_else(|| {
        vm.type_error(format!("'{}' object can't be awaited", vm.type_name(awaitable)))
    })?;
    if !vm.is_iterator(&iterator) {
        let found = vm.type_name(&iterator);
        return Err(vm.type_error(format!("__await__() returned non-iterator of type '{found}'")));
    }
    Ok(iterator)
}

impl NextOrDefault {
    fn forward(&self, vm: &Vm, method: Name, arguments: &[Value]) -> PyResult {
        let iterator =
            self.iterator.get().map_or_else(|| awaited_iterator(vm, &self.awaitable), Ok)?;
        self.iterator.set(iterator.clone());
        vm.suppress(Builtin::StopAsyncIteration, vm.call_method(&iterator, method, arguments))?
            .ok_or_else(|| vm.stop_iteration(self.default.clone()))
    }
}

#[natives("anext_awaitable")]
mod next_or_default {
    #[method(alias = "__await__")]
    fn __iter__(awaitable: Value) -> Value {
        awaitable
    }

    #[method]
    fn __next__(vm: &Vm, awaitable: &Native<NextOrDefault>) -> PyResult {
        awaitable.forward(vm, Name::__next__, &[])
    }

    /// Send a value into the awaited iterator.
    #[method]
    fn send(vm: &Vm, awaitable: &Native<NextOrDefault>, value: Value) -> PyResult {
        awaitable.forward(vm, Name::send, &[value])
    }

    /// Raise an exception inside the awaited iterator.
    #[method]
    fn throw(vm: &Vm, awaitable: &Native<NextOrDefault>, exception: &[Value]) -> PyResult {
        awaitable.forward(vm, Name::throw, exception)
    }

    /// Close the awaited iterator.
    #[method]
    fn close(vm: &Vm, awaitable: &Native<NextOrDefault>) -> PyResult {
        awaitable.forward(vm, Name::close, &[])
    }
}

#[natives]
pub(super) mod functions {
    /// Return an iterator over the object, or one that calls it until it returns the sentinel.
    #[function]
    fn iter(vm: &Vm, object: &Value, sentinel: Option<Value>) -> PyResult {
        let Some(sentinel) = sentinel else { return vm.iterate(object) };
        if !vm.is_callable(object) {
            return Err(vm.type_error("iter(v, w): v must be callable"));
        }
        Ok(vm
            .new_native(CallableIterator { callable: Field::new(object.clone()), sentinel })
            .into())
    }

    /// Return the next item, or else the default if there is one.
    #[function]
    fn next(vm: &Vm, iterator: &Value, default: Option<&Value>) -> PyResult {
        match default {
            Some(default) => Ok(vm.next(iterator)?.unwrap_or_else(|| default.clone())),
            None => vm.next_or_raise(iterator),
        }
    }

    /// Return an asynchronous iterator over the object.
    #[function]
    fn aiter(vm: &Vm, async_iterable: &Value) -> PyResult {
        let iterator = vm.call_special(async_iterable, Name::__aiter__, &[])?.ok_or_else(|| {
            let found = vm.type_name(async_iterable);
            vm.type_error(format!("'{found}' object is not an async iterable"))
        })?;
        let class = vm.class_of(&iterator);
        if class.lookup(Name::__anext__).is_none() {
            return Err(
                vm.type_error(format!("aiter() returned not an async iterator of type '{class}'"))
            );
        }
        Ok(iterator)
    }

    /// Return an awaitable for the next item, or else for the default if there is one.
    #[function]
    fn anext(vm: &Vm, async_iterator: &Value, default: Option<Value>) -> PyResult {
        let awaitable =
            vm.call_special(async_iterator, Name::__anext__, &[])?.ok_or_else(|| {
                let found = vm.type_name(async_iterator);
                vm.type_error(format!("'{found}' object is not an async iterator"))
            })?;
        let Some(default) = default else { return Ok(awaitable) };
        Ok(vm.new_native(NextOrDefault { awaitable, iterator: Field::empty(), default }).into())
    }
}
