//! Sockets.

mod address;
mod message;
mod names;

use std::ptr::null;

pub use address::{Address, parse_ipv4};
use address::{for_address, with_address};
pub use message::Message;
pub use names::AddressInfo;

use crate::Outgoing;
use crate::descriptors::append;
use crate::error::{checked, counted, done, filled, plain_calls};
use crate::{Capability, Fd, Result};

/// Every socket that these calls make is closed by `exec`.
#[derive(Clone, Copy)]
pub struct Network<'a>(pub(crate) &'a crate::Host);

/// With `MSG_TRUNC`, a stream reports bytes that it has not stored.
fn clear_if_truncating(buffer: &mut Vec<u8>, limit: usize, flags: i32) {
    if flags & libc::MSG_TRUNC != 0 {
        buffer.spare_capacity_mut().iter_mut().take(limit).for_each(|byte| _ = byte.write(0));
    }
}

impl Network<'_> {
    plain_calls! {
        holds fd;
        fn listen(fd: Fd, backlog: i32) -> () = done(libc::listen(fd, backlog));
        fn shut_down(fd: Fd, how: i32) -> () = done(libc::shutdown(fd, how));
    }

    pub fn socket(self, family: i32, kind: i32, protocol: i32) -> Result<Fd> {
        let nature = kind & !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC);
        // The other families, and raw sockets, reach into the system.
        if ![libc::AF_INET, libc::AF_INET6, libc::AF_UNIX].contains(&family)
            || ![libc::SOCK_STREAM, libc::SOCK_DGRAM].contains(&nature)
        {
            self.0.require(Capability::Processes)?;
        }
        // SAFETY: any numbers are accepted.
        let fd = checked(unsafe { libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol) })?;
        self.0.adopt(fd, None)
    }

    pub fn socket_pair(self, family: i32, kind: i32, protocol: i32) -> Result<[Fd; 2]> {
        let kind = kind | libc::SOCK_CLOEXEC;
        // SAFETY: the array has the two entries that the call writes.
        let ends = unsafe {
            filled(|ends: &mut [Fd; 2]| libc::socketpair(family, kind, protocol, ends.as_mut_ptr()))
        }?;
        match ends.map(|fd| self.0.adopt(fd, None)) {
            [Ok(fd), Err(error)] | [Err(error), Ok(fd)] => self.0.close(fd).and(Err(error)),
            [first, _] => first.map(|_| ends),
        }
    }

    /// Any address but an internet one can name a file.
    fn admit(self, address: Option<&Address>) -> Result<()> {
        match address {
            None | Some(Address::Internet(_) | Address::Absent) => Ok(()),
            Some(_) => self.0.require(Capability::Files),
        }
    }

    /// A value longer than two ints can hold an address in this process.
    fn admit_option(self, value: &[u8]) -> Result<()> {
        if value.len() <= 8 { Ok(()) } else { self.0.require(Capability::Processes) }
    }

    pub fn bind(self, fd: Fd, address: &Address) -> Result<()> {
        let _held = self.0.hold(fd)?;
        self.admit(Some(address))?;
        // SAFETY: the pointer and length describe one address.
        with_address(address, |raw, length| done(unsafe { libc::bind(fd, raw, length) }))?
    }

    pub fn connect(self, fd: Fd, address: &Address) -> Result<()> {
        let _held = self.0.hold(fd)?;
        self.admit(Some(address))?;
        // SAFETY: the pointer and length describe one address.
        with_address(address, |raw, length| done(unsafe { libc::connect(fd, raw, length) }))?
    }

    pub fn accept(self, fd: Fd) -> Result<(Fd, Address)> {
        let _held = self.0.hold(fd)?;
        for_address(|raw, length| {
            self.0.adopt(
                // SAFETY: the pointer and length describe the room for an address.
                checked(unsafe { libc::accept4(fd, raw, length, libc::SOCK_CLOEXEC) })?,
                None,
            )
        })
    }

    pub fn local_address(self, fd: Fd) -> Result<Address> {
        let _held = self.0.hold(fd)?;
        // SAFETY: the pointer and length describe the room for an address.
        Ok(for_address(|raw, length| done(unsafe { libc::getsockname(fd, raw, length) }))?.1)
    }

    pub fn peer_address(self, fd: Fd) -> Result<Address> {
        let _held = self.0.hold(fd)?;
        // SAFETY: the pointer and length describe the room for an address.
        Ok(for_address(|raw, length| done(unsafe { libc::getpeername(fd, raw, length) }))?.1)
    }

    pub fn send(
        self,
        fd: Fd,
        bytes: Outgoing<'_>,
        flags: i32,
        to: Option<&Address>,
    ) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        self.admit(to)?;
        let send = |raw, length| {
            // SAFETY: the pointers and lengths describe `bytes`, and an address or none.
            counted(unsafe { libc::sendto(fd, bytes.start(), bytes.len(), flags, raw, length) })
        };
        to.map_or_else(|| send(null(), 0), |address| with_address(address, send)?)
    }

    /// Receives at most `limit` bytes into the spare capacity of `buffer`. Gives the sender, and the
    /// count, which with `MSG_TRUNC` is that of the whole message.
    pub fn receive(
        self,
        fd: Fd,
        buffer: &mut Vec<u8>,
        limit: usize,
        flags: i32,
    ) -> Result<(usize, Address)> {
        let _held = self.0.hold(fd)?;
        clear_if_truncating(buffer, limit, flags);
        // SAFETY: the call fills the bytes that it reports, or they were just cleared. The address
        // has the length given.
        for_address(|raw, length| unsafe {
            append(buffer, limit, |it| {
                libc::recvfrom(fd, it.iov_base, it.iov_len, flags, raw, length)
            })
        })
    }

    /// Reads an option into `value`, and gives its length.
    pub fn option(self, fd: Fd, level: i32, name: i32, value: &mut [u8]) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        self.admit_option(value)?;
        let mut length = value.len() as libc::socklen_t;
        // SAFETY: the pointer and length describe `value`.
        done(unsafe { libc::getsockopt(fd, level, name, value.as_mut_ptr().cast(), &mut length) })?;
        Ok(length as usize)
    }

    /// Sets an option that takes only a length.
    pub fn set_option_length(self, fd: Fd, level: i32, name: i32, length: u32) -> Result<()> {
        let _held = self.0.hold(fd)?;
        // SAFETY: the system checks the address.
        done(unsafe { libc::setsockopt(fd, level, name, null(), length) })
    }

    pub fn set_option(self, fd: Fd, level: i32, name: i32, value: &[u8]) -> Result<()> {
        let _held = self.0.hold(fd)?;
        self.admit_option(value)?;
        // SAFETY: the pointer and length describe `value`.
        done(unsafe { libc::setsockopt(fd, level, name, value.as_ptr().cast(), value.len() as _) })
    }
}
