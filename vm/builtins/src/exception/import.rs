//! `ImportError`.

use taipan_object::prelude::*;

use super::{arguments, known_field, message, reduction, set_arguments, set_fields, state};

#[natives("ImportError")]
pub(super) mod methods {
    #[method]
    fn __init__(
        vm: &Vm,
        exception: &Exception,
        args: &[Value],
        name: Option<Value>,
        path: Option<Value>,
        name_from: Option<Value>,
    ) {
        set_arguments(vm, exception, args);
        let message = args.first().filter(|_| args.len() == 1).cloned();
        set_fields(exception, [message, name, path, name_from]);
    }

    #[method]
    fn __str__(vm: &Vm, exception: &Exception) -> PyResult<Ref<Str>> {
        match known_field(exception, 0).as_ref().and_then(Value::exact::<Str>) {
            Some(text) => Ok(text.to_ref()),
            None => message(vm, exception),
        }
    }

    #[method]
    fn __reduce__(vm: &Vm, exception: &Exception) -> PyResult {
        let state = state(vm, exception, &[(1, "name"), (2, "path"), (3, "name_from")]);
        reduction(vm, exception, arguments(vm, exception), state)
    }
}
