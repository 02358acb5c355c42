//! Line editing, history and completion for the prompt.

use std::env;
use std::fs::{self, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{CompletionType, Context, Editor};
use taipan_runtime::{Complete, Config, LineEditor, Typed};

const HISTORY_LENGTH: usize = 10_000;
const INDENT: &str = "    ";

struct Terminal {
    editor: Editor<Names, MemHistory>,
    history_file: Option<HistoryFile>,
}

pub fn open(config: &Config) -> Option<Box<dyn LineEditor>> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return None;
    }
    let settings = rustyline::Config::builder().completion_type(CompletionType::List);
    let settings = settings.max_history_size(HISTORY_LENGTH).ok()?.build();
    let history = MemHistory::with_config(&settings);
    let mut editor = Editor::with_history(settings, history).ok()?;
    let history_file = HistoryFile::find(config);
    for entry in history_file.iter().flat_map(HistoryFile::entries) {
        _ = editor.add_history_entry(entry);
    }
    Some(Box::new(Terminal { editor, history_file }))
}

impl LineEditor for Terminal {
    fn read(&mut self, prompt: &str, complete: Complete) -> Typed {
        self.editor.set_helper(Some(Names(complete)));
        let line = self.editor.readline(prompt);
        self.editor.set_helper(None);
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

    fn remember(&mut self, entry: &str) {
        if let (Ok(true), Some(file)) = (self.editor.add_history_entry(entry), &self.history_file) {
            // The prompt still works where the file cannot be written.
            _ = file.append(entry);
        }
    }
}

/// Shared with CPython, so it is in that format: `\n` ends an entry, and `\r\n` a line inside one.
/// It is only ever appended to, so that sessions side by side lose nothing.
struct HistoryFile(PathBuf);

impl HistoryFile {
    fn find(config: &Config) -> Option<HistoryFile> {
        let chosen =
            env::var_os("PYTHON_HISTORY").filter(|it| !it.is_empty() && !config.ignore_environment);
        let default =
            || Some(env::home_dir().filter(|_| !config.isolated)?.join(".python_history"));
        chosen.map(PathBuf::from).or_else(default).map(HistoryFile)
    }

    fn entries(&self) -> Vec<String> {
        let text =
            String::from_utf8_lossy(&fs::read(&self.0).unwrap_or_default()).replace("\r\n", "\r");
        text.lines().map(|entry| entry.replace('\r', "\n")).collect()
    }

    fn append(&self, entry: &str) -> io::Result<()> {
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(&self.0)?;
        file.write_all((entry.replace('\n', "\r\n") + "\n").as_bytes())
    }
}

struct Names(Complete);

impl Completer for Names {
    type Candidate = String;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before = &text[..cursor];
        if before.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) {
            return Ok((cursor, vec![INDENT.into()]));
        }
        let found = self.0(before);
        Ok((cursor - found.replaced, found.candidates))
    }
}

impl rustyline::Helper for Names {}
impl rustyline::highlight::Highlighter for Names {}
impl rustyline::validate::Validator for Names {}
impl rustyline::hint::Hinter for Names {
    type Hint = String;
}
