//! The import system.
//!
//! Most programs import only native modules, the embedded library and plain `.py` files, which
//! [`search`] and [`load`] handle without running any of `importlib`. It is started, for good, when
//! a program looks at the machinery or needs more: a zip file, a namespace package, a `.pyc`.

mod deferred;
mod imp;
mod importlib;
mod load;
mod search;
mod statement;

use taipan_object::prelude::*;

pub use deferred::Deferred;
pub use imp::IMP;
pub use importlib::{SYS_ATTRIBUTES, start as start_importlib};
pub use load::{native_names, register_builtin};
pub use search::embedded;
pub use statement::import_statement;

/// `sys.modules`.
pub fn modules(vm: &Vm) -> &Dict {
    struct Modules(Ref<Dict>);
    &vm.state_or_else(|| Modules(vm.new_dict())).0
}

/// Imports a module by its absolute name.
pub fn import(vm: &Vm, name: &Str) -> PyResult {
    match modules(vm).get(vm, &name.to_value())? {
        Some(module) if module.is_none() => {
            Err(not_found(vm, name, format!("import of {name} halted; None in sys.modules")))
        }
        Some(module) => importlib::wait_for_other_threads(vm, name, module),
        None => {
            let needs_importlib = importlib::is_in_charge(vm)? || importlib::is_part(vm, name);
            let module = if needs_importlib {
                importlib::import(vm, name)?
            } else {
                import_directly(vm, name)?
            };
            if name.text() == "linecache" {
                crate::report::register_command(vm, &module)?;
            }
            Ok(module)
        }
    }
}

fn import_directly(vm: &Vm, name: &Str) -> PyResult {
    vm.check_stack()?;
    let Some(dot) = name.as_bytes().iter().rposition(|&byte| byte == b'.') else {
        return match load::native(vm, name)? {
            Some(module) => Ok(module),
            None if search::is_reserved(vm, name.text()) => {
                find_and_load(vm, name, name, &vm.value((taipan_library::ROOT,))?)
            }
            None => find_and_load(vm, name, name, &crate::sys::required(vm, "path")?),
        };
    };
    let (parent_name, child) = (vm.intern(&name[..dot]), vm.intern(&name[dot + 1..]));
    let parent = import(vm, &parent_name)?;
    // Importing the package may have imported the module, or started `importlib`.
    if modules(vm).contains(vm, &name.to_value())? || importlib::is_in_charge(vm)? {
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
    match search::find(vm, last_part, folders)? {
        search::Outcome::Found(found) => load::from_file(vm, name, &found),
        search::Outcome::NeedsImportlib => importlib::import(vm, name),
        search::Outcome::Missing => {
            Err(not_found(vm, name, format!("No module named {}", vm.repr(&name.to_value())?)))
        }
    }
}

fn not_found(vm: &Vm, name: &Str, message: String) -> Raised {
    let raised = vm.raise(Builtin::ModuleNotFoundError, &message);
    vm.with_fields(raised, [vm.new_str(&message).into(), name.to_value()])
}
