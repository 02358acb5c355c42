//! Listing directories.

use std::ffi::CString;

use taipan_builtins::os::{OrRaise, blocking};
use taipan_builtins::shared::GENERIC;
use taipan_host::{At, DirectoryEntry, Fd, Files, Listing, sys};
use taipan_object::prelude::*;

use super::status::to_struct;
use crate::offload::Exclusive;
use crate::system::{Path, Target, files};

/// A directory that was asked for by name or by descriptor.
struct Folder {
    path: Path,
    fd: Option<Fd>,
}

impl Folder {
    /// Raises the audit event, and makes a host call on the directory.
    fn open<T: Send>(
        vm: &Vm,
        event: &str,
        target: Option<Target>,
        call: impl Fn(Files, At<'_>) -> taipan_host::Result<T> + Sync,
    ) -> PyResult<(Folder, T)> {
        let shown = target.as_ref().map(Target::shown);
        vm.audit(event, || (shown.clone(),))?;
        let folder = match target {
            Some(Target::Named(path)) => Folder { path, fd: None },
            Some(Target::Open(fd)) => Folder { path: Path::current_directory(vm), fd: Some(fd) },
            None => Folder { path: Path::current_directory(vm), fd: None },
        };
        let (files, at) = (files(vm)?, At::new(folder.fd, &folder.path.name));
        let opened =
            blocking(vm, || call(files, at))?.or_raise_for(vm, shown.as_ref().as_slice())?;
        Ok((folder, opened))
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

#[derive(Payload)]
#[payload(SCAN)]
struct Scan {
    folder: Untraced<Folder>,
    listing: Counted<Exclusive<Listing>>,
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
    fn __next__(vm: &Vm, scan: &Native<Scan>) -> PyResult<Option<Ref<Native<Entry>>>> {
        let listing = &mut *scan.listing.claim(vm)?;
        while listing.entries.is_empty() && listing.is_open() {
            let files = files(vm)?;
            let outcome = blocking(vm, || files.read_listing(listing))?;
            outcome.or_raise_for(vm, &[&scan.folder.path.shown])?;
            let footprint = listing.entries.iter().map(|it| size_of_val(it) + it.name.len()).sum();
            scan.listing.footprint.set(footprint);
            vm.note_growth(footprint);
        }
        Ok(listing.entries.pop_front().map(|listed| vm.new_native(scan.folder.entry(vm, listed))))
    }

    /// End the iteration, and close the directory.
    #[method(alias = "__exit__")]
    fn close(vm: &Vm, scan: &Native<Scan>, _args: &[Value]) -> PyResult<()> {
        let mut listing = std::mem::take(&mut *scan.listing.claim(vm)?);
        scan.listing.footprint.set(0);
        files(vm)?.close_listing(&mut listing).or_raise(vm)
    }

    #[method]
    fn __del__(vm: &Vm, scan: &Native<Scan>) -> PyResult<()> {
        if !scan.listing.claim(vm)?.is_open() {
            return Ok(());
        }
        close(vm, scan, &[])?;
        let message = format!("unclosed scandir iterator {}", vm.describe(&scan.to_value()));
        vm.warn(Builtin::ResourceWarning, &message)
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
        let (folder, entries) = Folder::open(vm, "os.listdir", path, |files, at| files.list(at))?;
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
        let (folder, listing) =
            Folder::open(vm, "os.scandir", path, |files, at| files.open_listing(at))?;
        let footprint = listing.entries.len() * size_of::<DirectoryEntry>();
        let listing = Exclusive::new(listing, footprint);
        Ok(vm.new_native(Scan { folder: Untraced(folder), listing }).into())
    }
}
