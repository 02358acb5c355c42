//! Releasing something whether or not the work on it has failed.

use taipan_object::prelude::*;

/// Runs `cleanup` whatever `outcome` is, as a `finally` clause does.
pub(crate) fn finally<T>(
    vm: &Vm,
    outcome: PyResult<T>,
    cleanup: impl FnOnce() -> PyResult<()>,
) -> PyResult<()> {
    let Err(first) = outcome.map_err(|raised| vm.catch(raised)) else { return cleanup() };
    let Err(second) = cleanup().map_err(|raised| vm.catch(raised)) else {
        return Err(vm.rethrow(first));
    };
    second.chain_to(first);
    Err(vm.rethrow(second))
}
