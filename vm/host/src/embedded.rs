//! A read-only folder that is inside the executable, and that calls on paths see as any other.

use std::ffi::CStr;
use std::sync::OnceLock;

use crate::{Descriptors, DirectoryEntry, Error, Fd, Result, Status};

/// The path below the root, and the contents, of the file with an index. They are sorted by path.
type FileAt = fn(usize) -> Option<(&'static str, &'static [u8])>;

/// Like the executable, this is the same for every VM.
static FOLDER: OnceLock<(&str, FileAt)> = OnceLock::new();

/// Shows the files under the absolute path `root`. Only the first call has an effect.
pub fn embed_folder(root: &'static str, file_at: FileAt) {
    FOLDER.get_or_init(|| (root, file_at));
}

pub(crate) struct Node {
    inode: u64,
    /// `None` for a folder.
    contents: Option<&'static [u8]>,
    children: Vec<DirectoryEntry>,
}

/// Tells a folder from its first file, and from the folders between them.
fn inode(first_file: usize, path_length: usize) -> u64 {
    (first_file as u64 + 1) << 16 | path_length as u64
}

/// `None` for a path outside the folder.
pub(crate) fn find(path: &CStr) -> Option<Result<Node>> {
    let (root, file_at) = FOLDER.get()?;
    let below = path.to_bytes().strip_prefix(root.as_bytes())?;
    let below = str::from_utf8(below).ok().filter(|it| it.is_empty() || it.starts_with('/'))?;
    let mut parts = Vec::new();
    for part in below.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    let prefix: String = parts.into_iter().flat_map(|part| [part, "/"]).collect();
    let mut folder = None;
    for (index, (path, contents)) in (0..).map_while(file_at).enumerate() {
        if prefix.strip_suffix('/') == Some(path) {
            let inode = inode(index, path.len());
            return Some(Ok(Node { inode, contents: Some(contents), children: Vec::new() }));
        }
        let Some(rest) = path.strip_prefix(&prefix) else { continue };
        let (name, kind) =
            rest.split_once('/').map_or((rest, libc::S_IFREG), |it| (it.0, libc::S_IFDIR));
        let own = inode(index, prefix.len().saturating_sub(1));
        let Node { children, .. } =
            folder.get_or_insert(Node { inode: own, contents: None, children: Vec::new() });
        if children.last().is_none_or(|last| last.name != name.as_bytes()) {
            let inode = inode(index, prefix.len() + name.len());
            children.push(DirectoryEntry { name: name.into(), inode, kind: Some(kind) });
        }
    }
    Some(folder.ok_or(Error::Os(libc::ENOENT)))
}

impl Node {
    pub fn status(self) -> Status {
        // As on a read-only mount, so that a copy that keeps the mode can be written.
        let mode = self.contents.map_or(libc::S_IFDIR | 0o755, |_| libc::S_IFREG | 0o644);
        let size = self.contents.map_or(0, |contents| contents.len() as i64);
        Status { mode, size, inode: self.inode, links: 1, ..Status::default() }
    }

    pub fn check_access(self, mode: i32) -> Result<()> {
        if mode & libc::W_OK == 0 { Ok(()) } else { Err(Error::Os(libc::EROFS)) }
    }

    pub fn list(self) -> Result<Vec<DirectoryEntry>> {
        self.contents.map_or(Ok(self.children), |_| Err(Error::Os(libc::ENOTDIR)))
    }

    /// The descriptor is that of a copy in memory.
    pub fn open(self, flags: i32) -> Result<Fd> {
        if flags & libc::O_ACCMODE != libc::O_RDONLY {
            return Err(Error::Os(libc::EROFS));
        }
        let (contents, descriptors) =
            (self.contents.ok_or(Error::Os(libc::EISDIR))?, Descriptors(&crate::OPEN));
        let fd = descriptors.memory_file(c"embedded", libc::MFD_CLOEXEC)?;
        let filled =
            descriptors.write_all(fd, contents).and(descriptors.seek(fd, 0, libc::SEEK_SET));
        filled.map(|_| fd).inspect_err(|_| _ = descriptors.close(fd))
    }
}
