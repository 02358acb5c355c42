//! Copies the cells of Arrow arrays into a packet, as the values that `to_pylist` would give.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, OffsetSizeTrait};
use arrow_schema::{DataType, Field, TimeUnit};
use chrono::{Datelike, NaiveDate};
use pyo3::prelude::*;
use taipan::binding::{Day, Item, Packet};

use crate::errors::conversion_error;
use crate::host::Host;
use crate::plan::Plan;

type Outcome = Result<(), &'static str>;
/// Adds the cell of a row.
pub type Cells<'a> = Box<dyn Fn(usize, &mut Packet) -> Outcome + 'a>;

pub fn cells<'a>(
    py: Python<'_>,
    host: &Arc<Host>,
    field: &Field,
    array: &'a ArrayRef,
    plan: &'a Plan,
) -> PyResult<Cells<'a>> {
    let present = present_cells(py, host, field, array, plan)?;
    Ok(match array.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => Box::new(move |row, out| {
            if nulls.is_valid(row) {
                return present(row, out);
            }
            out.push(Item::None);
            Ok(())
        }),
        None => present,
    })
}

fn always<'a>(add: impl Fn(usize, &mut Packet) + 'a) -> Cells<'a> {
    Box::new(move |row, out| {
        add(row, out);
        Ok(())
    })
}

fn numbers<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    item: impl Fn(T::Native) -> Item + 'static,
) -> Cells<'_> {
    let values = &array.as_primitive::<T>().values()[..];
    always(move |row, out| out.push(item(values[row])))
}

fn ints<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef) -> Cells<'_> {
    numbers::<T>(array, |number| Item::Int(number.into()))
}

fn floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &ArrayRef) -> Cells<'_> {
    numbers::<T>(array, |number| Item::Float(number.into().to_bits()))
}

fn decimals<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef, scale: i8) -> Cells<'_> {
    numbers::<T>(array, move |number| {
        let number = number.into();
        Item::decimal(number < 0, number.unsigned_abs(), -i32::from(scale))
    })
}

fn texts<'a, A>(
    item: fn(usize) -> Item,
    array: &'a A,
    text: impl Fn(&A, usize) -> &[u8] + 'a,
) -> Cells<'a> {
    always(move |row, out| out.push_text(item, text(array, row)))
}

fn present_cells<'a>(
    py: Python<'_>,
    host: &Arc<Host>,
    field: &Field,
    array: &'a ArrayRef,
    plan: &'a Plan,
) -> PyResult<Cells<'a>> {
    Ok(match array.data_type() {
        DataType::Null => always(|_, out| out.push(Item::None)),
        DataType::Boolean => {
            let truths = array.as_boolean();
            always(|row, out| out.push(Item::Bool(truths.value(row))))
        }
        DataType::Int8 => ints::<Int8Type>(array),
        DataType::Int16 => ints::<Int16Type>(array),
        DataType::Int32 => ints::<Int32Type>(array),
        DataType::Int64 => ints::<Int64Type>(array),
        DataType::UInt8 => ints::<UInt8Type>(array),
        DataType::UInt16 => ints::<UInt16Type>(array),
        DataType::UInt32 => ints::<UInt32Type>(array),
        DataType::UInt64 => {
            let values = array.as_primitive::<UInt64Type>();
            always(|row, out| match i64::try_from(values.value(row)) {
                Ok(number) => out.push(Item::Int(number)),
                Err(_) => out.push_text(Item::BigInt, &u128::from(values.value(row)).to_le_bytes()),
            })
        }
        DataType::Float16 => floats::<Float16Type>(array),
        DataType::Float32 => floats::<Float32Type>(array),
        DataType::Float64 => floats::<Float64Type>(array),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, *scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, *scale),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, *scale),
        DataType::Decimal256(_, scale) => {
            let (values, exponent) = (array.as_primitive::<Decimal256Type>(), -i32::from(*scale));
            always(move |row, out| {
                out.push_text(
                    Item::DecimalText,
                    format!("{}E{exponent}", values.value(row)).as_bytes(),
                )
            })
        }
        DataType::FixedSizeBinary(16) if field.extension_type_name() == Some("arrow.uuid") => {
            let (values, model) = (array.as_fixed_size_binary(), model(py, host, "uuid", ())?);
            always(move |row, out| {
                // The model's one field is its last item.
                let mut bytes = [0; 17];
                bytes
                    .iter_mut()
                    .zip(values.value(row).iter().rev())
                    .for_each(|(to, from)| *to = *from);
                out.extend(&model, 1);
                out.push_text(Item::BigInt, &bytes);
            })
        }
        _ if let Some(cells) = text_cells(array) => cells,
        DataType::Date32 | DataType::Date64 => dates(array),
        DataType::Time32(unit)
        | DataType::Time64(unit)
        | DataType::Duration(unit)
        | DataType::Timestamp(unit, _) => times(py, host, array, *unit)?,
        _ => return nested(py, host, field, array, plan),
    })
}

fn text_cells(array: &ArrayRef) -> Option<Cells<'_>> {
    Some(match array.data_type() {
        DataType::Utf8 => {
            texts(Item::Str, array.as_string::<i32>(), |it, row| it.value(row).as_bytes())
        }
        DataType::LargeUtf8 => {
            texts(Item::Str, array.as_string::<i64>(), |it, row| it.value(row).as_bytes())
        }
        DataType::Utf8View => {
            texts(Item::Str, array.as_string_view(), |it, row| it.value(row).as_bytes())
        }
        DataType::Binary => texts(Item::Bytes, array.as_binary::<i32>(), |it, row| it.value(row)),
        DataType::LargeBinary => {
            texts(Item::Bytes, array.as_binary::<i64>(), |it, row| it.value(row))
        }
        DataType::BinaryView => texts(Item::Bytes, array.as_binary_view(), |it, row| it.value(row)),
        DataType::FixedSizeBinary(_) => {
            texts(Item::Bytes, array.as_fixed_size_binary(), |it, row| it.value(row))
        }
        _ => return None,
    })
}

/// A copy of what a function of `taipan._records` gives.
fn model<'py>(
    py: Python<'py>,
    host: &Arc<Host>,
    function: &str,
    arguments: impl pyo3::call::PyCallArgs<'py>,
) -> PyResult<Packet> {
    let mut packet = Packet::default();
    host.pack(&py.import("taipan._records")?.call_method1(function, arguments)?, &mut packet)?;
    Ok(packet)
}

/// The numbers under an array of dates or times.
fn ticks(array: &ArrayRef) -> Box<dyn Fn(usize) -> i64> {
    let data = array.to_data();
    match array.data_type().primitive_width() {
        Some(4) => Box::new(move |row| data.buffer::<i32>(0)[row].into()),
        _ => Box::new(move |row| data.buffer::<i64>(0)[row]),
    }
}

fn dates(array: &ArrayRef) -> Cells<'_> {
    let (ticks, per_day) =
        (ticks(array), if *array.data_type() == DataType::Date32 { 1 } else { 86_400_000 });
    Box::new(move |row, out| {
        let date =
            ticks(row).div_euclid(per_day).try_into().ok().and_then(NaiveDate::from_epoch_days);
        let date =
            date.filter(|it| (1..=9999).contains(&it.year())).ok_or("a date is out of range")?;
        out.push(Item::Date(Day {
            year: date.year() as u16,
            month: date.month() as u8,
            day: date.day() as u8,
        }));
        Ok(())
    })
}

fn times<'a>(
    py: Python<'_>,
    host: &Arc<Host>,
    array: &'a ArrayRef,
    unit: TimeUnit,
) -> PyResult<Cells<'a>> {
    let name =
        if let DataType::Timestamp(_, name) = array.data_type() { name.as_deref() } else { None };
    let (zone, ticks) = (model(py, host, "zone_named", (name,))?, ticks(array));
    Ok(Box::new(move |row, out| {
        let ticks = i128::from(ticks(row));
        let microseconds = match unit {
            TimeUnit::Second => ticks * 1_000_000,
            TimeUnit::Millisecond => ticks * 1000,
            TimeUnit::Microsecond => ticks,
            TimeUnit::Nanosecond if ticks % 1000 == 0 => ticks / 1000,
            TimeUnit::Nanosecond => {
                return Err("a time has nanoseconds, which Python's cannot hold");
            }
        };
        let fitting = microseconds.try_into().map_err(|_| "a time is out of range");
        match array.data_type() {
            DataType::Duration(_) => out.push(Item::delta(microseconds)),
            kind => {
                out.push(match kind {
                    DataType::Timestamp(..) => Item::Instant { microseconds: fitting? },
                    _ => Item::Time { fold: false, microseconds: fitting? },
                });
                out.extend(&zone, 0);
            }
        }
        Ok(())
    }))
}

fn lists<'a>(items: Cells<'a>, range: impl Fn(usize) -> std::ops::Range<usize> + 'a) -> Cells<'a> {
    Box::new(move |row, out| {
        out.push(Item::List(range(row).len()));
        range(row).try_for_each(|item| items(item, out))
    })
}

fn between<O: OffsetSizeTrait>(offsets: &[O]) -> impl Fn(usize) -> std::ops::Range<usize> {
    |row| offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn nested<'a>(
    py: Python<'_>,
    host: &Arc<Host>,
    field: &Field,
    array: &'a ArrayRef,
    plan: &'a Plan,
) -> PyResult<Cells<'a>> {
    let each = if let Plan::Each(each) = plan { each } else { &Plan::Whole };
    Ok(match array.data_type() {
        DataType::List(item) => {
            let it = array.as_list::<i32>();
            lists(cells(py, host, item, it.values(), each)?, between(it.value_offsets()))
        }
        DataType::LargeList(item) => {
            let it = array.as_list::<i64>();
            lists(cells(py, host, item, it.values(), each)?, between(it.value_offsets()))
        }
        DataType::FixedSizeList(item, size) => {
            let (it, size) = (array.as_fixed_size_list(), *size as usize);
            lists(cells(py, host, item, it.values(), each)?, move |row| {
                row * size..(row + 1) * size
            })
        }
        DataType::Map(..) => {
            let it = array.as_map();
            let keys = cells(py, host, field, it.keys(), &Plan::Whole)?;
            let values = cells(py, host, field, it.values(), &Plan::Whole)?;
            let pairs = move |entry, out: &mut Packet| {
                out.push(Item::Tuple(2));
                keys(entry, out).and_then(|()| values(entry, out))
            };
            lists(Box::new(pairs), between(it.value_offsets()))
        }
        DataType::Struct(fields) => {
            let mut members = Vec::new();
            for (member, column) in fields.iter().zip(array.as_struct().columns()) {
                let plan = match plan {
                    Plan::Keys(read) => {
                        read.iter().find(|it| it.name == *member.name()).map(|it| &it.plan)
                    }
                    _ => Some(&Plan::Whole),
                };
                if let Some(plan) = plan {
                    members
                        .push((member.name().as_bytes(), cells(py, host, member, column, plan)?));
                }
            }
            Box::new(move |row, out| {
                out.push(Item::Dict(members.len()));
                members.iter().try_for_each(|(name, cells)| {
                    out.push_text(Item::Key, name);
                    cells(row, out)
                })
            })
        }
        DataType::Dictionary(..) => {
            let it = array.as_any_dictionary();
            // Without values, every row is null.
            let keys = if it.values().is_empty() { Vec::new() } else { it.normalized_keys() };
            let values = cells(py, host, field, it.values(), plan)?;
            Box::new(move |row, out| values(keys[row], out))
        }
        other => {
            let name = field.name();
            return Err(conversion_error(
                py,
                &format!("the column '{name}' is of the type {other}, which cannot be copied"),
            ));
        }
    })
}
