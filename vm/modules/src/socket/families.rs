//! The addresses of Linux's own families. The bytes are those of a `sockaddr` after its family.

use taipan_builtins::buffer::Buffer;
use taipan_builtins::os::{OrRaise, fs_decode};
use taipan_host::{Address, Error, sys};
use taipan_object::prelude::*;

use crate::system::{c_string, network};

const LONGEST_HARDWARE_ADDRESS: usize = 8;

fn packet_address(vm: &Vm, function: &str, parts: &[Value]) -> PyResult<Vec<u8>> {
    let Some(([name, protocol], extras)) = parts.split_first_chunk().filter(|it| it.1.len() <= 3)
    else {
        return Err(vm.type_error("AF_PACKET address must be a tuple of two to five elements"));
    };
    let extra = |index| extras.get(index).map_or(Ok(0), |it| vm.to_integer::<i32>(it, "C int"));
    let protocol = u16::try_from(vm.to_clamped_index(protocol)?)
        .map_err(|_| vm.overflow_error(format!("{function}(): proto must be 0-65535.")))?;
    let hardware = extras.get(2).map(|it| Buffer::new(vm, it)).transpose()?;
    let mut hardware = hardware.map(|it| it.bytes().to_vec()).unwrap_or_default();
    let length = hardware.len();
    if length > LONGEST_HARDWARE_ADDRESS {
        return Err(vm.value_error("Hardware address must be 8 bytes or less"));
    }
    hardware.resize(LONGEST_HARDWARE_ADDRESS, 0);
    let (name, all) = (c_string(vm, name)?, network(vm)?.interfaces().or_raise(vm)?);
    let found = all.iter().find(|it| it.1 == name.as_bytes()).ok_or(Error::Os(sys::ENODEV));
    let fields: [&[u8]; 5] = [
        &protocol.to_be_bytes(),
        &found.or_raise(vm)?.0.to_ne_bytes(),
        &(extra(1)? as u16).to_ne_bytes(),
        &[extra(0)? as u8, length as u8],
        &hardware,
    ];
    Ok(fields.concat())
}

/// The address that `function` was given for a socket of `family`.
pub(super) fn parse(vm: &Vm, function: &str, family: i32, given: &Value) -> PyResult<Address> {
    let name = match family {
        sys::AF_NETLINK => "AF_NETLINK",
        sys::AF_PACKET => "AF_PACKET",
        sys::AF_VSOCK => "AF_VSOCK",
        _ => return Err(vm.raise(Builtin::OSError, format!("{function}(): bad family"))),
    };
    let parts = super::address::parts_of(vm, function, name, given)?;
    // As in C, -1 stands for all bits.
    let word = |value| vm.to_integer::<i64>(value, "C long").map(|it| (it as u32).to_ne_bytes());
    let data = match (family, &parts[..]) {
        (sys::AF_PACKET, parts) => packet_address(vm, function, parts)?,
        (sys::AF_NETLINK, [id, groups]) => [&[0; 2][..], &word(id)?, &word(groups)?].concat(),
        (sys::AF_VSOCK, [id, port]) => [&[0; 2][..], &word(port)?, &word(id)?, &[0; 4]].concat(),
        _ => {
            let pair = if family == sys::AF_VSOCK { "(cid, port)" } else { "(pid, groups)" };
            return Err(vm.type_error(format!("{name} address must be a pair {pair}")));
        }
    };
    Ok(Address::Other { family, data })
}

pub(super) fn to_value(vm: &Vm, family: i32, data: &[u8]) -> PyResult {
    let word = |at: usize| u32::from_ne_bytes(std::array::from_fn(|index| data[at + index]));
    match (family, data.len()) {
        (sys::AF_NETLINK, 10..) => vm.value((word(2), word(6))),
        (sys::AF_VSOCK, 10..) => vm.value((word(6), word(2))),
        (sys::AF_PACKET, 10..) => {
            let all = network(vm)?.interfaces().or_raise(vm)?;
            let name = all.iter().find(|it| it.0 == word(2)).map_or(&[][..], |it| &it.1);
            let protocol = u16::from_be_bytes([data[0], data[1]]);
            let hardware_type = u16::from_ne_bytes([data[6], data[7]]);
            let hardware = &data[10..data.len().min(10 + usize::from(data[9]))];
            vm.value((fs_decode(vm, name), protocol, u16::from(data[8]), hardware_type, hardware))
        }
        _ => vm.value((family, data)),
    }
}
