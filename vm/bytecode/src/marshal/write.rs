//! Writes marshal data.

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;
use taipan_text::{ByteBuf, Text};

use super::{Collection, DIGIT_BITS, Scalar, tag};
use crate::{Bytecode, Outline};

/// Writes one piece at a time; the caller walks its own values. Lengths must fit in 31 bits.
pub struct Writer {
    data: ByteBuf,
    version: u32,
    shared_count: u32,
    share_next: bool,
}

impl Writer {
    pub fn new(version: u32) -> Writer {
        Writer { data: ByteBuf::new(), version, shared_count: 0, share_next: false }
    }

    pub fn finish(self) -> ByteBuf {
        self.data
    }

    /// Marks the next value, which is no singleton, as shared. Returns the index that names it.
    pub fn share_next(&mut self) -> u32 {
        self.share_next = true;
        self.shared_count += 1;
        self.shared_count - 1
    }

    pub fn reference(&mut self, index: u32) {
        self.tag(tag::REFERENCE);
        self.word(index);
    }

    pub fn scalar(&mut self, scalar: Scalar<'_>) {
        match scalar {
            Scalar::None => self.tag(tag::NONE),
            Scalar::Ellipsis => self.tag(tag::ELLIPSIS),
            Scalar::StopIteration => self.tag(tag::STOP_ITERATION),
            Scalar::Bool(truth) => self.tag(if truth { tag::TRUE } else { tag::FALSE }),
            Scalar::Int(number) => self.int(&number.into()),
            Scalar::BigInt(number) => self.int(number),
            Scalar::Float(number) => self.floats(tag::FLOAT, tag::DECIMAL_FLOAT, &[number]),
            Scalar::Complex(real, imaginary) => {
                self.floats(tag::COMPLEX, tag::DECIMAL_COMPLEX, &[real, imaginary]);
            }
            Scalar::Bytes(bytes) => self.counted(tag::BYTES, bytes),
            Scalar::Str { text, interned } => self.text(text, interned),
        }
    }

    /// The items follow.
    pub fn begin_tuple(&mut self, length: usize) {
        match u8::try_from(length) {
            Ok(length) if self.version >= 4 => {
                self.tag(tag::SHORT_TUPLE);
                self.data.push(length);
            }
            _ => self.sized(tag::TUPLE, length),
        }
    }

    pub fn begin_frozen_set(&mut self, length: usize) {
        self.sized(tag::FROZEN_SET, length);
    }

    /// A dict's keys and values follow in turn, and then [`Writer::end_dict`].
    pub fn begin_collection(&mut self, kind: Collection, length: usize) {
        match kind {
            Collection::List => self.sized(tag::LIST, length),
            Collection::Set => self.sized(tag::SET, length),
            Collection::Dict => self.tag(tag::DICT),
        }
    }

    pub fn end_dict(&mut self) {
        self.tag(tag::END);
    }

    /// The start, stop and step follow.
    pub fn begin_slice(&mut self) {
        self.tag(tag::SLICE);
    }

    /// The constants, names, local names, local kinds, file name, name and qualified name follow,
    /// and then [`Writer::end_code`].
    pub fn begin_code(&mut self, code: &Bytecode) {
        self.tag(tag::CODE);
        let counts = [code.arg_count, code.positional_only_count, code.keyword_only_count];
        counts.into_iter().chain([code.stack_size, code.flags]).for_each(|word| self.word(word));
        self.counted(tag::BYTES, &code.instructions);
    }

    pub fn end_code(&mut self, code: &Bytecode) {
        self.word(code.first_line);
        self.counted(tag::BYTES, &code.line_table);
        self.counted(tag::BYTES, &code.exception_table);
    }

    /// The file name, name and qualified name follow.
    pub(super) fn begin_packed(&mut self, it: Outline, compressed: &[u8]) {
        self.counted(tag::PACKED, compressed);
        let counts = [it.arg_count, it.positional_only_count, it.keyword_only_count];
        let rest = [it.flags, it.first_line, it.local_count, it.free_count];
        counts.into_iter().chain(rest).for_each(|word| self.word(word));
    }

    fn tag(&mut self, tag: u8) {
        self.data.push(if std::mem::take(&mut self.share_next) { tag | tag::SHARED } else { tag });
    }

    fn word(&mut self, word: u32) {
        self.data.extend(word.to_le_bytes());
    }

    fn sized(&mut self, tag: u8, length: usize) {
        self.tag(tag);
        self.word(length as u32);
    }

    fn counted(&mut self, tag: u8, bytes: &[u8]) {
        self.sized(tag, bytes.len());
        self.data.extend_from_slice(bytes);
    }

    fn short(&mut self, bytes: &[u8]) {
        self.data.push(bytes.len() as u8);
        self.data.extend_from_slice(bytes);
    }

    fn text(&mut self, text: &Text, interned: bool) {
        let pick = |plain, kept| if interned && self.version >= 3 { kept } else { plain };
        if self.version < 4 || !text.is_ascii() {
            self.counted(pick(tag::STR, tag::INTERNED), text.as_bytes());
        } else if text.byte_len() < 256 {
            self.tag(pick(tag::SHORT_ASCII, tag::SHORT_ASCII_INTERNED));
            self.short(text.as_bytes());
        } else {
            self.counted(pick(tag::ASCII, tag::ASCII_INTERNED), text.as_bytes());
        }
    }

    fn floats(&mut self, binary_tag: u8, decimal_tag: u8, numbers: &[f64]) {
        self.tag(if self.version > 1 { binary_tag } else { decimal_tag });
        for number in numbers {
            if self.version > 1 {
                self.data.extend(number.to_le_bytes());
            } else {
                self.short(format!("{number:?}").as_bytes());
            }
        }
    }

    fn int(&mut self, number: &IBig) {
        if let Ok(small) = i32::try_from(number) {
            self.tag(tag::INT);
            return self.word(small as u32);
        }
        let digits = number.unsigned_abs().to_chunks(DIGIT_BITS);
        let count = digits.len() as i32;
        self.tag(tag::LONG);
        self.word(if *number < IBig::ZERO { -count } else { count } as u32);
        for digit in &digits {
            self.data.extend(u16::try_from(digit).expect("a digit has 15 bits").to_le_bytes());
        }
    }
}
