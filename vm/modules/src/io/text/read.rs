//! Reading text, a chunk of bytes at a time.

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::TextWrapper;
use super::codec::DecoderState;
use crate::io::newline::Newline;
use crate::io::{call_patiently, unsupported};

/// The most that a large `read` asks for at once.
const LARGEST_CHUNK: usize = 1 << 20;

fn input_bytes(vm: &Vm, input: &Value, method: &str) -> PyResult<Buffer> {
    if input.is_none() {
        return Err(vm.raise(Builtin::BlockingIOError, "Read returned None."));
    }
    let buffer = Buffer::find(vm, input)?.ok_or_else(|| {
        vm.type_error(format!(
            "underlying {method}() should have returned a bytes-like object, not '{}'",
            vm.type_name(input)
        ))
    })?;
    buffer.snapshot(vm)
}

impl TextWrapper {
    /// Forgets what was read ahead.
    #[inline]
    pub(super) fn discard_input(&self) {
        if self.decoded.take().is_some() || self.snapshot.borrow().is_some() {
            self.consumed.set(0);
            self.snapshot.take();
        }
    }

    pub(super) fn set_decoded(&self, text: Ref<Str>, consumed: usize) {
        self.decoded.set(text);
        self.consumed.set(consumed);
    }

    #[inline(always)]
    fn prepare_to_read(&self, vm: &Vm) -> PyResult<()> {
        self.check_open(vm)?;
        if !self.decoder.exists() {
            return Err(unsupported(vm, "not readable"));
        }
        self.send_pending(vm)
    }

    /// Replaces the decoded text with that of the next bytes. False at the end of the stream.
    fn read_chunk(&self, vm: &Vm, wanted: usize) -> PyResult<bool> {
        let before = self.is_telling.get().then(|| self.decoder.state(vm)).transpose()?;
        let method = if self.has_read1.get() { "read1" } else { "read" };
        let size = vm.value(wanted.min(LARGEST_CHUNK).max(self.chunk_size.get()))?;
        let input = call_patiently(vm, &self.buffer.get(vm)?, method, &[size])?;
        let input = input_bytes(vm, &input, method)?;
        let text = self.decoder.decode(vm, &input.bytes(), input.is_empty())?;
        let has_more = !input.is_empty() || !text.is_empty();
        self.set_decoded(text, 0);
        if let Some(DecoderState { input: mut all, flags }) = before {
            all.extend_from_slice(&input.bytes());
            self.snapshot.replace(Untraced(Some(DecoderState { input: all, flags })));
        }
        Ok(has_more)
    }

    /// Reads `limit` characters, or to the end of the stream or, with `newline`, of the line.
    fn read_until(
        &self,
        vm: &Vm,
        mut limit: usize,
        newline: Option<Newline>,
    ) -> PyResult<Ref<Str>> {
        let mut earlier = TextBuf::new();
        loop {
            let decoded = self.decoded.get().unwrap_or_else(|| vm.empty_str().to_ref());
            let mut part = &decoded.text()[self.consumed.get()..];
            // Only `\r\n` as the one ending can be split between two chunks.
            let completes_ending = newline == Some(Newline::Only("\r\n"))
                && earlier.as_bytes().ends_with(b"\r")
                && part.as_bytes().starts_with(b"\n");
            let allowed =
                if limit < part.byte_len() { part.offset_of(limit) } else { part.byte_len() };
            part = &part[..allowed];
            let line_end = match completes_ending {
                true => Some(1),
                false => newline.and_then(|newline| newline.line_end(part.as_bytes())),
            };
            part = &part[..line_end.unwrap_or(allowed)];
            self.consumed.set(self.consumed.get() + part.byte_len());
            if limit != usize::MAX {
                limit -= part.count_code_points();
            }
            let is_done = line_end.is_some() || limit == 0;
            if is_done && earlier.is_empty() {
                return Ok(vm.new_str(part));
            }
            vm.check_str_size(earlier.byte_len() + part.byte_len())?;
            earlier.push_text(part);
            if is_done {
                return vm.try_new_str(&earlier);
            }
            if !self.read_chunk(vm, if newline.is_some() { 0 } else { limit })? {
                self.discard_input();
                return vm.try_new_str(&earlier);
            }
        }
    }

    #[inline(always)]
    pub(super) fn read_line(&self, vm: &Vm, limit: usize) -> PyResult<Ref<Str>> {
        self.prepare_to_read(vm)?;
        if let Some(decoded) = self.decoded.get().filter(|_| limit == usize::MAX) {
            let start = self.consumed.get();
            if let Some(length) = self.newline.get().line_end(&decoded.as_bytes()[start..]) {
                self.consumed.set(start + length);
                return Ok(decoded.part(vm, &decoded.text()[start..start + length]));
            }
        }
        self.read_until(vm, limit, Some(self.newline.get()))
    }

    pub(super) fn read(&self, vm: &Vm, count: usize) -> PyResult<Ref<Str>> {
        self.prepare_to_read(vm)?;
        self.read_until(vm, count, None)
    }

    pub(super) fn read_to_end(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        self.prepare_to_read(vm)?;
        let input = input_bytes(vm, &self.buffer.call(vm, "read", &[])?, "read")?;
        let rest = self.decoder.decode(vm, &input.bytes(), true)?;
        let unread = self.decoded.get().map(|text| vm.new_str(&text.text()[self.consumed.get()..]));
        self.discard_input();
        unread.map_or(Ok(rest.clone()), |unread| unread.concat(vm, &rest))
    }
}
