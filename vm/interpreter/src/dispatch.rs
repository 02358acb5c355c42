//! How one handler hands over to the next.
//!
//! Invariant: a handler ends in a call to one of these functions, with no value that needs dropping
//! and no address of its own stack in use. LLVM then makes the call a jump, which
//! `scripts/check_tail_calls.py` verifies. Where that cannot be relied on, a loop runs the handlers.

use std::mem::MaybeUninit;

use taipan_object::heap::free;
use taipan_object::{Attention, Handle, Raised, Value, Vm, Word};

use crate::frame::{Fp, flag};
use crate::op::{BORROWED, DYNAMIC, Ip, Mode, OWNED};
use crate::unwind::{deliver, raise};

/// The op to run next in the thread's innermost frame, or `None` to return to Rust.
pub type Next = Option<Ip>;
pub type Handler = fn(Ip, Fp, &Vm, Carry) -> Next;

/// A handler, and what a profile calls it.
#[derive(Clone, Copy)]
pub struct Choice {
    pub handler: Handler,
    pub name: &'static str,
    /// Whether it does the next op's work too.
    pub absorbs_next: bool,
}

impl Choice {
    pub fn new(handler: Handler, name: &'static str) -> Choice {
        Choice { handler, name, absorbs_next: false }
    }

    pub fn named(self, name: &'static str) -> Choice {
        Choice { name, ..self }
    }

    pub fn absorbing_next(self, absorbs_next: bool) -> Choice {
        Choice { absorbs_next, ..self }
    }
}

/// A result that goes to the next op in a register. Passing nothing costs nothing.
#[derive(Clone, Copy)]
pub struct Carry {
    pub word: MaybeUninit<Word>,
    pub float: MaybeUninit<f64>,
}

impl Carry {
    pub const NOTHING: Carry = Carry { word: MaybeUninit::uninit(), float: MaybeUninit::uninit() };
}

#[inline(always)]
pub fn go(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if cfg!(tail_calls) { ip.handler.get()(ip, fp, vm, Carry::NOTHING) } else { Some(ip) }
}

/// For after code that may have pushed or popped frames.
#[inline(always)]
pub fn go_on(next: Next, vm: &Vm) -> Next {
    go(next?, Fp::running(vm), vm)
}

/// Writes a result, and returns the word that the op must then release.
#[inline(always)]
pub fn store<const MODE: Mode>(ip: Ip, fp: Fp, result: Word) -> Word {
    if MODE == OWNED || MODE == DYNAMIC && ip.has_temporary() {
        fp.at(ip.destination).set(result);
        return Word::UNBOUND;
    }
    if MODE == BORROWED || MODE == DYNAMIC && ip.has_local() {
        fp.at(ip.destination).replace(result)
    } else {
        result
    }
}

/// Stores the result, releases a leftover operand, and goes to the next op.
#[inline(always)]
pub fn finish<const MODE: Mode>(ip: Ip, fp: Fp, vm: &Vm, result: Word, leftover: Word) -> Next {
    if MODE == DYNAMIC && ip.has_temporary() {
        keep_apart();
        store::<OWNED>(ip, fp, result);
        return release_and_step(ip, fp, vm, leftover, Word::UNBOUND);
    }
    let old = store::<MODE>(ip, fp, result);
    release_and_step(ip, fp, vm, leftover, old)
}

/// Ends an op whose operands are released, and which may have freed something.
#[inline(always)]
pub fn finish_and_settle<const MODE: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    result: Word,
    next: Ip,
) -> Next {
    let old = store::<MODE>(ip, fp, result);
    if vm.interrupts().has(Attention::URGENT) {
        return settle_and_go(ip, fp, vm, next, old);
    }
    release_and_go(ip, fp, vm, next, old, Word::UNBOUND)
}

#[inline(never)]
fn settle_and_go(ip: Ip, fp: Fp, vm: &Vm, next: Ip, old: Word) -> Next {
    // SAFETY: the op owns it.
    unsafe { old.release() };
    settle(ip, fp, vm);
    go(next, fp, vm)
}

/// Ends an op that has called native code, and so perhaps Python, and has released its operands.
/// `result` is `None` if that raised.
#[inline(always)]
pub fn finish_call_out<const MODE: Mode>(ip: Ip, fp: Fp, vm: &Vm, result: Option<Word>) -> Next {
    match result {
        Some(result) if fp.ip.get() == ip => {
            finish_and_settle::<MODE>(ip, fp, vm, result, ip.next())
        }
        _ => finish_elsewhere(vm, result.unwrap_or(Word::UNBOUND)),
    }
}

/// For a frame that has raised, or has moved to the plain stream.
#[inline(never)]
fn finish_elsewhere(vm: &Vm, result: Word) -> Next {
    #[inline(never)]
    fn work(vm: &Vm, result: Word) -> Next {
        match result {
            Word::UNBOUND => raise(vm, Raised::already_pending(vm)),
            // SAFETY: the op owns it.
            result => deliver(vm, unsafe { Value::from_word(result) }, Ip::next),
        }
    }
    go_on(work(vm, result), vm)
}

/// The op at `ip` owns both words.
#[inline(always)]
pub fn release_and_go(ip: Ip, fp: Fp, vm: &Vm, next: Ip, first: Word, second: Word) -> Next {
    // SAFETY: the op owns both references.
    unsafe {
        if first.release_is_last() {
            return free_and_go(ip, fp, vm, next, first, second);
        }
        if second.release_is_last() {
            return free_and_go(ip, fp, vm, next, second, Word::UNBOUND);
        }
    }
    go(next, fp, vm)
}

/// As [`release_and_go`] to the next op, which spares a register.
#[inline(always)]
pub fn release_and_step(ip: Ip, fp: Fp, vm: &Vm, first: Word, second: Word) -> Next {
    #[inline(never)]
    fn free_and_step(ip: Ip, fp: Fp, vm: &Vm, dead: Word, other: Word) -> Next {
        // SAFETY: as for `free_and_go`.
        unsafe {
            free(dead);
            other.release();
        }
        settle(ip, fp, vm);
        go(ip.next(), fp, vm)
    }
    // SAFETY: the op owns both references.
    unsafe {
        if first.release_is_last() {
            return free_and_step(ip, fp, vm, first, second);
        }
        if second.release_is_last() {
            return free_and_step(ip, fp, vm, second, Word::UNBOUND);
        }
    }
    go(ip.next(), fp, vm)
}

/// Kept out of line, so that handlers make no calls and save no registers.
#[inline(never)]
fn free_and_go(ip: Ip, fp: Fp, vm: &Vm, next: Ip, dead: Word, other: Word) -> Next {
    // SAFETY: the count of `dead` has just reached zero, and the op owns `other`.
    unsafe {
        free(dead);
        other.release();
    }
    settle(ip, fp, vm);
    go(next, fp, vm)
}

/// Runs the finalizers of what the op at `ip`, which is complete, has freed.
#[inline(always)]
pub fn settle(ip: Ip, fp: Fp, vm: &Vm) {
    #[cold]
    #[inline(never)]
    fn finalize(ip: Ip, fp: Fp, vm: &Vm) {
        fp.ip.set(ip);
        fp.set_flag(flag::BETWEEN_OPS, true);
        vm.run_finalizers();
        vm.measure_if_due();
        fp.set_flag(flag::BETWEEN_OPS, false);
    }
    if vm.interrupts().has(Attention::URGENT) {
        finalize(ip, fp, vm);
    }
}

/// Stops LLVM from turning the branch that leads here into a conditional move.
#[inline(always)]
pub fn keep_apart() {
    // SAFETY: it is empty.
    #[cfg(tail_calls)]
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags))
    };
}

/// Returns `actual`. When the guess is right, what follows need not wait for `actual` to be loaded:
/// only a branch does, and the processor predicts that.
#[inline(always)]
pub fn predicted(actual: usize, guess: usize) -> usize {
    #[allow(unused_mut)]
    let mut unrelated = guess;
    // SAFETY: it is empty. It hides from LLVM that the two are equal.
    #[cfg(tail_calls)]
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) unrelated, options(pure, nomem, nostack, preserves_flags))
    };
    if actual == guess {
        return unrelated;
    }
    std::hint::cold_path();
    keep_apart();
    actual
}

/// Makes the [`Choice`] of the instance of a handler that suits an op. Each axis gives one constant argument.
///
/// `of(value => A | B | C)` is whichever of the constants the value is, or else the last. The other
/// axes are short for that:
///
/// - `source(mode)`: one variant for each mode;
/// - `slot(mode)`: for operands that are rarely literals;
/// - `number(mode)`: for immediates, which nobody owns;
/// - `target(mode)`: for destinations that are never nowhere;
/// - `arguments(ip)`: the `Pattern` of a call's arguments, and `lent_arguments(ip)` if none is owned;
/// - `flag(bool)`, `upto4(count)` (which is [`ANY_COUNT`] beyond that), and `fixed(constant)`.
///
/// With `carried_` in front, the axes of modes also have a variant for `CARRIED`.
macro_rules! variant {
    ($handler:ident) => { $crate::dispatch::Choice::new($handler, stringify!($handler)) };
    ($handler:ident $(<$($type:ty),*>)?: $($axis:ident $value:tt),*) => {{
        #[allow(unused_imports)]
        use $crate::{dispatch::ANY_COUNT, op::{BORROWED, CARRIED, DYNAMIC, LITERAL, OWNED, UNBOXED}};
        let handler = variant!(@ $handler [$($($type,)*)?] $($axis $value)*);
        $crate::dispatch::Choice::new(handler, stringify!($handler))
    }};
    (@ $handler:ident [$($chosen:tt)*]) => { $handler::<$($chosen)*> as $crate::dispatch::Handler };
    (@ $handler:ident [$($chosen:tt)*] fixed ($value:expr) $($rest:tt)*) => {
        variant!(@ $handler [$($chosen)* { $value },] $($rest)*)
    };
    (@ $handler:ident [$($chosen:tt)*] of ($value:expr => $last:tt) $($rest:tt)*) => {
        variant!(@ $handler [$($chosen)* $last,] $($rest)*)
    };
    (@ $handler:ident [$($chosen:tt)*] of ($value:expr => $first:tt $(| $more:tt)+) $($rest:tt)*) => {
        match $value {
            $first => variant!(@ $handler [$($chosen)* $first,] $($rest)*),
            _ => variant!(@ $handler [$($chosen)*] of ($value => $($more)|+) $($rest)*),
        }
    };
    (@ $handler:ident $chosen:tt source ($mode:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($mode => BORROWED | OWNED | LITERAL) $($rest)*)
    };
    (@ $handler:ident $chosen:tt slot ($mode:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($mode => BORROWED | OWNED | DYNAMIC) $($rest)*)
    };
    (@ $handler:ident $chosen:tt number ($mode:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($mode => LITERAL | BORROWED) $($rest)*)
    };
    (@ $handler:ident $chosen:tt target ($mode:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($mode => BORROWED | OWNED) $($rest)*)
    };
    (@ $handler:ident $chosen:tt carried_slot ($mode:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($mode => CARRIED | BORROWED | OWNED | DYNAMIC) $($rest)*)
    };
    (@ $handler:ident $chosen:tt carried_number ($mode:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($mode => CARRIED | LITERAL | BORROWED) $($rest)*)
    };
    (@ $handler:ident $chosen:tt carried_target ($mode:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($mode => CARRIED | BORROWED | OWNED) $($rest)*)
    };
    (@ $handler:ident $chosen:tt arguments ($ip:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($crate::fast::pattern_of($ip) => 0x0f | 0x13 | 0x17 | 0x1b
            | 0x20 | 0x21 | 0x22 | 0x24 | 0x25 | 0x26 | 0x28 | 0x29 | 0x2a | 0x30 | 0x35 | 0x3f | 0x40 | 0x4f | 0xff) $($rest)*)
    };
    (@ $handler:ident $chosen:tt lent_arguments ($ip:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($crate::fast::pattern_of($ip) => 0x0f | 0x13 | 0x1b | 0x20 | 0x30 | 0x3f | 0x40 | 0xff) $($rest)*)
    };
    (@ $handler:ident $chosen:tt flag ($truth:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($truth => true | false) $($rest)*)
    };
    (@ $handler:ident $chosen:tt upto4 ($count:expr) $($rest:tt)*) => {
        variant!(@ $handler $chosen of ($count => 0 | 1 | 2 | 3 | 4 | ANY_COUNT) $($rest)*)
    };
}
pub(crate) use variant;

/// For a handler that reads the length of its list from the op.
pub const ANY_COUNT: usize = usize::MAX;

#[inline(always)]
pub fn count<const N: usize>(ip: Ip) -> usize {
    if N == ANY_COUNT { ip.arg as usize } else { N }
}
