//! Copying the entries of one mapping into a dict, and comparing two dicts.

use super::Dict;
use super::block::Entry;
use crate::class::{ShapeId, Traits};
use crate::heap::{Header, Trace};
use crate::protocol::glance_equal;
use crate::{Name, PyResult, Ref, Value, Vm};

impl Dict {
    /// How many positions from the start hold the same key in both dicts, with values that are equal at
    /// a glance. Dicts that are compared were mostly built alike.
    fn count_alike(&self, other: &Dict) -> usize {
        const MOST_AT_ONCE: usize = 1 << 16;
        let pairs = self.table().entries().iter().zip(other.table().entries()).take(MOST_AT_ONCE);
        let are_alike = |(ours, theirs): &(&Entry, &Entry)| {
            ours.key.word() == theirs.key.word()
                // SAFETY: a live entry has a value, and a glance changes nothing.
                && (ours.key.is_empty() || unsafe { glance_equal(ours.value.peek(), theirs.value.peek()) } == Some(true))
        };
        pairs.take_while(are_alike).count()
    }

    /// `self == other`.
    pub fn equals(&self, vm: &Vm, other: &Dict) -> PyResult<bool> {
        if self.len() != other.len() {
            return Ok(false);
        }
        for position in (self.count_alike(other)..).take_while(|at| *at < self.end()) {
            let Some((key, hash, ours)) = self.entry_at(position) else { continue };
            match other.get_hashed(vm, &key, hash)? {
                Some(theirs) if vm.same_or_equal(&ours, &theirs)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Adds the items of a mapping: an object with `keys`. With `overwrite` off, stops at the first
    /// key that is already here, and returns it.
    pub fn merge(&self, vm: &Vm, mapping: &Value, overwrite: bool) -> PyResult<Option<Value>> {
        let Some(other) = vm.plain_dict(mapping) else {
            for key in vm.to_vec(&vm.call_method(mapping, Name::keys, &[])?)? {
                if !overwrite && self.contains(vm, &key)? {
                    return Ok(Some(key));
                }
                self.set(vm, &key, vm.get_item(mapping, &key)?)?;
            }
            return Ok(None);
        };
        if other.is_empty() {
            return Ok(None);
        }
        if self.is_empty() {
            vm.charge(other.outside_size())?;
            self.change_keys(|table| *table = other.table().duplicate());
            return Ok(None);
        }
        self.reserve(vm, other.len())?;
        let end = other.end();
        for (key, hash, value) in other.entries() {
            if !overwrite && self.find(vm, &key, hash)?.is_some() {
                return Ok(Some(key));
            }
            self.set_hashed(vm, &key, hash, value)?;
            if other.end() != end {
                return Err(vm.runtime_error("dict mutated during update"));
            }
        }
        Ok(None)
    }
}

impl Vm {
    /// An exact `dict` with the same entries.
    pub fn copy_dict(&self, dict: &Dict) -> Ref<Dict> {
        taipan_meter::assure(dict.outside_size());
        self.note_growth(dict.outside_size());
        self.place(true, Dict::with_table(Header::new(ShapeId::DICT), dict.table().duplicate()))
    }

    /// The value as a dict whose entries can be read directly, since it iterates as `dict` does.
    #[inline]
    pub fn plain_dict<'a>(&self, value: &'a Value) -> Option<&'a Dict> {
        let iterates_natively = || self.class_of(value).traits().has(Traits::NATIVE_ITER);
        value.downcast::<Dict>().filter(|_| value.shape() == ShapeId::DICT || iterates_natively())
    }
}
