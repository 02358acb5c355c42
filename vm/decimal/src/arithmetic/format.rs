//! Python's format mini-language, as it applies to decimal numbers.

use std::borrow::Cow;
use std::iter;

use taipan_text::format::{Align, Sign, Spec};
use taipan_text::{Text, TextBuf};

use super::text::{push_exponent, push_zeros};
use super::{Calculator, Compact, Number, Outcome, Settings};

/// How a locale, or a format, marks the point and the groups of digits.
pub struct Punctuation {
    pub point: Cow<'static, str>,
    pub separator: Cow<'static, str>,
    /// The sizes of the groups, from the point, as C's `localeconv` gives them. The last repeats,
    /// unless it is [`Punctuation::NO_MORE_GROUPS`] or more.
    pub groups: Cow<'static, [u8]>,
}

impl Punctuation {
    pub const NO_MORE_GROUPS: u8 = 127;

    pub fn of(spec: &Spec) -> Punctuation {
        let (separator, groups): (_, &[u8]) = match spec.separator {
            None => ("", &[]),
            Some(b',') => (",", &[3]),
            Some(_) => ("_", &[3]),
        };
        Punctuation { point: ".".into(), separator: separator.into(), groups: groups.into() }
    }

    /// Whether a separator comes before the last `count` digits ahead of the point.
    fn ends_group(&self, mut count: usize) -> bool {
        for (index, &size) in self.groups.iter().enumerate() {
            if size >= Self::NO_MORE_GROUPS || count < size.into() {
                return false;
            } else if count == size.into() || index + 1 == self.groups.len() {
                return count.is_multiple_of(size.into());
            }
            count -= usize::from(size);
        }
        false
    }

    /// Appends the digits and then `zeros`, with more zeros in front until they fill `width`.
    fn push_whole(&self, out: &mut TextBuf, digits: &Text, zeros: usize, width: usize) {
        let length = digits.as_bytes().len() + zeros;
        if self.separator.is_empty() {
            push_zeros(out, width as i64 - length as i64);
            out.push_text(digits);
            return push_zeros(out, zeros as i64);
        }
        let (mut count, mut filled) = (0, 0);
        while filled < width {
            (count, filled) = (count + 1, filled + 1 + usize::from(self.ends_group(count)));
        }
        let count = count.max(length);
        let digits = digits.as_bytes().iter().copied().chain(iter::repeat(b'0'));
        for (after, digit) in
            (0..count).rev().zip(iter::repeat_n(b'0', count - length).chain(digits))
        {
            out.push(digit.into());
            if self.ends_group(after) {
                out.push_str(&self.separator);
            }
        }
    }
}

/// `None` if a decimal number cannot be formatted so.
pub fn parse_spec(text: &Text) -> Option<Spec> {
    let spec = match text.as_bytes() {
        // Unlike a float, a decimal number can have its fraction grouped under this code.
        [rest @ .., b',' | b'_', b'n'] if rest.contains(&b'.') => {
            let spec = Spec::parse(&text[..rest.len() + 1]).ok()?;
            spec.separator.is_none().then_some(Spec { code: 'n'.into(), ..spec })?
        }
        _ => Spec::parse(text).ok()?,
    };
    let mut after_fill = text.code_points().skip(1).map(|it| char::from_u32(it).unwrap_or('?'));
    // Padding with zeros goes with no alignment, and so with no fill.
    let has_zero_after_fill = spec.align.is_some()
        && after_fill.next().is_some_and(|it| "<>^=".contains(it))
        && after_fill.find(|it| !"+- z#".contains(*it)) == Some('0');
    let is_known = spec.code == Spec::NO_CODE
        || matches!(char::from_u32(spec.code)?, 'e'..='g' | 'E'..='G' | 'n' | 'N' | '%');
    (is_known && !has_zero_after_fill && !(spec.zero_padded && spec.align.is_some()))
        .then_some(spec)
}

fn sign_text(is_negative: bool, spec: &Spec) -> &'static str {
    match (is_negative, spec.sign) {
        (true, _) => "-",
        (false, Some(Sign::Plus)) => "+",
        (false, Some(Sign::Space)) => " ",
        (false, _) => "",
    }
}

/// `text` starts with `sign`.
fn pad(text: TextBuf, sign: &str, spec: &Spec) -> TextBuf {
    if spec.width == 0 {
        return text;
    }
    let missing = spec.width.saturating_sub(text.count_code_points());
    let (before_sign, after_sign) = match spec.align.unwrap_or(Align::Right) {
        Align::Left => (0, 0),
        Align::Right => (missing, 0),
        Align::Center => (missing / 2, 0),
        Align::AfterSign => (0, missing),
    };
    let fill = if spec.zero_padded { b' '.into() } else { spec.fill };
    let mut out = TextBuf::with_capacity(missing + text.byte_len());
    let push_fill = |out: &mut TextBuf, count| (0..count).for_each(|_| out.push(fill));
    push_fill(&mut out, before_sign);
    out.push_str(sign);
    push_fill(&mut out, after_sign);
    out.push_text(&text[sign.len()..]);
    push_fill(&mut out, missing - before_sign - after_sign);
    out
}

/// Appends `zeros`, and then the digits.
fn push_fraction(out: &mut TextBuf, zeros: i64, digits: &Text, separator: Option<u8>) {
    let Some(separator) = separator else {
        push_zeros(out, zeros);
        return out.push_text(digits);
    };
    for (index, &digit) in
        iter::repeat_n(&b'0', zeros as usize).chain(digits.as_bytes()).enumerate()
    {
        if index > 0 && index % 3 == 0 {
            out.push(separator.into());
        }
        out.push(digit.into());
    }
}

impl Calculator<'_> {
    pub fn format(
        &self,
        number: &Number,
        spec: &Spec,
        punctuation: &Punctuation,
    ) -> Outcome<TextBuf> {
        let code = match char::from_u32(spec.code) {
            Some('n') => 'g',
            Some('N') => 'G',
            Some(code) => code,
            None if self.settings.capitals => 'G',
            None => 'g',
        };
        let (integers, suffix) = (self.integers, if code == '%' { "%" } else { "" });
        self.make_room_for_text(spec.width)?;
        let mut out = TextBuf::with_capacity(48);
        if !number.is_finite() {
            let sign = sign_text(number.is_negative, spec);
            out.push_str(sign);
            integers.push_special(&mut out, number)?;
            out.push_str(suffix);
            return Ok(pad(out, sign, spec));
        }
        let (number, written) = self.round_for_format(number, code, spec.precision)?;
        let natural = number.adjusted() + 1;
        self.make_room_for_text(written.unsigned_abs() as usize)?;
        let push_tail = |out: &mut TextBuf, fraction: &Text| {
            if written < number.digits() || spec.alternate {
                out.push_str(&punctuation.point);
            }
            push_fraction(out, (-written).max(0), fraction, spec.fraction_separator);
            if written != natural || code.eq_ignore_ascii_case(&'e') {
                push_exponent(out, natural - written, code.is_ascii_uppercase());
            }
            out.push_str(suffix);
        };
        let sign =
            sign_text(number.is_negative && !(spec.no_negative_zero && number.is_zero()), spec);
        out.push_str(sign);
        integers.with_digits(&number, |digits| {
            let point = written.clamp(0, number.digits()) as usize;
            let width = if spec.zero_padded {
                let mut rest = TextBuf::from(sign);
                push_tail(&mut rest, &digits[point..]);
                spec.width.saturating_sub(rest.count_code_points())
            } else {
                0
            };
            punctuation.push_whole(
                &mut out,
                &digits[..point],
                written.max(1) as usize - point,
                width,
            );
            push_tail(&mut out, &digits[point..]);
        })?;
        Ok(pad(out, sign, spec))
    }

    /// A fill may take four bytes.
    fn make_room_for_text(&self, length: usize) -> Outcome<()> {
        if length < 1000 { Ok(()) } else { self.integers.0.check_room(length.saturating_mul(4)) }
    }

    /// The number as it is to be shown, and how many of its digits come before the point.
    #[inline(always)]
    fn round_for_format(
        &self,
        number: &Number,
        code: char,
        precision: Option<u32>,
    ) -> Outcome<(Number, i64)> {
        let (integers, rounding) = (self.integers, self.settings.rounding);
        if let ('f', Some(places), Some(compact)) = (code, precision, Compact::of(number))
            && let Some((rounded, _)) =
                compact.quantize(-i64::from(places), &Settings::DEFAULT.with_rounding(rounding))
        {
            let rounded = Number::from(rounded);
            let natural = rounded.adjusted() + 1;
            return Ok((rounded, natural));
        }
        let (mut number, precision) = (number.clone(), precision.map(i64::from));
        number.exponent += if code == '%' { 2 } else { 0 };
        Ok(match (code.to_ascii_lowercase(), precision) {
            ('e', None) => (number, 1),
            ('e', Some(places)) if number.is_zero() => (number, 1 - places),
            ('e', Some(places)) => (integers.round_to_digits(&number, places + 1, rounding)?.0, 1),
            ('g', _) => {
                if let Some(digits) = precision.filter(|&digits| digits.max(1) < number.digits()) {
                    number = integers.round_to_digits(&number, digits.max(1), rounding)?.0;
                }
                let written = if number.is_plain() { number.adjusted() + 1 } else { 1 };
                (number, written)
            }
            _ => {
                if let Some(places) = precision {
                    number = integers.rescale(&number, -places, rounding)?.0;
                } else if number.is_zero() {
                    number.exponent = number.exponent.min(0);
                }
                let natural = number.adjusted() + 1;
                (number, natural)
            }
        })
    }
}
