//! `Unpickler`: the settings and the memo that last from one `load` to the next.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;
use taipan_object::prelude::*;

use super::global::{self, Address};
use super::input::{File, Input};
use super::{class_name, exclusively, load, malformed, memo_proxy};

pub(super) static UNPICKLER: ClassDef = ClassDef::new("_pickle.Unpickler")
    .doc("Reads pickles from a file.")
    .payload::<Unpickler>()
    .subclassable()
    .with_dict()
    .members(&[methods::MEMBERS]);

/// Objects by their numbers, which nearly always count up from 0.
#[derive(Clone, Default, Trace)]
pub(super) struct Memo {
    counted: Vec<Value>,
    scattered: HashMap<usize, Value>,
}

impl Memo {
    pub fn into_entries(self) -> impl Iterator<Item = (usize, Value)> {
        self.counted.into_iter().enumerate().chain(self.scattered)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.counted.len() + self.scattered.len()
    }

    #[inline(always)]
    pub fn get(&self, number: usize) -> Option<Value> {
        self.counted.get(number).or_else(|| self.scattered.get(&number)).cloned()
    }

    #[inline(always)]
    pub fn set(&mut self, number: usize, object: Value) {
        match self.counted.len() {
            next if number < next => self.counted[number] = object,
            next if number == next && self.scattered.is_empty() => {
                self.counted.push_metered(object)
            }
            _ => drop(self.scattered.insert(number, object)),
        }
    }
}

#[derive(Payload, Default)]
#[payload(UNPICKLER)]
pub(super) struct Unpickler {
    file: RefCell<Option<File>>,
    fixes_imports: Cell<bool>,
    /// The encoding and the error handler for the strings of Python 2.
    pub old_strings: RefCell<[String; 2]>,
    /// An iterator over the buffers that were kept out of the pickle.
    pub buffers: Field,
    pub protocol: Cell<u8>,
    pub memo: RefCell<Memo>,
    is_in_use: Cell<bool>,
}

impl Unpickler {
    pub fn configure(
        &self,
        vm: &Vm,
        fix_imports: bool,
        old_strings: [&str; 2],
        buffers: Option<&Value>,
    ) -> PyResult<()> {
        self.buffers.replace(buffers.map(|buffers| vm.iterate(buffers)).transpose()?);
        self.fixes_imports.set(fix_imports);
        self.old_strings.replace(old_strings.map(str::to_owned));
        self.memo.take();
        Ok(())
    }

    pub fn find_class(&self, vm: &Vm, address: Address) -> PyResult {
        vm.audit("pickle.find_class", || (address[0].clone(), address[1].clone()))?;
        let is_old = self.protocol.get() < 3 && self.fixes_imports.get();
        let [module_name, name] =
            if is_old { global::translate(vm, "", address)? } else { address };
        let module = global::import(vm, &module_name)?;
        if self.protocol.get() < 4 || !name.as_bytes().contains(&b'.') {
            return vm.get_attr(&module, &name);
        }
        global::resolve(vm, module, &name).map_err(|raised| {
            match vm.catch_only(raised, Builtin::AttributeError) {
                Ok(context) => {
                    let [name, module] = [name, module_name].map(|it| vm.describe(it.as_value()));
                    let error = vm.catch(
                        vm.attribute_error(format!("Can't resolve path {name} on module {module}")),
                    );
                    error.context.set(context);
                    vm.rethrow(error)
                }
                Err(raised) => raised,
            }
        })
    }
}

pub(super) fn no_persistent_load(vm: &Vm) -> Raised {
    malformed(
        vm,
        "A load persistent id instruction was encountered, but no persistent_load function was specified.",
    )
}

#[natives("Unpickler")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Unpickler>>> {
        vm.new_instance(class, Unpickler::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        unpickler: &Native<Unpickler>,
        #[named] file: &Value,
        #[keyword]
        #[default(true)]
        fix_imports: bool,
        #[default("ASCII")] encoding: &str,
        #[default("strict")] errors: &str,
        #[or_none] buffers: Option<&Value>,
    ) -> PyResult<()> {
        exclusively(vm, &unpickler.is_in_use, "Unpickler", || {
            unpickler.file.replace(Some(File::of(vm, file)?));
            unpickler.configure(vm, fix_imports, [encoding, errors], buffers)
        })
    }

    /// Read one pickle, and rebuild its object.
    #[method]
    fn load(vm: &Vm, unpickler: Ref<Native<Unpickler>>) -> PyResult {
        let (this, file) = (unpickler.as_value(), unpickler.file.borrow().clone());
        if file.is_none() {
            let class = vm.type_name(this);
            return Err(malformed(
                vm,
                format!("Unpickler.__init__() was not called by {class}.__init__()"),
            ));
        }
        exclusively(vm, &unpickler.is_in_use, "Unpickler", || {
            load::load(vm, &unpickler, Some(this), Input::new(file))
        })
    }

    /// Import a module, and return what it has under a name. Subclasses may restrict this.
    #[method]
    fn find_class(
        vm: &Vm,
        unpickler: &Native<Unpickler>,
        module_name: Ref<Str>,
        global_name: Ref<Str>,
    ) -> PyResult {
        unpickler.find_class(vm, [module_name, global_name])
    }

    /// The object that a persistent id stands for. Subclasses override this.
    #[method]
    fn persistent_load(vm: &Vm, _: &Native<Unpickler>, _pid: &Value) -> PyResult {
        Err(no_persistent_load(vm))
    }

    #[getter]
    fn memo(vm: &Vm, unpickler: Value) -> PyResult {
        memo_proxy::new(vm, unpickler)
    }

    #[setter]
    fn set_memo(vm: &Vm, unpickler: &Native<Unpickler>, source: &Value) -> PyResult<()> {
        if let Some(other) = memo_proxy::owner::<Unpickler>(source) {
            let copy = other.memo.borrow().clone();
            unpickler.memo.replace(copy);
            return Ok(());
        }
        let dict = source.downcast::<Dict>().ok_or_else(|| {
            let found = class_name(vm, source);
            vm.type_error(format!(
                "'memo' attribute must be an UnpicklerMemoProxy object or dict, not {found}"
            ))
        })?;
        let mut memo = Memo::default();
        for (key, object) in dict.iter() {
            let number =
                key.as_int().ok_or_else(|| vm.type_error("memo key must be integers"))?.clamped();
            memo.set(
                number
                    .try_into()
                    .map_err(|_| vm.value_error("memo key must be positive integers."))?,
                object,
            );
        }
        unpickler.memo.replace(memo);
        Ok(())
    }
}
