//! `timedelta`.

use dashu_int::ops::{BitTest, DivRemEuclid};
use taipan_builtins::int;
use taipan_object::prelude::*;
use taipan_object::protocol::holds;

use super::calendar::Clock;
use super::{DAY, HOUR, MINUTE, SECOND};

pub(super) static DELTA: ClassDef = ClassDef::new("datetime.timedelta")
    .doc("The span between two dates or times.")
    .payload::<Delta>()
    .ranked(&super::ranking::OF_DELTAS)
    .subclassable()
    .members(&[methods::MEMBERS, comparisons::MEMBERS, operators::MEMBERS]);

const MOST_DAYS: i32 = 999_999_999;

#[derive(Payload, Clone, Copy, Default)]
#[payload(DELTA)]
pub(super) struct Delta {
    days: i32,
    /// The microseconds of less than a day that are added to the days.
    rest: i64,
}

type This = Native<Delta>;

impl Delta {
    pub fn new(vm: &Vm, microseconds: i128) -> PyResult<Delta> {
        // Dividing 128 bits is slow, and all that needs fewer is in range.
        if let Ok(small) = i64::try_from(microseconds) {
            return Ok(Delta { days: small.div_euclid(DAY) as i32, rest: small.rem_euclid(DAY) });
        }
        let days =
            vm.to_integer::<i32>(&vm.value(microseconds.div_euclid(DAY.into()))?, "C int")?;
        if days.unsigned_abs() > MOST_DAYS as u32 {
            return Err(
                vm.overflow_error(format!("days={days}; must have magnitude <= {MOST_DAYS}"))
            );
        }
        Ok(Delta { days, rest: microseconds.rem_euclid(DAY.into()) as i64 })
    }

    /// In microseconds.
    pub fn hash(self) -> i64 {
        let [seconds, microseconds] = [self.rest / 1_000_000, self.rest % 1_000_000];
        taipan_object::protocol::hash_of_ints([self.days, seconds as i32, microseconds as i32])
    }

    pub fn total(self) -> i128 {
        i128::from(self.days) * i128::from(DAY) + i128::from(self.rest)
    }
}

pub(super) fn new_delta(vm: &Vm, microseconds: impl Into<i128>) -> PyResult {
    vm.value(vm.new_native(Delta::new(vm, microseconds.into())?))
}

fn saturated(number: IBig) -> i128 {
    i128::try_from(number).unwrap_or(i128::MAX)
}

/// With ties going to the even number.
fn divide_and_round(vm: &Vm, dividend: IBig, divisor: IBig) -> PyResult<i128> {
    if divisor.is_zero() {
        return Err(vm.zero_division_error("division by zero"));
    }
    let (dividend, divisor) =
        if divisor < IBig::ZERO { (-dividend, -divisor) } else { (dividend, divisor) };
    let (quotient, remainder) = dividend.div_rem_euclid(&divisor);
    let doubled = IBig::from(remainder) * 2;
    let rounds_up = doubled > divisor || doubled == divisor && quotient.bit(0);
    Ok(saturated(quotient + u8::from(rounds_up)))
}

/// `None` unless the value is an int or a float.
fn ratio_of(vm: &Vm, number: &Value) -> PyResult<Option<(IBig, IBig)>> {
    if number.as_float().is_none() {
        return Ok(number.as_int().map(|whole| (whole.to_big().into_owned(), IBig::ONE)));
    }
    let ratio = vm.call_method(number, "as_integer_ratio", &[])?;
    match ratio.downcast::<Tuple>().map(|pair| &pair[..]) {
        Some([top, bottom]) => Ok(Some((vm.to_big_int(top)?, vm.to_big_int(bottom)?))),
        Some(_) => Err(vm.value_error("as_integer_ratio() must return a 2-tuple")),
        None => Err(vm.type_error(format!(
            "unexpected return type from as_integer_ratio(): expected tuple, not '{}'",
            vm.type_name(&ratio)
        ))),
    }
}

taipan_builtins::operators!(operate;
    Add __add__ __radd__, Subtract __sub__ __rsub__, Multiply __mul__ __rmul__,
    TrueDivide __truediv__ __rtruediv__, FloorDivide __floordiv__ __rfloordiv__,
    Remainder __mod__ __rmod__, DivMod __divmod__ __rdivmod__,
);

fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    use Operator::*;
    let total = |value: &Value| value.payload::<Delta>().map(|delta| delta.total());
    let on_ints =
        |left: i128, operator, right: &Value| vm.binary(&vm.value(left)?, operator, right);
    let from_int = |number: PyResult| new_delta(vm, saturated(vm.to_big_int(&number?)?));
    match (total(left), operator, total(right)) {
        (Some(left), Add, Some(right)) => new_delta(vm, left + right),
        (Some(left), Subtract, Some(right)) => new_delta(vm, left - right),
        (Some(left), TrueDivide | FloorDivide, Some(right)) => {
            on_ints(left, operator, &vm.value(right)?)
        }
        (Some(left), Remainder, Some(right)) => {
            from_int(on_ints(left, Remainder, &vm.value(right)?))
        }
        (Some(_), DivMod, Some(_)) => {
            vm.value((operate(vm, left, FloorDivide, right)?, operate(vm, left, Remainder, right)?))
        }
        (Some(left), FloorDivide, None) if right.as_int().is_some() => {
            from_int(on_ints(left, FloorDivide, &vm.index(right)?))
        }
        (None, Multiply, Some(_)) => operate(vm, right, Multiply, left),
        (Some(left), Multiply | TrueDivide, None)
            if let Some((top, bottom)) = ratio_of(vm, right)? =>
        {
            let (factor, divisor) =
                if operator == Multiply { (top, bottom) } else { (bottom, top) };
            new_delta(vm, divide_and_round(vm, factor * left, divisor)?)
        }
        _ => Ok(Value::NOT_IMPLEMENTED),
    }
}

taipan_builtins::comparisons!(&This, compare);

fn compare(_: &Vm, delta: &This, comparison: Comparison, other: &Value) -> PyResult {
    let answer = |other: &This| holds(comparison, Some(delta.total().cmp(&other.total()))).into();
    Ok(other.payload().map_or(Value::NOT_IMPLEMENTED, answer))
}

/// The microseconds in amounts of several units. Fractions of one are added up before rounding.
fn add_up(vm: &Vm, parts: [(&str, Option<&Value>, i64); 7]) -> PyResult<i128> {
    let add_small = |sum: i128, (_, amount, unit): &(_, Option<&Value>, i64)| {
        Some(sum + i128::from(amount.map_or(Some(0), Value::as_small_int)?) * i128::from(*unit))
    };
    if let Some(sum) = parts.iter().try_fold(0, add_small) {
        return Ok(sum);
    }
    let (mut whole, mut fraction) = (IBig::ZERO, 0.0);
    for (name, amount, unit) in parts {
        let Some(amount) = amount else { continue };
        if let Some(number) = amount.as_int() {
            whole += &*number.to_big() * unit;
            continue;
        }
        let number = amount.as_float().ok_or_else(|| {
            vm.type_error(format!(
                "unsupported type for timedelta {name} component: {}",
                vm.type_name(amount)
            ))
        })?;
        let small_part = number.fract() * unit as f64;
        whole += vm.to_big_int(&int::from_float(vm, number)?)? * unit + small_part as i64;
        fraction += small_part.fract();
    }
    let parity = f64::from(u8::from(whole.bit(0)));
    let is_tie = f64::fract(fraction).abs() == 0.5;
    let rounded =
        if is_tie { (fraction + parity).round_ties_even() - parity } else { fraction.round() };
    Ok(saturated(whole + rounded as i64))
}

#[natives("timedelta")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] days: Option<&Value>,
        seconds: Option<&Value>,
        microseconds: Option<&Value>,
        milliseconds: Option<&Value>,
        minutes: Option<&Value>,
        hours: Option<&Value>,
        weeks: Option<&Value>,
    ) -> PyResult<Ref<This>> {
        let parts = [
            ("microseconds", microseconds, 1),
            ("milliseconds", milliseconds, 1000),
            ("seconds", seconds, SECOND),
            ("minutes", minutes, MINUTE),
            ("hours", hours, HOUR),
            ("days", days, DAY),
            ("weeks", weeks, 7 * DAY),
        ];
        vm.new_instance(class, Delta::new(vm, add_up(vm, parts)?)?)
    }

    #[constant]
    fn min(vm: &Vm) -> Ref<This> {
        vm.new_native(Delta { days: -MOST_DAYS, rest: 0 })
    }

    #[constant]
    fn max(vm: &Vm) -> Ref<This> {
        vm.new_native(Delta { days: MOST_DAYS, rest: DAY - 1 })
    }

    #[constant]
    fn resolution(vm: &Vm) -> Ref<This> {
        vm.new_native(Delta { days: 0, rest: 1 })
    }

    /// The whole days, rounded down.
    #[getter]
    fn days(delta: &This) -> i32 {
        delta.days
    }

    /// The whole seconds beyond the days.
    #[getter]
    fn seconds(delta: &This) -> i64 {
        delta.rest / SECOND
    }

    /// The microseconds beyond the seconds.
    #[getter]
    fn microseconds(delta: &This) -> i64 {
        delta.rest % SECOND
    }

    /// The whole span in seconds.
    #[method]
    fn total_seconds(vm: &Vm, delta: &This) -> PyResult {
        vm.binary(&vm.value(delta.total())?, Operator::TrueDivide, &vm.new_int(SECOND))
    }

    #[method]
    fn __pos__(vm: &Vm, delta: &This) -> PyResult {
        new_delta(vm, delta.total())
    }

    #[method]
    fn __neg__(vm: &Vm, delta: &This) -> PyResult {
        new_delta(vm, -delta.total())
    }

    #[method]
    fn __abs__(vm: &Vm, delta: &This) -> PyResult {
        new_delta(vm, delta.total().abs())
    }

    #[method]
    fn __bool__(delta: &This) -> bool {
        delta.total() != 0
    }

    #[method]
    fn __hash__(delta: &This) -> i64 {
        delta.hash()
    }

    #[method]
    fn __repr__(vm: &Vm, delta: Ref<This>) -> String {
        let fields = [
            ("days", delta.days.into()),
            ("seconds", seconds(&delta)),
            ("microseconds", microseconds(&delta)),
        ];
        let shown = Vec::from_iter(
            fields.iter().filter(|it| it.1 != 0).map(|(name, number)| format!("{name}={number}")),
        );
        format!(
            "{}({})",
            vm.type_name(delta.as_value()),
            if shown.is_empty() { "0".to_owned() } else { shown.join(", ") }
        )
    }

    #[method]
    fn __str__(delta: &This) -> String {
        let clock = Clock(delta.rest).to_text("auto").unwrap_or_default();
        let clock = clock.strip_prefix('0').unwrap_or(&clock);
        match delta.days {
            0 => clock.to_owned(),
            days @ (1 | -1) => format!("{days} day, {clock}"),
            days => format!("{days} days, {clock}"),
        }
    }

    #[method]
    fn __reduce__(vm: &Vm, delta: Ref<This>) -> PyResult {
        vm.value((
            vm.class_of(delta.as_value()),
            (delta.days, seconds(&delta), microseconds(&delta)),
        ))
    }
}
