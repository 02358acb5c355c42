//! Long computations over bytes, during which other threads run.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::Range;
use std::thread;
use std::time::Duration;

use taipan_builtins::buffer::{Buffer, Reading};
use taipan_object::prelude::*;
use taipan_object::{BYTES_PER_CHECK, BYTES_PER_UNIT};

/// Work on fewer bytes is over before another thread could make use of the turn.
pub const LEAST_OFFLOADED: usize = 2048;
/// The most that is copied at once from a buffer that other threads can write to.
const LARGEST_COPY: usize = 4 << 20;

/// Whether work should be done in long stints, since each may end with a wait for the turn.
/// Otherwise short ones cost nothing, and let limits and signals be seen sooner.
pub fn prefers_long_stints(vm: &Vm) -> bool {
    vm.has_started_threads() && !vm.may_halt()
}

/// Gives `work` the start of a range of the bytes, or all of it, while other threads run.
///
/// Bytes that can change are copied, so that a thread which writes to them is neither refused nor
/// in a race.
pub fn with_bytes<T>(
    vm: &Vm,
    bytes: Reading<'_>,
    range: Range<usize>,
    work: impl FnOnce(&[u8]) -> T + Send,
) -> T {
    match bytes {
        _ if !vm.has_started_threads() => work(&bytes[range]),
        Reading::Fixed(bytes) => vm.without_turn(|| work(&bytes[range])),
        Reading::Shared(_) => {
            let copy = bytes[range.start..range.end.min(range.start + LARGEST_COPY)].to_vec();
            drop(bytes);
            vm.without_turn(|| work(&copy))
        }
    }
}

/// The same bytes, in a buffer of which [`with_bytes`] gives the whole range at once.
#[cfg(feature = "compression")]
pub fn steady(vm: &Vm, data: Buffer) -> PyResult<Buffer> {
    if vm.has_started_threads() && data.len() > LARGEST_COPY { data.snapshot(vm) } else { Ok(data) }
}

/// Gives `take` the whole of a buffer, a part at a time and within the limits.
#[inline]
pub fn feed(vm: &Vm, data: &Buffer, mut take: impl FnMut(&[u8]) + Send) -> PyResult<()> {
    if data.len() < LEAST_OFFLOADED {
        return vm.in_parts(&data.bytes(), take);
    }
    let mut done = 0;
    while done < data.len() {
        let end = if prefers_long_stints(vm) {
            data.len()
        } else {
            data.len().min(done + BYTES_PER_CHECK)
        };
        let taken = with_bytes(vm, data.bytes(), done..end, |part| {
            take(part);
            part.len()
        });
        done += taken;
        vm.spend(taken / BYTES_PER_UNIT)?;
    }
    Ok(())
}

/// A checksum of the data, going on from `start`.
pub fn checksum(vm: &Vm, data: &Buffer, start: u32, add: fn(u32, &[u8]) -> u32) -> PyResult<u32> {
    let mut sum = start;
    feed(vm, data, |part| sum = add(sum, part)).map(|()| sum)
}

/// State that one call uses at a time, though other threads and signal handlers run during it.
pub struct Exclusive<T> {
    state: RefCell<T>,
    last_user: Cell<u64>,
    /// The bytes that the state holds, which must be known while it is in use too.
    pub footprint: Cell<usize>,
}

impl<T> Footprint for Exclusive<T> {
    fn footprint(&self) -> usize {
        self.footprint.get()
    }
}

impl<T> Exclusive<T> {
    pub fn new(state: T, footprint: usize) -> Counted<Exclusive<T>> {
        let (last_user, footprint) = (Cell::new(0), Cell::new(footprint));
        Counted(Exclusive { state: RefCell::new(state), last_user, footprint })
    }

    /// Waits for any other thread that is using the state.
    #[inline]
    pub fn claim(&self, vm: &Vm) -> PyResult<RefMut<'_, T>> {
        loop {
            if let Ok(state) = self.state.try_borrow_mut() {
                self.last_user.set(vm.thread_id());
                return Ok(state);
            }
            self.pause(vm)?;
        }
    }

    #[cold]
    fn pause(&self, vm: &Vm) -> PyResult<()> {
        if self.last_user.get() == vm.thread_id() {
            return Err(vm.runtime_error("reentrant call on a stream that is in use"));
        }
        vm.without_turn(|| thread::sleep(Duration::from_micros(200)));
        vm.check_pending()
    }
}
