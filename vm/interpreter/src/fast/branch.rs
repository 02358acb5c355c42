//! Jumps, and the pending-call check.

use taipan_object::Word;
use taipan_object::class::Traits;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::carry::{give_up, with_relay};
use super::fall_back;
use crate::dispatch::{
    Carry, Choice, Next, finish, go, keep_apart, release_and_go, release_and_step, variant,
};
use crate::frame::Fp;
use crate::op::{DYNAMIC, Ip, Mode};

/// Gives each arm a jump of its own. One shared jump would wait for the condition, and the
/// processor could not predict it from the branch.
#[inline(always)]
pub fn fork(condition: bool, if_true: Ip, if_false: Ip, fp: Fp, vm: &Vm) -> Next {
    if condition {
        keep_apart();
        return go(if_true, fp, vm);
    }
    go(if_false, fp, vm)
}

fn jump(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    go(ip.jump(), fp, vm)
}

fn loop_back(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if vm.interrupts().any() { fall_back(ip, fp, vm) } else { go(ip.jump(), fp, vm) }
}

fn burn(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if !vm.may_have_passed_limit() && vm.try_burn(1) {
        go(ip.next(), fp, vm)
    } else {
        fall_back(ip, fp, vm)
    }
}

fn resume(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    if vm.interrupts().any() { fall_back(ip, fp, vm) } else { go(ip.next(), fp, vm) }
}

fn jump_on_truth<const WHEN: bool, const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let condition = ip.input_or::<A>(fp, 0, carry).word;
    if condition == Word::bool(!WHEN) {
        return go(ip.next(), fp, vm);
    }
    keep_apart();
    if condition == Word::bool(WHEN) {
        return go(ip.jump(), fp, vm);
    }
    keep_apart();
    if condition.is_int() || condition == Word::NONE {
        let truth = condition != Word::NONE && condition != Word::small_int(0);
        return fork(truth == WHEN, ip.jump(), ip.next(), fp, vm);
    }
    jump_on_object::<WHEN, A>(ip, fp, vm, carry)
}

#[inline(never)]
fn jump_on_object<const WHEN: bool, const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, carry: Carry) -> Next {
    let condition = ip.input_or::<A>(fp, 0, carry);
    match quick_truth(vm, &condition) {
        Some(truth) if truth == WHEN => {
            release_and_go(ip, fp, vm, ip.jump(), condition.leftover(), Word::UNBOUND)
        }
        Some(_) => {
            keep_apart();
            release_and_step(ip, fp, vm, condition.leftover(), Word::UNBOUND)
        }
        None => give_up::<A, A>(ip, fp, vm, carry, fall_back),
    }
}

#[inline(always)]
fn quick_truth(vm: &Vm, value: &Value) -> Option<bool> {
    match value.word() {
        word if word.is_bool() || word == Word::NONE => Some(word == Word::TRUE),
        word if word.is_int() => Some(word != Word::small_int(0)),
        word if word.is_float() => Some(word.float_value() != 0.0),
        _ => value.quick_len().map(|len| len > 0).or_else(|| {
            // SAFETY: no Python code runs here.
            unsafe { vm.peek_shape(value) }?
                .class()
                .known_traits()
                .has(Traits::ALWAYS_TRUE)
                .then_some(true)
        }),
    }
}

/// `ToBool` and `UnaryNot`.
fn truth<const NEGATED: bool, const A: Mode>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let value = ip.input::<A>(fp, 0);
    if value.word.is_bool() {
        return finish::<DYNAMIC>(
            ip,
            fp,
            vm,
            Word::bool(value.word == Word::bool(!NEGATED)),
            Word::UNBOUND,
        );
    }
    match quick_truth(vm, &value) {
        Some(truth) => {
            finish::<DYNAMIC>(ip, fp, vm, Word::bool(truth != NEGATED), value.leftover())
        }
        None => fall_back(ip, fp, vm),
    }
}

fn jump_on_identity<const WHEN: bool, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    carry: Carry,
) -> Next {
    let (left, right) = (ip.input_or::<A>(fp, 0, carry), ip.input_or::<B>(fp, 1, carry));
    if (left.word == right.word) == WHEN {
        return release_and_go(ip, fp, vm, ip.jump(), left.leftover(), right.leftover());
    }
    keep_apart();
    release_and_step(ip, fp, vm, left.leftover(), right.leftover())
}

fn identity(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (left, right) = (ip.input::<DYNAMIC>(fp, 0), ip.input::<DYNAMIC>(fp, 1));
    let answer = (left.word == right.word) == (ip.arg == 0);
    super::compare::answer_and_release::<false>(
        ip,
        fp,
        vm,
        answer,
        [left.leftover(), right.leftover()],
    )
}

pub fn choose(ip: Ip) -> Option<Choice> {
    use OpKind::*;
    Some(match ip.kind {
        Burn => variant!(burn),
        Jump => variant!(jump),
        Loop => variant!(loop_back),
        Resume => variant!(resume),
        JumpIfTrue | JumpIfFalse => with_relay(
            ip,
            |[a, ..]| variant!(jump_on_truth: flag(ip.kind == JumpIfTrue), carried_slot(a)),
        ),
        JumpIfSame | JumpIfDifferent => with_relay(
            ip,
            |[a, b, _]| variant!(jump_on_identity: flag(ip.kind == JumpIfSame), carried_slot(a), of(b => CARRIED | BORROWED | OWNED | LITERAL)),
        ),
        ToBool | UnaryNot => variant!(truth: flag(ip.kind == UnaryNot), slot(ip.mode(0))),
        IsOp => variant!(identity),
        _ => return None,
    })
}
