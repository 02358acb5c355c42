//! Gives each glimpse its stack, at a point where frames are whole.
//!
//! That point comes before the next call, return or turn of a loop, and right after a native call.
//! So the frame that was glimpsed is nearly always still on the stack, under the same callers.

use std::cell::Cell;

use taipan_object::prelude::*;
use taipan_specializer::{Fusion, OpKind};

use super::callee::is_call;
use super::glimpse::op_at;
use super::tree::Level;
use super::{Cost, Glimpse, Leaf, Recorder};
use crate::frame::{Fp, Note, flag};
use crate::handlers::Context;
use crate::stream::{Events, Ip, Prepared};

/// A deeper stack loses its outermost frames, so that a sample's cost is bounded.
const DEEPEST_STACK: usize = 1024;

/// Where the innermost frame is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    /// At an op that has not started, and that the frame may not know of.
    Before(Ip),
    /// At the op that it has saved, which holds its operands unless a note says otherwise.
    InProgress,
    /// At the op that it has saved, which has let go of its operands.
    After,
}

/// Takes a sample once in so many bytes, and ever more rarely.
#[derive(Default)]
pub(super) struct Allocations {
    total: Cell<u64>,
}

impl Allocations {
    const LEAST_STEP: u64 = 16 << 10;
    const BYTES_PER_STEP_BYTE: u64 = 512;

    /// Irregular, so that it does not fall into step with the program's own cycles.
    fn step(&self) -> u64 {
        let total = self.total.get();
        let mean = (total / Allocations::BYTES_PER_STEP_BYTE).max(Allocations::LEAST_STEP);
        mean / 2 + (total.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) % mean
    }

    pub fn restart(&self, vm: &Vm) {
        self.total.set(0);
        vm.bytes_until_sample.set(self.step() as isize);
    }

    /// The bytes of the steps that have been completed since the last call.
    fn take(&self, vm: &Vm) -> u64 {
        let before = self.total.get();
        while vm.bytes_until_sample.get() < 0 {
            self.total.set(self.total.get() + self.step());
            vm.bytes_until_sample.update(|left| left + self.step() as isize);
        }
        self.total.get() - before
    }
}

/// The running thread's frames, innermost first.
struct Stack<'a> {
    recorder: &'a Recorder,
    frames: Vec<(Fp, Level<'a>)>,
    track: u32,
}

#[inline(never)]
pub(super) fn take(vm: &Vm, position: Position) {
    let recorder = vm.state::<Recorder>();
    let Some(companion) = recorder.companion() else { return };
    recorder.while_busy(|| {
        let frames = walk(vm, recorder, position);
        let stack = Stack { recorder, frames, track: companion.track(vm) };
        companion.drain(&mut |glimpse, cost| stack.add_glimpse(glimpse, cost));
        let bytes = recorder.allocations.take(vm);
        if bytes > 0 {
            // A frame that is only starting has allocated nothing yet.
            let is_starting = |Level { prepared, ip, .. }: &Level<'_>| {
                ip.kind == OpKind::Resume || *ip == prepared.first_op.get()
            };
            let depth =
                usize::from(matches!(&stack.frames[..], [(_, it), _, ..] if is_starting(it)));
            stack.add(depth, None, false, Cost { bytes, ..Cost::default() });
        }
    });
}

fn walk<'a>(vm: &Vm, recorder: &Recorder, position: Position) -> Vec<(Fp, Level<'a>)> {
    let mut frames = Vec::with_capacity(vm.recursion_depth().min(DEEPEST_STACK));
    // A listener can run while a call that has raised is being unwound.
    let is_calm = Events::wanted(vm).is_empty();
    let (mut position, mut callees) = (position, recorder.callees.borrow_mut());
    for fp in Fp::all(vm).take(DEEPEST_STACK) {
        let prepared = fp.prepared();
        let ip = match position {
            Position::Before(ip) => ip,
            _ => op_at(prepared, fp.addresses()[2]).unwrap_or(prepared.first_op.get()),
        };
        let holds_callee = position == Position::InProgress
            && is_call(ip)
            && is_calm
            && !fp.has_note(Note::BetweenOps)
            && !prepared.stream_at(ip).is_plain;
        let callee = holds_callee.then(|| callees.of(Context { ip, fp, vm })).flatten();
        frames.push((fp, Level { prepared, ip, callee }));
        // Only a call that has gone through Rust still has its operands.
        position = if fp.has(flag::ENTRY) { Position::InProgress } else { Position::After };
    }
    frames
}

impl Stack<'_> {
    fn depth_of(&self, frame: usize) -> Option<usize> {
        self.frames.iter().position(|(fp, _)| fp.addresses()[0] == frame)
    }

    fn add_glimpse(&self, glimpse: &Glimpse, cost: Cost) {
        let has_code = |depth: &usize| self.frames[*depth].0.addresses()[3] == glimpse.code;
        if let Some(depth) = self.depth_of(glimpse.frame).filter(has_code) {
            let present = self.frames[depth].1;
            let ip = glimpse.op(present.prepared, Some(present.ip));
            let callee = present.callee.filter(|_| ip == present.ip);
            return self.add_op(depth + 1, Level { ip, callee, ..present }, glimpse, cost);
        }
        // The frame has returned or yielded since.
        let depth = self.depth_of(glimpse.caller).unwrap_or(0);
        let known = self.recorder.met.borrow().get(&glimpse.code).and_then(|it| it.upgrade());
        match &known {
            Some(prepared) => {
                let level = Level { prepared, ip: glimpse.op(prepared, None), callee: None };
                self.add_op(depth, level, glimpse, cost);
            }
            None => self.add(depth, None, glimpse.is_collecting, cost),
        }
    }

    fn add_op(&self, depth: usize, mut level: Level<'_>, glimpse: &Glimpse, cost: Cost) {
        if level.ip.kind == OpKind::Typed {
            return self.add_typed_op(depth, level, glimpse, cost);
        } else if level.ip.kind == OpKind::Probe {
            return self.add_probing(cost);
        } else if level.callee.is_none() {
            // A load may be making the call after it.
            let is_pair = level.prepared.stream_at(level.ip).site(level.ip).fusion == Fusion::Pair;
            let call = if is_pair { level.ip.next() } else { level.ip };
            level.callee = self.recorder.callees.borrow().expected_by(call);
        }
        self.add(depth, Some(level), glimpse.is_collecting, cost);
    }

    fn add_probing(&self, cost: Cost) {
        self.recorder.probing.update(|mut total| {
            total += cost;
            total
        });
    }

    /// Charges the first-tier op that it stands for, in the frames that the first tier would have.
    fn add_typed_op(&self, depth: usize, root: Level<'_>, glimpse: &Glimpse, cost: Cost) {
        let stream = root.prepared.stream_at(root.ip);
        let Some((tables, site)) = stream.typed_site(root.ip) else {
            return self.add(depth, Some(root), glimpse.is_collecting, cost);
        };
        let frames: Vec<_> = tables
            .callers(site.place)
            .filter_map(|it| Some((tables.code_at(it, root.prepared)?, it.op)))
            .collect();
        if frames.first().is_some_and(|(code, op)| code.fast.op(*op).kind == OpKind::Probe) {
            return self.add_probing(cost);
        }
        let levels = frames.iter().enumerate().rev().map(|(inside, (prepared, op))| {
            let ip = prepared.fast.op(*op);
            let callee = self.recorder.callees.borrow().expected_by(ip).filter(|_| inside == 0);
            Level { prepared, ip, callee }
        });
        self.add(depth, levels, glimpse.is_collecting, cost);
    }

    /// Charges the frames from this depth outwards, with `innermost` inside them.
    fn add<'a>(
        &'a self,
        depth: usize,
        innermost: impl IntoIterator<Item = Level<'a>>,
        is_collecting: bool,
        cost: Cost,
    ) {
        let levels = self.frames[depth..].iter().rev().map(|(_, level)| *level).chain(innermost);
        let mut tree = self.recorder.tree.borrow_mut();
        let keep = |prepared: &Prepared| self.recorder.keep(prepared.code());
        if let Some(node) = tree.node_for(levels, keep) {
            tree.charge(Leaf { node, track: self.track, is_collecting }, cost);
        }
    }
}
