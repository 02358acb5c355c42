//! Calls to Rust, and the builtins that need no call at all.

use taipan_object::Word;
use taipan_object::class::Traits;
use taipan_object::native::Binding;
use taipan_object::prelude::*;

use super::call::receiver;
use super::{adapt, fall_back};
use crate::dispatch::{Carry, Choice, Next, finish, go_on, release_and_go, store, variant};
use crate::frame::Fp;
use crate::generic::{self, Context};
use crate::op::{BORROWED, DYNAMIC, Input, Ip, Mode, OWNED};
use crate::unwind::{deliver, raise};

/// What a handler expects to call.
const FUNCTION: u8 = 0;
const METHOD: u8 = 1;
const CLASS: u8 = 2;

/// Whether the call needs no checks but those of its own arguments.
#[inline(always)]
fn is_ready<const CALLEE: u8>(ip: Ip, fp: Fp, vm: &Vm) -> bool {
    let (callable, receiver) = (ip.input::<DYNAMIC>(fp, 0), receiver(ip, fp));
    if CALLEE == CLASS {
        return receiver == Word::UNBOUND
            && callable.exact::<Class>().is_some_and(|class| class.definition().is_some());
    }
    callable.downcast::<NativeFunction>().is_some_and(|function| match CALLEE {
        FUNCTION => {
            receiver == Word::UNBOUND
                && function.receiver.is_some()
                && function.definition.binding != Binding::New
        }
        _ if receiver == Word::UNBOUND || !function.is_unbound_method() => false,
        // SAFETY: no Python code runs here.
        _ => unsafe { vm.peek_shape(&ip.input::<OWNED>(fp, 1)) }
            .is_some_and(|shape| function.applies_to(shape.class())),
    })
}

fn call<const CALLEE: u8, const N: usize>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work<const CALLEE: u8, const N: usize>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
        let (callable, receiver) = (ip.input::<DYNAMIC>(fp, 0), ip.input::<OWNED>(fp, 1));
        let (mut words, mut leftovers) = ([Word::UNBOUND; N], [Word::UNBOUND; N]);
        for index in 0..N {
            let argument = ip.listed_input(fp, index);
            (words[index], leftovers[index]) = (argument.word, argument.leftover());
        }
        fp.ip.set(ip);
        // SAFETY: the guard has checked the callable's type. The op keeps every operand alive until
        // it releases them here.
        unsafe {
            let args = Args::new(Value::borrow_words(words.as_ptr(), N));
            let function = || callable.word.object::<NativeFunction>();
            let result = match CALLEE {
                FUNCTION => (function().definition.call)(
                    vm,
                    function().receiver.as_ref().unwrap_unchecked(),
                    args,
                ),
                METHOD => (function().definition.call)(vm, &receiver, args),
                _ => vm.construct(callable.word.object(), args),
            };
            (0..N).rev().for_each(|index| leftovers[index].release());
            if CALLEE == METHOD {
                receiver.word.release();
            }
            callable.leftover().release();
            result.map_or_else(|raised| raise(vm, raised), |result| deliver(vm, result, Ip::next))
        }
    }
    if !is_ready::<CALLEE>(ip, fp, vm) {
        return adapt(ip, fp, vm);
    }
    go_on(work::<CALLEE, N>(ip, fp, vm), vm)
}

/// The callable, if it is the native function whose definition is in the cache.
#[inline(always)]
fn expected_native(ip: Ip, fp: Fp) -> Option<Input> {
    let callable = ip.input::<OWNED>(fp, 0);
    let function = callable.downcast::<NativeFunction>()?;
    (Word::from_address(function.definition).0 == ip.cache[0].get()).then_some(callable)
}

/// Releases an operand that something else is known to hold, or else gives it back.
#[inline(always)]
fn release_shared(operand: Input) -> bool {
    let is_shared = operand.reference_count().is_none_or(|count| count > 1) || !operand.is_owned();
    // SAFETY: the op owns it, and it is not the last reference.
    is_shared && !unsafe { operand.leftover().release_is_last() }
}

/// The length of an instance of a subclass that leaves `__len__` to `list`, `tuple` or `dict`.
#[inline(always)]
fn inherited_len(vm: &Vm, container: &Value) -> Option<usize> {
    // SAFETY: no Python code runs here.
    unsafe { vm.peek_shape(container) }
        .filter(|shape| shape.class().known_traits().has(Traits::NATIVE_LEN))?;
    let tuple_len = || container.downcast::<Tuple>().map(|tuple| tuple.len());
    container
        .downcast()
        .map(List::len)
        .or_else(tuple_len)
        .or_else(|| container.downcast().map(Dict::len))
}

fn len<const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (Some(callable), container) = (expected_native(ip, fp), ip.listed_input(fp, 0)) else {
        return adapt(ip, fp, vm);
    };
    match container.quick_len().or_else(|| inherited_len(vm, &container)) {
        Some(len) if release_shared(callable) => {
            finish::<D>(ip, fp, vm, Word::small_int(len as i64), container.leftover())
        }
        _ => call::<FUNCTION, 1>(ip, fp, vm, Carry::NOTHING),
    }
}

/// `isinstance` for a class whose metaclass is `type`, if no `__class__` could say otherwise.
#[inline(always)]
fn has_class(actual: &Class, wanted: &Value) -> Option<bool> {
    let is_subclass = wanted.is_object(actual) || actual.is_subclass_of(wanted.exact()?);
    (is_subclass || actual.known_traits().has(Traits::TRUE_CLASS)).then_some(is_subclass)
}

fn is_instance(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let Some(callable) = expected_native(ip, fp) else { return adapt(ip, fp, vm) };
    let (object, wanted) = (ip.listed_input(fp, 0), ip.listed_input(fp, 1));
    // SAFETY: no Python code runs here.
    let answer =
        unsafe { vm.peek_shape(&object) }.and_then(|shape| match wanted.exact::<Tuple>() {
            Some(options) => options
                .iter()
                .map(|it| has_class(shape.class(), it))
                .find(|it| *it != Some(false))
                .unwrap_or(Some(false)),
            None => has_class(shape.class(), &wanted),
        });
    let Some(answer) = answer.filter(|_| release_shared(callable)) else {
        return call::<FUNCTION, 2>(ip, fp, vm, Carry::NOTHING);
    };
    super::compare::answer_and_release::<false>(
        ip,
        fp,
        vm,
        answer,
        [wanted.leftover(), object.leftover()],
    )
}

fn append(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (Some(callable), receiver) = (expected_native(ip, fp), receiver(ip, fp)) else {
        return adapt(ip, fp, vm);
    };
    // SAFETY: the op owns the receiver, and nothing else runs while the items are borrowed.
    let items = unsafe { receiver.downcast::<List>().map(|list| list.items_mut()) };
    match items.filter(|items| {
        items.len() < items.capacity() && callable.is_exactly(Builtin::MethodDescriptor)
    }) {
        Some(items) if release_shared(callable) => {
            super::container::push_within_capacity(items, ip.listed_input(fp, 0).take());
            let old = store::<DYNAMIC>(ip, fp, Word::NONE);
            release_and_go(ip, fp, vm, ip.next(), receiver, old)
        }
        _ => fall_back(ip, fp, vm),
    }
}

/// `type(object)`.
fn class_of(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (callable, object) = (ip.input::<DYNAMIC>(fp, 0), ip.listed_input(fp, 0));
    // SAFETY: no Python code runs here.
    match unsafe { vm.peek_shape(&object) }.filter(|_| callable.word.0 == ip.cache[0].get()) {
        Some(shape) if release_shared(callable) => {
            finish::<DYNAMIC>(ip, fp, vm, shape.class().to_ref().into_word(), object.leftover())
        }
        _ => adapt(ip, fp, vm),
    }
}

fn for_count<const CALLEE: u8>(ip: Ip) -> Choice {
    match ip.arg {
        ..=4 => variant!(call: fixed(CALLEE), of(ip.arg => 0 | 1 | 2 | 3 | 4))
            .named(["native_function", "native_method", "native_class"][CALLEE as usize]),
        _ => Choice::new(generic::handler(ip.kind), super::GENERIC),
    }
}

/// For a call without keywords.
pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let (Context { ip, fp, vm }, callable) = (cx, cx.peek(0));
    if let Some(class) = callable.downcast::<Class>().filter(|_| is_ready::<CLASS>(ip, fp, vm)) {
        if class.is_builtin(Builtin::Type) && ip.arg == 1 && ip.mode(1) == BORROWED {
            ip.cache[0].set(callable.word.0);
            return Some(variant!(class_of));
        }
        return super::iterate::specialize_range(ip, class).or(Some(for_count::<CLASS>(ip)));
    }
    let function = callable.downcast::<NativeFunction>()?;
    let is_method = is_ready::<METHOD>(ip, fp, vm);
    (is_method || is_ready::<FUNCTION>(ip, fp, vm)).then(|| {
        ip.cache[0].set(Word::from_address(function.definition).0);
        match (function.role(), ip.mode(0), ip.mode(1), ip.arg) {
            (Role::Len, OWNED, BORROWED, 1) => variant!(len: source(ip.destination_mode())),
            (Role::IsInstance, OWNED, BORROWED, 2) => variant!(is_instance),
            (Role::ListAppend, OWNED, OWNED, 1) if is_method => variant!(append),
            _ if is_method => for_count::<METHOD>(ip),
            _ => for_count::<FUNCTION>(ip),
        }
    })
}
