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
    if count <= 1 || count <= 16 && top.as_words().len() <= 16 {
        return Ok((0..count).fold(UBig::ONE, |product, below| product * (top - below)));
    }
    let half = count / 2;
    multiply(
        falling_product(top, half, multiply)?,
        falling_product(&(top - half), count - half, multiply)?,
    )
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
