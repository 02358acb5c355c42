//! The default `threading.excepthook`, which spares `threading` an import of `traceback`.

use taipan_builtins::struct_sequence;
use taipan_object::prelude::*;

struct_sequence! {
    /// The argument of `threading.excepthook`.
    pub static ARGUMENTS = "_thread._ExceptHookArgs" [exc_type exc_value exc_traceback thread];
}

/// `sys.stderr`, or else what it was when the thread was made.
fn error_stream(vm: &Vm, thread: &Value) -> PyResult<Option<Value>> {
    match vm.find_attr(&vm.import("sys")?, "stderr")?.filter(|stream| !stream.is_none()) {
        None => Ok(vm.find_attr(thread, "_stderr")?.filter(|stream| !stream.is_none())),
        stream => Ok(stream),
    }
}

#[natives]
pub mod functions {
    /// Print an exception that ended a thread.
    #[function]
    fn _excepthook(vm: &Vm, args: &Value) -> PyResult<()> {
        let fields = args.downcast::<Tuple>().filter(|_| vm.is_a(args, &ARGUMENTS));
        let Some([class, exception, traceback, thread]) = fields.map(|fields| &fields[..]) else {
            return Err(vm.type_error("_thread.excepthook argument type must be ExceptHookArgs"));
        };
        let is_exit = class
            .downcast::<Class>()
            .is_some_and(|it| it.is_subclass_of(vm.class(Builtin::SystemExit)));
        let Some(stream) = error_stream(vm, thread)?.filter(|_| !is_exit) else { return Ok(()) };
        let name = vm.find_attr(thread, "name")?.map_or_else(|| vm.value(vm.thread_id()), Ok)?;
        vm.call_method(
            &stream,
            "write",
            &[vm.value(format!("Exception in thread {}:\n", vm.str(&name)?))?],
        )?;
        let triple = [class, exception, traceback].map(Value::clone);
        vm.call_with_keywords(
            &vm.import_from("traceback", "print_exception")?,
            &triple,
            &[("file", stream.clone())],
        )?;
        vm.call_method(&stream, "flush", &[]).map(drop)
    }
}
