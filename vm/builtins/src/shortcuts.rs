//! The common cases of the builtins that programs call most. See [`Shortcut`].
//!
//! [`Shortcut`]: taipan_object::native::Shortcut

use std::cmp::Ordering;

use taipan_object::prelude::*;
use taipan_object::protocol::{floor_divide, glance_equal, quick_hash, wrap_index};

use crate::buffer::ByteArray;

/// Not NaN, and not a subclass, since those are objects.
#[inline(always)]
fn plain_float(value: &Value) -> Option<f64> {
    value.word().is_float().then(|| value.word().float_value())
}

/// An int is one only if it is a float exactly.
#[inline(always)]
fn plain_real(value: &Value) -> Option<f64> {
    let of_int =
        || value.as_small_int().filter(|it| it.unsigned_abs() < 1 << 53).map(|it| it as f64);
    plain_float(value).or_else(of_int).or_else(|| value.exact().map(Float::value))
}

/// Of two small ints or exact floats.
#[inline(always)]
pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match left.as_small_int().zip(right.as_small_int()) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => plain_real(left)?.partial_cmp(&plain_real(right)?),
    }
}

pub fn abs(vm: &Vm, number: &Value) -> Option<Value> {
    let of_int = number.as_small_int().map(|int| vm.new_int(int.abs()));
    let of_float = || plain_float(number).map(|float| vm.new_float(float.abs()));
    of_int.or_else(of_float).or_else(|| crate::complex::quick_abs(vm, number))
}

/// The first of two or three numbers that no later one is in this order to.
#[inline(always)]
fn extreme(beats: Ordering, [first, second]: [&Value; 2], third: Option<&Value>) -> Option<Value> {
    let leader = if order(second, first)? == beats { second } else { first };
    let Some(third) = third else { return Some(leader.clone()) };
    Some(if order(third, leader)? == beats { third } else { leader }.clone())
}

pub fn min(_: &Vm, first: &Value, second: &Value, third: Option<&Value>) -> Option<Value> {
    extreme(Ordering::Less, [first, second], third)
}

pub fn max(_: &Vm, first: &Value, second: &Value, third: Option<&Value>) -> Option<Value> {
    extreme(Ordering::Greater, [first, second], third)
}

pub fn round(vm: &Vm, number: &Value) -> Option<Value> {
    int(vm, &vm.new_float(plain_float(number)?.round_ties_even()))
}

/// Joining more than this is left to code that can raise MemoryError.
const MOST_JOINED: usize = 1 << 10;

pub fn join_strs(vm: &Vm, left: &Value, right: &Value) -> Option<Value> {
    let (left, right) = (left.exact::<Str>()?, right.exact::<Str>()?);
    let is_short = left.as_bytes().len() + right.as_bytes().len() <= MOST_JOINED;
    is_short.then(|| left.concat(vm, right).ok())?.map(Value::from)
}

pub fn join_lists(vm: &Vm, left: &Value, right: &Value) -> Option<Value> {
    let (left, right) = (left.exact::<List>()?, right.exact::<List>()?);
    (left.len() + right.len() <= MOST_JOINED).then(|| left.concat(vm, right).ok())?.map(Value::from)
}

/// Whether an optional argument names an encoding that has ASCII as it is.
#[inline(always)]
fn keeps_ascii(encoding: Option<&Value>) -> bool {
    let name = |it: &Value| {
        it.exact::<Str>()
            .is_some_and(|it| matches!(it.as_bytes(), b"utf-8" | b"ascii" | b"latin-1" | b"utf8"))
    };
    encoding.is_none_or(name)
}

pub fn encode(vm: &Vm, text: &Value, encoding: Option<&Value>) -> Option<Value> {
    let text = text.as_str().filter(|it| it.is_ascii() && it.len() <= MOST_JOINED)?;
    keeps_ascii(encoding).then(|| vm.new_bytes(text.as_bytes()).into())
}

pub fn decode(vm: &Vm, bytes: &Value, encoding: Option<&Value>) -> Option<Value> {
    let text =
        Text::from_trusted_bytes(bytes.downcast::<Bytes>().filter(|it| it.len() <= MOST_JOINED)?);
    (keeps_ascii(encoding) && text.is_ascii())
        .then(|| vm.new_counted_str(text, text.byte_len()).into())
}

pub fn len(vm: &Vm, container: &Value) -> Option<Value> {
    container.quick_len().map(|len| vm.new_int(len as i64))
}

pub fn callable(vm: &Vm, object: &Value) -> Option<Value> {
    Some(vm.is_callable(object).into())
}

pub fn hash(vm: &Vm, object: &Value) -> Option<Value> {
    quick_hash(object).map(|hash| vm.new_int(hash))
}

/// The truth of a singleton, a number or a builtin container.
#[inline(always)]
pub fn truth(object: &Value) -> Option<bool> {
    if object.word().is_object() {
        return object.quick_len().map(|len| len > 0);
    }
    let of_int = || object.as_small_int().map(|number| number != 0);
    let of_float = || plain_float(object).map(|number| number != 0.0);
    object.as_bool().or_else(of_int).or_else(of_float).or(object.is_none().then_some(false))
}

pub fn bool(_: &Vm, object: &Value) -> Option<Value> {
    truth(object).map(Value::bool)
}

pub fn list(vm: &Vm, items: &Value) -> Option<Value> {
    let is_short = |len: usize| len <= MOST_JOINED;
    if let Some(list) = items.exact::<List>().filter(|it| is_short(it.len())) {
        return Some(vm.new_list(list.to_vec()).into());
    }
    Some(vm.new_list(items.exact::<Tuple>().filter(|it| is_short(it.len()))?.to_vec()).into())
}

pub fn tuple(vm: &Vm, items: &Value) -> Option<Value> {
    let list = items.exact::<List>().filter(|it| it.len() <= MOST_JOINED);
    let of_list = list.map(|list| list.to_tuple(vm).into());
    of_list.or_else(|| items.exact::<Tuple>().map(Object::to_value))
}

pub fn join_tuples(vm: &Vm, left: &Value, right: &Value) -> Option<Value> {
    let (left, right) = (left.exact::<Tuple>()?, right.exact::<Tuple>()?);
    let is_plain = |tuple: &Tuple| (1..=MOST_JOINED).contains(&tuple.len());
    (is_plain(left) && is_plain(right)).then(|| vm.concat_tuples(left, right).into())
}

pub fn ord(_: &Vm, character: &Value) -> Option<Value> {
    let (point, _) = character.exact::<Str>().filter(|text| text.len() == 1)?.first()?;
    Some(Value::small_int(point as i32))
}

pub fn chr(vm: &Vm, point: &Value) -> Option<Value> {
    Some(vm.latin1_char(point.as_small_int()?.try_into().ok()?).to_value())
}

pub fn id(vm: &Vm, object: &Value) -> Option<Value> {
    object.header().filter(|_| !vm.is_audited.get()).map(|_| vm.new_int(object.id() as i64))
}

/// The value of up to 18 decimal digits, perhaps after a minus.
#[inline(always)]
pub(crate) fn few_digits(text: &[u8]) -> Option<i64> {
    let digits =
        Some(text.strip_prefix(b"-").unwrap_or(text)).filter(|it| (1..=18).contains(&it.len()))?;
    let append =
        |value, digit: &u8| digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0'));
    digits
        .iter()
        .try_fold(0, append)
        .map(|value| if digits.len() < text.len() { -value } else { value })
}

pub fn int(vm: &Vm, number: &Value) -> Option<Value> {
    let truncated = || plain_float(number).filter(|it| it.abs() < 1e18).map(|it| it as i64);
    let parsed = || number.exact::<Str>().and_then(|text| few_digits(text.as_bytes()));
    number.as_small_int().or_else(truncated).or_else(parsed).map(|int| vm.new_int(int))
}

pub fn float(vm: &Vm, number: &Value) -> Option<Value> {
    let of_int = number.as_small_int().map(|int| int as f64);
    let parsed = || {
        let text = number.exact::<Str>().filter(|it| it.is_ascii() && it.len() <= MOST_JOINED)?;
        taipan_text::number::parse_float(text.as_bytes())
    };
    Some(vm.new_float(of_int.or_else(|| plain_float(number)).or_else(parsed)?))
}

pub fn str(vm: &Vm, object: &Value) -> Option<Value> {
    let of_int = || object.as_small_int().and_then(|_| vm.str(object).ok()).map(Value::from);
    object.exact::<Str>().map(Object::to_value).or_else(of_int)
}

pub fn issubclass(_: &Vm, class: &Value, base: &Value) -> Option<Value> {
    Some(class.downcast::<Class>()?.is_subclass_of(base.exact()?).into())
}

pub fn getattr(vm: &Vm, object: &Value, name: &Value, default: Option<&Value>) -> Option<Value> {
    vm.quick_attr(object, name.exact()?)?.or_else(|| default.cloned())
}

pub fn hasattr(vm: &Vm, object: &Value, name: &Value) -> Option<Value> {
    Some(vm.quick_attr(object, name.exact()?)?.is_some().into())
}

pub fn dict_get(_: &Vm, dict: &Value, key: &Value, default: Option<&Value>) -> Option<Value> {
    let found = dict.downcast::<Dict>()?.quick_get(key)?;
    Some(found.or_else(|| default.cloned()).unwrap_or_default())
}

pub fn dict_setdefault(_: &Vm, dict: &Value, key: &Value, default: &Value) -> Option<Value> {
    let dict = dict.downcast::<Dict>()?;
    dict.quick_get(key)?.or_else(|| dict.quick_set(key, default).then(|| default.clone()))
}

pub fn dict_pop(_: &Vm, dict: &Value, key: &Value, default: Option<&Value>) -> Option<Value> {
    dict.downcast::<Dict>()?.quick_remove(key)?.or_else(|| default.cloned())
}

pub fn dict_contains(_: &Vm, dict: &Value, key: &Value) -> Option<Value> {
    Some(dict.downcast::<Dict>()?.quick_cell(key)?.is_some().into())
}

pub fn dict_item(_: &Vm, dict: &Value, key: &Value) -> Option<Value> {
    dict.downcast::<Dict>()?.quick_get(key)?
}

pub fn set_dict_item(_: &Vm, dict: &Value, key: &Value, value: &Value) -> Option<Value> {
    dict.downcast::<Dict>()?.quick_set(key, value).then_some(Value::NONE)
}

pub fn list_append(vm: &Vm, list: &Value, item: &Value) -> Option<Value> {
    list.downcast::<List>()?.quick_push(vm, item).then_some(Value::NONE)
}

pub fn list_pop(_: &Vm, list: &Value, index: Option<&Value>) -> Option<Value> {
    let list = list.downcast::<List>()?;
    match index {
        None => list.pop(),
        Some(index) => list.remove(wrap_index(index.as_small_int()? as isize, list.len())?),
    }
}

pub fn list_remove(_: &Vm, list: &Value, item: &Value) -> Option<Value> {
    const NEAR_START: usize = 64;
    let list = list.downcast::<List>()?;
    let verdict = |at| glance_equal(&list.get(at)?, item);
    let position = (0..NEAR_START).find(|at| verdict(*at) != Some(false))?;
    verdict(position).and_then(|_| list.remove(position)).map(|_| Value::NONE)
}

pub fn list_insert(vm: &Vm, list: &Value, index: &Value, item: &Value) -> Option<Value> {
    let list = list.downcast::<List>().filter(|list| list.len() < list.capacity())?;
    list.insert(vm, index.as_small_int()?.try_into().ok()?, item.clone()).ok()?;
    Some(Value::NONE)
}

pub fn set_add(_: &Vm, set: &Value, key: &Value) -> Option<Value> {
    set.downcast::<Set>()?.quick_add(key).map(|_| Value::NONE)
}

pub fn set_discard(_: &Vm, set: &Value, key: &Value) -> Option<Value> {
    set.downcast::<Set>()?.quick_discard(key).map(|_| Value::NONE)
}

pub fn set_remove(_: &Vm, set: &Value, key: &Value) -> Option<Value> {
    set.downcast::<Set>()?.quick_discard(key)?.then_some(Value::NONE)
}

pub fn range_len(_: &Vm, range: &Value) -> Option<Value> {
    Some(range.payload::<Range>()?.length.clone()).filter(|len| len.as_small_int().is_some())
}

pub fn bit_length(vm: &Vm, number: &Value) -> Option<Value> {
    Some(vm.new_int(number.as_int()?.bit_length() as i64))
}

pub fn divmod(vm: &Vm, dividend: &Value, divisor: &Value) -> Option<Value> {
    let (dividend, divisor) = (dividend.as_small_int()?, divisor.as_small_int()?);
    let quotient = floor_divide(dividend, divisor)?;
    Some(vm.new_tuple_of([quotient, dividend - quotient * divisor].map(|it| vm.new_int(it))).into())
}

pub fn is_subset(_: &Vm, inner: &Value, outer: &Value) -> Option<Value> {
    outer.downcast::<Set>()?.quick_includes(inner.downcast()?).map(Value::bool)
}

pub fn is_superset(vm: &Vm, outer: &Value, inner: &Value) -> Option<Value> {
    is_subset(vm, inner, outer)
}

pub fn flat_bytes(array: &Value) -> Option<&Flat> {
    Some(array.payload::<ByteArray>()?.memory.flat())
}

pub fn byte_at(_: &Vm, array: &Value, index: &Value) -> Option<Value> {
    let [byte] = array.payload::<ByteArray>()?.memory.item(index.as_small_int()?)?;
    Some(Value::small_int(byte.into()))
}

pub fn set_byte(_: &Vm, array: &Value, index: &Value, byte: &Value) -> Option<Value> {
    let byte = u8::try_from(byte.as_small_int()?).ok()?;
    array.payload::<ByteArray>()?.memory.set_item(index.as_small_int()?, [byte])?;
    Some(Value::NONE)
}

pub fn append_byte(_: &Vm, array: &Value, byte: &Value) -> Option<Value> {
    let byte = u8::try_from(byte.as_small_int()?).ok()?;
    array.payload::<ByteArray>()?.memory.quick_push(byte).map(|()| Value::NONE)
}

pub fn byte_count(vm: &Vm, array: &Value) -> Option<Value> {
    Some(vm.new_int(array.payload::<ByteArray>()?.memory.len() as i64))
}
