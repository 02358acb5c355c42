//! What storage the instances of a new class get: `__slots__`, `__dict__` and `__weakref__`.

use taipan_object::native::{GetFn, SetFn};
use taipan_object::prelude::*;
use taipan_text::unicode::is_identifier;

use crate::shared::{get_dict, set_dict};

pub(super) struct Storage {
    /// Mangled and sorted.
    pub slots: Vec<Ref<Str>>,
    pub added_flags: u32,
}

fn mangle(vm: &Vm, class_name: &Str, name: &Str) -> Ref<Str> {
    let (class_name, spelling) = (class_name.to_string(), name.to_string());
    let stem = class_name.trim_start_matches('_');
    if !spelling.starts_with("__") || spelling.ends_with("__") || stem.is_empty() {
        return vm.intern_str(name);
    }
    vm.intern(&format!("_{stem}{spelling}"))
}

impl Storage {
    pub fn plan(vm: &Vm, class_name: &Str, base: &Class, namespace: &Dict) -> PyResult<Storage> {
        let is_variable_sized = base.layout().is_variable_sized();
        let may_add = |flag| match flag {
            _ if base.has(flag) => 0,
            flags::HAS_DICT if base.is_subclass_of(vm.class(Builtin::Type)) => 0,
            flags::WEAK_REFERENCES if is_variable_sized => 0,
            _ => flag,
        };
        let available = may_add(flags::HAS_DICT) | may_add(flags::WEAK_REFERENCES);
        let Some(declared) = namespace.get_name("__slots__") else {
            return Ok(Storage { slots: Vec::new(), added_flags: available });
        };
        let names =
            if declared.as_str().is_some() { vec![declared] } else { vm.to_vec(&declared)? };
        if is_variable_sized && !names.is_empty() {
            return Err(
                vm.type_error(format!("nonempty __slots__ not supported for subtype of '{base}'"))
            );
        }
        let mut storage = Storage { slots: Vec::new(), added_flags: 0 };
        for name in &names {
            let name = checked_name(vm, name)?;
            let flag = match name.as_bytes() {
                b"__dict__" => flags::HAS_DICT,
                b"__weakref__" => flags::WEAK_REFERENCES,
                _ => {
                    storage.slots.push(mangle(vm, class_name, name));
                    continue;
                }
            };
            if available & !storage.added_flags & flag == 0 {
                return Err(vm.type_error(format!("{name} slot disallowed: we already got one")));
            }
            storage.added_flags |= flag;
        }
        // These three leave the namespace before the class is complete.
        let is_transient = |name: &Str| {
            matches!(name.as_bytes(), b"__qualname__" | b"__classcell__" | b"__classdictcell__")
        };
        let conflicts =
            |name: &&Ref<Str>| namespace.get_name(*name).is_some() && !is_transient(name);
        if let Some(name) = storage.slots.iter().find(conflicts) {
            return Err(
                vm.value_error(format!("'{name}' in __slots__ conflicts with class variable"))
            );
        }
        storage.slots.sort_by(|left, right| left.as_bytes().cmp(right.as_bytes()));
        Ok(storage)
    }
}

fn checked_name<'a>(vm: &Vm, name: &'a Value) -> PyResult<&'a Str> {
    let name = name.as_str().ok_or_else(|| {
        vm.type_error(format!("__slots__ items must be strings, not '{}'", vm.type_name(name)))
    })?;
    if is_identifier(name) { Ok(name) } else { Err(vm.type_error("__slots__ must be identifiers")) }
}

fn first_weak_reference(vm: &Vm, object: &Value) -> PyResult {
    vm.value(vm.weak_references_to(object).into_iter().next())
}

/// Gives the class `__dict__` and `__weakref__` descriptors, if it adds what they describe.
pub(super) fn add_descriptors(vm: &Vm, class: &Class, base: &Class) {
    let add = |flag, name, doc, accessors: (GetFn, Option<SetFn>)| {
        if class.has(flag) && !base.has(flag) && class.namespace().get_name(name).is_none() {
            let accessors = Untraced(accessors);
            let descriptor = GetSet { owner: class.to_ref(), name, doc, accessors };
            class.set_own(name, Some(vm.new_native(descriptor).into()));
        }
    };
    add(
        flags::HAS_DICT,
        "__dict__",
        "dictionary for instance variables",
        (get_dict, Some(set_dict)),
    );
    let doc = "list of weak references to the object";
    add(flags::WEAK_REFERENCES, "__weakref__", doc, (first_weak_reference, None));
}
