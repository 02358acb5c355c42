//! `taipan profile`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process;

use lexopt::Parser;
use taipan_perf::native::NativeProfile;
use taipan_perf::profile::Profile;
use taipan_perf::record::Recording;
use taipan_perf::report::{self, CallStack};
use taipan_runtime::{Config, Exit, Observer, Runtime, Vm};

use crate::launch;
use crate::options::Source;
use crate::output::{Output, complain, print};

pub const HELP: &str = "\
usage: taipan profile [option] ... [-c command | -m module | file] [argument] ...
       taipan profile --diff BEFORE.json AFTER.json

Runs a program, counts its instructions and samples its time. A summary goes to standard error.

  --json FILE        write the whole profile as JSON
  --html FILE        write one page with the source as a heat map, tables and a flame graph
  --flamegraph FILE  write the stacks as a flame graph in SVG
  --pprof FILE       write the stacks in the format of pprof
  --native           sample the VM's Rust stacks in place of the program's
  --diff A B         run nothing, and show what changed between two JSON profiles

The options of taipan itself work here too.";

#[derive(Default)]
pub struct Options {
    json: Option<Output>,
    html: Option<Output>,
    flame_graph: Option<Output>,
    pprof: Option<Output>,
    is_native: bool,
}

impl Options {
    /// Takes a long option, and its value from the parser.
    pub fn read(&mut self, name: &str, parser: &mut Parser) -> Result<(), lexopt::Error> {
        let output = match name {
            "json" => &mut self.json,
            "html" => &mut self.html,
            "flamegraph" => &mut self.flame_graph,
            "pprof" => &mut self.pprof,
            "native" => {
                self.is_native = true;
                return Ok(());
            }
            _ => return Err(format!("Unknown option: --{name}").into()),
        };
        *output = Some(Output::new(&format!("--{name}"), parser.value()?)?);
        Ok(())
    }

    /// Counting would show in the Rust stacks, so it is left off unless a report needs it.
    fn needs_counts(&self) -> bool {
        !self.is_native || self.json.is_some() || self.html.is_some()
    }
}

/// Each member is filled as the run reaches it.
#[derive(Default)]
struct Profiler {
    needs_counts: bool,
    is_native: bool,
    has_begun: bool,
    recording: Option<io::Result<Recording>>,
    native: Option<io::Result<NativeProfile>>,
    profile: Option<io::Result<Profile>>,
    native_stacks: Option<io::Result<Vec<CallStack>>>,
}

impl Observer for Profiler {
    fn attach(&mut self, vm: &Vm) {
        self.recording = self.needs_counts.then(|| Recording::start(vm));
    }

    fn begin(&mut self, vm: &Vm) {
        self.has_begun = true;
        self.native = self.is_native.then(NativeProfile::start);
        self.recording.iter_mut().flatten().for_each(|recording| recording.restart(vm));
    }

    fn end(&mut self, vm: &Vm) {
        // A script with a syntax error gets an empty profile.
        if !self.has_begun {
            self.begin(vm);
        }
        self.profile = self.recording.take().map(|recording| Ok(recording?.finish(vm)));
        self.native_stacks = self.native.take().map(|native| native?.finish());
        for file in self.profile.iter_mut().flatten().flat_map(|profile| &mut profile.files) {
            file.source = Runtime::source_of(vm, &file.path);
        }
    }
}

pub fn run(source: &Source, options: &Options, config: Config) -> Result<Exit, String> {
    let command = command(source, &config);
    let (needs_counts, is_native) = (options.needs_counts(), options.is_native);
    let (mut profiler, own_id) =
        (Profiler { needs_counts, is_native, ..Profiler::default() }, process::id());
    let exit = launch::run(source, config, &mut profiler)?;
    // A child that the program forked ends here too.
    if process::id() != own_id {
        return Ok(exit);
    }
    let failures = write_reports(profiler, options, command);
    failures.iter().for_each(|failure| complain(failure));
    Ok(if exit == Exit::Status(0) && !failures.is_empty() { Exit::Status(1) } else { exit })
}

fn command(source: &Source, config: &Config) -> Vec<String> {
    let mut words = config.arguments.clone();
    if let Source::Command(word) | Source::Module(word) = source {
        words.insert(1, word.clone());
    }
    words.iter().map(|word| String::from_utf8_lossy(word).into()).collect()
}

/// Returns what went wrong. One report that fails does not stop the others.
fn write_reports(profiler: Profiler, options: &Options, command: Vec<String>) -> Vec<String> {
    let (profile, native_stacks) =
        match (profiler.profile.transpose(), profiler.native_stacks.transpose()) {
            (Ok(profile), Ok(stacks)) => (profile, stacks),
            (Err(error), _) | (_, Err(error)) => return vec![format!("can't profile: {error}")],
        };
    let title = command.join(" ");
    let profile = profile.map(|profile| Profile { command, ..profile });
    let (summary, stacks, clock) = match (native_stacks, &profile) {
        (Some(stacks), _) => (report::native_summary(&stacks), stacks, "cpu"),
        (None, Some(profile)) => (report::summary(profile), profile.call_stacks(), "wall"),
        (None, None) => return vec!["the program did not start, so there is no profile".into()],
    };
    _ = io::stderr().write_all(summary.as_bytes());

    let mut results = Vec::new();
    let mut write = |output: &Option<Output>,
                     contents: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        results.extend(output.as_ref().map(|output| output.write(contents)));
    };
    if let Some(profile) = &profile {
        write(&options.json, &|out| profile.write_json(out));
        write(&options.html, &|out| report::write_page(profile, out));
    }
    write(&options.flame_graph, &|out| report::write_flame_graph(&stacks, &title, out));
    write(&options.pprof, &|out| report::write_pprof(&stacks, clock, out));
    results.into_iter().filter_map(Result::err).collect()
}

pub fn diff([before, after]: &[PathBuf; 2]) -> Result<Exit, String> {
    print(&report::diff(&Profile::read(before)?, &Profile::read(after)?))?;
    Ok(Exit::Status(0))
}
