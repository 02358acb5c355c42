//! Writes marshal data.

use std::collections::HashMap;

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;
use taipan_text::ByteBuf;
use taipan_text::{Text, TextBuf};

use super::{Collection, DIGIT_BITS, Scalar, VERSION, tag};
use crate::{Bytecode, CodeUnit, Constant};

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

/// Marshals compiled code, writing each distinct string once.
pub fn write_code(code: &CodeUnit) -> ByteBuf {
    let mut writer = CodeWriter { writer: Writer::new(VERSION), strings: HashMap::new() };
    writer.code(code);
    writer.writer.finish()
}

struct CodeWriter<'a> {
    writer: Writer,
    strings: HashMap<(&'a Text, bool), u32>,
}

impl<'a> CodeWriter<'a> {
    fn code(&mut self, code: &'a CodeUnit) {
        self.writer.begin_code(&code.bytecode);
        self.writer.begin_tuple(code.constants.len());
        self.constants(&code.constants);
        self.names(&code.names);
        self.names(&code.local_names);
        self.writer.scalar(Scalar::Bytes(&code.bytecode.local_kinds));
        for text in [&code.filename, &code.name, &code.qualified_name] {
            self.text(text, true);
        }
        self.writer.end_code(&code.bytecode);
    }

    fn names(&mut self, names: &'a [TextBuf]) {
        self.writer.begin_tuple(names.len());
        names.iter().for_each(|name| self.text(name, true));
    }

    fn text(&mut self, text: &'a Text, interned: bool) {
        if let Some(&index) = self.strings.get(&(text, interned)) {
            return self.writer.reference(index);
        }
        self.strings.insert((text, interned), self.writer.share_next());
        self.writer.scalar(Scalar::Str { text, interned });
    }

    fn constants(&mut self, constants: &'a [Constant]) {
        constants.iter().for_each(|constant| self.constant(constant));
    }

    fn constant(&mut self, constant: &'a Constant) {
        match constant {
            Constant::None => self.writer.scalar(Scalar::None),
            Constant::Ellipsis => self.writer.scalar(Scalar::Ellipsis),
            Constant::Bool(truth) => self.writer.scalar(Scalar::Bool(*truth)),
            Constant::Int(number) => self.writer.scalar(Scalar::BigInt(number)),
            Constant::Float(number) => self.writer.scalar(Scalar::Float(*number)),
            Constant::Complex(real, imaginary) => {
                self.writer.scalar(Scalar::Complex(*real, *imaginary));
            }
            Constant::Bytes(bytes) => self.writer.scalar(Scalar::Bytes(bytes)),
            Constant::Str(text) => {
                let in_names = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
                self.text(text, text.as_bytes().iter().all(in_names));
            }
            Constant::Tuple(items) => {
                self.writer.begin_tuple(items.len());
                self.constants(items);
            }
            Constant::FrozenSet(items) => {
                self.writer.begin_frozen_set(items.len());
                self.constants(items);
            }
            Constant::Slice(bounds) => {
                self.writer.begin_slice();
                self.constants(&bounds[..]);
            }
            Constant::Code(code) => self.code(code),
        }
    }
}
