//! `types.SimpleNamespace`.

use taipan_object::prelude::*;

use crate::shared::get_dict;

pub static SIMPLE_NAMESPACE: ClassDef = ClassDef::new("types.SimpleNamespace")
    .doc("An object that only holds attributes.")
    .subclassable()
    .with_dict()
    .members(&[methods::MEMBERS]);

/// A `SimpleNamespace` with these attributes.
pub fn new_namespace(vm: &Vm, attributes: &[(&str, Value)]) -> PyResult {
    let namespace = vm.instantiate(vm.class(&SIMPLE_NAMESPACE))?;
    attributes.iter().try_for_each(|(name, value)| vm.set_attr(&namespace, *name, value))?;
    Ok(namespace)
}

fn attributes(vm: &Vm, namespace: &Value) -> Ref<Dict> {
    vm.instance_dict(namespace).unwrap_or_else(|| vm.new_dict())
}

fn update(vm: &Vm, namespace: &Value, keywords: Keywords<'_>) -> PyResult<()> {
    let own = attributes(vm, namespace);
    keywords.iter().try_for_each(|(name, value)| own.set(vm, &name.to_value(), value.clone()))
}

#[natives("SimpleNamespace")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }

    #[method(parameters = "mapping_or_iterable=(), /, **kwargs")]
    fn __init__(
        vm: &Vm,
        namespace: &Value,
        mapping_or_iterable: Option<Value>,
        kwargs: Keywords<'_>,
    ) -> PyResult<()> {
        if let Some(source) = mapping_or_iterable {
            let given = vm.call(&vm.class(Builtin::Dict).to_value(), &[source])?;
            if vm.to_vec(&given)?.iter().any(|key| key.as_str().is_none()) {
                return Err(vm.type_error("keywords must be strings"));
            }
            attributes(vm, namespace).merge(vm, &given, true)?;
        }
        update(vm, namespace, kwargs)
    }

    #[method]
    fn __repr__(vm: &Vm, namespace: &Value) -> PyResult<String> {
        let class = vm.class_of(namespace);
        let is_exact = class.is(vm.class(&SIMPLE_NAMESPACE));
        let title = if is_exact { "namespace".to_owned() } else { class.to_string() };
        let contents = vm.unless_recursive(namespace, || {
            let mut out = TextBuf::new();
            for (key, value) in vm.copy_dict(&attributes(vm, namespace)).iter() {
                if let Some(name) = key.as_str().filter(|name| !name.is_empty()) {
                    out.push_str(if out.is_empty() { "" } else { ", " });
                    out.push_text(name);
                    out.push_str("=");
                    vm.write_repr(&mut out, &value).and_then(|()| vm.spend(1))?;
                }
            }
            Ok(out.to_string())
        })?;
        Ok(format!("{title}({})", contents.as_deref().unwrap_or("...")))
    }

    #[method]
    fn __eq__(vm: &Vm, namespace: &Value, value: &Value) -> PyResult {
        if !vm.is_a(value, &SIMPLE_NAMESPACE) {
            return Ok(Value::NOT_IMPLEMENTED);
        }
        vm.compare(&get_dict(vm, namespace)?, Comparison::Equal, &get_dict(vm, value)?)
    }

    #[method]
    fn __reduce__(vm: &Vm, namespace: &Value) -> PyResult {
        vm.value((vm.class_of(namespace), vm.empty_tuple(), attributes(vm, namespace)))
    }

    /// Return a copy with new values for the named attributes.
    #[method]
    fn __replace__(vm: &Vm, namespace: &Value, changes: Keywords<'_>) -> PyResult {
        let class = vm.class_of(namespace);
        let copy = vm.call(class.as_value(), &[])?;
        if !vm.is_a(&copy, &SIMPLE_NAMESPACE) {
            let (class, found) = (vm.full_class_name(&class), vm.type_name(&copy));
            return Err(vm.type_error(format!(
                "expect types.SimpleNamespace type, but {class}() returned '{found}' object"
            )));
        }
        attributes(vm, &copy).merge(vm, &get_dict(vm, namespace)?, true)?;
        update(vm, &copy, changes).map(|()| copy)
    }

    #[getter]
    fn __dict__(vm: &Vm, namespace: &Value) -> PyResult {
        get_dict(vm, namespace)
    }
}
