//! `_weakref`.

mod proxy;

use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("_weakref", "References that do not keep their object alive.")
        .members(&[functions::MEMBERS])
        .classes(&[&REFERENCE, &proxy::PROXY, &proxy::CALLABLE_PROXY]);

pub static REFERENCE: ClassDef = ClassDef::builtin(Builtin::WeakReference)
    .doc("A reference that returns its object when called, or None once the object has died.")
    .payload::<WeakReference>()
    .subclassable()
    .members(&[methods::MEMBERS, taipan_builtins::shared::GENERIC]);

pub type Weak = Ref<Native<WeakReference>>;

/// References of an exact native class that have no callback are shared.
fn refer(vm: &Vm, class: &Class, target: &Value, callback: Option<Value>) -> PyResult<Weak> {
    if callback.is_none()
        && class.definition().is_some()
        && let Some(existing) = vm.shared_weak_reference(class, target)
    {
        return Ok(existing);
    }
    vm.new_weak_reference(class, target, callback)
}

/// The shared reference to the target, if it has one.
fn existing(vm: &Vm, target: &Value) -> Option<Value> {
    vm.shared_weak_reference(vm.class(Builtin::WeakReference), target).map(Value::from)
}

pub fn new(vm: &Vm, target: &Value) -> PyResult<Weak> {
    refer(vm, vm.class(Builtin::WeakReference), target, None)
}

fn describe_target(vm: &Vm, target: &Value) -> String {
    format!("to '{}' at {:#x}", vm.full_class_name(&vm.class_of(target)), target.id())
}

fn compare(
    vm: &Vm,
    left: &Native<WeakReference>,
    comparison: Comparison,
    right: &Value,
) -> PyResult {
    let Some(other) =
        right.payload::<WeakReference>().filter(|_| vm.is_a(right, Builtin::WeakReference))
    else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    match (left.target(), other.target()) {
        (Some(left), Some(right)) => vm.compare(&left, comparison, &right),
        _ => Ok((left.is(other) == (comparison == Comparison::Equal)).into()),
    }
}

#[natives("weakref")]
mod methods {
    #[new(shortcut = super::existing)]
    fn new(
        vm: &Vm,
        class: &Class,
        object: &Value,
        #[or_none] callback: Option<Value>,
        _: Keywords<'_>,
    ) -> PyResult<Weak> {
        refer(vm, class, object, callback)
    }

    #[method]
    fn __init__(_this: &Value, _object: &Value, _callback: Option<&Value>) {}

    #[method]
    fn __call__(this: &Native<WeakReference>) -> Option<Value> {
        this.target()
    }

    #[getter]
    fn __callback__(this: &Native<WeakReference>) -> Value {
        this.callback.get_or_none()
    }

    #[method]
    fn __hash__(vm: &Vm, this: &Native<WeakReference>) -> PyResult<i64> {
        if let Some(hash) = this.hash.get() {
            return Ok(hash);
        }
        let hash =
            vm.hash(&this.target().ok_or_else(|| vm.type_error("weak object has gone away"))?)?;
        this.hash.set(Some(hash));
        Ok(hash)
    }

    #[method]
    fn __eq__(vm: &Vm, this: &Native<WeakReference>, other: &Value) -> PyResult {
        compare(vm, this, Comparison::Equal, other)
    }

    #[method]
    fn __ne__(vm: &Vm, this: &Native<WeakReference>, other: &Value) -> PyResult {
        compare(vm, this, Comparison::NotEqual, other)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<WeakReference>) -> PyResult<String> {
        let id = this.to_value().id();
        let Some(target) = this.target() else { return Ok(format!("<weakref at {id:#x}; dead>")) };
        let name = vm.lookup_special(&target, Name::__name__)?;
        let name = name
            .as_ref()
            .and_then(Value::as_str)
            .map(|name| format!(" ({name})"))
            .unwrap_or_default();
        Ok(format!("<weakref at {id:#x}; {}{name}>", describe_target(vm, &target)))
    }
}

#[natives]
mod functions {
    #[constant(name = "ref")]
    fn reference_class(vm: &Vm) -> Value {
        vm.class(Builtin::WeakReference).to_value()
    }

    /// Return an object that acts as `object` does for as long as that lives.
    #[function]
    fn proxy(vm: &Vm, object: &Value, #[or_none] callback: Option<Value>) -> PyResult<Weak> {
        let class = if vm.is_callable(object) { &proxy::CALLABLE_PROXY } else { &proxy::PROXY };
        refer(vm, vm.class(class), object, callback)
    }

    /// Return the number of weak references and proxies to an object.
    #[function]
    fn getweakrefcount(vm: &Vm, object: &Value) -> usize {
        vm.weak_references_to(object).len()
    }

    /// Return the weak references and proxies to an object.
    #[function]
    fn getweakrefs(vm: &Vm, object: &Value) -> Vec<Value> {
        let mut references = vm.weak_references_to(object);
        references.reverse();
        references.sort_by_key(|it| {
            (!it.callback.is_empty(), !it.as_value().is_exactly(Builtin::WeakReference))
        });
        references.into_iter().map(Value::from).collect()
    }

    /// Delete `key` from a dict if its value is a dead reference.
    #[function]
    fn _remove_dead_weakref(vm: &Vm, dict: &Dict, key: &Value) -> PyResult<()> {
        let Some(position) = dict.find(vm, key, vm.hash(key)?)? else { return Ok(()) };
        let value = dict.value_at(position).unwrap_or_default();
        let reference =
            value.payload::<WeakReference>().ok_or_else(|| vm.type_error("not a weakref"))?;
        if reference.target().is_none() {
            dict.remove_at(position);
        }
        Ok(())
    }
}
