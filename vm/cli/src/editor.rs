//! The line editor behind `readline`.

use std::io::{self, IsTerminal, Write};

use rustyline::completion::Completer;
use rustyline::config::Configurer;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{
    Anchor, At, Cmd, CompletionType, Context, EditMode, Editor, Event, KeyCode, KeyEvent,
    Modifiers, Movement, Word,
};
use taipan_runtime::{Action, Complete, LineEditor, Request, Settings, Typed};

struct Terminal(Editor<Words, MemHistory>);

pub fn open() -> Option<Box<dyn LineEditor>> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return None;
    }
    let settings = rustyline::Config::builder().completion_type(CompletionType::List);
    let settings = settings.max_history_size(usize::MAX).ok()?.build();
    let history = MemHistory::with_config(&settings);
    Some(Box::new(Terminal(Editor::with_history(settings, history).ok()?)))
}

impl Terminal {
    fn configure(&mut self, settings: &Settings) {
        let editor = &mut self.0;
        editor.set_edit_mode(if settings.is_vi { EditMode::Vi } else { EditMode::Emacs });
        editor.set_completion_show_all_if_ambiguous(settings.lists_at_once);
        editor.bind_sequence(KeyEvent::from('\t'), Cmd::Insert(1, "\t".into()));
        for (keys, action) in &settings.bindings {
            let command = match action {
                Action::Insert(text) => Some(Cmd::Insert(1, text.clone())),
                Action::Command(name) if name == "self-insert" => {
                    Some(Cmd::Insert(1, keys.clone()))
                }
                Action::Command(name) => command(name),
            };
            let is_allowed = |it: &Cmd| *it != Cmd::Complete || !settings.completion_is_disabled;
            if let (Some(event), Some(command)) = (event(keys), command.filter(is_allowed)) {
                editor.bind_sequence(event, command);
            }
        }
    }
}

impl LineEditor for Terminal {
    fn read(&mut self, request: Request, complete: Complete) -> Typed {
        self.configure(&request.settings);
        let editor = &mut self.0;
        _ = editor.clear_history();
        request.history.into_iter().for_each(|line| _ = editor.add_history_entry(line));
        editor.set_helper(Some(Words(complete)));
        let line = editor.readline_with_initial(&request.prompt, (&request.initial, ""));
        editor.set_helper(None);
        match line {
            Ok(line) => Typed::Text(line),
            Err(ReadlineError::Interrupted) => Typed::Cancelled,
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                _ = writeln!(io::stderr(), "The terminal sent text that is not UTF-8.");
                Typed::Cancelled
            }
            Err(_) => Typed::End,
        }
    }
}

/// The keys for which a terminal sends this text.
fn event(sent: &str) -> Option<Event> {
    let key = |code| Some(KeyEvent(code, Modifiers::NONE).into());
    match sent.chars().collect::<Vec<_>>()[..] {
        ['\x1b', '[' | 'O', 'A'] => key(KeyCode::Up),
        ['\x1b', '[' | 'O', 'B'] => key(KeyCode::Down),
        ['\x1b', '[' | 'O', 'C'] => key(KeyCode::Right),
        ['\x1b', '[' | 'O', 'D'] => key(KeyCode::Left),
        ['\x1b', '[', '5', '~'] => key(KeyCode::PageUp),
        ['\x1b', '[', '6', '~'] => key(KeyCode::PageDown),
        ['\x1b', key] => Some(KeyEvent::alt(key).into()),
        [] | ['\x1b', ..] => None,
        _ => Some(Event::KeySeq(sent.chars().map(KeyEvent::from).collect())),
    }
}

/// By its name in GNU Readline.
fn command(name: &str) -> Option<Cmd> {
    let next_word = Movement::ForwardWord(1, At::AfterEnd, Word::Emacs);
    Some(match name {
        "complete" | "menu-complete" => Cmd::Complete,
        "accept-line" => Cmd::AcceptLine,
        "backward-char" => Cmd::Move(Movement::BackwardChar(1)),
        "forward-char" => Cmd::Move(Movement::ForwardChar(1)),
        "backward-word" => Cmd::Move(Movement::BackwardWord(1, Word::Emacs)),
        "forward-word" => Cmd::Move(next_word),
        "beginning-of-line" => Cmd::Move(Movement::BeginningOfLine),
        "end-of-line" => Cmd::Move(Movement::EndOfLine),
        "backward-delete-char" => Cmd::Kill(Movement::BackwardChar(1)),
        "delete-char" => Cmd::Kill(Movement::ForwardChar(1)),
        "backward-kill-word" => Cmd::Kill(Movement::BackwardWord(1, Word::Emacs)),
        "unix-word-rubout" => Cmd::Kill(Movement::BackwardWord(1, Word::Big)),
        "kill-word" => Cmd::Kill(next_word),
        "backward-kill-line" | "unix-line-discard" => Cmd::Kill(Movement::BeginningOfLine),
        "kill-line" => Cmd::Kill(Movement::EndOfLine),
        "kill-whole-line" => Cmd::Kill(Movement::WholeLine),
        "yank" => Cmd::Yank(1, Anchor::Before),
        "undo" => Cmd::Undo(1),
        "previous-history" => Cmd::PreviousHistory,
        "next-history" => Cmd::NextHistory,
        "history-search-backward" => Cmd::HistorySearchBackward,
        "history-search-forward" => Cmd::HistorySearchForward,
        "reverse-search-history" => Cmd::ReverseSearchHistory,
        "forward-search-history" => Cmd::ForwardSearchHistory,
        "tab-insert" => Cmd::Insert(1, "\t".into()),
        "clear-screen" => Cmd::ClearScreen,
        _ => return None,
    })
}

struct Words(Complete);

impl Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let found = self.0(line, cursor);
        Ok((found.start, found.candidates))
    }
}

impl rustyline::Helper for Words {}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
