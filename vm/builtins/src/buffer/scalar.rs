//! C numbers in memory, as `memoryview`, `array` and `struct` store them.

use std::ffi::c_long;

use taipan_numeric::half;
use taipan_object::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Signed,
    Unsigned,
    Float,
    Bool,
    /// A `bytes` of length 1.
    Byte,
}

/// A C type of at most eight bytes, in the machine's byte order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scalar {
    pub meaning: Meaning,
    pub size: u8,
}

/// Why a value cannot be stored.
pub enum Misfit {
    Type,
    TooSmall,
    TooLarge,
}

impl Scalar {
    /// The type that a format character of `struct` stands for in native mode.
    #[inline]
    pub const fn native(code: u8) -> Option<Scalar> {
        let integer = if code.is_ascii_lowercase() { Meaning::Signed } else { Meaning::Unsigned };
        let (meaning, size) = match code {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, 4),
            b'l' | b'L' => (integer, size_of::<c_long>()),
            b'q' | b'Q' => (integer, 8),
            b'n' | b'N' | b'P' => (integer, size_of::<usize>()),
            b'e' => (Meaning::Float, 2),
            b'f' => (Meaning::Float, 4),
            b'd' => (Meaning::Float, 8),
            b'?' => (Meaning::Bool, 1),
            b'c' => (Meaning::Byte, 1),
            _ => return None,
        };
        Some(Scalar { meaning, size: size as u8 })
    }

    #[inline]
    pub const fn size(self) -> usize {
        self.size as usize
    }

    /// The bits of the item that `bytes` starts with.
    #[inline]
    pub fn load(self, bytes: &[u8]) -> u64 {
        match (self.size, bytes) {
            (8, &[a, b, c, d, e, f, g, h, ..]) => u64::from_ne_bytes([a, b, c, d, e, f, g, h]),
            (4, &[a, b, c, d, ..]) => u32::from_ne_bytes([a, b, c, d]).into(),
            (2, &[a, b, ..]) => u16::from_ne_bytes([a, b]).into(),
            _ => bytes[0].into(),
        }
    }

    /// Overwrites the item that `bytes` starts with.
    #[inline]
    pub fn store(self, bytes: &mut [u8], bits: u64) {
        match self.size {
            8 => bytes[..8].copy_from_slice(&bits.to_ne_bytes()),
            4 => bytes[..4].copy_from_slice(&(bits as u32).to_ne_bytes()),
            2 => bytes[..2].copy_from_slice(&(bits as u16).to_ne_bytes()),
            _ => bytes[0] = bits as u8,
        }
    }

    /// The bits with their bytes in the other order.
    #[inline]
    pub fn swap(self, bits: u64) -> u64 {
        bits.swap_bytes() >> self.unused_bits()
    }

    #[inline]
    fn unused_bits(self) -> u32 {
        u64::BITS - 8 * u32::from(self.size)
    }

    /// The least and the greatest integer.
    #[inline]
    pub fn limits(self) -> (i64, u64) {
        match self.meaning {
            Meaning::Signed => {
                (i64::MIN >> self.unused_bits(), (i64::MAX >> self.unused_bits()) as u64)
            }
            _ => (0, u64::MAX >> self.unused_bits()),
        }
    }

    #[inline]
    pub fn decode_float(self, bits: u64) -> f64 {
        match self.size {
            8 => f64::from_bits(bits),
            4 => f32::from_bits(bits as u32).into(),
            _ => half::to_f64(bits as u16),
        }
    }

    /// `None` if a finite number is too large.
    #[inline]
    pub fn encode_float(self, number: f64) -> Option<u64> {
        match self.size {
            8 => Some(number.to_bits()),
            4 => Some(number as f32)
                .filter(|it| it.is_finite() == number.is_finite())
                .map(|it| it.to_bits().into()),
            _ => half::from_f64(number).map(u64::from),
        }
    }

    /// The bits of a small int or a float that fits. `None` for any other value.
    #[inline(always)]
    pub fn quick_encode(self, value: &Value) -> Option<u64> {
        match self.meaning {
            Meaning::Signed | Meaning::Unsigned => {
                self.encode_int(Int::Small(value.as_small_int()?)).ok()
            }
            Meaning::Float => self.encode_float(value.as_float()?),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn decode(self, vm: &Vm, bits: u64) -> Value {
        match self.meaning {
            Meaning::Float => vm.new_float(self.decode_float(bits)),
            Meaning::Signed => {
                vm.new_int((bits << self.unused_bits()) as i64 >> self.unused_bits())
            }
            Meaning::Unsigned if bits as i64 >= 0 => vm.new_int(bits as i64),
            Meaning::Unsigned => vm.new_big_int(bits.into()),
            Meaning::Bool => Value::bool(bits != 0),
            Meaning::Byte => vm.new_bytes(&[bits as u8]).into(),
        }
    }

    #[inline]
    pub fn encode_int(self, number: Int<'_>) -> Result<u64, Misfit> {
        let (least, greatest) = self.limits();
        match number {
            Int::Small(small @ ..0) if small >= least => {
                Ok(small as u64 & u64::MAX >> self.unused_bits())
            }
            _ if number.is_negative() => Err(Misfit::TooSmall),
            Int::Small(small) => {
                Some(small as u64).filter(|it| *it <= greatest).ok_or(Misfit::TooLarge)
            }
            Int::Big(big) => {
                u64::try_from(big).ok().filter(|it| *it <= greatest).ok_or(Misfit::TooLarge)
            }
        }
    }

    /// May run Python code. A number too large for single precision becomes infinite, as in C.
    #[inline]
    pub fn encode(self, vm: &Vm, value: &Value) -> PyResult<Result<u64, Misfit>> {
        Ok(match (self.meaning, self.size) {
            (Meaning::Signed | Meaning::Unsigned, _) => {
                vm.with_index(value, |it| Ok(self.encode_int(it)))?
            }
            (Meaning::Float, 4) => Ok((vm.to_float(value)? as f32).to_bits().into()),
            (Meaning::Float, _) => self.encode_float(vm.to_float(value)?).ok_or(Misfit::TooLarge),
            (Meaning::Bool, _) => Ok(vm.is_true(value)?.into()),
            (Meaning::Byte, _) => match value.downcast::<Bytes>().map(|bytes| &bytes[..]) {
                Some([byte]) => Ok((*byte).into()),
                Some(_) => Err(Misfit::TooLarge),
                None => Err(Misfit::Type),
            },
        })
    }
}
