//! Latin-1, whose bytes are the first 256 code points.

use encoding_rs::mem;
use taipan_meter::ByteBuf;

use super::shuffle::{self, BATCH};
use crate::{Text, TextBuf, scan};

/// Returns how many bytes were read, which is all.
pub(super) fn decode(out: &mut TextBuf, input: &[u8]) -> usize {
    for batch in input.chunks(BATCH) {
        shuffle::append(out.bytes_mut(), 2 * batch.len(), |room| {
            let len = shuffle::latin1_to_text(batch, room);
            len.unwrap_or_else(|| mem::convert_latin1_to_utf8(batch, room))
        });
    }
    input.len()
}

/// Returns the offset of the first code point that is not in Latin-1, or of the end.
pub(super) fn encode(out: &mut ByteBuf, text: &Text) -> usize {
    let valid = scan::count_below(text.as_bytes(), 0xc4);
    let mut rest = &text[..valid];
    while !rest.is_empty() {
        let batch = rest[..rest.boundary_before(BATCH)].as_bytes();
        shuffle::append(out, batch.len(), |room| {
            let len = shuffle::text_to_latin1(batch, room);
            len.unwrap_or_else(|| mem::convert_utf8_to_latin1_lossy(batch, room))
        });
        rest = &rest[batch.len()..];
    }
    valid
}
