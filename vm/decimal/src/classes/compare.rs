//! Comparing a Decimal with the other kinds of number.

use std::cmp::Ordering;

use taipan_object::prelude::*;
use taipan_object::protocol::holds;

use super::convert::{compact, find_operand, operand};
use super::current::current;
use super::decimal::Decimal;
use super::finished;
use crate::arithmetic::{Compact, Conditions, Integers, Kind, Number};

taipan_builtins::comparisons!(&Native<Decimal>, compare);

#[inline(always)]
fn compare(vm: &Vm, this: &Native<Decimal>, comparison: Comparison, other: &Value) -> PyResult {
    match Compact::of(&this.0).zip(compact(other)).and_then(|(left, right)| left.order(right)) {
        Some(order) => Ok(holds(comparison, Some(order)).into()),
        None => compare_in_full(vm, this, comparison, other),
    }
}

#[inline(never)]
fn compare_in_full(
    vm: &Vm,
    this: &Native<Decimal>,
    comparison: Comparison,
    other: &Value,
) -> PyResult {
    match find_operand(vm, other)? {
        Some(other) => answer(vm, &this.0, comparison, &other),
        None => compare_with_other_kind(vm, &this.0, comparison, other),
    }
}

fn is_equality(comparison: Comparison) -> bool {
    matches!(comparison, Comparison::Equal | Comparison::NotEqual)
}

#[inline]
fn answer(vm: &Vm, left: &Number, comparison: Comparison, right: &Number) -> PyResult {
    let order: Option<Ordering> = if left.is_nan() || right.is_nan() {
        let is_signaling = [left, right].iter().any(|it| it.kind() == Kind::SignalingNan);
        let status = Conditions::INVALID_OPERATION.when(is_signaling || !is_equality(comparison));
        current(vm)?.signal(vm, status)?;
        None
    } else {
        Some(finished(vm, Integers(vm).order(left, right))?)
    };
    Ok(holds(comparison, order).into())
}

/// `numbers.Rational`.
#[derive(Default)]
struct Rational(Field);

fn compare_with_other_kind(
    vm: &Vm,
    number: &Number,
    comparison: Comparison,
    other: &Value,
) -> PyResult {
    let integers = Integers(vm);
    let complex = other.payload::<Complex>().filter(|_| is_equality(comparison));
    let real_part = complex.filter(|it| it.imaginary == 0.0).map(|it| it.real);
    if let Some(float) = other.as_float().or(real_part) {
        let context = current(vm)?;
        match is_equality(comparison) {
            true => context.signals.flags.update(|flags| flags | Conditions::FLOAT_OPERATION),
            false => context.signal(vm, Conditions::FLOAT_OPERATION)?,
        }
        return answer(vm, number, comparison, &finished(vm, integers.read_float(float))?);
    }
    let Rational(rational) = vm.state();
    if rational.is_empty() {
        rational.set(vm.import_from("numbers", "Rational")?);
    }
    if !vm.is_instance(other, &rational.get_or_none())? {
        return Ok(Value::NOT_IMPLEMENTED);
    }
    let numerator = vm.get_attr(other, "numerator")?;
    let numerator = operand(vm, &numerator)?;
    if !number.is_finite() {
        return answer(vm, number, comparison, &numerator);
    }
    let denominator = vm.get_attr(other, "denominator")?;
    let scaled = finished(vm, integers.product(number, &*operand(vm, &denominator)?))?;
    answer(vm, &scaled, comparison, &numerator)
}
