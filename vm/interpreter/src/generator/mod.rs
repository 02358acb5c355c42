//! Generators, coroutines and async generators: objects with a frame inside, which runs in place.

mod asynchronous;
mod chain;
mod drain;
mod methods;
mod protocol;

use std::cell::Cell;
use std::ptr::{self, NonNull};

use taipan_bytecode::ResumePoint;
use taipan_bytecode::flags::{
    ASYNC_GENERATOR as ASYNC_GENERATOR_CODE, COROUTINE as COROUTINE_CODE,
};
use taipan_object::prelude::*;
use taipan_object::protocol::Sink;
use taipan_object::{Handling, Word};
use taipan_specializer::OpKind;

pub use asynchronous::{ASYNC_GENERATOR, AsyncHooks, AsyncItem, Step};
pub use drain::drain;
pub use methods::{COROUTINE, GENERATOR};
pub use protocol::{Resumed, send_to};

use crate::dispatch::{Next, keep_apart};
use crate::events::{self, Event};
use crate::frame::{Fp, flag};
use crate::introspect;
use crate::op::Ip;
use crate::unwind::{deliver, raise};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Created,
    Suspended,
    Running,
    Finished,
    /// Only ever seen by [`chain`].
    Parked,
}

/// Invariant: a frame follows the object. It is valid unless the state is `Finished`, and linked
/// into its thread's only while it is `Running`. Otherwise it is at the op that suspended it.
#[derive(Payload)]
#[payload(Builtin::Generator, custom_trace)]
pub struct Generator {
    /// Read it through [`Generator::state`].
    state: Cell<State>,
    chain: chain::Link,
    /// Set only while [`drain`] runs it.
    sink: Cell<Option<NonNull<Sink<'static>>>>,
    handling: Handling,
    pub code: Ref<Code>,
    /// Empty if it is the code's.
    name: Field<Ref<Str>>,
    qualified_name: Field<Ref<Str>>,
    /// A coroutine's `cr_origin`, or an async generator's finalizer hook.
    extra: Field,
    asynchronous: asynchronous::Progress,
}

const FRAME_OFFSET: usize = size_of::<Native<Generator>>();

impl Generator {
    /// # Safety
    /// The caller fills in the whole frame at once.
    #[inline(always)]
    unsafe fn allocate(
        vm: &Vm,
        function: &Function,
        code: &Code,
        origin: Option<Value>,
    ) -> Ref<Native<Generator>> {
        let (name, qualified_name) = function.changed_names();
        let generator = Generator::new(code, [name, qualified_name], origin.into());
        // SAFETY: a generator's class has no attributes or subclasses, and the caller fills in the frame.
        unsafe {
            vm.new_with_tail(
                Generator::class_for(code),
                generator,
                code.launch.frame_size.get() as usize,
            )
        }
    }

    pub fn class_for(code: &Code) -> Builtin {
        match () {
            _ if code.has_flag(COROUTINE_CODE) => Builtin::Coroutine,
            _ if code.has_flag(ASYNC_GENERATOR_CODE) => Builtin::AsyncGenerator,
            _ => Builtin::Generator,
        }
    }

    #[inline(always)]
    fn new(code: &Code, [name, qualified_name]: [Field<Ref<Str>>; 2], extra: Field) -> Generator {
        Generator {
            state: Cell::new(State::Created),
            chain: chain::Link::default(),
            sink: Cell::new(None),
            handling: Handling::new(),
            code: code.to_ref(),
            name,
            qualified_name,
            extra,
            asynchronous: Default::default(),
        }
    }

    /// Whether [`Generator::start`] can stand for a call with so many arguments.
    #[inline(always)]
    pub fn can_start(function: &Function, arguments: usize) -> bool {
        // SAFETY: no Python code runs here.
        let launch = &unsafe { function.peek_code() }.launch;
        !launch.generator_entry.get().is_null() && launch.arity.get() as usize == arguments
    }

    /// Makes the function's generator without a call, unless the VM has more to do than that.
    ///
    /// # Safety
    /// [`Generator::can_start`] holds. The caller gives the frame its function and its parameters.
    #[inline(always)]
    pub unsafe fn start(
        vm: &Vm,
        function: &Function,
        parameters: usize,
    ) -> Option<Ref<Native<Generator>>> {
        // SAFETY: no Python code runs here.
        let (code, cells) = unsafe { (function.peek_code(), function.peek_closure()) };
        // SAFETY: `can_start` says that the code has an entry.
        let entry = unsafe { Ip::new(code.launch.generator_entry.get().cast()) };
        let is_plain = !vm.interrupts().any() && vm.thread.coroutine_origin_depth.get() == 0;
        if !is_plain || cells.len() != entry.arg as usize || function.has_changed_names() {
            return None;
        }
        let new = || Generator::new(code, [Field::empty(), Field::empty()], Field::empty());
        // SAFETY: the plan is for this code's generators, and the frame is filled in below.
        let object = unsafe { vm.quick_with_tail(code.launch.generator_cell.get()?, new) }?;
        // A profile needs this count of the skipped ops, and asking whether there is one costs as much.
        entry.cache[0].update(|count| count + 1);
        // The code has an entry only if its locals have room for the parameters and the cells.
        let first_cell = code.local_names.len() - cells.len();
        let frame = object.frame();
        frame.flags.set(flag::GENERATOR);
        frame.ip.set(entry);
        frame.code.set(code.to_ref().into_word());
        for index in parameters..first_cell {
            frame.slot(index).set(Word::UNBOUND);
            // Unrolling would make every call save registers.
            keep_apart();
        }
        for (index, cell) in (first_cell..).zip(cells) {
            frame.slot(index).set(cell.clone().into_word());
            keep_apart();
        }
        Some(object)
    }

    /// Moves what the running frame owns into a new generator. The frame's stack must be empty, and
    /// it must not be a generator's itself.
    #[inline(always)]
    pub fn take_over(vm: &Vm, fp: Fp, origin: Option<Value>) -> Ref<Native<Generator>> {
        // SAFETY: it is filled in here.
        let object = unsafe { Generator::allocate(vm, fp.function(), fp.code(), origin) };
        let frame = object.frame();
        frame.flags.set(flag::GENERATOR | fp.flags.get() & (flag::HAS_NAMESPACE | flag::PLAIN));
        frame.ip.set(fp.ip.get());
        frame.namespace.set(fp.namespace.get());
        frame.code.set(fp.code.get());
        frame.function.set(fp.function.get());
        // Volatile, since a call to copy a few words would cost more than the loop.
        // SAFETY: both frames have these slots.
        (0..fp.locals().len()).for_each(|index| unsafe {
            frame.slot(index).as_ptr().write_volatile(fp.slot(index).get())
        });
        object
    }

    /// As [`Generator::take_over`], for a frame that must then be left in the ordinary way.
    pub fn copy_from(vm: &Vm, fp: Fp) -> PyResult {
        if fp.has(flag::GENERATOR) {
            return Err(vm.system_error("malformed bytecode: a generator is made twice"));
        }
        let origin =
            fp.code().has_flag(COROUTINE_CODE).then(|| introspect::coroutine_origin(vm, fp));
        let generator = Generator::take_over(vm, fp, origin.transpose()?.flatten());
        // SAFETY: both frames now hold these.
        fp.owned_words().for_each(|word| _ = unsafe { word.retain() });
        Ok(generator.into())
    }

    fn name(&self) -> Ref<Str> {
        self.name.get().unwrap_or_else(|| self.code.name.clone())
    }

    fn qualified_name(&self) -> Ref<Str> {
        self.qualified_name.get().unwrap_or_else(|| self.code.qualified_name.clone())
    }

    /// The value as a generator, if it is of one of these classes of generator.
    #[inline(always)]
    pub fn in_object<'a>(value: &'a Value, classes: &[Builtin]) -> Option<&'a Native<Generator>> {
        let shape = value.header()?.shape();
        // SAFETY: the shape says so.
        classes.iter().any(|class| class.shape() == shape).then(|| unsafe { value.word().object() })
    }

    /// The generator that a frame with [`flag::GENERATOR`] is inside.
    #[inline(always)]
    pub fn of<'a>(frame: Fp) -> &'a Native<Generator> {
        // SAFETY: by the invariant.
        unsafe { &*frame.address().sub(FRAME_OFFSET).cast() }
    }

    #[inline(always)]
    pub fn frame(&self) -> Fp {
        // SAFETY: by the invariant; the payload is the end of the object.
        unsafe {
            Fp::new(ptr::with_exposed_provenance(
                ptr::from_ref(self).addr() + size_of::<Generator>(),
            ))
        }
    }

    #[inline(always)]
    pub fn can_resume(&self) -> bool {
        matches!(self.state(), State::Created | State::Suspended)
    }

    /// Whether it can be resumed with this value.
    #[inline(always)]
    pub fn accepts(&self, value: Word) -> bool {
        self.state() == State::Suspended || self.state() == State::Created && value == Word::NONE
    }

    /// Makes the frame the innermost. The generator can resume, and is kept alive meanwhile.
    #[inline(always)]
    fn activate(&self, vm: &Vm, caller: Option<Fp>, returns_to_rust: bool) -> Fp {
        self.chain.leave();
        self.attach(vm, caller, returns_to_rust)
    }

    #[inline(always)]
    fn attach(&self, vm: &Vm, caller: Option<Fp>, returns_to_rust: bool) -> Fp {
        let frame = self.frame();
        self.state.set(State::Running);
        self.handling.outer.set(vm.thread.handling.replace(&self.handling));
        if frame.has(flag::ENTRY) != returns_to_rust {
            frame.set_flag(flag::ENTRY, returns_to_rust);
        }
        frame.link(vm, caller);
        frame
    }

    #[inline(always)]
    pub fn deactivate(&self, vm: &Vm, state: State) {
        self.state.set(state);
        vm.thread.handling.set(self.handling.outer.get());
        self.frame().unlink(vm);
    }

    #[inline(always)]
    pub fn suspend(&self, vm: &Vm) {
        self.deactivate(vm, State::Suspended);
    }

    /// Whether it has finished, and holds nothing but its code.
    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.state.get() == State::Finished
            && self.extra.is_empty()
            && self.name.is_empty()
            && self.qualified_name.is_empty()
            && self.is_calm()
    }

    /// Whether it is handling no exception.
    #[inline(always)]
    pub fn is_calm(&self) -> bool {
        self.handling.exception.is_empty()
    }

    /// Ends the running frame, whose stack is empty.
    pub fn finish(&self, vm: &Vm) {
        self.settle_counts();
        self.deactivate(vm, State::Finished);
        self.frame().release(vm, self.frame().caller.get());
        self.handling.exception.take();
    }

    /// Ends a generator that is not running, without running any more of it.
    pub fn discard(&self) {
        if self.can_resume() {
            let (frame, vm) = (self.frame(), self.code.vm());
            self.state.set(State::Finished);
            frame.release_stack(0);
            frame.release(vm, None);
            self.handling.exception.take();
        }
    }

    /// Resumes a generator that can, with the value of its `yield` or an exception to raise there.
    pub fn enter(
        &self,
        vm: &Vm,
        input: Result<Value, Ref<Exception>>,
        returns_to_rust: bool,
    ) -> PyResult<Next> {
        if vm.thread.depth_left.get() <= 0 {
            return Err(vm.raise(Builtin::RecursionError, "maximum recursion depth exceeded"));
        }
        self.activate(vm, Fp::innermost(vm), returns_to_rust);
        Ok(match input {
            Ok(value) if !vm.interrupts().any() => deliver(vm, value, Ip::next),
            input => self.enter_with_care(vm, input),
        })
    }

    #[cold]
    fn enter_with_care(&self, vm: &Vm, input: Result<Value, Ref<Exception>>) -> Next {
        self.prepare_resumption(vm, input)
            .map_or_else(|raised| raise(vm, raised), |value| deliver(vm, value, Ip::next))
    }

    fn prepare_resumption(&self, vm: &Vm, input: Result<Value, Ref<Exception>>) -> PyResult {
        let frame = self.frame();
        if events::are_wanted(vm) {
            frame.move_to_plain_stream();
            if let Err(exception) = &input {
                events::report(vm, frame, Event::Throw, Some(exception.as_value()))?;
            }
        }
        let value = input.map_err(|exception| {
            self.handling.exception.get().inspect(|handled| exception.chain_to(handled.clone()));
            vm.rethrow(exception)
        })?;
        // In the fast stream, the op that suspended it stands for the `RESUME` after it too.
        if !frame.has(flag::PLAIN)
            && self.resume_point().is_none_or(|point| point == ResumePoint::AfterYield)
        {
            vm.check_pending()?;
        }
        Ok(value)
    }

    fn resume_point(&self) -> Option<ResumePoint> {
        let ip = self.frame().ip.get();
        ResumePoint::from_number(ip.arg & 3).filter(|_| ip.kind == OpKind::YieldValue)
    }

    /// What it is suspended in `yield from` or `await` on.
    pub fn delegate(this: &Native<Generator>) -> Option<Value> {
        let point = (this.state() == State::Suspended).then(|| this.resume_point())??;
        let top = this.frame().owned_stack(0).next().filter(|word| *word != Word::UNBOUND);
        // SAFETY: the stack owns it.
        top.filter(|_| point as u8 > ResumePoint::AfterYield as u8)
            .map(|word| unsafe { Value::from_word(word.retain()) })
    }

    /// Whether closing it would run no Python code, and be seen by no listener.
    fn closes_silently(&self) -> bool {
        self.state() != State::Suspended
            || !events::are_wanted(self.code.vm())
                && self.resume_point() == Some(ResumePoint::AfterYield)
                && self.frame().ip.get().arg & ResumePoint::OUTSIDE_HANDLERS != 0
    }
}

impl Trace for Generator {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.handling.exception.trace(visitor);
        self.extra.trace(visitor);
        self.name.trace(visitor);
        self.qualified_name.trace(visitor);
        // What a running frame holds is reachable anyway.
        if self.can_resume() {
            let frame = self.frame();
            let words = frame
                .owned_words()
                .chain(frame.owned_stack(0))
                .chain(frame.object().map(|it| Word::from_address(it)));
            // SAFETY: the frame owns them.
            words.for_each(|word| unsafe { visitor.visit_word(word) });
        }
    }

    fn clear_references(&self) {
        self.discard();
        self.extra.take();
    }

    fn wants_finalizer(&self) -> bool {
        let was_never_awaited =
            self.state() == State::Created && self.code.has_flag(COROUTINE_CODE);
        let has_hook =
            self.can_resume() && self.code.has_flag(ASYNC_GENERATOR_CODE) && !self.extra.is_empty();
        was_never_awaited || has_hook || !self.closes_silently()
    }
}

impl Drop for Generator {
    #[inline(always)]
    fn drop(&mut self) {
        if self.state.get() != State::Finished && !self.code.vm().is_closing() {
            self.discard();
        }
    }
}
