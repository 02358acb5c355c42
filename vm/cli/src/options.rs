//! Reads the command line and the `PYTHON*` environment variables.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{self, PathBuf};

use lexopt::prelude::*;
use taipan_runtime::{Config, VERSION};

const HELP: &str = "\
usage: taipan [option] ... [-c command | -m module | file | -] [argument] ...
       taipan dis file

  file        run a script, a .pyc, or the __main__ of a folder or zip file
  -c command  run a string
  -m module   run a module that is on sys.path
  -           run standard input, which is the default; a terminal gets a prompt
  dis file    show each function's bytecode beside the ops that it is lowered to

options:
  -B          write no .pyc files (PYTHONDONTWRITEBYTECODE)
  -E          ignore the PYTHON* environment variables
  -I          isolate the program: -E, -P and -s together
  -i          show a prompt after the program
  -O, -OO      drop assertions, and then docstrings too (PYTHONOPTIMIZE)
  -P          keep the program's own folder off sys.path (PYTHONSAFEPATH)
  -q          show no banner at the prompt
  -S          do not import site
  -s          keep the user's site-packages off sys.path (PYTHONNOUSERSITE)
  -u          do not buffer standard output (PYTHONUNBUFFERED)
  -W filter   add a warning filter (PYTHONWARNINGS)
  -X option   set an entry of sys._xoptions; only int_max_str_digits=N has an effect
  -h, -V      show this help, or the version

environment: PYTHONPATH, PYTHONHASHSEED, PYTHONINTMAXSTRDIGITS, PYTHONIOENCODING";

pub enum Task {
    Script(PathBuf),
    Command(Vec<u8>),
    Module(Vec<u8>),
    StandardInput,
    Disassemble(PathBuf),
    Print(String),
}

pub struct Invocation {
    pub task: Task,
    pub config: Config,
}

pub fn parse() -> Result<Invocation, lexopt::Error> {
    let mut parser = lexopt::Parser::from_env();
    let command_line = env::args_os().map(OsString::into_vec).collect();
    let mut config = Config { command_line, ..Config::default() };
    let (task, program_name) = loop {
        match parser.next()? {
            Some(Short('B')) => config.dont_write_bytecode = true,
            Some(Short('E')) => config.ignore_environment = true,
            Some(Short('i')) => config.interactive = true,
            Some(Short('I')) => config.isolated = true,
            Some(Short('O')) => config.optimize = (config.optimize + 1).min(2),
            Some(Short('P')) => config.safe_path = true,
            Some(Short('q')) => config.quiet = true,
            Some(Short('S')) => config.no_site = true,
            Some(Short('s')) => config.no_user_site = true,
            Some(Short('u')) => config.unbuffered = true,
            Some(Short('W')) => config.warning_options.push(parser.value()?.into_vec()),
            Some(Short('X')) => config.extra_options.push(parser.value()?.into_vec()),
            Some(Short('h' | '?') | Long("help")) => {
                return Ok(Invocation { task: Task::Print(HELP.into()), config });
            }
            Some(Short('V') | Long("version")) => {
                return Ok(Invocation { task: Task::Print(version()), config });
            }
            Some(Short('c')) => break (Task::Command(parser.value()?.into_vec()), "-c".into()),
            Some(Short('m')) => break (Task::Module(parser.value()?.into_vec()), "-m".into()),
            Some(Value(word)) if word == "dis" => {
                let path = parser.value().map_err(|_| "dis needs the path of a script")?;
                break (Task::Disassemble(path.into()), word);
            }
            Some(Value(word)) if word == "-" => break (Task::StandardInput, word),
            Some(Value(path)) => break (Task::Script(path.clone().into()), path),
            Some(unknown) => return Err(unknown.unexpected()),
            None => break (Task::StandardInput, OsString::new()),
        }
    };
    config.arguments =
        [program_name].into_iter().chain(parser.raw_args()?).map(OsString::into_vec).collect();
    if config.isolated {
        (config.ignore_environment, config.safe_path, config.no_user_site) = (true, true, true);
    }
    if !config.ignore_environment {
        read_environment(&mut config)?;
    }
    if let Some(digits) = config.extra_option("int_max_str_digits") {
        config.max_int_digits = Some(digit_limit("-X int_max_str_digits", digits)?);
    }
    config.increment = config.extra_option("increment").is_some();
    Ok(Invocation { task, config })
}

fn digit_limit(setting: &str, digits: &[u8]) -> Result<usize, String> {
    let limit =
        String::from_utf8_lossy(digits).parse().ok().filter(|limit| !(1..640).contains(limit));
    limit.ok_or_else(|| format!("{setting}: invalid limit; must be >= 640 or 0 for unlimited"))
}

fn version() -> String {
    let [major, minor, micro] = VERSION;
    format!("Python {major}.{minor}.{micro} (Taipan {})", env!("CARGO_PKG_VERSION"))
}

fn read_environment(config: &mut Config) -> Result<(), lexopt::Error> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let level = |name| variable(name).map_or(0, |value| value.parse::<u8>().unwrap_or(1));
    config.optimize = config.optimize.max(level("PYTHONOPTIMIZE").min(2));
    config.dont_write_bytecode |= level("PYTHONDONTWRITEBYTECODE") > 0;
    config.no_user_site |= level("PYTHONNOUSERSITE") > 0;
    config.unbuffered |= level("PYTHONUNBUFFERED") > 0;
    config.safe_path |= variable("PYTHONSAFEPATH").is_some();
    config.stream_encoding = variable("PYTHONIOENCODING").unwrap_or_default().string()?;
    if let Some(folders) = variable("PYTHONPATH") {
        let absolute =
            |folder: PathBuf| path::absolute(PathBuf::from(".").join(&folder)).unwrap_or(folder);
        config.search_path =
            env::split_paths(&folders).map(|it| absolute(it).into_os_string().into_vec()).collect();
    }
    if let Some(filters) = variable("PYTHONWARNINGS").map(OsString::into_vec) {
        config.warning_options.splice(..0, filters.split(|&byte| byte == b',').map(<[u8]>::to_vec));
    }
    if let Some(digits) = variable("PYTHONINTMAXSTRDIGITS") {
        config.max_int_digits = Some(digit_limit("PYTHONINTMAXSTRDIGITS", &digits.into_vec())?);
    }
    if let Some(seed) = variable("PYTHONHASHSEED").filter(|seed| seed != "random") {
        let complaint = "PYTHONHASHSEED must be \"random\" or an integer in range [0; 4294967295]";
        config.hash_seed = Some(seed.parse::<u32>().map_err(|_| complaint)?.into());
    }
    Ok(())
}
