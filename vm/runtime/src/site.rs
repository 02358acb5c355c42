//! Leaves `site` out of start-up when all that it would do is to define its builtins, and to put a
//! virtual environment's packages on the path. Importing it takes longer than the rest of start-up.

use std::cell::OnceCell;

use taipan_object::prelude::*;

use crate::installation::{LIBRARY, exists, join, names_in, setting, virtual_environment};
use crate::{config, host};

/// The `site-packages` that was put on the path in place of `site`.
#[derive(Default)]
struct Added(OnceCell<Vec<u8>>);

/// Does the work of `site` if that is plain, and says whether it was. Comes before `sys` is made.
pub fn stand_in(vm: &Vm) -> bool {
    let config = config(vm);
    let customizes = |folder: &Vec<u8>| {
        exists(vm, &[folder, b"sitecustomize.py"]) || exists(vm, &[folder, b"sitecustomize"])
    };
    if config.base_prefix.is_some()
        || !config.no_user_site && has_user_packages(vm)
        || config.search_path.iter().any(customizes)
    {
        return false;
    }
    let Some(environment) = virtual_environment(vm) else { return true };
    let packages = join(&[environment, LIBRARY, b"site-packages"]);
    let is_hook = |name: &Vec<u8>| {
        name.ends_with(b".pth")
            || name.starts_with(b"sitecustomize")
            || name.starts_with(b"usercustomize")
    };
    is_tidy(&[config.search_path.as_slice(), std::slice::from_ref(&packages)].concat())
        && exists(vm, &[&packages, b"."])
        && !names_in(vm, &packages).iter().any(is_hook)
        && vm.state::<Added>().0.set(packages).is_ok()
}

pub fn added_packages(vm: &Vm) -> &[Vec<u8>] {
    vm.state::<Added>().0.get().map_or(&[], std::slice::from_ref)
}

/// `sys._home`.
pub fn home(vm: &Vm) -> Option<Vec<u8>> {
    added_packages(vm).first()?;
    setting(vm, virtual_environment(vm)?, b"home")
}

/// Whether `site` would leave these absolute paths as they are.
fn is_tidy(paths: &[Vec<u8>]) -> bool {
    paths.iter().enumerate().all(|(position, path)| {
        !paths[..position].contains(path) && !path.split(|&it| it == b'/').any(|it| it == b"..")
    })
}

fn has_user_packages(vm: &Vm) -> bool {
    let variable = |name| host(vm).environment().ok()?.get(name).filter(|it| !it.is_empty());
    let base = variable("PYTHONUSERBASE").or_else(|| Some(join(&[&variable("HOME")?, b".local"])));
    base.is_some_and(|base| exists(vm, &[&base, LIBRARY, b"site-packages"]))
}
