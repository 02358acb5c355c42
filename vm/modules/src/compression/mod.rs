//! `zlib`, `_bz2` and `_lzma`, and the loop and the classes that they share.

pub mod bz2;
pub mod lzma;
mod stream;
pub mod zlib;

use std::cell::{Cell, RefCell, RefMut};
use std::thread;
use std::time::Duration;

use taipan_object::prelude::*;

/// One step takes and gives at most so many bytes, so that interrupts are seen in between.
const LARGEST_STEP: usize = 64 << 10;
const FIRST_STEP: usize = 1 << 10;

/// Something that turns one stream of bytes into another.
trait Engine {
    /// Returns whether the stream has ended. `is_last` if no input will follow this.
    fn step(&mut self, vm: &Vm, input: &[u8], output: &mut [u8], is_last: bool) -> PyResult<bool>;

    /// The bytes read and written so far.
    fn totals(&self) -> (u64, u64);

    /// The id of the integrity check, for a format that names one in its header.
    fn check(&self) -> Option<i32> {
        None
    }
}

struct Progress {
    output: Vec<u8>,
    read: usize,
    has_ended: bool,
}

/// Runs until the stream ends, `limit` bytes have come out, or more input is needed.
fn run(
    vm: &Vm,
    engine: &mut dyn Engine,
    input: &[u8],
    limit: usize,
    is_last: bool,
) -> PyResult<Progress> {
    let (mut output, mut read) = (Vec::new(), 0);
    loop {
        let (filled, before) = (output.len(), engine.totals());
        let room = filled.max(input.len()).clamp(FIRST_STEP, LARGEST_STEP).min(limit - filled);
        vm.reserve(&mut output, room)?;
        output.resize(filled + room, 0);
        let end = input.len().min(read + LARGEST_STEP);
        let has_ended = engine.step(
            vm,
            &input[read..end],
            &mut output[filled..],
            is_last && end == input.len(),
        )?;
        let after = engine.totals();
        let (taken, given) = ((after.0 - before.0) as usize, (after.1 - before.1) as usize);
        output.truncate(filled + given);
        read += taken;
        let is_starved = given < room && read == input.len() && !is_last;
        if has_ended || output.len() == limit || is_starved || taken + given == 0 {
            return Ok(Progress { output, read, has_ended });
        }
        vm.burn(((taken + given) / 16) as u32)?;
    }
}

/// State that one call uses at a time, though other threads and signal handlers run between steps.
struct Exclusive<T> {
    state: RefCell<T>,
    last_user: Cell<u64>,
    /// What the library behind the state may allocate, which it does not tell.
    footprint: Cell<usize>,
}

impl<T> Footprint for Exclusive<T> {
    fn footprint(&self) -> usize {
        self.footprint.get()
    }
}

impl<T> Exclusive<T> {
    fn new(state: T, footprint: usize) -> Counted<Exclusive<T>> {
        let (last_user, footprint) = (Cell::new(0), Cell::new(footprint));
        Counted(Exclusive { state: RefCell::new(state), last_user, footprint })
    }

    fn claim(&self, vm: &Vm) -> PyResult<RefMut<'_, T>> {
        loop {
            if let Ok(state) = self.state.try_borrow_mut() {
                self.last_user.set(vm.thread_id());
                return Ok(state);
            }
            if self.last_user.get() == vm.thread_id() {
                return Err(vm.runtime_error("reentrant call on a compression stream"));
            }
            vm.without_turn(|| thread::sleep(Duration::from_micros(200)));
            vm.check_pending()?;
        }
    }
}
