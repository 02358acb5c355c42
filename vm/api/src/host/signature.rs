//! The closures that can be host functions and methods.
//!
//! A `Signature` only tells the implementations apart, and is always inferred.

use super::future::host_work;
use super::{Call, HostClass, HostMethod};
use crate::convert::for_each_tuple;
use crate::{FromPython, IntoPython, Result, Value, Vm};

/// A closure `|a, b, ...|` or `|vm: &Vm, a, b, ...|`. See [`Function::new`](crate::Function::new).
#[diagnostic::on_unimplemented(
    note = "a host function is `Send + 'static`, its result is `IntoPython`, and each parameter \
            has a type that is `FromPython` and owns its data, such as `String` or `Object`"
)]
pub trait HostFn<Signature>: Send + 'static {
    #[doc(hidden)]
    fn invoke<'vm>(&self, call: Call<'vm>) -> Result<Value<'vm>>;
}

/// A closure `|a, b, ...| async move { ... }`, whose future is `Send + 'static`.
pub trait AsyncHostFn<Signature>: Send + 'static {
    #[doc(hidden)]
    fn invoke<'vm>(&self, call: Call<'vm>) -> Result<Value<'vm>>;
}

pub struct Plain;
pub struct WithVm;
pub struct Shared;
pub struct Exclusive;

macro_rules! closures {
    ($($parameter:ident $index:tt)*) => {
        closures!(@function Plain, [], $($parameter $index)*);
        closures!(@function WithVm, [vm: &Vm], $($parameter $index)*);
        closures!(@method (Shared, Plain), borrow [], [], $($parameter $index)*);
        closures!(@method (Shared, WithVm), borrow [], [vm: &Vm], $($parameter $index)*);
        closures!(@method (Exclusive, Plain), borrow_mut [mut], [], $($parameter $index)*);
        closures!(@method (Exclusive, WithVm), borrow_mut [mut], [vm: &Vm], $($parameter $index)*);

        impl<Body, Work, $($parameter),*> AsyncHostFn<($($parameter,)*)> for Body
        where
            Body: Fn($($parameter),*) -> Work + Send + 'static,
            Work: Future<Output: IntoPython + Send + 'static> + Send + 'static,
            $($parameter: for<'vm> FromPython<'vm>,)*
        {
            fn invoke<'vm>(&self, call: Call<'vm>) -> Result<Value<'vm>> {
                call.allow_at_most(<[usize]>::len(&[$($index),*]))?;
                Ok(host_work(call.vm, self($(call.argument($index)?),*)))
            }
        }
    };
    (@function $kind:ty, [$($vm:ident: $vm_type:ty)?], $($parameter:ident $index:tt)*) => {
        impl<Body, Output, $($parameter),*> HostFn<($kind, $($parameter),*)> for Body
        where
            Body: Fn($($vm_type,)? $($parameter),*) -> Output + Send + 'static,
            Output: IntoPython,
            $($parameter: for<'vm> FromPython<'vm>,)*
        {
            #[inline]
            fn invoke<'vm>(&self, call: Call<'vm>) -> Result<Value<'vm>> {
                call.allow_at_most(<[usize]>::len(&[$($index),*]))?;
                self($(call.$vm,)? $(call.argument($index)?),*).into_python(call.vm)
            }
        }
    };
    (
        @method $kind:ty, $borrow:ident [$($mutable:tt)?], [$($vm:ident: $vm_type:ty)?],
        $($parameter:ident $index:tt)*
    ) => {
        impl<T, Body, Output, $($parameter),*> HostMethod<T, ($kind, $($parameter),*)> for Body
        where
            T: HostClass,
            Body: Fn(&$($mutable)? T, $($vm_type,)? $($parameter),*) -> Output + Send + 'static,
            Output: IntoPython,
            $($parameter: for<'vm> FromPython<'vm>,)*
        {
            #[allow(non_snake_case)]
            fn invoke<'vm>(&self, call: Call<'vm>) -> Result<Value<'vm>> {
                let (receiver, call) = call.split_receiver()?;
                call.allow_at_most(<[usize]>::len(&[$($index),*]))?;
                // An argument may be the receiver too, so it is read before that is borrowed.
                $(let $parameter = call.argument($index)?;)*
                let output =
                    self(&$($mutable)? *receiver.$borrow::<T>()?, $(call.$vm,)? $($parameter),*);
                output.into_python(call.vm)
            }
        }
    };
}

closures!();
for_each_tuple!(closures);
