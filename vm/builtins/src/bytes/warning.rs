//! The BytesWarnings that `-b` asks for.

use taipan_object::prelude::*;

use crate::shared::StartupFlag;

#[derive(Default)]
struct IsWanted(StartupFlag);

fn warn(vm: &Vm, message: impl FnOnce() -> String) -> PyResult<()> {
    match vm.state::<IsWanted>().0.get(vm, "bytes_warning")? {
        true => vm.warn(Builtin::BytesWarning, &message()),
        false => Ok(()),
    }
}

pub(super) fn of_str(vm: &Vm, class: &str) -> PyResult<()> {
    warn(vm, || format!("str() on a {class} instance"))
}

#[cold]
pub(super) fn of_comparison(
    vm: &Vm,
    class: &str,
    comparison: Comparison,
    other: &Value,
) -> PyResult<()> {
    let stranger = other.as_str().map(|_| "string").or(other.as_int().map(|_| "int"));
    match (comparison, stranger) {
        (Comparison::Equal | Comparison::NotEqual, Some(stranger)) => {
            warn(vm, || format!("Comparison between {class} and {stranger}"))
        }
        _ => Ok(()),
    }
}
