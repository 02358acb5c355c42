//! UTF-16 and UTF-32, whose byte order a mark at the start may give.

use taipan_object::prelude::*;
use taipan_text::codec::{Codec, Endian};

use super::{decode_with, encode_onto, is_among};

const BYTE_ORDER_MARK: u32 = 0xfeff;

/// For these, a byte order is -1 for little, 1 for big, or 0 to use a mark.
pub struct Marked(pub fn(Endian) -> Codec);

impl Marked {
    pub(super) fn named(name: &str) -> Option<Marked> {
        if is_among(name, &["utf-16", "utf16"]) {
            return Some(Marked(Codec::Utf16));
        }
        is_among(name, &["utf-32", "utf32"]).then_some(Marked(Codec::Utf32))
    }

    fn in_order(&self, order: i32) -> Codec {
        self.0([Endian::Little, Endian::NATIVE, Endian::Big][(order.signum() + 1) as usize])
    }

    fn unit_size(&self) -> usize {
        if matches!(self.in_order(0), Codec::Utf16(_)) { 2 } else { 4 }
    }

    pub fn encode(&self, vm: &Vm, text: &Str, errors: &str, order: i32) -> PyResult<ByteBuf> {
        let codec = self.in_order(order);
        let mut encoded = ByteBuf::with_capacity(self.unit_size() * (text.len() + 1));
        let mut name = codec.name();
        if order == 0 {
            codec.encode_unchecked(&mut encoded, BYTE_ORDER_MARK);
            name = &name[.."utf-16".len()];
        }
        encode_onto(vm, &mut encoded, &codec, name, text, errors).map(|()| encoded)
    }

    /// The text, how many bytes were read, and the byte order if it is known by now.
    pub fn decode(
        &self,
        vm: &Vm,
        bytes: &[u8],
        errors: &str,
        order: i32,
        is_final: bool,
    ) -> PyResult<(Ref<Str>, usize, i32)> {
        let (order, start) = match (order, bytes.get(..self.unit_size())) {
            (0, Some([0xff, 0xfe] | [0xff, 0xfe, 0, 0])) => (-1, self.unit_size()),
            (0, Some([0xfe, 0xff] | [0, 0, 0xfe, 0xff])) => (1, self.unit_size()),
            _ => (order, 0),
        };
        let codec = self.in_order(order);
        let (text, read) = decode_with(vm, &(codec, is_final), codec.name(), bytes, start, errors)?;
        Ok((text, read, order))
    }
}
