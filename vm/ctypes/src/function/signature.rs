//! `argtypes` and `restype`, checked and made ready for calls.

use taipan_object::prelude::*;

use super::MOST_ARGUMENTS;
use crate::argument::{self, Adapted};
use crate::ctype::{self, CType, Type};

static PARAMETERS: ClassDef = ClassDef::new("_ctypes.Parameters").payload::<Parameters>();
static RETURNED: ClassDef = ClassDef::new("_ctypes.Returned").payload::<Returned>();

#[derive(Payload)]
#[payload(PARAMETERS)]
pub struct Parameters {
    pub given: Value,
    pub each: Vec<Converter>,
}

#[derive(Trace)]
pub struct Converter {
    pub class: Value,
    pub ctype: Option<Type>,
    from_param: Value,
    /// The type whose built-in `from_param` that is, if it is one.
    built_in: Option<Type>,
}

impl Converter {
    fn new(vm: &Vm, class: Value, position: usize) -> PyResult<Converter> {
        let from_param = vm.find_attr(&class, "from_param")?.ok_or_else(|| {
            vm.type_error(format!("item {position} in _argtypes_ has no from_param method"))
        })?;
        let is_ours = |method: &&NativeFunction| {
            let metaclass = vm.class(&ctype::METACLASS);
            method.definition.name == "from_param"
                && method.owner.as_ref().is_some_and(|owner| owner.is_subclass_of(metaclass))
        };
        let method = from_param.downcast().filter(is_ours);
        let built_in = method.and_then(|method| CType::find(vm, method.receiver.as_ref()?));
        Ok(Converter { ctype: CType::find(vm, &class), class, from_param, built_in })
    }

    #[inline]
    pub fn adapt(&self, vm: &Vm, value: &Value) -> PyResult<Adapted> {
        match &self.built_in {
            Some(ctype) => argument::adapt(vm, ctype, value),
            None => vm.call(&self.from_param, std::slice::from_ref(value)).map(Adapted::Value),
        }
    }
}

impl Parameters {
    pub fn new(vm: &Vm, given: &Value) -> PyResult<Ref<Native<Parameters>>> {
        if !vm.is_iterable(given) {
            return Err(vm.type_error("_argtypes_ must be a sequence of types"));
        }
        let classes = vm.to_vec(given)?;
        let count = classes.len();
        if count > MOST_ARGUMENTS {
            let message =
                format!("_argtypes_ has too many arguments ({count}), maximum is {MOST_ARGUMENTS}");
            return Err(vm.raise(&argument::ARGUMENT_ERROR, message));
        }
        let each = (1..).zip(classes).map(|(position, class)| Converter::new(vm, class, position));
        Ok(vm.new_native(Parameters { given: given.clone(), each: each.collect::<PyResult<_>>()? }))
    }
}

#[derive(Payload)]
#[payload(RETURNED)]
pub struct Returned {
    /// A C type, `None`, or a function of an int.
    pub given: Value,
    pub ctype: Option<Type>,
    /// `_check_retval_`.
    pub check: Option<Value>,
}

impl Returned {
    pub fn new(vm: &Vm, attribute: &str, given: &Value) -> PyResult<Ref<Native<Returned>>> {
        if !given.is_none() && !vm.is_callable(given) {
            return Err(vm.type_error(format!("{attribute} must be a type, a callable, or None")));
        }
        let (ctype, check) = (CType::find(vm, given), vm.find_attr(given, "_check_retval_")?);
        Ok(vm.new_native(Returned { given: given.clone(), ctype, check }))
    }
}
