//! The parts of `os.path` that only look at the text of a path.

use taipan_builtins::os::fspath;
use taipan_object::prelude::*;

/// Calls `with` on the bytes of a path and a maker of values of the path's type.
fn with_bytes<T>(
    vm: &Vm,
    path: &Value,
    with: impl FnOnce(&[u8], &dyn Fn(&[u8]) -> Value) -> T,
) -> PyResult<T> {
    let path = fspath(vm, path)?;
    Ok(match (path.as_str(), path.downcast::<Bytes>()) {
        (Some(text), _) => {
            with(text.as_bytes(), &|part| vm.new_str(Text::from_trusted_bytes(part)).into())
        }
        (_, bytes) => with(bytes.map_or(&[], |bytes| bytes), &|part| vm.new_bytes(part).into()),
    })
}

/// POSIX lets exactly two leading slashes mean something else than one.
fn root_length(path: &[u8]) -> usize {
    match path.iter().take_while(|byte| **byte == b'/').count() {
        3.. => 1,
        slashes => slashes,
    }
}

fn normalize(path: &[u8]) -> ByteBuf {
    let root = root_length(path);
    let mut out = ByteBuf::with_capacity(path.len() + 1);
    out.extend_from_slice(&path[..root]);
    // `..` cannot take away the root, nor another `..`.
    let mut floor = root;
    for name in path.split(|byte| *byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." if out.len() > floor => {
                let slash = out[floor..].iter().rposition(|byte| *byte == b'/');
                out.truncate(floor + slash.unwrap_or(0));
            }
            b".." if root > 0 => {}
            _ => {
                out.extend((out.len() > root).then_some(b'/'));
                out.extend_from_slice(name);
                floor = if name == b".." { out.len() } else { floor };
            }
        }
    }
    out.extend(out.is_empty().then_some(b'.'));
    out
}

#[natives]
pub(super) mod functions {
    /// Return the path without repeated slashes, `.` and `name/..`.
    #[function]
    fn _path_normpath(vm: &Vm, #[named] path: &Value) -> PyResult {
        with_bytes(vm, path, |path, make| make(&normalize(path)))
    }

    /// Split a path into an empty drive, its root and the rest.
    #[function]
    fn _path_splitroot_ex(vm: &Vm, #[named] p: &Value) -> PyResult<(Value, Value, Value)> {
        with_bytes(vm, p, |path, make| {
            let (root, rest) = path.split_at(root_length(path));
            (make(b""), make(root), make(rest))
        })
    }
}
