//! Stand-ins for objects that take Python code to make, and that few programs ever use.

use std::cell::Cell;

use taipan_object::prelude::*;

use super::importlib;

static DEFERRED: ClassDef = ClassDef::new("taipan.deferred")
    .doc("Stands for an object that is made at first use.")
    .payload::<Deferred>()
    .members(&[methods::MEMBERS]);

#[derive(Trace)]
enum Recipe {
    /// From the module's name, its file and its folders.
    Spec(Ref<Tuple>),
    Loader(Ref<Native<Deferred>>),
    /// One of the names that `site` adds to `builtins`.
    SiteBuiltin(Ref<Str>),
}

#[derive(Payload)]
#[payload(DEFERRED)]
pub struct Deferred {
    recipe: Recipe,
    target: Field,
    /// A spec's `_initializing`, which failed lookups read, and so must not start `importlib`.
    is_initializing: Cell<bool>,
}

impl Deferred {
    fn new(vm: &Vm, recipe: Recipe) -> Ref<Native<Deferred>> {
        vm.new_native(Deferred {
            recipe,
            target: Field::empty(),
            is_initializing: Cell::new(false),
        })
    }

    pub fn site_builtin(vm: &Vm, name: &str) -> Value {
        Deferred::new(vm, Recipe::SiteBuiltin(vm.intern(name))).into()
    }

    /// Gives a module its `__spec__` and `__loader__`, and returns the former.
    pub fn describe(vm: &Vm, namespace: &Dict, parts: [Value; 3]) -> Ref<Native<Deferred>> {
        let spec = Deferred::new(vm, Recipe::Spec(vm.new_tuple_from(parts)));
        namespace.set_name("__loader__", Deferred::new(vm, Recipe::Loader(spec.clone())).into());
        namespace.set_name("__spec__", spec.to_value());
        spec
    }

    pub(super) fn set_initializing(&self, vm: &Vm, state: bool) -> PyResult<()> {
        self.is_initializing.set(state);
        self.target.get().map_or(Ok(()), |spec| vm.set_attr(&spec, "_initializing", &state.into()))
    }

    pub(super) fn resolve(&self, vm: &Vm) -> PyResult {
        // Starting `importlib` resolves every stand-in that it can find, perhaps this one too.
        if matches!(self.recipe, Recipe::Spec(_)) {
            importlib::start(vm)?;
        }
        if let Some(target) = self.target.get() {
            return Ok(target);
        }
        let target = match &self.recipe {
            Recipe::Spec(parts) => {
                let spec = vm.call_method(&importlib::support(vm)?, "make_spec", parts)?;
                vm.set_attr(&spec, "_initializing", &self.is_initializing.get().into())?;
                spec
            }
            Recipe::Loader(spec) => vm.get_attr(&spec.resolve(vm)?, "loader")?,
            Recipe::SiteBuiltin(name) if matches!(name.as_bytes(), b"exit" | b"quit") => {
                let arguments = [name.to_value(), vm.value("Ctrl-D (i.e. EOF)")?];
                vm.call(&vm.import_from("_sitebuiltins", "Quitter")?, &arguments)?
            }
            Recipe::SiteBuiltin(name) => {
                vm.import("site")?;
                let made =
                    vm.builtins()?.get_name(name).filter(|it| it.payload::<Deferred>().is_none());
                made.ok_or_else(|| vm.runtime_error(format!("site did not define {name}")))?
            }
        };
        self.target.set(target.clone());
        Ok(target)
    }
}

#[natives("deferred")]
mod methods {
    #[method]
    fn __getattribute__(vm: &Vm, this: &Native<Deferred>, name: &Str) -> PyResult {
        if name.text() == "_initializing" {
            return Ok(this.is_initializing.get().into());
        }
        vm.get_attr(&this.resolve(vm)?, name)
    }

    #[method]
    fn __setattr__(vm: &Vm, this: &Native<Deferred>, name: &Str, value: &Value) -> PyResult<()> {
        vm.set_attr(&this.resolve(vm)?, name, value)
    }

    #[method]
    fn __call__(vm: &Vm, this: &Native<Deferred>, args: Args<'_>) -> PyResult {
        vm.call_with(&this.resolve(vm)?, args)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Deferred>) -> PyResult<Ref<Str>> {
        vm.repr(&this.resolve(vm)?)
    }

    #[method]
    fn __eq__(vm: &Vm, this: &Native<Deferred>, other: &Value) -> PyResult {
        vm.compare(&this.resolve(vm)?, Comparison::Equal, other)
    }

    #[method]
    fn __hash__(vm: &Vm, this: &Native<Deferred>) -> PyResult<i64> {
        vm.hash(&this.resolve(vm)?)
    }
}
