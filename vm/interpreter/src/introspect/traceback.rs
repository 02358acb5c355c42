//! The Python class of tracebacks.

use taipan_object::prelude::*;

use crate::frame::{FrameObject, Traceback};

pub static TRACEBACK: ClassDef =
    ClassDef::builtin(Builtin::Traceback).payload::<Traceback>().members(&[methods::MEMBERS]);

type This = Native<Traceback>;

fn optional_traceback(vm: &Vm, value: &Value, complaint: &str) -> PyResult<Option<Ref<This>>> {
    let mismatch = || {
        vm.type_error(format!(
            "expected traceback object{complaint}, got '{}'",
            vm.type_name(value)
        ))
    };
    value
        .unless_none()
        .map(|value| value.payload().map(Object::to_ref).ok_or_else(mismatch))
        .transpose()
}

#[natives("traceback")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        _: &Class,
        #[named] tb_next: &Value,
        tb_frame: Ref<Native<FrameObject>>,
        tb_lasti: i32,
        tb_lineno: i32,
    ) -> PyResult<Ref<This>> {
        let next = optional_traceback(vm, tb_next, " or None")?.into();
        Ok(vm.new_native(Traceback {
            next,
            frame: tb_frame,
            offset: tb_lasti,
            line: Some(tb_lineno),
        }))
    }

    #[getter]
    fn tb_frame(vm: &Vm, traceback: &This) -> PyResult {
        vm.audit_read(traceback, "tb_frame").map(|()| traceback.frame.to_value())
    }

    #[getter]
    fn tb_lasti(traceback: &This) -> i32 {
        traceback.offset
    }

    #[getter]
    fn tb_lineno(traceback: &This) -> Option<i32> {
        Some(traceback.location().line).filter(|line| *line != -1)
    }

    #[getter]
    fn tb_next(traceback: &This) -> Option<Ref<This>> {
        traceback.next()
    }

    #[setter]
    fn set_tb_next(vm: &Vm, traceback: &This, next: Option<&Value>) -> PyResult<()> {
        let next = optional_traceback(
            vm,
            next.ok_or_else(|| vm.type_error("can't delete tb_next attribute"))?,
            "",
        )?;
        if std::iter::successors(next.clone(), |link| link.next()).any(|link| link.is(traceback)) {
            return Err(vm.value_error("traceback loop detected"));
        }
        traceback.next.replace(next);
        Ok(())
    }

    #[method]
    fn __dir__(vm: &Vm, _: &This) -> Vec<Value> {
        ["tb_frame", "tb_next", "tb_lasti", "tb_lineno"].map(|name| vm.intern(name).into()).to_vec()
    }
}
