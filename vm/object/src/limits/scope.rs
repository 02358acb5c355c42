//! Limits that last for one call, and that nest when a host function calls back.

use std::time::{Duration, Instant};

use super::Halt;
use super::memory::UNLIMITED;
use crate::types::Exception;
use crate::{Attention, Ref, Vm};

/// How long a halted call waits for the program's other threads to unwind.
const PATIENCE_WITH_THREADS: Duration = Duration::from_millis(40);

/// What one call may use. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// By the wall clock, so time spent waiting counts.
    pub time: Option<Duration>,
    /// A unit is a call, a turn of a loop, or as much native work. It is the same in every run.
    pub fuel: Option<u64>,
    /// The bytes that the whole VM may hold, with what earlier calls have left in it.
    pub memory: Option<usize>,
    /// How deeply Python calls may nest. A deeper one raises RecursionError, and halts nothing.
    pub depth: Option<usize>,
}

/// Holds what it has replaced: each limit of the outer scope that its own is tighter than.
struct Scope<'vm> {
    vm: &'vm Vm,
    /// Threads take turns in any order, so only the main one can nest limits.
    is_counted: bool,
    deadline: Option<Option<Instant>>,
    /// The fuel that is held back, and whether checks were burning it.
    fuel: Option<(i64, bool)>,
    memory: Option<usize>,
    /// The recursion limit, and the highest that it could be set to.
    depth: Option<(usize, usize)>,
    /// A halt skips the ops that would put it back.
    handled: Option<Ref<Exception>>,
}

impl Vm {
    /// Runs `work` within `limits`, and says which of them, if any, stopped it.
    ///
    /// The VM can run again afterwards, unless the halt is that of an outer call, which then goes
    /// on unwinding. `work` should catch its exception and let go of it: the finalizers of what its
    /// frames held would otherwise run in some later call. If it panics, the limits stay in force.
    #[inline(always)]
    pub fn within<T>(&self, limits: &Limits, work: impl FnOnce() -> T) -> (T, Option<Halt>) {
        let mut scope = Scope::new(self);
        if scope.is_counted {
            scope.enter(limits);
        }
        let outcome = taipan_meter::with_meter(self, work);
        let halt = if self.interrupts().any() { scope.settle() } else { None };
        scope.leave();
        (outcome, halt)
    }

    /// Inside the outermost [`Vm::within`], begins another call with the same limits, at less cost
    /// than leaving and entering. If it says that it cannot, the caller must do that.
    #[inline(always)]
    pub fn renew_limits(&self, limits: &Limits) -> bool {
        let can =
            self.limits.scopes.get() == 1 && self.time_is_unspent() && !self.interrupts().any();
        if let Some(fuel) = limits.fuel.and_then(|fuel| i64::try_from(fuel).ok()).filter(|_| can) {
            self.limits.fuel.set(fuel);
        }
        can
    }
}

impl<'vm> Scope<'vm> {
    #[inline(always)]
    fn new(vm: &'vm Vm) -> Scope<'vm> {
        let (is_counted, handled) = (vm.is_main_thread(), vm.thread.handled().get());
        Scope { vm, is_counted, deadline: None, fuel: None, memory: None, depth: None, handled }
    }

    /// In place, since copying what has only just been written stalls the processor.
    #[inline(always)]
    fn enter(&mut self, limits: &Limits) {
        let (vm, budget) = (self.vm, &self.vm.limits);
        budget.scopes.update(|count| count + 1);
        if let Some(time) = limits.time {
            self.deadline = vm.limit_time(time);
        }
        if let Some(fuel) = limits.fuel.and_then(|fuel| i64::try_from(fuel).ok())
            && fuel < budget.fuel.get()
        {
            let was_burning = vm.interrupts().has(Attention::METER);
            self.fuel = Some((budget.fuel.replace(fuel) - fuel, was_burning));
            vm.start_metering();
            vm.interrupts().set(Attention::METER, budget.has_unmetered_code.get());
        }
        if let Some(memory) = limits.memory.filter(|&memory| memory < budget.memory.limit()) {
            self.memory = Some(budget.memory.limit());
            vm.set_memory_limit(memory.min(UNLIMITED));
        }
        if let Some(depth) = limits.depth {
            let deepest = vm.recursion_depth() + depth.min(i32::MAX as usize);
            if deepest < budget.deepest.get() {
                self.depth = Some((vm.recursion_limit(), budget.deepest.replace(deepest)));
                vm.set_recursion_limit(deepest);
            }
        }
    }

    fn owns(&self, reason: Halt) -> bool {
        self.vm.limits.scopes.get() == 1
            || match reason {
                Halt::Time => self.deadline.is_some(),
                Halt::Fuel => self.fuel.is_some(),
                Halt::Memory => self.memory.is_some(),
                Halt::Cancelled => false,
            }
    }

    /// Does what the call has left undone while its limits still hold, and ends its halt.
    #[cold]
    fn settle(&self) -> Option<Halt> {
        let vm = self.vm;
        if !self.is_counted {
            return vm.halt_reason();
        }
        vm.run_finalizers();
        vm.measure_if_due();
        // A request that has outlived its deadline must not send the next call down the slow path.
        if self.deadline.is_some() {
            vm.take_alarm();
        }
        let reason = vm.halt_reason()?;
        vm.thread.handled().replace(self.handled.clone());
        vm.wait_for_halted_threads(PATIENCE_WITH_THREADS);
        vm.run_finalizers();
        for reason in Halt::ALL.into_iter().filter(|&reason| self.owns(reason)) {
            vm.interrupts().take(reason.attention());
        }
        Some(reason)
    }

    #[inline(always)]
    fn leave(&self) {
        let (vm, budget) = (self.vm, &self.vm.limits);
        budget.scopes.update(|count| count - usize::from(self.is_counted));
        if let Some(deadline) = self.deadline {
            vm.restore_deadline(deadline);
        }
        if let Some((held_back, was_burning)) = self.fuel {
            budget.fuel.update(|left| left.max(0).saturating_add(held_back));
            vm.interrupts().set(Attention::METER, was_burning);
        }
        if let Some(memory) = self.memory {
            vm.set_memory_limit(memory);
        }
        if let Some((limit, deepest)) = self.depth {
            budget.deepest.set(deepest);
            vm.set_recursion_limit(limit);
        }
    }
}
