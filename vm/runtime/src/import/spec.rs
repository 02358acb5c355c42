//! Gives the modules that are imported without `importlib` the specs that it would have made.

use taipan_object::prelude::*;

use super::{importlib, modules};

/// The spec that one of `importlib`'s own importers finds. `None` until that has started.
pub(super) fn found_by(vm: &Vm, importer: &str, name: &Value) -> PyResult<Option<Value>> {
    let Some(bootstrap) = importlib::bootstrap(vm) else { return Ok(None) };
    let importer = vm.get_attr(&bootstrap, importer)?;
    vm.call_method(&importer, "find_spec", std::slice::from_ref(name)).map(Some)
}

fn file_loader(vm: &Vm, name: &Str, path: &Str) -> PyResult {
    let is_compiled = path.as_bytes().ends_with(b".pyc");
    let class = if is_compiled { "SourcelessFileLoader" } else { "SourceFileLoader" };
    let external = vm.get_attr(&importlib::started(vm)?, "_bootstrap_external")?;
    vm.call_method(&external, class, &[name.to_value(), path.to_value()])
}

/// `folders` is a package's `__path__`.
pub(super) fn of_file(vm: &Vm, name: &Str, path: &Str, folders: &Value) -> PyResult {
    let arguments = [name.to_value(), file_loader(vm, name, path)?];
    let spec = vm.call_method(&importlib::started(vm)?, "ModuleSpec", &arguments)?;
    vm.set_attr(&spec, "origin", &path.to_value())?;
    vm.set_attr(&spec, "submodule_search_locations", folders)?;
    vm.set_attr(&spec, "_set_fileattr", &true.into()).map(|()| spec)
}

pub(super) fn attach(vm: &Vm, namespace: &Dict, spec: &Value) -> PyResult<()> {
    namespace.set_name("__loader__", vm.get_attr(spec, "loader")?);
    namespace.set_name("__spec__", spec.clone());
    Ok(())
}

/// The file that `__main__` runs.
#[derive(Default)]
struct Script(Field<Ref<Str>>);

pub fn describe_script(vm: &Vm, path: &Str) -> PyResult<()> {
    vm.state::<Script>().0.set(path.to_ref());
    if importlib::bootstrap(vm).is_some() { describe_main(vm) } else { Ok(()) }
}

pub(super) fn describe_main(vm: &Vm) -> PyResult<()> {
    let main = modules(vm).get_name("__main__");
    let Some(main) = main.as_ref().and_then(Value::payload::<Module>) else { return Ok(()) };
    let loader = match vm.state::<Script>().0.get() {
        Some(path) => file_loader(vm, &vm.intern("__main__"), &path)?,
        None => vm.get_attr(&importlib::started(vm)?, "BuiltinImporter")?,
    };
    // The program may have assigned or deleted it.
    if main
        .namespace
        .get_name("__loader__")
        .is_some_and(|it| it.is_none() || it.downcast::<Class>().is_some())
    {
        main.namespace.set_name("__loader__", loader);
    }
    Ok(())
}
