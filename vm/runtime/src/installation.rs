//! Where the executable is, and which virtual environment and library folders go with it.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use taipan_host::Status;
use taipan_library::ROOT;
use taipan_object::prelude::*;

use crate::{config, host, site};

/// Where a prefix keeps its library.
pub const LIBRARY: &[u8] = b"lib/python3.14";

pub fn status(vm: &Vm, path: &[u8]) -> taipan_host::Result<Status> {
    host(vm).files()?.status(CString::new(path).unwrap_or_default().as_c_str().into(), true)
}

pub fn join(parts: &[&[u8]]) -> Vec<u8> {
    parts.join(&b'/')
}

pub fn exists(vm: &Vm, parts: &[&[u8]]) -> bool {
    status(vm, &join(parts)).is_ok()
}

/// The running program, with links resolved.
pub fn real_executable(vm: &Vm) -> Option<Vec<u8>> {
    host(vm).environment().ok()?.executable().ok()
}

/// As [`real_executable`], but for a copy in a virtual environment, the program that it is a copy of.
pub fn base_executable(vm: &Vm) -> Option<Vec<u8>> {
    let real = real_executable(vm)?;
    let original = || {
        let above = Path::new(OsStr::from_bytes(&real)).parent()?.parent()?.as_os_str();
        setting(vm, above.as_bytes(), b"executable")
    };
    original().or(Some(real))
}

/// A value in the `pyvenv.cfg` of a virtual environment.
pub fn setting(vm: &Vm, environment: &[u8], key: &[u8]) -> Option<Vec<u8>> {
    let settings = host(vm).files().ok()?.read(&join(&[environment, b"pyvenv.cfg"])).ok()?;
    settings.rsplit(|&byte| byte == b'\n').find_map(|line| {
        let mut sides = line.splitn(2, |&byte| byte == b'=').map(<[u8]>::trim_ascii);
        sides.next().filter(|name| name.eq_ignore_ascii_case(key))?;
        sides.next().map(<[u8]>::to_vec)
    })
}

/// Empty for a folder that cannot be read.
pub fn names_in(vm: &Vm, folder: &[u8]) -> Vec<Vec<u8>> {
    let list = || host(vm).files().ok()?.list(CString::new(folder).ok()?.as_c_str().into()).ok();
    list().unwrap_or_default().into_iter().map(|entry| entry.name).collect()
}

/// The path that the program was started by, which in a virtual environment is a link.
pub fn executable(vm: &Vm) -> Option<&[u8]> {
    struct Executable(Option<Vec<u8>>);
    let find = || Executable(started_by(vm).or_else(|| real_executable(vm)));
    vm.state_or_else(find).0.as_deref()
}

fn started_by(vm: &Vm) -> Option<Vec<u8>> {
    let name = config(vm).command_line.first()?;
    let path = if name.contains(&b'/') {
        name.clone()
    } else {
        // The parent may have made the name up, so it counts only if it leads to this program.
        let identity = |path: &[u8]| status(vm, path).ok().map(|it| (it.device, it.inode));
        let own = identity(&real_executable(vm)?)?;
        let folders = host(vm).environment().ok()?.get("PATH")?;
        let mut paths = folders.split(|&byte| byte == b':').map(|folder| join(&[folder, name]));
        paths.find(|path| identity(path) == Some(own))?
    };
    Some(std::path::absolute(OsStr::from_bytes(&path)).ok()?.as_os_str().as_bytes().to_vec())
}

/// The one that the executable is in, or else the active one if it was made for Python 3.14.
pub fn virtual_environment(vm: &Vm) -> Option<&[u8]> {
    let is_environment = |folder: &&[u8]| exists(vm, &[folder, b"pyvenv.cfg"]);
    let above = executable(vm).and_then(|it| Path::new(OsStr::from_bytes(it)).parent()?.parent());
    above.map(|folder| folder.as_os_str().as_bytes()).filter(is_environment).or_else(|| {
        let active = config(vm).active_environment.as_deref();
        active.filter(is_environment).filter(|folder| exists(vm, &[folder, LIBRARY]))
    })
}

pub fn base_prefix(vm: &Vm) -> &[u8] {
    let embedded = &ROOT.as_bytes()[..ROOT.len() - LIBRARY.len() - "/".len()];
    config(vm).base_prefix.as_deref().unwrap_or(embedded)
}

/// `sys.path`, before any import of `site`.
pub fn search_path(vm: &Vm) -> Vec<Vec<u8>> {
    let config = config(vm);
    let installed = config.base_prefix.as_ref().map(|prefix| join(&[prefix, LIBRARY]));
    let (library, packages) = ([ROOT.into()], site::added_packages(vm));
    [config.home.as_slice(), &config.search_path, installed.as_slice(), &library, packages].concat()
}
