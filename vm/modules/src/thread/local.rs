//! `_local`: an object that has different attributes in each thread.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;
use taipan_object::prelude::*;

use crate::weakref::{self, Weak};

pub static LOCAL: ClassDef = ClassDef::new("_thread._local")
    .doc("An object that has different attributes in each thread.")
    .payload::<Local>()
    .subclassable()
    .with_dict()
    .with_weak_references()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(LOCAL)]
struct Local {
    /// What `__init__` is called with in each thread.
    positional: Ref<Tuple>,
    keywords: Ref<Dict>,
    by_thread: RefCell<HashMap<u64, Ref<Dict>>>,
    /// The thread whose attributes are now those of the object.
    holder: Cell<Option<u64>>,
    /// Those attributes, unless a subclass may have descriptors that come before them.
    plain_attributes: Field<Ref<Dict>>,
}

/// The objects in which a thread has attributes.
#[derive(Default)]
struct Visited(RefCell<Vec<Weak>>);

/// Drops the attributes of the running thread, which is ending.
pub fn release(vm: &Vm) {
    for object in
        vm.thread_state::<Visited>().0.take().iter().filter_map(|reference| reference.target())
    {
        if let Some(local) = object.payload::<Local>() {
            local.holder.set(None);
            local.plain_attributes.take();
            local.by_thread.borrow_mut().remove(&vm.thread_id());
        }
        vm.set_instance_dict(&object, vm.new_dict());
    }
}

fn add_thread(vm: &Vm, this: &Native<Local>) -> PyResult<Ref<Dict>> {
    let (attributes, reference, visited) =
        (vm.new_dict(), weakref::new(vm, &this.to_value())?, vm.thread_state::<Visited>());
    let mut visited = visited.0.borrow_mut();
    if visited.len().is_power_of_two() {
        visited.retain(|reference| reference.target().is_some());
    }
    visited.push(reference);
    this.by_thread.borrow_mut().insert(vm.thread_id(), attributes.clone());
    Ok(attributes)
}

/// Makes the running thread's attributes those of the object.
#[inline]
fn enter(vm: &Vm, this: &Native<Local>) -> PyResult<()> {
    if this.holder.get() == Some(vm.thread_id()) { Ok(()) } else { switch(vm, this).map(drop) }
}

/// As [`enter`], and returns the attributes.
fn switch(vm: &Vm, this: &Native<Local>) -> PyResult<Ref<Dict>> {
    let (object, known) = (this.to_value(), this.by_thread.borrow().get(&vm.thread_id()).cloned());
    let attributes = match known {
        Some(attributes) => attributes,
        None => {
            let (attributes, init) = (
                add_thread(vm, this)?,
                vm.lookup_special(&object, Name::__init__)?.unwrap_or_default(),
            );
            let initialized = vm.call_with_dict(&init, &this.positional, Some(&this.keywords));
            initialized.inspect_err(|_| {
                this.holder.set(None);
                this.by_thread.borrow_mut().remove(&vm.thread_id());
            })?;
            attributes
        }
    };
    vm.set_instance_dict(&object, attributes.clone());
    this.holder.set(Some(vm.thread_id()));
    this.plain_attributes.replace(vm.class_of(&object).definition().map(|_| attributes.clone()));
    Ok(attributes)
}

/// The running thread's attributes, if the class can have no say about this name.
#[inline(always)]
fn plain_attributes(vm: &Vm, this: &Local, name: &Str) -> Option<Ref<Dict>> {
    let is_plain = name.is_interned() && !name.as_bytes().starts_with(b"__");
    (is_plain && this.holder.get() == Some(vm.thread_id())).then(|| this.plain_attributes.get())?
}

fn change(vm: &Vm, this: &Native<Local>, name: &Str, value: Option<&Value>) -> PyResult<()> {
    if let Some((attributes, value)) = plain_attributes(vm, this, name).zip(value)
        && attributes.quick_set(&name.to_value(), value)
    {
        return Ok(());
    }
    enter(vm, this)?;
    if name.text() == "__dict__" {
        return Err(vm.attribute_error(format!(
            "'{}' object attribute '__dict__' is read-only",
            vm.type_name(&this.to_value())
        )));
    }
    vm.object_set_attr(&this.to_value(), name, value)
}

#[natives("_local")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<Ref<Native<Local>>> {
        if !args.is_empty() && class.role_of(Name::__init__) == Some(Role::ObjectInit) {
            return Err(vm.type_error("Initialization arguments are not supported"));
        }
        let (positional, keywords) =
            (vm.new_tuple(args.positional()), args.keywords().to_dict(vm)?);
        let local = vm.new_instance(
            class,
            Local {
                positional,
                keywords,
                by_thread: RefCell::default(),
                holder: Cell::new(None),
                plain_attributes: Field::empty(),
            },
        )?;
        add_thread(vm, &local).map(|_| local)
    }

    #[method]
    fn __getattribute__(vm: &Vm, this: &Native<Local>, name: &Str) -> PyResult {
        let attributes = plain_attributes(vm, this, name);
        if let Some(found) = attributes.and_then(|it| it.quick_get(&name.to_value())?) {
            return Ok(found);
        }
        if name.text() == "__dict__" {
            return switch(vm, this).map(Value::from);
        }
        enter(vm, this)?;
        vm.object_get_attr(&this.to_value(), name)
    }

    #[method]
    fn __setattr__(vm: &Vm, this: &Native<Local>, name: &Str, value: &Value) -> PyResult<()> {
        change(vm, this, name, Some(value))
    }

    #[method]
    fn __delattr__(vm: &Vm, this: &Native<Local>, name: &Str) -> PyResult<()> {
        change(vm, this, name, None)
    }
}
