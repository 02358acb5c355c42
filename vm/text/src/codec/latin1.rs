//! Latin-1, whose bytes are the first 256 code points.

use encoding_rs::mem;
use taipan_meter::ByteBuf;

use super::shuffle::{self, BATCH, Output};
use crate::{Text, TextBuf, scan};

/// Returns how many bytes were read, which is all.
pub(super) fn decode(out: &mut TextBuf, input: &[u8]) -> usize {
    let mut text: Output = [0; _];
    for batch in input.chunks(BATCH) {
        let len = shuffle::latin1_to_text(batch, &mut text);
        let len = len.unwrap_or_else(|| mem::convert_latin1_to_utf8(batch, &mut text));
        out.bytes_mut().extend_from_slice(&text[..len]);
    }
    input.len()
}

/// Returns the offset of the first code point that is not in Latin-1, or of the end.
pub(super) fn encode(out: &mut ByteBuf, text: &Text) -> usize {
    let ascii = scan::count_before(text.as_bytes(), |block| block.at_least(0x80));
    out.extend_from_slice(text[..ascii].as_bytes());
    let valid = ascii + scan::count_before(text[ascii..].as_bytes(), |block| block.at_least(0xc4));
    if valid > ascii {
        let (mut rest, mut bytes): (_, Output) = (&text[ascii..valid], [0; _]);
        while !rest.is_empty() {
            let batch = rest[..rest.boundary_before(BATCH)].as_bytes();
            let len = shuffle::text_to_latin1(batch, &mut bytes);
            let len = len.unwrap_or_else(|| mem::convert_utf8_to_latin1_lossy(batch, &mut bytes));
            out.extend_from_slice(&bytes[..len]);
            rest = &rest[batch.len()..];
        }
    }
    valid
}
