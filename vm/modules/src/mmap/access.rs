//! Reading and writing a mapping. Arguments are converted first, since that may close or resize it.

use std::ops::Range;

use memchr::memmem;
use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use super::This;

pub(super) fn within(length: usize, start: i64, count: i64) -> Option<Range<usize>> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    Some(start..start + count).filter(|range| range.end <= length)
}

fn position_of(vm: &Vm, map: &This, key: &Value) -> PyResult<usize> {
    if !vm.has_index(key) {
        return Err(vm.type_error("mmap indices must be integers"));
    }
    let index = vm.to_index(key, Builtin::IndexError)?;
    wrap_index(index, map.len(vm)?).ok_or_else(|| vm.index_error("mmap index out of range"))
}

fn span_of(vm: &Vm, map: &This, slice: &Slice) -> PyResult<Span> {
    slice.resolve(vm, || map.mapping.borrow().as_ref().map_or(0, |mapping| mapping.borrow().len()))
}

/// A copy, since the bytes may be those of the mapping itself.
fn copy_of(vm: &Vm, data: &Value) -> PyResult<Buffer> {
    Buffer::new(vm, data)?.snapshot(vm)
}

/// A search prepares all of what it looks for, even where that cannot fit.
fn fitting<'a>(wanted: &'a Buffer, bytes: &[u8]) -> Option<taipan_builtins::buffer::Reading<'a>> {
    (wanted.len() <= bytes.len()).then(|| wanted.bytes())
}

/// Takes as many of the bytes from the position on as `count` says.
fn take(vm: &Vm, map: &This, count: impl FnOnce(&[u8]) -> usize) -> PyResult<Ref<Bytes>> {
    map.read(vm, |bytes| {
        let rest = bytes.get(map.position.get()..).unwrap_or_default();
        let taken = vm.try_new_bytes(&rest[..count(rest).min(rest.len())])?;
        map.position.update(|position| position + taken.len());
        Ok(taken)
    })?
}

fn put(vm: &Vm, map: &This, data: &[u8], complaint: &str) -> PyResult<()> {
    map.check_writable(vm)?;
    let range = within(map.len(vm)?, map.position.get() as i64, data.len() as i64);
    let range = range.ok_or_else(|| vm.value_error(complaint))?;
    map.position.set(range.end);
    map.change(vm, |mut bytes| bytes[range].copy_from_slice(data))
}

fn search(
    vm: &Vm,
    map: &This,
    [start, end]: [Option<isize>; 2],
    find: impl FnOnce(&[u8]) -> Option<usize>,
) -> PyResult<isize> {
    map.read(vm, |bytes| {
        let length = bytes.len() as isize;
        let clamp = |at: isize| (if at < 0 { at + length } else { at }).clamp(0, length) as usize;
        let start = clamp(start.unwrap_or(map.position.get() as isize));
        let found = bytes.get(start..clamp(end.unwrap_or(length))).and_then(find);
        found.map_or(-1, |offset| (start + offset) as isize)
    })
}

#[natives("mmap")]
pub(super) mod sequence {
    #[method]
    fn __len__(vm: &Vm, map: &This) -> PyResult<usize> {
        map.len(vm)
    }

    #[method]
    fn __getitem__(vm: &Vm, map: &This, key: &Value) -> PyResult {
        let Some(slice) = key.downcast::<Slice>() else {
            let position = position_of(vm, map, key)?;
            return vm.value(map.read(vm, |bytes| bytes[position]));
        };
        let span = span_of(vm, map, slice)?;
        map.read(vm, |bytes| match span.contiguous() {
            Some(range) => vm.value(&bytes[range]),
            None => vm.value(span.indices().map(|at| bytes[at]).collect::<Vec<_>>()),
        })?
    }

    /// Yield each byte as `bytes`, unlike indexing.
    #[method]
    fn __iter__(vm: &Vm, map: &This) -> PyResult {
        vm.iterate(vm.new_native(Items(map.to_ref())).as_value())
    }

    #[method]
    fn __reversed__(vm: &Vm, map: &This) -> PyResult {
        let items = vm.new_native(Items(map.to_ref())).into();
        vm.call(&vm.class(&taipan_builtins::iterator::REVERSED).to_value(), &[items])
    }

    #[method]
    fn __setitem__(vm: &Vm, map: &This, key: &Value, value: &Value) -> PyResult<()> {
        map.check_writable(vm)?;
        let Some(slice) = key.downcast::<Slice>() else {
            if !vm.has_index(value) {
                return Err(vm.type_error("mmap item value must be an int"));
            }
            let byte = u8::try_from(vm.to_clamped_index(value)?)
                .map_err(|_| vm.value_error("mmap item value must be in range(0, 256)"))?;
            let position = position_of(vm, map, key)?;
            return map.change(vm, |mut bytes| bytes[position] = byte);
        };
        let (data, span) = (copy_of(vm, value)?, span_of(vm, map, slice)?);
        if data.len() != span.count && map.open(vm).map(|_| true)? {
            return Err(vm.index_error("mmap slice assignment is wrong size"));
        }
        map.change(vm, |mut bytes| match span.contiguous() {
            Some(range) => bytes[range].copy_from_slice(&data.bytes()),
            None => span.indices().zip(data.bytes().iter()).for_each(|(at, it)| bytes[at] = *it),
        })
    }

    #[method]
    fn __delitem__(vm: &Vm, _map: &This, key: &Value) -> PyResult<()> {
        Err(vm.type_error(match key.downcast::<Slice>() {
            Some(_) => "mmap object doesn't support slice deletion",
            None => "mmap doesn't support item deletion",
        }))
    }

    /// Return the lowest index of the bytes, by default from the position on, or -1.
    #[method]
    fn find(
        vm: &Vm,
        map: &This,
        sub: Buffer,
        start: Option<isize>,
        end: Option<isize>,
    ) -> PyResult<isize> {
        search(vm, map, [start, end], |bytes| memmem::find(bytes, &fitting(&sub, bytes)?))
    }

    /// As `find`, for the highest index.
    #[method]
    fn rfind(
        vm: &Vm,
        map: &This,
        sub: Buffer,
        start: Option<isize>,
        end: Option<isize>,
    ) -> PyResult<isize> {
        search(vm, map, [start, end], |bytes| memmem::rfind(bytes, &fitting(&sub, bytes)?))
    }

    /// Copy bytes within the mapping.
    #[method]
    fn move_(vm: &Vm, map: &This, dest: i64, src: i64, count: i64) -> PyResult<()> {
        map.check_writable(vm)?;
        let length = map.len(vm)?;
        let (to, from) = (within(length, dest, count).zip(within(length, src, count)))
            .ok_or_else(|| vm.value_error("source, destination, or count out of range"))?;
        map.change(vm, |mut bytes| bytes.copy_within(from, to.start))
    }
}

#[natives("mmap")]
pub(super) mod stream {
    /// Read at most `n` bytes, by default all that are left.
    #[method]
    fn read(vm: &Vm, map: &This, #[or_none] n: Option<isize>) -> PyResult<Ref<Bytes>> {
        take(vm, map, |_| n.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX))
    }

    /// Read one byte, as an int.
    #[method]
    fn read_byte(vm: &Vm, map: &This) -> PyResult<u8> {
        let byte = take(vm, map, |_| 1)?.first().copied();
        byte.ok_or_else(|| vm.value_error("read byte out of range"))
    }

    /// Read up to and including the next line feed.
    #[method]
    fn readline(vm: &Vm, map: &This) -> PyResult<Ref<Bytes>> {
        take(vm, map, |rest| memchr::memchr(b'\n', rest).map_or(usize::MAX, |at| at + 1))
    }

    /// Write all the bytes, and return their number.
    #[method]
    fn write(vm: &Vm, map: &This, bytes: &Value) -> PyResult<usize> {
        let data = copy_of(vm, bytes)?;
        put(vm, map, &data.bytes(), "data out of range").map(|()| data.len())
    }

    /// Write one byte, given as an int.
    #[method]
    fn write_byte(vm: &Vm, map: &This, byte: &Value) -> PyResult<()> {
        put(vm, map, &[vm.to_integer(byte, "C unsigned char")?], "write byte out of range")
    }

    /// Move to a position, and return it.
    #[method]
    fn seek(vm: &Vm, map: &This, pos: isize, #[default(0)] whence: usize) -> PyResult<usize> {
        let origins = [0, map.position.get(), map.len(vm)?];
        let origin = origins.get(whence).ok_or_else(|| vm.value_error("unknown seek type"))?;
        let position = origin.checked_add_signed(pos).filter(|position| *position <= origins[2]);
        map.position.set(position.ok_or_else(|| vm.value_error("seek out of range"))?);
        Ok(map.position.get())
    }

    /// Return True.
    #[method]
    fn seekable(_map: &This) -> bool {
        true
    }

    /// Return the position.
    #[method]
    fn tell(vm: &Vm, map: &This) -> PyResult<usize> {
        map.open(vm).map(|_| map.position.get())
    }
}

static ITEMS: ClassDef = ClassDef::new("mmap.items").payload::<Items>().members(&[items::MEMBERS]);

/// A mapping as its iterators see it: a sequence of `bytes` of length one.
#[derive(Payload)]
#[payload(ITEMS)]
struct Items(Ref<This>);

#[natives]
mod items {
    #[method]
    fn __len__(vm: &Vm, items: &Native<Items>) -> PyResult<usize> {
        items.0.len(vm)
    }

    #[method]
    fn __getitem__(vm: &Vm, items: &Native<Items>, key: &Value) -> PyResult<Ref<Bytes>> {
        let position = position_of(vm, &items.0, key)?;
        items.0.read(vm, |bytes| vm.new_bytes(&bytes[position..=position]))
    }
}
