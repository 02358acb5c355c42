//! Leaving frames: by a return that is not the ordinary kind, or by an exception.

use taipan_bytecode::BinaryOperator;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::{Catcher, OpKind};

use crate::dispatch::{Next, settle, store};
use crate::events::{self, Event};
use crate::frame::{Fp, flag};
use crate::generator::Generator;
use crate::introspect;
use crate::op::{DYNAMIC, Ip};
use crate::record;

/// Ends the innermost frame, whose stack is empty. Returns its flags and what it held for its call.
fn leave(fp: Fp, vm: &Vm) -> (u32, [Value; 2]) {
    let flags = fp.flags.get();
    let held = |index: usize, owners: u32| {
        if flags & owners != 0 {
            // SAFETY: the flags say how many of these words the frame owns.
            unsafe { Value::from_word(fp.held[index].get()) }
        } else {
            Value::NONE
        }
    };
    let held = [held(0, flag::INITIALIZER | flag::OPERATOR), held(1, flag::OPERATOR)];
    if flags & flag::GENERATOR != 0 {
        Generator::of(fp).finish(vm);
    } else {
        fp.unlink(vm);
        fp.release(vm, fp.caller.get());
        fp.deallocate(vm);
    }
    (flags, held)
}

/// Completes the innermost frame's op with its result, and then goes to `next` of it.
#[inline]
pub fn deliver(vm: &Vm, result: Value, next: impl FnOnce(Ip) -> Ip) -> Next {
    let fp = Fp::running(vm);
    let ip = fp.ip.get();
    // SAFETY: `store` hands over the reference.
    unsafe { store::<DYNAMIC>(ip, fp, result.into_word()).release() };
    settle(ip, fp, vm);
    Some(next(ip))
}

/// Returns from the innermost frame.
pub fn return_from(fp: Fp, vm: &Vm, result: Value) -> Next {
    let (flags, [first, second]) = leave(fp, vm);
    if flags & flag::ENTRY != 0 {
        fp.held[0].set(result.into_word());
        return None;
    }
    let call = Fp::running(vm).ip.get();
    if flags & flag::GENERATOR != 0 {
        if events::are_wanted(vm)
            && let Err(raised) = events::report_exhaustion(vm, Fp::running(vm), &result)
        {
            return raise(vm, raised);
        }
        if call.kind == OpKind::Send {
            return deliver(vm, result, Ip::jump);
        }
        // A listener may have moved the frame to the plain stream.
        let call = Fp::running(vm).ip.get();
        drop(result);
        settle(call, Fp::running(vm), vm);
        return Some(call.jump());
    }
    let result = if flags & flag::INITIALIZER != 0 {
        vm.check_init_result(&result).map(|()| first.clone())
    } else if flags & flag::OPERATOR != 0 && result.is_not_implemented() {
        let operator = BinaryOperator::from_number(call.arg).and_then(Operator::of);
        let (operator, in_place) = operator.expect("only arithmetic calls an operator's method");
        vm.finish_reflected(&first, operator, &second, in_place)
    } else {
        Ok(result)
    };
    drop((first, second));
    result.map_or_else(|raised| raise(vm, raised), |result| deliver(vm, result, Ip::next))
}

/// Unwinds from the innermost frame's op, which has just raised.
#[cold]
pub fn raise(vm: &Vm, raised: Raised) -> Next {
    unwind(vm, vm.catch(raised), Origin::Here)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Here,
    /// Raised again, so the innermost frame is in its traceback already.
    Earlier,
    /// As `Earlier`, and the frame counts as being back at this offset.
    At(u32),
}

/// Finds the handler.
pub fn unwind(vm: &Vm, mut exception: Ref<Exception>, mut origin: Origin) -> Next {
    loop {
        let fp = Fp::running(vm);
        record::cut_short(fp);
        // The exception overrides a jump that a listener has made before raising it.
        fp.object().inspect(|frame| _ = frame.stepping.take_jump());
        if origin == Origin::Here {
            introspect::add_traceback(vm, &exception, fp);
        }
        if events::are_wanted(vm) {
            exception = report_raise(vm, fp, exception, origin);
        }
        let offset = if let Origin::At(offset) = origin { offset } else { fp.site().offset };
        if let Some(catcher) = catcher_of(vm, fp) {
            return Some(catch(fp, vm, catcher, offset, exception));
        }
        let last_offset = fp.site().offset;
        fp.release_stack(0);
        // From here on, `ip` says where the frame ended and no longer what its stack holds.
        fp.set_flag(flag::BETWEEN_OPS, true);
        if origin != Origin::Here && fp.has(flag::HAS_OBJECT) {
            fp.stream().find(offset).inspect(|ip| fp.ip.set(*ip));
        }
        if events::are_wanted(vm) {
            exception =
                report(vm, exception, |it| events::report_unwinding(vm, fp, last_offset, it));
        }
        let (flags, _) = leave(fp, vm);
        if flags & flag::ENTRY != 0 {
            fp.held[0].set(Word::UNBOUND);
            let _ = vm.rethrow(exception);
            return None;
        }
        origin = Origin::Here;
    }
}

fn catcher_of<'a>(vm: &Vm, fp: Fp) -> Option<&'a Catcher> {
    fp.stream().catcher(fp.site().offset).filter(|_| !vm.is_halted())
}

/// Tells listeners that the exception has reached the frame, and then of any handler for it.
#[cold]
fn report_raise(vm: &Vm, fp: Fp, exception: Ref<Exception>, origin: Origin) -> Ref<Exception> {
    let event = if origin == Origin::Here { Event::Raise } else { Event::Reraise };
    let exception = report(vm, exception, |it| events::report(vm, fp, event, Some(it)));
    let Some(catcher) = catcher_of(vm, fp).filter(|_| events::are_wanted(vm)) else {
        return exception;
    };
    // What is thrown into a generator comes from the `RESUME` after its yield.
    let from = if let Origin::At(offset) = origin { offset } else { fp.shown_offset() };
    let ends = [from, fp.stream().site(fp.stream().op(catcher.op)).offset];
    report(vm, exception, |it| events::report_catch(vm, fp, ends, it))
}

/// What a listener raises takes the place of the exception.
#[inline]
fn report(
    vm: &Vm,
    exception: Ref<Exception>,
    tell: impl FnOnce(&Value) -> PyResult<()>,
) -> Ref<Exception> {
    tell(exception.as_value()).map_or_else(|raised| vm.catch(raised), |()| exception)
}

fn catch(fp: Fp, vm: &Vm, catcher: &Catcher, offset: u32, exception: Ref<Exception>) -> Ip {
    let site = fp.site();
    fp.settle_stack(catcher.depth);
    fp.release_stack(catcher.depth);
    // A handler may count a value that the op had already taken, such as the one sent to a yield.
    (site.depth..catcher.depth).for_each(|position| fp.stack_slot(position).set(Word::NONE));
    let offset = catcher.pushes_offset.then(|| Word::small_int(offset.into()));
    for (word, position) in offset.into_iter().chain([exception.into_word()]).zip(catcher.depth..) {
        fp.stack_slot(position).set(word);
    }
    let handler = fp.stream().op(catcher.op);
    settle(fp.ip.get(), fp, vm);
    handler
}
