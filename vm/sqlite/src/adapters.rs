//! Between Python's objects and SQL's values, with the adapters and converters that programs add.

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use crate::engine::{Column, Datum, Input};
use crate::errors::misuse;
use crate::{PARSE_COLNAMES, PARSE_DECLTYPES, settings};

pub static PREPARE_PROTOCOL: ClassDef = ClassDef::new("sqlite3.PrepareProtocol")
    .doc("What `__conform__` is asked to adapt an object to.")
    .members(&[protocol::MEMBERS]);

#[natives("PrepareProtocol")]
mod protocol {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }
}

/// `None` for a type that SQL lacks.
#[inline]
pub fn to_input<'a>(vm: &Vm, value: &'a Value) -> PyResult<Option<Input<'a>>> {
    Ok(Some(if let Some(number) = value.as_int() {
        let too_large = || vm.overflow_error("Python int too large to convert to SQLite INTEGER");
        Input::Integer(number.small().ok_or_else(too_large)?)
    } else if let Some(text) = value.as_str() {
        Input::Text(text.to_utf8(vm)?.as_bytes())
    } else if let Some(number) = value.as_float() {
        Input::Real(number)
    } else if value.is_none() {
        Input::Null
    } else {
        return Ok(Buffer::find(vm, value)?.map(Input::Blob));
    }))
}

/// `decode` makes the value of text.
#[inline]
pub fn to_value(
    vm: &Vm,
    datum: Option<Datum<'_>>,
    decode: impl FnOnce(&[u8]) -> PyResult,
) -> PyResult {
    match datum.ok_or_else(|| vm.memory_error())? {
        Datum::Null => Ok(Value::NONE),
        Datum::Integer(number) => vm.value(number),
        Datum::Real(number) => vm.value(number),
        Datum::Text(bytes) => decode(bytes),
        Datum::Blob(bytes) => vm.value(bytes),
    }
}

/// These go without an adapter until one of them is given one.
const PLAIN_TYPES: [Builtin; 6] = {
    use Builtin::*;
    [Int, Str, Float, NoneType, Bytes, Bool]
};

#[inline]
pub fn is_plain(value: &Value) -> bool {
    PLAIN_TYPES.into_iter().any(|class| value.is_exactly(class))
}

/// What to bind in place of a parameter, if not the parameter itself.
pub fn adapt_parameter(vm: &Vm, value: &Value) -> PyResult<Option<Value>> {
    adapt_to(vm, value, &vm.class(&PREPARE_PROTOCOL).to_value())
}

fn adapt_to(vm: &Vm, value: &Value, protocol: &Value) -> PyResult<Option<Value>> {
    let key = vm.value((vm.class_of(value), protocol))?;
    if let Some(adapter) = settings(vm).adapters.get(vm, &key)? {
        return vm.call(&adapter, std::slice::from_ref(value)).map(Some);
    }
    for (asked, method, about) in [(protocol, "__adapt__", value), (value, "__conform__", protocol)]
    {
        let Some(method) = vm.find_attr(asked, method)? else { continue };
        let answer =
            vm.suppress(Builtin::TypeError, vm.call(&method, std::slice::from_ref(about)))?;
        if let Some(adapted) = answer.filter(|it| !it.is_none()) {
            return Ok(Some(adapted));
        }
    }
    Ok(None)
}

/// That of a column such as `point [pair]`, or of one declared as `pair(2) not null`.
pub fn converter_for(vm: &Vm, column: &Column, detect_types: i32) -> PyResult<Option<Value>> {
    let bracketed = column.name.split_once('[').and_then(|(_, rest)| rest.split_once(']'));
    let named = bracketed.and_then(|(inside, _)| inside.rsplit('[').next());
    let declared = column.declared_type.as_ref().and_then(|it| it.split([' ', '(']).next());
    for (source, name) in [(PARSE_COLNAMES, named), (PARSE_DECLTYPES, declared)] {
        if let Some(name) = name.filter(|_| detect_types & source != 0)
            && let Some(converter) =
                settings(vm).converters.get(vm, &vm.value(name.to_uppercase())?)?
        {
            return Ok(Some(converter));
        }
    }
    Ok(None)
}

#[natives("_sqlite3")]
pub mod functions {
    /// Have `adapter` turn each object of exactly this type into a value of SQL.
    #[function]
    fn register_adapter(vm: &Vm, #[name("type")] class: &Value, adapter: Value) -> PyResult<()> {
        if PLAIN_TYPES.into_iter().any(|it| class.is_object(vm.class(it))) {
            settings(vm).adapts_plain_types.set(true);
        }
        settings(vm).adapters.set(vm, &vm.value((class, vm.class(&PREPARE_PROTOCOL)))?, adapter)
    }

    /// Have `converter` turn the bytes of each value of this SQL type into an object.
    #[function]
    fn register_converter(vm: &Vm, typename: &Str, converter: Value) -> PyResult<()> {
        settings(vm).converters.set(
            vm,
            &vm.call_method(&typename.to_value(), "upper", &[])?,
            converter,
        )
    }

    /// Return the object as the protocol wants it, or else `alt`.
    #[function]
    fn adapt(vm: &Vm, obj: &Value, proto: Option<Value>, alt: Option<Value>) -> PyResult {
        let protocol = proto.unwrap_or_else(|| vm.class(&PREPARE_PROTOCOL).to_value());
        adapt_to(vm, obj, &protocol)?.or(alt).ok_or_else(|| misuse(vm, "can't adapt type"))
    }
}
