//! The lock that threads take turns with. It is granted in the order in which it was asked for.
//!
//! Invariant: a change of turns wakes at most two threads, the new holder and the one that is then
//! first in line. Only that one watches the clock.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::{Attention, Interrupts};

pub(super) struct Turns {
    line: Mutex<Line>,
    interrupts: Arc<Interrupts>,
}

#[derive(Default)]
struct Line {
    newest_ticket: u64,
    /// The ticket of the holder, or one past the newest if there is none.
    served: u64,
    /// What wakes each waiting thread, in the order of their tickets.
    bells: VecDeque<Arc<Condvar>>,
    is_overdue: bool,
}

impl Turns {
    /// The calling thread has the first turn.
    pub fn new(interrupts: Arc<Interrupts>) -> Turns {
        Turns { line: Mutex::default(), interrupts }
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the turn. A holder that keeps it for longer than `patience` is interrupted.
    pub fn take(&self, patience: Duration) {
        let mut line = self.line();
        line.newest_ticket += 1;
        let mine = line.newest_ticket;
        if line.served == mine {
            return;
        }
        let bell = Arc::new(Condvar::new());
        line.bells.push_back(bell.clone());
        let first_in_line = bell.wait_while(line, |line| line.served + 1 < mine);
        line = first_in_line.unwrap_or_else(PoisonError::into_inner);
        while line.served != mine {
            let waited = bell.wait_timeout_while(line, patience, |line| line.served != mine);
            line = waited.unwrap_or_else(PoisonError::into_inner).0;
            if line.served != mine {
                line.is_overdue = true;
                self.interrupts.request(Attention::INTERRUPT);
            }
        }
    }

    pub fn give_up(&self) {
        let mut line = self.line();
        (line.served, line.is_overdue) = (line.served + 1, false);
        let woken = [line.bells.pop_front(), line.bells.front().cloned()];
        drop(line);
        woken.iter().flatten().for_each(|bell| bell.notify_one());
    }

    /// Whether a thread has waited long enough for the holder to give way.
    pub fn is_overdue(&self) -> bool {
        self.line().is_overdue
    }
}
