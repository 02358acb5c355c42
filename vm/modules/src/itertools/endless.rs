//! Iterators that need not end.

use std::cell::{Cell, RefCell};

use taipan_builtins::container::check_no_keywords;
use taipan_object::prelude::*;

use super::{make, next_or_release};
use crate::arguments::describe_call;

iterator! {
    COUNT "count" count "Yield `start`, and then numbers that are each `step` more."
    struct Count { next: Field, step: Value }
}

fn is_number(vm: &Vm, value: &Value) -> bool {
    let class = vm.class_of(value);
    value.payload::<Complex>().is_some()
        || ["__index__", "__int__", "__float__"]
            .into_iter()
            .any(|name| class.lookup(name).is_some())
}

#[natives("count")]
mod count {
    #[new(parameters = "start=0, step=1")]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named]
        #[default(Value::small_int(0))]
        start: Value,
        #[default(Value::small_int(1))] step: Value,
    ) -> PyResult {
        if !is_number(vm, &start) || !is_number(vm, &step) {
            return Err(vm.type_error("a number is required"));
        }
        let is_plain = start.as_int().is_some() && step.as_small_int() == Some(1);
        make(
            vm,
            class,
            Count { next: Field::new(if is_plain { vm.index(&start)? } else { start }), step },
        )
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<Count>) -> PyResult<Option<Value>> {
        let current = this.next.get_or_none();
        this.next.set(match (current.as_small_int(), this.step.as_small_int()) {
            (Some(current), Some(step)) => vm.new_int(current + step),
            _ => vm.binary(&current, Operator::Add, &this.step)?,
        });
        Ok(Some(current))
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Count>) -> PyResult<TextBuf> {
        let shown = if this.step.as_int().and_then(Int::small) == Some(1) { 1 } else { 2 };
        let name = vm.class_of(&this.to_value()).name().to_string();
        describe_call(vm, &name, &[this.next.get_or_none(), this.step.clone()][..shown], None)
    }
}

iterator! {
    CYCLE "cycle" cycle "Yield the items of an iterable, over and over."
    struct Cycle { source: Field, saved: RefCell<Vec<Value>>, position: Cell<usize> }
}

#[natives("cycle")]
mod cycle {
    #[new(parameters = "iterable, /")]
    fn new(vm: &Vm, class: &Class, iterable: &Value, keywords: Keywords<'_>) -> PyResult {
        check_no_keywords(vm, class, Cycle::CLASS, keywords)?;
        make(
            vm,
            class,
            Cycle {
                source: Field::new(vm.iterate(iterable)?),
                saved: RefCell::default(),
                position: Cell::new(0),
            },
        )
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<Cycle>) -> PyResult<Option<Value>> {
        if !this.source.is_empty()
            && let Some(item) = next_or_release(vm, &this.source)?
        {
            let mut saved = this.saved.borrow_mut();
            vm.reserve(&mut saved, 1).map(|()| saved.push(item.clone()))?;
            return Ok(Some(item));
        }
        let (saved, position) = (this.saved.borrow(), this.position.get());
        this.position.set(if position + 1 < saved.len() { position + 1 } else { 0 });
        Ok(saved.get(position).cloned())
    }
}

iterator! {
    REPEAT "repeat" repeat "Yield an object `times` times, or for ever."
    struct Repeat { object: Value, remaining: Cell<Option<usize>> }
}

#[natives("repeat")]
mod repeat {
    #[new]
    fn new(vm: &Vm, class: &Class, #[named] object: Value, times: Option<isize>) -> PyResult {
        make(
            vm,
            class,
            Repeat { object, remaining: Cell::new(times.map(|times| times.max(0) as usize)) },
        )
    }

    #[method]
    fn __next__(this: &Native<Repeat>) -> Option<Value> {
        if let Some(remaining) = this.remaining.get() {
            this.remaining.set(Some(remaining.checked_sub(1)?));
        }
        Some(this.object.clone())
    }

    #[method]
    fn __length_hint__(vm: &Vm, this: &Native<Repeat>) -> PyResult<usize> {
        this.remaining.get().ok_or_else(|| vm.type_error("len() of unsized object"))
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Repeat>) -> PyResult<TextBuf> {
        let times = this.remaining.get().map(|times| vm.new_int(times as i64));
        let arguments: Vec<_> = [this.object.clone()].into_iter().chain(times).collect();
        describe_call(vm, &vm.class_of(&this.to_value()).name().to_string(), &arguments, None)
    }
}
