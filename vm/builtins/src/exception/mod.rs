//! `BaseException`, and the exceptions that add a field or two to it.
//!
//! The names and order of each class's fields are declared with [`Builtin`].

pub(crate) mod group;
mod import;
mod os;
mod syntax;
mod unicode;

use taipan_object::prelude::*;

use crate::shared::{GENERIC, INSTANCE_DICT, attribute_name};

macro_rules! exceptions {
    ($($class:ident $doc:literal $([$($members:expr),*])? $($modifier:ident)?;)*) => {
        /// The definitions of the builtin exceptions.
        pub const EXCEPTIONS: &[&ClassDef] = &[$({
            static CLASS: ClassDef = ClassDef::builtin(Builtin::$class)
                .doc($doc)$(.members(&[$($members),*]))?$(.$modifier())?;
            &CLASS
        }),*];
    };
}

exceptions! {
    BaseException "The base of all exceptions." [base::MEMBERS, INSTANCE_DICT];
    BaseExceptionGroup "Several exceptions raised together." [group::methods::MEMBERS, GENERIC];
    GeneratorExit "Asks a generator to finish.";
    KeyboardInterrupt "The user interrupted the program.";
    SystemExit "Asks the interpreter to exit." [system_exit::MEMBERS];
    Exception "The base of the exceptions that do not ask for an exit.";
    ExceptionGroup "Several instances of Exception raised together." with_weak_references;
    ArithmeticError "The base of errors in arithmetic.";
    FloatingPointError "A floating-point operation failed.";
    OverflowError "A result is too large.";
    ZeroDivisionError "A divisor is zero.";
    AssertionError "An assertion failed.";
    AttributeError "An attribute is missing or cannot be set." [attribute_error::MEMBERS];
    BufferError "An operation on a buffer failed.";
    EOFError "The input ended too early.";
    ImportError "A module, or a name in it, cannot be imported." [import::methods::MEMBERS];
    ModuleNotFoundError "A module cannot be found.";
    LookupError "The base of errors about keys and indices.";
    IndexError "An index is out of range.";
    KeyError "A mapping lacks a key." [key_error::MEMBERS];
    MemoryError "Memory ran out.";
    NameError "A name is not defined." [name_error::MEMBERS];
    UnboundLocalError "A local variable has no value yet.";
    OSError "The operating system reported an error." [os::methods::MEMBERS];
    BlockingIOError "The operation would have to wait.";
    ChildProcessError "An operation on a child process failed.";
    ConnectionError "The base of errors about connections.";
    BrokenPipeError "The other end of a pipe is closed.";
    ConnectionAbortedError "The connection was aborted.";
    ConnectionRefusedError "The connection was refused.";
    ConnectionResetError "The connection was reset.";
    FileExistsError "The file already exists.";
    FileNotFoundError "The file does not exist.";
    InterruptedError "A signal interrupted the call.";
    IsADirectoryError "The operation does not work on a directory.";
    NotADirectoryError "The operation works only on a directory.";
    PermissionError "The operation is not permitted.";
    ProcessLookupError "The process does not exist.";
    TimeoutError "Time ran out.";
    ReferenceError "The target of a weak proxy is gone.";
    RuntimeError "An error that fits no other class.";
    NotImplementedError "A method or function has no implementation yet.";
    PythonFinalizationError "The operation is not possible while the interpreter shuts down.";
    RecursionError "Calls are nested too deeply.";
    StopAsyncIteration "An asynchronous iterator has no more items.";
    StopIteration "An iterator has no more items." [stop_iteration::MEMBERS];
    SyntaxError "The source is not valid Python." [syntax::methods::MEMBERS];
    IndentationError "The indentation is wrong.";
    TabError "The indentation mixes tabs and spaces.";
    _IncompleteInputError "The source ends too early.";
    SystemError "The interpreter found a fault of its own.";
    TypeError "A value has the wrong type.";
    ValueError "A value has the right type but cannot be used.";
    UnicodeError "The base of errors about encodings.";
    UnicodeDecodeError "Bytes cannot be decoded." [unicode::decode::MEMBERS, unicode::RANGE];
    UnicodeEncodeError "Text cannot be encoded." [unicode::encode::MEMBERS, unicode::RANGE];
    UnicodeTranslateError "Text cannot be translated." [unicode::translate::MEMBERS, unicode::RANGE];
    Warning "The base of all warnings.";
    BytesWarning "Warns of mixing bytes with text.";
    DeprecationWarning "Warns developers of a feature that will go.";
    EncodingWarning "Warns of relying on the default encoding.";
    FutureWarning "Warns users of behaviour that will change.";
    ImportWarning "Warns of a likely mistake in an import.";
    PendingDeprecationWarning "Warns of a feature that will be deprecated.";
    ResourceWarning "Warns of a resource that was not released.";
    RuntimeWarning "Warns of doubtful behaviour at run time.";
    SyntaxWarning "Warns of doubtful syntax.";
    UnicodeWarning "Warns of a problem with Unicode.";
    UserWarning "The default class of warnings.";
}

fn arguments(vm: &Vm, exception: &Exception) -> Ref<Tuple> {
    exception.args.get().unwrap_or_else(|| vm.empty_tuple())
}

/// A field, unless it is empty or `None`.
fn known_field(exception: &Exception, index: usize) -> Option<Value> {
    exception.to_value().field(index).filter(|value| !value.is_none())
}

fn set_fields(exception: &Exception, values: impl IntoIterator<Item = Option<Value>>) {
    let object = exception.to_value();
    values.into_iter().enumerate().for_each(|(index, value)| drop(object.set_field(index, value)));
}

fn set_arguments(vm: &Vm, exception: &Exception, given: &[Value]) {
    // `__new__` has usually stored the very same ones.
    let stored = arguments(vm, exception);
    if stored.len() != given.len() || stored.iter().zip(given).any(|(old, new)| !old.is(new)) {
        exception.args.set(vm.new_tuple(given));
    }
}

/// `BaseException.__init__`.
fn initialize(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
    if args.names().is_some() {
        let class = vm.type_name(&exception.to_value());
        return Err(vm.type_error(format!("{class}() takes no keyword arguments")));
    }
    set_arguments(vm, exception, args.values());
    Ok(())
}

/// `BaseException.__str__`.
fn message(vm: &Vm, exception: &Exception) -> PyResult<Ref<Str>> {
    let arguments = arguments(vm, exception);
    match &arguments[..] {
        [] => Ok(vm.empty_str().to_ref()),
        [only] => vm.str(only),
        _ => vm.str(arguments.as_value()),
    }
}

/// The exception's own attributes, with those of its fields that are named and set.
fn state(vm: &Vm, exception: &Exception, fields: &[(usize, &str)]) -> Ref<Dict> {
    let object = exception.to_value();
    let state = vm.instance_dict(&object).map_or_else(|| vm.new_dict(), |own| vm.copy_dict(&own));
    for (index, name) in fields {
        if let Some(value) = object.field(*index) {
            state.set_name(*name, value);
        }
    }
    state
}

fn reduction(vm: &Vm, exception: &Exception, arguments: Ref<Tuple>, state: Ref<Dict>) -> PyResult {
    let class = vm.class_of(&exception.to_value());
    if state.is_empty() {
        vm.value((class, arguments))
    } else {
        vm.value((class, arguments, state))
    }
}

/// What is assigned to `__context__` or `__cause__`.
fn linked(vm: &Vm, noun: &str, value: Option<&Value>) -> PyResult<Option<Ref<Exception>>> {
    let value = value.ok_or_else(|| vm.type_error(format!("__{noun}__ may not be deleted")))?;
    value.unless_none().cloned().map(Value::into_ref).transpose().map_err(|_| {
        vm.type_error(format!("exception {noun} must be None or derive from BaseException"))
    })
}

#[natives("BaseException")]
mod base {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<Ref<Exception>> {
        vm.new_exception(class, args.positional())
    }

    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        initialize(vm, exception, args)
    }

    #[method]
    fn __str__(vm: &Vm, exception: &Exception) -> PyResult<Ref<Str>> {
        message(vm, exception)
    }

    #[method]
    fn __repr__(vm: &Vm, exception: &Exception) -> PyResult<TextBuf> {
        let mut out = TextBuf::with_capacity(64);
        out.push_text(&vm.class_of(&exception.to_value()).name());
        out.push_str("(");
        crate::container::write_items(vm, &mut out, arguments(vm, exception).iter().cloned())?;
        out.push_str(")");
        Ok(out)
    }

    #[method]
    fn __reduce__(vm: &Vm, exception: &Exception) -> PyResult {
        reduction(vm, exception, arguments(vm, exception), state(vm, exception, &[]))
    }

    #[method]
    fn __setstate__(vm: &Vm, exception: &Value, state: &Value) -> PyResult<()> {
        let Some(state) = state.unless_none() else { return Ok(()) };
        let state = state.downcast::<Dict>();
        let state = state.ok_or_else(|| vm.type_error("state is not a dictionary"))?;
        state
            .iter()
            .try_for_each(|(name, it)| vm.set_attr(exception, attribute_name(vm, &name)?, &it))
    }

    /// Set the traceback and return the exception.
    #[method]
    fn with_traceback(vm: &Vm, exception: &Exception, tb: &Value) -> PyResult {
        set_traceback(vm, exception, Some(tb)).map(|()| exception.to_value())
    }

    /// Add a line that tracebacks show after the message.
    #[method]
    fn add_note(vm: &Vm, exception: &Value, note: &Str) -> PyResult<()> {
        let Some(notes) = vm.find_attr(exception, "__notes__")? else {
            return vm.set_attr(exception, "__notes__", &vm.value(vec![note.to_value()])?);
        };
        let not_a_list = || vm.type_error("Cannot add note: __notes__ is not a list");
        notes.downcast::<List>().ok_or_else(not_a_list)?.push(vm, note.to_value())
    }

    #[getter(name = "args")]
    fn get_args(vm: &Vm, exception: &Exception) -> Ref<Tuple> {
        arguments(vm, exception)
    }

    #[setter]
    fn set_args(vm: &Vm, exception: &Exception, given: Option<&Value>) -> PyResult<()> {
        let given = given.ok_or_else(|| vm.type_error("args may not be deleted"))?;
        vm.to_tuple(given).map(|arguments| exception.args.set(arguments))
    }

    #[getter]
    fn __traceback__(exception: &Exception) -> Value {
        exception.traceback.get_or_none()
    }

    #[setter(name = "__traceback__")]
    fn set_traceback(vm: &Vm, exception: &Exception, traceback: Option<&Value>) -> PyResult<()> {
        let traceback =
            traceback.ok_or_else(|| vm.type_error("__traceback__ may not be deleted"))?;
        if !traceback.is_none() && !traceback.is_exactly(Builtin::Traceback) {
            return Err(vm.type_error("__traceback__ must be a traceback or None"));
        }
        exception.traceback.replace(traceback.unless_none().cloned());
        Ok(())
    }

    /// The exception that was being handled when this one was raised.
    #[getter]
    fn __context__(exception: &Exception) -> Value {
        exception.context.get_or_none()
    }

    #[setter(name = "__context__")]
    fn set_context(vm: &Vm, exception: &Exception, context: Option<&Value>) -> PyResult<()> {
        exception.context.replace(linked(vm, "context", context)?);
        Ok(())
    }

    /// The exception named after `from`.
    #[getter]
    fn __cause__(exception: &Exception) -> Value {
        exception.cause.get_or_none()
    }

    #[setter(name = "__cause__")]
    fn set_cause(vm: &Vm, exception: &Exception, cause: Option<&Value>) -> PyResult<()> {
        exception.cause.replace(linked(vm, "cause", cause)?);
        exception.suppress_context.set(true);
        Ok(())
    }

    #[getter]
    fn __suppress_context__(exception: &Exception) -> bool {
        exception.suppress_context.get()
    }

    #[setter(name = "__suppress_context__")]
    fn set_suppress_context(
        vm: &Vm,
        exception: &Exception,
        suppress: Option<&Value>,
    ) -> PyResult<()> {
        let suppress =
            suppress.ok_or_else(|| vm.type_error("can't delete numeric/char attribute"))?;
        let suppress =
            suppress.as_bool().ok_or_else(|| vm.type_error("attribute value type must be bool"))?;
        exception.suppress_context.set(suppress);
        Ok(())
    }
}

#[natives("SystemExit")]
mod system_exit {
    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        initialize(vm, exception, args)?;
        match args.values() {
            [] => {}
            [code] => set_fields(exception, [Some(code.clone())]),
            _ => set_fields(exception, [Some(arguments(vm, exception).into())]),
        }
        Ok(())
    }
}

#[natives("StopIteration")]
mod stop_iteration {
    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        initialize(vm, exception, args)?;
        set_fields(exception, [args.values().first().cloned()]);
        Ok(())
    }
}

#[natives("KeyError")]
mod key_error {
    /// The repr of the key, so that an empty string shows.
    #[method]
    fn __str__(vm: &Vm, exception: &Exception) -> PyResult<Ref<Str>> {
        match &arguments(vm, exception)[..] {
            [key] => vm.repr(key),
            _ => message(vm, exception),
        }
    }
}

#[natives("NameError")]
mod name_error {
    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: &[Value], name: Option<Value>) {
        set_arguments(vm, exception, args);
        set_fields(exception, [name]);
    }
}

#[natives("AttributeError")]
mod attribute_error {
    #[method]
    fn __init__(
        vm: &Vm,
        exception: &Exception,
        args: &[Value],
        name: Option<Value>,
        obj: Option<Value>,
    ) {
        set_arguments(vm, exception, args);
        set_fields(exception, [name, obj]);
    }

    /// Leaves out the object, which often cannot be pickled.
    #[method]
    fn __getstate__(vm: &Vm, exception: &Exception) -> Ref<Dict> {
        let state = state(vm, exception, &[(0, "name")]);
        state.set_name("args", arguments(vm, exception).into());
        state
    }

    #[method]
    fn __reduce__(vm: &Vm, exception: &Exception) -> PyResult {
        reduction(vm, exception, arguments(vm, exception), __getstate__(vm, exception))
    }
}
