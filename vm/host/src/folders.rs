//! The folders that a VM has been granted, and how a path is kept inside them.
//!
//! The system never resolves such a path. It is walked here one name at a time, each from the
//! descriptor of the folder before it and without following links. So neither `..` nor a link leads
//! anywhere that the same path spelled out would not, even while another process renames things.

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path};
use std::sync::Arc;

use crate::{At, Capability, Error, Files, Host, OPEN, Result};

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

const OUTSIDE: Error = Error::Denied(Capability::Files);

/// Where `zoneinfo` looks for the system's time zones. Every VM may read these folders.
pub const TIME_ZONE_FOLDERS: [&str; 4] =
    ["/usr/share/zoneinfo", "/usr/lib/zoneinfo", "/usr/share/lib/zoneinfo", "/etc/zoneinfo"];

/// What may be done in a folder, and in all that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    ReadWrite,
}

#[derive(Debug)]
pub(crate) struct Folder {
    /// Absolute, with no links and no slash at its end.
    pub path: Vec<u8>,
    /// The path that the host gave, which may pass through links.
    alias: Vec<u8>,
    fd: Arc<OwnedFd>,
    access: Access,
}

/// A name in a folder that has been granted. It must be used without following links.
pub(crate) struct Place {
    folder: Arc<OwnedFd>,
    name: CString,
    pub path: Vec<u8>,
}

impl Place {
    pub fn at(&self) -> At<'_> {
        At::new(Some(self.folder.as_raw_fd()), &self.name)
    }
}

/// A folder on the way. Those outside every grant are never looked at.
struct Level {
    /// The length of the path up to here.
    end: usize,
    granted: Option<(Arc<OwnedFd>, Access)>,
}

/// In the order in which they are popped.
fn names(path: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    path.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty()).map(Vec::from)
}

fn spelled(path: &Path) -> Vec<u8> {
    let parts = path.components().skip(1);
    parts.flat_map(|part| [b"/", part.as_os_str().as_bytes()].concat()).collect()
}

impl Host {
    /// Opens a folder to the VM, under its own path. The first is also the working directory.
    ///
    /// Grants add up: a read-only folder inside a writable one can be written.
    pub fn grant_folder(&mut self, path: impl AsRef<Path>, access: Access) -> std::io::Result<()> {
        let (alias, real) = (path::absolute(&path)?, path.as_ref().canonicalize()?);
        let flags = libc::O_PATH | libc::O_DIRECTORY;
        let fd = Arc::new(File::options().read(true).custom_flags(flags).open(&real)?.into());
        self.folders.push(Folder { path: spelled(&real), alias: spelled(&alias), fd, access });
        Ok(())
    }

    /// The folder at `path` if it has a grant of its own, with the most that any gives there.
    fn granted_at(&self, path: &[u8], inherited: Option<Access>) -> Option<(Arc<OwnedFd>, Access)> {
        let folder = self.folders.iter().filter(|it| it.path == path).max_by_key(|it| it.access)?;
        Some((folder.fd.clone(), folder.access.max(inherited.unwrap_or(Access::Read))))
    }

    pub(crate) fn locate(&self, at: At, follows_last: bool, need: Access) -> Result<Place> {
        match self.walk(at, follows_last, need) {
            Err(OUTSIDE) if need == Access::Read => locate_time_zone(at, follows_last),
            outcome => outcome,
        }
    }

    fn walk(&self, at: At, follows_last: bool, need: Access) -> Result<Place> {
        let (given, system) = (at.path.to_bytes(), Files(&OPEN));
        let start = match (given.first(), at.folder) {
            _ if self.folders.is_empty() => return Err(OUTSIDE),
            _ if given.len() >= libc::PATH_MAX as usize => {
                return Err(Error::Os(libc::ENAMETOOLONG));
            }
            (None, _) => return Err(Error::Os(libc::ENOENT)),
            (Some(b'/'), _) => Vec::new(),
            (_, libc::AT_FDCWD) => self.folders[0].path.clone(),
            (_, folder) => self.path_of(folder)?,
        };
        let must_be_folder = given.ends_with(b"/");
        let mut rest: Vec<_> = names(given).chain(names(&start)).collect();
        let mut levels = vec![Level { end: 0, granted: self.granted_at(b"", None) }];
        let (mut path, mut links, mut last) = (Vec::new(), 0, CString::from(c"."));
        while let Some(name) = rest.pop() {
            if name == b".." && levels.len() > 1 {
                levels.pop();
            }
            let Level { end, granted } = &levels[levels.len() - 1];
            path.truncate(*end);
            if name == b"." || name == b".." {
                continue;
            }
            path.extend([b"/", &name[..]].concat());
            let name = CString::new(name).map_err(|_| Error::Os(libc::EINVAL))?;
            let inside = granted.as_ref().map(|it| (At::new(Some(it.0.as_raw_fd()), &name), it.1));
            let own = self.granted_at(&path, inside.map(|it| it.1));
            let link = match inside {
                _ if own.is_some() => None,
                Some(_) if rest.is_empty() && !follows_last && !must_be_folder => None,
                Some((here, _)) => system.read_link(here).ok(),
                None => {
                    let folder = self.folders.iter().find(|it| it.alias == path);
                    folder.map(|folder| [&folder.path, &b"/"[..]].concat())
                }
            };
            if let Some(target) = link {
                links += 1;
                if links > MOST_LINKS {
                    return Err(Error::Os(libc::ELOOP));
                }
                levels.truncate(if target.starts_with(b"/") { 1 } else { levels.len() });
                rest.extend([b".".to_vec()].into_iter().filter(|_| names(&target).count() == 0));
                rest.extend(names(&target));
                continue;
            }
            let granted = match inside.filter(|_| own.is_none()) {
                Some((here, _)) if rest.is_empty() => {
                    if must_be_folder
                        && system.status(here, false).is_ok_and(|it| !it.is_directory())
                    {
                        return Err(Error::Os(libc::ENOTDIR));
                    }
                    last = name;
                    break;
                }
                Some((here, access)) => Some((enter(here)?, access)),
                None => own,
            };
            levels.push(Level { end: path.len(), granted });
        }
        match levels.pop().and_then(|level| level.granted) {
            Some((folder, access)) if access >= need => Ok(Place { folder, name: last, path }),
            Some(_) => Err(Error::ReadOnly),
            None => Err(OUTSIDE),
        }
    }
}

/// The folder is opened afresh each time, so that no VM holds a descriptor for it.
fn locate_time_zone(at: At, follows_last: bool) -> Result<Place> {
    let path = Path::new(OsStr::from_bytes(at.path.to_bytes()));
    let folder = TIME_ZONE_FOLDERS.into_iter().find(|it| path.starts_with(it)).ok_or(OUTSIDE)?;
    let mut zones = Host::closed();
    zones.grant_folder(folder, Access::Read)?;
    zones.walk(at, follows_last, Access::Read)
}

fn enter(folder: At) -> Result<Arc<OwnedFd>> {
    let fd = Files(&OPEN).open(folder, libc::O_PATH | libc::O_DIRECTORY | libc::O_NOFOLLOW, 0)?;
    // SAFETY: the descriptor is new.
    Ok(Arc::new(unsafe { OwnedFd::from_raw_fd(fd) }))
}

impl Files<'_> {
    /// Calls `call` with a path that the VM may use, and with whether to follow a link at its end.
    pub(crate) fn within<T>(
        self,
        at: At,
        follows_last: bool,
        need: Access,
        call: impl FnOnce(libc::c_int, &CStr, bool) -> Result<T>,
    ) -> Result<T> {
        if self.0.has(Capability::Files) {
            return call(at.folder, at.path, follows_last);
        }
        let place = self.0.locate(at, follows_last, need)?;
        call(place.at().folder, &place.name, false)
    }
}
