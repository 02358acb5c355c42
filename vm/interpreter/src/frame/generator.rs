//! Generators, coroutines and async generators: objects with a frame inside, which runs in place.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use taipan_bytecode::ResumePoint;
use taipan_bytecode::flags::{
    ASYNC_GENERATOR as ASYNC_GENERATOR_CODE, COROUTINE as COROUTINE_CODE,
};
use taipan_object::native::Lent;
use taipan_object::prelude::*;
use taipan_object::protocol::Sink;
use taipan_object::{Handling, Word};
use taipan_specializer::OpKind;

use super::{Fp, Owned, chain, flag};
use crate::machine::keep_apart;
use crate::stream::{Event, Ip};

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
    pub(super) state: Cell<State>,
    pub(super) chain: chain::Link,
    /// Set only during [`Generator::with_sink`].
    sink: Cell<Option<NonNull<Sink<'static>>>>,
    pub handling: Handling,
    pub code: Ref<Code>,
    /// Empty if it is the code's.
    pub name: Field<Ref<Str>>,
    pub qualified_name: Field<Ref<Str>>,
    /// A coroutine's `cr_origin`, or an async generator's finalizer hook.
    pub extra: Field,
    pub asynchronous: Progress,
}

/// How far an async generator has come.
#[derive(Default)]
pub struct Progress {
    pub has_met_hooks: Cell<bool>,
    pub is_closed: Cell<bool>,
    /// An awaitable that drives it has been started and not finished.
    pub is_running: Cell<bool>,
    /// What it is yielding is an item, though it has no wrapper to say so.
    pub yields_item: Cell<bool>,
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
                code.launch.get().frame_size as usize,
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
        let launch = unsafe { function.peek_code() }.launch.get();
        !launch.generator_entry.is_null() && launch.arity as usize == arguments
    }

    /// Makes the function's generator without a call, unless the VM has more to do than that.
    ///
    /// # Safety
    /// [`Generator::can_start`] holds. The caller at once gives the frame each of its parameters, and
    /// hands over a reference to the function.
    #[inline(always)]
    pub unsafe fn start(vm: &Vm, function: &Function, parameters: usize) -> Option<(Owned, Fp)> {
        // SAFETY: no Python code runs here.
        let (code, cells) = unsafe { (function.peek_code(), function.peek_closure()) };
        let launch = code.launch.get();
        // SAFETY: `can_start` says that the code has such an entry.
        let entry = unsafe { Ip::new(launch.generator_entry) };
        let is_plain = !vm.interrupts().any() && vm.thread.coroutine_origin_depth.get() == 0;
        if !is_plain || cells.len() != entry.short_arg().into() || function.has_changed_names() {
            return None;
        }
        let new = || Generator::new(code, [Field::empty(), Field::empty()], Field::empty());
        // SAFETY: the plan is for this code's generators, and the frame is filled in below.
        let object = unsafe { vm.quick_with_tail(launch.generator_cell?, new) }?;
        let (frame, first_cell) = (object.frame(), code.local_count() - cells.len());
        frame.header().flags.set(flag::GENERATOR);
        frame.header().ip.set(entry);
        frame.header().code.set(code.to_ref().into_word());
        frame.header().function.set(Word::from_address(function));
        frame.count_turn();
        let fill = |index: usize, word: Word| {
            // SAFETY: code has such an entry only if its locals have room for parameters and cells.
            unsafe { frame.slot_address(index).write(word) };
            // Unrolling would make every call save registers.
            keep_apart();
        };
        (parameters..first_cell).for_each(|index| fill(index, Word::UNBOUND));
        for (index, cell) in cells.iter().enumerate() {
            fill(first_cell + index, cell.clone().into_word());
        }
        Some((Owned::of(object), frame))
    }

    /// Moves what the running frame owns into a new generator.
    ///
    /// # Safety
    /// The frame is at its `ReturnGenerator`, is not a generator's itself, and releases nothing.
    #[inline(always)]
    pub unsafe fn take_over(vm: &Vm, fp: Fp, origin: Option<Value>) -> Ref<Native<Generator>> {
        // SAFETY: it is filled in here.
        let object = unsafe { Generator::allocate(vm, fp.function(), fp.code(), origin) };
        let (frame, from, to) = (object.frame(), fp.header(), object.frame().header());
        to.flags.set(flag::GENERATOR | fp.flags() & flag::HAS_NAMESPACE);
        to.ip.set(from.ip.get());
        to.step.set(from.step.get());
        to.namespace.set(from.namespace.get());
        to.code.set(from.code.get());
        to.function.set(from.function.get());
        for (index, local) in fp.locals().iter().enumerate() {
            // SAFETY: both frames have these slots. A call to copy a few words would cost more.
            unsafe { frame.slot_address(index).write_volatile(local.word()) };
        }
        object
    }

    /// As [`Generator::take_over`], for a frame that is then left in the ordinary way.
    pub fn copy_from(vm: &Vm, fp: Fp, origin: Option<Value>) -> PyResult {
        if fp.has(flag::GENERATOR) || fp.ip().kind != OpKind::ReturnGenerator {
            return Err(vm.system_error("malformed bytecode: a generator is made twice"));
        }
        // SAFETY: the frame takes a new reference to each word that has moved.
        unsafe {
            fp.owned_words().for_each(|word| _ = word.retain());
            Ok(Generator::take_over(vm, fp, origin).into())
        }
    }

    pub fn name(&self) -> Ref<Str> {
        self.name.get().unwrap_or_else(|| self.code.name.clone())
    }

    pub fn qualified_name(&self) -> Ref<Str> {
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
        debug_assert!(frame.has(flag::GENERATOR));
        // SAFETY: a generator's frame comes right after it.
        unsafe { &*frame.address().sub(FRAME_OFFSET).cast() }
    }

    #[inline(always)]
    pub fn frame(&self) -> Fp {
        // SAFETY: the frame follows the object, which the payload is the end of.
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

    /// Makes the frame the innermost.
    ///
    /// # Safety
    /// The generator can resume, and is kept alive until it stops. `caller` is the innermost frame.
    #[inline(always)]
    pub unsafe fn activate(&self, vm: &Vm, caller: Option<Fp>, returns_to_rust: bool) -> Fp {
        self.chain.leave();
        // SAFETY: by the contract.
        unsafe { self.attach(vm, caller, returns_to_rust) }
    }

    /// # Safety
    /// As for [`Generator::activate`].
    #[inline(always)]
    pub(super) unsafe fn attach(&self, vm: &Vm, caller: Option<Fp>, returns_to_rust: bool) -> Fp {
        let frame = self.frame();
        self.state.set(State::Running);
        if frame.has(flag::ENTRY) != returns_to_rust {
            frame.set_flag(flag::ENTRY, returns_to_rust);
        }
        // SAFETY: it stays alive until `deactivate` has undone this.
        unsafe {
            self.handling.outer.set(vm.thread.handling.get());
            vm.thread.handling.set(&self.handling);
            frame.link(vm, caller);
        }
        frame
    }

    /// # Safety
    /// It is running, and its frame is the innermost or the root of that one's chain. The frame is
    /// at an op that suspends it, unless it has finished.
    #[inline(always)]
    pub unsafe fn deactivate(&self, vm: &Vm, state: State) {
        self.state.set(state);
        // SAFETY: this undoes `attach`.
        unsafe {
            vm.thread.handling.set(self.handling.outer.get());
            self.frame().unlink(vm);
        }
    }

    /// Acts on the delegate while this generator shows as running, and as the delegate's caller.
    pub fn on_behalf<T>(&self, vm: &Vm, act: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        assert!(self.state() == State::Suspended);
        vm.check_stack()?;
        self.chain.leave();
        self.state.set(State::Running);
        // SAFETY: the frame is whole, and the borrow keeps it so until it is unlinked again.
        unsafe { self.frame().link(vm, Fp::innermost(vm)) };
        let outcome = act();
        // SAFETY: it was linked above.
        unsafe { self.frame().unlink(vm) };
        self.state.set(State::Suspended);
        outcome
    }

    /// During `run`, the generator offers each item to the sink before it pauses.
    pub fn with_sink<T>(&self, mut sink: Sink<'_>, run: impl FnOnce() -> T) -> T {
        // One that is running already is about to refuse, and must then have its sink back.
        let outer = self.sink.replace(Some(NonNull::from(&mut sink).cast()));
        let outcome = run();
        self.sink.set(outer);
        outcome
    }

    #[inline(always)]
    pub fn has_sink(&self) -> bool {
        self.sink.get().is_some()
    }

    /// Whether the sink has taken the item.
    #[inline(always)]
    pub fn offer(&self, item: Lent) -> bool {
        // SAFETY: the call of `with_sink` that lent it has not returned.
        self.sink.get().is_some_and(|mut sink| unsafe { sink.as_mut()(item) })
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

    /// # Safety
    /// Its frame is the innermost, and has an empty stack.
    pub unsafe fn finish(&self, vm: &Vm) {
        // SAFETY: a finished generator never uses its frame again.
        unsafe {
            self.deactivate(vm, State::Finished);
            self.frame().release(vm, self.frame().caller());
        }
        self.handling.exception.take();
    }

    /// Ends a generator that is not running, without running any more of it.
    pub fn discard(&self) {
        if self.can_resume() {
            self.state.set(State::Finished);
            // SAFETY: a finished generator never uses its frame again.
            unsafe {
                self.frame().release_stack(0);
                self.frame().release(self.code.vm(), None);
            }
            self.handling.exception.take();
        }
    }

    pub fn resume_point(&self) -> Option<ResumePoint> {
        let ip = self.frame().ip();
        let point = ResumePoint::from_number(u32::from(ip.short_arg()) & 3);
        point.filter(|_| ip.kind == OpKind::YieldValue)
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
    pub fn closes_silently(&self) -> bool {
        self.state() != State::Suspended
            || !Event::Unwind.is_wanted(self.code.vm())
                && self.resume_point() == Some(ResumePoint::AfterYield)
                && u32::from(self.frame().ip().short_arg()) & ResumePoint::OUTSIDE_HANDLERS != 0
    }
}

// SAFETY: it visits its fields, and what its frame owns while that is at rest.
unsafe impl Trace for Generator {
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
