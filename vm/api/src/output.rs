//! The standard streams of an embedded VM.

use std::io::{self, Write};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use taipan_host::{Fd, STDERR, STDIN};

use crate::{Bytes, Error, ErrorKind, Function, Result, Value, Vm, raw};

pub(crate) struct Streams {
    pub output: Box<dyn Write + Send>,
    pub errors: Box<dyn Write + Send>,
}

/// Keeps what a script prints. Give a clone to [`Builder::stdout`](crate::Builder::stdout).
#[derive(Clone, Debug)]
pub struct Capture {
    contents: Arc<Mutex<Vec<u8>>>,
    limit: usize,
}

impl Capture {
    /// One with a limit of 16 MiB.
    pub fn new() -> Capture {
        Capture::with_limit(16 << 20)
    }

    /// A write that would make it hold more bytes than `limit` raises OSError in the script.
    pub fn with_limit(limit: usize) -> Capture {
        Capture { contents: Arc::default(), limit }
    }

    /// Removes and returns what has been written.
    pub fn take(&self) -> String {
        String::from_utf8_lossy(&mem::take(&mut *self.contents())).into_owned()
    }

    fn contents(&self) -> MutexGuard<'_, Vec<u8>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Capture {
    fn default() -> Capture {
        Capture::new()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut contents = self.contents();
        if bytes.len() > self.limit - contents.len() {
            let message = format!("captured output is limited to {} bytes", self.limit);
            return Err(io::Error::other(message));
        }
        contents.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A text stream as `sys` has them. Standard input is empty.
pub(crate) fn open(vm: &Vm, descriptor: Fd) -> raw::PyResult {
    let open = || {
        let io = vm.import("_io")?;
        let binary = match descriptor {
            STDIN => io.call_method("BytesIO", ())?,
            _ => binary_stream(vm, &io, descriptor == STDERR)?,
        };
        let errors = if descriptor == STDERR { "backslashreplace" } else { "strict" };
        io.call_method::<Value>("TextIOWrapper", (binary, "utf-8", errors, "\n", false, true))
    };
    open().map(|stream| stream.raw).map_err(|error| vm.raise(error))
}

fn binary_stream<'vm>(vm: &'vm Vm, io: &Value<'vm>, is_errors: bool) -> Result<Value<'vm>> {
    let write = move |vm: &Vm, Bytes(bytes): Bytes| {
        let limit = vm.core.options.get().max_output;
        let room = limit.saturating_sub(vm.core.written.get());
        let is_boundary = |end: &usize| bytes.get(*end).is_none_or(|byte| byte & 0xc0 != 0x80);
        let end = (0..=room.min(bytes.len())).rfind(is_boundary).unwrap_or(0);
        vm.core.written.update(|written| written.saturating_add(bytes.len()));
        with_writer(vm, is_errors, |writer| writer.write_all(&bytes[..end]))?;
        if end < bytes.len() { Err(vm.stop(too_much(limit))) } else { Ok(end) }
    };
    let flush = move |vm: &Vm| with_writer(vm, is_errors, |writer| writer.flush());
    let members = vm.dict([
        ("write", vm.value(Function::new("write", write))?),
        ("flush", vm.value(Function::new("flush", flush))?),
        ("writable", vm.value(Function::new("writable", || true))?),
        ("name", vm.value(if is_errors { "<stderr>" } else { "<stdout>" })?),
        ("__module__", vm.value("sys")?),
    ])?;
    vm.new_class("HostStream", io.attr("_BufferedIOBase")?, members)?.call(())
}

pub(crate) fn too_much(limit: usize) -> Error {
    let message = format!("the limit of {limit} bytes of output was reached");
    Error::of_kind(ErrorKind::OutputLimit, "OSError", message)
}

fn with_writer(
    vm: &Vm,
    is_errors: bool,
    action: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let busy = |_| Error::new("RuntimeError", "reentrant call inside a standard stream");
    let mut streams = vm.core.streams.try_borrow_mut().map_err(busy)?;
    Ok(action(if is_errors { &mut *streams.errors } else { &mut *streams.output })?)
}
