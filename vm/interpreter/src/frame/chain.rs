//! Makes an item cost the same however many `yield from` or `await` it passes through.
//!
//! Generators that only relay what the innermost one yields form a chain. A yield from inside a
//! chain goes straight to whatever resumed its root, and *parks* the chain: its frames stay linked
//! to each other and at their `Send`s, and its generators go on saying that they are running.
//! Resuming the root goes straight back in. Anything else that looks at one of them first suspends
//! them all properly, so parking cannot be observed.

use std::cell::Cell;

use taipan_object::{Vm, Word};
use taipan_specializer::OpKind;
use taipan_specializer::optimize::MOST_INLINED_FRAMES;

use super::{Fp, Generator, State, flag};
use crate::stream::Events;

#[derive(Default)]
pub(super) struct Link {
    /// While running: how many generators of its chain are outside this one.
    depth: Cell<u32>,
    /// While running inside a chain, the root's frame. While parked, the innermost frame.
    other_end: Cell<Option<Fp>>,
}

impl Link {
    /// From now on, yields go through the generator outside this one.
    #[inline(always)]
    pub(super) fn leave(&self) {
        self.depth.set(0);
    }
}

impl Generator {
    #[inline(always)]
    fn other_end(&self) -> &Generator {
        // SAFETY: callers check the state or the depth. Each generator of a chain holds the next,
        // and the root takes the chain apart before it dies.
        Generator::of(unsafe { self.chain.other_end.get().unwrap_unchecked() })
    }

    /// Never `Parked`.
    #[inline(always)]
    pub fn state(&self) -> State {
        if matches!(self.state.get(), State::Running | State::Parked) {
            self.unpark();
        }
        self.state.get()
    }

    #[inline(always)]
    pub fn is_new(&self) -> bool {
        self.state.get() == State::Created
    }

    #[inline(always)]
    pub fn has_finished(&self) -> bool {
        self.state.get() == State::Finished
    }

    #[cold]
    fn unpark(&self) {
        let is_inside = self.state.get() == State::Running && self.chain.depth.get() > 0;
        let root = if is_inside { self.other_end() } else { self };
        if root.state.get() != State::Parked {
            return;
        }
        let mut frame = root.other_end().frame();
        loop {
            Generator::of(frame).state.set(State::Suspended);
            let Some(outer) = frame.caller().filter(|_| frame != root.frame()) else { return };
            let mut ops = std::iter::successors(Some(outer.ip()), |ip| Some(ip.next()));
            let relay = ops.find(|ip| ip.kind == OpKind::YieldValue).expect("a yield follows");
            // SAFETY: the yield has the same stack under it as the `Send`.
            unsafe { outer.move_to(relay) };
            frame = outer;
        }
    }

    /// Whether its next yield goes straight to what resumed it, and pauses it.
    #[inline(always)]
    pub fn is_alone(&self) -> bool {
        self.chain.depth.get() == 0 && !self.has_sink()
    }

    /// Suspends the running generator, or parks its chain. Returns the outermost of the frames.
    ///
    /// # Safety
    /// Its frame is the innermost, and is at a yield.
    #[inline(always)]
    pub unsafe fn suspend_chain(&self, vm: &Vm) -> Fp {
        let depth = self.chain.depth.get();
        if depth == 0 {
            // SAFETY: by the contract.
            unsafe { self.deactivate(vm, State::Suspended) };
            return self.frame();
        }
        let root = self.other_end();
        root.chain.other_end.set(Some(self.frame()));
        // SAFETY: it is the root of the innermost frame's chain.
        unsafe { root.deactivate(vm, State::Parked) };
        vm.thread.depth_left.update(|left| left + depth as isize);
        root.frame()
    }

    /// Makes the frame that should get `value` the innermost, and returns it, unless resuming takes
    /// more than that. `outer` is the running generator, if it will only relay this one's items.
    ///
    /// # Safety
    /// `caller` is the innermost frame, and the generator is kept alive until it stops.
    #[inline(always)]
    pub unsafe fn activate_alone(
        &self,
        vm: &Vm,
        caller: Option<Fp>,
        returns_to_rust: bool,
        outer: Option<&Generator>,
        value: Word,
    ) -> Option<Fp> {
        let state = self.state.get();
        if !(state == State::Suspended || state == State::Created && value == Word::NONE)
            || self.frame().ip().is_outdated()
            || !Fp::may_call(vm)
        {
            return None;
        }
        match outer {
            Some(outer) => {
                let depth = outer.chain.depth.get();
                self.chain.depth.set(depth + 1);
                self.chain.other_end.set(if depth == 0 {
                    Some(outer.frame())
                } else {
                    outer.chain.other_end.get()
                });
            }
            None => self.chain.leave(),
        }
        // SAFETY: its state says that it can resume.
        Some(unsafe { self.attach(vm, caller, returns_to_rust) })
    }

    /// As [`Generator::activate_alone`], for one that is parked.
    ///
    /// # Safety
    /// As for that.
    #[inline(always)]
    pub unsafe fn activate_chain(
        &self,
        vm: &Vm,
        caller: Option<Fp>,
        returns_to_rust: bool,
    ) -> Option<Fp> {
        let thread = &vm.thread;
        // Events may have been switched on for any frame of the chain since it was parked.
        let is_ready = self.state.get() == State::Parked && Events::wanted(vm).is_empty();
        let innermost = (is_ready && Fp::may_call(vm)).then(|| self.other_end())?;
        let depth = Some(innermost.chain.depth.get() as isize)
            .filter(|depth| *depth + (MOST_INLINED_FRAMES as isize) < thread.depth_left.get())?;
        // SAFETY: the frames of a parked chain are still linked to each other.
        unsafe {
            self.attach(vm, caller, returns_to_rust);
            thread.handling.set(&innermost.handling);
            thread.frame.set(innermost.frame().address().cast());
        }
        thread.depth_left.update(|left| left - depth);
        Some(innermost.frame())
    }

    /// Makes the thread's running generators pass on their items one by one, as tracing needs.
    pub fn break_chains(vm: &Vm) {
        let frames = Fp::all(vm).filter(|frame| frame.has(flag::GENERATOR));
        frames.for_each(|frame| Generator::of(frame).chain.leave());
    }
}
