//! `_io`: files, buffers over them, text over those, and streams in memory.
//!
//! Each layer calls the methods of the one below, unless that has a native class, which Python
//! code cannot change.

mod base;
mod buffered;
mod byte_store;
mod bytes_io;
mod file;
mod newline;
mod open;
mod string_io;
mod text;
mod text_store;
mod wrapped;

pub use open::{BUILTINS, open_standard_stream};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_io", "Streams of bytes and of text.")
    .members(&[open::functions::MEMBERS])
    .init(open::add_open)
    .classes(&[
        &UNSUPPORTED_OPERATION,
        &base::IO_BASE,
        &base::RAW_BASE,
        &base::BUFFERED_BASE,
        &base::TEXT_BASE,
        &file::FILE,
        &buffered::READER,
        &buffered::WRITER,
        &buffered::RANDOM,
        &buffered::pair::PAIR,
        &bytes_io::BYTES_IO,
        &string_io::STRING_IO,
        &text::TEXT_WRAPPER,
        &newline::NEWLINE_DECODER,
    ]);

static UNSUPPORTED_OPERATION: ClassDef = ClassDef::new("io.UnsupportedOperation")
    .doc("The stream cannot do this.")
    .bases(&[Builtin::OSError.id(), Builtin::ValueError.id()])
    .subclassable()
    .with_weak_references();

const DEFAULT_BUFFER_SIZE: usize = 128 << 10;

/// `file.write(text)`, with no call if the file is a native text stream.
pub fn write_text(vm: &Vm, file: &Value, text: &Str) -> PyResult<()> {
    let is_unpatched = || Ok::<_, Raised>(vm.own_attribute(file, vm.name(Name::write))?.is_none());
    if let Some(wrapper) = unmodified::<text::TextWrapper>(vm, file)
        && is_unpatched()?
    {
        return wrapper.write(vm, text);
    }
    if let Some(stream) = unmodified::<string_io::StringIo>(vm, file)
        && is_unpatched()?
    {
        return stream.write(vm, text);
    }
    let whole = text.substring(vm, 0..text.len());
    vm.call_method(file, Name::write, &[whole.into()]).map(drop)
}

#[derive(Default)]
struct HasWrittenFiles(std::cell::Cell<bool>);

/// Whether the stream has only native layers over a file, and no thread is in the middle of using it.
fn is_idle_file(vm: &Vm, stream: &Value) -> Option<bool> {
    if let Some(text) = unmodified::<text::TextWrapper>(vm, stream) {
        return is_idle_file(vm, &text.buffer.get_or_none());
    }
    let buffered = unmodified::<buffered::Buffered>(vm, stream)?;
    Some(buffered.is_idle() && unmodified::<file::File>(vm, &buffered.raw.get_or_none()).is_some())
}

/// For the files that nothing will close: a limit has stopped the program, or a daemon holds them.
pub fn flush_open_files(vm: &Vm) {
    if !vm.state::<HasWrittenFiles>().0.get() {
        return;
    }
    for object in vm.tracked_objects(None) {
        if is_idle_file(vm, &object) == Some(true) {
            // Those that are closed refuse.
            _ = vm.call_method(&object, "flush", &[]).map_err(|raised| vm.catch(raised));
        }
    }
}

/// The stream's payload, unless Python code has defined its class.
#[inline]
fn unmodified<'a, T: Payload>(vm: &Vm, stream: &'a Value) -> Option<&'a Native<T>> {
    stream.payload().filter(|_| vm.class_of(stream).definition().is_some())
}

#[cold]
fn unsupported(vm: &Vm, message: &str) -> Raised {
    vm.raise(&UNSUPPORTED_OPERATION, message)
}

#[cold]
fn closed_error(vm: &Vm) -> Raised {
    vm.value_error("I/O operation on closed file.")
}

/// `stream.closed`.
#[inline]
fn is_closed(vm: &Vm, stream: &Value) -> PyResult<bool> {
    let raw = unmodified::<buffered::Buffered>(vm, stream).map(|it| it.raw.get_or_none());
    match unmodified::<file::File>(vm, raw.as_ref().unwrap_or(stream)) {
        Some(file) => Ok(file.is_closed()),
        None => vm.is_true(&vm.get_attr(stream, Name::closed)?),
    }
}

/// Calls a method again for as long as signals interrupt it.
fn call_patiently(vm: &Vm, stream: &Value, method: &str, arguments: &[Value]) -> PyResult {
    loop {
        let outcome = vm.call_method(stream, method, arguments);
        if let Some(result) = vm.suppress(Builtin::InterruptedError, outcome)? {
            return Ok(result);
        }
    }
}

/// How much to read. `None` and negative numbers mean all.
#[derive(Clone, Copy)]
struct Size(isize);

impl Size {
    const NONE: Size = Size(-1);

    fn limit(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl FromArg<'_> for Size {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Size> {
        if let Some(size) = value.as_small_int() {
            return Ok(Size(size as isize));
        }
        if value.is_none() {
            return Ok(Size::NONE);
        }
        if !vm.has_index(value) {
            let found = vm.type_name(value);
            return Err(vm.type_error(format!("argument should be integer or None, not '{found}'")));
        }
        vm.to_index(value, Builtin::OverflowError).map(Size)
    }
}

/// A repr, which raises if it is needed to make itself.
fn guarded_repr(
    vm: &Vm,
    stream: &Value,
    details: impl FnOnce() -> PyResult<String>,
) -> PyResult<String> {
    let class = vm.type_name(stream);
    match vm.unless_recursive(stream, details)? {
        Some(details) => Ok(format!("<{class}{details}>")),
        None => Err(vm.runtime_error(format!("reentrant call inside {class}.__repr__"))),
    }
}

/// ` name=...`, or nothing if the stream has no such attribute or has been detached.
fn shown_attribute(vm: &Vm, stream: &Value, name: &str) -> PyResult<String> {
    let value = vm.suppress(Builtin::ValueError, vm.find_attr(stream, name))?.flatten();
    value.map_or(Ok(String::new()), |value| Ok(format!(" {name}={}", vm.repr(&value)?)))
}

/// The instance's own attributes, as the last item of a pickled state.
fn saved_attributes(vm: &Vm, stream: &Value) -> Option<Ref<Dict>> {
    vm.instance_dict(stream).filter(|own| !own.is_empty()).map(|own| vm.copy_dict(&own))
}

fn restore_attributes(vm: &Vm, stream: &Value, saved: &Value, ordinal: &str) -> PyResult<()> {
    if !saved.is_none() && saved.downcast::<Dict>().is_none() {
        let found = vm.type_name(saved);
        return Err(
            vm.type_error(format!("{ordinal} item of state should be a dict, got a {found}"))
        );
    }
    match saved.unless_none().and_then(|_| vm.instance_dict(stream)) {
        Some(own) => own.merge(vm, saved, true).map(drop),
        None => Ok(()),
    }
}

/// The items of a pickled state, of which there must be at least `N`.
fn state_items<'a, const N: usize>(
    vm: &Vm,
    stream: &Value,
    state: &'a Value,
) -> PyResult<&'a [Value; N]> {
    state.downcast::<Tuple>().and_then(|items| items.first_chunk()).ok_or_else(|| {
        let (class, found) = (vm.type_name(stream), vm.type_name(state));
        vm.type_error(format!("{class}.__setstate__ argument should be {N}-tuple, got {found}"))
    })
}

fn restored_position(vm: &Vm, saved: &Value, ordinal: &str) -> PyResult<usize> {
    if saved.as_int().is_none() {
        let found = vm.type_name(saved);
        return Err(
            vm.type_error(format!("{ordinal} item of state must be an integer, not {found}"))
        );
    }
    usize::try_from(vm.to_integer::<isize>(saved, "C ssize_t")?)
        .map_err(|_| vm.value_error("position value cannot be negative"))
}
