//! Sockets and name resolution.

use std::ffi::CStr;
use std::net::{SocketAddr, SocketAddrV4, SocketAddrV6};
use std::ptr::{null, null_mut};

use crate::error::{checked, copied, counted, done, filled, plain_calls, until_nul};
use crate::{Capability, Error, Fd, Result};

/// Every socket that these calls make is closed by `exec`.
#[derive(Clone, Copy)]
pub struct Network<'a>(pub(crate) &'a crate::Host);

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

#[derive(Clone, Debug)]
pub struct AddressInfo {
    pub family: i32,
    pub kind: i32,
    pub protocol: i32,
    pub canonical_name: Vec<u8>,
    pub address: Address,
}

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

/// A `sockaddr` of any family, as bytes.
#[repr(C, align(8))]
struct RawAddress {
    bytes: [u8; 128],
    length: libc::socklen_t,
}

impl RawAddress {
    fn room() -> RawAddress {
        RawAddress { bytes: [0; 128], length: 128 }
    }

    fn new(family: i32, fields: &[&[u8]]) -> Result<RawAddress> {
        let encoded = [&(family as u16).to_ne_bytes(), &fields.concat()[..]].concat();
        let mut raw = RawAddress { bytes: [0; 128], length: encoded.len() as _ };
        let place = raw.bytes.get_mut(..encoded.len()).ok_or(Error::Os(libc::ENAMETOOLONG))?;
        place.copy_from_slice(&encoded);
        Ok(raw)
    }

    fn encode(address: &Address) -> Result<RawAddress> {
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

    fn decode(&self) -> Address {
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

    fn pointer(&mut self) -> *mut libc::sockaddr {
        self.bytes.as_mut_ptr().cast()
    }
}

/// Runs a call that reads an address.
fn with_address<T>(
    address: &Address,
    call: impl FnOnce(*const libc::sockaddr, u32) -> T,
) -> Result<T> {
    let mut raw = RawAddress::encode(address)?;
    Ok(call(raw.pointer(), raw.length))
}

/// Runs a call that writes an address.
fn for_address<T>(
    call: impl FnOnce(*mut libc::sockaddr, &mut u32) -> Result<T>,
) -> Result<(T, Address)> {
    let mut raw = RawAddress::room();
    let result = call(raw.pointer(), &mut raw.length)?;
    Ok((result, raw.decode()))
}

fn resolved(code: i32) -> Result<()> {
    match code {
        0 => Ok(()),
        libc::EAI_SYSTEM => Err(Error::last()),
        _ => Err(Error::Resolver(code)),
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

    pub fn send(self, fd: Fd, bytes: &[u8], flags: i32, to: Option<&Address>) -> Result<usize> {
        let _held = self.0.hold(fd)?;
        self.admit(to)?;
        let send = |raw, length| {
            // SAFETY: the pointers and lengths describe `bytes`, and an address or none.
            counted(unsafe {
                libc::sendto(fd, bytes.as_ptr().cast(), bytes.len(), flags, raw, length)
            })
        };
        to.map_or_else(|| send(null(), 0), |address| with_address(address, send)?)
    }

    /// Receives at most `limit` bytes into the spare capacity of `buffer`, and gives the sender.
    pub fn receive(
        self,
        fd: Fd,
        buffer: &mut Vec<u8>,
        limit: usize,
        flags: i32,
    ) -> Result<Address> {
        let _held = self.0.hold(fd)?;
        let spare = buffer.spare_capacity_mut();
        let room = spare.len().min(limit);
        // With `MSG_TRUNC`, a stream reports bytes that it has not stored.
        if flags & libc::MSG_TRUNC != 0 {
            spare[..room].fill(std::mem::MaybeUninit::new(0));
        }
        let start = spare.as_mut_ptr();
        let (count, sender) = for_address(|raw, length| {
            // SAFETY: `room` bytes at `start` are spare, and the address has the length given.
            counted(unsafe { libc::recvfrom(fd, start.cast(), room, flags, raw, length) })
        })?;
        // SAFETY: that many bytes have been initialized.
        unsafe { buffer.set_len(buffer.len() + count.min(room)) };
        Ok(sender)
    }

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

    /// The index and the name of each network interface.
    pub fn interfaces(self) -> Result<Vec<(u32, Vec<u8>)>> {
        // SAFETY: the list ends with an index of zero, and is copied before it is freed.
        unsafe {
            let list = libc::if_nameindex();
            if list.is_null() {
                return Err(Error::last());
            }
            let entries = (0..).map(|index| &*list.add(index)).take_while(|it| it.if_index != 0);
            let all = entries.map(|entry| (entry.if_index, copied(entry.if_name))).collect();
            libc::if_freenameindex(list);
            Ok(all)
        }
    }

    /// The name of the service on a port.
    pub fn service_on(self, port: u16, protocol: Option<&CStr>) -> Option<Vec<u8>> {
        let protocol = protocol.map_or(null(), CStr::as_ptr);
        // SAFETY: the entry is null, or lasts until the next call.
        unsafe {
            libc::getservbyport(port.to_be().into(), protocol).as_ref().map(|it| copied(it.s_name))
        }
    }

    pub fn protocol_named(self, name: &CStr) -> Option<i32> {
        // SAFETY: the entry is null, or lasts until the next call.
        unsafe { libc::getprotobyname(name.as_ptr()).as_ref().map(|entry| entry.p_proto) }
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

    pub fn set_option(self, fd: Fd, level: i32, name: i32, value: &[u8]) -> Result<()> {
        let _held = self.0.hold(fd)?;
        self.admit_option(value)?;
        // SAFETY: the pointer and length describe `value`.
        done(unsafe { libc::setsockopt(fd, level, name, value.as_ptr().cast(), value.len() as _) })
    }

    /// The host and service names of `address`.
    pub fn name_of(self, address: &Address, flags: i32) -> Result<(Vec<u8>, Vec<u8>)> {
        let (mut host, mut service) = ([0; 1025], [0; 32]);
        with_address(address, |raw, length| {
            // SAFETY: each pointer comes with the length of its buffer.
            resolved(unsafe {
                libc::getnameinfo(
                    raw,
                    length,
                    host.as_mut_ptr(),
                    1025,
                    service.as_mut_ptr(),
                    32,
                    flags,
                )
            })
        })??;
        Ok((until_nul(&host), until_nul(&service)))
    }

    /// Looks up a host and a service. `hints` are the family, kind, protocol and `AI_*` flags.
    pub fn resolve(
        self,
        host: Option<&CStr>,
        service: Option<&CStr>,
        hints: [i32; 4],
    ) -> Result<Vec<AddressInfo>> {
        let [host, service] = [host, service].map(|name| name.map_or(null(), CStr::as_ptr));
        // SAFETY: `addrinfo` is plain data, and the list is copied before it is freed.
        unsafe {
            let mut wanted: libc::addrinfo = std::mem::zeroed();
            [wanted.ai_family, wanted.ai_socktype, wanted.ai_protocol, wanted.ai_flags] = hints;
            let mut list = null_mut();
            resolved(libc::getaddrinfo(host, service, &wanted, &mut list))?;
            let entries = std::iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref());
            let found = entries.map(|entry| {
                let mut raw =
                    RawAddress { length: entry.ai_addrlen.min(128), ..RawAddress::room() };
                raw.bytes.as_mut_ptr().copy_from(entry.ai_addr.cast(), raw.length as usize);
                AddressInfo {
                    family: entry.ai_family,
                    kind: entry.ai_socktype,
                    protocol: entry.ai_protocol,
                    canonical_name: copied(entry.ai_canonname),
                    address: raw.decode(),
                }
            });
            let found = found.collect();
            libc::freeaddrinfo(list);
            Ok(found)
        }
    }
}
