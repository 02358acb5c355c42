//! `LoadMethod` together with the call after it. Where that cannot be done, each op runs alone.

use taipan_object::Word;
use taipan_object::prelude::*;

use super::arguments::Pattern;
use super::attribute::{PAIR, cached_method, load};
use super::call::{code_of, enter, following_call, needs_defaults, start};
use super::carry::with_relay;
use super::leaf;
use super::resolve::access::{ALIKE, METHOD, SEVERAL};
use crate::dispatch::{Carry, Choice, Next, finish, variant};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{DYNAMIC, Input, Ip, LITERAL, Mode};

#[inline(always)]
fn cached_function<'a, const ACCESS: u8>(ip: Ip, object: Input) -> Option<&'a Function> {
    let method = cached_method::<ACCESS>(ip, object)?;
    // SAFETY: the class holds it. Where there is one method, `specialize` has seen a function.
    unsafe { if ACCESS == SEVERAL { method.downcast() } else { Some(method.object()) } }
}

#[inline(never)]
fn call<const ACCESS: u8, const A: Mode, const DEFAULTS: bool, const P: Pattern>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let object = ip.input_or::<A>(fp, 0, carry);
    if let Some(function) = cached_function::<ACCESS>(ip, object)
        && let Some((frame, entry)) =
            enter::<P, DEFAULTS>(ip.next(), fp, vm, function, Some(object))
    {
        return start(ip.next(), fp, vm, frame, entry);
    }
    load::<ACCESS, A, PAIR>(ip, fp, vm, carry)
}

fn call_leaf<const ACCESS: u8, const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let object = ip.input_or::<A>(fp, 0, carry);
    if let Some(function) = cached_function::<ACCESS>(ip, object)
        && let Some(result) = leaf::result_for(vm, code_of(function), object)
    {
        // SAFETY: the object keeps it alive.
        return finish::<DYNAMIC>(ip.next(), fp, vm, unsafe { result.retain() }, object.leftover());
    }
    call::<ACCESS, A, false, 0x0f>(ip, fp, vm, carry)
}

/// For a load whose cache has just been given `method`, and now has this access.
pub fn specialize(cx: Context<'_>, access: u8, method: Word) -> Option<Choice> {
    let (ip, next) = (cx.ip, following_call(cx)?);
    // SAFETY: the class holds it.
    let function = unsafe { method.downcast::<Function>() }.filter(|_| ip.mode(0) != LITERAL)?;
    // A table that is full keeps its old method.
    let is_cached = access != ALIKE || cached_method::<ALIKE>(ip, cx.peek(0)) == Some(method);
    let has_defaults = needs_defaults(function, 1 + next.arg as usize).filter(|_| is_cached)?;
    let is_leaf = matches!(code_of(function).launch.leaf.get(), Leaf::Getter | Leaf::Identity);
    Some(with_relay(ip, |[a, ..]| match is_leaf && !has_defaults && next.arg == 0 {
        true => {
            variant!(call_leaf: of(access => METHOD | ALIKE | SEVERAL), of(a => CARRIED | BORROWED | OWNED))
        }
        false => {
            variant!(call: of(access => METHOD | ALIKE | SEVERAL), of(a => CARRIED | BORROWED | OWNED), flag(has_defaults), lent_arguments(next))
        }
    }))
}
