//! Takes from a struct or a map only the fields that a rule reads.

use serde::ser::{Impossible, Serialize, SerializeMap, SerializeStruct, Serializer};

use super::ser::Writer;
use crate::{Error, Result, View, Vm, raw};

#[inline]
pub fn pick_fields(
    vm: &Vm,
    names: &[String],
    record: &impl Serialize,
    slots: &mut [Option<raw::Value>],
) -> Result<()> {
    record.serialize(Picker { vm, names, slots, wanted: None })
}

struct Picker<'a> {
    vm: &'a Vm,
    names: &'a [String],
    slots: &'a mut [Option<raw::Value>],
    /// The slot for the value that comes next.
    wanted: Option<usize>,
}

impl Picker<'_> {
    #[inline(always)]
    fn find(&mut self, field: &str) {
        self.wanted = self.names.iter().position(|name| name == field);
    }

    #[inline(always)]
    fn fill(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        if let Some(index) = self.wanted {
            self.slots[index] = Some(value.serialize(Writer(self.vm))?.raw);
        }
        Ok(())
    }
}

fn not_a_record() -> Error {
    Error::new("TypeError", "a record must be a struct or a map")
}

type Refused = Impossible<(), Error>;

macro_rules! refuse {
    ($($method:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        fn $method(self, $(_: $parameter),*) -> Result<$result> {
            Err(not_a_record())
        }
    )*};
    ($($method:ident $scalar:ty,)*) => { refuse! { $($method($scalar) -> ();)* } };
}

impl Serializer for Picker<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Refused;
    type SerializeTuple = Refused;
    type SerializeTupleStruct = Refused;
    type SerializeTupleVariant = Refused;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Refused;

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Self> {
        Ok(self)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self> {
        Ok(self)
    }

    fn serialize_unit(self) -> Result<()> {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result<()> {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, record: &T) -> Result<()> {
        record.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, record: &T) -> Result<()> {
        record.serialize(self)
    }

    fn serialize_newtype_variant<T: ?Sized>(self, _: &str, _: u32, _: &str, _: &T) -> Result<()> {
        Err(not_a_record())
    }

    refuse! {
        serialize_bool bool, serialize_char char, serialize_str &str, serialize_bytes &[u8],
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64,
        serialize_f32 f32, serialize_f64 f64,
    }

    refuse! {
        serialize_none() -> ();
        serialize_unit_variant(&str, u32, &str) -> ();
        serialize_seq(Option<usize>) -> Refused;
        serialize_tuple(usize) -> Refused;
        serialize_tuple_struct(&str, usize) -> Refused;
        serialize_tuple_variant(&str, u32, &str, usize) -> Refused;
        serialize_struct_variant(&str, u32, &str, usize) -> Refused;
    }
}

impl SerializeStruct for Picker<'_> {
    type Ok = ();
    type Error = Error;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result<()> {
        self.find(name);
        self.fill(value)
    }

    fn end(self) -> Result<()> {
        Ok(())
    }
}

impl SerializeMap for Picker<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        let key = key.serialize(Writer(self.vm))?;
        let View::Str(name) = key.view() else { return Err(key.mismatch("str").at("a key")) };
        self.find(name);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.fill(value)
    }

    fn end(self) -> Result<()> {
        Ok(())
    }
}
