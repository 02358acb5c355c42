//! `str.translate` and the tables that it takes.

use taipan_object::prelude::*;
use taipan_text::stage::{Stage, staged};

/// What a table puts in place of a character.
enum Replacement {
    Nothing,
    Point(u32),
    Text(Ref<Str>),
}

impl Replacement {
    #[inline]
    fn look_up(vm: &Vm, table: &Value, point: u32) -> PyResult<Replacement> {
        let key = vm.new_int(point.into());
        let found = match table.exact::<Dict>().and_then(|dict| dict.quick_get(&key)) {
            Some(found) => found,
            None => {
                vm.check_limits()?;
                vm.suppress(Builtin::LookupError, vm.find_item(table, &key))?.flatten()
            }
        };
        let Some(found) = found else { return Ok(Replacement::Point(point)) };
        match (found.as_str(), found.as_int().map(Int::clamped)) {
            (Some(text), _) => Ok(Replacement::Text(text.to_ref())),
            (_, Some(point @ 0..0x110000)) => Ok(Replacement::Point(point as u32)),
            (_, Some(_)) => Err(vm.value_error("character mapping must be in range(0x110000)")),
            _ if found.is_none() => Ok(Replacement::Nothing),
            _ => Err(vm.type_error("character mapping must return integer, None or str")),
        }
    }
}

/// In a table by byte, stands for a character that is left out. Below this is what replaces one.
const DELETED: u8 = 0x80;
/// In that table, stands for a character that must be looked up.
const UNKNOWN: u8 = 0xff;

/// Translates as far as the first byte that is [`UNKNOWN`], and returns the rest.
#[inline(always)]
fn translate_known<'a>(stage: &mut Stage<'_>, known: &[u8; 256], mut rest: &'a [u8]) -> &'a [u8] {
    const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);
    while let Some((group @ [..0x80, ..], later)) = rest.split_first_chunk::<8>() {
        let mut word =
            group.iter().rfold(0, |word, it| word << 8 | u64::from(known[usize::from(*it)]));
        // Only that has both of the two highest bits.
        if word & word << 1 & HIGH_BITS != 0 {
            break;
        }
        let mut count = 8;
        while let deleted @ 1.. = word & HIGH_BITS {
            let before = (1 << (deleted.trailing_zeros() - 7)) - 1;
            (word, count) = (word & before | word >> 8 & !before, count - 1);
        }
        stage.push_some(word.to_le_bytes(), count);
        rest = later;
    }
    while let [first, later @ ..] = rest
        && let byte @ ..=DELETED = known[usize::from(*first)]
    {
        stage.push_some([byte], usize::from(byte != DELETED));
        rest = later;
    }
    rest
}

#[inline(always)]
fn translate_onto(vm: &Vm, stage: &mut Stage<'_>, text: &Text, table: &Value) -> PyResult<()> {
    let (mut known, mut rest) = ([UNKNOWN; 256], text.as_bytes());
    loop {
        rest = translate_known(stage, &known, rest);
        let Some((point, width)) = Text::from_trusted_bytes(rest).first() else { break };
        let byte = match Replacement::look_up(vm, table, point)? {
            Replacement::Nothing => DELETED,
            Replacement::Point(point) => {
                stage.push_point(point);
                u8::try_from(point).ok().filter(u8::is_ascii).unwrap_or(UNKNOWN)
            }
            Replacement::Text(text) => {
                stage.push_start(text.as_bytes(), text.byte_len());
                if let [only] = text.as_bytes() { *only } else { UNKNOWN }
            }
        };
        if point < 0x80 {
            known[point as usize] = byte;
        }
        rest = &rest[width..];
    }
    Ok(())
}

fn table_from_dict(vm: &Vm, source: &Value) -> PyResult<Ref<Dict>> {
    let source = source.exact::<Dict>().ok_or_else(|| {
        vm.type_error("if you give only one argument to maketrans it must be a dict")
    })?;
    let table = vm.new_dict();
    for (key, value) in source.iter() {
        let key = match key.as_str() {
            Some(text) if text.len() == 1 => vm.value(text.code_point(0))?,
            Some(_) => {
                return Err(vm.value_error("string keys in translate table must be of length 1"));
            }
            None if key.as_int().is_some() => key,
            None => {
                return Err(vm.type_error("keys in translate table must be strings or integers"));
            }
        };
        table.set(vm, &key, value)?;
    }
    Ok(table)
}

#[natives("str")]
pub(super) mod methods {
    /// A copy with each character replaced by what `table` has for its code point.
    #[method]
    fn translate(vm: &Vm, text: &Str, table: &Value) -> PyResult<TextBuf> {
        let mut out = TextBuf::with_capacity(text.byte_len());
        staged(out.bytes_mut(), |stage| translate_onto(vm, stage, text, table))?;
        Ok(out)
    }

    /// A table for `translate`: from a dict, or turning `x` into `y` and deleting `z`.
    #[staticmethod]
    fn maketrans(vm: &Vm, x: &Value, y: Option<&Str>, z: Option<&Str>) -> PyResult<Ref<Dict>> {
        let Some(to) = y else { return table_from_dict(vm, x) };
        let from = x.as_str().ok_or_else(|| {
            vm.type_error("first maketrans argument must be a string if there is a second argument")
        })?;
        if from.len() != to.len() {
            return Err(vm.value_error("the first two maketrans arguments must have equal length"));
        }
        let table = vm.new_dict();
        let replaced = from.code_points().zip(to.code_points().map(Some));
        let deleted = z.into_iter().flat_map(|it| it.code_points()).map(|point| (point, None));
        for (point, replacement) in replaced.chain(deleted) {
            table.set(vm, &vm.value(point)?, vm.value(replacement)?)?;
        }
        Ok(table)
    }
}
