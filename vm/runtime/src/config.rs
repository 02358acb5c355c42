//! The settings that a VM starts with.

/// The version of the language, as in `sys.version_info`.
pub const VERSION: [u8; 3] = [3, 14, 7];

/// Strings that come from the operating system are bytes, as it gave them.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// `sys.argv`, and `sys.orig_argv`.
    pub arguments: Vec<Vec<u8>>,
    pub command_line: Vec<Vec<u8>>,
    /// The folder of the program's own modules, which is searched first.
    pub home: Option<Vec<u8>>,
    /// More folders to search for modules before the embedded library.
    pub search_path: Vec<Vec<u8>>,
    pub warning_options: Vec<Vec<u8>>,
    /// The arguments of `-X`.
    pub extra_options: Vec<Vec<u8>>,
    /// `encoding:errors` for the standard streams. Either half may be empty.
    pub stream_encoding: String,
    /// Random if absent.
    pub hash_seed: Option<u64>,
    /// The limit on the digits of an `int` as text, if not the default. Zero is no limit.
    pub max_int_digits: Option<usize>,
    pub optimize: u8,
    pub unbuffered: bool,
    pub dont_write_bytecode: bool,
    pub ignore_environment: bool,
    /// Accepts the statements `x++` and `x--`.
    pub increment: bool,
    /// Shows a prompt after the program.
    pub interactive: bool,
    pub isolated: bool,
    pub no_site: bool,
    pub no_user_site: bool,
    pub quiet: bool,
    /// Keeps the program's own folder off `sys.path`.
    pub safe_path: bool,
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
