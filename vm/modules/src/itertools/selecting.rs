//! Iterators that yield some of the items of another.

use std::cell::Cell;

use taipan_builtins::container::check_no_keywords;
use taipan_object::prelude::*;

use super::{Next, call_on, make, relay_or_release};

/// The next item that `is_wanted` accepts.
#[inline(always)]
fn find(vm: &Vm, source: &Value, is_wanted: impl Fn(&Value) -> PyResult<bool>) -> Next {
    while let Some(item) = vm.relay_next(source)? {
        if is_wanted(&item)? {
            return Ok(Some(item));
        }
        vm.poll()?;
    }
    Ok(None)
}

fn holds(vm: &Vm, predicate: &Value, item: &Value) -> PyResult<bool> {
    vm.is_true(&call_on(vm, predicate, item)?)
}

iterator! {
    COMPRESS "compress" compress "Yield the items of `data` whose selectors are true."
    struct Compress { data: Value, selectors: Value }
}

#[natives("compress")]
mod compress {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] data: &Value, selectors: &Value) -> PyResult {
        make(vm, class, Compress { data: vm.iterate(data)?, selectors: vm.iterate(selectors)? })
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<Compress>) -> PyResult<Option<Value>> {
        while let Some(item) = vm.relay_next(&this.data)?
            && let Some(selector) = vm.relay_next(&this.selectors)?
        {
            if vm.is_true(&selector)? {
                return Ok(Some(item));
            }
            vm.poll()?;
        }
        Ok(None)
    }
}

iterator! {
    DROP_WHILE "dropwhile" drop_while "Yield the items from the first that fails the predicate on."
    struct DropWhile { predicate: Value, source: Value, has_begun: Cell<bool> }
}

#[natives("dropwhile")]
mod drop_while {
    #[new(parameters = "predicate, iterable, /")]
    fn new(
        vm: &Vm,
        class: &Class,
        predicate: Value,
        iterable: &Value,
        keywords: Keywords<'_>,
    ) -> PyResult {
        check_no_keywords(vm, class, DropWhile::CLASS, keywords)?;
        make(
            vm,
            class,
            DropWhile { predicate, source: vm.iterate(iterable)?, has_begun: Cell::new(false) },
        )
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<DropWhile>) -> PyResult<Option<Value>> {
        let item = find(vm, &this.source, |item| {
            Ok(this.has_begun.get() || !holds(vm, &this.predicate, item)?)
        })?;
        Ok(item.inspect(|_| this.has_begun.set(true)))
    }
}

iterator! {
    TAKE_WHILE "takewhile" take_while "Yield the items before the first that fails the predicate."
    struct TakeWhile { predicate: Value, source: Value, has_ended: Cell<bool> }
}

#[natives("takewhile")]
mod take_while {
    #[new(parameters = "predicate, iterable, /")]
    fn new(
        vm: &Vm,
        class: &Class,
        predicate: Value,
        iterable: &Value,
        keywords: Keywords<'_>,
    ) -> PyResult {
        check_no_keywords(vm, class, TakeWhile::CLASS, keywords)?;
        make(
            vm,
            class,
            TakeWhile { predicate, source: vm.iterate(iterable)?, has_ended: Cell::new(false) },
        )
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<TakeWhile>) -> PyResult<Option<Value>> {
        if !this.has_ended.get()
            && let Some(item) = vm.relay_next(&this.source)?
        {
            if holds(vm, &this.predicate, &item)? {
                return Ok(Some(item));
            }
            this.has_ended.set(true);
        }
        Ok(None)
    }
}

iterator! {
    FILTER_FALSE "filterfalse" filter_false "Yield the items that fail the predicate, or that are false if it is None."
    struct FilterFalse { predicate: Value, source: Value }
}

#[natives("filterfalse")]
mod filter_false {
    #[new(parameters = "function, iterable, /")]
    fn new(
        vm: &Vm,
        class: &Class,
        predicate: Value,
        iterable: &Value,
        keywords: Keywords<'_>,
    ) -> PyResult {
        check_no_keywords(vm, class, FilterFalse::CLASS, keywords)?;
        make(vm, class, FilterFalse { predicate, source: vm.iterate(iterable)? })
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<FilterFalse>) -> PyResult<Option<Value>> {
        find(vm, &this.source, |item| match this.predicate.unless_none() {
            Some(predicate) => Ok(!holds(vm, predicate, item)?),
            None => Ok(!vm.is_true(item)?),
        })
    }
}

iterator! {
    SLICE "islice" slice "Yield the items of an iterable that a slice would select."
    struct Slice { source: Field, consumed: Cell<usize>, wanted: Cell<usize>, stop: usize, step: usize }
}

const IN_RANGE: &str = "None or an integer: 0 <= x <= sys.maxsize";

/// A bound that is `None` or an integer of at least `least`.
fn bound(
    vm: &Vm,
    value: Option<&Value>,
    least: isize,
    [noun, rule]: [&str; 2],
) -> PyResult<Option<usize>> {
    let Some(value) = value.and_then(Value::unless_none) else { return Ok(None) };
    let number = vm.suppress(Builtin::Exception, vm.to_index(value, Builtin::OverflowError))?;
    number
        .filter(|&number| number >= least)
        .map(|number| Some(number as usize))
        .ok_or_else(|| vm.value_error(format!("{noun} for islice() must be {rule}.")))
}

#[natives("islice")]
mod slice {
    #[new(parameters = "*args, **kwargs")]
    fn new(
        vm: &Vm,
        class: &Class,
        iterable: &Value,
        first: &Value,
        second: Option<&Value>,
        step: Option<&Value>,
        keywords: Keywords<'_>,
    ) -> PyResult {
        check_no_keywords(vm, class, Slice::CLASS, keywords)?;
        let (start, stop) = second.map_or((None, first), |stop| (Some(first), stop));
        let stop = bound(vm, Some(stop), 0, ["Stop argument", IN_RANGE])?.unwrap_or(usize::MAX);
        let start = bound(vm, start, 0, ["Indices", IN_RANGE])?.unwrap_or(0);
        let step = bound(vm, step, 1, ["Step", "a positive integer or None"])?.unwrap_or(1);
        let source = Field::new(vm.iterate(iterable)?);
        make(
            vm,
            class,
            Slice { source, consumed: Cell::new(0), wanted: Cell::new(start), stop, step },
        )
    }

    #[method]
    #[inline(always)]
    fn __next__(vm: &Vm, this: &Native<Slice>) -> PyResult<Option<Value>> {
        let consumed = this.consumed.get();
        if consumed != this.wanted.get() || consumed >= this.stop {
            return skip_and_take(vm, this);
        }
        this.wanted.set(consumed.saturating_add(this.step).min(this.stop));
        let item = relay_or_release(vm, &this.source);
        this.consumed.update(|count| count + 1);
        item
    }

    #[inline(never)]
    fn skip_and_take(vm: &Vm, this: &Slice) -> Next {
        let advance = || {
            let item = relay_or_release(vm, &this.source);
            this.consumed.update(|count| count + 1);
            item
        };
        while this.consumed.get() < this.wanted.get() && advance()?.is_some() {
            vm.poll()?;
        }
        if this.consumed.get() >= this.stop {
            this.source.take();
        }
        this.wanted.update(|wanted| wanted.saturating_add(this.step).min(this.stop));
        advance()
    }
}
