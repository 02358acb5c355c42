//! Binary operators.

use std::mem::MaybeUninit;

use taipan_bytecode::BinaryOperator;
use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::prelude::*;
use taipan_object::protocol::{
    float_floor_divide, float_remainder, floor_divide, floor_remainder, wide_binary,
};
use taipan_specializer::OpKind;

use super::call::enter_method;
use super::carry::{self, give_up, with_relay};
use super::{adapt, fall_back};
use crate::dispatch::{Carry, Choice, Next, finish, keep_apart, variant};
use crate::frame::{Fp, flag};
use crate::generic::{Context, handler_for};
use crate::op::{BORROWED, DYNAMIC, Ip, LITERAL, Mode, OWNED, UNBOXED, are_ints};

/// An operator on unboxed numbers. `None` leaves the case to the generic handler.
trait Arithmetic {
    const OPERATOR: Operator;
    fn ints(left: Word, right: Word) -> Option<Word>;
    fn floats(left: f64, right: f64) -> Option<f64>;
}

macro_rules! operators {
    ($($name:ident: |$a:ident, $b:ident| $ints:expr $(, $floats:expr)?;)*) => {
        $(
            struct $name;

            impl Arithmetic for $name {
                const OPERATOR: Operator = Operator::$name;

                #[inline(always)]
                fn ints($a: Word, $b: Word) -> Option<Word> {
                    $ints
                }

                #[inline(always)]
                #[allow(unused_variables)]
                fn floats($a: f64, $b: f64) -> Option<f64> {
                    None$(.or($floats))?
                }
            }
        )*

        fn for_ints(operator: Operator, [a, b, _]: [Mode; 3], d: Mode) -> Choice {
            match operator {
                $(Operator::$name => variant!(ints<$name>: carried_number(a), carried_number(b), target(d)),)*
                _ => unreachable!("numbers have no other operator"),
            }
        }

        fn for_wide_ints(operator: Operator) -> Option<Choice> {
            match operator {
                $(Operator::$name => Some(variant!(wide_ints<$name>:)),)*
                _ => None,
            }
        }

        /// `None` if floats lack the operator.
        fn for_floats(operator: Operator, [a, b, _]: [Mode; 3], d: Mode, is_mixed: bool) -> Option<Choice> {
            match operator {
                $($(Operator::$name => Some(operators!(@floats $name $floats, a b d is_mixed)),)?)*
                _ => None,
            }
        }
    };
    (@floats $name:ident $unused:expr, $a:ident $b:ident $d:ident $is_mixed:ident) => {
        match ($a, $b) {
            (UNBOXED, other) | (other, UNBOXED) => variant!(unboxed<$name>:
                flag($a == UNBOXED), number(other), of($d => UNBOXED | BORROWED | OWNED)),
            _ => variant!(floats<$name>:
                flag($is_mixed), carried_number($a), carried_number($b), of($d => UNBOXED | BORROWED | OWNED))
                .named(if $is_mixed { "numbers" } else { "floats" }),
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

// The name, what it does to small ints, and what it does to floats.
operators! {
    Add: |a, b| (a.0 as i64).checked_add(doubled(b)).map(tagged), Some(a + b);
    Subtract: |a, b| (a.0 as i64).checked_sub(doubled(b)).map(tagged), Some(a - b);
    Multiply: |a, b| a.int_value().checked_mul(doubled(b)).map(|product| tagged(product | 1)), Some(a * b);
    TrueDivide: |a, b| divide_ints(a.int_value(), b.int_value()), (b != 0.0).then(|| a / b);
    FloorDivide: |a, b| floor_divide(a.int_value(), b.int_value()).and_then(Word::int), (b != 0.0).then(|| float_floor_divide(a, b));
    Remainder: |a, b| floor_remainder(a.int_value(), b.int_value()).map(Word::small_int), (b != 0.0).then(|| float_remainder(a, b));
    Power: |a, b| a.int_value().checked_pow(b.int_value().try_into().ok()?).and_then(Word::int), Some(a.powf(b)).filter(|it| it.is_finite());
    And: |a, b| Some(Word(a.0 & b.0));
    Or: |a, b| Some(Word(a.0 | b.0));
    Xor: |a, b| Some(Word(a.0 ^ b.0 | 1));
    LeftShift: |a, b| shift_left(a.int_value(), b.int_value());
    RightShift: |a, b| (b.int_value() >= 0).then(|| Word::small_int(a.int_value() >> b.int_value().min(63)));
}

fn ints<O: Arithmetic, const A: Mode, const B: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (left, right) = (ip.input_or::<A>(fp, 0, carry).word, ip.input_or::<B>(fp, 1, carry).word);
    match are_ints::<A, B>(left, right).then(|| O::ints(left, right)).flatten() {
        Some(result) => finish::<D>(ip, fp, vm, result, Word::UNBOUND),
        None => give_up::<A, B>(ip, fp, vm, carry, adapt),
    }
}

/// `//` or `%` by a constant power of two, which needs no division.
fn by_power_of_two<const DIVIDES: bool, const A: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let left = ip.input_or::<A>(fp, 0, carry).word;
    if !left.is_int() {
        return give_up::<A, A>(ip, fp, vm, carry, adapt);
    }
    let (left, right) = (left.int_value(), ip.input::<LITERAL>(fp, 1).word.int_value());
    let result = if DIVIDES { left >> right.trailing_zeros() } else { left & (right - 1) };
    finish::<D>(ip, fp, vm, Word::small_int(result), Word::UNBOUND)
}

fn for_power_of_two(ip: Ip, operator: Operator, a: Mode) -> Option<Choice> {
    let divisor = ip.literal(1).filter(|it| it.is_int() && a != LITERAL)?.int_value();
    let divides = operator == Operator::FloorDivide;
    (divisor > 0 && divisor.count_ones() == 1 && (divides || operator == Operator::Remainder)).then(|| {
        variant!(by_power_of_two: flag(divides), of(a => CARRIED | BORROWED), target(ip.destination_mode())).named("ints")
    })
}

/// For a site whose operands or results are sometimes boxed.
fn wide_ints<O: Arithmetic>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work<O: Arithmetic>(ip: Ip, fp: Fp, vm: &Vm) -> Option<Word> {
        let (left, right) = (ip.input::<DYNAMIC>(fp, 0), ip.input::<DYNAMIC>(fp, 1));
        let result =
            vm.new_wide_int(wide_binary(left.as_wide_int()?, O::OPERATOR, right.as_wide_int()?)?);
        // SAFETY: the op owns them.
        [left, right].iter().for_each(|operand| unsafe { operand.leftover().release() });
        Some(result.into_word())
    }
    let (left, right) = (ip.input::<DYNAMIC>(fp, 0).word, ip.input::<DYNAMIC>(fp, 1).word);
    match left
        .both_ints(right)
        .then(|| O::ints(left, right))
        .flatten()
        .or_else(|| work::<O>(ip, fp, vm))
    {
        Some(result) => finish::<DYNAMIC>(ip, fp, vm, result, Word::UNBOUND),
        None => adapt(ip, fp, vm),
    }
}

/// For a site that counts with bools, which the bitwise operators would keep as bools.
fn counting<O: Arithmetic>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let [left, right] = [0, 1].map(|index| as_count(ip.input::<DYNAMIC>(fp, index).word));
    match left.both_ints(right).then(|| O::ints(left, right)).flatten() {
        Some(result) => finish::<DYNAMIC>(ip, fp, vm, result, Word::UNBOUND),
        None => adapt(ip, fp, vm),
    }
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

/// Goes on with the result, or else returns what `decline` does.
#[inline(always)]
fn conclude<const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    result: Option<f64>,
    decline: impl FnOnce() -> Next,
) -> Next {
    if let Some(float) = result.filter(|_| D == UNBOXED) {
        return ip.relay.get()(
            ip.next(),
            fp,
            vm,
            Carry { float: MaybeUninit::new(float), ..Carry::NOTHING },
        );
    }
    match result.and_then(Word::float) {
        Some(result) => finish::<D>(ip, fp, vm, result, Word::UNBOUND),
        None => decline(),
    }
}

/// With `MIXED`, for a site that has seen ints too.
fn floats<O: Arithmetic, const MIXED: bool, const A: Mode, const B: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (left, right) = (ip.input_or::<A>(fp, 0, carry).word, ip.input_or::<B>(fp, 1, carry).word);
    if left.both_floats(right) {
        return conclude::<D>(
            ip,
            fp,
            vm,
            O::floats(left.float_value(), right.float_value()),
            #[inline(always)]
            || give_up::<A, B>(ip, fp, vm, carry, adapt),
        );
    }
    if !MIXED {
        return give_up::<A, B>(ip, fp, vm, carry, adapt);
    }
    keep_apart();
    if left.both_ints(right) {
        return match D {
            BORROWED => ints::<O, A, B, BORROWED>(ip, fp, vm, carry),
            _ => ints::<O, A, B, OWNED>(ip, fp, vm, carry),
        };
    }
    let result = (left.is_number() && right.is_number())
        .then(|| O::floats(real(left), real(right)))
        .flatten();
    conclude::<D>(
        ip,
        fp,
        vm,
        result,
        #[inline(always)]
        || give_up::<A, B>(ip, fp, vm, carry, adapt),
    )
}

/// The relay of float arithmetic, whose result is this op's left or right operand.
fn unboxed<O: Arithmetic, const IS_LEFT: bool, const OTHER: Mode, const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    // SAFETY: it is only ever a relay of arithmetic.
    let (float, other) =
        (unsafe { carry.float.assume_init() }, ip.input::<OTHER>(fp, IS_LEFT.into()).word);
    let result = other.is_number().then(|| {
        if IS_LEFT { O::floats(float, real(other)) } else { O::floats(real(other), float) }
    });
    conclude::<D>(
        ip,
        fp,
        vm,
        result.flatten(),
        #[inline(always)]
        || carry::land_float(ip, fp, vm, carry),
    )
}

fn operator_of(ip: Ip) -> Option<(Operator, bool)> {
    Operator::of(BinaryOperator::from_number(ip.arg).filter(|_| ip.kind == OpKind::BinaryOp)?)
}

/// The handler of the next op that takes this op's result as a bare float.
fn float_relay(ip: Ip, result_mode: impl FnOnce(Ip) -> Mode) -> Option<Choice> {
    let (input, next) = (carry::consuming_input(ip)?, ip.next());
    let mut modes = [next.mode(0), next.mode(1), BORROWED];
    modes[input] = UNBOXED;
    for_floats(operator_of(next)?.0, modes, result_mode(next), false)
}

fn float_result_mode(ip: Ip) -> Mode {
    if float_relay(ip, |_| OWNED).is_some() { UNBOXED } else { ip.destination_mode() }
}

fn negate(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let negated = match ip.input::<DYNAMIC>(fp, 0).word {
        word if word.is_int() => Word::int(-word.int_value()),
        word => word.is_float().then(|| -word.float_value()).and_then(Word::float),
    };
    match negated {
        Some(result) => finish::<DYNAMIC>(ip, fp, vm, result, Word::UNBOUND),
        None => fall_back(ip, fp, vm),
    }
}

/// Sets the relays of the whole expression that the op's result goes on through.
fn link_float_relays(mut ip: Ip) {
    while let Some(relay) = float_relay(ip, float_result_mode) {
        ip.relay.set(relay.handler);
        ip = ip.next();
    }
}

pub fn choose(ip: Ip) -> Option<Choice> {
    (ip.kind == OpKind::UnaryNegative).then(|| variant!(negate))
}

/// `text += more` and `text = text + more`, for a local.
fn append_to_local(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    handler_for!(appending => |cx: Context<'_>, []: [Value; 0]| {
        let (more, slot) = (cx.peek(1).take(), cx.fp.at(cx.ip.destination));
        // SAFETY: the guard found a string in the slot, and it goes back there whatever happens.
        let mut text = unsafe { Ref::<Str>::from_word(slot.get()) };
        let outcome = Str::append(cx.vm, &mut text, more.as_str().expect("the guard found a string"));
        slot.set(text.into_word());
        outcome
    });
    let is_str = |index| ip.input::<DYNAMIC>(fp, index).exact::<Str>().is_some();
    if is_str(0) && is_str(1) { appending(ip, fp, vm, Carry::NOTHING) } else { adapt(ip, fp, vm) }
}

/// The left operand's class has the method in Python. The cache has both shapes, and the method.
fn python_method(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (left, right) = (ip.input::<DYNAMIC>(fp, 0), ip.input::<DYNAMIC>(fp, 1));
    if ip.cache[0].get() != shape_pair(&left, &right) {
        return adapt(ip, fp, vm);
    }
    // SAFETY: the class resets the cache before it gives up the method.
    let Some((frame, entry)) =
        enter_method(ip, fp, vm, unsafe { ip.cached(1) }, [left, right], flag::OPERATOR)
    else {
        return fall_back(ip, fp, vm);
    };
    // SAFETY: the new frame holds both.
    frame
        .held
        .iter()
        .zip([left, right])
        .for_each(|(held, operand)| held.set(unsafe { operand.word.retain() }));
    crate::dispatch::go(entry, frame, vm)
}

#[inline(always)]
pub fn shape_pair(left: &Value, right: &Value) -> u64 {
    u64::from(left.shape().bits()) << 32 | u64::from(right.shape().bits())
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let (ip, left, right) = (cx.ip, cx.peek(0), cx.peek(1));
    let (operator, in_place) = operator_of(ip)?;
    let wide = left
        .as_wide_int()
        .zip(right.as_wide_int())
        .and_then(|(left, right)| wide_binary(left, operator, right));
    let is_small = |result: i128| {
        left.word.both_ints(right.word) && i64::try_from(result).ok().and_then(Word::int).is_some()
    };
    if wide.is_some_and(|result| !is_small(result)) {
        return for_wide_ints(operator);
    }
    if left.word.is_number() && right.word.is_number() {
        // Until there is a method in it, the cache remembers which kinds of operands have been seen.
        let kinds = [left.word.both_ints(right.word), left.word.both_floats(right.word)];
        let seen = if ip.cache[1].get() == 0 { ip.cache[0].get() } else { 0 }
            | kinds.iter().position(|it| *it).map_or(3, |it| 1 << it);
        let takes_floats = for_floats(operator, [BORROWED; 3], OWNED, false).is_some();
        if operator == Operator::MatrixMultiply || !takes_floats && !kinds[0] {
            return None;
        }
        link_float_relays(ip);
        let handler = with_relay(ip, |modes| {
            let for_floats =
                (seen != 1).then(|| for_floats(operator, modes, float_result_mode(ip), seen == 3));
            for_floats
                .flatten()
                .or_else(|| for_power_of_two(ip, operator, modes[0]))
                .unwrap_or_else(|| for_ints(operator, modes, ip.destination_mode()))
        });
        ip.cache[0].set(seen);
        ip.cache[1].set(0);
        return Some(handler);
    }
    if as_count(left.word).both_ints(as_count(right.word)) {
        return match operator {
            Operator::Add => Some(variant!(counting<Add>:)),
            Operator::Subtract => Some(variant!(counting<Subtract>:)),
            Operator::Multiply => Some(variant!(counting<Multiply>:)),
            _ => None,
        };
    }
    if (left.shape(), operator, right.shape()) == (ShapeId::STR, Operator::Add, ShapeId::STR) {
        let is_same_local = ip.mode(0) == BORROWED
            && ip.destination_mode() == BORROWED
            && ip.operands[0] == ip.destination;
        if is_same_local {
            return Some(variant!(append_to_local));
        }
    }
    if let Some(handler) = super::special::specialize_operator(
        cx,
        operator.in_place_method().filter(|_| in_place).into_iter().chain([operator.method()]),
    ) {
        return Some(handler);
    }
    let (left_class, right_class) = (cx.vm.class_of(&left), cx.vm.class_of(&right));
    let method = left_class
        .lookup(operator.method())
        .filter(|method| method.downcast::<Function>().is_some())?;
    let has_other_first = !left_class.is(&right_class) && right_class.is_subclass_of(&left_class)
        || operator
            .in_place_method()
            .is_some_and(|name| in_place && left_class.lookup(name).is_some());
    (!has_other_first).then(|| {
        [left_class, right_class]
            .iter()
            .for_each(|class| class.watch(&cx.fp.prepared().watcher(ip)));
        ip.cache[0].set(shape_pair(&left, &right));
        ip.cache[1].set(method.word().0);
        variant!(python_method)
    })
}
