//! Finds the interpreters to time, and asks them what they are.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

/// Prints a name, a version, the version of the language, and the real executable.
const QUESTION: &str = "import sys; it = sys.implementation; \
    print(it.name, '%d.%d.%d' % it.version[:3], sys.hexversion, sys.executable)";

#[derive(Clone, Serialize, Deserialize)]
pub struct Interpreter {
    /// With its version, as `CPython 3.14.0`.
    pub name: String,
    /// The program, and its options.
    pub command: Vec<String>,
    #[serde(skip)]
    language_version: u32,
}

impl Interpreter {
    /// The running executable.
    pub fn taipan() -> Result<Interpreter, String> {
        let path =
            env::current_exe().map_err(|error| format!("can't find taipan itself: {error}"))?;
        let name = concat!("Taipan ", env!("CARGO_PKG_VERSION")).into();
        Ok(Interpreter { name, command: vec![path.display().to_string()], language_version: 0 })
    }

    /// `words` is a path, or a command with options.
    pub fn named(words: &str) -> Result<Interpreter, String> {
        let command: Vec<String> = match Path::new(words).is_file() {
            true => vec![words.into()],
            false => words.split_whitespace().map(str::to_owned).collect(),
        };
        if command.is_empty() {
            return Err("--against needs the name of an interpreter".into());
        }
        let mut peer = Interpreter { name: words.into(), command, language_version: 0 };
        let answer = peer.start().args(["-c", QUESTION]).output();
        let answer = answer.map_err(|error| format!("can't run {words}: {error}"))?;
        peer.take_answer(&String::from_utf8_lossy(&answer.stdout));
        Ok(peer)
    }

    /// Something that is not Python keeps the name that it was given.
    fn take_answer(&mut self, answer: &str) -> Option<()> {
        let [name, version, language, executable] =
            *answer.trim_end().splitn(4, ' ').collect::<Vec<_>>()
        else {
            return None;
        };
        self.language_version = language.parse().ok()?;
        let known = ["CPython", "GraalPy", "PyPy", "RustPython", "Taipan"];
        let name = known.into_iter().find(|it| it.eq_ignore_ascii_case(name)).unwrap_or(name);
        self.name = [&[name.into(), version.into()], &self.command[1..]].concat().join(" ");
        // A version manager's shim is a shell script, whose time is not the interpreter's.
        if is_shim(&self.command[0]) {
            self.command[0] = executable.into();
        }
        Some(())
    }

    /// Of every `python3` and `python3.N` on `PATH` that is not Taipan.
    pub fn newest_on_path() -> Result<Interpreter, String> {
        let is_python = |name: &str| match name.strip_prefix("python3") {
            Some(rest) => {
                rest.is_empty() || rest.strip_prefix('.').is_some_and(|it| it.parse::<u8>().is_ok())
            }
            None => false,
        };
        let folders = env::var_os("PATH").unwrap_or_default();
        let entries =
            env::split_paths(&folders).flat_map(|folder| folder.read_dir()).flatten().flatten();
        let found = entries
            .filter(|entry| entry.file_name().to_str().is_some_and(is_python))
            .filter_map(|entry| Interpreter::named(entry.path().to_str()?).ok())
            .filter(|peer| peer.language_version > 0 && !peer.name.starts_with("Taipan"));
        let newest = found.min_by_key(|peer| std::cmp::Reverse(peer.language_version));
        newest
            .ok_or_else(|| "there is no python3 on PATH; name an interpreter with --against".into())
    }

    pub(crate) fn start(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(Stdio::null());
        command
    }
}

fn is_shim(program: &str) -> bool {
    let folders = env::var_os("PATH").unwrap_or_default();
    let path = match program.contains('/') {
        true => Some(program.into()),
        false => {
            env::split_paths(&folders).map(|folder| folder.join(program)).find(|it| it.is_file())
        }
    };
    path.is_some_and(|path| path.parent().is_some_and(|folder| folder.ends_with("shims")))
}
