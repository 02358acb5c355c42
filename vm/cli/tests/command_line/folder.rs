//! A temporary folder to run `taipan` in, with an empty environment.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use taipan_host::Host;
use taipan_host::sys::SIGINT;
use tempfile::TempDir;

pub const TAIPAN: &str = env!("CARGO_BIN_EXE_taipan");

/// Starts Taipan with SIGINT heeded, which it is not if a shell put the tests in the background.
pub const INTERRUPTIBLE: [&str; 3] = ["/usr/bin/env", "--default-signal=INT", TAIPAN];

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub output: String,
    pub errors: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        files.iter().for_each(|(name, contents)| folder.write(name, contents));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(TAIPAN);
        command.args(arguments).current_dir(&self.0).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The folder's own path is left out of the text.
    pub fn finish(&self, command: &mut Command, input: &str) -> Outcome {
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let done = child.wait_with_output().unwrap();
        let own_path = format!("{}/", self.0.path().canonicalize().unwrap().display());
        let [output, errors] = [done.stdout, done.stderr]
            .map(|it| String::from_utf8(it).unwrap().replace(&own_path, ""));
        Outcome { status: done.status.code(), output, errors }
    }

    /// Sends what Ctrl-C sends, once the program has printed a line.
    pub fn interrupt(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(INTERRUPTIBLE[0]);
        command.args(&INTERRUPTIBLE[1..]).args(arguments).current_dir(&self.0).env_clear();
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Host::open().processes().unwrap().send_signal(child.id() as i32, SIGINT).unwrap();
        child.wait_with_output().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.run_with(&[], arguments)
    }

    pub fn run_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Outcome {
        self.finish(self.command(arguments).envs(variables.iter().copied()), "")
    }

    /// The run must succeed, with nothing on standard error.
    #[track_caller]
    pub fn output(&self, arguments: &[&str]) -> String {
        self.output_with(&[], arguments)
    }

    #[track_caller]
    pub fn output_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> String {
        let outcome = self.run_with(variables, arguments);
        assert_eq!((outcome.status, &*outcome.errors), (Some(0), ""));
        outcome.output
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
