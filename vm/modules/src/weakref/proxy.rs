//! Proxies, which pass every operation on to an object that they refer to weakly.

use taipan_object::prelude::*;

pub static PROXY: ClassDef = ClassDef::new("weakref.ProxyType")
    .payload::<WeakReference>()
    .members(&[methods::MEMBERS, operators::MEMBERS]);

pub static CALLABLE_PROXY: ClassDef = ClassDef::new("weakref.CallableProxyType")
    .payload::<WeakReference>()
    .members(&[methods::MEMBERS, operators::MEMBERS, calling::MEMBERS]);

/// The object behind a proxy. Any other value stands for itself.
struct Target(Value);

impl FromArg<'_> for Target {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Target> {
        let target = match value.payload::<WeakReference>() {
            Some(proxy) if !vm.is_a(value, Builtin::WeakReference) => proxy.target(),
            _ => Some(value.clone()),
        };
        let message = "weakly-referenced object no longer exists";
        target.map(Target).ok_or_else(|| vm.raise(Builtin::ReferenceError, message))
    }
}

macro_rules! operators {
    (
        $($operator:ident $method:ident $reflected:ident $($in_place:ident)?,)*;
        $($comparison:ident $compare:ident,)*;
        $($unary:ident $apply:ident,)*;
        $($class:ident $convert:ident,)*
    ) => {
        #[natives("weakproxy")]
        mod operators {
            $(
                #[method]
                fn $method(vm: &Vm, this: Target, other: Target) -> PyResult {
                    vm.binary(&this.0, Operator::$operator, &other.0)
                }

                #[method]
                fn $reflected(vm: &Vm, this: Target, other: Target) -> PyResult {
                    vm.binary(&other.0, Operator::$operator, &this.0)
                }

                $(#[method]
                fn $in_place(vm: &Vm, this: Target, other: Target) -> PyResult {
                    vm.in_place(&this.0, Operator::$operator, &other.0)
                })?
            )*
            $(#[method]
            fn $compare(vm: &Vm, this: Target, other: Target) -> PyResult {
                vm.compare(&this.0, Comparison::$comparison, &other.0)
            })*
            $(#[method]
            fn $apply(vm: &Vm, this: Target) -> PyResult {
                vm.unary(UnaryOperator::$unary, &this.0)
            })*
            $(#[method]
            fn $convert(vm: &Vm, this: Target) -> PyResult {
                vm.call(&vm.class(Builtin::$class).to_value(), &[this.0])
            })*
        }
    };
}

operators! {
    Add __add__ __radd__ __iadd__,
    Subtract __sub__ __rsub__ __isub__,
    Multiply __mul__ __rmul__ __imul__,
    MatrixMultiply __matmul__ __rmatmul__ __imatmul__,
    TrueDivide __truediv__ __rtruediv__ __itruediv__,
    FloorDivide __floordiv__ __rfloordiv__ __ifloordiv__,
    Remainder __mod__ __rmod__ __imod__,
    DivMod __divmod__ __rdivmod__,
    Power __pow__ __rpow__ __ipow__,
    LeftShift __lshift__ __rlshift__ __ilshift__,
    RightShift __rshift__ __rrshift__ __irshift__,
    And __and__ __rand__ __iand__,
    Or __or__ __ror__ __ior__,
    Xor __xor__ __rxor__ __ixor__,;
    Less __lt__, LessOrEqual __le__, Equal __eq__, NotEqual __ne__, Greater __gt__, GreaterOrEqual __ge__,;
    Negative __neg__, Positive __pos__, Invert __invert__, Absolute __abs__,;
    Int __int__, Float __float__, Str __str__, Bytes __bytes__, Bool __bool__,
}

#[natives("weakproxy")]
mod methods {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    #[method]
    fn __repr__(vm: &Vm, this: &Native<WeakReference>) -> String {
        let state = this
            .target()
            .map_or("dead".into(), |target| crate::weakref::describe_target(vm, &target));
        format!("<weakproxy at {:#x}; {state}>", this.to_value().id())
    }

    #[method]
    fn __getattribute__(vm: &Vm, this: Target, name: &Str) -> PyResult {
        vm.get_attr(&this.0, name)
    }

    #[method]
    fn __setattr__(vm: &Vm, this: Target, name: &Str, value: &Value) -> PyResult<()> {
        vm.set_attr(&this.0, name, value)
    }

    #[method]
    fn __delattr__(vm: &Vm, this: Target, name: &Str) -> PyResult<()> {
        vm.delete_attr(&this.0, name)
    }

    #[method]
    fn __getitem__(vm: &Vm, this: Target, key: &Value) -> PyResult {
        vm.get_item(&this.0, key)
    }

    #[method]
    fn __setitem__(vm: &Vm, this: Target, key: &Value, value: &Value) -> PyResult<()> {
        vm.set_item(&this.0, key, value)
    }

    #[method]
    fn __delitem__(vm: &Vm, this: Target, key: &Value) -> PyResult<()> {
        vm.delete_item(&this.0, key)
    }

    #[method]
    fn __len__(vm: &Vm, this: Target) -> PyResult<usize> {
        vm.len(&this.0)
    }

    #[method]
    fn __contains__(vm: &Vm, this: Target, item: &Value) -> PyResult<bool> {
        vm.contains(&this.0, item)
    }

    #[method]
    fn __index__(vm: &Vm, this: Target) -> PyResult {
        vm.index(&this.0)
    }

    #[method]
    fn __iter__(vm: &Vm, this: Target) -> PyResult {
        vm.iterate(&this.0)
    }

    #[method]
    fn __reversed__(vm: &Vm, this: Target) -> PyResult {
        vm.call_method(&this.0, "__reversed__", &[])
    }

    #[method]
    fn __next__(vm: &Vm, this: Target) -> PyResult {
        if !vm.is_iterator(&this.0) {
            let class = vm.type_name(&this.0);
            return Err(
                vm.type_error(format!("Weakref proxy referenced a non-iterator '{class}' object"))
            );
        }
        vm.next_or_raise(&this.0)
    }
}

#[natives("weakproxy")]
mod calling {
    #[method]
    fn __call__(vm: &Vm, this: Target, args: Args<'_>) -> PyResult {
        vm.call_with(&this.0, args)
    }
}
