//! `defaultdict`.

use taipan_object::prelude::*;

pub static DEFAULT_DICT: ClassDef = ClassDef::new("collections.defaultdict")
    .doc("A dict that calls `default_factory` to supply the value of a missing key.")
    .bases(&[ClassId::Builtin(Builtin::Dict)])
    .fields(&["default_factory"])
    .subclassable()
    .with(flags::MAPPING | flags::MATCHES_SELF)
    .members(&[methods::MEMBERS]);

fn factory(this: &Dict) -> Value {
    this.to_value().field(0).unwrap_or_default()
}

/// A dict of the same class and factory as `this`, with the entries of `contents`.
fn similar(vm: &Vm, this: &Dict, contents: &Dict) -> PyResult {
    vm.call(vm.class_of(&this.to_value()).as_value(), &[factory(this), contents.to_value()])
}

fn union(vm: &Vm, this: &Dict, left: &Value, right: &Value) -> PyResult {
    let (Some(left), Some(_)) = (left.downcast(), right.downcast::<Dict>()) else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    let result = similar(vm, this, left)?;
    result.downcast::<Dict>().map(|dict| dict.merge(vm, right, true)).transpose()?;
    Ok(result)
}

fn as_dict(vm: &Vm, method: Name, this: &Dict, args: Args<'_>) -> PyResult {
    vm.call_prepending(
        &vm.class(Builtin::Dict).lookup(method).unwrap_or_default(),
        &this.to_value(),
        args,
    )
}

#[natives("defaultdict")]
mod methods {
    #[method]
    fn __init__(vm: &Vm, this: &Dict, args: Args<'_>) -> PyResult {
        let (factory, rest) = args.split_first().unwrap_or((Value::none(), args));
        if !factory.is_none() && !vm.is_callable(factory) {
            return Err(vm.type_error("first argument must be callable or None"));
        }
        this.to_value().set_field(0, Some(factory.clone()));
        as_dict(vm, Name::__init__, this, rest)
    }

    /// Store and return a new value for a key that is not in the dict.
    #[method]
    fn __missing__(vm: &Vm, this: &Dict, key: &Value) -> PyResult {
        let value = vm.call(factory(this).unless_none().ok_or_else(|| vm.key_error(key))?, &[])?;
        // The factory, or another thread, may have added the key meanwhile.
        this.set_default(vm, key, value)
    }

    #[method(alias = "__copy__")]
    fn copy(vm: &Vm, this: &Dict) -> PyResult {
        similar(vm, this, this)
    }

    #[method]
    fn __or__(vm: &Vm, this: &Dict, other: &Value) -> PyResult {
        union(vm, this, &this.to_value(), other)
    }

    #[method]
    fn __ror__(vm: &Vm, this: &Dict, other: &Value) -> PyResult {
        union(vm, this, other, &this.to_value())
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Dict) -> PyResult {
        let (arguments, this) =
            (vm.new_tuple(factory(this).unless_none().cloned().as_slice()), this.to_value());
        vm.value((
            vm.class_of(&this),
            arguments,
            (),
            (),
            vm.iterate(&vm.call_method(&this, "items", &[])?),
        ))
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Dict) -> PyResult<String> {
        let (entries, factory) =
            (vm.str(&as_dict(vm, Name::__repr__, this, Args::new(&[]))?)?, factory(this));
        let factory = vm
            .unless_recursive(&factory, || vm.repr(&factory))?
            .map_or("...".into(), |text| text.to_string());
        Ok(format!("{}({factory}, {entries})", vm.class_of(&this.to_value()).name()))
    }
}
