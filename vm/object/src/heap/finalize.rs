//! The Python code that an object's death sets off, run soon afterwards at a safe point.

use crate::{Attention, Name, Value, Vm};

pub(crate) enum Finalizer {
    /// Its `__del__` is due.
    Object(Value),
    WeakCallback {
        reference: Value,
        callback: Value,
    },
}

impl Vm {
    #[cold]
    pub(crate) fn queue_finalizer(&self, finalizer: Finalizer) {
        self.heap.finalizers.borrow_mut().push(finalizer);
        self.interrupts().request(Attention::FINALIZE);
    }

    /// Runs queued `__del__` methods and weak reference callbacks. A pending exception survives.
    pub fn run_finalizers(&self) {
        let pending = self.pending.take();
        while self.interrupts().take(Attention::FINALIZE) {
            // Finalizers that these queue in turn run inside them, or in the next round.
            let batch = self.heap.finalizers.take();
            let may_run = |it: &Finalizer| !self.is_halted() || self.is_native_finalizer(it);
            batch.into_iter().filter(may_run).for_each(|it| self.run_finalizer(it));
        }
        self.pending.replace(pending);
    }

    /// These run after a halt too, so that files are flushed and closed.
    fn is_native_finalizer(&self, finalizer: &Finalizer) -> bool {
        matches!(finalizer, Finalizer::Object(it) if self.class_of(it).definition().is_some())
    }

    fn run_finalizer(&self, finalizer: Finalizer) {
        let (outcome, activity, culprit) = match finalizer {
            Finalizer::Object(object) => {
                let Some(method) = self.class_of(&object).lookup(Name::__del__) else { return };
                (self.call_descriptor(&method, &object, &[]), "calling deallocator", method)
            }
            Finalizer::WeakCallback { reference, callback } => {
                (self.call(&callback, &[reference]), "calling weakref callback", callback)
            }
        };
        if let Err(raised) = outcome {
            let exception = self.catch(raised);
            let message = format!("Exception ignored while {activity} {}", self.describe(&culprit));
            self.report_unraisable(exception, &message, None);
        }
    }
}
