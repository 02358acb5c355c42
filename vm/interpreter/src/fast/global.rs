//! `LoadGlobal` together with the call after it. Where that cannot be done, each op runs alone.
//!
//! The first word of the cache is as for any global. For a builtin, the second has its definition.

use taipan_object::Word;
use taipan_object::native::{Binding, FunctionDef};
use taipan_object::prelude::*;
use taipan_specializer::{OpKind, Technique};

use super::arguments::Pattern;
use super::builtin::{branch_on, quick_is_instance, quick_len, tests_next};
use super::call::{enter, following_call, needs_defaults, start};
use super::native::take_shortcut;
use super::variable::load_global;
use crate::dispatch::{Carry, Choice, Next, finish, finish_and_settle, variant};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{BORROWED, DYNAMIC, Ip, Mode, OWNED};

#[inline(always)]
fn global<'a>(ip: Ip) -> &'a Value {
    // SAFETY: the dict resets the cache before its keys change, and handlers use the value at once.
    unsafe { ip.cached::<Field>(0).peek() }
}

#[inline(always)]
fn is_expected_native(ip: Ip) -> bool {
    let function = global(ip).downcast::<NativeFunction>();
    function.is_some_and(|it| Word::from_address(it.definition).0 == ip.cache[1].get())
}

fn call<const DEFAULTS: bool, const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    if let Some(function) = global(ip).downcast()
        && let Some((frame, entry)) = enter::<P, DEFAULTS>(ip.next(), fp, vm, function, None)
    {
        return start(ip.next(), fp, vm, frame, entry);
    }
    load_global::<false, OWNED>(ip, fp, vm, carry)
}

fn len<const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let container = ip.next().listed_input_as(fp, 0, BORROWED);
    match quick_len(vm, &container).filter(|_| is_expected_native(ip)) {
        Some(len) => finish::<D>(ip.next(), fp, vm, Word::small_int(len as i64), Word::UNBOUND),
        None => load_global::<false, OWNED>(ip, fp, vm, carry),
    }
}

fn shortcut<const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    // SAFETY: definitions are static, and `specialize` has seen that this one has a shortcut.
    let found = unsafe { ip.cached::<FunctionDef>(1).shortcut.unwrap_unchecked() };
    match is_expected_native(ip)
        .then(|| take_shortcut::<P>(ip.next(), fp, vm, found, None))
        .flatten()
    {
        Some(result) => finish_and_settle::<DYNAMIC>(ip.next(), fp, vm, result, ip.next().next()),
        None => load_global::<false, OWNED>(ip, fp, vm, Carry::NOTHING),
    }
}

/// `if isinstance(local, Global)`, which is four ops.
fn is_instance(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let (class, call) = (ip.next(), ip.next().next());
    let is_ready = is_expected_native(ip) && class.cache[0].get() != 0;
    let object = call.listed_input_as(fp, 0, BORROWED);
    match is_ready.then(|| quick_is_instance(vm, &object, global(class))).flatten() {
        Some(answer) => branch_on(call, fp, vm, answer, [Word::UNBOUND; 2]),
        None => load_global::<false, OWNED>(ip, fp, vm, carry),
    }
}

fn starts_class_test(ip: Ip) -> bool {
    let class = ip.next();
    class.kind == OpKind::LoadGlobal && class.has_temporary() && ip.has_temporary() && {
        let call = class.next();
        call.kind == OpKind::Call
            && (call.mode(0), call.operands[0], call.mode(1)) == (OWNED, ip.destination, BORROWED)
            && matches!(call.list(), [object, wanted]
                if object.mode() == BORROWED && object.offset() < ip.destination
                    && (wanted.mode(), wanted.offset()) == (OWNED, class.destination))
            && tests_next(call)
    }
}

/// For a load whose cache has just been filled.
pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let ip = cx.ip;
    if let Some(function) = global(ip).downcast() {
        let next = following_call(cx)?;
        let has_defaults = needs_defaults(function, next.arg as usize)?;
        return Some(variant!(call: flag(has_defaults), lent_arguments(next)));
    }
    let function = global(ip).downcast::<NativeFunction>()?;
    ip.cache[1].set(Word::from_address(function.definition).0);
    match function.role() {
        Role::Len => {
            let next = following_call(cx)
                .filter(|it| matches!(it.list(), [only] if only.mode() == BORROWED))?;
            Some(variant!(len: source(next.destination_mode())))
        }
        Role::IsInstance if starts_class_test(ip) && cx.allows(Technique::Pairs) => {
            Some(variant!(is_instance))
        }
        _ => {
            let has_shortcut = function.definition.shortcut.is_some()
                && function.definition.binding == Binding::Function;
            let next = following_call(cx).filter(|next| has_shortcut && next.arg <= 3)?;
            Some(variant!(shortcut: lent_arguments(next)))
        }
    }
}
