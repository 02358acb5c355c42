//! `BytesIO`.

use std::cell::Cell;
use std::ops::Range;

use taipan_builtins::buffer::{Buffer, View, WritableBuffer};
use taipan_object::prelude::*;

use super::base::BUFFERED_BASE;
use super::byte_store::ByteStore;
use super::{
    Size, closed_error, restore_attributes, restored_position, saved_attributes, state_items,
};

pub(super) static BYTES_IO: ClassDef = ClassDef::new("_io.BytesIO")
    .doc("A stream of bytes in memory.")
    .bases(&[BUFFERED_BASE.id()])
    .payload::<BytesIo>()
    .subclassable()
    .members(&[methods::MEMBERS, taipan_builtins::iterator::itself::MEMBERS]);

#[derive(Payload, Default)]
#[payload(BYTES_IO)]
#[trace(wants_finalizer = BytesIo::may_override_close)]
struct BytesIo {
    store: ByteStore,
    /// May be past the end.
    position: Cell<usize>,
    is_closed: Cell<bool>,
    is_subclassed: bool,
}

impl BytesIo {
    fn may_override_close(&self) -> bool {
        self.is_subclassed
    }
}

impl BytesIo {
    #[inline]
    fn check_open(&self, vm: &Vm) -> PyResult<()> {
        if self.is_closed.get() { Err(closed_error(vm)) } else { Ok(()) }
    }

    /// Views pin the contents, even against changes that keep the size.
    #[inline(always)]
    fn check_changeable(&self, vm: &Vm) -> PyResult<()> {
        self.check_open(vm)?;
        if self.store.is_exported() {
            let message = "Existing exports of data: object cannot be re-sized";
            return Err(vm.raise(Builtin::BufferError, message));
        }
        Ok(())
    }

    /// Moves past as many bytes as `measure` counts in the rest, and returns where they are.
    #[inline]
    fn advance(&self, vm: &Vm, measure: impl FnOnce(&[u8]) -> usize) -> PyResult<Range<usize>> {
        self.check_open(vm)?;
        let start = self.position.get().min(self.store.len());
        let count = self.store.read(|bytes| measure(&bytes[start..]).min(bytes.len() - start));
        self.position.set(self.position.get() + count);
        Ok(start..start + count)
    }

    #[inline]
    fn take(&self, vm: &Vm, measure: impl FnOnce(&[u8]) -> usize) -> PyResult<Ref<Bytes>> {
        self.store.part(vm, self.advance(vm, measure)?)
    }
}

#[natives("BytesIO")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<BytesIo>>> {
        vm.new_instance(
            class,
            BytesIo { is_subclassed: class.definition().is_none(), ..BytesIo::default() },
        )
    }

    #[method]
    fn __init__(
        vm: &Vm,
        stream: &Native<BytesIo>,
        #[named]
        #[or_none]
        initial_bytes: Option<&Value>,
    ) -> PyResult<()> {
        stream.store.replace(vm, initial_bytes)?;
        stream.position.set(0);
        stream.is_closed.set(false);
        Ok(())
    }

    /// Return all the bytes.
    #[method]
    fn getvalue(vm: &Vm, stream: &Native<BytesIo>) -> PyResult<Ref<Bytes>> {
        stream.check_open(vm).and_then(|()| stream.store.part(vm, 0..stream.store.len()))
    }

    /// Return a writable view of the bytes, which are not copied.
    #[method]
    fn getbuffer(vm: &Vm, stream: &Native<BytesIo>) -> PyResult {
        stream.check_open(vm)?;
        Ok(View::of_memory(&stream.to_value(), stream.store.memory(vm)?, "B", 1).into_value(vm))
    }

    /// Read `size` bytes, or to the end.
    #[method(alias = "read1")]
    fn read(
        vm: &Vm,
        stream: &Native<BytesIo>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult {
        stream.take(vm, |_| size.limit()).map(Value::from)
    }

    /// Read to the end of the line, but no more than `size` bytes.
    #[method]
    fn readline(
        vm: &Vm,
        stream: &Native<BytesIo>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult<Ref<Bytes>> {
        stream.take(vm, |rest| {
            let allowed = &rest[..size.limit().min(rest.len())];
            crate::io::newline::end_after(b'\n', allowed).unwrap_or(allowed.len())
        })
    }

    #[method]
    fn __next__(vm: &Vm, stream: &Native<BytesIo>) -> PyResult<Option<Ref<Bytes>>> {
        Ok(Some(readline(vm, stream, Size::NONE)?).filter(|line| !line.is_empty()))
    }

    /// Return a list of the lines, stopping once they have `size` bytes in all.
    #[method]
    fn readlines(
        vm: &Vm,
        stream: &Native<BytesIo>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult {
        let (mut lines, start) = (Vec::new(), stream.position.get());
        while let Some(line) = __next__(vm, stream)? {
            lines.push_metered(line.into());
            if size.0 > 0 && stream.position.get() - start >= size.limit() {
                break;
            }
        }
        Ok(vm.new_list(lines).into())
    }

    /// Fill the buffer, and return the count.
    #[method]
    fn readinto(vm: &Vm, stream: &Native<BytesIo>, buffer: WritableBuffer) -> PyResult<usize> {
        let range = stream.advance(vm, |_| buffer.len())?;
        let put =
            |data: &[u8]| buffer.bytes_mut(vm).map(|mut it| it[..data.len()].copy_from_slice(data));
        // The buffer may be a view of this very stream.
        match stream.store.is_exported() {
            true => put(&stream.store.part(vm, range.clone())?)?,
            false => stream.store.read(|bytes| put(&bytes[range.clone()]))?,
        }
        Ok(range.len())
    }

    /// Write the bytes, and return their number.
    #[method]
    fn write(vm: &Vm, stream: &Native<BytesIo>, b: Buffer) -> PyResult<usize> {
        stream.check_changeable(vm)?;
        let (start, data) = (stream.position.get(), b.bytes());
        let end = start + data.len();
        if isize::try_from(end).is_err() {
            return Err(vm.overflow_error("new buffer size too large"));
        }
        if !data.is_empty() {
            stream.store.write(vm, start, &data)?;
        }
        stream.position.set(end);
        Ok(data.len())
    }

    /// Move to a position, and return it.
    #[method]
    fn seek(
        vm: &Vm,
        stream: &Native<BytesIo>,
        pos: isize,
        #[default(0)] whence: i32,
    ) -> PyResult<usize> {
        stream.check_open(vm)?;
        let origin = match whence {
            0 if pos < 0 => return Err(vm.value_error(format!("negative seek value {pos}"))),
            0 => 0,
            1 => stream.position.get(),
            2 => stream.store.len(),
            _ => {
                return Err(
                    vm.value_error(format!("invalid whence ({whence}, should be 0, 1 or 2)"))
                );
            }
        };
        let target = pos.checked_add_unsigned(origin);
        let target = target.ok_or_else(|| vm.overflow_error("new position too large"))?;
        stream.position.set(target.max(0) as usize);
        Ok(stream.position.get())
    }

    /// Return the position.
    #[method]
    fn tell(vm: &Vm, stream: &Native<BytesIo>) -> PyResult<usize> {
        stream.check_open(vm).map(|()| stream.position.get())
    }

    /// Cut the bytes to a size, which by default is the position.
    #[method]
    fn truncate(
        vm: &Vm,
        stream: &Native<BytesIo>,
        #[or_none] size: Option<Size>,
    ) -> PyResult<usize> {
        stream.check_changeable(vm)?;
        let size = match size {
            Some(Size(size @ ..0)) => {
                return Err(vm.value_error(format!("negative size value {size}")));
            }
            size => size.map_or(stream.position.get(), Size::limit),
        };
        stream.store.truncate(vm, size).map(|()| size)
    }

    /// Return True.
    #[method(alias = "writable", alias = "seekable")]
    fn readable(vm: &Vm, stream: &Native<BytesIo>) -> PyResult<bool> {
        stream.check_open(vm).map(|()| true)
    }

    /// Do nothing.
    #[method]
    fn flush(vm: &Vm, stream: &Native<BytesIo>) -> PyResult<()> {
        stream.check_open(vm)
    }

    /// Free the bytes.
    #[method]
    fn close(vm: &Vm, stream: &Native<BytesIo>) -> PyResult<()> {
        stream.store.replace(vm, None).map(|()| stream.is_closed.set(true))
    }

    #[getter]
    fn closed(stream: &Native<BytesIo>) -> bool {
        stream.is_closed.get()
    }

    #[method]
    fn __sizeof__(stream: &Native<BytesIo>) -> usize {
        size_of_val(stream) + stream.store.own_size()
    }

    #[method]
    fn __getstate__(vm: &Vm, stream: &Native<BytesIo>) -> PyResult {
        let attributes = saved_attributes(vm, &stream.to_value());
        vm.value((getvalue(vm, stream)?, stream.position.get(), attributes))
    }

    #[method]
    fn __setstate__(vm: &Vm, stream: &Native<BytesIo>, state: &Value) -> PyResult<()> {
        let [contents, position, attributes] = state_items(vm, &stream.to_value(), state)?;
        stream.check_changeable(vm)?;
        __init__(vm, stream, Some(contents))?;
        stream.position.set(restored_position(vm, position, "second")?);
        restore_attributes(vm, &stream.to_value(), attributes, "third")
    }
}
