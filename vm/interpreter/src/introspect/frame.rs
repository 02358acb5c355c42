//! Frame objects, which are made only when something asks for one.

use std::cell::{Cell, RefCell};
use std::ptr;

use taipan_object::Word;
use taipan_object::prelude::*;

use super::locals;
use crate::events::{self, Arrival, Stepping};
use crate::frame::{Fp, Frame, flag};
use crate::generator::{Generator, State};

pub static FRAME: ClassDef =
    ClassDef::builtin(Builtin::Frame).payload::<FrameObject>().members(&[methods::MEMBERS]);

/// Invariant: while the call lasts, `frame` is its frame, which owns a reference to this object.
/// After that it is a copy of the header and the locals in this object's tail, owned by this object.
#[derive(Payload)]
#[payload(Builtin::Frame, custom_trace)]
pub struct FrameObject {
    frame: Cell<Fp>,
    has_ended: Cell<bool>,
    /// The caller, once the call has ended.
    back: Field<Ref<Native<FrameObject>>>,
    pub(crate) trace: Field,
    pub(crate) traces_lines: Cell<bool>,
    pub(crate) traces_opcodes: Cell<bool>,
    pub(crate) stepping: Stepping,
    /// What `f_locals` holds under names that the code does not have.
    pub(super) extra_locals: Field<Ref<Dict>>,
    /// Values overwritten through `f_locals`, which the op in progress may have borrowed.
    pub(super) replaced: RefCell<Vec<Value>>,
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
            stepping: Stepping::default(),
            extra_locals: Field::empty(),
            replaced: RefCell::default(),
        };
        // SAFETY: the tail is not read until `outlive` has filled it in.
        let object = unsafe { vm.new_with_tail(Builtin::Frame, payload, copied_size(fp)) };
        fp.object.set(object.clone().into_word());
        fp.set_flag(flag::HAS_OBJECT, true);
        object
    }

    /// Takes the ending frame's reference to its object. If anything else has one, moves the frame
    /// into the object, and says so.
    pub(crate) fn outlive(this: &Native<FrameObject>, vm: &Vm, fp: Fp, caller: Option<Fp>) -> bool {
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
        copy.flags.set(fp.flags.get() & (flag::HAS_NAMESPACE | flag::PLAIN));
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
        self.stepping.shown_offset.get().unwrap_or_else(|| self.fp().shown_offset())
    }

    pub fn line(&self) -> Option<u32> {
        let fp = self.fp();
        match fp.prepared().known_marks() {
            Some(marks) => marks.at(self.offset()).line,
            None => fp.code().bytecode.location_at(self.offset()).known_line(),
        }
    }

    pub fn back(&self, vm: &Vm) -> Option<Ref<Native<FrameObject>>> {
        let Some(fp) = self.live() else { return self.back.get() };
        let is_linked =
            self.generator().is_none_or(|generator| generator.state() == State::Running);
        fp.caller.get().filter(|_| is_linked).map(|caller| FrameObject::of(vm, caller))
    }

    fn generator(&self) -> Option<&Native<Generator>> {
        self.live().filter(|fp| fp.has(flag::GENERATOR)).map(Generator::of)
    }

    /// Makes the frame stop at each instruction from now on.
    pub(crate) fn start_stepping(&self) {
        if let Some(fp) = self.live().filter(|_| !self.stepping.has_jumped()) {
            fp.move_to_plain_stream();
            self.stepping.leave(fp.site().offset, Arrival::Normally);
        }
    }
}

impl Trace for FrameObject {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.back.trace(visitor);
        self.trace.trace(visitor);
        self.extra_locals.trace(visitor);
        self.replaced.trace(visitor);
        if self.has_ended.get() {
            // SAFETY: by the invariant.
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
            // SAFETY: by the invariant.
            unsafe { self.fp().release_words() };
        }
        self.release_replaced();
    }
}

type This = Native<FrameObject>;

fn set_switch(vm: &Vm, switch: &Cell<bool>, value: Option<&Value>) -> PyResult<()> {
    let value = value.ok_or_else(|| vm.type_error("can't delete numeric/char attribute"))?;
    if !value.word().is_bool() {
        return Err(vm.type_error("attribute value type must be bool"));
    }
    switch.set(value.word() == Word::TRUE);
    Ok(())
}

#[natives("frame")]
mod methods {
    #[getter]
    fn f_back(vm: &Vm, frame: &This) -> Option<Ref<This>> {
        frame.back(vm)
    }

    #[getter]
    fn f_code(vm: &Vm, frame: &This) -> PyResult<Ref<Code>> {
        vm.audit_read(frame, "f_code").map(|()| frame.code())
    }

    #[getter]
    fn f_globals(vm: &Vm, frame: &This) -> PyResult<Ref<Dict>> {
        vm.complete_startup().map(|()| frame.globals())
    }

    #[getter]
    fn f_builtins(vm: &Vm, frame: &This) -> PyResult {
        vm.complete_startup().map(|()| frame.fp().function().builtins.clone())
    }

    #[getter]
    fn f_locals(vm: &Vm, frame: &This) -> PyResult {
        vm.complete_startup().map(|()| locals::view(vm, frame))
    }

    #[getter]
    fn f_lasti(frame: &This) -> u32 {
        frame.offset() * 2
    }

    #[getter]
    fn f_lineno(frame: &This) -> Option<u32> {
        frame.line()
    }

    #[setter]
    fn set_f_lineno(vm: &Vm, frame: &This, line: Option<&Value>) -> PyResult<()> {
        events::jump(vm, frame, line.ok_or_else(|| vm.attribute_error("cannot delete attribute"))?)
    }

    #[getter]
    fn f_generator(frame: &This) -> Option<Value> {
        frame.generator().map(Object::to_value)
    }

    #[getter]
    fn f_trace(frame: &This) -> Value {
        frame.trace.get_or_none()
    }

    #[setter]
    fn set_f_trace(frame: &This, #[or_none] function: Option<Value>) {
        if function.is_some() && frame.trace.is_empty() {
            frame.start_stepping();
        }
        frame.trace.replace(function);
    }

    #[getter]
    fn f_trace_lines(frame: &This) -> bool {
        frame.traces_lines.get()
    }

    #[setter]
    fn set_f_trace_lines(vm: &Vm, frame: &This, enabled: Option<&Value>) -> PyResult<()> {
        set_switch(vm, &frame.traces_lines, enabled)
    }

    #[getter]
    fn f_trace_opcodes(frame: &This) -> bool {
        frame.traces_opcodes.get()
    }

    #[setter]
    fn set_f_trace_opcodes(vm: &Vm, frame: &This, enabled: Option<&Value>) -> PyResult<()> {
        let refusal = "attribute 'f_trace_opcodes' of 'frame' objects cannot be deleted";
        enabled.ok_or_else(|| vm.attribute_error(refusal))?;
        set_switch(vm, &frame.traces_opcodes, enabled)
    }

    /// Drop the frame's references to its local variables.
    #[method]
    fn clear(vm: &Vm, frame: &This) -> PyResult<()> {
        match frame.generator().map(|generator| (generator.to_value(), generator.state())) {
            Some((generator, State::Created)) => {
                // As in CPython, this only closes the generator. The frame keeps its arguments.
                return vm.call_special(&generator, Name::__del__, &[]).map(drop);
            }
            Some((_, State::Suspended)) => {
                return Err(vm.runtime_error("cannot clear a suspended frame"));
            }
            _ if frame.live().is_some() => {
                return Err(vm.runtime_error("cannot clear an executing frame"));
            }
            _ => {}
        }
        let back = frame.back.take();
        frame.clear_references();
        frame.back.replace(back);
        Ok(())
    }

    #[method]
    fn __repr__(vm: &Vm, frame: &This) -> PyResult<String> {
        let (code, line) = (frame.code(), frame.line().map_or(-1, i64::from));
        let (address, file) = (frame.to_value().id(), vm.repr(code.filename().as_value())?);
        Ok(format!("<frame at {address:#x}, file {file}, line {line}, code {}>", code.name))
    }
}
