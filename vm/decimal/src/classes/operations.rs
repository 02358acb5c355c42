//! The specification's operations, most of which are methods of both `Decimal` and `Context`.

use taipan_object::prelude::*;

use super::context::{Context, to_rounding};
use super::convert::{self, operand};
use super::current::given_or_current;
use super::decimal::{Decimal, as_decimal, operate_under};
use super::finished;
use crate::arithmetic::{Calculator, Compact, Integers, Kind, Notation, Number, Outcome, Rounding};

/// Each row is a docstring, the name in Python, and the [`Calculator`]'s method or a function.
macro_rules! operations {
    (
        unary { $(#[$($unary_doc:tt)*] $unary:ident = $of_one:ident;)* }
        binary { $(#[$($binary_doc:tt)*] $binary:ident = $of_two:ident;)* }
        unary_on_context { $(#[$($own_unary_doc:tt)*] $own_unary:ident = $own_of_one:ident;)* }
        operators { $(#[$($operator_doc:tt)*] $method:ident = $operator:ident;)* }
        without_context { $(#[$($plain_doc:tt)*] $plain:ident -> $result:ty = $read:expr;)* }
        by_emin { $(#[$($ranged_doc:tt)*] $ranged:ident -> $answer:ty = $classify:ident;)* }
    ) => {
        #[natives("Decimal")]
        pub(super) mod on_decimal {
            $(#[$($unary_doc)*] #[method]
            fn $unary(
                vm: &Vm,
                this: &Native<Decimal>,
                #[named] #[or_none] context: Option<&Value>,
            ) -> PyResult<Number> {
                given_or_current(vm, context)?.calculate(vm, |it| it.$of_one(&this.0))
            })*

            $(#[$($binary_doc)*] #[method]
            fn $binary(
                vm: &Vm,
                this: &Native<Decimal>,
                #[named] other: &Value,
                #[or_none] context: Option<&Value>,
            ) -> PyResult<Number> {
                let (context, other) = (given_or_current(vm, context)?, operand(vm, other)?);
                context.calculate(vm, |it| it.$of_two(&this.0, &other))
            })*

            $(#[$($plain_doc)*] #[method]
            fn $plain(this: &Native<Decimal>) -> $result {
                ($read)(&this.0)
            })*

            $(#[$($ranged_doc)*] #[method]
            fn $ranged(
                vm: &Vm,
                this: &Native<Decimal>,
                #[named] #[or_none] context: Option<&Value>,
            ) -> PyResult<$answer> {
                Ok(this.0.$classify(given_or_current(vm, context)?.settings.get().emin))
            })*
        }

        operations!(@on_context
            [$(#[$($unary_doc)*] $unary $of_one)* $(#[$($own_unary_doc)*] $own_unary $own_of_one)*]
            [$(#[$($binary_doc)*] $binary $of_two)*]
            $(#[$($operator_doc)*] #[method]
            fn $method(vm: &Vm, this: &Native<Context>, x: &Value, y: &Value) -> PyResult {
                operate(vm, this, x, Operator::$operator, y)
            })*

            $(#[$($plain_doc)*] #[method]
            fn $plain(vm: &Vm, _this: &Native<Context>, x: &Value) -> PyResult<$result> {
                Ok(($read)(&*operand(vm, x)?))
            })*

            $(#[$($ranged_doc)*] #[method]
            fn $ranged(vm: &Vm, this: &Native<Context>, x: &Value) -> PyResult<$answer> {
                Ok(operand(vm, x)?.$classify(this.settings.get().emin))
            })*
        );
    };
    (@on_context
        [$(#[$($unary_doc:tt)*] $unary:ident $of_one:ident)*]
        [$(#[$($binary_doc:tt)*] $binary:ident $of_two:ident)*]
        $($others:tt)*
    ) => {
        #[natives("Context")]
        pub(super) mod on_context {
            $(#[$($unary_doc)*] #[method]
            fn $unary(vm: &Vm, this: &Native<Context>, x: &Value) -> PyResult<Number> {
                let x = operand(vm, x)?;
                this.calculate(vm, |it| it.$of_one(&x))
            })*

            $(#[$($binary_doc)*] #[method]
            fn $binary(vm: &Vm, this: &Native<Context>, x: &Value, y: &Value) -> PyResult {
                let (x, y) = (operand(vm, x)?, operand(vm, y)?);
                vm.value(this.calculate(vm, |it| it.$of_two(&x, &y)))
            })*

            $($others)*
        }
    };
}

operations! {
    unary {
        /// Return e to the power of the number, rounded to the nearest.
        exp = exp;
        /// Return the natural logarithm, rounded to the nearest.
        ln = ln;
        /// Return the logarithm to base ten, rounded to the nearest.
        log10 = log10;
        /// Return the square root, rounded to the nearest.
        sqrt = square_root;
        /// Return the exponent of the first digit, as a Decimal.
        logb = logb;
        /// Swap the zeros and ones of a number that has no other digits.
        logical_invert = logical_invert;
        /// Return the greatest number of the context that is below this one.
        next_minus = next_minus;
        /// Return the least number of the context that is above this one.
        next_plus = next_plus;
        /// Round the number, and drop the zeros at its end.
        normalize = reduce;
    }
    binary {
        /// Compare by value, and return -1, 0, 1 or a NaN as a Decimal.
        compare = compare;
        /// As `compare`, but any NaN signals InvalidOperation.
        compare_signal = compare_signal;
        /// Compare by representation, and return -1, 0 or 1 as a Decimal.
        compare_total = compare_total;
        /// As `compare_total`, ignoring the signs.
        compare_total_mag = compare_total_magnitude;
        /// Return the first number with the sign of the second, unrounded.
        copy_sign = copy_sign;
        /// Return the `and` of two numbers whose digits are zeros and ones.
        logical_and = logical_and;
        /// Return the `or` of two numbers whose digits are zeros and ones.
        logical_or = logical_or;
        /// Return the exclusive `or` of two numbers whose digits are zeros and ones.
        logical_xor = logical_xor;
        /// Return the greater number, rounded. A quiet NaN loses to any number.
        max = max;
        /// As `max`, ignoring the signs.
        max_mag = max_magnitude;
        /// Return the lesser number, rounded. A quiet NaN loses to any number.
        min = min;
        /// As `min`, ignoring the signs.
        min_mag = min_magnitude;
        /// Return the first number's neighbour on the side of the second.
        next_toward = next_toward;
        /// Return what is left after taking away the nearest multiple of the second number.
        remainder_near = remainder_near;
        /// Rotate the digits to the left by so many places, or to the right if that is negative.
        rotate = rotate;
        /// Add the second number to the exponent of the first.
        scaleb = scaleb;
        /// Shift the digits to the left by so many places, or to the right if that is negative.
        shift = shift;
    }
    unary_on_context {
        /// Return `abs(x)`.
        abs = abs;
        /// Return `-x`.
        minus = minus;
        /// Return `+x`, which is `x` rounded.
        plus = plus;
        /// Round to a whole number, without signalling Inexact or Rounded.
        to_integral = round_quietly;
        /// Round to a whole number, without signalling Inexact or Rounded.
        to_integral_value = round_quietly;
        /// Round to a whole number.
        to_integral_exact = round_to_whole;
    }
    operators {
        /// Return `x + y`.
        add = Add;
        /// Return `x - y`.
        subtract = Subtract;
        /// Return `x * y`.
        multiply = Multiply;
        /// Return `x / y`.
        divide = TrueDivide;
        /// Return `x // y`, which is rounded toward zero.
        divide_int = FloorDivide;
        /// Return `x % y`, which has the sign of `x`.
        remainder = Remainder;
        /// Return `x // y` and `x % y`.
        divmod = DivMod;
    }
    without_context {
        /// Return whether the number is neither infinite nor a NaN.
        is_finite -> bool = Number::is_finite;
        /// Return whether the number is an infinity.
        is_infinite -> bool = Number::is_infinite;
        /// Return whether the number is a NaN of either kind.
        is_nan -> bool = Number::is_nan;
        /// Return whether the number is a quiet NaN.
        is_qnan -> bool = |it: &Number| it.kind() == Kind::QuietNan;
        /// Return whether the number is a signalling NaN.
        is_snan -> bool = |it: &Number| it.kind() == Kind::SignalingNan;
        /// Return whether the sign is negative, as that of a zero or a NaN can be.
        is_signed -> bool = Number::is_negative;
        /// Return whether the number is a zero.
        is_zero -> bool = Number::is_zero;
        /// Return the number with a positive sign, unrounded.
        copy_abs -> Number = |it: &Number| it.with_sign(false);
        /// Return the number with the opposite sign, unrounded.
        copy_negate -> Number = |it: &Number| it.with_sign(!it.is_negative());
    }
    by_emin {
        /// Return whether the number is finite, not zero and not subnormal.
        is_normal -> bool = is_normal;
        /// Return whether the number is not zero and has an adjusted exponent below Emin.
        is_subnormal -> bool = is_subnormal;
        /// Return the name of the number's class, such as '+Normal' or 'NaN'.
        number_class -> &'static str = class_name;
    }
}

pub(super) fn to_text(
    vm: &Vm,
    context: &Context,
    number: &Number,
    notation: Notation,
) -> PyResult<TextBuf> {
    finished(vm, Integers(vm).to_text(number, notation, context.settings.get().capitals))
}

pub(super) fn power(
    vm: &Vm,
    context: &Context,
    base: &Value,
    exponent: &Value,
    modulus: Option<&Value>,
) -> PyResult<Number> {
    let (base, exponent) = (operand(vm, base)?, operand(vm, exponent)?);
    match modulus.map(|modulus| operand(vm, modulus)).transpose()? {
        Some(modulus) => context.calculate(vm, |it| it.modular_power(&base, &exponent, &modulus)),
        None => context.calculate(vm, |it| it.power(&base, &exponent)),
    }
}

#[inline(always)]
pub(super) fn quantize(
    vm: &Vm,
    context: &Context,
    number: &Number,
    pattern: &Number,
    rounding: Option<Rounding>,
) -> PyResult {
    let rounding = rounding.unwrap_or(context.settings.get().rounding);
    let settings = context.settings.get().with_rounding(rounding);
    if pattern.is_finite()
        && let Some(compact) = Compact::of(number)
        && let Some(result) = compact.quantize(pattern.exponent(), &settings)
    {
        return context.deliver(vm, result);
    }
    vm.value(context.calculate(vm, |calculator| {
        calculator.settings = settings;
        calculator.quantize(number, pattern)
    }))
}

/// An operator as a method of a context, which raises where the operator would decline.
#[inline(always)]
fn operate(
    vm: &Vm,
    context: &Context,
    left: &Value,
    operator: Operator,
    right: &Value,
) -> PyResult {
    let result = operate_under(vm, context, left, operator, right)?;
    if result.is_not_implemented() {
        operand(vm, left).and_then(|_| operand(vm, right))?;
    }
    Ok(result)
}

/// For the methods that take a rounding in place of their context's.
#[inline(always)]
fn with_rounding(
    vm: &Vm,
    rounding: Option<&Value>,
    context: Option<&Value>,
    work: impl FnOnce(&mut Calculator<'_>) -> Outcome<Number>,
) -> PyResult<Number> {
    let context = given_or_current(vm, context)?;
    let rounding = rounding.map(|name| to_rounding(vm, name)).transpose()?;
    context.calculate(vm, |calculator| {
        calculator.settings.rounding = rounding.unwrap_or(calculator.settings.rounding);
        work(calculator)
    })
}

#[natives("Decimal")]
pub(super) mod irregular_on_decimal {
    type This = Native<Decimal>;

    /// Round to the exponent of `exp`.
    #[method]
    fn quantize(
        vm: &Vm,
        this: &This,
        #[named] exp: &Value,
        #[or_none] rounding: Option<&Value>,
        #[or_none] context: Option<&Value>,
    ) -> PyResult {
        let context = given_or_current(vm, context)?;
        let rounding = rounding.map(|name| to_rounding(vm, name)).transpose()?;
        super::quantize(vm, &context, &this.0, &*operand(vm, exp)?, rounding)
    }

    /// Round to a whole number, without signalling Inexact or Rounded.
    #[method(alias = "to_integral")]
    fn to_integral_value(
        vm: &Vm,
        this: &This,
        #[named]
        #[or_none]
        rounding: Option<&Value>,
        #[or_none] context: Option<&Value>,
    ) -> PyResult<Number> {
        with_rounding(vm, rounding, context, |it| it.round_quietly(&this.0))
    }

    /// Round to a whole number.
    #[method]
    fn to_integral_exact(
        vm: &Vm,
        this: &This,
        #[named]
        #[or_none]
        rounding: Option<&Value>,
        #[or_none] context: Option<&Value>,
    ) -> PyResult<Number> {
        with_rounding(vm, rounding, context, |it| it.round_to_whole(&this.0))
    }

    /// Return `self * other + third`, rounded once.
    #[method]
    fn fma(
        vm: &Vm,
        this: &This,
        #[named] other: &Value,
        third: &Value,
        #[or_none] context: Option<&Value>,
    ) -> PyResult<Number> {
        let context = given_or_current(vm, context)?;
        irregular_on_context::fma(vm, &context, &this.to_value(), other, third)
    }

    /// Return whether the two numbers have the same exponent.
    #[method]
    fn same_quantum(
        vm: &Vm,
        this: &This,
        #[named] other: &Value,
        #[or_none] context: Option<&Value>,
    ) -> PyResult<bool> {
        given_or_current(vm, context)?;
        Ok(this.0.has_same_quantum(&*operand(vm, other)?))
    }

    /// As `str`, with an exponent that is a multiple of three.
    #[method]
    fn to_eng_string(
        vm: &Vm,
        this: &This,
        #[named]
        #[or_none]
        context: Option<&Value>,
    ) -> PyResult<TextBuf> {
        to_text(vm, &*given_or_current(vm, context)?, &this.0, Notation::Engineering)
    }

    /// Return True, since a Decimal has only one encoding.
    #[method]
    fn is_canonical(_this: &This) -> bool {
        true
    }

    /// Return ten.
    #[method]
    fn radix(_this: &This) -> Number {
        Number::integer(10)
    }
}

#[natives("Context")]
pub(super) mod irregular_on_context {
    type This = Native<Context>;

    /// Return a Decimal that is rounded to this context.
    #[method(parameters = "num='0', /")]
    fn create_decimal(vm: &Vm, this: &This, num: Option<&Value>) -> PyResult<Number> {
        num.map_or(Ok(Number::integer(0)), |value| convert::rounded(vm, value, this))
    }

    /// Return a float or an int as a Decimal that is rounded to this context.
    #[method]
    fn create_decimal_from_float(vm: &Vm, this: &This, f: &Value) -> PyResult<Number> {
        let number = convert::from_float(vm, f)?;
        this.calculate(vm, |it| it.fit(number))
    }

    /// Return `x` rounded. Unlike `plus`, this keeps the sign of a zero and a signalling NaN.
    #[method]
    fn _apply(vm: &Vm, this: &This, x: &Value) -> PyResult<Number> {
        let number = operand(vm, x)?.into_owned();
        this.calculate(vm, |it| it.fit(number))
    }

    /// Round `x` to the exponent of `y`.
    #[method]
    fn quantize(vm: &Vm, this: &This, x: &Value, y: &Value) -> PyResult {
        super::quantize(vm, this, &*operand(vm, x)?, &*operand(vm, y)?, None)
    }

    /// Return `a ** b`, or `pow(a, b, modulo)`.
    #[method]
    fn power(
        vm: &Vm,
        this: &This,
        #[named] a: &Value,
        b: &Value,
        #[or_none] modulo: Option<&Value>,
    ) -> PyResult<Number> {
        super::power(vm, this, a, b, modulo)
    }

    /// Return `x * y + z`, rounded once.
    #[method]
    pub fn fma(vm: &Vm, this: &This, x: &Value, y: &Value, z: &Value) -> PyResult<Number> {
        let (x, y, z) = (operand(vm, x)?, operand(vm, y)?, operand(vm, z)?);
        this.calculate(vm, |it| it.fused_multiply_add(&x, &y, &z))
    }

    /// Return whether the two numbers have the same exponent.
    #[method]
    fn same_quantum(vm: &Vm, _this: &This, x: &Value, y: &Value) -> PyResult<bool> {
        Ok(operand(vm, x)?.has_same_quantum(&*operand(vm, y)?))
    }

    /// Return the number as text, in scientific notation if it needs an exponent.
    #[method]
    fn to_sci_string(vm: &Vm, this: &This, x: &Value) -> PyResult<TextBuf> {
        to_text(vm, this, &*operand(vm, x)?, Notation::Scientific)
    }

    /// As `to_sci_string`, with an exponent that is a multiple of three.
    #[method]
    fn to_eng_string(vm: &Vm, this: &This, x: &Value) -> PyResult<TextBuf> {
        to_text(vm, this, &*operand(vm, x)?, Notation::Engineering)
    }

    /// Return the number as a Decimal, unrounded.
    #[method]
    fn copy_decimal(vm: &Vm, _this: &This, x: &Value) -> PyResult {
        if as_decimal(x).is_some() { Ok(x.clone()) } else { vm.value(operand(vm, x)?.into_owned()) }
    }

    /// Return the Decimal itself.
    #[method]
    fn canonical(vm: &Vm, _this: &This, x: &Value) -> PyResult {
        as_decimal(x).map(|_| x.clone()).ok_or_else(|| vm.type_error("argument must be a Decimal"))
    }

    /// Return True, since a Decimal has only one encoding.
    #[method]
    fn is_canonical(vm: &Vm, this: &This, x: &Value) -> PyResult<bool> {
        canonical(vm, this, x).map(|_| true)
    }

    /// Return ten.
    #[method]
    fn radix(_this: &This) -> Number {
        Number::integer(10)
    }
}
