//! The interactive prompt.
//!
//! The loop is native, so that what is typed runs with no frame under it. `_taipan_prompt` compiles
//! the entries and completes names.

use std::cell::RefCell;
use std::sync::mpsc;
use std::thread;

use taipan_builtins::os::{OrRaise, fs_decode};
use taipan_object::prelude::*;

use crate::{Exit, config, host, program, report, shutdown, sys};

/// Reads lines from a terminal.
pub trait LineEditor: Send {
    /// Must drop `complete` before it returns.
    fn read(&mut self, prompt: &str, complete: Complete) -> Typed;
    /// Adds to the history a whole entry, of one line or of several.
    fn remember(&mut self, entry: &str);
}

/// Called with the text before the cursor.
pub type Complete = Box<dyn Fn(&str) -> Completions + Send>;

#[derive(Default)]
pub struct Completions {
    /// How many bytes before the cursor a candidate replaces.
    pub replaced: usize,
    pub candidates: Vec<String>,
}

pub enum Typed<T = String> {
    /// Without its last newline. A paste or an entry of the history can hold others.
    Text(T),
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
    editor: RefCell<Option<Box<dyn LineEditor>>>,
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
    let namespace = program::main_namespace(vm)?;
    let sys = sys::module(vm)?;
    for (name, default) in [("ps1", ">>> "), ("ps2", "... ")] {
        if sys.namespace.get_name(name).is_none() {
            sys.namespace.set_name(name, vm.value(default)?);
        }
    }
    let editor = config(vm).open_editor.and_then(|open| open(config(vm)));
    let arguments = [namespace.to_value(), editor.is_some().into()];
    let session = program::without_home(vm, || {
        vm.call(&vm.import_from("_taipan_prompt", "Session")?, &arguments)
    })?;
    report_failure(vm, vm.call_method(&session, "call_hook", &[]).map(drop))?;
    let input = sys::get(vm, "__stdin__")?.unwrap_or_default();
    let prompt = Prompt { vm, namespace, session, input, editor: editor.into() };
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
                if let Some(editor) = &mut *self.editor.borrow_mut() {
                    editor.remember(vm.str(&entry)?.to_string().trim_end());
                }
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

    fn read_line(&self, prompt_name: &str) -> PyResult<Typed<Value>> {
        let vm = self.vm;
        vm.run_finalizers();
        shutdown::flush_quietly(vm);
        let prompt = sys::required(vm, prompt_name).and_then(|prompt| vm.str(&prompt));
        let prompt = vm.suppress(Builtin::Exception, prompt)?;
        // These two mark colour codes for GNU Readline.
        let prompt =
            prompt.map(|it| it.to_string().replace(['\x01', '\x02'], "")).unwrap_or_default();
        let Some(editor) = &mut *self.editor.borrow_mut() else {
            return self.read_plainly(&prompt);
        };
        Ok(match self.read_edited(&mut **editor, &prompt) {
            Typed::Text(text) => Typed::Text(vm.value(text)?),
            Typed::Cancelled => Typed::Cancelled,
            Typed::End => Typed::End,
        })
    }

    fn read_plainly(&self, prompt: &str) -> PyResult<Typed<Value>> {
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

    /// The editor waits on a thread of its own, so that Python's threads run meanwhile, and this
    /// one takes the turn only to complete a name.
    fn read_edited(&self, editor: &mut dyn LineEditor, prompt: &str) -> Typed {
        let ((ask, mut questions), (answer, answers)) = (mpsc::channel(), mpsc::channel());
        let complete = Box::new(move |line: &str| {
            ask.send(line.to_owned()).ok().and_then(|()| answers.recv().ok()).unwrap_or_default()
        });
        thread::scope(|scope| {
            let reading = scope.spawn(|| editor.read(prompt, complete));
            let next = |questions: &mut mpsc::Receiver<String>| {
                self.vm.without_turn(move || questions.recv())
            };
            while let Ok(line) = next(&mut questions) {
                let found = self.complete(&line).map_err(|raised| self.vm.catch(raised));
                _ = answer.send(found.unwrap_or_default());
            }
            reading.join().unwrap_or(Typed::End)
        })
    }

    fn complete(&self, line: &str) -> PyResult<Completions> {
        let vm = self.vm;
        let found = vm.to_vec(&vm.call_method(&self.session, "complete", &[vm.value(line)?])?)?;
        let mut texts = found.iter().filter_map(Value::as_str).map(Str::to_string);
        let replaced = texts.next().map_or(0, |word| word.len());
        Ok(Completions { replaced, candidates: texts.collect() })
    }
}
