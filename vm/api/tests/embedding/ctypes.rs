//! `ctypes` with and without the grant of native code.

use std::time::Duration;

use taipan::{Capability, ErrorKind, Limits, Vm};

use super::{failure, shown};

#[test]
fn a_contained_script_has_data_but_no_addresses() {
    let vm = Vm::builder().build().unwrap();
    vm.exec("import _ctypes; from ctypes import *; wild = b'\\x08' * 8").unwrap();
    vm.exec("class Pair(Structure): _fields_ = [('a', c_uint8), ('b', c_int32)]").unwrap();
    assert_eq!(
        shown(&vm, "sizeof(Pair), Pair(257, -2).a, bytes(c_int16(1))"),
        r"(8, 1, b'\x01\x00')"
    );
    for source in [
        "CDLL(None)",
        "CDLL(None, handle=0).abs",
        "c_int.in_dll(pythonapi, 'errno')",
        "CFUNCTYPE(None)(8)()",
        "CFUNCTYPE(None)(print)",
        "memmove(8, 8, 8)",
        "string_at(8)",
        "wstring_at(8)",
        "memoryview_at(8, 8)",
        "cast(8, py_object)",
        "addressof(c_int())",
        "byref(c_int())",
        "pointer(c_int())",
        "c_int.from_address(8)",
        "c_int.from_buffer(bytearray(4))",
        "c_char_p(8).value",
        "c_wchar_p(8).value",
        "py_object.from_buffer_copy(wild).value",
        "POINTER(c_int).from_buffer_copy(wild)[0]",
        "POINTER(c_char).from_buffer_copy(wild)[:4]",
        "POINTER(c_int).from_buffer_copy(wild)[0] = 1",
        "_ctypes.PyObj_FromPtr(8)",
        "_ctypes.Py_DECREF(Pair)",
        "_ctypes.dlclose(8)",
        "_ctypes.call_function(8, ())",
    ] {
        let error = failure(&vm, source).to_string();
        assert!(error.contains("no access to native code"), "{source}: {error}");
    }
    let error = failure(&vm, "Pair.b.__set__(c_char(), 1)").to_string();
    assert!(error.contains("outside the memory"), "{error}");
}

#[test]
fn the_memory_limit_counts_instances() {
    let vm = Vm::builder().max_memory(32 << 20).build().unwrap();
    let source = "import ctypes; kept = [ctypes.create_string_buffer(100_000) for _ in range(999)]";
    assert_eq!(failure(&vm, source).kind(), ErrorKind::MemoryLimit);
}

#[test]
fn a_callback_halts_and_the_vm_goes_on() {
    let vm = Vm::builder().allow(Capability::NativeCode).build().unwrap();
    vm.exec("from ctypes import *\n@CFUNCTYPE(None)\ndef spin():\n  while True: pass").unwrap();
    let limits = Limits { time: Some(Duration::from_millis(50)), ..Limits::default() };
    let outcome = vm.within(limits, || vm.exec("spin()"));
    assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::TimeLimit));
    assert_eq!(shown(&vm, "CDLL(None).abs(-5)"), "5");
}
