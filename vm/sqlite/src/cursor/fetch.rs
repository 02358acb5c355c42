//! Reading rows. A cursor stays one step ahead, so that its locks go with its last row.

use taipan_object::prelude::*;

use super::{Cursor, Rows, This};
use crate::adapters::to_value;
use crate::cache::Prepared;
use crate::connection::Connection;
use crate::errors::OPERATIONAL_ERROR;
use crate::row;

impl Cursor {
    fn ready(&self, vm: &Vm) -> PyResult<(Ref<Native<Connection>>, Rows<'_>)> {
        let (connection, rows) = (self.connection_if_open(vm)?, self.lock(vm)?);
        connection.session(vm)?;
        Ok((connection, rows))
    }

    #[cold]
    fn undecodable(&self, vm: &Vm, index: usize, text: &[u8]) -> Raised {
        const MOST_SHOWN: usize = 200;
        let name = self
            .description
            .get()
            .and_then(|it| Some(it.get(index)?.downcast::<Tuple>()?[0].as_str()?.to_string()));
        let (name, text) = (
            name.unwrap_or_default(),
            String::from_utf8_lossy(&text[..text.len().min(MOST_SHOWN)]),
        );
        vm.raise(
            &OPERATIONAL_ERROR,
            format!("Could not decode to UTF-8 column '{name}' with text '{text}'"),
        )
    }

    /// `values` is working space, and is left empty.
    #[inline]
    fn read(
        &self,
        vm: &Vm,
        connection: &Connection,
        prepared: &Prepared,
        values: &mut Vec<Value>,
    ) -> PyResult<Ref<Tuple>> {
        let (converters, text_factory) = (self.converters.get(), connection.text_factory.get());
        // These columns are read as bytes, for Python code that may run only afterwards.
        let mut unconverted = Vec::new();
        prepared.statement.read_row(vm, |index, column| {
            let converter = converters.as_ref().and_then(|all| all.get(index)?.unless_none());
            values.push(match converter {
                Some(converter) => match column.bytes().ok_or_else(|| vm.memory_error())? {
                    [] => Value::NONE,
                    bytes => {
                        unconverted.push((index, converter));
                        vm.value(bytes)?
                    }
                },
                None => to_value(vm, column.datum(), |text| match &text_factory {
                    Some(factory) => {
                        unconverted.push((index, factory));
                        vm.value(text)
                    }
                    None => vm.value(
                        str::from_utf8(text).map_err(|_| self.undecodable(vm, index, text))?,
                    ),
                })?,
            });
            Ok(())
        })?;
        for (index, converter) in unconverted {
            values[index] = vm.call(converter, &values[index..=index])?;
        }
        Ok(vm.new_tuple_from(values.drain(..)))
    }
}

#[inline]
fn advance(vm: &Vm, cursor: &This, values: &mut Vec<Value>) -> PyResult<Option<Value>> {
    let (connection, mut rows) = cursor.ready(vm)?;
    let Some(prepared) = rows.as_deref() else { return Ok(None) };
    let data = cursor.read(vm, &connection, prepared, values)?;
    match cursor.step(vm, prepared) {
        Ok(step) if step.has_row => {}
        Ok(_) => *rows = None,
        Err(raised) => return Err(cursor.give_up(vm, raised, &mut rows)),
    }
    drop(rows);
    match cursor.row_factory.get() {
        None => Ok(Some(data.into())),
        Some(factory) if factory.is_object(vm.class(&row::ROW)) => {
            Ok(Some(row::new(vm, cursor, data)))
        }
        Some(factory) => vm.call(&factory, &[cursor.to_value(), data.into()]).map(Some),
    }
}

pub fn next_row(vm: &Vm, cursor: &This) -> PyResult<Option<Value>> {
    advance(vm, cursor, &mut Vec::new())
}

pub fn next_rows(vm: &Vm, cursor: &This, most: usize) -> PyResult<Ref<List>> {
    drop(cursor.ready(vm)?);
    let (list, mut values) = (vm.new_list(Vec::new()), Vec::new());
    while list.len() < most
        && let Some(row) = advance(vm, cursor, &mut values)?
    {
        list.push(vm, row)?;
        vm.poll()?;
    }
    Ok(list)
}
