//! `type.__new__`.

use taipan_object::class::ClassPlan;
use taipan_object::prelude::*;

use super::slots::{Storage, add_descriptors};
use crate::shared::calling_module;

/// The most derived of `metaclass` and the classes of the bases.
pub(super) fn choose_metaclass(
    vm: &Vm,
    metaclass: &Class,
    bases: &[Value],
) -> PyResult<Ref<Class>> {
    bases.iter().map(|base| vm.class_of(base)).try_fold(metaclass.to_ref(), |winner, rival| {
        if winner.is_subclass_of(&rival) {
            Ok(winner)
        } else if rival.is_subclass_of(&winner) {
            Ok(rival)
        } else {
            Err(vm.type_error(
                "metaclass conflict: the metaclass of a derived class must be a (non-strict) \
                 subclass of the metaclasses of all its bases",
            ))
        }
    })
}

pub(super) fn check_name(vm: &Vm, name: &Str) -> PyResult<()> {
    if name.to_utf8(vm)?.contains('\0') {
        return Err(vm.value_error("type name must not contain null characters"));
    }
    Ok(())
}

/// Sets the MRO to what the metaclass's `mro` method says.
pub(super) fn resolve_order(vm: &Vm, class: &Class) -> PyResult<()> {
    let object = class.to_value();
    if object.is_exactly(Builtin::Type) {
        return class.set_mro(vm, vm.new_tuple_from(vm.linearize(class)?));
    }
    let order = vm.call_special(&object, "mro", &[])?.ok_or_else(|| vm.attribute_error("mro"))?;
    let order = vm.to_tuple(&order)?;
    if order.is_empty() {
        return Err(vm.type_error("type MRO must not be empty"));
    }
    class.set_mro(vm, order)
}

fn parse<'a>(
    vm: &Vm,
    metaclass: &Class,
    args: Args<'a>,
) -> PyResult<(&'a Str, &'a Tuple, &'a Dict)> {
    fn typed<'a, O: Object>(vm: &Vm, position: usize, value: &'a Value) -> PyResult<&'a O> {
        value.downcast().ok_or_else(|| {
            let (expected, found) = (vm.class(O::CLASS), vm.type_name(value));
            vm.type_error(format!(
                "type.__new__() argument {position} must be {expected}, not {found}"
            ))
        })
    }
    let is_type = metaclass.is_builtin(Builtin::Type);
    match args.positional() {
        [name, bases, dict] => Ok((typed(vm, 1, name)?, typed(vm, 2, bases)?, typed(vm, 3, dict)?)),
        [_] if is_type && args.names().is_some() => {
            Err(vm.type_error("type() takes no keyword arguments"))
        }
        given if is_type && given.len() != 1 => Err(vm.type_error("type() takes 1 or 3 arguments")),
        given => Err(vm.type_error(format!(
            "type.__new__() takes exactly 3 arguments ({} given)",
            given.len()
        ))),
    }
}

pub(super) fn new_class(vm: &Vm, metaclass: &Class, args: Args<'_>) -> PyResult {
    let (name, bases, given_namespace) = parse(vm, metaclass, args)?;
    for base in bases.iter().filter(|base| base.downcast::<Class>().is_none()) {
        if vm.find_attr(base, "__mro_entries__")?.is_some() {
            return Err(
                vm.type_error("type() doesn't support MRO entry resolution; use types.new_class()")
            );
        }
    }
    let winner = choose_metaclass(vm, metaclass, bases)?;
    if !winner.is(metaclass) {
        let new = vm.get_attr(winner.as_value(), Name::__new__)?;
        if !vm.class(Builtin::Type).lookup(Name::__new__).is_some_and(|ours| ours.is(&new)) {
            return vm.call_prepending(&new, winner.as_value(), args);
        }
    }
    let bases = match bases.is_empty() {
        true => vm.new_tuple_from([vm.class(Builtin::Object).to_value()]),
        false => bases.to_ref(),
    };
    let base = vm.best_base(&bases)?;
    check_name(vm, name)?;
    let namespace = vm.new_dict_with_capacity(given_namespace.len() + 1);
    namespace.merge(vm, &given_namespace.to_value(), true)?;
    let Storage { slots, added_flags } = Storage::plan(vm, name, &base, &namespace)?;
    let extras = Extras::take_from(vm, &namespace)?;
    complete_namespace(vm, &namespace)?;
    let class = vm.allocate_class(ClassPlan {
        metaclass: &winner,
        name: name.to_ref(),
        bases,
        namespace: &namespace,
        slots: &slots,
        added_flags,
    })?;
    extras.apply(vm, &class);
    add_descriptors(vm, &class, &base);
    add_defaults(&class);
    resolve_order(vm, &class)?;
    if namespace.iter().any(|(key, _)| key.as_str().is_none()) {
        let message = format!("non-string key in the __dict__ of class {class}");
        vm.warn(Builtin::RuntimeWarning, &message)?;
    }
    announce_names(vm, &class)?;
    tell_base(vm, &class, args)?;
    Ok(class.into())
}

/// What the compiler passes through the namespace without meaning it as an attribute.
struct Extras {
    qualified_name: Option<Ref<Str>>,
    class_cell: Option<Ref<ClosureCell>>,
    namespace_cell: Option<Ref<ClosureCell>>,
}

impl Extras {
    fn take_from(vm: &Vm, namespace: &Dict) -> PyResult<Extras> {
        let cell = |name: &str| {
            namespace.remove_name(name).map(Value::into_ref).transpose().map_err(|found| {
                let found = vm.describe(vm.class_of(&found).as_value());
                vm.type_error(format!("{name} must be a nonlocal cell, not {found}"))
            })
        };
        let qualified_name = namespace.remove_name(Name::__qualname__).map(Value::into_ref);
        Ok(Extras {
            qualified_name: qualified_name.transpose().map_err(|found| {
                let found = vm.type_name(&found);
                vm.type_error(format!("type __qualname__ must be a str, not {found}"))
            })?,
            class_cell: cell("__classcell__")?,
            namespace_cell: cell("__classdictcell__")?,
        })
    }

    fn apply(self, vm: &Vm, class: &Class) {
        if let Some(name) = self.qualified_name {
            class.set_qualified_name(name);
        }
        if let Some(cell) = self.class_cell {
            cell.contents.set(class.to_value());
        }
        if let Some(cell) = self.namespace_cell {
            cell.contents.set(crate::new_mapping_proxy(vm, class.namespace().to_value()));
        }
    }
}

fn complete_namespace(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    if namespace.get_name(Name::__module__).is_none()
        && let Some(module) = calling_module(vm)
    {
        namespace.set_name(Name::__module__, module);
    }
    if let Some(doc) = namespace.get_name(Name::__doc__).as_ref().and_then(Value::as_str) {
        doc.to_utf8(vm)?;
    }
    let implicit = [
        ("__new__", Builtin::StaticMethod),
        ("__init_subclass__", Builtin::ClassMethod),
        ("__class_getitem__", Builtin::ClassMethod),
    ];
    for (name, wrapper) in implicit {
        let function = namespace.get_name(name).filter(|it| it.downcast::<Function>().is_some());
        if let Some(function) = function {
            namespace.set_name(name, vm.call(&vm.class(wrapper).to_value(), &[function])?);
        }
    }
    Ok(())
}

fn add_defaults(class: &Class) {
    let has = |name| class.namespace().get_name(name).is_some();
    if !has(Name::__doc__) {
        class.set_own(Name::__doc__, Some(Value::NONE));
    }
    if has(Name::__eq__) && !has(Name::__hash__) {
        class.set_own(Name::__hash__, Some(Value::NONE));
    }
}

/// Calls `__set_name__` on each attribute that has it.
fn announce_names(vm: &Vm, class: &Class) -> PyResult<()> {
    let hook = vm.intern("__set_name__");
    let is_plain = |value: &Value| value.is_inert() || value.downcast::<Function>().is_some();
    let attributes: Vec<_> = class.namespace().iter().filter(|(_, it)| !is_plain(it)).collect();
    for (name, value) in attributes {
        if let Err(raised) = vm.call_special(&value, &hook, &[class.to_value(), name.clone()]) {
            let failure = vm.catch(raised);
            let (kind, name) = (vm.type_name(&value), vm.describe(&name));
            let note =
                format!("Error calling __set_name__ on '{kind}' instance {name} in '{class}'");
            return Err(vm.with_note(vm.rethrow(failure), &note));
        }
    }
    Ok(())
}

/// Calls the inherited `__init_subclass__` with the class statement's keywords.
fn tell_base(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<()> {
    let keywords = Args::with_names(&args.values()[args.positional().len()..], args.names());
    // A metaclass may have put the class last in its MRO, or left it out.
    let name = vm.intern("__init_subclass__");
    let hook = class.lookup_after(class, &name).or_else(|| vm.class(Builtin::Object).lookup(&name));
    let hook = hook.unwrap_or_default();
    vm.call_with(&vm.bind(&hook, None, class)?, keywords).map(drop)
}
