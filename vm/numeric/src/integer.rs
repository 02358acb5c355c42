//! Products of consecutive integers.

use dashu_int::UBig;

/// `top * (top - 1) * ...` with `count` factors, which is at most `top`.
///
/// Halving keeps the operands of each `multiply` balanced. It can fail, to stop a long product.
pub fn falling_product<E>(
    top: &UBig,
    count: u64,
    multiply: &impl Fn(UBig, UBig) -> Result<UBig, E>,
) -> Result<UBig, E> {
    if let (Ok(top), ..=64) = (u64::try_from(top), count) {
        // Factors are gathered in a word for as long as they fit.
        let (mut product, mut word) = (UBig::ONE, 1u64);
        for factor in (0..count).map(|below| top - below) {
            word = word.checked_mul(factor).unwrap_or_else(|| {
                product *= word;
                factor
            });
        }
        return Ok(product * word);
    }
    if count <= 1 || count <= 16 && top.as_words().len() <= 16 {
        return Ok((0..count).fold(UBig::ONE, |product, below| product * (top - below)));
    }
    let half = count / 2;
    multiply(
        falling_product(top, half, multiply)?,
        falling_product(&(top - half), count - half, multiply)?,
    )
}

/// The number of ways to choose `k` of `n`, which is at least `k`. `None` unless that is easy to get.
pub fn small_choose(n: u64, k: u64) -> Option<u128> {
    // The odd part of the divisor is undone by its inverse modulo 2^128, which is exact if the result
    // fits. It does if n is below 132, or if the plain product of the factors would.
    let k = k.min(n - k);
    if n >= 132 && u128::from(k) * u128::from(n.ilog2() + 1) > 128 {
        return None;
    }
    let (mut above, mut below, mut twos) = (1u128, 1u128, 0);
    for (up, down) in (0..k).map(|step| (n - step, step + 1)) {
        above = above.wrapping_mul((up >> up.trailing_zeros()).into());
        below = below.wrapping_mul((down >> down.trailing_zeros()).into());
        twos = twos + up.trailing_zeros() - down.trailing_zeros();
    }
    // Each of Newton's steps doubles the number of bits that are right, from five.
    let improve =
        |inverse: u128, _| inverse.wrapping_mul(2u128.wrapping_sub(below.wrapping_mul(inverse)));
    Some(above.wrapping_mul((0..5).fold(below.wrapping_mul(3) ^ 2, improve)) << twos)
}

/// Stein's algorithm, which needs no division.
pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    if a == 0 || b == 0 {
        return a | b;
    }
    let shared_twos = (a | b).trailing_zeros();
    a >>= a.trailing_zeros();
    while b != 0 {
        b >>= b.trailing_zeros();
        (a, b) = (a.min(b), a.abs_diff(b));
    }
    a << shared_twos
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_and_divisors() {
        let product = falling_product(&30u8.into(), 30, &|a, b| Ok::<_, ()>(a * b));
        assert_eq!(product, Ok((1..=30u128).product::<u128>().into()));
        assert_eq!([gcd(0, 7), gcd(84, 120), gcd(17, 5)], [7, 12, 1]);
    }
}
