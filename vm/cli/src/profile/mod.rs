//! `taipan profile`.

mod inbox;
mod options;
mod reports;
mod reruns;
mod session;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

pub use options::{HELP, Options};
use taipan_perf::profile::Profile;
use taipan_perf::report;
use taipan_runtime::{Config, Exit};

use crate::launch;
use crate::options::Source;
use crate::output::{complain, print};
use inbox::{FOR_CHILDREN, FOR_RECOUNT, Inbox};
use options::Saved;
use reruns::Reruns;
use session::{Destination, Plan, Session};

const DIFF_ROWS: usize = 10;

pub fn run(source: &Source, options: Box<Options>, config: Config) -> Result<Exit, String> {
    let (follows_children, is_native) = (options.follows_children, options.is_native);
    let (counts, destination) = match Inbox::named_by(FOR_RECOUNT) {
        Some(inbox) => {
            inbox::set_variable(FOR_RECOUNT, None)?;
            (Some(true), Destination::Inbox(inbox))
        }
        None if options.runs_again() && matches!(source, Source::StandardInput) => {
            return Err("a program on standard input cannot be run again; put it in a file".into());
        }
        None => {
            let program = program(source, &config);
            let command = program.iter().map(|word| word.to_string_lossy().into()).collect();
            let reruns =
                options.runs_again().then(|| Reruns::plan(&options, program)).transpose()?;
            let counts = (!is_native || options.keeps_counts()).then(|| options.counts());
            (counts, Destination::Reports { options, command, reruns })
        }
    };
    let children = follows_children.then(|| Inbox::new(counts == Some(true))).transpose()?;
    if let Some(inbox) = &children {
        inbox::set_variable(FOR_CHILDREN, Some(inbox.path().into()))?;
    }
    follow(source, config, Plan { counts, is_native, destination, children, is_child: false })
}

/// Runs a program, and profiles it only if a process above this one has asked for that.
pub fn run_if_asked(source: &Source, config: Config) -> Result<Exit, String> {
    let Some(inbox) = Inbox::named_by(FOR_CHILDREN) else {
        return launch::run(source, config, &mut ());
    };
    let (counts, destination) = (Some(inbox.wants_counts()), Destination::Inbox(inbox.clone()));
    follow(
        source,
        config,
        Plan { counts, is_native: false, destination, children: Some(inbox), is_child: true },
    )
}

#[inline(never)]
fn follow(source: &Source, config: Config, plan: Plan) -> Result<Exit, String> {
    let mut session = Session::new(plan);
    let exit = launch::run(source, config, &mut session).inspect_err(|_| session.cancel())?;
    let went_well =
        session.conclude(if let Exit::Status(status) = exit { Some(status) } else { None });
    Ok(if exit == Exit::Status(0) && !went_well { Exit::Status(1) } else { exit })
}

/// What follows the interpreter on a command line that runs the program.
fn program(source: &Source, config: &Config) -> Vec<OsString> {
    let mut words = config.arguments.clone();
    if let Source::Command(word) | Source::Module(word) = source {
        words.insert(1, word.clone());
    }
    words.into_iter().map(OsString::from_vec).collect()
}

/// `--from` and `--diff`.
pub fn show_saved(options: &Options) -> Result<Exit, String> {
    let mut failures = Vec::new();
    match &options.saved {
        Some(Saved::Two([before, after])) => {
            let rows = options.top.unwrap_or(DIFF_ROWS);
            print(&report::diff(&Profile::read(before)?, &Profile::read(after)?, rows))?;
        }
        Some(Saved::One(path)) => {
            let profile = Profile::read(path)?;
            failures.extend(print(&reports::summary(&profile, options)).err());
            failures.extend(reports::write_python_stacks(&profile, options));
            failures.extend(reports::write_json_and_page(profile, options));
        }
        None => unreachable!("the options were checked"),
    }
    failures.iter().for_each(|failure| complain(failure));
    Ok(Exit::Status((!failures.is_empty()).into()))
}
