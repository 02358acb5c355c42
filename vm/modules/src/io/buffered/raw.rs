//! Single operations on the raw stream below a buffer, with their results checked.

use std::cell::Cell;

use taipan_builtins::buffer::{Buffer, ByteArray, Memory, MemoryView, View};
use taipan_builtins::os::after_writing;
use taipan_host::{Outgoing, sys};
use taipan_object::prelude::*;

use crate::io::base::expect_bytes;
use crate::io::file::File;
use crate::io::{call_patiently, unmodified};

/// Calls `readinto` or `write` with a view of `data`. `None` if the stream is not ready.
fn transfer(
    vm: &Vm,
    raw: &Value,
    method: &str,
    view: Value,
    size: usize,
) -> PyResult<Option<usize>> {
    let count = call_patiently(vm, raw, method, &[view])?;
    if count.is_none() {
        return Ok(None);
    }
    let count = vm.to_index(&count, Builtin::ValueError).map_err(|raised| {
        let cause = vm.catch(raised);
        vm.caused_by(vm.raise(Builtin::OSError, format!("raw {method}() failed")), cause)
    })?;
    usize::try_from(count).ok().filter(|count| *count <= size).map(Some).ok_or_else(|| {
        let problem = format!("invalid length {count} (should have been between 0 and {size})");
        vm.raise(Builtin::OSError, format!("raw {method}() returned {problem}"))
    })
}

/// Memory of up to this size is kept for the next read.
pub const LARGEST_SPARE: usize = 256 << 10;

/// What streams that are written in Python read into, so that each read need not clear its own.
#[derive(Default)]
struct SpareRoom(Cell<Option<ByteArray>>);

/// Reads once, at most `limit` bytes. `None` if nothing is ready.
pub fn read(vm: &Vm, raw: &Value, out: &mut Vec<u8>, limit: usize) -> PyResult<Option<usize>> {
    match unmodified::<File>(vm, raw) {
        Some(file) => file.read_appending(vm, out, limit),
        None => read_through_view(vm, raw, limit, |bytes| {
            vm.reserve(out, bytes.len()).map(|()| out.extend_from_slice(bytes))
        }),
    }
}

/// As [`read`], by calling `readinto`. `keep` is given what was read.
pub fn read_through_view(
    vm: &Vm,
    raw: &Value,
    limit: usize,
    keep: impl FnOnce(&[u8]) -> PyResult<()>,
) -> PyResult<Option<usize>> {
    let spare = &vm.state::<SpareRoom>().0;
    let room = match spare.take().filter(|room| room.memory.len() >= limit) {
        Some(room) => room,
        None => ByteArray { memory: Memory::zeroed(vm, limit)? },
    };
    let view = View::of_buffer(&Value::NONE, Buffer::of_array(&room).part(0..limit), false);
    let count = transfer(vm, raw, "readinto", view.into_value(vm), limit)?;
    keep(&room.memory.bytes()[..count.unwrap_or(0)])?;
    // The stream may have kept its view.
    if !room.memory.is_exported() && room.memory.len() <= LARGEST_SPARE {
        spare.set(Some(room));
    }
    Ok(count)
}

/// Appends what `raw.read(*arguments)` gives until the end. `None` if nothing at all is ready.
pub fn read_to_end(
    vm: &Vm,
    raw: &Value,
    mut out: Vec<u8>,
    arguments: &[Value],
) -> PyResult<Option<Vec<u8>>> {
    loop {
        let more = call_patiently(vm, raw, "read", arguments)?;
        if more.is_none() {
            return Ok(Some(out).filter(|out| !out.is_empty()));
        }
        let more = expect_bytes(vm, more, "read")?;
        if more.is_empty() {
            return Ok(Some(out));
        }
        vm.reserve(&mut out, more.len())?;
        out.extend_from_slice(&more);
    }
}

/// As [`read_to_end`], through `readall` if the stream has it.
pub fn read_all(vm: &Vm, raw: &Value, start: &[u8]) -> PyResult<Option<Ref<Bytes>>> {
    if let Some(file) = unmodified::<File>(vm, raw) {
        return file.read_to_end(vm, start);
    }
    let Some(read_all) = vm.find_attr(raw, "readall")? else {
        let all = read_to_end(vm, raw, start.to_vec(), &[])?;
        return all.map(|all| vm.bytes_from_vec(all)).transpose();
    };
    let rest = vm.call(&read_all, &[])?;
    if rest.is_none() {
        return Ok((!start.is_empty()).then(|| vm.new_bytes(start)));
    }
    vm.concat_bytes(start, &expect_bytes(vm, rest, "readall")?).map(Some)
}

/// Writes until `sent` reaches `enough`. False if the stream has no room before that.
fn write_until(
    vm: &Vm,
    sent: &mut usize,
    [enough, all]: [usize; 2],
    write_from: impl Fn(usize) -> PyResult<Option<usize>>,
) -> PyResult<bool> {
    while *sent < enough {
        let Some(count) = write_from(*sent)? else { return Ok(false) };
        *sent += count;
        // A signal may be why the write was partial.
        if *sent < all {
            after_writing(vm)?;
        }
    }
    Ok(true)
}

/// Writes all of `data`, and counts that in `sent`. False if the stream has no room for it.
pub fn write_bytes(vm: &Vm, raw: &Value, data: &[u8], sent: &mut usize) -> PyResult<bool> {
    match unmodified::<File>(vm, raw) {
        Some(file) => write_until(vm, sent, [data.len(); 2], |start| {
            file.write(vm, Outgoing::from(&data[start..]))
        }),
        None => write_buffer(vm, raw, &vm.try_new_bytes(data)?.into(), data.len(), sent),
    }
}

/// As [`write_bytes`], and stops once `enough` has been written.
pub fn write_buffer(
    vm: &Vm,
    raw: &Value,
    data: &Buffer,
    enough: usize,
    sent: &mut usize,
) -> PyResult<bool> {
    write_until(vm, sent, [enough, data.len()], |start| {
        if let Some(file) = unmodified::<File>(vm, raw) {
            return file.write(vm, data.outgoing().after(start));
        }
        let view = View::of_buffer(&Value::NONE, data.part(start..data.len()), true).into_value(vm);
        let count = transfer(vm, raw, "write", view.clone(), data.len() - start);
        // A view that the stream has kept must not stop the caller from resizing its data.
        view.payload::<MemoryView>().filter(|_| !data.is_fixed()).inspect(|view| view.release());
        count
    })
}

fn checked_position(vm: &Vm, position: &Value) -> PyResult<i64> {
    match vm.to_index(position, Builtin::ValueError)? as i64 {
        invalid @ ..0 => {
            Err(vm
                .raise(Builtin::OSError, format!("Raw stream returned invalid position {invalid}")))
        }
        position => Ok(position),
    }
}

pub fn seek(vm: &Vm, raw: &Value, offset: i64, whence: i32) -> PyResult<i64> {
    if let Some(file) = unmodified::<File>(vm, raw) {
        return file.seek(vm, offset, whence);
    }
    let arguments = [vm.new_int(offset), Value::small_int(whence)];
    checked_position(vm, &vm.call_method(raw, "seek", &arguments)?)
}

pub fn tell(vm: &Vm, raw: &Value) -> PyResult<i64> {
    match unmodified::<File>(vm, raw) {
        Some(file) => file.seek(vm, 0, sys::SEEK_CUR),
        None => checked_position(vm, &vm.call_method(raw, "tell", &[])?),
    }
}
