//! Makes modules and runs their code.

use taipan_builtins::os::fs_decode;
use taipan_object::prelude::*;

use super::search::{Found, embedded};
use super::statement::parent_of;
use super::{Deferred, cache, modules};
use crate::{marshal, program};

fn definitions() -> impl Iterator<Item = &'static ModuleDef> {
    let lists = [taipan_modules::MODULES, taipan_cjk::MODULES, taipan_xml::MODULES, crate::MODULES];
    lists.into_iter().flatten().copied()
}

/// `sys.builtin_module_names`, in no order.
pub fn native_names() -> impl Iterator<Item = &'static str> {
    definitions().map(|definition| definition.name).chain(["builtins", "sys"])
}

pub(super) fn create_native(vm: &Vm, name: &Text) -> PyResult<Option<Ref<Native<Module>>>> {
    match name.as_str() {
        Some("builtins") => crate::builtins::module(vm).map(Some),
        Some("sys") => crate::sys::module(vm).map(Some),
        _ => {
            definitions().find(|it| name == it.name).map(|it| vm.new_native_module(it)).transpose()
        }
    }
}

pub(super) fn native(vm: &Vm, name: &Str) -> PyResult<Option<Value>> {
    let Some(module) = create_native(vm, name.text())? else { return Ok(None) };
    register_builtin(vm, &module)?;
    Ok(Some(module.into()))
}

/// Puts a native module in `sys.modules`.
pub fn register_builtin(vm: &Vm, module: &Native<Module>) -> PyResult<()> {
    let name = module.namespace.get_name(Name::__name__).unwrap_or_default();
    Deferred::describe(vm, &module.namespace, [name.clone(), Value::NONE, Value::NONE]);
    module.namespace.set_name("__package__", vm.empty_str().to_value());
    modules(vm).set(vm, &name, module.to_value())
}

pub(super) fn from_file(vm: &Vm, name: &Str, found: &Found) -> PyResult {
    let origin = fs_decode(vm, &found.path);
    let cache_path = cache::path_for(vm, &found.path)?;
    let code = match embedded(origin.text()) {
        Some(file) => marshal::load_embedded(vm, file)?,
        None => cache::code_of(vm, &found.path, &origin, &cache_path)?,
    };
    let module = vm.new_module(name)?;
    let namespace = &module.namespace;
    let folders =
        found.folder.as_ref().map(|folder| vm.new_list(vec![fs_decode(vm, folder).into()]));
    let package = if folders.is_some() { name.text() } else { parent_of(name.text()) };
    namespace.set_name("__package__", vm.intern(package).into());
    let spec = Deferred::describe(
        vm,
        namespace,
        [name.to_value(), origin.to_value(), vm.value(folders.clone())?],
    );
    folders.map(|folders| namespace.set_name("__path__", folders.into()));
    namespace.set_name("__file__", origin.into());
    namespace.set_name("__cached__", fs_decode(vm, &cache_path).into());

    modules(vm).set(vm, &name.to_value(), module.to_value())?;
    spec.set_initializing(vm, true)?;
    let outcome = program::run_in(vm, code, namespace.clone()).map_err(|raised| vm.catch(raised));
    spec.set_initializing(vm, false)?;
    // A module may put another object in its place. Either way it moves after what it imported.
    let entry = modules(vm).remove(vm, &name.to_value())?;
    outcome.map_err(|exception| vm.rethrow(exception))?;
    let entry = entry.ok_or_else(|| vm.key_error(&name.to_value()))?;
    modules(vm).set(vm, &name.to_value(), entry.clone())?;
    Ok(entry)
}
