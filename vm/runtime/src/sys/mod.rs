//! `sys`.

mod functions;
mod hooks;
mod information;
mod raw_stream;

use taipan_host::{STDERR, STDIN, STDOUT};
use taipan_object::prelude::*;

pub use hooks::unraisable_arguments;
pub use information::virtual_environment;

use crate::import;

static SYS: ModuleDef =
    ModuleDef::new("sys", "The state of the interpreter, and functions that act on it.")
        .members(&[information::MEMBERS, functions::MEMBERS, hooks::MEMBERS]);

/// What finalizers need in order to print, warn and import.
pub const NEEDED_TO_THE_END: [&str; 7] =
    ["flags", "warnoptions", "stdout", "stderr", "modules", "path", "unraisablehook"];

#[derive(Default)]
struct SysModule(Field<Ref<Native<Module>>>);

pub fn module(vm: &Vm) -> PyResult<Ref<Native<Module>>> {
    let SysModule(kept) = vm.state();
    if let Some(module) = kept.get() {
        return Ok(module);
    }
    let module = vm.new_native_module(&SYS)?;
    vm.add_to_module(&module, &taipan_interpreter::SYS)?;
    kept.set(module.clone());
    import::register_builtin(vm, &module)?;
    let namespace = &module.namespace;
    open_streams(vm, namespace)?;
    for name in [
        "stdin",
        "stdout",
        "stderr",
        "breakpointhook",
        "displayhook",
        "excepthook",
        "unraisablehook",
    ] {
        namespace.set_name(&*format!("__{name}__"), namespace.get_name(name).unwrap_or_default());
    }
    Ok(module)
}

fn open_streams(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    for (name, descriptor) in [("stdin", STDIN), ("stdout", STDOUT), ("stderr", STDERR)] {
        namespace.set_name(name, vm.new_native(raw_stream::RawStream(descriptor)).into());
    }
    Ok(())
}

/// The namespace, unless nothing has needed it yet.
pub fn if_made(vm: &Vm) -> Option<Ref<Dict>> {
    vm.state::<SysModule>().0.get().map(|module| module.namespace.clone())
}

pub fn get(vm: &Vm, name: &str) -> PyResult<Option<Value>> {
    Ok(module(vm)?.namespace.get_name(name))
}

pub fn required(vm: &Vm, name: &str) -> PyResult {
    get(vm, name)?.ok_or_else(|| vm.runtime_error(format!("lost sys.{name}")))
}
