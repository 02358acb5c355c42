//! The guest's side of a VM: copying to and from `Data`. Nothing here needs the GIL.

use std::sync::{Arc, OnceLock};

use taipan::{Bytes, Error, IntoPython, Object, Remote, Result, Value, View, Vm};

use crate::callback::Callback;
use crate::data::{Collection, DEEPEST, Data, too_deep};
use crate::host::Host;

/// The same source serves both sides.
const COPIER: &str = include_str!("../python/taipan/_copier.py");
/// About what an object costs on its way, and then in the host.
const BYTES_PER_OBJECT: usize = 64;

/// What both the `Vm` class and the guest's host functions need.
pub struct Bridge {
    pub host: Host,
    /// Set as soon as the VM exists.
    pub remote: OnceLock<Remote>,
    copier: OnceLock<Object>,
}

/// `Data` that is yet to be copied into the guest.
pub struct Arriving<'a>(pub &'a Arc<Bridge>, pub &'a Data);

impl IntoPython for Arriving<'_> {
    #[inline]
    fn into_python(self, vm: &Vm) -> Result<Value<'_>> {
        match *self.1 {
            Data::Int(number) => number.into_python(vm),
            Data::Float(number) => number.into_python(vm),
            _ => self.0.write(vm, self.1),
        }
    }
}

impl Bridge {
    pub fn new(host: Host) -> Bridge {
        Bridge { host, remote: OnceLock::new(), copier: OnceLock::new() }
    }

    fn copier<'vm>(&self, vm: &'vm Vm) -> Result<Value<'vm>> {
        if let Some(copier) = self.copier.get() {
            return copier.bind(vm);
        }
        let made =
            vm.module("_taipan_copier")?.exec(COPIER)?.into_value().call_method("Copier", ())?;
        self.copier.get_or_init(|| made).bind(vm)
    }

    pub fn write<'vm>(self: &Arc<Self>, vm: &'vm Vm, data: &Data) -> Result<Value<'vm>> {
        let (collection, parts) = match data {
            Data::None => return ().into_python(vm),
            Data::Bool(truth) => return truth.into_python(vm),
            Data::Int(number) => return number.into_python(vm),
            Data::Float(number) => return number.into_python(vm),
            Data::Str(text) => return text.into_python(vm),
            Data::Bytes(bytes) => return Bytes(bytes).into_python(vm),
            Data::Callback(kept) => return vm.value(Callback::new(self, kept)),
            Data::Many(collection, parts) => (collection, parts),
        };
        let arriving = |part| Arriving(self, part);
        let items = parts.iter().map(arriving);
        match collection {
            Collection::List => vm.list(items),
            Collection::Tuple => vm.tuple(items),
            Collection::Set => vm.set_of(items),
            Collection::FrozenSet => vm.frozen_set(items),
            Collection::Dict => {
                vm.dict(parts.as_chunks().0.iter().map(|[key, it]| (arriving(key), arriving(it))))
            }
            Collection::Description => {
                self.copier(vm)?.call_method("rebuild", Vec::from_iter(items))
            }
        }
    }

    /// Has the guest import what copying `data` needs.
    pub fn rehearse(self: &Arc<Self>, vm: &Vm, data: &Data) -> Result<()> {
        match data {
            Data::Many(Collection::Description, _) => self.write(vm, data).map(drop),
            Data::Many(_, parts) => parts.iter().try_for_each(|part| self.rehearse(vm, part)),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn read(&self, value: &Value<'_>) -> Result<Data> {
        self.read_at(value, 0)
    }

    #[inline]
    fn read_at(&self, value: &Value<'_>, depth: usize) -> Result<Data> {
        Ok(match value.view() {
            View::None => Data::None,
            View::Bool(truth) => Data::Bool(truth),
            View::Int(number) => Data::Int(number),
            View::Float(number) => Data::Float(number),
            _ => self.read_object(value, depth)?,
        })
    }

    fn read_object(&self, value: &Value<'_>, depth: usize) -> Result<Data> {
        let (collection, parts) = match value.view() {
            View::Str(_) => return value.extract().map(Data::Str),
            View::Bytes(_) => return value.extract().map(|Bytes(bytes)| Data::Bytes(bytes)),
            View::List => (Collection::List, value.items()?),
            View::Tuple => (Collection::Tuple, value.items()?),
            View::Set => (Collection::Set, value.items()?),
            View::FrozenSet => (Collection::FrozenSet, value.items()?),
            View::Dict => {
                (Collection::Dict, value.entries()?.into_iter().flat_map(<[_; 2]>::from).collect())
            }
            _ => match value.borrow::<Callback>() {
                Ok(callback) => return Ok(Data::Callback(callback.function.clone())),
                Err(_) => {
                    let copier = self.copier(value.vm())?;
                    (Collection::Description, copier.call_method("describe", (value,))?)
                }
            },
        };
        if depth == DEEPEST {
            return Err(Error::new("ValueError", too_deep()));
        }
        value.vm().count_copy(parts.len() * BYTES_PER_OBJECT)?;
        let parts = parts.iter().map(|part| self.read_at(part, depth + 1));
        Ok(Data::Many(collection, parts.collect::<Result<_>>()?))
    }
}
