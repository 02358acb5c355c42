//! F-strings, t-strings, docstrings, and `%` formats that are as good as f-strings.

use taipan_bytecode::{Constant, Conversion, Location};
use taipan_text::{Text, TextBuf};

use super::{Generator, NOWHERE, STACK_GUIDELINE};
use crate::ast::*;

/// A piece of the left operand of `%`.
enum Piece {
    Text(TextBuf),
    Field { conversion: u8, spec: String },
}

impl<'a> Generator<'a, '_> {
    pub(super) fn joined_string(&mut self, at: Location, parts: Exprs<'a>) {
        self.join(at, parts.len(), |this, index| this.expression(&parts[index]));
    }

    fn join(&mut self, at: Location, count: usize, mut part: impl FnMut(&mut Self, usize)) {
        if count > STACK_GUIDELINE {
            self.load_text(at, "");
            emit!(self, at; LoadAttr(self.name("join") << 1 | 1), BuildList(0));
            for index in 0..count {
                part(self, index);
                emit!(self, at; ListAppend(1));
            }
            return emit!(self, at; Call(1));
        }
        (0..count).for_each(|index| part(self, index));
        match count {
            0 => self.load_text(at, ""),
            1 => {}
            _ => emit!(self, at; BuildString(count)),
        }
    }

    fn conversion(&mut self, at: Location, letter: i32) -> Option<Conversion> {
        match u8::try_from(letter) {
            Ok(b's') => return Some(Conversion::Str),
            Ok(b'r') => return Some(Conversion::Repr),
            Ok(b'a') => return Some(Conversion::Ascii),
            _ if letter == NO_CONVERSION => {}
            _ => self.diagnostics.error(at, format!("Unrecognized conversion character {letter}")),
        }
        None
    }

    fn convert(&mut self, at: Location, value: Child<'a>, letter: i32) {
        self.expression(value);
        if let Some(conversion) = self.conversion(at, letter) {
            emit!(self, at; ConvertValue(conversion));
        }
    }

    pub(super) fn formatted_value(
        &mut self,
        at: Location,
        value: Child<'a>,
        letter: i32,
        spec: Option<Child<'a>>,
    ) {
        self.convert(at, value, letter);
        let Some(spec) = spec else { return emit!(self, at; FormatSimple) };
        self.expression(spec);
        emit!(self, at; FormatWithSpec);
    }

    /// A template has one more string than it has interpolations, so empty ones fill the gaps.
    pub(super) fn template(&mut self, at: Location, parts: Exprs<'a>) {
        let is_field = |part: &&Expr<'_>| matches!(part.kind, ExprKind::Interpolation { .. });
        let mut strings = 0;
        for gap in parts.split(|part| is_field(&part)) {
            match gap {
                [] => self.load_text(at, ""),
                _ => self.expressions(gap),
            }
            strings += gap.len().max(1);
        }
        emit!(self, at; BuildTuple(strings));
        parts.iter().filter(is_field).for_each(|field| self.expression(field));
        emit!(self, at; BuildTuple(parts.iter().filter(is_field).count()), BuildTemplate);
    }

    pub(super) fn interpolation(
        &mut self,
        at: Location,
        value: Child<'a>,
        source: Literal<'a>,
        letter: i32,
        spec: Option<Child<'a>>,
    ) {
        self.expression(value);
        self.load_constant(at, source.to_constant());
        spec.inspect(|spec| self.expression(spec));
        let conversion = self.conversion(at, letter).map_or(0, |conversion| conversion as u32);
        emit!(self, at; BuildInterpolation(conversion << 2 | 2 | u32::from(spec.is_some())));
    }

    /// Compiles `"..." % (a, b)` as an f-string, if it has only `%s`, `%r` and `%a` fields.
    pub(super) fn percent_format(
        &mut self,
        at: Location,
        left: Child<'a>,
        right: Child<'a>,
    ) -> bool {
        let (Some(format), ExprKind::Tuple { elts, .. }) = (left.as_text(), right.kind) else {
            return false;
        };
        let Some(pieces) = percent_pieces(format.as_bytes()) else { return false };
        let fields = pieces.iter().filter(|piece| matches!(piece, Piece::Field { .. })).count();
        if fields != elts.len() || elts.iter().any(Expr::is_starred) {
            return false;
        }
        let mut values = elts.iter();
        self.join(at, pieces.len(), |this, index| match &pieces[index] {
            Piece::Text(text) => this.load_constant(NOWHERE, Constant::Str(text.clone())),
            Piece::Field { conversion, spec } => {
                let value = values.next().expect("there is one for each field");
                this.convert(value.span, value, (*conversion).into());
                if spec.is_empty() {
                    return emit!(this, value.span; FormatSimple);
                }
                this.load_text(NOWHERE, spec);
                emit!(this, value.span; FormatWithSpec);
            }
        });
        true
    }
}

fn percent_pieces(mut format: &[u8]) -> Option<Vec<Piece>> {
    let (mut pieces, mut text) = (Vec::new(), TextBuf::new());
    loop {
        let plain = take_while(&mut format, |byte| byte != b'%');
        text.push_text(Text::from_trusted_bytes(plain));
        if let Some(rest) = format.strip_prefix(b"%%") {
            text.push_str("%");
            format = rest;
            continue;
        }
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        if format.split_off_first().is_none() {
            return Some(pieces);
        }
        let flags = take_while(&mut format, |byte| b"-+ #0".contains(&byte));
        let width = short_number(&mut format)?;
        let mut spec = match width {
            0 => String::new(),
            _ if flags.contains(&b'-') => width.to_string(),
            _ => format!(">{width}"),
        };
        if let Some(rest) = format.strip_prefix(b".") {
            format = rest;
            spec += &format!(".{}", short_number(&mut format)?);
        }
        let conversion = *format.split_off_first().filter(|letter| b"sra".contains(letter))?;
        pieces.push(Piece::Field { conversion, spec });
    }
}

fn take_while<'b>(bytes: &mut &'b [u8], is_wanted: impl Fn(u8) -> bool) -> &'b [u8] {
    let taken;
    (taken, *bytes) = bytes.split_at(bytes.iter().take_while(|&&byte| is_wanted(byte)).count());
    taken
}

fn short_number(bytes: &mut &[u8]) -> Option<u8> {
    let digits = take_while(bytes, |byte| byte.is_ascii_digit());
    (digits.len() < 3).then(|| digits.iter().fold(0, |number, digit| 10 * number + (digit - b'0')))
}

/// Expands tabs, and removes the first line's indent and the one that the other lines share.
pub(super) fn dedent_docstring(docstring: &Text) -> TextBuf {
    let (mut expanded, mut column) = (TextBuf::new(), 0);
    for point in docstring.code_points() {
        let (point, width) =
            if point == '\t'.into() { (' '.into(), 8 - column % 8) } else { (point, 1) };
        (0..width).for_each(|_| expanded.push(point));
        column = if point == '\n'.into() || point == '\r'.into() { 0 } else { column + width };
    }
    let lines = || expanded.as_bytes().split_inclusive(|&byte| byte == b'\n');
    let indent = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
    let with_text =
        lines().skip(1).filter(|line| line.get(indent(line)).is_some_and(|&byte| byte != b'\n'));
    let margin = with_text.map(indent).min().unwrap_or(0);
    let mut out = TextBuf::new();
    for (index, line) in lines().enumerate() {
        let removed = if index == 0 { indent(line) } else { indent(line).min(margin) };
        out.push_text(Text::from_trusted_bytes(&line[removed..]));
    }
    out
}
