//! Time and fuel for setting up the library, which whatever call comes first should not pay for.
//!
//! A program can get its own code run in there, by changing what the library calls. So the credit is
//! small, and is given once in the VM's life. Work beyond it counts against the call.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::Vm;

const TIME: Duration = Duration::from_millis(250);
const FUEL: i64 = 2_000_000;
/// Imports nest deeply.
const DEPTH: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Credit {
    time: Duration,
    fuel: i64,
}

/// Holds what the limits were, and settles the account when it is dropped, also by a refusal.
struct Loan<'vm> {
    vm: &'vm Vm,
    credit: Credit,
    started: Instant,
    deadline: Option<Instant>,
    fuel: Option<i64>,
    /// The recursion limit, and the highest that it could be set to.
    depth: Option<(usize, usize)>,
}

impl Vm {
    /// Without this, [`Vm::on_credit`] changes nothing.
    pub fn grant_credit(&self) {
        self.limits.credit.set(Some(Credit { time: TIME, fuel: FUEL }));
    }

    /// Whether [`Vm::on_credit`] would do more than run its work.
    pub fn has_credit(&self) -> bool {
        self.limits.credit.get().is_some() && self.is_main_thread()
    }

    /// Runs work that the VM does only once, and leaves the call the time and fuel that it had.
    pub fn on_credit<T>(&self, work: impl FnOnce() -> T) -> T {
        let _loan = Loan::take(self);
        work()
    }
}

impl Loan<'_> {
    fn take(vm: &Vm) -> Option<Loan<'_>> {
        let budget = &vm.limits;
        let credit = vm.has_credit().then_some(&budget.credit).and_then(Cell::take)?;
        let is_limited = |fuel: &i64| *fuel < i64::MAX / 2;
        let loan = Loan {
            vm,
            credit,
            deadline: vm.deadline(),
            started: Instant::now(),
            fuel: Some(budget.fuel.get()).filter(is_limited),
            depth: Some((vm.recursion_limit(), budget.deepest.get()))
                .filter(|it| it.1 < usize::MAX),
        };
        vm.postpone_deadline(credit.time);
        loan.fuel.inspect(|fuel| budget.fuel.set(fuel + credit.fuel));
        if let Some((limit, deepest)) = loan.depth {
            budget.deepest.set(deepest + DEPTH);
            vm.set_recursion_limit(limit + DEPTH);
        }
        Some(loan)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let (vm, budget, mut credit) = (self.vm, &self.vm.limits, self.credit);
        if let Some(deadline) = self.deadline {
            let spent = self.started.elapsed().min(credit.time);
            credit.time -= spent;
            vm.restore_deadline(deadline.checked_add(spent));
        }
        if let Some(before) = self.fuel {
            let left = budget.fuel.get();
            credit.fuel = (left - before).max(0);
            budget.fuel.set(left.min(before));
        }
        if let Some((limit, deepest)) = self.depth {
            budget.deepest.set(deepest);
            vm.set_recursion_limit(limit);
        }
        budget.credit.set(Some(credit));
    }
}
