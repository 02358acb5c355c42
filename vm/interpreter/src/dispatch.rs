//! How one handler hands over to the next.
//!
//! Invariant: a handler ends in a call to one of these functions, with no value that needs dropping
//! and no address of its own stack in use. LLVM then makes the call a jump, which
//! `scripts/check_tail_calls.py` verifies. Where that cannot be relied on, a loop runs the handlers.

use taipan_object::heap::free;
use taipan_object::{Attention, Vm, Word};

use crate::frame::{Fp, flag};
use crate::op::{BORROWED, DYNAMIC, Ip, Mode, OWNED};

/// The op to run next in the thread's innermost frame, or `None` to return to Rust.
pub type Next = Option<Ip>;
pub type Handler = fn(Ip, Fp, &Vm) -> Next;

#[inline(always)]
pub fn go(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    if cfg!(tail_calls) { ip.handler.get()(ip, fp, vm) } else { Some(ip) }
}

/// For after code that may have pushed or popped frames.
#[inline(always)]
pub fn go_on(next: Next, vm: &Vm) -> Next {
    go(next?, Fp::running(vm), vm)
}

/// Writes a result, and returns the word that the op must then release.
#[inline(always)]
pub fn store<const MODE: Mode>(ip: Ip, fp: Fp, result: Word) -> Word {
    match if MODE == DYNAMIC { ip.destination_mode() } else { MODE } {
        OWNED => {
            fp.at(ip.destination).set(result);
            Word::UNBOUND
        }
        BORROWED => fp.at(ip.destination).replace(result),
        _ => result,
    }
}

/// Stores the result, releases a leftover operand, and goes to the next op.
#[inline(always)]
pub fn finish<const MODE: Mode>(ip: Ip, fp: Fp, vm: &Vm, result: Word, leftover: Word) -> Next {
    let old = store::<MODE>(ip, fp, result);
    release_and_go(ip, fp, vm, ip.next(), leftover, old)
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
        fp.set_flag(flag::BETWEEN_OPS, false);
    }
    if vm.interrupts().has(Attention::FINALIZE) {
        finalize(ip, fp, vm);
    }
}

/// Picks the instance of a handler that suits an op. Each axis gives one constant argument:
///
/// - `source(mode)`: one variant for each mode;
/// - `slot(mode)`: for operands that are rarely literals;
/// - `target(mode)`: for destinations that are never nowhere;
/// - `number(mode)`: for immediates, which nobody owns;
/// - `flag(bool)`, `upto4(count)` (which is [`ANY_COUNT`] beyond that), and `fixed(constant)`.
macro_rules! variant {
    ($handler:ident $(<$($type:ty),*>)?: $($axis:ident $value:tt),*) => {
        variant!(@ $handler [$($($type,)*)?] $($axis $value)*)
    };
    (@ $handler:ident [$($chosen:tt)*]) => { $handler::<$($chosen)*> as $crate::dispatch::Handler };
    (@ $handler:ident $chosen:tt source $value:tt $($rest:tt)*) => {
        variant!(@match $handler $chosen [$($rest)*] $value [0 => 0, 1 => 1, _ => 2])
    };
    (@ $handler:ident $chosen:tt slot $value:tt $($rest:tt)*) => {
        variant!(@match $handler $chosen [$($rest)*] $value [0 => 0, 1 => 1, _ => 3])
    };
    (@ $handler:ident $chosen:tt target $value:tt $($rest:tt)*) => {
        variant!(@match $handler $chosen [$($rest)*] $value [0 => 0, _ => 1])
    };
    (@ $handler:ident $chosen:tt number $value:tt $($rest:tt)*) => {
        variant!(@match $handler $chosen [$($rest)*] $value [2 => 2, _ => 0])
    };
    (@ $handler:ident $chosen:tt flag $value:tt $($rest:tt)*) => {
        variant!(@match $handler $chosen [$($rest)*] $value [true => true, false => false])
    };
    (@ $handler:ident $chosen:tt upto4 $value:tt $($rest:tt)*) => {
        variant!(@match $handler $chosen [$($rest)*] $value
            [0 => 0, 1 => 1, 2 => 2, 3 => 3, 4 => 4, _ => { $crate::dispatch::ANY_COUNT }])
    };
    (@ $handler:ident [$($chosen:tt)*] fixed ($value:expr) $($rest:tt)*) => {
        variant!(@ $handler [$($chosen)* { $value },] $($rest)*)
    };
    (@match $handler:ident $chosen:tt $rest:tt ($value:expr) [$($pattern:pat => $constant:tt),*]) => {
        match $value { $($pattern => variant!(@push $handler $chosen $constant $rest),)* }
    };
    (@push $handler:ident [$($chosen:tt)*] $constant:tt [$($rest:tt)*]) => {
        variant!(@ $handler [$($chosen)* $constant,] $($rest)*)
    };
}
pub(crate) use variant;

/// For a handler that reads the length of its list from the op.
pub const ANY_COUNT: usize = usize::MAX;

#[inline(always)]
pub fn count<const N: usize>(ip: Ip) -> usize {
    if N == ANY_COUNT { ip.arg as usize } else { N }
}
