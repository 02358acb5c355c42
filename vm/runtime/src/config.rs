//! The settings that a VM starts with.

use crate::{Limits, LineEditor};

/// The version of the language, as in `sys.version_info`.
pub const VERSION: [u8; 3] = [3, 14, 7];

/// Which `.pyc` files that hold a hash of their source are compared with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HashCheck {
    Always,
    /// Those that ask to be.
    #[default]
    Default,
    Never,
}

/// Gives `None` where there is no terminal to edit on.
pub type OpenEditor = fn() -> Option<Box<dyn LineEditor>>;

/// Strings that come from the operating system are bytes, as it gave them.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// `sys.argv`, and `sys.orig_argv`.
    pub arguments: Vec<Vec<u8>>,
    pub command_line: Vec<Vec<u8>>,
    /// The folder of the program's own modules, which is searched first.
    pub home: Option<Vec<u8>>,
    /// More folders to search for modules before the library.
    pub search_path: Vec<Vec<u8>>,
    /// An installation of Python whose library comes before the embedded one.
    pub base_prefix: Option<Vec<u8>>,
    /// A virtual environment to use, unless the executable is in one.
    pub active_environment: Option<Vec<u8>>,
    /// A tree to keep bytecode caches in, in place of `__pycache__` folders.
    pub pycache_prefix: Option<Vec<u8>>,
    /// A file to run before a prompt that follows no program.
    pub startup_file: Option<Vec<u8>>,
    pub warning_options: Vec<Vec<u8>>,
    /// The arguments of `-X`.
    pub extra_options: Vec<Vec<u8>>,
    /// `encoding:errors` for the standard streams. Either half may be empty.
    pub stream_encoding: String,
    /// Random if absent.
    pub hash_seed: Option<u64>,
    /// The limit on the digits of an `int` as text, if not the default. Zero is no limit.
    pub max_int_digits: Option<usize>,
    /// What `os.cpu_count` says in place of the truth.
    pub cpu_count: Option<i32>,
    /// For the whole of [`Runtime::run`](crate::Runtime::run).
    pub limits: Limits,
    pub open_editor: Option<OpenEditor>,
    pub hash_check: HashCheck,
    pub bytes_warning: u8,
    /// At 1, each import is timed. At 2, those of loaded modules are listed too.
    pub import_time: u8,
    pub optimize: u8,
    pub verbose: u8,
    /// Only `sys.flags` shows it, as in a release build of CPython.
    pub parser_debug: bool,
    /// Overrides `hash_seed`.
    pub always_random_hashes: bool,
    pub context_aware_warnings: bool,
    pub dev_mode: bool,
    pub dont_write_bytecode: bool,
    pub fault_handler: bool,
    /// How many frames `tracemalloc` keeps from the start. With none it is off.
    pub traced_frames: u16,
    pub ignore_environment: bool,
    /// Accepts the statements `x++` and `x--`.
    pub increment: bool,
    /// `-X check_heap`.
    pub check_heap: bool,
    /// `-X disable`.
    pub disabled: crate::Disabled,
    /// `-X optimizer`.
    pub pace: crate::Pace,
    /// Shows a prompt after the program, if standard input is interactive.
    pub inspect: bool,
    /// Takes standard input as interactive even if it is no terminal.
    pub interactive: bool,
    pub isolated: bool,
    pub no_site: bool,
    pub no_user_site: bool,
    /// Only `sys.flags` and the name of the default encoding show it: text is UTF-8 either way.
    pub no_utf8_mode: bool,
    /// Whether to set the locale for text, which the whole process shares, from the environment.
    pub adopts_locale: bool,
    pub quiet: bool,
    /// Keeps the program's own folder off `sys.path`.
    pub safe_path: bool,
    pub thread_inherit_context: bool,
    pub unbuffered: bool,
    pub warn_default_encoding: bool,
}

impl Config {
    /// Names the bytecode caches. Each dialect has its own, so that none runs another's code.
    pub fn cache_tag(&self) -> &'static str {
        if self.increment { "taipan-314-increment" } else { "taipan-314" }
    }

    /// What follows the `=` of an `-X` option, which is empty if it has none.
    pub fn extra_option(&self, name: &str) -> Option<&[u8]> {
        self.extra_options.iter().rev().find_map(|option| {
            match option.strip_prefix(name.as_bytes())? {
                [] => Some(&[][..]),
                rest => rest.strip_prefix(b"="),
            }
        })
    }
}
