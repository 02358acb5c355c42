//! Deflate and inflate, set up from the numbers that zlib's interface uses.

use taipan_builtins::buffer::Buffer;
use taipan_compress::{Code, Deflate, Inflate};
use taipan_object::prelude::*;

use super::ERROR;
use crate::compression::{Engine, Fault, run};
use crate::offload;

pub(super) const NO_FLUSH: i32 = 0;
pub(super) const FINISH: i32 = 4;

#[cold]
pub(super) fn failure(vm: &Vm, code: Code, activity: &str, reason: Option<&str>) -> Raised {
    let reason = reason.or(match code {
        Code::MEMORY => return vm.memory_error(),
        Code::BUFFER => Some("incomplete or truncated stream"),
        Code::DATA => Some("invalid input data"),
        Code::STREAM => Some("inconsistent stream state"),
        _ => None,
    });
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    vm.raise(&ERROR, format!("Error {} while {activity}{reason}", code.0))
}

fn fault(code: Code, activity: &'static str, reason: Option<&'static str>) -> Fault {
    Box::new(move |vm| failure(vm, code, activity, reason))
}

pub(super) struct Deflater {
    pub stream: Deflate,
    /// At level 0.
    only_stores: bool,
    /// In bytes.
    pub footprint: usize,
}

impl Deflater {
    pub fn new(level: i32, window_bits: i32, memory: i32, strategy: i32) -> Result<Deflater, Code> {
        let stream = Deflate::new(level, window_bits, memory, strategy)?;
        let footprint = (8 << 10) + (4 << (window_bits.unsigned_abs() % 16)) + (512 << memory);
        Ok(Deflater { stream, only_stores: level == 0, footprint })
    }

    pub fn try_clone(&mut self) -> Result<Deflater, Code> {
        Ok(Deflater { stream: self.stream.try_clone()?, ..*self })
    }

    pub fn write(&mut self, vm: &Vm, data: Buffer, flush: i32) -> PyResult<Vec<u8>> {
        if self.only_stores || !matches!(flush, NO_FLUSH | FINISH) {
            return self.write_in_blocks(vm, data, flush);
        }
        Ok(run(vm, self, || data.bytes(), usize::MAX, flush == FINISH)?.output)
    }

    /// Where zlib cuts stored blocks, and whether it marks a flush twice, depends on the sizes of
    /// the buffers. So these are the sizes that CPython offers. Neither job takes longer than a copy.
    fn write_in_blocks(&mut self, vm: &Vm, data: Buffer, flush: i32) -> PyResult<Vec<u8>> {
        const POWERS: [u32; 17] =
            [15, 16, 18, 20, 22, 23, 24, 24, 25, 25, 25, 25, 26, 26, 27, 27, 28];
        let data = offload::steady(vm, data)?;
        let (stream, mut output) = (&mut self.stream, Vec::new());
        let start = stream.totals;
        for block in 0.. {
            let unread = (stream.totals.read - start.read) as usize..data.len();
            let more_than_enough = unread.len() + unread.len() / 32 + (512 << 10);
            let room = more_than_enough.min(1 << POWERS[block.min(POWERS.len() - 1)]);
            let filled = output.len();
            vm.reserve(&mut output, room)?;
            output.resize(filled + room, 0);
            let has_ended = offload::with_bytes(vm, data.bytes(), unread, |part| {
                stream.step(part, &mut output[filled..], flush)
            });
            let activity = if flush == NO_FLUSH { "compressing data" } else { "flushing" };
            let has_ended = has_ended.map_err(|code| failure(vm, code, activity, None))?;
            output.truncate((stream.totals.written - start.written) as usize);
            vm.burn(((output.len() - filled) / 16) as u32)?;
            let has_read_all = stream.totals.read - start.read == data.len() as u64;
            if has_ended || has_read_all && output.len() < filled + room {
                break;
            }
        }
        Ok(output)
    }
}

impl Engine for Deflater {
    fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<bool, Fault> {
        let has_ended = self.stream.step(input, output, if is_last { FINISH } else { NO_FLUSH });
        has_ended.map_err(|code| fault(code, "compressing data", None))
    }

    fn totals(&self) -> (u64, u64) {
        (self.stream.totals.read, self.stream.totals.written)
    }
}

pub(super) struct Inflater {
    stream: Inflate,
    dictionary: Vec<u8>,
}

impl Inflater {
    pub fn new(window_bits: i32, dictionary: Vec<u8>) -> Result<Inflater, Code> {
        if !matches!(window_bits, -15..=-8 | 0 | 8..=16 | 24..=32 | 40..=47) {
            return Err(Code::STREAM);
        }
        let mut stream = Inflate::new(window_bits)?;
        // Only a header can ask for the dictionary.
        if window_bits < 0 && !dictionary.is_empty() {
            stream.set_dictionary(&dictionary)?;
        }
        Ok(Inflater { stream, dictionary })
    }

    pub fn try_clone(&mut self) -> Result<Inflater, Code> {
        Ok(Inflater { stream: self.stream.try_clone()?, dictionary: self.dictionary.clone() })
    }

    /// In bytes, with the largest window.
    pub fn footprint(&self) -> usize {
        (48 << 10) + self.dictionary.capacity()
    }
}

impl Engine for Inflater {
    fn step(&mut self, input: &[u8], output: &mut [u8], _: bool) -> Result<bool, Fault> {
        let before = self.stream.totals.read;
        match self.stream.step(input, output) {
            Err(Code::NEED_DICTIONARY) if !self.dictionary.is_empty() => {
                let dictionary = std::mem::take(&mut self.dictionary);
                let primed = self.stream.set_dictionary(&dictionary);
                primed.map_err(|code| fault(code, "setting zdict", None))?;
                self.step(&input[(self.stream.totals.read - before) as usize..], output, false)
            }
            Err(code) => Err(fault(code, "decompressing data", self.stream.complaint())),
            Ok(has_ended) => Ok(has_ended),
        }
    }

    fn totals(&self) -> (u64, u64) {
        (self.stream.totals.read, self.stream.totals.written)
    }
}
