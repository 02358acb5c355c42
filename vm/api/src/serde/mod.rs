//! Conversions through serde. Values take the forms that they have in JSON, except that tuples,
//! bytes, big ints and keys that are not strings stay what they are.

mod de;
mod record;
mod ser;

use std::fmt::Display;

pub(crate) use record::pick_fields;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, FromPython, IntoPython, Result, Value, Vm};

/// Converts a `T` through serde, wherever a value goes in or comes out.
///
/// A struct becomes a dict. It can be read from a dict, or from the attributes of an object such as
/// a dataclass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

impl<T: Serialize> IntoPython for Serde<T> {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        vm.enter(|| self.0.serialize(ser::Writer(vm)))
    }
}

impl<T: DeserializeOwned> FromPython<'_> for Serde<T> {
    fn from_python(value: Value<'_>) -> Result<Self> {
        value.vm.enter(|| T::deserialize(de::Reader::new(value)).map(Serde))
    }
}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::new("ValueError", message.to_string())
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::new("ValueError", message.to_string())
    }

    fn invalid_type(found: serde::de::Unexpected, expected: &dyn serde::de::Expected) -> Error {
        Error::new("TypeError", format!("expected {expected}, not {found}"))
    }
}
