//! Compiles the library of `rustpython-pylib`, and the modules in `python/`, into one block.

#[path = "src/root.rs"]
mod root;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use taipan_bytecode::marshal;
use taipan_compiler::{Mode, Options};
use taipan_text::Text;
use walkdir::WalkDir;

const OWN_MODULES: &str = "python";

const LEFT_OUT: [&str; 9] = [
    "_dummy_os.py",
    "_dummy_thread.py",
    "_pycodecs.py",
    "dummy_threading.py",
    "ensurepip",
    "idlelib",
    "tkinter",
    "turtle.py",
    "turtledemo",
];

/// A file, some text in it, and the text that takes its place.
const PATCHES: &[(&str, &str, &str)] = &[
    // The executable need not be inside the active virtual environment.
    (
        "site.py",
        "        executable = sys.executable\n",
        "        executable = sys.executable if sys.prefix == sys.base_prefix else f'{sys.prefix}/bin/python'\n",
    ),
    // The error says so if the module is there as a C extension.
    (
        "importlib/_bootstrap.py",
        "raise ModuleNotFoundError(f'{_ERR_MSG_PREFIX}{name!r}', name=name)",
        "_imp._raise_missing(name, path)",
    ),
    // Only the commands that look into another process need the module that Taipan lacks.
    ("asyncio/__main__.py", "import asyncio.tools\n", "\n"),
    ("asyncio/__main__.py", "asyncio.tools.", "__import__('asyncio.tools').tools."),
    // A damaged cache is compiled again.
    (
        "importlib/_bootstrap_external.py",
        "return _compile_bytecode(bytes_data, name=fullname,
                                                 bytecode_path=bytecode_path,
                                                 source_path=source_path)",
        "try:
                            return _compile_bytecode(bytes_data, fullname, bytecode_path, source_path)
                        except (EOFError, TypeError, ValueError): pass",
    ),
    // The collector leads from a method to its class, since no program may hold a class's dict.
    (
        "trace.py",
        "dicts = [d for d in gc.get_referrers(funcs[0])\n                             if isinstance(d, dict)]\n                if len(dicts) == 1:\n                    classes = [c for c in gc.get_referrers(dicts[0])",
        "owners = gc.get_referrers(funcs[0])\n\n                if owners:\n                    classes = [c for c in owners",
    ),
    // A contained VM has no user and no working folder, and `zoneinfo` needs `sysconfig`.
    (
        "posixpath.py",
        "os.getuid()).pw_dir\n            except KeyError:",
        "os.getuid()).pw_dir\n            except (KeyError, PermissionError):",
    ),
    ("sysconfig/__init__.py", "_safe_realpath(os.getcwd())", "sys.prefix"),
    ("site.py", "'RustPython'", "'Python'"),
    ("site.py", "lib/rustpython", "lib/python"),
    ("sysconfig/__init__.py", "'RustPython'", "'Python'"),
    ("platform.py", "\"RustPython\"", "\"Taipan\""),
];

fn sources() -> Result<BTreeMap<String, String>, Box<dyn Error>> {
    let mut sources = BTreeMap::new();
    for folder in [rustpython_pylib::LIB_PATH, OWN_MODULES] {
        for entry in WalkDir::new(folder) {
            let entry = entry?;
            let path = entry.path().strip_prefix(folder)?;
            if path.extension() == Some("py".as_ref())
                && !LEFT_OUT.iter().any(|it| path.starts_with(it))
            {
                sources.insert(path.display().to_string(), fs::read_to_string(entry.path())?);
            }
        }
    }
    for &(path, old, new) in PATCHES {
        let source = sources.get_mut(path).filter(|source| source.contains(old));
        let source = source.ok_or(format!("{path} no longer contains {old}"))?;
        *source = source.replace(old, new);
    }
    Ok(sources)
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

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={OWN_MODULES}");
    let (mut data, mut paths, mut index) = (Vec::new(), Vec::new(), String::new());
    let sources = sources()?;

    let mut codes = BTreeMap::new();
    // The code comes first and together, since most runs read no source.
    for (path, source) in &sources {
        let filename = filename(path);
        let options = Options::new(Text::new(&filename), Mode::Exec);
        let unit = taipan_compiler::compile(source, &options, &mut Vec::new());
        let code = marshal::write_code(&unit.map_err(|error| format!("{path}: {error}"))?);
        codes.insert(path, append(&mut data, &code));
    }
    for (path, source) in &sources {
        let (code, source) = (codes[path], append(&mut data, source.as_bytes()));
        let path = append(&mut paths, path.as_bytes());
        writeln!(index, "File {{ path: {path:?}, source: {source:?}, code: {code:?} }},")?;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("library.bin"), data)?;
    fs::write(out.join("paths.txt"), paths)?;
    Ok(fs::write(out.join("index.rs"), format!("[{index}]"))?)
}
