//! The `taipan` command.

mod backstop;
mod bench;
mod editor;
mod launch;
mod options;
mod output;
mod profile;

use std::process;

use options::Task;
use taipan_host::{Disposition, Host, Recycling};
use taipan_runtime::{Config, Exit};

#[cfg_attr(not(feature = "system-allocator"), global_allocator)]
static ALLOCATOR: Recycling<mimalloc::MiMalloc> = Recycling(mimalloc::MiMalloc);

const USAGE_ERROR: i32 = 2;

fn main() {
    ALLOCATOR.start();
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
        Task::Run(source) => launch::run(&source, config, &mut ()),
        Task::Disassemble(path) => launch::disassemble(&path, config),
        Task::Profile(source, options) => profile::run(&source, &options, config),
        Task::CompareProfiles(paths) => profile::diff(&paths),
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
