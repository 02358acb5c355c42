//! `_socket`, for the IPv4, IPv6 and Unix families.

mod address;
mod messages;
mod names;
mod object;

use std::cell::Cell;
use std::time::Duration;

use taipan_builtins::os::OrRaise;
use taipan_host::{Fd, constants, sys};
use taipan_object::prelude::*;

use crate::system::{add_constants, descriptors, network, to_duration, to_seconds};

pub static MODULE: ModuleDef = ModuleDef::new("_socket", "The native half of socket.")
    .members(&[functions::MEMBERS, messages::functions::MEMBERS, names::functions::MEMBERS])
    .classes(&[&object::SOCKET, &address::RESOLVER_ERROR, &address::HOST_ERROR])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        AF_UNSPEC AF_INET AF_INET6 AF_UNIX SOCK_STREAM SOCK_DGRAM SOCK_RAW SOCK_SEQPACKET SOCK_RDM
        SOCK_CLOEXEC SOCK_NONBLOCK SOMAXCONN SHUT_RD SHUT_WR SHUT_RDWR SOL_SOCKET SOL_IP SOL_TCP SOL_UDP
        SO_DEBUG SO_ACCEPTCONN SO_REUSEADDR SO_REUSEPORT SO_KEEPALIVE SO_DONTROUTE SO_BROADCAST
        SO_LINGER SO_OOBINLINE SO_SNDBUF SO_RCVBUF SO_SNDLOWAT SO_RCVLOWAT SO_SNDTIMEO SO_RCVTIMEO
        SO_ERROR SO_TYPE SO_DOMAIN SO_PROTOCOL SO_PEERCRED SO_PASSCRED SO_BINDTODEVICE SO_PRIORITY
        MSG_OOB MSG_PEEK MSG_DONTROUTE MSG_DONTWAIT MSG_EOR MSG_TRUNC MSG_CTRUNC MSG_WAITALL
        MSG_NOSIGNAL MSG_MORE IPPROTO_IP IPPROTO_ICMP IPPROTO_TCP IPPROTO_UDP IPPROTO_IPV6
        IPPROTO_ICMPV6 IPPROTO_RAW IPPROTO_SCTP IP_TOS IP_TTL IP_HDRINCL IP_MULTICAST_IF
        IP_MULTICAST_TTL IP_MULTICAST_LOOP IP_ADD_MEMBERSHIP IP_DROP_MEMBERSHIP IPV6_V6ONLY
        IPV6_UNICAST_HOPS IPV6_MULTICAST_IF IPV6_MULTICAST_HOPS IPV6_MULTICAST_LOOP INADDR_ANY
        INADDR_BROADCAST INADDR_LOOPBACK INADDR_NONE TCP_NODELAY TCP_MAXSEG TCP_CORK TCP_KEEPIDLE
        TCP_KEEPINTVL TCP_KEEPCNT TCP_QUICKACK TCP_FASTOPEN TCP_USER_TIMEOUT AI_PASSIVE AI_CANONNAME
        AI_NUMERICHOST AI_NUMERICSERV AI_ALL AI_ADDRCONFIG AI_V4MAPPED NI_NUMERICHOST NI_NUMERICSERV
        NI_NOFQDN NI_NAMEREQD NI_DGRAM NI_MAXHOST EAI_AGAIN EAI_BADFLAGS EAI_FAIL EAI_FAMILY
        EAI_MEMORY EAI_NODATA EAI_NONAME EAI_OVERFLOW EAI_SERVICE EAI_SOCKTYPE EAI_SYSTEM
        SCM_RIGHTS SCM_CREDENTIALS SO_MARK SO_PASSSEC SO_PEERSEC MSG_CMSG_CLOEXEC MSG_CONFIRM
        MSG_ERRQUEUE MSG_FASTOPEN IPPROTO_IGMP IPPROTO_MPTCP IP_OPTIONS IP_PKTINFO IP_RECVERR
        IP_RECVTOS IP_RECVTTL IP_FREEBIND IP_TRANSPARENT IP_BIND_ADDRESS_NO_PORT
        IP_ADD_SOURCE_MEMBERSHIP IP_DROP_SOURCE_MEMBERSHIP IPV6_PKTINFO IPV6_RECVPKTINFO IPV6_HOPLIMIT
        IPV6_RECVHOPLIMIT IPV6_TCLASS IPV6_RECVTCLASS TCP_INFO TCP_CONGESTION TCP_DEFER_ACCEPT
        TCP_LINGER2 TCP_NOTSENT_LOWAT TCP_SYNCNT TCP_WINDOW_CLAMP
    );
    add_constants(vm, namespace, constants);
    let memberships = [
        ("IPV6_JOIN_GROUP", sys::IPV6_ADD_MEMBERSHIP.into()),
        ("IPV6_LEAVE_GROUP", sys::IPV6_DROP_MEMBERSHIP.into()),
    ];
    add_constants(vm, namespace, &memberships);
    let classes = [
        ("error", Builtin::OSError.id()),
        ("timeout", Builtin::TimeoutError.id()),
        ("SocketType", object::SOCKET.id()),
    ];
    for (name, class) in classes {
        namespace.set_name(name, vm.class(class).to_value());
    }
    namespace.set_name("has_ipv6", Value::TRUE);
    Ok(())
}

/// How long a socket's calls wait. `None` is for ever, and zero not at all.
#[derive(Clone, Copy, Default)]
struct Timeout(Option<Duration>);

impl FromArg<'_> for Timeout {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Timeout> {
        let length = |seconds| {
            to_duration(vm, to_seconds(vm, seconds)?)?
                .ok_or_else(|| vm.value_error("Timeout value out of range"))
        };
        value.unless_none().map(length).transpose().map(Timeout)
    }
}

impl IntoValue for Timeout {
    fn into_value(self, vm: &Vm) -> PyResult {
        vm.value(self.0.map(|length| length.as_secs_f64()))
    }
}

fn default_timeout(vm: &Vm) -> &Cell<Timeout> {
    vm.state()
}

#[natives]
mod functions {
    /// Return the timeout that new sockets get.
    #[function]
    fn getdefaulttimeout(vm: &Vm) -> Timeout {
        default_timeout(vm).get()
    }

    /// Set the timeout that new sockets get.
    #[function]
    fn setdefaulttimeout(vm: &Vm, timeout: Timeout) {
        default_timeout(vm).set(timeout);
    }

    /// Return two sockets that are connected to each other.
    #[function]
    fn socketpair(
        vm: &Vm,
        #[default(sys::AF_UNIX)] family: i32,
        #[default(sys::SOCK_STREAM)] type_: i32,
        #[default(0)] proto: i32,
    ) -> PyResult {
        let ends = network(vm)?.socket_pair(family, type_, proto).or_raise(vm)?;
        let [first, second] = ends.map(|fd| object::adopt(vm, fd, [family, type_, proto]));
        vm.value((first?, second?))
    }

    /// Close the descriptor of a socket.
    #[function]
    fn close(vm: &Vm, fd: Fd) -> PyResult<()> {
        descriptors(vm)?.close(fd).or_raise(vm)
    }

    /// Return a copy of the descriptor of a socket.
    #[function]
    fn dup(vm: &Vm, fd: Fd) -> PyResult<Fd> {
        descriptors(vm)?.duplicate(fd).or_raise(vm)
    }

    /// Convert 16 bits between the machine's byte order and the network's.
    #[function(alias = "ntohs")]
    fn htons(vm: &Vm, integer: &Value) -> PyResult<u16> {
        vm.to_unsigned(integer, "C uint16_t").map(u16::to_be)
    }

    /// Convert 32 bits between the machine's byte order and the network's.
    #[function(alias = "ntohl")]
    fn htonl(vm: &Vm, integer: &Value) -> PyResult<u32> {
        vm.to_unsigned(integer, "C uint32_t").map(u32::to_be)
    }
}
