//! The `builtins` module: that of `taipan-builtins`, and the functions that need the runtime.

mod console;
mod evaluate;

use taipan_object::prelude::*;

use crate::{config, import, startup, syntax, sys};

static FUNCTIONS: ModuleDef = ModuleDef::new("builtins", "")
    .members(&[functions::MEMBERS, console::MEMBERS, evaluate::MEMBERS])
    .classes(&[&syntax::INCOMPLETE_INPUT]);

#[derive(Default)]
struct BuiltinsModule(Field<Ref<Native<Module>>>);

pub fn module(vm: &Vm) -> PyResult<Ref<Native<Module>>> {
    let BuiltinsModule(kept) = vm.state();
    if let Some(module) = kept.get() {
        return Ok(module);
    }
    let module = vm.new_native_module(&taipan_builtins::MODULE)?;
    vm.add_to_module(&module, &FUNCTIONS)?;
    vm.add_to_module(&module, &taipan_modules::io::BUILTINS)?;
    module.namespace.set_name("__debug__", (config(vm).optimize == 0).into());
    if !config(vm).no_site {
        for name in startup::SITE_BUILTINS {
            module.namespace.set_name(name, Value::NONE);
        }
    }
    import::register_builtin(vm, &module)?;
    kept.set(module.clone());
    Ok(module)
}

pub fn namespace(vm: &Vm) -> PyResult<Ref<Dict>> {
    Ok(module(vm)?.namespace.clone())
}

#[natives]
mod functions {
    /// Import a module. This is what the import statement calls.
    #[function(parameters = "/, name, globals=None, locals=None, fromlist=(), level=0")]
    fn __import__(
        vm: &Vm,
        #[named] name: &Value,
        globals: Option<&Value>,
        #[name("locals")] _locals: Option<&Value>,
        #[or_none] fromlist: Option<&Value>,
        #[default(0)] level: i32,
    ) -> PyResult {
        let name = name.as_str().ok_or_else(|| vm.type_error("module name must be a string"))?;
        import::import_statement(vm, name, globals, fromlist, level)
    }

    /// Call `sys.breakpointhook`, which by default starts the debugger.
    #[function(parameters = "/, *args, **kws")]
    fn breakpoint(vm: &Vm, args: Args<'_>) -> PyResult {
        let hook = sys::required(vm, "breakpointhook")?;
        vm.audit("builtins.breakpoint", || (hook.clone(),))?;
        vm.call_with(&hook, args)
    }
}
