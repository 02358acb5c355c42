//! `async for` over an async generator, with no object for each item.

use taipan_bytecode::UnaryIntrinsic;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use super::leave::sends_none;
use crate::dispatch::{Carry, Choice, Next, finish, go_on, variant};
use crate::frame::{Fp, flag};
use crate::generator::{Generator, Step};
use crate::op::{BORROWED, DYNAMIC, Ip, OWNED};
use crate::unwind::{deliver, raise};

/// Also does the two ops after it, which send `None` to the awaitable.
fn next_item(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm, generator: &Native<Generator>) -> Next {
        let awaitable = fp.at(ip.destination);
        awaitable.set(Word::NONE);
        fp.ip.set(ip.next().next());
        match Step::advance(vm, generator) {
            Ok((item, None)) => deliver(vm, item, Ip::jump),
            Ok((awaited, Some(step))) => {
                awaitable.set(step.into_word());
                deliver(vm, awaited, Ip::body)
            }
            Err(raised) => raise(vm, raised),
        }
    }
    let iterator = ip.input::<BORROWED>(fp, 0);
    match Generator::in_object(&iterator, &[Builtin::AsyncGenerator]) {
        Some(generator) if !vm.interrupts().any() => go_on(work(ip, fp, vm, generator), vm),
        _ => fall_back(ip, fp, vm),
    }
}

fn mark_item(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if !fp.has(flag::GENERATOR) {
        return fall_back(ip, fp, vm);
    }
    Generator::of(fp).mark_item();
    finish::<OWNED>(ip, fp, vm, ip.input::<DYNAMIC>(fp, 0).take_word(), Word::UNBOUND)
}

pub fn choose(ip: Ip) -> Option<Choice> {
    let wraps_item =
        || ip.arg == UnaryIntrinsic::AsyncGenWrap as u32 && ip.next().kind == OpKind::YieldValue;
    match ip.kind {
        OpKind::GetAnext if ip.mode(0) == BORROWED && sends_none(ip) => Some(variant!(next_item)),
        OpKind::CallIntrinsic1 if ip.has_temporary() && wraps_item() => Some(variant!(mark_item)),
        _ => None,
    }
}
