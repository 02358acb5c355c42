//! `LoadMethod` together with the call after it. Where that cannot be done, each op runs alone.

use taipan_object::Word;
use taipan_object::prelude::*;

use super::arguments::Pattern;
use super::attribute::{PAIR, cached_method, load};
use super::call::{code_of, enter, following_call, needs_defaults, start};
use super::carry::with_relay;
use super::container::push_within_capacity;
use super::leaf;
use super::native::{is_bound, take_shortcut};
use super::resolve::access::{ALIKE, METHOD, SEVERAL};
use crate::dispatch::{Carry, Choice, Next, finish, finish_and_settle, release_and_step, variant};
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

/// A native method that has a shortcut.
fn shortcut<const A: Mode, const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let object = ip.input_or::<A>(fp, 0, carry);
    let result = cached_method::<METHOD>(ip, object).and_then(|method| {
        // SAFETY: the class holds the method, and `specialize` has seen that it has a shortcut.
        let found =
            unsafe { method.object::<NativeFunction>().definition.shortcut.unwrap_unchecked() };
        take_shortcut::<P>(ip.next(), fp, vm, found, object.lend())
    });
    let Some(result) = result else { return load::<METHOD, A, PAIR>(ip, fp, vm, carry) };
    // SAFETY: the op owns it.
    unsafe { object.leftover().release() };
    finish_and_settle::<DYNAMIC>(ip.next(), fp, vm, result, ip.next().next())
}

/// `list.append`, whose result is dropped.
fn append<const A: Mode, const B: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let (object, call) = (ip.input_or::<A>(fp, 0, carry), ip.next());
    // SAFETY: the method applies to the shape, and nothing else runs while the items are borrowed.
    let items = cached_method::<METHOD>(ip, object)
        .map(|_| unsafe { object.word.object::<List>().items_mut() });
    let Some(items) = items.filter(|items| items.len() < items.capacity()) else {
        return load::<METHOD, A, PAIR>(ip, fp, vm, carry);
    };
    push_within_capacity(items, call.listed_input_as(fp, 0, B).take());
    release_and_step(call, fp, vm, object.leftover(), Word::UNBOUND)
}

fn for_native(cx: Context<'_>, method: &NativeFunction, call: Ip) -> Option<Choice> {
    let is_fit = is_bound(method.definition) && method.applies_to(&cx.vm.class_of(&cx.peek(0)));
    method.definition.shortcut.filter(|_| is_fit && call.arg <= 2)?;
    let appends =
        method.role() == Role::ListAppend && call.arg == 1 && call.destination_mode() == LITERAL;
    Some(with_relay(cx.ip, |[a, ..]| match appends {
        true => {
            variant!(append: of(a => CARRIED | BORROWED | OWNED), number(call.listed(0).mode()))
        }
        false => variant!(shortcut: of(a => CARRIED | BORROWED | OWNED), lent_arguments(call)),
    }))
}

/// For a load whose cache has just been given `method`, and now has this access.
pub fn specialize(cx: Context<'_>, access: u8, method: Word) -> Option<Choice> {
    let (ip, next) = (cx.ip, following_call(cx).filter(|_| cx.ip.mode(0) != LITERAL)?);
    // SAFETY: the class holds it.
    let (function, native) = unsafe { (method.downcast::<Function>(), method.downcast()) };
    if let Some(native) = native.filter(|_| access == METHOD) {
        return for_native(cx, native, next);
    }
    let function = function?;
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
