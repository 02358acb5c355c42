//! The `readline` module: what a program can tell the line editor, and learn from it.
//!
//! The editor itself is the host's [`LineEditor`], which keeps nothing from one line to the next.

mod editing;
mod history;
mod settings;

use std::cell::{Cell, RefCell};

pub use editing::{Complete, Completions, LineEditor, Request, Typed, has_editor, read_line};
pub use settings::{Action, Settings};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef =
    ModuleDef::new("readline", "Editing, history and completion for `input`.")
        .members(&[functions::MEMBERS, history::functions::MEMBERS, settings::functions::MEMBERS])
        .init(add_names);

const DELIMITERS: &str = " \t\n`~!@#$%^&*()-=+[{]}\\|;:'\",<>/?";
/// The release of GNU Readline whose commands and files are understood.
const DIALECT: i32 = 0x0800;

#[derive(Default)]
struct State {
    is_imported: Cell<bool>,
    settings: RefCell<Settings>,
    completer: Field,
    delimiters: Field<Ref<Str>>,
    startup_hook: Field,
    pre_input_hook: Field,
    display_hook: Field,
    /// The line as it was when Python code was last called, or when it was entered.
    line: RefCell<TextBuf>,
    /// What `insert_text` has been given since.
    inserted: RefCell<TextBuf>,
    /// Where the word that is being completed starts and ends, in characters.
    word: Cell<(usize, usize)>,
    has_completed: Cell<bool>,
}

fn state(vm: &Vm) -> &State {
    vm.state()
}

pub fn is_imported(vm: &Vm) -> bool {
    state(vm).is_imported.get()
}

fn delimiters(vm: &Vm) -> Ref<Str> {
    state(vm).delimiters.get().unwrap_or_else(|| vm.new_str(DELIMITERS))
}

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    namespace.set_name("backend", vm.value("readline")?);
    namespace.set_name("_READLINE_LIBRARY_VERSION", vm.value("rustyline")?);
    for name in ["_READLINE_VERSION", "_READLINE_RUNTIME_VERSION"] {
        namespace.set_name(name, Value::small_int(DIALECT));
    }
    if !state(vm).is_imported.replace(true) {
        // Most users have no such file.
        vm.suppress(Builtin::OSError, settings::read_file(vm, None))?;
    }
    Ok(())
}

fn set_hook(vm: &Vm, name: &str, hook: &Field, function: Option<Value>) -> PyResult<()> {
    if function.as_ref().is_some_and(|function| !vm.is_callable(function)) {
        return Err(vm.type_error(format!("set_{name}(func): argument not callable")));
    }
    hook.replace(function);
    Ok(())
}

#[natives("readline")]
mod functions {
    /// Set what is called with a word and with 0, 1, 2 and so on, until it has no more completions.
    #[function]
    fn set_completer(vm: &Vm, #[or_none] function: Option<Value>) -> PyResult<()> {
        set_hook(vm, "completer", &state(vm).completer, function)
    }

    /// Return the completer, or None.
    #[function]
    fn get_completer(vm: &Vm) -> Value {
        state(vm).completer.get_or_none()
    }

    /// Set what is called before each prompt.
    #[function]
    fn set_startup_hook(vm: &Vm, #[or_none] function: Option<Value>) -> PyResult<()> {
        set_hook(vm, "startup_hook", &state(vm).startup_hook, function)
    }

    /// Set what is called just before the first key of each line is read.
    #[function]
    fn set_pre_input_hook(vm: &Vm, #[or_none] function: Option<Value>) -> PyResult<()> {
        set_hook(vm, "pre_input_hook", &state(vm).pre_input_hook, function)
    }

    /// Set what shows completions. It gets their common start, a list, and the greatest length.
    #[function]
    fn set_completion_display_matches_hook(
        vm: &Vm,
        #[or_none] function: Option<Value>,
    ) -> PyResult<()> {
        set_hook(vm, "completion_display_matches_hook", &state(vm).display_hook, function)
    }

    /// Set the characters that come before a word.
    #[function]
    fn set_completer_delims(vm: &Vm, string: Ref<Str>) {
        state(vm).delimiters.set(string);
    }

    /// Return the characters that come before a word.
    #[function]
    fn get_completer_delims(vm: &Vm) -> Ref<Str> {
        delimiters(vm)
    }

    /// Return where in the line the word that is being completed starts.
    #[function]
    fn get_begidx(vm: &Vm) -> usize {
        state(vm).word.get().0
    }

    /// Return where in the line the word that is being completed ends.
    #[function]
    fn get_endidx(vm: &Vm) -> usize {
        state(vm).word.get().1
    }

    /// Return the code of the key that asked for the last completion, or 0.
    #[function]
    fn get_completion_type(vm: &Vm) -> u8 {
        if state(vm).has_completed.get() { b'\t' } else { 0 }
    }

    /// Return the line that is being edited.
    #[function]
    fn get_line_buffer(vm: &Vm) -> TextBuf {
        let mut line = state(vm).line.borrow().clone();
        line.push_text(&state(vm).inserted.borrow());
        line
    }

    /// Add text at the cursor, from a hook or a completer.
    #[function]
    fn insert_text(vm: &Vm, string: &Text) {
        vm.note_reserved(string.as_bytes().len() as isize);
        state(vm).inserted.borrow_mut().push_text(string);
    }

    /// Have the line shown. The editor does so whenever a hook or a completer returns.
    #[function]
    fn redisplay() {}
}
