//! Between serde's values and packets, by way of `ciborium`'s tree of plain data.

use ciborium::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::binding::{DEEPEST, Item, Malformed, Packet, Reader, too_deep};
use crate::{Error, Result};

fn unsuitable(ciborium::value::Error::Custom(message): ciborium::value::Error) -> Error {
    Error::new("TypeError", message)
}

pub fn tree(value: &impl Serialize) -> Result<Value> {
    Value::serialized(value).map_err(unsuitable)
}

pub fn pack(value: &Value, out: &mut Packet) {
    match value {
        Value::Bool(truth) => out.push(Item::Bool(*truth)),
        Value::Float(number) => out.push(Item::Float(number.to_bits())),
        Value::Integer(number) => match i64::try_from(*number) {
            Ok(number) => out.push(Item::Int(number)),
            Err(_) => out.push_text(Item::BigInt, &i128::from(*number).to_le_bytes()),
        },
        Value::Text(text) => out.push_str(text),
        Value::Bytes(bytes) => out.push_text(Item::Bytes, bytes),
        Value::Array(items) => {
            out.push(Item::List(items.len()));
            items.iter().for_each(|item| pack(item, out));
        }
        Value::Map(entries) => {
            out.push(Item::Dict(entries.len()));
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| pack(part, out));
        }
        // An int of over 64 bits, which is negative as its complement.
        Value::Tag(tag @ (2 | 3), magnitude) if let Value::Bytes(magnitude) = &**magnitude => {
            let bytes = magnitude
                .iter()
                .rev()
                .chain(&[0])
                .map(|byte| if *tag == 2 { *byte } else { !byte });
            out.push_text(Item::BigInt, &Vec::from_iter(bytes));
        }
        Value::Tag(_, inner) => pack(inner, out),
        _ => out.push(Item::None),
    }
}

/// Positional arguments, from a tuple, a sequence or `()`.
pub fn pack_arguments(arguments: &impl Serialize, out: &mut Packet) -> Result<()> {
    let arguments = match tree(arguments)? {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => return Err(Error::new("TypeError", "the arguments must be a tuple")),
    };
    out.push(Item::Tuple(arguments.len()));
    arguments.iter().for_each(|argument| pack(argument, out));
    Ok(())
}

pub fn unpack<T: DeserializeOwned>(reader: &mut Reader<'_>) -> Result<T> {
    read(reader, 0)?.deserialized().map_err(unsuitable)
}

/// The inverse of [`pack_arguments`].
pub fn unpack_arguments<T: DeserializeOwned>(reader: &mut Reader<'_>) -> Result<T> {
    let arguments = read(reader, 0)?;
    let is_empty = arguments.as_array().is_some_and(Vec::is_empty);
    let unit = is_empty.then(|| Value::Null.deserialized().ok()).flatten();
    unit.map_or_else(|| arguments.deserialized().map_err(unsuitable), Ok)
}

fn read(reader: &mut Reader<'_>, depth: usize) -> Result<Value> {
    if depth > DEEPEST {
        return Err(Error::new("ValueError", too_deep()));
    }
    let not_plain =
        || Error::new("TypeError", "only plain data can be copied out of an isolated VM");
    Ok(match *reader.item()? {
        Item::None => Value::Null,
        Item::Bool(truth) => Value::Bool(truth),
        Item::Int(number) => number.into(),
        Item::Float(bits) => Value::Float(f64::from_bits(bits)),
        Item::BigInt(len) => {
            let number = crate::raw::IBig::from_le_bytes(reader.text(len)?);
            let too_big = |_| Error::new("OverflowError", "the int does not fit in i128");
            i128::try_from(number).map_err(too_big)?.into()
        }
        Item::Str(len) | Item::Key(len) => {
            let text = str::from_utf8(reader.text(len)?);
            text.map_err(|_| Error::new("ValueError", "the str has a lone surrogate"))?.into()
        }
        Item::Bytes(len) | Item::ByteArray(len) => reader.text(len)?.into(),
        Item::List(count) | Item::Tuple(count) | Item::Set(count) | Item::FrozenSet(count) => {
            Value::Array((0..count).map(|_| read(reader, depth + 1)).collect::<Result<_>>()?)
        }
        Item::Dict(count) => {
            let entry = |_| Ok((read(reader, depth + 1)?, read(reader, depth + 1)?));
            Value::Map((0..count).map(entry).collect::<Result<_>>()?)
        }
        Item::Absent => return Err(Malformed.into()),
        _ => return Err(not_plain()),
    })
}
