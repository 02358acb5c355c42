//! `type`.

mod annotations;
mod attributes;
pub(crate) mod build;
mod create;
mod slots;

use taipan_object::prelude::*;

use crate::shared::attribute_name;

pub static TYPE: ClassDef = ClassDef::builtin(Builtin::Type)
    .doc("type(object) gives the class of an object; type(name, bases, dict) makes a class.")
    .subclassable()
    .with_weak_references()
    .members(&[
        methods::MEMBERS,
        attributes::accessors::MEMBERS,
        annotations::accessors::MEMBERS,
        crate::typing::UNION_OPERATORS,
    ]);

/// The qualified name, after that of the module unless it is `builtins`.
pub(crate) fn class_path(class: &Class) -> String {
    let namespace = class.definition().is_none().then(|| class.namespace());
    let module = namespace.and_then(|it| it.get_name(Name::__module__)?.into_ref::<Str>().ok());
    match module.filter(|module| module.text() != "builtins") {
        Some(module) => format!("{module}.{}", class.qualified_name()),
        None => class.to_string(),
    }
}

/// The bytes that the header, the payload and the fields take.
pub(crate) fn instance_size(class: &Class) -> usize {
    class.layout().size() + class.field_count() * size_of::<Value>()
}

/// The names of the fields that the class adds, in order.
pub(crate) fn slot_names(class: &Class) -> Vec<(usize, String)> {
    let slot = |(_, value): (Value, Value)| {
        let member = value.payload::<SlotMember>().filter(|member| member.owner.is(class))?;
        Some((member.index, member.name.to_string()))
    };
    let mut names: Vec<_> = class.namespace().iter().filter_map(slot).collect();
    names.sort();
    names
}

/// Adds, as keys, the attributes of anything that looks like a class, and those of its bases.
pub(crate) fn add_class_names(vm: &Vm, names: &Dict, class: &Value) -> PyResult<()> {
    vm.descend()?;
    if let Some(namespace) = vm.find_attr(class, Name::__dict__)? {
        names.merge(vm, &namespace, true)?;
    }
    let Some(bases) = vm.find_attr(class, Name::__bases__)? else { return Ok(()) };
    vm.items(&bases)?.try_for_each(|base| add_class_names(vm, names, &base?))
}

fn check_mutable(vm: &Vm, class: &Class, attribute: &dyn std::fmt::Display) -> PyResult<()> {
    if class.definition().is_none() {
        return Ok(());
    }
    Err(vm.type_error(format!("cannot set '{attribute}' attribute of immutable type '{class}'")))
}

fn no_attribute(vm: &Vm, class: &Class, name: &str) -> Raised {
    vm.attribute_error(format!("type object '{class}' has no attribute '{name}'"))
}

fn store(vm: &Vm, class: &Class, name: &Value, value: Option<&Value>) -> PyResult<()> {
    let name = vm.intern_str(attribute_name(vm, name)?);
    check_mutable(vm, class, &name)?;
    if vm.set_through_descriptor(&class.to_value(), &name, value)?
        || class.set_own(&name, value.cloned()).is_some()
        || value.is_some()
    {
        return Ok(());
    }
    Err(no_attribute(vm, class, &name.to_string()))
}

#[natives("type")]
mod methods {
    #[new]
    fn new(vm: &Vm, metaclass: &Class, args: Args<'_>) -> PyResult {
        create::new_class(vm, metaclass, args)
    }

    #[method]
    fn __init__(vm: &Vm, _: &Class, args: Args<'_>) -> PyResult<()> {
        match (args.positional().len(), args.names()) {
            (1, Some(_)) => Err(vm.type_error("type.__init__() takes no keyword arguments")),
            (1 | 3, _) => Ok(()),
            _ => Err(vm.type_error("type.__init__() takes 1 or 3 arguments")),
        }
    }

    #[method(role = TypeCall)]
    fn __call__(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult {
        vm.construct(class, args)
    }

    #[method]
    fn __repr__(class: &Class) -> String {
        format!("<class '{}'>", class_path(class))
    }

    #[method(role = TypeGetAttr)]
    fn __getattribute__(vm: &Vm, class: &Class, name: &Value) -> PyResult {
        vm.type_get_attr(class, attribute_name(vm, name)?)
    }

    #[method]
    fn __setattr__(vm: &Vm, class: &Class, name: &Value, value: &Value) -> PyResult<()> {
        store(vm, class, name, Some(value))
    }

    #[method]
    fn __delattr__(vm: &Vm, class: &Class, name: &Value) -> PyResult<()> {
        store(vm, class, name, None)
    }

    /// Work out the method resolution order.
    #[method]
    fn mro(vm: &Vm, class: &Class) -> PyResult<Vec<Value>> {
        vm.linearize(class)
    }

    /// Return the direct subclasses.
    #[method]
    fn __subclasses__(class: &Class) -> Vec<Value> {
        class.subclasses().into_iter().map(Value::from).collect()
    }

    /// Return the namespace in which a class body runs.
    #[classmethod(parameters = "name, bases, /, **kwds")]
    fn __prepare__(vm: &Vm, _: &Class, _: Args<'_>) -> Ref<Dict> {
        vm.new_dict()
    }

    /// Say whether the object is an instance of the class.
    #[method(role = TypeInstanceCheck)]
    fn __instancecheck__(vm: &Vm, class: &Value, instance: &Value) -> PyResult<bool> {
        vm.type_instance_check(class, instance)
    }

    /// Say whether the argument is a subclass of the class.
    #[method]
    fn __subclasscheck__(vm: &Vm, class: &Value, subclass: &Value) -> PyResult<bool> {
        vm.type_subclass_check(class, subclass)
    }

    /// Return the names of the attributes of the class and its bases.
    #[method]
    fn __dir__(vm: &Vm, class: &Value) -> PyResult<Vec<Value>> {
        let names = vm.new_dict();
        add_class_names(vm, &names, class)?;
        vm.to_vec(names.as_value())
    }
}
