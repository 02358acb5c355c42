//! Lists, dicts and sets.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use crate::{Error, FromPython, IntoPython, Result, Value, View, Vm, raw};

impl Vm {
    pub fn list(&self, items: impl IntoIterator<Item: IntoPython>) -> Result<Value<'_>> {
        self.enter(|| {
            let list = self.raw().new_list(Vec::new());
            for item in items {
                self.lift(list.push(self.raw(), self.import_value(item)?))?;
            }
            Ok(self.wrap(list))
        })
    }

    pub fn tuple(&self, items: impl IntoIterator<Item: IntoPython>) -> Result<Value<'_>> {
        self.enter(|| self.lift_value(self.raw().to_tuple(&self.list(items)?.raw)))
    }

    pub fn dict(
        &self,
        entries: impl IntoIterator<Item = (impl IntoPython, impl IntoPython)>,
    ) -> Result<Value<'_>> {
        self.enter(|| {
            let dict = self.raw().new_dict();
            for (key, value) in entries {
                self.lift(dict.set(
                    self.raw(),
                    &self.import_value(key)?,
                    self.import_value(value)?,
                ))?;
            }
            Ok(self.wrap(dict))
        })
    }

    pub fn set_of(&self, items: impl IntoIterator<Item: IntoPython>) -> Result<Value<'_>> {
        self.enter(|| self.fill(self.raw().new_set(), items))
    }

    pub fn frozen_set(&self, items: impl IntoIterator<Item: IntoPython>) -> Result<Value<'_>> {
        self.enter(|| self.fill(self.raw().new_frozen_set(), items))
    }

    fn fill(
        &self,
        set: raw::Ref<raw::Set>,
        items: impl IntoIterator<Item: IntoPython>,
    ) -> Result<Value<'_>> {
        for item in items {
            self.lift(set.add(self.raw(), &self.import_value(item)?))?;
        }
        Ok(self.wrap(set))
    }
}

impl<'vm> Value<'vm> {
    /// The items of a list, tuple, set or frozenset.
    pub fn items(&self) -> Result<Vec<Value<'vm>>> {
        let (vm, raw) = (self.vm, &self.raw);
        let items = if let Some(list) = raw.downcast::<raw::List>() {
            list.to_vec()
        } else if let Some(tuple) = raw.downcast::<raw::Tuple>() {
            tuple.to_vec()
        } else if let Some(set) = raw.downcast::<raw::Set>() {
            set.entries().map(|(item, _)| item).collect()
        } else {
            return Err(self.mismatch("list"));
        };
        vm.count_copy(size_of_val(&items[..]))?;
        Ok(items.into_iter().map(|item| vm.wrap(item)).collect())
    }
}

pub(super) fn exactly<'vm>(value: &Value<'vm>, count: usize) -> Result<Vec<Value<'vm>>> {
    if !matches!(value.view(), View::Tuple | View::List) {
        return Err(value.mismatch("tuple"));
    }
    let items = value.items()?;
    match items.len() {
        found if found == count => Ok(items),
        found => Err(Error::new("ValueError", format!("expected {count} items, not {found}"))),
    }
}

pub(super) fn item_at<'vm, T: FromPython<'vm>>(index: usize, item: Value<'vm>) -> Result<T> {
    item.to().map_err(|error| error.at(format_args!("item {index}")))
}

fn collect<'vm, T: FromPython<'vm>, C: FromIterator<T>>(value: &Value<'vm>) -> Result<C> {
    value.items()?.into_iter().enumerate().map(|(index, item)| item_at(index, item)).collect()
}

fn collect_entries<'vm, K: FromPython<'vm>, V: FromPython<'vm>, C: FromIterator<(K, V)>>(
    dict: &Value<'vm>,
) -> Result<C> {
    let convert = |(key, value): (Value<'vm>, Value<'vm>)| {
        let value = value.to().map_err(|error| error.at(format_args!("item {key:?}")))?;
        Ok((key.to().map_err(|error| error.at("a key"))?, value))
    };
    dict.entries()?.into_iter().map(convert).collect()
}

macro_rules! into_python {
    ($([$($generics:tt)*] $source:ty: |$vm:ident, $it:ident| $make:expr;)*) => {$(
        impl<$($generics)*> IntoPython for $source {
            fn into_python(self, $vm: &Vm) -> Result<Value<'_>> {
                let $it = self;
                $make
            }
        }
    )*};
}

into_python! {
    [T: IntoPython] Vec<T>: |vm, items| vm.list(items);
    [T: IntoPython, const N: usize] [T; N]: |vm, items| vm.list(items);
    [T: IntoPython + Clone] &[T]: |vm, items| vm.list(items.iter().cloned());
    [T: IntoPython, S] HashSet<T, S>: |vm, items| vm.set_of(items);
    [T: IntoPython] BTreeSet<T>: |vm, items| vm.set_of(items);
    [K: IntoPython, V: IntoPython, S] HashMap<K, V, S>: |vm, entries| vm.dict(entries);
    [K: IntoPython, V: IntoPython] BTreeMap<K, V>: |vm, entries| vm.dict(entries);
}

macro_rules! from_python {
    ($([$($generics:tt)*] $target:ty: $collect:ident;)*) => {$(
        impl<'vm, $($generics)*> FromPython<'vm> for $target {
            fn from_python(value: Value<'vm>) -> Result<Self> {
                $collect(&value)
            }
        }
    )*};
}

from_python! {
    [T: FromPython<'vm>] Vec<T>: collect;
    [T: FromPython<'vm> + Eq + Hash, S: BuildHasher + Default] HashSet<T, S>: collect;
    [T: FromPython<'vm> + Ord] BTreeSet<T>: collect;
    [K: FromPython<'vm> + Eq + Hash, V: FromPython<'vm>, S: BuildHasher + Default]
        HashMap<K, V, S>: collect_entries;
    [K: FromPython<'vm> + Ord, V: FromPython<'vm>] BTreeMap<K, V>: collect_entries;
}
