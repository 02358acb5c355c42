//! The input that has not been parsed yet, as UTF-8, and positions in it.

use std::cell::Cell;

use taipan_text::Text;

use super::event::ByteTable;
use super::{Code, Outcome, Sink};

/// Stands for input that is no character. It is never valid in UTF-8.
const UNDECODABLE: u8 = 0xff;
/// The first byte of a longer character, which stands for one that was cut short.
const UNFINISHED: u8 = 0xf0;
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Default)]
pub enum Encoding {
    #[default]
    Utf8,
    Ascii,
    Utf16 {
        is_big_endian: bool,
    },
    Table(Box<ByteTable>),
}

impl Encoding {
    pub fn named(name: &str, sink: &mut dyn Sink) -> Outcome<Encoding> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "utf-8" => Encoding::Utf8,
            "us-ascii" => Encoding::Ascii,
            "utf-16" | "utf-16be" => Encoding::Utf16 { is_big_endian: true },
            "utf-16le" => Encoding::Utf16 { is_big_endian: false },
            "iso-8859-1" => {
                Encoding::Table(Box::new(std::array::from_fn(|byte| Some(char::from(byte as u8)))))
            }
            _ => {
                let table = sink.byte_table(name)?;
                let is_markup = |it: char| {
                    (it.is_ascii_graphic() || " \t\r\n".contains(it)) && !"$@\\^`{}~".contains(it)
                };
                let moves_markup = (0..=u8::MAX).map(char::from).zip(*table).any(|(byte, it)| {
                    it != Some(byte) && (is_markup(byte) || it.is_some_and(is_markup))
                });
                if moves_markup {
                    return Err(Code::UnknownEncoding.into());
                }
                Encoding::Table(table)
            }
        })
    }

    /// What the first bytes of a document give away.
    pub fn evident(head: &[u8]) -> Option<Encoding> {
        match head {
            [0xfe, 0xff, ..] | [0, _, ..] => Some(Encoding::Utf16 { is_big_endian: true }),
            [0xff, 0xfe, ..] | [_, 0, ..] => Some(Encoding::Utf16 { is_big_endian: false }),
            _ => head.starts_with(BYTE_ORDER_MARK).then_some(Encoding::Utf8),
        }
    }

    /// How many bytes of the document `text` came from.
    fn source_len(&self, text: &[u8]) -> usize {
        match self {
            Encoding::Utf8 | Encoding::Ascii => text.len(),
            Encoding::Table(_) => count_characters(text),
            Encoding::Utf16 { .. } => {
                2 * (count_characters(text) + text.iter().filter(|it| **it >= 0xf0).count())
            }
        }
    }

    /// Turns text back into the bytes that it came from.
    pub fn encode(&self, text: &[u8]) -> Vec<u8> {
        let decoded = || String::from_utf8_lossy(text);
        match self {
            Encoding::Utf8 | Encoding::Ascii => text.to_vec(),
            Encoding::Table(table) => {
                let byte = |wanted| table.iter().position(|it| *it == Some(wanted));
                decoded().chars().map(|it| byte(it).map_or(b'?', |byte| byte as u8)).collect()
            }
            Encoding::Utf16 { is_big_endian } => {
                let bytes = if *is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                decoded().encode_utf16().flat_map(bytes).collect()
            }
        }
    }
}

fn count_characters(text: &[u8]) -> usize {
    Text::from_trusted_bytes(text).count_code_points()
}

fn push_character(text: &mut Vec<u8>, character: Option<char>) {
    match character {
        Some(character) if character.is_ascii() => text.push(character as u8),
        Some(character) => text.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => text.push(UNDECODABLE),
    }
}

#[derive(Clone, Copy)]
pub struct Position {
    /// From 1.
    pub line: usize,
    /// From 0, in characters.
    pub column: usize,
    pub byte_index: usize,
}

impl Default for Position {
    fn default() -> Position {
        Position { line: 1, column: 0, byte_index: 0 }
    }
}

#[derive(Default)]
pub struct Input {
    pub text: Vec<u8>,
    pub encoding: Encoding,
    /// The bytes of UTF-8 that have been dropped from before `text`.
    pub discarded: usize,
    /// The end of a piece of UTF-16, when that is less than a character.
    undecoded: Vec<u8>,
    /// The last offset that was asked about. Lines are counted from there, and only on demand.
    counted: Cell<(usize, Position)>,
}

impl Input {
    pub fn append(&mut self, bytes: &[u8]) {
        let text = &mut self.text;
        match &self.encoding {
            Encoding::Utf8 => text.extend_from_slice(bytes),
            Encoding::Ascii => {
                text.extend(bytes.iter().map(|it| if it.is_ascii() { *it } else { UNDECODABLE }))
            }
            Encoding::Table(table) => {
                bytes.iter().for_each(|byte| push_character(text, table[usize::from(*byte)]))
            }
            Encoding::Utf16 { is_big_endian } => {
                let unit = if *is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                self.undecoded.extend_from_slice(bytes);
                let units = match self.undecoded.as_chunks().0 {
                    [whole @ .., last] if (0xd800..0xdc00).contains(&unit(*last)) => whole,
                    whole => whole,
                };
                char::decode_utf16(units.iter().copied().map(unit))
                    .for_each(|it| push_character(text, it.ok()));
                self.undecoded.drain(..units.len() * 2);
            }
        }
    }

    /// Marks the end of the document.
    pub fn close(&mut self) {
        if self.undecoded.len() >= 2 {
            self.text.push(UNFINISHED);
        }
    }

    pub fn has_odd_byte(&self) -> bool {
        self.undecoded.len() == 1
    }

    /// Decodes again from `offset` on, where the bytes have been taken for UTF-8.
    pub fn switch(&mut self, offset: usize, encoding: Encoding) {
        if !matches!(encoding, Encoding::Utf8) {
            self.position(offset);
            let rest = self.text.split_off(offset);
            self.encoding = encoding;
            self.append(&rest);
        }
    }

    pub fn discard(&mut self, len: usize) {
        if len > 0 {
            self.counted.set((0, self.position(len)));
            self.text.drain(..len);
            self.discarded += len;
        }
    }

    /// `offset` is at least the last one given, and does not split a CR from its LF.
    pub fn position(&self, offset: usize) -> Position {
        let (from, mut position) = self.counted.get();
        let Some(passed) = self.text.get(from..offset) else { return position };
        position.byte_index += self.encoding.source_len(passed);
        match memchr::memrchr2(b'\n', b'\r', passed) {
            Some(last) => {
                let lone_returns = memchr::memchr_iter(b'\r', passed)
                    .filter(|at| passed.get(at + 1) != Some(&b'\n'));
                position.line += memchr::memchr_iter(b'\n', passed).count() + lone_returns.count();
                position.column = count_characters(&passed[last + 1..]);
            }
            None => position.column += count_characters(passed),
        }
        self.counted.set((offset, position));
        position
    }
}
