//! How one handler hands over to the next.
//!
//! A handler ends in a call to one of these functions, with no value that needs dropping and no
//! address of its own stack in use. LLVM then makes the call a jump, though nothing promises that.
//!
//! Invariant: few handlers run between two checks of the native stack, and one that finds it too
//! deep returns to the loop in `run`. So a call in place of a jump costs only speed.

use std::marker::PhantomData;
use std::mem::{MaybeUninit, transmute};

use taipan_object::{Attention, Vm, Word};

use crate::frame::{Dead, Fp, Note, Owned};
use crate::machine::{is_check_due, keep_apart};
use crate::stream::mode::*;
use crate::stream::{AccumulatorEntry, AnyHandler, Ip, Mode};

/// The op to run next in the thread's innermost frame, or `None` to return to Rust.
pub type Next = Option<Ip>;

/// The handler of an op whose cache is a `C`.
pub type Handler<C = ()> = fn(Typed<C>, Fp, &Vm, Accumulator) -> Next;

/// An op that is about to run, and whose cache is a `C`.
#[repr(transparent)]
pub struct Typed<C = ()>(Ip, PhantomData<C>);

impl<C> Typed<C> {
    /// # Safety
    /// The op is about to run in the innermost frame, and has such a cache.
    #[inline(always)]
    pub unsafe fn new(ip: Ip) -> Typed<C> {
        Typed(ip, PhantomData)
    }

    #[inline(always)]
    pub fn ip(self) -> Ip {
        self.0
    }
}

impl<C> Clone for Typed<C> {
    fn clone(&self) -> Typed<C> {
        *self
    }
}

impl<C> Copy for Typed<C> {}

pub const fn erase<C>(handler: Handler<C>) -> AnyHandler {
    // SAFETY: both are function pointers, and `call` gives the type back.
    unsafe { transmute(handler) }
}

/// The registers in which a result can go to the next op. Passing nothing costs nothing.
#[derive(Clone, Copy)]
pub struct Accumulator {
    pub(super) word: MaybeUninit<Word>,
    pub(super) float: MaybeUninit<f64>,
}

impl Accumulator {
    pub const EMPTY: Accumulator =
        Accumulator { word: MaybeUninit::uninit(), float: MaybeUninit::uninit() };
}

/// # Safety
/// The handler suits the op and what is in the accumulator, and the op is the frame's next.
#[inline(always)]
pub(super) unsafe fn call(handler: AnyHandler, ip: Ip, fp: Fp, vm: &Vm, with: Accumulator) -> Next {
    debug_assert!(Fp::innermost(vm) == Some(fp) && fp.prepared().stream_at(ip).contains(ip));
    // SAFETY: every `Typed` has the layout of an `Ip`, so the signatures agree.
    let next = unsafe { transmute::<AnyHandler, Handler>(handler)(Typed::new(ip), fp, vm, with) };
    if cfg!(feature = "no-jumps") { std::hint::black_box(next) } else { next }
}

#[inline(always)]
pub(super) fn go(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if cfg!(tail_calls) {
        // SAFETY: an op's own handler suits it, and takes nothing from the accumulator.
        unsafe { call(ip.handler(), ip, fp, vm, Accumulator::EMPTY) }
    } else {
        Some(ip)
    }
}

/// As [`go`], with a check of the native stack.
#[inline(always)]
pub(super) fn go_checked(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if cfg!(tail_calls) && is_check_due(vm) {
        std::hint::cold_path();
        return Some(ip);
    }
    go(ip, fp, vm)
}

/// For after code that may have pushed or popped frames.
#[inline(always)]
pub fn go_on(next: Next, vm: &Vm) -> Next {
    go_checked(next?, Fp::running(vm), vm)
}

/// # Safety
/// The entry is that of the op after `ip`, and takes what is in the accumulator.
#[inline(always)]
pub(super) unsafe fn forward(
    entry: AccumulatorEntry,
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    with: Accumulator,
) -> Next {
    // SAFETY: by the contract.
    unsafe { call(entry.handler(), ip.next(), fp, vm, with) }
}

/// Gives each arm a jump of its own. One shared jump would wait for the condition, and the
/// processor could not predict it from the branch.
#[inline(always)]
pub(super) fn fork(condition: bool, if_true: Ip, if_false: Ip, fp: Fp, vm: &Vm) -> Next {
    if condition {
        keep_apart();
        return go(if_true, fp, vm);
    }
    go(if_false, fp, vm)
}

/// Writes an op's result, and returns what must then be released.
///
/// # Safety
/// The op is the frame's, has not stored its result yet, and has this mode of destination.
#[inline(always)]
pub(super) unsafe fn store<const MODE: Mode>(ip: Ip, fp: Fp, result: Owned) -> Owned {
    // A result that could have been forwarded has a temporary.
    let mode = if MODE == ACCUMULATED || MODE == UNBOXED { TEMPORARY } else { MODE };
    debug_assert!(mode == DYNAMIC || mode == ip.destination_mode());
    // SAFETY: a temporary holds nothing, and a local owns what it holds.
    unsafe {
        if mode == TEMPORARY || MODE == DYNAMIC && ip.has_temporary() {
            fp.at(ip.destination()).set(result.into_word());
            return Owned::NOTHING;
        }
        if MODE == NOWHERE || MODE == DYNAMIC && ip.discards_result() {
            return result;
        }
        Owned::new(fp.at(ip.destination()).replace(result.into_word()))
    }
}

/// Stores the result, releases a leftover operand, and goes to the next op.
///
/// # Safety
/// As for [`store`].
#[inline(always)]
pub(super) unsafe fn finish<const MODE: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    result: Owned,
    leftover: Owned,
) -> Next {
    // SAFETY: by the contract.
    unsafe {
        if MODE == DYNAMIC && ip.has_temporary() {
            keep_apart();
            return release_and_step(ip, fp, vm, leftover, store::<TEMPORARY>(ip, fp, result));
        }
        release_and_step(ip, fp, vm, leftover, store::<MODE>(ip, fp, result))
    }
}

/// Ends the op at `ip`.
#[inline(always)]
pub(super) fn release_and_go(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    next: Ip,
    first: Owned,
    second: Owned,
) -> Next {
    /// Out of line, so that handlers make no calls and save no registers.
    #[inline(never)]
    fn free_and_go(ip: Ip, fp: Fp, vm: &Vm, next: Ip, dead: Dead, other: Owned) -> Next {
        dead.free();
        other.release();
        run_due_finalizers(ip, fp, vm);
        go(next, fp, vm)
    }
    if let Some(dead) = first.release_unless_last() {
        return free_and_go(ip, fp, vm, next, dead, second);
    }
    if let Some(dead) = second.release_unless_last() {
        return free_and_go(ip, fp, vm, next, dead, Owned::NOTHING);
    }
    go(next, fp, vm)
}

/// As [`release_and_go`] to the next op, which spares a register.
#[inline(always)]
pub(super) fn release_and_step(ip: Ip, fp: Fp, vm: &Vm, first: Owned, second: Owned) -> Next {
    #[inline(never)]
    fn free_and_step(ip: Ip, fp: Fp, vm: &Vm, dead: Dead, other: Owned) -> Next {
        dead.free();
        other.release();
        run_due_finalizers(ip, fp, vm);
        go(ip.next(), fp, vm)
    }
    if let Some(dead) = first.release_unless_last() {
        return free_and_step(ip, fp, vm, dead, second);
    }
    if let Some(dead) = second.release_unless_last() {
        return free_and_step(ip, fp, vm, dead, Owned::NOTHING);
    }
    go(ip.next(), fp, vm)
}

/// Ends an op that may have freed something already.
#[inline(always)]
pub(super) fn finalize_and_go(ip: Ip, fp: Fp, vm: &Vm, next: Ip, leftover: Owned) -> Next {
    #[inline(never)]
    fn with_finalizers(ip: Ip, fp: Fp, vm: &Vm, next: Ip, leftover: Owned) -> Next {
        leftover.release();
        run_due_finalizers(ip, fp, vm);
        go(next, fp, vm)
    }
    if vm.interrupts().has(Attention::URGENT) {
        std::hint::cold_path();
        return with_finalizers(ip, fp, vm, next, leftover);
    }
    release_and_go(ip, fp, vm, next, leftover, Owned::NOTHING)
}

/// Runs the finalizers of what the op at `ip`, which is complete, has freed.
#[inline(always)]
pub(super) fn run_due_finalizers(ip: Ip, fp: Fp, vm: &Vm) {
    #[cold]
    #[inline(never)]
    fn run(ip: Ip, fp: Fp, vm: &Vm) {
        // SAFETY: the note keeps anything from reading the stack by the op's site.
        unsafe { fp.move_to(ip) };
        fp.set_note(Note::BetweenOps, true);
        vm.run_finalizers();
        vm.measure_if_due();
        vm.sample_if_due();
        fp.set_note(Note::BetweenOps, false);
    }
    if vm.interrupts().has(Attention::URGENT) {
        run(ip, fp, vm);
    }
}
