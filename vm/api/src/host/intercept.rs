//! Evaluating chosen code in the interpreter's place, as PEP 523 lets a host of CPython do.

use crate::{IntoPython, Result, Value, Vm, raw};

/// What an evaluator given to [`Value::intercept`] made of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evaluation<T> {
    /// The call's result.
    Done(T),
    /// The interpreter is to run the code after all.
    Declined,
}

impl<T: IntoPython> IntoPython for Evaluation<T> {
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        match self {
            Evaluation::Done(result) => result.into_python(vm),
            Evaluation::Declined => Ok(vm.wrap(raw::Value::NOT_IMPLEMENTED)),
        }
    }
}

impl Value<'_> {
    /// Takes over this code object, or this function's, for every function that shares it.
    ///
    /// Each call first binds its arguments, and then calls `evaluator` with the function and the
    /// value of each parameter. It returns an [`Evaluation`]. Other code runs no slower.
    pub fn intercept(&self, evaluator: impl IntoPython) -> Result<()> {
        self.vm.enter(|| self.set_evaluator(Some(self.vm.import_value(evaluator)?)))
    }

    /// Gives the code back to the interpreter.
    pub fn stop_intercepting(&self) -> Result<()> {
        self.vm.enter(|| self.set_evaluator(None))
    }

    fn set_evaluator(&self, evaluator: Option<raw::Value>) -> Result<()> {
        let code = self.raw.downcast().map(raw::Function::code);
        let code = code.or_else(|| self.raw.clone().into_ref().ok());
        let code = code.ok_or_else(|| self.mismatch("a Python function or a code object"))?;
        self.vm.lift(taipan_interpreter::intercept(self.vm.raw(), &code, evaluator))
    }
}
