//! What an import statement adds to importing by name: relative names, and the `from` list.

use taipan_object::prelude::*;

use super::{for_library, import, modules};

pub fn import_statement(
    vm: &Vm,
    name: &Str,
    globals: Option<&Value>,
    fromlist: Option<&Value>,
    level: i32,
) -> PyResult {
    vm.complete_startup()?;
    let absolute = match level {
        ..0 => return Err(vm.value_error("level must be >= 0")),
        0 if name.is_empty() => return Err(vm.value_error("Empty module name")),
        0 => name.to_ref(),
        _ => resolve(vm, name, &*package_of(vm, globals)?, level as usize)?,
    };
    let module = if is_lazy(vm) { for_library(vm, &absolute) } else { import(vm, &absolute) }?;
    match fromlist {
        Some(names) if vm.is_true(names)? => {
            if is_package(vm, &module)? {
                import_submodules(vm, &module, names, false)?;
            }
            Ok(module)
        }
        // `import a.b` binds `a`.
        _ => match name.as_bytes().iter().position(|&byte| byte == b'.') {
            Some(dot) => {
                let first = vm.intern(&absolute[..absolute.byte_len() - name.byte_len() + dot]);
                if level > 0 && !modules(vm).contains(vm, first.as_value())? {
                    let shown = vm.describe(first.as_value());
                    let message = vm.value(format!("{shown} not in sys.modules as expected"))?;
                    return Err(vm.key_error(&message));
                }
                import(vm, &first)
            }
            None => Ok(module),
        },
    }
}

/// Whether the statement is in a function of the library.
fn is_lazy(vm: &Vm) -> bool {
    let running = vm.has_credit().then(|| (vm.hooks().interpreter.function)(vm, 0)).flatten();
    running.map(|function| function.code()).is_some_and(|code| {
        code.name.text() != "<module>"
            && code.filename().as_bytes().starts_with(taipan_library::ROOT.as_bytes())
    })
}

fn is_package(vm: &Vm, module: &Value) -> PyResult<bool> {
    Ok(vm.find_attr(module, "__path__")?.is_some())
}

fn package_of(vm: &Vm, globals: Option<&Value>) -> PyResult<Ref<Str>> {
    let no_name = || vm.key_error(vm.new_str("'__name__' not in globals").as_value());
    let globals = globals.ok_or_else(no_name)?.downcast::<Dict>();
    let globals = globals.ok_or_else(|| vm.type_error("globals must be a dict"))?;
    let entry = |name| globals.get_name(name).filter(|value| !value.is_none());
    let text = |value: Value, what| {
        value.into_ref::<Str>().map_err(|_| vm.type_error(format!("{what} must be a string")))
    };
    if let Some(package) = entry("__package__") {
        let package = text(package, "package")?;
        if let Some(spec) = entry("__spec__")
            && !vm.same_or_equal(package.as_value(), &vm.get_attr(&spec, "parent")?)?
        {
            vm.warn(Builtin::DeprecationWarning, "__package__ != __spec__.parent")?;
        }
        return Ok(package);
    } else if let Some(spec) = entry("__spec__") {
        return text(vm.get_attr(&spec, "parent")?, "__spec__.parent");
    }
    let message =
        "can't resolve package from __spec__ or __package__, falling back on __name__ and __path__";
    vm.warn(Builtin::ImportWarning, message)?;
    let name = text(globals.get_name(Name::__name__).ok_or_else(no_name)?, "__name__")?;
    Ok(if globals.get_name("__path__").is_some() {
        name
    } else {
        vm.intern(parent_of(name.text()))
    })
}

/// Empty for a name with no dot.
pub(super) fn parent_of(name: &Text) -> &Text {
    &name[..name.as_bytes().iter().rposition(|&byte| byte == b'.').unwrap_or(0)]
}

fn resolve(vm: &Vm, name: &Str, package: &Str, level: usize) -> PyResult<Ref<Str>> {
    let is_named = |package: &&Text| !package.is_empty();
    let mut ancestors =
        std::iter::successors(Some(package.text()), |it| Some(parent_of(it))).take_while(is_named);
    let Some(base) = ancestors.nth(level - 1) else {
        let cause = if package.is_empty() {
            "with no known parent package"
        } else {
            "beyond top-level package"
        };
        let message = vm.value(format!("attempted relative import {cause}"))?;
        return Err(vm.raise_call(vm.class(Builtin::ImportError), &[message]));
    };
    Ok(if name.is_empty() { vm.intern(base) } else { join(vm, base, name.text()) })
}

fn join(vm: &Vm, package: &Text, name: &Text) -> Ref<Str> {
    vm.intern(Text::from_trusted_bytes(&[package.as_bytes(), name.as_bytes()].join(&b'.')))
}

/// Imports those of the names that are not yet attributes of the package, if they are modules.
fn import_submodules(vm: &Vm, package: &Value, names: &Value, is_all: bool) -> PyResult<()> {
    let package_name = || vm.str(&vm.get_attr(package, Name::__name__)?);
    for name in vm.items(names)? {
        let name = name?;
        let Some(name) = name.as_str() else {
            let place = if is_all {
                format!("{}.__all__", package_name()?)
            } else {
                "``from list''".into()
            };
            return Err(
                vm.type_error(format!("Item in {place} must be str, not {}", vm.type_name(&name)))
            );
        };
        if name.text() == "*" {
            if !is_all && let Some(all) = vm.find_attr(package, Name::__all__)? {
                import_submodules(vm, package, &all, true)?;
            }
        } else if vm.find_attr(package, name)?.is_none() {
            import_if_present(vm, &join(vm, package_name()?.text(), name.text()))?;
        }
    }
    Ok(())
}

fn import_if_present(vm: &Vm, name: &Str) -> PyResult<()> {
    let Err(raised) = import(vm, name) else { return Ok(()) };
    let error = vm.catch_only(raised, Builtin::ModuleNotFoundError)?;
    let is_this_one =
        vm.same_or_equal(&vm.get_attr(error.as_value(), "name")?, &name.to_value())?;
    let is_blocked = modules(vm).get(vm, &name.to_value())?.is_some_and(|entry| entry.is_none());
    let is_extension = !vm.get_attr(error.as_value(), "path")?.is_none();
    if is_this_one && !is_blocked && !is_extension { Ok(()) } else { Err(vm.rethrow(error)) }
}
