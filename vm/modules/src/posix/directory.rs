//! Listing directories.

use std::cell::RefCell;
use std::ffi::CString;

use taipan_builtins::os::{OrRaise, blocking};
use taipan_builtins::shared::GENERIC;
use taipan_host::{At, DirectoryEntry, Fd, sys};
use taipan_object::prelude::*;

use super::status::to_struct;
use crate::system::{Path, Target, files};

/// A directory that was asked for by name or by descriptor.
struct Folder {
    path: Path,
    fd: Option<Fd>,
}

impl Folder {
    fn list(vm: &Vm, target: Option<Target>) -> PyResult<(Folder, Vec<DirectoryEntry>)> {
        let shown = target.as_ref().map(Target::shown);
        let folder = match target {
            Some(Target::Named(path)) => Folder { path, fd: None },
            Some(Target::Open(fd)) => Folder { path: Path::current_directory(vm), fd: Some(fd) },
            None => Folder { path: Path::current_directory(vm), fd: None },
        };
        let (files, at) = (files(vm)?, At::new(folder.fd, &folder.path.name));
        let entries = blocking(vm, || files.list(at))?;
        let entries = entries.or_raise_for(vm, shown.as_ref().as_slice())?;
        Ok((folder, entries))
    }

    fn entry(&self, vm: &Vm, listed: DirectoryEntry) -> Entry {
        let prefix = if self.fd.is_some() { &[] } else { self.path.name.as_bytes() };
        let separator: &[u8] = if prefix.is_empty() || prefix.ends_with(b"/") { b"" } else { b"/" };
        let joined = [prefix, separator, &listed.name].concat();
        Entry {
            name: self.path.in_kind(vm, &listed.name),
            path: self.path.in_kind(vm, &joined),
            location: Untraced((self.fd, CString::new(joined).unwrap_or_default())),
            inode: listed.inode,
            kind: listed.kind,
            statuses: Default::default(),
        }
    }
}

#[derive(Payload)]
#[payload(ENTRY)]
struct Entry {
    name: Value,
    path: Value,
    location: Untraced<(Option<Fd>, CString)>,
    inode: u64,
    kind: Option<u32>,
    /// Of the entry itself, and of what it links to.
    statuses: [Field; 2],
}

pub(super) static ENTRY: ClassDef = ClassDef::new("posix.DirEntry")
    .doc("A file that scandir found.")
    .payload::<Entry>()
    .members(&[entry::MEMBERS, GENERIC]);

impl Entry {
    fn status(&self, vm: &Vm, follows_links: bool) -> PyResult {
        let follows_links = follows_links && self.is_of_kind(vm, sys::S_IFLNK, false)?;
        let cache = &self.statuses[usize::from(follows_links)];
        if cache.is_empty() {
            let status =
                files(vm)?.status(At::new(self.location.0.0, &self.location.1), follows_links);
            cache.set(to_struct(vm, &status.or_raise_for(vm, &[&self.path])?)?);
        }
        Ok(cache.get_or_none())
    }

    fn is_of_kind(&self, vm: &Vm, wanted: u32, follows_links: bool) -> PyResult<bool> {
        if let Some(kind) = self.kind.filter(|kind| !follows_links || *kind != sys::S_IFLNK) {
            return Ok(kind == wanted);
        }
        let status = vm.suppress(Builtin::FileNotFoundError, self.status(vm, follows_links))?;
        let mode = status.map(|it| vm.to_integer::<u32>(&vm.get_attr(&it, "st_mode")?, "mode_t"));
        Ok(mode.transpose()?.is_some_and(|mode| mode & sys::S_IFMT == wanted))
    }
}

#[natives("DirEntry")]
mod entry {
    /// Say whether it is a directory.
    #[method]
    fn is_dir(
        vm: &Vm,
        entry: &Native<Entry>,
        #[keyword]
        #[default(true)]
        follow_symlinks: bool,
    ) -> PyResult<bool> {
        entry.is_of_kind(vm, sys::S_IFDIR, follow_symlinks)
    }

    /// Say whether it is a regular file.
    #[method]
    fn is_file(
        vm: &Vm,
        entry: &Native<Entry>,
        #[keyword]
        #[default(true)]
        follow_symlinks: bool,
    ) -> PyResult<bool> {
        entry.is_of_kind(vm, sys::S_IFREG, follow_symlinks)
    }

    /// Say whether it is a symbolic link.
    #[method]
    fn is_symlink(vm: &Vm, entry: &Native<Entry>) -> PyResult<bool> {
        entry.is_of_kind(vm, sys::S_IFLNK, false)
    }

    /// Return False: only Windows has junctions.
    #[method]
    fn is_junction(_: &Value) -> bool {
        false
    }

    /// Return what `os.stat` did at the first call.
    #[method]
    fn stat(
        vm: &Vm,
        entry: &Native<Entry>,
        #[keyword]
        #[default(true)]
        follow_symlinks: bool,
    ) -> PyResult {
        entry.status(vm, follow_symlinks)
    }

    /// Return the inode number.
    #[method]
    fn inode(entry: &Native<Entry>) -> u64 {
        entry.inode
    }

    #[method]
    fn __fspath__(entry: &Native<Entry>) -> &Value {
        &entry.path
    }

    #[method]
    fn __repr__(vm: &Vm, entry: &Native<Entry>) -> PyResult<String> {
        Ok(format!("<DirEntry {}>", vm.repr(&entry.name)?))
    }

    #[getter]
    fn name(entry: &Native<Entry>) -> &Value {
        &entry.name
    }

    #[getter]
    fn path(entry: &Native<Entry>) -> &Value {
        &entry.path
    }
}

/// The directory is read at once, so no descriptor stays open.
#[derive(Payload)]
#[payload(SCAN)]
struct Scan {
    folder: Untraced<Folder>,
    rest: RefCell<Untraced<std::vec::IntoIter<DirectoryEntry>>>,
}

static SCAN: ClassDef =
    ClassDef::new("posix.ScandirIterator").payload::<Scan>().members(&[scan::MEMBERS]);

#[natives("ScandirIterator")]
mod scan {
    #[method(alias = "__enter__")]
    fn __iter__(scan: Value) -> Value {
        scan
    }

    #[method]
    fn __next__(vm: &Vm, scan: &Native<Scan>) -> Option<Ref<Native<Entry>>> {
        let listed = scan.rest.borrow_mut().next()?;
        Some(vm.new_native(scan.folder.entry(vm, listed)))
    }

    /// End the iteration.
    #[method(alias = "__exit__")]
    fn close(scan: &Native<Scan>, _args: &[Value]) {
        scan.rest.take();
    }
}

#[natives]
pub(super) mod functions {
    /// Return the names in a directory, in no particular order.
    #[function]
    fn listdir(
        vm: &Vm,
        #[named]
        #[or_none]
        path: Option<Target>,
    ) -> PyResult<Vec<Value>> {
        let (folder, entries) = Folder::list(vm, path)?;
        Ok(entries.iter().map(|entry| folder.path.in_kind(vm, &entry.name)).collect())
    }

    /// Iterate over a `DirEntry` for each file in a directory.
    #[function]
    fn scandir(
        vm: &Vm,
        #[named]
        #[or_none]
        path: Option<Target>,
    ) -> PyResult {
        let (folder, entries) = Folder::list(vm, path)?;
        let rest = RefCell::new(Untraced(entries.into_iter()));
        Ok(vm.new_native(Scan { folder: Untraced(folder), rest }).into())
    }
}
