//! The caches that make `ZoneInfo(key)` give one object for each key.

use taipan_object::prelude::*;

use super::{This, ZONE_INFO, ZoneInfo};

/// So many of the zones last asked for are kept alive.
const RECENT_ZONES: usize = 8;

/// Those of `ZoneInfo` itself. A subclass has only a weak cache, which is an attribute.
struct Caches {
    weak: Field,
    /// The latest is first.
    recent: Ref<List>,
}

fn caches(vm: &Vm) -> &Caches {
    vm.state_or_else(|| Caches { weak: Field::empty(), recent: vm.new_list(Vec::new()) })
}

pub(super) fn new_weak_cache(vm: &Vm) -> PyResult {
    vm.call(&vm.import_from("weakref", "WeakValueDictionary")?, &[])
}

fn weak_cache(vm: &Vm, class: &Class) -> PyResult {
    if !class.is(vm.class(&ZONE_INFO)) {
        return vm.get_attr(&class.to_value(), "_weak_cache");
    }
    let weak = &caches(vm).weak;
    if weak.is_empty() {
        // Another thread may get there during the import.
        let fresh = new_weak_cache(vm)?;
        weak.set(weak.get().unwrap_or(fresh));
    }
    Ok(weak.get_or_none())
}

fn recent_zones<'vm>(vm: &'vm Vm, class: &Class) -> Option<&'vm List> {
    class.is(vm.class(&ZONE_INFO)).then(|| &*caches(vm).recent)
}

fn take_recent(vm: &Vm, recent: &List, key: &Value) -> PyResult<Option<Value>> {
    for zone in recent.iter() {
        if let Some(info) = zone.payload::<ZoneInfo>()
            && vm.same_or_equal(&info.key, key)?
        {
            recent.edit(|zones| zones.retain(|other| !other.is(&zone)));
            return Ok(Some(zone));
        }
    }
    Ok(None)
}

pub(super) fn get_or_load(
    vm: &Vm,
    class: &Class,
    key: &Value,
    load: impl FnOnce() -> PyResult<Ref<This>>,
) -> PyResult {
    let recent = recent_zones(vm, class);
    let zone = match recent.map(|recent| take_recent(vm, recent, key)).transpose()?.flatten() {
        Some(zone) => zone,
        None => {
            let weak = weak_cache(vm, class)?;
            let mut zone = vm.call_method(&weak, "get", &[key.clone(), Value::NONE])?;
            if zone.is_none() {
                zone = vm.call_method(&weak, "setdefault", &[key.clone(), load()?.into()])?;
            }
            if !vm.has_class(&zone, class) {
                let (found, key) = (vm.type_name(&zone), vm.repr(key)?);
                return Err(vm.runtime_error(format!(
                    "Unexpected instance of {found} in {} weak cache for key {key}",
                    class.name()
                )));
            }
            zone
        }
    };
    if let Some(recent) = recent {
        recent.insert(vm, 0, zone.clone())?;
        recent.remove(RECENT_ZONES);
    }
    Ok(zone)
}

pub(super) fn clear(vm: &Vm, class: &Class, only_keys: Option<&Value>) -> PyResult<()> {
    let (weak, recent) = (weak_cache(vm, class)?, recent_zones(vm, class));
    let Some(keys) = only_keys else {
        recent.into_iter().for_each(List::clear);
        return vm.call_method(&weak, "clear", &[]).map(drop);
    };
    for key in vm.items(keys)? {
        let key = key?;
        recent.map(|recent| take_recent(vm, recent, &key)).transpose()?;
        vm.call_method(&weak, "pop", &[key, Value::NONE])?;
    }
    Ok(())
}
