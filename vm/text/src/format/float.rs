//! Floats and complex numbers.

use std::iter::repeat_n;
use taipan_meter::ByteBuf;

use super::layout::{self, Number};
use super::{Align, FormatError, Sign, Spec, digits};
use crate::TextBuf;

#[derive(Clone, Copy)]
enum Notation {
    Shortest,
    Fixed(usize),
    Scientific(usize),
    General(usize),
}

#[derive(Clone, Copy)]
struct Style {
    notation: Notation,
    /// A whole number is written with `.0`.
    marks_whole: bool,
    alternate: bool,
}

impl Style {
    const REPR: Style = Style { notation: Notation::Shortest, marks_whole: true, alternate: false };

    fn of(spec: &Spec) -> Result<Style, FormatError> {
        let precision = spec.precision.unwrap_or(6) as usize;
        let notation = match spec.ascii_code() {
            0 if spec.precision.is_none() => Notation::Shortest,
            0 | b'g' | b'G' | b'n' => Notation::General(precision.max(1)),
            b'f' | b'F' | b'%' => Notation::Fixed(precision),
            b'e' | b'E' => Notation::Scientific(precision),
            _ => return Err(FormatError::UnknownCode(spec.code)),
        };
        if precision > i32::MAX as usize {
            return Err(FormatError::Value("precision too big"));
        }
        Ok(Style { notation, marks_whole: spec.code == Spec::NO_CODE, alternate: spec.alternate })
    }

    fn push_magnitude(self, out: &mut ByteBuf, value: f64) {
        if !value.is_finite() {
            return out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
        }
        let start = out.len();
        let (exponent, plain_below) = match self.notation {
            Notation::Fixed(places) => {
                digits::fixed(out, value, places);
                return out.extend((places == 0 && self.alternate).then_some(b'.'));
            }
            Notation::Shortest => (digits::shortest(out, value), 16),
            Notation::Scientific(places) => (digits::significant(out, value, places + 1), i32::MIN),
            Notation::General(count) => {
                let exponent = digits::significant(out, value, count);
                if !self.alternate {
                    digits::trim_zeros(out, start + 1);
                }
                (exponent, count as i32 - i32::from(self.marks_whole))
            }
        };
        if (-4..plain_below).contains(&exponent) {
            self.place_point(out, start, exponent);
        } else {
            self.add_exponent(out, start, exponent);
        }
    }

    fn place_point(self, out: &mut ByteBuf, start: usize, exponent: i32) {
        let distance = exponent.unsigned_abs() as usize;
        let point = start + distance + 1;
        if exponent < 0 {
            out.extend_from_slice(&b"0.000"[..=distance]);
            out[start..].rotate_right(distance + 1);
        } else if point < out.len() {
            out.insert(point, b'.');
        } else {
            out.extend(repeat_n(b'0', point - out.len()));
            out.extend((self.marks_whole || self.alternate).then_some(b'.'));
            out.extend(self.marks_whole.then_some(b'0'));
        }
    }

    fn add_exponent(self, out: &mut ByteBuf, start: usize, exponent: i32) {
        if out.len() > start + 1 || self.alternate {
            out.insert(start + 1, b'.');
        }
        let digit = |place: u32| b'0' + (exponent.unsigned_abs() / place % 10) as u8;
        out.extend([b'e', if exponent < 0 { b'-' } else { b'+' }]);
        out.extend((exponent.abs() >= 100).then(|| digit(100)));
        out.extend([digit(10), digit(1)]);
    }

    fn push(self, text: &mut TextBuf, value: f64, spec: &Spec) -> Result<(), FormatError> {
        let out = text.bytes_mut();
        let start = out.len();
        let negative = value.is_sign_negative() && !value.is_nan();
        layout::push_sign(out, negative, spec.sign);
        self.push_magnitude(out, value.abs());
        let is_zero = |byte: &u8| matches!(byte, b'0' | b'.' | b'e' | b'+');
        if negative && spec.no_negative_zero && out[start + 1..].iter().all(is_zero) {
            out.truncate(start);
            return self.push(text, 0.0, spec);
        }
        match spec.ascii_code() {
            b'E' | b'F' | b'G' => out[start..].make_ascii_uppercase(),
            b'%' => out.push(b'%'),
            _ => {}
        }
        if spec.width == 0
            && spec.separator.or(spec.fraction_separator).is_none()
            && spec.locale.is_none()
        {
            return Ok(());
        }
        let digits_start = start + usize::from(!out[start].is_ascii_alphanumeric());
        let whole = out[digits_start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        Number { start, digits_start, digits_end: digits_start + whole, group_size: 3 }
            .finish(text, spec)
    }
}

/// Appends `repr(value)`.
#[inline]
pub fn float_repr(out: &mut TextBuf, value: f64) {
    if (1e-4..1e16).contains(&value.abs()) {
        // In this range `zmij` lays out its digits as Python does.
        return out.push_str(zmij::Buffer::new().format_finite(value));
    }
    layout::push_sign(out.bytes_mut(), value.is_sign_negative() && !value.is_nan(), None);
    Style::REPR.push_magnitude(out.bytes_mut(), value.abs());
}

/// Appends `format(value, spec)`.
pub fn float(out: &mut TextBuf, value: f64, spec: &Spec) -> Result<(), FormatError> {
    let value = if spec.ascii_code() == b'%' { value * 100.0 } else { value };
    Style::of(spec)?.push(out, value, spec)
}

/// Appends `repr(complex(real, imaginary))`.
pub fn complex_repr(out: &mut TextBuf, real: f64, imaginary: f64) {
    // Only a spec can be at fault.
    let _ = complex(out, real, imaginary, &Spec::EMPTY);
}

/// Appends `format(complex(real, imaginary), spec)`.
pub fn complex(
    out: &mut TextBuf,
    real: f64,
    imaginary: f64,
    spec: &Spec,
) -> Result<(), FormatError> {
    if spec.ascii_code() == b'%' {
        return Err(FormatError::UnknownCode(spec.code));
    }
    let style = Style { marks_whole: false, ..Style::of(spec)? };
    if spec.fill == u32::from(b'0') {
        return Err(FormatError::Value("Zero padding is not allowed in complex format specifier"));
    }
    if spec.align == Some(Align::AfterSign) {
        return Err(FormatError::Value(
            "'=' alignment flag is not allowed in complex format specifier",
        ));
    }
    let start = out.byte_len();
    let part = Spec { width: 0, ..*spec };
    let like_repr = spec.code == Spec::NO_CODE;
    if like_repr && real.to_bits() == 0 {
        style.push(out, imaginary, &part)?;
        out.push_str("j");
    } else {
        out.push_str(if like_repr { "(" } else { "" });
        style.push(out, real, &part)?;
        style.push(out, imaginary, &Spec { sign: Some(Sign::Plus), ..part })?;
        out.push_str(if like_repr { "j)" } else { "j" });
    }
    layout::pad(out, start, out[start..].count_code_points(), spec.number_align(), spec)
}
