//! What this crate and the interpreter need from the crates that depend on them.

use crate::class::Class;
use crate::native::ClassDef;
use crate::types::{Dict, DictPart, Exception, Function, Module, Str, Tuple};
use crate::{PyResult, Ref, Value, Vm};

type ViewedDict = (Ref<Dict>, DictPart);

pub struct Hooks {
    /// Between them, a definition for every [`Builtin`](crate::class::Builtin).
    pub builtin_classes: &'static [&'static [&'static ClassDef]],
    pub interpreter: InterpreterHooks,
    pub intrinsics: IntrinsicHooks,
    pub runtime: RuntimeHooks,
}

/// Running Python code and looking at its frames.
#[allow(clippy::type_complexity)]
pub struct InterpreterHooks {
    /// Calls a function, with an optional first argument and then the parts of an `Args`.
    pub call: fn(&Vm, &Function, Option<&Value>, &[Value], Option<&Tuple>) -> PyResult,
    /// Runs a module, class body or expression, wrapped in a function, with this local namespace.
    pub run: fn(&Vm, &Function, &Value) -> PyResult,
    /// `next` on a generator, which first offers its items to the sink for as long as that is quick.
    pub drain: fn(&Vm, &Value, crate::protocol::Sink<'_>) -> PyResult<Option<Value>>,
    /// The frame object so many calls up from the running one.
    pub frame: fn(&Vm, usize) -> Option<Value>,
    /// The function of that frame, which has its code, globals and builtins.
    pub function: fn(&Vm, usize) -> Option<Ref<Function>>,
    /// What `locals()` returns.
    pub locals: fn(&Vm) -> PyResult,
    /// The class and the object that `super()` stands for in the running frame.
    pub super_arguments: fn(&Vm) -> PyResult<(Ref<Class>, Value)>,
    /// For after the recursion limit has been lowered.
    pub recheck_depth: fn(&Vm),
}

/// The instructions whose work belongs to builtin types.
pub struct IntrinsicHooks {
    /// From the name and the functions that evaluate the bound and the constraints.
    pub type_var: fn(&Vm, &Value, Option<&Value>, Option<&Value>) -> PyResult,
    pub param_spec: fn(&Vm, &Value) -> PyResult,
    pub type_var_tuple: fn(&Vm, &Value) -> PyResult,
    /// Gives a type parameter the function that evaluates its default.
    pub set_type_default: fn(&Vm, &Value, &Value) -> PyResult<()>,
    /// `Generic[*parameters]`.
    pub subscript_generic: fn(&Vm, &Value) -> PyResult,
    /// From the name, the parameters or `None`, and the function that evaluates the value.
    pub type_alias: fn(&Vm, &Value, &Value, &Value) -> PyResult,
    /// `origin[arguments]` as a `types.GenericAlias`.
    pub generic_alias: fn(&Vm, &Value, &Value) -> PyResult,
    /// Splits an exception for `except*` into the match and the rest, either of which may be
    /// `None`. The pattern is known to be valid.
    pub match_group: fn(&Vm, &Value, &Value) -> PyResult<(Value, Value)>,
    /// What to raise after `except*`, or `None`, from the original and the list of leftovers.
    pub merge_reraised: fn(&Vm, &Value, &Value) -> PyResult,
    /// From the value, the expression, the conversion or `None`, and the format spec.
    pub interpolation: fn(&Vm, [Value; 4]) -> PyResult,
    /// The dict of an exact view of its keys, values or items, and which of those it shows.
    pub dict_view: fn(&Vm, &Value) -> Option<ViewedDict>,
    /// From the tuples of strings and of interpolations.
    pub template: fn(&Vm, Value, Value) -> PyResult,
}

/// Services that need modules or the host.
#[allow(clippy::type_complexity)]
pub struct RuntimeHooks {
    /// Makes the `builtins` module and returns its namespace. Called once.
    pub builtins: fn(&Vm) -> PyResult<Ref<Dict>>,
    /// Imports a module by its absolute name, and returns that module rather than its package.
    pub import: fn(&Vm, &str) -> PyResult,
    /// Makes what start-up has left for later. Called until it succeeds.
    pub complete_startup: fn(&Vm) -> PyResult<()>,
    /// Whether a global or builtin name stands for one of those things, or leads to one.
    pub awaits_startup: fn(&taipan_text::Text) -> bool,
    /// The entry of `sys.modules`, without importing.
    pub loaded_module: fn(&Vm, &Str) -> PyResult<Option<Value>>,
    /// Advice for a module with this name that lacks something, if it may be hiding another.
    pub shadowing_advice: fn(&Vm, &Module, &Value) -> PyResult<Option<String>>,
    /// Reads the body of packed code from a file with this name. Runs no Python code.
    pub unpack_code: fn(&Vm, &[u8], &Str) -> PyResult<crate::types::CodeParts>,
    /// `warnings.warn(message, category, stack_level)`.
    pub warn: fn(&Vm, &Class, &str, usize) -> PyResult<()>,
    /// Calls `sys.unraisablehook` with the exception, the message and the object.
    pub report_unraisable: fn(&Vm, Ref<Exception>, &str, Option<&Value>),
    /// How the current locale writes numbers, unless it is as C's does.
    pub number_locale: fn(&Vm) -> Option<&'static taipan_text::format::NumberLocale>,
    /// Gives the system some address space that was set aside, and says whether there was any.
    pub draw_on_reserve: fn() -> bool,
    /// Sets that space aside again, if the system has enough.
    pub refill_reserve: fn(),
    /// `sys.audit`.
    pub audit: fn(&Vm, &str, &[Value]) -> PyResult<()>,
    /// Runs signal handlers and pending calls.
    pub handle_interrupts: fn(&Vm) -> PyResult<()>,
}
