//! Runs a program as `__main__`, from start to exit.

use taipan_builtins::os::fs_decode;
use taipan_bytecode::marshal::PYC_MAGIC;
use taipan_compiler::Mode;
use taipan_compiler::source::normalize_newlines;
use taipan_object::prelude::*;

use crate::import::{self, modules};
use crate::{Runtime, builtins, config, host, installation, prompt, report, shutdown, syntax, sys};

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
const UNDECODABLE: &[u8] = b"Unable to decode the command from the command line:\n";

/// Told where the program's own work begins and ends.
pub trait Observer {
    /// No Python code has run yet.
    fn attach(&mut self, _: &Vm) {}
    /// Start-up is over, and a script is compiled.
    fn begin(&mut self, _: &Vm) {}
    /// The program and its threads have ended, in whatever way. Its modules are still whole.
    fn end(&mut self, _: &Vm) {}
}

impl Observer for () {}

impl Runtime {
    /// Runs the program, reports how it failed if it did, and finalizes the VM.
    pub fn run(&self, program: &Program<'_>, observer: &mut dyn Observer) -> Exit {
        let vm = self.vm();
        observer.attach(vm);
        if config(vm).limits == crate::Limits::default() {
            vm.promise_never_to_halt();
        }
        let run = || {
            let exit = self.run_to_exit(program, observer);
            report::halt(vm, None).unwrap_or(exit)
        };
        self.within(&config(vm).limits, run).0
    }

    fn run_to_exit(&self, program: &Program<'_>, observer: &mut dyn Observer) -> Exit {
        let vm = self.vm();
        if let Err(raised) = start(vm) {
            return self.finish(Err(raised));
        }
        let mut outcome =
            vm.metered(|| run(vm, program, observer)).map_err(|raised| vm.catch(raised));
        if !matches!(program, Program::Interactive) && !vm.is_halted() && wants_prompt(vm) {
            outcome.err().map(|exception| report::show_uncaught(vm, &exception));
            outcome = prompt::run(vm).map_err(|raised| vm.catch(raised));
        }
        // The report of an exception is not the program's work, but it must not wait for threads.
        let has_threads = vm.has_started_threads();
        if !has_threads {
            observer.end(vm);
        }
        let exit = outcome.map_or_else(|error| report::uncaught(vm, error), |()| Exit::Status(0));
        shutdown::join_threads(vm);
        if has_threads {
            observer.end(vm);
        }
        if shutdown::finalize(vm) { exit } else { Exit::Status(FLUSH_FAILED) }
    }

    /// The text of the file that code with this file name comes from.
    pub fn source_of(vm: &Vm, filename: &str) -> Option<String> {
        let frozen = filename.strip_prefix("<frozen ").and_then(|it| it.strip_suffix('>'));
        let frozen = frozen.and_then(|it| taipan_library::find(&(it.replace('.', "/") + ".py")));
        let contents = match frozen.or_else(|| import::embedded(Text::new(filename))) {
            Some(file) => file.source().to_vec(),
            None => {
                // A pipe has been read already, and a second read would wait.
                installation::status(vm, filename.as_bytes())
                    .ok()
                    .filter(|it| it.is_regular_file())?;
                host(vm).files().ok()?.read(filename.as_bytes()).ok()?
            }
        };
        let text = syntax::decode(vm, &contents, Text::new(filename));
        Some(normalize_newlines(&text.map_err(|raised| vm.catch(raised)).ok()?).into())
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
    let config = config(vm);
    let needs_site = !config.no_site && !crate::site::stand_in(vm);
    if host(vm).signals().is_ok() {
        taipan_modules::signal::install(vm)?;
    }
    // Builtins look for these flags in `sys`. A wrong encoding is reported before the program runs.
    let is_strict = config.dev_mode || config.warn_default_encoding || config.bytes_warning > 0;
    if is_strict || !config.stream_encoding.is_empty() {
        sys::module(vm)?;
    }
    // A profile is of the program alone.
    if vm.is_recording.get() {
        vm.complete_startup()?;
    }
    // It is `importlib` that says what it is doing.
    if config.verbose > 0 {
        vm.import("_frozen_importlib")?;
    }
    let early_modules = [
        ("faulthandler", config.fault_handler),
        ("_tracemalloc", config.traced_frames > 0),
        ("site", needs_site),
        ("warnings", !config.warning_options.is_empty()),
    ];
    for (name, _) in early_modules.into_iter().filter(|&(_, is_needed)| is_needed) {
        let module = without_home(vm, || import::import_at_start(vm, &vm.intern(name)))?;
        if name == "faulthandler" {
            vm.call_method(&module, "enable", &[])?;
        } else if name == "_tracemalloc" {
            vm.call_method(&module, "start", &[vm.new_int(config.traced_frames.into())])?;
        }
    }
    Ok(())
}

/// Keeps the program's own folder from shadowing the modules that `work` imports, and from being
/// rewritten by `site`.
pub fn without_home<T>(vm: &Vm, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let Some(home) = &config(vm).home else { return work() };
    let (path, home) = (sys::required(vm, "path")?, Value::from(fs_decode(vm, home)));
    let position = vm.call_method(&path, "index", std::slice::from_ref(&home));
    let Some(position) = vm.suppress(Builtin::Exception, position)? else { return work() };
    vm.call_method(&path, "pop", std::slice::from_ref(&position))?;
    let outcome = work().map_err(|raised| vm.catch(raised));
    vm.call_method(&sys::required(vm, "path")?, "insert", &[position, home])?;
    outcome.map_err(|exception| vm.rethrow(exception))
}

/// A program can ask for a prompt after it by setting the variable.
fn wants_prompt(vm: &Vm) -> bool {
    let environment = host(vm).environment().ok().filter(|_| !config(vm).ignore_environment);
    let is_asked =
        environment.and_then(|it| it.get("PYTHONINSPECT")).is_some_and(|it| !it.is_empty());
    (config(vm).inspect || is_asked) && prompt::has_user(vm)
}

fn run(vm: &Vm, program: &Program<'_>, observer: &mut dyn Observer) -> PyResult<()> {
    let namespace = main_namespace(vm)?;
    let mut begin = || observer.begin(vm);
    let mut run_module = |name: &[u8], sets_argv: bool| {
        vm.audit("cpython.run_module", || (fs_decode(vm, name),))?;
        let run = vm.import_from("runpy", "_run_module_as_main")?;
        begin();
        vm.call(&run, &[fs_decode(vm, name).into(), sets_argv.into()]).map(drop)
    };
    match *program {
        Program::Module(name) => run_module(name, true),
        Program::Archive => run_module(b"__main__", false),
        Program::Interactive => {
            begin();
            prompt::greet(vm).and_then(|()| prompt::run(vm))
        }
        Program::Command(source) => {
            vm.audit("cpython.run_command", || (fs_decode(vm, &[source, b"\n"].concat()),))?;
            let code = command_code(vm, source)?;
            begin();
            run_in(vm, code, namespace).map(drop)
        }
        Program::StandardInput(contents) => {
            vm.audit("cpython.run_stdin", || ())?;
            run_file(vm, &vm.new_str("<stdin>"), contents, begin)
        }
        Program::Script { path, contents } => {
            let filename = fs_decode(vm, path);
            vm.audit("cpython.run_file", || (filename.clone(),))?;
            import::describe_script(vm, &filename)?;
            run_file(vm, &filename, contents, begin)
        }
    }
}

/// Runs a file in `__main__`, and calls `begin` once it is compiled.
pub fn run_file(vm: &Vm, filename: &Str, contents: &[u8], begin: impl FnOnce()) -> PyResult<()> {
    let namespace = main_namespace(vm)?;
    namespace.set_name("__file__", filename.to_value());
    namespace.set_name("__cached__", Value::NONE);
    let code = script_code(vm, filename.text(), contents)?;
    begin();
    let outcome = run_in(vm, code, namespace.clone());
    // The prompt that follows is in no file.
    if config(vm).inspect || config(vm).startup_file.is_some() {
        namespace.remove_name("__file__");
        namespace.remove_name("__cached__");
    }
    outcome.map(drop)
}

fn command_code(vm: &Vm, source: &[u8]) -> PyResult<Ref<Code>> {
    let text = fs_decode(vm, source);
    let text = text.to_utf8(vm).inspect_err(|_| {
        _ = host(vm).descriptors().and_then(|it| it.write_all(taipan_host::STDERR, UNDECODABLE));
    })?;
    let source = dedent(text) + "\n";
    let code =
        syntax::compile_text(vm, &source, &syntax::options(vm, Text::new("<string>"), Mode::Exec))?;
    report::remember_command(vm, &code, &source)?;
    Ok(code)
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
    let margin = margin.unwrap_or_default();
    let dedented = lines.map(|line| match line.trim_start_matches([' ', '\t']) {
        "\n" if !margin.is_empty() => "\n",
        _ => line.strip_prefix(margin).unwrap_or(line),
    });
    dedented.collect()
}

fn script_code(vm: &Vm, filename: &Text, contents: &[u8]) -> PyResult<Ref<Code>> {
    if contents.starts_with(&PYC_MAGIC) {
        let data = contents.get(import::PYC_HEADER_SIZE..).unwrap_or_default();
        let value = import::packed::load(vm, data)?;
        value.into_ref().map_err(|_| vm.runtime_error("Bad code object in .pyc file"))
    } else if filename.as_bytes().ends_with(b".pyc") {
        Err(vm.runtime_error("Bad magic number in .pyc file"))
    } else {
        syntax::compile_file(vm, contents, filename)
    }
}

/// Prints what the second tier has made of the code that was hot, once the program has ended.
pub struct OptimizedListings;

impl Observer for OptimizedListings {
    fn attach(&mut self, vm: &Vm) {
        taipan_interpreter::keep_listings(vm);
    }

    fn end(&mut self, vm: &Vm) {
        let print = |code: &Ref<Code>| {
            print_listing(vm, code, &taipan_interpreter::optimized_listing(vm, code)?)
        };
        if let Err(raised) = taipan_interpreter::hot_code(vm).iter().try_for_each(print) {
            report::show_uncaught(vm, &vm.catch(raised));
        }
    }
}

fn print_listing(vm: &Vm, code: &Code, listing: &str) -> PyResult<()> {
    let listing =
        format!("{}, line {}:\n{listing}\n", code.qualified_name, code.outline.first_line);
    vm.call_method(&sys::required(vm, "stdout")?, "write", &[vm.value(listing)?]).map(drop)
}

fn print_listings(vm: &Vm, code: &Code) -> PyResult<()> {
    print_listing(vm, code, &taipan_interpreter::listing(vm, code)?)?;
    code.constants()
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
    vm.audit("exec", || (code.clone(),))?;
    (vm.hooks().interpreter.run)(
        vm,
        &*vm.new_function(code, namespace.clone())?,
        namespace.as_value(),
    )
}
