//! Jumps, tests of truth and identity, and the pending-call check.

use taipan_object::class::Traits;

use super::prelude::*;

pub(super) const FAMILY: Family = {
    use OpKind::*;
    Family::fixed(
        &[
            Burn,
            CheckStack,
            Jump,
            Loop,
            Resume,
            JumpIfTrue,
            JumpIfFalse,
            JumpIfSame,
            JumpIfDifferent,
            ToBool,
            UnaryNot,
            IsOp,
        ],
        select,
    )
};

#[handler]
fn jump(op: Op) -> Next {
    let target = op.cx().ip.jump();
    op.commit().check_stack_and_go_to(target)
}

#[handler]
fn loop_back(op: Op) -> Next {
    op.turn()?;
    op.commit().branch(true, (), ())
}

#[handler]
fn burn(op: Op) -> Next {
    require(!op.vm.may_have_passed_limit() && op.vm.try_burn(1)).or_decline()?;
    op.commit().step((), ())
}

#[handler]
fn check_stack(op: Op) -> Next {
    op.poll()?;
    op.commit().step((), ())
}

#[handler]
fn resume(op: Op) -> Next {
    op.poll()?;
    require(!op.frame().code().launch.get().is_instrumented).or_decline()?;
    op.commit().step((), ())
}

#[handler]
fn jump_on_truth<const WHEN: bool, const A: Mode>(op: Op, condition: Input<A>) -> Next {
    let word = condition.word();
    if word == Word::bool(!WHEN) {
        return op.commit().branch(false, (), ());
    }
    keep_apart();
    if word == Word::bool(WHEN) {
        return op.commit().branch(true, (), ());
    }
    keep_apart();
    if word.is_int() || word == Word::NONE {
        let truth = word != Word::NONE && word != Word::small_int(0);
        return op.commit().branch(truth == WHEN, (), ());
    }
    op.continue_with(jump_on_object::<WHEN, A>)
}

#[handler]
fn jump_on_object<const WHEN: bool, const A: Mode>(op: Op, condition: Input<A>) -> Next {
    let truth = quick_truth(op.vm, &condition).or_decline()?;
    op.commit().branch(truth == WHEN, condition, ())
}

#[inline(always)]
pub(super) fn quick_truth(vm: &Vm, value: &Value) -> Option<bool> {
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

#[handler]
fn truth<const NEGATED: bool>(op: Op, result: Output, value: Input) -> Next {
    let truth = quick_truth(op.vm, &value).or_decline()?;
    op.commit().finish(result, Owned::bool(truth != NEGATED), value)
}

#[handler]
fn jump_on_identity<const WHEN: bool, const A: Mode, const B: Mode>(
    op: Op,
    left: Input<A>,
    right: Input<B>,
) -> Next {
    let is_same = left.word() == right.word();
    op.commit().branch(is_same == WHEN, left, right)
}

#[handler]
fn identity(op: Op, result: Answer<false>, left: Input, right: Input) -> Next {
    let truth = (left.word() == right.word()) == (op.arg() == 0);
    op.commit().answer(result, truth, left, right)
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    use OpKind::*;
    let kind = site.ip.kind;
    Some(match kind {
        Burn => site.choose("burn", burn, ()),
        CheckStack => site.choose("check_stack", check_stack, ()),
        Jump => site.choose("jump", jump, ()),
        Loop => site.choose("loop_back", loop_back, ()),
        Resume => site.choose("resume", resume, ()),
        JumpIfTrue | JumpIfFalse => {
            let variant = |[a, ..]: [Mode; 3]| variant!(jump_on_truth: flag(kind == JumpIfTrue), of(a; ACCUMULATED, BORROWED, OWNED; else DYNAMIC));
            site.choose_by_modes("jump_on_truth", variant, ())
        }
        JumpIfSame | JumpIfDifferent => {
            let variant = |[a, b, _]: [Mode; 3]| {
                variant!(jump_on_identity: flag(kind == JumpIfSame), cases((a, b);
                    (ACCUMULATED, LITERAL) => [ACCUMULATED, LITERAL],
                    (BORROWED, LITERAL) => [BORROWED, LITERAL],
                    (OWNED, LITERAL) => [OWNED, LITERAL],
                    (BORROWED, BORROWED) => [BORROWED, BORROWED],
                    (ACCUMULATED, _) => [ACCUMULATED, DYNAMIC],
                    (_, ACCUMULATED) => [DYNAMIC, ACCUMULATED],
                    _ => [DYNAMIC, DYNAMIC]))
            };
            site.choose_by_modes("jump_on_identity", variant, ())
        }
        ToBool | UnaryNot => site.choose("truth", variant!(truth: flag(kind == UnaryNot)), ()),
        _ => site.choose("identity", identity, ()),
    })
}
