//! The names of hosts, services, protocols and interfaces.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use super::address::{RawAddress, with_address};
use super::{Address, Network};
use crate::error::{copied, until_nul};
use crate::{Error, Result, lock_statics};

#[derive(Clone, Debug)]
pub struct AddressInfo {
    pub family: i32,
    pub kind: i32,
    pub protocol: i32,
    pub canonical_name: Vec<u8>,
    pub address: Address,
}

fn resolved(code: i32) -> Result<()> {
    match code {
        0 => Ok(()),
        libc::EAI_SYSTEM => Err(Error::last()),
        _ => Err(Error::Resolver(code)),
    }
}

impl Network<'_> {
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
        let _statics = lock_statics();
        // SAFETY: the entry is null, or lasts while the lock is held.
        unsafe {
            libc::getservbyport(port.to_be().into(), protocol).as_ref().map(|it| copied(it.s_name))
        }
    }

    pub fn protocol_named(self, name: &CStr) -> Option<i32> {
        let _statics = lock_statics();
        // SAFETY: the entry is null, or lasts while the lock is held.
        unsafe { libc::getprotobyname(name.as_ptr()).as_ref().map(|entry| entry.p_proto) }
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
