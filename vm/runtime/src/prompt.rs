//! The interactive prompt.
//!
//! A terminal gets the library's `_pyrepl`, which indents and colours. The basic prompt is for other
//! input. Its loop is native, so that what is typed runs with no frame under it.

use taipan_builtins::os::{OrRaise, fs_decode};
use taipan_object::prelude::*;

use crate::{Exit, config, host, program, readline, report, shutdown, sys};

enum Typed {
    /// Without its last newline. A paste can hold others.
    Text(Value),
    Cancelled,
    End,
}

struct Prompt<'vm> {
    vm: &'vm Vm,
    namespace: Ref<Dict>,
    /// A `_taipan_prompt.Session`.
    session: Value,
    /// Read if there is no editor, even after the program replaces `sys.stdin`.
    input: Value,
}

/// Whether a person, or something that `-i` says to treat as one, is at standard input.
pub fn has_user(vm: &Vm) -> bool {
    config(vm).interactive
        || host(vm).descriptors().is_ok_and(|it| it.is_terminal(taipan_host::STDIN))
}

/// What comes before a prompt that follows no program: the banner, and the start-up file.
pub fn greet(vm: &Vm) -> PyResult<()> {
    if !config(vm).quiet {
        let [version, platform] = ["version", "platform"].map(|name| sys::required(vm, name));
        let (version, platform) = (vm.str(&version?)?, vm.str(&platform?)?);
        report::write_error(vm, &format!("Python {version} on {platform}\n"));
        if !config(vm).no_site {
            let hint =
                "Type \"help\", \"copyright\", \"credits\" or \"license\" for more information.\n";
            report::write_error(vm, hint);
        }
    }
    let Some(path) = &config(vm).startup_file else { return Ok(()) };
    let filename = fs_decode(vm, path);
    let contents = host(vm).files().and_then(|files| files.read(path));
    let outcome = contents
        .inspect_err(|_| report::write_error(vm, "Could not open PYTHONSTARTUP\n"))
        .or_raise_for(vm, &[filename.as_value()])
        .and_then(|contents| program::run_file(vm, &filename, &contents, || ()));
    report_failure(vm, outcome)
}

/// Reads and runs entries until the input ends. Only `SystemExit` ends it sooner.
pub fn run(vm: &Vm) -> PyResult<()> {
    let (main, has_terminal) = (vm.import("__main__")?, readline::has_editor(vm));
    let full_prompt = program::without_home(vm, || {
        let helpers = vm.import("_taipan_prompt")?;
        report_failure(
            vm,
            vm.call_method(&helpers, "call_hook", &[has_terminal.into()]).map(drop),
        )?;
        has_terminal.then(|| vm.call_method(&helpers, "full_prompt", &[])).transpose()
    })?;
    match full_prompt.filter(|prompt| !prompt.is_none()) {
        Some(prompt) => vm.call(&prompt, &[main]).map(drop),
        None => run_basic(vm),
    }
}

/// As [`run`], a line at a time.
pub fn run_basic(vm: &Vm) -> PyResult<()> {
    let namespace = program::main_namespace(vm)?;
    let sys = sys::module(vm)?;
    for (name, default) in [("ps1", ">>> "), ("ps2", "... ")] {
        if sys.namespace.get_name(name).is_none() {
            sys.namespace.set_name(name, vm.value(default)?);
        }
    }
    let arguments = [readline::has_editor(vm).into()];
    let session = program::without_home(vm, || {
        vm.call(&vm.import_from("_taipan_prompt", "Session")?, &arguments)
    })?;
    let input = sys::get(vm, "__stdin__")?.unwrap_or_default();
    let prompt = Prompt { vm, namespace, session, input };
    loop {
        match prompt.read_and_run() {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(raised) => report_failure(vm, Err(raised))?,
        }
    }
}

/// Shows any exception but `SystemExit`, which is passed on.
fn report_failure(vm: &Vm, outcome: PyResult<()>) -> PyResult<()> {
    let Err(raised) = outcome else { return Ok(()) };
    let exception = vm.catch(raised);
    if vm.is_a(exception.as_value(), Builtin::SystemExit) {
        return Err(vm.rethrow(exception));
    }
    match report::show_uncaught(vm, &exception) {
        Some(Exit::Status(status)) => {
            Err(vm.raise_call(vm.class(Builtin::SystemExit), &[Value::small_int(status)]))
        }
        _ => Ok(()),
    }
}

impl Prompt<'_> {
    /// Returns whether there may be more input.
    fn read_and_run(&self) -> PyResult<bool> {
        let vm = self.vm;
        let lines = vm.new_list(Vec::new()).to_value();
        let compiled = loop {
            let is_first = !vm.is_true(&lines)?;
            let is_last = match self.read_line(if is_first { "ps1" } else { "ps2" })? {
                Typed::Text(line) => vm.call_method(&lines, "append", &[line]).map(|_| false)?,
                Typed::Cancelled => {
                    report::write_error(vm, "KeyboardInterrupt\n");
                    return Ok(true);
                }
                Typed::End if is_first => return Ok(false),
                Typed::End => true,
            };
            let entry = vm.call_method(&vm.value("\n")?, "join", std::slice::from_ref(&lines))?;
            let compiled = vm
                .call_method(&self.session, "compile", &[entry.clone(), is_last.into()])
                .map_err(|raised| vm.catch(raised));
            if !compiled.as_ref().is_ok_and(Value::is_none) {
                break compiled;
            }
        };
        let parts = compiled.map_err(|error| {
            // The frames of the compiler's helpers say nothing about the entry.
            error.traceback.replace(None);
            vm.rethrow(error)
        })?;
        for code in vm.to_vec(&parts)?.iter().filter_map(Value::downcast::<Code>) {
            program::run_in(vm, code.to_ref(), self.namespace.clone())?;
        }
        Ok(true)
    }

    fn read_line(&self, prompt_name: &str) -> PyResult<Typed> {
        let vm = self.vm;
        vm.run_finalizers();
        shutdown::flush_quietly(vm);
        let prompt = sys::required(vm, prompt_name).and_then(|prompt| vm.str(&prompt));
        let prompt = vm.suppress(Builtin::Exception, prompt)?;
        let prompt = prompt.unwrap_or_else(|| vm.new_str(""));
        if !readline::has_editor(vm) {
            return self.read_plainly(&prompt.to_string().replace(['\x01', '\x02'], ""));
        }
        let typed = vm.suppress(Builtin::KeyboardInterrupt, readline::read_line(vm, &prompt))?;
        Ok(typed.map_or(Typed::Cancelled, |line| line.map_or(Typed::End, Typed::Text)))
    }

    fn read_plainly(&self, prompt: &str) -> PyResult<Typed> {
        let vm = self.vm;
        report::write_error(vm, prompt);
        let typed = match vm.call_method(&self.input, "readline", &[]) {
            Ok(line) if vm.is_true(&line)? => {
                if !vm.str(&line)?.as_bytes().ends_with(b"\n") {
                    report::write_error(vm, "\n");
                }
                return Ok(Typed::Text(vm.call_method(&line, "rstrip", &[vm.value("\r\n")?])?));
            }
            Ok(_) => Typed::End,
            Err(raised) => match vm.catch(raised) {
                error if vm.is_a(error.as_value(), Builtin::KeyboardInterrupt) => Typed::Cancelled,
                // The stream is closed or broken.
                error if vm.is_a(error.as_value(), Builtin::Exception) => Typed::End,
                exit => return Err(vm.rethrow(exit)),
            },
        };
        report::write_error(vm, "\n");
        Ok(typed)
    }
}
