//! Loading shared libraries, and finding what they export.

use std::ffi::CString;

use taipan_builtins::os::{fs_decode, fs_encode, fspath};
use taipan_host::sys;
use taipan_object::prelude::*;

use crate::{grant, scalar};

pub enum Export {
    Function,
    Variable,
}

fn failure(vm: &Vm, class: Builtin, message: Option<CString>, otherwise: &str) -> Raised {
    match message {
        Some(message) => vm.raise_with(class, &[fs_decode(vm, message.as_bytes()).into()]),
        None => vm.raise(class, otherwise),
    }
}

fn c_string(vm: &Vm, text: &Value) -> PyResult<CString> {
    let bytes = match (text.as_str(), text.downcast::<Bytes>()) {
        (Some(string), _) => fs_encode(vm, string)?,
        (_, Some(bytes)) => bytes.to_vec(),
        _ => return Err(vm.type_error("function name must be string, bytes object or integer")),
    };
    CString::new(bytes).map_err(|_| vm.value_error("embedded null byte"))
}

/// The address of a name in a `CDLL`.
pub fn find_export(vm: &Vm, library: &Value, name: &Value, export: Export) -> PyResult<usize> {
    let (grant, symbol) = (grant(vm)?, c_string(vm, name)?);
    vm.audit("ctypes.dlsym", || (library, name))?;
    let handle = vm.get_attr(library, "_handle")?;
    if handle.as_int().is_none() {
        return Err(
            vm.type_error("the _handle attribute of the second argument must be an integer")
        );
    }
    let (class, noun) = match export {
        Export::Function => (Builtin::AttributeError, "function"),
        Export::Variable => (Builtin::ValueError, "symbol"),
    };
    grant.find_symbol(scalar::wrapped(vm, &handle)? as usize, &symbol).map_err(|message| {
        failure(vm, class, message, &format!("{noun} '{}' not found", symbol.to_string_lossy()))
    })
}

#[natives("_ctypes")]
pub mod functions {
    /// Load a shared library, and return its handle. None stands for the program itself.
    #[function]
    fn dlopen(vm: &Vm, name: &Value, #[default(0)] flag: i32) -> PyResult<usize> {
        let grant = grant(vm)?;
        let path = name.unless_none().map(|it| c_string(vm, &fspath(vm, it)?)).transpose()?;
        vm.audit("ctypes.dlopen", || (name,))?;
        let opened = grant.open_library(path.as_deref(), flag | sys::RTLD_NOW);
        opened.map_err(|message| failure(vm, Builtin::OSError, message, "dlopen() error"))
    }

    /// Unload the library with this handle.
    #[function]
    fn dlclose(vm: &Vm, handle: usize) -> PyResult<()> {
        let closed = grant(vm)?.close_library(handle);
        closed.map_err(|message| failure(vm, Builtin::OSError, message, "dlclose() error"))
    }

    /// Return the address of a name in the library with this handle.
    #[function]
    fn dlsym(vm: &Vm, handle: &Value, name: &Str) -> PyResult<usize> {
        let (grant, symbol) = (grant(vm)?, c_string(vm, &name.to_value())?);
        vm.audit("ctypes.dlsym/handle", || (handle, name))?;
        grant.find_symbol(scalar::wrapped(vm, handle)? as usize, &symbol).map_err(|message| {
            failure(vm, Builtin::OSError, message, &format!("symbol '{name}' not found"))
        })
    }

    /// Return the paths of the shared libraries that the process has loaded.
    #[function]
    fn dllist(vm: &Vm) -> PyResult<Vec<Value>> {
        let paths = grant(vm)?.loaded_libraries();
        Ok(paths.iter().map(|path| fs_decode(vm, path.as_bytes()).into()).collect())
    }
}
