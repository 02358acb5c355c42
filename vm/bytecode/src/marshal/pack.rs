//! Writes compiled code with its functions packed.

use std::collections::HashMap;

use taipan_text::{ByteBuf, Text, TextBuf};

use super::{DEEPEST_PACKED, LARGEST_PACKED, Scalar, VERSION, Writer};
use crate::{CodeUnit, Constant, flags};

/// Only Taipan can read the result. All of the code is taken to be from one file.
pub fn write_packed(code: &CodeUnit) -> ByteBuf {
    write(code, &code.filename, [&code.name, &code.qualified_name])
}

fn write<'a>(code: &'a CodeUnit, filename: &'a Text, names: [&'a Text; 2]) -> ByteBuf {
    let mut writer = CodeWriter { writer: Writer::new(VERSION), strings: HashMap::new(), filename };
    writer.code(code, names);
    writer.writer.finish()
}

/// Whether reading these takes at most so many levels of containers and of code.
fn are_shallow(constants: &[Constant], levels: u32) -> bool {
    let inner = |items: &[Constant], cost| levels > cost && are_shallow(items, levels - cost);
    constants.iter().all(|constant| match constant {
        Constant::Tuple(items) | Constant::FrozenSet(items) => inner(items, 1),
        Constant::Slice(bounds) => inner(&bounds[..], 1),
        Constant::Code(code) => inner(&code.constants, 2),
        _ => true,
    })
}

/// Writes each distinct string once.
struct CodeWriter<'a> {
    writer: Writer,
    strings: HashMap<(&'a Text, bool), u32>,
    /// Empty inside a packed function, whose file may have moved by the time that it is unpacked.
    filename: &'a Text,
}

impl<'a> CodeWriter<'a> {
    fn code(&mut self, code: &'a CodeUnit, names: [&'a Text; 2]) {
        self.writer.begin_code(&code.bytecode);
        self.writer.begin_tuple(code.constants.len());
        self.constants(&code.constants);
        self.names(&code.names);
        self.names(&code.local_names);
        self.writer.scalar(Scalar::Bytes(&code.bytecode.local_kinds));
        self.labels(names);
        self.writer.end_code(&code.bytecode);
    }

    /// The body of a class is left as it is, since it nearly always runs.
    fn inner_code(&mut self, code: &'a CodeUnit) {
        let (names, nothing) = ([&*code.name, &*code.qualified_name], Text::new(""));
        let is_function = code.bytecode.flags & flags::OPTIMIZED != 0;
        let suits = is_function && are_shallow(&code.constants, DEEPEST_PACKED - 2);
        match suits.then(|| write(code, nothing, [nothing; 2])) {
            Some(body) if body.len() <= LARGEST_PACKED => {
                let compressed = lz4_flex::block::compress_prepend_size(&body);
                self.writer.begin_packed(code.bytecode.outline(), &compressed);
                self.labels(names);
            }
            _ => self.code(code, names),
        }
    }

    fn labels(&mut self, [name, qualified_name]: [&'a Text; 2]) {
        [self.filename, name, qualified_name].into_iter().for_each(|text| self.text(text, true));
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
            Constant::Code(code) => self.inner_code(code),
        }
    }
}
