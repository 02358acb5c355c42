//! Adds to the flags what the `-X` options and the environment variables say.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{self, Path};

use taipan_runtime::Config;

/// Options of CPython that would do nothing here, with their variables.
const UNSUPPORTED: [(&str, &str); 2] =
    [("perf", "PYTHONPERFSUPPORT"), ("perf_jit", "PYTHON_PERF_JIT_SUPPORT")];

/// A value, and what to call it in a complaint.
struct Setting {
    name: String,
    value: Vec<u8>,
}

impl Setting {
    fn text(&self) -> &str {
        str::from_utf8(&self.value).unwrap_or("\u{fffd}")
    }

    fn refuse<T>(&self, why: &str) -> Result<T, String> {
        Err(format!("{}: {why}", self.name))
    }

    /// An option with no value is on.
    fn switch(&self) -> Result<bool, String> {
        match self.text() {
            "" | "1" => Ok(true),
            "0" => Ok(false),
            _ => self.refuse("must be 0 or 1"),
        }
    }
}

/// Reads the settings that one invocation may see.
struct Settings {
    flags: Config,
}

impl Settings {
    fn variable(&self, name: &str) -> Option<OsString> {
        env::var_os(name).filter(|value| !value.is_empty() && !self.flags.ignore_environment)
    }

    fn level(&self, variable: &str) -> u8 {
        self.variable(variable).map_or(0, |value| value.to_string_lossy().parse().unwrap_or(1))
    }

    /// The `-X` option, or else its variable.
    fn get(&self, option: &str, variable: &str) -> Option<Setting> {
        match self.flags.extra_option(option) {
            Some(value) => Some(Setting { name: format!("-X {option}"), value: value.into() }),
            None => {
                Some(Setting { value: self.variable(variable)?.into_vec(), name: variable.into() })
            }
        }
    }

    fn has(&self, option: &str, variable: &str) -> bool {
        self.get(option, variable).is_some()
    }

    fn switch(&self, option: &str, variable: &str) -> Result<bool, String> {
        self.get(option, variable).map_or(Ok(false), |setting| setting.switch())
    }
}

pub fn complete(config: &mut Config) -> Result<(), String> {
    if config.isolated {
        (config.ignore_environment, config.safe_path, config.no_user_site) = (true, true, true);
    } else {
        config.active_environment =
            env::var_os("VIRTUAL_ENV").filter(|path| !path.is_empty()).map(absolute);
    }
    let settings = Settings { flags: config.clone() };
    read_variables(&settings, config)?;
    read_extra_options(&settings, config)?;
    refuse_unsupported(&settings)?;
    config.warning_options = warning_options(&settings, config);
    Ok(())
}

fn absolute(path: impl AsRef<Path>) -> Vec<u8> {
    // An empty path stands for the working folder.
    let path = Path::new(".").join(path);
    let path = path::absolute(&path).unwrap_or(path);
    path.components().collect::<path::PathBuf>().into_os_string().into_vec()
}

fn read_variables(settings: &Settings, config: &mut Config) -> Result<(), String> {
    let (variable, level) = (|name| settings.variable(name), |name| settings.level(name));
    config.optimize = config.optimize.max(level("PYTHONOPTIMIZE")).min(2);
    config.verbose = config.verbose.max(level("PYTHONVERBOSE"));
    config.dont_write_bytecode |= level("PYTHONDONTWRITEBYTECODE") > 0;
    config.inspect |= level("PYTHONINSPECT") > 0;
    config.no_user_site |= level("PYTHONNOUSERSITE") > 0;
    config.parser_debug |= level("PYTHONDEBUG") > 0;
    config.unbuffered |= level("PYTHONUNBUFFERED") > 0;
    config.safe_path |= variable("PYTHONSAFEPATH").is_some();
    config.startup_file = variable("PYTHONSTARTUP").map(OsString::into_vec);
    config.stream_encoding =
        variable("PYTHONIOENCODING").unwrap_or_default().to_string_lossy().into();
    if let Some(folders) = variable("PYTHONPATH") {
        config.search_path = env::split_paths(&folders).map(absolute).collect();
    }
    if let Some(prefix) = variable("PYTHONHOME").and_then(|it| env::split_paths(&it).next()) {
        config.base_prefix = Some(absolute(prefix));
    }
    if let Some(seed) = variable("PYTHONHASHSEED").filter(|seed| seed != "random") {
        let complaint = "PYTHONHASHSEED must be \"random\" or an integer in range [0; 4294967295]";
        config.hash_seed = Some(seed.to_string_lossy().parse::<u32>().or(Err(complaint))?.into());
    }
    Ok(())
}

fn read_extra_options(settings: &Settings, config: &mut Config) -> Result<(), String> {
    config.increment = config.extra_option("increment").is_some();
    config.check_heap = config.extra_option("check_heap").is_some();
    if let Some(list) = settings.get("disable", "TAIPAN_DISABLE") {
        config.disabled = list.text().parse().or_else(|why: String| list.refuse(&why))?;
    }
    if let Some(pace) = settings.get("optimizer", "TAIPAN_OPTIMIZER") {
        config.pace = pace.text().parse().or_else(|why: String| pace.refuse(&why))?;
    }
    if settings.variable("PYTHONNODEBUGRANGES").is_some() {
        config.extra_options.push(b"no_debug_ranges".into());
    }
    config.dev_mode = settings.has("dev", "PYTHONDEVMODE");
    config.fault_handler = config.dev_mode || settings.has("faulthandler", "PYTHONFAULTHANDLER");
    config.warn_default_encoding =
        settings.has("warn_default_encoding", "PYTHONWARNDEFAULTENCODING");
    config.context_aware_warnings =
        settings.switch("context_aware_warnings", "PYTHON_CONTEXT_AWARE_WARNINGS")?;
    config.thread_inherit_context =
        settings.switch("thread_inherit_context", "PYTHON_THREAD_INHERIT_CONTEXT")?;
    let prefix = settings.get("pycache_prefix", "PYTHONPYCACHEPREFIX");
    config.pycache_prefix = prefix.map(|it| it.value).filter(|path| !path.is_empty());

    if let Some(digits) = settings.get("int_max_str_digits", "PYTHONINTMAXSTRDIGITS") {
        config.max_int_digits = match digits.text().parse() {
            Ok(limit @ (0 | 640..)) => Some(limit),
            _ => digits.refuse("invalid limit; must be >= 640 or 0 for unlimited.")?,
        };
    }
    if let Some(frames) = settings.get("tracemalloc", "PYTHONTRACEMALLOC") {
        let name = frames.name.replace("-X tracemalloc", "-X tracemalloc=NFRAME");
        config.traced_frames = match frames.text() {
            "" => 1,
            count => count.parse().or(Err(format!("{name}: invalid number of frames")))?,
        };
    }
    if let Some(count) = settings.get("cpu_count", "PYTHON_CPU_COUNT") {
        config.cpu_count = match count.text().parse() {
            Ok(count @ 1..) => Some(count),
            _ if count.text() == "default" => None,
            _ => count.refuse("must be \"default\" or a number greater than 0")?,
        };
    }
    if let Some(level) = settings.get("importtime", "PYTHONPROFILEIMPORTTIME") {
        config.import_time = match level.text().parse().unwrap_or(1_i64) {
            level @ 0..=2 => level as u8,
            _ => level.refuse("values other than 1 and 2 are reserved for future use")?,
        };
    }
    config.adopts_locale = true;
    let locale = locale();
    let is_utf8 = locale.to_lowercase().replace('-', "").contains("utf8");
    config.no_utf8_mode = is_utf8;
    if let Some(mode) = settings.get("utf8", "PYTHONUTF8") {
        config.no_utf8_mode = !mode.switch()?;
        // The C locale is always taken as UTF-8, as CPython takes it by default.
        if config.no_utf8_mode && !is_utf8 && !matches!(&*locale, "C" | "POSIX") {
            mode.refuse("Taipan has only UTF-8, which is not this locale's encoding")?;
        }
    }
    Ok(())
}

/// The name of the locale for text.
fn locale() -> String {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or("C".into())
}

fn refuse_unsupported(settings: &Settings) -> Result<(), String> {
    for (option, variable) in UNSUPPORTED {
        if let Some(setting) = settings.get(option, variable).filter(|it| it.text() != "0") {
            setting.refuse("not supported by Taipan")?;
        }
    }
    if let Some(lock) = settings.get("gil", "PYTHON_GIL")
        && !lock.switch()?
    {
        lock.refuse("Disabling the GIL is not supported by this build")?;
    }
    match settings.get("frozen_modules", "PYTHON_FROZEN_MODULES") {
        Some(mode) if !matches!(mode.text(), "" | "on" | "off") => {
            mode.refuse("bad value (expected \"on\" or \"off\")")
        }
        _ => Ok(()),
    }
}

/// The later filter wins, so the weakest comes first.
fn warning_options(settings: &Settings, config: &Config) -> Vec<Vec<u8>> {
    let listed = settings.variable("PYTHONWARNINGS").unwrap_or_default().into_vec();
    let for_bytes: Option<&[u8]> = match config.bytes_warning {
        0 => None,
        1 => Some(b"default::BytesWarning"),
        _ => Some(b"error::BytesWarning"),
    };
    let all = (config.dev_mode.then_some(&b"default"[..]).into_iter())
        .chain(listed.split(|&byte| byte == b',').filter(|filter| !filter.is_empty()))
        .chain(config.warning_options.iter().map(Vec::as_slice))
        .chain(for_bytes);
    let mut distinct = Vec::new();
    for filter in all.map(<[u8]>::to_vec) {
        if !distinct.contains(&filter) {
            distinct.push(filter);
        }
    }
    distinct
}
