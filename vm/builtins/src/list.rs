//! `list`.

use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

pub static LIST: ClassDef = ClassDef::builtin(Builtin::List)
    .doc("A mutable sequence.")
    .subclassable()
    .with(flags::SEQUENCE | flags::MATCHES_SELF)
    .members(&[methods::MEMBERS]);

#[natives("list")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult {
        vm.instantiate(class)
    }

    #[method]
    fn __init__(vm: &Vm, list: &List, iterable: Option<&Value>) -> PyResult<()> {
        list.take();
        iterable.map_or(Ok(()), |iterable| list.extend(vm, iterable))
    }

    #[method]
    fn __len__(list: &List) -> usize {
        list.len()
    }

    /// Add `item` at the end.
    #[method(role = ListAppend)]
    fn append(vm: &Vm, list: &List, item: Value) -> PyResult<()> {
        list.push(vm, item)
    }

    /// Remove and return the item at `index`.
    #[method]
    fn pop(vm: &Vm, list: &List, #[default(-1)] index: isize) -> PyResult {
        if list.is_empty() {
            return Err(vm.index_error("pop from empty list"));
        }
        let item = wrap_index(index, list.len()).and_then(|position| list.remove(position));
        item.ok_or_else(|| vm.index_error("pop index out of range"))
    }
}
