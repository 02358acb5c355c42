//! `BufferedReader`, `BufferedWriter` and `BufferedRandom`.

pub(super) mod pair;
mod raw;
mod session;

use std::cell::{Cell, RefCell};

pub(super) use raw::read_to_end;
use session::{Buffers, Session};
use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_host::sys;
use taipan_object::prelude::*;

use super::base::{BUFFERED_BASE, require, unpicklable};
use super::wrapped::{Wrapped, Wrappers, forwarded};
use super::{
    DEFAULT_BUFFER_SIZE, Size, guarded_repr, is_closed, shown_attribute, unmodified, unsupported,
};
use crate::cleanup::finally;

macro_rules! buffered_classes {
    ($($class:ident $name:literal $doc:literal $constructor:ident $($members:ident)*;)*) => {$(
        pub(super) static $class: ClassDef = ClassDef::new(concat!("_io.", $name))
            .doc($doc)
            .bases(&[BUFFERED_BASE.id()])
            .payload::<Buffered>()
            .subclassable()
            .members(&[
                common::MEMBERS,
                forwarded::MEMBERS,
                unpicklable::MEMBERS,
                $constructor::MEMBERS,
                $($members::MEMBERS),*
            ]);

        #[natives($name)]
        mod $constructor {
            #[method(parameters = "raw, buffer_size=DEFAULT_BUFFER_SIZE")]
            fn __init__(
                vm: &Vm,
                stream: &Native<Buffered>,
                #[named] raw: &Value,
                #[default(DEFAULT_BUFFER_SIZE as isize)] buffer_size: isize,
            ) -> PyResult<()> {
                initialize(vm, stream, raw, buffer_size)
            }
        }
    )*};
}

buffered_classes! {
    READER "BufferedReader" "Reads a raw stream through a buffer." reader reading;
    WRITER "BufferedWriter" "Writes to a raw stream through a buffer." writer writing;
    RANDOM "BufferedRandom" "Reads and writes a seekable raw stream through a buffer."
        random reading writing;
}

#[derive(Payload, Default)]
#[payload(READER)]
pub(super) struct Buffered {
    pub raw: Wrapped,
    pub wrappers: Wrappers,
    capacity: Cell<usize>,
    is_writable: Cell<bool>,
    /// The thread whose [`Session`] has the buffers.
    user: Cell<Option<u64>>,
    buffers: RefCell<Counted<Buffers>>,
}

impl Buffered {
    pub fn is_idle(&self) -> bool {
        self.user.get().is_none()
    }
}

forwarded!(Buffered, raw: seekable fileno isatty; closed name mode);

fn initialize(vm: &Vm, stream: &Native<Buffered>, raw: &Value, buffer_size: isize) -> PyResult<()> {
    stream.raw.detach(None);
    let object = stream.to_value();
    let (reads, writes) = (!vm.is_a(&object, &WRITER), !vm.is_a(&object, &READER));
    let abilities = [("seekable", reads && writes), ("readable", reads), ("writable", writes)];
    for (ability, _) in abilities.into_iter().filter(|(_, is_needed)| *is_needed) {
        require(vm, raw, ability)?;
    }
    let capacity = usize::try_from(buffer_size).ok().filter(|size| *size > 0);
    let capacity =
        capacity.ok_or_else(|| vm.value_error("buffer size must be strictly positive"))?;
    stream.buffers.replace(Counted(Buffers::new(vm, capacity, reads)?));
    stream.capacity.set(capacity);
    stream.is_writable.set(writes);
    stream.raw.attach(vm, raw);
    Ok(())
}

/// Starts a session, unless the stream is closed.
#[inline]
fn enter<'a>(vm: &'a Vm, stream: &'a Native<Buffered>, action: &str) -> PyResult<Session<'a>> {
    let session = Session::begin(vm, stream)?;
    if !stream.raw.is_open_file() && is_closed(vm, &session.raw)? {
        return Err(vm.value_error(format!("{action} closed file")));
    }
    Ok(session)
}

fn copy_into(vm: &Vm, room: &WritableBuffer, data: Option<Ref<Bytes>>) -> PyResult<Option<usize>> {
    let Some(data) = data else { return Ok(None) };
    room.bytes_mut(vm)?[..data.len()].copy_from_slice(&data);
    Ok(Some(data.len()))
}

#[natives]
mod common {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Buffered>>> {
        vm.new_instance(class, Buffered::default())
    }

    /// Flush, then give up the raw stream and return it.
    #[method]
    fn detach(vm: &Vm, stream: &Native<Buffered>) -> PyResult<Option<Value>> {
        stream.raw.get(vm)?;
        vm.call_method(&stream.to_value(), "flush", &[])?;
        Ok(stream.raw.detach(Some("raw stream has been detached")))
    }

    /// Pass on whatever has been written.
    #[method]
    fn flush(vm: &Vm, stream: &Native<Buffered>) -> PyResult {
        if !stream.is_writable.get() {
            return stream.raw.call(vm, "flush", &[]);
        }
        vm.value(enter(vm, stream, "flush of")?.synchronize())
    }

    /// Flush, and close the raw stream.
    #[method]
    fn close(vm: &Vm, stream: &Native<Buffered>) -> PyResult<()> {
        if is_closed(vm, &stream.raw.get(vm)?)? {
            return Ok(());
        }
        let flushed = vm.call_method(&stream.to_value(), "flush", &[]);
        finally(vm, flushed, || Session::begin(vm, stream)?.close())
    }

    /// Move to a position, and return it.
    #[method]
    fn seek(
        vm: &Vm,
        stream: &Native<Buffered>,
        target: &Value,
        #[default(0)] whence: i32,
    ) -> PyResult<i64> {
        if !(sys::SEEK_SET..=sys::SEEK_HOLE).contains(&whence) {
            return Err(vm.value_error(format!("whence value {whence} unsupported")));
        }
        let mut session = enter(vm, stream, "seek of")?;
        require(vm, &session.raw, "seekable")?;
        session.seek(vm.to_index(target, Builtin::ValueError)? as i64, whence)
    }

    /// Return the position.
    #[method]
    fn tell(vm: &Vm, stream: &Native<Buffered>) -> PyResult<i64> {
        Session::begin(vm, stream)?.position()
    }

    /// Cut the stream to a size, which by default is the position.
    #[method]
    fn truncate(
        vm: &Vm,
        stream: &Native<Buffered>,
        #[default(Value::NONE)] pos: Value,
    ) -> PyResult {
        let mut session = enter(vm, stream, "truncate of")?;
        if !stream.is_writable.get() {
            return Err(unsupported(vm, "truncate"));
        }
        session.synchronize()?;
        vm.call_method(&session.raw, "truncate", &[pos])
    }

    #[method]
    fn __sizeof__(stream: &Native<Buffered>) -> usize {
        size_of_val(stream) + stream.buffers.borrow().size()
    }

    #[method]
    fn __repr__(vm: &Vm, stream: &Value) -> PyResult<String> {
        guarded_repr(vm, stream, || shown_attribute(vm, stream, "name"))
    }

    #[getter]
    fn raw(stream: &Native<Buffered>) -> Value {
        stream.raw.get_or_none()
    }
}

#[natives]
mod reading {
    /// Ask the raw stream.
    #[method]
    fn readable(vm: &Vm, stream: &Native<Buffered>) -> PyResult {
        stream.raw.call(vm, "readable", &[])
    }

    /// Read `size` bytes, or to the end. Returns None if nothing is ready.
    #[method]
    fn read(
        vm: &Vm,
        stream: &Native<Buffered>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult {
        match size.0 {
            ..-1 => Err(vm.value_error("read length must be non-negative or -1")),
            -1 => vm.value(enter(vm, stream, "read of")?.read_to_end()),
            _ => match session::take_buffered(vm, stream, |_| Some(size.limit()))? {
                Some(bytes) => Ok(bytes.into()),
                None => vm.value(enter(vm, stream, "read of")?.read(size.limit())),
            },
        }
    }

    /// Read at most `size` bytes, with at most one read of the raw stream.
    #[method]
    fn read1(vm: &Vm, stream: &Native<Buffered>, #[default(-1)] size: isize) -> PyResult {
        let size = usize::try_from(size).unwrap_or(stream.capacity.get());
        let data = enter(vm, stream, "read of")?.read_once(size)?;
        Ok(data.unwrap_or_else(|| vm.new_bytes(b"")).into())
    }

    /// Return some of the next bytes without moving past them.
    #[method]
    fn peek(vm: &Vm, stream: &Native<Buffered>, #[default(0)] _size: isize) -> PyResult {
        vm.value(enter(vm, stream, "peek of")?.peek())
    }

    /// Fill the buffer as `read` would, and return the count.
    #[method]
    fn readinto(vm: &Vm, stream: &Native<Buffered>, buffer: WritableBuffer) -> PyResult {
        vm.value(copy_into(vm, &buffer, enter(vm, stream, "readinto of")?.read(buffer.len())?))
    }

    /// Fill the buffer with at most one read of the raw stream, and return the count.
    #[method]
    fn readinto1(vm: &Vm, stream: &Native<Buffered>, buffer: WritableBuffer) -> PyResult {
        let data = enter(vm, stream, "readinto of")?.read_generously(buffer.len())?;
        vm.value(copy_into(vm, &buffer, data))
    }

    /// Read to the end of the line, but no more than `size` bytes.
    #[method]
    fn readline(
        vm: &Vm,
        stream: &Native<Buffered>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult<Ref<Bytes>> {
        let line_len = |unread: &[u8]| {
            crate::io::newline::end_after(b'\n', unread).map(|end| size.limit().min(end))
        };
        match session::take_buffered(vm, stream, line_len)? {
            Some(line) => Ok(line),
            None => enter(vm, stream, "readline of")?.read_line(size.limit()),
        }
    }

    #[method]
    fn __next__(vm: &Vm, stream: &Value) -> PyResult<Option<Value>> {
        let Some(stream) = unmodified(vm, stream) else {
            return crate::io::base::stream::__next__(vm, stream);
        };
        let line = readline(vm, stream, Size::NONE)?;
        Ok((!line.is_empty()).then(|| line.into()))
    }
}

#[natives]
mod writing {
    /// Ask the raw stream.
    #[method]
    fn writable(vm: &Vm, stream: &Native<Buffered>) -> PyResult {
        stream.raw.call(vm, "writable", &[])
    }

    /// Write all the bytes, and return their number.
    #[method]
    fn write(vm: &Vm, stream: &Native<Buffered>, buffer: Buffer) -> PyResult<usize> {
        let length = buffer.len();
        if session::add_to_buffered(vm, stream, &buffer.bytes())? {
            return Ok(length);
        }
        enter(vm, stream, "write to")?.write(buffer).map(|()| length)
    }
}
