//! The attributes of `sys` that describe the VM and how it was started.

use taipan_builtins::os::fs_decode;
use taipan_builtins::struct_sequence;
use taipan_object::prelude::*;

use crate::{VERSION, config, import, installation};

pub use attributes::MEMBERS;

struct_sequence! {
    /// The version of the language, or of the implementation.
    pub static VERSION_INFO = "sys.version_info" [major minor micro releaselevel serial] sealed;
}
struct_sequence! {
    /// The settings from the command line and the environment.
    pub static FLAGS = "sys.flags" [
        debug inspect interactive optimize dont_write_bytecode no_user_site no_site
        ignore_environment verbose bytes_warning quiet hash_randomization isolated dev_mode
        utf8_mode warn_default_encoding safe_path int_max_str_digits
    ] hidden [gil thread_inherit_context context_aware_warnings] sealed;
}
struct_sequence! {
    /// The range and precision of `float`.
    pub static FLOAT_INFO = "sys.float_info" [
        max max_exp max_10_exp min min_exp min_10_exp dig mant_dig epsilon radix rounds
    ] sealed;
}
struct_sequence! {
    /// The representation of `int`, and the limits on its conversion to text.
    pub static INT_INFO = "sys.int_info" [
        bits_per_digit sizeof_digit default_max_str_digits str_digits_check_threshold
    ] sealed;
}
struct_sequence! {
    /// The parameters of hashing.
    pub static HASH_INFO = "sys.hash_info" [
        width modulus inf nan imag algorithm hash_bits seed_bits cutoff
    ] sealed;
}
struct_sequence! {
    /// The implementation of threads.
    pub static THREAD_INFO = "sys.thread_info" [name lock version] sealed;
}

/// Makes a struct sequence of values of any types.
macro_rules! record {
    ($vm:ident, $class:ident: $($field:expr),*) => {
        Ok(struct_sequence::new($vm, &$class, &[$($vm.value($field)?),*]))
    };
}

fn version_record(vm: &Vm, [major, minor, micro]: [u8; 3]) -> PyResult {
    record!(vm, VERSION_INFO: major, minor, micro, "final", 0)
}

const fn hexadecimal([major, minor, micro]: [u8; 3]) -> u32 {
    u32::from_be_bytes([major, minor, micro, 0xf0])
}

fn strings(vm: &Vm, items: &[Vec<u8>]) -> Vec<Value> {
    items.iter().map(|item| fs_decode(vm, item).into()).collect()
}

fn sorted_names<'n>(vm: &Vm, names: impl Iterator<Item = &'n str>) -> Ref<Tuple> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    vm.new_tuple_from(names.into_iter().map(|name| vm.intern(name).into()))
}

static JIT: ModuleDef = ModuleDef::new("sys._jit", "Tells of the JIT compiler: Taipan has none.")
    .members(&[jit::MEMBERS]);

#[natives]
mod jit {
    /// Return False.
    #[function(alias = "is_enabled", alias = "is_active")]
    fn is_available() -> bool {
        false
    }
}

#[natives]
mod attributes {
    #[constant(name = "abiflags", alias = "_framework")]
    const NOTHING: &str = "";
    #[constant(name = "api_version")]
    const API_VERSION: u32 = 1013;
    #[constant(name = "byteorder")]
    const BYTE_ORDER: &str = if cfg!(target_endian = "little") { "little" } else { "big" };
    #[constant(name = "copyright")]
    const COPYRIGHT: &str = "Taipan is under the MIT licence.\n\
        Its standard library is copyright (c) 2001 Python Software Foundation.";
    #[constant(name = "float_repr_style")]
    const FLOAT_REPR_STYLE: &str = "short";
    #[constant(name = "hexversion")]
    const HEX_VERSION: u32 = hexadecimal(VERSION);
    #[constant(name = "maxsize")]
    const MAX_SIZE: isize = isize::MAX;
    #[constant(name = "maxunicode")]
    const MAX_UNICODE: u32 = char::MAX as u32;
    #[constant(name = "platform")]
    const PLATFORM: &str = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    #[constant(name = "platlibdir")]
    const LIBRARY_FOLDER: &str = "lib";
    #[constant(name = "_stdlib_dir")]
    const LIBRARY: &str = taipan_library::ROOT;

    #[constant(alias = "base_exec_prefix")]
    fn base_prefix(vm: &Vm) -> Ref<Str> {
        fs_decode(vm, installation::base_prefix(vm))
    }

    #[constant(alias = "exec_prefix")]
    fn prefix(vm: &Vm) -> Ref<Str> {
        installation::virtual_environment(vm)
            .map_or_else(|| base_prefix(vm), |it| fs_decode(vm, it))
    }

    #[constant]
    fn _home(vm: &Vm) -> Option<Ref<Str>> {
        crate::site::home(vm).map(|path| fs_decode(vm, &path))
    }

    #[constant]
    fn executable(vm: &Vm) -> Ref<Str> {
        fs_decode(vm, installation::executable(vm).unwrap_or_default())
    }

    #[constant]
    fn _base_executable(vm: &Vm) -> Ref<Str> {
        let real =
            installation::virtual_environment(vm).and_then(|_| installation::base_executable(vm));
        real.map_or_else(|| executable(vm), |path| fs_decode(vm, &path))
    }

    #[constant]
    fn pycache_prefix(vm: &Vm) -> Option<Ref<Str>> {
        config(vm).pycache_prefix.as_ref().map(|prefix| fs_decode(vm, prefix))
    }

    /// The name, tag and revision that `platform` reports.
    #[constant]
    fn _git(vm: &Vm) -> PyResult {
        vm.value(("Taipan", "", ""))
    }

    #[constant]
    fn _jit(vm: &Vm) -> PyResult<Ref<Native<Module>>> {
        vm.new_native_module(&JIT)
    }

    #[constant]
    fn version() -> String {
        crate::version()
    }

    #[constant]
    fn version_info(vm: &Vm) -> PyResult {
        version_record(vm, VERSION)
    }

    #[constant]
    fn implementation(vm: &Vm) -> PyResult {
        let parts = [
            env!("CARGO_PKG_VERSION_MAJOR"),
            env!("CARGO_PKG_VERSION_MINOR"),
            env!("CARGO_PKG_VERSION_PATCH"),
        ];
        let version = parts.map(|part| part.parse().unwrap_or(0));
        let entries = [
            ("name", vm.value("taipan")?),
            ("cache_tag", vm.value(config(vm).cache_tag())?),
            ("version", version_record(vm, version)?),
            ("hexversion", vm.value(hexadecimal(version))?),
            ("supports_isolated_interpreters", Value::FALSE),
        ];
        taipan_builtins::new_namespace(vm, &entries)
    }

    #[constant]
    fn flags(vm: &Vm) -> PyResult {
        let (it, on) = (config(vm), u8::from);
        record!(vm, FLAGS: on(it.parser_debug), on(it.inspect), on(it.interactive), it.optimize,
            on(it.dont_write_bytecode), on(it.no_user_site), on(it.no_site),
            on(it.ignore_environment), it.verbose, it.bytes_warning, on(it.quiet),
            on(it.hash_seed != Some(0)), on(it.isolated), it.dev_mode, on(!it.no_utf8_mode),
            on(it.warn_default_encoding), it.safe_path,
            taipan_builtins::int::max_str_digits(vm).get(), 1, on(it.thread_inherit_context),
            on(it.context_aware_warnings))
    }

    #[constant]
    fn float_info(vm: &Vm) -> PyResult {
        record!(vm, FLOAT_INFO: f64::MAX, f64::MAX_EXP, f64::MAX_10_EXP, f64::MIN_POSITIVE, f64::MIN_EXP,
            f64::MIN_10_EXP, f64::DIGITS, f64::MANTISSA_DIGITS, f64::EPSILON, f64::RADIX, 1)
    }

    #[constant]
    fn int_info(vm: &Vm) -> PyResult {
        record!(vm, INT_INFO: 30, 4, 4300, crate::sys::functions::FEWEST_DIGITS)
    }

    #[constant]
    fn hash_info(vm: &Vm) -> PyResult {
        record!(vm, HASH_INFO: 64, (1_u64 << 61) - 1, 314_159, 0, 1_000_003, "siphash13", 64, 128, 0)
    }

    #[constant]
    fn thread_info(vm: &Vm) -> PyResult {
        let name = taipan_host::sys::_CS_GNU_LIBPTHREAD_VERSION;
        let version = crate::host(vm).environment().and_then(|it| it.text_setting(name));
        // Locks are of neither kind that CPython names.
        record!(vm, THREAD_INFO: "pthread", (), version.ok().map(|it| fs_decode(vm, &it)))
    }

    #[constant]
    fn argv(vm: &Vm) -> Vec<Value> {
        match &config(vm).arguments[..] {
            [] => vec![vm.empty_str().to_value()],
            arguments => strings(vm, arguments),
        }
    }

    #[constant]
    fn orig_argv(vm: &Vm) -> Vec<Value> {
        strings(vm, &config(vm).command_line)
    }

    #[constant]
    fn warnoptions(vm: &Vm) -> Vec<Value> {
        strings(vm, &config(vm).warning_options)
    }

    #[constant]
    fn _xoptions(vm: &Vm) -> Ref<Dict> {
        let options = vm.new_dict();
        for option in &config(vm).extra_options {
            let mut parts = option.splitn(2, |&byte| byte == b'=').map(|part| fs_decode(vm, part));
            parts
                .next()
                .map(|name| options.set_name(&name, parts.next().map_or(Value::TRUE, Value::from)));
        }
        options
    }

    #[constant]
    fn dont_write_bytecode(vm: &Vm) -> bool {
        config(vm).dont_write_bytecode
    }

    #[constant]
    fn path(vm: &Vm) -> Vec<Value> {
        strings(vm, &installation::search_path(vm))
    }

    #[constant]
    fn modules(vm: &Vm) -> Ref<Dict> {
        import::modules(vm).to_ref()
    }

    #[constant]
    fn builtin_module_names(vm: &Vm) -> Ref<Tuple> {
        sorted_names(vm, import::native_names())
    }
}
