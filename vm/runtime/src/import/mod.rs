//! The import system.
//!
//! Most programs import only native modules, the embedded library and plain `.py` files, which
//! [`search`] and [`load`] handle as `importlib` would, and faster. That takes over when a program
//! imports it, changes its finders, starts a thread, adds an audit hook, or needs more: a zip file,
//! a namespace package, a `.pyc`.

mod cache;
mod features;
mod frozen;
mod imp;
mod importlib;
mod load;
pub mod packed;
mod search;
pub mod shadowing;
mod spec;
mod statement;
mod timing;

use taipan_builtins::os::fs_decode;
use taipan_object::prelude::*;

use crate::{config, sys};

pub use cache::HEADER_SIZE as PYC_HEADER_SIZE;
pub use imp::IMP;
pub use importlib::{forget_unfinished, start as start_importlib};
pub use load::{native_names, register_builtin};
pub use search::embedded;
pub use spec::describe_script;
pub use statement::import_statement;

/// `sys.modules`.
pub fn modules(vm: &Vm) -> &Dict {
    struct Modules(Ref<Dict>);
    &vm.state_or_else(|| Modules(vm.new_dict())).0
}

/// Imports a module by its absolute name.
pub fn import(vm: &Vm, name: &Str) -> PyResult {
    if name.as_bytes().starts_with(b"_frozen_importlib") {
        importlib::hand_over(vm)?;
    }
    match modules(vm).get(vm, &name.to_value())? {
        Some(module) if module.is_none() => {
            Err(not_found(vm, name, format!("import of {name} halted; None in sys.modules")))
        }
        Some(module) => {
            if config(vm).import_time > 1 {
                timing::already_loaded(vm, name);
            }
            importlib::wait_for_other_threads(vm, name, module)
        }
        None if name.text() == "site" => import_site_late(vm, name),
        None => import_at_start(vm, name),
    }
}

/// Imports a module that the library needs, at no cost to the call that happens to need it first.
pub fn for_library(vm: &Vm, name: &Str) -> PyResult {
    match vm.has_credit() && modules(vm).get_name(name).is_none() {
        true => vm.on_credit(|| import(vm, name)),
        false => import(vm, name),
    }
}

/// Imports a module that is not loaded yet. Only start-up may import `site` in this way.
pub fn import_at_start(vm: &Vm, name: &Str) -> PyResult {
    if !load::native_names().any(|native| name.text() == native) {
        vm.complete_startup()?;
    }
    // Start-up imports a few modules itself.
    if let Some(module) = modules(vm).get_name(name) {
        return Ok(module);
    }
    vm.audit("import", || {
        let list = |name: &str| sys::if_made(vm).and_then(|sys| sys.get_name(name));
        (name.to_value(), (), list("path"), list("meta_path"), list("path_hooks"))
    })?;
    if config(vm).import_time == 0 {
        return import_new(vm, name);
    }
    timing::timed(vm, name, || {
        // `importlib` would import the package out of sight.
        let parent = vm.intern(statement::parent_of(name.text()));
        if !parent.is_empty() && !modules(vm).contains(vm, parent.as_value())? {
            import(vm, &parent)?;
        }
        import_new(vm, name)
    })
}

/// `site` was left out at start since its work was done for it. It must not tidy the path now.
fn import_site_late(vm: &Vm, name: &Str) -> PyResult {
    let (sys, path) = (sys::module(vm)?, sys::required(vm, "path")?);
    sys.namespace.set_name("path", vm.value(vm.to_vec(&path)?)?);
    let site = import_at_start(vm, name);
    sys.namespace.set_name("path", path);
    site
}

fn import_new(vm: &Vm, name: &Str) -> PyResult {
    if let Some(feature) = features::lacking(name.text()) {
        let cause = format!("Taipan was built without its `{feature}` feature");
        return Err(not_found(vm, name, format!("No module named '{name}': {cause}")));
    }
    let module = match importlib::is_in_charge(vm) {
        true => importlib::import(vm, name)?,
        false => importlib::while_unlocked(vm, name, || import_directly(vm, name))?,
    };
    if name.text() == "linecache" {
        crate::report::register_command(vm, &module)?;
    }
    Ok(module)
}

fn import_directly(vm: &Vm, name: &Str) -> PyResult {
    vm.check_stack()?;
    let Some(dot) = name.as_bytes().iter().rposition(|&byte| byte == b'.') else {
        return match load::native(vm, name)? {
            Some(module) => Ok(module),
            None => find_and_load(vm, name, name, &sys::required(vm, "path")?),
        };
    };
    let (parent_name, child) = (vm.intern(&name[..dot]), vm.intern(&name[dot + 1..]));
    let parent = import(vm, &parent_name)?;
    // Importing the package may have imported the module, or started `importlib`.
    if modules(vm).contains(vm, &name.to_value())? || importlib::is_in_charge(vm) {
        return import(vm, name);
    }
    let Some(folders) = vm.find_attr(&parent, "__path__")? else {
        let message = format!("No module named '{name}'; '{parent_name}' is not a package");
        return Err(not_found(vm, name, message));
    };
    let module = find_and_load(vm, name, &child, &folders)?;
    vm.suppress(Builtin::AttributeError, vm.set_attr(&parent, &child, &module))?;
    Ok(module)
}

fn find_and_load(vm: &Vm, name: &Str, last_part: &Str, folders: &Value) -> PyResult {
    if let Some(frozen) = frozen::find(vm, name) {
        return load::frozen(vm, name, frozen);
    }
    match search::find(vm, last_part, folders)? {
        search::Outcome::Found(found) => load::from_file(vm, name, &found),
        search::Outcome::NeedsImportlib => importlib::import(vm, name),
        search::Outcome::Missing => {
            refuse_extension(vm, name, folders)?;
            Err(not_found(vm, name, format!("No module named {}", vm.repr(&name.to_value())?)))
        }
    }
}

/// Raises if the folders have the module as a C extension. Only this error has a `path`.
fn refuse_extension(vm: &Vm, name: &Str, folders: &Value) -> PyResult<()> {
    let Some(path) = search::find_extension(vm, name, folders)? else { return Ok(()) };
    let (quoted, path) = (vm.repr(&name.to_value())?, fs_decode(vm, &path));
    let message = format!("{quoted} is a C extension module, which Taipan cannot load ({path})");
    let raised = vm.raise(Builtin::ModuleNotFoundError, &message);
    Err(vm.with_fields(raised, [vm.new_formatted(&message).into(), name.to_value(), path.into()]))
}

fn not_found(vm: &Vm, name: &Str, message: String) -> Raised {
    let raised = vm.raise(Builtin::ModuleNotFoundError, &message);
    vm.with_fields(raised, [vm.new_formatted(&message).into(), name.to_value()])
}
