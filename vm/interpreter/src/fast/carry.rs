//! Passing a result to the next op in a register.
//!
//! What a load finds is kept alive by the object that it came from, so if the very next op uses it
//! up, it needs neither a slot nor a reference. The load jumps to its `relay`: a variant of that
//! op's handler which takes the word as an argument. If that variant's guard fails, or there is
//! none, the word *lands* in its slot after all, and the op runs as if nothing had been carried.

use std::mem::MaybeUninit;

use taipan_object::{Handle, Vm, Word};
use taipan_specializer::OpKind;

use crate::dispatch::{Carry, Choice, Handler, Next, finish, go};
use crate::frame::Fp;
use crate::op::{CARRIED, Input, Ip, Mode, OWNED};

/// Which input of the next op is this op's result.
pub fn consuming_input(ip: Ip) -> Option<usize> {
    // An op with a result always has a next.
    let next = (ip.destination_mode() == OWNED).then(|| ip.next())?;
    let reads = |input: usize| {
        next.mode(input) != crate::op::LITERAL && next.operands[input] == ip.destination
    };
    let mut readers = (0..3).filter(|input| reads(*input));
    readers.next().filter(|input| next.mode(*input) == OWNED && readers.next().is_none())
}

fn carried_input(ip: Ip) -> Option<usize> {
    let input = consuming_input(ip).filter(|_| ip.kind.can_carry_to(ip.next().kind))?;
    // A store keeps its value, so only its target can be borrowed.
    let is_store = matches!(ip.next().kind, OpKind::StoreAttr | OpKind::StoreSubscr);
    (!is_store || input == 1).then_some(input)
}

/// The mode of a load's destination, which may be [`CARRIED`].
pub fn result_mode(ip: Ip) -> Mode {
    if carried_input(ip).is_some() { CARRIED } else { ip.destination_mode() }
}

/// The op before this one, if that carries its result here, and the input that it becomes.
pub fn carrier(ip: Ip) -> Option<(Ip, usize)> {
    // An op that takes something from the stack is not the first.
    let previous = (0..3).any(|input| ip.mode(input) == OWNED).then(|| ip.previous())?;
    Some((previous, carried_input(previous)?))
}

/// The op before this one, if that may carry something here, and the relay that lands it instead.
pub fn landing(ip: Ip) -> Option<(Ip, Handler)> {
    let previous = ip.previous();
    match previous.kind {
        OpKind::BinaryOp => Some((previous, land_float)),
        _ => carrier(ip).map(|_| (previous, land as Handler)),
    }
}

/// Returns the handler that `pick` gives for the op's modes, and installs the one that it gives for
/// a carried operand.
pub fn with_relay(ip: Ip, pick: impl Fn([Mode; 3]) -> Choice) -> Choice {
    let mut modes = [ip.mode(0), ip.mode(1), ip.mode(2)];
    let chosen = pick(modes);
    if let Some((carrier, input)) = carrier(ip) {
        modes[input] = CARRIED;
        carrier.relay.set(pick(modes).handler);
    }
    chosen
}

/// Finishes a load with a word that `source`, or something that outlasts the op, keeps alive.
#[inline(always)]
pub fn finish_load<const D: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    found: Word,
    source: Option<Input>,
) -> Next {
    let leftover = source.map_or(Word::UNBOUND, Input::leftover);
    // SAFETY: the op owns `leftover`, and `found` is alive.
    unsafe {
        if D != CARRIED {
            return finish::<D>(ip, fp, vm, found.retain(), leftover);
        }
        if leftover.header().is_some_and(|header| header.count() == 1) {
            return finish::<OWNED>(ip, fp, vm, found.retain(), leftover);
        }
        let _is_last = leftover.release_is_last();
    }
    ip.relay.get()(ip.next(), fp, vm, Carry { word: MaybeUninit::new(found), ..Carry::NOTHING })
}

#[inline(never)]
pub fn land(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    // SAFETY: a relay is given a live word.
    fp.at(ip.previous().destination).set(unsafe { carry.word.assume_init().retain() });
    go(ip, fp, vm)
}

#[inline(never)]
pub fn land_float(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    // SAFETY: the relay of arithmetic is given a float.
    fp.at(ip.previous().destination)
        .set(vm.new_float(unsafe { carry.float.assume_init() }).into_word());
    go(ip, fp, vm)
}

/// What a handler does when it cannot go on: `otherwise`, unless an operand has yet to land.
#[inline(always)]
pub fn give_up<const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
    otherwise: fn(Ip, Fp, &Vm) -> Next,
) -> Next {
    std::hint::cold_path();
    if A == CARRIED || B == CARRIED { land(ip, fp, vm, carry) } else { otherwise(ip, fp, vm) }
}
