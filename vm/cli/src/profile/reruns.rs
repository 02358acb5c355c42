//! The further runs of a program: for its counts, and on other interpreters.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use taipan_perf::bench::Interpreter;
use taipan_perf::peer;
use taipan_perf::profile::{Builder, Profile};

use super::inbox::{FOR_RECOUNT, Inbox};
use super::options::Options;
use crate::output::complain;

/// Each starts as the first did, whatever that has changed since.
pub struct Reruns {
    folder: PathBuf,
    variables: Vec<(OsString, OsString)>,
    /// What follows the interpreter on a command line.
    program: Vec<OsString>,
    recounts: bool,
    peers: Vec<Interpreter>,
}

impl Reruns {
    pub fn plan(options: &Options, program: Vec<OsString>) -> Result<Reruns, String> {
        Ok(Reruns {
            folder: env::current_dir()
                .map_err(|error| format!("can't find the working folder: {error}"))?,
            variables: env::vars_os().collect(),
            program,
            recounts: options.runs_twice,
            peers: options
                .peers
                .iter()
                .map(|it| Interpreter::named(it))
                .collect::<Result<_, _>>()?,
        })
    }

    fn prepare(&self, command: &mut Command) {
        command.current_dir(&self.folder).env_clear().envs(self.variables.iter().cloned());
    }

    /// Adds what the runs find to the profile of the first, which ended with `status`.
    pub fn complete(
        &self,
        mut profile: Profile,
        status: i32,
        failures: &mut Vec<String>,
    ) -> Profile {
        if self.recounts {
            let mut builder = Builder::default();
            builder.add(profile);
            failures.extend(self.recount(&mut builder, status).err());
            profile = builder.finish();
        }
        for interpreter in &self.peers {
            let name = &interpreter.name;
            complain(&format!("running the program on {name}"));
            match peer::sample(interpreter, &self.program, &|command| self.prepare(command)) {
                Ok(samples) if samples.exit_code == status => profile.peers.push(samples.beside(name, &profile)),
                Ok(samples) => failures.push(format!(
                    "the program exits with {} on {name} and with {status} on Taipan, so their times are not compared",
                    samples.exit_code
                )),
                Err(failure) => failures.push(failure),
            }
        }
        profile
    }

    fn recount(&self, builder: &mut Builder, status: i32) -> Result<(), String> {
        complain("running the program again, for its counts");
        let mut command = Command::new(&Interpreter::taipan()?.command[0]);
        let inbox = Inbox::new(true)?;
        self.prepare(command.args(env::args_os().skip(1)));
        command
            .env(FOR_RECOUNT, inbox.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let ended = command.status();
        let is_alike = ended.as_ref().is_ok_and(|it| it.code() == Some(status & 0xff));
        inbox.empty(|counts| {
            if is_alike {
                builder.add(counts.without_samples());
            }
        })?;
        let ended = ended.map_err(|error| format!("can't run the program again: {error}"))?;
        is_alike.then_some(()).ok_or(format!(
            "the second run ended with {ended} and the first with {status}, so there are no counts"
        ))
    }
}
