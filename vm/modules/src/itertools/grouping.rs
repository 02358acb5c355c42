//! Iterators over groups of neighbouring items.

use std::cell::Cell;

use taipan_builtins::container::check_no_keywords;
use taipan_object::native::Callee;
use taipan_object::prelude::*;

use super::{make, next_or_release, relay_or_release};

iterator! {
    BATCHED "batched" batched "Yield tuples of `n` items. The last may be shorter, unless `strict`."
    struct Batched { source: Field, size: usize, is_strict: bool }
}

/// A larger size may be far more than the source has, so room is made as the items come.
const MOST_AT_ONCE: usize = 256;

impl Batched {
    fn long_batch(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        let mut batch = Vec::with_capacity(MOST_AT_ONCE);
        while batch.len() < self.size
            && let Some(item) = next_or_release(vm, &self.source)?
        {
            vm.poll().and_then(|()| vm.reserve(&mut batch, 1))?;
            batch.push(item);
        }
        Ok(vm.new_tuple_from(batch))
    }
}

#[natives("batched")]
mod batched {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] iterable: &Value,
        n: isize,
        #[keyword]
        #[default(false)]
        strict: bool,
    ) -> PyResult {
        if n < 1 {
            return Err(vm.value_error("n must be at least one"));
        }
        make(
            vm,
            class,
            Batched {
                source: Field::new(vm.iterate(iterable)?),
                size: n as usize,
                is_strict: strict,
            },
        )
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<Batched>) -> PyResult<Option<Ref<Tuple>>> {
        let batch = match this.size {
            ..=MOST_AT_ONCE => vm.gather_tuple(
                this.size,
                #[inline(always)]
                |_| next_or_release(vm, &this.source),
            )?,
            _ => this.long_batch(vm)?,
        };
        if this.is_strict && (1..this.size).contains(&batch.len()) {
            return Err(vm.value_error("batched(): incomplete batch"));
        }
        Ok((!batch.is_empty()).then_some(batch))
    }
}

iterator! {
    PAIRWISE "pairwise" pairwise "Yield each item paired with the one after it."
    struct Pairwise { source: Field, previous: Field }
}

impl Pairwise {
    fn next_pair(_: &Vm, this: &Value) -> Option<(Value, Value)> {
        let this = this.payload::<Pairwise>().filter(|it| !it.previous.is_empty())?;
        let second = this.source.quick_next()?;
        Some((this.previous.replace(Some(second.clone()))?, second))
    }
}

#[natives("pairwise")]
mod pairwise {
    #[new(parameters = "iterable, /")]
    fn new(vm: &Vm, class: &Class, iterable: &Value, keywords: Keywords<'_>) -> PyResult {
        check_no_keywords(vm, class, Pairwise::CLASS, keywords)?;
        make(
            vm,
            class,
            Pairwise { source: Field::new(vm.iterate(iterable)?), previous: Field::empty() },
        )
    }

    #[method(pair = Pairwise::next_pair)]
    fn __next__(vm: &Vm, this: &Native<Pairwise>) -> PyResult<Option<(Value, Value)>> {
        if this.previous.is_empty() {
            this.previous.replace(relay_or_release(vm, &this.source)?);
        }
        let (first, second) = (this.previous.get(), relay_or_release(vm, &this.source));
        let second = second.inspect_err(|_| drop(this.previous.take()))?;
        this.previous.replace(second.clone());
        Ok(first.zip(second))
    }
}

iterator! {
    GROUP_BY "groupby" group_by "Yield each key with an iterator over the run of items that have it."
    struct GroupBy {
        source: Value,
        key_function: Option<Callee>,
        /// The key of the group that was last given out.
        group_key: Field,
        /// The item that has been read ahead, and its key.
        item: Field,
        item_key: Field,
        /// Counts advances. A group that was made before the last one yields nothing more.
        generation: Cell<usize>,
    }
}

iterator! {
    GROUP "_grouper" group "The items of one group."
    struct Group { parent: Ref<Native<GroupBy>>, key: Value, generation: usize }
}

impl GroupBy {
    /// Returns whether there was another item.
    #[inline(always)]
    fn read_ahead(&self, vm: &Vm) -> PyResult<bool> {
        let Some(item) = vm.next(&self.source)? else { return Ok(false) };
        self.item_key.set(
            self.key_function.as_ref().map_or_else(
                || Ok(item.clone()),
                |key| key.call(vm, std::slice::from_ref(&item)),
            )?,
        );
        self.item.set(item);
        Ok(true)
    }
}

#[natives("groupby")]
mod group_by {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] iterable: &Value,
        #[or_none] key: Option<Value>,
    ) -> PyResult {
        let [group_key, item, item_key] = Default::default();
        make(
            vm,
            class,
            GroupBy {
                source: vm.iterate(iterable)?,
                key_function: key.map(|it| Callee::new(vm, &it)),
                group_key,
                item,
                item_key,
                generation: Cell::new(0),
            },
        )
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<GroupBy>) -> PyResult<Option<(Value, Value)>> {
        this.generation.update(|generation| generation + 1);
        let key = loop {
            match (this.group_key.get(), this.item_key.get()) {
                (None, Some(key)) => break key,
                (Some(last), Some(key)) if !vm.same_or_equal(&last, &key)? => break key,
                _ if this.read_ahead(vm)? => vm.poll()?,
                _ => return Ok(None),
            }
        };
        this.group_key.set(key.clone());
        let group =
            Group { parent: this.to_ref(), key: key.clone(), generation: this.generation.get() };
        Ok(Some((key, vm.new_native(group).into())))
    }
}

#[natives("_grouper")]
mod group {
    #[method]
    fn __next__(vm: &Vm, this: &Native<Group>) -> PyResult<Option<Value>> {
        let parent = &this.parent;
        if parent.generation.get() != this.generation
            || parent.item.is_empty() && !parent.read_ahead(vm)?
            || !vm.same_or_equal(&this.key, &parent.item_key.get_or_none())?
        {
            return Ok(None);
        }
        parent.item_key.take();
        Ok(parent.item.take())
    }
}
