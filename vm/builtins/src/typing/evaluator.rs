//! The bounds, constraints, defaults and alias values that are evaluated at first use.

use taipan_object::prelude::*;

use super::{spelling, spellings};

/// The numbers of `annotationlib.Format`.
const VALUE_FORMAT: i32 = 1;
const STRING_FORMAT: i32 = 4;

/// A value, the function that gives it, both or neither.
#[derive(Trace, Default)]
pub(super) struct Lazy {
    value: Field,
    pub function: Field,
}

impl Lazy {
    pub fn known(value: Option<Value>) -> Lazy {
        Lazy { value: value.into(), function: Field::empty() }
    }

    pub fn deferred(function: Option<&Value>) -> Lazy {
        Lazy { value: Field::empty(), function: function.cloned().into() }
    }

    pub fn is_absent(&self) -> bool {
        self.value.is_empty() && self.function.is_empty()
    }

    pub fn get(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if let Some(function) = self.function.get().filter(|_| self.value.is_empty()) {
            self.value.set(vm.call(&function, &[Value::small_int(VALUE_FORMAT)])?);
        }
        Ok(self.value.get())
    }

    /// A function from a format to the value, even if there was none to begin with.
    pub fn evaluator(&self, vm: &Vm) -> Option<Value> {
        let constant = || Some(vm.new_native(ConstantEvaluator(self.value.get()?)).into());
        self.function.get().or_else(constant)
    }
}

#[derive(Payload)]
#[payload(CONSTANT_EVALUATOR)]
struct ConstantEvaluator(Value);

static CONSTANT_EVALUATOR: ClassDef = ClassDef::new("_typing._ConstEvaluator")
    .payload::<ConstantEvaluator>()
    .members(&[methods::MEMBERS]);

#[natives("constevaluator")]
mod methods {
    #[method]
    fn __repr__(vm: &Vm, evaluator: &Native<ConstantEvaluator>) -> PyResult<String> {
        Ok(format!("<constevaluator {}>", vm.repr(&evaluator.0)?))
    }

    #[method]
    fn __call__(vm: &Vm, evaluator: &Native<ConstantEvaluator>, format: i32) -> PyResult {
        match evaluator.0.downcast::<Tuple>() {
            _ if format != STRING_FORMAT => Ok(evaluator.0.clone()),
            Some(items) => vm.value(format!("({})", spellings(vm, items, ", ")?)),
            None => vm.value(spelling(vm, &evaluator.0)),
        }
    }
}
