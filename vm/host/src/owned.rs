//! The descriptors of a VM that has not been granted all those of the process.
//!
//! It can use only what it has opened itself, and what it leaves open is closed with the host.

use std::collections::BTreeMap;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::sync::{Arc, MutexGuard, PoisonError};

use crate::error::done;
use crate::{Capability, Error, Fd, Host, Result};

/// So that one VM cannot use up the descriptors of the process.
const MOST_OWNED: usize = 256;

const FOREIGN: Error = Error::Denied(Capability::Descriptors);

#[derive(Debug)]
pub(crate) struct Owned {
    fd: OwnedFd,
    /// Where it was opened, if that was in a granted folder.
    path: Option<Vec<u8>>,
}

pub(crate) type Table = BTreeMap<Fd, Arc<Owned>>;

impl Host {
    fn owned(&self) -> MutexGuard<'_, Table> {
        self.owned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Refuses a descriptor that the VM may not use. While the result lives, the number cannot pass
    /// to another file, even if another thread closes it.
    #[inline]
    pub(crate) fn hold(&self, fd: Fd) -> Result<Option<Arc<Owned>>> {
        match fd {
            _ if self.has(Capability::Descriptors) => Ok(None),
            ..0 => Err(Error::Os(libc::EBADF)),
            _ => self.owned().get(&fd).cloned().map(Some).ok_or(FOREIGN),
        }
    }

    /// Records a descriptor that a call has just made.
    pub(crate) fn adopt(&self, fd: Fd, path: Option<Vec<u8>>) -> Result<Fd> {
        if self.has(Capability::Descriptors) && path.is_none() {
            return Ok(fd);
        }
        // SAFETY: the descriptor is new.
        let (owned, mut table) = (unsafe { OwnedFd::from_raw_fd(fd) }, self.owned());
        if table.len() == MOST_OWNED {
            return Err(Error::Os(libc::EMFILE));
        }
        // A VM with every descriptor can close one behind the table's back.
        std::mem::forget(table.insert(fd, Arc::new(Owned { fd: owned, path })));
        Ok(fd)
    }

    pub(crate) fn path_of(&self, fd: Fd) -> Result<Vec<u8>> {
        self.owned().get(&fd).and_then(|owned| owned.path.clone()).ok_or(FOREIGN)
    }

    pub(crate) fn close(&self, fd: Fd) -> Result<()> {
        let held = self.hold(fd)?;
        let owned = (held.is_some() || !self.folders.is_empty()).then(|| self.owned().remove(&fd));
        drop(held);
        let fd = match owned.flatten().map(Arc::into_inner) {
            Some(Some(owned)) => owned.fd.into_raw_fd(),
            // The call that holds it closes it.
            Some(None) => return Ok(()),
            None => self.require(Capability::Descriptors).map(|()| fd)?,
        };
        // SAFETY: any integer is accepted.
        done(unsafe { libc::close(fd) })
    }
}
