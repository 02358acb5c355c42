//! The two phases of a specialized handler.
//!
//! An [`Op`] can look at its operands and can fall back, but can change nothing. Committing gives up
//! falling back for the right to take operands and to end the op. So the generic handler always finds
//! the op as it was, and deoptimizing cannot change a result.

use std::mem::MaybeUninit;

use taipan_object::class::{Shape, Traits};
use taipan_object::prelude::*;
use taipan_object::{Handle, Word};

use super::dispatch::{
    self, finalize_and_go, fork, go, go_checked, release_and_go, release_and_step, store,
};
use super::generic::{self, Operands, Outcome};
use super::guard::Failure;
use super::operands::{Answer, Input, Inputs, MethodSlots, Output, Pattern};
use super::unwind::{deliver, raise};
use super::{Accumulator, Context, Handler, Next, Typed, adapt, erase, go_on, tier};
use crate::frame::{Fp, Owned};
use crate::machine::{is_check_due, keep_apart};
use crate::stream::mode::*;
use crate::stream::{AccumulatorEntry, Forwarding, Ip, Mode};

/// An op that has changed nothing yet, and whose cache is a `C`.
pub struct Op<'vm, C = ()> {
    ip: Typed<C>,
    fp: Fp,
    pub vm: &'vm Vm,
    accumulator: Accumulator,
    /// Whether an input is in the accumulator, and so not yet in its slot.
    is_accumulating: bool,
}

impl<'vm, C: Copy> Op<'vm, C> {
    #[inline(always)]
    pub(super) fn new(ip: Typed<C>, fp: Fp, vm: &'vm Vm, accumulator: Accumulator) -> Self {
        Op { ip, fp, vm, accumulator, is_accumulating: false }
    }

    #[inline(always)]
    pub(super) fn take_accumulator(&mut self) -> Accumulator {
        self.is_accumulating = true;
        self.accumulator
    }

    #[inline(always)]
    pub fn cx(&self) -> Context<'vm> {
        Context { ip: self.ip.ip(), fp: self.fp, vm: self.vm }
    }

    #[inline(always)]
    pub fn frame(&self) -> Fp {
        self.fp
    }

    /// For a handler that is chosen only when the argument is not wide.
    #[inline(always)]
    pub fn arg(&self) -> usize {
        self.ip.ip().short_arg().into()
    }

    #[inline(always)]
    pub fn cache(&self) -> C {
        // SAFETY: the type of the pointer says so.
        unsafe { self.ip.ip().cache() }
    }

    /// The pending-call check, which the generic handler makes if it is due.
    #[inline(always)]
    pub fn poll(&self) -> Result<(), Failure> {
        if is_check_due(self.vm) { Err(Failure::Decline) } else { Ok(()) }
    }

    /// As [`Op::poll`], for the turn of a loop.
    #[inline(always)]
    pub fn turn(&self) -> Result<(), Failure> {
        self.poll()?;
        if self.fp.count_turn() { Ok(()) } else { Err(Failure::Hot) }
    }

    /// `None` until a builtin class is first used.
    #[inline(always)]
    pub fn shape_of(&self, value: &Value) -> Option<&'vm Shape> {
        // SAFETY: an op runs no Python code before it commits, and then only as its last step.
        unsafe { self.vm.peek_shape(value) }
    }

    #[inline(always)]
    pub fn code_of<'a>(&self, function: &'a Function) -> &'a Code {
        // SAFETY: as for `shape_of`.
        unsafe { function.peek_code() }
    }

    /// Those of an exact list or tuple.
    #[inline(always)]
    pub fn items_of<'a>(&self, sequence: &'a Value) -> Option<&'a [Value]> {
        // SAFETY: as for `shape_of`.
        unsafe { sequence.plain_items() }
    }

    /// Those of an instance of a subclass, such as a named tuple, that iterates as a tuple does.
    #[inline(always)]
    pub fn inherited_items_of<'a>(&self, sequence: &'a Value) -> Option<&'a [Value]> {
        let tuple = sequence.downcast::<Tuple>()?;
        self.shape_of(sequence)?.class().known_traits().has(Traits::NATIVE_ITER).then_some(tuple)
    }

    #[inline(always)]
    pub fn fail(self, failure: Failure) -> Next {
        std::hint::cold_path();
        let Context { ip, fp, vm } = self.cx();
        match failure {
            // SAFETY: `spill` needs no cache, and the accumulator has the input.
            _ if self.is_accumulating => unsafe {
                adapt::spill(Typed::new(ip), fp, vm, self.accumulator)
            },
            Failure::Miss => adapt::miss(ip, fp, vm),
            Failure::Decline => adapt::decline(ip, fp, vm),
            Failure::Hot => tier::enter_at_turn(ip, fp, vm),
        }
    }

    #[inline(always)]
    pub fn withdraw<T>(self, failure: Failure) -> Result<T, Failure> {
        Err(failure)
    }

    /// Leaves the op to another handler, which takes the same operands in the same way.
    #[inline(always)]
    pub fn continue_with(self, handler: Handler<C>) -> Next {
        let Context { ip, fp, vm } = self.cx();
        // SAFETY: the op has the cache that the handler expects.
        unsafe { dispatch::call(erase(handler), ip, fp, vm, self.accumulator) }
    }

    /// For an outlined handler. Runs the op as a generic handler does, with another meaning.
    #[inline(always)]
    pub fn perform<I: Operands<'vm>, T: Outcome>(
        self,
        meaning: impl FnOnce(Context<'vm>, I) -> PyResult<T>,
    ) -> Next {
        debug_assert!(!self.is_accumulating);
        generic::perform(self.cx(), self.cx().ip.kind, meaning)
    }

    #[inline(always)]
    pub fn commit(self) -> Committed<'vm> {
        Committed(self.cx())
    }
}

impl<'vm, C: Copy> Op<'vm, Forwarding<C>> {
    #[inline(always)]
    pub fn own_cache(&self) -> C {
        self.cache().cache
    }

    #[inline(always)]
    fn entry(&self) -> AccumulatorEntry {
        self.cache().entry
    }

    /// Ends a load with a value that `source`, or something that outlasts the op, keeps alive. So if
    /// the next op uses it up, it needs neither a slot nor a reference.
    #[inline(always)]
    pub fn finish_load<const D: Mode>(
        self,
        result: Output<D>,
        found: &Value,
        source: impl Leftover,
    ) -> Next {
        let (entry, word, op) = (self.entry(), found.word(), self.commit());
        if D != ACCUMULATED {
            return op.finish(result, Owned::copy_of(found), source);
        }
        let source = source.into_owned(&op);
        // SAFETY: the op owns the source, so that is alive.
        if unsafe { source.word().header() }.is_some_and(|header| header.count() == 1) {
            return op.finish(Output::<TEMPORARY>(result.0), Owned::copy_of(found), source);
        }
        let _is_shared = source.release_unless_last();
        let accumulator = Accumulator { word: MaybeUninit::new(word), ..Accumulator::EMPTY };
        // SAFETY: the mode says that the next op takes a word, and the stream keeps its entry current.
        unsafe { dispatch::forward(entry, op.0.ip, op.0.fp, op.0.vm, accumulator) }
    }

    /// Ends arithmetic on numbers, unless the result needs a box.
    #[inline(always)]
    pub fn finish_float<const D: Mode>(self, result: Output<D>, float: f64) -> Next {
        if D == UNBOXED {
            let (entry, Context { ip, fp, vm }) = (self.entry(), self.cx());
            let accumulator = Accumulator { float: MaybeUninit::new(float), ..Accumulator::EMPTY };
            // SAFETY: as for `finish_load`, with a float.
            return unsafe { dispatch::forward(entry, ip, fp, vm, accumulator) };
        }
        match Word::float(float) {
            Some(word) => self.commit().finish(result, Owned::immediate(word), ()),
            None => self.fail(Failure::Miss),
        }
    }
}

/// What an op must release as it ends.
pub trait Leftover {
    fn into_owned(self, op: &Committed<'_>) -> Owned;
}

impl Leftover for () {
    #[inline(always)]
    fn into_owned(self, _: &Committed<'_>) -> Owned {
        Owned::NOTHING
    }
}

impl Leftover for Owned {
    #[inline(always)]
    fn into_owned(self, _: &Committed<'_>) -> Owned {
        self
    }
}

impl<const MODE: Mode> Leftover for Input<MODE> {
    #[inline(always)]
    fn into_owned(self, _: &Committed<'_>) -> Owned {
        // SAFETY: an input is read once, and is used up here.
        unsafe { self.0.leftover() }
    }
}

/// An op whose guards have passed.
pub struct Committed<'vm>(pub(super) Context<'vm>);

impl<'vm> Committed<'vm> {
    #[inline(always)]
    pub fn take<const MODE: Mode>(&self, input: Input<MODE>) -> Owned {
        // SAFETY: an input is read once, and is used up here.
        unsafe { input.0.take() }
    }

    /// Gives each to `keep`, with its index.
    #[inline(always)]
    pub fn take_all<const P: Pattern>(
        &self,
        inputs: Inputs<P>,
        mut keep: impl FnMut(usize, Owned),
    ) {
        // SAFETY: as for `take`.
        (0..inputs.len()).for_each(|index| keep(index, unsafe { inputs.peek(index).take() }));
    }

    /// May free it, so the op must end in a way that then runs finalizers.
    #[inline(always)]
    pub fn release(&self, leftover: impl Leftover) {
        leftover.into_owned(self).release();
    }

    /// As [`Committed::release`].
    #[inline(always)]
    pub fn release_all<const P: Pattern>(&self, inputs: Inputs<P>) {
        // SAFETY: they are used up here.
        unsafe { inputs.release() };
    }

    /// For an operand that something else is known to hold.
    #[inline(always)]
    pub fn release_shared(&self, leftover: impl Leftover) {
        let dead = leftover.into_owned(self).release_unless_last();
        debug_assert!(dead.is_none());
    }

    /// Ends an op that has no result.
    #[inline(always)]
    pub fn step(self, first: impl Leftover, second: impl Leftover) -> Next {
        let Context { ip, fp, vm } = self.0;
        release_and_step(ip, fp, vm, first.into_owned(&self), second.into_owned(&self))
    }

    /// As [`Committed::step`], for an op that may have freed something.
    #[inline(always)]
    pub fn finalize_and_step(self) -> Next {
        let Context { ip, fp, vm } = self.0;
        finalize_and_go(ip, fp, vm, ip.next(), Owned::NOTHING)
    }

    /// Ends an op that sets up the frame. With `RESUMES`, this also does the next, if that has nothing to do.
    #[inline(always)]
    pub fn end_prologue<const RESUMES: bool>(self) -> Next {
        let Context { ip, fp, vm } = self.0;
        if RESUMES && !is_check_due(vm) && !fp.code().launch.get().is_instrumented {
            return go(ip.next().next(), fp, vm);
        }
        go(ip.next(), fp, vm)
    }

    /// For an op that has no operands.
    #[inline(always)]
    pub fn go_to(self, next: Ip) -> Next {
        go(next, self.0.fp, self.0.vm)
    }

    /// As [`Committed::go_to`], with a check of the native stack.
    #[inline(always)]
    pub fn check_stack_and_go_to(self, next: Ip) -> Next {
        go_checked(next, self.0.fp, self.0.vm)
    }

    /// Jumps, or goes to the next op.
    #[inline(always)]
    pub fn branch(self, jumps: bool, first: impl Leftover, second: impl Leftover) -> Next {
        let (branch, first, second) =
            (self.0.ip, first.into_owned(&self), second.into_owned(&self));
        self.branch_at(branch, jumps, first, second)
    }

    #[inline(always)]
    pub(super) fn branch_at(self, branch: Ip, jumps: bool, first: Owned, second: Owned) -> Next {
        let Context { ip, fp, vm } = self.0;
        if jumps {
            keep_apart();
            return release_and_go(ip, fp, vm, branch.jump(), first, second);
        }
        release_and_go(ip, fp, vm, branch.next(), first, second)
    }

    #[inline(always)]
    pub fn finish<const D: Mode>(
        self,
        result: Output<D>,
        value: Owned,
        leftover: impl Leftover,
    ) -> Next {
        let leftover = leftover.into_owned(&self);
        // SAFETY: an output is read once, with the op's mode, and is used up here.
        unsafe { dispatch::finish::<D>(result.0, self.0.fp, self.0.vm, value, leftover) }
    }

    /// As [`Committed::finish`], for an op that may have freed something.
    #[inline(always)]
    pub fn finalize_and_finish<const D: Mode>(self, result: Output<D>, value: Owned) -> Next {
        let (ip, Context { fp, vm, .. }) = (result.0, self.0);
        // SAFETY: as for `finish`.
        finalize_and_go(ip, fp, vm, ip.next(), unsafe { store::<D>(ip, fp, value) })
    }

    /// As [`Committed::finish`], with two operands left over.
    #[inline(always)]
    pub fn finish_binary<const D: Mode>(
        self,
        result: Output<D>,
        value: Owned,
        first: impl Leftover,
        second: impl Leftover,
    ) -> Next {
        #[inline(never)]
        fn free_and_finish(
            ip: Ip,
            fp: Fp,
            vm: &Vm,
            dead: crate::frame::Dead,
            other: Owned,
            value: Owned,
        ) -> Next {
            dead.free();
            other.release();
            Committed(Context { ip, fp, vm }).finalize_and_finish(Output::<DYNAMIC>(ip), value)
        }
        let second = second.into_owned(&self);
        match first.into_owned(&self).release_unless_last() {
            Some(dead) => free_and_finish(result.0, self.0.fp, self.0.vm, dead, second, value),
            None => self.finish(result, value, second),
        }
    }

    #[inline(always)]
    pub fn finish_method(
        self,
        slots: MethodSlots,
        callable: Owned,
        receiver: Owned,
        leftover: impl Leftover,
    ) -> Next {
        let second = slots.0.destination() + size_of::<Word>() as i32;
        // SAFETY: both slots are temporaries, and the op's input has been read.
        unsafe { self.0.fp.at(second) }.set(receiver.into_word());
        self.finish(Output::<TEMPORARY>(slots.0), callable, leftover)
    }

    /// Stores the answer, or if `FUSED` takes the branch's jump when it is true.
    #[inline(always)]
    pub fn answer<const FUSED: bool>(
        self,
        answer: Answer<FUSED>,
        truth: bool,
        first: impl Leftover,
        second: impl Leftover,
    ) -> Next {
        if !FUSED {
            return self.finish_binary(
                Output::<DYNAMIC>(answer.0),
                Owned::bool(truth),
                first,
                second,
            );
        }
        let (first, second) = (first.into_owned(&self), second.into_owned(&self));
        self.branch_at(answer.0.next(), truth, first, second)
    }

    /// As [`Committed::answer`], for operands that are numbers.
    #[inline(always)]
    pub fn answer_for_numbers<const FUSED: bool>(self, answer: Answer<FUSED>, truth: bool) -> Next {
        if !FUSED {
            return self.finish(Output::<DYNAMIC>(answer.0), Owned::bool(truth), ());
        }
        let branch = answer.0.next();
        fork(truth, branch.jump(), branch.next(), self.0.fp, self.0.vm)
    }

    /// Must come before anything that can run Python code or raise.
    #[inline(always)]
    pub fn save_place<const D: Mode>(&self, result: &Output<D>) {
        // SAFETY: the op is the one in progress.
        unsafe { self.0.fp.move_to(result.0) };
    }

    /// Ends an op that has called native code, and so perhaps Python, and has released its operands.
    /// The value is nothing if that raised.
    #[inline(always)]
    pub fn finish_call_out<const D: Mode>(self, result: Output<D>, value: Owned) -> Next {
        /// For a frame that has raised, or has moved to the plain stream.
        #[inline(never)]
        fn finish_elsewhere(vm: &Vm, value: Owned) -> Next {
            #[inline(never)]
            fn work(vm: &Vm, value: Owned) -> Next {
                match value.word() {
                    Word::UNBOUND => raise(vm, Raised::already_pending(vm)),
                    _ => deliver(vm, value.into_value(), Ip::next),
                }
            }
            go_on(work(vm, value), vm)
        }
        if value.word() == Word::UNBOUND || self.0.fp.ip() != result.0 {
            std::hint::cold_path();
            return finish_elsewhere(self.0.vm, value);
        }
        self.finalize_and_finish(result, value)
    }

    /// For an outlined handler, which returns the next op in place of going there.
    #[inline(always)]
    pub fn deliver<const D: Mode>(self, result: Output<D>, value: impl Handle) -> Next {
        self.save_place(&result);
        deliver(self.0.vm, Owned::of(value).into_value(), Ip::next)
    }
}
