//! The methods that send and receive plain data.

use taipan_builtins::buffer::{Buffer, WritableBuffer};
use taipan_object::prelude::*;

use super::address;
use super::object::{Socket, audited_address};

#[natives("socket")]
pub(super) mod methods {
    /// Receive at most `bufsize` bytes.
    #[method]
    fn recv(
        vm: &Vm,
        socket: &Native<Socket>,
        bufsize: isize,
        #[default(0)] flags: i32,
    ) -> PyResult {
        vm.value(socket.receive(vm, "recv", bufsize, flags)?.0)
    }

    /// As `recv`, and also return the sender's address.
    #[method]
    fn recvfrom(
        vm: &Vm,
        socket: &Native<Socket>,
        bufsize: isize,
        #[default(0)] flags: i32,
    ) -> PyResult {
        let (data, (_, sender)) = socket.receive(vm, "recvfrom", bufsize, flags)?;
        vm.value((data, address::to_value(vm, sender)?))
    }

    /// Receive into a buffer, and return the count.
    #[method]
    fn recv_into(
        vm: &Vm,
        socket: &Native<Socket>,
        #[named] buffer: WritableBuffer,
        #[default(0)] nbytes: isize,
        #[default(0)] flags: isize,
    ) -> PyResult<usize> {
        Ok(socket.receive_into(vm, "recv_into", &buffer, [nbytes, flags])?.0)
    }

    /// As `recv_into`, and also return the sender's address.
    #[method]
    fn recvfrom_into(
        vm: &Vm,
        socket: &Native<Socket>,
        #[named] buffer: WritableBuffer,
        #[default(0)] nbytes: isize,
        #[default(0)] flags: isize,
    ) -> PyResult<(usize, Value)> {
        let (count, sender) = socket.receive_into(vm, "recvfrom_into", &buffer, [nbytes, flags])?;
        Ok((count, address::to_value(vm, sender)?))
    }

    /// Send some of the bytes, and return how many.
    #[method]
    fn send(
        vm: &Vm,
        socket: &Native<Socket>,
        data: Buffer,
        #[default(0)] flags: i32,
    ) -> PyResult<usize> {
        socket.send(vm, data, flags, None)
    }

    /// Send all the bytes. The timeout is for the whole.
    #[method]
    fn sendall(
        vm: &Vm,
        socket: &Native<Socket>,
        data: Buffer,
        #[default(0)] flags: i32,
    ) -> PyResult<()> {
        socket.send_all(vm, data.outgoing(), socket.deadline(vm)?, flags)
    }

    /// As `send`, to the address that is given last.
    #[method]
    fn sendto(vm: &Vm, socket: &Native<Socket>, arguments: &[Value]) -> PyResult<usize> {
        let (data, flags, address) = match arguments {
            [data, address] => (data, 0, address),
            [data, flags, address] => (data, vm.to_integer(flags, "C int")?, address),
            _ => {
                let given = arguments.len();
                return Err(
                    vm.type_error(format!("sendto() takes 2 or 3 arguments ({given} given)"))
                );
            }
        };
        socket.send(
            vm,
            Buffer::new(vm, data)?,
            flags,
            Some(&audited_address(vm, socket, "sendto", address)?),
        )
    }
}
