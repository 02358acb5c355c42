//! Strict UTF-8.

use super::{Decoded, Fault, fault, is_surrogate};
use crate::{Text, TextBuf, Units, scan};
use taipan_meter::ByteBuf;

#[inline]
pub(super) fn decode(out: &mut TextBuf, input: &[u8], is_final: bool) -> Decoded {
    let ascii = scan::count_before(input, |block| block.at_least(0x80));
    let error = str::from_utf8(&input[ascii..]).err();
    let valid = error.map_or(input.len(), |error| ascii + error.valid_up_to());
    out.push_text(Text::from_trusted_bytes(&input[..valid]));
    match (error.map(|error| error.error_len()), &input[valid..]) {
        (None, _) => Ok(valid),
        // Half a surrogate waits too, for the sake of `surrogatepass`.
        (Some(None), _) | (_, [0xed, 0xa0..=0xbf]) if !is_final => Ok(valid),
        (Some(None), _) => fault(valid, input.len(), "unexpected end of data"),
        (Some(Some(length)), [0xc2..=0xf4, ..]) => {
            fault(valid, valid + length, "invalid continuation byte")
        }
        _ => fault(valid, valid + 1, "invalid start byte"),
    }
}

pub(super) fn encode(out: &mut ByteBuf, text: &Text) -> Result<(), Fault> {
    let bytes = text.as_bytes();
    let surrogate = text.first_surrogate();
    out.extend_from_slice(&bytes[..surrogate.unwrap_or(bytes.len())]);
    surrogate.map_or(Ok(()), |at| {
        fault(at, at + text[at..].leading(is_surrogate), "surrogates not allowed")
    })
}
