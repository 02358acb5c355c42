//! What a signal handler can see of a VM that it has stopped between any two machine instructions.
//!
//! Invariant: a glimpse holds only numbers. An address in one is followed only after it has been
//! found among the frames, the code or the ops that are alive.

use std::sync::atomic::Ordering;

use taipan_object::{Attention, Vm};

use super::Recorder;
use crate::frame::Fp;
use crate::stream::{Ip, LinkedOp, Prepared};

pub const MACHINE_WORDS: usize = 40;

#[derive(Clone, Copy)]
pub struct Glimpse {
    pub(super) frame: usize,
    pub(super) caller: usize,
    saved_op: usize,
    pub(super) code: usize,
    pub(super) is_collecting: bool,
    /// Handlers keep their op in a register, and write it to the frame only when they must. So it
    /// is looked for in these: the register of the first argument, and then the likeliest first.
    machine_words: [usize; MACHINE_WORDS],
}

impl Glimpse {
    pub const BLANK: Glimpse = Glimpse {
        frame: 0,
        caller: 0,
        saved_op: 0,
        code: 0,
        is_collecting: false,
        machine_words: [0; MACHINE_WORDS],
    };

    /// Whether both may be of one long op.
    pub fn resembles(&self, other: &Glimpse) -> bool {
        (self.frame, self.saved_op, self.is_collecting)
            == (other.frame, other.saved_op, other.is_collecting)
    }

    /// The op of this code that was running. `present` is the one that the frame is at by now.
    pub(super) fn op(&self, prepared: &Prepared, present: Option<Ip>) -> Ip {
        let find = |word: &usize| op_at(prepared, *word);
        let is_seen = |ip: &Ip| self.machine_words.contains(&ip.as_ptr().addr());
        let found = find(&self.machine_words[0])
            .or(present.filter(is_seen))
            .or_else(|| self.machine_words.iter().find_map(find));
        found.or(present).or_else(|| find(&self.saved_op)).unwrap_or(prepared.first_op.get())
    }
}

pub(super) fn op_at(prepared: &Prepared, address: usize) -> Option<Ip> {
    prepared.streams().find_map(|stream| {
        let distance = address.wrapping_sub(stream.op(0).as_ptr().addr());
        let index = distance / size_of::<LinkedOp>();
        (distance.is_multiple_of(size_of::<LinkedOp>()) && index < stream.op_count() as usize)
            .then(|| stream.op(index as u32))
    })
}

/// The parts of a VM that a signal handler may touch, on the thread that has the turn.
#[derive(Clone, Copy)]
pub struct Peephole<'vm> {
    vm: &'vm Vm,
    recorder: &'vm Recorder,
}

impl<'vm> Peephole<'vm> {
    pub fn new(vm: &'vm Vm) -> Peephole<'vm> {
        Peephole { vm, recorder: vm.state() }
    }

    /// Also asks for the check that completes it. `None` during the recorder's own work, which
    /// includes [`Companion::drain`](super::Companion::drain).
    pub fn glimpse(self, machine_words: [usize; MACHINE_WORDS]) -> Option<Glimpse> {
        if self.recorder.is_busy.load(Ordering::Relaxed) {
            return None;
        }
        let [frame, caller, saved_op, code] = Fp::innermost(self.vm).map_or([0; 4], Fp::addresses);
        let is_collecting = self.vm.heap.is_collecting();
        self.ask_for_check();
        Some(Glimpse { frame, caller, saved_op, code, is_collecting, machine_words })
    }

    pub fn ask_for_check(self) {
        self.vm.interrupts().request(Attention::SAMPLE);
    }
}
