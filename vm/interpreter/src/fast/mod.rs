//! Handlers for the common cases. Each checks its guards before it changes anything, so that it can
//! always fall back on the generic handler. One that calls native code, and so perhaps Python, ends
//! as a generic handler does, at whichever op the frame is at by then.
//!
//! Some need only the op's operand modes, and are installed at its second run. The others are
//! chosen by [`adapt`] from the operands that the op meets.

mod arithmetic;
mod attribute;
mod branch;
mod call;
mod carry;
mod closure;
mod compare;
mod container;
mod iterate;
mod keywords;
mod leave;
mod native;
mod resolve;
mod slice;
mod variable;

use taipan_object::Vm;
use taipan_specializer::{OpKind, Warmth};

pub use carry::land;
pub use resolve::ShapeTable;

use crate::dispatch::{Carry, Handler, Next, go};
use crate::frame::Fp;
use crate::generic::{self, Context};
use crate::op::{DYNAMIC, Input, Ip};

/// Looks at an op's operands without taking them. If it finds a handler, it fills in the cache.
type Specializer = fn(Context<'_>) -> Option<Handler>;

fn specializer(kind: OpKind) -> Option<Specializer> {
    Some(match kind {
        OpKind::BinaryOp => arithmetic::specialize,
        OpKind::Call | OpKind::CallKw => call::specialize,
        OpKind::CompareOp => compare::specialize,
        OpKind::ForIter => iterate::specialize,
        OpKind::LoadAttr | OpKind::LoadMethod => attribute::specialize_load,
        OpKind::LoadGlobal | OpKind::LoadName | OpKind::StoreGlobal | OpKind::StoreName => {
            variable::specialize
        }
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
    start_over(ip);
    go(ip, fp, vm)
}

/// Gives an op the best handler that needs no cache.
#[inline(never)]
pub fn start_over(ip: Ip) {
    carry::carrier(ip).inspect(|(carrier, _)| carrier.relay.set(carry::land));
    let families = [
        variable::choose,
        branch::choose,
        container::choose,
        leave::choose,
        closure::choose,
        slice::choose,
        iterate::choose,
        arithmetic::choose,
        compare::choose,
    ];
    let chosen = families.iter().find_map(|choose| choose(ip));
    ip.handler.set(
        chosen
            .or(specializer(ip.kind).map(|_| unspecialized as Handler))
            .unwrap_or(generic::handler(ip.kind)),
    );
}

fn unspecialized(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    adapt(ip, fp, vm)
}

/// Runs an op that has no handler yet, or whose guard has failed, and now and then picks one.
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
#[inline(never)]
fn fall_back(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    generic::handler(ip.kind)(ip, fp, vm, Carry::NOTHING)
}

#[cold]
#[inline(never)]
fn specialize(ip: Ip, fp: Fp, vm: &Vm) {
    // The relay must go with the handler, since they share the cache.
    let old_relay =
        carry::carrier(ip).map(|(carrier, _)| (carrier, carrier.relay.replace(carry::land)));
    if let Some(handler) =
        specializer(ip.kind).and_then(|specializer| specializer(Context { ip, fp, vm }))
    {
        return ip.handler.set(handler);
    }
    old_relay.inspect(|(carrier, relay)| carrier.relay.set(*relay));
    if ip.warmth.get().is_hopeless()
        && std::ptr::fn_addr_eq(ip.handler.get(), unspecialized as Handler)
    {
        ip.handler.set(generic::handler(ip.kind));
    }
}

impl Context<'_> {
    fn peek(self, index: usize) -> Input {
        self.ip.input::<DYNAMIC>(self.fp, index)
    }
}
