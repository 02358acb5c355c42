//! `raise`, `except`, `except*` and the exit of `with`.

use taipan_object::prelude::*;

use super::{Context, Flow, unless_null};
use crate::frame::add_traceback;
use crate::handlers::unwind::{Origin, unwind};

pub fn raise(cx: Context<'_>, [exception, cause]: [Value; 2]) -> PyResult<Flow> {
    let vm = cx.vm;
    if cx.arg() == 0 {
        let handled = vm
            .handled_exception()
            .ok_or_else(|| vm.runtime_error("No active exception to reraise"))?;
        return Ok(Flow::Moved(unwind(vm, handled, Origin::Earlier)));
    }
    let exception = vm.to_exception(&exception)?;
    if cx.arg() == 2 {
        let is_valid = cause.is_none()
            || cause.downcast::<Exception>().is_some()
            || cause.downcast().is_some_and(Class::is_exception);
        if !is_valid {
            return Err(vm.type_error("exception causes must derive from BaseException"));
        }
        exception
            .cause
            .replace(cause.unless_none().map(|cause| vm.to_exception(cause)).transpose()?);
        exception.suppress_context.set(true);
    }
    Err(vm.throw(exception))
}

pub fn reraise(cx: Context<'_>, [exception]: [Value; 1]) -> PyResult<Flow> {
    let saved = cx.arg().checked_sub(1).and_then(|depth| cx.fp.owned_stack(0).nth(depth as usize));
    let offset =
        saved.filter(|word| word.is_int()).and_then(|word| word.int_value().try_into().ok());
    raise_again(cx, exception, offset.map_or(Origin::Earlier, Origin::At))
}

pub fn raise_again(cx: Context<'_>, exception: Value, origin: Origin) -> PyResult<Flow> {
    let exception = exception.into_ref().map_err(|other| cx.malformed(&other))?;
    Ok(Flow::Moved(unwind(cx.vm, exception, origin)))
}

/// Leaves the exception that was being handled, and the new one above it.
pub fn enter_handler(cx: Context<'_>, [exception]: [Value; 1]) -> PyResult<(Value, Option<Value>)> {
    let previous =
        cx.vm.thread.handled().replace(Some(cx.expect::<Exception>(&exception)?.to_ref()));
    Ok((previous.map_or(Value::NONE, Value::from), Some(exception)))
}

pub fn leave_handler(cx: Context<'_>, [previous]: [Value; 1]) -> PyResult<()> {
    cx.vm.thread.handled().replace(previous.into_ref().ok());
    Ok(())
}

/// The classes that an `except` clause names.
fn classes<'a>(vm: &Vm, pattern: &'a Value) -> PyResult<impl Iterator<Item = &'a Class>> {
    let options = pattern.downcast::<Tuple>().map_or(std::slice::from_ref(pattern), |tuple| tuple);
    if !options.iter().all(|option| option.downcast().is_some_and(Class::is_exception)) {
        return Err(
            vm.type_error("catching classes that do not inherit from BaseException is not allowed")
        );
    }
    Ok(options.iter().filter_map(Value::downcast))
}

pub fn matches(cx: Context<'_>, [exception, pattern]: [Value; 2]) -> PyResult<bool> {
    Ok(classes(cx.vm, &pattern)?.any(|class| cx.vm.has_class(&exception, class)))
}

/// Leaves the rest, and the match above it.
pub fn match_group(
    cx: Context<'_>,
    [exception, pattern]: [Value; 2],
) -> PyResult<(Value, Option<Value>)> {
    let vm = cx.vm;
    if classes(vm, &pattern)?
        .any(|class| class.is_subclass_of(vm.class(Builtin::BaseExceptionGroup)))
    {
        return Err(vm.type_error(
            "catching ExceptionGroups with except* is not allowed. Use except instead.",
        ));
    }
    let (matched, rest) = (vm.hooks().intrinsics.match_group)(vm, &exception, &pattern)?;
    if let Some(group) = matched.downcast::<Exception>() {
        if !vm.is_a(&exception, Builtin::BaseExceptionGroup) {
            add_traceback(vm, group, cx.fp);
        }
        vm.thread.handled().set(group.to_ref());
    }
    Ok((rest, Some(matched)))
}

pub fn call_exit(cx: Context<'_>, [exit, manager, exception]: [Value; 3]) -> PyResult {
    let traceback = cx.expect::<Exception>(&exception)?.traceback.get_or_none();
    let arguments = [cx.vm.class_of(&exception).into(), exception, traceback];
    match unless_null(manager) {
        Some(manager) => cx.vm.call_prepending(&exit, &manager, Args::new(&arguments)),
        None => cx.vm.call(&exit, &arguments),
    }
}
