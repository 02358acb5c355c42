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
pub fn encode(bytes: &[u8], separator: Option<Separator>, group: i32) -> TextBuf {
    let size = group.unsigned_abs() as usize;
    let mut digits = ByteBuf::for_size(bytes.len() * 2);
    match separator.filter(|_| (1..bytes.len()).contains(&size)) {
        None => bytes.chunks(1 << 12).for_each(|part| push_digits(&mut digits, part)),
        Some(Separator(separator)) => {
            let first = if group < 0 { size } else { (bytes.len() - 1) % size + 1 };
            push_digits(&mut digits, &bytes[..first]);
            for part in bytes[first..].chunks(size) {
                digits.push(separator);
                push_digits(&mut digits, part);
            }
        }
    }
    TextBuf::from_trusted_bytes(digits)
}

fn push_digits(out: &mut ByteBuf, bytes: &[u8]) {
    let digit = |value: u8| value + if value < 10 { b'0' } else { b'a' - 10 };
    let start = out.len();
    out.resize(start + bytes.len() * 2, 0);
    for (pair, byte) in out[start..].as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digit(byte >> 4), digit(byte & 15)];
    }
}

/// `bytes.fromhex`.
pub(crate) fn decode(vm: &Vm, source: &Value) -> PyResult<Vec<u8>> {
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
