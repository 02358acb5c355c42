//! The messages between the host and the template. Each is one packet: a kind, and then a number or
//! some bytes.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

/// From the host: what the template is to be.
pub const SETUP: u8 = 0;
pub const FORK: u8 = 1;
pub const INTERRUPT: u8 = 2;
pub const END: u8 = 3;
/// As [`END`], and answered with [`STATUS`].
pub const END_AND_REPORT: u8 = 4;
/// From the template.
pub const READY: u8 = 5;
/// With the worker's id and its socket.
pub const FORKED: u8 = 6;
pub const STATUS: u8 = 7;
/// With the reason.
pub const FAILED: u8 = 8;

pub struct Message {
    pub kind: u8,
    pub body: Vec<u8>,
    pub descriptor: Option<OwnedFd>,
}

impl Message {
    pub fn number(&self) -> i32 {
        self.body.first_chunk().map_or(0, |bytes| i32::from_ne_bytes(*bytes))
    }
}

pub fn send(
    socket: impl AsFd,
    kind: u8,
    body: &[u8],
    descriptor: Option<BorrowedFd<'_>>,
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        extra.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    let kind = [kind];
    let parts = [IoSlice::new(&kind), IoSlice::new(body)];
    retry_on_intr(|| sendmsg(&socket, &parts, &mut extra, SendFlags::NOSIGNAL))?;
    Ok(())
}

/// Fails if the other side has gone.
pub fn receive(socket: impl AsFd, longest: usize) -> io::Result<Message> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut extra, mut kind, mut body) =
        (RecvAncillaryBuffer::new(&mut space), [0], vec![0; longest]);
    let parts = &mut [IoSliceMut::new(&mut kind), IoSliceMut::new(&mut body)];
    let received = retry_on_intr(|| recvmsg(&socket, parts, &mut extra, RecvFlags::CMSG_CLOEXEC))?;
    body.truncate(received.bytes.checked_sub(1).ok_or(io::ErrorKind::UnexpectedEof)?);
    let descriptor = extra.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok(Message { kind: kind[0], body, descriptor })
}
