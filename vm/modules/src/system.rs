//! What the modules that call the operating system have in common.

use std::ffi::CString;
use std::time::Duration;

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_builtins::os::{OrRaise, find_fspath, fs_decode, fs_encode, host};
use taipan_host::{Descriptors, Environment, Fd, Files, Network, Processes, Signals, Subject};
use taipan_object::prelude::*;

macro_rules! capabilities {
    ($($accessor:ident $handle:ty),*) => {$(
        /// Raises PermissionError unless the VM has been granted this.
        pub fn $accessor(vm: &Vm) -> PyResult<$handle> {
            host(vm).$accessor().or_raise(vm)
        }
    )*};
}

capabilities! {
    descriptors Descriptors<'_>, files Files<'_>, environment Environment, processes Processes,
    signals Signals, network Network<'_>
}

pub fn add_constants(vm: &Vm, namespace: &Dict, constants: &[(&str, i64)]) {
    for (name, number) in constants {
        namespace.set_name(*name, vm.new_int(*number));
    }
}

/// The bytes of a `str` or a `bytes`, as the operating system takes them.
pub fn encoded(vm: &Vm, text: &Value) -> PyResult<Vec<u8>> {
    match text.as_str() {
        Some(string) => fs_encode(vm, string),
        None => Ok(text
            .downcast::<Bytes>()
            .map(|bytes| taipan_builtins::container::copy_of(bytes))
            .unwrap_or_default()),
    }
}

/// Any path-like value as a C string.
pub fn c_string(vm: &Vm, value: &Value) -> PyResult<CString> {
    let bytes = encoded(vm, &taipan_builtins::os::fspath(vm, value)?)?;
    CString::new(bytes).map_err(|_| vm.value_error("embedded null byte"))
}

/// A string as UTF-8, for C.
pub fn c_text(vm: &Vm, text: &Str) -> PyResult<CString> {
    vm.check_room_for_library(text.byte_len())?;
    CString::new(text.to_utf8(vm)?).map_err(|_| vm.value_error("embedded null character"))
}

/// How audit events show an optional `dir_fd`.
pub fn shown_folder(folder: Option<Fd>) -> Fd {
    folder.unwrap_or(-1)
}

/// An argument that names a file.
pub struct Path {
    /// The `str` or `bytes`, for error messages.
    pub shown: Value,
    pub name: CString,
}

impl Path {
    pub fn current_directory(vm: &Vm) -> Path {
        Path { shown: vm.intern(".").into(), name: c".".into() }
    }

    /// A name that the system gave, as the type that the path had.
    pub fn in_kind(&self, vm: &Vm, name: &[u8]) -> Value {
        match self.shown.as_str() {
            Some(_) => fs_decode(vm, name).into(),
            None => vm.new_bytes(name).into(),
        }
    }

    fn parse(vm: &Vm, value: &Value, parameter: Parameter, accepted: &str) -> PyResult<Path> {
        let function = parameter.signature.name;
        let argument =
            parameter.index.map_or("path", |index| parameter.signature.parameters[index]);
        let shown = find_fspath(vm, value)?.ok_or_else(|| {
            let found = vm.class_of(value).name();
            vm.type_error(format!("{function}: {argument} should be {accepted}, not {found}"))
        })?;
        let name = CString::new(encoded(vm, &shown)?).map_err(|_| {
            vm.value_error(format!("{function}: embedded null character in {argument}"))
        })?;
        Ok(Path { shown, name })
    }
}

impl FromArg<'_> for Path {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<Path> {
        Path::parse(vm, value, parameter, "string, bytes or os.PathLike")
    }
}

/// An argument that is a path or an open descriptor.
pub enum Target {
    Named(Path),
    Open(Fd),
}

impl Target {
    pub fn subject(&self) -> Subject<'_> {
        match self {
            Target::Named(path) => Subject::Path(&path.name),
            Target::Open(fd) => Subject::Open(*fd),
        }
    }

    pub fn shown(&self) -> Value {
        match self {
            Target::Named(path) => path.shown.clone(),
            Target::Open(fd) => Value::small_int(*fd),
        }
    }
}

impl FromArg<'_> for Target {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<Target> {
        if vm.has_index(value) {
            return to_descriptor(vm, value).map(Target::Open);
        }
        Path::parse(vm, value, parameter, "string, bytes, os.PathLike or integer")
            .map(Target::Named)
    }
}

pub fn to_descriptor(vm: &Vm, value: &Value) -> PyResult<Fd> {
    if value.as_bool().is_some() {
        vm.warn(Builtin::RuntimeWarning, "bool is used as a file descriptor")?;
    }
    vm.to_integer(value, "C int")
}

/// An argument that is a descriptor or has a `fileno` method.
#[derive(Clone, Copy)]
pub struct Fileno(pub Fd);

impl Fileno {
    pub fn of(vm: &Vm, value: &Value) -> PyResult<Fd> {
        let mut number = value.clone();
        if number.as_int().is_none() {
            let method = vm.find_attr(value, "fileno")?.ok_or_else(|| {
                vm.type_error("argument must be an int, or have a fileno() method.")
            })?;
            number = vm.call(&method, &[])?;
            number.as_int().ok_or_else(|| vm.type_error("fileno() returned a non-integer"))?;
        }
        match to_descriptor(vm, &number)? {
            fd @ ..0 => {
                Err(vm.value_error(format!("file descriptor cannot be a negative integer ({fd})")))
            }
            fd => Ok(fd),
        }
    }
}

impl FromArg<'_> for Fileno {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Fileno> {
        Fileno::of(vm, value).map(Fileno)
    }
}

pub fn readable_buffers(vm: &Vm, buffers: &Value) -> PyResult<Vec<Buffer>> {
    vm.to_vec(buffers)?.iter().map(|buffer| Buffer::new(vm, buffer)).collect()
}

pub fn writable_buffers(vm: &Vm, buffers: &Value) -> PyResult<Vec<WritableBuffer>> {
    let convert = |buffer: &Value| {
        WritableBuffer::find(vm, buffer)?.ok_or_else(|| {
            let found = vm.type_name(buffer);
            vm.type_error(format!("a read-write bytes-like object is required, not '{found}'"))
        })
    };
    vm.to_vec(buffers)?.iter().map(convert).collect()
}

/// Fills the buffers in turn with `data`, which fits, and returns its length.
pub fn scatter(vm: &Vm, data: &[u8], buffers: &[WritableBuffer]) -> PyResult<usize> {
    let mut rest = data;
    for buffer in buffers {
        let (part, later) = rest.split_at(buffer.len().min(rest.len()));
        buffer.bytes_mut(vm)?[..part.len()].copy_from_slice(part);
        rest = later;
    }
    Ok(data.len())
}

/// An int or a float, which must not be NaN.
pub fn to_seconds(vm: &Vm, value: &Value) -> PyResult<f64> {
    match value.as_float() {
        Some(seconds) if seconds.is_nan() => {
            Err(vm.value_error("Invalid value NaN (not a number)"))
        }
        Some(seconds) => Ok(seconds),
        None if vm.has_index(value) => vm.with_index(value, |number| Ok(number.clamped() as f64)),
        None => Err(vm.type_error(format!(
            "'{}' object cannot be interpreted as an integer or float",
            vm.type_name(value)
        ))),
    }
}

/// `None` for a negative number of seconds.
pub fn to_duration(vm: &Vm, seconds: f64) -> PyResult<Option<Duration>> {
    let nanoseconds = (seconds * 1e9).ceil();
    if nanoseconds.abs() >= i64::MAX as f64 {
        return Err(vm.overflow_error("timestamp out of range for platform time_t"));
    }
    Ok((seconds >= 0.0).then(|| Duration::from_nanos(nanoseconds as u64)))
}

/// Rounded down.
pub fn to_nanoseconds(vm: &Vm, seconds: f64) -> PyResult<i64> {
    match (seconds * 1e9).floor() {
        nanoseconds if nanoseconds.abs() < i64::MAX as f64 => Ok(nanoseconds as i64),
        _ if seconds.is_nan() => Err(vm.value_error("Invalid value NaN (not a number)")),
        _ => Err(vm.overflow_error("timestamp out of range for platform time_t")),
    }
}
