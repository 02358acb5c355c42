//! Looks for a module's file in a list of folders.

use taipan_builtins::os::fs_encode;
use taipan_library::File;
use taipan_object::prelude::*;

use crate::host;
use crate::installation::{names_in, status};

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

/// The path of `stem.so` or `stem.TAG.so`, whichever interpreter the tag is for.
fn extension_among(folder: &[u8], names: &[Vec<u8>], stem: &[u8]) -> Option<Vec<u8>> {
    let is_extension = |name: &&Vec<u8>| {
        name.strip_prefix(stem).is_some_and(|rest| rest.starts_with(b".") && rest.ends_with(b".so"))
    };
    Some([folder, names.iter().filter(is_extension).min()?].join(&b'/'))
}

/// The file that holds the module or package as a C extension.
pub fn find_extension(vm: &Vm, name: &Str, folders: &Value) -> PyResult<Option<Vec<u8>>> {
    let Some(name) = encode(vm, name) else { return Ok(None) };
    let last_part = name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
    let folders = vm.to_vec(folders)?;
    let folders = folders.iter().filter_map(|it| absolute(vm, it.as_str()?));
    Ok(folders.filter(|it| !it.starts_with(taipan_library::ROOT.as_bytes())).find_map(|folder| {
        let names = names_in(vm, &folder);
        extension_among(&folder, &names, last_part).or_else(|| {
            let package = [&folder[..], names.iter().find(|it| *it == last_part)?].join(&b'/');
            extension_among(&package, &names_in(vm, &package), b"__init__")
        })
    }))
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
