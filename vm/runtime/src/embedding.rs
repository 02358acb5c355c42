//! What a program that hosts a VM adds to the runtime, and the parts of it that such a host needs.

use std::rc::Rc;

use taipan_compiler::{Mode, Options, formula, script};
use taipan_host::Fd;
use taipan_object::prelude::*;

pub use formula::{Input, Parts, Role, Step};
pub use taipan_compiler::source::normalize_newlines;
pub use taipan_decimal::{Kind as DecimalKind, as_decimal, new_decimal};
pub use taipan_library::ROOT as LIBRARY;
pub use taipan_modules::asyncio::{forget_running_loop, running_loop};
pub use taipan_modules::atexit::run_callbacks as run_exit_callbacks;
pub use taipan_modules::datetime::plain as time;
pub use taipan_text::suggest::nearest as nearest_name;

pub use crate::import::modules;
pub use crate::program::{main_namespace, run_in};
pub use crate::shutdown::finalize;
use crate::syntax;

pub trait Embedder {
    /// What `sys` gets in place of the process's standard stream.
    fn open_stream(&self, descriptor: Fd) -> PyResult;
    /// `sys._new_inbox`, which gives an event loop the means to wait for the host.
    fn inbox_maker(&self) -> PyResult;
    /// Called at the pending-call check that follows a request for `Attention::INTERRUPT`.
    fn attend(&self) -> PyResult<()>;
}

#[derive(Default)]
struct Attached(Option<Rc<dyn Embedder>>);

/// Only for a VM that has run nothing yet.
pub fn attach(vm: &Vm, embedder: Rc<dyn Embedder>) {
    vm.state_or_else(|| Attached(Some(embedder)));
    vm.grant_credit();
}

pub(crate) fn embedder(vm: &Vm) -> Option<&dyn Embedder> {
    vm.state::<Attached>().0.as_deref()
}

/// False if [`finalize`] would run nothing, and so only add a third to the cost of a small VM.
pub fn needs_finalizing(vm: &Vm) -> bool {
    // Files, threads, weak references and exit callbacks all come from some other module.
    let has_imported = modules(vm).iter().any(|(name, _)| {
        !name.as_str().is_some_and(|name| name.text() == "builtins" || name.text() == "__main__")
    });
    let may_finalize = |object: &Value| match object.downcast::<Class>() {
        Some(class) => class.definition().is_none() && class.lookup(Name::__del__).is_some(),
        None => [Builtin::Generator, Builtin::Coroutine, Builtin::AsyncGenerator]
            .into_iter()
            .any(|class| object.is_exactly(class)),
    };
    has_imported || vm.tracked_objects(None).iter().any(may_finalize)
}

pub fn compile(vm: &Vm, source: &str, filename: &str, mode: Mode) -> PyResult<Ref<Code>> {
    syntax::compile_text(vm, source, &syntax::options(vm, Text::new(filename), mode))
}

/// As [`compile`], where the source may `await`. For `result`, see [`script::compile`].
pub fn compile_awaiting(
    vm: &Vm,
    source: &str,
    filename: &str,
    mode: Mode,
    result: Option<&str>,
) -> PyResult<Ref<Code>> {
    let options =
        Options { allow_top_level_await: true, ..syntax::options(vm, Text::new(filename), mode) };
    let Some(result) = result else { return syntax::compile_text(vm, source, &options) };
    syntax::announce(vm, source, &options)?;
    let compile = |warnings: &mut _| script::compile(source, result, &options, warnings);
    vm.load_code(syntax::reporting(vm, options.filename, compile)?)
}

/// Whether the name is in `sys.stdlib_module_names`, which may not be made yet.
pub fn is_library_module(name: &str) -> bool {
    let is_file = |suffix| taipan_library::find(&format!("{name}{suffix}")).is_some();
    is_file(".py") || is_file("/__init__.py") || crate::import::native_names().any(|it| it == name)
}

/// Whether running the code only makes a coroutine.
pub fn awaits(code: &Code) -> bool {
    code.has_flag(taipan_bytecode::flags::COROUTINE)
}

/// As [`formula_inputs`], with no VM. `None` if the source is no expression.
pub fn inputs_of(source: &str) -> Option<Vec<Input>> {
    formula::inputs(source, &Options::new(Text::new(""), Mode::Eval), &mut Vec::new()).ok()
}

/// See [`formula::inputs`].
pub fn formula_inputs(vm: &Vm, source: &str, filename: &str) -> PyResult<Vec<Input>> {
    let options = syntax::options(vm, Text::new(filename), Mode::Eval);
    syntax::reporting(vm, options.filename, |warnings| formula::inputs(source, &options, warnings))
}

/// See [`formula::compile`].
pub fn compile_formula(
    vm: &Vm,
    source: &str,
    filename: &str,
    parameters: &[&str],
    unbound: &[&str],
) -> PyResult<Ref<Code>> {
    let options = syntax::options(vm, Text::new(filename), Mode::Eval);
    let compile = |_: &mut _| formula::compile(source, parameters, unbound, &options);
    vm.load_code(syntax::reporting(vm, options.filename, compile)?)
}
