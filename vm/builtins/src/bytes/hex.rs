//! Bytes as hexadecimal digits.

use taipan_object::prelude::*;

use crate::buffer::Buffer;

/// The character that `hex` puts between groups of bytes.
pub struct Separator(pub u8);

impl FromArg<'_> for Separator {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Separator> {
        Separator::of(vm, value)
    }
}

impl Separator {
    /// May run Python code.
    pub(crate) fn of(vm: &Vm, value: &Value) -> PyResult<Separator> {
        if vm.len(value)? != 1 {
            return Err(vm.value_error("sep must be length 1."));
        }
        let bytes = value
            .as_str()
            .map(|text| text.as_bytes())
            .or(value.downcast::<Bytes>().map(|it| &it[..]));
        match bytes.ok_or_else(|| vm.type_error("sep must be str or bytes."))? {
            [ascii @ ..0x80] => Ok(Separator(*ascii)),
            _ => Err(vm.value_error("sep must be ASCII.")),
        }
    }
}

/// Groups are counted from the end, or from the start if `group` is negative.
pub fn encode(bytes: &[u8], separator: Option<Separator>, group: i32) -> String {
    let size = group.unsigned_abs() as usize;
    let separator = separator.filter(|_| size > 0);
    let mut digits = String::with_capacity(bytes.len() * 2);
    for (position, byte) in bytes.iter().enumerate() {
        if let Some(Separator(separator)) = separator.as_ref().filter(|_| position > 0)
            && (if group < 0 { position } else { bytes.len() - position }) % size == 0
        {
            digits.push(char::from(*separator));
        }
        digits.extend(
            [byte >> 4, byte & 15].map(|it| char::from(b"0123456789abcdef"[usize::from(it)])),
        );
    }
    digits
}

/// `bytes.fromhex`.
pub(super) fn decode(vm: &Vm, source: &Value) -> PyResult<Vec<u8>> {
    if let Some(text) = source.as_str() {
        let foreign = text.as_bytes().iter().position(|byte| !byte.is_ascii());
        return foreign.map_or_else(|| parse(vm, text.as_bytes()), |at| Err(not_a_digit(vm, at)));
    }
    let buffer = Buffer::find(vm, source)?.ok_or_else(|| {
        let found = vm.full_class_name(&vm.class_of(source));
        vm.type_error(format!("fromhex() argument must be str or bytes-like, not {found}"))
    })?;
    parse(vm, &buffer.bytes())
}

fn not_a_digit(vm: &Vm, position: usize) -> Raised {
    vm.value_error(format!("non-hexadecimal number found in fromhex() arg at position {position}"))
}

fn parse(vm: &Vm, digits: &[u8]) -> PyResult<Vec<u8>> {
    let value = |(at, digit): (usize, &u8)| {
        char::from(*digit).to_digit(16).ok_or_else(|| not_a_digit(vm, at))
    };
    let (mut digits, mut bytes) = (digits.iter().enumerate(), Vec::with_capacity(digits.len() / 2));
    while let Some(high) = digits.find(|(_, byte)| !matches!(byte, 9..=13 | b' ')) {
        let high = value(high)?;
        let low = digits.next().ok_or_else(|| {
            vm.value_error("fromhex() arg must contain an even number of hexadecimal digits")
        })?;
        bytes.push((high << 4 | value(low)?) as u8);
    }
    Ok(bytes)
}
