//! The attributes that every class has: its names, its place in the hierarchy and its layout.

use taipan_object::prelude::*;

use super::create::{check_name, resolve_order};
use super::{check_mutable, instance_size};
use crate::object::have_same_slots;

/// The value assigned to an attribute that a class cannot be without.
fn assigned<'a>(
    vm: &Vm,
    class: &Class,
    attribute: &str,
    value: Option<&'a Value>,
) -> PyResult<&'a Value> {
    check_mutable(vm, class, &attribute)?;
    vm.audit_write(&class.to_value(), attribute, value)?;
    value.ok_or_else(|| {
        vm.type_error(format!("cannot delete '{attribute}' attribute of immutable type '{class}'"))
    })
}

fn assigned_name(
    vm: &Vm,
    class: &Class,
    attribute: &str,
    value: Option<&Value>,
) -> PyResult<Ref<Str>> {
    assigned(vm, class, attribute, value)?.clone().into_ref().map_err(|value| {
        let found = vm.type_name(&value);
        vm.type_error(format!("can only assign string to {class}.{attribute}, not '{found}'"))
    })
}

/// A class, the MRO that it had, and the one that it was given.
type Reordering = (Ref<Class>, Option<Ref<Tuple>>, Option<Ref<Tuple>>);

fn reorder_with_subclasses(vm: &Vm, class: &Class, done: &mut Vec<Reordering>) -> PyResult<()> {
    vm.descend()?;
    let old = class.mro();
    resolve_order(vm, class)?;
    done.push((class.to_ref(), old, class.mro()));
    class.subclasses().iter().try_for_each(|subclass| reorder_with_subclasses(vm, subclass, done))
}

fn rebase(vm: &Vm, class: &Class, bases: Ref<Tuple>) -> PyResult<()> {
    let (base, old_bases) = (vm.best_base(&bases)?, class.bases());
    let is_cycle = base.is_subclass_of(class);
    if let Some(old) = class.base().filter(|old| !is_cycle && !have_same_slots(old, &base)) {
        return Err(vm.type_error(format!(
            "__bases__ assignment: '{base}' object layout differs from '{old}'"
        )));
    }
    class.set_bases(vm, bases.clone())?;
    let mut done = Vec::new();
    let Err(raised) = reorder_with_subclasses(vm, class, &mut done) else { return Ok(()) };
    let failure = vm.catch(raised);
    // A metaclass's `mro` may have made later changes, which stay.
    if class.bases().is(&bases) {
        class.set_bases(vm, old_bases)?;
    }
    for (class, old, new) in done.into_iter().rev() {
        if let (Some(old), Some(new)) = (old, new)
            && class.mro().is_some_and(|current| current.is(&new))
        {
            class.set_mro(vm, old)?;
        }
    }
    Err(vm.rethrow(failure))
}

/// `tp_flags`, as far as programs read it.
fn cpython_flags(vm: &Vm, class: &Class) -> u32 {
    let derives = |builtin| class.is_subclass_of(vm.class(builtin));
    let is_heap_type = class.definition().is_none_or(|it| it.module_name() != "builtins");
    let bits = [
        (2, class.definition().is_none() && class.has(flags::HAS_DICT) && class.field_count() == 0),
        (3, class.definition().is_none() && class.has(flags::WEAK_REFERENCES)),
        (4, class.definition().is_none() && class.has(flags::HAS_DICT)),
        (5, class.has(flags::SEQUENCE)),
        (6, class.has(flags::MAPPING)),
        (8, class.definition().is_some()),
        (9, is_heap_type),
        (10, class.has(flags::SUBCLASSABLE)),
        (12, true),
        (14, class.definition().is_none()),
        (20, class.has(flags::ABSTRACT)),
        (22, class.has(flags::MATCHES_SELF)),
        (24, derives(Builtin::Int)),
        (25, derives(Builtin::List)),
        (26, derives(Builtin::Tuple)),
        (27, derives(Builtin::Bytes)),
        (28, derives(Builtin::Str)),
        (29, derives(Builtin::Dict)),
        (30, class.is_exception()),
        (31, derives(Builtin::Type)),
    ];
    bits.into_iter().map(|(bit, is_set)| u32::from(is_set) << bit).sum()
}

/// The parameters of a native class's constructor, if it declares them.
fn constructor_signature(class: &Class) -> Option<String> {
    use Builtin::{Ellipsis, NoneType, NotImplementedType, Object};
    if [Object, NoneType, NotImplementedType, Ellipsis].into_iter().any(|it| class.is_builtin(it)) {
        return Some("()".to_owned());
    }
    class.definition()?;
    [Name::__init__, Name::__new__].into_iter().find_map(|name| {
        let method = class.namespace().get_name(name)?;
        let text = method.downcast::<NativeFunction>()?.definition.text_signature;
        let (_, rest) = text.split_once(", ")?;
        let rest = rest.strip_prefix('/').map_or(rest, |rest| rest.trim_start_matches(", "));
        (rest != "*args, **kwargs)" && !rest.contains("<unrepresentable>"))
            .then(|| format!("({rest}"))
    })
}

#[natives("type")]
pub(super) mod accessors {
    #[getter]
    fn __name__(class: &Class) -> Ref<Str> {
        class.name()
    }

    #[setter(name = "__name__")]
    fn set_name(vm: &Vm, class: &Class, name: Option<&Value>) -> PyResult<()> {
        let name = assigned_name(vm, class, "__name__", name)?;
        check_name(vm, &name)?;
        class.set_qualified_name(class.qualified_name());
        class.set_name(name);
        Ok(())
    }

    #[getter]
    fn __qualname__(class: &Class) -> Ref<Str> {
        class.qualified_name()
    }

    #[setter(name = "__qualname__")]
    fn set_qualified_name(vm: &Vm, class: &Class, name: Option<&Value>) -> PyResult<()> {
        assigned_name(vm, class, "__qualname__", name).map(|name| class.set_qualified_name(name))
    }

    #[getter]
    fn __module__(vm: &Vm, class: &Class) -> PyResult {
        if let Some(definition) = class.definition() {
            return Ok(vm.intern(definition.module_name()).into());
        }
        class.namespace().get_name(Name::__module__).ok_or_else(|| vm.attribute_error("__module__"))
    }

    #[setter(name = "__module__")]
    fn set_module(vm: &Vm, class: &Class, module: Option<&Value>) -> PyResult<()> {
        let module = assigned(vm, class, "__module__", module)?;
        class.set_own("__firstlineno__", None);
        class.set_own(Name::__module__, Some(module.clone()));
        Ok(())
    }

    #[getter]
    fn __doc__(vm: &Vm, class: &Class) -> PyResult {
        match class.definition() {
            Some(definition) => vm.value(Some(definition.doc).filter(|doc| !doc.is_empty())),
            None => {
                vm.bind(&class.namespace().get_name(Name::__doc__).unwrap_or_default(), None, class)
            }
        }
    }

    #[setter(name = "__doc__")]
    fn set_doc(vm: &Vm, class: &Class, doc: Option<&Value>) -> PyResult<()> {
        class.set_own(Name::__doc__, Some(assigned(vm, class, "__doc__", doc)?.clone()));
        Ok(())
    }

    #[getter]
    fn __text_signature__(class: &Class) -> Option<String> {
        constructor_signature(class)
    }

    #[getter]
    fn __dict__(vm: &Vm, class: &Class) -> Value {
        crate::new_mapping_proxy(vm, class.namespace().to_value())
    }

    #[getter]
    fn __base__(class: &Class) -> Option<Ref<Class>> {
        class.base()
    }

    #[getter]
    fn __bases__(class: &Class) -> Ref<Tuple> {
        class.bases()
    }

    #[setter(name = "__bases__")]
    fn set_bases(vm: &Vm, class: &Class, bases: Option<&Value>) -> PyResult<()> {
        let given = assigned(vm, class, "__bases__", bases)?;
        let refuse = |complaint| Err(vm.type_error(complaint));
        let Some(bases) = given.downcast::<Tuple>() else {
            let found = vm.type_name(given);
            return refuse(format!("can only assign tuple to {class}.__bases__, not {found}"));
        };
        if bases.is_empty() {
            return refuse(format!("can only assign non-empty tuple to {class}.__bases__, not ()"));
        }
        if let Some(stranger) = bases.iter().find(|base| base.downcast::<Class>().is_none()) {
            let found = vm.type_name(stranger);
            return refuse(format!("{class}.__bases__ must be tuple of classes, not '{found}'"));
        }
        rebase(vm, class, bases.to_ref())
    }

    #[getter]
    fn __mro__(class: &Class) -> Option<Ref<Tuple>> {
        class.mro()
    }

    #[getter]
    fn __abstractmethods__(vm: &Vm, class: &Class) -> PyResult {
        let namespace = class.definition().is_none().then(|| class.namespace());
        let names = namespace.and_then(|namespace| namespace.get_name("__abstractmethods__"));
        names.ok_or_else(|| vm.attribute_error("__abstractmethods__"))
    }

    #[setter(name = "__abstractmethods__")]
    fn set_abstract_methods(vm: &Vm, class: &Class, names: Option<&Value>) -> PyResult<()> {
        check_mutable(vm, class, &"__abstractmethods__")?;
        let is_abstract = names.map_or(Ok(false), |names| vm.is_true(names))?;
        if class.set_own("__abstractmethods__", names.cloned()).is_none() && names.is_none() {
            return Err(vm.attribute_error("__abstractmethods__"));
        }
        class.set_flag(flags::ABSTRACT, is_abstract);
        Ok(())
    }

    #[getter]
    fn __type_params__(vm: &Vm, class: &Class) -> Value {
        let namespace = class.definition().is_none().then(|| class.namespace());
        let parameters = namespace.and_then(|namespace| namespace.get_name("__type_params__"));
        parameters.unwrap_or_else(|| vm.empty_tuple().into())
    }

    #[setter(name = "__type_params__")]
    fn set_type_parameters(vm: &Vm, class: &Class, parameters: Option<&Value>) -> PyResult<()> {
        let parameters = assigned(vm, class, "__type_params__", parameters)?;
        class.set_own("__type_params__", Some(parameters.clone()));
        Ok(())
    }

    #[getter]
    fn __flags__(vm: &Vm, class: &Class) -> u32 {
        cpython_flags(vm, class)
    }

    #[getter]
    fn __basicsize__(class: &Class) -> usize {
        instance_size(class)
    }

    #[getter]
    fn __itemsize__(vm: &Vm, class: &Class) -> usize {
        match class.layout().is_variable_sized() {
            true if class.is_subclass_of(vm.class(Builtin::Bytes)) => 1,
            true => size_of::<Value>(),
            false => 0,
        }
    }

    /// Zero if instances have no `__dict__`, and otherwise -1: the VM manages its place.
    #[getter]
    fn __dictoffset__(class: &Class) -> i32 {
        -i32::from(class.has(flags::HAS_DICT))
    }

    /// Zero if instances cannot be weakly referenced, and otherwise -1.
    #[getter]
    fn __weakrefoffset__(class: &Class) -> i32 {
        -i32::from(class.has(flags::WEAK_REFERENCES))
    }
}
