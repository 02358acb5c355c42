//! Modules, and building a native one from its description.

use super::{Dict, Str};
use crate::class::{Builtin, Class};
use crate::heap::{Native, Object};
use crate::native::{Member, ModuleDef};
use crate::prelude::Payload;
use crate::{Name, PyResult, Ref, Value, Vm};

#[derive(Payload)]
#[payload(Builtin::Module)]
pub struct Module {
    /// Also the instance's `__dict__`.
    pub namespace: Ref<Dict>,
}

impl Module {
    /// Gives the namespace the entries that every module starts with.
    pub fn initialize(&self, name: &Str, doc: Value) {
        self.namespace.set_name(Name::__name__, name.to_value());
        self.namespace.set_name(Name::__doc__, doc);
        for key in ["__package__", "__loader__", "__spec__"] {
            self.namespace.set_name(key, Value::NONE);
        }
    }
}

impl Vm {
    /// A module of `class` with an empty namespace.
    pub fn new_blank_module(&self, class: &Class) -> PyResult<Ref<Native<Module>>> {
        let module = self.new_instance(class, Module { namespace: self.new_dict() })?;
        self.set_instance_dict(module.as_value(), module.namespace.clone());
        Ok(module)
    }

    pub fn new_module(&self, name: &Str) -> PyResult<Ref<Native<Module>>> {
        let module = self.new_blank_module(self.class(Builtin::Module))?;
        module.initialize(name, Value::NONE);
        Ok(module)
    }

    pub fn new_native_module(
        &self,
        definition: &'static ModuleDef,
    ) -> PyResult<Ref<Native<Module>>> {
        let module = self.new_module(&self.intern(definition.name))?;
        module.namespace.set_name(Name::__doc__, self.new_str(definition.doc).into());
        self.add_to_module(&module, definition)?;
        Ok(module)
    }

    /// Adds what `definition` describes, for a module whose parts come from several crates.
    pub fn add_to_module(
        &self,
        module: &Native<Module>,
        definition: &'static ModuleDef,
    ) -> PyResult<()> {
        let module_name = self.intern(definition.name);
        for member in definition.members.iter().copied().flatten() {
            match member {
                Member::Function(function) => {
                    let object = self.new_native_function(function, module.to_value());
                    object.module.set(module_name.to_value());
                    module.namespace.set_name(function.name, object.into());
                }
                Member::Constant { name, make } => {
                    drop(module.namespace.set_name(*name, make(self)))
                }
                Member::Getter { name, .. } | Member::Setter { name, .. } => {
                    return Err(self.system_error(format!(
                        "a module cannot have the computed attribute {name}"
                    )));
                }
            }
        }
        for class in definition.classes {
            module.namespace.set_name(class.short_name(), self.class(*class).to_value());
        }
        definition.init.map_or(Ok(()), |init| init(self, &module.namespace))
    }
}
