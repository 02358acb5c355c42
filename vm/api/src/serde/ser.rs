//! From Rust to Python.

use serde::ser::{self, Serialize, Serializer};

use crate::{Bytes, Error, IntoPython, Result, Value, Vm};

#[derive(Clone, Copy)]
pub struct Writer<'vm>(pub &'vm Vm);

/// A sequence's items, or a map's keys and values in turn.
pub struct Parts<'vm> {
    writer: Writer<'vm>,
    values: Vec<Value<'vm>>,
    variant: Option<&'static str>,
}

impl<'vm> Writer<'vm> {
    fn begin(self, variant: Option<&'static str>) -> Result<Parts<'vm>> {
        self.0.lift(self.0.raw().check_stack())?;
        Ok(Parts { writer: self, values: Vec::new(), variant })
    }

    fn name(self, name: &str) -> Value<'vm> {
        self.0.wrap(self.0.raw().intern(name))
    }
}

macro_rules! scalars {
    ($($method:ident $scalar:ty,)*) => {$(
        #[inline]
        fn $method(self, value: $scalar) -> Result<Value<'vm>> {
            value.into_python(self.0)
        }
    )*};
}

impl<'vm> Serializer for Writer<'vm> {
    type Ok = Value<'vm>;
    type Error = Error;
    type SerializeSeq = Parts<'vm>;
    type SerializeTuple = Parts<'vm>;
    type SerializeTupleStruct = Parts<'vm>;
    type SerializeTupleVariant = Parts<'vm>;
    type SerializeMap = Parts<'vm>;
    type SerializeStruct = Parts<'vm>;
    type SerializeStructVariant = Parts<'vm>;

    scalars! {
        serialize_bool bool, serialize_char char, serialize_str &str,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64,
        serialize_i128 i128, serialize_u128 u128, serialize_f32 f32, serialize_f64 f64,
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value<'vm>> {
        Bytes(bytes).into_python(self.0)
    }

    fn serialize_none(self) -> Result<Value<'vm>> {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value<'vm>> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Value<'vm>> {
        ().into_python(self.0)
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Value<'vm>> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Value<'vm>> {
        Ok(self.name(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        it: &T,
    ) -> Result<Value<'vm>> {
        it.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Value<'vm>> {
        self.begin(Some(variant))?.finish(|_, _| value.serialize(self))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Parts<'vm>> {
        self.begin(None)
    }

    fn serialize_tuple(self, _: usize) -> Result<Parts<'vm>> {
        self.begin(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Parts<'vm>> {
        self.begin(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Parts<'vm>> {
        self.begin(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Parts<'vm>> {
        self.begin(None)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Parts<'vm>> {
        self.begin(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Parts<'vm>> {
        self.begin(Some(variant))
    }
}

type Values<'vm> = Vec<Value<'vm>>;

impl<'vm> Parts<'vm> {
    fn add(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        value.serialize(self.writer).map(|value| self.values.push(value))
    }

    fn finish(
        self,
        make: impl FnOnce(&'vm Vm, Values<'vm>) -> Result<Value<'vm>>,
    ) -> Result<Value<'vm>> {
        let (vm, made) = (self.writer.0, make(self.writer.0, self.values)?);
        match self.variant {
            Some(variant) => vm.dict([(self.writer.name(variant), made)]),
            None => Ok(made),
        }
    }
}

fn dict<'vm>(vm: &'vm Vm, values: Values<'vm>) -> Result<Value<'vm>> {
    vm.dict(values.as_chunks().0.iter().map(|[key, value]| (key, value)))
}

macro_rules! compounds {
    ($($compound:ident $make:path: $($add:ident($($name:ident)?))*;)*) => {$(
        impl<'vm> ser::$compound for Parts<'vm> {
            type Ok = Value<'vm>;
            type Error = Error;

            $(fn $add<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<()> {
                $(self.values.push(self.writer.name($name));)?
                self.add(value)
            })*

            fn end(self) -> Result<Value<'vm>> {
                self.finish($make)
            }
        }
    )*};
}

compounds! {
    SerializeSeq Vm::list: serialize_element();
    SerializeTuple Vm::tuple: serialize_element();
    SerializeTupleStruct Vm::tuple: serialize_field();
    SerializeTupleVariant Vm::tuple: serialize_field();
    SerializeMap dict: serialize_key() serialize_value();
    SerializeStruct dict: serialize_field(name);
    SerializeStructVariant dict: serialize_field(name);
}
