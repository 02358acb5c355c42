//! Starts `importlib`, and hands imports over to it.

use std::cell::Cell;

use taipan_object::prelude::*;

use super::{Deferred, modules};
use crate::{marshal, program, sys};

/// Its name makes debuggers, tracebacks and warnings skip it with the rest of the import system.
const SUPPORT: &str = "importlib._bootstrap_embedded";

#[derive(Default)]
struct Importlib {
    has_begun: Cell<bool>,
    /// [`SUPPORT`], as soon as it can describe modules.
    support: Field,
    /// `importlib._bootstrap`, once it is in charge.
    bootstrap: Field,
}

/// The attributes of `sys` that exist only once `importlib` has started.
pub const SYS_ATTRIBUTES: [&str; 3] = ["meta_path", "path_hooks", "path_importer_cache"];

pub(super) fn is_in_charge(vm: &Vm) -> PyResult<bool> {
    let state = vm.state::<Importlib>();
    let is_customized =
        |sys: Ref<Dict>| SYS_ATTRIBUTES.iter().any(|&name| sys.get_name(name).is_some());
    if !state.has_begun.get() && sys::if_made(vm).is_some_and(is_customized) {
        start(vm)?;
    }
    Ok(!state.bootstrap.is_empty())
}

/// Whether importing the module must first start `importlib`, which then imports it.
pub(super) fn is_part(vm: &Vm, name: &Str) -> bool {
    let parts = ["_frozen_importlib", "_frozen_importlib_external", SUPPORT, "zipimport"];
    parts.iter().any(|&part| name.text() == part) && !vm.state::<Importlib>().has_begun.get()
}

pub(super) fn support(vm: &Vm) -> PyResult {
    let support = vm.state::<Importlib>().support.get();
    support.ok_or_else(|| vm.system_error("importlib was used while it was starting"))
}

fn run_embedded(vm: &Vm, name: &str, path: &str) -> PyResult {
    let file = taipan_library::find(path).expect("the library has the import system");
    let module = vm.new_module(&vm.intern(name))?;
    modules(vm).set_name(name, module.to_value());
    program::run_in(vm, marshal::load_embedded(vm, file)?, module.namespace.clone())?;
    Ok(module.into())
}

/// Calls `visit` with each stand-in that a loaded module has, and where it is.
fn for_each_stand_in(
    vm: &Vm,
    visit: impl Fn(&Dict, &str, &Deferred) -> PyResult<()>,
) -> PyResult<()> {
    let loaded: Vec<_> = modules(vm).iter().map(|(_, module)| module).collect();
    for module in loaded.iter().filter_map(Value::payload::<Module>) {
        for key in ["__spec__", "__loader__"] {
            if let Some(stand_in) = module.namespace.get_name(key).as_ref().and_then(Value::payload)
            {
                visit(&module.namespace, key, stand_in)?;
            }
        }
    }
    Ok(())
}

pub fn start(vm: &Vm) -> PyResult<()> {
    let state = vm.state::<Importlib>();
    if state.has_begun.replace(true) {
        return Ok(());
    }
    let started = (|| {
        let bootstrap = run_embedded(vm, "_frozen_importlib", "importlib/_bootstrap.py")?;
        run_embedded(vm, "_frozen_importlib_external", "importlib/_bootstrap_external.py")?;
        let support = run_embedded(vm, SUPPORT, "importlib/_bootstrap_embedded.py")?;
        state.support.set(support.clone());
        vm.call_method(&support, "install", &[])?;
        for_each_stand_in(vm, |namespace, key, stand_in| {
            namespace.set_name(key, stand_in.resolve(vm)?);
            Ok(())
        })?;
        state.bootstrap.set(bootstrap);
        Ok(())
    })();
    started.inspect_err(|_| state.has_begun.set(false))
}

pub(super) fn import(vm: &Vm, name: &Str) -> PyResult {
    start(vm)?;
    let Some(bootstrap) = vm.state::<Importlib>().bootstrap.get() else {
        return Err(super::not_found(vm, name, format!("No module named '{name}'")));
    };
    let arguments = [name.to_value(), vm.get_attr(&bootstrap, "_gcd_import")?];
    vm.call_method(&bootstrap, "_find_and_load", &arguments).map_err(|raised| {
        let exception = vm.catch(raised);
        hide_frames(vm, &exception).map_or_else(|raised| raised, |()| vm.rethrow(exception))
    })
}

/// Another thread may be halfway through a module that is already in `sys.modules`.
pub(super) fn wait_for_other_threads(vm: &Vm, name: &Str, module: Value) -> PyResult {
    if vm.has_started_threads()
        && let Some(bootstrap) = vm.state::<Importlib>().bootstrap.get()
        && let Some(payload) = module.payload::<Module>()
        && vm.unfinished_module_origin(payload)?.is_some()
    {
        vm.call_method(&bootstrap, "_lock_unlock_module", &[name.to_value()])?;
    }
    Ok(module)
}

/// Takes the frames of `importlib` out of a traceback, as they say nothing about the program.
fn hide_frames(vm: &Vm, exception: &Exception) -> PyResult<()> {
    let mut kept = Vec::new();
    let mut next = exception.traceback.get_or_none();
    while let Some(entry) = next.payload::<taipan_interpreter::Traceback>() {
        if !entry.code().filename().as_bytes().starts_with(b"<frozen importlib._bootstrap") {
            kept.push(next.clone());
        }
        next = vm.get_attr(&next, "tb_next")?;
    }
    for entry in kept.into_iter().rev() {
        vm.set_attr(&entry, "tb_next", &next)?;
        next = entry;
    }
    exception.traceback.replace(next.unless_none().cloned());
    Ok(())
}

/// Does what the `finally` blocks of `importlib` would have, had a halt not skipped them.
#[cold]
pub fn forget_unfinished(vm: &Vm) {
    let bootstrap = vm.state::<Importlib>().bootstrap.get();
    let bootstrap = bootstrap.as_ref().and_then(Value::payload::<Module>);
    let Some(bootstrap) = bootstrap.filter(|_| vm.recursion_depth() == 0) else { return };
    // Only namespaces are read, since no Python code may run outside the limits.
    let is_unfinished = |module: &Value| {
        let spec = module.payload::<Module>()?.namespace.get_name("__spec__")?;
        let flag = vm.own_attribute(&spec, &vm.intern("_initializing"));
        flag.map_err(|raised| vm.catch(raised)).ok()??.as_bool()
    };
    for (name, module) in modules(vm).iter().collect::<Vec<_>>() {
        if let Some(name) = name.exact::<Str>().filter(|_| is_unfinished(&module) == Some(true)) {
            modules(vm).remove_name(name);
        }
    }
    bootstrap.namespace.set_name("_module_locks", vm.new_dict().into());
    let lock = super::imp::import_lock(vm);
    while lock.is_held() && lock.is_owned(vm) && lock.release(vm, 1).is_ok() {}
}
