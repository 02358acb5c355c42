//! Between Python values and the bytes of C's scalars.

use taipan_builtins::buffer::ByteArray;
use taipan_builtins::complex::to_complex;
use taipan_object::prelude::*;

use crate::raw::{self, Region, Scratch};
use crate::{grant, text};

const _: () = assert!(cfg!(target_endian = "little") && size_of::<usize>() == 8);

pub const CODES: &str = "cbBhHiIlLdDFGfuzZqQPOv?g";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Signed,
    Unsigned,
    Bool,
    /// COM's boolean, whose truth is -1.
    VariantBool,
    Real,
    Complex,
    Char,
    WideChar,
    Address,
    String,
    WideString,
    Object,
}

#[derive(Clone, Copy)]
pub struct Scalar {
    pub code: u8,
    pub sort: Sort,
    size: u8,
    pub is_swapped: bool,
}

/// The bytes of a scalar, and what must stay alive for them to mean something.
pub type Encoded = (Scratch, Option<Value>);

impl Scalar {
    pub const INT: Scalar = Scalar::of(b'i').unwrap();
    pub const ADDRESS: Scalar = Scalar::of(b'P').unwrap();
    pub const STRING: Scalar = Scalar::of(b'z').unwrap();
    pub const WIDE_STRING: Scalar = Scalar::of(b'Z').unwrap();

    pub const fn of(code: u8) -> Option<Scalar> {
        let (sort, size) = match code {
            b'b' => (Sort::Signed, 1),
            b'B' => (Sort::Unsigned, 1),
            b'h' => (Sort::Signed, 2),
            b'H' => (Sort::Unsigned, 2),
            b'i' => (Sort::Signed, 4),
            b'I' => (Sort::Unsigned, 4),
            b'l' | b'q' => (Sort::Signed, 8),
            b'L' | b'Q' => (Sort::Unsigned, 8),
            b'?' => (Sort::Bool, 1),
            b'v' => (Sort::VariantBool, 2),
            b'f' => (Sort::Real, 4),
            b'd' => (Sort::Real, 8),
            b'g' => (Sort::Real, 16),
            b'F' => (Sort::Complex, 8),
            b'D' => (Sort::Complex, 16),
            b'G' => (Sort::Complex, 32),
            b'c' => (Sort::Char, 1),
            b'u' => (Sort::WideChar, text::WIDE as u8),
            b'P' => (Sort::Address, 8),
            b'z' => (Sort::String, 8),
            b'Z' => (Sort::WideString, 8),
            b'O' => (Sort::Object, 8),
            _ => return None,
        };
        Some(Scalar { code, sort, size, is_swapped: false })
    }

    #[inline]
    pub fn size(self) -> usize {
        self.size.into()
    }

    /// Also the size of each of a complex number's parts.
    pub fn align(self) -> usize {
        if self.sort == Sort::Complex { self.size() / 2 } else { self.size() }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.sort, Sort::Address | Sort::String | Sort::WideString | Sort::Object)
    }

    /// The same in the other byte order, if there is such a type.
    pub fn swapped(self) -> Option<Scalar> {
        let is_number = matches!(
            self.sort,
            Sort::Signed | Sort::Unsigned | Sort::Bool | Sort::Real | Sort::Complex
        );
        (is_number && self.align() <= 8).then_some(Scalar { is_swapped: true, ..self })
    }

    /// In the notation of `struct`, where a `long` with a byte order has four bytes.
    pub fn format(self) -> String {
        let code = match self.code {
            b'l' => 'q',
            b'L' => 'Q',
            other => other.into(),
        };
        format!("{}{code}", if self.is_swapped { '>' } else { '<' })
    }

    /// Turns the machine's byte order into the type's, and back.
    #[inline]
    pub fn reorder(self, mut bytes: Scratch) -> Scratch {
        if self.is_swapped {
            bytes.0[..self.size()].chunks_mut(self.align()).for_each(<[u8]>::reverse);
        }
        bytes
    }

    /// The value of the low `bits` of a word.
    #[inline]
    pub fn integer(self, vm: &Vm, word: u64, bits: u32) -> PyResult {
        let (high, unused) = (word << (u64::BITS - bits), u64::BITS - bits);
        match self.sort {
            Sort::Signed => Ok(vm.new_int(high as i64 >> unused)),
            Sort::Unsigned => vm.value(high >> unused),
            _ => Ok((high != 0).into()),
        }
    }

    /// The commonest types stay in registers.
    #[inline]
    pub fn read(self, vm: &Vm, region: &Region, offset: usize) -> PyResult {
        match (self.code, self.is_swapped) {
            (b'B', _) => vm.value(u8::from_ne_bytes(region.load(vm, offset)?)),
            (b'i', false) => vm.value(i32::from_ne_bytes(region.load(vm, offset)?)),
            (b'I', false) => vm.value(u32::from_ne_bytes(region.load(vm, offset)?)),
            (b'l', false) => vm.value(i64::from_ne_bytes(region.load(vm, offset)?)),
            (b'd', false) => vm.value(f64::from_ne_bytes(region.load(vm, offset)?)),
            _ => self.decode(vm, region.read(vm, offset, self.size())?),
        }
    }

    /// Returns what must stay alive for the bytes to mean something.
    #[inline]
    pub fn write(
        self,
        vm: &Vm,
        region: &Region,
        offset: usize,
        value: &Value,
    ) -> PyResult<Option<Value>> {
        if let (Sort::Signed | Sort::Unsigned, false, Some(number)) =
            (self.sort, self.is_swapped, value.as_small_int())
        {
            return region.write(vm, offset, &number.to_le_bytes()[..self.size()]).map(|()| None);
        }
        let (bytes, kept) = self.encode(vm, value)?;
        region.write(vm, offset, &bytes.0[..self.size()]).map(|()| kept)
    }

    #[inline]
    pub fn decode(self, vm: &Vm, bytes: Scratch) -> PyResult {
        let bytes = self.reorder(bytes);
        let word = bytes.word();
        match self.sort {
            Sort::Signed | Sort::Unsigned | Sort::Bool | Sort::VariantBool => {
                self.integer(vm, word, u32::from(self.size) * 8)
            }
            Sort::Real => Ok(vm.new_float(read_real(&bytes, 0, self.size()))),
            Sort::Complex => {
                let part = |index| read_real(&bytes, index * self.align(), self.align());
                Ok(vm.new_complex(part(0), part(1)))
            }
            Sort::Char | Sort::WideChar => text::decode(vm, &bytes.0[..self.size()], self.size()),
            Sort::Object if word == 0 => Err(vm.value_error("PyObject is NULL")),
            _ if word == 0 => Ok(Value::NONE),
            Sort::Address => vm.value(word),
            Sort::String => text::string_at(vm, word as usize, 1),
            Sort::WideString => text::string_at(vm, word as usize, text::WIDE),
            Sort::Object => Ok(raw::object_at(grant(vm)?, word)),
        }
    }

    #[inline]
    pub fn encode(self, vm: &Vm, value: &Value) -> PyResult<Encoded> {
        let mut bytes = Scratch::default();
        match self.sort {
            Sort::Signed | Sort::Unsigned => bytes = Scratch::of_word(wrapped(vm, value)?),
            Sort::Bool => bytes.0[0] = vm.is_true(value)?.into(),
            Sort::VariantBool => bytes.0[..2].fill(if vm.is_true(value)? { 0xff } else { 0 }),
            Sort::Real => write_real(&mut bytes.0[..self.size()], vm.to_float(value)?),
            Sort::Complex => {
                let number = to_complex(vm, value)?;
                let (real, imaginary) = bytes.0[..self.size()].split_at_mut(self.align());
                write_real(real, number.re);
                write_real(imaginary, number.im);
            }
            Sort::Char => bytes.0[0] = character(vm, value)?,
            Sort::WideChar => bytes = Scratch::of_word(wide_character(vm, value)?.into()),
            _ => return self.encode_pointer(vm, value),
        }
        Ok((self.reorder(bytes), None))
    }

    fn encode_pointer(self, vm: &Vm, value: &Value) -> PyResult<Encoded> {
        let refuse = |expected: &str| {
            let found = vm.type_name(value);
            vm.type_error(format!(
                "{expected} or integer address expected instead of {found} instance"
            ))
        };
        let (word, kept) = match self.sort {
            Sort::Object => (value.id(), Some(value.clone())),
            _ if value.is_none() => (0, None),
            _ if value.as_int().is_some() => (wrapped(vm, value)?, None),
            Sort::String => {
                let bytes = value.downcast().ok_or_else(|| refuse("bytes"))?;
                (raw::string_address(vm, grant(vm)?, bytes)? as u64, Some(value.clone()))
            }
            Sort::WideString => {
                let mut units =
                    text::widen(value.as_str().ok_or_else(|| refuse("unicode string"))?);
                units.extend_from_slice(&[0; text::WIDE]);
                let copy = vm.try_new_bytes(&units)?;
                (raw::string_address(vm, grant(vm)?, &copy)? as u64, Some(copy.into()))
            }
            _ => return Err(vm.type_error("cannot be converted to pointer")),
        };
        Ok((Scratch::of_word(word), kept))
    }
}

/// The low 64 bits of anything with `__index__`.
#[inline]
pub fn wrapped(vm: &Vm, value: &Value) -> PyResult<u64> {
    if let Some(small) = value.as_small_int() {
        return Ok(small as u64);
    }
    Ok(u64::try_from(vm.to_big_int(value)? & IBig::from(u64::MAX)).unwrap_or_default())
}

fn character(vm: &Vm, value: &Value) -> PyResult<u8> {
    let only = |kind: &str, bytes: &[u8]| match bytes {
        [byte] => Ok(*byte),
        _ => Err(format!("{kind} of length {}", bytes.len())),
    };
    let found = if let Some(bytes) = value.downcast::<Bytes>() {
        only("bytes", bytes)
    } else if let Some(array) = value.payload::<ByteArray>() {
        only("bytearray", &array.memory.bytes())
    } else if let Some(number) = value.as_int() {
        return u8::try_from(number.clamped())
            .map_err(|_| vm.type_error("integer not in range(256)"));
    } else {
        Err(vm.type_name(value))
    };
    found.map_err(|found| {
        vm.type_error(format!(
            "one character bytes, bytearray, or an integer in range(256) expected, not {found}"
        ))
    })
}

fn wide_character(vm: &Vm, value: &Value) -> PyResult<u32> {
    let found = match value.as_str().map(|string| (string.len(), string.code_point(0))) {
        Some((1, Some(point))) => return Ok(point),
        Some((len, _)) => format!("a string of length {len}"),
        None => format!("instance of {}", vm.type_name(value)),
    };
    Err(vm.type_error(format!("a unicode character expected, not {found}")))
}

#[inline]
fn read_real(bytes: &Scratch, offset: usize, size: usize) -> f64 {
    match size {
        4 => f32::from_le_bytes(bytes.at(offset)).into(),
        8 => f64::from_le_bytes(bytes.at(offset)),
        _ => crate::long_double::to_float(u128::from_le_bytes(bytes.at(offset))),
    }
}

#[inline]
fn write_real(target: &mut [u8], number: f64) {
    match target.len() {
        4 => target.copy_from_slice(&(number as f32).to_le_bytes()),
        8 => target.copy_from_slice(&number.to_le_bytes()),
        _ => target.copy_from_slice(&crate::long_double::from_float(number).to_le_bytes()),
    }
}
