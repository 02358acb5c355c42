//! Between Python and the host layer: errors, waiting, and the encoding of file names.

use std::time::Duration;

use taipan_host::{Error, Host};
use taipan_object::prelude::*;

/// What this VM may ask of the operating system. Closed unless the embedder opened it.
pub fn host(vm: &Vm) -> &Host {
    vm.state()
}

/// Raises the subclass of OSError for `error`, naming up to two files.
#[cold]
pub fn os_error(vm: &Vm, error: Error, filenames: &[&Value]) -> Raised {
    let mut arguments =
        vec![Value::small_int(error.errno()), vm.new_str(&error.to_string()).into()];
    match *filenames {
        [] => {}
        [only] => arguments.push(only.clone()),
        [first, second, ..] => arguments.extend([first.clone(), Value::NONE, second.clone()]),
    }
    vm.raise_call(vm.class(Builtin::OSError), &arguments)
}

/// Turns the failure of a host call into an OSError.
pub trait OrRaise<T>: Sized {
    fn or_raise_for(self, vm: &Vm, filenames: &[&Value]) -> PyResult<T>;

    #[inline]
    fn or_raise(self, vm: &Vm) -> PyResult<T> {
        self.or_raise_for(vm, &[])
    }
}

impl<T> OrRaise<T> for taipan_host::Result<T> {
    #[inline]
    fn or_raise_for(self, vm: &Vm, filenames: &[&Value]) -> PyResult<T> {
        self.map_err(|error| os_error(vm, error, filenames))
    }
}

/// Makes a host call that may wait, and repeats it after a signal unless the handler raises.
/// Other threads run meanwhile.
pub fn blocking<T: Send>(
    vm: &Vm,
    mut call: impl FnMut() -> taipan_host::Result<T> + Send,
) -> PyResult<taipan_host::Result<T>> {
    // A signal that has come already would not cut the call short.
    let mut signals = host(vm).signals().ok().filter(|_| vm.is_main_thread() && !vm.is_halted());
    loop {
        let attempt = || match signals.take().is_some_and(|signals| signals.has_caught()) {
            true => Err(Error::Os(taipan_host::sys::EINTR)),
            false => call(),
        };
        match vm.without_turn(attempt) {
            Err(error) if error.is_interruption() => vm.check_pending()?,
            outcome => return Ok(outcome),
        }
    }
}

/// How long a wait may go on before the VM must look for a reason to stop it. No signal is sent for
/// a limit, since an embedded VM has no handler.
pub fn longest_nap(vm: &Vm) -> Option<Duration> {
    const NAP: Duration = Duration::from_millis(10);
    const SHORTEST: Duration = Duration::from_micros(200);
    let time_left = || vm.time_left().filter(|_| vm.is_main_thread());
    vm.may_halt().then(|| time_left().unwrap_or(NAP).clamp(SHORTEST, NAP))
}

/// Runs the handler of a signal that may have cut a write short. A halted VM still flushes.
pub fn after_writing(vm: &Vm) -> PyResult<()> {
    match vm.check_pending() {
        Err(raised) if vm.is_halted() => _ = vm.catch(raised),
        outcome => outcome?,
    }
    Ok(())
}

/// The code point that stands for an undecodable zero byte; only 0x80 and above occur.
const ESCAPED_BYTES: u32 = 0xdc00;

/// UTF-8 with `surrogateescape`.
pub fn fs_decode(vm: &Vm, bytes: &[u8]) -> Ref<Str> {
    let mut text = TextBuf::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| text.push(ESCAPED_BYTES + u32::from(*byte)));
    }
    vm.new_str(&text)
}

/// The inverse of [`fs_decode`].
pub fn fs_encode(vm: &Vm, string: &Str) -> PyResult<Vec<u8>> {
    // Whoever takes the name copies it again, to end it with a NUL.
    vm.check_room_for_library(2 * string.byte_len())?;
    if let Some(text) = string.text().as_str() {
        return Ok(text.into());
    }
    let mut bytes = Vec::with_capacity(string.byte_len());
    for (index, point) in string.code_points().enumerate() {
        match (char::from_u32(point), u8::try_from(point.wrapping_sub(ESCAPED_BYTES))) {
            (Some(valid), _) => bytes.extend(valid.encode_utf8(&mut [0; 4]).bytes()),
            (None, Ok(byte @ 0x80..)) => bytes.push(byte),
            _ => {
                let details = ("utf-8", string, index, index + 1, "surrogates not allowed");
                let arguments = vm.to_tuple(&vm.value(details)?)?;
                return Err(vm.raise_call(vm.class(Builtin::UnicodeEncodeError), &arguments));
            }
        }
    }
    Ok(bytes)
}

fn is_path_text(value: &Value) -> bool {
    value.as_str().is_some() || value.downcast::<Bytes>().is_some()
}

/// A `str` or `bytes`, or `None` if the value is not path-like.
pub fn find_fspath(vm: &Vm, path: &Value) -> PyResult<Option<Value>> {
    if is_path_text(path) {
        return Ok(Some(path.clone()));
    }
    let method = vm.lookup_special(path, "__fspath__")?;
    let Some(method) = method.filter(|method| !method.is_none()) else { return Ok(None) };
    let result = vm.call(&method, &[])?;
    if !is_path_text(&result) {
        let (class, found) = (vm.class_of(path).name(), vm.class_of(&result).name());
        return Err(vm.type_error(format!(
            "expected {class}.__fspath__() to return str or bytes, not {found}"
        )));
    }
    Ok(Some(result))
}

/// `os.fspath`.
pub fn fspath(vm: &Vm, path: &Value) -> PyResult {
    find_fspath(vm, path)?.ok_or_else(|| {
        let found = vm.class_of(path).name();
        vm.type_error(format!("expected str, bytes or os.PathLike object, not {found}"))
    })
}
