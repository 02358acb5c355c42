//! Moving code to the second tier, and frames between the two.

mod exit;
mod world;

use std::cell::Cell;

use taipan_object::prelude::*;
use taipan_specializer::Technique;
use taipan_specializer::optimize::{
    self, MOST_DISCARDS, MOST_INLINED_FRAMES, Options, Pace, Refusal,
};

pub use exit::{exit, exit_after, pause, resume};

use super::adapt::LINKAGE;
use super::dispatch::go;
use super::specialized::typed;
use super::{Next, erase};
use crate::frame::Fp;
use crate::link;
use crate::stream::{
    Discard, Events, Ip, LinkedOp, Optimized, Pointers, Prepared, Stream, TypedOp, TypedSite,
};
use world::World;

/// In calls or turns.
const SECOND_LOOK: u32 = 200_000;
/// How soon a frame that is still in the first tier is looked for, while others are in the second.
const TURNS_BETWEEN_ENTRIES: u32 = 1 << 12;

/// Whether the code runs in its fast stream, with nothing listening.
fn is_undisturbed(prepared: &Prepared) -> bool {
    !prepared.fast.is_outdated()
        && !prepared.is_intercepted.get()
        && !prepared.code().launch.get().is_instrumented
}

fn may_optimize(vm: &Vm, prepared: &Prepared) -> bool {
    let tiering = prepared.tiering();
    is_undisturbed(prepared)
        && Events::wanted(vm).is_empty()
        && [Technique::Optimizer, Technique::Specialization]
            .iter()
            .all(|it| prepared.disabled.allows(*it))
        && tiering.attempts() < MOST_DISCARDS
}

/// Whether optimized streams keep what a listing of them needs.
#[derive(Default)]
pub struct KeepsListings(pub Cell<bool>);

fn install<'a>(
    prepared: &'a Prepared,
    world: &World,
    optimized: optimize::Optimized<Pointers>,
) -> &'a Stream {
    let optimize::Optimized { stream, typed: ops, origins, exits, calls, entrances, obstacles } =
        optimized;
    // SAFETY: its kept ops were lowered from this code, and the others get their operands next.
    let mut stream = unsafe { link::link(prepared.code(), stream, &LINKAGE, false) };
    let keeps_listing = prepared.code().vm().state::<KeepsListings>().0.get();
    let mut tables = Optimized {
        typed: stream.ops().map(|_| None).collect(),
        listing: ops.iter().filter(|_| keeps_listing).map(|(_, op)| *op).collect(),
        origins: origins.into(),
        exits: exits.into_iter().map(|exit| (exit, 0.into())).collect(),
        inlined: calls.iter().map(|call| world.prepared(call.code)).collect(),
        calls: calls.into(),
        entrances: entrances.into(),
        obstacles: obstacles.into(),
    };
    for (index, op @ TypedOp { place, exit, exit_after, resumes_at, .. }) in ops {
        let jump =
            op.jump.map_or(0, |it| (it as i32 - index as i32) * size_of::<LinkedOp>() as i32);
        let code = tables.code_at(place, prepared).expect("it has just been looked at");
        let (fast, original) = (&code.fast, code.fast.op(place.op));
        let (handler, encoding) = typed::select(&op, original, jump);
        let is_flaky = prepared.tiering().pace.get() == Pace::Chaos && exit.is_some();
        let first = erase(if is_flaky { exit::at_random } else { handler });
        // SAFETY: the handler was chosen with these operands, and nothing has run the stream.
        unsafe {
            stream.rewrite(index, first, encoding.modes(), encoding.output, encoding.bytes())
        };
        let changes = fast.known_state(original, |it| it.changes).unwrap_or(0);
        let site =
            TypedSite { place, exit, exit_after, resumes_at, changes, handler: erase(handler) };
        tables.typed[index as usize] = Some(site);
    }
    stream.set_optimized(tables);
    prepared.add_stream(stream)
}

/// For a frame of code whose count of calls or of turns has run out.
#[cold]
#[inline(never)]
pub fn heat(vm: &Vm, fp: Fp) {
    let prepared = fp.prepared();
    let (tiering, pace) = (prepared.tiering(), *vm.state::<Pace>());
    tiering.pace.set(pace);
    prepared.wait(pace);
    prepared.sweep();
    if prepared.optimized().is_none() && may_optimize(vm, prepared) {
        let is_very_hot = tiering.was_refused.get() || pace != Pace::Usual;
        let (world, options) =
            (World::new(fp), Options { disabled: prepared.disabled, pace, is_very_hot });
        match optimize::optimize(&world, &world.body(prepared), options) {
            Ok(optimized) => {
                let stream = install(prepared, &world, optimized);
                tiering.refusal.take();
                vm.note_growth(stream.size());
                link::start_calls_in_second_tier(prepared, stream);
            }
            Err(refusal) => {
                // It may go on running, or other parts of it become hot, so it is looked at again much later.
                tiering.refusal.set(Some(refusal));
                let waits = !tiering.was_refused.replace(true)
                    && matches!(refusal, Refusal::NothingToGain | Refusal::TooLargeYet);
                let wait = if waits { SECOND_LOOK } else { u32::MAX };
                prepared.code().calls_left.set(wait);
                prepared.code().turns_left.set(wait);
            }
        }
    }
    if prepared.optimized().is_some() {
        prepared.code().calls_left.set(u32::MAX);
        prepared.code().turns_left.update(|turns| turns.max(TURNS_BETWEEN_ENTRIES));
    }
}

/// For the turn of a loop that has not started. Goes on at its copy in the second tier, if it can.
#[cold]
#[inline(never)]
pub fn enter_at_turn(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    #[inline(never)]
    fn entrance(ip: Ip, fp: Fp, vm: &Vm) -> Option<Ip> {
        let prepared = fp.prepared();
        heat(vm, fp);
        let has_room = vm.thread.depth_left.get() >= MOST_INLINED_FRAMES as isize;
        let stream = prepared
            .optimized()
            .filter(|_| has_room && fp.names_are_globals() && prepared.fast.contains(ip))?;
        let (index, tables) = (prepared.fast.index_of(ip), stream.optimized()?);
        let entrance = tables.entrances.iter().find(|(turn, _)| *turn == index);
        if entrance.is_none() {
            prepared.discard(Discard::NewLoop);
        }
        entrance.map(|(_, copy)| stream.op(*copy))
    }
    go(entrance(ip, fp, vm).unwrap_or(ip), fp, vm)
}

/// For a generator's frame that has just been resumed, perhaps in the second tier.
#[inline]
pub fn check_depth(vm: &Vm, fp: Fp) {
    if vm.thread.depth_left.get() < MOST_INLINED_FRAMES as isize {
        fp.prepared().discard(Discard::Assumption);
    }
}

/// An optimized frame has counted on room for the calls that it inlines.
pub fn recheck_depth(vm: &Vm) {
    vm.visit_threads(|| {
        let too_deep = (MOST_INLINED_FRAMES as isize - vm.thread.depth_left.get()).max(0);
        Fp::all(vm)
            .take(too_deep as usize)
            .for_each(|fp| fp.prepared().discard(Discard::Assumption));
    });
}
