//! Looks for a module's file in a list of folders.

use taipan_builtins::os::fs_encode;
use taipan_library::File;
use taipan_object::prelude::*;

use crate::host;
use crate::installation::status;

pub enum Outcome {
    Found(Found),
    Missing,
    /// The answer depends on something other than folders of `.py` files.
    NeedsImportlib,
}

pub struct Found {
    pub path: Vec<u8>,
    /// The folder of a package.
    pub folder: Option<Vec<u8>>,
}

/// The file of the embedded library at an absolute path.
pub fn embedded(path: &Text) -> Option<&'static File> {
    taipan_library::find(path.as_str()?.strip_prefix(taipan_library::ROOT)?.strip_prefix('/')?)
}

/// `None` for text that no path can have.
fn encode(vm: &Vm, text: &Str) -> Option<Vec<u8>> {
    fs_encode(vm, text).map_err(|raised| vm.catch(raised)).ok()
}

/// The file that CPython 3.14 would load the module from, as a C extension.
pub fn find_extension(vm: &Vm, name: &Str, folders: &Value) -> PyResult<Option<Vec<u8>>> {
    let Some(name) = encode(vm, name) else { return Ok(None) };
    let last_part = name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    let tagged = format!(".cpython-314-{}-linux-gnu.so", std::env::consts::ARCH);
    for folder in vm.to_vec(folders)?.iter().filter_map(|it| absolute(vm, it.as_str()?)) {
        for suffix in [&tagged, ".abi3.so", ".so"] {
            let path = [&folder, &b"/"[..], last_part, suffix.as_bytes()].concat();
            if status(vm, &path).is_ok_and(|status| status.is_regular_file()) {
                return Ok(Some(path));
            }
        }
    }
    Ok(None)
}

pub fn find(vm: &Vm, name: &Str, folders: &Value) -> PyResult<Outcome> {
    let Some(name) = encode(vm, name).filter(|name| !name.is_empty() && !name.contains(&b'/'))
    else {
        return Ok(Outcome::Missing);
    };
    let mut may_be_namespace = false;
    for folder in vm.items(folders)? {
        let Some(folder) = folder?.as_str().and_then(|folder| absolute(vm, folder)) else {
            continue;
        };
        let stem = [&folder[..], &name].join(&b'/');
        let with = |suffix: &str| [&stem, suffix.as_bytes()].concat();
        let is_embedded = folder.starts_with(taipan_library::ROOT.as_bytes());
        let is_file = |suffix| match is_embedded {
            true => Text::from_bytes(&with(suffix)).and_then(embedded).is_some(),
            false => status(vm, &with(suffix)).is_ok_and(|status| status.is_regular_file()),
        };
        let is_folder = is_embedded
            || match status(vm, &stem) {
                Err(error) if error.errno() == taipan_host::sys::ENOTDIR => {
                    return Ok(Outcome::NeedsImportlib);
                }
                found => found.is_ok_and(|status| status.is_directory()),
            };
        if is_folder && is_file("/__init__.py") {
            return Ok(Outcome::Found(Found { path: with("/__init__.py"), folder: Some(stem) }));
        } else if is_folder && is_file("/__init__.pyc") {
            return Ok(Outcome::NeedsImportlib);
        } else if is_file(".py") {
            return Ok(Outcome::Found(Found { path: with(".py"), folder: None }));
        } else if is_file(".pyc") {
            return Ok(Outcome::NeedsImportlib);
        }
        may_be_namespace |= is_folder && !is_embedded;
    }
    Ok(if may_be_namespace { Outcome::NeedsImportlib } else { Outcome::Missing })
}

/// With no slash at its end.
fn absolute(vm: &Vm, folder: &Str) -> Option<Vec<u8>> {
    let mut path = encode(vm, folder)?;
    if !path.starts_with(b"/") {
        let relative = if path == b"." { &[] } else { &path[..] };
        path = [&host(vm).files().ok()?.working_directory().ok()?[..], relative].join(&b'/');
    }
    while path.pop_if(|byte| *byte == b'/').is_some() {}
    Some(path)
}
