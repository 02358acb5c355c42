//! Messages with ancillary data.

use super::address::RawAddress;
use super::{Address, Network};
use crate::descriptors::append;
use crate::error::counted;
use crate::{Capability, Fd, Outgoing, Result};

/// What `recvmsg` gives.
pub struct Message {
    /// With `MSG_TRUNC`, that of the whole message.
    pub count: usize,
    /// The level, the type and the bytes of each item of ancillary data.
    pub items: Vec<(i32, i32, Vec<u8>)>,
    pub flags: i32,
    pub sender: Address,
}

/// Items of ancillary data start at multiples of this.
const WORD: usize = size_of::<usize>();
const ITEM_HEADER: usize = size_of::<libc::cmsghdr>();

fn encode_items(items: &[(i32, i32, Vec<u8>)]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for (level, kind, data) in items {
        encoded.extend((ITEM_HEADER + data.len()).to_ne_bytes());
        encoded.extend([level, kind].into_iter().flat_map(|number| number.to_ne_bytes()));
        encoded.extend(data);
        encoded.resize(encoded.len().next_multiple_of(WORD), 0);
    }
    encoded
}

fn decode_items(mut encoded: &[u8]) -> Vec<(i32, i32, Vec<u8>)> {
    let next = || {
        let (length, rest) = encoded.split_first_chunk()?;
        let (level, rest) = rest.split_first_chunk()?;
        let (kind, rest) = rest.split_first_chunk()?;
        let length = usize::from_ne_bytes(*length).checked_sub(ITEM_HEADER)?.min(rest.len());
        encoded = rest.get(length.next_multiple_of(WORD)..).unwrap_or_default();
        Some((i32::from_ne_bytes(*level), i32::from_ne_bytes(*kind), rest[..length].to_vec()))
    };
    std::iter::from_fn(next).collect()
}

/// A header that points at its arguments.
fn header(
    data: (*mut libc::iovec, usize),
    control: &mut [u8],
    address: &mut RawAddress,
) -> libc::msghdr {
    // SAFETY: `msghdr` is plain data.
    let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
    (header.msg_iov, header.msg_iovlen) = (data.0, data.1 as _);
    (header.msg_control, header.msg_controllen) = (control.as_mut_ptr().cast(), control.len() as _);
    (header.msg_name, header.msg_namelen) = (address.pointer().cast(), address.length);
    header
}

impl Network<'_> {
    /// As `send`, with ancillary data such as descriptors.
    pub fn send_message(
        self,
        fd: Fd,
        parts: &[Outgoing<'_>],
        items: &[(i32, i32, Vec<u8>)],
        flags: i32,
        to: Option<&Address>,
    ) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        // Ancillary data can carry descriptors.
        items.first().map(|_| self.0.require(Capability::Descriptors)).transpose()?;
        self.admit(to)?;
        let nowhere = Ok(RawAddress { length: 0, ..RawAddress::room() });
        let (mut to, mut control) = (to.map_or(nowhere, RawAddress::encode)?, encode_items(items));
        let data = (parts.as_ptr().cast_mut().cast(), parts.len());
        // SAFETY: the header points at three buffers that outlive the call, which only reads them.
        counted(unsafe { libc::sendmsg(fd, &header(data, &mut control, &mut to), flags) })
    }

    /// As `receive`. `limits` are on the bytes of data and of ancillary data.
    pub fn receive_message(
        self,
        fd: Fd,
        buffer: &mut Vec<u8>,
        limits: [usize; 2],
        mut flags: i32,
    ) -> Result<Message> {
        let _held = self.0.hold(fd)?;
        (limits[1] > 0).then(|| self.0.require(Capability::Descriptors)).transpose()?;
        super::clear_if_truncating(buffer, limits[0], flags);
        let (mut control, mut sender) = (vec![0; limits[1]], RawAddress::room());
        let receive = |mut room| {
            let mut header = header((&raw mut room, 1), &mut control, &mut sender);
            // SAFETY: the header points at three buffers that outlive the call.
            let count = unsafe { libc::recvmsg(fd, &mut header, flags) };
            control.truncate(header.msg_controllen as _);
            (sender.length, flags) = (header.msg_namelen, header.msg_flags);
            count
        };
        // SAFETY: the call fills the bytes that it reports, or they were just cleared.
        let count = unsafe { append(buffer, limits[0], receive) }?;
        Ok(Message { count, items: decode_items(&control), flags, sender: sender.decode() })
    }
}
