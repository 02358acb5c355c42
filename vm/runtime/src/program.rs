//! Runs a program as `__main__`, from start to exit.

use std::ffi::CString;

use taipan_builtins::os::fs_decode;
use taipan_bytecode::marshal::PYC_MAGIC;
use taipan_compiler::Mode;
use taipan_object::prelude::*;

use crate::import::{Deferred, modules};
use crate::{Runtime, builtins, config, host, marshal, report, shutdown, syntax, sys};

pub enum Program<'a> {
    /// The absolute path of a file, and its contents: source or a `.pyc`.
    Script {
        path: &'a [u8],
        contents: &'a [u8],
    },
    /// Source from the command line.
    Command(&'a [u8]),
    StandardInput(&'a [u8]),
    /// A module to find on `sys.path`.
    Module(&'a [u8]),
    /// The `__main__` of the folder or zip file that is first on `sys.path`.
    Archive,
    /// A prompt that reads statements one at a time.
    Interactive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Status(i32),
    /// By a KeyboardInterrupt that nothing caught.
    Interrupted,
}

/// The status when output could not be written at exit.
const FLUSH_FAILED: i32 = 120;
const PYC_HEADER_SIZE: usize = 16;

impl Runtime {
    /// Runs the program, reports how it failed if it did, and finalizes the VM.
    pub fn run(&self, program: &Program<'_>) -> Exit {
        let vm = self.vm();
        let outcome = start(vm).and_then(|()| run(vm, program));
        if !config(vm).interactive || matches!(program, Program::Interactive) {
            return self.finish(outcome);
        }
        if let Err(raised) = outcome {
            report::uncaught(vm, vm.catch(raised));
        }
        self.finish(run(vm, &Program::Interactive))
    }

    /// Prints each code object of a script, with the ops that it is lowered to.
    pub fn disassemble(&self, path: &[u8], contents: &[u8]) -> Exit {
        let vm = self.vm();
        let printed = script_code(vm, fs_decode(vm, path).text(), contents)
            .and_then(|code| print_listings(vm, &code));
        self.finish(printed)
    }

    fn finish(&self, outcome: PyResult<()>) -> Exit {
        let vm = self.vm();
        let exit = outcome
            .map_or_else(|raised| report::uncaught(vm, vm.catch(raised)), |()| Exit::Status(0));
        if shutdown::finalize(vm) { exit } else { Exit::Status(FLUSH_FAILED) }
    }
}

/// Does what CPython does before any program, as far as the program could tell it was left out.
fn start(vm: &Vm) -> PyResult<()> {
    if host(vm).signals().is_ok() {
        taipan_modules::signal::install(vm)?;
    }
    let needs_site = !config(vm).no_site && has_site_packages(vm).is_some();
    let needs_warnings = !config(vm).warning_options.is_empty();
    if !needs_site && !needs_warnings {
        return Ok(());
    }
    // The program's own folder must neither shadow these modules nor be rewritten by `site`.
    let path = sys::required(vm, "path")?;
    let home = config(vm)
        .home
        .as_ref()
        .map(|_| vm.call_method(&path, "pop", &[Value::small_int(0)]))
        .transpose()?;
    for (module, is_needed) in [("site", needs_site), ("warnings", needs_warnings)] {
        is_needed.then(|| vm.import(module)).transpose()?;
    }
    home.map_or(Ok(()), |home| {
        vm.call_method(&path, "insert", &[Value::small_int(0), home]).map(drop)
    })
}

/// Whether `site` would add to `sys.path`: in a virtual environment, or for a user's own packages.
fn has_site_packages(vm: &Vm) -> Option<()> {
    let (files, environment) = (host(vm).files().ok()?, host(vm).environment().ok()?);
    let exists = |path: Vec<u8>| {
        CString::new(path).is_ok_and(|path| files.status(path.as_c_str().into(), true).is_ok())
    };
    let user_base = environment
        .get("PYTHONUSERBASE")
        .or_else(|| Some([&environment.get("HOME")?, &b"/.local"[..]].concat()));
    let user_site = user_base
        .filter(|_| !config(vm).no_user_site)
        .map(|base| [&base, &b"/lib/python3.14/site-packages"[..]].concat());
    (sys::virtual_environment(vm).is_some() || user_site.is_some_and(exists)).then_some(())
}

fn run(vm: &Vm, program: &Program<'_>) -> PyResult<()> {
    let namespace = main_namespace(vm)?;
    let run_module = |name: &[u8], sets_argv: bool| {
        let arguments = [fs_decode(vm, name).into(), sets_argv.into()];
        vm.call(&vm.import_from("runpy", "_run_module_as_main")?, &arguments).map(drop)
    };
    let (filename, contents) = match *program {
        Program::Module(name) => return run_module(name, true),
        Program::Archive => return run_module(b"__main__", false),
        Program::Interactive => {
            return vm
                .call(&vm.import_from("_taipan_prompt", "run")?, &[namespace.into()])
                .map(drop);
        }
        Program::Command(source) => return run_command(vm, source, namespace),
        Program::StandardInput(contents) => (vm.new_str("<stdin>"), contents),
        Program::Script { path, contents } => {
            let filename = fs_decode(vm, path);
            Deferred::describe(
                vm,
                &namespace,
                [vm.value("__main__")?, filename.to_value(), Value::NONE],
            );
            namespace.set_name("__spec__", Value::NONE);
            (filename, contents)
        }
    };
    namespace.set_name("__file__", filename.to_value());
    namespace.set_name("__cached__", Value::NONE);
    run_in(vm, script_code(vm, filename.text(), contents)?, namespace).map(drop)
}

fn run_command(vm: &Vm, source: &[u8], namespace: Ref<Dict>) -> PyResult<()> {
    let text = fs_decode(vm, source);
    let source = dedent(text.to_utf8(vm)?) + "\n";
    let code =
        syntax::compile_text(vm, &source, &syntax::options(vm, Text::new("<string>"), Mode::Exec))?;
    report::remember_command(vm, &code, &source);
    run_in(vm, code, namespace).map(drop)
}

/// Removes the indent that all the lines of a command share.
fn dedent(source: &str) -> String {
    let with_text = source.lines().filter(|line| !line.trim().is_empty());
    let indents =
        with_text.map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
    let margin = indents.reduce(|margin, indent| {
        &margin[..margin.bytes().zip(indent.bytes()).take_while(|(a, b)| a == b).count()]
    });
    let lines = source.split_inclusive('\n');
    lines.map(|line| line.strip_prefix(margin.unwrap_or_default()).unwrap_or(line)).collect()
}

fn script_code(vm: &Vm, filename: &Text, contents: &[u8]) -> PyResult<Ref<Code>> {
    if contents.starts_with(&PYC_MAGIC) {
        marshal::load_code(vm, contents.get(PYC_HEADER_SIZE..).unwrap_or_default())
    } else if filename.as_bytes().ends_with(b".pyc") {
        Err(vm.runtime_error("Bad magic number in .pyc file"))
    } else {
        syntax::compile_file(vm, contents, filename)
    }
}

fn print_listings(vm: &Vm, code: &Code) -> PyResult<()> {
    let listing = taipan_interpreter::listing(vm, code)?;
    let listing =
        format!("{}, line {}:\n{listing}\n", code.qualified_name, code.bytecode.first_line);
    vm.call_method(&sys::required(vm, "stdout")?, "write", &[vm.value(listing)?])?;
    code.constants
        .iter()
        .filter_map(Value::downcast)
        .try_for_each(|inner| print_listings(vm, inner))
}

pub fn main_namespace(vm: &Vm) -> PyResult<Ref<Dict>> {
    if let Some(module) =
        modules(vm).get_name("__main__").as_ref().and_then(Value::payload::<Module>)
    {
        return Ok(module.namespace.clone());
    }
    let (builtins, module) = (builtins::module(vm)?, vm.new_module(&vm.intern("__main__"))?);
    let loader = builtins.namespace.get_name("__loader__").unwrap_or_default();
    module.namespace.set_name("__loader__", loader);
    module.namespace.set_name(Name::__builtins__, builtins.into());
    modules(vm).set_name("__main__", module.to_value());
    Ok(module.namespace.clone())
}

/// Runs the code of a module.
pub fn run_in(vm: &Vm, code: Ref<Code>, namespace: Ref<Dict>) -> PyResult {
    if code.free_variable_count() > 0 {
        return Err(vm.type_error("the code of a module may not contain free variables"));
    }
    if namespace.get_name(Name::__builtins__).is_none() {
        namespace.set_name(Name::__builtins__, vm.builtins()?.into());
    }
    (vm.hooks().interpreter.run)(
        vm,
        &*vm.new_function(code, namespace.clone())?,
        namespace.as_value(),
    )
}
