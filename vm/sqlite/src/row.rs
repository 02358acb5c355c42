//! `sqlite3.Row`: a row whose values can also be had by their columns' names.

use taipan_object::prelude::*;

use crate::cursor::Cursor;

pub static ROW: ClassDef = ClassDef::new("sqlite3.Row")
    .doc("A row whose values can be had by position, or by name in any case.")
    .payload::<Row>()
    .subclassable()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(ROW)]
struct Row {
    /// The cursor's.
    description: Value,
    data: Ref<Tuple>,
}

type This = Native<Row>;

pub fn new(vm: &Vm, cursor: &Cursor, data: Ref<Tuple>) -> Value {
    vm.new_native(Row { description: cursor.description.get_or_none(), data }).into()
}

impl Row {
    fn names(&self) -> impl Iterator<Item = &Str> {
        let columns = self.description.downcast::<Tuple>().map_or(&[][..], |it| it);
        columns.iter().filter_map(|column| column.downcast::<Tuple>()?.first()?.as_str())
    }
}

#[natives("Row")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        cursor: &Native<Cursor>,
        data: Ref<Tuple>,
    ) -> PyResult<Ref<This>> {
        vm.new_instance(class, Row { description: cursor.description.get_or_none(), data })
    }

    /// Return the names of the columns.
    #[method]
    fn keys(row: &This) -> Vec<Value> {
        row.names().map(Str::to_value).collect()
    }

    #[method]
    fn __getitem__(vm: &Vm, row: &This, key: &Value) -> PyResult {
        if let Some(wanted) = key.as_str() {
            let matches = |name: &Str| match wanted.is_ascii() {
                true => name.as_bytes().eq_ignore_ascii_case(wanted.as_bytes()),
                false => name.equals(wanted),
            };
            let found = row.names().position(matches).and_then(|index| row.data.get(index));
            found.cloned().ok_or_else(|| match row.description.is_none() {
                true => vm.index_error(format!("No item with key {}", vm.describe(key))),
                false => vm.index_error("No item with that key"),
            })
        } else if vm.has_index(key) || key.downcast::<Slice>().is_some() {
            vm.tuple_item(&row.data, key)
        } else {
            Err(vm.index_error("Index must be int or string"))
        }
    }

    #[method]
    fn __len__(row: &This) -> usize {
        row.data.len()
    }

    #[method]
    fn __iter__(vm: &Vm, row: &This) -> PyResult {
        vm.iterate(row.data.as_value())
    }

    #[method]
    fn __hash__(vm: &Vm, row: &This) -> PyResult<i64> {
        Ok(vm.hash(&row.description)? ^ vm.hash(row.data.as_value())?)
    }

    #[method]
    fn __eq__(vm: &Vm, row: &This, other: &Value) -> PyResult {
        let Some(other) = other.payload::<Row>() else { return Ok(Value::NOT_IMPLEMENTED) };
        let is_equal = vm.same_or_equal(&row.description, &other.description)?
            && vm.same_or_equal(row.data.as_value(), other.data.as_value())?;
        Ok(is_equal.into())
    }
}
