//! Bytes as hexadecimal digits.

use taipan_object::prelude::*;
use taipan_text::format::four_hex_digits;
use taipan_text::number::digit_value;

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

/// Bytes that are yet to be written as digits.
pub struct Hex<'a> {
    bytes: &'a [u8],
    /// With how many bytes come before the first, and between two.
    separator: Option<(u8, usize, usize)>,
}

impl Hex<'_> {
    /// Groups are counted from the end, or from the start if `group` is negative.
    pub fn new(bytes: &[u8], separator: Option<Separator>, group: i32) -> Hex<'_> {
        let size = group.unsigned_abs() as usize;
        let separator = separator.filter(|_| (1..bytes.len()).contains(&size));
        let first = || if group < 0 { size } else { (bytes.len() - 1) % size + 1 };
        Hex { bytes, separator: separator.map(|Separator(byte)| (byte, first(), size)) }
    }

    fn len(&self) -> usize {
        let separators = |(_, first, size)| usize::div_ceil(self.bytes.len() - first, size);
        2 * self.bytes.len() + self.separator.map_or(0, separators)
    }

    fn write(&self, out: &mut Filler<'_>) {
        let Some((separator, first, size)) = self.separator else {
            return push_digits(out, self.bytes);
        };
        push_digits(out, &self.bytes[..first]);
        if size == 1 {
            return out.push_written(3 * (self.bytes.len() - 1), |target| {
                for (triple, byte) in target.as_chunks_mut().0.iter_mut().zip(&self.bytes[1..]) {
                    let [.., high, low] = four_hex_digits((*byte).into());
                    *triple = [separator, high, low];
                }
            });
        }
        for part in self.bytes[first..].chunks(size) {
            out.push(&[separator]);
            push_digits(out, part);
        }
    }

    pub fn to_str(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.build_str(self.len(), self.len(), |out| self.write(out))
    }

    pub fn to_bytes(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        vm.build_bytes(self.len(), |out| self.write(out))
    }
}

fn push_digits(out: &mut Filler<'_>, bytes: &[u8]) {
    // In parts that stay in the cache between being cleared and being written.
    for part in bytes.chunks(1 << 12) {
        out.push_written(2 * part.len(), |digits| {
            const_hex::encode_to_slice(part, digits).expect("there are two digits for each byte")
        });
    }
}

/// `None` unless there are pairs of digits and nothing else.
pub fn decode_pairs(digits: &[u8]) -> Option<Vec<u8>> {
    // The crate would skip this prefix.
    if let [_, b'x' | b'X', ..] = digits {
        return None;
    }
    taipan_object::meter::assure(digits.len() / 2);
    let mut bytes = vec![0; digits.len() / 2];
    const_hex::decode_to_slice(digits, &mut bytes).ok().map(|()| bytes)
}

/// `bytes.fromhex`.
pub(crate) fn decode(vm: &Vm, source: &Value) -> PyResult<Vec<u8>> {
    if let Some(text) = source.as_str() {
        let mut suspects = if text.is_ascii() { [].iter() } else { text.as_bytes().iter() };
        let foreign = suspects.position(|byte| !byte.is_ascii());
        return foreign.map_or_else(|| parse(vm, text.as_bytes()), |at| Err(not_a_digit(vm, at)));
    }
    let buffer = Buffer::find(vm, source)?.ok_or_else(|| {
        let found = vm.full_class_name(&vm.class_of(source));
        vm.type_error(format!("fromhex() argument must be str or bytes-like, not {found}"))
    })?;
    parse(vm, &buffer.bytes())
}

#[cold]
fn not_a_digit(vm: &Vm, position: usize) -> Raised {
    vm.value_error(format!("non-hexadecimal number found in fromhex() arg at position {position}"))
}

fn parse(vm: &Vm, digits: &[u8]) -> PyResult<Vec<u8>> {
    if let Some(bytes) = decode_pairs(digits) {
        return Ok(bytes);
    }
    let (mut at, mut bytes) = (0, Vec::with_capacity(digits.len() / 2));
    while let Some(first) = digits.get(at) {
        match (digit_value(*first, 16), digits.get(at + 1).map(|it| digit_value(*it, 16))) {
            (Some(high), Some(Some(low))) => {
                bytes.push((high << 4 | low) as u8);
                at += 2;
            }
            (None, _) if matches!(first, 9..=13 | b' ') => at += 1,
            (None, _) => return Err(not_a_digit(vm, at)),
            (_, Some(None)) => return Err(not_a_digit(vm, at + 1)),
            (_, None) => {
                let message = "fromhex() arg must contain an even number of hexadecimal digits";
                return Err(vm.value_error(message));
            }
        }
    }
    Ok(bytes)
}
