//! The class statement.

use taipan_object::prelude::*;

use super::create::choose_metaclass;

/// The bases after `__mro_entries__` has replaced those that are not classes, if it has.
fn resolve_bases(vm: &Vm, original: &Ref<Tuple>) -> PyResult<Option<Ref<Tuple>>> {
    let (mut resolved, mut has_changed) = (Vec::with_capacity(original.len()), false);
    for base in original.iter() {
        let is_class = base.downcast::<Class>().is_some();
        let hook = if is_class { None } else { vm.find_attr(base, "__mro_entries__")? };
        let Some(hook) = hook else {
            resolved.push(base.clone());
            continue;
        };
        let entries = vm.call(&hook, &[original.to_value()])?.into_ref::<Tuple>();
        let entries = entries.map_err(|_| vm.type_error("__mro_entries__ must return a tuple"))?;
        resolved.extend_from_slice(&entries);
        has_changed = true;
    }
    Ok(has_changed.then(|| vm.new_tuple_from(resolved)))
}

fn prepare(vm: &Vm, metaclass: &Value, header: &[Value], keywords: &Dict) -> PyResult {
    if metaclass.is_object(vm.class(Builtin::Type)) {
        return Ok(vm.new_dict().into());
    }
    let Some(hook) = vm.find_attr(metaclass, "__prepare__")? else {
        return Ok(vm.new_dict().into());
    };
    let namespace = vm.call_with_dict(&hook, header, Some(keywords))?;
    if vm.class_of(&namespace).lookup(Name::__getitem__).is_none() {
        let owner = metaclass.downcast().map_or("<metaclass>".to_owned(), Class::to_string);
        let found = vm.type_name(&namespace);
        return Err(
            vm.type_error(format!("{owner}.__prepare__() must return a mapping, not {found}"))
        );
    }
    Ok(namespace)
}

/// Checks that the metaclass passed `__classcell__` on to `type.__new__`.
fn check_class_cell(vm: &Vm, cell: &ClosureCell, name: &Value, class: &Value) -> PyResult<()> {
    match cell.contents.get() {
        Some(contents) if contents.is(class) => Ok(()),
        Some(other) => Err(vm.type_error(format!(
            "__class__ set to {} defining {} as {}",
            vm.repr(&other)?,
            vm.repr(name)?,
            vm.repr(class)?
        ))),
        None => Err(vm.runtime_error(format!(
            "__class__ not set defining {} as {}. Was __classcell__ propagated to type.__new__?",
            vm.repr(name)?,
            vm.repr(class)?
        ))),
    }
}

#[natives]
pub(crate) mod functions {
    /// Run a class body and make its class. The class statement calls this.
    #[function]
    fn __build_class__(vm: &Vm, args: Args<'_>) -> PyResult {
        let [body, name, bases @ ..] = args.positional() else {
            return Err(vm.type_error("__build_class__: not enough arguments"));
        };
        let body = body.downcast::<Function>();
        let body = body.ok_or_else(|| vm.type_error("__build_class__: func must be a function"))?;
        name.as_str().ok_or_else(|| vm.type_error("__build_class__: name is not a string"))?;
        let original_bases = vm.new_tuple(bases);
        let resolved = resolve_bases(vm, &original_bases)?;
        let bases = resolved.as_ref().unwrap_or(&original_bases);
        let keywords = args.keywords().to_dict(vm)?;
        let mut metaclass =
            keywords.remove_name("metaclass").unwrap_or_else(|| match bases.first() {
                Some(first) => vm.class_of(first).into(),
                None => vm.class(Builtin::Type).to_value(),
            });
        if let Some(class) = metaclass.downcast() {
            metaclass = choose_metaclass(vm, class, bases)?.into();
        }
        let namespace = prepare(vm, &metaclass, &[name.clone(), bases.to_value()], &keywords)?;
        let cell = (vm.hooks().interpreter.run)(vm, body, &namespace)?;
        if resolved.is_some() {
            let key = vm.intern("__orig_bases__");
            vm.set_item(&namespace, key.as_value(), original_bases.as_value())?;
        }
        let arguments = [name.clone(), bases.to_value(), namespace];
        let class = vm.call_with_dict(&metaclass, &arguments, Some(&keywords))?;
        if let (Some(cell), Some(_)) = (cell.downcast(), class.downcast::<Class>()) {
            check_class_cell(vm, cell, name, &class)?;
        }
        Ok(class)
    }
}
