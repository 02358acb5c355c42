//! The quoted-printable encoding of RFC 1521, and its form for mail headers.

use super::byte_of_digits;
use taipan_text::ByteBuf;

const LONGEST_LINE: usize = 76;

pub(super) struct Style {
    pub quotes_blanks: bool,
    /// Whether line breaks in the data are line breaks, rather than bytes to quote.
    pub is_text: bool,
    pub is_header: bool,
}

fn quote(out: &mut ByteBuf, byte: u8) {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value & 15)];
    out.extend_from_slice(&[b'=', digit(byte >> 4), digit(byte)]);
}

impl Style {
    fn must_quote(&self, byte: u8, after: &[u8], column: usize) -> bool {
        match byte {
            b'=' | 0x7f.. => true,
            b'_' => self.is_header,
            // Alone on a line, it would end a mail.
            b'.' => column == 0 && matches!(after, [] | [b'\n' | b'\r' | 0, ..]),
            b'\r' | b'\n' => !self.is_text,
            b' ' | b'\t' => self.quotes_blanks || after.is_empty(),
            _ => byte < b' ',
        }
    }

    pub fn encode(&self, mut data: &[u8]) -> ByteBuf {
        let first_line = data.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
        let line_break: &[u8] = if first_line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
        let (mut out, mut column) = (ByteBuf::with_capacity(data.len()), 0);
        while let [byte, after @ ..] = data {
            if let ([b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..], true) = (data, self.is_text) {
                if let Some(blank) = out.pop_if(|last| matches!(last, b' ' | b'\t')) {
                    quote(&mut out, blank);
                }
                out.extend_from_slice(line_break);
                (data, column) = (rest, 0);
                continue;
            }
            let is_quoted = self.must_quote(*byte, after, column);
            let width = if is_quoted { 3 } else { 1 };
            if column + width >= LONGEST_LINE && (is_quoted || !matches!(after, [] | [b'\n', ..])) {
                out.push(b'=');
                out.extend_from_slice(line_break);
                column = 0;
            }
            match byte {
                _ if is_quoted => quote(&mut out, *byte),
                b' ' if self.is_header => out.push(b'_'),
                _ => out.push(*byte),
            }
            (data, column) = (after, column + width);
        }
        out
    }
}

pub(super) fn decode(mut text: &[u8], is_header: bool) -> ByteBuf {
    let mut out = ByteBuf::with_capacity(text.len());
    while let [first, after @ ..] = text {
        let (byte, rest) = match text {
            [b'='] => break,
            [b'=', b'\n' | b'\r', ..] => {
                (None, after.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default())
            }
            [b'=', b'=', rest @ ..] => (Some(b'='), rest),
            [b'=', high, low, rest @ ..] if let Some(byte) = byte_of_digits(*high, *low) => {
                (Some(byte), rest)
            }
            [b'_', ..] if is_header => (Some(b' '), after),
            _ => (Some(*first), after),
        };
        if let Some(byte) = byte {
            out.push(byte);
        }
        text = rest;
    }
    out
}
