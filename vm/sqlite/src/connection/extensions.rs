//! The functions, collations and hooks that a program gives to a connection.

use libsqlite3_sys::SQLITE_LIMIT_FUNCTION_ARG;
use taipan_object::native::Signature;
use taipan_object::prelude::*;

use super::This;
use crate::arguments::{CText, bind_discouraging_names, convert, signature};
use crate::engine::{FunctionKind, Hook};
use crate::errors::{OPERATIONAL_ERROR, misuse};

static FUNCTION: Signature =
    signature("create_function", &["name", "narg", "func", "deterministic"], 3);
static AGGREGATE: Signature =
    signature("create_aggregate", &["name", "n_arg", "aggregate_class"], 3);
static WINDOW: Signature = Signature {
    positional_only: 3,
    ..signature("create_window_function", &["name", "num_params", "aggregate_class"], 3)
};
static AUTHORIZER: Signature = signature("set_authorizer", &["authorizer_callback"], 1);
static PROGRESS: Signature = signature("set_progress_handler", &["progress_handler", "n"], 2);
static TRACE: Signature = signature("set_trace_callback", &["trace_callback"], 1);

/// `bound` starts with the name, the number of arguments and the callable.
fn define(
    vm: &Vm,
    this: &This,
    signature: &'static Signature,
    bound: &[Option<&Value>],
    kind: FunctionKind,
) -> PyResult<()> {
    let name: CText = convert(vm, signature, bound, 0)?;
    let arity: i32 = convert(vm, signature, bound, 1)?;
    let database = this.database(vm)?;
    let most = database.limit(vm, SQLITE_LIMIT_FUNCTION_ARG, -1)?.unwrap_or_default();
    if !(-1..=most).contains(&arity) {
        let parameter = signature.parameters[1];
        return Err(misuse(
            vm,
            format!("'{parameter}' must be between -1 and {most}, not {arity}"),
        ));
    }
    // Only a window function is removed by `None`. The others then fail when they are called.
    let callable = bound[2].filter(|it| kind != FunctionKind::Window || !it.is_none());
    database.set_function(vm, (&name, arity), kind, callable.cloned()).map_err(|raised| {
        let what = match kind {
            FunctionKind::Scalar { .. } => "function",
            FunctionKind::Aggregate => "aggregate",
            FunctionKind::Window => return raised,
        };
        match vm.catch_only(raised, &crate::errors::ERROR) {
            Ok(cause) => {
                vm.caused_by(vm.raise(&OPERATIONAL_ERROR, format!("Error creating {what}")), cause)
            }
            Err(raised) => raised,
        }
    })
}

fn set_hook(vm: &Vm, this: &This, hook: Hook, callable: Option<&Value>) -> PyResult<()> {
    this.database(vm)?.set_hook(vm, hook, callable.and_then(Value::unless_none).cloned())
}

#[natives("Connection")]
pub mod methods {
    /// Let SQL call a function.
    #[method(parameters = "name, narg, func, *, deterministic=False")]
    fn create_function(vm: &Vm, this: &This, args: Args<'_>) -> PyResult<()> {
        let bound = bind_discouraging_names::<4>(vm, &FUNCTION, args, 3)?;
        let is_deterministic = convert(vm, &FUNCTION, &bound, 3)?;
        define(vm, this, &FUNCTION, &bound, FunctionKind::Scalar { is_deterministic })
    }

    /// Let SQL sum groups up with a class that has `step` and `finalize`.
    #[method(parameters = "name, n_arg, aggregate_class")]
    fn create_aggregate(vm: &Vm, this: &This, args: Args<'_>) -> PyResult<()> {
        let bound = bind_discouraging_names::<3>(vm, &AGGREGATE, args, 3)?;
        define(vm, this, &AGGREGATE, &bound, FunctionKind::Aggregate)
    }

    /// As `create_aggregate`, for a class that has `inverse` and `value` too.
    #[method(parameters = "name, num_params, aggregate_class, /")]
    fn create_window_function(vm: &Vm, this: &This, args: Args<'_>) -> PyResult<()> {
        define(vm, this, &WINDOW, &args.bind::<3>(vm, &WINDOW)?, FunctionKind::Window)
    }

    /// Let SQL order text by a function that returns a negative, zero or positive number.
    #[method]
    fn create_collation(vm: &Vm, this: &This, name: CText, callback: &Value) -> PyResult<()> {
        let database = this.database(vm)?;
        if !callback.is_none() && !vm.is_callable(callback) {
            return Err(vm.type_error("parameter must be callable"));
        }
        database.set_collation(vm, &name, callback.unless_none().cloned())
    }

    /// Have a function allow or deny each thing that a statement would do.
    #[method(parameters = "authorizer_callback")]
    fn set_authorizer(vm: &Vm, this: &This, args: Args<'_>) -> PyResult<()> {
        let [callable] = bind_discouraging_names(vm, &AUTHORIZER, args, 1)?;
        set_hook(vm, this, Hook::Authorizer, callable)
    }

    /// Have a function called about every `n` instructions. A true result ends the statement.
    #[method(parameters = "progress_handler, n")]
    fn set_progress_handler(vm: &Vm, this: &This, args: Args<'_>) -> PyResult<()> {
        let bound = bind_discouraging_names::<2>(vm, &PROGRESS, args, 1)?;
        let instructions = convert(vm, &PROGRESS, &bound, 1)?;
        set_hook(vm, this, Hook::Progress { instructions }, bound[0])
    }

    /// Have a function called with the text of each statement that runs.
    #[method(parameters = "trace_callback")]
    fn set_trace_callback(vm: &Vm, this: &This, args: Args<'_>) -> PyResult<()> {
        let [callable] = bind_discouraging_names(vm, &TRACE, args, 1)?;
        set_hook(vm, this, Hook::Trace, callable)
    }

    /// Say whether SQLite may load extensions from shared libraries.
    #[method]
    fn enable_load_extension(vm: &Vm, this: &This, enable: bool) -> PyResult<()> {
        vm.audit("sqlite3.enable_load_extension", || (this.to_value(), enable))?;
        this.database(vm)?.allow_extensions(vm, enable)
    }

    /// Load an extension of SQLite's from a shared library.
    #[method]
    fn load_extension(
        vm: &Vm,
        this: &This,
        name: CText,
        #[keyword]
        #[or_none]
        entrypoint: Option<CText>,
    ) -> PyResult<()> {
        vm.audit("sqlite3.load_extension", || {
            (this.to_value(), name.to_string_lossy().into_owned())
        })?;
        this.database(vm)?.load_extension(vm, &name, entrypoint.as_deref())
    }
}
