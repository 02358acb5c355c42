//! The codecs in which a character's bytes do not depend on what came before.

use taipan_text::{Text, TextBuf};

use super::steps::{decode_in_steps, encode_in_steps, find_pair, first_point};
use super::table::{Decoding, Entry, GB18030_RANGES, Table};
use super::{Fault, Progress};

pub struct Stateless {
    pub table: &'static Table,
    pub extension: Extension,
}

/// What there is besides codes of one and two bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    None,
    /// In EUC-JP, [`THIRD_SET`] and two more bytes.
    ThreeBytes,
    /// In GB 18030, a number for each other character, in the digits of [`FOUR_BYTE_DIGITS`].
    FourBytes,
    /// In EUC-KR, [`FILLER`] and the three letters of a syllable that has no code.
    SpelledSyllables,
}

const THIRD_SET: u8 = 0x8f;

/// The byte for zero, and the radix.
const FOUR_BYTE_DIGITS: [(u8, u32); 4] = [(0x81, 126), (b'0', 10), (0x81, 126), (b'0', 10)];
/// The number of U+10000, from which on the characters are in order.
const FIRST_ASTRAL_NUMBER: u32 = 189_000;

/// Also stands for a missing last letter.
const FILLER: [u8; 2] = [0xa4, 0xd4];
const FIRST_SYLLABLE: u32 = 0xac00;
/// The second byte of each letter that can come first, second and last, in Unicode's order.
const LETTERS: [&[u8]; 3] = [
    b"\xa1\xa2\xa4\xa7\xa8\xa9\xb1\xb2\xb3\xb5\xb6\xb7\xb8\xb9\xba\xbb\xbc\xbd\xbe",
    b"\xbf\xc0\xc1\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xcb\xcc\xcd\xce\xcf\xd0\xd1\xd2\xd3",
    b"\xd4\xa1\xa2\xa3\xa4\xa5\xa6\xa7\xa9\xaa\xab\xac\xad\xae\xaf\xb0\xb1\xb2\xb4\xb5\xb6\xb7\xb8\xba\xbb\xbc\xbd\xbe",
];

/// Some forms of Shift JIS give these bytes other meanings.
const VARIANT_ASCII: &[u8] = b"\\~";

impl Stateless {
    /// The bits that are set in every code of two bytes.
    fn two_byte_bits(&self) -> u16 {
        if self.extension == Extension::ThreeBytes { 0x8080 } else { 0x8000 }
    }

    pub fn decode(&self, bytes: &[u8], out: &mut TextBuf) -> Progress {
        let (table, bits) = (self.table.decoding(), self.two_byte_bits());
        decode_in_steps(
            bytes,
            out,
            #[inline(always)]
            |rest, out| {
                if let Some(code) = rest.first_chunk().copied().map(u16::from_be_bytes)
                    && code & bits == bits
                    && table.get(code).usual_point().is_some()
                {
                    out.write_entry(table.get(code));
                    return Ok(2);
                } else if let len @ 1.. = out.copy_ascii(rest, VARIANT_ASCII) {
                    return Ok(len);
                }
                let (entry, len) = match table.get(rest[0].into()) {
                    Entry::LEAD => self.long_entry(table, rest)?,
                    single => (single, 1),
                };
                match out.write_entry(entry) {
                    true => Ok(len),
                    false => Err(Fault::Illegal(if entry == Entry::WITHHELD { len } else { 1 })),
                }
            },
        )
    }

    fn long_entry(&self, table: &Decoding, bytes: &[u8]) -> Result<(Entry, usize), Fault> {
        let get = |lead, trail| table.get(u16::from_be_bytes([lead, trail]));
        match (self.extension, bytes) {
            (Extension::ThreeBytes, &[THIRD_SET, lead @ 0x80..=0xff, trail @ 0x80..=0xff, ..]) => {
                Ok((get(lead, trail & 0x7f), 3))
            }
            (Extension::ThreeBytes, [THIRD_SET, _]) => Err(Fault::Incomplete),
            (Extension::ThreeBytes, [THIRD_SET, _, ..] | [_, 0..0x80, ..]) => {
                Err(Fault::Illegal(1))
            }
            (Extension::FourBytes, [_, b'0'..=b'9', ..]) => whole(bytes, decode_four_bytes),
            (Extension::SpelledSyllables, _) if bytes.starts_with(&FILLER) => {
                whole(bytes, decode_syllable)
            }
            (_, &[lead, trail, ..]) => Ok((get(lead, trail), 2)),
            _ => Err(Fault::Incomplete),
        }
    }

    pub fn encode(&self, text: &Text, is_final: bool, out: &mut Vec<u8>) -> Progress {
        let (table, bits) = (self.table.encoding(), self.two_byte_bits());
        encode_in_steps(
            text,
            out,
            #[inline(always)]
            |rest, out| {
                let len = match rest[0].is_ascii() {
                    true => out.copy_ascii(rest, VARIANT_ASCII),
                    false => out.encode_usual(rest, |point| {
                        Some(table.get_unpaired(point)).filter(|code| code & bits == bits)
                    }),
                };
                if len > 0 {
                    return Ok(len);
                }
                let (point, len) = first_point(rest);
                let (code, len) = match find_pair(table, point, &rest[len..], is_final)? {
                    Some((code, more)) => (Some(code), len + more),
                    None => (table.get(point), len),
                };
                match (code, self.extension) {
                    (Some(code), _) if code & bits == bits => out.write(code.to_be_bytes()),
                    (Some(code @ ..0x100), _) => out.write([code as u8]),
                    (Some(code), _) => out.write([THIRD_SET, (code >> 8) as u8, code as u8 | 0x80]),
                    (None, Extension::FourBytes) => {
                        out.write(encode_four_bytes(point).ok_or(Fault::Illegal(1))?)
                    }
                    (None, Extension::SpelledSyllables) => {
                        out.write(encode_syllable(point).ok_or(Fault::Illegal(1))?)
                    }
                    (None, _) => return Err(Fault::Illegal(1)),
                }
                Ok(len)
            },
        )
    }
}

fn whole<const N: usize>(
    bytes: &[u8],
    decode: fn(&[u8; N]) -> Result<Entry, Fault>,
) -> Result<(Entry, usize), Fault> {
    Ok((decode(bytes.first_chunk().ok_or(Fault::Incomplete)?)?, N))
}

fn decode_four_bytes(bytes: &[u8; 4]) -> Result<Entry, Fault> {
    let mut number = 0;
    for (byte, (zero, radix)) in bytes.iter().zip(FOUR_BYTE_DIGITS) {
        let digit = u32::from(byte.wrapping_sub(zero));
        number = Some(number * radix + digit).filter(|_| digit < radix).ok_or(Fault::Illegal(1))?;
    }
    Ok(match number.checked_sub(FIRST_ASTRAL_NUMBER) {
        Some(offset) => Entry::of(0x10000 + offset),
        // The table counts from 1, since 0 is no code.
        None => u16::try_from(number + 1)
            .map_or(Entry::NONE, |code| GB18030_RANGES.decoding().get(code)),
    })
}

fn encode_four_bytes(point: u32) -> Option<[u8; 4]> {
    let mut number = match point.checked_sub(0x10000) {
        Some(offset) => FIRST_ASTRAL_NUMBER + offset,
        None => u32::from(GB18030_RANGES.encoding().get(point)?) - 1,
    };
    let mut bytes = [0; 4];
    for (byte, (zero, radix)) in bytes.iter_mut().zip(FOUR_BYTE_DIGITS).rev() {
        (*byte, number) = (zero + (number % radix) as u8, number / radix);
    }
    Some(bytes)
}

fn decode_syllable(bytes: &[u8; 8]) -> Result<Entry, Fault> {
    let mut number = 0;
    for ([row, letter], letters) in bytes[FILLER.len()..].as_chunks().0.iter().zip(LETTERS) {
        let index = letters.iter().position(|it| it == letter).filter(|_| *row == FILLER[0]);
        number = number * letters.len() + index.ok_or(Fault::Illegal(1))?;
    }
    Ok(Entry::of(FIRST_SYLLABLE + number as u32))
}

fn encode_syllable(point: u32) -> Option<[u8; 8]> {
    let ([initials, vowels, finals], [row, filler]) = (LETTERS, FILLER);
    let number = point.checked_sub(FIRST_SYLLABLE)? as usize;
    let initial = *initials.get(number / finals.len() / vowels.len())?;
    let (vowel, last) =
        (vowels[number / finals.len() % vowels.len()], finals[number % finals.len()]);
    Some([row, filler, row, initial, row, vowel, row, last])
}
