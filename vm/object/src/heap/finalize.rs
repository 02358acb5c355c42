//! The Python code that an object's death sets off, run soon afterwards at a safe point.

use super::{Flag, Header};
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

    /// The objects whose `__del__` would run if they died now.
    pub fn objects_to_finalize(&self) -> Vec<Value> {
        let pages = self.heap.pages.borrow();
        // SAFETY: listed pages are alive.
        let objects = pages.iter().flat_map(|page| unsafe { page.as_ref() }.objects());
        objects.filter(|it| self.awaits_finalizer(it)).map(Header::to_value).collect()
    }

    #[inline]
    pub(super) fn awaits_finalizer(&self, header: &Header) -> bool {
        self.shapes.find(header.shape()).is_some_and(|shape| shape.may_have_finalizer.get())
            && !header.has_flag(Flag::Finalized)
            // SAFETY: the layout is the object's own.
            && unsafe { (header.layout().wants_finalizer)(header.word()) }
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
