//! `_functools`.

mod cache;
mod partial;

use taipan_object::native::Callee;
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_functools", "The native parts of `functools`.")
    .members(&[functions::MEMBERS])
    .classes(&[&cache::CACHE, &partial::PARTIAL, &partial::PLACEHOLDER]);

static KEY: ClassDef = ClassDef::new("functools.KeyWrapper")
    .payload::<Key>()
    .members(&[key::MEMBERS, comparisons::MEMBERS]);

/// Orders an object by a comparison function. Without an object, it is the maker of such keys.
#[derive(Payload)]
#[payload(KEY)]
struct Key {
    compare: Value,
    object: Field,
}

fn compare(vm: &Vm, this: &Key, comparison: Comparison, other: &Value) -> PyResult {
    let other =
        other.payload::<Key>().ok_or_else(|| vm.type_error("other argument must be K instance"))?;
    let (left, right) =
        this.object.get().zip(other.object.get()).ok_or_else(|| vm.attribute_error("object"))?;
    vm.compare(&vm.call(&this.compare, &[left, right])?, comparison, &Value::small_int(0))
}

#[natives("K")]
mod key {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    #[getter]
    fn __text_signature__(_: &Value) -> &'static str {
        "(obj)"
    }

    #[method]
    fn __call__(vm: &Vm, this: &Native<Key>, #[named] obj: Value) -> Ref<Native<Key>> {
        vm.new_native(Key { compare: this.compare.clone(), object: Field::new(obj) })
    }

    #[getter]
    fn obj(this: &Native<Key>) -> Value {
        this.object.get_or_none()
    }
}

taipan_builtins::comparisons!(&Native<Key>, compare);

/// `__get__` for a callable that binds as a function does.
fn bind(vm: &Vm, callable: Value, instance: Value) -> Value {
    if instance.is_none() { callable } else { vm.new_method(callable, instance).into() }
}

#[natives]
mod functions {
    #[constant(name = "Placeholder")]
    fn placeholder(vm: &Vm) -> Value {
        partial::placeholder(vm).clone()
    }

    /// Combine the items from left to right with a function of two arguments.
    #[function]
    fn reduce(
        vm: &Vm,
        function: &Value,
        iterable: &Value,
        #[named] initial: Option<Value>,
    ) -> PyResult {
        let items = vm.suppress(Builtin::TypeError, vm.items(iterable))?;
        let mut items =
            items.ok_or_else(|| vm.type_error("reduce() arg 2 must support iteration"))?;
        let first = initial.map(Ok).or_else(|| items.next());
        let first = first
            .ok_or_else(|| vm.type_error("reduce() of empty iterable with no initial value"))??;
        let function = Callee::new(vm, function);
        items.try_fold(first, |total, item| function.call(vm, &[total, item?]))
    }

    /// Turn a comparison function into a key function.
    #[function]
    fn cmp_to_key(vm: &Vm, #[named] mycmp: Value) -> Ref<Native<Key>> {
        vm.new_native(Key { compare: mycmp, object: Field::empty() })
    }
}
