//! Hashing. Builtin values hash as in CPython, since that decides the order of sets.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;
use taipan_text::codec::{self, Codec, Endian};
use taipan_text::{ByteBuf, Text, scan};

use crate::class::{Builtin, ShapeId, Traits};
use crate::heap::Kind;
use crate::types::{Bytes, Int, Set, Str, Tuple, WeakReference};
use crate::{Handle, Name, PyResult, Value, Vm};

const MODULUS_BITS: u32 = 61;
const MODULUS: u64 = (1 << MODULUS_BITS) - 1;
/// Hashing more bytes or keys than this is left to code that the limits can stop.
const LONGEST_QUICK_PASS: usize = 1 << 10;
const NONE_HASH: i64 = 0xfca8_6420;
const INFINITY_HASH: i64 = 314_159;

/// No hash is -1.
#[inline(always)]
fn finish(hash: i64) -> i64 {
    if hash == -1 { -2 } else { hash }
}

#[inline(always)]
fn with_sign(residue: u64, is_negative: bool) -> i64 {
    finish(if is_negative { -(residue as i64) } else { residue as i64 })
}

#[inline]
pub fn int_hash(number: Int<'_>) -> i64 {
    match number {
        Int::Small(small) if (small as u64) < MODULUS => small,
        Int::Small(small) => with_sign(small.unsigned_abs() % MODULUS, small < 0),
        Int::Big(big) => {
            // Modulo 2^61 - 1, a word weighs 8 times as much as the one below it.
            let shift_in = |residue: u64, word: &u64| {
                let (shifted, word) = (residue >> 58, (word & MODULUS) + (word >> MODULUS_BITS));
                (residue << 3 & MODULUS) + shifted + word
            };
            let residue = big.as_sign_words().1.iter().rev().fold(0, shift_in);
            with_sign(residue % MODULUS, number.is_negative())
        }
    }
}

/// A small int that is its own hash.
#[inline(always)]
pub(crate) fn own_hash(value: &Value) -> Option<i64> {
    value.as_small_int().filter(|small| (*small as u64) < MODULUS)
}

/// `None` for NaN, which hashes by identity.
pub fn float_hash(number: f64) -> Option<i64> {
    if !number.is_finite() {
        return (!number.is_nan()).then_some(if number < 0.0 {
            -INFINITY_HASH
        } else {
            INFINITY_HASH
        });
    }
    let (biased, fraction) =
        ((number.to_bits() >> 52 & 0x7ff) as i32, number.to_bits() & ((1 << 52) - 1));
    let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
    // Modulo 2^61 - 1, multiplying by a power of two rotates the bits.
    let turn = (biased.max(1) - 1075).rem_euclid(MODULUS_BITS as i32) as u32;
    Some(with_sign((mantissa << turn) & MODULUS | mantissa >> (MODULUS_BITS - turn), number < 0.0))
}

#[inline]
pub fn identity_hash(value: &Value) -> i64 {
    if value.is_none() { NONE_HASH } else { finish(value.id().rotate_right(4) as i64) }
}

/// The hash, if it can be had without running Python code or looking up a method.
#[inline(always)]
pub fn quick_hash(value: &Value) -> Option<i64> {
    match (value.as_small_int(), value.exact::<Str>()) {
        (Some(small), _) => Some(int_hash(Int::Small(small))),
        (_, Some(string)) => Some(string.hash()),
        _ => other_quick_hash(value),
    }
}

#[inline(never)]
fn other_quick_hash(value: &Value) -> Option<i64> {
    let Some(header) = value.header() else {
        let of_number = value.as_float().map_or(value.as_bool().map(i64::from), float_hash);
        return of_number.or(value.is_none().then_some(NONE_HASH));
    };
    if let Some(tuple) = value.exact::<Tuple>() {
        return tuple.quick_hash();
    }
    if let Some(bytes) = value.exact::<Bytes>() {
        return (bytes.len() <= LONGEST_QUICK_PASS).then(|| bytes.hash());
    }
    if let Some(set) = value.exact::<Set>() {
        let is_quick = header.shape() == ShapeId::FROZEN_SET && set.len() <= LONGEST_QUICK_PASS;
        return is_quick.then(|| set.frozen_hash());
    }
    if header.shape() == Builtin::WeakReference.shape() {
        return value.payload::<WeakReference>()?.hash.get();
    }
    if let Some(ranking) = super::rank::ranking_of(value) {
        return (ranking.hash)(header.vm(), value);
    }
    let traits = header.vm().shapes.find(header.shape()).map(|shape| shape.class().known_traits());
    if traits.is_some_and(|traits| traits.has(Traits::OBJECT_HASH)) {
        return Some(identity_hash(value));
    }
    if header.shape() != ShapeId::INT && !traits?.has(Traits::NATIVE_HASH) {
        return None;
    }
    match header.kind() {
        Kind::Tuple => value.downcast::<Tuple>()?.quick_hash(),
        Kind::Str => value.as_str().map(Str::hash),
        _ => value.as_int().filter(|number| number.bit_length() <= 128).map(int_hash),
    }
}

/// The key for strings and bytes. A seed of 32 bits gives the key that `PYTHONHASHSEED` does in
/// CPython, so that a program which fixes it sees sets of strings in the same order.
pub(crate) fn keyed_hasher(seed: u64) -> SipHasher13 {
    let mut state = seed as u32;
    let mut key: [u8; 16] = std::array::from_fn(|_| {
        state = state.wrapping_mul(214_013).wrapping_add(2_531_011);
        if seed == 0 { 0 } else { (state >> 16) as u8 }
    });
    key.iter_mut().zip(&seed.to_le_bytes()[4..]).for_each(|(byte, more)| *byte ^= more);
    SipHasher13::new_with_key(&key)
}

/// As [`hash_units`], for a long text and a codec that gives one unit for each of its code points.
fn hash_encoded(hasher: &mut SipHasher13, mut text: &Text, codec: Codec) {
    const PART: usize = 4096;
    let mut units = ByteBuf::with_capacity(2 * text.byte_len().min(PART));
    while !text.is_empty() {
        let end = text.boundary_before(PART);
        codec.encode(&mut units, &text[..end]).expect("the codec has every code point");
        hasher.write(&units);
        units.clear();
        text = &text[end..];
    }
}

/// Gives the hasher `SIZE` bytes for each code point, many at a time.
fn hash_units<const SIZE: usize>(hasher: &mut SipHasher13, mut text: &Text) {
    let mut units = [[0; SIZE]; 128];
    while !text.is_empty() {
        let count = codec::widen(&mut units, &mut text);
        hasher.write(units[..count].as_flattened());
    }
}

impl Vm {
    #[inline]
    pub fn hash_bytes(&self, bytes: &[u8]) -> i64 {
        if bytes.is_empty() { 0 } else { finish(self.hasher.hash(bytes) as i64) }
    }

    /// Hashes the code points in the fewest of 1, 2 or 4 bytes that all fit in, as CPython does.
    pub fn hash_text(&self, text: &Text) -> i64 {
        if text.is_ascii() {
            return self.hash_bytes(text.as_bytes());
        }
        let has = |least| scan::count_below(text.as_bytes(), least) < text.byte_len();
        let (mut hasher, is_long) = (self.hasher, text.byte_len() > 128);
        let is_wide = has(0xc4);
        match (is_wide, is_wide && has(0xf0)) {
            (false, _) if is_long => hash_encoded(&mut hasher, text, Codec::Latin1),
            (_, false) if is_long && text.first_surrogate().is_none() => {
                hash_encoded(&mut hasher, text, Codec::Utf16(Endian::Little))
            }
            (false, _) => hash_units::<1>(&mut hasher, text),
            (_, false) => hash_units::<2>(&mut hasher, text),
            _ => hash_units::<4>(&mut hasher, text),
        }
        finish(hasher.finish() as i64)
    }

    #[inline]
    pub fn hash(&self, value: &Value) -> PyResult<i64> {
        quick_hash(value).map_or_else(|| self.hash_by_class(value), Ok)
    }

    /// As [`Vm::hash`], with an error that says what the value was to be, such as a "dict key".
    #[inline]
    pub fn hash_key(&self, key: &Value, purpose: &str) -> PyResult<i64> {
        self.hash(key).map_err(|raised| self.unusable_key(raised, key, purpose))
    }

    #[cold]
    fn unusable_key(&self, raised: crate::Raised, key: &Value, purpose: &str) -> crate::Raised {
        let error = self.catch(raised);
        if !self.class_of(error.as_value()).is_builtin(Builtin::TypeError) {
            return self.rethrow(error);
        }
        let class = self.full_class_name(&self.class_of(key));
        self.str(error.as_value()).map_or_else(
            |raised| raised,
            |reason| self.type_error(format!("cannot use '{class}' as a {purpose} ({reason})")),
        )
    }

    fn hash_by_class(&self, value: &Value) -> PyResult<i64> {
        self.check_limits()?;
        match value.shape() {
            ShapeId::TUPLE => value.downcast::<Tuple>().map(|tuple| tuple.hash(self)),
            ShapeId::INT => value.as_int().map(|number| Ok(int_hash(number))),
            ShapeId::FLOAT => value.as_float().and_then(float_hash).map(Ok),
            ShapeId::BYTES => value.downcast::<Bytes>().map(|bytes| Ok(bytes.hash())),
            ShapeId::FROZEN_SET => value.downcast::<Set>().map(|set| Ok(set.frozen_hash())),
            _ => None,
        }
        .unwrap_or_else(|| self.call_hash(value))
    }

    fn call_hash(&self, value: &Value) -> PyResult<i64> {
        let class = self.class_of(value);
        if class.traits().has(Traits::OBJECT_HASH) {
            return Ok(identity_hash(value));
        }
        if let Some(tuple) =
            value.downcast::<Tuple>().filter(|_| class.traits().has(Traits::NATIVE_HASH))
        {
            return tuple.hash(self);
        }
        let method = class.lookup(Name::__hash__).filter(|method| !method.is_none());
        let method =
            method.ok_or_else(|| self.type_error(format!("unhashable type: '{class}'")))?;
        match self.call_descriptor(&method, value, &[])?.as_int() {
            Some(Int::Small(hash)) => Ok(finish(hash)),
            Some(big) => Ok(int_hash(big)),
            None => Err(self.type_error("__hash__ method should return an integer")),
        }
    }

    /// The hash of a tuple of these items.
    pub fn hash_items(&self, items: &[Value]) -> PyResult<i64> {
        self.check_stack()?;
        combine(items, |item| self.hash(item))
    }

    /// The hash of a slice, which unlike a tuple's does not take in the length.
    pub fn hash_bounds(&self, bounds: &[Value; 3]) -> PyResult<i64> {
        self.check_stack()?;
        mix(bounds, |bound| self.hash(bound)).map(valid_hash)
    }
}

/// As [`Vm::hash_items`], for a few items that each have a [`quick_hash`] and hold no others.
#[inline(never)]
pub(crate) fn quick_hash_of_items(items: &[Value]) -> Option<i64> {
    const MOST_ITEMS: usize = 16;
    let hash = |item: &Value| match item.downcast::<Tuple>() {
        Some(_) => item.exact().and_then(Tuple::known_hash),
        None => quick_hash(item),
    };
    (items.len() <= MOST_ITEMS).then(|| combine(items, |item| hash(item).ok_or(())).ok())?
}

/// The hash of a tuple of these ints.
#[inline]
pub fn hash_of_ints(numbers: [i32; 3]) -> i64 {
    let hash = |item: &Value| Ok::<_, std::convert::Infallible>(finish(item.word().int_value()));
    let Ok(hash) = combine(&numbers.map(Value::small_int), hash);
    hash
}

const PRIMES: [u64; 3] =
    [11_400_714_785_074_694_791, 14_029_467_366_897_019_727, 2_870_177_450_012_600_261];

#[inline(always)]
fn combine<E>(items: &[Value], hash: impl Fn(&Value) -> Result<i64, E>) -> Result<i64, E> {
    Ok(valid_hash(mix(items, hash)?.wrapping_add(items.len() as u64 ^ PRIMES[2] ^ 3_527_539)))
}

#[inline(always)]
fn valid_hash(state: u64) -> i64 {
    if state as i64 == -1 { 1_546_275_796 } else { state as i64 }
}

/// xxHash's round over the items' hashes.
#[inline(always)]
fn mix<E>(items: &[Value], hash: impl Fn(&Value) -> Result<i64, E>) -> Result<u64, E> {
    let mut state = PRIMES[2];
    for item in items {
        let lane = (hash(item)? as u64).wrapping_mul(PRIMES[1]);
        state = state.wrapping_add(lane).rotate_left(31).wrapping_mul(PRIMES[0]);
    }
    Ok(state)
}
