//! The wrapper that `lru_cache` makes.

use std::cell::{Cell, RefCell};

use taipan_builtins::shared::INSTANCE_DICT;
use taipan_object::prelude::*;

pub static CACHE: ClassDef = ClassDef::new("functools._lru_cache_wrapper")
    .doc("A function that remembers its most recent results.")
    .payload::<Cache>()
    .with_dict()
    .with_weak_references()
    .members(&[methods::MEMBERS, INSTANCE_DICT]);

#[derive(Trace)]
struct Entry {
    key: Value,
    hash: i64,
    result: Value,
    older: usize,
    newer: usize,
}

/// Entries linked in a ring, in the order of their last use.
#[derive(Default, Trace)]
struct Ring {
    entries: Vec<Entry>,
    oldest: usize,
}

impl Ring {
    /// Links in an entry that is in no ring, as the newest.
    fn link(&mut self, index: usize) {
        let (newest, oldest) = (self.entries[self.oldest].older, self.oldest);
        (self.entries[index].older, self.entries[index].newer) = (newest, oldest);
        (self.entries[newest].newer, self.entries[oldest].older) = (index, index);
    }

    /// Makes an entry the newest, and returns its result.
    fn touch(&mut self, index: usize) -> Option<Value> {
        let &Entry { older, newer, .. } = self.entries.get(index)?;
        if index == self.oldest {
            self.oldest = newer;
        } else {
            (self.entries[older].newer, self.entries[newer].older) = (newer, older);
            self.link(index);
        }
        Some(self.entries[index].result.clone())
    }

    /// Adds an entry, in place of the oldest if there are `limit`. Returns its index, and the key
    /// and hash of the one that it displaced.
    fn add(
        &mut self,
        key: Value,
        hash: i64,
        result: Value,
        limit: usize,
    ) -> (usize, Option<(Value, i64)>) {
        if self.entries.len() < limit {
            self.entries.push(Entry { key, hash, result, older: 0, newer: 0 });
            self.link(self.entries.len() - 1);
            return (self.entries.len() - 1, None);
        }
        let (index, entry) = (self.oldest, &mut self.entries[self.oldest]);
        (self.oldest, entry.result) = (entry.newer, result);
        (
            index,
            Some((
                std::mem::replace(&mut entry.key, key),
                std::mem::replace(&mut entry.hash, hash),
            )),
        )
    }
}

#[derive(Payload)]
#[payload(CACHE)]
struct Cache {
    function: Value,
    limit: Option<usize>,
    is_typed: bool,
    info_class: Value,
    /// From keys to results if there is no limit, and otherwise to indices in `ring`.
    table: Ref<Dict>,
    ring: RefCell<Ring>,
    hits: Cell<usize>,
    misses: Cell<usize>,
}

impl Cache {
    fn key(&self, vm: &Vm, args: Args<'_>) -> Value {
        match (args.values(), args.names(), self.is_typed) {
            ([only], None, false)
                if only.is_exactly(Builtin::Int) || only.is_exactly(Builtin::Str) =>
            {
                only.clone()
            }
            (values, None, false) => vm.new_tuple(values).into(),
            (values, names, _) => {
                // The class of caches marks where the values end and the names begin.
                let names = names
                    .into_iter()
                    .flat_map(|names| [vm.class(&CACHE).to_value(), names.to_value()]);
                let types =
                    values.iter().filter(|_| self.is_typed).map(|value| vm.class_of(value).into());
                vm.new_tuple_from(
                    values.iter().cloned().chain(names).chain(types).collect::<Vec<_>>(),
                )
                .into()
            }
        }
    }

    fn lookup(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<Value>> {
        let found = self.table.get_hashed(vm, key, hash)?;
        Ok(match self.limit {
            None => found,
            Some(_) => found.and_then(|index| {
                let (mut ring, index) = (self.ring.borrow_mut(), index.as_small_int()? as usize);
                // A key's `__eq__` may have used the cache and left this index to another key.
                (ring.entries.get(index)?.hash == hash).then(|| ring.touch(index))?
            }),
        })
    }

    fn remember(&self, vm: &Vm, key: Value, hash: i64, result: Value) -> PyResult<()> {
        let Some(limit) = self.limit else { return self.table.set_hashed(vm, &key, hash, result) };
        // The call may itself have cached this key.
        if self.table.find(vm, &key, hash)?.is_some() {
            return Ok(());
        }
        let (index, displaced) = self.ring.borrow_mut().add(key.clone(), hash, result, limit);
        self.table.insert_absent(vm, key, hash, vm.new_int(index as i64))?;
        if let Some((key, hash)) = displaced
            && let Some(position) = self.table.find(vm, &key, hash)?
        {
            self.table.remove_at(position);
        }
        Ok(())
    }
}

#[natives("lru_cache")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        _class: &Class,
        #[named] user_function: Value,
        maxsize: &Value,
        typed: bool,
        cache_info_type: Value,
    ) -> PyResult<Ref<Native<Cache>>> {
        if !vm.is_callable(&user_function) {
            return Err(vm.type_error("the first argument must be callable"));
        } else if !maxsize.is_none() && !vm.has_index(maxsize) {
            return Err(vm.type_error("maxsize should be integer or None"));
        }
        let limit = maxsize
            .unless_none()
            .map(|size| vm.to_index(size, Builtin::OverflowError))
            .transpose()?;
        Ok(vm.new_native(Cache {
            function: user_function,
            limit: limit.map(|limit| limit.max(0) as usize),
            is_typed: typed,
            info_class: cache_info_type,
            table: vm.new_dict(),
            ring: RefCell::default(),
            hits: Cell::new(0),
            misses: Cell::new(0),
        }))
    }

    #[method]
    fn __call__(vm: &Vm, this: &Native<Cache>, args: Args<'_>) -> PyResult {
        let compute = || {
            this.misses.update(|misses| misses + 1);
            vm.call_with(&this.function, args)
        };
        if this.limit == Some(0) {
            return compute();
        }
        let key = this.key(vm, args);
        let hash = vm.hash(&key)?;
        if let Some(result) = this.lookup(vm, &key, hash)? {
            this.hits.update(|hits| hits + 1);
            return Ok(result);
        }
        let result = compute()?;
        this.remember(vm, key, hash, result.clone()).map(|()| result)
    }

    #[method]
    fn __get__(vm: &Vm, this: Value, instance: Value, _owner: Option<&Value>) -> Value {
        crate::functools::bind(vm, this, instance)
    }

    /// Return the numbers of hits and misses, the limit, and the present size.
    #[method]
    fn cache_info(vm: &Vm, this: &Native<Cache>) -> PyResult {
        let numbers =
            vm.value((this.hits.get(), this.misses.get(), this.limit, this.table.len()))?;
        vm.call(&this.info_class, &vm.to_tuple(&numbers)?)
    }

    /// Forget all results and statistics.
    #[method]
    fn cache_clear(this: &Native<Cache>) {
        this.table.clear();
        this.ring.take();
        this.hits.set(0);
        this.misses.set(0);
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Value) -> PyResult {
        vm.get_attr(this, Name::__qualname__)
    }

    #[method(alias = "__deepcopy__")]
    fn __copy__(this: Value, _memo: Option<&Value>) -> Value {
        this
    }
}
