//! Handlers for the common cases. None runs Python code except by pushing a frame, and each checks
//! its guards before it changes anything, so that it can always fall back on the generic handler.
//!
//! Some need only the op's operand modes, and are installed when the code is linked. The others are
//! chosen by [`adapt`] from the operands that the op meets.

mod arithmetic;
mod attribute;
mod branch;
mod call;
mod closure;
mod compare;
mod container;
mod iterate;
mod keywords;
mod leave;
mod resolve;
mod slice;
mod variable;

use taipan_object::Vm;
use taipan_specializer::OpKind;

pub use resolve::ShapeTable;

use crate::dispatch::{Handler, Next};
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

/// The handler that an op of the fast stream starts with, and returns to when its cache is reset.
pub fn first_handler(ip: Ip) -> Handler {
    let chosen = [
        variable::choose,
        branch::choose,
        container::choose,
        leave::choose,
        closure::choose,
        slice::choose,
        iterate::choose,
    ]
    .iter()
    .find_map(|choose| choose(ip));
    chosen.or(specializer(ip.kind).map(|_| adapt as Handler)).unwrap_or(generic::handler(ip.kind))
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
    generic::handler(ip.kind)(ip, fp, vm)
}

#[cold]
#[inline(never)]
fn specialize(ip: Ip, fp: Fp, vm: &Vm) {
    match specializer(ip.kind).and_then(|specializer| specializer(Context { ip, fp, vm })) {
        Some(handler) => ip.handler.set(handler),
        None if ip.warmth.get().is_hopeless()
            && std::ptr::fn_addr_eq(ip.handler.get(), adapt as Handler) =>
        {
            ip.handler.set(generic::handler(ip.kind));
        }
        None => {}
    }
}

impl Context<'_> {
    fn peek(self, index: usize) -> Input {
        self.ip.input::<DYNAMIC>(self.fp, index)
    }
}
