//! The bytes of a pickle on their way out, cut into frames.

use taipan_object::prelude::*;

use super::opcode::FRAME;

/// A frame is ended once it has so many bytes, and data of this size is written outside any.
const FRAME_TARGET: usize = 64 << 10;
/// Shorter frames are not worth their header.
const SHORTEST_FRAME: usize = 4;
const FRAME_HEADER: usize = 9;

pub(super) struct Output {
    bytes: ByteBuf,
    /// The file's `write`.
    sink: Option<Value>,
    /// Where the open frame's header is. `None` without framing.
    frame: Option<usize>,
}

impl Output {
    pub fn new(sink: Option<Value>) -> Output {
        Output { bytes: ByteBuf::with_capacity(256), sink, frame: None }
    }

    pub fn start_frame(&mut self) {
        self.frame = Some(self.bytes.len());
        self.bytes.extend([FRAME; FRAME_HEADER]);
    }

    /// Returns whether a frame was open.
    fn end_frame(&mut self) -> bool {
        let Some(header) = self.frame.take() else { return false };
        match self.bytes.len() - header - FRAME_HEADER {
            ..SHORTEST_FRAME => self.bytes.remove_range(header..header + FRAME_HEADER),
            size => self.bytes[header + 1..header + FRAME_HEADER]
                .copy_from_slice(&(size as u64).to_le_bytes()),
        }
        true
    }

    #[inline]
    pub fn op(&mut self, opcode: u8) {
        self.bytes.push(opcode);
    }

    #[inline(always)]
    pub fn op_with(&mut self, opcode: u8, operand: &[u8]) {
        self.bytes.push(opcode);
        self.bytes.extend_from_slice(operand);
    }

    pub fn line(&mut self, opcode: u8, text: impl AsRef<[u8]>) {
        self.op_with(opcode, text.as_ref());
        self.op(b'\n');
    }

    /// An opcode, the length of `data` in `width` bytes, and `data`.
    #[inline(always)]
    pub fn counted(&mut self, vm: &Vm, opcode: u8, width: usize, data: &[u8]) -> PyResult<()> {
        let length = &(data.len() as u64).to_le_bytes()[..width];
        if data.len() >= FRAME_TARGET {
            return self.unframed(vm, opcode, length, data);
        }
        self.op_with(opcode, length);
        self.bytes.extend_from_slice(data);
        Ok(())
    }

    #[cold]
    fn unframed(&mut self, vm: &Vm, opcode: u8, length: &[u8], data: &[u8]) -> PyResult<()> {
        let was_framing = self.end_frame();
        self.op_with(opcode, length);
        match self.sink.clone() {
            Some(sink) => {
                self.flush(vm)?;
                vm.call(&sink, &[vm.value(data)?])?;
            }
            None => self.bytes.extend_from_slice(data),
        }
        if was_framing {
            self.start_frame();
        }
        Ok(())
    }

    fn flush(&mut self, vm: &Vm) -> PyResult<()> {
        if let Some(sink) = &self.sink {
            vm.call(sink, &[vm.value(&self.bytes[..])?])?;
            self.bytes.clear();
        }
        Ok(())
    }

    /// Called between objects, where a frame may end.
    #[inline]
    pub fn boundary(&mut self, vm: &Vm) -> PyResult<()> {
        vm.spend(1)?;
        if self.frame.is_some_and(|header| self.bytes.len() - header >= FRAME_HEADER + FRAME_TARGET)
        {
            self.end_frame();
            self.flush(vm)?;
            self.start_frame();
        }
        Ok(())
    }

    /// What has not gone to a file.
    pub fn finish(mut self, vm: &Vm) -> PyResult<ByteBuf> {
        self.end_frame();
        self.flush(vm).map(|()| self.bytes)
    }
}
