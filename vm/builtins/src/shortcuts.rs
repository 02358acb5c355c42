//! The common cases of the builtins that programs call most. See [`Shortcut`].
//!
//! [`Shortcut`]: taipan_object::native::Shortcut

use std::cmp::Ordering;

use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use crate::buffer::ByteArray;

/// Not NaN, and not a subclass, since those are objects.
#[inline(always)]
fn plain_float(value: &Value) -> Option<f64> {
    value.word().is_float().then(|| value.word().float_value())
}

/// Of two ints or two floats.
#[inline(always)]
pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match left.as_small_int().zip(right.as_small_int()) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => plain_float(left)?.partial_cmp(&plain_float(right)?),
    }
}

pub fn abs(vm: &Vm, number: &Value) -> Option<Value> {
    let of_int = number.as_small_int().map(|int| vm.new_int(int.abs()));
    of_int.or_else(|| Some(vm.new_float(plain_float(number)?.abs())))
}

pub fn min(_: &Vm, first: &Value, second: &Value) -> Option<Value> {
    Some(if order(second, first)?.is_lt() { second } else { first }.clone())
}

pub fn max(_: &Vm, first: &Value, second: &Value) -> Option<Value> {
    Some(if order(second, first)?.is_gt() { second } else { first }.clone())
}

pub fn ord(_: &Vm, character: &Value) -> Option<Value> {
    let [byte] = *character.exact::<Str>()?.as_bytes() else { return None };
    Some(Value::small_int(byte.into()))
}

pub fn chr(vm: &Vm, point: &Value) -> Option<Value> {
    Some(vm.latin1_char(point.as_small_int()?.try_into().ok()?).to_value())
}

pub fn id(vm: &Vm, object: &Value) -> Option<Value> {
    object.header().map(|_| vm.new_int(object.id() as i64))
}

pub fn int(vm: &Vm, number: &Value) -> Option<Value> {
    let truncated = || plain_float(number).filter(|it| it.abs() < 1e18).map(|it| it as i64);
    number.as_small_int().or_else(truncated).map(|int| vm.new_int(int))
}

pub fn float(vm: &Vm, number: &Value) -> Option<Value> {
    Some(vm.new_float(number.as_small_int().map(|int| int as f64).or_else(|| plain_float(number))?))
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

pub fn dict_item(_: &Vm, dict: &Value, key: &Value) -> Option<Value> {
    dict.downcast::<Dict>()?.quick_get(key)?
}

pub fn set_dict_item(_: &Vm, dict: &Value, key: &Value, value: &Value) -> Option<Value> {
    dict.downcast::<Dict>()?.quick_set(key, value).then_some(Value::NONE)
}

pub fn list_append(vm: &Vm, list: &Value, item: &Value) -> Option<Value> {
    let list = list.downcast::<List>().filter(|list| list.len() < list.capacity())?;
    list.push(vm, item.clone()).ok().map(|()| Value::NONE)
}

pub fn list_pop(_: &Vm, list: &Value, index: Option<&Value>) -> Option<Value> {
    let list = list.downcast::<List>()?;
    match index {
        None => list.pop(),
        Some(index) => list.remove(wrap_index(index.as_small_int()? as isize, list.len())?),
    }
}

pub fn list_insert(vm: &Vm, list: &Value, index: &Value, item: &Value) -> Option<Value> {
    let list = list.downcast::<List>().filter(|list| list.len() < list.capacity())?;
    list.insert(vm, index.as_small_int()?.try_into().ok()?, item.clone()).ok()?;
    Some(Value::NONE)
}

pub fn set_add(_: &Vm, set: &Value, key: &Value) -> Option<Value> {
    set.downcast::<Set>()?.quick_add(key).map(|_| Value::NONE)
}

pub fn is_subset(_: &Vm, inner: &Value, outer: &Value) -> Option<Value> {
    outer.downcast::<Set>()?.quick_includes(inner.downcast()?).map(Value::bool)
}

pub fn is_superset(vm: &Vm, outer: &Value, inner: &Value) -> Option<Value> {
    is_subset(vm, inner, outer)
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
