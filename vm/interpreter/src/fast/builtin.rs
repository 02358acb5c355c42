//! The builtins that need no call at all.

use taipan_object::Word;
use taipan_object::class::{ShapeId, Traits};
use taipan_object::prelude::*;

use taipan_specializer::OpKind;

use super::arguments::ANY;
use super::native::{FUNCTION, call};
use super::{adapt, fall_back};
use crate::dispatch::{
    Carry, Choice, Next, finish, keep_apart, release_and_go, release_and_step, store, variant,
};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{BORROWED, DYNAMIC, Input, Ip, Mode, OWNED};

/// The callable, if it is the native function whose definition is in the cache.
#[inline(always)]
fn expected_native(ip: Ip, fp: Fp) -> Option<Input> {
    let callable = ip.input::<OWNED>(fp, 0);
    let function = callable.downcast::<NativeFunction>()?;
    (Word::from_address(function.definition).0 == ip.cache[0].get()).then_some(callable)
}

#[inline(always)]
fn first_argument<const A: Mode>(ip: Ip, fp: Fp) -> Input {
    if A == OWNED { ip.input_after(fp, 1, 1) } else { ip.listed_input_as(fp, 0, A) }
}

/// Releases an operand that something else is known to hold, or else gives it back.
#[inline(always)]
fn release_shared(operand: Input) -> bool {
    let is_shared = !operand.is_last_reference();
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

#[inline(always)]
pub fn quick_len(vm: &Vm, container: &Value) -> Option<usize> {
    if container.header()?.shape() == ShapeId::LIST {
        return container.downcast().map(List::len);
    }
    keep_apart();
    container.quick_len().or_else(|| inherited_len(vm, container))
}

fn len<const A: Mode, const D: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (Some(callable), container) = (expected_native(ip, fp), first_argument::<A>(ip, fp)) else {
        return adapt(ip, fp, vm);
    };
    match quick_len(vm, &container) {
        Some(len) if release_shared(callable) => {
            finish::<D>(ip, fp, vm, Word::small_int(len as i64), container.leftover())
        }
        _ => call::<FUNCTION, ANY>(ip, fp, vm, Carry::NOTHING),
    }
}

/// `isinstance` for a class whose metaclass is `type`, if no `__class__` could say otherwise.
#[inline(always)]
fn has_class(actual: &Class, wanted: &Value) -> Option<bool> {
    let is_subclass = wanted.is_object(actual) || actual.is_subclass_of(wanted.exact()?);
    (is_subclass || actual.known_traits().has(Traits::TRUE_CLASS)).then_some(is_subclass)
}

#[inline(always)]
pub fn quick_is_instance(vm: &Vm, object: &Value, wanted: &Value) -> Option<bool> {
    // SAFETY: no Python code runs here.
    let actual = unsafe { vm.peek_shape(object) }?.class();
    match wanted.exact::<Tuple>() {
        Some(options) => options
            .iter()
            .map(|it| has_class(actual, it))
            .find(|it| *it != Some(false))
            .unwrap_or(Some(false)),
        None => has_class(actual, wanted),
    }
}

/// Ends a call for which [`tests_next`] holds, and does the branch after it.
#[inline(always)]
pub fn branch_on(call: Ip, fp: Fp, vm: &Vm, answer: bool, [first, second]: [Word; 2]) -> Next {
    let branch = call.next();
    if answer == (branch.kind == OpKind::JumpIfTrue) {
        return release_and_go(call, fp, vm, branch.jump(), first, second);
    }
    keep_apart();
    release_and_go(call, fp, vm, branch.next(), first, second)
}

/// With `BRANCHES`, this also does the op after it.
fn is_instance<const A: Mode, const BRANCHES: bool>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let Some(callable) = expected_native(ip, fp) else { return adapt(ip, fp, vm) };
    let (object, wanted) = (first_argument::<A>(ip, fp), ip.listed_input(fp, 1));
    let answer = quick_is_instance(vm, &object, &wanted);
    let Some(answer) = answer.filter(|_| release_shared(callable)) else {
        return call::<FUNCTION, ANY>(ip, fp, vm, Carry::NOTHING);
    };
    if BRANCHES {
        return branch_on(ip, fp, vm, answer, [wanted.leftover(), object.leftover()]);
    }
    super::compare::answer_and_release::<false>(
        ip,
        fp,
        vm,
        answer,
        [wanted.leftover(), object.leftover()],
    )
}

fn append<const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (Some(callable), receiver) = (expected_native(ip, fp), fp.at(ip.operands[1]).get()) else {
        return adapt(ip, fp, vm);
    };
    // SAFETY: the op owns the receiver, and nothing else runs while the items are borrowed.
    let items = unsafe { receiver.downcast::<List>().map(|list| list.items_mut()) };
    match items.filter(|_| callable.is_exactly(Builtin::MethodDescriptor)) {
        Some(items) if items.len() == items.capacity() => {
            super::container::grow_and_retry(ip, fp, vm, items)
        }
        Some(items) if release_shared(callable) => {
            super::container::push_within_capacity(items, first_argument::<A>(ip, fp).take());
            let old = store::<DYNAMIC>(ip, fp, Word::NONE);
            release_and_step(ip, fp, vm, receiver, old)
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

/// For a call without keywords.
pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let (ip, callable) = (cx.ip, cx.peek(0));
    if let Some(class) = callable.downcast::<Class>().filter(|_| ip.mode(1) == BORROWED) {
        if class.is_builtin(Builtin::Type) && ip.arg == 1 {
            ip.cache[0].set(callable.word.0);
            return Some(variant!(class_of));
        }
        return super::iterate::specialize_range(ip, class);
    }
    let function = callable.downcast::<NativeFunction>()?;
    let first = ip.list().first()?.mode();
    let chosen = match (function.role(), ip.mode(0), ip.mode(1), ip.arg) {
        (Role::Len, OWNED, BORROWED, 1) => {
            variant!(len: slot(first), source(ip.destination_mode()))
        }
        (Role::IsInstance, OWNED, BORROWED, 2) => {
            variant!(is_instance: slot(first), flag(tests_next(ip))).absorbing_next(tests_next(ip))
        }
        (Role::ListAppend, OWNED, OWNED, 1) if function.is_unbound_method() => {
            variant!(append: source(first))
        }
        _ => return None,
    };
    ip.cache[0].set(Word::from_address(function.definition).0);
    Some(chosen)
}

/// Whether the next op only branches on this one's result.
pub fn tests_next(ip: Ip) -> bool {
    let is_branch = matches!(ip.next().kind, OpKind::JumpIfTrue | OpKind::JumpIfFalse);
    is_branch && super::carry::consuming_input(ip).is_some()
}
