//! `bool`.

use taipan_object::prelude::*;

pub static BOOL: ClassDef = ClassDef::builtin(Builtin::Bool)
    .doc("True or False: the truth of a value.")
    .members(&[methods::MEMBERS, operators::MEMBERS]);

crate::operators!(operate; And __and__ __rand__, Or __or__ __ror__, Xor __xor__ __rxor__);

fn operate(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> PyResult {
    let result = super::operate(vm, left, operator, right)?;
    let are_bools = left.as_bool().and(right.as_bool()).is_some();
    Ok(if are_bools { Value::bool(result.as_small_int() == Some(1)) } else { result })
}

const INVERSION_WARNING: &str = "Bitwise inversion '~' on bool is deprecated and will be removed \
    in Python 3.16. This returns the bitwise inversion of the underlying int object and is usually \
    not what you expect from negating a bool. Use the 'not' operator for boolean negation or \
    ~int(x) if you really want the bitwise inversion of the underlying int.";

#[natives("bool")]
mod methods {
    #[new(query = crate::shortcuts::bool)]
    fn new(_: &Class, #[default(false)] object: bool) -> bool {
        object
    }

    #[method]
    fn __repr__(truth: bool) -> &'static str {
        if truth { "True" } else { "False" }
    }

    #[method]
    fn __invert__(vm: &Vm, truth: bool) -> PyResult<i32> {
        vm.warn(Builtin::DeprecationWarning, INVERSION_WARNING).map(|()| !i32::from(truth))
    }
}
