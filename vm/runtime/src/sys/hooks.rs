//! The functions of `sys` that programs replace, and auditing.

use std::cell::RefCell;

use taipan_builtins::os::host;
use taipan_builtins::struct_sequence;
use taipan_object::prelude::*;

use crate::{config, report, sys};

pub use functions::MEMBERS;

struct_sequence! {
    /// The argument of `sys.unraisablehook`.
    pub static UNRAISABLE = "UnraisableHookArgs" [exc_type exc_value exc_traceback err_msg object] sealed;
}

pub fn unraisable_arguments(vm: &Vm, fields: &[Value; 5]) -> Value {
    struct_sequence::new(vm, &UNRAISABLE, fields)
}

#[derive(Default)]
struct AuditHooks(RefCell<Vec<Value>>);

fn debugger_name(vm: &Vm) -> String {
    let environment = host(vm).environment().ok().filter(|_| !config(vm).ignore_environment);
    let setting =
        environment.and_then(|it| it.get("PYTHONBREAKPOINT")).filter(|name| !name.is_empty());
    setting.map_or("pdb.set_trace".into(), |name| String::from_utf8_lossy(&name).into())
}

pub fn raise_audit_event(vm: &Vm, event: &str, arguments: &[Value]) -> PyResult<()> {
    functions::audit(vm, &vm.intern(event), arguments)
}

#[natives("sys")]
mod functions {
    /// Print a value at the prompt, and keep it as `builtins._`.
    #[function]
    fn displayhook(vm: &Vm, value: &Value) -> PyResult<()> {
        if value.is_none() {
            return Ok(());
        }
        vm.builtins()?.set_name("_", Value::NONE);
        let (stream, text) = (sys::required(vm, "stdout")?, vm.repr(value)?);
        let write = |text: Value| vm.call_method(&stream, "write", &[text]);
        if vm.suppress(Builtin::UnicodeEncodeError, write(text.to_value()))?.is_none() {
            let encoding = vm.get_attr(&stream, "encoding")?;
            let how = [encoding.clone(), vm.value("backslashreplace")?];
            let escaped = vm.call_method(text.as_value(), "encode", &how)?;
            write(vm.call_method(&escaped, "decode", &[encoding])?)?;
        }
        write(vm.value("\n")?)?;
        vm.builtins()?.set_name("_", value.clone());
        Ok(())
    }

    /// Print an exception and its traceback to `sys.stderr`.
    #[function]
    fn excepthook(vm: &Vm, _class: &Value, value: &Value, traceback: &Value) {
        if let Some(exception) = value.downcast::<Exception>().filter(|it| it.traceback.is_empty())
            && vm.is_a(traceback, Builtin::Traceback)
        {
            exception.traceback.set(traceback.clone());
        }
        report::display(vm, value);
    }

    /// Print an exception that could not be raised, such as one from `__del__`.
    #[function]
    fn unraisablehook(vm: &Vm, unraisable: &Value) -> PyResult<()> {
        let fields = unraisable.downcast::<Tuple>().filter(|_| vm.is_a(unraisable, &UNRAISABLE));
        let Some([_, exception, _, message, object]) = fields.map(|fields| &fields[..]) else {
            return Err(
                vm.type_error("sys.unraisablehook argument type must be UnraisableHookArgs")
            );
        };
        let message = message.as_str().map(Str::to_string).unwrap_or_default();
        report::display_unraisable(vm, exception, &message, object.unless_none());
        Ok(())
    }

    /// Call the function that PYTHONBREAKPOINT names, by default `pdb.set_trace`.
    #[function]
    fn breakpointhook(vm: &Vm, args: Args<'_>) -> PyResult {
        let name = debugger_name(vm);
        if name == "0" {
            return Ok(Value::NONE);
        }
        let (module, function) = name.rsplit_once('.').unwrap_or(("builtins", &name));
        let found = vm.suppress(Builtin::ImportError, vm.import(module))?;
        match found.map(|module| vm.find_attr(&module, function)).transpose()?.flatten() {
            Some(debugger) => vm.call_with(&debugger, args),
            None => {
                let message = format!("Ignoring unimportable $PYTHONBREAKPOINT: \"{name}\"");
                vm.warn(Builtin::RuntimeWarning, &message).map(|()| Value::NONE)
            }
        }
    }

    /// Add a function to call with each audit event.
    #[function]
    fn addaudithook(vm: &Vm, #[named] hook: Value) -> PyResult<()> {
        if vm
            .suppress(Builtin::Exception, audit(vm, &vm.intern("sys.addaudithook"), &[]))?
            .is_some()
        {
            // Only `importlib` tells the hooks of each file that an import reads and runs.
            vm.import("_frozen_importlib")?;
            vm.state::<AuditHooks>().0.borrow_mut().push(hook);
            vm.is_audited.set(true);
        }
        Ok(())
    }

    /// Give an event to the audit hooks.
    #[function]
    pub fn audit(vm: &Vm, event: &Str, arguments: &[Value]) -> PyResult<()> {
        let hooks = vm.state::<AuditHooks>().0.borrow().clone();
        hooks.iter().try_for_each(|hook| {
            let consent = vm.find_attr(hook, "__cantrace__")?;
            let is_traced = consent.map_or(Ok(false), |it| vm.is_true(&it))?;
            let call = || vm.call(hook, &[event.to_value(), vm.new_tuple(arguments).into()]);
            if is_traced { call() } else { taipan_interpreter::with_events(vm, false, call) }
                .map(drop)
        })
    }
}
