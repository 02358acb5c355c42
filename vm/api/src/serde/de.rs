//! From Python to Rust.

use std::iter::Enumerate;
use std::vec;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use crate::convert::big_int;
use crate::{Bytes, Error, Result, Value, View};

/// The host drops and prints what it has read by recursion, with no check of its stack.
const DEEPEST: usize = 128;

pub struct Reader<'vm> {
    value: Value<'vm>,
    depth: usize,
}

impl<'vm> Reader<'vm> {
    pub fn new(value: Value<'vm>) -> Reader<'vm> {
        Reader { value, depth: 0 }
    }

    fn inner_depth(&self) -> Result<usize> {
        let too_deep = || format!("the value contains itself, or nests over {DEEPEST} deep");
        self.value.vm.lift(self.value.vm.raw().check_stack())?;
        Some(self.depth + 1)
            .filter(|&depth| depth <= DEEPEST)
            .ok_or_else(|| Error::new("RecursionError", too_deep()))
    }

    fn entries(&self, entries: Vec<(Value<'vm>, Value<'vm>)>) -> Result<Entries<'vm>> {
        Ok(Entries { rest: entries.into_iter(), current: None, depth: self.inner_depth()? })
    }

    fn read_items<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let (items, depth) = (self.value.items()?, self.inner_depth()?);
        let count = items.len();
        let mut items = Items { rest: items.into_iter().enumerate(), depth };
        let read = visitor.visit_seq(&mut items)?;
        match count - items.rest.len() {
            used if used == count => Ok(read),
            used => Err(Error::new("ValueError", format!("expected {used} items, not {count}"))),
        }
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let value = &self.value;
        match value.view() {
            View::None => visitor.visit_unit(),
            View::Bool(truth) => visitor.visit_bool(truth),
            View::Int(number) => visitor.visit_i64(number),
            View::BigInt => match (big_int(value), big_int(value)) {
                (Ok(number), _) => visitor.visit_u64(number),
                (_, Ok(number)) => visitor.visit_u128(number),
                _ => visitor.visit_i128(big_int(value)?),
            },
            View::Float(number) => visitor.visit_f64(number),
            View::Str(_) | View::Surrogates => visitor.visit_string(self.value.to()?),
            View::Bytes(_) => visitor.visit_byte_buf(self.value.to::<Bytes>()?.0),
            View::List | View::Tuple | View::Set | View::FrozenSet => self.read_items(visitor),
            View::Dict => visitor.visit_map(self.entries(value.entries()?)?),
            View::Other => Err(value.mismatch("plain data")),
        }
    }

    fn deserialize_i128<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_i128(self.value.to()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.value.to()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.value.view() != View::Other {
            return self.deserialize_any(visitor);
        }
        let (vm, mut attributes) = (self.value.vm, Vec::new());
        for &name in fields {
            if let Some(found) = vm.lift(vm.raw().find_attr(&self.value.raw, name))? {
                attributes.push((vm.value(name)?, vm.wrap(found)));
            }
        }
        visitor.visit_map(self.entries(attributes)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        if let View::Str(variant) = self.value.view() {
            return visitor.visit_enum(variant.into_deserializer());
        }
        let entries = self.value.entries().ok().filter(|entries| entries.len() == 1);
        let entries = entries.ok_or_else(|| self.value.mismatch("a str or a dict of one item"))?;
        visitor.visit_enum(MapAccessDeserializer::new(self.entries(entries)?))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 u128 f32 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier
    }
}

struct Items<'vm> {
    rest: Enumerate<vec::IntoIter<Value<'vm>>>,
    depth: usize,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some((index, value)) = self.rest.next() else { return Ok(None) };
        let read = seed.deserialize(Reader { value, depth: self.depth });
        read.map(Some).map_err(|error| error.at(format_args!("item {index}")))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Entries<'vm> {
    rest: vec::IntoIter<(Value<'vm>, Value<'vm>)>,
    current: Option<(Value<'vm>, Value<'vm>)>,
    depth: usize,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.current = self.rest.next();
        let key = self.current.as_ref().map(|(key, _)| key.clone());
        key.map(|value| seed.deserialize(Reader { value, depth: self.depth })).transpose()
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value> {
        let (key, value) = self.current.take().expect("serde asks for a key before its value");
        let read = seed.deserialize(Reader { value, depth: self.depth });
        read.map_err(|error| error.at(format_args!("item {key:?}")))
    }
}
