//! Reference counts have 32 bits. A program needs 32 GiB to reach their end, so this asks directly.

#![allow(unsafe_code)]

use taipan_host::Host;
use taipan_object::prelude::*;
use taipan_runtime::{Config, Runtime};

#[test]
fn a_repetition_that_would_wrap_a_count_is_refused() {
    // SAFETY: values are dropped before the runtime, which is declared first.
    let runtime = unsafe { Runtime::new(Config::default(), Host::closed()) }.unwrap();
    let vm = runtime.vm();
    let items = [Value::NONE, vm.new_list(Vec::new()).into()];
    let most = u32::MAX as usize - 1;
    assert!(vm.check_repetition(&items, most).is_ok());
    assert!(vm.check_repetition(&items[..1], usize::MAX).is_ok());
    let error = vm.catch(vm.check_repetition(&items, most + 1).err().unwrap());
    assert!(vm.is_a(error.as_value(), Builtin::MemoryError));
}
