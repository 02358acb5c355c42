//! Comparisons, alone or fused with the branch after them.

use std::cmp::Ordering;

use taipan_object::Word;
use taipan_object::class::{ShapeId, Traits};
use taipan_object::prelude::*;
use taipan_object::protocol::{holds, method_names, quick_equal, quick_order};
use taipan_specializer::OpKind;

use super::adapt;
use super::carry::{give_up, with_relay};
use crate::dispatch::{
    Carry, Choice, Next, keep_apart, release_and_go, release_and_step, store, variant,
};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{DYNAMIC, Input, Ip, Mode, are_ints};

/// Stores the answer, or if `FUSED` jumps when it is true and otherwise skips the branch.
#[inline(always)]
fn answer<const FUSED: bool>(ip: Ip, fp: Fp, vm: &Vm, truth: bool) -> Next {
    if !FUSED {
        return crate::dispatch::finish::<DYNAMIC>(ip, fp, vm, Word::bool(truth), Word::UNBOUND);
    }
    super::branch::fork(truth, ip.jump(), ip.next().next(), fp, vm)
}

fn ints<const C: u32, const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (left, right) = (ip.input_or::<A>(fp, 0, carry).word, ip.input_or::<B>(fp, 1, carry).word);
    if !are_ints::<A, B>(left, right) {
        return give_up::<A, B>(ip, fp, vm, carry, adapt);
    }
    answer::<FUSED>(
        ip,
        fp,
        vm,
        holds(Comparison::ALL[C as usize], Some((left.0 as i64).cmp(&(right.0 as i64)))),
    )
}

/// Floats, and ints that are floats exactly. None is a NaN, since those are boxed.
fn reals<const C: u32, const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (left, right) = (ip.input_or::<A>(fp, 0, carry).word, ip.input_or::<B>(fp, 1, carry).word);
    let (left, right) = if left.both_floats(right) {
        (left.float_value(), right.float_value())
    } else if let (Some(left), Some(right)) = (real(left), real(right)) {
        keep_apart();
        (left, right)
    } else {
        return give_up::<A, B>(ip, fp, vm, carry, adapt);
    };
    answer::<FUSED>(ip, fp, vm, holds(Comparison::ALL[C as usize], left.partial_cmp(&right)))
}

#[inline(always)]
fn real(word: Word) -> Option<f64> {
    if word.is_float() {
        return Some(word.float_value());
    }
    (word.is_int() && word.int_value().unsigned_abs() < 1 << 53).then(|| word.int_value() as f64)
}

/// As [`answer`], for operands that may need releasing.
#[inline(always)]
pub fn answer_and_release<const FUSED: bool>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    truth: bool,
    [first, second]: [Word; 2],
) -> Next {
    if !FUSED {
        // SAFETY: the op owns it.
        unsafe { store::<DYNAMIC>(ip, fp, Word::bool(truth)).release() };
        return release_and_step(ip, fp, vm, first, second);
    }
    if truth {
        return release_and_go(ip, fp, vm, ip.jump(), first, second);
    }
    keep_apart();
    release_and_go(ip, fp, vm, ip.next().next(), first, second)
}

/// Whether `==` and `!=` on the value can only go by identity.
#[inline(always)]
fn has_plain_equality(vm: &Vm, value: &Value) -> bool {
    // SAFETY: no Python code runs here.
    unsafe { vm.peek_shape(value) }
        .is_some_and(|shape| shape.class().known_traits().has(Traits::OBJECT_EQ))
}

#[inline(always)]
pub fn equal(vm: &Vm, left: &Value, right: &Value) -> Option<bool> {
    if let (Some(left), Some(right)) = (left.exact::<Str>(), right.exact::<Str>()) {
        return Some(left.equals(right));
    }
    if left.word().is_object() && has_plain_equality(vm, left) && has_plain_equality(vm, right) {
        Some(left.is(right))
    } else {
        quick_equal(left, right)
    }
}

/// Strings, flat tuples, plain objects. `WANTED` is the equality that makes the answer true.
#[inline(never)]
fn equality<const WANTED: bool, const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let (left, right) = (ip.input::<A>(fp, 0), ip.input::<B>(fp, 1));
    match equal(vm, &left, &right) {
        Some(equal) => answer_and_release::<FUSED>(
            ip,
            fp,
            vm,
            equal == WANTED,
            [left.leftover(), right.leftover()],
        ),
        None => adapt(ip, fp, vm),
    }
}

/// As [`equality`], for a site that has seen strings. Most are told apart without a call.
fn strings<const WANTED: bool, const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (left, right) = (ip.input::<A>(fp, 0), ip.input::<B>(fp, 1));
    let is_str = |it: Input| it.header().is_some_and(|header| header.shape() == ShapeId::STR);
    // SAFETY: the shapes say so.
    let answer = (is_str(left) && is_str(right))
        .then(|| unsafe { left.word.object::<Str>().glance(right.word.object()) });
    match answer.flatten() {
        Some(equal) => answer_and_release::<FUSED>(
            ip,
            fp,
            vm,
            equal == WANTED,
            [left.leftover(), right.leftover()],
        ),
        None => equality::<WANTED, FUSED, A, B>(ip, fp, vm, carry),
    }
}

/// Strings, tuples and boxed numbers. The second word of the cache has the [`order_bit`] of each
/// order that makes the answer true.
fn ordered<const FUSED: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let operands = || [ip.input::<A>(fp, 0), ip.input::<B>(fp, 1)];
    let [left, right] = operands();
    let Some(Some(order)) = quick_order(&left, &right) else { return adapt(ip, fp, vm) };
    let truth = ip.cache[1].get() & order_bit(order) != 0;
    answer_and_release::<FUSED>(ip, fp, vm, truth, operands().map(Input::leftover))
}

#[inline(always)]
fn order_bit(order: Ordering) -> u64 {
    1 << (order as i8 + 1)
}

pub fn is_fused(ip: Ip) -> bool {
    ip.operands[2] != 0
}

/// Whether the op is fused with a branch that is taken when the test fails.
pub fn is_inverted(ip: Ip) -> bool {
    is_fused(ip) && ip.next().kind == OpKind::JumpIfFalse
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    use Comparison::*;
    let (ip, left, right) = (cx.ip, cx.peek(0), cx.peek(1));
    let is_fused = is_fused(ip);
    let comparison = match (Comparison::from_arg(ip.arg)?, is_inverted(ip)) {
        (comparison, false) => comparison,
        (Less, true) => GreaterOrEqual,
        (LessOrEqual, true) => Greater,
        (Equal, true) => NotEqual,
        (NotEqual, true) => Equal,
        (Greater, true) => LessOrEqual,
        (GreaterOrEqual, true) => Less,
    };
    macro_rules! pick {
        ($handler:ident) => { pick!($handler: Less LessOrEqual Equal NotEqual Greater GreaterOrEqual) };
        ($handler:ident: $($name:ident)*) => {
            with_relay(ip, |[a, b, _]| match comparison {
                $($name => variant!($handler: fixed($name as u32), flag(is_fused), carried_number(a), carried_number(b)),)*
            })
            .absorbing_next(is_fused)
        };
    }
    if left.word.both_ints(right.word) && ip.cache[0].get() != 1 {
        return Some(pick!(ints));
    }
    if real(left.word).and(real(right.word)).is_some() {
        // Once a site has seen a float, it stays with the handler that takes both.
        ip.cache[0].set(1);
        return Some(pick!(reals));
    }
    let is_equality =
        matches!(comparison, Equal | NotEqual) && equal(cx.vm, &left, &right).is_some();
    if is_equality {
        let (wanted, [a, b]) = (comparison == Equal, [ip.mode(0), ip.mode(1)]);
        let chosen = match (left.shape(), right.shape()) {
            (ShapeId::STR, ShapeId::STR) => {
                variant!(strings: flag(wanted), flag(is_fused), slot(a), source(b))
            }
            _ => variant!(equality: flag(wanted), flag(is_fused), slot(a), source(b)),
        };
        return Some(chosen.absorbing_next(is_fused));
    }
    // One huge number says little about the next, and `ints` is quicker for the rest.
    let is_usual =
        !matches!(left.shape(), ShapeId::INT | ShapeId::FLOAT) || ip.warmth.get().is_restless();
    if is_usual && quick_order(&left, &right).flatten().is_some() {
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
        ip.cache[1].set(orders.filter(|it| holds(comparison, Some(*it))).map(order_bit).sum());
        let chosen = variant!(ordered: flag(is_fused), source(ip.mode(0)), source(ip.mode(1)));
        return Some(chosen.absorbing_next(is_fused));
    }
    let is_quick_already = matches!(left.shape(), ShapeId::STR | ShapeId::TUPLE | ShapeId::LIST);
    (!is_quick_already).then(|| {
        super::special::specialize_operator(cx, [method_names(Comparison::from_arg(ip.arg)?).0])
    })?
}
