//! The `taipan` command.

mod options;

use std::ffi::OsStr;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs, path, process};

use options::{Invocation, Task};
use taipan_host::{Disposition, Host};
use taipan_runtime::{Config, Exit, Program, Runtime};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE_ERROR: i32 = 2;
const ZIP_END_SIGNATURE: &[u8] = b"PK\x05\x06";

fn main() {
    let exit = options::parse()
        .map_err(|error| format!("{error}\nTry `taipan -h` for more information."))
        .and_then(perform);
    process::exit(match exit {
        Ok(Exit::Status(status)) => status,
        Ok(Exit::Interrupted) => die_of_interrupt(),
        Err(message) => {
            _ = writeln!(io::stderr(), "taipan: {message}");
            USAGE_ERROR
        }
    })
}

fn perform(Invocation { task, mut config }: Invocation) -> Result<Exit, String> {
    let working_folder = || env::current_dir().unwrap_or_default();
    match task {
        Task::Print(text) => {
            writeln!(io::stdout(), "{text}").map_err(|error| error.to_string())?;
            Ok(Exit::Status(0))
        }
        Task::Command(source) => run(config, PathBuf::new(), &Program::Command(&source)),
        Task::Module(name) => run(config, working_folder(), &Program::Module(&name)),
        Task::StandardInput if config.interactive || io::stdin().is_terminal() => {
            run(config, PathBuf::new(), &Program::Interactive)
        }
        Task::StandardInput => {
            let mut source = Vec::new();
            io::stdin()
                .read_to_end(&mut source)
                .map_err(|error| format!("can't read standard input: {error}"))?;
            run(config, PathBuf::new(), &Program::StandardInput(&source))
        }
        Task::Disassemble(path) => Ok(runtime(config)?.disassemble(bytes(&path), &read(&path)?)),
        Task::Script(path) => {
            let path = path::absolute(&path).unwrap_or(path);
            let contents = if path.is_dir() { None } else { Some(read(&path)?) };
            let Some(contents) = contents.filter(|contents| !is_zip(contents)) else {
                config.home = Some(path.into_os_string().into_vec());
                return Ok(runtime(config)?.run(&Program::Archive));
            };
            let real_path = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
            let folder = real_path.parent().map(Path::to_owned).unwrap_or_default();
            run(config, folder, &Program::Script { path: bytes(&path), contents: &contents })
        }
    }
}

/// The record that ends a zip file holds NUL bytes, which no source does.
fn is_zip(contents: &[u8]) -> bool {
    contents.contains(&0) && contents.windows(4).any(|window| window == ZIP_END_SIGNATURE)
}

fn bytes(path: &Path) -> &[u8] {
    OsStr::as_bytes(path.as_ref())
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|error| {
        let error = taipan_host::Error::from(error);
        format!("can't open file '{}': [Errno {}] {error}", path.display(), error.errno())
    })
}

/// The runtime is never dropped: the process is about to end, and frees its memory faster.
fn runtime(config: Config) -> Result<&'static Runtime, String> {
    let runtime =
        Runtime::new(config, Host::open()).map_err(|error| format!("can't start: {error}"))?;
    Ok(Box::leak(Box::new(runtime)))
}

/// `home` is where the program's own modules are.
fn run(mut config: Config, home: PathBuf, program: &Program<'_>) -> Result<Exit, String> {
    config.home = (!config.safe_path).then(|| home.into_os_string().into_vec());
    Ok(runtime(config)?.run(program))
}

/// A shell stops its own loop only if the child died of the signal, and did not just exit.
fn die_of_interrupt() -> i32 {
    let (host, signal) = (Host::open(), taipan_host::sys::SIGINT);
    _ = host.signals().and_then(|signals| signals.set_disposition(signal, Disposition::Default));
    _ = host.signals().and_then(|signals| signals.raise(signal));
    128 + signal
}
