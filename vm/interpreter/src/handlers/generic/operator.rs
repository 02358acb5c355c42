//! Operators and subscripts.

use taipan_bytecode::BinaryOperator;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::Context;

pub fn binary(cx: Context<'_>, [left, right]: [Value; 2]) -> PyResult {
    let operator = BinaryOperator::from_number(cx.arg()).and_then(Operator::of);
    let (operator, in_place) = operator.expect("the argument was verified");
    cx.vm.operate(&left, operator, &right, in_place)
}

pub fn compare(cx: Context<'_>, [left, right]: [Value; 2]) -> PyResult {
    let comparison = Comparison::from_arg(cx.arg()).expect("the argument was verified");
    if cx.arg() & Comparison::TO_BOOL != 0 {
        return cx.vm.compare_bool(&left, comparison, &right).map(Value::bool);
    }
    cx.vm.compare(&left, comparison, &right)
}

/// `BinaryOp` or `CompareOp`.
pub fn operate(cx: Context<'_>, operands: [Value; 2]) -> PyResult {
    if cx.ip.kind == OpKind::CompareOp { compare(cx, operands) } else { binary(cx, operands) }
}

pub fn contains(cx: Context<'_>, [item, container]: [Value; 2]) -> PyResult<bool> {
    Ok(cx.vm.contains(&container, &item)? == (cx.arg() == 0))
}

pub fn is(cx: Context<'_>, [left, right]: [Value; 2]) -> PyResult<bool> {
    Ok(left.is(&right) == (cx.arg() == 0))
}

pub fn truth(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<bool> {
    cx.vm.is_true(&value)
}

pub fn not(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<bool> {
    Ok(!cx.vm.is_true(&value)?)
}

pub fn negate(cx: Context<'_>, [value]: [Value; 1]) -> PyResult {
    cx.vm.unary(UnaryOperator::Negative, &value)
}

pub fn invert(cx: Context<'_>, [value]: [Value; 1]) -> PyResult {
    cx.vm.unary(UnaryOperator::Invert, &value)
}

pub fn load_item(cx: Context<'_>, [container, key]: [Value; 2]) -> PyResult {
    cx.vm.get_item(&container, &key)
}

pub fn store_item(cx: Context<'_>, [value, container, key]: [Value; 3]) -> PyResult<()> {
    cx.vm.set_item(&container, &key, &value)
}

pub fn delete_item(cx: Context<'_>, [container, key]: [Value; 2]) -> PyResult<()> {
    cx.vm.delete_item(&container, &key)
}

pub fn load_slice(cx: Context<'_>, [container, start, stop, step]: [Value; 4]) -> PyResult {
    cx.vm.get_slice(&container, [&start, &stop, &step])
}

pub fn store_slice(
    cx: Context<'_>,
    [value, container, start, stop, step]: [Value; 5],
) -> PyResult<()> {
    cx.vm.set_slice(&container, [&start, &stop, &step], &value)
}
