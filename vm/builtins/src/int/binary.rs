//! Ints to and from bytes.

use dashu_int::UBig;
use taipan_object::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ByteOrder {
    Little,
    Big,
}

impl FromArg<'_> for ByteOrder {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<ByteOrder> {
        match <&Text>::from_arg(vm, value, parameter)?.as_bytes() {
            b"little" => Ok(ByteOrder::Little),
            b"big" => Ok(ByteOrder::Big),
            _ => Err(vm.value_error("byteorder must be either 'little' or 'big'")),
        }
    }
}

/// The number that bytes stand for, the least significant first.
pub fn from_le_bytes(bytes: &[u8], is_signed: bool) -> IBig {
    if is_signed { IBig::from_le_bytes(bytes) } else { UBig::from_le_bytes(bytes).into() }
}

/// The number in two's complement, the least significant byte first, with no byte to spare.
pub fn to_le_bytes(number: Int<'_>, is_signed: bool) -> Vec<u8> {
    let (number, is_negative) = (number.to_big(), number.is_negative());
    let magnitude = if is_negative { !&*number } else { number.into_owned() };
    let mut bytes = magnitude.into_parts().1.to_le_bytes().into_vec();
    if is_signed && bytes.last().map_or(is_negative, |top| *top >= 0x80) {
        bytes.push(0);
    }
    if is_negative {
        bytes.iter_mut().for_each(|byte| *byte = !*byte);
    }
    bytes
}

#[natives("int")]
pub(super) mod methods {
    /// The number as `length` bytes, in two's complement if `signed`.
    #[method(parameters = "/, length=1, byteorder='big', *, signed=False")]
    fn to_bytes(
        vm: &Vm,
        number: Int<'_>,
        #[named]
        #[default(1)]
        length: isize,
        #[default(ByteOrder::Big)] byteorder: ByteOrder,
        #[keyword]
        #[default(false)]
        signed: bool,
    ) -> PyResult {
        let length = usize::try_from(length)
            .map_err(|_| vm.value_error("length argument must be non-negative"))?;
        if number.is_negative() && !signed {
            return Err(vm.overflow_error("can't convert negative int to unsigned"));
        }
        if length <= 16
            && number.bit_length() + usize::from(signed) <= 8 * length
            && let Ok(wide) = u128::try_from(&*number.to_big())
        {
            return match byteorder {
                ByteOrder::Little => vm.value(&wide.to_le_bytes()[..length]),
                ByteOrder::Big => vm.value(&wide.to_be_bytes()[16 - length..]),
            };
        }
        let mut bytes = to_le_bytes(number, signed);
        let padding = length.checked_sub(bytes.len());
        let padding = padding.ok_or_else(|| vm.overflow_error("int too big to convert"))?;
        vm.fill(&mut bytes, padding, if number.is_negative() { 0xff } else { 0 })?;
        if byteorder == ByteOrder::Big {
            bytes.reverse();
        }
        vm.value(bytes)
    }

    /// The number that `bytes` stand for, in two's complement if `signed`.
    #[classmethod(parameters = "/, bytes, byteorder='big', *, signed=False")]
    fn from_bytes(
        vm: &Vm,
        class: &Class,
        #[named] bytes: &Value,
        #[default(ByteOrder::Big)] byteorder: ByteOrder,
        #[keyword]
        #[default(false)]
        signed: bool,
    ) -> PyResult {
        let bytes = crate::buffer::convert::to_bytes(vm, bytes)?;
        vm.check_room_for_library(2 * bytes.len())?;
        let append = |value: u128, byte: &u8| value << 8 | u128::from(*byte);
        let number = vm.new_big_int(match (byteorder, signed) {
            (ByteOrder::Little, false) if bytes.len() <= 16 => bytes.iter().rfold(0, append).into(),
            (ByteOrder::Big, false) if bytes.len() <= 16 => bytes.iter().fold(0, append).into(),
            (ByteOrder::Little, _) => from_le_bytes(&bytes, signed),
            (ByteOrder::Big, true) => IBig::from_be_bytes(&bytes),
            (ByteOrder::Big, false) => UBig::from_be_bytes(&bytes).into(),
        });
        if class.is_builtin(Builtin::Int) {
            Ok(number)
        } else {
            vm.call(&class.to_value(), &[number])
        }
    }
}
