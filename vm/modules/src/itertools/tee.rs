//! `tee`: iterators that share one source through a chain of buffers, which the slowest one frees.

use std::cell::{Cell, RefCell};

use taipan_object::prelude::*;

pub static TEE: ClassDef = ClassDef::new("itertools._tee")
    .doc("An iterator that can be copied.")
    .payload::<Tee>()
    .with_weak_references()
    .members(&[taipan_builtins::iterator::itself::MEMBERS, methods::MEMBERS]);

static LINK: ClassDef = ClassDef::new("itertools._tee_dataobject").payload::<Link>();

const ITEMS_PER_LINK: usize = 57;

#[derive(Payload)]
#[payload(LINK)]
struct Link {
    source: Value,
    items: RefCell<Vec<Value>>,
    next: Field<Ref<Native<Link>>>,
    is_reading: Cell<bool>,
}

impl Link {
    fn new(vm: &Vm, source: Value) -> Ref<Native<Link>> {
        vm.new_native(Link {
            source,
            items: RefCell::new(Vec::with_capacity(ITEMS_PER_LINK)),
            next: Field::empty(),
            is_reading: Cell::new(false),
        })
    }

    #[inline(always)]
    fn item(&self, vm: &Vm, position: usize) -> PyResult<Option<Value>> {
        let known = self.items.borrow().get(position).cloned();
        known.map_or_else(|| self.read(vm), |item| Ok(Some(item)))
    }

    fn read(&self, vm: &Vm) -> PyResult<Option<Value>> {
        if self.is_reading.replace(true) {
            return Err(vm.runtime_error("cannot re-enter the tee iterator"));
        }
        let item = vm.next(&self.source);
        self.is_reading.set(false);
        Ok(item?.inspect(|item| self.items.borrow_mut().push(item.clone())))
    }
}

#[derive(Clone, Payload)]
#[payload(TEE)]
struct Tee {
    link: Field<Ref<Native<Link>>>,
    position: Cell<usize>,
}

impl Tee {
    fn of(vm: &Vm, iterable: &Value) -> PyResult<Tee> {
        let iterator = vm.iterate(iterable)?;
        Ok(match iterator.payload::<Tee>() {
            Some(tee) => Tee::clone(tee),
            None => Tee { link: Field::new(Link::new(vm, iterator)), position: Cell::new(0) },
        })
    }
}

#[natives("_tee")]
mod methods {
    #[new]
    fn new(vm: &Vm, _class: &Class, iterable: &Value) -> PyResult<Ref<Native<Tee>>> {
        Ok(vm.new_native(Tee::of(vm, iterable)?))
    }

    #[method]
    fn __copy__(vm: &Vm, this: &Native<Tee>) -> Ref<Native<Tee>> {
        vm.new_native(Tee::clone(this))
    }

    #[method]
    fn __next__(vm: &Vm, this: &Native<Tee>) -> PyResult<Option<Value>> {
        let Some(mut link) = this.link.get() else { return Ok(None) };
        if this.position.get() == ITEMS_PER_LINK {
            let next = link.next.get().unwrap_or_else(|| Link::new(vm, link.source.clone()));
            link.next.set(next.clone());
            this.link.set(next.clone());
            this.position.set(0);
            link = next;
        }
        Ok(link
            .item(vm, this.position.get())?
            .inspect(|_| this.position.update(|position| position + 1)))
    }
}

#[natives]
pub mod functions {
    /// Return `n` independent iterators over one iterable.
    #[function]
    fn tee(vm: &Vm, iterable: &Value, #[default(2)] n: isize) -> PyResult<Ref<Tuple>> {
        let count = usize::try_from(n).map_err(|_| vm.value_error("n must be >= 0"))?;
        let mut copies = Vec::new();
        vm.reserve(&mut copies, count)?;
        if count > 0 {
            let first = Tee::of(vm, iterable)?;
            for _ in 0..count {
                vm.spend(1)?;
                copies.push(vm.new_native(first.clone()).into());
            }
        }
        Ok(vm.new_tuple_from(copies))
    }
}
