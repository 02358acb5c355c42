//! Leaving frames: by a return that is not the ordinary kind, or by an exception.

use taipan_bytecode::BinaryOperator;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::{Catcher, OpKind};

use super::Next;
use super::dispatch::{run_due_finalizers, store};
use crate::frame::{Fp, Generator, Note, Owned, add_traceback, flag};
use crate::observers::{self, Listener};
use crate::stream::mode::DYNAMIC;
use crate::stream::{Event, Events, Ip};

/// Ends the innermost frame, whose stack is empty. Returns its flags and what it held for its call.
fn leave(fp: Fp, vm: &Vm) -> (u32, [Value; 2]) {
    let flags = fp.flags();
    let held = |index: usize, owners: u32| {
        // SAFETY: the flags say how many of these words the frame owns.
        if flags & owners != 0 { unsafe { fp.take_held(index) }.into_value() } else { Value::NONE }
    };
    let held = [held(0, flag::INITIALIZER | flag::OPERATOR), held(1, flag::OPERATOR)];
    // SAFETY: the frame is the innermost, and only its header is read from here on.
    unsafe {
        if flags & flag::GENERATOR != 0 {
            Generator::of(fp).finish(vm);
        } else {
            fp.unlink(vm);
            fp.release(vm, fp.caller());
            fp.deallocate(vm);
        }
    }
    (flags, held)
}

/// Completes the innermost frame's op with its result, and then goes to `next` of it.
#[inline]
pub(super) fn deliver(vm: &Vm, result: Value, next: impl FnOnce(Ip) -> Ip) -> Next {
    let fp = Fp::running(vm);
    let ip = fp.ip();
    // SAFETY: the op is in progress, and ends here.
    unsafe { store::<DYNAMIC>(ip, fp, Owned::of(result)) }.release();
    run_due_finalizers(ip, fp, vm);
    Some(next(ip))
}

/// Returns from the innermost frame.
pub fn return_from(fp: Fp, vm: &Vm, result: Value) -> Next {
    let (flags, [first, second]) = leave(fp, vm);
    if flags & flag::ENTRY != 0 {
        fp.hold_result(Owned::of(result));
        return None;
    }
    let caller = Fp::running(vm);
    if flags & flag::GENERATOR != 0 {
        if let Some(listener) = observers::listener_for(vm, Event::StopIteration)
            && let Err(raised) = listener.report_exhaustion(vm, caller, &result)
        {
            return raise(vm, raised);
        }
        if caller.ip().kind == OpKind::Send {
            return deliver(vm, result, Ip::jump);
        }
        drop(result);
        let resumer = caller.ip();
        run_due_finalizers(resumer, caller, vm);
        return Some(resumer.jump());
    }
    let result = if flags & flag::INITIALIZER != 0 {
        vm.check_init_result(&result).map(|()| first.clone())
    } else if flags & flag::OPERATOR != 0 && result.is_not_implemented() {
        let operator = BinaryOperator::from_number(caller.ip().short_arg().into());
        let (operator, in_place) =
            operator.and_then(Operator::of).expect("only arithmetic calls an operator's method");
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
        observers::profiler(vm).inspect(|profiler| profiler.note_cut(fp));
        // The exception overrides a jump that a listener has made before raising it.
        fp.take_note(Note::Jumped);
        if origin == Origin::Here {
            add_traceback(vm, &exception, fp);
        }
        if let Some(listener) =
            (!Events::wanted(vm).is_empty()).then(|| observers::listener(vm)).flatten()
        {
            exception = report_raise(vm, fp, listener, exception, origin);
        }
        let offset = if let Origin::At(offset) = origin { offset } else { fp.site().offset };
        if let Some(catcher) = catcher_of(vm, fp) {
            return Some(catch(fp, vm, catcher, offset, exception));
        }
        let last_offset = fp.site().offset;
        // SAFETY: the frame is ending. From here on, the note says that `ip` is only where it ended.
        unsafe {
            fp.release_stack(0);
            fp.set_note(Note::BetweenOps, true);
            if origin != Origin::Here && fp.has(flag::HAS_OBJECT) {
                fp.stream().find(offset).inspect(|ip| fp.move_to(*ip));
            }
        }
        if let Some(listener) = observers::listener_for(vm, Event::Unwind) {
            exception =
                report(vm, exception, |it| listener.report_unwinding(vm, fp, last_offset, it));
        }
        let (flags, _) = leave(fp, vm);
        if flags & flag::ENTRY != 0 {
            fp.hold_result(Owned::NOTHING);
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
fn report_raise(
    vm: &Vm,
    fp: Fp,
    listener: &dyn Listener,
    exception: Ref<Exception>,
    origin: Origin,
) -> Ref<Exception> {
    let event = if origin == Origin::Here { Event::Raise } else { Event::Reraise };
    let exception = report(vm, exception, |it| listener.report(vm, fp, event, it));
    let Some(catcher) = catcher_of(vm, fp) else { return exception };
    // What is thrown into a generator comes from the `RESUME` after its yield.
    let from = if let Origin::At(offset) = origin { offset } else { fp.shown_offset() };
    let ends = [from, fp.stream().site(fp.stream().op(catcher.op)).offset];
    report(vm, exception, |it| listener.report_catch(vm, fp, ends, it))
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
    let offset = catcher.pushes_offset.then(|| Word::small_int(offset.into()));
    // SAFETY: this makes the stack what the handler's first op expects, and the frame goes there.
    unsafe {
        fp.materialize(catcher.depth);
        fp.release_stack(catcher.depth);
        // A handler may count a value that the op had already taken, such as the one sent to a yield.
        (site.depth..catcher.depth).for_each(|position| fp.stack_slot(position).set(Word::NONE));
        for (word, position) in
            offset.into_iter().chain([exception.into_word()]).zip(catcher.depth..)
        {
            fp.stack_slot(position).set(word);
        }
    }
    let handler = fp.stream().op(catcher.op);
    run_due_finalizers(fp.ip(), fp, vm);
    handler
}
