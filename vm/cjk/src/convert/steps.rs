//! The loop that every conversion runs, a character at a time.
//!
//! Output is gathered on the stack, where a write needs no check for room. With everything here
//! inlined, the loop keeps its positions in registers.

use taipan_text::{Text, TextBuf};

use super::table::{Encoding, Entry};
use super::{Fault, Progress};

/// The most that one step may write, unless it minds the room itself.
const LONGEST_STEP: usize = 16;
const BATCH_SIZE: usize = 512;

pub struct Output<'a> {
    batch: &'a mut [u8; BATCH_SIZE + LONGEST_STEP],
    len: usize,
}

impl Output<'_> {
    #[inline(always)]
    pub fn write<const N: usize>(&mut self, bytes: [u8; N]) {
        let room = self.batch[self.len % BATCH_SIZE..].first_chunk_mut();
        *room.expect("no step writes more than the margin") = bytes;
        self.len += N;
    }

    /// Writes a character as UTF-8.
    #[inline(always)]
    pub fn write_point(&mut self, point: u32) {
        let character = char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER);
        self.len += character.encode_utf8(&mut self.batch[self.len % BATCH_SIZE..]).len();
    }

    /// Writes what an entry stands for, and says whether that is anything.
    #[inline(always)]
    pub fn write_entry(&mut self, entry: Entry) -> bool {
        if let Some(point) = entry.usual_point() {
            let bits = |shift: u32| (point >> shift) as u8 & 0x3f;
            self.write([0xe0 | bits(12), 0x80 | bits(6), 0x80 | bits(0)]);
        } else if let Some(point) = entry.point() {
            self.write_point(point);
        } else if let Some((first, second)) = entry.pair() {
            self.write_point(first);
            self.write_point(second);
        } else {
            return false;
        }
        true
    }

    /// Encodes some of the characters of three bytes that `text` starts with, for as long as
    /// `code_of` has two bytes for them. Returns how much of the text that was.
    #[inline(always)]
    pub fn encode_usual(&mut self, text: &[u8], code_of: impl Fn(u16) -> Option<u16>) -> usize {
        let mut count = 0;
        let room = self.batch[self.len % BATCH_SIZE..BATCH_SIZE].as_chunks_mut().0;
        for (slot, character) in room.iter_mut().zip(text.as_chunks().0) {
            let Some(code) = usual_point(*character).and_then(&code_of) else { break };
            (*slot, count) = (code.to_be_bytes(), count + 1);
        }
        self.len += 2 * count;
        3 * count
    }

    /// Copies some of the ASCII that `input` starts with, and returns how much. It stops at `except`.
    #[inline(always)]
    pub fn copy_ascii(&mut self, input: &[u8], except: &[u8]) -> usize {
        const ONES: u64 = u64::MAX / 0xff;
        let Some(bytes) = input.first_chunk() else {
            let is_plain = input[0].is_ascii() && !except.contains(&input[0]);
            self.write([input[0]]);
            self.len -= usize::from(!is_plain);
            return is_plain.into();
        };
        // Subtracting sets the top bit of the first byte that the xor has made zero.
        let word = u64::from_le_bytes(*bytes);
        let found =
            |stops, byte: &u8| stops | (word ^ (ONES * u64::from(*byte))).wrapping_sub(ONES);
        let len = (except.iter().fold(word, found) & (ONES * 0x80)).trailing_zeros() as usize / 8;
        self.write(*bytes);
        self.len -= bytes.len() - len;
        len
    }
}

/// Calls `step` with what is left of the input, which is not empty, to learn how much it took.
#[inline(always)]
fn in_steps(
    input: &[u8],
    mut flush: impl FnMut(&[u8]),
    mut step: impl FnMut(&[u8], &mut Output<'_>) -> Result<usize, Fault>,
) -> Progress {
    let (mut rest, mut fault) = (input, None);
    let batch = &mut [0; BATCH_SIZE + LONGEST_STEP];
    while !rest.is_empty() && fault.is_none() {
        let mut out = Output { batch, len: 0 };
        while !rest.is_empty() && out.len < BATCH_SIZE - LONGEST_STEP {
            match step(rest, &mut out) {
                Ok(len) => rest = &rest[len..],
                Err(found) => {
                    fault = Some(found);
                    break;
                }
            }
        }
        flush(&out.batch[..out.len]);
    }
    (input.len() - rest.len(), fault)
}

#[inline(always)]
pub fn encode_in_steps(
    text: &Text,
    out: &mut Vec<u8>,
    step: impl FnMut(&[u8], &mut Output<'_>) -> Result<usize, Fault>,
) -> Progress {
    in_steps(text.as_bytes(), |bytes| out.extend_from_slice(bytes), step)
}

/// Each step writes whole characters.
#[inline(always)]
pub fn decode_in_steps(
    bytes: &[u8],
    out: &mut TextBuf,
    step: impl FnMut(&[u8], &mut Output<'_>) -> Result<usize, Fault>,
) -> Progress {
    in_steps(bytes, |text| out.push_text(Text::from_trusted_bytes(text)), step)
}

#[inline(always)]
fn usual_point(bytes: [u8; 3]) -> Option<u16> {
    let [first, second, third] = [u16::from(bytes[0]), bytes[1].into(), bytes[2].into()];
    (first >> 4 == 0xe).then_some(first << 12 | (second & 0x3f) << 6 | third & 0x3f)
}

/// The first code point of text that is not empty, and its length.
#[inline(always)]
pub fn first_point(text: &[u8]) -> (u32, usize) {
    if let Some(point) = text.first_chunk().copied().and_then(usual_point) {
        return (point.into(), 3);
    }
    let mut points = Text::from_trusted_bytes(text).code_points();
    (points.next().unwrap_or(0), text.len() - points.rest().byte_len())
}

/// The code for `first` together with the start of `rest`, and how much of `rest` that takes.
#[inline(always)]
pub fn find_pair(
    table: &Encoding,
    first: u32,
    rest: &[u8],
    is_final: bool,
) -> Result<Option<(u16, usize)>, Fault> {
    if !table.starts_pair(first) {
        return Ok(None);
    } else if rest.is_empty() {
        return if is_final { Ok(None) } else { Err(Fault::Incomplete) };
    }
    let (second, len) = first_point(rest);
    Ok(table.pair(first, second).map(|code| (code, len)))
}

/// Appends what one step writes, outside any loop.
pub fn write_alone(out: &mut Vec<u8>, step: impl FnOnce(&mut Output<'_>)) {
    let mut output = Output { batch: &mut [0; BATCH_SIZE + LONGEST_STEP], len: 0 };
    step(&mut output);
    out.extend_from_slice(&output.batch[..output.len]);
}
