//! The native stack pointer, and hints that keep LLVM from undoing a choice of code.

use taipan_object::Vm;

#[inline(always)]
pub fn stack_pointer() -> usize {
    #[allow(unused_mut, unused_assignments)]
    let mut address = usize::MAX;
    // SAFETY: it only copies a register.
    #[cfg(all(tail_calls, target_arch = "x86_64"))]
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags))
    };
    // SAFETY: it only copies a register.
    #[cfg(all(tail_calls, target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("mov {}, sp", out(reg) address, options(nomem, nostack, preserves_flags))
    };
    address
}

/// The pending-call check. It is also due once handlers that call the next, in place of jumping to
/// it, have used up their share of the native stack.
#[inline(always)]
pub fn is_check_due(vm: &Vm) -> bool {
    if cfg!(tail_calls) {
        vm.interrupts().are_due_at(stack_pointer())
    } else {
        vm.interrupts().any()
    }
}

/// Stops LLVM from turning the branch that leads here into a conditional move, or from unrolling
/// the loop around it.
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
pub fn predicted(actual: usize, guess: usize, if_wrong: impl FnOnce()) -> usize {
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
    if_wrong();
    actual
}
