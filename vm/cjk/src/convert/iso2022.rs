//! ISO 2022: seven-bit bytes, whose meaning is set by escape sequences.
//!
//! An escape sequence *designates* a character set to one of the slots G0 to G2. Bytes are read by
//! G0, or by G1 between a shift out and a shift in. `ESC N` reads one byte by G2.

use taipan_text::{Text, TextBuf};

use super::steps::{Output, decode_in_steps, encode_in_steps, find_pair, first_point};
use super::table::{self, Decoding, Entry, Table};
use super::{Fault, Progress, State};

const ESCAPE: u8 = 0x1b;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
/// The bytes that can change the state.
const CONTROLS: &[u8] = &[ESCAPE, SHIFT_OUT, SHIFT_IN, b'\n'];
const LONGEST_ESCAPE: usize = 16;

// A set is known by the last byte of its escape sequence, with `WIDE` if its codes have two bytes.
const WIDE: u8 = 0x80;
const ASCII: u8 = b'B';
const LATIN_1: u8 = b'A';
const GREEK: u8 = b'F';

// The state holds the set in each slot, and at this index some flags.
const FLAGS: usize = 4;
const IS_SHIFTED: u8 = 1;
/// Inside an escape sequence that is not of ISO 2022, and is passed on as text.
const IS_IN_FOREIGN_ESCAPE: u8 = 2;

pub const ENCODER_STATE: State = [ASCII, ASCII, 0, 0, 0, 0, 0, 0];
pub const DECODER_STATE: State = [ASCII, ASCII, ASCII, 0, 0, 0, 0, 0];

/// The table has the top bit of each byte set, as EUC does.
struct Set {
    mark: u8,
    table: &'static Table,
}

const fn wide(mark: u8, table: &'static Table) -> Set {
    Set { mark: mark | WIDE, table }
}

const JISX0208: Set = wide(b'B', &table::ISO_JISX0208);
const JISX0208_1978: Set = wide(b'@', &table::ISO_JISX0208);
const JISX0212: Set = wide(b'D', &table::ISO_JISX0212);
const KSX1001: Set = wide(b'C', &table::ISO_KSX1001);
const GB2312: Set = wide(b'A', &table::ISO_GB2312);
const ROMAN: Set = Set { mark: b'J', table: &table::ISO_ROMAN };
const KATAKANA: Set = Set { mark: b'I', table: &table::ISO_KATAKANA };

pub struct Iso2022 {
    /// In the order that the encoder tries them.
    sets: &'static [Set],
    /// Which of them has letters with combining marks.
    set_with_pairs: Option<usize>,
    /// Korean goes in G1. Japanese has no shifts, and a longer escape sequence for JIS X 0208.
    is_korean: bool,
    has_g2: bool,
}

const fn japanese(sets: &'static [Set]) -> Iso2022 {
    Iso2022 { sets, set_with_pairs: None, is_korean: false, has_g2: false }
}

pub static KR: Iso2022 = Iso2022 { is_korean: true, ..japanese(&[KSX1001]) };
pub static JP: Iso2022 = japanese(&[JISX0208, ROMAN, JISX0208_1978]);
pub static JP_1: Iso2022 = japanese(&[JISX0208, JISX0212, ROMAN, JISX0208_1978]);
pub static JP_2: Iso2022 = Iso2022 {
    has_g2: true,
    ..japanese(&[JISX0208, JISX0212, KSX1001, GB2312, ROMAN, JISX0208_1978])
};
pub static JP_EXT: Iso2022 = japanese(&[JISX0208, JISX0212, ROMAN, KATAKANA, JISX0208_1978]);
pub static JP_3: Iso2022 = Iso2022 {
    set_with_pairs: Some(1),
    ..japanese(&[
        JISX0208,
        wide(b'O', &table::ISO_2000_PLANE_1),
        wide(b'P', &table::ISO_2000_PLANE_2),
    ])
};
pub static JP_2004: Iso2022 = Iso2022 {
    set_with_pairs: Some(1),
    ..japanese(&[
        JISX0208,
        wide(b'Q', &table::ISO_2004_PLANE_1),
        wide(b'P', &table::ISO_2004_PLANE_2),
    ])
};

fn ends_escape(byte: u8) -> bool {
    matches!(byte, b'@'..=b'Z')
}

#[inline(always)]
fn shift(state: &mut State, is_shifted: bool, out: &mut Output<'_>) {
    if (state[FLAGS] & IS_SHIFTED != 0) != is_shifted {
        state[FLAGS] ^= IS_SHIFTED;
        out.write([if is_shifted { SHIFT_OUT } else { SHIFT_IN }]);
    }
}

#[inline(always)]
fn designate(state: &mut State, slot: usize, mark: u8, out: &mut Output<'_>) {
    if state[slot] != mark {
        state[slot] = mark;
        let (bracket, last) = (b"()"[slot], mark & !WIDE);
        match mark {
            0..WIDE => out.write([ESCAPE, bracket, last]),
            _ if mark == JISX0208.mark => out.write([ESCAPE, b'$', last]),
            _ => out.write([ESCAPE, b'$', bracket, last]),
        }
    }
}

#[inline(always)]
pub fn return_to_ascii(state: &mut State, out: &mut Output<'_>) {
    shift(state, false, out);
    designate(state, 0, ASCII, out);
}

/// The set that bytes are read by.
fn active_mark(state: &State) -> u8 {
    state[usize::from(state[FLAGS] & IS_SHIFTED)]
}

impl Iso2022 {
    pub fn encode(
        &self,
        state: &mut State,
        text: &Text,
        is_final: bool,
        out: &mut Vec<u8>,
    ) -> Progress {
        let with_table = |set: &Set| (set.mark, set.table.encoding());
        let (main_mark, main_table) = with_table(&self.sets[0]);
        let pairs = self.set_with_pairs.map(|index| with_table(&self.sets[index]));
        encode_in_steps(
            text,
            out,
            #[inline(always)]
            |rest, out| {
                if rest[0].is_ascii() {
                    return_to_ascii(state, out);
                    return Ok(out.copy_ascii(rest, b""));
                }
                let (point, len) = first_point(rest);
                let (mark, code, more) = if let Some((mark, table)) = pairs
                    && let Some((code, more)) = find_pair(table, point, &rest[len..], is_final)?
                {
                    (mark, code, more)
                } else if let Some(code) = main_table.get(point) {
                    (main_mark, code, 0)
                } else {
                    let mut others = self.sets[1..].iter().map(with_table);
                    others
                        .find_map(|(mark, it)| Some((mark, it.get(point)?, 0)))
                        .ok_or(Fault::Illegal(1))?
                };
                designate(state, self.is_korean.into(), mark, out);
                shift(state, self.is_korean, out);
                match (code & 0x7f7f).to_be_bytes() {
                    [0, byte] => out.write([byte]),
                    bytes => out.write(bytes),
                }
                Ok(len + more)
            },
        )
    }

    pub fn decode(&self, state: &mut State, bytes: &[u8], out: &mut TextBuf) -> Progress {
        // The table of the active set, from its first code of two bytes until the next control.
        let mut wide_table = None::<&Decoding>;
        let entry_of =
            |table: &Decoding, lead, trail| table.get(u16::from_be_bytes([lead, trail]) | 0x8080);
        decode_in_steps(
            bytes,
            out,
            #[inline(always)]
            |rest, out| {
                if let (Some(table), &[lead @ b' '..0x80, trail @ 0..0x80, ..]) = (wide_table, rest)
                    && out.write_entry(entry_of(table, lead, trail))
                {
                    return Ok(2);
                }
                wide_table = None;
                let (byte, mark) = (rest[0], active_mark(state));
                match byte {
                    _ if state[FLAGS] & IS_IN_FOREIGN_ESCAPE != 0 => {
                        state[FLAGS] &=
                            if ends_escape(byte) { !IS_IN_FOREIGN_ESCAPE } else { u8::MAX };
                        out.write_point(byte.into());
                    }
                    b' '..0x80 if mark == ASCII => return Ok(out.copy_ascii(rest, CONTROLS)),
                    b' '..0x80 => {
                        let set =
                            self.sets.iter().find(|it| it.mark == mark).ok_or(Fault::Illegal(1))?;
                        let table = set.table.decoding();
                        wide_table = Some(table).filter(|_| mark & WIDE != 0);
                        let (entry, len) = match (wide_table, rest.get(1)) {
                            (None, _) => (table.get(u16::from(byte | 0x80)), 1),
                            (_, Some(&trail @ 0..0x80)) => (entry_of(table, byte, trail), 2),
                            (_, Some(_)) => (Entry::NONE, 2),
                            (_, None) => return Err(Fault::Incomplete),
                        };
                        return if out.write_entry(entry) {
                            Ok(len)
                        } else {
                            Err(Fault::Illegal(len))
                        };
                    }
                    0x80.. => return Err(Fault::Illegal(1)),
                    ESCAPE => {
                        let (point, len) = self.read_escape(state, rest)?;
                        if let Some(point) = point {
                            out.write_point(point);
                        }
                        return Ok(len);
                    }
                    SHIFT_OUT if self.is_korean => state[FLAGS] |= IS_SHIFTED,
                    SHIFT_IN if self.is_korean => state[FLAGS] &= !IS_SHIFTED,
                    _ => {
                        state[FLAGS] &= if byte == b'\n' { !IS_SHIFTED } else { u8::MAX };
                        out.write([byte]);
                    }
                }
                Ok(1)
            },
        )
    }

    /// The character that an escape sequence gives, if any, and how many bytes it takes.
    #[inline]
    fn read_escape(&self, state: &mut State, bytes: &[u8]) -> Result<(Option<u32>, usize), Fault> {
        match *bytes {
            [_] => Err(Fault::Incomplete),
            [_, b'(' | b')' | b'$' | b'.' | b'&', ..] => {
                Ok((None, self.read_designation(state, bytes)?))
            }
            [_, b'N'] if self.has_g2 => Err(Fault::Incomplete),
            [_, b'N', byte, ..] if self.has_g2 => {
                let point = match (state[2], byte ^ 0x80) {
                    (ASCII, 0x80..) => Some(byte.into()),
                    // A table has no room for U+0000.
                    (LATIN_1, code @ 0x80..) | (GREEK, code @ 0) => Some(code.into()),
                    (GREEK, code) => table::ISO_GREEK.decoding().get(code.into()).point(),
                    _ => None,
                };
                point.map(|point| (Some(point), 3)).ok_or(Fault::Illegal(3))
            }
            _ => {
                state[FLAGS] |= IS_IN_FOREIGN_ESCAPE;
                Ok((Some(ESCAPE.into()), 1))
            }
        }
    }

    fn read_designation(&self, state: &mut State, bytes: &[u8]) -> Result<usize, Fault> {
        let mut last = 1;
        while !ends_escape(*bytes.get(last).ok_or(Fault::Incomplete)?) {
            // `ESC & @` announces the 1990 edition, and belongs with the escape sequence after it.
            last += if !self.is_korean && bytes[last..].starts_with(b"&@") { 3 } else { 1 };
            if last >= LONGEST_ESCAPE {
                return Err(Fault::Illegal(1));
            }
        }
        let illegal = Fault::Illegal(last + 1);
        let (slot, mark) = match bytes[1..=last] {
            [b'(', mark] => (0, mark),
            [b')', mark] => (1, mark),
            [b'.', mark] if self.has_g2 => (2, mark),
            [b'$', mark] | [b'$', b'(', mark] => (0, mark | WIDE),
            [b'$', b')', mark] => (1, mark | WIDE),
            [_, _, ESCAPE, b'$', b'B'] if !self.is_korean => (0, JISX0208.mark),
            _ => return Err(illegal),
        };
        let is_known = mark == ASCII
            || self.has_g2 && matches!(mark, LATIN_1 | GREEK)
            || self.sets.iter().any(|it| it.mark == mark);
        state[slot] = Some(mark).filter(|_| is_known).ok_or(illegal)?;
        Ok(last + 1)
    }
}
