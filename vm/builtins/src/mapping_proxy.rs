//! `types.MappingProxyType`.

use taipan_object::prelude::*;

use crate::shared::GENERIC;

#[derive(Payload)]
#[payload(MAPPING_PROXY)]
struct MappingProxy {
    mapping: Value,
}

pub static MAPPING_PROXY: ClassDef = ClassDef::new("mappingproxy")
    .doc("A read-only view of a mapping.")
    .payload::<MappingProxy>()
    .with(flags::MAPPING)
    .members(&[methods::MEMBERS, GENERIC]);

/// A read-only view, through which even a class's own namespace cannot escape.
pub fn new_mapping_proxy(vm: &Vm, mapping: Value) -> Value {
    vm.new_native(MappingProxy { mapping }).into()
}

/// What stands for a value in an operation whose other operand may keep it.
fn operand(vm: &Vm, value: &Value) -> Value {
    let Some(proxy) = value.payload::<MappingProxy>() else { return value.clone() };
    match proxy.mapping.downcast::<Dict>().filter(|dict| dict.belongs_to_class()) {
        Some(namespace) => vm.copy_dict(namespace).into(),
        None => proxy.mapping.clone(),
    }
}

#[natives("mappingproxy")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, #[named] mapping: Value) -> PyResult {
        let class = vm.class_of(&mapping);
        let is_sequence =
            mapping.downcast::<List>().is_some() || mapping.downcast::<Tuple>().is_some();
        if is_sequence || class.lookup(Name::__getitem__).is_none() {
            return Err(
                vm.type_error(format!("mappingproxy() argument must be a mapping, not {class}"))
            );
        }
        Ok(new_mapping_proxy(vm, mapping))
    }

    #[method]
    fn __len__(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult<usize> {
        vm.len(&proxy.mapping)
    }

    #[method]
    fn __getitem__(vm: &Vm, proxy: &Native<MappingProxy>, key: &Value) -> PyResult {
        vm.get_item(&proxy.mapping, key)
    }

    #[method]
    fn __contains__(vm: &Vm, proxy: &Native<MappingProxy>, key: &Value) -> PyResult<bool> {
        vm.contains(&proxy.mapping, key)
    }

    #[method]
    fn __iter__(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult {
        vm.iterate(&proxy.mapping)
    }

    /// Iterate over the keys from last to first.
    #[method]
    fn __reversed__(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult {
        vm.call_method(&proxy.mapping, "__reversed__", &[])
    }

    /// Return the value for the key, or else the default.
    #[method]
    fn get(
        vm: &Vm,
        proxy: &Native<MappingProxy>,
        key: Value,
        #[default(Value::NONE)] default: Value,
    ) -> PyResult {
        vm.call_method(&proxy.mapping, Name::get, &[key, default])
    }

    /// Return a view of the keys.
    #[method]
    fn keys(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult {
        vm.call_method(&proxy.mapping, Name::keys, &[])
    }

    /// Return a view of the values.
    #[method]
    fn values(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult {
        vm.call_method(&proxy.mapping, "values", &[])
    }

    /// Return a view of the pairs of key and value.
    #[method]
    fn items(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult {
        vm.call_method(&proxy.mapping, "items", &[])
    }

    /// Return a shallow copy of the mapping.
    #[method]
    fn copy(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult {
        vm.call_method(&proxy.mapping, "copy", &[])
    }

    #[method]
    fn __repr__(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult<String> {
        Ok(format!("mappingproxy({})", vm.repr(&proxy.mapping)?))
    }

    #[method]
    fn __str__(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult<Ref<Str>> {
        vm.str(&proxy.mapping)
    }

    #[method]
    fn __hash__(vm: &Vm, proxy: &Native<MappingProxy>) -> PyResult<i64> {
        vm.hash(&proxy.mapping)
    }

    #[method]
    fn __eq__(vm: &Vm, proxy: &Value, value: &Value) -> PyResult {
        vm.compare(&operand(vm, proxy), Comparison::Equal, value)
    }

    #[method]
    fn __ne__(vm: &Vm, proxy: &Value, value: &Value) -> PyResult {
        vm.compare(&operand(vm, proxy), Comparison::NotEqual, value)
    }

    #[method]
    fn __or__(vm: &Vm, proxy: &Value, value: &Value) -> PyResult {
        vm.binary(&operand(vm, proxy), Operator::Or, &operand(vm, value))
    }

    #[method]
    fn __ror__(vm: &Vm, proxy: &Value, value: &Value) -> PyResult {
        vm.binary(&operand(vm, value), Operator::Or, &operand(vm, proxy))
    }

    #[method]
    fn __ior__(vm: &Vm, _: &Value, _value: &Value) -> PyResult {
        Err(vm.type_error("'|=' is not supported by mappingproxy; use '|' instead"))
    }
}
