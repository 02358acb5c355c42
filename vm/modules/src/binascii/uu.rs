//! Lines of uuencode: a length, and then six bits for each character.

use std::iter;

use super::base64::{Gatherer, sextets};
use taipan_text::ByteBuf;

const LONGEST_LINE: usize = 45;

pub(super) fn encode(data: &[u8], backtick: bool) -> Result<ByteBuf, &'static str> {
    if data.len() > LONGEST_LINE {
        return Err("At most 45 bytes at once");
    }
    let numbers = iter::once(data.len() as u8).chain(data.chunks(3).flat_map(sextets));
    Ok(numbers
        .map(|number| if number == 0 && backtick { b'`' } else { b' ' + number })
        .chain([b'\n'])
        .collect())
}

pub(super) fn decode(line: &[u8]) -> Result<ByteBuf, &'static str> {
    let (length, mut rest) = line.split_first().ok_or("Missing length byte")?;
    let mut out = Gatherer::default();
    while out.bytes.len() < usize::from(length.wrapping_sub(b' ') & 63) {
        // Mail programs trim trailing spaces, which stand for zeros.
        out.push(match rest.split_off_first() {
            None | Some(b'\n' | b'\r') => 0,
            Some(digit @ b' '..=b'`') => (digit - b' ') & 63,
            Some(_) => return Err("Illegal char"),
        });
    }
    if rest.iter().all(|byte| b" `\r\n".contains(byte)) {
        Ok(out.bytes)
    } else {
        Err("Trailing garbage")
    }
}
