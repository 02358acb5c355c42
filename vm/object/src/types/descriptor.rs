//! The descriptors that attribute lookup and its caches see through.

use std::cell::Cell;

use super::Str;
use crate::class::{Builtin, Class};
use crate::heap::{Object, Untraced};
use crate::native::{GetFn, SetFn};
use crate::prelude::Payload;
use crate::{Field, PyResult, Ref, Value, Vm};

fn check_instance(
    vm: &Vm,
    owner: &Class,
    name: &dyn std::fmt::Display,
    instance: &Value,
) -> PyResult<()> {
    if vm.has_class(instance, owner) {
        return Ok(());
    }
    let found = vm.type_name(instance);
    Err(vm.type_error(format!(
        "descriptor '{name}' for '{owner}' objects doesn't apply to a '{found}' object"
    )))
}

/// An attribute computed by Rust.
#[derive(Payload)]
#[payload(Builtin::GetSet)]
pub struct GetSet {
    pub owner: Ref<Class>,
    pub name: &'static str,
    pub doc: &'static str,
    pub accessors: Untraced<(GetFn, Option<SetFn>)>,
}

impl GetSet {
    pub fn get(&self, vm: &Vm, instance: &Value) -> PyResult {
        check_instance(vm, &self.owner, &self.name, instance)?;
        // A wrapper's getter may ask what it wraps.
        vm.check_stack()?;
        (self.accessors.0.0)(vm, instance)
    }

    /// `None` deletes.
    pub fn set(&self, vm: &Vm, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        check_instance(vm, &self.owner, &self.name, instance)?;
        let (name, owner) = (self.name, &self.owner);
        let read_only = || {
            vm.attribute_error(format!("attribute '{name}' of '{owner}' objects is not writable"))
        };
        self.accessors.1.ok_or_else(read_only)?(vm, instance, value)
    }
}

/// An attribute kept in a field, as `__slots__` makes.
#[derive(Payload)]
#[payload(Builtin::Member)]
pub struct SlotMember {
    pub owner: Ref<Class>,
    pub name: Ref<Str>,
    pub index: usize,
    /// Reads as `None` when empty.
    pub is_optional: bool,
}

impl SlotMember {
    pub(crate) fn new(
        owner: &Class,
        name: Ref<Str>,
        index: usize,
        is_optional: bool,
    ) -> SlotMember {
        SlotMember { owner: owner.to_ref(), name, index, is_optional }
    }

    pub fn get(&self, vm: &Vm, instance: &Value) -> PyResult {
        check_instance(vm, &self.owner, &self.name, instance)?;
        instance.field(self.index).or(self.is_optional.then_some(Value::NONE)).ok_or_else(|| {
            let class = vm.full_class_name(&vm.class_of(instance));
            vm.missing_attribute(
                instance,
                &self.name,
                format!("'{class}' object has no attribute '{}'", self.name),
            )
        })
    }

    /// `None` deletes.
    pub fn set(&self, vm: &Vm, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        check_instance(vm, &self.owner, &self.name, instance)?;
        let old = instance.set_field(self.index, value.cloned());
        if old.is_none() && value.is_none() && !self.is_optional {
            return Err(vm.attribute_error(self.name.text()));
        }
        Ok(())
    }
}

/// An accessor that was given as `None` is empty.
#[derive(Payload, Default)]
#[payload(Builtin::Property)]
pub struct Property {
    pub getter: Field,
    pub setter: Field,
    pub deleter: Field,
    pub doc: Field,
    pub name: Field,
    pub doc_is_getters: Cell<bool>,
}

#[derive(Payload, Default)]
#[payload(Builtin::StaticMethod)]
pub struct StaticMethod {
    pub callable: Field,
}

#[derive(Payload, Default)]
#[payload(Builtin::ClassMethod)]
pub struct ClassMethod {
    pub callable: Field,
}

#[derive(Payload, Default)]
#[payload(Builtin::Super)]
pub struct Super {
    /// `__thisclass__`: the search starts after it.
    pub class: Field<Ref<Class>>,
    /// `__self__`.
    pub instance: Field,
    /// `__self_class__`, whose MRO is searched.
    pub instance_class: Field<Ref<Class>>,
}

/// A field of a named tuple.
#[derive(Payload)]
#[payload(Builtin::TupleField)]
pub struct TupleField {
    pub index: isize,
    pub doc: Field,
}
