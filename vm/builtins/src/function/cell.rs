//! The cells that closures share.

use taipan_object::prelude::*;
use taipan_object::protocol::holds;

pub static CELL: ClassDef = ClassDef::builtin(Builtin::Cell)
    .doc("Holds a variable that several scopes share.")
    .members(&[methods::MEMBERS, comparisons::MEMBERS]);

/// An empty cell comes before any other.
fn compare(vm: &Vm, cell: &ClosureCell, comparison: Comparison, other: &Value) -> PyResult {
    let Some(other) = other.downcast::<ClosureCell>() else { return Ok(Value::NOT_IMPLEMENTED) };
    match (cell.contents.get(), other.contents.get()) {
        (Some(left), Some(right)) => vm.compare(&left, comparison, &right),
        (left, right) => Ok(holds(comparison, Some(left.is_some().cmp(&right.is_some()))).into()),
    }
}

crate::comparisons!(&ClosureCell, compare);

#[natives("cell")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, contents: Option<Value>) -> Ref<ClosureCell> {
        vm.new_cell(contents)
    }

    #[method]
    fn __repr__(vm: &Vm, cell: &ClosureCell) -> String {
        let contents = cell.contents.get().map_or("empty".to_owned(), |contents| {
            format!("{} object at {:#x}", vm.type_name(&contents), contents.id())
        });
        format!("<cell at {:#x}: {contents}>", cell.to_value().id())
    }

    #[getter]
    fn cell_contents(vm: &Vm, cell: &ClosureCell) -> PyResult {
        cell.contents.get().ok_or_else(|| vm.value_error("Cell is empty"))
    }

    #[setter]
    fn set_cell_contents(cell: &ClosureCell, contents: Option<Value>) {
        cell.contents.replace(contents);
    }
}
