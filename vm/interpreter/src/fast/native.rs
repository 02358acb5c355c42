//! Calls to Rust.

use taipan_object::Word;
use taipan_object::native::{Binding, FunctionDef, Lent, Shortcut};
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::adapt;
use super::arguments::{self, ANY, Pattern, argument, count, line_up, receiver};
use crate::dispatch::{Carry, Choice, Next, finish_and_settle, finish_call_out, variant};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{BORROWED, DYNAMIC, Input, Ip, LITERAL, OWNED};

/// What a handler expects to call.
pub const FUNCTION: u8 = 0;
/// With its receiver in the op's slot for one.
const METHOD: u8 = 1;
const CLASS: u8 = 2;
/// Only a shortcut tells this from a function, since it takes no module.
const BOUND_METHOD: u8 = 3;
/// An instance of a native class. The cache has its shape and the definition of its `__call__`.
const OBJECT: u8 = 4;

/// A native is never a literal, and the slot of a method is always owned.
#[inline(always)]
fn callable<const CALLEE: u8>(ip: Ip, fp: Fp) -> (Input, Word) {
    let callable = ip.input::<BORROWED>(fp, 0);
    let is_owned = CALLEE == METHOD || ip.mode(0) & OWNED != 0;
    (callable, if is_owned { callable.word } else { Word::UNBOUND })
}

/// Whether the call needs no checks but those of its own arguments.
#[inline(always)]
fn is_ready<const CALLEE: u8>(ip: Ip, fp: Fp, vm: &Vm) -> bool {
    let callable = callable::<CALLEE>(ip, fp).0;
    match CALLEE {
        OBJECT => super::call::is_cached_object(ip, fp),
        CLASS => {
            receiver(ip, fp) == Word::UNBOUND
                && callable.exact::<Class>().is_some_and(|class| class.definition().is_some())
        }
        METHOD => callable.downcast::<NativeFunction>().is_some_and(|function| {
            let receiver = ip.input::<OWNED>(fp, 1);
            function.usually_takes(&receiver) && receiver.word.is_object()
                || applies(vm, function, receiver.word)
        }),
        _ => {
            let function = callable.exact::<NativeFunction>();
            receiver(ip, fp) == Word::UNBOUND
                && function.is_some_and(|it| {
                    it.receiver.is_some() && it.definition.binding != Binding::New
                })
        }
    }
}

#[inline(never)]
fn applies(vm: &Vm, function: &NativeFunction, receiver: Word) -> bool {
    // SAFETY: the op holds the receiver, and no Python code runs here.
    let shape = || unsafe { vm.peek_shape(&Lent::new(receiver)) };
    function.is_unbound_method()
        && receiver != Word::UNBOUND
        && shape().is_some_and(|shape| function.applies_to(shape.class()))
}

#[inline(never)]
fn construct(vm: &Vm, class: &Class, values: &[Value], names: Option<&Tuple>) -> PyResult {
    vm.construct(class, Args::from_parts(values, names))
}

#[inline(never)]
pub fn call<const CALLEE: u8, const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if !is_ready::<CALLEE>(ip, fp, vm) {
        return adapt(ip, fp, vm);
    }
    fp.ip.set(ip);
    let (target, count) = (callable::<CALLEE>(ip, fp).0.word, count::<P>(ip));
    // SAFETY: the guard has checked the callable's type, and `specialize` the names. The op keeps
    // every operand alive until it releases them here.
    unsafe {
        let has_names = P == ANY && ip.kind == OpKind::CallKw;
        let names = has_names.then(|| ip.listed_input_as(fp, count, LITERAL).word.object());
        let values = Value::borrow_words(line_up::<P>(ip, fp, count), count);
        let function = || target.object::<NativeFunction>();
        let result = match CALLEE {
            CLASS => construct(vm, target.object(), values, names),
            METHOD => (function().definition.entry)(vm, &ip.input::<OWNED>(fp, 1), values, names),
            OBJECT => {
                // A local could be overwritten through `f_locals`, but the receiver's slot is free.
                fp.at(ip.operands[1]).set(target);
                (ip.cached::<FunctionDef>(1).entry)(vm, &ip.input::<OWNED>(fp, 1), values, names)
            }
            _ => {
                let receiver = function().receiver.as_ref().unwrap_unchecked();
                (function().definition.entry)(vm, receiver, values, names)
            }
        };
        let result = result.ok().map(Value::into_word);
        release_operands::<CALLEE, P>(ip, fp);
        finish_call_out::<DYNAMIC>(ip, fp, vm, result)
    }
}

/// # Safety
/// The op has taken none of them, and is done with them.
#[inline(always)]
unsafe fn release_operands<const CALLEE: u8, const P: Pattern>(ip: Ip, fp: Fp) {
    // SAFETY: the op still owns each of these.
    unsafe {
        arguments::release::<P>(ip, fp);
        if CALLEE == METHOD {
            fp.at(ip.operands[1]).get().release();
        }
        callable::<CALLEE>(ip, fp).1.release();
    }
}

/// The cache has the class or the function's definition, and then the shortcut.
fn shortcut<const CALLEE: u8, const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let callable = callable::<CALLEE>(ip, fp).0;
    let receiver = if CALLEE == METHOD { fp.at(ip.operands[1]).get() } else { receiver(ip, fp) };
    let function = callable.downcast::<NativeFunction>();
    let identity = match CALLEE {
        CLASS => Some(callable.word),
        _ => function.map(|function| Word::from_address(function.definition)),
    };
    let first = match CALLEE {
        METHOD => receiver,
        BOUND_METHOD => {
            function.and_then(|it| it.receiver.as_ref()).map_or(Word::UNBOUND, Value::word)
        }
        _ => Word::UNBOUND,
    };
    let is_method = CALLEE == METHOD || CALLEE == BOUND_METHOD;
    if P == ANY
        || count::<P>(ip) > 3
        || identity != Some(Word(ip.cache[0].get()))
        || is_method && first == Word::UNBOUND
        || CALLEE != METHOD && receiver != Word::UNBOUND
    {
        return adapt(ip, fp, vm);
    }
    // SAFETY: `specialize` put it there, and the op holds the receiver.
    let (found, first) = unsafe { (ip.cached_shortcut(), is_method.then(|| Lent::new(first))) };
    let Some(result) = take_shortcut::<P>(ip, fp, vm, found, first) else {
        return match CALLEE {
            BOUND_METHOD => call::<FUNCTION, ANY>(ip, fp, vm, Carry::NOTHING),
            _ => call::<CALLEE, ANY>(ip, fp, vm, Carry::NOTHING),
        };
    };
    // SAFETY: the shortcut has only borrowed them.
    unsafe { release_operands::<CALLEE, P>(ip, fp) };
    finish_and_settle::<DYNAMIC>(ip, fp, vm, result, ip.next())
}

/// The call has at most three arguments, counting the receiver.
#[inline(always)]
pub fn take_shortcut<const P: Pattern>(
    call: Ip,
    fp: Fp,
    vm: &Vm,
    shortcut: Shortcut,
    receiver: Option<Lent>,
) -> Option<Word> {
    let lend = |index| (index < count::<P>(call)).then(|| argument::<P>(call, fp, index).lend())?;
    let result = match receiver {
        Some(_) => shortcut(vm, receiver, lend(0), lend(1)),
        None => shortcut(vm, lend(0), lend(1), lend(2)),
    };
    result.map(Value::into_word)
}

/// Whether a shortcut takes the receiver before the arguments.
pub fn is_bound(definition: &FunctionDef) -> bool {
    matches!(definition.binding, Binding::Method | Binding::Slot)
}

impl Ip {
    pub(super) fn cache_shortcut(self, shortcut: Shortcut) {
        self.cache[1].set((shortcut as *const ()).expose_provenance() as u64);
    }

    /// # Safety
    /// [`Ip::cache_shortcut`] was the last to set that word of the cache.
    #[inline(always)]
    pub(super) unsafe fn cached_shortcut(self) -> Shortcut {
        let address = std::ptr::with_exposed_provenance::<()>(self.cache[1].get() as usize);
        // SAFETY: the word is the address of a shortcut.
        unsafe { std::mem::transmute::<*const (), Shortcut>(address) }
    }
}

/// Whether the callable is in a slot, and any names are a constant that suits the arguments.
fn has_valid_operands(cx: Context<'_>) -> bool {
    if cx.ip.mode(0) == LITERAL || cx.ip.kind == OpKind::Call {
        return cx.ip.mode(0) != LITERAL;
    }
    let (names, count) = (cx.ip.listed_input(cx.fp, cx.ip.arg as usize), cx.ip.arg as usize);
    let fits = |names: &Tuple| {
        (1..=count).contains(&names.len()) && names.iter().all(|name| name.as_str().is_some())
    };
    cx.ip.listed(count).mode() == LITERAL && names.downcast().is_some_and(fits)
}

/// The function that has the shortcut for the call, and what identifies the callable.
fn definition_of(callable: &Value) -> Option<(&'static FunctionDef, Word)> {
    if let Some(function) = callable.downcast::<NativeFunction>() {
        return Some((function.definition, Word::from_address(function.definition)));
    }
    let new = callable.downcast::<Class>()?.namespace().get_name(Name::__new__)?;
    Some((new.downcast::<NativeFunction>()?.definition, callable.word()))
}

/// The handler for an instance of `class`, whose `__call__` is `method`.
pub fn for_object(cx: Context<'_>, class: &Class, method: &NativeFunction) -> Option<Choice> {
    (method.applies_to(class) && has_valid_operands(cx))
        .then(|| variant!(call: fixed(OBJECT), fixed(ANY)).named("native_object"))
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let (Context { ip, fp, vm }, callable) = (cx, cx.peek(0));
    let has_keywords = ip.kind == OpKind::CallKw;
    if !has_valid_operands(cx) {
        return None;
    }
    let callee = match () {
        _ if is_ready::<CLASS>(ip, fp, vm) => CLASS,
        _ if is_ready::<FUNCTION>(ip, fp, vm) => FUNCTION,
        _ if ip.mode(0) == OWNED && ip.mode(1) == OWNED && is_ready::<METHOD>(ip, fp, vm) => METHOD,
        _ => return None,
    };
    let name = ["native_function", "native_method", "native_class"][callee as usize];
    if has_keywords {
        return Some(
            variant!(call: of(callee => FUNCTION | METHOD | CLASS), fixed(ANY)).named(name),
        );
    }
    // A site that keeps changing its callable is better off with the handler that takes any.
    let is_steady = !ip.warmth.get().is_restless();
    if let Some(chosen) = is_steady.then(|| super::builtin::specialize(cx)).flatten() {
        return Some(chosen);
    }

    let found = definition_of(&callable)
        .filter(|(it, _)| is_steady && ip.arg + u32::from(is_bound(it)) <= 3);
    if let Some((found, (definition, identity))) = found.and_then(|it| Some((it.0.shortcut?, it))) {
        let callee = if callee == FUNCTION && is_bound(definition) { BOUND_METHOD } else { callee };
        ip.cache[0].set(identity.0);
        ip.cache_shortcut(found);
        return Some(
            variant!(shortcut: of(callee => FUNCTION | METHOD | CLASS | BOUND_METHOD), arguments(ip)),
        );
    }
    Some(variant!(call: of(callee => FUNCTION | METHOD | CLASS), arguments(ip)).named(name))
}
