//! Functions of SQL that Taipan supplies.

use memchr::memmem;
use taipan_numeric::c_math;

use crate::engine::{Datum, Input, Reply, Scalar, SqlValue};

fn real(value: &mut SqlValue) -> Option<f64> {
    (!matches!(value.number(), Datum::Null)).then(|| value.real())
}

fn positive(number: f64) -> f64 {
    if number > 0.0 { number } else { f64::NAN }
}

/// What is no number gives null, as does a result of NaN.
fn apply<const N: usize>(arguments: &mut [SqlValue], reply: &Reply, formula: fn([f64; N]) -> f64) {
    let numbers = std::array::from_fn(|index| real(&mut arguments[index]));
    if numbers.iter().all(Option::is_some) {
        reply.set(&Input::Real(formula(numbers.map(Option::unwrap_or_default))));
    }
}

/// An integer stays one.
fn round(argument: &mut SqlValue, reply: &Reply, direction: fn(f64) -> f64) {
    reply.set(&match argument.number() {
        Datum::Integer(number) => Input::Integer(number),
        Datum::Real(number) => Input::Real(direction(number)),
        _ => Input::Null,
    });
}

macro_rules! math {
    ($($name:literal($($x:ident),*) = $formula:expr,)* ; $($rounder:literal = $direction:expr,)*) => {
        &[
            $(Scalar {
                name: $name,
                arity: <[&str]>::len(&[$(stringify!($x)),*]) as i32,
                run: |arguments, reply| {
                    apply(arguments, reply, |[$($x),*]| $formula);
                    Some(())
                },
            },)*
            $(Scalar {
                name: $rounder,
                arity: 1,
                run: |arguments, reply| {
                    round(&mut arguments[0], reply, $direction);
                    Some(())
                },
            },)*
        ]
    };
}

/// SQLite has these only under a build flag, which a crate cannot set for another.
pub static MATH: &[Scalar] = math! {
    c"acos"(x) = x.acos(),
    c"acosh"(x) = c_math::acosh(x),
    c"asin"(x) = x.asin(),
    c"asinh"(x) = c_math::asinh(x),
    c"atan"(x) = x.atan(),
    c"atan2"(y, x) = y.atan2(x),
    c"atanh"(x) = c_math::atanh(x),
    c"cos"(x) = x.cos(),
    c"cosh"(x) = x.cosh(),
    c"degrees"(x) = x.to_degrees(),
    c"exp"(x) = x.exp(),
    c"ln"(x) = positive(x).ln(),
    c"log"(x) = positive(x).log10(),
    c"log"(base, x) = positive(x).ln() / positive(base.ln()),
    c"log10"(x) = positive(x).log10(),
    c"log2"(x) = positive(x).log2(),
    c"mod"(x, y) = x % y,
    c"pi"() = std::f64::consts::PI,
    c"pow"(x, y) = x.powf(y),
    c"power"(x, y) = x.powf(y),
    c"radians"(x) = x.to_radians(),
    c"sin"(x) = x.sin(),
    c"sinh"(x) = x.sinh(),
    c"sqrt"(x) = x.sqrt(),
    c"tan"(x) = x.tan(),
    c"tanh"(x) = x.tanh(),
    ;
    c"ceil" = f64::ceil,
    c"ceiling" = f64::ceil,
    c"floor" = f64::floor,
    c"trunc" = f64::trunc,
};

/// No limit can stop one call of a function, and SQLite's own versions of these take quadratic time.
pub static LINEAR_SEARCHES: &[Scalar] = &[
    Scalar { name: c"instr", arity: 2, run: instr },
    Scalar { name: c"replace", arity: 3, run: replace },
];

fn instr(arguments: &mut [SqlValue], reply: &Reply) -> Option<()> {
    let [haystack, needle] = arguments else { return None };
    if haystack.is_null() || needle.is_null() {
        return Some(());
    }
    let position = if haystack.is_blob() && needle.is_blob() {
        memmem::find(haystack.bytes()?, needle.bytes()?)
    } else {
        let (haystack, needle) = (haystack.text()?, needle.text()?);
        let starts_character = |byte: &u8| byte & 0xc0 != 0x80;
        // Only the first byte of the text can match in the middle of a character.
        let found = match needle.first() {
            Some(first) if !starts_character(first) => haystack.starts_with(needle).then_some(0),
            _ => memmem::find(haystack, needle),
        };
        found.map(|end| {
            haystack.iter().take(end + 1).skip(1).filter(|it| starts_character(it)).count()
        })
    };
    reply.set(&Input::Integer(position.map_or(0, |position| position as i64 + 1)));
    Some(())
}

fn replace(arguments: &mut [SqlValue], reply: &Reply) -> Option<()> {
    let [text, old, new] = arguments else { return None };
    if text.is_null() || old.is_null() {
        return Some(());
    }
    let (text, old) = (text.text()?, old.text()?);
    if matches!(old, [] | [0, ..]) {
        reply.set(&Input::Text(text));
    } else if !new.is_null() {
        let (new, finder) = (new.text()?, memmem::Finder::new(old));
        let count = finder.find_iter(text).count();
        let len = (text.len() - count * old.len()).saturating_add(count.saturating_mul(new.len()));
        let mut kept_from = 0;
        let parts = finder.find_iter(text).map(|at| (at, new)).chain([(text.len(), &[][..])]);
        let parts = parts.flat_map(|(at, new)| {
            [&text[std::mem::replace(&mut kept_from, at + old.len())..at], new]
        });
        reply.set_joined(len, parts);
    }
    Some(())
}
