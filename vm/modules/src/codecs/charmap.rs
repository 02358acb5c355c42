//! Codecs that are given as a table, as most single-byte encodings are.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec::{self, Decoding, Encoding};
use taipan_object::prelude::*;
use taipan_text::codec::{Codec, Decoded, Fault};
use taipan_text::scan::Block;
use taipan_text::stage::copy_rewriting;
use taipan_text::{Units, encode_point};

use super::{Errors, unicode};

/// Stands in a table for a byte that has no character.
const UNDEFINED: u32 = 0xfffe;
const REASON: &str = "character maps to <undefined>";

/// The characters of the bytes, each as a text has it and with its size. That is 0 if there is none.
struct Characters {
    by_byte: [([u8; 4], u8); 256],
    keeps_ascii: bool,
}

/// The table that was used last. Most programs have only one.
#[derive(Default)]
struct RecentCharacters(RefCell<Option<(Ref<Str>, Rc<Characters>)>>);

impl Characters {
    fn of(vm: &Vm, table: &Str) -> Rc<Characters> {
        let mut recent = vm.state::<RecentCharacters>().0.borrow_mut();
        if let Some((_, characters)) = recent.as_ref().filter(|(known, _)| known.is(table)) {
            return Rc::clone(characters);
        }
        let mut by_byte = [([0; 4], 0); 256];
        for (entry, point) in by_byte.iter_mut().zip(table.code_points()) {
            let (bytes, width) = encode_point(point);
            *entry = (bytes, if point == UNDEFINED { 0 } else { width as u8 });
        }
        let keeps_ascii = table.as_bytes().iter().copied().take(0x80).eq(0..0x80);
        let characters = Rc::new(Characters { by_byte, keeps_ascii });
        *recent = (table.len() <= 256).then(|| (table.to_ref(), Rc::clone(&characters)));
        characters
    }
}

static ENCODING_MAP: ClassDef =
    ClassDef::new("EncodingMap").payload::<EncodingMap>().members(&[encoding_map::MEMBERS]);

/// The inverse of a string of the characters of the bytes.
#[derive(Payload)]
#[payload(ENCODING_MAP)]
struct EncodingMap {
    bytes: Untraced<HashMap<u32, u8>>,
    keeps_ascii: bool,
}

#[natives("EncodingMap")]
mod encoding_map {
    /// The bytes that the table takes.
    #[method]
    fn size(map: &Native<EncodingMap>) -> usize {
        size_of::<EncodingMap>() + map.bytes.allocation_size()
    }
}

impl Encoding for EncodingMap {
    fn encode(&self, _: &Vm, out: &mut ByteBuf, text: &Text) -> PyResult<Result<(), Fault>> {
        let least = if self.keeps_ascii { 0x80 } else { 0 };
        let is_start = |it: Block| it.at_least(least) & !it.within(0x80, 0xbf);
        let start = copy_rewriting(out, text.as_bytes(), is_start, |stage, rest| {
            let (point, width) = Text::wrap(rest).first()?;
            stage.push([*self.bytes.get(&point)?]);
            Some(width)
        });
        let end = start + text[start..].leading(|point| !self.bytes.contains_key(&point));
        Ok(if start < end { Err(Fault { start, end, reason: REASON }) } else { Ok(()) })
    }
}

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

impl Decoding for Characters {
    fn decode(&self, _: &Vm, out: &mut TextBuf, input: &[u8]) -> PyResult<Decoded> {
        let least = if self.keeps_ascii { 0x80 } else { 0 };
        let start = copy_rewriting(
            out.bytes_mut(),
            input,
            |it| it.at_least(least),
            |stage, rest| {
                let (bytes, width) = self.by_byte[usize::from(rest[0])];
                stage.push_some(bytes, width.into());
                (width > 0).then_some(1)
            },
        );
        let fault = Fault { start, end: start + 1, reason: REASON };
        Ok(if start < input.len() { Err(fault) } else { Ok(start) })
    }
}

impl Decoding for Mapping<'_> {
    fn decode(&self, vm: &Vm, out: &mut TextBuf, input: &[u8]) -> PyResult<Decoded> {
        for (start, byte) in input.iter().enumerate() {
            if !self.decode_byte(vm, out, *byte)? {
                return Ok(Err(Fault { start, end: start + 1, reason: REASON }));
            }
        }
        Ok(Ok(input.len()))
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
    fn charmap_build(vm: &Vm, map: &Str) -> PyResult {
        if map.is_empty() {
            return Err(vm.type_error("bad argument type for built-in operation"));
        }
        let pairs = (0..=u8::MAX).zip(map.code_points()).filter(|(_, it)| *it != UNDEFINED);
        // As in CPython, an unusual table becomes a dict.
        if pairs.clone().all(|(byte, point)| (byte == 0) == (point == 0) && point < 0x10000) {
            let bytes: HashMap<u32, u8> = pairs.map(|(byte, point)| (point, byte)).collect();
            let keeps_ascii = (0..0x80).all(|byte| bytes.get(&u32::from(byte)) == Some(&byte));
            return vm.value(vm.new_native(EncodingMap { bytes: Untraced(bytes), keeps_ascii }));
        }
        let table = vm.new_dict();
        for (byte, point) in pairs {
            table.set(vm, &vm.value(point)?, vm.value(byte)?)?;
        }
        Ok(table.into())
    }

    #[function]
    fn charmap_encode(
        vm: &Vm,
        str: &Str,
        #[default(Errors::NONE)] errors: Errors<'_>,
        #[or_none] mapping: Option<&Value>,
    ) -> PyResult<(ByteBuf, usize)> {
        let Some(mapping) = mapping else { return unicode::encode(vm, Codec::Latin1, str, errors) };
        let table: &dyn Encoding = match mapping.payload::<EncodingMap>() {
            Some(map) => &**map,
            None => &Mapping(mapping),
        };
        Ok((codec::encode_with(vm, table, "charmap", str, errors.0)?, str.len()))
    }

    #[function]
    fn charmap_decode(
        vm: &Vm,
        data: Buffer,
        #[default(Errors::NONE)] errors: Errors<'_>,
        #[or_none] mapping: Option<&Value>,
    ) -> PyResult<(Ref<Str>, usize)> {
        let table: &dyn Decoding = match mapping.map(|mapping| (mapping, mapping.exact::<Str>())) {
            Some((_, Some(characters))) => &*Characters::of(vm, characters),
            Some((mapping, None)) => &Mapping(mapping),
            None => &(Codec::Latin1, true),
        };
        codec::decode_with(vm, table, "charmap", &data.bytes(), 0, errors.0)
    }
}
