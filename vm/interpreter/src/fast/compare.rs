//! Comparisons, alone or fused with the branch after them.

use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::prelude::*;
use taipan_object::protocol::{holds, method_names, quick_equal};
use taipan_specializer::OpKind;

use super::adapt;
use crate::dispatch::{Handler, Next, release_and_go, store, variant};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{DYNAMIC, Ip, Mode};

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
) -> Next {
    let (left, right) = (ip.input::<A>(fp, 0).word, ip.input::<B>(fp, 1).word);
    if !left.both_ints(right) {
        return adapt(ip, fp, vm);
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
) -> Next {
    match real(ip.input::<A>(fp, 0).word).zip(real(ip.input::<B>(fp, 1).word)) {
        Some((left, right)) => answer::<FUSED>(
            ip,
            fp,
            vm,
            holds(Comparison::ALL[C as usize], left.partial_cmp(&right)),
        ),
        None => adapt(ip, fp, vm),
    }
}

#[inline(always)]
fn real(word: Word) -> Option<f64> {
    if word.is_float() {
        return Some(word.float_value());
    }
    (word.is_int() && word.int_value().unsigned_abs() < 1 << 53).then(|| word.int_value() as f64)
}

/// Strings, flat tuples and the like. `WANTED` is the equality that makes the answer true.
fn equality<const WANTED: bool, const FUSED: bool>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let (left, right) = (ip.input::<DYNAMIC>(fp, 0), ip.input::<DYNAMIC>(fp, 1));
    let equal = match (left.exact::<Str>(), right.exact::<Str>()) {
        (Some(left), Some(right)) => Some(left.is(right) || left.text() == right.text()),
        _ => quick_equal(&left, &right),
    };
    let Some(equal) = equal else { return adapt(ip, fp, vm) };
    let (first, second) = (left.leftover(), right.leftover());
    if !FUSED {
        // SAFETY: the op owns it, and freeing it runs no Python code.
        unsafe { first.release() };
        let old = store::<DYNAMIC>(ip, fp, Word::bool(equal == WANTED));
        return release_and_go(ip, fp, vm, ip.next(), second, old);
    }
    if equal == WANTED {
        return release_and_go(ip, fp, vm, ip.jump(), first, second);
    }
    release_and_go(ip, fp, vm, ip.next().next(), first, second)
}

pub fn specialize(cx: Context<'_>) -> Option<Handler> {
    use Comparison::*;
    let (ip, left, right) = (cx.ip, cx.peek(0), cx.peek(1));
    let is_fused = ip.operands[2] != 0;
    let comparison =
        match (Comparison::from_arg(ip.arg)?, is_fused && ip.next().kind == OpKind::JumpIfFalse) {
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
            match comparison {
                $($name => variant!($handler: fixed($name as u32), flag(is_fused), number(ip.mode(0)), number(ip.mode(1))),)*
            }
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
        matches!(comparison, Equal | NotEqual) && quick_equal(&left, &right).is_some();
    if is_equality {
        return Some(variant!(equality: flag(comparison == Equal), flag(is_fused)));
    }
    let is_quick_already = matches!(left.shape(), ShapeId::STR | ShapeId::TUPLE | ShapeId::LIST);
    (!is_quick_already).then(|| {
        super::arithmetic::specialize_native(cx, [method_names(Comparison::from_arg(ip.arg)?).0])
    })?
}
