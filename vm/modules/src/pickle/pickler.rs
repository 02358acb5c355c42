//! `Pickler`: the settings and the memo that last from one `dump` to the next.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;
use taipan_object::prelude::*;

use super::dump::{self, Hooks};
use super::{HIGHEST_PROTOCOL, class_name, exclusively, memo_proxy, unpicklable};

pub(super) static PICKLER: ClassDef = ClassDef::new("_pickle.Pickler")
    .doc("Writes pickles to a file.")
    .payload::<Pickler>()
    .subclassable()
    .with_dict()
    .members(&[methods::MEMBERS]);

/// The number of each object that has been written, by its id. It keeps the objects alive.
type Memo = HashMap<u64, (usize, Value)>;

#[derive(Payload, Default)]
#[payload(PICKLER)]
pub(super) struct Pickler {
    pub write: Field,
    pub protocol: Cell<u8>,
    pub fixes_imports: Cell<bool>,
    pub buffer_callback: Field,
    /// Whether to do without the memo.
    pub is_fast: Cell<bool>,
    pub memo: RefCell<Memo>,
    is_in_use: Cell<bool>,
}

impl Pickler {
    pub fn configure(
        &self,
        vm: &Vm,
        file: Option<&Value>,
        protocol: Option<i64>,
        fix_imports: bool,
        buffer_callback: Option<Value>,
    ) -> PyResult<()> {
        let protocol =
            protocol.filter(|protocol| *protocol >= 0).unwrap_or(HIGHEST_PROTOCOL.into());
        if protocol > HIGHEST_PROTOCOL.into() {
            return Err(vm.value_error(format!("pickle protocol must be <= {HIGHEST_PROTOCOL}")));
        }
        let write = |file| {
            vm.find_attr(file, "write")?
                .ok_or_else(|| vm.type_error("file must have a 'write' attribute"))
        };
        let write = file.map(write).transpose()?;
        if buffer_callback.is_some() && protocol < 5 {
            return Err(vm.value_error("buffer_callback needs protocol >= 5"));
        }
        self.write.replace(write);
        self.protocol.set(protocol as u8);
        self.fixes_imports.set(fix_imports && protocol < 3);
        self.buffer_callback.replace(buffer_callback);
        self.memo.take();
        Ok(())
    }
}

#[natives("Pickler")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<Pickler>>> {
        vm.new_instance(class, Pickler::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        pickler: &Native<Pickler>,
        #[named] file: &Value,
        #[or_none] protocol: Option<i64>,
        #[default(true)] fix_imports: bool,
        #[or_none] buffer_callback: Option<Value>,
    ) -> PyResult<()> {
        exclusively(vm, &pickler.is_in_use, "Pickler", || {
            pickler.configure(vm, Some(file), protocol, fix_imports, buffer_callback)
        })
    }

    /// Write the pickle of `obj`.
    #[method]
    fn dump(vm: &Vm, pickler: Ref<Native<Pickler>>, obj: &Value) -> PyResult<()> {
        let this = pickler.as_value();
        if pickler.write.is_empty() {
            let class = vm.type_name(this);
            return Err(unpicklable(
                vm,
                format!("Pickler.__init__() was not called by {class}.__init__()"),
            ));
        }
        let is_inherited = |hook: &Value| {
            hook.downcast::<NativeFunction>()
                .is_some_and(|it| it.definition.name == "persistent_id")
        };
        let hooks = Hooks {
            persistent_id: Some(vm.get_attr(this, "persistent_id")?)
                .filter(|hook| !is_inherited(hook)),
            reducer_override: vm.find_attr(this, "reducer_override")?,
            dispatch_table: vm.find_attr(this, "dispatch_table")?,
        };
        exclusively(vm, &pickler.is_in_use, "Pickler", || dump::dump(vm, &pickler, hooks, obj))
            .map(drop)
    }

    /// What to write in place of `obj`, or None to pickle it. Subclasses override this.
    #[method]
    fn persistent_id(_: &Native<Pickler>, _obj: &Value) {}

    /// Forget which objects have been written.
    #[method]
    fn clear_memo(pickler: &Native<Pickler>) {
        pickler.memo.take();
    }

    #[getter]
    fn bin(pickler: &Native<Pickler>) -> u8 {
        pickler.protocol.get().min(1)
    }

    #[getter]
    fn fast(pickler: &Native<Pickler>) -> u8 {
        pickler.is_fast.get().into()
    }

    #[setter]
    fn set_fast(pickler: &Native<Pickler>, is_fast: bool) {
        pickler.is_fast.set(is_fast);
    }

    #[getter]
    fn memo(vm: &Vm, pickler: Value) -> PyResult {
        memo_proxy::new(vm, pickler)
    }

    #[setter]
    fn set_memo(vm: &Vm, pickler: &Native<Pickler>, memo: &Value) -> PyResult<()> {
        let entry = |(_, pair): (Value, Value)| match pair.downcast::<Tuple>().map(|pair| &pair[..])
        {
            Some([number, object]) => {
                Ok((object.id(), (vm.to_integer(number, "C ssize_t")?, object.clone())))
            }
            _ => Err(vm.type_error("'memo' values must be 2-item tuples")),
        };
        pickler.memo.replace(match (memo_proxy::owner::<Pickler>(memo), memo.downcast::<Dict>()) {
            (Some(other), _) => other.memo.borrow().clone(),
            (_, Some(dict)) => dict.iter().map(entry).collect::<PyResult<Memo>>()?,
            _ => {
                let found = class_name(vm, memo);
                return Err(vm.type_error(format!(
                    "'memo' attribute must be a PicklerMemoProxy object or dict, not {found}"
                )));
            }
        });
        Ok(())
    }
}
