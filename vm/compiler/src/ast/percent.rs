//! `%` formats that are as good as f-strings.

use bumpalo::Bump;
use taipan_bytecode::Location;
use taipan_text::{Text, TextBuf};

use super::{Child, Expr, ExprKind, Exprs, Literal};

/// The parts of the f-string that does what `"..." % (a, b)` does, if that has only `%s`, `%r` and
/// `%a` fields.
pub(crate) fn as_f_string<'a>(
    arena: &'a Bump,
    left: Child<'a>,
    right: Child<'a>,
) -> Option<Exprs<'a>> {
    let ExprKind::Tuple { elts, .. } = right.kind else { return None };
    let (mut format, mut values) = (left.as_text()?.as_bytes(), elts.iter());
    let constant = |text: &Text| Expr::constant(Literal::text(arena, text), Location::NONE);
    let mut parts = Vec::new();
    loop {
        let text = plain_text(&mut format);
        parts.extend((!text.is_empty()).then(|| constant(&text)));
        if format.split_off_first().is_none() {
            return values.next().is_none().then(|| &*arena.alloc_slice_copy(&parts));
        }
        let spec = format_spec(&mut format)?;
        let conversion = format.split_off_first().filter(|letter| b"sra".contains(letter))?;
        let value = values.next().filter(|value| !value.is_starred())?;
        let format_spec = (!spec.is_empty()).then(|| &*arena.alloc(constant(Text::new(&spec))));
        let kind =
            ExprKind::FormattedValue { value, conversion: (*conversion).into(), format_spec };
        parts.push(Expr { kind, span: value.span });
    }
}

fn plain_text(format: &mut &[u8]) -> TextBuf {
    let mut text = TextBuf::new();
    loop {
        text.push_text(Text::from_trusted_bytes(take_while(format, |byte| byte != b'%')));
        let Some(rest) = format.strip_prefix(b"%%") else { return text };
        text.push_str("%");
        *format = rest;
    }
}

fn format_spec(format: &mut &[u8]) -> Option<String> {
    let flags = take_while(format, |byte| b"-+ #0".contains(&byte));
    let mut spec = match short_number(format)? {
        0 => String::new(),
        width if flags.contains(&b'-') => width.to_string(),
        width => format!(">{width}"),
    };
    if let Some(rest) = format.strip_prefix(b".") {
        *format = rest;
        spec += &format!(".{}", short_number(format)?);
    }
    Some(spec)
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
