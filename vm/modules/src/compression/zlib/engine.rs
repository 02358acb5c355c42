//! Deflate and inflate, set up from the numbers that zlib's interface uses.

use taipan_object::prelude::*;
use zlib_rs::{
    Deflate, DeflateConfig, DeflateFlush, Inflate, InflateError, InflateFlush, Status, Strategy,
};

use super::ERROR;
use crate::compression::{Engine, Fault};

pub(super) const STREAM_ERROR: i32 = -2;

#[cold]
pub(super) fn failure(vm: &Vm, code: i32, activity: &str, reason: Option<&str>) -> Raised {
    let reason = reason.or(match code {
        -5 => Some("incomplete or truncated stream"),
        -3 => Some("invalid input data"),
        STREAM_ERROR => Some("inconsistent stream state"),
        _ => None,
    });
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    vm.raise(&ERROR, format!("Error {code} while {activity}{reason}"))
}

fn fault(code: i32, activity: &'static str, reason: Option<&str>) -> Fault {
    let reason = reason.map(str::to_owned);
    Box::new(move |vm| failure(vm, code, activity, reason.as_deref()))
}

pub(super) struct Deflater {
    pub stream: Deflate,
    /// What the last step does.
    pub flush: DeflateFlush,
}

impl Deflater {
    /// `None` if a setting is out of range.
    pub fn new(level: i32, window_bits: i32, mem_level: i32, strategy: i32) -> Option<Deflater> {
        let strategy = Strategy::try_from(strategy).ok()?;
        let is_valid =
            matches!((level, window_bits, mem_level), (-1..=9, -15..=-9 | 8..=15 | 25..=31, 1..=9));
        let config =
            DeflateConfig { level, window_bits, mem_level, strategy, ..DeflateConfig::default() };
        is_valid.then(|| Deflater {
            stream: Deflate::new_with_config(config),
            flush: DeflateFlush::Finish,
        })
    }
}

impl Engine for Deflater {
    fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<bool, Fault> {
        let before = self.stream.total_out();
        let status = self.stream.compress(
            input,
            output,
            if is_last { self.flush } else { DeflateFlush::NoFlush },
        );
        let status = status.map_err(|error| fault(error as i32, "compressing data", None))?;
        // A flush is complete once it leaves room to spare.
        Ok(status == Status::StreamEnd
            || is_last && self.stream.total_out() - before < output.len() as u64)
    }

    fn totals(&self) -> (u64, u64) {
        (self.stream.total_in(), self.stream.total_out())
    }
}

pub(super) struct Inflater {
    stream: Inflate,
    dictionary: Vec<u8>,
}

impl Inflater {
    /// `None` if `window_bits` is out of range.
    pub fn new(window_bits: i32, dictionary: Vec<u8>) -> Option<Inflater> {
        if !matches!(window_bits, -15..=-8 | 0 | 8..=16 | 24..=32 | 40..=47) {
            return None;
        }
        let mut stream = Inflate::new(window_bits >= 0, window_bits.unsigned_abs() as u8);
        // Only a header can ask for the dictionary.
        if window_bits < 0 && !dictionary.is_empty() {
            stream.set_dictionary(&dictionary).ok()?;
        }
        Some(Inflater { stream, dictionary })
    }

    /// In bytes, with the largest window.
    pub fn footprint(&self) -> usize {
        (48 << 10) + self.dictionary.capacity()
    }
}

impl Engine for Inflater {
    fn step(&mut self, input: &[u8], output: &mut [u8], _: bool) -> Result<bool, Fault> {
        let before = self.stream.total_in();
        let code = match self.stream.decompress(input, output, InflateFlush::SyncFlush) {
            Ok(status) => return Ok(status == Status::StreamEnd),
            Err(InflateError::NeedDict { .. }) if !self.dictionary.is_empty() => {
                let dictionary = std::mem::take(&mut self.dictionary);
                self.stream
                    .set_dictionary(&dictionary)
                    .map_err(|_| fault(-3, "setting zdict", None))?;
                return self.step(
                    &input[(self.stream.total_in() - before) as usize..],
                    output,
                    false,
                );
            }
            Err(InflateError::NeedDict { .. }) => 2,
            Err(InflateError::StreamError) => STREAM_ERROR,
            Err(InflateError::DataError) => -3,
            Err(InflateError::MemError) => return Err(Box::new(Vm::memory_error)),
        };
        Err(fault(code, "decompressing data", self.stream.error_message()))
    }

    fn totals(&self) -> (u64, u64) {
        (self.stream.total_in(), self.stream.total_out())
    }
}
