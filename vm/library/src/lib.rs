//! The pure-Python half of the standard library, compiled when Taipan is built.
//!
//! The index holds offsets and not pointers, so nothing here is relocated or even paged in until
//! it is looked up.

mod root;

pub use root::ROOT;

/// Every file's code and source.
pub static DATA: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.bin"));
static PATHS: &str = include_str!(concat!(env!("OUT_DIR"), "/paths.txt"));
static MODULES: &[File] = &include!(concat!(env!("OUT_DIR"), "/modules.rs"));
static FOLDER: &[File] = &include!(concat!(env!("OUT_DIR"), "/folder.rs"));

type Extent = (usize, usize);

pub struct File {
    path: Extent,
    source: Extent,
    code: Extent,
}

impl File {
    /// Relative to [`ROOT`].
    pub fn path(&self) -> &'static str {
        &PATHS[self.path.0..self.path.1]
    }

    pub fn source(&self) -> &'static [u8] {
        &DATA[self.source.0..self.source.1]
    }

    /// The module's code, in the `marshal` format. A data file has none.
    pub fn code(&self) -> &'static [u8] {
        &DATA[self.code.0..self.code.1]
    }
}

/// `path` is relative to [`ROOT`], as in `json/decoder.py`.
pub fn find(path: &str) -> Option<&'static File> {
    FOLDER.binary_search_by(|file| file.path().cmp(path)).ok().map(|index| &FOLDER[index])
}

/// The `.py` files, in the order of their paths.
pub fn files() -> &'static [File] {
    MODULES
}

/// The `.py` files and the data files, in the order of their paths.
pub fn folder() -> &'static [File] {
    FOLDER
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_found_by_its_path() {
        assert!(
            folder().iter().all(|file| find(file.path()).is_some_and(|it| std::ptr::eq(it, file)))
        );
        assert!(find("json/decoder.py").is_some());
        assert!(find("json").is_none());
    }

    #[test]
    fn paths_name_no_other_implementation() {
        for path in ["site.py", "sysconfig/__init__.py"] {
            let source = String::from_utf8_lossy(find(path).unwrap().source());
            assert!(
                !source.contains("lib/rustpython") && !source.contains("'RustPython'"),
                "{path}"
            );
        }
    }
}
