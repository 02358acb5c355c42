//! An array to and from bytes, lists, text and files.

use taipan_builtins::buffer::{Buffer, View, request};
use taipan_object::prelude::*;

use super::kind::code_point;
use super::{Array, This};

/// `tofile` writes so many bytes at a time.
const BLOCK: usize = 64 << 10;

fn check_text(vm: &Vm, array: &Array, method: &str) -> PyResult<()> {
    if array.kind.is_text {
        return Ok(());
    }
    Err(vm
        .value_error(format!("{method}() may only be called on unicode type arrays ('u' or 'w')")))
}

#[natives("array")]
pub(super) mod methods {
    #[method]
    fn __buffer__(vm: &Vm, array: Ref<This>, flags: i32) -> PyResult {
        let format = if array.kind.is_text { "w" } else { array.kind.code };
        View::of_memory(array.as_value(), &array.memory, format, array.kind.size())
            .export(vm, flags)
    }

    #[method]
    fn __repr__(vm: &Vm, array: Ref<This>) -> PyResult<String> {
        let (class, code) = (vm.class_of(array.as_value()).name(), array.kind.code);
        let items = match array.kind.is_text {
            _ if array.len() == 0 => return Ok(format!("{class}('{code}')")),
            true => vm.value(tounicode(vm, &array))?,
            false => vm.value(tolist(vm, &array))?,
        };
        Ok(format!("{class}('{code}', {})", vm.repr(&items)?))
    }

    /// The bytes that the array takes.
    #[method]
    fn __sizeof__(array: &This) -> usize {
        size_of::<This>() + array.memory.capacity()
    }

    /// The address of the items in memory, and their number.
    #[method]
    fn buffer_info(array: &This) -> (usize, usize) {
        (if array.len() == 0 { 0 } else { array.memory.bytes().as_ptr().addr() }, array.len())
    }

    /// The items as the machine stores them.
    #[method]
    fn tobytes(vm: &Vm, array: &This) -> PyResult {
        vm.value(&*array.memory.bytes())
    }

    /// Add items that are given as the machine stores them.
    #[method]
    fn frombytes(vm: &Vm, array: &This, buffer: &Value) -> PyResult<()> {
        let bytes = match View::find(vm, buffer, request::SIMPLE)? {
            Some(view) if view.item_size != 1 => {
                return Err(vm.type_error("a bytes-like object is required"));
            }
            Some(view) => view.into_buffer(vm)?,
            None => Buffer::new(vm, buffer)?,
        };
        array.extend_with_bytes(vm, &bytes.bytes())
    }

    /// The items in a list.
    #[method]
    fn tolist(vm: &Vm, array: &This) -> PyResult<Vec<Value>> {
        let (mut items, kind) = (Vec::new(), *array.kind);
        vm.reserve(&mut items, array.len())?;
        for item in array.memory.bytes().chunks_exact(kind.size()) {
            items.push(kind.decode(vm, kind.scalar.load(item))?);
        }
        Ok(items)
    }

    /// Add the items of a list: all of them, or none.
    #[method]
    fn fromlist(vm: &Vm, array: &This, list: &Value) -> PyResult<()> {
        let list = list.downcast::<List>().ok_or_else(|| vm.type_error("arg must be list"))?;
        let (more, len) = (array.like(vm, Vec::new()), list.len());
        for item in list.iter() {
            more.push(vm, &item)?;
            if list.len() != len {
                return Err(vm.runtime_error("list changed size during iteration"));
            }
        }
        array.memory.extend(vm, &more.memory.bytes())
    }

    /// The characters as a string.
    #[method]
    fn tounicode(vm: &Vm, array: &This) -> PyResult<TextBuf> {
        check_text(vm, array, "tounicode")?;
        array
            .memory
            .bytes()
            .chunks(array.kind.size())
            .map(|item| code_point(vm, array.kind.scalar.load(item)))
            .collect()
    }

    /// Add the characters of a string.
    #[method]
    fn fromunicode(vm: &Vm, array: &This, ustr: &Text) -> PyResult<()> {
        check_text(vm, array, "fromunicode")?;
        array.memory.extend(vm, &Vec::from_iter(ustr.code_points().flat_map(u32::to_ne_bytes)))
    }

    /// Write the items to a file, as the machine stores them.
    #[method]
    fn tofile(vm: &Vm, array: &This, f: &Value) -> PyResult<()> {
        for start in (0..array.memory.len()).step_by(BLOCK) {
            let block = array
                .memory
                .bytes()
                .get(start..)
                .map(|rest| vm.new_bytes(&rest[..rest.len().min(BLOCK)]));
            block.map(|block| vm.call_method(f, "write", &[block.into()])).transpose()?;
        }
        Ok(())
    }

    /// Add `n` items that are read from a file.
    #[method]
    fn fromfile(vm: &Vm, array: &This, f: &Value, n: isize) -> PyResult<()> {
        let count = usize::try_from(n).map_err(|_| vm.value_error("negative count"))?;
        let size = count.checked_mul(array.kind.size()).ok_or_else(|| vm.memory_error())?;
        let read = vm.call_method(f, "read", &[vm.value(size)?])?;
        let bytes =
            read.downcast::<Bytes>().ok_or_else(|| vm.type_error("read() didn't return bytes"))?;
        array.extend_with_bytes(vm, bytes)?;
        if bytes.len() == size {
            Ok(())
        } else {
            Err(vm.raise(Builtin::EOFError, "read() didn't return enough bytes"))
        }
    }
}
