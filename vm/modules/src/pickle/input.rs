//! The bytes of a pickle on their way in. No more is taken from a file than the pickle has.

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::malformed;

/// How much to ask of `peek`, and the least that is read at once of something huge.
const CHUNK: usize = 128 << 10;

#[derive(Clone, Trace)]
pub(super) struct File {
    read: Value,
    readline: Value,
    peek: Option<Value>,
}

impl File {
    pub fn of(vm: &Vm, file: &Value) -> PyResult<File> {
        let peek = vm.find_attr(file, "peek")?;
        match (vm.find_attr(file, "read")?, vm.find_attr(file, "readline")?) {
            (Some(read), Some(readline)) => Ok(File { read, readline, peek }),
            _ => Err(vm.type_error("file must have 'read' and 'readline' attributes")),
        }
    }
}

pub(super) struct Input {
    bytes: Vec<u8>,
    at: usize,
    /// Whether the bytes came from `peek`, and so are still in the file.
    is_preview: bool,
    file: Option<File>,
    /// Without a file, the data that has not been taken yet. The pickle may be a small part of it.
    rest: Option<Buffer>,
}

#[cold]
pub(super) fn truncated(vm: &Vm) -> Raised {
    malformed(vm, "pickle data was truncated")
}

fn call(vm: &Vm, method: &Value, size: Option<usize>) -> PyResult<Buffer> {
    Buffer::new(vm, &vm.call(method, size.map(|size| vm.new_int(size as i64)).as_slice())?)
}

impl Input {
    pub fn of_bytes(data: Buffer) -> Input {
        Input { rest: Some(data), ..Input::new(None) }
    }

    pub fn of_file(vm: &Vm, file: &Value) -> PyResult<Input> {
        File::of(vm, file).map(Some).map(Input::new)
    }

    pub fn new(file: Option<File>) -> Input {
        Input { bytes: Vec::new(), at: 0, is_preview: false, file, rest: None }
    }

    fn append(&mut self, vm: &Vm, more: &Buffer) -> PyResult<()> {
        vm.reserve(&mut self.bytes, more.len())
            .map(|()| self.bytes.extend_from_slice(&more.bytes()))
    }

    /// Takes at least `count` more bytes of the data, if it has them. Says whether it had any.
    fn take_from_rest(&mut self, vm: &Vm, count: usize) -> PyResult<bool> {
        let Some(rest) = self.rest.take().filter(|rest| !rest.is_empty()) else { return Ok(false) };
        let count =
            count.max((2 * self.bytes.capacity()).clamp(CHUNK / 64, CHUNK / 2)).min(rest.len());
        self.rest = Some(rest.part(count..rest.len()));
        self.append(vm, &rest.part(0..count)).map(|()| true)
    }

    /// Leaves the file just after what has been used, and keeps only what the file no longer has.
    pub fn settle(&mut self, vm: &Vm) -> PyResult<()> {
        let used = std::mem::take(&mut self.at);
        if let Some(file) = self.file.as_ref().filter(|_| std::mem::take(&mut self.is_preview)) {
            self.bytes.clear();
            return call(vm, &file.read, Some(used)).map(drop);
        }
        self.bytes.drain(..used);
        Ok(())
    }

    /// Returns whether `count` bytes could be made ready.
    #[inline(always)]
    pub fn ensure(&mut self, vm: &Vm, count: usize) -> PyResult<bool> {
        if count <= self.bytes.len() - self.at { Ok(true) } else { self.fetch(vm, count) }
    }

    #[inline(never)]
    fn fetch(&mut self, vm: &Vm, count: usize) -> PyResult<bool> {
        self.settle(vm)?;
        let Some(file) = self.file.clone() else {
            self.take_from_rest(vm, count - self.bytes.len())?;
            return Ok(count <= self.bytes.len());
        };
        if let Some(peek) = file.peek.filter(|_| self.bytes.is_empty() && count < CHUNK)
            && let Some(preview) =
                vm.suppress(Builtin::NotImplementedError, call(vm, &peek, Some(CHUNK)))?
            && preview.len() >= count
        {
            self.is_preview = true;
            return self.append(vm, &preview).map(|()| true);
        }
        // A damaged length is found out before much memory is spent on it.
        while self.bytes.len() < count {
            let wanted = (count - self.bytes.len()).min(self.bytes.len().max(8 * CHUNK));
            let more = call(vm, &file.read, Some(wanted))?;
            self.append(vm, &more)?;
            if more.len() < wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub fn take(&mut self, vm: &Vm, count: usize) -> PyResult<&[u8]> {
        if !self.ensure(vm, count)? {
            return Err(truncated(vm));
        }
        self.at += count;
        Ok(&self.bytes[self.at - count..self.at])
    }

    /// `None` at the end of the input.
    #[inline(always)]
    pub fn opcode(&mut self, vm: &Vm) -> PyResult<Option<u8>> {
        if self.at == self.bytes.len() && !self.fetch(vm, 1)? {
            return Ok(None);
        }
        self.at += 1;
        Ok(self.bytes.get(self.at - 1).copied())
    }

    /// An unsigned number of `width` bytes, the least significant first.
    #[inline(always)]
    pub fn number(&mut self, vm: &Vm, width: usize) -> PyResult<u64> {
        Ok(self.take(vm, width)?.iter().rfold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    #[inline(always)]
    pub fn size(&mut self, vm: &Vm, width: usize) -> PyResult<usize> {
        let size = isize::try_from(self.number(vm, width)?).map(isize::unsigned_abs);
        size.map_err(|_| {
            vm.overflow_error(format!(
                "a length exceeds system's maximum size of {} bytes",
                isize::MAX
            ))
        })
    }

    /// Data that follows its length.
    #[inline(always)]
    pub fn counted(&mut self, vm: &Vm, width: usize) -> PyResult<&[u8]> {
        let size = self.size(vm, width)?;
        self.take(vm, size)
    }

    /// Without the line break.
    pub fn line(&mut self, vm: &Vm) -> PyResult<&[u8]> {
        let end = |input: &Input| input.bytes[input.at..].iter().position(|byte| *byte == b'\n');
        if let (None, Some(file)) = (end(self), self.file.clone()) {
            self.settle(vm)?;
            self.append(vm, &call(vm, &file.readline, None)?)?;
        }
        while end(self).is_none() && self.take_from_rest(vm, self.bytes.len() - self.at)? {}
        let len = end(self).ok_or_else(|| truncated(vm))?;
        Ok(&self.take(vm, len + 1)?[..len])
    }
}
