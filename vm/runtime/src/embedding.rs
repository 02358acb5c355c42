//! What a program that hosts a VM adds to the runtime, and the parts of it that such a host needs.

use std::rc::Rc;

use taipan_compiler::{Mode, Options, formula};
use taipan_host::Fd;
use taipan_object::prelude::*;

pub use formula::Input;
pub use taipan_modules::atexit::run_callbacks as run_exit_callbacks;

pub use crate::import::modules;
pub use crate::program::{main_namespace, run_in};
pub use crate::shutdown::finalize;
use crate::syntax;

pub trait Embedder {
    /// What `sys` gets in place of the process's standard stream.
    fn open_stream(&self, descriptor: Fd) -> PyResult;
    /// Called at the pending-call check that follows a request for `Attention::INTERRUPT`.
    fn attend(&self) -> PyResult<()>;
}

#[derive(Default)]
struct Attached(Option<Rc<dyn Embedder>>);

/// Only for a VM that has run nothing yet.
pub fn attach(vm: &Vm, embedder: Rc<dyn Embedder>) {
    vm.state_or_else(|| Attached(Some(embedder)));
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

/// As [`compile`], where the source may `await`. Says whether it does, and so makes a coroutine.
pub fn compile_awaiting(
    vm: &Vm,
    source: &str,
    filename: &str,
    mode: Mode,
) -> PyResult<(Ref<Code>, bool)> {
    let options =
        Options { allow_top_level_await: true, ..syntax::options(vm, Text::new(filename), mode) };
    let code = syntax::compile_text(vm, source, &options)?;
    Ok((code.clone(), code.has_flag(taipan_bytecode::flags::COROUTINE)))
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
) -> PyResult<Ref<Code>> {
    let options = syntax::options(vm, Text::new(filename), Mode::Eval);
    let compile = |_: &mut _| formula::compile(source, parameters, &options);
    vm.load_code(syntax::reporting(vm, options.filename, compile)?)
}
