//! What the system records about a file.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl Timestamp {
    pub fn as_nanoseconds(self) -> i128 {
        i128::from(self.seconds) * 1_000_000_000 + i128::from(self.nanoseconds)
    }

    pub fn as_seconds(self) -> f64 {
        self.seconds as f64 + self.nanoseconds as f64 * 1e-9
    }

    pub(crate) fn pair_or_now(times: Option<[Timestamp; 2]>) -> [libc::timespec; 2] {
        let now = Timestamp { seconds: 0, nanoseconds: libc::UTIME_NOW };
        let times = times.unwrap_or([now; 2]);
        times.map(|time| libc::timespec { tv_sec: time.seconds, tv_nsec: time.nanoseconds })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Status {
    pub mode: u32,
    pub inode: u64,
    pub device: u64,
    pub links: u64,
    pub user: u32,
    pub group: u32,
    pub size: i64,
    pub accessed: Timestamp,
    pub modified: Timestamp,
    pub changed: Timestamp,
    pub block_size: i64,
    pub blocks: i64,
    pub special_device: u64,
}

impl Status {
    /// One of the `S_IF*` values.
    pub fn kind(&self) -> u32 {
        self.mode & libc::S_IFMT
    }

    pub fn is_directory(&self) -> bool {
        self.kind() == libc::S_IFDIR
    }

    pub fn is_regular_file(&self) -> bool {
        self.kind() == libc::S_IFREG
    }
}

impl From<libc::stat> for Status {
    #[allow(clippy::useless_conversion, reason = "the widths differ between processors")]
    fn from(raw: libc::stat) -> Status {
        Status {
            mode: raw.st_mode,
            inode: raw.st_ino,
            device: raw.st_dev,
            links: raw.st_nlink.into(),
            user: raw.st_uid,
            group: raw.st_gid,
            size: raw.st_size,
            accessed: Timestamp { seconds: raw.st_atime, nanoseconds: raw.st_atime_nsec },
            modified: Timestamp { seconds: raw.st_mtime, nanoseconds: raw.st_mtime_nsec },
            changed: Timestamp { seconds: raw.st_ctime, nanoseconds: raw.st_ctime_nsec },
            block_size: raw.st_blksize.into(),
            blocks: raw.st_blocks,
            special_device: raw.st_rdev,
        }
    }
}
