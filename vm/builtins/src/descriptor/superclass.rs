//! `super`.

use taipan_object::prelude::*;

use super::accessed_instance;
use crate::shared::attribute_name;

pub static SUPER: ClassDef = ClassDef::builtin(Builtin::Super)
    .doc("Finds attributes in the classes that follow a class in an object's MRO.")
    .payload::<Super>()
    .subclassable()
    .members(&[methods::MEMBERS]);

fn inherited(vm: &Vm, proxy: &Super, name: &Str) -> Option<PyResult> {
    let (start, searched) = (proxy.class.get()?, proxy.instance_class.get()?);
    let attribute = searched.lookup_after(&start, name)?;
    let instance = proxy.instance.get().filter(|instance| !instance.is(searched.as_value()));
    Some(vm.bind(&attribute, instance.as_ref(), &searched))
}

#[natives("super")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Super>>> {
        vm.new_instance(class, Super::default())
    }

    #[method(parameters = "*args, **kwargs")]
    fn __init__(vm: &Vm, proxy: &Native<Super>, arguments: &[Value]) -> PyResult<()> {
        let (class, instance) = match arguments {
            [] => (vm.hooks().interpreter.super_arguments)(vm)?,
            [class] | [class, _] => {
                let class = class.clone().into_ref().map_err(|found| {
                    let found = vm.type_name(&found);
                    vm.type_error(format!("super() argument 1 must be a type, not {found}"))
                })?;
                (class, arguments.get(1).cloned().unwrap_or_default())
            }
            _ => {
                let given = arguments.len();
                return Err(
                    vm.type_error(format!("super() expected at most 2 arguments, got {given}"))
                );
            }
        };
        let instance = instance.unless_none();
        let searched = instance.map(|it| vm.super_search_class(&class, it)).transpose()?;
        proxy.class.set(class);
        proxy.instance.replace(instance.cloned());
        proxy.instance_class.replace(searched);
        Ok(())
    }

    #[method]
    fn __getattribute__(vm: &Vm, proxy: &Native<Super>, name: &Value) -> PyResult {
        let name = attribute_name(vm, name)?;
        let found = (name.text() != "__class__").then(|| inherited(vm, proxy, name)).flatten();
        found.unwrap_or_else(|| vm.object_get_attr(&proxy.to_value(), name))
    }

    #[method]
    fn __get__(
        vm: &Vm,
        proxy: &Native<Super>,
        instance: &Value,
        #[or_none] owner: Option<&Value>,
    ) -> PyResult {
        let object = proxy.to_value();
        match accessed_instance(vm, instance, owner)? {
            Some(instance) if proxy.instance.is_empty() => {
                let arguments = [proxy.class.get_or_none(), instance.clone()];
                vm.call(vm.class_of(&object).as_value(), &arguments)
            }
            _ => Ok(object),
        }
    }

    #[method]
    fn __repr__(proxy: &Native<Super>) -> String {
        let class = proxy.class.get().map_or("NULL".to_owned(), |class| class.to_string());
        match proxy.instance_class.get() {
            Some(searched) => format!("<super: <class '{class}'>, <{searched} object>>"),
            None => format!("<super: <class '{class}'>, NULL>"),
        }
    }

    #[getter]
    fn __thisclass__(proxy: &Native<Super>) -> Value {
        proxy.class.get_or_none()
    }

    #[getter]
    fn __self__(proxy: &Native<Super>) -> Value {
        proxy.instance.get_or_none()
    }

    #[getter]
    fn __self_class__(proxy: &Native<Super>) -> Value {
        proxy.instance_class.get_or_none()
    }
}
