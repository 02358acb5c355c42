//! `FileIO`: a file descriptor as a raw stream.

use std::cell::Cell;

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_builtins::os::{OrRaise, blocking, os_error};
use taipan_host::{At, Error, Fd, sys};
use taipan_object::prelude::*;
use taipan_object::types::copy_of;

use super::base::{RAW_BASE, unpicklable};
use super::wrapped::Wrappers;
use super::{DEFAULT_BUFFER_SIZE, Size, guarded_repr, unsupported};
use crate::cleanup::finally;
use crate::system::{c_string, descriptors, files, to_descriptor};

pub(super) static FILE: ClassDef = ClassDef::new("_io.FileIO")
    .doc("An unbuffered stream over a file descriptor.")
    .bases(&[RAW_BASE.id()])
    .payload::<File>()
    .subclassable()
    .members(&[methods::MEMBERS, unpicklable::MEMBERS]);

#[derive(Clone, Copy, Default)]
struct Mode {
    /// One of `rwxa`.
    action: u8,
    updates: bool,
}

impl Mode {
    fn parse(vm: &Vm, text: &str) -> PyResult<Mode> {
        if !text.bytes().all(|letter| b"rwxab+".contains(&letter)) {
            return Err(vm.value_error(format!("invalid mode: {text}")));
        }
        let actions: Vec<u8> = text.bytes().filter(|letter| b"rwxa".contains(letter)).collect();
        match (&actions[..], text.matches('+').count()) {
            (&[action], pluses @ 0..=1) => Ok(Mode { action, updates: pluses == 1 }),
            _ => Err(vm.value_error(
                "Must have exactly one of create/read/write/append mode and at most one plus",
            )),
        }
    }

    fn reads(self) -> bool {
        self.action == b'r' || self.updates
    }

    fn writes(self) -> bool {
        self.action != b'r' || self.updates
    }

    fn flags(self) -> i32 {
        let access = match (self.reads(), self.writes()) {
            (true, true) => sys::O_RDWR,
            (true, false) => sys::O_RDONLY,
            (false, _) => sys::O_WRONLY,
        };
        let creation = match self.action {
            b'w' => sys::O_CREAT | sys::O_TRUNC,
            b'x' => sys::O_CREAT | sys::O_EXCL,
            b'a' => sys::O_CREAT | sys::O_APPEND,
            _ => 0,
        };
        access | creation | sys::O_CLOEXEC
    }

    fn spelling(self) -> String {
        let action = if self.action == 0 { 'w' } else { char::from(self.action) };
        let action = if action == 'w' && self.updates { 'r' } else { action };
        format!("{action}b{}", if self.updates { "+" } else { "" })
    }
}

#[derive(Payload, Default)]
#[payload(FILE)]
pub(super) struct File {
    /// `None` once closed.
    fd: Cell<Option<Fd>>,
    mode: Cell<Mode>,
    owns_descriptor: Cell<bool>,
    is_seekable: Cell<Option<bool>>,
    pub may_be_terminal: Cell<bool>,
    pub block_size: Cell<usize>,
    pub wrappers: Wrappers,
}

/// `None` in place of the error that a non-blocking descriptor gives when it is not ready.
fn unless_blocked<T>(vm: &Vm, outcome: taipan_host::Result<T>) -> PyResult<Option<T>> {
    match outcome {
        Err(error) if error.would_block() => Ok(None),
        outcome => outcome.or_raise(vm).map(Some),
    }
}

fn open_by_name(vm: &Vm, name: &Value, mode: Mode, opener: Option<&Value>) -> PyResult<Fd> {
    let path = c_string(vm, name)?;
    let Some(opener) = opener else {
        let files = files(vm)?;
        let opened = blocking(vm, || files.open(At::from(&*path), mode.flags(), 0o666))?;
        return opened.or_raise_for(vm, &[name]);
    };
    let fd = vm.call(opener, &[name.clone(), Value::small_int(mode.flags())])?;
    fd.as_int().ok_or_else(|| vm.type_error("expected integer from opener"))?;
    match vm.to_integer(&fd, "C int")? {
        fd @ ..0 => Err(vm.value_error(format!("opener returned {fd}"))),
        fd => descriptors(vm)?.set_inheritable(fd, false).or_raise(vm).map(|()| fd),
    }
}

impl File {
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.fd.get().is_none()
    }

    fn fd(&self, vm: &Vm) -> PyResult<Fd> {
        self.fd.get().ok_or_else(|| vm.value_error("I/O operation on closed file"))
    }

    fn fd_for(&self, vm: &Vm, purpose: &str, is_allowed: fn(Mode) -> bool) -> PyResult<Fd> {
        let fd = self.fd(vm)?;
        if !is_allowed(self.mode.get()) {
            return Err(unsupported(vm, &format!("File not open for {purpose}")));
        }
        Ok(fd)
    }

    /// Reads once, at most `limit` bytes. `None` if nothing is ready.
    pub fn read_appending(
        &self,
        vm: &Vm,
        out: &mut Vec<u8>,
        limit: usize,
    ) -> PyResult<Option<usize>> {
        let fd = self.fd_for(vm, "reading", Mode::reads)?;
        vm.reserve(out, limit)?;
        unless_blocked(vm, crate::waits::read(vm, fd, out, limit)?)
    }

    /// Reads straight into the room of `out` until it has `len` bytes. If it gets fewer, returns
    /// whether that is because nothing is ready.
    pub fn fill(&self, vm: &Vm, out: &mut Ref<Bytes>, len: usize) -> PyResult<bool> {
        while let missing @ 1.. = len - out.len() {
            let fd = self.fd_for(vm, "reading", Mode::reads)?;
            match unless_blocked(vm, crate::waits::read_in_place(vm, fd, out, missing)?)? {
                count @ (None | Some(0)) => return Ok(count.is_none()),
                Some(_) => vm.poll()?,
            }
        }
        Ok(false)
    }

    /// `start` and the rest of the file. `None` if that is empty because nothing is ready.
    pub fn read_to_end(&self, vm: &Vm, start: &[u8]) -> PyResult<Option<Ref<Bytes>>> {
        let (fd, descriptors) = (self.fd(vm)?, descriptors(vm)?);
        let size = descriptors.status(fd).map_or(0, |status| status.size);
        let position = if size > 1 << 16 { descriptors.seek(fd, 0, sys::SEEK_CUR) } else { Ok(0) };
        let Ok(expected @ 1..) = usize::try_from(size - position.unwrap_or(0)) else {
            return self.read_unknown_rest(vm, start.to_vec());
        };
        // With one byte to spare, the read that finds the end needs no more room.
        let (mut out, most) =
            (vm.bytes_with_room(start, expected + 1)?, start.len() + expected + 1);
        let is_blocked = self.fill(vm, &mut out, most)?;
        match out.len() {
            0 if is_blocked => Ok(None),
            len if len == most => self.read_unknown_rest(vm, copy_of(&out)),
            len => Bytes::edit(vm, &mut out, len, |_| ()).map(|()| Some(out)),
        }
    }

    fn read_unknown_rest(&self, vm: &Vm, mut out: Vec<u8>) -> PyResult<Option<Ref<Bytes>>> {
        loop {
            let room = Some(out.capacity() - out.len()).filter(|room| *room > 0);
            let limit = room.unwrap_or(out.len().max(DEFAULT_BUFFER_SIZE));
            match self.read_appending(vm, &mut out, limit)? {
                None if out.is_empty() => return Ok(None),
                None | Some(0) => return vm.bytes_from_vec(out).map(Some),
                Some(_) => vm.poll()?,
            }
        }
    }

    /// Writes once. `None` if there is no room.
    pub fn write(&self, vm: &Vm, bytes: taipan_host::Outgoing<'_>) -> PyResult<Option<usize>> {
        let fd = self.fd_for(vm, "writing", Mode::writes)?;
        unless_blocked(vm, crate::waits::write(vm, fd, bytes)?)
    }

    fn move_to(&self, vm: &Vm, offset: i64, whence: i32) -> PyResult<taipan_host::Result<i64>> {
        let outcome = descriptors(vm)?.seek(self.fd(vm)?, offset, whence);
        if self.is_seekable.get().is_none() && outcome != Err(Error::Os(sys::EINVAL)) {
            self.is_seekable.set(Some(outcome.is_ok()));
        }
        Ok(outcome)
    }

    pub fn seek(&self, vm: &Vm, offset: i64, whence: i32) -> PyResult<i64> {
        self.move_to(vm, offset, whence)?.or_raise(vm)
    }

    fn release(&self, vm: &Vm) -> PyResult<()> {
        match self.fd.take().filter(|_| self.owns_descriptor.get()) {
            Some(fd) => descriptors(vm)?.close(fd).or_raise(vm),
            None => Ok(()),
        }
    }

    fn examine(&self, vm: &Vm, name: &Value) -> PyResult<()> {
        let status = descriptors(vm)?.status(self.fd(vm)?).or_raise(vm)?;
        if status.is_directory() {
            return Err(os_error(vm, Error::Os(sys::EISDIR), &[name]));
        }
        self.block_size.set(usize::try_from(status.block_size).unwrap_or(0));
        self.may_be_terminal.set(status.kind() == sys::S_IFCHR);
        self.is_seekable.set(status.is_regular_file().then_some(true));
        if self.mode.get().action != b'a' {
            return Ok(());
        }
        match self.move_to(vm, 0, sys::SEEK_END)? {
            Err(Error::Os(sys::ESPIPE)) => Ok(()),
            outcome => outcome.or_raise(vm).map(drop),
        }
    }
}

#[natives("FileIO")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<File>>> {
        vm.new_instance(class, File { owns_descriptor: Cell::new(true), ..File::default() })
    }

    #[method]
    fn __init__(
        vm: &Vm,
        stream: &Native<File>,
        #[named] file: &Value,
        #[default("r")] mode: &str,
        #[default(true)] closefd: bool,
        #[or_none] opener: Option<&Value>,
    ) -> PyResult<()> {
        stream.release(vm)?;
        let given = vm
            .has_index(file)
            .then(|| vm.suppress(Builtin::OverflowError, to_descriptor(vm, file)));
        let (given, spelling, mode) = (given.transpose()?.flatten(), mode, Mode::parse(vm, mode)?);
        vm.audit("open", || (file, spelling, mode.flags()))?;
        stream.fd.set(Some(match given {
            Some(..0) => return Err(vm.value_error("negative file descriptor")),
            Some(fd) => fd,
            None if closefd => open_by_name(vm, file, mode, opener)?,
            None => return Err(vm.value_error("Cannot use closefd=False with file name")),
        }));
        stream.mode.set(mode);
        if closefd && mode.writes() {
            vm.state::<crate::io::HasWrittenFiles>().0.set(true);
        }
        // A descriptor that was given stays the caller's if this fails.
        stream.owns_descriptor.set(given.is_none());
        let name = || vm.set_attr(&stream.to_value(), "name", file);
        let outcome = stream.examine(vm, file).and_then(|()| name());
        if outcome.is_err() {
            return finally(vm, outcome, || stream.release(vm));
        }
        stream.owns_descriptor.set(closefd);
        Ok(())
    }

    /// Read once, at most `size` bytes. Returns None if nothing is ready.
    #[method]
    fn read(
        vm: &Vm,
        file: &Native<File>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult {
        file.fd_for(vm, "reading", Mode::reads)?;
        if size.0 < 0 {
            return vm.value(readall(vm, file));
        }
        let mut data = Vec::new();
        vm.value(file.read_appending(vm, &mut data, size.limit())?.map(|_| data))
    }

    /// Read to the end.
    #[method]
    fn readall(vm: &Vm, file: &Native<File>) -> PyResult<Option<Ref<Bytes>>> {
        file.read_to_end(vm, &[])
    }

    /// Read once into the buffer, and return the count.
    #[method]
    fn readinto(vm: &Vm, file: &Native<File>, buffer: WritableBuffer) -> PyResult<Option<usize>> {
        // Other threads may use the buffer during the read.
        let mut data = Vec::new();
        let count = file.read_appending(vm, &mut data, buffer.len())?;
        buffer.bytes_mut(vm)?[..data.len()].copy_from_slice(&data);
        Ok(count)
    }

    /// Write once, and return how many bytes that took, or None if there is no room.
    #[method]
    fn write(vm: &Vm, file: &Native<File>, b: Buffer) -> PyResult<Option<usize>> {
        let count = file.write(vm, b.outgoing())?;
        // The handler of a signal that cut the write short belongs to this call.
        taipan_builtins::os::after_writing(vm).map(|()| count)
    }

    /// Move to a position, and return it.
    #[method]
    fn seek(vm: &Vm, file: &Native<File>, pos: i64, #[default(0)] whence: i32) -> PyResult<i64> {
        file.seek(vm, pos, whence)
    }

    /// Return the position.
    #[method]
    fn tell(vm: &Vm, file: &Native<File>) -> PyResult<i64> {
        file.seek(vm, 0, sys::SEEK_CUR)
    }

    /// Give the file a size, which by default is the position.
    #[method]
    fn truncate(vm: &Vm, file: &Native<File>, #[or_none] size: Option<i64>) -> PyResult<i64> {
        let fd = file.fd_for(vm, "writing", Mode::writes)?;
        let size = size.map_or_else(|| tell(vm, file), Ok)?;
        descriptors(vm)?.truncate(fd, size).or_raise(vm).map(|()| size)
    }

    /// Close the file. Closing it again does nothing.
    #[method]
    fn close(vm: &Vm, file: &Native<File>) -> PyResult<()> {
        if file.is_closed() {
            return Ok(());
        }
        finally(vm, vm.call_method(&file.to_value(), "flush", &[]), || file.release(vm))
    }

    /// Do nothing, since nothing is buffered.
    #[method]
    fn flush(vm: &Vm, file: &Native<File>) -> PyResult<()> {
        file.fd(vm).map(drop)
    }

    /// Say whether the position can be changed.
    #[method]
    fn seekable(vm: &Vm, file: &Native<File>) -> PyResult<bool> {
        file.fd(vm)?;
        file.is_seekable.get().map_or_else(|| Ok(file.move_to(vm, 0, sys::SEEK_CUR)?.is_ok()), Ok)
    }

    /// Say whether the file is open for reading.
    #[method]
    fn readable(vm: &Vm, file: &Native<File>) -> PyResult<bool> {
        file.fd(vm).map(|_| file.mode.get().reads())
    }

    /// Say whether the file is open for writing.
    #[method]
    fn writable(vm: &Vm, file: &Native<File>) -> PyResult<bool> {
        file.fd(vm).map(|_| file.mode.get().writes())
    }

    /// Return the file descriptor.
    #[method]
    fn fileno(vm: &Vm, file: &Native<File>) -> PyResult<Fd> {
        file.fd(vm)
    }

    /// Say whether the file is a terminal.
    #[method(alias = "_isatty_open_only")]
    fn isatty(vm: &Vm, file: &Native<File>) -> PyResult<bool> {
        Ok(descriptors(vm)?.is_terminal(file.fd(vm)?))
    }

    #[method]
    fn _dealloc_warn(vm: &Vm, file: &Native<File>, source: &Value) -> PyResult<()> {
        if file.is_closed() || !file.owns_descriptor.get() {
            return Ok(());
        }
        vm.warn(Builtin::ResourceWarning, &format!("unclosed file {}", vm.describe(source)))
    }

    #[method]
    fn __repr__(vm: &Vm, file: &Native<File>) -> PyResult<String> {
        guarded_repr(vm, &file.to_value(), || {
            let Some(fd) = file.fd.get() else { return Ok(" [closed]".to_owned()) };
            let name = match vm.find_attr(&file.to_value(), "name")? {
                Some(name) => format!("name={}", vm.repr(&name)?),
                None => format!("fd={fd}"),
            };
            let closes = if closefd(file) { "True" } else { "False" };
            Ok(format!(" {name} mode='{}' closefd={closes}", mode(file)))
        })
    }

    /// Whether the file is closed.
    #[getter]
    fn closed(file: &Native<File>) -> bool {
        file.is_closed()
    }

    /// Whether closing the stream closes the descriptor.
    #[getter]
    fn closefd(file: &Native<File>) -> bool {
        file.owns_descriptor.get()
    }

    #[getter]
    fn mode(file: &Native<File>) -> String {
        file.mode.get().spelling()
    }

    #[getter]
    fn _blksize(file: &Native<File>) -> usize {
        Some(file.block_size.get()).filter(|size| *size > 1).unwrap_or(DEFAULT_BUFFER_SIZE)
    }
}
