//! Bases, subclasses and the method resolution order.
//!
//! Invariant: `bases` and `mro` hold only classes, and every class of the MRO has a layout that
//! this class's instances extend.

use std::collections::btree_map::Entry;

use std::ptr;

use super::{Class, flags};
use crate::heap::Object;
use crate::types::Tuple;
use crate::{PyResult, Ref, Value, Vm};

fn classes(tuple: &Tuple) -> impl Iterator<Item = &Class> {
    tuple.iter().filter_map(Value::downcast)
}

/// Whether `mro` is one class followed by `tail`.
fn follows(mro: &[Value], tail: &[Value]) -> bool {
    mro.len() == tail.len() + 1 && mro[1..].iter().zip(tail).all(|(ours, theirs)| ours.is(theirs))
}

impl Class {
    /// The base whose layout instances extend. Only `object` has none.
    pub fn base(&self) -> Option<Ref<Class>> {
        self.base.get()
    }

    pub fn bases(&self) -> Ref<Tuple> {
        self.bases.get().expect("a class always has its bases")
    }

    /// `None` while the class is being made.
    pub fn mro(&self) -> Option<Ref<Tuple>> {
        self.mro.get()
    }

    pub fn find_in_mro<T>(&self, find: impl FnMut(&Class) -> Option<T>) -> Option<T> {
        let mro = self.mro.get()?;
        classes(&mro).find_map(find)
    }

    /// The real relation, which `__subclasscheck__` cannot change.
    #[inline]
    pub fn is_subclass_of(&self, other: &Class) -> bool {
        if self.is(other) {
            return true;
        }
        if self.ancestry.get() & other.ancestry_bit() == 0 {
            return false;
        }
        // SAFETY: nothing can replace the MRO during the search.
        match unsafe { self.mro.word().downcast::<Tuple>() } {
            Some(mro) => mro.iter().any(|class| class.is_object(other)),
            None => self.extends(other),
        }
    }

    /// Depends only on the address, so that the class need not be read.
    #[inline(always)]
    fn ancestry_bit(&self) -> u64 {
        1 << ((ptr::from_ref(self).addr() as u32).wrapping_mul(0x9e37_79b9) >> 26)
    }

    #[cold]
    fn extends(&self, other: &Class) -> bool {
        std::iter::successors(self.base(), |class| class.base()).any(|class| class.is(other))
    }

    pub fn subclasses(&self) -> Vec<Ref<Class>> {
        let subclasses = self.subclasses.borrow();
        // SAFETY: the list holds only classes that have not been destroyed.
        subclasses.values().map(|word| unsafe { word.object::<Class>() }.to_ref()).collect()
    }

    pub(super) fn join_bases(&self) {
        let bases = self.bases();
        let after_last = |base: &Class| Some(base.subclasses.borrow().last_key_value()?.0 + 1);
        self.seniority.set(classes(&bases).filter_map(after_last).max().unwrap_or(0));
        for base in classes(&bases) {
            base.subclasses.borrow_mut().insert(self.seniority.get(), self.header.word());
        }
    }

    pub(super) fn leave_bases(&self) {
        for base in classes(&self.bases()) {
            if let Entry::Occupied(place) = base.subclasses.borrow_mut().entry(self.seniority.get())
                && *place.get() == self.header.word()
            {
                place.remove();
            }
        }
    }

    /// The most basic class whose instances have the same payload and fields as this one's.
    pub fn solid_base(&self) -> Ref<Class> {
        let mut class = self.to_ref();
        while let Some(base) = class.base().filter(|base| base.has_layout_of(self)) {
            class = base;
        }
        class
    }

    fn has_layout_of(&self, other: &Class) -> bool {
        ptr::eq(self.layout, other.layout) && self.field_count == other.field_count
    }

    /// Whether an instance could become one of `other`.
    pub fn is_interchangeable_with(&self, other: &Class) -> bool {
        let storage =
            |class: &Class| class.flags.get() & (flags::HAS_DICT | flags::WEAK_REFERENCES);
        self.has_layout_of(other) && storage(self) == storage(other)
    }

    /// Installs an MRO, which a metaclass may have computed.
    pub fn set_mro(&self, vm: &Vm, mro: Ref<Tuple>) -> PyResult<()> {
        let solid = self.solid_base();
        let mut inherited = 0;
        for entry in mro.iter() {
            let Some(class) = entry.downcast::<Class>() else {
                let found = vm.type_name(entry);
                return Err(vm.type_error(format!("mro() returned a non-class ('{found}')")));
            };
            if !solid.is(&class.solid_base()) && !solid.extends(&class.solid_base()) {
                return Err(vm.type_error(format!(
                    "mro() returned base with unsuitable layout ('{class}')"
                )));
            }
            if inherited & (flags::SEQUENCE | flags::MAPPING) == 0 {
                inherited |= class.flags.get() & (flags::SEQUENCE | flags::MAPPING);
            }
            inherited |= class.flags.get() & flags::EVER_HAD_FINALIZER;
        }
        if inherited & !self.flags.get() & flags::EVER_HAD_FINALIZER != 0 {
            self.note_finalizer();
        }
        self.flags.set(self.flags.get() | inherited);
        self.invalidate();
        // A class outside the bases would change without telling this one.
        let bases = self.bases();
        if bases.len() != 1
            || !classes(&bases).all(|base| base.mro().is_some_and(|it| follows(&mro, &it)))
        {
            let strangers = classes(&mro).any(|class| !class.is(self) && !self.inherits(class));
            if strangers {
                vm.classes.add_irregular(self);
            }
        }
        self.ancestry.set(classes(&mro).fold(0, |bits, class| bits | class.ancestry_bit()));
        self.mro.set(mro);
        Ok(())
    }

    fn inherits(&self, other: &Class) -> bool {
        classes(&self.bases()).any(|base| base.is_subclass_of(other))
    }

    /// Replaces the bases. The caller then sets the MRO of this class and its subclasses.
    pub fn set_bases(&self, vm: &Vm, bases: Ref<Tuple>) -> PyResult<()> {
        if classes(&bases).any(|base| base.is_subclass_of(self) || base.extends(self)) {
            return Err(vm.type_error("a __bases__ item causes an inheritance cycle"));
        }
        let base = vm.best_base(&bases)?;
        let old = self.base().filter(|_| self.definition.is_none());
        let Some(old) = old else { return Err(vm.type_error("a native class keeps its bases")) };
        if !base.is_interchangeable_with(&old) {
            return Err(vm.type_error(format!(
                "__bases__ assignment: '{base}' object layout differs from '{old}'"
            )));
        }
        self.invalidate();
        self.leave_bases();
        self.base.set(base);
        self.bases.set(bases);
        self.join_bases();
        Ok(())
    }
}

impl Vm {
    /// The base whose layout a class with these bases extends.
    pub fn best_base(&self, bases: &[Value]) -> PyResult<Ref<Class>> {
        let mut best: Option<&Class> = None;
        for base in bases {
            let base =
                base.downcast::<Class>().ok_or_else(|| self.type_error("bases must be types"))?;
            if !base.has(flags::SUBCLASSABLE) {
                return Err(
                    self.type_error(format!("type '{base}' is not an acceptable base type"))
                );
            }
            best = Some(self.more_solid(best.unwrap_or(base), base)?);
        }
        Ok(best.unwrap_or(self.class(super::Builtin::Object)).to_ref())
    }

    pub(super) fn more_solid<'a>(
        &self,
        first: &'a Class,
        second: &'a Class,
    ) -> PyResult<&'a Class> {
        let (first_solid, second_solid) = (first.solid_base(), second.solid_base());
        if first_solid.is_subclass_of(&second_solid) {
            Ok(first)
        } else if second_solid.is_subclass_of(&first_solid) {
            Ok(second)
        } else {
            Err(self.type_error("multiple bases have instance lay-out conflict"))
        }
    }

    /// The C3 linearization, which `type.mro` returns.
    pub fn linearize(&self, class: &Class) -> PyResult<Vec<Value>> {
        // Native classes have few bases, and must be made even in a halted VM.
        let spend = |steps: usize| if steps < 16 { Ok(()) } else { self.spend(steps / 16) };
        let bases = class.bases();
        let mut orders = Vec::new();
        for (index, base) in classes(&bases).enumerate() {
            spend(index)?;
            if bases[..index].iter().any(|earlier| earlier.is_object(base)) {
                return Err(self.type_error(format!("duplicate base class {}", base.name())));
            }
            let incomplete =
                || self.type_error(format!("Cannot extend an incomplete type '{base}'"));
            orders.push(base.mro().ok_or_else(incomplete)?);
        }
        let mut order = vec![class.to_value()];
        if let [only] = &orders[..] {
            order.extend_from_slice(only);
            return Ok(order);
        }
        orders.push(bases);
        let mut queues: Vec<&[Value]> = orders.iter().map(|order| &order[..]).collect();
        loop {
            queues.retain(|queue| !queue.is_empty());
            let mut next = None;
            for head in queues.iter().map(|queue| &queue[0]) {
                spend(queues.len())?;
                if !queues.iter().any(|queue| queue[1..].iter().any(|it| it.is(head))) {
                    next = Some(head);
                    break;
                }
            }
            let Some(next) = next else {
                return if queues.is_empty() {
                    Ok(order)
                } else {
                    Err(self.inconsistent_order(&queues))
                };
            };
            order.push(next.clone());
            queues
                .iter_mut()
                .filter(|queue| queue[0].is(next))
                .for_each(|queue| *queue = &queue[1..]);
        }
    }

    fn inconsistent_order(&self, queues: &[&[Value]]) -> crate::Raised {
        let mut heads: Vec<&Class> = Vec::new();
        for head in queues.iter().filter_map(|queue| queue[0].downcast::<Class>()) {
            if !heads.iter().any(|seen| seen.is(head)) {
                heads.push(head);
            }
        }
        let names: Vec<String> = heads.iter().map(|head| head.name().to_string()).collect();
        self.type_error(format!(
            "Cannot create a consistent method resolution order (MRO) for bases {}",
            names.join(", ")
        ))
    }
}
