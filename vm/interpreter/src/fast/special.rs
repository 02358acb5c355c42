//! Subscripts and operators that a native class defines.
//!
//! The cache has the shape of the object, with the offset of the first free slot above it, and then
//! the method's shortcut or its definition.

use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::native::FunctionDef;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::arithmetic::shape_pair;
use super::compare::{answer_and_release, is_fused, is_inverted};
use super::{adapt, fall_back};
use crate::dispatch::{Carry, Choice, Next, finish, finish_and_settle, finish_call_out, variant};
use crate::frame::{Fp, slot_offset};
use crate::generic::{self, Context, handler_for};
use crate::op::{BORROWED, DYNAMIC, Input, Ip, LITERAL, Mode, OWNED};

#[inline(always)]
fn has_cached_shape(ip: Ip, object: Input) -> bool {
    object.header().is_some_and(|header| header.shape().bits() == ip.cache[0].get() as u32)
}

fn remember(cx: Context<'_>, object: &Value) {
    let free = slot_offset(cx.fp.prepared().local_count as u32 + cx.fp.stream().site(cx.ip).depth);
    cx.ip.cache[0].set(u64::from(object.shape().bits()) | (free as u64) << 32);
}

/// Calls the method with the operands as its receiver and arguments, and releases them.
#[inline(always)]
fn call_method<const N: usize>(ip: Ip, fp: Fp, vm: &Vm, operands: [Input; N]) -> Option<Word> {
    let slots = fp.at((ip.cache[0].get() >> 32) as i32).as_ptr();
    fp.ip.set(ip);
    // SAFETY: definitions are static. The operands came from these positions of the stack, and the
    // op keeps them alive until it releases them here.
    unsafe {
        (0..N).for_each(|index| slots.add(index).write(operands[index].word));
        let values = Value::borrow_words(slots, N);
        let result = (ip.cached::<FunctionDef>(1).entry)(vm, &values[0], &values[1..], None);
        let result = result.ok().map(Value::into_word);
        (0..N).filter(|it| operands[*it].is_owned()).for_each(|it| slots.add(it).read().release());
        result
    }
}

fn load<const QUICKLY: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let (container, key) = (ip.input::<A>(fp, 0), ip.input::<B>(fp, 1));
    if !has_cached_shape(ip, container) {
        return adapt(ip, fp, vm);
    }
    if !QUICKLY {
        return finish_call_out::<DYNAMIC>(ip, fp, vm, call_method(ip, fp, vm, [container, key]));
    }
    // SAFETY: `specialize_item` put it there.
    let item = unsafe { ip.cached_shortcut() }(vm, container.lend(), key.lend(), None);
    let Some(item) = item.map(Value::into_word) else { return adapt(ip, fp, vm) };
    if A == BORROWED && (B != OWNED || key.word.is_int()) {
        return finish::<DYNAMIC>(ip, fp, vm, item, Word::UNBOUND);
    }
    // SAFETY: the op owns them.
    unsafe {
        [ip.input::<B>(fp, 1), ip.input::<A>(fp, 0)].iter().for_each(|it| it.leftover().release())
    };
    finish_and_settle::<DYNAMIC>(ip, fp, vm, item, ip.next())
}

fn store<const QUICKLY: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let operands = || [ip.input::<B>(fp, 1), ip.input::<DYNAMIC>(fp, 2), ip.input::<A>(fp, 0)];
    let [container, key, value] = operands();
    if !has_cached_shape(ip, container) {
        return adapt(ip, fp, vm);
    }
    if !QUICKLY {
        return finish_call_out::<LITERAL>(ip, fp, vm, call_method(ip, fp, vm, operands()));
    }
    // SAFETY: `specialize_item` put it there.
    let done = unsafe { ip.cached_shortcut() }(vm, container.lend(), key.lend(), value.lend());
    let Some(done) = done.map(Value::into_word) else { return adapt(ip, fp, vm) };
    // SAFETY: the op owns them.
    unsafe { operands().iter().for_each(|it| it.leftover().release()) };
    finish_and_settle::<LITERAL>(ip, fp, vm, done, ip.next())
}

/// For `Subscript` and `StoreSubscr`. The caller has had the container's class watched.
pub fn specialize_item(cx: Context<'_>, container: &Value, method: &'static FunctionDef) -> Choice {
    let (ip, [a, b]) = (cx.ip, [cx.ip.mode(0), cx.ip.mode(1)]);
    let shortcut = method.shortcut.filter(|_| !ip.warmth.get().is_restless());
    remember(cx, container);
    ip.cache[1].set(Word::from_address(method).0);
    shortcut.inspect(|shortcut| ip.cache_shortcut(*shortcut));
    let chosen = match ip.kind {
        OpKind::Subscript => variant!(load: flag(shortcut.is_some()), slot(a), source(b)),
        _ => variant!(store: flag(shortcut.is_some()), source(a), slot(b)),
    };
    chosen.named(if shortcut.is_some() { "shortcut" } else { "native_method" })
}

/// An operator or a comparison. The cache has both shapes, in place of one and a slot.
fn operate(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    handler_for!(calling => |cx: Context<'_>, [left, right]: [Value; 2]| {
        // SAFETY: definitions are static.
        let method = unsafe { cx.ip.cached::<FunctionDef>(1) };
        let result = method.call(cx.vm, &left, Args::new(std::slice::from_ref(&right)))?;
        if result.is_not_implemented() {
            return generic::operate(cx, [left, right]);
        }
        let wants_bool = cx.ip.kind == OpKind::CompareOp && cx.ip.arg & Comparison::TO_BOOL != 0;
        if wants_bool { cx.vm.is_true(&result).map(Value::bool) } else { Ok(result) }
    });
    if shape_pair(&ip.input::<DYNAMIC>(fp, 0), &ip.input::<DYNAMIC>(fp, 1)) != ip.cache[0].get() {
        return adapt(ip, fp, vm);
    }
    calling(ip, fp, vm, Carry::NOTHING)
}

/// An operator with a shortcut, on two objects of one shape.
fn operate_quickly<const A: Mode, const B: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let operands = || [ip.input::<A>(fp, 0), ip.input::<B>(fp, 1)];
    let [left, right] = operands();
    if !has_cached_shape(ip, left) || !has_cached_shape(ip, right) {
        return adapt(ip, fp, vm);
    }
    // SAFETY: `specialize_operator` put it there.
    let result = unsafe { ip.cached_shortcut() }(vm, left.lend(), right.lend(), None);
    let Some(result) = result.map(Value::into_word) else { return fall_back(ip, fp, vm) };
    // SAFETY: the op owns them.
    unsafe { operands().iter().rev().for_each(|it| it.leftover().release()) };
    finish_and_settle::<DYNAMIC>(ip, fp, vm, result, ip.next())
}

/// A comparison with a shortcut. `WANTED` is the answer that makes the op true.
fn compare<const WANTED: bool, const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let operands = || [ip.input::<A>(fp, 0), ip.input::<B>(fp, 1)];
    let [left, right] = operands();
    if !has_cached_shape(ip, left) || !has_cached_shape(ip, right) {
        return adapt(ip, fp, vm);
    }
    // SAFETY: `specialize_operator` put it there, and it gives a bool.
    match unsafe { ip.cached_shortcut() }(vm, left.lend(), right.lend(), None).map(Value::into_word)
    {
        Some(answer) => {
            let leftovers = operands().map(Input::leftover);
            answer_and_release::<FUSED>(ip, fp, vm, answer == Word::bool(WANTED), leftovers)
        }
        None => fall_back(ip, fp, vm),
    }
}

/// `names` are the methods to try, in order.
pub fn specialize_operator(
    cx: Context<'_>,
    names: impl IntoIterator<Item = Name>,
) -> Option<Choice> {
    let (ip, left, right) = (cx.ip, cx.peek(0), cx.peek(1));
    let class = cx.vm.class_of(&left);
    let is_number = matches!(left.shape(), ShapeId::INT | ShapeId::FLOAT);
    let (other, is_alike) = (cx.vm.class_of(&right), left.shape() == right.shape());
    let are_native = class.definition().and(other.definition()).is_some();
    let is_fit = are_native && !is_number && (is_alike || !other.is_subclass_of(&class));
    let method = is_fit.then(|| names.into_iter().find_map(|name| class.lookup(name)))??;
    // A sequence would give the other operand its chance first, but an int has no use for it.
    let goes_first = |it: &&NativeFunction| {
        let joins_alike = is_alike && it.definition.name.ends_with("add__");
        it.role() != Role::Sequence || joins_alike || right.shape() == ShapeId::INT
    };
    let method = method.downcast().filter(goes_first).filter(|_| left.word.is_object())?.definition;
    if let Some(shortcut) = method.shortcut.filter(|_| is_alike) {
        remember(cx, &left);
        ip.cache_shortcut(shortcut);
        if ip.kind == OpKind::BinaryOp {
            return Some(
                variant!(operate_quickly: source(ip.mode(0)), source(ip.mode(1))).named("shortcut"),
            );
        }
        let chosen = variant!(compare: flag(!is_inverted(ip)), flag(is_fused(ip)), slot(ip.mode(0)), slot(ip.mode(1)));
        return Some(chosen.named("shortcut").absorbing_next(is_fused(ip)));
    }
    ip.cache[0].set(shape_pair(&left, &right));
    ip.cache[1].set(Word::from_address(method).0);
    Some(variant!(operate).named("native_method"))
}
