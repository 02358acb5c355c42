//! Modules that the host provides.

use taipan_runtime::Mode;

use super::{AsyncHostFn, HostClass, HostFn};
use crate::{Function, IntoPython, Result, Value, Vm, raw};

/// A module that scripts can import, from [`Vm::module`]. Each method adds to it.
#[derive(Clone)]
pub struct Module<'vm> {
    name: String,
    module: Value<'vm>,
    namespace: raw::Ref<raw::Dict>,
}

impl Vm {
    /// Makes an empty module, which takes the place of any other of that name. A dotted name also
    /// makes the packages that the VM lacks.
    pub fn module(&self, name: &str) -> Result<Module<'_>> {
        self.enter(|| {
            let made = self.lift(self.raw().new_module(&self.raw().intern(name)))?;
            let (namespace, module) = (made.namespace.clone(), self.wrap(made));
            if let Some((package, last_part)) = name.rsplit_once('.') {
                self.package(package)?.set_attr(last_part, &module)?;
            }
            raw::modules(self.raw()).set_name(name, module.raw.clone());
            Ok(Module { name: name.to_owned(), module, namespace })
        })
    }

    fn package(&self, name: &str) -> Result<Value<'_>> {
        match self.import(name) {
            Err(error) if error.is("ModuleNotFoundError") => {
                Ok(self.module(name)?.set("__path__", Vec::<String>::new())?.module)
            }
            imported => imported,
        }
    }
}

impl<'vm> Module<'vm> {
    pub fn set(self, name: &str, value: impl IntoPython) -> Result<Self> {
        self.module.set_attr(name, value).map(|()| self)
    }

    /// See [`Function::new`].
    pub fn function<Signature>(self, name: &str, body: impl HostFn<Signature>) -> Result<Self> {
        self.set(name, Function::new(name, body))
    }

    /// See [`Function::new_async`].
    pub fn async_function<S>(self, name: &str, body: impl AsyncHostFn<S>) -> Result<Self> {
        self.set(name, Function::new_async(name, body))
    }

    pub fn class<T: HostClass>(self) -> Result<Self> {
        let class = self.module.vm.class::<T>()?;
        self.set(T::NAME.rsplit('.').next().unwrap_or_default(), class)
    }

    /// Runs Python source in the module.
    pub fn exec(self, source: &str) -> Result<Self> {
        let (vm, filename) = (self.module.vm, format!("<{}>", self.name));
        vm.enter(|| vm.run_in(source, &filename, Mode::Exec, &self.namespace).map(drop))?;
        Ok(self)
    }

    pub fn into_value(self) -> Value<'vm> {
        self.module
    }
}
