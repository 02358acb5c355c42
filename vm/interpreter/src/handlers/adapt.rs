//! An op's life: cold, specialized, and back to the generic handler when a guard fails.

use std::mem::MaybeUninit;

use taipan_object::Vm;
use taipan_specializer::{OpKind, Property, Technique, WARM_UP_RUNS, is_sampled};

use super::dispatch::{self, go};
use super::specialized::{self, Specialization};
use super::{Accumulator, Context, Handler, Next, Typed, erase, generic, tier};
use crate::frame::Fp;
use crate::observers::{self, HandlerName};
use crate::stream::{Ip, Linkage, Prepared, SiteState, Stream};

pub static LINKAGE: Linkage =
    Linkage { cold: erase(cold), spill: erase(spill), resume: erase(tier::resume) };

/// Most ops run only a few times, and never pay for the choice of another handler. The cache counts.
fn cold(ip: Typed<u32>, fp: Fp, vm: &Vm, _: Accumulator) -> Next {
    #[inline(never)]
    fn warm_up(ip: Ip, fp: Fp, vm: &Vm) {
        let (cx, stream) = (Context { ip, fp, vm }, fp.prepared().stream_at(ip));
        if ip.kind.has(Property::Adaptive) {
            learn(cx, stream);
        }
        specialize(cx, stream);
    }
    // SAFETY: the type of the pointer says so.
    let (ip, runs) = (ip.ip(), unsafe { ip.ip().cache::<u32>() });
    if runs < WARM_UP_RUNS {
        // SAFETY: the op keeps this handler.
        unsafe { ip.write_cache(&(runs + 1).to_ne_bytes().map(MaybeUninit::new)) };
        return decline(ip, fp, vm);
    }
    warm_up(ip, fp, vm);
    go(ip, fp, vm)
}

/// How often the op has run, if it is still cold.
pub fn cold_runs(ip: Ip) -> Option<u32> {
    // SAFETY: that is the cache of this handler.
    std::ptr::fn_addr_eq(LINKAGE.cold.0, ip.handler().0).then(|| unsafe { ip.cache() })
}

/// For an adaptive op that has no feedback yet.
fn unspecialized(ip: Typed, fp: Fp, vm: &Vm, _: Accumulator) -> Next {
    miss(ip.ip(), fp, vm)
}

/// Puts a forwarded result in its slot after all, and runs the op as if it had always been there.
#[inline(never)]
pub fn spill(ip: Typed, fp: Fp, vm: &Vm, accumulator: Accumulator) -> Next {
    #[inline(never)]
    fn spill_float(ip: Ip, fp: Fp, vm: &Vm, float: f64) -> Next {
        let word = taipan_object::Handle::into_word(vm.new_float(float));
        // SAFETY: as below.
        unsafe { fp.at(ip.previous().destination()) }.set(word);
        go(ip, fp, vm)
    }
    let ip = ip.ip();
    // SAFETY: the op before has forwarded its result, which is alive, in place of storing it.
    unsafe {
        if ip.previous().kind == OpKind::BinaryOp {
            return spill_float(ip, fp, vm, accumulator.float.assume_init());
        }
        fp.at(ip.previous().destination()).set(accumulator.word.assume_init().retain());
    }
    go(ip, fp, vm)
}

/// Runs an op whose guard has failed, and now and then chooses its handler again.
#[cold]
#[inline(never)]
pub(super) fn miss(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) {
        let (cx, stream) = (Context { ip, fp, vm }, fp.prepared().stream_at(ip));
        if stream.with_state(ip, |state| state.warmth.tick()) && learn(cx, stream) {
            specialize(cx, stream);
        }
    }
    let mut noise = vm.miss_noise.get();
    let counts = is_sampled(&mut noise);
    vm.miss_noise.set(noise);
    if counts && ip.kind.has(Property::Adaptive) {
        work(ip, fp, vm);
    }
    decline(ip, fp, vm)
}

#[inline(never)]
pub(super) fn decline(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    #[cold]
    #[inline(never)]
    fn decline_on_record(ip: Ip, fp: Fp, vm: &Vm) -> Next {
        if observers::profiler(vm).is_some_and(|profiler| profiler.note_miss(ip, fp)) {
            return Some(ip);
        }
        run_generically(ip, fp, vm)
    }
    if vm.is_recording.get() { decline_on_record(ip, fp, vm) } else { run_generically(ip, fp, vm) }
}

#[inline(always)]
pub fn run_generically(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    // SAFETY: the generic handler suits any op of its kind.
    unsafe { dispatch::call(erase(generic::handler(ip.kind)), ip, fp, vm, Accumulator::EMPTY) }
}

/// Adds what the op's operands are now to its feedback, and says whether it needs another handler.
#[inline(never)]
fn learn(cx: Context<'_>, stream: &Stream) -> bool {
    let is_allowed = cx.fp.prepared().disabled.allows(Technique::Caches);
    let seen = is_allowed.then(|| specialized::observe(cx, stream)).flatten();
    stream.with_state(cx.ip, |state| {
        state.warmth.count_attempt();
        match seen {
            Some(seen) => {
                let earlier = state.feedback.take();
                state.feedback = Some(seen.join(earlier.clone(), state.warmth));
                let has_changed = state.feedback != earlier;
                state.changes = state.changes.wrapping_add(has_changed.into());
                has_changed
            }
            None => state.feedback.is_none() && state.warmth.is_hopeless(),
        }
    })
}

/// Gives the op the handler that its feedback calls for.
fn specialize(cx: Context<'_>, stream: &Stream) {
    let name = choice(cx.fp.prepared(), stream, cx.ip).install(stream, cx.ip);
    observers::profiler(cx.vm).inspect(|profiler| profiler.note_handler(cx.ip, cx.fp, name));
}

/// What the op's feedback, or its lack of any, calls for.
pub fn choice(prepared: &Prepared, stream: &Stream, ip: Ip) -> Specialization {
    let specializes = prepared.disabled.allows(Technique::Specialization);
    let known = stream.known_state(ip, |state| (state.feedback.take(), state.warmth));
    let (feedback, warmth) = known.unwrap_or_default();
    let chosen = specializes.then(|| specialized::select(prepared, stream, ip, feedback.as_ref()));
    stream.known_state(ip, |state| state.feedback = feedback);
    chosen.flatten().unwrap_or_else(|| {
        let may_learn = specializes && ip.kind.has(Property::Adaptive) && !warmth.is_hopeless();
        let handler: Handler = if may_learn { unspecialized } else { generic::handler(ip.kind) };
        Specialization::new(HandlerName::GENERIC.name, handler, ())
    })
}

/// The name of the op's handler, and whether that passes its result in the accumulator.
pub fn describe(prepared: &Prepared, stream: &Stream, ip: Ip) -> String {
    if cold_runs(ip).is_some() {
        return "cold".to_owned();
    }
    let has = |ip, fact: fn(&mut SiteState) -> bool| stream.known_state(ip, fact) == Some(true);
    let forwards = has(ip, |state| state.forwards)
        && has(ip.next(), |state| state.accumulator_entry.is_some());
    let HandlerName { name, absorbs_next } = choice(prepared, stream, ip).name;
    format!(
        "{name}{}{}",
        if absorbs_next { " +next" } else { "" },
        if forwards { " ->next" } else { "" }
    )
}
