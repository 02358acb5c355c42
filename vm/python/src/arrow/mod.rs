//! Tables in and columns out, by Arrow's PyCapsule interface.

mod column;
mod rows;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::ArrowError;
pub use column::{Column, ColumnBuilder};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use taipan::binding::Item;

use crate::Object;
use crate::errors::conversion_error;
use crate::mapping::{Mapping, Results};
use crate::rule::Rule;

const STREAM: &std::ffi::CStr = c"arrow_array_stream";

fn refusal(py: Python<'_>, error: ArrowError) -> PyErr {
    conversion_error(py, &format!("the table cannot be read: {error}"))
}

fn open(table: &Object<'_>) -> PyResult<RecordBatchStreamReader> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let pointer = capsule.pointer_checked(Some(STREAM))?.cast::<FFI_ArrowArrayStream>();
    // SAFETY: by the interface, a capsule with that name holds a stream, which a consumer moves out.
    #[allow(unsafe_code)]
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr()) };
    RecordBatchStreamReader::try_new(stream).map_err(|error| refusal(table.py(), error))
}

/// Adds each row as a record, with no object of the host's for it or its fields.
pub fn read_rows<'py>(
    table: &Object<'py>,
    rule: &Rule,
    mapping: &mut Mapping<'_, 'py, impl Results<'py>>,
) -> PyResult<()> {
    let (py, host) = (table.py(), &rule.owner().engine.host);
    let narrowed =
        py.import("taipan._records")?.call_method1("narrowed", (table, rule.reads(py)?))?;
    let mut stream = open(&narrowed)?;
    let schema = stream.schema();
    let named = |name: &str| {
        Vec::from_iter((0..schema.fields().len()).filter(|&at| schema.field(at).name() == name))
    };
    let places = Vec::from_iter(rule.inputs.iter().map(|input| named(&input.name)));
    if let Some(place) = places.iter().find(|place| place.len() > 1) {
        let name = schema.field(place[0]).name();
        return Err(conversion_error(py, &format!("the table has several columns named '{name}'")));
    }
    // The producer may need the GIL on another thread.
    while let Some(batch) = py.detach(|| stream.next()) {
        let batch: RecordBatch = batch.map_err(|error| refusal(py, error))?;
        let columns = places.iter().zip(&rule.inputs).map(|(place, input)| {
            let cells = |&at: &usize| {
                rows::cells(py, host, schema.field(at), batch.column(at), &input.plan)
            };
            place.first().map(cells).transpose()
        });
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            mapping.add(|out| {
                for column in &columns {
                    match column {
                        Some(cells) => cells(row, out).map_err(|it| conversion_error(py, it))?,
                        None => out.push(Item::Absent),
                    }
                }
                Ok(())
            })?;
        }
    }
    Ok(())
}
