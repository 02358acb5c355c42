//! `_socket`, for the IPv4, IPv6, Unix, netlink, packet and VM families.

mod address;
mod constants;
mod families;
mod messages;
mod names;
mod object;
mod transfers;

use std::cell::Cell;
use std::time::Duration;

use taipan_builtins::os::OrRaise;
use taipan_host::{Fd, sys};
use taipan_object::prelude::*;

use crate::system::{add_constants, descriptors, network, to_duration, to_seconds};

pub static MODULE: ModuleDef = ModuleDef::new("_socket", "The native half of socket.")
    .members(&[functions::MEMBERS, messages::functions::MEMBERS, names::functions::MEMBERS])
    .classes(&[&object::SOCKET, &address::RESOLVER_ERROR, &address::HOST_ERROR])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    add_constants(vm, namespace, constants::ALL);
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
