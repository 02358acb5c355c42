//! Iterators that yield some of the items of another.

use std::cell::Cell;

use taipan_builtins::applied_constructor;
use taipan_builtins::container::check_no_keywords;
use taipan_builtins::iterator::Applied;
use taipan_object::prelude::*;

use super::{Next, make, relay_or_release};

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
    DROP_WHILE "dropwhile" new_drop_while, drop_while
    "Yield the items from the first that fails the predicate on."
    struct DropWhile(Applied);
}

applied_constructor!(new_drop_while, "dropwhile", "predicate, iterable, /", DropWhile);

#[natives("dropwhile")]
mod drop_while {
    #[method]
    fn __next__(vm: &Vm, this: &Native<DropWhile>) -> PyResult<Option<Value>> {
        let DropWhile(this) = &**this;
        let item = this.find(vm, |item| Ok(this.has_refused.get() || !this.holds(vm, item)?))?;
        Ok(item.inspect(|_| this.has_refused.set(true)))
    }
}

iterator! {
    TAKE_WHILE "takewhile" new_take_while, take_while
    "Yield the items before the first that fails the predicate."
    struct TakeWhile(Applied);
}

applied_constructor!(new_take_while, "takewhile", "predicate, iterable, /", TakeWhile);

#[natives("takewhile")]
mod take_while {
    #[method]
    fn __next__(vm: &Vm, this: &Native<TakeWhile>) -> PyResult<Option<Value>> {
        let TakeWhile(this) = &**this;
        if !this.has_refused.get()
            && let Some(item) = vm.relay_next(&this.source)?
        {
            if this.holds(vm, &item)? {
                return Ok(Some(item));
            }
            this.has_refused.set(true);
        }
        Ok(None)
    }
}

iterator! {
    FILTER_FALSE "filterfalse" new_filter_false, filter_false
    "Yield the items that fail the predicate, or that are false if it is None."
    struct FilterFalse(Applied);
}

applied_constructor!(new_filter_false, "filterfalse", "function, iterable, /", FilterFalse);

#[natives("filterfalse")]
mod filter_false {
    #[method]
    fn __next__(vm: &Vm, this: &Native<FilterFalse>) -> PyResult<Option<Value>> {
        this.0.next_judged(vm, false)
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
