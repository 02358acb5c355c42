//! The end of a VM's life: threads, exit callbacks, finalizers and buffered output.

use taipan_object::prelude::*;

use crate::import::modules;
use crate::sys;

/// Waits for the threads that are not daemons.
pub fn join_threads(vm: &Vm) {
    vm.run_finalizers();
    if let Some(threading) = modules(vm).get_name("threading").filter(|module| !module.is_none()) {
        or_report(vm, "on threading shutdown", vm.call_method(&threading, "_shutdown", &[]));
    }
}

/// Returns whether all standard output was written.
pub fn finalize(vm: &Vm) -> bool {
    taipan_modules::atexit::run_callbacks(vm);
    let was_flushed = flush_streams(vm);
    taipan_modules::thread::finalize(vm);
    if !vm.is_halted() {
        or_report(vm, "while finalizing modules", release_modules(vm));
    }
    taipan_modules::io::flush_open_files(vm);
    was_flushed && flush_streams(vm)
}

fn or_report<T>(vm: &Vm, activity: &str, result: PyResult<T>) -> Option<T> {
    let report = |raised| {
        vm.report_unraisable(vm.catch(raised), &format!("Exception ignored {activity}"), None)
    };
    result.map_err(report).ok()
}

fn flush(vm: &Vm, name: &str) -> PyResult<()> {
    let Some(stream) =
        sys::if_made(vm).and_then(|sys| sys.get_name(name)).filter(|it| !it.is_none())
    else {
        return Ok(());
    };
    if !vm.find_attr(&stream, "closed")?.map_or(Ok(false), |closed| vm.is_true(&closed))? {
        vm.call_method(&stream, "flush", &[])?;
    }
    Ok(())
}

/// Puts what the program printed before an error report. A failure is reported at exit.
pub fn flush_quietly(vm: &Vm) {
    for name in ["stdout", "stderr"] {
        _ = flush(vm, name).map_err(|raised| vm.catch(raised));
    }
}

fn flush_streams(vm: &Vm) -> bool {
    let output = or_report(vm, "while flushing sys.stdout", flush(vm, "stdout"));

    let errors = flush(vm, "stderr").map_err(|raised| vm.catch(raised));
    output.is_some() && errors.is_ok()
}

fn collect(vm: &Vm) {
    vm.run_finalizers();
    vm.collect();
    vm.run_finalizers();
}

/// Lets go of every module, so that what only modules hold is finalized. Most are then collected
/// whole, so that finalizers still see their globals. The rest are emptied, newest first.
fn release_modules(vm: &Vm) -> PyResult<()> {
    let (builtins, sys) = (vm.builtins()?, sys::if_made(vm));
    builtins.remove_name("_");
    if let Some(sys) = &sys {
        for name in ["last_exc", "last_type", "last_value", "last_traceback"] {
            sys.remove_name(name);
        }
        for name in ["stdin", "stdout", "stderr"] {
            sys.set_name(name, sys.get_name(&*format!("__{name}__")).unwrap_or_default());
        }
    }
    let mut survivors = Vec::new();
    for (name, module) in modules(vm).iter().collect::<Vec<_>>() {
        // Native modules hold nothing of the program's, and finalizers may need them.
        // A search for `__main__` would touch a page of the executable for each of them.
        if !name
            .as_str()
            .filter(|name| name.text() != "__main__")
            .is_some_and(|name| crate::import::native_names().any(|it| name.text() == it))
        {
            modules(vm).remove(vm, &name)?;
            if module.payload::<Module>().is_some() {
                survivors.push(vm.new_weak_reference(
                    vm.class(Builtin::WeakReference),
                    &module,
                    None,
                )?);
            }
        }
    }
    collect(vm);
    for module in survivors.iter().rev().filter_map(|reference| reference.target()) {
        module.payload::<Module>().inspect(|module| blank(vm, &module.namespace, |_, _| true));
    }
    let is_the_programs = |value: &Value| {
        vm.class_of(value).definition().is_none() || vm.is_tracked(value) && !vm.is_callable(value)
    };
    blank(vm, &builtins, |_, value| is_the_programs(value));
    if let Some(sys) = &sys {
        blank(vm, sys, |name, _| !sys::NEEDED_TO_THE_END.iter().any(|needed| name == *needed));
    }
    collect(vm);
    Ok(())
}

/// Sets the chosen globals to `None`, private ones first.
fn blank(vm: &Vm, namespace: &Dict, is_chosen: impl Fn(&Text, &Value) -> bool) {
    for private_only in [true, false] {
        for (key, value) in namespace.iter() {
            let Some(name) = key.as_str().filter(|name| !name.as_bytes().starts_with(b"__")) else {
                continue;
            };
            if (name.as_bytes().starts_with(b"_") || !private_only)
                && is_chosen(name.text(), &value)
            {
                drop((value, namespace.set_name(name, Value::NONE)));
                vm.run_finalizers();
            }
        }
    }
}
