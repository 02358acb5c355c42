//! Patches the library of `rustpython-pylib`, and compiles it and `python/` into one block.

#[path = "src/root.rs"]
mod root;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use taipan_bytecode::marshal;
use taipan_compiler::{Mode, Options};
use taipan_text::Text;
use walkdir::WalkDir;

const OWN_MODULES: &str = "python";
/// Unified diffs, which are applied in the order of their names.
const PATCHES: &str = "patches";

const LEFT_OUT: [&str; 8] = [
    "_dummy_os.py",
    "_dummy_thread.py",
    "_pycodecs.py",
    "dummy_threading.py",
    "idlelib",
    "tkinter",
    "turtle.py",
    "turtledemo",
];

/// Notes for those who work on the library, and files for other systems.
const CLUTTER: [&str; 7] = [
    "README.md",
    "_pyrepl/mypy.ini",
    "ctypes/macholib/README.ctypes",
    "ctypes/macholib/fetch_macholib",
    "ctypes/macholib/fetch_macholib.bat",
    "tomllib/mypy.ini",
    "venv/scripts/nt",
];

/// Each file's contents, by its path in the library.
type Files = BTreeMap<String, Vec<u8>>;

fn read_files() -> Result<Files, Box<dyn Error>> {
    let mut files = Files::new();
    for folder in [rustpython_pylib::LIB_PATH, OWN_MODULES] {
        for entry in
            WalkDir::new(folder).into_iter().filter_entry(|it| it.file_name() != "__pycache__")
        {
            let entry = entry?;
            let path = entry.path().strip_prefix(folder)?;
            let is_left_out = LEFT_OUT.iter().chain(&CLUTTER).any(|it| path.starts_with(it));
            if entry.file_type().is_file() && !is_left_out {
                files.insert(path.display().to_string(), fs::read(entry.path())?);
            }
        }
    }
    // `license()` looks for this name.
    let licence = files.remove("PSF-LICENSE").ok_or("the library has no licence")?;
    files.insert("LICENSE.txt".into(), licence);
    Ok(files)
}

fn apply_patch(files: &mut Files, patch: &Path) -> Result<(), Box<dyn Error>> {
    let text = fs::read_to_string(patch)?;
    for part in PatchSet::parse(&text, ParseOptions::unidiff()) {
        let part = part?;
        let (FileOperation::Modify { modified: path, .. }, Some(changes)) =
            (part.operation().strip_prefix(1), part.patch().as_text())
        else {
            return Err("a patch can only change the text of a file".into());
        };
        let file = files.get_mut(&*path).ok_or(format!("the library has no {path}"))?;
        let patched = diffy::apply(str::from_utf8(file)?, changes);
        *file = patched.map_err(|error| format!("it no longer fits {path}: {error}"))?.into();
    }
    Ok(())
}

fn patched_files() -> Result<Files, Box<dyn Error>> {
    let mut files = read_files()?;
    for entry in WalkDir::new(PATCHES).min_depth(1).sort_by_file_name() {
        let patch = entry?.into_path();
        apply_patch(&mut files, &patch).map_err(|error| format!("{}: {error}", patch.display()))?;
    }
    Ok(files)
}

/// Tracebacks and warnings know the frames of the import system by these names.
fn filename(path: &str) -> String {
    match path.strip_prefix("importlib/_bootstrap").and_then(|rest| rest.strip_suffix(".py")) {
        Some(suffix) => format!("<frozen importlib._bootstrap{suffix}>"),
        None => format!("{}/{path}", root::ROOT),
    }
}

fn append(block: &mut Vec<u8>, bytes: &[u8]) -> (usize, usize) {
    block.extend_from_slice(bytes);
    (block.len() - bytes.len(), block.len())
}

fn compile(path: &str, source: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let filename = filename(path);
    let options = Options::new(Text::new(&filename), Mode::Exec);
    let unit = taipan_compiler::compile(str::from_utf8(source)?, &options, &mut Vec::new());
    Ok(marshal::write_packed(&unit.map_err(|error| format!("{path}: {error}"))?).into_vec())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={OWN_MODULES}");
    println!("cargo::rerun-if-changed={PATCHES}");
    let (mut data, mut paths) = (Vec::new(), Vec::new());
    let files = patched_files()?;

    let mut codes = BTreeMap::new();
    // The code comes first and together, since most runs read no source.
    for (path, source) in files.iter().filter(|(path, _)| path.ends_with(".py")) {
        codes.insert(path, append(&mut data, &compile(path, source)?));
    }
    let (mut modules, mut folder) = (String::new(), String::new());
    for (path, source) in &files {
        let (module, source) = (codes.get(path), append(&mut data, source));
        let (path, code) = (append(&mut paths, path.as_bytes()), module.unwrap_or(&(0, 0)));
        let entry = format!("File {{ path: {path:?}, source: {source:?}, code: {code:?} }},\n");
        folder += &entry;
        modules.extend(module.map(|_| entry));
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("library.bin"), data)?;
    fs::write(out.join("paths.txt"), paths)?;
    fs::write(out.join("modules.rs"), format!("[{modules}]"))?;
    Ok(fs::write(out.join("folder.rs"), format!("[{folder}]"))?)
}
