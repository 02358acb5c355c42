//! Extended attributes.

use taipan_builtins::buffer::Buffer;
use taipan_builtins::os::{OrRaise, fs_decode};
use taipan_host::{Files, Subject};
use taipan_object::prelude::*;

use crate::system::{Path, Target, files};

fn on_file<T>(
    vm: &Vm,
    (file, follows_links): (&Target, bool),
    call: impl FnOnce(Files, Subject<'_>) -> taipan_host::Result<T>,
) -> PyResult<T> {
    let subject = match file {
        _ if follows_links => file.subject(),
        Target::Named(path) => Subject::Link(&path.name),
        Target::Open(_) => {
            return Err(vm.value_error("cannot use fd and follow_symlinks together"));
        }
    };
    call(files(vm)?, subject).or_raise_for(vm, &[&file.shown()])
}

#[natives]
pub(super) mod functions {
    /// Return the value of an extended attribute.
    #[function]
    fn getxattr(
        vm: &Vm,
        #[named] path: Target,
        attribute: Path,
        #[keyword]
        #[default(true)]
        follow_symlinks: bool,
    ) -> PyResult<Vec<u8>> {
        vm.audit("os.getxattr", || (path.shown(), &attribute.shown))?;
        on_file(vm, (&path, follow_symlinks), |files, of| files.attribute(of, &attribute.name))
    }

    /// Return the names of a file's extended attributes.
    #[function]
    fn listxattr(
        vm: &Vm,
        #[named]
        #[or_none]
        path: Option<Target>,
        #[keyword]
        #[default(true)]
        follow_symlinks: bool,
    ) -> PyResult<Vec<Value>> {
        vm.audit("os.listxattr", || (path.as_ref().map(Target::shown),))?;
        let path = path.unwrap_or_else(|| Target::Named(Path::current_directory(vm)));
        let names = on_file(vm, (&path, follow_symlinks), |files, of| files.attribute_names(of))?;
        let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| fs_decode(vm, name).into()).collect())
    }

    /// Set an extended attribute.
    #[function]
    fn setxattr(
        vm: &Vm,
        #[named] path: Target,
        attribute: Path,
        value: Buffer,
        #[default(0)] flags: i32,
        #[keyword]
        #[default(true)]
        follow_symlinks: bool,
    ) -> PyResult<()> {
        vm.audit("os.setxattr", || {
            (path.shown(), &attribute.shown, value.bytes().to_vec(), flags)
        })?;
        on_file(vm, (&path, follow_symlinks), |files, of| {
            files.set_attribute(of, &attribute.name, &value.bytes(), flags)
        })
    }

    /// Remove an extended attribute.
    #[function]
    fn removexattr(
        vm: &Vm,
        #[named] path: Target,
        attribute: Path,
        #[keyword]
        #[default(true)]
        follow_symlinks: bool,
    ) -> PyResult<()> {
        vm.audit("os.removexattr", || (path.shown(), &attribute.shown))?;
        on_file(vm, (&path, follow_symlinks), |files, of| {
            files.remove_attribute(of, &attribute.name)
        })
    }
}
