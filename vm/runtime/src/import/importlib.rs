//! Starts `importlib`, and hands imports over to it.

use std::cell::{Cell, RefCell};

use taipan_object::prelude::*;

use super::{frozen, modules, spec};
use crate::{marshal, program, sys};

/// The lists of `sys` through which a program changes how modules are found.
const FINDER_LISTS: [&str; 2] = ["meta_path", "path_hooks"];

#[derive(Default)]
struct Importlib {
    /// `importlib._bootstrap`, as soon as it can describe modules.
    bootstrap: Field,
    /// What each of [`FINDER_LISTS`] began with, once it has wholly started.
    usual_finders: RefCell<Option<[Vec<Value>; 2]>>,
    was_handed_over: Cell<bool>,
    /// The imports in progress without it, outermost first, each with any lock that it has got since.
    unfinished: RefCell<Vec<(Ref<Str>, Option<Value>)>>,
}

pub(super) fn bootstrap(vm: &Vm) -> Option<Value> {
    vm.state::<Importlib>().bootstrap.get()
}

pub(super) fn started(vm: &Vm) -> PyResult {
    bootstrap(vm).ok_or_else(|| vm.system_error("importlib was used while it was starting"))
}

/// Whether importing without it could give another result.
pub(super) fn is_in_charge(vm: &Vm) -> bool {
    let (state, sys) = (vm.state::<Importlib>(), sys::if_made(vm));
    let (Some(usual), Some(sys)) = (&*state.usual_finders.borrow(), sys) else { return false };
    let is_usual = |(name, usual): (&&str, &Vec<Value>)| {
        let Some(Ok(list)) = sys.get_name(*name).map(Value::into_ref::<List>) else { return false };
        list.len() == usual.len() && list.iter().zip(usual).all(|(found, usual)| found.is(usual))
    };
    // At exit `sys` is emptied, and finalizers may still need the library.
    let is_emptied = sys.get_name("meta_path").is_some_and(|it| it.is_none())
        && taipan_modules::thread::is_finalizing(vm);
    let has_finders =
        sys.get_name("path_importer_cache").is_none_or(|it| it.quick_len() != Some(0));
    !is_emptied
        && (state.was_handed_over.get()
            || has_finders
            || !FINDER_LISTS.iter().zip(usual).all(is_usual))
}

/// Has `importlib` do all importing from now on. It locks modules against other threads, so those
/// that are being imported already get their locks here.
pub(super) fn hand_over(vm: &Vm) -> PyResult<()> {
    vm.complete_startup()?;
    let state = vm.state::<Importlib>();
    if state.usual_finders.borrow().is_none() || state.was_handed_over.replace(true) {
        return Ok(());
    }
    let names: Vec<_> = state.unfinished.borrow().iter().map(|(name, _)| name.to_value()).collect();
    for (position, name) in names.into_iter().enumerate() {
        let lock = vm.call_method(&started(vm)?, "_ModuleLockManager", &[name])?;
        vm.call_method(&lock, "__enter__", &[])?;
        state.unfinished.borrow_mut()[position].1 = Some(lock);
    }
    Ok(())
}

/// Runs an import that takes no lock, since there is only one thread as it begins.
pub(super) fn while_unlocked(vm: &Vm, name: &Str, import: impl FnOnce() -> PyResult) -> PyResult {
    let unfinished = &vm.state::<Importlib>().unfinished;
    unfinished.borrow_mut().push((name.to_ref(), None));
    let outcome = vm.metered(import).map_err(|raised| vm.catch(raised));
    let lock = unfinished.borrow_mut().pop().and_then(|(_, lock)| lock);
    lock.filter(|_| !vm.is_halted())
        .map(|lock| vm.call_method(&lock, "__exit__", &[]))
        .transpose()?;
    outcome.map_err(|exception| vm.rethrow(exception))
}

pub fn start(vm: &Vm) -> PyResult<()> {
    let (state, sys) = (vm.state::<Importlib>(), sys::module(vm)?);
    if state.usual_finders.borrow().is_some() {
        return Ok(());
    }
    let lists = FINDER_LISTS.map(|name| {
        let list = vm.new_list(Vec::new());
        sys.namespace.set_name(name, list.to_value());
        list
    });
    sys.namespace.set_name("path_importer_cache", vm.new_dict().into());
    // An earlier attempt may have been halted.
    state.bootstrap.take();
    let itself = &frozen::essential()[0];
    frozen::essential().iter().for_each(|part| _ = modules(vm).remove_name(part.name));

    let (bootstrap, imp) = (vm.new_module(&vm.intern(itself.name))?, vm.import("_imp")?);
    bootstrap.namespace.set_name("__origname__", vm.value(itself.original)?);
    modules(vm).set_name(itself.name, bootstrap.to_value());
    program::run_in(vm, marshal::load_embedded(vm, itself.file())?, bootstrap.namespace.clone())?;
    vm.call_method(bootstrap.as_value(), "_install", &[sys.to_value(), imp])?;
    state.bootstrap.set(bootstrap.to_value());
    vm.call_method(bootstrap.as_value(), "_install_external_importers", &[])?;
    lists[1].insert(vm, 0, vm.import_from("zipimport", "zipimporter")?)?;
    spec::describe_main(vm)?;
    state.usual_finders.replace(Some(lists.map(|list| list.to_vec())));
    Ok(())
}

pub(super) fn import(vm: &Vm, name: &Str) -> PyResult {
    let bootstrap = started(vm)?;
    let arguments = [name.to_value(), vm.get_attr(&bootstrap, "_gcd_import")?];
    vm.call_method(&bootstrap, "_find_and_load", &arguments).map_err(|raised| {
        let exception = vm.catch(raised);
        hide_frames(vm, &exception).map_or_else(|raised| raised, |()| vm.rethrow(exception))
    })
}

/// Another thread may be halfway through a module that is already in `sys.modules`.
pub(super) fn wait_for_other_threads(vm: &Vm, name: &Str, module: Value) -> PyResult {
    if vm.has_started_threads()
        && let Some(bootstrap) = vm.state::<Importlib>().bootstrap.get()
        && let Some(payload) = module.payload::<Module>()
        && vm.unfinished_module_origin(payload)?.is_some()
    {
        vm.call_method(&bootstrap, "_lock_unlock_module", &[name.to_value()])?;
        // The other thread's import may have failed.
        if !super::modules(vm).get_name(name).is_some_and(|entry| entry.is(&module)) {
            return super::import(vm, name);
        }
    }
    Ok(module)
}

/// Takes the frames of `importlib` out of a traceback, as they say nothing about the program.
fn hide_frames(vm: &Vm, exception: &Exception) -> PyResult<()> {
    let mut kept = Vec::new();
    let mut next = exception.traceback.get_or_none();
    while let Some(entry) = next.payload::<taipan_interpreter::Traceback>() {
        if !entry.code().filename().as_bytes().starts_with(b"<frozen importlib._bootstrap") {
            kept.push(next.clone());
        }
        next = vm.get_attr(&next, "tb_next")?;
    }
    for entry in kept.into_iter().rev() {
        vm.set_attr(&entry, "tb_next", &next)?;
        next = entry;
    }
    exception.traceback.replace(next.unless_none().cloned());
    Ok(())
}

/// Does what the `finally` blocks of `importlib` would have, had a halt not skipped them.
#[cold]
pub fn forget_unfinished(vm: &Vm) {
    let bootstrap = vm.state::<Importlib>().bootstrap.get();
    let bootstrap = bootstrap.as_ref().and_then(Value::payload::<Module>);
    let Some(bootstrap) = bootstrap.filter(|_| vm.recursion_depth() == 0) else { return };
    // Only namespaces are read, since no Python code may run outside the limits.
    let is_unfinished = |module: &Value| {
        let spec = module.payload::<Module>()?.namespace.get_name("__spec__")?;
        let flag = vm.own_attribute(&spec, &vm.intern("_initializing"));
        flag.map_err(|raised| vm.catch(raised)).ok()??.as_bool()
    };
    for (name, module) in modules(vm).iter().collect::<Vec<_>>() {
        if let Some(name) = name.exact::<Str>().filter(|_| is_unfinished(&module) == Some(true)) {
            modules(vm).remove_name(name);
        }
    }
    bootstrap.namespace.set_name("_module_locks", vm.new_dict().into());
    let lock = taipan_modules::thread::import_lock(vm);
    while lock.is_held() && lock.is_owned(vm) && lock.release(vm, 1).is_ok() {}
}
