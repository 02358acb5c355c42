//! What `taipan profile` records: exact counts, the types at adaptive sites, and samples of time.
//!
//! While a VM records, code is lowered with probes between its ops, and otherwise runs and
//! specializes as always. A VM that does not record has no probes, and only its slow paths ask.

mod operands;
mod probe;
mod sample;
mod summary;
mod tally;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use taipan_object::prelude::*;

pub use operands::Operands;
pub use sample::{Place, Stack};
pub use summary::{CodeRecord, Flow, HandlerRecord, InstructionRecord, OpRecord};
pub(crate) use tally::count_step;

use crate::frame::Fp;
use crate::observers::{HandlerName, Observers, Profiler};
use crate::stream::{Ip, Prepared};
use tally::{Tally, op_tally};

/// Lives in the VM, and so as long as any probe can run.
#[derive(Default)]
struct Recorder {
    /// Nanoseconds that a timer has measured, and that no sample accounts for yet.
    unsampled: Arc<AtomicU64>,
    /// The probe whose ops are running, or the one op that is known to be.
    current: Cell<Option<Ip>>,
    /// The last op to go to its generic handler by way of another.
    has_declined: Cell<Option<Ip>>,
    /// All code that has run, kept alive so that its ops and counts are.
    codes: RefCell<Vec<Ref<Code>>>,
    /// The index in `codes` of each stream, by its address.
    streams: RefCell<BTreeMap<usize, usize>>,
    stacks: RefCell<hashbrown::HashMap<Vec<Place>, f64>>,
    samples: Cell<u64>,
}

pub struct Record {
    pub codes: Vec<CodeRecord>,
    pub stacks: Vec<Stack>,
    pub samples: u64,
}

/// Records the code that first runs from now on. A timer adds the nanoseconds that pass to the
/// number returned, and each addition asks for a sample.
pub fn start(vm: &Vm) -> Arc<AtomicU64> {
    vm.is_recording.set(true);
    vm.state::<Observers>().profiler.set(Some(&Recording));
    vm.state::<Recorder>().unsampled.clone()
}

/// Forgets the counts and the samples so far.
pub fn restart(vm: &Vm) {
    let recorder = vm.state::<Recorder>();
    for code in recorder.codes.borrow().iter() {
        tallied(code).1.clear();
    }
    recorder.stacks.take();
    recorder.samples.set(0);
}

/// What has been recorded so far.
pub fn summarize(vm: &Vm) -> Record {
    let recorder = vm.state::<Recorder>();
    let stacks = recorder.stacks.borrow();
    Record {
        codes: recorder.codes.borrow().iter().map(|code| CodeRecord::of(code)).collect(),
        stacks: stacks
            .iter()
            .map(|(it, time)| Stack { places: it.clone(), seconds: *time })
            .collect(),
        samples: recorder.samples.get(),
    }
}

struct Recording;

impl Profiler for Recording {
    fn meet(&self, vm: &Vm, prepared: &Prepared) {
        let recorder = vm.state::<Recorder>();
        let index = recorder.codes.borrow().len();
        recorder.codes.borrow_mut().push(prepared.code().to_ref());
        recorder.streams.borrow_mut().insert(prepared.fast.op(0).as_ptr().addr(), index);
        prepared.tally.get_or_init(|| Box::new(Tally::new(index, &prepared.fast)));
        probe::install(&prepared.fast, tallied(prepared.code()).1, recorder);
    }

    fn note_handler(&self, ip: Ip, fp: Fp, handler: HandlerName) {
        let stream = &fp.prepared().fast;
        Tally::of(fp.prepared())
            .filter(|_| stream.contains(ip))
            .inspect(|it| it.change_handler(stream, ip, handler));
    }

    fn note_miss(&self, ip: Ip, fp: Fp) {
        if let Some(op) = op_tally(ip, fp) {
            op.declined.update(|count| count + 1);
            sample::narrow_to(ip, fp);
        }
    }

    fn note_cut(&self, fp: Fp) {
        op_tally(fp.ip(), fp).inspect(|op| op.cut.update(|count| count + 1));
    }
}

/// For code that is recorded.
fn tallied(code: &Code) -> (&Prepared, &Tally) {
    let prepared = Prepared::of(code).expect("recorded code is prepared");
    (prepared, Tally::of(prepared).expect("recorded code has a tally"))
}
