//! Records a VM, and turns what it sampled and counted into a [`Profile`].

mod assemble;
mod code;
mod pairs;
mod reason;
mod sites;
mod sources;
mod timer;
mod tracks;

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use taipan_interpreter::record::{self, Cost, Glimpse};
pub use taipan_modules::process_observer;
use taipan_object::Moment;
use taipan_object::prelude::*;

use crate::clock;
use crate::profile::{Builder, Profile};
use sources::{Compiled, Files};
use tracks::Tracks;

#[derive(Default)]
struct Companion {
    totals: RefCell<Arc<timer::Totals>>,
    tracks: RefCell<Tracks>,
    compiled: RefCell<Compiled>,
    /// Why a thread has no timer.
    failure: Cell<Option<io::Error>>,
}

impl Companion {
    fn start_timer(&self, vm: &Vm) -> io::Result<()> {
        #[allow(unsafe_code)]
        // SAFETY: the VM owns this, and so stops its own thread's timer. The others have left.
        unsafe {
            timer::start(vm, self.totals.borrow().clone())
        }
    }
}

impl Drop for Companion {
    fn drop(&mut self) {
        timer::stop();
    }
}

impl record::Companion for Companion {
    fn follow_thread(&self, vm: &Vm, moment: Moment) {
        match moment {
            Moment::Leaving => timer::leave(),
            Moment::Ending => timer::hand_over(),
            Moment::Arriving if !timer::come_back() && timer::has_signal() => {
                self.start_timer(vm).unwrap_or_else(|error| self.failure.set(Some(error)));
            }
            Moment::Arriving | Moment::Check => {}
        }
    }

    fn drain(&self, take: &mut dyn FnMut(&Glimpse, Cost)) {
        timer::drain(take);
    }

    fn track(&self, vm: &Vm) -> u32 {
        self.tracks.borrow_mut().running(vm)
    }

    fn note_source(&self, vm: &Vm, code: &Code, source: &str) {
        self.compiled.borrow_mut().add(vm, code, source);
    }
}

/// What had passed at some moment.
#[derive(Clone, Copy)]
struct Marks {
    wall: u64,
    cpu: u64,
    collections: usize,
}

impl Marks {
    fn now(vm: &Vm) -> Marks {
        let collections = vm.heap.generations.totals().iter().map(|it| it.collections).sum();
        Marks { wall: clock::wall(), cpu: clock::process_cpu(), collections }
    }
}

pub struct Recording {
    /// Only the VM keeps it alive.
    companion: std::rc::Weak<Companion>,
    began: Marks,
    /// Marks the tracks as those of a child process.
    pub process: Option<u32>,
}

impl Recording {
    /// Only code that first runs after this is counted, so call it on a new VM.
    pub fn start(vm: &Vm, counts: bool) -> io::Result<Recording> {
        timer::install_handler()?;
        let companion = Rc::new(Companion::default());
        record::start(vm, companion.clone(), counts);
        companion.start_timer(vm)?;
        Ok(Recording { companion: Rc::downgrade(&companion), began: Marks::now(vm), process: None })
    }

    fn companion(&self) -> Rc<Companion> {
        self.companion.upgrade().expect("the VM is still recording")
    }

    /// Leaves out all that has run so far. The child of a `fork` needs this to be sampled.
    pub fn restart(&mut self, vm: &Vm) -> io::Result<()> {
        timer::stop();
        record::restart(vm);
        let companion = self.companion();
        companion.totals.take();
        self.began = Marks::now(vm);
        companion.start_timer(vm)
    }

    pub fn discard(self, vm: &Vm) {
        record::stop(vm);
    }

    /// Why some of the run has no samples, if that is so.
    pub fn gap(&self) -> Option<String> {
        match self.companion().failure.take() {
            Some(error) => Some(format!("a thread has no samples, since it got no timer: {error}")),
            None => (!timer::has_signal()).then(|| {
                "the program set a handler for SIGURG, and has no samples from then on".into()
            }),
        }
    }

    /// `read` gives the text of the file at a path. The profile has no command.
    pub fn finish(self, vm: &Vm, read: &dyn Fn(&str) -> Option<String>) -> Profile {
        let (companion, began, ended) = (self.companion(), self.began, Marks::now(vm));
        let record = record::stop(vm);
        timer::stop();
        let totals = companion.totals.take();
        let own = totals.own_nanoseconds.load(Relaxed) + record.probing.cpu_nanoseconds;
        let mut builder = Builder::default();
        builder.profile = Profile {
            seconds: clock::seconds((ended.cpu - began.cpu).saturating_sub(own)),
            profiler_seconds: clock::seconds(own),
            elapsed_seconds: clock::seconds(ended.wall - began.wall),
            samples: totals.samples.load(Relaxed).saturating_sub(record.probing.samples),
            collections: (ended.collections - began.collections) as u64,
            ..Profile::default()
        };
        let (compiled, tracks) =
            (companion.compiled.take(), companion.tracks.take().list(vm, self.process));
        assemble::add_record(&mut builder, vm, record, Files::new(vm, &compiled, read), &tracks);
        drop(compiled);
        builder.finish()
    }
}
