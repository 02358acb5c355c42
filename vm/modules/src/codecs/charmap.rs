//! Codecs that are given as a table, as most single-byte encodings are.

use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec::{self, Decoding, Encoding};
use taipan_object::prelude::*;
use taipan_text::Units;
use taipan_text::codec::{Codec, Decoded, Fault};

use super::{Errors, unicode};

/// Stands in a table for a byte that has no character.
const UNDEFINED: u32 = 0xfffe;
const REASON: &str = "character maps to <undefined>";

/// The characters of the bytes, in order.
struct Characters(Vec<u32>);

/// Anything that can be subscripted with a byte or a code point.
struct Mapping<'a>(&'a Value);

impl Mapping<'_> {
    fn get(&self, vm: &Vm, key: u32) -> PyResult<Option<Value>> {
        let found =
            vm.suppress(Builtin::LookupError, vm.find_item(self.0, &vm.new_int(key.into())))?;
        Ok(found.flatten().filter(|found| !found.is_none()))
    }

    /// Returns whether the code point has bytes.
    fn encode_point(&self, vm: &Vm, out: &mut ByteBuf, point: u32) -> PyResult<bool> {
        let Some(found) = self.get(vm, point)? else { return Ok(false) };
        match (found.as_int().map(Int::clamped), found.downcast::<Bytes>()) {
            (Some(byte @ 0..256), _) => out.push(byte as u8),
            (Some(_), _) => return Err(vm.type_error("character mapping must be in range(256)")),
            (_, Some(bytes)) => out.extend_from_slice(bytes),
            _ => {
                let found = vm.type_name(&found);
                return Err(vm.type_error(format!(
                    "character mapping must return integer, bytes or None, not {found}"
                )));
            }
        }
        Ok(true)
    }

    /// Returns whether the byte has text.
    fn decode_byte(&self, vm: &Vm, out: &mut TextBuf, byte: u8) -> PyResult<bool> {
        let Some(found) = self.get(vm, byte.into())? else { return Ok(false) };
        match (found.as_int().map(Int::clamped), found.as_str()) {
            (Some(point), _) if point == UNDEFINED.into() => return Ok(false),
            (Some(point @ 0..0x110000), _) => out.push(point as u32),
            (Some(_), _) => {
                return Err(vm.type_error("character mapping must be in range(0x110000)"));
            }
            (_, Some(text)) if text.code_points().eq([UNDEFINED]) => return Ok(false),
            (_, Some(text)) => out.push_text(text),
            _ => return Err(vm.type_error("character mapping must return integer, None or str")),
        }
        Ok(true)
    }
}

fn decode_each(input: &[u8], mut decode: impl FnMut(u8) -> PyResult<bool>) -> PyResult<Decoded> {
    for (start, byte) in input.iter().enumerate() {
        if !decode(*byte)? {
            return Ok(Err(Fault { start, end: start + 1, reason: REASON }));
        }
    }
    Ok(Ok(input.len()))
}

impl Decoding for Characters {
    fn decode(&self, _: &Vm, out: &mut TextBuf, input: &[u8]) -> PyResult<Decoded> {
        decode_each(input, |byte| {
            let point = self.0.get(usize::from(byte)).filter(|point| **point != UNDEFINED);
            Ok(point.map(|point| out.push(*point)).is_some())
        })
    }
}

impl Decoding for Mapping<'_> {
    fn decode(&self, vm: &Vm, out: &mut TextBuf, input: &[u8]) -> PyResult<Decoded> {
        decode_each(input, |byte| self.decode_byte(vm, out, byte))
    }
}

impl Encoding for Mapping<'_> {
    fn encode(&self, vm: &Vm, out: &mut ByteBuf, text: &Text) -> PyResult<Result<(), Fault>> {
        let (mut start, mut end) = (0, 0);
        for point in text.code_points() {
            let is_in_fault = start < end;
            let mut discarded = ByteBuf::new();
            match self.encode_point(vm, if is_in_fault { &mut discarded } else { out }, point)? {
                true if is_in_fault => break,
                true => start += Text::width(point),
                false => {}
            }
            end += Text::width(point);
        }
        Ok(if start < end { Err(Fault { start, end, reason: REASON }) } else { Ok(()) })
    }
}

#[natives("_codecs")]
pub(super) mod functions {
    /// The table for `charmap_encode` that undoes a string of the characters of the bytes.
    #[function]
    fn charmap_build(vm: &Vm, map: &Str) -> PyResult<Ref<Dict>> {
        if map.is_empty() {
            return Err(vm.type_error("bad argument type for built-in operation"));
        }
        let table = vm.new_dict();
        for (byte, point) in (0..=u8::MAX).zip(map.code_points()).filter(|(_, it)| *it != UNDEFINED)
        {
            table.set(vm, &vm.value(point)?, vm.value(byte)?)?;
        }
        Ok(table)
    }

    #[function]
    fn charmap_encode(
        vm: &Vm,
        str: &Str,
        #[default(Errors::NONE)] errors: Errors<'_>,
        #[or_none] mapping: Option<&Value>,
    ) -> PyResult<(ByteBuf, usize)> {
        let Some(mapping) = mapping else { return unicode::encode(vm, Codec::Latin1, str, errors) };
        Ok((codec::encode_with(vm, &Mapping(mapping), "charmap", str, errors.0)?, str.len()))
    }

    #[function]
    fn charmap_decode(
        vm: &Vm,
        data: Buffer,
        #[default(Errors::NONE)] errors: Errors<'_>,
        #[or_none] mapping: Option<&Value>,
    ) -> PyResult<(Ref<Str>, usize)> {
        let table: &dyn Decoding = match mapping.map(|mapping| (mapping, mapping.exact::<Str>())) {
            Some((_, Some(characters))) => {
                &Characters(characters.code_points().take(256).collect())
            }
            Some((mapping, None)) => &Mapping(mapping),
            None => &(Codec::Latin1, true),
        };
        codec::decode_with(vm, table, "charmap", &data.bytes(), 0, errors.0)
    }
}
