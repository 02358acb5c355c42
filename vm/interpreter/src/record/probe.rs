//! The handlers of probes.
//!
//! Each probe counts down. When that ends, the adaptive ops of its group show their next operands:
//! at first on every run, and then ever more rarely.

use taipan_interpreter_macros::handler;
use taipan_object::Vm;
use taipan_specializer::OpKind;

use super::tally::{OpTally, Tally, Watch, op_tally};
use super::{Recorder, operands};
use crate::frame::Fp;
use crate::handlers::specialized::Specialization;
use crate::handlers::{Accumulator, Context, Next, Op, Typed, erase, go_on};
use crate::observers::Countdown;
use crate::stream::{Ip, Prepared, Stream, Watched};

/// The gap between two looks at operands is up to this fraction of the runs so far.
const RUNS_PER_GAP: u64 = 32;
const LONGEST_GAP: u64 = 4096;

/// The ops that the probe counts for.
fn group(stream: &Stream, probe: Ip) -> impl Iterator<Item = Ip> {
    let rest = stream.index_of(probe) + 1..stream.op_count();
    rest.map(|index| stream.op(index)).take_while(|ip| ip.kind != OpKind::Probe)
}

/// Gives the code a tally, and its probes their handler.
pub(super) fn install(prepared: &Prepared) {
    let stream = &prepared.fast;
    prepared.tally.get_or_init(|| Box::new(Tally::new(stream)));
    let tallies = Tally::of(prepared).into_iter().flat_map(|tally| &tally.ops);
    for (ip, tally) in stream.ops().zip(tallies).filter(|(ip, _)| ip.kind == OpKind::Probe) {
        // SAFETY: the tally lives as long as the code.
        let countdown = unsafe { Watched::new(&tally.countdown) };
        Specialization::new("probe", probe, countdown).install(stream, ip);
    }
}

#[handler]
fn probe(op: Op<Watched<Countdown>>) -> Next {
    let (countdown, ip) = (op.cache().get(), op.cx().ip);
    countdown.update(|left| left - 1);
    if countdown.get() == 0 {
        return op.continue_with(watch_group);
    }
    op.commit().check_stack_and_go_to(ip.next())
}

#[handler(outlined)]
fn watch_group(op: Op<Watched<Countdown>>) -> Next {
    let Context { ip: probe, fp, .. } = op.cx();
    let OpTally { allowed, countdown, .. } =
        op_tally(probe, fp).expect("a stream with probes has a tally");
    // Irregular, so that it does not fall into step with the program's own cycles.
    let scrambled = allowed.get().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let gap = 1 + scrambled % (allowed.get() / RUNS_PER_GAP).clamp(1, LONGEST_GAP);
    allowed.update(|allowed| allowed + gap);
    countdown.set(gap);
    let stream = &fp.prepared().fast;
    for ip in group(stream, probe).filter(|ip| operands::matter_to(ip.kind)) {
        let watch = &op_tally(ip, fp).expect("a stream with probes has a tally").history().watch;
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
        let history = op_tally(ip, fp).expect("a stream with probes has a tally").history();
        let watch = history.watch.take().expect("this handler goes with a watch");
        // SAFETY: a change of handler, or a reset, would have replaced this one.
        unsafe { ip.set_handler(watch.handler) };
        fp.prepared().fast.connect(ip);
        vm.state::<Recorder>().while_busy(|| {
            operands::note(Context { ip, fp, vm }, &mut history.operands.borrow_mut(), watch.weight)
        });
    }
    work(ip.ip(), fp, vm);
    go_on(Some(ip.ip()), vm)
}
