//! Calls the program's functions for SQLite, and tells it of their exceptions.

use libsqlite3_sys::SQLITE_DENY;
use taipan_object::prelude::*;

use crate::adapters::{to_input, to_value};
use crate::engine::{Reply, SqlValue};
use crate::errors::{DATA_ERROR, misuse};
use crate::settings;

/// An exception cannot pass through SQLite, so it ends here.
#[cold]
fn report(vm: &Vm, raised: Raised, callable: &Value) {
    let exception = vm.catch(raised);
    if settings(vm).reports_callback_errors.get() {
        let message = format!("Exception ignored on sqlite3 callback {}", vm.describe(callable));
        vm.report_unraisable(exception, &message, None);
    }
}

#[cold]
fn fail(vm: &Vm, raised: Raised, callable: &Value, reply: &Reply, message: &str) {
    if vm.is_pending(&raised, Builtin::MemoryError) {
        reply.fail_for_memory();
    } else if vm.is_pending(&raised, Builtin::OverflowError) {
        reply.fail_as_too_big();
    } else {
        reply.fail(message);
    }
    report(vm, raised, callable);
}

#[cold]
fn fail_in_method(
    vm: &Vm,
    raised: Raised,
    class: &Value,
    reply: &Reply,
    method: &str,
    is_missing: bool,
) {
    let fault = if is_missing { "not defined" } else { "raised error" };
    fail(vm, raised, class, reply, &format!("user-defined aggregate's '{method}' method {fault}"));
}

/// Raises UnicodeDecodeError unless it is UTF-8.
fn decode(vm: &Vm, bytes: &[u8]) -> PyResult {
    match str::from_utf8(bytes) {
        Ok(text) => vm.value(text),
        Err(_) => vm.call_method(&vm.value(bytes)?, "decode", &[]),
    }
}

fn call_with_row(vm: &Vm, function: &Value, row: &mut [SqlValue]) -> PyResult {
    let convert = |value: &mut SqlValue| to_value(vm, value.datum(), |text| decode(vm, text));
    match row {
        [only] => vm.call(function, &[convert(only)?]),
        [first, second] => vm.call(function, &[convert(first)?, convert(second)?]),
        _ => vm.call(function, &row.iter_mut().map(convert).collect::<PyResult<Vec<_>>>()?),
    }
}

fn set_result(vm: &Vm, result: &Value, reply: &Reply) -> PyResult<()> {
    let input = to_input(vm, result)?.ok_or_else(|| {
        let class = vm.type_name(result);
        misuse(vm, format!("User-defined functions cannot return '{class}' values to SQLite"))
    })?;
    reply.set(&input);
    Ok(())
}

pub fn call(vm: &Vm, function: &Value, row: &mut [SqlValue], reply: &Reply) {
    if let Err(raised) = call_with_row(vm, function, row).and_then(|it| set_result(vm, &it, reply))
    {
        fail(vm, raised, function, reply, "user-defined function raised exception");
    }
}

/// Makes the object that sums up one group of rows.
pub fn start_group(vm: &Vm, class: &Value, reply: &Reply) -> Option<Value> {
    vm.call(class, &[])
        .map_err(|raised| fail_in_method(vm, raised, class, reply, "__init__", false))
        .ok()
}

/// Adds a row to a group, or takes one out of it.
pub fn feed(
    vm: &Vm,
    [class, group]: [&Value; 2],
    method: &str,
    row: &mut [SqlValue],
    reply: &Reply,
) {
    match vm.get_attr(group, method).map(|bound| call_with_row(vm, &bound, row)) {
        Ok(Ok(_)) => {}
        Ok(Err(raised)) => fail_in_method(vm, raised, class, reply, method, false),
        Err(raised) => fail_in_method(vm, raised, class, reply, method, true),
    }
}

pub fn sum_up(vm: &Vm, [class, group]: [&Value; 2], method: &str, reply: &Reply) {
    if let Err(raised) =
        vm.call_method(group, method, &[]).and_then(|it| set_result(vm, &it, reply))
    {
        let is_missing = vm.is_pending(&raised, Builtin::AttributeError);
        fail_in_method(vm, raised, class, reply, method, is_missing);
    }
}

/// An answer that is no int counts as equal.
pub fn compare(vm: &Vm, collation: &Value, [left, right]: [&[u8]; 2]) -> PyResult<i32> {
    let order = vm.call(collation, &[decode(vm, left)?, decode(vm, right)?])?;
    Ok(if vm.has_index(&order) { vm.to_clamped_index(&order)?.signum() as i32 } else { 0 })
}

pub fn authorize(vm: &Vm, authorizer: &Value, action: i32, details: [Option<String>; 4]) -> i32 {
    let ask = || {
        let [first, second, database, trigger] = details.map(|it| vm.value(it));
        let verdict =
            vm.call(authorizer, &[Value::small_int(action), first?, second?, database?, trigger?])?;
        verdict.as_int().map_or(Ok(SQLITE_DENY), |_| vm.to_integer(&verdict, "C int"))
    };
    ask().map_err(|raised| report(vm, raised, authorizer)).unwrap_or(SQLITE_DENY)
}

/// Whether the progress handler wants the statement to end.
pub fn cancels(vm: &Vm, handler: &Value) -> bool {
    let answer = vm.call(handler, &[]).and_then(|answer| vm.is_true(&answer));
    answer.map_err(|raised| report(vm, raised, handler)).unwrap_or(true)
}

/// `expanded` has the parameters written out, unless it would then be too long.
pub fn trace(vm: &Vm, tracer: &Value, expanded: Option<String>, sql: String) {
    let text = expanded.unwrap_or_else(|| {
        let message = "Expanded SQL string exceeds the maximum string length";
        report(vm, vm.raise(&DATA_ERROR, message), tracer);
        sql
    });
    if let Err(raised) = vm.value(text).and_then(|text| vm.call(tracer, &[text])) {
        report(vm, raised, tracer);
    }
}
