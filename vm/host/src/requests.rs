//! Raw requests to descriptors and devices: `fcntl` and `ioctl`.

use crate::error::checked;
use crate::{Fd, Files, Result};

#[derive(Clone, Copy)]
pub enum Request {
    Fcntl(i32),
    Ioctl(u64),
}

pub enum RequestArgument {
    Number(i32),
    /// Passed by address, and updated with what the system writes.
    Bytes(Vec<u8>),
}

/// The most bytes that the number of an `ioctl` can ask for.
const LARGEST_REQUEST: usize = 1 << 14;

impl Files<'_> {
    /// Makes any request. The system may take part of the argument for an address, so this needs
    /// the grant of files, which reaches the process's memory through `/proc` in any case.
    pub fn request(self, fd: Fd, request: Request, argument: &mut RequestArgument) -> Result<i32> {
        self.0.require(crate::Capability::Files)?;
        let _held = self.0.hold(fd)?;
        let call = |word: usize| {
            // SAFETY: see above.
            checked(unsafe {
                match request {
                    Request::Fcntl(command) => libc::fcntl(fd, command, word),
                    Request::Ioctl(number) => libc::ioctl(fd, number as _, word),
                }
            })
        };
        match argument {
            RequestArgument::Number(number) => call(*number as usize),
            RequestArgument::Bytes(bytes) => {
                let len = bytes.len();
                bytes.resize(len + LARGEST_REQUEST, 0);
                let outcome = call(bytes.as_mut_ptr().expose_provenance());
                bytes.truncate(len);
                outcome
            }
        }
    }
}
