//! `reversed`, and the reverse iterator of a list.

use std::cell::Cell;

use taipan_object::prelude::*;

use super::{builtin, iterator_class, itself, rebuilt_by};
use crate::container;

pub static REVERSED: ClassDef = iterator_class::<Reversed>("reversed")
    .doc("Iterate over a sequence from its last item to its first.")
    .subclassable()
    .members(&[itself::MEMBERS, constructor::MEMBERS, methods::MEMBERS]);

static LIST_REVERSED: ClassDef = iterator_class::<Reversed>("list_reverseiterator")
    .members(&[itself::MEMBERS, methods::MEMBERS]);

#[derive(Payload)]
#[payload(REVERSED)]
pub struct Reversed {
    /// Empty once the iterator is exhausted.
    sequence: Field,
    /// Whether the sequence is a list whose own `__getitem__` is bypassed.
    reads_list: bool,
    remaining: Cell<usize>,
}

impl Reversed {
    pub fn of_list(vm: &Vm, list: &List) -> PyResult {
        let (sequence, remaining) = (Field::new(list.to_value()), Cell::new(list.len()));
        let payload = Reversed { sequence, reads_list: true, remaining };
        vm.value(vm.new_instance(vm.class(&LIST_REVERSED), payload))
    }

    fn over_container(vm: &Vm, sequence: &Value) -> Option<Value> {
        match sequence.exact::<List>() {
            Some(list) => Reversed::of_list(vm, list).ok(),
            None => crate::range::reverse_small(vm, sequence),
        }
    }

    fn as_list<'a>(&self, sequence: &'a Value) -> Option<&'a List> {
        sequence.downcast().filter(|_| self.reads_list)
    }

    #[inline(never)]
    fn step(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(sequence) = &self.sequence.get() else { return Ok(None) };
        let item = match (self.remaining.get().checked_sub(1), self.as_list(sequence)) {
            (None, _) => Ok(None),
            (Some(position), Some(list)) => Ok(list.get(position)),
            (Some(position), None) if let Some(tuple) = sequence.exact::<Tuple>() => {
                Ok(tuple.get(position).cloned())
            }
            (Some(position), None) if let Some(text) = sequence.exact::<Str>() => {
                Ok(text.code_point(position).map(|point| vm.new_char(point).into()))
            }
            (Some(position), None) => vm
                .suppress(Builtin::IndexError, vm.get_item(sequence, &vm.new_int(position as i64))),
        };
        match item {
            Ok(Some(_)) => self.remaining.set(self.remaining.get().saturating_sub(1)),
            _ => drop(self.sequence.take()),
        }
        item
    }

    fn sequence_len(&self, vm: &Vm) -> PyResult<usize> {
        let Some(sequence) = self.sequence.get() else { return Ok(0) };
        self.as_list(&sequence).map_or_else(|| vm.len(&sequence), |list| Ok(list.len()))
    }
}

#[natives("reversed")]
mod constructor {
    #[new(parameters = "sequence, /", query = Reversed::over_container)]
    fn new(vm: &Vm, class: &Class, sequence: &Value, keywords: Keywords<'_>) -> PyResult {
        container::check_no_keywords(vm, class, &REVERSED, keywords)?;
        match vm.class_of(sequence).lookup("__reversed__") {
            Some(method) if !method.is_none() => vm.call_descriptor(&method, sequence, &[]),
            None if vm.is_sequence(sequence) => {
                let remaining = Cell::new(vm.len(sequence)?);
                let sequence = Field::new(sequence.clone());
                vm.value(
                    vm.new_instance(class, Reversed { sequence, reads_list: false, remaining }),
                )
            }
            _ => {
                Err(vm.type_error(format!("'{}' object is not reversible", vm.type_name(sequence))))
            }
        }
    }
}

#[natives]
mod methods {
    #[method]
    fn __next__(vm: &Vm, reversed: &Native<Reversed>) -> PyResult<Option<Value>> {
        let last = reversed.remaining.get().wrapping_sub(1);
        match reversed.reads_list.then(|| reversed.sequence.list_item(last)).flatten() {
            None => reversed.step(vm),
            item => {
                reversed.remaining.set(last);
                Ok(item)
            }
        }
    }

    #[method]
    fn __length_hint__(vm: &Vm, reversed: &Native<Reversed>) -> PyResult<usize> {
        let len = reversed.sequence_len(vm)?;
        Ok(Some(reversed.remaining.get()).filter(|remaining| *remaining <= len).unwrap_or(0))
    }

    #[method]
    fn __reduce__(vm: &Vm, reversed: &Native<Reversed>) -> PyResult {
        let (maker, empty) = match reversed.reads_list {
            true => (builtin(vm, "reversed")?, vm.new_list(Vec::new()).into()),
            false => (vm.class_of(&reversed.to_value()).into(), vm.empty_tuple().into()),
        };
        let position = vm.new_int(reversed.remaining.get() as i64 - 1);
        match reversed.sequence.get() {
            Some(sequence) => rebuilt_by(vm, maker, sequence, Some(position)),
            None => rebuilt_by(vm, maker, empty, None),
        }
    }

    #[method]
    fn __setstate__(vm: &Vm, reversed: &Native<Reversed>, state: isize) -> PyResult<()> {
        let remaining = state.saturating_add(1).max(0) as usize;
        reversed.remaining.set(remaining.min(reversed.sequence_len(vm)?));
        Ok(())
    }
}
