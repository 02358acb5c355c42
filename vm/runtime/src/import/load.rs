//! Makes modules and runs their code.

use taipan_builtins::os::fs_decode;
use taipan_object::prelude::*;

use super::frozen::Frozen;
use super::search::{Found, embedded};
use super::statement::parent_of;
use super::{cache, modules, spec};
use crate::{marshal, program};

fn definitions() -> impl Iterator<Item = &'static ModuleDef> {
    let lists = [
        taipan_modules::MODULES,
        #[cfg(feature = "cjk")]
        taipan_cjk::MODULES,
        taipan_xml::MODULES,
        crate::MODULES,
    ];
    lists.into_iter().flatten().copied()
}

/// `sys.builtin_module_names`, in no order.
pub fn native_names() -> impl Iterator<Item = &'static str> {
    ["builtins", "sys"].into_iter().chain(definitions().map(|definition| definition.name))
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
    // As it starts, `importlib` describes those that were made before it.
    if let Some(spec) = spec::found_by(vm, "BuiltinImporter", &name)? {
        spec::attach(vm, &module.namespace, &spec)?;
    }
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
    let folders = found.folder.as_ref().map(|it| vec![Value::from(fs_decode(vm, it))]);
    let spec = spec::of_file(vm, name, &origin, &vm.value(folders)?)?;
    let module = new_module(vm, name, &spec, origin.into())?;
    module.namespace.set_name("__cached__", fs_decode(vm, &cache_path).into());
    run(vm, name, &module, &spec, code)
}

pub(super) fn frozen(vm: &Vm, name: &Str, frozen: &Frozen) -> PyResult {
    let spec = spec::found_by(vm, "FrozenImporter", &name.to_value())?.unwrap_or_default();
    let file = vm.get_attr(&vm.get_attr(&spec, "loader_state")?, "filename")?;
    let module = new_module(vm, name, &spec, file)?;
    run(vm, name, &module, &spec, marshal::load_embedded(vm, frozen.file())?)
}

fn new_module(vm: &Vm, name: &Str, spec: &Value, file: Value) -> PyResult<Ref<Native<Module>>> {
    let (module, folders) =
        (vm.new_module(name)?, vm.get_attr(spec, "submodule_search_locations")?);
    let package = if folders.is_none() { parent_of(name.text()) } else { name.text() };
    module.namespace.set_name("__package__", vm.intern(package).into());
    spec::attach(vm, &module.namespace, spec)?;
    if !folders.is_none() {
        module.namespace.set_name("__path__", folders);
    }
    module.namespace.set_name("__file__", file);
    Ok(module)
}

fn run(vm: &Vm, name: &Str, module: &Native<Module>, spec: &Value, code: Ref<Code>) -> PyResult {
    vm.set_attr(spec, "_initializing", &true.into())?;
    modules(vm).set(vm, &name.to_value(), module.to_value())?;
    let outcome = program::run_in(vm, code, module.namespace.clone()).map_err(|it| vm.catch(it));
    vm.set_attr(spec, "_initializing", &false.into())?;
    // A module may put another object in its place. Either way it moves after what it imported.
    let entry = modules(vm).remove(vm, &name.to_value())?;
    outcome.map_err(|exception| vm.rethrow(exception))?;
    let entry = entry.ok_or_else(|| vm.key_error(&name.to_value()))?;
    modules(vm).set(vm, &name.to_value(), entry.clone())?;
    Ok(entry)
}
