//! The `taipan` command.

#![cfg_attr(not(test), no_main)]

mod allocator;
mod backstop;
mod bench;
mod editor;
mod launch;
mod options;
mod output;
mod profile;

use std::{panic, process};

use options::Task;
use taipan_host::sys::SIGPIPE;
use taipan_host::{Disposition, Host};
use taipan_runtime::{Config, Exit};

const USAGE_ERROR: i32 = 2;
const PANICKED: i32 = 101;

/// Rust's own start-up would show to programs: it catches SIGSEGV, and opens `/dev/null` in place of
/// a standard stream that is closed.
#[allow(unsafe_code)]
#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn main() -> i32 {
    allocator::start();
    // A closed pipe is an error to report.
    _ = Host::open().signals().and_then(|it| it.set_disposition(SIGPIPE, Disposition::Ignore));
    panic::catch_unwind(run).unwrap_or(PANICKED)
}

fn run() -> i32 {
    let exit = options::parse()
        .map_err(|error| format!("{error}\nTry `taipan -h` for more information."))
        .and_then(|(task, config)| perform(task, config));
    process::exit(match exit {
        Ok(Exit::Status(status)) => status,
        Ok(Exit::Interrupted) => die_of_interrupt(),
        Err(message) => {
            output::complain(&message);
            USAGE_ERROR
        }
    })
}

fn perform(task: Task, config: Config) -> Result<Exit, String> {
    match task {
        Task::Run(source) => profile::run_if_asked(&source, config),
        Task::Disassemble(path) => launch::disassemble(&path, config),
        Task::RunAndDisassemble(source) => {
            launch::run(&source, config, &mut taipan_runtime::OptimizedListings)
        }
        Task::Profile(source, options) => profile::run(&source, options, config),
        Task::ShowProfiles(options) => profile::show_saved(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Print(text) => {
            // As in CPython, a failure to print the version or the help leaves the status 0.
            output::print(&(text + "\n")).unwrap_or_else(|message| output::complain(&message));
            Ok(Exit::Status(0))
        }
    }
}

/// A shell stops its own loop only if the child died of the signal, and did not just exit.
fn die_of_interrupt() -> i32 {
    let (host, signal) = (Host::open(), taipan_host::sys::SIGINT);
    _ = host.signals().and_then(|signals| signals.set_disposition(signal, Disposition::Default));
    _ = host.signals().and_then(|signals| signals.raise(signal));
    128 + signal
}
