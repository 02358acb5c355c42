//! The handlers of probes.
//!
//! Each probe counts down. When that ends, the adaptive ops of its group show their next operands:
//! at first on every run, and then ever more rarely.

use std::sync::atomic::Ordering;

use taipan_interpreter_macros::handler;
use taipan_object::Vm;
use taipan_specializer::OpKind;

use super::tally::{OpTally, Tally, Watch, op_tally};
use super::{Recorder, operands, sample};
use crate::frame::{Fp, flag};
use crate::handlers::specialized::Specialization;
use crate::handlers::{Accumulator, Context, Handler, Next, Op, Typed, erase, go_on, require};
use crate::stream::{Ip, Stream, Watched};

/// The gap between two looks at operands is up to this fraction of the runs so far.
const RUNS_PER_GAP: u64 = 32;
const LONGEST_GAP: u64 = 4096;

/// The ops that the probe counts for.
pub(super) fn group(stream: &Stream, probe: Ip) -> impl Iterator<Item = Ip> {
    let rest = stream.index_of(probe) + 1..stream.op_count();
    rest.map(|index| stream.op(index)).take_while(|ip| ip.kind != OpKind::Probe)
}

pub(super) fn leaves_frame(stream: &Stream, probe: Ip) -> bool {
    use OpKind::{ReturnGenerator, ReturnValue, YieldValue};
    group(stream, probe).any(|ip| matches!(ip.kind, ReturnValue | ReturnGenerator | YieldValue))
}

#[derive(Clone, Copy)]
struct Counter {
    recorder: Watched<Recorder>,
    tally: Watched<OpTally>,
}

pub(super) fn install(stream: &Stream, tally: &Tally, recorder: &Recorder) {
    for (ip, tally) in stream.ops().zip(&tally.ops).filter(|(ip, _)| ip.kind == OpKind::Probe) {
        // SAFETY: the recorder lives as long as the VM, and the tally as long as the code.
        let counter =
            unsafe { Counter { recorder: Watched::new(recorder), tally: Watched::new(tally) } };
        let handler: Handler<_> =
            if leaves_frame(stream, ip) { probe::<true> } else { probe::<false> };
        Specialization::new("probe", handler, counter).install(stream, ip);
    }
}

#[handler(otherwise = take_sample)]
fn probe<const LEAVES: bool>(op: Op<Counter>) -> Next {
    let (Counter { recorder, tally }, Context { ip, fp, .. }) = (op.cache(), op.cx());
    require(recorder.get().unsampled.load(Ordering::Relaxed) == 0)?;
    // After a return to Rust, the time is that of the op which called Rust.
    let returns_to_rust = LEAVES && fp.has(flag::ENTRY);
    recorder.get().current.set(if returns_to_rust { fp.caller().map(Fp::ip) } else { Some(ip) });
    let countdown = &tally.get().countdown;
    countdown.update(|left| left - 1);
    if countdown.get() == 0 {
        return op.continue_with(watch_group);
    }
    op.commit().check_stack_and_go_to(ip.next())
}

#[handler(outlined)]
fn take_sample(op: Op<Counter>) -> Next {
    let Context { ip, fp, vm } = op.cx();
    // SAFETY: the probe is the op in progress.
    unsafe { fp.move_to(ip) };
    sample::take(vm, fp);
    Some(ip)
}

#[handler(outlined)]
fn watch_group(op: Op<Counter>) -> Next {
    let (OpTally { allowed, countdown, .. }, Context { ip: probe, fp, .. }) =
        (op.cache().tally.get(), op.cx());
    // Irregular, so that it does not fall into step with the program's own cycles.
    let scrambled = allowed.get().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let gap = 1 + scrambled % (allowed.get() / RUNS_PER_GAP).clamp(1, LONGEST_GAP);
    allowed.update(|allowed| allowed + gap);
    countdown.set(gap);
    let stream = &fp.prepared().fast;
    for ip in group(stream, probe).filter(|ip| operands::matter_to(ip.kind)) {
        let watch = &op_tally(ip, fp).expect("a stream with probes has a tally").watch;
        if watch.get().is_none() {
            // SAFETY: it only looks at the op, and then gives that its own handler back.
            let handler = unsafe { stream.divert(ip, erase(look_at_operands)) };
            watch.set(Some(Watch { handler, weight: gap }));
        }
    }
    Some(probe.next())
}

/// Stands in for an op's handler once.
fn look_at_operands(ip: Typed, fp: Fp, vm: &Vm, _: Accumulator) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) {
        let tally = op_tally(ip, fp).expect("a stream with probes has a tally");
        let watch = tally.watch.take().expect("this handler goes with a watch");
        // SAFETY: a change of handler, or a reset, would have replaced this one.
        unsafe { ip.set_handler(watch.handler) };
        fp.prepared().fast.connect(ip);
        operands::note(Context { ip, fp, vm }, &mut tally.operands.borrow_mut(), watch.weight);
    }
    work(ip.ip(), fp, vm);
    go_on(Some(ip.ip()), vm)
}
