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
    vm.run_finalizers();
    if !vm.is_halted() && would_notice_release(vm) {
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

/// False if taking the modules apart would run no code with any effect, and so only take time.
fn would_notice_release(vm: &Vm) -> bool {
    let attribute = |object: &Value, name| {
        let is_native = vm.class_of(object).definition().is_some();
        is_native.then(|| vm.find_attr(object, name).map_err(|it| vm.catch(it)).ok()?)?
    };
    let standard =
        ["__stdin__", "__stdout__", "__stderr__"].map(|it| sys::if_made(vm)?.get_name(it));
    let layers = |stream| {
        std::iter::successors(stream, |it| attribute(it, "buffer").or_else(|| attribute(it, "raw")))
            .take(3)
    };
    let streams: Vec<Value> = standard.into_iter().flat_map(layers).collect();
    let is_idle = |object: &Value| {
        streams.iter().any(|stream| stream.is(object))
            || attribute(object, "closed").is_some_and(|it| it.as_bool() == Some(true))
    };
    !vm.objects_to_finalize().iter().all(is_idle)
        || !vm.weak_callbacks().iter().all(|callback| only_tidies_up(vm, callback))
}

/// Whether it is a callback of the library's that only drops an entry from a table.
fn only_tidies_up(vm: &Vm, callback: &Value) -> bool {
    const TIDYING: [&str; 6] = [
        "WeakKeyDictionary.__init__.<locals>.remove",
        "WeakSet.__init__.<locals>._remove",
        "WeakValueDictionary.__init__.<locals>.remove",
        "_get_module_lock.<locals>.cb",
        "_removeHandlerRef",
        // It does nothing once the exit callbacks have run.
        "finalize.__call__",
    ];
    let method = vm.class_of(callback).lookup(Name::__call__).unwrap_or_default();
    callback.downcast().or(method.downcast()).map(Function::code).is_some_and(|code| {
        let is_in = |folder: &str| code.filename().as_bytes().starts_with(folder.as_bytes());
        (is_in(taipan_library::ROOT) || is_in("<frozen importlib"))
            && TIDYING.iter().any(|name| code.qualified_name.text() == *name)
    })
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
