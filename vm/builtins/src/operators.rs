//! Macros that spell one function out as a family of special methods.

/// Defines `comparisons::MEMBERS` from a `fn(&Vm, receiver, Comparison, &Value) -> PyResult`.
#[macro_export]
macro_rules! comparisons {
    ($receiver:ty, $compare:path) => {
        $crate::comparisons!($receiver, $compare;
            __eq__ Equal, __ne__ NotEqual, __lt__ Less, __le__ LessOrEqual, __gt__ Greater,
            __ge__ GreaterOrEqual);
    };
    ($receiver:ty, $compare:path; $($method:ident $comparison:ident),*) => {
        #[natives]
        pub(crate) mod comparisons {
            $(
                #[method]
                fn $method(vm: &Vm, receiver: $receiver, value: &Value) -> PyResult {
                    $compare(vm, receiver, Comparison::$comparison, value)
                }
            )*
        }
    };
}

/// Defines `operators::MEMBERS` from a `fn(&Vm, &Value, Operator, &Value) -> PyResult`.
#[macro_export]
macro_rules! operators {
    ($operate:path; $($operator:ident $forward:ident $reflected:ident $(= $shortcut:path)?),* $(,)?) => {
        #[natives]
        pub(crate) mod operators {
            $(
                #[method($(query = $shortcut)?)]
                fn $forward(vm: &Vm, receiver: &Value, value: &Value) -> PyResult {
                    $operate(vm, receiver, Operator::$operator, value)
                }

                #[method]
                fn $reflected(vm: &Vm, receiver: &Value, value: &Value) -> PyResult {
                    $operate(vm, value, Operator::$operator, receiver)
                }
            )*
        }
    };
}

/// Defines `powers::MEMBERS` from a `fn(&Vm, base, exponent, modulus) -> PyResult`.
#[macro_export]
macro_rules! powers {
    ($power:path) => {
        #[natives]
        mod powers {
            #[method]
            fn __pow__(
                vm: &Vm,
                this: &Value,
                value: &Value,
                #[or_none] r#mod: Option<&Value>,
            ) -> PyResult {
                $power(vm, this, value, r#mod)
            }

            #[method]
            fn __rpow__(
                vm: &Vm,
                this: &Value,
                value: &Value,
                #[or_none] r#mod: Option<&Value>,
            ) -> PyResult {
                $power(vm, value, this, r#mod)
            }
        }
    };
}
