//! Frame objects, which are made only when something asks for one.

use std::cell::{Cell, RefCell};
use std::ptr;

use taipan_object::Word;
use taipan_object::prelude::*;

use super::{Fp, Frame, Generator, Note, State, flag};

/// Invariant: while the call lasts, `frame` is its frame, which owns a reference to this object.
/// After that it is a copy of the header and the locals in this object's tail, owned by this object.
#[derive(Payload)]
#[payload(Builtin::Frame, custom_trace)]
pub struct FrameObject {
    frame: Cell<Fp>,
    has_ended: Cell<bool>,
    /// The caller, once the call has ended.
    pub(crate) back: Field<Ref<Native<FrameObject>>>,
    pub(crate) trace: Field,
    pub(crate) traces_lines: Cell<bool>,
    pub(crate) traces_opcodes: Cell<bool>,
    /// What `f_locals` holds under names that the code does not have.
    pub(crate) extra_locals: Field<Ref<Dict>>,
    /// Values overwritten through `f_locals`, which the op in progress may have borrowed.
    pub(crate) replaced: RefCell<Vec<Value>>,
}

fn copied_size(fp: Fp) -> usize {
    size_of::<Frame>() + size_of_val(fp.locals())
}

impl FrameObject {
    pub(crate) fn of(vm: &Vm, fp: Fp) -> Ref<Native<FrameObject>> {
        if let Some(object) = fp.object() {
            return object.to_ref();
        }
        let payload = FrameObject {
            frame: Cell::new(fp),
            has_ended: Cell::new(false),
            back: Field::empty(),
            trace: Field::empty(),
            traces_lines: Cell::new(true),
            traces_opcodes: Cell::new(false),
            extra_locals: Field::empty(),
            replaced: RefCell::default(),
        };
        // SAFETY: the tail is not read until `outlive` has filled it in.
        let object = unsafe { vm.new_with_tail(Builtin::Frame, payload, copied_size(fp)) };
        fp.header().object.set(object.clone().into_word());
        fp.set_flag(flag::HAS_OBJECT, true);
        object
    }

    /// Takes the ending frame's reference to its object. If anything else has one, moves the frame
    /// into the object, and says so.
    ///
    /// # Safety
    /// As for [`Fp::release`].
    pub(super) unsafe fn outlive(
        this: &Native<FrameObject>,
        vm: &Vm,
        fp: Fp,
        caller: Option<Fp>,
    ) -> bool {
        // SAFETY: the frame owns this reference, and is not used again.
        let object = unsafe { Ref::<Native<FrameObject>>::from_word(Word::from_address(this)) };
        if object.header().count() == 1 {
            return false;
        }
        // SAFETY: the tail has room, and what the frame owns moves with the bytes.
        let copy = unsafe {
            let copy = Fp::new(ptr::with_exposed_provenance(
                object.word().0 as usize + size_of::<Native<FrameObject>>(),
            ));
            ptr::copy_nonoverlapping(fp.address(), copy.address(), copied_size(fp));
            copy
        };
        copy.header().flags.set(fp.flags() & flag::HAS_NAMESPACE);
        object.frame.set(copy);
        object.has_ended.set(true);
        // After a halt, linking would keep every frame of a runaway recursion.
        let caller = caller.filter(|_| !vm.is_halted() && !fp.has(flag::GENERATOR));
        object.back.replace(caller.map(|caller| FrameObject::of(vm, caller)));
        object.release_replaced();
        true
    }

    /// The last first, as in CPython.
    fn release_replaced(&self) {
        self.replaced.take().into_iter().rev().for_each(drop);
    }

    pub(crate) fn fp(&self) -> Fp {
        let fp = self.frame.get();
        if fp.has(flag::GENERATOR) {
            // Asking for the state brings the frame of a parked generator up to date.
            Generator::of(fp).state();
        }
        fp
    }

    /// The frame, if its call has not ended.
    pub(crate) fn live(&self) -> Option<Fp> {
        (!self.has_ended.get()).then(|| self.fp())
    }

    pub fn code(&self) -> Ref<Code> {
        self.fp().code().to_ref()
    }

    pub fn globals(&self) -> Ref<Dict> {
        self.fp().function().globals.clone()
    }

    /// Of the instruction in progress, in code units.
    pub fn offset(&self) -> u32 {
        let fp = self.fp();
        if fp.has_note(Note::ShowsStep) { fp.step().get() } else { fp.shown_offset() }
    }

    pub fn back(&self, vm: &Vm) -> Option<Ref<Native<FrameObject>>> {
        let Some(fp) = self.live() else { return self.back.get() };
        let is_linked =
            self.generator().is_none_or(|generator| generator.state() == State::Running);
        fp.caller().filter(|_| is_linked).map(|caller| FrameObject::of(vm, caller))
    }

    pub(crate) fn generator(&self) -> Option<&Native<Generator>> {
        self.live().filter(|fp| fp.has(flag::GENERATOR)).map(Generator::of)
    }
}

// SAFETY: it visits its fields, and the frame's words only once those are its own.
unsafe impl Trace for FrameObject {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.back.trace(visitor);
        self.trace.trace(visitor);
        self.extra_locals.trace(visitor);
        self.replaced.trace(visitor);
        if self.has_ended.get() {
            // SAFETY: the copy of an ended frame belongs to this object.
            self.fp().owned_words().for_each(|word| unsafe { visitor.visit_word(word) });
        }
    }

    fn clear_references(&self) {
        self.back.take();
        self.trace.take();
        self.extra_locals.take();
        if self.has_ended.get() {
            self.release_replaced();
            self.fp().locals().iter().for_each(|local| drop(local.take()));
        }
    }
}

impl Drop for FrameObject {
    fn drop(&mut self) {
        if self.has_ended.get() {
            // SAFETY: the copy of an ended frame belongs to this object, which is dying.
            unsafe { self.fp().release_words() };
        }
        self.release_replaced();
    }
}
