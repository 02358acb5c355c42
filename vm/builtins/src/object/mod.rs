//! `object`.

mod pickle;

pub use pickle::object_state;
use taipan_object::prelude::*;
use taipan_object::protocol::identity_hash;

use crate::class::{add_class_names, class_path, slot_names};
use crate::shared::attribute_name;

pub static OBJECT: ClassDef = ClassDef::builtin(Builtin::Object)
    .doc("The base of every class.")
    .subclassable()
    .members(&[methods::MEMBERS, pickle::methods::MEMBERS]);

#[cold]
fn abstract_class_error(vm: &Vm, class: &Class) -> PyResult<Raised> {
    let names = vm.to_vec(&vm.get_attr(&class.to_value(), "__abstractmethods__")?)?;
    let mut names =
        names.iter().map(|name| Ok(vm.str(name)?.to_string())).collect::<PyResult<Vec<_>>>()?;
    names.sort();
    let plural = if names.len() > 1 { "s" } else { "" };
    Ok(vm.type_error(format!(
        "Can't instantiate abstract class {class} without an implementation for abstract \
         method{plural} '{}'",
        names.join("', '")
    )))
}

/// A class stores attributes in its own way, which `object`'s methods would bypass.
fn store(vm: &Vm, object: &Value, name: &Value, value: Option<&Value>) -> PyResult<()> {
    if object.downcast::<Class>().is_some() {
        let method = if value.is_some() { "__setattr__" } else { "__delattr__" };
        let class = vm.type_name(object);
        return Err(vm.type_error(format!("can't apply this {method} to {class} object")));
    }
    vm.object_set_attr(object, attribute_name(vm, name)?, value)
}

/// Whether each field of an instance means the same under both classes.
pub(crate) fn have_same_slots(first: &Class, second: &Class) -> bool {
    let (first, second) = (first.solid_base(), second.solid_base());
    let foundation = |class: &Class| class.base().map(|base| base.solid_base().word());
    first.is(&second)
        || first.definition().or(second.definition()).is_none()
            && foundation(&first) == foundation(&second)
            && slot_names(&first) == slot_names(&second)
}

#[natives("object")]
mod methods {
    #[new(role = ObjectNew)]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult {
        if !args.is_empty() {
            if class.role_of(Name::__new__) != Some(Role::ObjectNew) {
                return Err(vm.type_error(
                    "object.__new__() takes exactly one argument (the type to instantiate)",
                ));
            }
            if class.role_of(Name::__init__) == Some(Role::ObjectInit) {
                return Err(vm.type_error(format!("{class}() takes no arguments")));
            }
        }
        if class.has(flags::ABSTRACT) {
            return Err(abstract_class_error(vm, class)?);
        }
        vm.instantiate(class)
    }

    #[method(role = ObjectInit)]
    fn __init__(vm: &Vm, object: &Value, args: Args<'_>) -> PyResult<()> {
        if args.is_empty() {
            return Ok(());
        }
        let class = vm.class_of(object);
        let culprit = if class.role_of(Name::__init__) != Some(Role::ObjectInit) {
            vm.class(Builtin::Object)
        } else if class.role_of(Name::__new__) == Some(Role::ObjectNew)
            // Another native class that inherits `__new__` cannot be called, and so has none.
            && (class.definition().is_none() || class.is_builtin(Builtin::Object))
        {
            &class
        } else {
            return Ok(());
        };
        Err(vm.type_error(format!(
            "{culprit}.__init__() takes exactly one argument (the instance to initialize)"
        )))
    }

    #[method]
    fn __repr__(vm: &Vm, object: &Value) -> String {
        format!("<{} object at {:#x}>", class_path(&vm.class_of(object)), object.id())
    }

    #[method]
    fn __str__(vm: &Vm, object: &Value) -> PyResult<Ref<Str>> {
        vm.repr(object)
    }

    #[method(role = ObjectHash)]
    fn __hash__(object: &Value) -> i64 {
        identity_hash(object)
    }

    #[method(role = ObjectGetAttr)]
    fn __getattribute__(vm: &Vm, object: &Value, name: &Value) -> PyResult {
        vm.object_get_attr(object, attribute_name(vm, name)?)
    }

    #[method(role = ObjectSetAttr)]
    fn __setattr__(vm: &Vm, object: &Value, name: &Value, value: &Value) -> PyResult<()> {
        store(vm, object, name, Some(value))
    }

    #[method(role = ObjectSetAttr)]
    fn __delattr__(vm: &Vm, object: &Value, name: &Value) -> PyResult<()> {
        store(vm, object, name, None)
    }

    #[method(role = ObjectEq)]
    fn __eq__(object: &Value, value: &Value) -> Value {
        if object.is(value) { Value::TRUE } else { Value::NOT_IMPLEMENTED }
    }

    #[method]
    fn __ne__(vm: &Vm, object: &Value, value: &Value) -> PyResult {
        match vm.call_special(object, Name::__eq__, std::slice::from_ref(value))? {
            Some(equal) if !equal.is_not_implemented() => Ok((!vm.is_true(&equal)?).into()),
            _ => Ok(Value::NOT_IMPLEMENTED),
        }
    }

    #[method(alias = "__le__", alias = "__gt__", alias = "__ge__")]
    fn __lt__(_: &Value, _value: &Value) -> Value {
        Value::NOT_IMPLEMENTED
    }

    /// Let an abstract base class decide what counts as its subclass.
    #[classmethod]
    fn __subclasshook__(_: &Class, _object: &Value) -> Value {
        Value::NOT_IMPLEMENTED
    }

    /// Called when the class is subclassed. Does nothing unless overridden.
    #[classmethod(parameters = "/")]
    fn __init_subclass__(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<()> {
        let refused = match (args.names(), args.positional().len()) {
            (None, 0) => return Ok(()),
            (None, given) => format!("arguments ({given} given)"),
            (Some(_), _) => "keyword arguments".to_owned(),
        };
        let class = class.qualified_name();
        Err(vm.type_error(format!("{class}.__init_subclass__() takes no {refused}")))
    }

    /// Return str(self). The format spec must be empty.
    #[method]
    fn __format__(vm: &Vm, object: &Value, format_spec: &Str) -> PyResult<Ref<Str>> {
        if !format_spec.is_empty() {
            let class = vm.type_name(object);
            return Err(
                vm.type_error(format!("unsupported format string passed to {class}.__format__"))
            );
        }
        vm.str(object)
    }

    /// Return the size of the object in bytes.
    #[method]
    fn __sizeof__(vm: &Vm, object: &Value) -> usize {
        let items = object.downcast::<Tuple>().map_or(0, |tuple| size_of_val(&tuple[..]));
        crate::class::instance_size(&vm.class_of(object)) + items
    }

    /// Return the names of the attributes.
    #[method]
    fn __dir__(vm: &Vm, object: &Value) -> PyResult<Vec<Value>> {
        let own = vm.find_attr(object, Name::__dict__)?.and_then(|it| it.into_ref::<Dict>().ok());
        let names = own.map_or_else(|| vm.new_dict(), |own| vm.copy_dict(&own));
        if let Some(class) = vm.find_attr(object, Name::__class__)? {
            add_class_names(vm, &names, &class)?;
        }
        vm.to_vec(names.as_value())
    }

    /// The class of the object.
    #[getter]
    fn __class__(vm: &Vm, object: &Value) -> Ref<Class> {
        vm.class_of(object)
    }

    #[setter(name = "__class__")]
    fn set_class(vm: &Vm, object: &Value, class: Option<&Value>) -> PyResult<()> {
        let class = class.ok_or_else(|| vm.type_error("can't delete __class__ attribute"))?;
        let new = class.downcast::<Class>().ok_or_else(|| {
            let found = vm.type_name(class);
            vm.type_error(format!("__class__ must be set to a class, not '{found}' object"))
        })?;
        vm.audit_write(object, "__class__", Some(class))?;
        let (old, module) = (vm.class_of(object), vm.class(Builtin::Module));
        let are_modules = old.is_subclass_of(module) && new.is_subclass_of(module);
        if !are_modules && old.definition().or(new.definition()).is_some() {
            return Err(vm.type_error(
                "__class__ assignment only supported for mutable types or ModuleType subclasses",
            ));
        }
        if !have_same_slots(&old, new) {
            return Err(vm.type_error(format!(
                "__class__ assignment: '{new}' object layout differs from '{old}'"
            )));
        }
        vm.set_class(object, new)
    }
}
