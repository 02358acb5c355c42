//! Calls from a handler that go straight into a new frame.

use taipan_object::prelude::*;

use super::dispatch::go;
use super::operands::{Input, Inputs, Output, Pattern};
use super::{Committed, Context, Failure, Next, Op};
use crate::frame::{Dead, Fp, Owned, Room};
use crate::machine::{keep_apart, predicted};
use crate::stream::mode::NOWHERE;
use crate::stream::{Ip, Mode};

/// A Python function whose parameters are filled by so many arguments and then by these defaults.
pub struct Target<'a> {
    function: &'a Function,
    room: Room<'a>,
    given: usize,
    defaults: &'a [Value],
}

/// The defaults that complete a call with `given` positional arguments, if that is all it needs.
#[inline(always)]
pub fn missing_defaults(function: &Function, given: usize) -> Option<&[Value]> {
    // SAFETY: handlers copy them before any Python code runs.
    unsafe {
        let missing = (function.peek_code().launch.get().arity as usize).checked_sub(given)?;
        let defaults: &[Value] =
            if function.defaults.is_empty() { &[] } else { function.defaults.peek() };
        defaults.get(defaults.len().checked_sub(missing)?..)
    }
}

impl<C: Copy> Op<'_, C> {
    /// Misses if the arguments do not fit, and declines if the call needs the pending-call check.
    #[inline(always)]
    pub fn target<'a, const DEFAULTS: bool>(
        &self,
        function: &'a Function,
        given: usize,
    ) -> Result<Target<'a>, Failure> {
        let code = self.code_of(function);
        let defaults = match DEFAULTS {
            true => missing_defaults(function, given),
            false => (code.launch.get().arity as usize == given).then_some(&[][..]),
        };
        let defaults = defaults.ok_or(Failure::Miss)?;
        Ok(Target {
            function,
            room: Room::find(self.vm, code).ok_or(Failure::Decline)?,
            given,
            defaults,
        })
    }
}

/// What can be the positional arguments of a call.
pub trait Arguments {
    fn count(&self) -> usize;
    fn pass(self, op: &Committed<'_>, put: impl FnMut(usize, Owned));
}

impl<const P: Pattern> Arguments for Inputs<P> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn pass(self, op: &Committed<'_>, put: impl FnMut(usize, Owned)) {
        op.take_all(self, put);
    }
}

impl<const N: usize> Arguments for [Owned; N] {
    #[inline(always)]
    fn count(&self) -> usize {
        N
    }

    #[inline(always)]
    fn pass(self, _: &Committed<'_>, mut put: impl FnMut(usize, Owned)) {
        self.into_iter().enumerate().for_each(|(index, argument)| put(index, argument));
    }
}

impl<'vm> Committed<'vm> {
    /// For a store, which discards what its method returns.
    #[inline(always)]
    pub fn no_result(&self) -> Output<NOWHERE> {
        debug_assert!(self.0.ip.discards_result());
        Output(self.0.ip)
    }

    /// Pushes the target's frame, which will return to `result`. `callable` is the input that the
    /// function came from, if it is one.
    #[inline(always)]
    pub fn enter<const D: Mode>(
        self,
        result: Output<D>,
        Target { function, room, given, defaults }: Target<'_>,
        callable: Option<Input>,
        receiver: Option<Owned>,
        arguments: impl Arguments,
    ) -> Entered<'vm> {
        let (Context { fp, vm, .. }, skipped) = (self.0, usize::from(receiver.is_some()));
        assert!(
            skipped + arguments.count() == given
                && callable.as_ref().is_none_or(|it| it.is_object(function))
        );
        self.save_place(&result);
        let function = callable.map_or_else(|| Owned::of(function.to_ref()), |it| self.take(it));
        // SAFETY: the code has an arity, so it is prepared, and these are all of its parameters.
        unsafe {
            let (frame, entry) = room.push(vm, Some(fp), function, given + defaults.len());
            receiver.into_iter().for_each(|receiver| room.put(0, receiver));
            arguments.pass(&self, |index, argument| room.put(skipped + index, argument));
            for (index, default) in (given..).zip(defaults) {
                room.put(index, Owned::copy_of(default));
                // Unrolling would make every call save registers.
                keep_apart();
            }
            Entered { frame, entry, vm }
        }
    }
}

/// Where an op expects its callee to start, which changes as that changes tier.
pub struct Guess {
    ip: Ip,
    address: usize,
}

impl Guess {
    /// # Safety
    /// The op's cache ends with the address.
    #[inline(always)]
    pub unsafe fn of(ip: Ip) -> Guess {
        // SAFETY: by the contract.
        Guess { ip, address: unsafe { ip.cache() } }
    }

    #[inline(always)]
    fn correct(&self, address: usize) {
        // SAFETY: any address is as good a cache as another.
        unsafe { self.ip.write_cache(&address.to_ne_bytes().map(std::mem::MaybeUninit::new)) };
    }
}

/// A frame that has been pushed, and has not started.
#[must_use]
pub struct Entered<'vm> {
    pub frame: Fp,
    entry: Ip,
    vm: &'vm Vm,
}

impl Entered<'_> {
    #[inline(always)]
    pub fn go(self) -> Next {
        go(self.entry, self.frame, self.vm)
    }

    /// For an op whose cache ends with a guess at the address of the first op. Every op of the callee
    /// waits for that address, which is otherwise three loads away.
    #[inline(always)]
    pub fn go_predicting(self, guess: Guess) -> Next {
        let actual = self.entry.as_ptr().addr();
        let address = predicted(actual, guess.address, || guess.correct(actual));
        // SAFETY: it is the same address.
        go(unsafe { Ip::new(self.entry.as_ptr().with_addr(address)) }, self.frame, self.vm)
    }

    /// For a bound method. The frame holds all that it held, so no finalizer can become due.
    #[inline(always)]
    pub fn release_and_go(self, method: Owned) -> Next {
        #[inline(never)]
        fn free_and_go(entry: Ip, frame: Fp, vm: &Vm, dead: Dead) -> Next {
            dead.free();
            go(entry, frame, vm)
        }
        match method.release_unless_last() {
            Some(dead) => free_and_go(self.entry, self.frame, self.vm, dead),
            None => self.go(),
        }
    }
}
