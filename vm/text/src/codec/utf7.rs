//! UTF-7 (RFC 2152): ASCII, with runs of UTF-16 in base 64 between `+` and `-`.

use super::{Decoded, fault, join_surrogates, utf16_units};
use crate::scan::{self, Block};
use crate::{Text, TextBuf, Units};
use taipan_meter::ByteBuf;

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[inline]
fn sextet(byte: u8) -> Option<u32> {
    const VALUES: [Option<u8>; 256] = {
        let (mut values, mut value) = ([None; 256], 0);
        while value < ALPHABET.len() {
            values[ALPHABET[value] as usize] = Some(value as u8);
            value += 1;
        }
        values
    };
    VALUES[usize::from(byte)].map(u32::from)
}

fn is_direct(point: u32) -> bool {
    matches!(u8::try_from(point), Ok(byte @ (b'\t' | b'\n' | b'\r' | b' '..b'~')) if byte != b'+' && byte != b'\\')
}

pub(super) fn encode(out: &mut ByteBuf, mut text: &Text) {
    while let Some(&first) = text.as_bytes().first() {
        if first == b'+' {
            out.extend_from_slice(b"+-");
            text = &text[1..];
            continue;
        }
        if is_direct(first.into()) {
            let is_common = |it: Block| it.within(b' ', b'}') & !(it.is(b'+') | it.is(b'\\'));
            let plain = scan::count_before(text.as_bytes(), |it| !is_common(it)).max(1);
            out.extend_from_slice(text[..plain].as_bytes());
            text = &text[plain..];
            continue;
        }
        let run;
        (run, text) = text.split_at_offset(text.leading(|point| !is_direct(point)));
        out.push(b'+');
        let (mut pending, mut bits) = (0u32, 0);
        for unit in run.code_points().flat_map(utf16_units) {
            (pending, bits) = (pending << 16 | unit, bits + 16);
            while bits >= 6 {
                bits -= 6;
                out.push(ALPHABET[(pending >> bits & 63) as usize]);
            }
        }
        out.extend((bits > 0).then(|| ALPHABET[(pending << (6 - bits) & 63) as usize]));
        let ambiguous =
            text.as_bytes().first().is_none_or(|&next| next == b'-' || sextet(next).is_some());
        out.extend(ambiguous.then_some(b'-'));
    }
}

pub(super) fn decode(out: &mut TextBuf, input: &[u8], is_final: bool) -> Decoded {
    let mut at = 0;
    loop {
        match input[at..] {
            [] => return Ok(at),
            [b'+', b'-', ..] => {
                out.push_str("+");
                at += 2;
            }
            [b'+', next, ..] if sextet(next).is_none() => {
                return fault(at, at + 2, "ill-formed sequence");
            }
            [b'+', ..] => {
                let end = at + 1 + input[at + 1..].iter().map_while(|&byte| sextet(byte)).count();
                if end == input.len() && !is_final {
                    return Ok(at);
                }
                let next = input.get(end).copied();
                if let Err(reason) = decode_run(out, &input[at + 1..end], next) {
                    return fault(at, end + usize::from(next.is_some()), reason);
                }
                at = end + usize::from(next == Some(b'-'));
            }
            [0x80..=0xff, ..] => return fault(at, at + 1, "unexpected special character"),
            _ => {
                let plain = scan::count_before(&input[at..], |it| it.is(b'+') | it.at_least(0x80));
                out.push_text(Text::wrap(&input[at..at + plain]));
                at += plain;
            }
        }
    }
}

fn decode_run(out: &mut TextBuf, run: &[u8], next: Option<u8>) -> Result<(), &'static str> {
    let (mut pending, mut bits, mut high) = (0, 0, None);
    for value in run.iter().filter_map(|&byte| sextet(byte)) {
        (pending, bits) = (pending << 6 | value, bits + 6);
        if bits < 16 {
            continue;
        }
        bits -= 16;
        let mut point = pending >> bits;
        pending &= (1 << bits) - 1;
        if let Some(high) = high.take() {
            match join_surrogates(high, point) {
                Some(joined) => point = joined,
                None => out.push(high),
            }
        }
        if (0xd800..0xdc00).contains(&point) { high = Some(point) } else { out.push(point) }
    }
    match next {
        None if high.is_some() || bits >= 6 || pending != 0 => Err("unterminated shift sequence"),
        _ if bits >= 6 => Err("partial character in shift sequence"),
        _ if pending != 0 => Err("non-zero padding bits in shift sequence"),
        _ => {
            high.filter(|_| next.is_some_and(|next| next.is_ascii()))
                .into_iter()
                .for_each(|lone| out.push(lone));
            Ok(())
        }
    }
}
