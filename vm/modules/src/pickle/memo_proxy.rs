//! The `memo` attribute of a pickler or an unpickler.

use taipan_object::prelude::*;

use super::pickler::Pickler;
use super::unpickler::Unpickler;

const fn proxy_class(name: &'static str) -> ClassDef {
    ClassDef::new(name).payload::<MemoProxy>().members(&[methods::MEMBERS])
}

static OF_PICKLER: ClassDef = proxy_class("_pickle.PicklerMemoProxy");
static OF_UNPICKLER: ClassDef = proxy_class("_pickle.UnpicklerMemoProxy");

/// Holds the pickler or the unpickler.
#[derive(Payload)]
#[payload(OF_PICKLER)]
struct MemoProxy(Value);

pub(super) fn new(vm: &Vm, owner: Value) -> PyResult {
    let class = if owner.payload::<Pickler>().is_some() { &OF_PICKLER } else { &OF_UNPICKLER };
    vm.new_instance(vm.class(class), MemoProxy(owner)).map(Value::from)
}

/// The `T` whose memo the value stands for.
pub(super) fn owner<T: Payload>(proxy: &Value) -> Option<&Native<T>> {
    proxy.payload::<MemoProxy>()?.0.payload()
}

#[natives("MemoProxy")]
mod methods {
    /// Empty the memo.
    #[method]
    fn clear(proxy: &Value) {
        owner::<Pickler>(proxy).map(|pickler| pickler.memo.take());
        owner::<Unpickler>(proxy).map(|unpickler| unpickler.memo.take());
    }

    /// A dict of a pickler's number and object for each id, or an unpickler's object for each number.
    #[method]
    fn copy(vm: &Vm, proxy: &Value) -> PyResult<Ref<Dict>> {
        let dict = vm.new_dict();
        for (id, entry) in
            owner::<Pickler>(proxy).into_iter().flat_map(|it| it.memo.borrow().clone())
        {
            dict.set(vm, &vm.value(id)?, vm.value(entry)?)?;
        }
        let unpickled = owner::<Unpickler>(proxy).map(|it| it.memo.borrow().clone().into_entries());
        for (number, object) in unpickled.into_iter().flatten() {
            dict.set(vm, &vm.value(number)?, object)?;
        }
        Ok(dict)
    }

    #[method]
    fn __reduce__(vm: &Vm, proxy: &Value) -> PyResult {
        vm.value((vm.class(Builtin::Dict), (copy(vm, proxy)?,)))
    }
}
