//! Typed conversions between Rust and Python.

mod collections;
mod scalars;

use std::ptr;
use std::rc::Rc;

pub use scalars::Bytes;
pub(crate) use scalars::big_int;

use crate::{Error, Object, Result, Value, Vm, raw};

/// A Rust value that can become a Python one. Use [`Vm::value`] to convert, or to implement this.
pub trait IntoPython {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>>;
}

/// A Rust type that a Python value can be read as. Use [`Value::extract`] to convert, or to
/// implement this.
///
/// Nothing is coerced, except an `int` to a float: a `str` is no `Vec`, and `1` is no `bool`.
pub trait FromPython<'vm>: Sized {
    fn from_python(value: Value<'vm>) -> Result<Self>;

    /// What a parameter of a host function is when a call leaves it out. `None` if it is required.
    fn if_omitted() -> Option<Self> {
        None
    }
}

/// The positional arguments of a call: a tuple of up to twelve values, an array or a `Vec`.
pub trait Arguments {
    #[doc(hidden)]
    fn lend<T>(self, vm: &Vm, with: impl FnOnce(Lent<'_>) -> T) -> Result<T>;
}

/// Converted arguments. No other crate can name this or make one, so none can implement the trait.
pub struct Lent<'a>(pub(crate) &'a [raw::Value]);

impl IntoPython for Value<'_> {
    #[inline]
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        let is_ours = ptr::eq(self.vm, vm) || Rc::ptr_eq(&self.vm.core, &vm.core);
        if is_ours { Ok(vm.wrap(self.raw)) } else { Err(Error::foreign()) }
    }
}

impl IntoPython for &Value<'_> {
    #[inline]
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        self.clone().into_python(vm)
    }
}

impl<'vm> FromPython<'vm> for Value<'vm> {
    #[inline]
    fn from_python(value: Value<'vm>) -> Result<Self> {
        Ok(value)
    }
}

impl IntoPython for Object {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        self.bind(vm)
    }
}

impl IntoPython for &Object {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        self.bind(vm)
    }
}

impl FromPython<'_> for Object {
    fn from_python(value: Value<'_>) -> Result<Self> {
        Ok(value.keep())
    }
}

impl<T: IntoPython> IntoPython for Option<T> {
    #[inline]
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        self.map_or_else(|| ().into_python(vm), |value| value.into_python(vm))
    }
}

impl<'vm, T: FromPython<'vm>> FromPython<'vm> for Option<T> {
    #[inline]
    fn from_python(value: Value<'vm>) -> Result<Self> {
        if value.is_none() { Ok(None) } else { value.to().map(Some) }
    }

    fn if_omitted() -> Option<Self> {
        Some(None)
    }
}

/// This is what lets a host function fail.
impl<T: IntoPython, E: Into<Error>> IntoPython for Result<T, E> {
    #[inline]
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        self.map_err(Into::into)?.into_python(vm)
    }
}

impl Vm {
    /// Converts, and makes sure that the implementation gave a value of this VM.
    #[inline(always)]
    pub(crate) fn import_value(&self, source: impl IntoPython) -> Result<raw::Value> {
        source.into_python(self)?.into_python(self).map(|value| value.raw)
    }
}

impl Arguments for () {
    #[inline]
    fn lend<T>(self, _: &Vm, with: impl FnOnce(Lent<'_>) -> T) -> Result<T> {
        Ok(with(Lent(&[])))
    }
}

impl<A: IntoPython> Arguments for Vec<A> {
    fn lend<T>(self, vm: &Vm, with: impl FnOnce(Lent<'_>) -> T) -> Result<T> {
        let values = self.into_iter().map(|argument| vm.import_value(argument));
        Ok(with(Lent(&values.collect::<Result<Vec<_>>>()?)))
    }
}

impl<A: IntoPython, const N: usize> Arguments for [A; N] {
    #[inline]
    fn lend<T>(self, vm: &Vm, with: impl FnOnce(Lent<'_>) -> T) -> Result<T> {
        let mut values = [raw::Value::NONE; N];
        for (value, argument) in values.iter_mut().zip(self) {
            *value = vm.import_value(argument)?;
        }
        Ok(with(Lent(&values)))
    }
}

/// Calls a macro with each list of up to twelve type names and indices.
macro_rules! for_each_tuple {
    ($each:ident) => {
        $crate::convert::for_each_tuple!(
            @grow $each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11
        );
    };
    (@grow $each:ident [$($done:tt)*]) => {};
    (@grow $each:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $each!($($done)* $name $index);
        $crate::convert::for_each_tuple!(@grow $each [$($done)* $name $index] $($rest)*);
    };
}
pub(crate) use for_each_tuple;

macro_rules! tuple {
    ($($item:ident $index:tt)*) => {
        impl<$($item: IntoPython),*> Arguments for ($($item,)*) {
            #[inline]
            fn lend<T>(self, vm: &Vm, with: impl FnOnce(Lent<'_>) -> T) -> Result<T> {
                Ok(with(Lent(&[$(vm.import_value(self.$index)?),*])))
            }
        }

        impl<$($item: IntoPython),*> IntoPython for ($($item,)*) {
            fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
                self.lend(vm, |items| vm.wrap(vm.raw().new_tuple(items.0)))
            }
        }

        impl<'vm, $($item: FromPython<'vm>),*> FromPython<'vm> for ($($item,)*) {
            fn from_python(value: Value<'vm>) -> Result<Self> {
                let items = collections::exactly(&value, [$($index),*].len())?;
                Ok(($(collections::item_at($index, items[$index].clone())?,)*))
            }
        }
    };
}

for_each_tuple!(tuple);
