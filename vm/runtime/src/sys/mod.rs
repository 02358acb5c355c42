//! `sys`.

mod functions;
mod hooks;
mod information;

use taipan_host::{STDERR, STDIN, STDOUT};
use taipan_object::prelude::*;

pub use hooks::{raise_audit_event, unraisable_arguments};

use crate::{config, embedding, import};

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
    if let Some(embedder) = embedding::embedder(vm) {
        namespace.set_name("_new_inbox", embedder.inbox_maker()?);
    }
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
    let setting = &config(vm).stream_encoding;
    let (encoding, errors) = setting.split_once(':').unwrap_or((setting, ""));
    let (encoding, default_errors) =
        if encoding.is_empty() { ("utf-8", "surrogateescape") } else { (encoding, "strict") };
    let errors = if errors.is_empty() { default_errors } else { errors };
    for (name, descriptor) in [("stdin", STDIN), ("stdout", STDOUT), ("stderr", STDERR)] {
        if let Some(embedder) = embedding::embedder(vm) {
            namespace.set_name(name, embedder.open_stream(descriptor)?);
            continue;
        }
        let errors = if descriptor == STDERR { "backslashreplace" } else { errors };
        let is_open = taipan_builtins::os::host(vm)
            .descriptors()
            .and_then(|it| it.status(descriptor))
            .is_ok();
        let open = || {
            taipan_modules::io::open_standard_stream(
                vm,
                descriptor,
                config(vm).unbuffered,
                encoding,
                errors,
            )
        };
        namespace.set_name(name, if is_open { open()? } else { Value::NONE });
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

/// What no program can ask for before start-up is complete.
pub fn add_costly_attributes(vm: &Vm) -> PyResult<()> {
    let (namespace, names) = (&module(vm)?.namespace, vm.new_frozen_set());
    let modules = taipan_library::files().iter();
    let mut top_level: Vec<_> =
        modules.filter_map(|it| it.path().split(['/', '.']).next()).collect();
    top_level.dedup();
    for name in top_level.into_iter().chain(import::native_names()) {
        names.add(vm, vm.new_str(name).as_value())?;
    }
    namespace.set_name("stdlib_module_names", names.into());
    namespace.set_name("monitoring", vm.new_native_module(&taipan_interpreter::MONITORING)?.into());
    Ok(())
}
