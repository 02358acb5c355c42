//! Socket addresses, between Python's tuples and the host's.

use std::ffi::CString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec;
use taipan_builtins::os::{OrRaise, fs_decode, fs_encode};
use taipan_host::{Address, AddressInfo, Error, sys};
use taipan_object::prelude::*;

use crate::system::network;

pub(super) static RESOLVER_ERROR: ClassDef =
    ClassDef::new("socket.gaierror").bases(&[Builtin::OSError.id()]).subclassable();

pub(super) static HOST_ERROR: ClassDef =
    ClassDef::new("socket.herror").bases(&[Builtin::OSError.id()]).subclassable();

const LONGEST_UNIX_PATH: usize = 108;

/// Raises `gaierror` if it was the resolver that failed.
pub(super) fn resolved<T>(vm: &Vm, outcome: taipan_host::Result<T>) -> PyResult<T> {
    let Err(error @ Error::Resolver(code)) = outcome else { return outcome.or_raise(vm) };
    let arguments = [Value::small_int(code), vm.new_str(&error.to_string()).into()];
    Err(vm.raise_call(vm.class(&RESOLVER_ERROR), &arguments))
}

pub(super) fn host_name(vm: &Vm, host: &Value) -> PyResult<CString> {
    let bytes = match host.as_str() {
        Some(name) if name.is_ascii() => name.as_bytes().to_vec(),
        Some(name) => codec::encode(vm, name, "idna", "strict")?.to_vec(),
        None => Buffer::find(vm, host)?.map(|name| name.bytes().to_vec()).ok_or_else(|| {
            vm.type_error(format!("str, bytes or bytearray expected, not {}", vm.type_name(host)))
        })?,
    };
    CString::new(bytes).map_err(|_| vm.type_error("host name must not contain null character"))
}

/// `hints` are the family, the kind, the protocol and the flags.
pub(super) fn resolve(
    vm: &Vm,
    [host, service]: [Option<CString>; 2],
    hints: [i32; 4],
) -> PyResult<Vec<AddressInfo>> {
    let network = network(vm)?;
    resolved(vm, vm.without_turn(|| network.resolve(host.as_deref(), service.as_deref(), hints)))
}

/// The first address of a host in a family, with no port.
pub(super) fn locate(vm: &Vm, host: &Value, family: i32) -> PyResult<SocketAddr> {
    let name = host_name(vm, host)?;
    let literal: Option<IpAddr> = match name.as_bytes() {
        b"" if family == sys::AF_INET6 => Some(Ipv6Addr::UNSPECIFIED.into()),
        b"" => Some(Ipv4Addr::UNSPECIFIED.into()),
        b"<broadcast>" => Some(Ipv4Addr::BROADCAST.into()),
        _ => name.to_str().ok().and_then(|text| text.parse().ok()),
    };
    let other_family = |ip: &IpAddr| if ip.is_ipv4() { sys::AF_INET6 } else { sys::AF_INET };
    if let Some(ip) = literal.filter(|ip| family != other_family(ip)) {
        return Ok((ip, 0).into());
    }
    match resolve(vm, [Some(name), None], [family, 0, 0, 0])?.first().map(|found| &found.address) {
        Some(Address::Internet(address)) => Ok(*address),
        _ => Err(vm.raise(Builtin::OSError, "unknown address family")),
    }
}

fn unix_address(vm: &Vm, given: &Value) -> PyResult<Address> {
    let path = match given.as_str() {
        Some(path) => fs_encode(vm, path)?,
        None => Buffer::new(vm, given)?.bytes().to_vec(),
    };
    // A name in the file system needs room for a final zero; an abstract one starts with it.
    if path.len() + usize::from(path.first() != Some(&0)) > LONGEST_UNIX_PATH {
        return Err(vm.raise(Builtin::OSError, "AF_UNIX path too long"));
    }
    Ok(Address::Unix(path))
}

pub(super) fn parts_of<'a>(
    vm: &Vm,
    function: &str,
    family: &str,
    given: &'a Value,
) -> PyResult<&'a Tuple> {
    given.downcast().ok_or_else(|| {
        let found = vm.type_name(given);
        vm.type_error(format!("{function}(): {family} address must be tuple, not {found}"))
    })
}

/// The address that `function` was given for a socket of `family`.
pub(super) fn parse(vm: &Vm, function: &str, family: i32, given: &Value) -> PyResult<Address> {
    let (name, most, shape) = match family {
        sys::AF_UNIX => return unix_address(vm, given),
        sys::AF_INET => ("AF_INET", 0, "a pair (host, port)"),
        sys::AF_INET6 => ("AF_INET6", 2, "a tuple (host, port[, flowinfo[, scopeid]])"),
        _ => return super::families::parse(vm, function, family, given),
    };
    let parts = parts_of(vm, function, name, given)?;
    let Some(([host, port], extras)) = parts.split_first_chunk().filter(|it| it.1.len() <= most)
    else {
        return Err(vm.type_error(format!("{name} address must be {shape}")));
    };
    let port = u16::try_from(vm.to_clamped_index(port)?)
        .map_err(|_| vm.overflow_error(format!("{function}(): port must be 0-65535.")))?;
    let mut address = locate(vm, host, family)?;
    address.set_port(port);
    if let SocketAddr::V6(address) = &mut address {
        let extra =
            |index| extras.get(index).map_or(Ok(0), |it| vm.to_integer(it, "C unsigned int"));
        if extra(0)? > 0xf_ffff {
            return Err(vm.overflow_error(format!("{function}(): flowinfo must be 0-1048575.")));
        }
        address.set_flowinfo(extra(0)?);
        address.set_scope_id(extra(1)?);
    }
    Ok(Address::Internet(address))
}

pub(super) fn to_value(vm: &Vm, address: Address) -> PyResult {
    match address {
        Address::Internet(SocketAddr::V4(it)) => vm.value((it.ip().to_string(), it.port())),
        Address::Internet(SocketAddr::V6(it)) => {
            vm.value((ip_text((*it.ip()).into()), it.port(), it.flowinfo(), it.scope_id()))
        }
        Address::Unix(name) if name.first() == Some(&0) => vm.value(name),
        Address::Unix(path) => Ok(fs_decode(vm, &path).into()),
        Address::Absent => Ok(Value::NONE),
        Address::Other { family, data } => super::families::to_value(vm, family, &data),
    }
}

/// As the C library writes it, which has dots for an IPv4 address after 96 zero bits too.
pub(super) fn ip_text(ip: std::net::IpAddr) -> String {
    match ip {
        std::net::IpAddr::V6(ip) if (1 << 16..1 << 32).contains(&ip.to_bits()) => {
            format!("::{}", std::net::Ipv4Addr::from_bits(ip.to_bits() as u32))
        }
        _ => ip.to_string(),
    }
}
