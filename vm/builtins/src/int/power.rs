//! `pow` with three arguments.

use dashu_int::ops::UnsignedAbs;
use taipan_object::prelude::*;

/// The result has the sign of the modulus.
pub(super) fn modular(
    vm: &Vm,
    base: Int<'_>,
    exponent: Int<'_>,
    modulus: Int<'_>,
) -> PyResult<IBig> {
    let magnitude = |number: Int<'_>| (&*number.to_big()).unsigned_abs();
    let size = magnitude(modulus);
    if size.is_zero() {
        return Err(vm.value_error("pow() 3rd argument cannot be 0"));
    }
    if size.is_one() {
        return Ok(IBig::ZERO);
    }
    let mut base = vm.big_divide(&base.to_big(), &size.clone().into())?.1.unsigned_abs();
    let residue = IBig::from(vm.piecewise(|it| {
        if exponent.is_negative() {
            let refuse = || vm.value_error("base is not invertible for the given modulus");
            base = it.modular_inverse(&base, &size)?.ok_or_else(refuse)?;
        }
        it.modular_power(&base, &magnitude(exponent), &size)
    })?);
    Ok(if modulus.is_negative() && !residue.is_zero() {
        residue + &*modulus.to_big()
    } else {
        residue
    })
}
