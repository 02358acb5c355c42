//! Jumps, and the pending-call check.

use taipan_object::Word;
use taipan_object::class::Traits;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Handler, Next, finish, go, release_and_go, variant};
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

/// Stops LLVM from turning the branch that leads here into a conditional move.
#[inline(always)]
fn keep_apart() {
    // SAFETY: it is empty.
    #[cfg(tail_calls)]
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags))
    };
}

fn jump(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    go(ip.jump(), fp, vm)
}

fn loop_back(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if vm.interrupts().any() { fall_back(ip, fp, vm) } else { go(ip.jump(), fp, vm) }
}

fn resume(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if vm.interrupts().any() { fall_back(ip, fp, vm) } else { go(ip.next(), fp, vm) }
}

fn jump_on_truth<const WHEN: bool, const A: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let condition = ip.input::<A>(fp, 0).word;
    if condition.is_bool() {
        return fork(condition == Word::bool(WHEN), ip.jump(), ip.next(), fp, vm);
    }
    if condition.is_int() || condition == Word::NONE {
        let truth = condition != Word::NONE && condition != Word::small_int(0);
        return fork(truth == WHEN, ip.jump(), ip.next(), fp, vm);
    }
    jump_on_object::<WHEN, A>(ip, fp, vm)
}

#[inline(never)]
fn jump_on_object<const WHEN: bool, const A: Mode>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let condition = ip.input::<A>(fp, 0);
    match quick_truth(vm, &condition) {
        Some(truth) if truth == WHEN => {
            release_and_go(ip, fp, vm, ip.jump(), condition.leftover(), Word::UNBOUND)
        }
        Some(_) => release_and_go(ip, fp, vm, ip.next(), condition.leftover(), Word::UNBOUND),
        None => fall_back(ip, fp, vm),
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
fn truth<const NEGATED: bool>(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    let value = ip.input::<DYNAMIC>(fp, 0);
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
) -> Next {
    let (left, right) = (ip.input::<A>(fp, 0), ip.input::<B>(fp, 1));
    if (left.word == right.word) == WHEN {
        return release_and_go(ip, fp, vm, ip.jump(), left.leftover(), right.leftover());
    }
    keep_apart();
    release_and_go(ip, fp, vm, ip.next(), left.leftover(), right.leftover())
}

pub fn choose(ip: Ip) -> Option<Handler> {
    use OpKind::*;
    Some(match ip.kind {
        Jump => jump,
        Loop => loop_back,
        Resume => resume,
        JumpIfTrue | JumpIfFalse => {
            variant!(jump_on_truth: flag(ip.kind == JumpIfTrue), slot(ip.mode(0)))
        }
        JumpIfSame | JumpIfDifferent => {
            variant!(jump_on_identity: flag(ip.kind == JumpIfSame), slot(ip.mode(0)), source(ip.mode(1)))
        }
        ToBool | UnaryNot => variant!(truth: flag(ip.kind == UnaryNot)),
        _ => return None,
    })
}
