//! Arithmetic on numbers, and joining strings.

use taipan_bytecode::BinaryOperator;
use taipan_object::protocol::{
    float_floor_divide, float_remainder, floor_divide, floor_remainder, wide_binary,
};
use taipan_specializer::feedback::{Numbers, Operation};

use super::operator;
use super::prelude::*;
use crate::stream::Ip;

pub(super) const FAMILY: Family =
    Family { kinds: &[OpKind::BinaryOp, OpKind::UnaryNegative], observe, select };

/// An operator on unboxed numbers. `None` leaves the case to the generic handler.
pub(super) trait Arithmetic {
    const OPERATOR: Operator;
    fn ints(left: Word, right: Word) -> Option<Word>;
    fn floats(left: f64, right: f64) -> Option<f64>;
}

macro_rules! operators {
    ($($name:ident: |$a:ident, $b:ident| $ints:expr, $floats:expr, $select_floats:expr;)*) => {
        $(
            pub(super) struct $name;

            impl Arithmetic for $name {
                const OPERATOR: Operator = Operator::$name;

                #[inline(always)]
                fn ints($a: Word, $b: Word) -> Option<Word> {
                    $ints
                }

                #[inline(always)]
                #[allow(unused_variables)]
                fn floats($a: f64, $b: f64) -> Option<f64> {
                    $floats
                }
            }
        )*

        fn select_numbers(site: &Site<'_>, operator: Operator, numbers: Numbers) -> Option<Specialization> {
            match (operator, numbers) {
                $(
                    (Operator::$name, Numbers::Floats | Numbers::Mixed) => {
                        $select_floats(site, numbers == Numbers::Mixed, $name)
                    }
                    (Operator::$name, Numbers::WideFloats) => {
                        Some(site.choose("wide_floats", wide_floats::<$name>, ()))
                    }
                    (Operator::$name, _) => Some(select_ints::<$name>(site, numbers)),
                )*
                _ => None,
            }
        }
    };
}

/// Twice the number, which can be added to a tagged one.
#[inline(always)]
fn doubled(word: Word) -> i64 {
    word.0 as i64 - 1
}

#[inline(always)]
fn tagged(bits: i64) -> Word {
    Word(bits as u64)
}

#[inline(always)]
fn shift_left(number: i64, count: i64) -> Option<Word> {
    (0..63)
        .contains(&count)
        .then(|| number << count)
        .filter(|shifted| shifted >> count == number)
        .and_then(Word::int)
}

/// The quotient is exact only if both ints are floats exactly.
#[inline(always)]
fn divide_ints(dividend: i64, divisor: i64) -> Option<Word> {
    let is_exact = (dividend.unsigned_abs() | divisor.unsigned_abs()) < 1 << 53;
    (is_exact && divisor != 0).then(|| dividend as f64 / divisor as f64).and_then(Word::float)
}

// The name, what it does to small ints, what it does to floats, and how many variants that is worth.
operators! {
    Add: |a, b| (a.0 as i64).checked_add(doubled(b)).map(tagged), Some(a + b), every_variant;
    Subtract: |a, b| (a.0 as i64).checked_sub(doubled(b)).map(tagged), Some(a - b), every_variant;
    Multiply: |a, b| a.int_value().checked_mul(doubled(b)).map(|product| tagged(product | 1)), Some(a * b), every_variant;
    TrueDivide: |a, b| divide_ints(a.int_value(), b.int_value()), (b != 0.0).then(|| a / b), every_variant;
    FloorDivide: |a, b| floor_divide(a.int_value(), b.int_value()).and_then(Word::int), (b != 0.0).then(|| float_floor_divide(a, b)), one_variant;
    Remainder: |a, b| floor_remainder(a.int_value(), b.int_value()).map(Word::small_int), (b != 0.0).then(|| float_remainder(a, b)), one_variant;
    Power: |a, b| a.int_value().checked_pow(b.int_value().try_into().ok()?).and_then(Word::int), Some(taipan_numeric::power(a, b)).filter(|it| it.is_finite()), one_variant;
    And: |a, b| Some(Word(a.0 & b.0)), None, no_variant;
    Or: |a, b| Some(Word(a.0 | b.0)), None, no_variant;
    Xor: |a, b| Some(Word(a.0 ^ b.0 | 1)), None, no_variant;
    LeftShift: |a, b| shift_left(a.int_value(), b.int_value()), None, no_variant;
    RightShift: |a, b| (b.int_value() >= 0).then(|| Word::small_int(a.int_value() >> b.int_value().min(63))), None, no_variant;
}

#[handler]
fn ints<O: Arithmetic, const A: Mode, const B: Mode, const D: Mode>(
    op: Op,
    result: Output<D>,
    left: Input<A>,
    right: Input<B>,
) -> Next {
    require(are_ints(&left, &right))?;
    let number = O::ints(left.word(), right.word())?;
    op.commit().finish(result, Owned::immediate(number), ())
}

/// `//` or `%` by a constant power of two, which needs no division. The cache is the exponent.
#[handler]
fn by_power_of_two<const DIVIDES: bool, const A: Mode, const D: Mode>(
    op: Op<u32>,
    result: Output<D>,
    left: Input<A>,
) -> Next {
    let (left, exponent) = (left.as_small_int()?, op.cache());
    let number = if DIVIDES { left >> exponent } else { left & ((1 << exponent) - 1) };
    op.commit().finish(result, Owned::immediate(Word::small_int(number)), ())
}

/// For a site whose operands or results are sometimes boxed.
#[handler(otherwise = boxed_ints::<O>)]
fn wide_ints<O: Arithmetic>(op: Op, result: Output, left: Input, right: Input) -> Next {
    require(are_ints(&left, &right))?;
    let number = O::ints(left.word(), right.word())?;
    op.commit().finish(result, Owned::immediate(number), ())
}

#[handler(outlined, otherwise = huge_ints::<O>)]
fn boxed_ints<O: Arithmetic>(op: Op, result: Output, left: Input, right: Input) -> Next {
    let number =
        op.vm.new_wide_int(wide_binary(left.as_wide_int()?, O::OPERATOR, right.as_wide_int()?)?);
    finish_boxed(op.commit(), result, number, [left, right])
}

#[handler(outlined)]
fn huge_ints<O: Arithmetic>(op: Op, _result: Output, left: Input, right: Input) -> Next {
    require(left.is_exactly(Builtin::Int) && right.is_exactly(Builtin::Int))?;
    op.perform(|cx, operands: [Value; 2]| {
        let [left, right] =
            operands.each_ref().map(|it| it.as_int().expect("the guard found ints"));
        cx.vm.int_binary(left, O::OPERATOR, right)
    })
}

/// An exact float, or a small int.
#[inline(always)]
fn wide_real(number: &Value) -> Option<f64> {
    let word = number.word();
    if word.is_number() { Some(real(word)) } else { number.exact().map(Float::value) }
}

/// For a site whose floats are sometimes tiny, huge or NaN.
#[handler(outlined)]
fn wide_floats<O: Arithmetic>(op: Op, result: Output, left: Input, right: Input) -> Next {
    let number = match are_ints(&left, &right) {
        true => Owned::immediate(O::ints(left.word(), right.word())?).into_value(),
        false => op.vm.new_float(O::floats(wide_real(&left)?, wide_real(&right)?).or_decline()?),
    };
    finish_boxed(op.commit(), result, number, [left, right])
}

#[inline(always)]
fn finish_boxed(
    op: Committed<'_>,
    result: Output,
    number: Value,
    [left, right]: [Input; 2],
) -> Next {
    op.release(left);
    op.release(right);
    op.deliver(result, number)
}

#[handler]
fn counts<O: Arithmetic>(op: Op, result: Output, left: Input, right: Input) -> Next {
    let (left, right) = (as_count(left.word()), as_count(right.word()));
    require(left.both_ints(right))?;
    let number = O::ints(left, right)?;
    op.commit().finish(result, Owned::immediate(number), ())
}

#[inline(always)]
fn as_count(word: Word) -> Word {
    if word.is_bool() { Word::small_int((word == Word::TRUE).into()) } else { word }
}

#[inline(always)]
fn real(number: Word) -> f64 {
    if number.is_int() {
        std::hint::cold_path();
        keep_apart();
        return number.int_value() as f64;
    }
    number.float_value()
}

/// With `MIXED`, for a site that has seen ints too.
#[handler]
fn floats<O: Arithmetic, const MIXED: bool, const A: Mode, const B: Mode, const D: Mode>(
    op: Op<Forwarding<()>>,
    result: Output<D>,
    left: Input<A>,
    right: Input<B>,
) -> Next {
    let (left, right) = (left.word(), right.word());
    if left.both_floats(right) {
        let float = O::floats(left.float_value(), right.float_value())?;
        return op.finish_float(result, float);
    }
    require(MIXED)?;
    keep_apart();
    if left.both_ints(right) {
        let number = O::ints(left, right)?;
        return op.commit().finish(result, Owned::immediate(number), ());
    }
    require(left.is_number() && right.is_number())?;
    let float = O::floats(real(left), real(right))?;
    op.finish_float(result, float)
}

/// The entry of float arithmetic, for the result of the float arithmetic before it.
#[handler]
fn unboxed<O: Arithmetic, const IS_LEFT: bool, const OTHER: Mode, const D: Mode>(
    op: Op<Forwarding<()>>,
    result: Output<D>,
    operands: Unboxed<IS_LEFT, OTHER>,
) -> Next {
    let (float, other) = (operands.float, operands.other.word());
    require(other.is_number())?;
    let float =
        if IS_LEFT { O::floats(float, real(other)) } else { O::floats(real(other), float) }?;
    op.finish_float(result, float)
}

#[handler]
fn negate(op: Op, result: Output, operand: Input) -> Next {
    let negated = match operand.word() {
        word if word.is_int() => Word::int(-word.int_value()),
        word => word.is_float().then(|| -word.float_value()).and_then(Word::float),
    };
    let negated = negated.or_decline()?;
    op.commit().finish(result, Owned::immediate(negated), ())
}

/// `text += more` and `text = text + more`, for a local.
#[handler(outlined)]
fn append_to_local(op: Op, _result: Output<LOCAL>, text: Input<BORROWED>, more: Input) -> Next {
    require(text.exact::<Str>().and(more.exact::<Str>()).is_some())?;
    op.perform(|cx, []: [Value; 0]| {
        // SAFETY: the op takes its right operand just here. The guard found a string in the local,
        // and it goes back there whatever happens.
        unsafe {
            let (more, local) = (cx.take_input(2, 1), cx.fp.at(cx.ip.destination()));
            let mut text = Ref::<Str>::from_word(local.get());
            let outcome =
                Str::append(cx.vm, &mut text, more.as_str().expect("the guard found a string"));
            local.set(text.into_word());
            outcome
        }
    })
}

fn operator_of(ip: Ip) -> Option<(Operator, bool)> {
    Operator::of(BinaryOperator::from_number(ip.short_arg().into())?)
}

fn numbers(left: &Value, operator: Operator, right: &Value) -> Option<Numbers> {
    let wide = left.as_wide_int().zip(right.as_wide_int());
    let result = wide.and_then(|(left, right)| wide_binary(left, operator, right));
    let real_result = wide_real(left).zip(wide_real(right)).and_then(|(a, b)| match operator {
        Operator::Add => Add::floats(a, b),
        Operator::Subtract => Subtract::floats(a, b),
        Operator::Multiply => Multiply::floats(a, b),
        Operator::TrueDivide => TrueDivide::floats(a, b),
        _ => None,
    });
    let (left, right) = (left.word(), right.word());
    let is_small = |result: i128| {
        left.both_ints(right) && i64::try_from(result).ok().and_then(Word::int).is_some()
    };
    let needs_box =
        |result| !left.is_number() || !right.is_number() || Word::float(result).is_none();
    // The bitwise operators would keep bools as bools.
    let counts = matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply);
    match () {
        _ if result.is_some_and(|result| !is_small(result)) => Some(Numbers::Wide),
        _ if left.both_ints(right) => Some(Numbers::Ints),
        _ if real_result.is_some_and(needs_box) => Some(Numbers::WideFloats),
        _ if left.both_floats(right) => Some(Numbers::Floats),
        _ if left.is_number() && right.is_number() => Some(Numbers::Mixed),
        _ => (counts && as_count(left).both_ints(as_count(right))).then_some(Numbers::Counts),
    }
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let (ip, left, right) = (sample.ip, sample.peek(0), sample.peek(1));
    let (operator, in_place) = operator_of(ip)?;
    let appends = (left.shape(), operator, right.shape())
        == (ShapeId::STR, Operator::Add, ShapeId::STR)
        && (ip.mode(0), ip.destination_mode(), ip.input_field(0))
            == (BORROWED, LOCAL, ip.destination());
    Some(Seen::Operation(match numbers(&left, operator, &right) {
        Some(numbers) => Operation::Numbers(numbers),
        None if appends => Operation::Strings,
        None => operator::observe_arithmetic(sample, operator, in_place)?,
    }))
}

fn select_ints<O: Arithmetic>(site: &Site<'_>, numbers: Numbers) -> Specialization {
    let (destination, divides) = (site.ip.destination_mode(), O::OPERATOR == Operator::FloorDivide);
    let divisor = site.ip.literal(1).filter(|it| it.is_int()).map(Word::int_value);
    let power = divisor.filter(|it| *it > 0 && it.count_ones() == 1 && site.ip.mode(0) != LITERAL);
    match (numbers, power.filter(|_| divides || O::OPERATOR == Operator::Remainder)) {
        (Numbers::Wide, _) => site.choose("wide_ints", wide_ints::<O>, ()),
        (Numbers::Counts, _) => site.choose("counts", counts::<O>, ()),
        (_, Some(power)) => site.choose_by_modes(
            "ints",
            |[a, ..]| variant!(by_power_of_two: flag(divides), of(a; ACCUMULATED; else IN_SLOT), target(destination)),
            power.trailing_zeros(),
        ),
        _ => site.choose_by_modes("ints", |[a, b, _]| variant!(ints<O>: numbers(a, b), target(destination)), ()),
    }
}

fn every_variant<O: Arithmetic>(site: &Site<'_>, is_mixed: bool, _: O) -> Option<Specialization> {
    let output = site.output(UNBOXED);
    let for_words = |[a, b, _]: [Mode; 3]| variant!(floats<O>: flag(is_mixed), numbers(a, b), of(output; UNBOXED, LOCAL, TEMPORARY));
    let for_float = |[a, b, _]: [Mode; 3]| {
        let other = if a == UNBOXED { b } else { a };
        variant!(unboxed<O>: flag(a == UNBOXED), of(other; LITERAL; else IN_SLOT), of(output; UNBOXED, LOCAL, TEMPORARY))
    };
    let entry =
        site.modes_with(ACCUMULATED).map(for_words).or(site.modes_with(UNBOXED).map(for_float));
    let name = if is_mixed { "numbers" } else { "floats" };
    Some(site.choose_both(name, for_words(site.modes()), entry, site.forwarding(())))
}

fn one_variant<O: Arithmetic>(site: &Site<'_>, _: bool, _: O) -> Option<Specialization> {
    let for_float = |[a, ..]: [Mode; 3]| variant!(unboxed<O>: flag(a == UNBOXED), fixed(DYNAMIC), fixed(DYNAMIC));
    let handler = floats::<O, true, DYNAMIC, DYNAMIC, DYNAMIC>;
    Some(site.choose_both(
        "numbers",
        handler,
        site.modes_with(UNBOXED).map(for_float),
        site.forwarding(()),
    ))
}

fn no_variant<O>(_: &Site<'_>, _: bool, _: O) -> Option<Specialization> {
    None
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    if site.ip.kind == OpKind::UnaryNegative {
        return Some(site.choose("negate", negate, ()));
    }
    match *feedback? {
        Seen::Operation(Operation::Numbers(numbers)) => {
            select_numbers(site, operator_of(site.ip)?.0, numbers)
        }
        Seen::Operation(Operation::Strings) => {
            Some(site.choose("append_to_local", append_to_local, ()))
        }
        Seen::Operation(Operation::Method(shapes, method)) => {
            Some(operator::select(site, shapes, method))
        }
        _ => None,
    }
}
