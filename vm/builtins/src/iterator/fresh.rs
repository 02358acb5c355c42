//! Queries that make an iterator over a builtin container, or a view of one.

use taipan_object::prelude::{DictPart as Part, *};

use crate::dict::iterator::DictIterator;
use crate::dict::view::DictView;

pub fn of_dict(vm: &Vm, dict: &Value) -> Option<Value> {
    DictIterator::forward(vm, dict.downcast()?, Part::Keys).ok()
}

pub fn of_view(vm: &Vm, view: &Value) -> Option<Value> {
    let view = view.payload::<DictView>()?;
    DictIterator::forward(vm, &view.dict, view.part).ok()
}

pub fn of_set(vm: &Vm, set: &Value) -> Option<Value> {
    Some(vm.new_native(SetIterator::new(set.downcast()?)).into())
}

pub fn of_str(vm: &Vm, text: &Value) -> Option<Value> {
    crate::str::iterator::over(vm, text.as_str()?).ok()
}

/// `None` for anything whose iterator could be shared, or run Python code.
pub fn of_any(vm: &Vm, container: &Value) -> Option<Value> {
    use Builtin::*;
    if let Some((dict, part)) = crate::dict::view::contents(vm, container) {
        return DictIterator::forward(vm, &dict, part).ok();
    }
    match Builtin::ALL.get(container.shape().index())? {
        List | Tuple | Range | Bytes | Set | FrozenSet => vm.iterate(container).ok(),
        Str => of_str(vm, container),
        Dict => of_dict(vm, container),
        _ => None,
    }
}

pub fn keys(vm: &Vm, dict: &Value) -> Option<Value> {
    DictView::of(vm, dict.downcast()?, Part::Keys).ok()
}

pub fn values(vm: &Vm, dict: &Value) -> Option<Value> {
    DictView::of(vm, dict.downcast()?, Part::Values).ok()
}

pub fn items(vm: &Vm, dict: &Value) -> Option<Value> {
    DictView::of(vm, dict.downcast()?, Part::Items).ok()
}
