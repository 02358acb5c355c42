//! `sqlite3.Blob`: one stored value, as a file of a fixed size.

use std::cell::Cell;

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use crate::connection::Connection;
use crate::engine;
use crate::errors::misuse;

pub static BLOB: ClassDef = ClassDef::new("sqlite3.Blob")
    .doc("A value in a database, to read and write parts of.")
    .payload::<Blob>()
    .with_weak_references()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(BLOB)]
struct Blob {
    connection: Ref<Native<Connection>>,
    stored: Untraced<engine::Blob>,
    position: Cell<usize>,
}

type This = Native<Blob>;

pub fn new(vm: &Vm, connection: &Native<Connection>, stored: engine::Blob) -> Value {
    let (connection, stored) = (connection.to_ref(), Untraced(stored));
    vm.new_native(Blob { connection, stored, position: Cell::new(0) }).into()
}

enum Place {
    Byte(usize),
    Slice(Span),
}

impl Blob {
    /// Raises unless it can be used.
    fn len(&self, vm: &Vm) -> PyResult<usize> {
        self.connection.session(vm)?;
        match self.stored.is_open() {
            true => Ok(self.stored.len),
            false => Err(misuse(vm, "Cannot operate on a closed blob.")),
        }
    }

    fn load(&self, vm: &Vm, offset: usize, count: usize) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        vm.fill(&mut bytes, count, 0)?;
        if count > 0 {
            self.stored.read(vm, offset, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// The offset of the first byte that a slice covers, and the bytes from there to its last.
    fn load_around(&self, vm: &Vm, span: Span) -> PyResult<(usize, Vec<u8>)> {
        let ends = span.indices().next().zip(span.indices().next_back());
        let Some((first, last)) = ends else { return Ok((0, Vec::new())) };
        Ok((first.min(last), self.load(vm, first.min(last), first.abs_diff(last) + 1)?))
    }

    fn locate(&self, vm: &Vm, key: &Value) -> PyResult<Place> {
        let len = self.len(vm)?;
        if let Some(slice) = key.downcast::<Slice>() {
            return slice.resolve(vm, || len).map(Place::Slice);
        }
        if !vm.has_index(key) {
            return Err(vm.type_error("Blob indices must be integers"));
        }
        let index = wrap_index(vm.to_index(key, Builtin::IndexError)?, len);
        index.map(Place::Byte).ok_or_else(|| vm.index_error("Blob index out of range"))
    }
}

#[natives("Blob")]
mod methods {
    /// Close the blob.
    #[method]
    fn close(vm: &Vm, blob: &This) -> PyResult<()> {
        blob.connection.session(vm).and_then(|_| blob.stored.close(vm))
    }

    #[method]
    fn __del__(vm: &Vm, blob: &This) -> PyResult<()> {
        blob.stored.close(vm)
    }

    /// Return the blob.
    #[method]
    fn __enter__(vm: &Vm, blob: &This) -> PyResult {
        blob.len(vm).map(|_| blob.to_value())
    }

    /// Close the blob.
    #[method]
    fn __exit__(vm: &Vm, blob: &This, _type: &Value, _val: &Value, _tb: &Value) -> PyResult<bool> {
        blob.len(vm).and_then(|_| blob.stored.close(vm)).map(|()| false)
    }

    /// Read up to `length` bytes, or to the end.
    #[method]
    fn read(vm: &Vm, blob: &This, #[default(-1)] length: i32) -> PyResult<Vec<u8>> {
        let start = blob.position.get();
        let count = (blob.len(vm)? - start).min(length.try_into().unwrap_or(usize::MAX));
        blob.load(vm, start, count).inspect(|_| blob.position.set(start + count))
    }

    /// Write over the bytes at the position. The blob cannot grow.
    #[method]
    fn write(vm: &Vm, blob: &This, data: Buffer) -> PyResult<()> {
        let (start, data) = (blob.position.get(), data.snapshot(vm)?);
        if data.len() > blob.len(vm)? - start {
            return Err(vm.value_error("data longer than blob length"));
        }
        blob.stored.write(vm, start, &data.bytes())?;
        blob.position.set(start + data.len());
        Ok(())
    }

    /// Move the position, as in a file.
    #[method]
    fn seek(vm: &Vm, blob: &This, offset: i32, #[default(0)] origin: i32) -> PyResult<()> {
        let len = blob.len(vm)?;
        let base = match origin {
            0 => 0,
            1 => blob.position.get(),
            2 => len,
            _ => {
                return Err(
                    vm.value_error("'origin' should be os.SEEK_SET, os.SEEK_CUR, or os.SEEK_END")
                );
            }
        };
        let position = offset
            .checked_add(base as i32)
            .ok_or_else(|| vm.overflow_error("seek offset results in overflow"))?;
        let position = usize::try_from(position).ok().filter(|&position| position <= len);
        blob.position.set(position.ok_or_else(|| vm.value_error("offset out of blob range"))?);
        Ok(())
    }

    /// Return the position.
    #[method]
    fn tell(vm: &Vm, blob: &This) -> PyResult<usize> {
        blob.len(vm).map(|_| blob.position.get())
    }

    /// Indexing does not make it a sequence.
    #[constant(name = "__iter__")]
    const NOT_ITERABLE: () = ();

    #[method]
    fn __len__(vm: &Vm, blob: &This) -> PyResult<usize> {
        blob.len(vm)
    }

    #[method]
    fn __getitem__(vm: &Vm, blob: &This, key: &Value) -> PyResult {
        match blob.locate(vm, key)? {
            Place::Byte(index) => vm.value(blob.load(vm, index, 1)?[0]),
            Place::Slice(span) if span.step == 1 => vm.value(blob.load_around(vm, span)?.1),
            Place::Slice(span) => {
                let (offset, bytes) = blob.load_around(vm, span)?;
                vm.value(span.indices().map(|index| bytes[index - offset]).collect::<Vec<_>>())
            }
        }
    }

    #[method]
    fn __setitem__(vm: &Vm, blob: &This, key: &Value, value: &Value) -> PyResult<()> {
        let span = match blob.locate(vm, key)? {
            Place::Slice(span) => span,
            Place::Byte(index) => {
                let byte = u8::try_from(vm.to_clamped_index(value)?);
                let byte = byte.map_err(|_| vm.value_error("byte must be in range(0, 256)"))?;
                return blob.stored.write(vm, index, &[byte]);
            }
        };
        let data = Buffer::new(vm, value)?.snapshot(vm)?;
        if data.len() != span.count {
            return Err(vm.index_error("Blob slice assignment is wrong size"));
        }
        if let Some(range) = span.contiguous().filter(|range| !range.is_empty()) {
            return blob.stored.write(vm, range.start, &data.bytes());
        }
        let (offset, mut bytes) = blob.load_around(vm, span)?;
        span.indices()
            .zip(data.bytes().iter())
            .for_each(|(index, &byte)| bytes[index - offset] = byte);
        if bytes.is_empty() { Ok(()) } else { blob.stored.write(vm, offset, &bytes) }
    }

    #[method]
    fn __delitem__(vm: &Vm, blob: &This, key: &Value) -> PyResult<()> {
        blob.len(vm)?;
        let what = if key.downcast::<Slice>().is_some() { "slice" } else { "item" };
        Err(vm.type_error(format!("Blob doesn't support {what} deletion")))
    }
}
