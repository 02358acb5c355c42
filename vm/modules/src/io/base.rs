//! The abstract streams, whose methods are written in terms of each other.

use taipan_builtins::buffer::{Buffer, ByteArray, WritableBuffer};
use taipan_builtins::shared::INSTANCE_DICT;
use taipan_object::prelude::*;

use super::wrapped::Wrappers;
use super::{DEFAULT_BUFFER_SIZE, Size, call_patiently, closed_error, unsupported};
use crate::cleanup::finally;

pub(super) static IO_BASE: ClassDef = ClassDef::new("_io._IOBase")
    .doc("The base of all streams.")
    .subclassable()
    .with_dict()
    .with_weak_references()
    .members(&[stream::MEMBERS, INSTANCE_DICT]);

pub(super) static RAW_BASE: ClassDef = ClassDef::new("_io._RawIOBase")
    .doc("The base of unbuffered streams of bytes.")
    .bases(&[IO_BASE.id()])
    .subclassable()
    .members(&[raw::MEMBERS]);

pub(super) static BUFFERED_BASE: ClassDef = ClassDef::new("_io._BufferedIOBase")
    .doc("The base of buffered streams of bytes.")
    .bases(&[IO_BASE.id()])
    .subclassable()
    .members(&[layered::MEMBERS, buffered::MEMBERS]);

pub(super) static TEXT_BASE: ClassDef = ClassDef::new("_io._TextIOBase")
    .doc("The base of streams of text.")
    .bases(&[IO_BASE.id()])
    .subclassable()
    .members(&[layered::MEMBERS, text::MEMBERS]);

/// The attribute that marks as closed a stream whose class keeps no record of its own.
const CLOSED_MARK: &str = "__IOBase_closed";

fn check_open(vm: &Vm, stream: &Value) -> PyResult<()> {
    match vm.find_attr(stream, "closed")? {
        Some(closed) if vm.is_true(&closed)? => Err(closed_error(vm)),
        _ => Ok(()),
    }
}

/// Raises unless the stream says that it is "readable", "writable" or "seekable".
pub(super) fn require(vm: &Vm, stream: &Value, ability: &str) -> PyResult<bool> {
    match vm.call_method(stream, ability, &[])?.as_bool() {
        Some(true) => Ok(true),
        _ => Err(unsupported(vm, &format!("File or stream is not {ability}."))),
    }
}

/// Has the file at the bottom of `stream` warn that `source` was never closed.
pub(super) fn warn_if_open(vm: &Vm, stream: &Value, source: &Value) -> PyResult<()> {
    let warn = vm.find_attr(stream, "_dealloc_warn")?;
    warn.map_or(Ok(()), |warn| vm.call(&warn, std::slice::from_ref(source)).map(drop))
}

/// The result of a method that must give bytes.
pub(super) fn expect_bytes(vm: &Vm, result: Value, method: &str) -> PyResult<Ref<Bytes>> {
    result.into_ref().map_err(|_| vm.type_error(format!("{method}() should return bytes")))
}

/// How many bytes to read so as not to pass the end of the line.
fn line_step(vm: &Vm, stream: &Value, can_peek: bool) -> PyResult<usize> {
    if !can_peek {
        return Ok(1);
    }
    let ahead = line_bytes(vm, stream, "peek", 1)?;
    Ok(memchr::memchr(b'\n', &ahead).map_or(ahead.len().max(1), |end| end + 1))
}

fn line_bytes(vm: &Vm, stream: &Value, method: &str, count: usize) -> PyResult<Ref<Bytes>> {
    call_patiently(vm, stream, method, &[vm.value(count)?])?.into_ref().map_err(|found| {
        let found = vm.type_name(&found);
        let message = format!("{method}() should have returned a bytes object, not '{found}'");
        vm.raise(Builtin::OSError, message)
    })
}

/// Room for `readinto` to fill.
pub(super) fn new_byte_array(vm: &Vm, size: usize) -> PyResult<Ref<Native<ByteArray>>> {
    Ok(vm.new_native(ByteArray { memory: taipan_builtins::buffer::Memory::zeroed(vm, size)? }))
}

fn fill_through(vm: &Vm, stream: &Value, method: &str, room: &WritableBuffer) -> PyResult<usize> {
    let data = expect_bytes(vm, vm.call_method(stream, method, &[vm.value(room.len())?])?, "read")?;
    if data.len() > room.len() {
        return Err(vm.value_error(format!(
            "read() returned too much data: {} bytes requested, {} returned",
            room.len(),
            data.len()
        )));
    }
    room.bytes_mut(vm)?[..data.len()].copy_from_slice(&data);
    Ok(data.len())
}

#[natives]
pub(super) mod unpicklable {
    #[method]
    fn __getstate__(vm: &Vm, stream: &Value) -> PyResult<()> {
        Err(vm.type_error(format!("cannot pickle '{}' instances", vm.class_of(stream).name())))
    }
}

#[natives("_IOBase")]
pub(super) mod stream {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }

    /// Close the stream, unless it is closed already.
    #[method]
    fn __del__(vm: &Vm, stream: &Value) -> PyResult<()> {
        if Wrappers::exist_for(stream) {
            return Ok(());
        }
        // A stream that cannot tell is in no state to be closed.
        let is_closed = vm.suppress(Builtin::Exception, crate::io::is_closed(vm, stream))?;
        if is_closed.unwrap_or(true) {
            return Ok(());
        }
        let close = || vm.call_method(stream, Name::close, &[]).map(drop);
        if let Err(raised) = finally(vm, warn_if_open(vm, stream, stream), close) {
            let failure = vm.catch(raised);
            let message =
                format!("Exception ignored while finalizing file {}", vm.describe(stream));
            vm.report_unraisable(failure, &message, None);
        }
        Ok(())
    }

    /// Move to a position, and return it.
    #[method]
    fn seek(vm: &Vm, _: &Value, _offset: &Value, #[default(0)] _whence: i32) -> PyResult<()> {
        Err(unsupported(vm, "seek"))
    }

    /// Return the position.
    #[method]
    fn tell(vm: &Vm, stream: &Value) -> PyResult {
        vm.call_method(stream, "seek", &[Value::small_int(0), Value::small_int(1)])
    }

    /// Cut the stream to a size, which by default is the position.
    #[method]
    fn truncate(vm: &Vm, _: &Value, #[or_none] _size: Option<&Value>) -> PyResult<()> {
        Err(unsupported(vm, "truncate"))
    }

    /// Pass on whatever has been written.
    #[method]
    fn flush(vm: &Vm, stream: &Value) -> PyResult<()> {
        if closed(vm, stream)? { Err(closed_error(vm)) } else { Ok(()) }
    }

    /// Flush and close the stream. Closing it again does nothing.
    #[method]
    fn close(vm: &Vm, stream: &Value) -> PyResult<()> {
        if closed(vm, stream)? {
            return Ok(());
        }
        let flushed = vm.call_method(stream, "flush", &[]);
        finally(vm, flushed, || vm.set_attr(stream, CLOSED_MARK, &Value::TRUE))
    }

    #[getter]
    fn closed(vm: &Vm, stream: &Value) -> PyResult<bool> {
        Ok(vm.find_attr(stream, CLOSED_MARK)?.is_some())
    }

    /// Say whether the stream can do this.
    #[method(alias = "readable", alias = "writable")]
    fn seekable(_: &Value) -> bool {
        false
    }

    #[method]
    fn _checkClosed(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<()> {
        check_open(vm, stream)
    }

    #[method]
    fn _checkSeekable(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<bool> {
        require(vm, stream, "seekable")
    }

    #[method]
    fn _checkReadable(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<bool> {
        require(vm, stream, "readable")
    }

    #[method]
    fn _checkWritable(vm: &Vm, stream: &Value, _: &[Value]) -> PyResult<bool> {
        require(vm, stream, "writable")
    }

    /// Return the file descriptor.
    #[method]
    fn fileno(vm: &Vm, _: &Value) -> PyResult<()> {
        Err(unsupported(vm, "fileno"))
    }

    /// Say whether the stream is a terminal.
    #[method]
    fn isatty(vm: &Vm, stream: &Value) -> PyResult<bool> {
        check_open(vm, stream).map(|()| false)
    }

    #[method(alias = "__iter__")]
    fn __enter__(vm: &Vm, stream: Value) -> PyResult {
        check_open(vm, &stream).map(|()| stream)
    }

    #[method]
    fn __exit__(vm: &Vm, stream: &Value, _args: &[Value]) -> PyResult {
        vm.call_method(stream, Name::close, &[])
    }

    #[method]
    pub fn __next__(vm: &Vm, stream: &Value) -> PyResult<Option<Value>> {
        let line = vm.call_method(stream, "readline", &[])?;
        Ok((vm.len(&line)? > 0).then_some(line))
    }

    /// Read to the end of the line, but no more than `size`.
    #[method]
    fn readline(
        vm: &Vm,
        stream: &Value,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult<Vec<u8>> {
        let (can_peek, mut line) = (vm.find_attr(stream, "peek")?.is_some(), Vec::new());
        while line.len() < size.limit() && line.last() != Some(&b'\n') {
            let step = line_step(vm, stream, can_peek)?.min(size.limit() - line.len());
            let more = line_bytes(vm, stream, "read", step)?;
            if more.is_empty() {
                break;
            }
            vm.reserve(&mut line, more.len())?;
            line.extend_from_slice(&more);
        }
        Ok(line)
    }

    /// Return a list of the lines, stopping once they are longer than `hint` in all.
    #[method]
    fn readlines(
        vm: &Vm,
        stream: &Value,
        #[default(Size::NONE)]
        #[shown("-1")]
        hint: Size,
    ) -> PyResult<Vec<Value>> {
        if hint.0 <= 0 {
            return vm.to_vec(stream);
        }
        let (mut lines, mut length) = (Vec::new(), 0);
        for line in vm.items(stream)? {
            lines.push(line?);
            length += vm.len(&lines[lines.len() - 1])?;
            if length > hint.limit() {
                break;
            }
        }
        Ok(lines)
    }

    /// Write each item. Adds no line ends.
    #[method]
    fn writelines(vm: &Vm, stream: &Value, lines: &Value) -> PyResult<()> {
        check_open(vm, stream)?;
        vm.items(lines)?
            .try_for_each(|line| call_patiently(vm, stream, "write", &[line?]).map(drop))
    }
}

#[natives("_RawIOBase")]
mod raw {
    /// Read once, at most `size` bytes. Returns None if nothing is ready.
    #[method]
    fn read(vm: &Vm, stream: &Value, #[default(-1)] size: isize) -> PyResult {
        let Ok(size) = usize::try_from(size) else { return vm.call_method(stream, "readall", &[]) };
        let room = Value::from(new_byte_array(vm, size)?);
        let count = vm.call_method(stream, "readinto", std::slice::from_ref(&room))?;
        if count.is_none() {
            return Ok(count);
        }
        let (count, room) = (vm.to_index(&count, Builtin::ValueError)?, Buffer::new(vm, &room)?);
        let filled = usize::try_from(count).ok().filter(|count| *count <= room.len());
        let filled = filled.ok_or_else(|| {
            vm.value_error(format!("readinto returned {count} outside buffer size {size}"))
        })?;
        vm.value(&room.bytes()[..filled])
    }

    /// Read to the end.
    #[method]
    fn readall(vm: &Vm, stream: &Value) -> PyResult<Option<Vec<u8>>> {
        crate::io::buffered::read_to_end(vm, stream, Vec::new(), &[vm.value(DEFAULT_BUFFER_SIZE)?])
    }

    /// Subclasses define this.
    #[method(alias = "write")]
    fn readinto(vm: &Vm, _: &Value, _args: &[Value]) -> PyResult<()> {
        Err(vm.raise_with(Builtin::NotImplementedError, &[]))
    }
}

/// What the bases of buffered streams and of text streams both leave to a subclass.
#[natives]
mod layered {
    /// Give up the underlying stream and return it.
    #[method]
    fn detach(vm: &Vm, _: &Value) -> PyResult<()> {
        Err(unsupported(vm, "detach"))
    }

    /// Read `size` bytes or characters, or to the end.
    #[method]
    fn read(
        vm: &Vm,
        _: &Value,
        #[default(Size::NONE)]
        #[shown("-1")]
        _size: Size,
    ) -> PyResult<()> {
        Err(unsupported(vm, "read"))
    }
}

#[natives("_BufferedIOBase")]
mod buffered {
    /// Read at most `size` bytes, with at most one read of the underlying stream.
    #[method]
    fn read1(
        vm: &Vm,
        _: &Value,
        #[default(Size::NONE)]
        #[shown("-1")]
        _size: Size,
    ) -> PyResult<()> {
        Err(unsupported(vm, "read1"))
    }

    /// Fill the buffer as `read` would, and return the count.
    #[method]
    fn readinto(vm: &Vm, stream: &Value, buffer: WritableBuffer) -> PyResult<usize> {
        fill_through(vm, stream, "read", &buffer)
    }

    /// Fill the buffer as `read1` would, and return the count.
    #[method]
    fn readinto1(vm: &Vm, stream: &Value, buffer: WritableBuffer) -> PyResult<usize> {
        fill_through(vm, stream, "read1", &buffer)
    }

    /// Write all the bytes, and return their number.
    #[method]
    fn write(vm: &Vm, _: &Value, _b: Buffer) -> PyResult<()> {
        Err(unsupported(vm, "write"))
    }
}

#[natives("_TextIOBase")]
mod text {
    /// Read to the end of the line, but no more than `size` characters.
    #[method]
    fn readline(
        vm: &Vm,
        _: &Value,
        #[default(Size::NONE)]
        #[shown("-1")]
        _size: Size,
    ) -> PyResult<()> {
        Err(unsupported(vm, "readline"))
    }

    /// Write the string, and return its length.
    #[method]
    fn write(vm: &Vm, _: &Value, _s: &Str) -> PyResult<()> {
        Err(unsupported(vm, "write"))
    }

    /// None, unless a subclass knows.
    #[getter(alias = "newlines", alias = "errors")]
    fn encoding(_: &Value) {}
}
