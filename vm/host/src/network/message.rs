//! Messages with ancillary data.

use super::address::RawAddress;
use super::{Address, Network};
use crate::error::counted;
use crate::{Capability, Fd, Result};

/// What `recvmsg` gives.
pub struct Message {
    pub data: Vec<u8>,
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
fn header(data: &mut libc::iovec, control: &mut [u8], address: &mut RawAddress) -> libc::msghdr {
    // SAFETY: `msghdr` is plain data.
    let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
    (header.msg_iov, header.msg_iovlen) = (data, 1);
    (header.msg_control, header.msg_controllen) = (control.as_mut_ptr().cast(), control.len() as _);
    (header.msg_name, header.msg_namelen) = (address.pointer().cast(), address.length);
    header
}

impl Network<'_> {
    /// As `send`, with ancillary data such as descriptors.
    pub fn send_message(
        self,
        fd: Fd,
        bytes: &[u8],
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
        let mut data =
            libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        // SAFETY: the header points at three buffers that outlive the call, which only reads them.
        counted(unsafe { libc::sendmsg(fd, &header(&mut data, &mut control, &mut to), flags) })
    }

    /// `limits` are on the bytes of data and of ancillary data.
    pub fn receive_message(self, fd: Fd, limits: [usize; 2], flags: i32) -> Result<Message> {
        let _held = self.0.hold(fd)?;
        (limits[1] > 0).then(|| self.0.require(Capability::Descriptors)).transpose()?;
        let ([mut data, mut control], mut sender) =
            (limits.map(|it| vec![0_u8; it]), RawAddress::room());
        let mut room = libc::iovec { iov_base: data.as_mut_ptr().cast(), iov_len: data.len() };
        let mut header = header(&mut room, &mut control, &mut sender);
        // SAFETY: the header points at three buffers that outlive the call.
        data.truncate(counted(unsafe { libc::recvmsg(fd, &mut header, flags) })?);
        control.truncate(header.msg_controllen as _);
        sender.length = header.msg_namelen;
        let (items, flags) = (decode_items(&control), header.msg_flags);
        Ok(Message { data, items, flags, sender: sender.decode() })
    }
}
