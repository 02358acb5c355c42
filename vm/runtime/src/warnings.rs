//! `_warnings`. Filters and their state belong to the `warnings` module, which is imported only
//! when there is something to warn of.

use taipan_object::prelude::*;

use crate::config;
use crate::import::modules;

pub static MODULE: ModuleDef =
    ModuleDef::new("_warnings", "Lets the import system warn before `warnings` is loaded.")
        .members(&[functions::MEMBERS]);

pub fn warn(vm: &Vm, category: &Class, message: &str, stack_level: usize) -> PyResult<()> {
    let ignored =
        [Builtin::ResourceWarning, Builtin::ImportWarning, Builtin::PendingDeprecationWarning];
    let has_default_filters =
        modules(vm).get_name("warnings").is_none() && config(vm).warning_options.is_empty();
    if has_default_filters
        && ignored.into_iter().any(|class| category.is_subclass_of(vm.class(class)))
    {
        return Ok(());
    }
    let arguments = [vm.value(message)?, category.to_value(), vm.value(stack_level)?];
    vm.call(&vm.import_from("warnings", "warn")?, &arguments).map(drop)
}

#[natives]
mod functions {
    /// Issue a warning, as `warnings.warn` does.
    #[function]
    fn warn(vm: &Vm, args: Args<'_>) -> PyResult {
        vm.call_with(&vm.import_from("warnings", "warn")?, args)
    }
}
