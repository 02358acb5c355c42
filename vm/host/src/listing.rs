//! Reading a folder, some entries at a time.

use std::collections::VecDeque;

use crate::Access::Read;
use crate::descriptors::append;
use crate::{At, Error, Fd, Files, Result, embedded};

#[derive(Clone, Debug)]
pub struct DirectoryEntry {
    pub name: Vec<u8>,
    pub inode: u64,
    /// One of the `S_IF*` values, if the file system tells.
    pub kind: Option<u32>,
}

/// A folder that is being read. Until its end, it must be closed with [`Files::close_listing`].
#[derive(Default)]
pub struct Listing {
    fd: Option<Fd>,
    /// What has been read and not taken, without `.` and `..`.
    pub entries: VecDeque<DirectoryEntry>,
}

impl Listing {
    pub fn is_open(&self) -> bool {
        self.fd.is_some()
    }

    /// Takes in records of `linux_dirent64`: an inode, an offset, a length, a type and a name.
    fn parse(&mut self, mut records: &[u8]) {
        while let Some((header, _)) = records.split_first_chunk::<19>() {
            let inode = u64::from_ne_bytes(std::array::from_fn(|index| header[index]));
            let kind = Some(u32::from(header[18]) << 12).filter(|&kind| kind != 0);
            let (record, rest) =
                records.split_at(u16::from_ne_bytes([header[16], header[17]]).into());
            let name = record[header.len()..].split(|&byte| byte == 0).next().unwrap_or_default();
            if name != b"." && name != b".." {
                self.entries.push_back(DirectoryEntry { name: name.to_vec(), inode, kind });
            }
            records = rest;
        }
    }
}

impl Files<'_> {
    pub fn open_listing(self, at: At) -> Result<Listing> {
        if let Some(node) = embedded::find(at.path) {
            return Ok(Listing { fd: None, entries: node?.list()?.into() });
        }
        let fd = self.within(at, true, Read, |folder, path, follow| {
            let links = if follow { 0 } else { libc::O_NOFOLLOW };
            let flags = libc::O_RDONLY | libc::O_DIRECTORY | libc::O_NONBLOCK | links;
            Files(&crate::OPEN).open(At { folder, path }, flags, 0)
        })?;
        Ok(Listing { fd: Some(self.0.adopt(fd, None)?), entries: VecDeque::new() })
    }

    /// Reads once. At the end of the folder, or after a failure, the listing is closed.
    pub fn read_listing(self, listing: &mut Listing) -> Result<()> {
        const BATCH: usize = 32 << 10;
        let Some(fd) = listing.fd else { return Ok(()) };
        let mut records = Vec::with_capacity(BATCH);
        // SAFETY: the call fills as many bytes of the room as it reports.
        let outcome = self.0.hold(fd).and_then(|_held| unsafe {
            append(&mut records, BATCH, |room| {
                libc::syscall(libc::SYS_getdents64, fd, room.iov_base, room.iov_len) as isize
            })
        });
        listing.parse(&records);
        match outcome {
            // A folder that has been removed has no more entries.
            Ok(0) | Err(Error::Os(libc::ENOENT)) => self.close_listing(listing),
            Err(error) if !error.is_interruption() => self.close_listing(listing).and(Err(error)),
            outcome => outcome.map(drop),
        }
    }

    pub fn close_listing(self, listing: &mut Listing) -> Result<()> {
        listing.fd.take().map_or(Ok(()), |fd| self.0.close(fd))
    }

    /// All the entries of a folder.
    pub fn list(self, at: At) -> Result<Vec<DirectoryEntry>> {
        let mut listing = self.open_listing(at)?;
        while listing.is_open() {
            self.read_listing(&mut listing)
                .inspect_err(|_| _ = self.close_listing(&mut listing))?;
        }
        Ok(listing.entries.into())
    }
}
