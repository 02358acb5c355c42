//! The descriptors of attributes that Rust computes, and of those kept in fields.

use taipan_object::prelude::*;

use super::accessed_instance;
use crate::shared::reduce_to_attribute;

pub static GET_SET: ClassDef =
    ClassDef::builtin(Builtin::GetSet).payload::<GetSet>().members(&[get_set::MEMBERS]);

pub static MEMBER: ClassDef =
    ClassDef::builtin(Builtin::Member).payload::<SlotMember>().members(&[member::MEMBERS]);

macro_rules! accessor_members {
    ($module:ident $owner:literal $payload:ident $noun:literal { $($more:item)* }) => {
        #[natives($owner)]
        mod $module {
            #[method]
            fn __get__(
                vm: &Vm,
                descriptor: &Native<$payload>,
                instance: &Value,
                #[or_none] owner: Option<&Value>,
            ) -> PyResult {
                match accessed_instance(vm, instance, owner)? {
                    Some(instance) => descriptor.get(vm, instance),
                    None => Ok(descriptor.to_value()),
                }
            }

            #[method]
            fn __set__(
                vm: &Vm,
                descriptor: &Native<$payload>,
                instance: &Value,
                value: &Value,
            ) -> PyResult<()> {
                descriptor.set(vm, instance, Some(value))
            }

            #[method]
            fn __delete__(vm: &Vm, descriptor: &Native<$payload>, instance: &Value) -> PyResult<()> {
                descriptor.set(vm, instance, None)
            }

            #[method]
            fn __repr__(descriptor: &Native<$payload>) -> String {
                format!("<{} '{}' of '{}' objects>", $noun, descriptor.name, descriptor.owner)
            }

            #[getter]
            fn __objclass__(descriptor: &Native<$payload>) -> Ref<Class> {
                descriptor.owner.clone()
            }

            #[getter]
            fn __name__(descriptor: &Native<$payload>) -> String {
                descriptor.name.to_string()
            }

            #[getter]
            fn __qualname__(descriptor: &Native<$payload>) -> String {
                format!("{}.{}", descriptor.owner.qualified_name(), descriptor.name)
            }

            #[method]
            fn __reduce__(vm: &Vm, descriptor: &Native<$payload>) -> PyResult {
                let name = vm.value(descriptor.name.to_string())?;
                reduce_to_attribute(vm, descriptor.owner.to_value(), name)
            }

            $($more)*
        }
    };
}

accessor_members!(get_set "getset_descriptor" GetSet "attribute" {
    #[getter]
    fn __doc__(descriptor: &Native<GetSet>) -> Option<&'static str> {
        Some(descriptor.doc).filter(|doc| !doc.is_empty())
    }
});

accessor_members!(member "member_descriptor" SlotMember "member" {});
