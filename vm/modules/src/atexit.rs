//! `atexit`.

use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("atexit", "Functions to call when the program ends, newest first.")
        .members(&[functions::MEMBERS]);

/// Tuples of a function, its positional arguments and its keywords.
fn callbacks(vm: &Vm) -> &List {
    struct Callbacks(Ref<List>);
    &vm.state_or_else(|| Callbacks(vm.new_list(Vec::new()))).0
}

pub fn run_callbacks(vm: &Vm) {
    for entry in callbacks(vm).to_vec().iter().rev().filter_map(Value::downcast::<Tuple>) {
        if vm.is_halted() {
            break;
        }
        let (function, positional) =
            (&entry[0], entry[1].downcast::<Tuple>().map_or(&[][..], |items| items));
        if let Err(raised) = vm.call_with_dict(function, positional, entry[2].downcast()) {
            let exception = vm.catch(raised);
            let message = format!("Exception ignored in atexit callback {}", vm.describe(function));
            vm.report_unraisable(exception, &message, None);
        }
    }
    callbacks(vm).take();
}

#[natives]
mod functions {
    /// Have a function called at exit with the other arguments, and return it.
    #[function(parameters = "func, /, *args, **kwargs")]
    fn register(vm: &Vm, args: Args<'_>) -> PyResult {
        let Some((function, rest)) = args.split_first() else {
            return Err(vm.type_error("register() takes at least 1 argument (0 given)"));
        };
        if !vm.is_callable(function) {
            return Err(vm.type_error("the first argument must be callable"));
        }
        callbacks(vm).push(
            vm,
            vm.value((function, vm.new_tuple(rest.positional()), rest.keywords().to_dict(vm)))?,
        )?;
        Ok(function.clone())
    }

    /// Forget every registration of a function.
    #[function]
    fn unregister(vm: &Vm, function: &Value) -> PyResult<()> {
        for entry in callbacks(vm).to_vec() {
            if vm.same_or_equal(&vm.get_item(&entry, &Value::small_int(0))?, function)? {
                callbacks(vm).edit(|entries| entries.retain(|other| !other.is(&entry)));
            }
        }
        Ok(())
    }

    #[function]
    fn _run_exitfuncs(vm: &Vm) {
        run_callbacks(vm);
    }

    #[function]
    fn _clear(vm: &Vm) {
        callbacks(vm).take();
    }

    #[function]
    fn _ncallbacks(vm: &Vm) -> usize {
        callbacks(vm).len()
    }
}
