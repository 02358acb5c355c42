//! The keys, the values or the items of a dict.

use super::Dict;
use crate::prelude::Trace;
use crate::types::List;
use crate::{PyResult, Value, Vm};

/// What a view or an iterator shows of each entry.
#[derive(Clone, Copy, PartialEq, Eq, Trace)]
pub enum DictPart {
    Keys,
    Values,
    Items,
}

impl DictPart {
    /// `None` unless an entry is at `position`.
    #[inline]
    pub fn at(self, vm: &Vm, dict: &Dict, position: usize) -> Option<Value> {
        match self {
            DictPart::Keys => dict.key_at(position),
            DictPart::Values => dict.value_at(position),
            DictPart::Items => Some(vm.new_tuple_of::<2>(dict.item_at(position)?.into()).into()),
        }
    }

    pub(crate) fn append_all(self, vm: &Vm, dict: &Dict, list: &List) -> PyResult<()> {
        // No Python code runs meanwhile, so the entries stay as they are.
        let (entries, len) = (dict.table().entries().iter(), dict.len());
        let pause = |count| vm.spend(count);
        match self {
            DictPart::Keys => {
                list.extend_with(vm, len, entries.filter_map(|it| it.key.get()), pause)
            }
            DictPart::Values => {
                list.extend_with(vm, len, entries.filter_map(|it| it.value.get()), pause)
            }
            _ => list.extend_with(
                vm,
                len,
                (0..dict.end()).filter_map(|at| self.at(vm, dict, at)),
                pause,
            ),
        }
    }
}
