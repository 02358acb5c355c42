//! Finds the program that the command line names, and gives it to a new VM.

use std::io::{self, IsTerminal, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use taipan_host::Host;
use taipan_runtime::{Config, Exit, Observer, Program, Runtime};

use crate::options::Source;

const ZIP_END_SIGNATURE: &[u8] = b"PK\x05\x06";

pub fn run(
    source: &Source,
    mut config: Config,
    observer: &mut dyn Observer,
) -> Result<Exit, String> {
    config.open_editor = Some(crate::editor::open);
    let (absolute, mut contents);
    // Each program comes with the folder of its own modules.
    let (program, home) = match source {
        Source::Command(source) => (Program::Command(source), PathBuf::new()),
        Source::Module(name) => (Program::Module(name), env::current_dir().unwrap_or_default()),
        Source::StandardInput if config.interactive || io::stdin().is_terminal() => {
            (Program::Interactive, PathBuf::new())
        }
        Source::StandardInput => {
            contents = Vec::new();
            let read = io::stdin().read_to_end(&mut contents);
            read.map_err(|error| format!("can't read standard input: {error}"))?;
            (Program::StandardInput(&contents), PathBuf::new())
        }
        Source::Script { path, skips_first_line } => {
            absolute = path::absolute(path).unwrap_or_else(|_| path.clone());
            let is_folder = absolute.is_dir() || is_inside_zip(&absolute);
            contents = if is_folder { Vec::new() } else { read(&absolute)? };
            if is_folder || is_zip(&contents) {
                (Program::Archive, absolute)
            } else {
                // The newline stays, so that lines keep their numbers.
                let is_skipped = |byte: &&u8| *skips_first_line && **byte != b'\n';
                let contents = &contents[contents.iter().take_while(is_skipped).count()..];
                let real_path = fs::canonicalize(&absolute).unwrap_or_else(|_| absolute.clone());
                let path = absolute.as_os_str().as_bytes();
                (
                    Program::Script { path, contents },
                    real_path.parent().unwrap_or(&real_path).into(),
                )
            }
        }
    };
    if !config.safe_path || matches!(program, Program::Archive) {
        config.home = Some(home.into_os_string().into_vec());
    }
    let (limits, runtime) = (config.limits, runtime(config)?);
    crate::backstop::start(runtime.vm(), limits)?;
    Ok(runtime.run(&program, observer))
}

pub fn disassemble(path: &Path, config: Config) -> Result<Exit, String> {
    Ok(runtime(config)?.disassemble(path.as_os_str().as_bytes(), &read(path)?))
}

/// The record that ends a zip file holds NUL bytes, which no source does.
fn is_zip(contents: &[u8]) -> bool {
    contents.contains(&0) && contents.windows(4).any(|window| window == ZIP_END_SIGNATURE)
}

/// As `pip.whl/pip` is.
fn is_inside_zip(path: &Path) -> bool {
    let file = path.ancestors().find(|it| it.exists()).filter(|it| *it != path && it.is_file());
    file.is_some_and(|file| fs::read(file).is_ok_and(|contents| is_zip(&contents)))
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    if let Some(source) = path.to_str().and_then(taipan_runtime::library_source) {
        return Ok(source.to_vec());
    }
    fs::read(path).map_err(|error| {
        let error = taipan_host::Error::from(error);
        format!("can't open file '{}': [Errno {}] {error}", path.display(), error.errno())
    })
}

/// The runtime is never dropped: the process is about to end, and frees its memory faster.
fn runtime(config: Config) -> Result<&'static Runtime, String> {
    #[allow(unsafe_code)]
    // SAFETY: it is leaked, so nothing outlives it.
    let runtime = unsafe { Runtime::new(config, Host::open()) }
        .map_err(|error| format!("can't start: {error}"))?;
    Ok(Box::leak(Box::new(runtime)))
}
