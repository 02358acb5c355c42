//! The views and the iterator of `OrderedDict`, which notice a change of order.

use std::cell::Cell;

use taipan_builtins::dict::view::{self as plain, DictView};
use taipan_builtins::iterator::{itself, reduce_by_listing};
use taipan_object::prelude::{DictPart as Part, *};

static KEYS: ClassDef =
    ClassDef::new("odict_keys").bases(&[plain::KEYS.id()]).members(&[views::MEMBERS]);
static VALUES: ClassDef =
    ClassDef::new("odict_values").bases(&[plain::VALUES.id()]).members(&[views::MEMBERS]);
static ITEMS: ClassDef =
    ClassDef::new("odict_items").bases(&[plain::ITEMS.id()]).members(&[views::MEMBERS]);

static ITERATOR: ClassDef = ClassDef::new("odict_iterator")
    .payload::<OrderedIterator>()
    .members(&[itself::MEMBERS, iterator::MEMBERS]);

pub fn view(vm: &Vm, dict: &Dict, part: Part) -> PyResult {
    let class = vm.class([&KEYS, &VALUES, &ITEMS][part as usize]);
    vm.value(vm.new_instance(class, DictView { dict: dict.to_ref(), part }))
}

#[derive(Clone, Payload)]
#[payload(ITERATOR)]
pub struct OrderedIterator {
    /// Empty once the iterator is exhausted.
    dict: Field<Ref<Dict>>,
    part: Part,
    is_reversed: bool,
    /// The boundary between the entries that were seen and the rest.
    position: Cell<usize>,
    remaining: Cell<usize>,
    version: u32,
}

impl OrderedIterator {
    pub fn new(dict: &Dict, part: Part, is_reversed: bool) -> OrderedIterator {
        dict.trim_end();
        let (position, remaining) =
            (Cell::new(if is_reversed { dict.end() } else { 0 }), Cell::new(dict.len()));
        OrderedIterator {
            dict: Field::new(dict.to_ref()),
            part,
            is_reversed,
            position,
            remaining,
            version: dict.version(),
        }
    }

    #[inline]
    pub fn next(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(dict) = self.dict.take().filter(|_| self.remaining.get() > 0) else {
            return Ok(None);
        };
        let found = match self.is_reversed {
            _ if dict.version() != self.version => None,
            false => dict.next_position(self.position.get()),
            true => (0..self.position.get()).rfind(|&position| dict.value_at(position).is_some()),
        };
        let position =
            found.ok_or_else(|| vm.runtime_error("OrderedDict mutated during iteration"))?;
        self.position.set(position + usize::from(!self.is_reversed));
        self.remaining.update(|remaining| remaining - 1);
        let item = self.part.at(vm, &dict, position);
        self.dict.set(dict);
        Ok(item)
    }
}

#[natives]
mod views {
    #[method]
    fn __iter__(vm: &Vm, this: &Native<DictView>) -> Ref<Native<OrderedIterator>> {
        vm.new_native(OrderedIterator::new(&this.dict, this.part, false))
    }

    #[method]
    fn __reversed__(vm: &Vm, this: &Native<DictView>) -> Ref<Native<OrderedIterator>> {
        vm.new_native(OrderedIterator::new(&this.dict, this.part, true))
    }
}

#[natives]
mod iterator {
    #[method]
    fn __next__(vm: &Vm, this: &Native<OrderedIterator>) -> PyResult<Option<Value>> {
        this.next(vm)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<OrderedIterator>) -> PyResult {
        let copy = OrderedIterator::clone(this);
        reduce_by_listing(vm, || copy.next(vm))
    }
}
