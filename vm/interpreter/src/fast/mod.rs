//! Handlers for the common cases. Each checks its guards before it changes anything, so that it can
//! always fall back on the generic handler. One that calls native code, and so perhaps Python, ends
//! as a generic handler does, at whichever op the frame is at by then.
//!
//! Some need only the op's operand modes, and are installed at its second run. The others are
//! chosen by [`adapt`] from the operands that the op meets.

mod arguments;
mod arithmetic;
mod asynchronous;
mod attribute;
mod branch;
mod builtin;
mod call;
mod carry;
mod closure;
mod compare;
mod container;
mod global;
mod iterate;
mod keywords;
mod leaf;
mod leave;
mod membership;
mod method;
mod native;
mod resolve;
mod shapes;
mod slice;
mod special;
mod unpack;
mod variable;

use taipan_object::Vm;
use taipan_specializer::{OpKind, Technique, Warmth};

pub use arguments::pattern_of;
pub use carry::{land, landing};
pub use leaf::classify;
pub use shapes::ShapeTable;

use crate::dispatch::{Carry, Choice, Handler, Next, go};
use crate::frame::Fp;
use crate::generic::{self, Context};
use crate::op::{DYNAMIC, Input, Ip};
use crate::record;

/// The name of every handler that is not a fast one.
pub const GENERIC: &str = "generic";

/// Looks at an op's operands without taking them. If it finds a handler, it fills in the cache.
type Specializer = fn(Context<'_>) -> Option<Choice>;

pub fn specializer(kind: OpKind) -> Option<Specializer> {
    Some(match kind {
        OpKind::BinaryOp => arithmetic::specialize,
        OpKind::Call | OpKind::CallKw => call::specialize,
        OpKind::CompareOp => compare::specialize,
        OpKind::ForIter => iterate::specialize,
        OpKind::GetIter | OpKind::GetYieldFromIter => iterate::specialize_start,
        OpKind::LoadAttr | OpKind::LoadMethod => attribute::specialize_load,
        OpKind::LoadGlobal | OpKind::LoadName | OpKind::StoreGlobal | OpKind::StoreName => {
            variable::specialize
        }
        OpKind::LoadSpecial => attribute::specialize_special,
        OpKind::LoadSuperMethod => attribute::specialize_super,
        OpKind::MakeFunction => closure::specialize,
        OpKind::StoreAttr => attribute::specialize_store,
        OpKind::StoreSubscr => container::specialize_store,
        OpKind::Subscript => container::specialize_load,
        _ => return None,
    })
}

/// The handler that every op of the fast stream is linked with. Most ops run only once, and never
/// pay for the choice of another.
pub fn first_runs(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if ip.warmth.get() == Warmth::COLD {
        return adapt(ip, fp, vm);
    }
    warm_up(ip, fp);
    go(ip, fp, vm)
}

#[inline(never)]
fn warm_up(ip: Ip, fp: Fp) {
    record::change_handler(ip, fp, start_over(ip));
}

/// Gives an op the best handler that needs no cache.
#[inline(never)]
pub fn start_over(ip: Ip) -> Choice {
    carry::carrier(ip).inspect(|(carrier, _)| carrier.relay.set(carry::land));
    let families = [
        variable::choose,
        branch::choose,
        container::choose,
        unpack::choose,
        leave::choose,
        closure::choose,
        slice::choose,
        iterate::choose,
        arithmetic::choose,
        asynchronous::choose,
        membership::choose,
    ];
    let chosen = families.iter().find_map(|choose| choose(ip));
    let slow = specializer(ip.kind).map_or(generic::handler(ip.kind), |_| unspecialized);
    let chosen = chosen.unwrap_or(Choice::new(slow, GENERIC));
    ip.handler.set(chosen.handler);
    chosen
}

fn unspecialized(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    adapt(ip, fp, vm)
}

/// Runs an op that has no handler yet, or whose guard has failed, and now and then picks one.
#[cold]
#[inline(never)]
fn adapt(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let mut warmth = ip.warmth.get();
    let is_due = warmth.tick();
    ip.warmth.set(warmth);
    if is_due {
        specialize(ip, fp, vm);
    }
    fall_back(ip, fp, vm)
}

/// For a case that says nothing about the next time, such as the end of a free list.
#[cold]
#[inline(never)]
fn fall_back(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if vm.is_recording.get() {
        return fall_back_on_record(ip, fp, vm);
    }
    generic::handler(ip.kind)(ip, fp, vm, Carry::NOTHING)
}

#[inline(never)]
fn fall_back_on_record(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    record::count_miss(ip, fp);
    generic::handler(ip.kind)(ip, fp, vm, Carry::NOTHING)
}

#[cold]
#[inline(never)]
fn specialize(ip: Ip, fp: Fp, vm: &Vm) {
    // The relay must go with the handler, since they share the cache.
    let old_relay =
        carry::carrier(ip).map(|(carrier, _)| (carrier, carrier.relay.replace(carry::land)));
    let cx = Context { ip, fp, vm };
    let specializer = specializer(ip.kind).filter(|_| cx.allows(Technique::Caches));
    if let Some(chosen) = specializer.and_then(|specializer| specializer(cx)) {
        record::change_handler(ip, fp, chosen);
        return ip.handler.set(chosen.handler);
    }
    old_relay.inspect(|(carrier, relay)| carrier.relay.set(*relay));
    if ip.warmth.get().is_hopeless()
        && std::ptr::fn_addr_eq(ip.handler.get(), unspecialized as Handler)
    {
        ip.handler.set(generic::handler(ip.kind));
    }
}

impl Context<'_> {
    fn allows(self, technique: Technique) -> bool {
        self.fp.prepared().disabled.allows(technique)
    }

    fn peek(self, index: usize) -> Input {
        self.ip.input::<DYNAMIC>(self.fp, index)
    }
}
