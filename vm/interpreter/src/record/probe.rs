//! The handlers of probes.
//!
//! A probe's cache holds a countdown and the recorder. When the countdown ends, the group's adaptive
//! ops show their next operands: at first on every run, and then ever more rarely.

use std::sync::atomic::Ordering;

use taipan_object::{Vm, Word};
use taipan_specializer::OpKind;

use super::tally::{OpTally, Watch, op_tally};
use super::{Recorder, operands, sample};
use crate::dispatch::{Carry, Handler, Next, go};
use crate::fast::landing;
use crate::frame::{Fp, flag};
use crate::generator::Generator;
use crate::generic::Context;
use crate::op::Ip;
use crate::prepare::Stream;

/// The gap between two looks at operands is up to this fraction of the runs so far.
const RUNS_PER_GAP: u64 = 32;
const LONGEST_GAP: u64 = 4096;

/// The ops that the probe counts for.
pub(super) fn group(stream: &Stream, probe: Ip) -> impl Iterator<Item = Ip> {
    let rest = stream.index_of(probe) as u32 + 1..stream.ops().len() as u32;
    rest.map(|index| stream.op(index)).take_while(|ip| ip.kind != OpKind::Probe)
}

pub(super) fn leaves_frame(stream: &Stream, probe: Ip) -> bool {
    use OpKind::{ReturnGenerator, ReturnValue, YieldValue};
    group(stream, probe).any(|ip| matches!(ip.kind, ReturnValue | ReturnGenerator | YieldValue))
}

pub(super) fn install(stream: &Stream, recorder: &Recorder) {
    for ip in stream.ops().filter(|ip| ip.kind == OpKind::Probe) {
        ip.cache[1].set(Word::from_address(recorder).0);
        ip.handler.set(if leaves_frame(stream, ip) { probe::<true> } else { probe::<false> });
    }
}

pub(super) fn rewind(probe: Ip, tally: &OpTally) {
    probe.cache[0].set(1);
    tally.allowed.set(1);
}

pub(super) fn runs(probe: Ip, tally: &OpTally) -> u64 {
    tally.allowed.get() - probe.cache[0].get()
}

fn probe<const LEAVES: bool>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    // SAFETY: the recorder lives as long as the VM.
    let recorder: &Recorder = unsafe { ip.cached(1) };
    if recorder.unsampled.load(Ordering::Relaxed) != 0 {
        return sample_and_probe(ip, fp, vm);
    }
    if LEAVES && fp.has(flag::GENERATOR) {
        Generator::of(fp).settle_counts();
    }
    // After a return to Rust, the time is that of the op which called Rust.
    let returns_to_rust = LEAVES && fp.has(flag::ENTRY);
    recorder.current.set(if returns_to_rust {
        fp.caller.get().map(|it| it.ip.get())
    } else {
        Some(ip)
    });
    ip.cache[0].update(|left| left - 1);
    if ip.cache[0].get() == 0 {
        return watch_and_go(ip, fp, vm);
    }
    go(ip.next(), fp, vm)
}

#[inline(never)]
fn sample_and_probe(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    fp.ip.set(ip);
    sample::take(vm, fp);
    go(ip, fp, vm)
}

#[inline(never)]
fn watch_and_go(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    #[inline(never)]
    fn work(probe: Ip, fp: Fp) {
        let tally_of = |ip| op_tally(ip, fp).expect("a stream with probes has a tally");
        let allowed = &tally_of(probe).allowed;
        // Irregular, so that it does not fall into step with the program's own cycles.
        let scrambled = allowed.get().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let gap = 1 + scrambled % (allowed.get() / RUNS_PER_GAP).clamp(1, LONGEST_GAP);
        allowed.update(|allowed| allowed + gap);
        probe.cache[0].set(gap);
        for ip in group(&fp.prepared().fast, probe).filter(|ip| operands::matter_to(ip.kind)) {
            let watch = &tally_of(ip).watch;
            if watch.get().is_none() {
                let relay = landing(ip).map(|(carrier, lands)| carrier.relay.replace(lands));
                let handler = ip.handler.replace(look_at_operands);
                watch.set(Some(Watch { handler, relay: relay.unwrap_or(handler), weight: gap }));
            }
        }
    }
    work(ip, fp);
    go(ip.next(), fp, vm)
}

/// Stands in for an op's handler once.
fn look_at_operands(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) {
        let tally = op_tally(ip, fp).expect("a stream with probes has a tally");
        let watch = tally.watch.take().expect("this handler goes with a watch");
        ip.handler.set(watch.handler);
        // The carrier may have been given a newer relay meanwhile.
        let is_landing =
            |(carrier, lands): &(Ip, Handler)| std::ptr::fn_addr_eq(carrier.relay.get(), *lands);
        landing(ip).filter(is_landing).inspect(|(carrier, _)| carrier.relay.set(watch.relay));
        operands::note(Context { ip, fp, vm }, &mut tally.operands.borrow_mut(), watch.weight);
    }
    work(ip, fp, vm);
    go(ip, fp, vm)
}
