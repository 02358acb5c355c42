//! The buffering itself.
//!
//! Invariant: there is unread input or unsent output, never both. So the position is the raw
//! stream's, less the one and plus the other.

use std::time::Duration;

use taipan_builtins::buffer::Buffer;
use taipan_builtins::os::host;
use taipan_host::sys;
use taipan_object::prelude::*;

use super::{Buffered, raw};
use crate::io::file::File;
use crate::io::unmodified;

/// A read of more may be for far more than the stream has.
const MOST_SET_ASIDE: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Buffers {
    /// The bytes that come just before the raw stream's position.
    input: Vec<u8>,
    consumed: usize,
    output: Vec<u8>,
}

impl Footprint for Buffers {
    fn footprint(&self) -> usize {
        self.size()
    }
}

impl Buffers {
    pub fn new(vm: &Vm, capacity: usize, reads: bool) -> PyResult<Buffers> {
        let mut buffers = Buffers::default();
        vm.reserve(if reads { &mut buffers.input } else { &mut buffers.output }, capacity)?;
        Ok(buffers)
    }

    pub fn size(&self) -> usize {
        self.input.capacity() + self.output.capacity()
    }

    fn unread(&self) -> &[u8] {
        &self.input[self.consumed..]
    }

    fn consume(&mut self, limit: usize) -> &[u8] {
        let (start, count) = (self.consumed, limit.min(self.unread().len()));
        self.consumed += count;
        &self.input[start..self.consumed]
    }

    fn discard_input(&mut self) {
        self.input.clear();
        self.consumed = 0;
    }
}

/// One thread's exclusive use of a stream. It holds the buffers, since calls to the raw stream can
/// run Python code and let other threads run.
pub(super) struct Session<'a> {
    vm: &'a Vm,
    stream: &'a Buffered,
    pub raw: Value,
    capacity: usize,
    buffers: Buffers,
}

impl Drop for Session<'_> {
    #[inline]
    fn drop(&mut self) {
        std::mem::swap(&mut self.stream.buffers.borrow_mut().0, &mut self.buffers);
        self.stream.user.set(None);
    }
}

/// So many bytes of the unread input as `measure` says, which needs no session.
#[inline(always)]
pub(super) fn take_buffered(
    vm: &Vm,
    stream: &Buffered,
    measure: impl FnOnce(&[u8]) -> Option<usize>,
) -> PyResult<Option<Ref<Bytes>>> {
    stream.raw.get(vm)?;
    // While there is a session, that has the buffers and these are empty.
    let buffers = &mut stream.buffers.borrow_mut().0;
    let count =
        measure(buffers.unread()).filter(|count| (1..=buffers.unread().len()).contains(count));
    Ok(count.map(|count| vm.new_bytes(buffers.consume(count))))
}

/// Adds to the output, if that is all there is to do and so needs no session.
#[inline(always)]
pub(super) fn add_to_buffered(vm: &Vm, stream: &Buffered, data: &[u8]) -> PyResult<bool> {
    let Buffers { input, output, .. } = &mut stream.buffers.borrow_mut().0;
    let fits = output.len() + data.len() <= stream.capacity.get();
    if !(fits && input.is_empty() && stream.is_idle() && stream.raw.is_open_file()) {
        return Ok(false);
    }
    vm.append_bytes(output, data).map(|()| true)
}

#[cold]
fn wait_until_free(vm: &Vm, stream: &Native<Buffered>) -> PyResult<()> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(5);
    let (clocks, mut pause) = (host(vm).clocks(), Duration::from_micros(10));
    while let Some(user) = stream.user.get() {
        if user == vm.thread_id() {
            let stream = vm.describe(&stream.to_value());
            return Err(vm.runtime_error(format!("reentrant call inside {stream}")));
        }
        // A signal only shortens the pause.
        let _ = vm.without_turn(|| clocks.sleep(pause));
        pause = LONGEST_PAUSE.min(pause * 2);
        vm.check_pending()?;
    }
    Ok(())
}

impl<'a> Session<'a> {
    #[inline]
    pub fn begin(vm: &'a Vm, stream: &'a Native<Buffered>) -> PyResult<Session<'a>> {
        if stream.user.get().is_some() {
            wait_until_free(vm, stream)?;
        }
        let (raw, capacity) = (stream.raw.get(vm)?, stream.capacity.get());
        stream.user.set(Some(vm.thread_id()));
        Ok(Session { vm, stream, raw, capacity, buffers: stream.buffers.take().0 })
    }

    pub fn close(&mut self) -> PyResult<()> {
        self.buffers = Buffers::default();
        self.vm.call_method(&self.raw, Name::close, &[]).map(drop)
    }

    /// Reads once past the buffer, which must have nothing unread.
    fn read_raw(&mut self, out: &mut Vec<u8>, limit: usize) -> PyResult<Option<usize>> {
        self.flush()?;
        self.buffers.discard_input();
        raw::read(self.vm, &self.raw, out, limit)
    }

    /// Reads once into the buffer, which must have nothing unread.
    fn fill(&mut self) -> PyResult<Option<usize>> {
        self.flush()?;
        self.buffers.discard_input();
        raw::read(self.vm, &self.raw, &mut self.buffers.input, self.capacity)
    }

    pub fn peek(&mut self) -> PyResult<&[u8]> {
        if self.buffers.unread().is_empty() {
            self.fill()?;
        }
        Ok(self.buffers.unread())
    }

    /// Reads until there are `size` bytes, or the raw stream ends or is not ready.
    #[inline]
    pub fn read(&mut self, size: usize) -> PyResult<Option<Ref<Bytes>>> {
        if size <= self.buffers.unread().len() {
            return Ok(Some(self.vm.new_bytes(self.buffers.consume(size))));
        }
        let is_file = unmodified::<File>(self.vm, &self.raw).is_some();
        if size > raw::LARGEST_SPARE && (!is_file || size <= MOST_SET_ASIDE) {
            return self.read_in_parts(size);
        }
        let mut out = self.buffers.consume(size).to_vec();
        while out.len() < size {
            let missing = size - out.len();
            let count = match missing - missing % self.capacity {
                0 => self.fill()?.inspect(|_| out.extend_from_slice(self.buffers.consume(missing))),
                whole_blocks => self.read_raw(&mut out, whole_blocks)?,
            };
            match count {
                None if out.is_empty() => return Ok(None),
                None | Some(0) => break,
                Some(_) => {}
            }
        }
        self.vm.bytes_from_vec(out).map(Some)
    }

    /// As [`Session::read`], for a large size. A file is read straight into the result, and the parts
    /// that another stream gives are copied there while they are in the cache.
    fn read_in_parts(&mut self, size: usize) -> PyResult<Option<Ref<Bytes>>> {
        let (vm, start) = (self.vm, self.buffers.consume(size));
        let mut out = vm.bytes_with_room(start, (size - start.len()).min(MOST_SET_ASIDE))?;
        self.flush()?;
        self.buffers.discard_input();
        let file = unmodified::<File>(vm, &self.raw);
        if file.map(|it| it.fill(vm, &mut out, size)).transpose()? == Some(true) && out.is_empty() {
            return Ok(None);
        }
        while file.is_none() && out.len() < size {
            let limit = (size - out.len()).min(raw::LARGEST_SPARE);
            match raw::read_through_view(vm, &self.raw, limit, |it| {
                Bytes::append(vm, &mut out, it)
            })? {
                None if out.is_empty() => return Ok(None),
                None | Some(0) => break,
                Some(_) => {}
            }
        }
        // This gives back the room if most of it has stayed empty.
        let len = out.len();
        Bytes::edit(vm, &mut out, len, |_| ()).map(|()| Some(out))
    }

    /// What is buffered, or else what one read gives.
    pub fn read_once(&mut self, size: usize) -> PyResult<Option<Ref<Bytes>>> {
        if size == 0 || !self.buffers.unread().is_empty() {
            return self.read(size.min(self.buffers.unread().len()));
        }
        let mut out = Vec::new();
        self.read_raw(&mut out, size)?.map(|_| self.vm.bytes_from_vec(out)).transpose()
    }

    /// As [`Session::read_once`], but a request for more than a block gets both.
    pub fn read_generously(&mut self, size: usize) -> PyResult<Option<Ref<Bytes>>> {
        let mut out = self.buffers.consume(size).to_vec();
        let missing = size - out.len();
        let count = if missing > self.capacity {
            self.read_raw(&mut out, missing)?
        } else if out.is_empty() && size > 0 {
            self.fill()?.inspect(|_| out.extend_from_slice(self.buffers.consume(size)))
        } else {
            Some(0)
        };
        (count.is_some() || !out.is_empty()).then(|| self.vm.bytes_from_vec(out)).transpose()
    }

    pub fn read_to_end(&mut self) -> PyResult<Option<Ref<Bytes>>> {
        self.flush()?;
        let start = self.buffers.unread().to_vec();
        self.buffers.discard_input();
        raw::read_all(self.vm, &self.raw, &start)
    }

    pub fn read_line(&mut self, limit: usize) -> PyResult<Ref<Bytes>> {
        let mut line = Vec::new();
        loop {
            let (unread, room) = (self.buffers.unread(), limit - line.len());
            let end = memchr::memchr(b'\n', unread).map(|newline| room.min(newline + 1));
            let end = end.or((room <= unread.len()).then_some(room));
            let part = self.buffers.consume(end.unwrap_or(room));
            if end.is_some() && line.is_empty() {
                return Ok(self.vm.new_bytes(part));
            }
            self.vm.reserve(&mut line, part.len())?;
            line.extend_from_slice(part);
            if end.is_some() || self.fill()?.unwrap_or(0) == 0 {
                return self.vm.bytes_from_vec(line);
            }
        }
    }

    #[cold]
    fn blocked(&self, written: usize) -> Raised {
        let message = self.vm.new_str("write could not complete without blocking").into();
        let arguments = [Value::small_int(sys::EAGAIN), message, self.vm.new_int(written as i64)];
        self.vm.raise_call(self.vm.class(Builtin::BlockingIOError), &arguments)
    }

    /// Sends the output. False if the raw stream has no room for all of it.
    fn drain(&mut self) -> PyResult<bool> {
        if self.buffers.output.is_empty() {
            return Ok(true);
        }
        let mut sent = 0;
        let outcome = raw::write_bytes(self.vm, &self.raw, &self.buffers.output, &mut sent);
        self.buffers.output.drain(..sent);
        outcome
    }

    fn flush(&mut self) -> PyResult<()> {
        if self.drain()? { Ok(()) } else { Err(self.blocked(0)) }
    }

    /// Gives unread input back to the raw stream.
    #[inline]
    fn rewind(&mut self) -> PyResult<()> {
        let unread = self.buffers.unread().len();
        if unread > 0 {
            raw::seek(self.vm, &self.raw, -(unread as i64), sys::SEEK_CUR)?;
        }
        self.buffers.discard_input();
        Ok(())
    }

    /// Leaves nothing buffered, so that the raw stream is at the position.
    pub fn synchronize(&mut self) -> PyResult<()> {
        self.flush().and_then(|()| self.rewind())
    }

    #[inline]
    pub fn write(&mut self, data: Buffer) -> PyResult<()> {
        self.rewind()?;
        if self.buffers.output.len() + data.len() > self.capacity {
            return self.write_through(&data);
        }
        self.buffers.output.extend_from_slice(&data.bytes());
        Ok(())
    }

    fn write_through(&mut self, data: &Buffer) -> PyResult<()> {
        let mut sent = 0;
        if self.drain()? {
            let enough = data.len().saturating_sub(self.capacity);
            raw::write_buffer(self.vm, &self.raw, data, enough, &mut sent)?;
        }
        let rest = &data.bytes()[sent..];
        let kept = rest.len().min(self.capacity.saturating_sub(self.buffers.output.len()));
        self.buffers.output.extend_from_slice(&rest[..kept]);
        if kept == rest.len() { Ok(()) } else { Err(self.blocked(sent + kept)) }
    }

    pub fn position(&self) -> PyResult<i64> {
        let lead = self.buffers.output.len() as i64 - self.buffers.unread().len() as i64;
        Ok(raw::tell(self.vm, &self.raw)?.saturating_add(lead).max(0))
    }

    pub fn seek(&mut self, mut offset: i64, whence: i32) -> PyResult<i64> {
        if whence <= sys::SEEK_CUR && !self.buffers.unread().is_empty() {
            let here = self.position()?;
            let step = if whence == sys::SEEK_CUR { offset } else { offset.saturating_sub(here) };
            let index = self.buffers.consumed.checked_add_signed(step as isize);
            if let Some(index) = index.filter(|index| *index <= self.buffers.input.len()) {
                self.buffers.consumed = index;
                return Ok(here.saturating_add(step).max(0));
            }
        }
        self.flush()?;
        if whence == sys::SEEK_CUR {
            offset = offset.saturating_sub(self.buffers.unread().len() as i64);
        }
        raw::seek(self.vm, &self.raw, offset, whence).inspect(|_| self.buffers.discard_input())
    }
}
