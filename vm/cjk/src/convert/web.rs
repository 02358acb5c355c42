//! The tables of the WHATWG Encoding Standard, which hold most of what Python's do.

use encoding_rs::{BIG5, DecoderResult, EUC_JP, EUC_KR, Encoding, GBK, SHIFT_JIS};

pub static ENCODINGS: [&Encoding; 5] = [BIG5, EUC_JP, EUC_KR, GBK, SHIFT_JIS];

/// The one character for a code of two bytes, or of three in EUC-JP.
pub fn character(encoding: &'static Encoding, code: u16) -> Option<char> {
    let bytes: &[u8] = match code.to_be_bytes() {
        [0..0x80, _] => return None,
        [lead, trail @ 0..0x80] if encoding == EUC_JP => &[0x8f, lead, trail | 0x80],
        [lead, trail] => &[lead, trail],
    };
    let (mut decoder, mut units) = (encoding.new_decoder_without_bom_handling(), [0; 8]);
    let (result, _, len) = decoder.decode_to_utf16_without_replacement(bytes, &mut units, true);
    let mut characters = char::decode_utf16(units[..len].iter().copied());
    let first = characters.next()?.ok();
    first.filter(|_| result == DecoderResult::InputEmpty && characters.next().is_none())
}
