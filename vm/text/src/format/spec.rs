//! `[[fill]align][sign][z][#][0][width][grouping][.[precision][grouping]][type]`

use super::FormatError;
use crate::{Text, unicode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Center,
    AfterSign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Minus,
    Plus,
    Space,
}

/// A parsed format specification. The default is the empty one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec {
    pub width: usize,
    pub precision: Option<u32>,
    pub fill: u32,
    /// The presentation type, such as `f`, or [`Spec::NO_CODE`].
    pub code: u32,
    pub align: Option<Align>,
    pub sign: Option<Sign>,
    /// A `0` came before the width, so numbers are padded after their sign.
    pub zero_padded: bool,
    pub no_negative_zero: bool,
    pub alternate: bool,
    pub separator: Option<u8>,
    pub fraction_separator: Option<u8>,
    /// For the code `n`, unless the locale is C's.
    pub locale: Option<&'static super::NumberLocale>,
}

impl Default for Spec {
    fn default() -> Spec {
        Spec::EMPTY
    }
}

impl Spec {
    pub const NO_CODE: u32 = u32::MAX;

    pub const EMPTY: Spec = Spec {
        width: 0,
        precision: None,
        fill: b' ' as u32,
        code: Spec::NO_CODE,
        align: None,
        sign: None,
        zero_padded: false,
        no_negative_zero: false,
        alternate: false,
        separator: None,
        fraction_separator: None,
        locale: None,
    };

    pub fn parse(text: &Text) -> Result<Spec, FormatError> {
        let mut spec = Spec::EMPTY;
        let mut reader = Reader(text);
        let fill = reader.fill();
        spec.align = reader.take(align);
        spec.sign = reader.take(|byte| match byte {
            b'-' => Some(Sign::Minus),
            b'+' => Some(Sign::Plus),
            b' ' => Some(Sign::Space),
            _ => None,
        });
        spec.no_negative_zero = reader.skip(b'z');
        spec.alternate = reader.skip(b'#');
        spec.zero_padded = fill.is_none() && reader.skip(b'0');
        spec.fill = fill.unwrap_or(u32::from(if spec.zero_padded { b'0' } else { b' ' }));
        spec.width = reader.number()?.unwrap_or(0);
        spec.separator = reader.separator()?;
        if reader.skip(b'.') {
            spec.precision = reader.number()?.map(|digits| digits.try_into().unwrap_or(u32::MAX));
            spec.fraction_separator = reader.separator()?;
            if spec.precision.is_none() && spec.fraction_separator.is_none() {
                return Err(FormatError::Value("Format specifier missing precision"));
            }
        }
        let mut rest = reader.0.code_points();
        spec.code = rest.next().unwrap_or(Spec::NO_CODE);
        if rest.next().is_some() {
            return Err(FormatError::InvalidSpec(text.to_owned()));
        }
        spec.check_separators()?;
        Ok(spec)
    }

    fn check_separators(&self) -> Result<(), FormatError> {
        let refused = match (self.ascii_code(), self.separator) {
            (0 | b'd' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'%', _) => None,
            (b'b' | b'o' | b'x' | b'X', Some(b'_')) => None,
            (b'n', None) => self.fraction_separator,
            (_, separator) => separator,
        };
        refused
            .map_or(Ok(()), |separator| Err(FormatError::SeparatorWithCode(separator, self.code)))
    }

    /// The presentation type as a byte to match on: zero for none, `?` for one that is not ASCII.
    #[inline]
    pub(super) fn ascii_code(&self) -> u8 {
        match self.code {
            Spec::NO_CODE => 0,
            ascii @ 1..128 => ascii as u8,
            _ => b'?',
        }
    }

    #[inline]
    pub(super) fn number_align(&self) -> Align {
        self.align.unwrap_or(if self.zero_padded { Align::AfterSign } else { Align::Right })
    }
}

fn align(byte: u8) -> Option<Align> {
    match byte {
        b'<' => Some(Align::Left),
        b'>' => Some(Align::Right),
        b'^' => Some(Align::Center),
        b'=' => Some(Align::AfterSign),
        _ => None,
    }
}

struct Reader<'a>(&'a Text);

impl Reader<'_> {
    fn take<T>(&mut self, meaning: impl Fn(u8) -> Option<T>) -> Option<T> {
        let taken = meaning(*self.0.as_bytes().first()?)?;
        self.0 = &self.0[1..];
        Some(taken)
    }

    fn skip(&mut self, wanted: u8) -> bool {
        self.take(|byte| (byte == wanted).then_some(())).is_some()
    }

    fn fill(&mut self) -> Option<u32> {
        let mut points = self.0.code_points();
        let fill = points.next()?;
        align(*points.rest().as_bytes().first()?)?;
        self.0 = points.rest();
        Some(fill)
    }

    fn number(&mut self) -> Result<Option<usize>, FormatError> {
        let mut number = None;
        let mut points = self.0.code_points();
        while let Some(digit) = points.next().and_then(unicode::decimal_value) {
            let grown = number
                .unwrap_or(0isize)
                .checked_mul(10)
                .and_then(|tens| tens.checked_add(digit.into()));
            number =
                Some(grown.ok_or(FormatError::Value("Too many decimal digits in format string"))?);
            self.0 = points.rest();
        }
        Ok(number.map(isize::unsigned_abs))
    }

    fn separator(&mut self) -> Result<Option<u8>, FormatError> {
        let first = self.take(|byte| matches!(byte, b',' | b'_').then_some(byte));
        match (first, self.0.as_bytes().first()) {
            (Some(b','), Some(b'_')) | (Some(b'_'), Some(b',')) => {
                Err(FormatError::Value("Cannot specify both ',' and '_'."))
            }
            _ => Ok(first),
        }
    }
}
