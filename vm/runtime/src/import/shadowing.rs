//! Notices that a file beside the program hides the module that was meant.

use taipan_builtins::os::{fs_decode, host};
use taipan_object::prelude::*;

use crate::{config, sys};

/// The module's file, if the module was found in the program's own folder.
fn file_at_home(vm: &Vm, module: &Module) -> PyResult<Option<String>> {
    let (Some(home), Some(spec)) = (&config(vm).home, module.namespace.get_name("__spec__")) else {
        return Ok(None);
    };
    let home = match home.is_empty() {
        true => host(vm).files().and_then(|files| files.working_directory()).ok(),
        false => Some(home.clone()),
    };
    let origin = vm.find_attr(&spec, "origin")?;
    let file = origin.as_ref().and_then(Value::as_str).map(Str::to_string);
    Ok(file.zip(home).and_then(|(file, home)| {
        let (folder, _) = file.strip_suffix("/__init__.py").unwrap_or(&file).rsplit_once('/')?;
        (folder == fs_decode(vm, &home).to_string()).then_some(file)
    }))
}

pub fn advice(vm: &Vm, module: &Module, name: &Value) -> PyResult<Option<String>> {
    let Some(file) = file_at_home(vm, module)? else { return Ok(None) };
    vm.complete_startup()?;
    let standard = sys::get(vm, "stdlib_module_names")?;
    let standard = standard.as_ref().and_then(Value::downcast::<Set>);
    let reason = if standard.map_or(Ok(false), |names| names.contains(vm, name))? {
        format!(
            "since it has the same name as the standard library module named {} and prevents \
             importing that standard library module",
            vm.describe(name)
        )
    } else if vm.unfinished_module_origin(module)?.is_some() {
        "if it has the same name as a library you intended to import".to_owned()
    } else {
        return Ok(None);
    };
    Ok(Some(format!("consider renaming '{file}' {reason}")))
}
