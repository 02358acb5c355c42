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

use super::{Generator, State};
use crate::frame::{Fp, flag};

#[derive(Default)]
pub(super) struct Link {
    /// While running: how many generators of its chain are outside this one.
    depth: Cell<u32>,
    /// For a profile: the items and resumptions that have passed through this one, and that the
    /// `Send`s outside it have yet to count in the two words of their caches.
    uncounted: Cell<[u16; 2]>,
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

    #[cold]
    fn unpark(&self) {
        let is_inside = self.state.get() == State::Running && self.chain.depth.get() > 0;
        let root = if is_inside { self.other_end() } else { self };
        if root.state.get() != State::Parked {
            return;
        }
        let mut frame = root.other_end().frame();
        loop {
            Generator::of(frame).settle_counts();
            Generator::of(frame).state.set(State::Suspended);
            let Some(outer) = frame.caller.get().filter(|_| frame != root.frame()) else { return };
            let ops = std::iter::successors(Some(outer.ip.get()), |ip| Some(ip.next()));
            outer.ip.set(
                ops.into_iter().find(|ip| ip.kind == OpKind::YieldValue).expect("a relay follows"),
            );
            frame = outer;
        }
    }

    /// Whether its next yield goes straight to what resumed it, and pauses it.
    #[inline(always)]
    pub fn is_alone(&self) -> bool {
        self.chain.depth.get() == 0 && !self.has_sink()
    }

    /// Suspends the running generator, or parks its chain. Returns the outermost of the frames.
    #[inline(always)]
    pub fn suspend_chain(&self, vm: &Vm) -> Fp {
        let depth = self.chain.depth.get();
        if depth == 0 {
            self.suspend(vm);
            return self.frame();
        }
        let root = self.other_end();
        if vm.is_recording.get() {
            self.count_relays(1, 0);
        }
        root.chain.other_end.set(Some(self.frame()));
        root.deactivate(vm, State::Parked);
        vm.thread.depth_left.update(|left| left + depth as isize);
        root.frame()
    }

    /// Makes the frame that should get `value` the innermost, and returns it, unless resuming takes
    /// more than that. `outer` is the running generator, if it will only relay this one's items.
    #[inline(always)]
    pub fn quick_activate(
        &self,
        vm: &Vm,
        caller: Option<Fp>,
        returns_to_rust: bool,
        outer: Option<&Generator>,
        value: Word,
    ) -> Option<Fp> {
        self.activate_alone(vm, caller, returns_to_rust, outer, value)
            .or_else(|| self.activate_chain(vm, caller, returns_to_rust))
    }

    /// As [`Generator::quick_activate`], for one that is not parked.
    #[inline(always)]
    pub fn activate_alone(
        &self,
        vm: &Vm,
        caller: Option<Fp>,
        returns_to_rust: bool,
        outer: Option<&Generator>,
        value: Word,
    ) -> Option<Fp> {
        let state = self.state.get();
        if !(state == State::Suspended || state == State::Created && value == Word::NONE)
            || !Fp::may_call(vm)
        {
            return None;
        }
        // A frame on the plain stream must see every item that passes.
        match outer.filter(|_| !self.frame().has(flag::PLAIN)) {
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
        Some(self.attach(vm, caller, returns_to_rust))
    }

    /// As [`Generator::quick_activate`], for one that is parked.
    #[inline(always)]
    pub fn activate_chain(&self, vm: &Vm, caller: Option<Fp>, returns_to_rust: bool) -> Option<Fp> {
        let thread = &vm.thread;
        let innermost = (self.state.get() == State::Parked && !vm.interrupts().any())
            .then(|| self.other_end())?;
        let depth = Some(innermost.chain.depth.get() as isize)
            .filter(|depth| *depth < thread.depth_left.get())?;
        if vm.is_recording.get() {
            innermost.count_relays(0, 1);
        }
        self.attach(vm, caller, returns_to_rust);
        thread.handling.set(&innermost.handling);
        thread.frame.set(innermost.frame().address().cast());
        thread.depth_left.update(|left| left - depth);
        Some(innermost.frame())
    }

    /// Counts for the skipped ops of the frames outside this one. Only the nearest hears at once, so
    /// that this too does not cost the chain's depth. An array would be passed on the handler's stack.
    #[inline(never)]
    fn count_relays(&self, items: u64, resumptions: u64) {
        let (mut inner, mut counts) = (self, [items, resumptions]);
        while let Some(frame) = inner.frame().caller.get().filter(|_| inner.chain.depth.get() > 0) {
            let (send, outer) = (frame.ip.get(), &**Generator::of(frame));
            let earlier = outer.chain.uncounted.take();
            for index in 0..2 {
                send.cache[index].update(|count| count + counts[index]);
                counts[index] += u64::from(earlier[index]);
            }
            if let [Ok(items), Ok(resumptions)] = counts.map(u16::try_from)
                && outer.chain.depth.get() > 0
            {
                return outer.chain.uncounted.set([items, resumptions]);
            }
            inner = outer;
        }
    }

    /// Must come before it leaves its chain.
    #[inline(always)]
    pub fn settle_counts(&self) {
        if self.chain.uncounted.get() != [0; 2] {
            let [items, resumptions] = self.chain.uncounted.take();
            self.count_relays(items.into(), resumptions.into());
        }
    }

    /// Makes the thread's running generators pass on their items one by one, as tracing needs.
    pub fn break_chains(vm: &Vm) {
        for generator in Fp::all(vm).filter(|frame| frame.has(flag::GENERATOR)).map(Generator::of) {
            generator.settle_counts();
            generator.chain.leave();
        }
    }
}
