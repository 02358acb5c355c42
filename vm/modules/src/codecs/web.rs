//! `_web_encodings`: the tables of the WHATWG Encoding Standard, from which the Chinese, Japanese
//! and Korean codecs are derived.

use encoding_rs::{BIG5, EUC_JP, EUC_KR, Encoding, GB18030, SHIFT_JIS};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("_web_encodings", "Tables for multibyte codecs.").members(&[functions::MEMBERS]);

fn named(vm: &Vm, name: &str) -> PyResult<&'static Encoding> {
    let found = [BIG5, EUC_JP, EUC_KR, GB18030, SHIFT_JIS].into_iter().find(|it| it.name() == name);
    found.ok_or_else(|| vm.raise(Builtin::LookupError, format!("unknown encoding: {name}")))
}

#[natives]
mod functions {
    /// Return the text for the bytes, or None if they are not valid.
    #[function]
    fn decode(vm: &Vm, encoding: &str, bytes: &Bytes) -> PyResult {
        let text = named(vm, encoding)?.decode_without_bom_handling_and_without_replacement(bytes);
        vm.value(text.as_deref())
    }

    /// Return the character for each sequence in a range that is one, by its big-endian number.
    #[function]
    fn characters(vm: &Vm, encoding: &str, first: u32, last: u32) -> PyResult<Ref<Dict>> {
        let (encoding, table) = (named(vm, encoding)?, vm.new_dict());
        for number in first..=last {
            let bytes = &number.to_be_bytes()[(number | 1).leading_zeros() as usize / 8..];
            let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
            if let Some(character) = text.and_then(|text| text.parse::<char>().ok()) {
                table.set(vm, &vm.value(number)?, vm.new_char(character.into()).into())?;
            }
        }
        Ok(table)
    }
}
