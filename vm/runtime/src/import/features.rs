//! The native modules that a host can leave out of its build.

/// Each Cargo feature, whether it is on, and the modules that need it.
const FEATURES: [(&str, bool, &[&str]); 5] = [
    ("cjk", cfg!(feature = "cjk"), &["_multibytecodec"]),
    ("compression", cfg!(feature = "compression"), &["_bz2", "_lzma", "_zstd", "zlib"]),
    ("ctypes", cfg!(feature = "ctypes"), &["_ctypes"]),
    ("sqlite", cfg!(feature = "sqlite"), &["_sqlite3"]),
    ("tls", cfg!(feature = "tls"), &["_ssl"]),
];

/// The feature for want of which this build lacks a module.
pub(super) fn lacking(module: &taipan_text::Text) -> Option<&'static str> {
    let needs = |modules: &[&str]| modules.iter().any(|it| module == *it);
    FEATURES.into_iter().find(|(_, is_on, modules)| !is_on && needs(modules)).map(|found| found.0)
}
