//! The counts of one code object's ops.
//!
//! A probe counts for its whole group of ops. So the other ops count only what is rare: the runs
//! that ended early, and those that a fast handler declined.

use std::cell::{Cell, OnceCell, RefCell};

use hashbrown::HashMap;
use taipan_specializer::OpKind;

use super::Operands;
use crate::frame::Fp;
use crate::observers::{Countdown, HandlerName};
use crate::stream::{AnyHandler, Ip, Prepared, Stream};

/// Most code runs once or twice, and is not worth a look at its operands.
const RUNS_BEFORE_FIRST_LOOK: u64 = 3;

#[derive(Default)]
pub(super) struct OpTally {
    /// For a probe: its runs so far, and the further ones that its countdown allows.
    pub allowed: Cell<u64>,
    pub countdown: Countdown,
    /// Runs after which the rest of the group did not run.
    pub cut: Cell<u64>,
    /// Runs that went to the generic handler by way of another.
    pub declined: Cell<u64>,
    pub history: OnceCell<Box<History>>,
}

/// What there is to say of an op that has run more than once.
#[derive(Default)]
pub(super) struct History {
    pub deoptimizations: Cell<u64>,
    handler: Cell<Option<HandlerName>>,
    /// The handlers that it has had before, and the runs that each finished.
    earlier: RefCell<Vec<(HandlerName, u64)>>,
    pub operands: RefCell<Vec<Operands>>,
    pub watch: Cell<Option<Watch>>,
}

impl OpTally {
    pub fn history(&self) -> &History {
        self.history.get_or_init(Box::default)
    }
}

/// What an op had in place of the handler that looks at its next operands.
#[derive(Clone, Copy)]
pub(super) struct Watch {
    pub handler: AnyHandler,
    /// How many runs those operands stand for.
    pub weight: u64,
}

pub struct Tally {
    pub(super) ops: Box<[OpTally]>,
    /// The runs of each instruction in the plain stream, by offset.
    pub(super) stepped: RefCell<HashMap<u32, u64>>,
}

impl Tally {
    pub(super) fn new(stream: &Stream) -> Tally {
        let ops: Box<[OpTally]> = stream.ops().map(|_| OpTally::default()).collect();
        let tally = Tally { ops, stepped: RefCell::default() };
        tally.clear();
        tally
    }

    pub(super) fn of(prepared: &Prepared) -> Option<&Tally> {
        prepared.tally.get()?.downcast_ref()
    }

    pub(super) fn clear(&self) {
        for op in &self.ops {
            [&op.allowed, &op.countdown].iter().for_each(|count| count.set(RUNS_BEFORE_FIRST_LOOK));
            [&op.cut, &op.declined].iter().for_each(|count| count.set(0));
            if let Some(history) = op.history.get() {
                history.deoptimizations.set(0);
                history.earlier.take();
                history.operands.take();
            }
        }
        self.stepped.take();
    }

    /// How often the op has started. The ops before the first probe go with it.
    pub(super) fn runs(&self, stream: &Stream, index: usize) -> u64 {
        let is_probe = |index: &usize| stream.op(*index as u32).kind == OpKind::Probe;
        let Some(first) = (0..=index).rfind(is_probe) else { return self.runs(stream, index + 1) };
        let cut: u64 = self.ops[first..index].iter().map(|op| op.cut.get()).sum();
        (self.ops[first].allowed.get() - self.ops[first].countdown.get()).saturating_sub(cut)
    }

    /// The fast handlers that the op has had, with the runs that each finished. `unfinished` runs
    /// have been counted by the probe, but have reached no handler yet.
    pub(super) fn hits(
        &self,
        stream: &Stream,
        index: usize,
        unfinished: u64,
    ) -> Vec<(HandlerName, u64)> {
        let op = &self.ops[index];
        let Some(history) = op.history.get() else { return Vec::new() };
        let mut hits = history.earlier.borrow().clone();
        let Some(present) = history.handler.get() else { return hits };
        let settled: u64 = hits.iter().map(|(_, runs)| runs).sum();
        let elsewhere = settled + op.declined.get() + unfinished + self.absorbed(stream, index);
        let fresh = self.runs(stream, index).saturating_sub(elsewhere);
        match hits.iter_mut().find(|(known, _)| known.name == present.name) {
            Some((_, runs)) => *runs += fresh,
            None => hits.push((present, fresh)),
        }
        hits
    }

    /// The runs that another op's handler did for it.
    pub(super) fn absorbed(&self, stream: &Stream, index: usize) -> u64 {
        // An op that has never been given a handler has declined each run that reached it.
        let op = &self.ops[index];
        if op.history.get().is_none_or(|history| history.handler.get().is_none()) {
            return self.runs(stream, index).saturating_sub(op.declined.get());
        }
        let is_absorbable =
            |kind| matches!(kind, OpKind::JumpIfTrue | OpKind::JumpIfFalse | OpKind::GetIter);
        if !is_absorbable(stream.op(index as u32).kind) {
            return 0;
        }
        let hits = self.hits(stream, index - 1, 0);
        hits.iter().filter(|(chosen, _)| chosen.absorbs_next).map(|(_, runs)| runs).sum()
    }

    /// For an op whose present run is for the new handler.
    pub(super) fn change_handler(&self, stream: &Stream, ip: Ip, chosen: HandlerName) {
        let index = stream.index_of(ip) as usize;
        let op = self.ops[index].history();
        op.earlier.replace(self.hits(stream, index, 1));
        let old = op.handler.replace(Some(chosen));
        let was_fast = old.is_some_and(|old| old.name != HandlerName::GENERIC.name);
        op.deoptimizations.update(|count| count + u64::from(was_fast));
        op.watch.take();
    }
}

/// The counts of the op, if the frame is on a stream that has probes.
#[inline]
pub(super) fn op_tally<'a>(ip: Ip, fp: Fp) -> Option<&'a OpTally> {
    let prepared = fp.prepared();
    Some(&Tally::of(prepared)?.ops[prepared.origin_of(ip)? as usize])
}

/// The frame's op in progress is the last of its group to run.
pub(super) fn cut_short(fp: Fp) {
    op_tally(fp.ip(), fp).inspect(|op| op.cut.update(|count| count + 1));
}

#[inline]
pub fn count_step(fp: Fp) {
    if let Some(tally) = Tally::of(fp.prepared()) {
        *tally.stepped.borrow_mut().entry(fp.site().offset).or_default() += 1;
    }
}
