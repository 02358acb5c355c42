//! The builtin functions on numbers and code points.

use taipan_object::prelude::*;
use taipan_text::format;

use crate::buffer::Buffer;
use crate::buffer::ByteArray;

/// `pow` with a modulus, which asks the operands in the order that `**` does.
fn modular_power(vm: &Vm, base: &Value, exponent: &Value, modulus: &Value) -> PyResult {
    let (left, right) = (vm.class_of(base), vm.class_of(exponent));
    let reflected = |class: &Class| class.lookup(Name::__rpow__).map(|method| method.id());
    let mut attempts = [(base, Name::__pow__, exponent), (exponent, Name::__rpow__, base)];
    let count = if left.is(&right) { 1 } else { 2 };
    if count == 2 && right.is_subclass_of(&left) && reflected(&right) != reflected(&left) {
        attempts.reverse();
    }
    for (receiver, method, other) in attempts.into_iter().take(count) {
        let result = vm.call_special(receiver, method, &[other.clone(), modulus.clone()])?;
        if let Some(result) = result.filter(|result| !result.is_not_implemented()) {
            return Ok(result);
        }
    }
    // In CPython a native class can answer as the modulus, which `Decimal` does. No special method says so.
    if let Some(result) =
        vm.call_special(modulus, "_pow_as_modulus", &[base.clone(), exponent.clone()])?
        && !result.is_not_implemented()
    {
        return Ok(result);
    }
    if modulus.as_float().is_some() && base.as_int().and(exponent.as_int()).is_some() {
        return Err(
            vm.type_error("pow() 3rd argument not allowed unless all arguments are integers")
        );
    }
    Err(vm.type_error(format!(
        "unsupported operand type(s) for ** or pow(): '{left}', '{right}', '{}'",
        vm.type_name(modulus)
    )))
}

/// Any `__index__` after the prefix of the base whose digits have so many bits.
fn prefixed(vm: &Vm, number: &Value, digit_bits: usize) -> PyResult<Ref<Str>> {
    vm.with_index(number, |number| {
        let size = number.bit_length().div_ceil(digit_bits) + "-0x0".len();
        vm.check_str_size(size)?;
        let mut text = TextBuf::with_capacity(size);
        text.push_str(if number.is_negative() { "-0" } else { "0" });
        text.push(b" b ox"[digit_bits].into());
        match number {
            Int::Small(small) => {
                format::push_magnitude(&mut text, small.unsigned_abs(), 1 << digit_bits)
            }
            Int::Big(big) => format::push_big_magnitude(&mut text, big, 1 << digit_bits),
        }
        vm.try_new_str(&text)
    })
}

#[natives]
pub(super) mod functions {
    /// Return the absolute value.
    #[function(query = crate::shortcuts::abs)]
    fn abs(vm: &Vm, x: &Value) -> PyResult {
        match x.as_float().filter(|_| x.is_exactly(Builtin::Float)) {
            Some(number) => Ok(vm.new_float(number.abs())),
            None => vm.unary(UnaryOperator::Absolute, x),
        }
    }

    /// Return the pair (x // y, x % y).
    #[function(query = crate::shortcuts::divmod)]
    fn divmod(vm: &Vm, x: &Value, y: &Value) -> PyResult {
        vm.binary(x, Operator::DivMod, y)
    }

    /// Return base ** exp, modulo mod if that is given.
    #[function]
    fn pow(
        vm: &Vm,
        #[named] base: &Value,
        exp: &Value,
        #[or_none] mod_: Option<&Value>,
    ) -> PyResult {
        match mod_ {
            Some(modulus) => modular_power(vm, base, exp, modulus),
            None => vm.binary(base, Operator::Power, exp),
        }
    }

    /// Round to so many decimal places, or to an int.
    #[function(query = crate::shortcuts::round)]
    fn round(vm: &Vm, #[named] number: &Value, #[or_none] ndigits: Option<&Value>) -> PyResult {
        let digits = ndigits.map_or(&[][..], std::slice::from_ref);
        vm.call_special(number, Name::__round__, digits)?.ok_or_else(|| {
            vm.type_error(format!("type {} doesn't define __round__ method", vm.type_name(number)))
        })
    }

    /// Return the integer in base 2, after "0b".
    ///
    /// >>> bin(-10)
    /// '-0b1010'
    #[function]
    fn bin(vm: &Vm, number: &Value) -> PyResult<Ref<Str>> {
        prefixed(vm, number, 1)
    }

    /// Return the integer in base 8, after "0o".
    ///
    /// >>> oct(493)
    /// '0o755'
    #[function]
    fn oct(vm: &Vm, number: &Value) -> PyResult<Ref<Str>> {
        prefixed(vm, number, 3)
    }

    /// Return the integer in base 16, after "0x".
    ///
    /// >>> hex(48879)
    /// '0xbeef'
    #[function]
    fn hex(vm: &Vm, number: &Value) -> PyResult<Ref<Str>> {
        prefixed(vm, number, 4)
    }

    /// Return the string of one code point.
    #[function(query = crate::shortcuts::chr)]
    fn chr(vm: &Vm, i: &Value) -> PyResult<Ref<Str>> {
        match vm.to_clamped_index(i)? {
            point @ 0..0x11_0000 => Ok(vm.new_char(point as u32)),
            _ => Err(vm.value_error("chr() arg not in range(0x110000)")),
        }
    }

    /// Return the code point of one character, or the value of one byte.
    #[function(query = crate::shortcuts::ord)]
    fn ord(vm: &Vm, character: &Value) -> PyResult<u32> {
        let (length, first) = if let Some(string) = character.as_str() {
            (string.len(), string.code_points().next())
        } else if character.downcast::<Bytes>().is_some()
            || character.payload::<ByteArray>().is_some()
        {
            let buffer = Buffer::new(vm, character)?;
            (buffer.len(), buffer.bytes().first().copied().map(u32::from))
        } else {
            let found = vm.type_name(character);
            return Err(
                vm.type_error(format!("ord() expected string of length 1, but {found} found"))
            );
        };
        first.filter(|_| length == 1).ok_or_else(|| {
            vm.type_error(format!(
                "ord() expected a character, but string of length {length} found"
            ))
        })
    }
}
