//! Each module imports only from the layers above it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: &[&str] = &[
    "machine",
    "stream",
    "frame",
    "observers",
    "link",
    "handlers",
    "record",
    "events",
    "introspect",
    "intercept",
];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn rank(name: &str) -> usize {
    let name = name.trim_end_matches(".rs");
    LAYERS.iter().position(|layer| *layer == name).unwrap_or_else(|| panic!("{name} is no layer"))
}

#[test]
fn no_import_runs_against_the_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for path in sources(root.clone()).into_iter().filter(|path| *path != root.join("lib.rs")) {
        let own = path.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        for rest in fs::read_to_string(&path).unwrap().split("crate::").skip(1) {
            // A group names no more than its first line does.
            let names = rest
                .strip_prefix('{')
                .map_or(vec![rest], |group| group.lines().next().unwrap().split(", ").collect());
            for name in names.iter().filter_map(|it| it.split(|c: char| !c.is_alphabetic()).next())
            {
                assert!(rank(name) <= rank(own), "{} imports {name}", path.display());
            }
        }
    }
}
