//! Functions of integers.

use dashu_int::UBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use taipan_numeric::integer::{self, falling_product};
use taipan_object::prelude::*;

fn natural(vm: &Vm, number: IBig, complaint: &str) -> PyResult<UBig> {
    number.try_into().map_err(|_| vm.value_error(complaint))
}

fn naturals(vm: &Vm, n: IBig, k: IBig) -> PyResult<(UBig, UBig)> {
    let n = natural(vm, n, "n must be a non-negative integer")?;
    Ok((n, natural(vm, k, "k must be a non-negative integer")?))
}

/// `top * (top - 1) * ...`, with `count` factors. `noun` names the count in messages.
fn product_down_from(vm: &Vm, top: &UBig, count: &UBig, noun: &str) -> PyResult<UBig> {
    let count = i64::try_from(count)
        .map_err(|_| vm.overflow_error(format!("{noun} not exceed {}", i64::MAX)))?
        as u64;
    vm.check_product_size(count.saturating_mul(top.bit_len() as u64).min(i64::MAX as u64 - 1))?;
    vm.piecewise(|it| falling_product(top, count, &|left, right| it.multiply(&left, &right)))
}

fn greatest_divisor(vm: &Vm, left: &UBig, right: &UBig) -> PyResult<UBig> {
    match (u64::try_from(left), u64::try_from(right)) {
        (Ok(left), Ok(right)) => Ok(integer::gcd(left, right).into()),
        _ => vm.piecewise(|it| it.greatest_divisor(left, right)),
    }
}

fn quick_gcd(vm: &Vm, left: &Value, right: &Value) -> Option<Value> {
    let [left, right] = [left.as_small_int()?, right.as_small_int()?].map(i64::unsigned_abs);
    Some(vm.new_int(integer::gcd(left, right) as i64))
}

fn quick_factorial(vm: &Vm, n: &Value) -> Option<Value> {
    n.as_small_int().filter(|n| (0..=20).contains(n)).map(|n| vm.new_int((2..=n).product()))
}

fn quick_comb(vm: &Vm, n: &Value, k: &Value) -> Option<Value> {
    let (n, k) = (n.as_small_int()?, k.as_small_int()?);
    let ways = (0..=n).contains(&k).then(|| integer::small_choose(n as u64, k as u64))??;
    Some(vm.new_wide_int(ways.try_into().ok()?))
}

#[natives("math")]
pub(super) mod functions {
    /// The greatest common divisor.
    #[function(query = quick_gcd)]
    fn gcd(vm: &Vm, integers: &[Value]) -> PyResult {
        if let [left, right] = integers
            && let Some(divisor) = quick_gcd(vm, left, right)
        {
            return Ok(divisor);
        }
        let fold = |all, next| greatest_divisor(vm, &all, &vm.to_big_int(next)?.unsigned_abs());
        Ok(vm.new_big_int(integers.iter().try_fold(UBig::ZERO, fold)?.into()))
    }

    /// The least common multiple.
    #[function]
    fn lcm(vm: &Vm, integers: &[Value]) -> PyResult<IBig> {
        let fold = |all: UBig, next| {
            let next = vm.to_big_int(next)?.unsigned_abs();
            if next.is_zero() {
                return Ok(next);
            }
            if let (Ok(all), Ok(next)) = (u64::try_from(&all), u64::try_from(&next)) {
                return Ok(
                    (u128::from(all / integer::gcd(all % next, next)) * u128::from(next)).into()
                );
            }
            let shared = greatest_divisor(vm, &all, &next)?;
            vm.piecewise(|it| it.multiply(&it.divide(&all, &shared)?.0, &next))
        };
        integers.iter().try_fold(UBig::ONE, fold).map(IBig::from)
    }

    /// The greatest integer whose square is not above `n`.
    #[function]
    fn isqrt(vm: &Vm, n: IBig) -> PyResult<IBig> {
        let n = natural(vm, n, "isqrt() argument must be nonnegative")?;
        vm.piecewise(|it| it.square_root(&n)).map(IBig::from)
    }

    /// The product of the integers from 1 to `n`.
    #[function(query = quick_factorial)]
    fn factorial(vm: &Vm, n: IBig) -> PyResult<IBig> {
        let n = natural(vm, n, "factorial() not defined for negative values")?;
        product_down_from(vm, &n, &n, "factorial() argument should").map(IBig::from)
    }

    /// The number of ways to choose `k` of `n` items in order.
    #[function]
    fn perm(vm: &Vm, n: IBig, #[or_none] k: Option<IBig>) -> PyResult<IBig> {
        let Some(k) = k else { return factorial(vm, n) };
        let (n, k) = naturals(vm, n, k)?;
        if k > n { Ok(IBig::ZERO) } else { product_down_from(vm, &n, &k, "k must").map(IBig::from) }
    }

    /// The number of ways to choose `k` of `n` items in no order.
    #[function(query = quick_comb)]
    fn comb(vm: &Vm, n: IBig, k: IBig) -> PyResult<IBig> {
        let (n, k) = naturals(vm, n, k)?;
        if k > n {
            return Ok(IBig::ZERO);
        }
        let k = (&n - &k).min(k);
        let product = |top| product_down_from(vm, top, &k, "min(n - k, k) must");
        vm.piecewise(|it| Ok(it.divide(&product(&n)?, &product(&k)?)?.0.into()))
    }
}
