//! Numbers, text and bytes.

use std::any::type_name;
use std::borrow::Cow;

use taipan_builtins::buffer::Buffer;

use crate::{Error, FromPython, IntoPython, Result, Value, Vm, raw};

/// Python's `bytes`, where a plain `Vec<u8>` is a list of ints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytes<T = Vec<u8>>(pub T);

macro_rules! into_python {
    ($($($source:ty),*: |$it:pat_param| $plain:expr;)*) => {$($(
        impl IntoPython for $source {
            #[inline]
            fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
                let $it = self;
                vm.lift_value(vm.raw().value($plain))
            }
        }
    )*)*};
}

impl IntoPython for () {
    #[inline]
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        Ok(vm.wrap(raw::Value::NONE))
    }
}

into_python! {
    bool, f64, &str, String: |it| it;
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize: |number| number;
    f32: |number| f64::from(number);
    char: |letter| letter.to_string();
    &String, Cow<'_, str>: |text| &text[..];
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl FromPython<'_> for $integer {
            #[inline]
            fn from_python(value: Value<'_>) -> Result<Self> {
                match value.raw.as_small_int().map(Self::try_from) {
                    Some(Ok(number)) => Ok(number),
                    _ => big_int(&value),
                }
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

#[cold]
pub(crate) fn big_int<T: for<'a> TryFrom<&'a raw::IBig>>(value: &Value<'_>) -> Result<T> {
    let number = value.raw.as_int().ok_or_else(|| value.mismatch("int"))?;
    let too_big = || format!("the int does not fit in {}", type_name::<T>());
    T::try_from(&number.to_big()).ok().ok_or_else(|| Error::new("OverflowError", too_big()))
}

impl FromPython<'_> for f64 {
    #[inline]
    fn from_python(value: Value<'_>) -> Result<f64> {
        value.raw.as_float().map_or_else(|| int_as_float(value), Ok)
    }
}

#[inline(never)]
fn int_as_float(value: Value<'_>) -> Result<f64> {
    let number = value.raw.as_int().ok_or_else(|| value.mismatch("float"))?;
    value.vm.lift(value.vm.raw().int_to_float(number))
}

impl FromPython<'_> for f32 {
    fn from_python(value: Value<'_>) -> Result<f32> {
        let number: f64 = value.to()?;
        let rounded = Some(number as f32).filter(|it| it.is_finite() || !number.is_finite());
        rounded.ok_or_else(|| Error::new("OverflowError", "the float does not fit in f32"))
    }
}

impl FromPython<'_> for bool {
    #[inline]
    fn from_python(value: Value<'_>) -> Result<bool> {
        value.raw.as_bool().ok_or_else(|| value.mismatch("bool"))
    }
}

/// Any value, which is ignored.
impl FromPython<'_> for () {
    #[inline]
    fn from_python(_: Value<'_>) -> Result<()> {
        Ok(())
    }
}

impl FromPython<'_> for String {
    fn from_python(value: Value<'_>) -> Result<String> {
        let text = value.raw.as_str().ok_or_else(|| value.mismatch("str"))?;
        value.vm.count_copy(text.as_bytes().len())?;
        value.vm.lift(text.to_utf8(value.vm.raw())).map(str::to_owned)
    }
}

impl FromPython<'_> for char {
    fn from_python(value: Value<'_>) -> Result<char> {
        let text: String = value.to()?;
        text.parse().map_err(|_| Error::new("TypeError", "expected a str of one character"))
    }
}

impl<T: AsRef<[u8]>> IntoPython for Bytes<T> {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        vm.lift_value(vm.raw().value(self.0.as_ref()))
    }
}

/// From any bytes-like object.
impl FromPython<'_> for Bytes {
    fn from_python(value: Value<'_>) -> Result<Bytes> {
        let vm = value.vm;
        vm.enter(|| {
            let buffer = vm.lift(Buffer::find(vm.raw(), &value.raw))?;
            let buffer = buffer.ok_or_else(|| value.mismatch("bytes"))?;
            vm.count_copy(buffer.len())?;
            Ok(Bytes(buffer.bytes().to_vec()))
        })
    }
}
