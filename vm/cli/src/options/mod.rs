//! Reads the command line.

mod help;
mod limits;
mod settings;

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use lexopt::prelude::*;
use lexopt::{Arg, Error, Parser};
use taipan_runtime::{Config, HashCheck, VERSION};

use crate::{bench, profile};

/// The long options that `profile` leaves to the VM.
const VM_OPTIONS: [&str; 3] = ["check-hash-based-pycs", "max-time", "max-memory"];

pub enum Source {
    Script { path: PathBuf, skips_first_line: bool },
    Command(Vec<u8>),
    Module(Vec<u8>),
    StandardInput,
}

pub enum Task {
    Run(Source),
    Disassemble(PathBuf),
    RunAndDisassemble(Source),
    Profile(Source, Box<profile::Options>),
    ShowProfiles(Box<profile::Options>),
    Bench(bench::Options),
    Print(String),
}

pub fn parse() -> Result<(Task, Config), Error> {
    let mut parser = Parser::from_env();
    parser.set_short_equals(false);
    let command_line = env::args_os().map(OsString::into_vec).collect();
    let mut config = Config { command_line, ..Config::default() };
    let task = read_task(&mut parser, &mut config)?;
    if !matches!(task, Task::Print(_)) {
        settings::complete(&mut config)?;
    }
    Ok((task, config))
}

fn read_task(parser: &mut Parser, config: &mut Config) -> Result<Task, Error> {
    let (mut skips_first_line, mut disassembles, mut version_detail) = (false, false, 0);
    let print = |parts: &[&str]| Ok(Task::Print(parts.join("\n\n")));
    // Present once the word `profile` has come.
    let mut profiling: Option<Box<profile::Options>> = None;
    let (source, name) = loop {
        let argument = parser.next()?;
        match (&argument, &mut profiling) {
            (Some(Short('h') | Long("help")), Some(_)) => return print(&[profile::HELP]),
            (Some(Long(name)), Some(options)) if !VM_OPTIONS.contains(name) => {
                let name = (*name).to_owned();
                options.read(&name, parser)?;
                continue;
            }
            (None, Some(options)) => {
                return options.check(false).map(|()| Task::ShowProfiles(std::mem::take(options)));
            }
            (Some(Value(word)), None) if word == "profile" => {
                profiling = Some(Box::default());
                continue;
            }
            (Some(Value(word)), None) if word == "bench" => return bench::read_task(parser),
            (Some(Value(word)), None) if word == "dis" => {
                let path = parser.value().map_err(|_| "dis needs the path of a script")?;
                if path == "--run" {
                    disassembles = true;
                    continue;
                }
                return Ok(Task::Disassemble(path.into()));
            }
            _ => {}
        }
        match argument {
            Some(Short('h' | '?') | Long("help")) => return print(&[help::OPTIONS]),
            Some(Long("help-env")) => return print(&[help::VARIABLES]),
            Some(Long("help-xoptions")) => return print(&[help::EXTRA_OPTIONS]),
            Some(Long("help-all")) => {
                return print(&[help::OPTIONS, help::VARIABLES, help::EXTRA_OPTIONS]);
            }
            Some(Short('V') | Long("version")) => version_detail += 1,
            Some(Short('x')) => skips_first_line = true,
            Some(Short('W')) => config.warning_options.push(parser.value()?.into_vec()),
            Some(Short('X')) => config.extra_options.push(parser.value()?.into_vec()),
            Some(Long("check-hash-based-pycs")) => config.hash_check = hash_check(parser.value()?)?,
            Some(Long("max-time")) => config.limits.time = Some(limits::time(&parser.value()?)?),
            Some(Long("max-memory")) => {
                config.limits.memory = Some(limits::size(&parser.value()?)?)
            }
            Some(Short('c')) => break (Source::Command(parser.value()?.into_vec()), "-c".into()),
            Some(Short('m')) => break (Source::Module(parser.value()?.into_vec()), "-m".into()),
            Some(Value(word)) if word == "-" => break (Source::StandardInput, word),
            Some(Value(name)) => {
                break (Source::Script { path: name.clone().into(), skips_first_line }, name);
            }
            Some(flag) => set_flag(config, flag)?,
            None => break (Source::StandardInput, OsString::new()),
        }
    };
    if version_detail > 0 {
        return print(&[&version(version_detail)]);
    }
    config.arguments =
        [name].into_iter().chain(parser.raw_args()?).map(OsString::into_vec).collect();
    Ok(match profiling {
        Some(options) => options.check(true).map(|()| Task::Profile(source, options))?,
        None if disassembles => Task::RunAndDisassemble(source),
        None => Task::Run(source),
    })
}

fn set_flag(config: &mut Config, flag: Arg<'_>) -> Result<(), Error> {
    let raise = |level: &mut u8| *level = level.saturating_add(1);
    match flag {
        Short('b') => raise(&mut config.bytes_warning),
        Short('B') => config.dont_write_bytecode = true,
        Short('d') => config.parser_debug = true,
        Short('E') => config.ignore_environment = true,
        Short('i') => (config.inspect, config.interactive) = (true, true),
        Short('I') => config.isolated = true,
        Short('O') => raise(&mut config.optimize),
        Short('P') => config.safe_path = true,
        Short('q') => config.quiet = true,
        Short('R') => config.always_random_hashes = true,
        Short('S') => config.no_site = true,
        Short('s') => config.no_user_site = true,
        Short('u') => config.unbuffered = true,
        Short('v') => raise(&mut config.verbose),
        // Python 2 needed this for what is now the default.
        Short('t') => {}
        Short(letter) => return Err(format!("Unknown option: -{letter}").into()),
        Long(name) => return Err(format!("Unknown option: --{name}").into()),
        other => return Err(other.unexpected()),
    }
    Ok(())
}

fn hash_check(word: OsString) -> Result<HashCheck, Error> {
    match word.to_str() {
        Some("always") => Ok(HashCheck::Always),
        Some("default") => Ok(HashCheck::Default),
        Some("never") => Ok(HashCheck::Never),
        _ => Err("--check-hash-based-pycs must be one of 'default', 'always', or 'never'".into()),
    }
}

fn version(detail: u32) -> String {
    let [major, minor, micro] = VERSION;
    match detail {
        1 => format!("Python {major}.{minor}.{micro} (Taipan {})", env!("CARGO_PKG_VERSION")),
        _ => format!("Python {}", taipan_runtime::version()),
    }
}
