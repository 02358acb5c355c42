//! `zlib`, `_bz2`, `_lzma` and `_zstd`, and the loop and the classes that they share.

pub mod bz2;
pub mod lzma;
mod stream;
pub mod zlib;
pub mod zstd;

use taipan_builtins::buffer::Reading;
use taipan_object::prelude::*;

use crate::offload::{self, LEAST_OFFLOADED};

/// One step takes and gives at most so many bytes, so that interrupts are seen in between.
const LARGEST_STEP: usize = 64 << 10;
const FIRST_STEP: usize = 1 << 10;
/// The most bytes that the steps of a long stint take and give.
const LONG_STINT: usize = 8 << 20;

/// An error that is raised once the thread has the turn again.
type Fault = Box<dyn FnOnce(&Vm) -> Raised + Send>;

/// Something that turns one stream of bytes into another.
trait Engine: Send {
    /// Returns whether the stream has ended. `is_last` if no input will follow this.
    fn step(&mut self, input: &[u8], output: &mut [u8], is_last: bool) -> Result<bool, Fault>;

    /// The bytes read and written so far.
    fn totals(&self) -> (u64, u64);

    /// The memory that it has come to use since it was made.
    fn growth(&self) -> usize {
        0
    }

    /// The id of the integrity check, for a format that names one in its header.
    fn check(&self) -> Option<i32> {
        None
    }

    /// Says whether a step has failed, and the engine is now ready for a new stream.
    fn restart_after_fault(&mut self) -> bool {
        false
    }

    /// The complaint about input that follows the end of the stream.
    fn past_the_end(&self) -> &'static str {
        "End of stream already reached"
    }
}

#[derive(Default)]
struct Progress {
    output: Vec<u8>,
    read: usize,
    has_ended: bool,
}

/// One call's work. It goes in stints of steps, and only between stints is the VM needed.
struct Job<'a> {
    engine: &'a mut dyn Engine,
    progress: Progress,
    input_len: usize,
    limit: usize,
    is_last: bool,
}

impl Job<'_> {
    /// The room for the output of the next step.
    fn room(&self) -> usize {
        let filled = self.progress.output.len();
        filled.max(self.input_len).clamp(FIRST_STEP, LARGEST_STEP).min(self.limit - filled)
    }

    fn volume(&self) -> usize {
        self.progress.read + self.progress.output.len()
    }

    /// Says whether the job is done. `part` is the start of the unread input, or all of it.
    fn stint(&mut self, mut part: &[u8], budget: usize) -> Result<bool, Fault> {
        let end = self.volume() + budget;
        loop {
            let (room, before) = (self.room(), self.engine.totals());
            let Progress { output, read, has_ended } = &mut self.progress;
            let (filled, input) = (output.len(), &part[..part.len().min(LARGEST_STEP)]);
            output.resize(filled + room, 0);
            let is_last = self.is_last && *read + input.len() == self.input_len;
            *has_ended = self.engine.step(input, &mut output[filled..], is_last)?;
            let after = self.engine.totals();
            let (taken, given) = ((after.0 - before.0) as usize, (after.1 - before.1) as usize);
            output.truncate(filled + given);
            (*read, part) = (*read + taken, &part[taken..]);
            let is_starved = given < room && *read == self.input_len && !self.is_last;
            if *has_ended || output.len() == self.limit || is_starved || taken + given == 0 {
                return Ok(true);
            }
            let (spare, needs_part) =
                (output.capacity() - output.len(), part.is_empty() && *read < self.input_len);
            if needs_part || spare < self.room() || self.volume() >= end {
                return Ok(false);
            }
        }
    }
}

/// Runs until the stream ends, `limit` bytes have come out, or more input is needed.
fn run<'a>(
    vm: &Vm,
    engine: &mut dyn Engine,
    input: impl Fn() -> Reading<'a>,
    limit: usize,
    is_last: bool,
) -> PyResult<Progress> {
    let input_len = input().len();
    let mut job = Job { engine, progress: Progress::default(), input_len, limit, is_last };
    // The end of a stream has all that the engine has held back to deal with.
    let held_back = if is_last { job.engine.totals().0 as usize } else { 0 };
    loop {
        let (room, volume, growth) = (job.room(), job.volume(), job.engine.growth());
        vm.reserve(&mut job.progress.output, room)?;
        let budget = if offload::prefers_long_stints(vm) { LONG_STINT } else { 0 };
        let unread = job.progress.read..input_len.min(job.progress.read + budget + LARGEST_STEP);
        let is_done = if input_len.max(held_back).max(volume) < LEAST_OFFLOADED {
            job.stint(&input()[unread], 0)
        } else {
            offload::with_bytes(vm, input(), unread, |part| job.stint(part, budget))
        };
        vm.note_growth(job.engine.growth().saturating_sub(growth));
        if is_done.map_err(|fault| fault(vm))? {
            return Ok(job.progress);
        }
        vm.check_room(job.engine.growth() + job.progress.output.len())?;
        vm.burn(((job.volume() - volume) / 16) as u32)?;
    }
}

/// Ends a compressed stream, or a block of one.
fn finish(vm: &Vm, engine: &mut dyn Engine) -> PyResult<Vec<u8>> {
    Ok(run(vm, engine, || Reading::Fixed(&[]), usize::MAX, true)?.output)
}
