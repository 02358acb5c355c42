//! What `taipan profile` records: samples of time and memory, and if asked, exact counts.
//!
//! Sampling leaves the code as it is. A timer takes a [`Glimpse`] of the running frame, and the next
//! pending-call check gives that its stack. Only counting changes the streams: each block of ops
//! then starts with a probe, and a sample that lands on one is not the program's.

mod callee;
mod glimpse;
mod operands;
mod probe;
mod sample;
mod summary;
mod tally;
mod tree;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicBool, Ordering, compiler_fence};

use hashbrown::HashMap;
use taipan_object::prelude::*;
use taipan_object::{Attention, Moment};
use taipan_specializer::Form;

pub use glimpse::{Glimpse, MACHINE_WORDS, Peephole};
pub use operands::Operands;
pub use summary::{CodeRecord, Flow, HandlerRecord, InstructionRecord, OpRecord};
pub(crate) use tally::count_step;
pub use tree::{Cost, Leaf, Node};

use crate::frame::Fp;
use crate::handlers::Context;
use crate::handlers::adapt::LINKAGE;
use crate::observers::{HandlerName, Observers, Profiler};
use crate::stream::{Ip, Prepared};
use callee::Callees;
use sample::{Allocations, Position};
use tally::{Tally, op_tally};
use tree::Tree;

/// The half of a recording that has the timers, and that knows the library.
pub trait Companion {
    /// Hears of every moment but [`Moment::Check`].
    fn follow_thread(&self, vm: &Vm, moment: Moment);

    /// Hands over what the running thread's timer has seen since the last call.
    fn drain(&self, take: &mut dyn FnMut(&Glimpse, Cost));

    /// A number for the running thread and its task. It runs no Python code.
    fn track(&self, vm: &Vm) -> u32;

    fn note_source(&self, vm: &Vm, code: &Code, source: &str);
}

/// Lives in the VM, and so as long as any probe can run.
#[derive(Default)]
struct Recorder {
    companion: RefCell<Option<Rc<dyn Companion>>>,
    counts: Cell<bool>,
    /// Set during the recorder's own work, whose time is not the program's.
    is_busy: AtomicBool,
    /// All code that has run, by its address. A glimpse may be of a frame that has ended.
    met: RefCell<HashMap<usize, Weak<Prepared>>>,
    /// The code that is counted or was sampled, kept alive so that its ops are.
    codes: RefCell<Vec<Ref<Code>>>,
    indexes: RefCell<HashMap<usize, u32>>,
    callees: RefCell<Callees>,
    tree: RefCell<Tree>,
    allocations: Allocations,
    /// The samples that landed on probes.
    probing: Cell<Cost>,
}

impl Recorder {
    fn companion(&self) -> Option<Rc<dyn Companion>> {
        self.companion.borrow().clone()
    }

    fn keep(&self, code: &Code) -> u32 {
        *self.indexes.borrow_mut().entry(std::ptr::from_ref(code).addr()).or_insert_with(|| {
            let mut codes = self.codes.borrow_mut();
            codes.push(code.to_ref());
            codes.len() as u32 - 1
        })
    }

    fn while_busy<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_busy = self.is_busy.load(Ordering::Relaxed);
        self.is_busy.store(true, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        let result = work();
        compiler_fence(Ordering::SeqCst);
        self.is_busy.store(was_busy, Ordering::Relaxed);
        result
    }
}

pub struct Record {
    pub codes: Vec<Ref<Code>>,
    /// The names of native functions and classes.
    pub callees: Vec<String>,
    /// Each comes after its parent.
    pub nodes: Vec<Node>,
    pub costs: Vec<(Leaf, Cost)>,
    pub probing: Cost,
}

/// Records the code that first runs from now on.
pub fn start(vm: &Vm, companion: Rc<dyn Companion>, counts: bool) {
    let recorder = vm.state::<Recorder>();
    recorder.companion.replace(Some(companion));
    recorder.counts.set(counts);
    vm.state::<Observers>().profiler.set(Some(&Recording));
    vm.is_recording.set(true);
    vm.sampler.set(Some(hear));
    restart(vm);
}

/// Forgets the counts and the samples so far.
pub fn restart(vm: &Vm) {
    let recorder = vm.state::<Recorder>();
    for code in recorder.codes.borrow().iter() {
        Prepared::of(code).and_then(Tally::of).inspect(|tally| tally.clear());
    }
    recorder.tree.take();
    recorder.probing.take();
    recorder.allocations.restart(vm);
}

/// Ends the recording. [`CodeRecord::of`] gives the counts of each code object.
pub fn stop(vm: &Vm) -> Record {
    let recorder = vm.state::<Recorder>();
    sample::take(vm, Position::After);
    vm.is_recording.set(false);
    vm.sampler.set(None);
    vm.bytes_until_sample.set(isize::MAX);
    recorder.companion.take();
    // The probes of these frames have counted ops that have not run.
    vm.visit_threads(|| Fp::all(vm).for_each(tally::cut_short));
    recorder.met.take();
    recorder.indexes.take();
    let (nodes, costs) = recorder.tree.take().into_parts();
    Record {
        codes: recorder.codes.take(),
        callees: recorder.callees.take().names,
        nodes,
        costs,
        probing: recorder.probing.get(),
    }
}

/// Says which text the code was compiled from, in case no file has it.
pub fn note_source(vm: &Vm, code: &Code, source: &str) {
    if vm.is_recording.get() {
        let recorder = vm.state::<Recorder>();
        recorder.while_busy(|| recorder.companion().inspect(|it| it.note_source(vm, code, source)));
    }
}

/// The code and the line of each frame, innermost first.
pub fn callers(vm: &Vm) -> impl Iterator<Item = (Ref<Code>, i32)> {
    Fp::all(vm)
        .map(|fp| (fp.code().to_ref(), fp.code().bytecode().location_at(fp.site().offset).line))
}

fn hear(vm: &Vm, moment: Moment) {
    match moment {
        Moment::Check => sample::take(vm, Position::InProgress),
        _ => _ = vm.state::<Recorder>().companion().inspect(|it| it.follow_thread(vm, moment)),
    }
}

struct Recording;

impl Profiler for Recording {
    fn counts(&self, vm: &Vm) -> bool {
        vm.state::<Recorder>().counts.get()
    }

    fn meet(&self, vm: &Vm, prepared: &Prepared) {
        let recorder = vm.state::<Recorder>();
        recorder.while_busy(|| {
            let address = std::ptr::from_ref(prepared.code()).addr();
            recorder.met.borrow_mut().insert(address, prepared.downgrade());
            if prepared.form == Form::Probed {
                recorder.keep(prepared.code());
                probe::install(prepared);
            }
        });
    }

    fn note_handler(&self, ip: Ip, fp: Fp, handler: HandlerName) {
        let (stream, vm) = (&fp.prepared().fast, fp.code().vm());
        let recorder = vm.state::<Recorder>();
        recorder.while_busy(|| {
            recorder.callees.borrow_mut().expect(Context { ip, fp, vm });
            Tally::of(fp.prepared())
                .filter(|_| stream.contains(ip))
                .inspect(|it| it.change_handler(stream, ip, handler));
        });
    }

    fn note_miss(&self, ip: Ip, fp: Fp) -> bool {
        let vm = fp.code().vm();
        let is_cold = std::ptr::fn_addr_eq(ip.handler().0, LINKAGE.cold.0);
        if vm.interrupts().take(Attention::SAMPLE) {
            sample::take(vm, Position::Before(ip));
            if !is_cold {
                return true;
            }
        }
        let recorder = vm.state::<Recorder>();
        recorder.while_busy(|| {
            if is_cold {
                recorder.callees.borrow_mut().expect(Context { ip, fp, vm });
            }
            op_tally(ip, fp).inspect(|op| op.declined.update(|count| count + 1));
        });
        false
    }

    fn note_cut(&self, fp: Fp) {
        let vm = fp.code().vm();
        if Fp::innermost(vm) == Some(fp) && vm.interrupts().take(Attention::SAMPLE) {
            sample::take(vm, Position::After);
        }
        tally::cut_short(fp);
    }
}
