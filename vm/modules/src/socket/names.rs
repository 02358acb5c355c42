//! Looking up hosts and services, and the text form of IP addresses.

use std::ffi::CString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use taipan_builtins::buffer::Buffer;
use taipan_builtins::os::{OrRaise, fs_decode, os_error};
use taipan_host::{Address, AddressInfo, Error, sys};
use taipan_object::prelude::*;

use super::address::{HOST_ERROR, host_name, locate, parse, resolve, resolved, to_value};
use crate::system::{c_string, environment, network, processes};

/// The names of the host and of the service.
fn name_of(vm: &Vm, address: &Address, flags: i32) -> PyResult<(Ref<Str>, Ref<Str>)> {
    let network = network(vm)?;
    let (host, service) = resolved(vm, vm.without_turn(|| network.name_of(address, flags)))?;
    Ok((fs_decode(vm, &host), fs_decode(vm, &service)))
}

fn internet_address(found: &AddressInfo) -> Option<SocketAddr> {
    match found.address {
        Address::Internet(address) => Some(address),
        _ => None,
    }
}

fn service_name(vm: &Vm, port: &Value) -> PyResult<CString> {
    match port {
        _ if vm.has_index(port) => c_string(vm, vm.str(&vm.index(port)?)?.as_value()),
        _ if port.as_str().is_some() || port.downcast::<Bytes>().is_some() => c_string(vm, port),
        _ => Err(vm.raise(Builtin::OSError, "Int or String expected")),
    }
}

#[natives]
pub(super) mod functions {
    /// Return the name of this machine.
    #[function]
    fn gethostname(vm: &Vm) -> PyResult<Ref<Str>> {
        vm.audit("socket.gethostname", || ())?;
        Ok(fs_decode(vm, &environment(vm)?.system_name().or_raise(vm)?.node))
    }

    /// Set the name of this machine.
    #[function]
    fn sethostname(vm: &Vm, name: &Value) -> PyResult<()> {
        let name = c_string(vm, name)?;
        vm.audit("socket.sethostname", || (name.as_bytes(),))?;
        processes(vm)?.set_host_name(name.as_bytes()).or_raise(vm)
    }

    /// Return an IPv4 address of a host.
    #[function]
    fn gethostbyname(vm: &Vm, host: &Value) -> PyResult<String> {
        vm.audit("socket.gethostbyname", || (host,))?;
        Ok(locate(vm, host, sys::AF_INET)?.ip().to_string())
    }

    /// Return the main name of a host, an empty list of aliases, and its IPv4 addresses.
    #[function]
    fn gethostbyname_ex(vm: &Vm, host: &Value) -> PyResult {
        vm.audit("socket.gethostbyname", || (host,))?;
        let hints = [sys::AF_INET, sys::SOCK_STREAM, 0, sys::AI_CANONNAME];
        let found = resolve(vm, [Some(host_name(vm, host)?), None], hints)?;
        let name = found.first().map(|first| fs_decode(vm, &first.canonical_name));
        let addresses =
            found.iter().filter_map(internet_address).map(|it| vm.value(it.ip().to_string()));
        vm.value((name, Vec::<Value>::new(), addresses.collect::<PyResult<Vec<_>>>()?))
    }

    /// Return the name of the host at an address, an empty list of aliases, and the address.
    #[function]
    fn gethostbyaddr(vm: &Vm, host: &Value) -> PyResult {
        vm.audit("socket.gethostbyaddr", || (host,))?;
        let address = locate(vm, host, sys::AF_UNSPEC)?;
        let names = name_of(vm, &Address::Internet(address), sys::NI_NAMEREQD);
        let (name, _) =
            vm.suppress(&crate::socket::address::RESOLVER_ERROR, names)?.ok_or_else(|| {
                let arguments = [Value::small_int(1), vm.new_str("Unknown host").into()];
                vm.raise_call(vm.class(&HOST_ERROR), &arguments)
            })?;
        vm.value((name, Vec::<Value>::new(), vec![vm.value(address.ip().to_string())?]))
    }

    /// Return the port of a service, for "tcp" or "udp".
    #[function]
    fn getservbyname(vm: &Vm, servicename: &Str, protocolname: Option<&str>) -> PyResult<u16> {
        vm.audit("socket.getservbyname", || (servicename.to_value(), protocolname))?;
        let kind = protocolname.map_or(Some(0), |protocol| match protocol {
            "tcp" => Some(sys::SOCK_STREAM),
            "udp" => Some(sys::SOCK_DGRAM),
            _ => None,
        });
        let (network, name) = (network(vm)?, c_string(vm, &servicename.to_value())?);
        let found = kind.and_then(|kind| network.resolve(None, Some(&name), [0, kind, 0, 0]).ok());
        let port = found.iter().flatten().find_map(internet_address).map(|address| address.port());
        port.ok_or_else(|| vm.raise(Builtin::OSError, "service/proto not found"))
    }

    /// Return the name of the service on a port.
    #[function]
    fn getservbyport(vm: &Vm, port: i32, protocolname: Option<&Value>) -> PyResult<Ref<Str>> {
        let port = u16::try_from(port)
            .map_err(|_| vm.overflow_error("getservbyport: port must be 0-65535."))?;
        vm.audit("socket.getservbyport", || (port, protocolname))?;
        let protocol = protocolname.map(|name| c_string(vm, name)).transpose()?;
        let name = network(vm)?.service_on(port, protocol.as_deref());
        Ok(fs_decode(vm, &name.ok_or_else(|| vm.raise(Builtin::OSError, "port/proto not found"))?))
    }

    /// Return the number of a protocol.
    #[function]
    fn getprotobyname(vm: &Vm, name: Ref<Str>) -> PyResult<i32> {
        let number = network(vm)?.protocol_named(&c_string(vm, name.as_value())?);
        number.ok_or_else(|| vm.raise(Builtin::OSError, "protocol not found"))
    }

    /// Return the index and the name of each network interface.
    #[function]
    fn if_nameindex(vm: &Vm) -> PyResult<Vec<Value>> {
        let all = network(vm)?.interfaces().or_raise(vm)?;
        all.iter().map(|(index, name)| vm.value((*index, fs_decode(vm, name)))).collect()
    }

    /// Return the index of a network interface.
    #[function]
    fn if_nametoindex(vm: &Vm, oname: &Value) -> PyResult<u32> {
        let (all, wanted) = (network(vm)?.interfaces().or_raise(vm)?, c_string(vm, oname)?);
        let found = all.iter().find(|(_, name)| name == wanted.as_bytes()).map(|it| it.0);
        found.ok_or(Error::Os(sys::ENODEV)).or_raise(vm)
    }

    /// Return the name of a network interface.
    #[function]
    fn if_indextoname(vm: &Vm, if_index: &Value) -> PyResult<Ref<Str>> {
        let if_index: u32 = vm.to_unsigned(if_index, "C unsigned int")?;
        let all = network(vm)?.interfaces().or_raise(vm)?;
        let found = all.iter().find(|(index, _)| *index == if_index).ok_or(Error::Os(sys::ENXIO));
        Ok(fs_decode(vm, &found.or_raise(vm)?.1))
    }

    /// Return the family, type, protocol, name and address of each way to reach a service.
    #[function]
    fn getaddrinfo(
        vm: &Vm,
        #[named] host: &Value,
        port: &Value,
        #[default(0)] family: i32,
        #[default(0)] type_: i32,
        #[default(0)] proto: i32,
        #[default(0)] flags: i32,
    ) -> PyResult<Vec<Value>> {
        let name = host.unless_none().map(|host| host_name(vm, host)).transpose()?;
        let service = port.unless_none().map(|port| service_name(vm, port)).transpose()?;
        vm.audit("socket.getaddrinfo", || (host, port, family, type_, proto))?;
        let describe = |it: AddressInfo| {
            let name = fs_decode(vm, &it.canonical_name);
            vm.value((it.family, it.kind, it.protocol, name, to_value(vm, it.address)?))
        };
        resolve(vm, [name, service], [family, type_, proto, flags])?
            .into_iter()
            .map(describe)
            .collect()
    }

    /// Return the names of the host and the service at a numeric address.
    #[function]
    fn getnameinfo(vm: &Vm, sockaddr: &Tuple, flags: i32) -> PyResult<(Ref<Str>, Ref<Str>)> {
        vm.audit("socket.getnameinfo", || (sockaddr.to_value(),))?;
        let host = sockaddr.first().map(|host| host_name(vm, host)).transpose()?;
        let found = resolve(vm, [host, None], [0, sys::SOCK_DGRAM, 0, sys::AI_NUMERICHOST])?;
        let family = found.first().map_or(sys::AF_UNSPEC, |first| first.family);
        name_of(vm, &parse(vm, "getnameinfo", family, &sockaddr.to_value())?, flags)
    }

    /// Turn the text of an IP address into its bytes.
    #[function]
    fn inet_pton(vm: &Vm, af: i32, ip: &str) -> PyResult<Vec<u8>> {
        let octets = match af {
            sys::AF_INET => ip.parse().map(|ip: Ipv4Addr| ip.octets().to_vec()),
            sys::AF_INET6 => ip.parse().map(|ip: Ipv6Addr| ip.octets().to_vec()),
            _ => return Err(os_error(vm, Error::Os(sys::EAFNOSUPPORT), &[])),
        };
        octets.map_err(|_| {
            vm.raise(Builtin::OSError, "illegal IP address string passed to inet_pton")
        })
    }

    /// Turn the bytes of an IP address into its text.
    #[function]
    fn inet_ntop(vm: &Vm, af: i32, packed_ip: Buffer) -> PyResult<String> {
        let bytes = &*packed_ip.bytes();
        let ip = match af {
            sys::AF_INET => <[u8; 4]>::try_from(bytes).map(IpAddr::from),
            sys::AF_INET6 => <[u8; 16]>::try_from(bytes).map(IpAddr::from),
            _ => return Err(vm.value_error(format!("unknown address family {af}"))),
        };
        ip.map(crate::socket::address::ip_text)
            .map_err(|_| vm.value_error("invalid length of packed IP address string"))
    }

    /// As `inet_pton` for IPv4, but also takes short forms such as "127.1".
    #[function]
    fn inet_aton(vm: &Vm, ip_addr: &Str) -> PyResult<Vec<u8>> {
        let address = taipan_host::parse_ipv4(&c_string(vm, &ip_addr.to_value())?);
        let illegal =
            || vm.raise(Builtin::OSError, "illegal IP address string passed to inet_aton");
        Ok(address.ok_or_else(illegal)?.to_vec())
    }

    /// As `inet_ntop` for IPv4.
    #[function]
    fn inet_ntoa(vm: &Vm, packed_ip: Buffer) -> PyResult<String> {
        if packed_ip.len() != 4 {
            return Err(vm.raise(Builtin::OSError, "packed IP wrong length"));
        }
        inet_ntop(vm, sys::AF_INET, packed_ip)
    }
}
