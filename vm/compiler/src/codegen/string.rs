//! F-strings, t-strings and docstrings.

use taipan_bytecode::{Conversion, Location};
use taipan_text::{Text, TextBuf};

use super::{Generator, STACK_GUIDELINE};
use crate::ast::*;

impl<'a> Generator<'a, '_> {
    pub(super) fn joined_string(&mut self, at: Location, parts: Exprs<'a>) {
        let count = parts.len();
        if count > STACK_GUIDELINE {
            self.load_text(at, "");
            emit!(self, at; LoadAttr(self.name("join") << 1 | 1), BuildList(0));
            for part in parts {
                self.expression(part);
                emit!(self, at; ListAppend(1));
            }
            return emit!(self, at; Call(1));
        }
        self.expressions(parts);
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

    pub(super) fn formatted_value(
        &mut self,
        at: Location,
        value: Child<'a>,
        letter: i32,
        spec: Option<Child<'a>>,
    ) {
        self.expression(value);
        if let Some(conversion) = self.conversion(at, letter) {
            emit!(self, at; ConvertValue(conversion));
        }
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
