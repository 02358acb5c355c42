//! Arithmetic on constants. `None` leaves an operation to run time, which is always correct: for
//! what raises, what would be large, and what is too rare to be worth a second implementation.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use taipan_bytecode::BinaryOperator::{self, *};
use taipan_bytecode::Constant::{self, Bool, Bytes, Complex, Float, Int, Slice, Str, Tuple};
use taipan_numeric::{float_floor_divide, float_remainder};
use taipan_text::Text;

const MAX_INT_BITS: usize = 128;
const MAX_TUPLE_LENGTH: usize = 256;
const MAX_NESTED_ITEMS: usize = 1024;
const MAX_STRING_LENGTH: usize = 4096;

pub(super) fn is_true(constant: &Constant) -> bool {
    match constant {
        Constant::None => false,
        Bool(value) => *value,
        Int(value) => !value.is_zero(),
        Float(value) => *value != 0.0,
        Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
        Str(text) => !text.is_empty(),
        Bytes(bytes) => !bytes.is_empty(),
        Tuple(items) | Constant::FrozenSet(items) => !items.is_empty(),
        Constant::Ellipsis | Slice(_) | Constant::Code(_) => true,
    }
}

fn as_int(constant: &Constant) -> Option<IBig> {
    match constant {
        Bool(value) => Some(u8::from(*value).into()),
        Int(value) => Some(value.clone()),
        _ => None,
    }
}

fn as_float(constant: &Constant) -> Option<f64> {
    match constant {
        Float(value) => Some(*value),
        _ => Some(as_int(constant)?.to_f64().value()).filter(|value| value.is_finite()),
    }
}

pub(crate) fn negate(constant: &Constant) -> Option<Constant> {
    match *constant {
        Float(value) => Some(Float(-value)),
        Complex(real, imaginary) => Some(Complex(-real, -imaginary)),
        _ => Some(Int(-as_int(constant)?)),
    }
}

pub(super) fn positive(constant: &Constant) -> Option<Constant> {
    match constant {
        Float(_) | Complex(..) => Some(constant.clone()),
        _ => as_int(constant).map(Int),
    }
}

/// Inverting a `bool` is deprecated, and must warn when it runs.
pub(super) fn invert(constant: &Constant) -> Option<Constant> {
    if let Int(value) = constant { Some(Int(!value)) } else { None }
}

pub(crate) fn evaluate(
    operator: BinaryOperator,
    left: &Constant,
    right: &Constant,
) -> Option<Constant> {
    match (operator, left, right) {
        (Subscript, ..) => subscript(left, right),
        (And, Bool(left), Bool(right)) => Some(Bool(left & right)),
        (Or, Bool(left), Bool(right)) => Some(Bool(left | right)),
        (Xor, Bool(left), Bool(right)) => Some(Bool(left ^ right)),
        (_, Int(_) | Bool(_), Int(_) | Bool(_)) => {
            integers(operator, as_int(left)?, as_int(right)?)
        }
        (Add, Str(left), Str(right)) => {
            Some(Str(left.code_points().chain(right.code_points()).collect()))
        }
        (Add, Bytes(left), Bytes(right)) => Some(Bytes([&left[..], right].concat())),
        (Add, Tuple(left), Tuple(right)) => Some(Tuple([&left[..], right].concat())),
        (Multiply, sequence @ (Str(_) | Bytes(_) | Tuple(_)), count)
        | (Multiply, count, sequence @ (Str(_) | Bytes(_) | Tuple(_))) => {
            repeat(sequence, u32::try_from(as_int(count)?).ok()? as usize)
        }
        (_, Complex(..), _) | (_, _, Complex(..)) => complex(operator, left, right),
        _ => floats(operator, as_float(left)?, as_float(right)?).map(Float),
    }
}

fn integers(operator: BinaryOperator, left: IBig, right: IBig) -> Option<Constant> {
    let bits = |value: &IBig| value.unsigned_abs().bit_len();
    let count = || u32::try_from(&right).ok().map(|count| count as usize);
    Some(Int(match operator {
        Add => left + right,
        Subtract => left - right,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        Multiply
            if left.is_zero() || right.is_zero() || bits(&left) + bits(&right) <= MAX_INT_BITS =>
        {
            left * right
        }
        FloorDivide | Remainder if !right.is_zero() => {
            let (mut quotient, mut remainder) = left.div_rem(&right);
            if !remainder.is_zero() && remainder.sign() != right.sign() {
                (quotient, remainder) = (quotient - 1, remainder + right);
            }
            if operator == Remainder { remainder } else { quotient }
        }
        Power | LeftShift if left.is_zero() && right > IBig::ZERO => left,
        Power if right >= IBig::ZERO && bits(&left) * count()? <= MAX_INT_BITS => {
            left.pow(count()?)
        }
        LeftShift if right.is_zero() || bits(&left) + count()? <= MAX_INT_BITS => left << count()?,
        RightShift if right >= IBig::ZERO => &left >> count().unwrap_or(bits(&left)),
        TrueDivide | Power if operator == TrueDivide || right < IBig::ZERO => {
            let exact = |value: IBig| f64::try_from(value).ok();
            return floats(operator, exact(left)?, exact(right)?).map(Float);
        }
        _ => return None,
    }))
}

fn floats(operator: BinaryOperator, left: f64, right: f64) -> Option<f64> {
    match operator {
        Add => Some(left + right),
        Subtract => Some(left - right),
        Multiply => Some(left * right),
        TrueDivide if right != 0.0 => Some(left / right),
        Remainder if right != 0.0 => Some(float_remainder(left, right)),
        FloorDivide if right != 0.0 => Some(float_floor_divide(left, right)),
        Power => Some(left.powf(right)).filter(|power| power.is_finite()),
        _ => None,
    }
}

/// A real operand takes part as it is, not as a complex number with a zero in it.
fn complex(operator: BinaryOperator, left: &Constant, right: &Constant) -> Option<Constant> {
    let (real, imaginary) = match (operator, left, right) {
        (Add, Complex(a, b), Complex(c, d)) => (a + c, b + d),
        (Subtract, Complex(a, b), Complex(c, d)) => (a - c, b - d),
        (Multiply, Complex(a, b), Complex(c, d)) => (a * c - b * d, a * d + b * c),
        (Add, Complex(a, b), real) | (Add, real, Complex(a, b)) => (a + as_float(real)?, *b),
        (Subtract, Complex(a, b), real) => (a - as_float(real)?, *b),
        (Subtract, real, Complex(a, b)) => (as_float(real)? - a, -b),
        (Multiply, Complex(a, b), real) | (Multiply, real, Complex(a, b)) => {
            (a * as_float(real)?, b * as_float(real)?)
        }
        _ => return None,
    };
    (!real.is_nan() && !imaginary.is_nan()).then_some(Complex(real, imaginary))
}

fn nested_items(constant: &Constant) -> usize {
    let Tuple(items) = constant else { return 0 };
    items.len() + items.iter().map(nested_items).sum::<usize>()
}

fn repeat(sequence: &Constant, count: usize) -> Option<Constant> {
    match sequence {
        Str(text) if text.count_code_points() * count <= MAX_STRING_LENGTH => {
            Some(Str(Text::from_trusted_bytes(&text.as_bytes().repeat(count)).to_owned()))
        }
        Bytes(bytes) if bytes.len() * count <= MAX_STRING_LENGTH => {
            Some(Bytes(bytes.repeat(count)))
        }
        Tuple(items)
            if items.len() * count <= MAX_TUPLE_LENGTH
                && nested_items(sequence) * count <= MAX_NESTED_ITEMS =>
        {
            Some(Tuple(items.iter().cycle().take(items.len() * count).cloned().collect()))
        }
        _ => None,
    }
}

fn subscript(sequence: &Constant, index: &Constant) -> Option<Constant> {
    let is_slice = matches!(index, Slice(_));
    Some(match sequence {
        Str(text) => {
            Str(select(&text.code_points().collect::<Vec<_>>(), index)?.into_iter().collect())
        }
        Bytes(bytes) if is_slice => Bytes(select(bytes, index)?),
        Bytes(bytes) => Int(select(bytes, index)?.pop()?.into()),
        Tuple(items) if is_slice => Tuple(select(items, index)?),
        Tuple(items) => select(items, index)?.pop()?,
        _ => return None,
    })
}

/// The one item at an index, or the items of a slice.
fn select<T: Clone>(items: &[T], index: &Constant) -> Option<Vec<T>> {
    let length = items.len() as i64;
    let number = |constant: &Constant| i32::try_from(as_int(constant)?).ok().map(i64::from);
    let position = |constant| number(constant).map(|it| if it < 0 { it + length } else { it });
    let Slice(parts) = index else {
        return Some(vec![items.get(usize::try_from(position(index)?).ok()?)?.clone()]);
    };
    let step =
        if parts[2] == Constant::None { 1 } else { number(&parts[2]).filter(|&step| step != 0)? };
    let (first, last) = if step > 0 { (0, length) } else { (length - 1, -1) };
    let bound = |part, default| match part {
        &Constant::None => Some(default),
        _ => Some(position(part)?.clamp(first.min(last), first.max(last))),
    };
    let (start, stop) = (bound(&parts[0], first)?, bound(&parts[1], last)?);
    let positions = (0..)
        .map(|count| start + count * step)
        .take_while(|at| (stop - at).signum() == step.signum());
    Some(positions.map(|at| items[at as usize].clone()).collect())
}
