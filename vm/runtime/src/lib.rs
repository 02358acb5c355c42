//! Puts a VM together from the crates below it, and runs programs in it.
//!
//! A new VM holds nothing. `builtins` is made when code first runs, `sys` and the standard streams
//! when something prints or imports, and the rest as [`startup`] describes.

mod builtins;
mod config;
pub mod embedding;
mod fault_handler;
mod import;
mod installation;
mod marshal;
mod program;
mod prompt;
mod readline;
mod report;
mod shutdown;
mod site;
mod startup;
mod syntax;
mod sys;

use std::mem;
use std::pin::Pin;
use std::time::Duration;

use taipan_builtins::os::host;
use taipan_host::Host;
use taipan_object::prelude::*;
use taipan_object::{Hooks, RuntimeHooks};

pub use config::{Config, HashCheck, VERSION};
pub use program::{Exit, Observer, OptimizedListings, Program};
pub use readline::{Action, Complete, Completions, LineEditor, Request, Settings, Typed};
pub use taipan_compiler::Mode;
pub use taipan_interpreter::{Disabled, Pace};
pub use taipan_object::{Halt, Interrupts, Limits, Vm};

static HOOKS: Hooks = Hooks {
    builtin_classes: &[
        taipan_builtins::CLASSES,
        taipan_interpreter::CLASSES,
        taipan_modules::CLASSES,
    ],
    interpreter: taipan_interpreter::HOOKS,
    intrinsics: taipan_builtins::INTRINSICS,
    runtime: RuntimeHooks {
        builtins: builtins::namespace,
        import: |vm, name| import::for_library(vm, &vm.intern(name)),
        complete_startup: |vm| vm.on_credit(|| startup::complete(vm)),
        awaits_startup: startup::is_awaited_by,
        loaded_module: |vm, name| import::modules(vm).get(vm, &name.to_value()),
        shadowing_advice: import::shadowing::advice,
        unpack_code: marshal::unpack_code,
        warn: taipan_modules::warnings::warn,
        report_unraisable: report::unraisable,
        number_locale: taipan_modules::locale::number_locale,
        draw_on_reserve: taipan_host::reserve::draw,
        refill_reserve: taipan_host::reserve::refill,
        audit: sys::raise_audit_event,
        handle_interrupts: |vm| {
            vm.offer_turn();
            embedding::embedder(vm).map_or(Ok(()), |embedder| embedder.attend())?;
            taipan_modules::signal::run_handlers(vm)
        },
    },
};

/// The native modules that need the compiler or the import system, or have a crate of their own.
static MODULES: &[&ModuleDef] = &[
    &import::IMP,
    &syntax::symtable::SYMTABLE,
    &syntax::ast::GRAMMAR,
    &syntax::suggestions::SUGGESTIONS,
    &taipan_interpreter::TRACEMALLOC,
    &fault_handler::MODULE,
    &marshal::MODULE,
    &readline::MODULE,
    #[cfg(feature = "sqlite")]
    &taipan_sqlite::MODULE,
    &taipan_decimal::MODULE,
    #[cfg(feature = "tls")]
    &taipan_tls::MODULE,
    #[cfg(feature = "ctypes")]
    &taipan_ctypes::MODULE,
];

/// The source of the embedded library's file at an absolute path, which is not on disk.
pub fn library_source(path: &str) -> Option<&'static [u8]> {
    import::embedded(taipan_text::Text::new(path)).map(taipan_library::File::source)
}

/// A VM with everything that Python code expects around it.
pub struct Runtime {
    vm: Pin<Box<Vm>>,
}

impl Runtime {
    /// # Safety
    /// As for [`Vm::new`]: none of its values outlives it.
    #[allow(unsafe_code)]
    pub unsafe fn new(mut config: Config, host: Host) -> Result<Runtime, taipan_host::Error> {
        config.hash_seed.take_if(|_| config.always_random_hashes);
        let mut seed = config.hash_seed.unwrap_or_default().to_le_bytes();
        if config.hash_seed.is_none() {
            host.fill_random(&mut seed)?;
        }
        taipan_host::embed_folder(taipan_library::ROOT, |index| {
            taipan_library::folder().get(index).map(|file| (file.path(), file.source()))
        });
        taipan_host::reserve::refill();
        // SAFETY: the VM lasts as long as the runtime, for which the caller has promised.
        let vm = unsafe { Vm::new(&HOOKS, u64::from_le_bytes(seed)) };
        vm.state_or_else(|| host);
        vm.state_or_else(|| config.disabled);
        vm.state_or_else(|| config.pace);
        if config.check_heap {
            vm.check_heap_from_now_on();
        }
        config
            .max_int_digits
            .inspect(|&limit| taipan_builtins::int::max_str_digits(&vm).set(limit));
        if config.limits.fuel.is_some() {
            vm.start_metering();
        }
        vm.state_or_else(|| config);
        Ok(Runtime { vm })
    }

    pub fn vm(&self) -> &Vm {
        &self.vm
    }

    /// Runs `work` within `limits`, and says which of them, if any, stopped it. As [`Vm::within`],
    /// and a module whose import was cut short is imported afresh by a later call.
    #[inline(always)]
    pub fn within<T>(&self, limits: &Limits, work: impl FnOnce() -> T) -> (T, Option<Halt>) {
        let (outcome, halt) = self.vm.within(limits, work);
        if halt.is_some() {
            import::forget_unfinished(&self.vm);
        }
        (outcome, halt)
    }

    /// Runs source in the namespace of `__main__`. In [`Mode::Eval`], returns its value.
    pub fn evaluate(&self, source: &str, mode: Mode) -> PyResult {
        let vm = self.vm();
        let code =
            syntax::compile_text(vm, source, &syntax::options(vm, Text::new("<string>"), mode))?;
        program::run_in(vm, code, program::main_namespace(vm)?)
    }
}

impl Drop for Runtime {
    /// Ends the program's threads, whose frames hold objects and whose waits borrow buffers.
    fn drop(&mut self) {
        const PATIENCE: Duration = Duration::from_secs(1);
        if !self.vm.has_started_threads() {
            return;
        }
        self.vm.interrupts().request(Halt::Cancelled.attention());
        if !self.vm.wait_for_halted_threads(PATIENCE) {
            // One is in a call that cannot be interrupted, and may yet write to the VM's memory.
            self.vm.abandon_other_threads();
            #[allow(unsafe_code)]
            // SAFETY: it never makes a value.
            let empty = unsafe { Vm::new(&HOOKS, 0) };
            mem::forget(mem::replace(&mut self.vm, empty));
        }
    }
}

/// `sys.version`.
pub fn version() -> String {
    let [major, minor, micro] = VERSION;
    format!("{major}.{minor}.{micro} (main) [Taipan {}]", env!("CARGO_PKG_VERSION"))
}

fn config(vm: &Vm) -> &Config {
    vm.state()
}
