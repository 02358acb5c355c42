//! The numbers that do not fit in a word.

use std::borrow::Cow;
use std::cmp::Ordering;

use dashu_int::IBig;

use crate::class::{Builtin, ShapeId};
use crate::heap::{Header, core_object};
use crate::prelude::{Payload, Trace};
use crate::{Value, Vm, Word};

/// An `int` past 63 bits, or an instance of a subclass.
#[derive(Trace)]
#[repr(C)]
pub struct BigInt {
    header: Header,
    value: IBig,
}

core_object!(BigInt, Int);

impl BigInt {
    pub(crate) fn new(header: Header, value: IBig) -> BigInt {
        BigInt { header, value }
    }

    /// Whether its digits need no memory of their own.
    #[inline(always)]
    pub(crate) fn is_inline(&self) -> bool {
        self.value.as_sign_words().1.len() <= 2
    }

    #[inline]
    pub fn value(&self) -> &IBig {
        &self.value
    }
}

/// A NaN, a very large or very small `float`, or an instance of a subclass.
#[derive(Trace)]
#[repr(C)]
pub struct Float {
    header: Header,
    value: f64,
}

core_object!(Float, Float);

impl Float {
    pub(crate) fn new(header: Header, value: f64) -> Float {
        Float { header, value }
    }

    #[inline]
    pub fn value(&self) -> f64 {
        self.value
    }
}

#[derive(Payload, Clone, Copy)]
#[payload(Builtin::Complex)]
pub struct Complex {
    pub real: f64,
    pub imaginary: f64,
}

/// The value of any `int`. `Big` is used only for what does not fit in `Small`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Int<'a> {
    Small(i64),
    Big(&'a IBig),
}

/// `i64::try_from`, with no call for a number of several words.
#[inline(always)]
fn narrow(number: &IBig) -> Option<i64> {
    (number.as_sign_words().1.len() <= 1).then(|| number.try_into().ok())?
}

impl<'a> From<&'a IBig> for Int<'a> {
    #[inline]
    fn from(big: &'a IBig) -> Int<'a> {
        narrow(big).map_or(Int::Big(big), Int::Small)
    }
}

impl<'a> Int<'a> {
    #[inline]
    pub fn to_big(self) -> Cow<'a, IBig> {
        match self {
            Int::Small(small) => Cow::Owned(small.into()),
            Int::Big(big) => Cow::Borrowed(big),
        }
    }

    #[inline]
    pub fn small(self) -> Option<i64> {
        match self {
            Int::Small(small) => Some(small),
            Int::Big(_) => None,
        }
    }

    /// The nearest `i64`.
    pub fn clamped(self) -> i64 {
        self.small().unwrap_or(if self.is_negative() { i64::MIN } else { i64::MAX })
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        match self {
            Int::Small(small) => small < 0,
            Int::Big(big) => big.sign() == dashu_int::Sign::Negative,
        }
    }

    /// The bits that the magnitude takes.
    #[inline]
    pub fn bit_length(self) -> usize {
        match self {
            Int::Small(small) => (u64::BITS - small.unsigned_abs().leading_zeros()) as usize,
            Int::Big(big) => {
                let words = big.as_sign_words().1;
                words.len() * dashu_int::Word::BITS as usize
                    - words.last().map_or(0, |top| top.leading_zeros() as usize)
            }
        }
    }

    /// An exact `int`.
    pub fn to_value(self, vm: &Vm) -> Value {
        match self {
            Int::Small(small) => vm.new_int(small),
            Int::Big(big) => {
                taipan_meter::assure(big.outside_size());
                vm.new_big_int(big.clone())
            }
        }
    }
}

impl Ord for Int<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Int::Small(left), Int::Small(right)) => left.cmp(right),
            _ => self.to_big().cmp(&other.to_big()),
        }
    }
}

impl PartialOrd for Int<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Vm {
    #[inline(always)]
    pub fn new_int(&self, number: i64) -> Value {
        Word::int(number).map_or_else(|| self.box_int(number), Value::immediate)
    }

    #[inline]
    pub fn new_big_int(&self, number: IBig) -> Value {
        let word = narrow(&number).and_then(Word::int);
        word.map_or_else(|| self.place_int(number), Value::immediate)
    }

    #[inline]
    pub fn new_wide_int(&self, number: i128) -> Value {
        let word = i64::try_from(number).ok().and_then(Word::int);
        word.map_or_else(
            || self.place(false, BigInt::new(Header::new(ShapeId::INT), number.into())).into(),
            Value::immediate,
        )
    }

    #[inline(never)]
    fn box_int(&self, number: i64) -> Value {
        self.place_int(number.into())
    }

    /// Inlined, since copying a number that has only just been written stalls the processor.
    #[inline(always)]
    fn place_int(&self, number: IBig) -> Value {
        self.note_growth(number.outside_size());
        self.place(false, BigInt::new(Header::new(ShapeId::INT), number)).into()
    }

    #[inline(always)]
    pub fn new_float(&self, number: f64) -> Value {
        Word::float(number).map_or_else(|| self.box_float(number), Value::immediate)
    }

    #[inline(never)]
    fn box_float(&self, number: f64) -> Value {
        self.place(false, Float::new(Header::new(ShapeId::FLOAT), number)).into()
    }

    pub fn new_complex(&self, real: f64, imaginary: f64) -> Value {
        self.new_native(Complex { real, imaginary }).into()
    }
}

impl Value {
    /// An exact `int` of at most 127 bits.
    #[inline(always)]
    pub fn as_wide_int(&self) -> Option<i128> {
        if let Some(small) = self.as_small_int() {
            return Some(small.into());
        }
        let (sign, words) = self.exact::<BigInt>()?.value.as_sign_words();
        let magnitude = match *words {
            [low] => i128::from(low),
            [low, high] => {
                i128::try_from(u128::from(high) << dashu_int::Word::BITS | u128::from(low)).ok()?
            }
            _ => return None,
        };
        Some(if sign == dashu_int::Sign::Negative { -magnitude } else { magnitude })
    }
}

impl Word {
    /// Puts the number in this int's box, if it needs one and nothing else has this. Says whether it has.
    ///
    /// # Safety
    /// The word is `UNBOUND` or owned by the caller, who has no more use for its value.
    #[inline(always)]
    pub unsafe fn reuse_for_int(self, number: i128) -> bool {
        // SAFETY: by the contract.
        let is_spare = unsafe { self.downcast::<BigInt>() }.is_some_and(|it| {
            it.header.shape() == ShapeId::INT && it.header.count() == 1 && it.is_inline()
        });
        let is_reused = is_spare && i64::try_from(number).ok().and_then(Word::int).is_none();
        if is_reused {
            let object = std::ptr::with_exposed_provenance_mut::<BigInt>(self.0 as usize);
            // SAFETY: nothing else can see it, and its old digits own no memory.
            unsafe { (&raw mut (*object).value).write(number.into()) };
        }
        is_reused
    }
}
