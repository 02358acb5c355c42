//! Iterators that combine items or iterables.

use std::cell::Cell;

use taipan_builtins::applied_constructor;
use taipan_builtins::container::check_no_keywords;
use taipan_builtins::iterator::Applied;
use taipan_object::native::Callee;
use taipan_object::prelude::*;

use super::{make, next_or_release};

iterator! {
    ACCUMULATE "accumulate" accumulate "Yield running totals, or the running results of a function."
    struct Accumulate { source: Value, function: Option<Callee>, initial: Field, total: Field }
}

#[natives("accumulate")]
mod accumulate {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] iterable: &Value,
        #[or_none] func: Option<Value>,
        #[keyword]
        #[or_none]
        initial: Option<Value>,
    ) -> PyResult {
        make(
            vm,
            class,
            Accumulate {
                source: vm.iterate(iterable)?,
                function: func.map(|it| Callee::new(vm, &it)),
                initial: initial.into(),
                total: Field::empty(),
            },
        )
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<Accumulate>) -> PyResult<Option<Value>> {
        let item = match this.initial.take() {
            None => vm.relay_next(&this.source)?,
            initial => initial,
        };
        let Some(item) = item else { return Ok(None) };
        let total = match (this.total.get(), &this.function) {
            (None, _) => item,
            (Some(total), None)
                if let Some((a, b)) = total.as_small_int().zip(item.as_small_int()) =>
            {
                vm.new_int(a + b)
            }
            (Some(total), None) => vm.binary(&total, Operator::Add, &item)?,
            (Some(total), Some(function)) => function.call(vm, &[total, item])?,
        };
        this.total.set(total.clone());
        Ok(Some(total))
    }
}

iterator! {
    CHAIN "chain" chain "Yield the items of each iterable in turn."
    struct Chain { iterables: Field, current: Field }
}

#[natives("chain")]
mod chain {
    #[new(parameters = "*iterables")]
    fn new(vm: &Vm, class: &Class, iterables: &[Value], keywords: Keywords<'_>) -> PyResult {
        check_no_keywords(vm, class, Chain::CLASS, keywords)?;
        from_iterable(vm, class, vm.new_tuple(iterables).as_value())
    }

    /// Chain the iterables that an iterable yields, as they are needed.
    #[classmethod]
    fn from_iterable(vm: &Vm, class: &Class, iterable: &Value) -> PyResult {
        make(
            vm,
            class,
            Chain { iterables: Field::new(vm.iterate(iterable)?), current: Field::empty() },
        )
    }

    /// Return the class with type arguments.
    #[classmethod]
    fn __class_getitem__(vm: &Vm, class: &Value, item: &Value) -> PyResult {
        (vm.hooks().intrinsics.generic_alias)(vm, class, item)
    }

    #[method]
    #[inline(always)]
    fn __next__(vm: &Vm, this: &Native<Chain>) -> PyResult<Option<Value>> {
        match this.current.quick_next() {
            None => next_of_any(vm, this),
            item => Ok(item),
        }
    }

    #[inline(never)]
    fn next_of_any(vm: &Vm, this: &Chain) -> PyResult<Option<Value>> {
        loop {
            if let Some(item) = next_or_release(vm, &this.current)? {
                return Ok(Some(item));
            }
            let iterator = next_or_release(vm, &this.iterables)
                .and_then(|it| it.map(|it| vm.iterate(&it)).transpose());
            let Some(iterator) = iterator.inspect_err(|_| drop(this.iterables.take()))? else {
                return Ok(None);
            };
            this.current.set(iterator);
            vm.poll()?;
        }
    }
}

iterator! {
    STARMAP "starmap" new_starmap, starmap
    "Yield the results of calling a function with each item as its arguments."
    struct Starmap(Applied);
}

applied_constructor!(new_starmap, "starmap", "function, iterable, /", Starmap);

#[natives("starmap")]
mod starmap {
    #[method]
    fn __next__(vm: &Vm, this: &Native<Starmap>) -> PyResult<Option<Value>> {
        let Applied { function, source, .. } = &this.0;
        vm.relay_next(source)?
            .map(|arguments| match arguments.exact::<Tuple>() {
                Some(arguments) => function.call(vm, arguments),
                None => function.call(vm, &vm.to_tuple(&arguments)?),
            })
            .transpose()
    }
}

iterator! {
    ZIP_LONGEST "zip_longest" zip_longest "Yield tuples of items in step, filling in for the iterables that end first."
    struct ZipLongest { sources: Vec<Field>, fill: Value, active: Cell<usize> }
}

#[natives("zip_longest")]
mod zip_longest {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        iterables: &[Value],
        #[keyword]
        #[default(Value::NONE)]
        fillvalue: Value,
    ) -> PyResult {
        let sources =
            iterables.iter().map(|it| vm.iterate(it).map(Field::new)).collect::<PyResult<_>>()?;
        make(vm, class, ZipLongest { sources, fill: fillvalue, active: Cell::new(iterables.len()) })
    }

    #[method(pair = ZipLongest::next_pair)]
    fn __next__(vm: &Vm, this: &Native<ZipLongest>) -> PyResult<Option<Ref<Tuple>>> {
        let items = vm.gather_tuple(
            this.sources.len(),
            #[inline(always)]
            |position| {
                if this.active.get() == 0 {
                    return Ok(None);
                }
                match this.sources[position].quick_next() {
                    None => this.item_or_fill(vm, &this.sources[position]).map(Some),
                    item => Ok(item),
                }
            },
        )?;
        Ok((this.active.get() > 0).then_some(items))
    }
}

impl ZipLongest {
    #[inline(never)]
    fn item_or_fill(&self, vm: &Vm, source: &Field) -> PyResult {
        let was_active = !source.is_empty();
        let item = next_or_release(vm, source).inspect_err(|_| self.active.set(0))?;
        self.active.update(|count| count.saturating_sub((was_active && item.is_none()).into()));
        Ok(item.unwrap_or_else(|| self.fill.clone()))
    }

    fn next_pair(_: &Vm, this: &Value) -> Option<(Value, Value)> {
        let this = this.payload::<ZipLongest>().filter(|it| it.active.get() > 0)?;
        let [first, second] = &this.sources[..] else { return None };
        match (first.is_empty(), second.is_empty()) {
            (true, _) => Some((this.fill.clone(), second.quick_next()?)),
            (_, true) => Some((first.quick_next()?, this.fill.clone())),
            _ => first.get()?.quick_next_with(&second.get()?),
        }
    }
}
