//! Addresses of sockets, to and from the form that the system takes.

use std::net::{SocketAddr, SocketAddrV4, SocketAddrV6};

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Internet(SocketAddr),
    /// A path, or an abstract name if it starts with a zero byte.
    Unix(Vec<u8>),
    /// What a connected socket reports as the sender.
    Absent,
    Other {
        family: i32,
        data: Vec<u8>,
    },
}

/// A `sockaddr` of any family, as bytes.
#[repr(C, align(8))]
pub(super) struct RawAddress {
    pub(super) bytes: [u8; 128],
    pub(super) length: libc::socklen_t,
}

impl RawAddress {
    pub(super) fn room() -> RawAddress {
        RawAddress { bytes: [0; 128], length: 128 }
    }

    fn new(family: i32, fields: &[&[u8]]) -> Result<RawAddress> {
        let encoded = [&(family as u16).to_ne_bytes(), &fields.concat()[..]].concat();
        let mut raw = RawAddress { bytes: [0; 128], length: encoded.len() as _ };
        let place = raw.bytes.get_mut(..encoded.len()).ok_or(Error::Os(libc::ENAMETOOLONG))?;
        place.copy_from_slice(&encoded);
        Ok(raw)
    }

    pub(super) fn encode(address: &Address) -> Result<RawAddress> {
        match address {
            Address::Internet(SocketAddr::V4(to)) => RawAddress::new(
                libc::AF_INET,
                &[&to.port().to_be_bytes(), &to.ip().octets(), &[0; 8]],
            ),
            Address::Internet(SocketAddr::V6(to)) => {
                let (flow, scope) = (to.flowinfo().to_be_bytes(), to.scope_id().to_ne_bytes());
                RawAddress::new(
                    libc::AF_INET6,
                    &[&to.port().to_be_bytes(), &flow, &to.ip().octets(), &scope],
                )
            }
            Address::Unix(path) => RawAddress::new(libc::AF_UNIX, &[path]),
            Address::Absent => RawAddress::new(libc::AF_UNSPEC, &[]),
            Address::Other { family, data } => RawAddress::new(*family, &[data]),
        }
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.bytes[offset + index])
    }

    pub(super) fn decode(&self) -> Address {
        let Some(data) = self.bytes.get(2..self.length as usize) else { return Address::Absent };
        let port = u16::from_be_bytes(self.field(2));
        match i32::from(u16::from_ne_bytes(self.field(0))) {
            libc::AF_INET => {
                Address::Internet(SocketAddrV4::new(self.field(4).into(), port).into())
            }
            libc::AF_INET6 => {
                let flow = u32::from_be_bytes(self.field(4));
                let scope = u32::from_ne_bytes(self.field(24));
                Address::Internet(
                    SocketAddrV6::new(self.field::<16>(8).into(), port, flow, scope).into(),
                )
            }
            libc::AF_UNIX if data.first() == Some(&0) => Address::Unix(data.to_vec()),
            libc::AF_UNIX => {
                Address::Unix(data.iter().copied().take_while(|&byte| byte != 0).collect())
            }
            family => Address::Other { family, data: data.to_vec() },
        }
    }

    pub(super) fn pointer(&mut self) -> *mut libc::sockaddr {
        self.bytes.as_mut_ptr().cast()
    }
}

/// Runs a call that reads an address.
pub(super) fn with_address<T>(
    address: &Address,
    call: impl FnOnce(*const libc::sockaddr, u32) -> T,
) -> Result<T> {
    let mut raw = RawAddress::encode(address)?;
    Ok(call(raw.pointer(), raw.length))
}

/// Runs a call that writes an address.
pub(super) fn for_address<T>(
    call: impl FnOnce(*mut libc::sockaddr, &mut u32) -> Result<T>,
) -> Result<(T, Address)> {
    let mut raw = RawAddress::room();
    let result = call(raw.pointer(), &mut raw.length)?;
    Ok((result, raw.decode()))
}

/// Reads any of the traditional forms of an IPv4 address, such as `127.1`.
pub fn parse_ipv4(text: &std::ffi::CStr) -> Option<[u8; 4]> {
    unsafe extern "C" {
        fn inet_aton(text: *const std::ffi::c_char, address: *mut libc::in_addr) -> i32;
    }
    let mut address = libc::in_addr { s_addr: 0 };
    // SAFETY: the call reads one C string and fills in one address.
    (unsafe { inet_aton(text.as_ptr(), &mut address) } != 0).then(|| address.s_addr.to_ne_bytes())
}
