//! Runs the scripts, and checks that every run agrees with the first.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use wait4::Wait4;

use super::results::{Runs, Script};
use super::{Interpreter, Results};
use crate::text::{clipped, printable};

/// Unless told how many, a script gets rounds until this time is spent, within these bounds.
const BUDGET: Duration = Duration::from_secs(5);
const FEWEST_ROUNDS: usize = 5;
const MOST_ROUNDS: usize = 30;
const QUOTED: usize = 100;

#[derive(Clone)]
pub enum Program {
    Script(PathBuf),
    Module(OsString),
    Command(OsString),
}

impl Program {
    /// What follows the interpreter on a command line.
    fn words(&self) -> Vec<OsString> {
        match self {
            // Taipan would take a script named `bench` for a command.
            Program::Script(path) if path.extension().is_none() => {
                vec![Path::new(".").join(path).into()]
            }
            Program::Script(path) => vec![path.into()],
            Program::Module(name) => vec!["-m".into(), name.clone()],
            Program::Command(source) => vec!["-c".into(), source.clone()],
        }
    }

    fn name(&self) -> String {
        match self {
            Program::Script(path) => path.display().to_string(),
            Program::Module(name) => format!("-m {}", name.display()),
            Program::Command(source) => format!("-c {}", source.display()),
        }
    }
}

pub struct Plan {
    /// Taipan, and then its peers.
    pub interpreters: Vec<Interpreter>,
    pub scripts: Vec<Program>,
    /// For each script.
    pub arguments: Vec<OsString>,
    /// Two or more.
    pub rounds: Option<usize>,
    pub ignores_output: bool,
}

/// Output stays in files: a child's peak memory is never less than what this process holds.
struct Run {
    seconds: f64,
    cpu_seconds: f64,
    peak_bytes: u64,
    status: ExitStatus,
    output: File,
    errors: File,
}

pub fn measure(plan: Plan) -> io::Result<Results> {
    let mut scripts = Vec::new();
    for (index, program) in plan.scripts.iter().enumerate() {
        let name = program.name();
        let progress =
            Progress::start(format!("[{}/{}] {}", index + 1, plan.scripts.len(), printable(&name)));
        scripts.push(Script { name, ..measure_script(&plan, program, &progress)? });
    }
    Ok(Results::new(plan.interpreters, scripts))
}

fn measure_script(plan: &Plan, program: &Program, progress: &Progress) -> io::Result<Script> {
    let count = plan.interpreters.len();
    let mut runs = vec![Runs::default(); count];
    progress.show("warming up", &plan.interpreters[0]);
    let first = run(plan, &plan.interpreters[0], program)?;
    let start = Instant::now();
    let is_wanted = |&round: &usize| match plan.rounds {
        Some(rounds) => round <= rounds,
        None => round <= FEWEST_ROUNDS || round <= MOST_ROUNDS && start.elapsed() < BUDGET,
    };
    // Round 0 fills the caches, and is not counted.
    for round in (0..).take_while(is_wanted) {
        let stage = if round == 0 { "warming up".into() } else { format!("round {round}") };
        // Each takes its turn at going first.
        for index in (usize::from(round == 0)..count).map(|turn| (turn + round) % count) {
            progress.show(&stage, &plan.interpreters[index]);
            let run = run(plan, &plan.interpreters[index], program)?;
            if let Some(fault) = disagreement(plan, &first, &run, index)? {
                return Ok(Script { fault: Some(fault), ..Script::default() });
            } else if round > 0 {
                runs[index].seconds.push(run.seconds);
                runs[index].cpu_seconds.push(run.cpu_seconds);
                runs[index].peak_bytes = runs[index].peak_bytes.max(run.peak_bytes);
            }
        }
    }
    Ok(match first.status.code() {
        Some(exit_code) => Script { exit_code, runs, ..Script::default() },
        None => Script {
            fault: Some(format!("every run ends with {}", first.status)),
            ..Script::default()
        },
    })
}

fn run(plan: &Plan, interpreter: &Interpreter, program: &Program) -> io::Result<Run> {
    let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut command = interpreter.start();
    command.args(program.words()).args(&plan.arguments);
    command.stdout(output.try_clone()?).stderr(errors.try_clone()?);
    // So that sets of strings are printed in the same order every time.
    if std::env::var_os("PYTHONHASHSEED").is_none() {
        command.env("PYTHONHASHSEED", "0");
    }
    let start = Instant::now();
    let ended = command.spawn()?.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok(Run {
        seconds,
        cpu_seconds,
        peak_bytes: ended.rusage.maxrss,
        status: ended.status,
        output,
        errors,
    })
}

/// Each line has its newline, if it has one.
fn lines(mut file: &File) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
    file.rewind()?;
    let mut reader = BufReader::new(file);
    Ok(std::iter::from_fn(move || {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line).map(|length| (length > 0).then_some(line)).transpose()
    }))
}

fn disagreement(plan: &Plan, first: &Run, other: &Run, index: usize) -> io::Result<Option<String>> {
    let names = match index {
        0 => ["one run of Taipan", "another"],
        _ => [0, index].map(|index| &*plan.interpreters[index].name),
    };
    let sides =
        |[ours, theirs]: [String; 2]| format!("\n  {}: {ours}\n  {}: {theirs}", names[0], names[1]);
    if first.status != other.status {
        return Ok(Some(format!(
            "the exit codes differ{}",
            sides([ending(first)?, ending(other)?])
        )));
    } else if plan.ignores_output {
        return Ok(None);
    }
    let (mut ours, mut theirs) = (lines(&first.output)?, lines(&other.output)?);
    for number in 1.. {
        match [ours.next().transpose()?, theirs.next().transpose()?] {
            [None, None] => break,
            [left, right] if left == right => {}
            pair => {
                return Ok(Some(format!(
                    "the outputs differ at line {number}{}",
                    sides(quoted(pair))
                )));
            }
        }
    }
    Ok(None)
}

/// The status, and the last line of standard error, where a traceback names its exception.
fn ending(run: &Run) -> io::Result<String> {
    let last = lines(&run.errors)?.last().transpose()?.unwrap_or_default();
    Ok(match clipped(String::from_utf8_lossy(&last).trim(), QUOTED) {
        text if text.is_empty() => run.status.to_string(),
        text => format!("{}, after {text}", run.status),
    })
}

/// Long lines are shown from a little before where they part.
fn quoted(lines: [Option<Vec<u8>>; 2]) -> [String; 2] {
    let lines = lines.map(|line| line.map(|line| format!("{:?}", String::from_utf8_lossy(&line))));
    let [left, right] = lines.map(|line| line.unwrap_or("(no more output)".into()));
    let shared = left.chars().zip(right.chars()).take_while(|(a, b)| a == b).count();
    let skipped = shared.saturating_sub(QUOTED / 2);
    let gap = if skipped > 0 { "…" } else { "" };
    [left, right].map(|line| {
        clipped(&gap.chars().chain(line.chars().skip(skipped)).collect::<String>(), QUOTED)
    })
}

/// A terminal gets one line that changes, and a log one line for each script.
struct Progress {
    label: String,
    is_live: bool,
}

const CLEAR_LINE: &str = "\r\x1b[K";

impl Progress {
    fn start(label: String) -> Progress {
        let is_live = io::stderr().is_terminal();
        if !is_live {
            _ = writeln!(io::stderr(), "{label}");
        }
        Progress { label, is_live }
    }

    fn show(&self, stage: &str, interpreter: &Interpreter) {
        if self.is_live {
            let line = clipped(&format!("{}: {stage}, {}", self.label, interpreter.name), 79);
            _ = write!(io::stderr(), "{CLEAR_LINE}{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_live {
            _ = write!(io::stderr(), "{CLEAR_LINE}");
        }
    }
}
