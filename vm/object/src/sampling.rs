//! What the VM tells the sampler of a profile.

use crate::{Attention, Vm};

#[derive(Clone, Copy)]
pub enum Moment {
    /// [`Attention::SAMPLE`] was asked for, and the innermost frame is at its op in progress.
    Check,
    /// The thread is about to give up the turn, perhaps to block.
    Leaving,
    /// The thread has got the turn, perhaps for the first time.
    Arriving,
    /// The thread has run its last Python code.
    Ending,
}

impl Vm {
    /// Answers [`Attention::SAMPLE`].
    #[inline(always)]
    pub fn sample_if_due(&self) {
        #[cold]
        #[inline(never)]
        fn sample(vm: &Vm) {
            vm.interrupts().take(Attention::SAMPLE);
            vm.tell_sampler(Moment::Check);
        }
        if self.interrupts().has(Attention::SAMPLE) {
            sample(self);
        }
    }

    #[inline]
    pub(crate) fn tell_sampler(&self, moment: Moment) {
        self.sampler.get().inspect(|sampler| sampler(self, moment));
    }
}
