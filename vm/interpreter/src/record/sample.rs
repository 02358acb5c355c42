//! Gives the time that has passed to the op that was running, and to its stack.
//!
//! A sample is taken at the next probe, so it needs no signal and sees only whole frames.

use std::sync::atomic::Ordering;

use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::{Recorder, Tally, probe, tallied};
use crate::frame::Fp;
use crate::stream::Ip;

/// A deeper stack loses its outermost frames, so that a sample's cost is bounded.
const DEEPEST_STACK: usize = 1024;

/// An instruction of recorded code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub code: usize,
    pub offset: u32,
}

pub struct Stack {
    /// Innermost first.
    pub places: Vec<Place>,
    pub seconds: f64,
}

fn place_of(fp: Fp) -> Option<Place> {
    Some(Place { code: Tally::of(fp.prepared())?.index, offset: fp.site().offset })
}

impl Recorder {
    fn take_seconds(&self) -> f64 {
        self.unsampled.swap(0, Ordering::Relaxed) as f64 / 1e9
    }

    fn add(&self, places: impl Iterator<Item = Place>, seconds: f64) {
        *self.stacks.borrow_mut().entry(places.take(DEEPEST_STACK).collect()).or_default() +=
            seconds;
        self.samples.update(|count| count + 1);
    }

    /// Shares the time among the ops that `current` stands for. Returns them, and their place.
    fn charge_current(&self, seconds: f64) -> Option<(Vec<Ip>, Place, bool)> {
        let current = self.current.get()?;
        let (streams, codes) = (self.streams.borrow(), self.codes.borrow());
        let code = *streams.range(..=current.as_ptr().addr()).next_back()?.1;
        let (prepared, tally) = tallied(&codes[code]);
        // An op of a plain stream lies beyond that one.
        let stream = Some(&prepared.fast).filter(|it| it.contains(current))?;
        let is_group = current.kind == OpKind::Probe;
        let ops = if is_group { probe::group(stream, current).collect() } else { vec![current] };
        let tallies = ops.iter().map(|ip| &tally.ops[stream.index_of(*ip) as usize]);
        let is_declined = !is_group && self.has_declined.get() == Some(current);
        // The handler before may be doing an op's work.
        let mut is_absorbed = false;
        let working: Vec<_> = tallies
            .filter(|op| {
                let absorbs = op.handler.get().is_some_and(|chosen| chosen.absorbs_next);
                !std::mem::replace(&mut is_absorbed, absorbs)
            })
            .collect();
        for op in &working {
            let time = if is_declined { &op.declined_seconds } else { &op.seconds };
            time.update(|time| time + seconds / working.len() as f64);
        }
        let offset = stream.site(*ops.last().unwrap_or(&current)).offset;
        Some((ops, Place { code, offset }, is_group && probe::leaves_frame(stream, current)))
    }
}

/// For a frame that is at a probe.
#[inline(never)]
pub(super) fn take(vm: &Vm, fp: Fp) {
    let recorder = vm.state::<Recorder>();
    let seconds = recorder.take_seconds();
    let callers = Fp::all(vm).skip(1).filter_map(place_of);
    let Some((ops, place, has_left)) = recorder.charge_current(seconds) else {
        return recorder.add(callers, seconds);
    };
    let own = place_of(fp).expect("a frame at a probe is recorded");
    if fp.caller().is_some_and(|caller| ops.contains(&caller.ip())) {
        // The op has just entered this frame.
        recorder.add(callers, seconds);
    } else if has_left || place.code != own.code {
        let call = Place { offset: fp.stream().site(call_before(fp)).offset, ..own };
        recorder.add([place, call].into_iter().chain(callers), seconds);
    } else {
        recorder.add([place].into_iter().chain(callers), seconds);
    }
}

/// The op that a frame at a probe has most likely just finished.
fn call_before(fp: Fp) -> Ip {
    let (stream, probe) = (fp.stream(), fp.ip());
    stream.op(stream.index_of(probe).saturating_sub(1))
}

/// Says that the time from now on is that of one op of the running group.
pub(super) fn narrow_to(ip: Ip, fp: Fp) {
    let stream = &fp.prepared().fast;
    let mut earlier = (0..stream.index_of(ip)).rev().map(|index| stream.op(index));
    if let Some(probe) = earlier.find(|ip| ip.kind == OpKind::Probe)
        && !probe::leaves_frame(stream, probe)
    {
        let recorder = fp.code().vm().state::<Recorder>();
        recorder.current.set(Some(ip));
        recorder.has_declined.set(Some(ip));
    }
}

/// The plain stream has no probes, so its time goes to lines alone.
pub(super) fn take_in_plain_frame(fp: Fp) {
    let vm = fp.code().vm();
    let recorder = vm.state::<Recorder>();
    if recorder.unsampled.load(Ordering::Relaxed) != 0 {
        recorder.add(Fp::all(vm).filter_map(place_of), recorder.take_seconds());
    }
}
