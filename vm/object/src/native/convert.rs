//! Between Python values and the Rust types in a native function's signature.

use dashu_int::IBig;
use taipan_text::{ByteBuf, Text, TextBuf};

use super::Signature;
use crate::heap::Object;
use crate::types::{Int, Str};
use crate::{PyResult, Raised, Ref, Value, Vm};

/// What an argument was given for.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub signature: &'static Signature,
    /// `None` for the receiver.
    pub index: Option<usize>,
}

impl Parameter {
    /// "f() argument 1 must be `expected`, not ...".
    #[cold]
    pub fn mismatch(self, vm: &Vm, expected: &str, value: &Value) -> Raised {
        let Signature { name, parameters, positional_only, .. } = self.signature;
        let found = if value.is_none() { "None".to_owned() } else { vm.type_name(value) };
        let which = match self.index {
            None => {
                let found = vm.type_name(value);
                return vm.type_error(format!(
                    "descriptor '{name}' requires a '{expected}' object but received a '{found}'"
                ));
            }
            Some(index) if index >= *positional_only => format!(" '{}'", parameters[index]),
            Some(_) if parameters.len() == 1 => String::new(),
            Some(index) => format!(" {}", index + 1),
        };
        vm.type_error(format!("{name}() argument{which} must be {expected}, not {found}"))
    }
}

/// A type that a parameter of a native function can have.
pub trait FromArg<'a>: Sized {
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<Self>;
}

impl<'a, O: Object> FromArg<'a> for &'a O {
    #[inline(always)]
    fn from_arg(vm: &Vm, value: &'a Value, parameter: Parameter) -> PyResult<&'a O> {
        #[cold]
        fn mismatch(vm: &Vm, class: super::ClassId, value: &Value, parameter: Parameter) -> Raised {
            parameter.mismatch(vm, &vm.class(class).to_string(), value)
        }
        value.downcast().ok_or_else(|| mismatch(vm, O::CLASS, value, parameter))
    }
}

impl<O: Object> FromArg<'_> for Ref<O> {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<Ref<O>> {
        <&O>::from_arg(vm, value, parameter).map(O::to_ref)
    }
}

macro_rules! from_arg {
    ($($(#[$doc:meta])* $target:ty: |$vm:pat_param, $value:ident, $parameter:pat_param| $convert:expr;)*) => {$(
        $(#[$doc])*
        impl<'a> FromArg<'a> for $target {
            #[inline]
            fn from_arg($vm: &Vm, $value: &'a Value, $parameter: Parameter) -> PyResult<$target> {
                $convert
            }
        }
    )*};
}

from_arg! {
    &'a Value: |_, value, _| Ok(value);
    Value: |_, value, _| Ok(value.clone());
    /// Any value, by its truth.
    bool: |vm, value, _| vm.is_true(value);
    /// Any real number.
    f64: |vm, value, _| vm.to_float(value);
    /// Anything with `__index__`, as for the other integer types.
    IBig: |vm, value, _| vm.to_big_int(value);
    isize: |vm, value, _| vm.to_integer(value, "C ssize_t");
    i64: |vm, value, _| vm.to_integer(value, "C long");
    i32: |vm, value, _| vm.to_integer(value, "C int");
    usize: |vm, value, _| vm.to_integer(value, "C size_t");
    u64: |vm, value, _| vm.to_integer(value, "C unsigned long");
    u32: |vm, value, _| vm.to_integer(value, "C unsigned int");
    /// A real `int`, without `__index__`.
    Int<'a>: |vm, value, parameter| value.as_int().ok_or_else(|| parameter.mismatch(vm, "int", value));
    &'a Text: |vm, value, parameter| <&Str>::from_arg(vm, value, parameter).map(Str::text);
    /// A string with no lone surrogates.
    &'a str: |vm, value, parameter| <&Str>::from_arg(vm, value, parameter)?.to_utf8(vm);
}

/// A type that a native function can return.
pub trait IntoValue {
    fn into_value(self, vm: &Vm) -> PyResult;
}

macro_rules! into_value {
    ($($(#[$doc:meta])* [$($generics:tt)*] $($source:ty),*: |$vm:pat_param, $it:pat_param| $convert:expr;)*) => {$(
        into_value!(@each [$($generics)*] [$($source),*] |$vm, $it| $convert);
    )*};
    (@each $generics:tt [] $($rest:tt)*) => {};
    (@each [$($generics:tt)*] [$source:ty $(, $more:ty)*] |$vm:pat_param, $it:pat_param| $convert:expr) => {
        impl<$($generics)*> IntoValue for $source {
            #[inline]
            fn into_value(self, $vm: &Vm) -> PyResult {
                let $it = self;
                $convert
            }
        }
        into_value!(@each [$($generics)*] [$($more),*] |$vm, $it| $convert);
    };
}

into_value! {
    [] Value, bool: |_, value| Ok(Into::into(value));
    [] &Value: |_, value| Ok(value.clone());
    [O: Object] Ref<O>: |_, object| Ok(object.into());
    [O: Object] &O: |_, object| Ok(object.to_value());
    [] (): |_, ()| Ok(Value::NONE);
    [] i8, i16, i32, i64, u8, u16, u32: |vm, number| Ok(vm.new_int(Into::into(number)));
    [] isize: |vm, number| Ok(vm.new_int(number as i64));
    [] usize, u64, i128, u128: |vm, number| {
        Ok(i64::try_from(number).map_or_else(|_| vm.new_big_int(number.into()), |small| vm.new_int(small)))
    };
    [] IBig: |vm, number| Ok(vm.new_big_int(number));
    [] Int<'_>: |vm, number| Ok(number.to_value(vm));
    [] f64: |vm, number| Ok(vm.new_float(number));
    [] String: |vm, formatted| vm.value(&*Text::from_formatted(Text::new(&formatted)));
    [] &str, &Text, TextBuf: |vm, text| vm.try_new_str(&text).map(Value::from);
    [] &[u8]: |vm, bytes| vm.try_new_bytes(bytes).map(Value::from);
    [] ByteBuf: |vm, bytes| vm.value(&bytes[..]);
    [] Vec<u8>: |vm, bytes| vm.bytes_from_vec(bytes).map(Value::from);
    [] Vec<Value>: |vm, items| Ok(vm.new_list(items).into());
    [T: IntoValue] Option<T>: |vm, value| value.map_or(Ok(Value::NONE), |value| value.into_value(vm));
    [T: IntoValue] PyResult<T>: |vm, result| result?.into_value(vm);
}

macro_rules! tuples {
    ($(($($item:ident $index:tt)*))*) => {$(
        impl<$($item: IntoValue),*> IntoValue for ($($item,)*) {
            #[inline]
            fn into_value(self, vm: &Vm) -> PyResult {
                Ok(vm.new_tuple_of([$(self.$index.into_value(vm)?),*]).into())
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
}

/// A type that a native `__next__` can return. `None` ends the iteration.
pub trait IntoNext {
    fn into_next(self, vm: &Vm) -> PyResult<Option<Value>>;
}

impl<T: IntoValue> IntoNext for Option<T> {
    #[inline]
    fn into_next(self, vm: &Vm) -> PyResult<Option<Value>> {
        self.map(|item| item.into_value(vm)).transpose()
    }
}

impl<T: IntoValue> IntoNext for PyResult<Option<T>> {
    #[inline]
    fn into_next(self, vm: &Vm) -> PyResult<Option<Value>> {
        self?.into_next(vm)
    }
}

impl Vm {
    /// Converts as a native function's result is: `Vec<Value>` to a list, `Vec<u8>` to bytes,
    /// `Option` to the value or `None`, and tuples to tuples.
    #[inline]
    pub fn value(&self, source: impl IntoValue) -> PyResult {
        source.into_value(self)
    }
}
