//! Sending and receiving with ancillary data.

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_host::{Message, sys};
use taipan_object::prelude::*;

use super::address;
use super::object::{Socket, audited_address};
use crate::system::{readable_buffers, scatter, writable_buffers};

fn to_item(vm: &Vm, item: &Value) -> PyResult<(i32, i32, Vec<u8>)> {
    let [level, kind, data] = &vm.to_vec(item)?[..] else {
        return Err(vm.type_error("sendmsg ancillary data items must be (level, type, data)"));
    };
    let data = Buffer::new(vm, data)?.bytes().to_vec();
    Ok((vm.to_integer(level, "C int")?, vm.to_integer(kind, "C int")?, data))
}

/// `deliver` turns the data and the count into the first item of the result.
fn receive(
    vm: &Vm,
    socket: &Socket,
    (size, ancillary_size, flags): (usize, i32, i32),
    deliver: impl FnOnce(&[u8], usize) -> PyResult,
) -> PyResult {
    let ancillary_size = usize::try_from(ancillary_size)
        .map_err(|_| vm.value_error("invalid ancillary data buffer length"))?;
    // No call transfers more.
    let limits = [size.min(i32::MAX as usize), ancillary_size];
    let wait = (sys::POLLIN, socket.deadline(vm)?);
    let mut data = Vec::new();
    vm.reserve(&mut data, limits[0]).and_then(|()| vm.check_room_for_library(limits[1]))?;
    let Message { count, items, flags, sender } =
        socket.attempt(vm, wait, flags, |all, fd, flags| {
            all.receive_message(fd, &mut data, limits, flags)
        })?;
    let items: PyResult<Vec<_>> = items.into_iter().map(|item| vm.value(item)).collect();
    vm.value((deliver(&data, count)?, items?, flags, address::to_value(vm, sender)?))
}

#[natives("socket")]
pub(super) mod methods {
    /// Send the buffers as one message, with items of (level, type, data). Returns the count.
    #[method]
    fn sendmsg(
        vm: &Vm,
        socket: &Native<Socket>,
        buffers: &Value,
        ancdata: Option<&Value>,
        #[default(0)] flags: i32,
        #[or_none] address: Option<&Value>,
    ) -> PyResult<usize> {
        let to = match address {
            Some(address) => Some(audited_address(vm, socket, "sendmsg", address)?),
            None => vm.audit("socket.sendmsg", || (socket.to_value(), ())).map(|()| None)?,
        };
        let buffers = readable_buffers(vm, buffers)?;
        let parts: Vec<_> = buffers.iter().map(Buffer::outgoing).collect();
        let items = ancdata.map_or(Ok(Vec::new()), |items| vm.to_vec(items))?;
        let items = items.iter().map(|item| to_item(vm, item)).collect::<PyResult<Vec<_>>>()?;
        let deadline = socket.deadline(vm)?;
        let mut sent = socket.attempt(vm, (sys::POLLOUT, deadline), flags, |all, fd, flags| {
            all.send_message(fd, &parts, &items, flags, to.as_ref())
        })?;
        if !socket.naps(vm, flags)? {
            return Ok(sent);
        }
        // As in `send`.
        for part in &parts {
            if sent < part.len() {
                socket.send_all(vm, part.after(sent), deadline, flags)?;
            }
            sent = sent.saturating_sub(part.len());
        }
        Ok(parts.iter().map(|part| part.len()).sum())
    }

    /// Return the data, the ancillary items, the flags and the sender of a message.
    #[method]
    fn recvmsg(
        vm: &Vm,
        socket: &Native<Socket>,
        bufsize: isize,
        #[default(0)] ancbufsize: i32,
        #[default(0)] flags: i32,
    ) -> PyResult {
        let size = usize::try_from(bufsize)
            .map_err(|_| vm.value_error("negative buffer size in recvmsg()"))?;
        receive(vm, socket, (size, ancbufsize, flags), |data, _| vm.value(data))
    }

    /// As `recvmsg`, but fill the buffers in turn and return the count in place of the data.
    #[method]
    fn recvmsg_into(
        vm: &Vm,
        socket: &Native<Socket>,
        buffers: &Value,
        #[default(0)] ancbufsize: i32,
        #[default(0)] flags: i32,
    ) -> PyResult {
        let buffers: Vec<WritableBuffer> = writable_buffers(vm, buffers)?;
        let size = buffers.iter().map(|buffer| buffer.len()).sum();
        receive(vm, socket, (size, ancbufsize, flags), |data, count| {
            scatter(vm, data, &buffers).and_then(|_| vm.value(count))
        })
    }
}

fn with_header(vm: &Vm, length: Option<usize>, function: &str) -> PyResult<i32> {
    let total = length.and_then(|length| (length + size_of::<sys::cmsghdr>()).try_into().ok());
    total.ok_or_else(|| vm.overflow_error(format!("{function}() argument out of range")))
}

#[natives]
pub(super) mod functions {
    /// Return the length of an ancillary item with so many bytes of data.
    #[function(name = "CMSG_LEN")]
    fn item_length(vm: &Vm, length: isize) -> PyResult<i32> {
        with_header(vm, length.try_into().ok(), "CMSG_LEN")
    }

    /// As `CMSG_LEN`, with the padding that follows the item.
    #[function(name = "CMSG_SPACE")]
    fn item_space(vm: &Vm, length: isize) -> PyResult<i32> {
        let padded = usize::try_from(length).map(|it| it.next_multiple_of(size_of::<usize>()));
        // As in CPython, there must be room for the padding of one more byte.
        with_header(
            vm,
            usize::try_from(length).ok().map(|it| it + size_of::<usize>()),
            "CMSG_SPACE",
        )?;
        with_header(vm, padded.ok(), "CMSG_SPACE")
    }
}
