//! `property`.

use taipan_object::prelude::*;

use super::accessed_instance;
use crate::shared::has_true_attr;

pub static PROPERTY: ClassDef = ClassDef::builtin(Builtin::Property)
    .doc("An attribute that calls functions when it is read, set or deleted.")
    .payload::<Property>()
    .subclassable()
    .members(&[methods::MEMBERS]);

fn name_of(vm: &Vm, property: &Property) -> PyResult<Option<Value>> {
    match (property.name.get(), property.getter.get()) {
        (None, Some(getter)) => vm.find_attr(&getter, Name::__name__),
        (name, _) => Ok(name),
    }
}

/// The function in `field`, which the error calls `noun` if there is none.
fn accessor(vm: &Vm, property: &Property, field: &Field, noun: &str, instance: &Value) -> PyResult {
    if let Some(function) = field.get() {
        return Ok(function);
    }
    let name = name_of(vm, property)?.map(|name| vm.repr(&name)).transpose()?;
    let name = name.map(|name| format!(" {name}")).unwrap_or_default();
    let class = vm.repr(vm.class_of(instance).qualified_name().as_value())?;
    Err(vm.attribute_error(format!("property{name} of {class} object has no {noun}")))
}

/// A copy in which `function` replaces the getter, setter or deleter, by position.
fn copy_with(vm: &Vm, old: &Native<Property>, position: usize, function: &Value) -> PyResult {
    let mut arguments = [&old.getter, &old.setter, &old.deleter, &old.doc].map(Field::get_or_none);
    if !function.is_none() {
        arguments[position] = function.clone();
    }
    if old.doc_is_getters.get() && !arguments[0].is_none() {
        arguments[3] = Value::NONE;
    }
    let copy = vm.call(vm.class_of(&old.to_value()).as_value(), &arguments)?;
    if let Some(copy) = copy.payload::<Property>() {
        copy.name.replace(old.name.get());
    }
    Ok(copy)
}

#[natives("property")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Property>>> {
        vm.new_instance(class, Property::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        property: &Native<Property>,
        #[named]
        #[or_none]
        fget: Option<Value>,
        #[or_none] fset: Option<Value>,
        #[or_none] fdel: Option<Value>,
        #[or_none] doc: Option<Value>,
    ) -> PyResult<()> {
        property.getter.replace(fget.clone());
        property.setter.replace(fset);
        property.deleter.replace(fdel);
        property.name.take();
        property.doc.take();
        let inherited = match (&doc, fget) {
            (None, Some(getter)) => {
                vm.find_attr(&getter, Name::__doc__)?.filter(|it| !it.is_none())
            }
            _ => None,
        };
        property.doc_is_getters.set(inherited.is_some());
        let (doc, object) = (doc.or(inherited), property.to_value());
        if object.is_exactly(Builtin::Property) {
            property.doc.replace(doc);
            return Ok(());
        }
        // A subclass's own `__doc__` hides the descriptor, so the instance must hold it.
        match vm.set_attr(&object, Name::__doc__, &doc.unwrap_or_default()) {
            Err(raised) if !property.doc_is_getters.get() => {
                vm.catch_only(raised, Builtin::AttributeError).map(drop)
            }
            outcome => outcome,
        }
    }

    #[method]
    fn __get__(
        vm: &Vm,
        property: &Native<Property>,
        instance: &Value,
        #[or_none] owner: Option<&Value>,
    ) -> PyResult {
        let Some(instance) = accessed_instance(vm, instance, owner)? else {
            return Ok(property.to_value());
        };
        let getter = accessor(vm, property, &property.getter, "getter", instance)?;
        vm.call(&getter, std::slice::from_ref(instance))
    }

    #[method]
    fn __set__(
        vm: &Vm,
        property: &Native<Property>,
        instance: Value,
        value: Value,
    ) -> PyResult<()> {
        let setter = accessor(vm, property, &property.setter, "setter", &instance)?;
        vm.call(&setter, &[instance, value]).map(drop)
    }

    #[method]
    fn __delete__(vm: &Vm, property: &Native<Property>, instance: Value) -> PyResult<()> {
        let deleter = accessor(vm, property, &property.deleter, "deleter", &instance)?;
        vm.call(&deleter, &[instance]).map(drop)
    }

    /// Return a copy with this getter.
    #[method]
    fn getter(vm: &Vm, property: &Native<Property>, function: &Value) -> PyResult {
        copy_with(vm, property, 0, function)
    }

    /// Return a copy with this setter.
    #[method]
    fn setter(vm: &Vm, property: &Native<Property>, function: &Value) -> PyResult {
        copy_with(vm, property, 1, function)
    }

    /// Return a copy with this deleter.
    #[method]
    fn deleter(vm: &Vm, property: &Native<Property>, function: &Value) -> PyResult {
        copy_with(vm, property, 2, function)
    }

    /// Record the name under which a class holds the property.
    #[method(parameters = "owner, name, /")]
    fn __set_name__(vm: &Vm, property: &Native<Property>, arguments: &[Value]) -> PyResult<()> {
        let [_, name] = arguments else {
            return Err(vm.type_error(format!(
                "__set_name__() takes 2 positional arguments but {} were given",
                arguments.len()
            )));
        };
        property.name.set(name.clone());
        Ok(())
    }

    #[getter]
    fn fget(property: &Native<Property>) -> Option<Value> {
        property.getter.get()
    }

    #[getter]
    fn fset(property: &Native<Property>) -> Option<Value> {
        property.setter.get()
    }

    #[getter]
    fn fdel(property: &Native<Property>) -> Option<Value> {
        property.deleter.get()
    }

    #[setter(name = "fget", alias = "fset", alias = "fdel")]
    fn refuse(vm: &Vm, _: &Value, _function: Option<&Value>) -> PyResult<()> {
        Err(vm.attribute_error("readonly attribute"))
    }

    #[getter]
    fn __doc__(property: &Native<Property>) -> Option<Value> {
        property.doc.get()
    }

    #[setter(name = "__doc__")]
    fn set_doc(property: &Native<Property>, doc: Option<Value>) {
        property.doc.replace(doc);
    }

    #[getter]
    fn __name__(vm: &Vm, property: &Native<Property>) -> PyResult {
        let missing = || vm.attribute_error("'property' object has no attribute '__name__'");
        name_of(vm, property)?.ok_or_else(missing)
    }

    #[setter(name = "__name__")]
    fn set_name(property: &Native<Property>, name: Option<Value>) {
        property.name.replace(name);
    }

    #[getter]
    fn __isabstractmethod__(vm: &Vm, property: &Native<Property>) -> PyResult<bool> {
        let accessors = [&property.getter, &property.setter, &property.deleter];
        for function in accessors.into_iter().filter_map(Field::get) {
            if has_true_attr(vm, &function, "__isabstractmethod__")? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
