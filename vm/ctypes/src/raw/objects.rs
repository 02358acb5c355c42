//! Python objects, as C sees them.

use std::cell::{Cell, RefCell};
use std::{mem, ptr};

use hashbrown::{HashMap, HashSet};
use taipan_host::NativeCode;
use taipan_object::Word;
use taipan_object::prelude::*;

/// The object whose `id` this is.
pub fn object_at(_: NativeCode, word: u64) -> Value {
    // SAFETY: the program answers for the object being alive.
    unsafe { Value::from_word(Word(word).retain()) }
}

pub fn retain(_: NativeCode, object: &Value) {
    mem::forget(object.clone());
}

pub fn release(_: NativeCode, object: &Value) {
    // SAFETY: the program answers for there being a reference to give up.
    unsafe { object.word().release() }
}

/// Terminated copies of `bytes` objects, each kept for as long as anything else has the original.
#[derive(Default)]
struct Copies {
    by_original: RefCell<HashMap<u64, (Value, Ref<Bytes>)>>,
    /// How many more bytes may be copied before the dead copies are looked for.
    allowance: Cell<usize>,
}

impl Copies {
    fn address_of(&self, vm: &Vm, bytes: &Bytes) -> PyResult<usize> {
        const OVERHEAD: usize = 128;
        const LEAST_ALLOWANCE: usize = 16 << 10;
        let (original, mut copies) = (bytes.to_value(), self.by_original.borrow_mut());
        if let Some((_, copy)) = copies.get(&original.id()) {
            return Ok(copy.as_ptr().expose_provenance());
        }
        self.allowance.set(
            self.allowance.get().checked_sub(bytes.len() + OVERHEAD).unwrap_or_else(|| {
                copies.retain(|_, (original, _)| original.reference_count() != Some(1));
                LEAST_ALLOWANCE + copies.len() * OVERHEAD
            }),
        );
        let copy = vm.concat_bytes(bytes, &[0])?;
        let address = copy.as_ptr().expose_provenance();
        copies.insert(original.id(), (original, copy));
        Ok(address)
    }
}

/// Where C finds these bytes and then a NUL, for as long as the object lives.
///
/// A `bytes` object has no terminator. One is put in its padding if it has any.
pub fn string_address(vm: &Vm, _: NativeCode, bytes: &Bytes) -> PyResult<usize> {
    const LONGEST_LIST_OF_STRINGS: usize = 4096;
    let (address, len) = (bytes.as_ptr().expose_provenance(), bytes.len());
    if bytes.header().is_pooled() && !(address + len).is_multiple_of(size_of::<Word>()) {
        // SAFETY: a pooled cell has whole words, and nothing reads what is left of the last.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(address + len).write(0) };
        return Ok(address);
    }
    let is_binary = || len > LONGEST_LIST_OF_STRINGS && memchr::memchr(0, bytes).is_some();
    if bytes.ends_with(&[0, 0]) || is_binary() {
        return Ok(address);
    }
    vm.state::<Copies>().address_of(vm, bytes)
}

#[derive(Default)]
struct Formats(RefCell<HashSet<Box<str>>>);

/// A copy of the text for a `memoryview` of this VM to refer to.
pub fn lasting_format(vm: &Vm, format: &str) -> &'static str {
    let mut formats = vm.state::<Formats>().0.borrow_mut();
    if !formats.contains(format) {
        vm.note_reserved((format.len() + size_of::<Box<str>>()) as isize);
        formats.insert(format.into());
    }
    // SAFETY: the text is neither moved nor freed until the VM is dropped, with all of its views.
    formats.get(format).map_or("B", |kept| unsafe { &*ptr::from_ref::<str>(kept) })
}
