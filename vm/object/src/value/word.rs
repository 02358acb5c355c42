//! The encoding of a value in one word.
//!
//! | Low bits | Meaning |
//! | --- | --- |
//! | `..1` | a 63-bit int |
//! | `.10` | a float, rotated so that two bits of its exponent are the tag |
//! | `000` | a pointer to an object |
//! | `100` | a singleton |

use std::ptr;

use crate::heap::{self, Header, Object};

/// A value that owns nothing. Whoever follows a pointer in one must know that it is alive.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Word(pub u64);

impl Word {
    /// An empty slot or field, and the NULL of the bytecode. Never a [`Value`](super::Value).
    pub const UNBOUND: Word = Word(0x04);
    pub const NONE: Word = Word(0x0c);
    pub const FALSE: Word = Word(0x14);
    pub const TRUE: Word = Word(0x1c);
    pub const NOT_IMPLEMENTED: Word = Word(0x24);
    pub const ELLIPSIS: Word = Word(0x2c);

    /// Moves the exponents of zero and of 1e-38..1e38 to where two of their bits are clear.
    const FLOAT_BIAS: u64 = 1 << 59;
    const FLOAT_TAG: u64 = 2;

    #[inline(always)]
    pub const fn bool(truth: bool) -> Word {
        Word(Word::FALSE.0 + 8 * truth as u64)
    }

    #[inline(always)]
    pub const fn is_bool(self) -> bool {
        self.0 | 8 == Word::TRUE.0
    }

    /// `None` if `number` needs more than 63 bits.
    #[inline(always)]
    pub const fn int(number: i64) -> Option<Word> {
        match number.checked_add(number) {
            Some(doubled) => Some(Word(doubled as u64 | 1)),
            None => None,
        }
    }

    /// For numbers known to fit, such as lengths.
    #[inline(always)]
    pub const fn small_int(number: i64) -> Word {
        Word((number << 1 | 1) as u64)
    }

    #[inline(always)]
    pub const fn is_int(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    pub const fn both_ints(self, other: Word) -> bool {
        self.0 & other.0 & 1 != 0
    }

    #[inline(always)]
    pub const fn int_value(self) -> i64 {
        self.0 as i64 >> 1
    }

    /// `None` for a float that needs a box. NaN always does, so that it keeps its identity.
    #[inline(always)]
    pub const fn float(number: f64) -> Option<Word> {
        let rotated = number.to_bits().wrapping_add(Word::FLOAT_BIAS).rotate_left(4);
        if rotated & 3 != 0 || number.is_nan() {
            std::hint::cold_path();
            return None;
        }
        Some(Word(rotated | Word::FLOAT_TAG))
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        self.0.wrapping_sub(2) & 3 == 0
    }

    /// An int or a float.
    #[inline(always)]
    pub const fn is_number(self) -> bool {
        self.0 & 3 != 0
    }

    #[inline(always)]
    pub const fn both_floats(self, other: Word) -> bool {
        (self.0.wrapping_sub(2) | other.0.wrapping_sub(2)) & 3 == 0
    }

    #[inline(always)]
    pub const fn float_value(self) -> f64 {
        f64::from_bits(
            self.0.wrapping_sub(Word::FLOAT_TAG).rotate_right(4).wrapping_sub(Word::FLOAT_BIAS),
        )
    }

    #[inline(always)]
    pub const fn is_object(self) -> bool {
        self.0 & 7 == 0
    }

    #[inline(always)]
    pub fn from_address<T>(object: *const T) -> Word {
        Word(object.expose_provenance() as u64)
    }

    /// # Safety
    /// The word points to an `O` that lives for `'a`.
    #[inline(always)]
    pub unsafe fn object<'a, O>(self) -> &'a O {
        // SAFETY: by the contract.
        unsafe { &*ptr::with_exposed_provenance(self.0 as usize) }
    }

    /// # Safety
    /// If the word is a pointer, its object lives for `'a`.
    #[inline(always)]
    pub unsafe fn header<'a>(self) -> Option<&'a Header> {
        // SAFETY: no value is zero. Without the hint, the `Option` is tested for null as well.
        unsafe { std::hint::assert_unchecked(self.0 != 0) };
        // SAFETY: every object starts with a header.
        self.is_object().then(|| unsafe { self.object() })
    }

    /// # Safety
    /// As for [`Word::header`].
    #[inline(always)]
    pub unsafe fn downcast<'a, O: Object>(self) -> Option<&'a O> {
        // SAFETY: the object is alive, and its header says that it is an `O`.
        unsafe { O::describes(self.header()?).then(|| self.object()) }
    }

    /// Adds a reference.
    ///
    /// # Safety
    /// If the word is a pointer, its object is alive.
    #[inline(always)]
    pub unsafe fn retain(self) -> Word {
        // SAFETY: by the contract.
        if let Some(header) = unsafe { self.header() } {
            header.retain();
        }
        self
    }

    /// Gives up a reference, and says whether the caller must now [`heap::free`] the object.
    ///
    /// # Safety
    /// The caller owns a reference.
    #[inline(always)]
    #[must_use]
    pub unsafe fn release_is_last(self) -> bool {
        // SAFETY: the caller's reference keeps the object alive.
        unsafe { self.header() }.is_some_and(Header::release)
    }

    /// # Safety
    /// The caller owns a reference, and gives it up.
    #[inline(always)]
    pub unsafe fn release(self) {
        // SAFETY: the object is freed only if that reference was the last.
        unsafe {
            if self.release_is_last() {
                heap::free(self);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Word;

    #[test]
    fn ints_fit_in_63_bits() {
        for number in [0, -1, (1 << 62) - 1, -(1 << 62)] {
            assert_eq!(Word::int(number).map(Word::int_value), Some(number));
        }
        assert_eq!(Word::int(1 << 62), None);
        assert_eq!(Word::int(-(1 << 62) - 1), None);
    }

    #[test]
    fn common_floats_need_no_box() {
        for number in [0.0, -0.0, 1.5, -1e-38, 3e38, f64::INFINITY] {
            let word = Word::float(number).unwrap();
            assert_eq!(word.float_value().to_bits(), number.to_bits());
        }
        assert_eq!(Word::float(1e100), None);
        assert_eq!(Word::float(f64::NAN), None);
    }
}
