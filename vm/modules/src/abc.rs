//! `_abc`: the registries and caches behind `abc.ABCMeta`.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;
use taipan_object::prelude::*;

use crate::weakref::{self, Weak};

pub static MODULE: ModuleDef =
    ModuleDef::new("_abc", "The registries and caches of abstract base classes.")
        .members(&[functions::MEMBERS]);

static DATA: ClassDef = ClassDef::new("_abc._abc_data").payload::<Data>();

/// The bits of `__abc_tpflags__`, which `collections.abc` spells as CPython's.
const COLLECTION_FLAGS: [(i64, u32); 2] = [(1 << 5, flags::SEQUENCE), (1 << 6, flags::MAPPING)];

/// Counts registrations, each of which may turn any cached "no" into a "yes".
#[derive(Default)]
struct Registrations(Cell<u64>);

/// Classes by address. An entry whose class has died is as good as absent.
#[derive(Default, Trace)]
struct ClassSet(RefCell<HashMap<u64, Weak>>);

impl ClassSet {
    fn contains(&self, class: &Value) -> bool {
        self.0.borrow().get(&class.id()).is_some_and(|entry| entry.target().is_some())
    }

    fn add(&self, vm: &Vm, class: &Value) -> PyResult<()> {
        let (reference, mut entries) = (weakref::new(vm, class)?, self.0.borrow_mut());
        if entries.len() == entries.capacity() {
            entries.retain(|_, entry| entry.target().is_some());
            let live = entries.len();
            entries.reserve(live);
        }
        entries.insert(class.id(), reference);
        Ok(())
    }

    fn references(&self) -> Vec<Weak> {
        self.0.borrow().values().filter(|entry| entry.target().is_some()).cloned().collect()
    }

    fn to_set(&self, vm: &Vm) -> PyResult<Ref<Set>> {
        let set = vm.new_set();
        self.references().iter().try_for_each(|entry| set.add(vm, entry.as_value()).map(drop))?;
        Ok(set)
    }
}

#[derive(Default, Payload)]
#[payload(DATA)]
struct Data {
    registered: ClassSet,
    subclasses: ClassSet,
    others: ClassSet,
    /// The count of registrations at which `others` was right.
    others_version: Cell<u64>,
}

impl Data {
    fn of(vm: &Vm, class: &Value) -> PyResult<Ref<Native<Data>>> {
        vm.get_attr(class, "_abc_impl")?
            .into_ref()
            .map_err(|_| vm.type_error("_abc_impl is set to a wrong type"))
    }

    fn cached(&self, vm: &Vm, class: &Value) -> Option<bool> {
        let version = vm.state::<Registrations>().0.get();
        if self.others_version.replace(version) != version {
            self.others.0.take();
        }
        if self.subclasses.contains(class) {
            Some(true)
        } else {
            self.others.contains(class).then_some(false)
        }
    }

    fn decide(&self, vm: &Vm, base: &Value, class: &Class) -> PyResult<bool> {
        let candidate = class.to_value();
        let verdict = vm.call_method(base, "__subclasshook__", std::slice::from_ref(&candidate))?;
        if let Some(verdict) = verdict.as_bool() {
            return Ok(verdict);
        } else if !verdict.is_not_implemented() {
            let message = "__subclasshook__ must return either False, True, or NotImplemented";
            return Err(vm.raise(Builtin::AssertionError, message));
        } else if base.downcast().is_some_and(|base| class.is_subclass_of(base))
            || self.registered.contains(&candidate)
        {
            return Ok(true);
        }
        let registered =
            self.registered.references().into_iter().filter_map(|entry| entry.target());
        if is_subclass_of_any(vm, &candidate, registered)? {
            return Ok(true);
        }
        let derived = vm.call_method(base, "__subclasses__", &[])?;
        let derived = derived
            .downcast::<List>()
            .ok_or_else(|| vm.type_error("__subclasses__() must return a list"))?;
        is_subclass_of_any(vm, &candidate, derived.iter())
    }
}

fn is_subclass_of_any(
    vm: &Vm,
    class: &Value,
    bases: impl Iterator<Item = Value>,
) -> PyResult<bool> {
    bases
        .map(|base| vm.is_subclass(class, &base))
        .find(|answer| !matches!(answer, Ok(false)))
        .unwrap_or(Ok(false))
}

fn is_abstract(vm: &Vm, member: &Value) -> PyResult<bool> {
    vm.find_attr(member, "__isabstractmethod__")?.map_or(Ok(false), |flag| vm.is_true(&flag))
}

fn abstract_methods(vm: &Vm, class: &Class) -> PyResult<Ref<Set>> {
    let names = vm.new_frozen_set();
    for (name, member) in vm.copy_dict(class.namespace()).iter() {
        if is_abstract(vm, &member)? {
            names.add(vm, &name)?;
        }
    }
    for base in class.bases().iter() {
        let Some(inherited) = vm.find_attr(base, "__abstractmethods__")? else { continue };
        for name in vm.to_vec(&inherited)? {
            let member = name
                .as_str()
                .map(|name| vm.find_attr(&class.to_value(), name))
                .transpose()?
                .flatten();
            if member.map_or(Ok(false), |member| is_abstract(vm, &member))? {
                names.add(vm, &name)?;
            }
        }
    }
    Ok(names)
}

/// Makes `match` treat a class and its subclasses as sequences, or as mappings.
fn mark_collection(class: &Class, flag: u32) {
    let mut pending = vec![class.to_ref()];
    while let Some(class) = pending.pop() {
        if class.definition().is_none() && !class.has(flag) {
            class.set_flag(flags::SEQUENCE | flags::MAPPING, false);
            class.set_flag(flag, true);
            pending.extend(class.subclasses());
        }
    }
}

#[natives]
mod functions {
    /// Return a number that changes whenever a virtual subclass is registered.
    #[function]
    fn get_cache_token(vm: &Vm) -> u64 {
        vm.state::<Registrations>().0.get()
    }

    #[function]
    fn _abc_init(vm: &Vm, class: &Class) -> PyResult<()> {
        vm.set_attr(
            &class.to_value(),
            "__abstractmethods__",
            abstract_methods(vm, class)?.as_value(),
        )?;
        vm.set_attr(&class.to_value(), "_abc_impl", vm.new_native(Data::default()).as_value())?;
        let bits = class
            .set_own("__abc_tpflags__", None)
            .and_then(|bits| bits.as_small_int())
            .unwrap_or(0);
        match COLLECTION_FLAGS.map(|(bit, flag)| (bits & bit != 0).then_some(flag)) {
            [Some(_), Some(_)] => {
                return Err(vm.type_error(
                    "__abc_tpflags__ cannot be both Py_TPFLAGS_SEQUENCE and Py_TPFLAGS_MAPPING",
                ));
            }
            chosen => chosen.into_iter().flatten().for_each(|flag| mark_collection(class, flag)),
        }
        Ok(())
    }

    #[function]
    fn _abc_register(vm: &Vm, base: &Value, subclass: Value) -> PyResult {
        let class = subclass
            .downcast::<Class>()
            .ok_or_else(|| vm.type_error("Can only register classes"))?;
        if vm.is_subclass(&subclass, base)? {
            return Ok(subclass);
        } else if vm.is_subclass(base, &subclass)? {
            return Err(vm.runtime_error("Refusing to create an inheritance cycle"));
        }
        Data::of(vm, base)?.registered.add(vm, &subclass)?;
        vm.state::<Registrations>().0.update(|count| count + 1);
        for (_, flag) in COLLECTION_FLAGS {
            if base.downcast::<Class>().is_some_and(|base| base.has(flag)) {
                mark_collection(class, flag);
            }
        }
        Ok(subclass)
    }

    #[function]
    fn _abc_instancecheck(vm: &Vm, base: &Value, instance: &Value) -> PyResult {
        let (data, real) = (Data::of(vm, base)?, vm.class_of(instance));
        let claimed = if real.tells_its_class() {
            real.to_value()
        } else {
            vm.get_attr(instance, Name::__class__)?
        };
        let is_honest = claimed.is_object(&*real);
        if let Some(answer) = data.cached(vm, &claimed).filter(|&answer| answer || is_honest) {
            return Ok(answer.into());
        }
        let answer = vm.call_method(base, Name::__subclasscheck__, &[claimed])?;
        if is_honest || vm.is_true(&answer)? {
            return Ok(answer);
        }
        vm.call_method(base, Name::__subclasscheck__, &[real.into()])
    }

    #[function]
    fn _abc_subclasscheck(vm: &Vm, base: &Value, subclass: &Value) -> PyResult<bool> {
        let class = subclass
            .downcast()
            .ok_or_else(|| vm.type_error("issubclass() arg 1 must be a class"))?;
        let data = Data::of(vm, base)?;
        if let Some(answer) = data.cached(vm, subclass) {
            return Ok(answer);
        }
        let answer = data.decide(vm, base, class)?;
        if answer { &data.subclasses } else { &data.others }.add(vm, subclass)?;
        Ok(answer)
    }

    #[function]
    fn _get_dump(vm: &Vm, class: &Value) -> PyResult {
        let data = Data::of(vm, class)?;
        let [registered, subclasses, others] =
            [&data.registered, &data.subclasses, &data.others].map(|it| it.to_set(vm));
        vm.value((registered, subclasses, others, data.others_version.get()))
    }

    #[function]
    fn _reset_registry(vm: &Vm, class: &Value) -> PyResult<()> {
        Data::of(vm, class).map(|data| drop(data.registered.0.take()))
    }

    #[function]
    fn _reset_caches(vm: &Vm, class: &Value) -> PyResult<()> {
        Data::of(vm, class).map(|data| drop((data.subclasses.0.take(), data.others.0.take())))
    }
}
