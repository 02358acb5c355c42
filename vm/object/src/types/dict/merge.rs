//! Copying the entries of one mapping into a dict.

use super::Dict;
use crate::class::{ShapeId, Traits};
use crate::heap::{Header, Trace};
use crate::{Name, PyResult, Ref, Value, Vm};

impl Dict {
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
