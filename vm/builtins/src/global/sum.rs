//! `sum`, which stays in machine numbers for as long as the items allow.

use taipan_numeric::summation::Compensated;
use taipan_object::prelude::*;
use taipan_object::protocol::Items;

use crate::buffer::ByteArray;

/// A sum so far, and the item that did not fit its type, if the items have not run out.
type Progress = PyResult<(Value, Option<Value>)>;

fn sum_ints(vm: &Vm, mut total: i64, items: &mut Items<'_>) -> Progress {
    let misfit = items.next_declined(|item| {
        let term = item.as_small_int().or_else(|| item.as_bool().map(i64::from));
        term.and_then(|term| total.checked_add(term)).map(|next| total = next).is_some()
    })?;
    Ok((vm.new_int(total), misfit))
}

fn sum_floats(vm: &Vm, start: f64, items: &mut Items<'_>) -> Progress {
    let mut total = Compensated::new(start);
    let exact = |item: &Value| item.as_float().filter(|_| item.is_exactly(Builtin::Float));
    while let Some(item) =
        items.next_declined(|item| exact(item).map(|term| total.add(term)).is_some())?
    {
        let Some(term) = item.as_int() else {
            return Ok((vm.new_float(total.value()), Some(item)));
        };
        total.add(vm.int_to_float(term)?);
    }
    Ok((vm.new_float(total.value()), None))
}

fn sum_complex(vm: &Vm, start: &Complex, items: &mut Items<'_>) -> Progress {
    let [mut real, mut imaginary] = [start.real, start.imaginary].map(Compensated::new);
    let mut misfit = None;
    for item in items {
        let item = item?;
        if let Some(term) = item.exact::<Native<Complex>>() {
            real.add(term.real);
            imaginary.add(term.imaginary);
        } else if let Some(term) = item.as_int() {
            real.add(vm.int_to_float(term)?);
        } else if let Some(term) = item.as_float() {
            real.add(term);
        } else {
            misfit = Some(item);
            break;
        }
    }
    Ok((vm.new_complex(real.value(), imaginary.value()), misfit))
}

fn refuse_text(vm: &Vm, start: &Value) -> PyResult<()> {
    let (kind, empty) = match start {
        _ if start.as_str().is_some() => ("strings", "''"),
        _ if start.downcast::<Bytes>().is_some() => ("bytes", "b''"),
        _ if start.payload::<ByteArray>().is_some() => ("bytearray", "b''"),
        _ => return Ok(()),
    };
    Err(vm.type_error(format!("sum() can't sum {kind} [use {empty}.join(seq) instead]")))
}

#[natives]
pub(super) mod functions {
    /// Return start plus all the items.
    #[function(role = Sum, parameters = "iterable, /, start=0")]
    fn sum(vm: &Vm, iterable: &Value, #[named] start: Option<Value>) -> PyResult {
        let mut items = vm.items(iterable)?;
        let mut total = start.unwrap_or(Value::small_int(0));
        refuse_text(vm, &total)?;
        // As in CPython, each type gets one turn, so that the rounding is the same.
        for stage in [Builtin::Int, Builtin::Float, Builtin::Complex] {
            let (so_far, misfit) =
                match (total.as_small_int(), total.as_float(), total.payload::<Complex>()) {
                    _ if !total.is_exactly(stage) => continue,
                    (Some(start), _, _) => sum_ints(vm, start, &mut items)?,
                    (_, Some(start), _) => sum_floats(vm, start, &mut items)?,
                    (_, _, Some(start)) => sum_complex(vm, start, &mut items)?,
                    _ => continue,
                };
            let Some(misfit) = misfit else { return Ok(so_far) };
            total = vm.binary(&so_far, Operator::Add, &misfit)?;
        }
        items.try_fold(total, |total, item| vm.binary(&total, Operator::Add, &item?))
    }
}
