//! Reads a line through the host's editor.
//!
//! The editor waits on a thread of its own. So Python's threads and signal handlers run meanwhile,
//! and the thread that wants the line takes the turn only for those and to complete a word.

use std::cell::{Cell, RefCell};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use taipan_builtins::os::OrRaise;
use taipan_host::sys::{SIG_BLOCK, SIG_SETMASK, SIGINT, SIGWINCH};
use taipan_object::prelude::*;

use super::{Settings, delimiters, history, state};
use crate::{config, host, shutdown};

/// How often a waiting thread looks for signals.
const NAP: Duration = Duration::from_millis(50);

/// Reads lines from a terminal.
pub trait LineEditor: Send {
    /// Must drop `complete` before it returns, and gives up when its thread gets SIGINT.
    fn read(&mut self, request: Request, complete: Complete) -> Typed;
}

pub struct Request {
    pub prompt: String,
    /// What the line starts with.
    pub initial: String,
    pub history: Vec<String>,
    pub settings: Settings,
}

/// Called with the line, and the cursor's offset in it.
pub type Complete = Box<dyn Fn(&str, usize) -> Completions + Send>;

#[derive(Default)]
pub struct Completions {
    /// A candidate replaces what lies between this offset and the cursor.
    pub start: usize,
    pub candidates: Vec<String>,
}

pub enum Typed {
    /// Without its last newline. A paste can hold others.
    Text(String),
    Cancelled,
    End,
}

struct Terminal {
    editor: RefCell<Option<Box<dyn LineEditor>>>,
    /// The thread that is using it.
    user: Cell<Option<u64>>,
}

fn terminal(vm: &Vm) -> &Terminal {
    let editor = || config(vm).open_editor.and_then(|open| open());
    vm.state_or_else(|| Terminal { editor: editor().into(), user: None.into() })
}

pub fn has_editor(vm: &Vm) -> bool {
    terminal(vm).user.get().is_some() || terminal(vm).editor.borrow().is_some()
}

/// `None` at the end of the input. There must be an editor.
pub fn read_line(vm: &Vm, prompt: &Str) -> PyResult<Option<Value>> {
    let Terminal { editor, user } = terminal(vm);
    while let Some(id) = user.get() {
        if id == vm.thread_id() || !vm.is_thread_waiting(id) {
            return Err(vm.runtime_error("can't re-enter readline"));
        }
        vm.without_turn(|| thread::sleep(NAP));
        vm.check_pending()?;
    }
    let Some(editor) = &mut *editor.borrow_mut() else { return Ok(None) };
    loop {
        user.set(Some(vm.thread_id()));
        let typed = vm.metered(|| edit(vm, &mut **editor, request(vm, prompt)?));
        user.set(None);
        match typed? {
            Typed::Text(text) => {
                let line = vm.try_new_str(&*text)?;
                set_line(vm, &text);
                return history::remember(vm, &line).map(|()| Some(line.into()));
            }
            Typed::End => return Ok(None),
            // The program's own handler decides what Ctrl-C means.
            Typed::Cancelled => {
                vm.call(&vm.import_from("_signal", "raise_signal")?, &[Value::small_int(SIGINT)])?;
            }
        }
    }
}

fn set_line(vm: &Vm, text: &str) {
    take_inserted(vm);
    let mut line = state(vm).line.borrow_mut();
    line.clear();
    line.push_str(text);
}

fn take_inserted(vm: &Vm) -> String {
    let inserted = state(vm).inserted.take();
    vm.note_reserved(-(inserted.as_bytes().len() as isize));
    inserted.to_string_lossy().into_owned()
}

/// What a hook or a completer raises has nowhere to go.
fn call_quietly(vm: &Vm, hook: &Value, arguments: &[Value]) -> PyResult {
    let result = vm.suppress(Builtin::Exception, vm.call(hook, arguments))?;
    shutdown::flush_quietly(vm);
    Ok(result.unwrap_or_default())
}

fn request(vm: &Vm, prompt: &Str) -> PyResult<Request> {
    set_line(vm, "");
    for hook in [&state(vm).startup_hook, &state(vm).pre_input_hook] {
        hook.get().map(|hook| call_quietly(vm, &hook, &[])).transpose()?;
    }
    Ok(Request {
        // These two mark colour codes for GNU Readline.
        prompt: prompt.to_string().replace(['\x01', '\x02'], ""),
        initial: take_inserted(vm),
        history: history::lines(vm),
        settings: state(vm).settings.borrow().clone(),
    })
}

fn edit(vm: &Vm, editor: &mut dyn LineEditor, request: Request) -> PyResult<Typed> {
    let (signals, processes) =
        (host(vm).signals().or_raise(vm)?, host(vm).processes().or_raise(vm)?);
    let ((ask, questions), (answer, answers)) = (mpsc::channel(), mpsc::channel());
    let complete = Box::new(move |line: &str, cursor: usize| {
        let asked = ask.send((line.to_owned(), cursor));
        asked.ok().and_then(|()| answers.recv().ok()).unwrap_or_default()
    });
    let reader = OnceLock::new();
    thread::scope(|scope| {
        let reading = scope.spawn(|| {
            _ = processes.thread_id().map(|id| reader.set(id));
            editor.read(request, complete)
        });
        // The editor notices these only if they interrupt its own thread.
        let mask = signals.change_mask(SIG_BLOCK, &[SIGINT, SIGWINCH]);
        let served = vm.metered(|| serve(vm, questions, answer));
        while served.is_err() && !reading.is_finished() {
            reader.get().inspect(|id| _ = processes.send_signal_to_thread(**id, SIGINT));
            thread::sleep(NAP);
        }
        let typed = reading.join().unwrap_or(Typed::End);
        _ = mask.and_then(|mask| signals.change_mask(SIG_SETMASK, &mask));
        served.map(|()| typed)
    })
}

/// Answers the editor until it has a line.
fn serve(
    vm: &Vm,
    mut questions: Receiver<(String, usize)>,
    answer: Sender<Completions>,
) -> PyResult<()> {
    loop {
        let questions = &mut questions;
        match vm.without_turn(move || questions.recv_timeout(NAP)) {
            Ok((line, cursor)) => _ = answer.send(complete(vm, &line, cursor)?),
            Err(RecvTimeoutError::Timeout) => vm.check_pending()?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

fn complete(vm: &Vm, line: &str, cursor: usize) -> PyResult<Completions> {
    let Some(completer) = state(vm).completer.get() else { return Ok(Completions::default()) };
    let (delimiters, before) = (delimiters(vm).to_string(), &line[..cursor]);
    let start = before.trim_end_matches(|character| !delimiters.contains(character)).len();
    let word = &before[start..];
    set_line(vm, line);
    state(vm).word.set((before[..start].chars().count(), before.chars().count()));
    state(vm).has_completed.set(true);
    let mut candidates = Vec::new();
    for nth in 0.. {
        let found = call_quietly(vm, &completer, &[vm.value(word)?, vm.new_int(nth)])?;
        let Some(found) = found.as_str() else { break };
        candidates.push(found.to_string());
    }
    candidates.sort();
    candidates.dedup();
    let inserted = take_inserted(vm);
    if !inserted.is_empty() {
        return Ok(Completions { start: cursor, candidates: vec![inserted] });
    }
    if let (Some(hook), [first, .., last]) = (state(vm).display_hook.get(), &candidates[..]) {
        let shared = first.chars().zip(last.chars()).take_while(|(left, right)| left == right);
        let shared: String = shared.map(|pair| pair.0).collect();
        if shared.len() > word.len() {
            return Ok(Completions { start, candidates: vec![shared] });
        }
        let longest = candidates.iter().map(|it| it.chars().count()).max();
        let all = candidates.drain(..).map(|it| vm.value(it)).collect::<PyResult<Vec<_>>>()?;
        call_quietly(vm, &hook, &[vm.value(shared)?, vm.value(all)?, vm.value(longest)?])?;
    }
    Ok(Completions { start, candidates })
}
