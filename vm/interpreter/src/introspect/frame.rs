//! The Python class of frames.

use std::cell::Cell;

use taipan_object::Word;
use taipan_object::prelude::*;

use super::locals;
use crate::events;
use crate::frame::{FrameObject, State};

pub static FRAME: ClassDef =
    ClassDef::builtin(Builtin::Frame).payload::<FrameObject>().members(&[methods::MEMBERS]);

impl FrameObject {
    pub fn line(&self) -> Option<u32> {
        events::line_at(self.fp().prepared(), self.offset())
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
        frame.live().filter(|_| function.is_some()).inspect(|fp| events::move_to_plain_stream(*fp));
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
        set_switch(vm, &frame.traces_opcodes, enabled)?;
        if frame.traces_opcodes.get() {
            events::trace_opcodes(vm);
        }
        Ok(())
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
