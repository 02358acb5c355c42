//! Reports exceptions that nothing caught, or that had nowhere to go.

mod plain;

use std::cell::Cell;

use taipan_object::prelude::*;

use crate::{Exit, config, host, installation, shutdown, sys};

/// The program that `-c` gave, whose lines are in no file.
#[derive(Default)]
struct Command(Field<Ref<Tuple>>);

pub fn remember_command(vm: &Vm, code: &Code, source: &str) -> PyResult<()> {
    let parts = [code.to_value(), vm.new_str(source).into(), code.filename().into()];
    vm.state::<Command>().0.set(vm.new_tuple_from(parts));
    let linecache = crate::import::modules(vm).get_name("linecache");
    linecache.map_or(Ok(()), |linecache| register_command(vm, &linecache))
}

/// Tells a new `linecache` module the lines of that program.
pub fn register_command(vm: &Vm, linecache: &Value) -> PyResult<()> {
    let command = vm.state::<Command>().0.get();
    command
        .zip(vm.find_attr(linecache, "_register_code")?)
        .map_or(Ok(()), |(command, register)| vm.call(&register, &command).map(drop))
}

/// Writes to `sys.stderr`, or else straight to the descriptor.
pub fn write_error(vm: &Vm, text: &str) {
    write_error_text(vm, Text::new(text));
}

fn write_error_text(vm: &Vm, text: &Text) {
    let written = sys::required(vm, "stderr").and_then(|stream| match stream.is_none() {
        true => Ok(stream),
        false => vm
            .call_method(&stream, "write", &[vm.value(text)?])
            .and_then(|_| vm.call_method(&stream, "flush", &[])),
    });
    if let Err(raised) = written {
        vm.catch(raised);
        // If this fails too, there is nowhere left to say so.
        _ = host(vm)
            .descriptors()
            .and_then(|it| it.write_all(taipan_host::STDERR, text.as_bytes()));
    }
}

/// The class, the exception and the traceback.
pub fn exception_triple(vm: &Vm, exception: &Exception) -> [Value; 3] {
    let value = exception.to_value();
    [vm.class_of(&value).into(), value, exception.traceback.get_or_none()]
}

pub fn uncaught(vm: &Vm, exception: Ref<Exception>) -> Exit {
    vm.run_finalizers();
    if let Some(exit) = halt(vm, Some(&exception)) {
        return exit;
    } else if vm.is_a(exception.as_value(), Builtin::SystemExit) {
        return requested_exit(vm, &exception);
    }
    let is_interrupt = vm.is_a(exception.as_value(), Builtin::KeyboardInterrupt);
    let exit = if is_interrupt { Exit::Interrupted } else { Exit::Status(1) };
    show_uncaught(vm, &exception).unwrap_or(exit)
}

/// If a limit has stopped the program, says so once, with the traceback of `exception`.
pub fn halt(vm: &Vm, exception: Option<&Exception>) -> Option<Exit> {
    #[derive(Default)]
    struct Reported(Cell<bool>);

    let reason = vm.halt_reason()?;
    if !vm.state::<Reported>().0.replace(true) {
        shutdown::flush_quietly(vm);
        let place = exception.map(|it| plain::traceback(vm, it)).unwrap_or_default();
        let text = place + &plain::single(vm, vm.catch(vm.halt(reason)).as_value());
        // `sys.stderr` may be the program's own object, whose methods no longer run.
        _ = host(vm)
            .descriptors()
            .and_then(|it| it.write_all(taipan_host::STDERR, text.as_bytes()));
    }
    Some(Exit::Status(1))
}

/// Gives the exception to `sys.excepthook`. Returns the exit that the hook asked for, if it did.
pub fn show_uncaught(vm: &Vm, exception: &Exception) -> Option<Exit> {
    shutdown::flush_quietly(vm);
    if let Err(raised) = call_except_hook(vm, exception) {
        let failure = vm.catch(raised);
        if vm.is_a(failure.as_value(), Builtin::SystemExit) {
            return Some(requested_exit(vm, &failure));
        }
        write_error(vm, "Error in sys.excepthook:\n");
        display(vm, failure.as_value());
        write_error(vm, "\nOriginal exception was:\n");
        display(vm, &exception.to_value());
    }
    if vm.is_a(&exception.to_value(), Builtin::ModuleNotFoundError)
        && let Some(active) = &config(vm).active_environment
        && installation::virtual_environment(vm).is_none()
    {
        let active = String::from_utf8_lossy(active);
        let cause = "was not searched: it is not a virtual environment for Python 3.14";
        write_error(vm, &format!("taipan: VIRTUAL_ENV ({active}) {cause}\n"));
    }
    None
}

fn call_except_hook(vm: &Vm, exception: &Exception) -> PyResult {
    let (triple, sys) = (exception_triple(vm, exception), sys::module(vm)?);
    sys.namespace.set_name("last_exc", exception.to_value());
    for (name, value) in ["last_type", "last_value", "last_traceback"].into_iter().zip(&triple) {
        sys.namespace.set_name(name, value.clone());
    }
    let (hook, [class, value, traceback]) = (sys.namespace.get_name("excepthook"), &triple);
    if let Err(raised) = vm.audit("sys.excepthook", || (hook, class, value, traceback)) {
        let refusal = vm.catch(raised);
        // That is how an audit hook asks for silence.
        if vm.is_a(refusal.as_value(), Builtin::RuntimeError) {
            return Ok(Value::NONE);
        }
        vm.report_unraisable(refusal, "Exception ignored in audit hook", None);
    }
    vm.call(&sys::required(vm, "excepthook")?, &triple)
}

fn requested_exit(vm: &Vm, exception: &Exception) -> Exit {
    let status = vm.get_attr(&exception.to_value(), "code").and_then(|code| match code.as_int() {
        Some(number) => Ok(number.small().map_or(-1, |number| number as i32)),
        None if code.is_none() => Ok(0),
        None => {
            shutdown::flush_quietly(vm);
            write_error_text(vm, vm.str(&code)?.text());
            write_error(vm, "\n");
            Ok(1)
        }
    });
    Exit::Status(status.map_err(|raised| vm.catch(raised)).unwrap_or(1))
}

/// What `sys.excepthook` does. The `traceback` module marks columns and suggests names; if it
/// cannot run, a plainer report takes its place.
pub fn display(vm: &Vm, exception: &Value) {
    if exception.downcast::<Exception>().is_none() {
        let found = vm.type_name(exception);
        return write_error(
            vm,
            &format!("TypeError: print_exception(): Exception expected for value, {found} found\n"),
        );
    }
    let shown = vm.import("traceback").and_then(|it| {
        vm.call_method(&it, "_print_exception_bltin", std::slice::from_ref(exception))
    });
    if let Err(raised) = shown {
        vm.catch(raised);
        write_error(vm, &plain::chain(vm, exception));
    }
}

pub fn unraisable(vm: &Vm, exception: Ref<Exception>, message: &str, object: Option<&Value>) {
    let [class, value, traceback] = exception_triple(vm, &exception);
    let mut culprit = "Exception ignored in sys.unraisablehook";
    let given = (|| {
        let message = vm.value((!message.is_empty()).then_some(message))?;
        let fields = [class, value, traceback, message, object.cloned().unwrap_or_default()];
        let Some(hook) = sys::get(vm, "unraisablehook")? else { return Ok(None) };
        let arguments = sys::unraisable_arguments(vm, &fields);
        vm.audit("sys.unraisablehook", || (&hook, &arguments))
            .inspect_err(|_| culprit = "Exception ignored in audit hook")?;
        hook.unless_none().map(|hook| vm.call(hook, &[arguments])).transpose()
    })();
    match given {
        Ok(Some(_)) => {}
        Ok(None) => display_unraisable(vm, exception.as_value(), message, object),
        Err(raised) => {
            let failure = vm.catch(raised);
            display_unraisable(vm, failure.as_value(), culprit, None);
        }
    }
}

/// What `sys.unraisablehook` does. It runs in finalizers and at exit, so it imports nothing.
pub fn display_unraisable(vm: &Vm, exception: &Value, message: &str, object: Option<&Value>) {
    let heading = match (message, object) {
        ("", None) => String::new(),
        ("", Some(object)) => format!("Exception ignored in: {}\n", vm.describe(object)),
        (_, Some(object)) => format!("{message}: {}\n", vm.describe(object)),
        (_, None) => format!("{message}:\n"),
    };
    write_error(vm, &(heading + &plain::single(vm, exception)));
}
