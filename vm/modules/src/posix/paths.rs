//! Making, moving and removing files by name.

use taipan_builtins::os::{OrRaise, blocking, fs_decode};
use taipan_host::{At, Fd, Files, sys};
use taipan_object::prelude::*;

use crate::system::{Fileno, Path, Target, descriptors, files, shown_folder};

/// Makes a host call on one path, which the error names.
fn on_path<T: Send>(
    vm: &Vm,
    path: &Path,
    folder: Option<Fd>,
    call: impl Fn(Files, At<'_>) -> taipan_host::Result<T> + Sync,
) -> PyResult<T> {
    let (files, at) = (files(vm)?, At::new(folder, &path.name));
    blocking(vm, || call(files, at))?.or_raise_for(vm, &[&path.shown])
}

#[natives]
pub(super) mod functions {
    /// Return the `str` or `bytes` that a path-like object stands for.
    #[function]
    fn fspath(vm: &Vm, #[named] path: &Value) -> PyResult {
        taipan_builtins::os::fspath(vm, path)
    }

    /// Open a file, and return a descriptor that child programs do not inherit.
    #[function]
    fn open(
        vm: &Vm,
        #[named] path: Path,
        flags: i32,
        #[default(511)] mode: u32,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult<Fd> {
        vm.audit("open", || (&path.shown, (), flags | sys::O_CLOEXEC))?;
        on_path(vm, &path, dir_fd, |files, at| files.open(at, flags, mode))
    }

    /// Make a directory.
    #[function]
    fn mkdir(
        vm: &Vm,
        #[named] path: Path,
        #[default(511)] mode: u32,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult<()> {
        vm.audit("os.mkdir", || (&path.shown, mode, shown_folder(dir_fd)))?;
        on_path(vm, &path, dir_fd, |files, at| files.make_directory(at, mode))
    }

    /// Make a named pipe.
    #[function]
    fn mkfifo(
        vm: &Vm,
        #[named] path: Path,
        #[default(438)] mode: u32,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult<()> {
        on_path(vm, &path, dir_fd, |files, at| files.make_fifo(at, mode))
    }

    /// Make a file, a device or a named pipe, as the mode says.
    #[function]
    fn mknod(
        vm: &Vm,
        #[named] path: Path,
        #[default(384)] mode: u32,
        #[default(0)] device: u64,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult<()> {
        on_path(vm, &path, dir_fd, |files, at| files.make_node(at, mode, device))
    }

    /// Change the root directory.
    #[function]
    fn chroot(vm: &Vm, #[named] path: Path) -> PyResult<()> {
        files(vm)?.change_root(&path.name).or_raise_for(vm, &[&path.shown])
    }

    /// Wait until all files are on their disks.
    #[function]
    fn sync(vm: &Vm) -> PyResult<()> {
        let files = files(vm)?;
        vm.without_turn(|| files.sync_all()).or_raise(vm)
    }

    /// Remove a file.
    #[function(alias = "remove")]
    fn unlink(
        vm: &Vm,
        #[named] path: Path,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult<()> {
        vm.audit("os.remove", || (&path.shown, shown_folder(dir_fd)))?;
        on_path(vm, &path, dir_fd, |files, at| files.remove(at))
    }

    /// Remove an empty directory.
    #[function]
    fn rmdir(
        vm: &Vm,
        #[named] path: Path,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult<()> {
        vm.audit("os.rmdir", || (&path.shown, shown_folder(dir_fd)))?;
        on_path(vm, &path, dir_fd, |files, at| files.remove_directory(at))
    }

    /// Move a file, replacing any that has the new name.
    #[function(alias = "replace")]
    fn rename(
        vm: &Vm,
        #[named] src: Path,
        dst: Path,
        #[keyword]
        #[or_none]
        src_dir_fd: Option<Fd>,
        #[or_none] dst_dir_fd: Option<Fd>,
    ) -> PyResult<()> {
        vm.audit("os.rename", || {
            (&src.shown, &dst.shown, shown_folder(src_dir_fd), shown_folder(dst_dir_fd))
        })?;
        let (from, to) = (At::new(src_dir_fd, &src.name), At::new(dst_dir_fd, &dst.name));
        files(vm)?.rename(from, to).or_raise_for(vm, &[&src.shown, &dst.shown])
    }

    /// Give a file a second name.
    #[function]
    fn link(
        vm: &Vm,
        #[named] src: Path,
        dst: Path,
        #[keyword]
        #[or_none]
        src_dir_fd: Option<Fd>,
        #[or_none] dst_dir_fd: Option<Fd>,
        #[default(true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        vm.audit("os.link", || {
            (&src.shown, &dst.shown, shown_folder(src_dir_fd), shown_folder(dst_dir_fd))
        })?;
        let (from, to) = (At::new(src_dir_fd, &src.name), At::new(dst_dir_fd, &dst.name));
        files(vm)?.link(from, to, follow_symlinks).or_raise_for(vm, &[&src.shown, &dst.shown])
    }

    /// Make `dst` a symbolic link to `src`.
    #[function]
    fn symlink(
        vm: &Vm,
        #[named] src: Path,
        dst: Path,
        #[default(false)] _target_is_directory: bool,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult<()> {
        vm.audit("os.symlink", || (&src.shown, &dst.shown, shown_folder(dir_fd)))?;
        let made = files(vm)?.symbolic_link(&src.name, At::new(dir_fd, &dst.name));
        made.or_raise_for(vm, &[&src.shown, &dst.shown])
    }

    /// Return what a symbolic link points to.
    #[function]
    fn readlink(
        vm: &Vm,
        #[named] path: Path,
        #[keyword]
        #[or_none]
        dir_fd: Option<Fd>,
    ) -> PyResult {
        Ok(path.in_kind(vm, &on_path(vm, &path, dir_fd, |files, at| files.read_link(at))?))
    }

    /// Give a file a size.
    #[function]
    fn truncate(vm: &Vm, #[named] path: Target, length: i64) -> PyResult<()> {
        vm.audit("os.truncate", || (path.shown(), length))?;
        match path {
            Target::Open(fd) => descriptors(vm)?.truncate(fd, length).or_raise(vm),
            Target::Named(path) => {
                files(vm)?.truncate(&path.name, length).or_raise_for(vm, &[&path.shown])
            }
        }
    }

    /// Change the working directory.
    #[function]
    fn chdir(vm: &Vm, #[named] path: Target) -> PyResult<()> {
        vm.audit("os.chdir", || (path.shown(),))?;
        let outcome = match &path {
            Target::Open(fd) => files(vm)?.change_directory_to_open(*fd),
            Target::Named(path) => files(vm)?.change_directory(&path.name),
        };
        outcome.or_raise_for(vm, &[&path.shown()])
    }

    /// Change the working directory to one that is open.
    #[function]
    fn fchdir(vm: &Vm, #[named] fd: Fileno) -> PyResult<()> {
        vm.audit("os.chdir", || (fd.0,))?;
        files(vm)?.change_directory_to_open(fd.0).or_raise(vm)
    }

    /// Return the working directory.
    #[function]
    fn getcwd(vm: &Vm) -> PyResult<Ref<Str>> {
        Ok(fs_decode(vm, &getcwdb(vm)?))
    }

    /// Return the working directory as bytes.
    #[function]
    fn getcwdb(vm: &Vm) -> PyResult<Vec<u8>> {
        files(vm)?.working_directory().or_raise(vm)
    }
}
