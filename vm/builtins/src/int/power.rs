//! `pow` with three arguments.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{BitTest, UnsignedAbs};
use taipan_object::prelude::*;

/// The exponent is taken so many bits at a time, with a check for interrupts in between.
const BITS_PER_STEP: usize = 1 << 13;

/// The result has the sign of the modulus.
pub(super) fn modular(
    vm: &Vm,
    base: Int<'_>,
    exponent: Int<'_>,
    modulus: Int<'_>,
) -> PyResult<IBig> {
    let size = (&*modulus.to_big()).unsigned_abs();
    if size.is_zero() {
        return Err(vm.value_error("pow() 3rd argument cannot be 0"));
    }
    if size.is_one() {
        return Ok(IBig::ZERO);
    }
    let ring = ConstDivisor::new(size);
    let mut base = ring.reduce(base.to_big().into_owned());
    if exponent.is_negative() {
        let refuse = || vm.value_error("base is not invertible for the given modulus");
        base = base.inv().ok_or_else(refuse)?;
    }
    let (mut power, mut exponent) = (ring.reduce(1_u8), (&*exponent.to_big()).unsigned_abs());
    while exponent.bit_len() > BITS_PER_STEP {
        let low;
        (low, exponent) = exponent.split_bits(BITS_PER_STEP);
        power *= base.pow(&low);
        base = base.pow(&(UBig::ONE << BITS_PER_STEP));
        vm.poll()?;
    }
    let residue = IBig::from((power * base.pow(&exponent)).residue());
    Ok(if modulus.is_negative() && !residue.is_zero() {
        residue + &*modulus.to_big()
    } else {
        residue
    })
}
